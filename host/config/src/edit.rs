//! Edits that keep a file's comments, order and line ends.

use serde_json::Value as Json;

use crate::yaml::{Document, Entry, Node, Value};
use crate::{ConfigError, Place};

/// The text with the setting at a dotted path below `plugins` set to `value`.
///
/// The result is read back, and returned only if that one value is all that changed.
pub fn set(text: &str, path: &str, value: &Json) -> Result<String, ConfigError> {
    let path = format!("plugins.{path}");
    let (bom, body) = text.split_at(if text.starts_with('\u{feff}') { 3 } else { 0 });
    let edited = edit(&body.replace("\r\n", "\n"), &path, value).filter(|edited| {
        let (Ok(before), Ok(after)) = (Document::parse(body), Document::parse(edited)) else {
            return false;
        };
        let (mut expected, mut found) = (leaves("", &before.entries), leaves("", &after.entries));
        expected.retain(|(leaf, _)| *leaf != path);
        expected.extend(texts(value).into_iter().map(|text| (path.clone(), text)));
        expected.sort();
        found.sort();
        expected == found
    });
    match edited {
        Some(edited) if body.contains("\r\n") => {
            Ok(format!("{bom}{}", edited.replace('\n', "\r\n")))
        }
        Some(edited) => Ok(format!("{bom}{edited}")),
        None => Err(ConfigError::new(
            &Place::File(1, 1),
            format!("cannot set `{path}` in this file's layout"),
        )
        .with_hint(format!("set it to {value} by hand"))),
    }
}

fn edit(text: &str, path: &str, value: &Json) -> Option<String> {
    use yaml_edit::path::YamlPath;
    let is_blank = text.lines().all(|line| line.trim().is_empty() || line.trim().starts_with('#'));
    let mut text = text.to_owned();
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    if is_blank {
        text += "plugins:\n";
    }
    let file: yaml_edit::YamlFile = text.parse().ok()?;
    let document = file.documents().next()?;
    match value {
        Json::Bool(flag) => document.try_set_path(path, *flag).ok()?,
        Json::Number(number) => document.try_set_path(path, number.as_i64()?).ok()?,
        Json::String(word) => document.try_set_path(path, word.as_str()).ok()?,
        // JSON is YAML.
        _ => {
            let list: yaml_edit::Document =
                serde_json::to_string(value).ok()?.replace("\",\"", "\", \"").parse().ok()?;
            document.try_set_path(path, list.as_sequence()?).ok()?;
        }
    }
    Some(file.to_string())
}

fn texts(value: &Json) -> Vec<String> {
    match value {
        Json::Array(items) => items.iter().flat_map(texts).collect(),
        Json::String(text) => vec![text.clone()],
        other => vec![other.to_string()],
    }
}

/// Every scalar, with the path of its key.
fn leaves(section: &str, entries: &[Entry]) -> Vec<(String, String)> {
    fn below(path: &str, node: &Node) -> Vec<(String, String)> {
        match &node.value {
            Value::Null => Vec::new(),
            Value::Scalar(text) => vec![(path.to_owned(), text.clone())],
            Value::List(items) => items.iter().flat_map(|item| below(path, item)).collect(),
            Value::Map(entries) => leaves(&format!("{path}."), entries),
        }
    }
    entries
        .iter()
        .flat_map(|entry| below(&format!("{section}{}", entry.key.to_lowercase()), &entry.node))
        .collect()
}
