//! Edits that keep a file's comments, order and line ends.

use serde_json::Value as Json;
use yaml_edit::path::YamlPath;

use crate::yaml::{Document, Entry, Node, Value};
use crate::{ConfigError, Place};

/// The text with the setting at a dotted path below `plugins` set to `value`.
pub fn set(text: &str, path: &str, value: &Json) -> Result<String, ConfigError> {
    rewrite(text, path, value, |document, path| match value {
        Json::Bool(flag) => document.try_set_path(path, *flag).ok(),
        Json::Number(number) => document.try_set_path(path, number.as_i64()?).ok(),
        Json::String(word) => document.try_set_path(path, word.as_str()).ok(),
        // JSON is YAML.
        _ => {
            let items: Vec<String> = value.as_array()?.iter().map(Json::to_string).collect();
            let list: yaml_edit::Document = format!("[{}]", items.join(", ")).parse().ok()?;
            document.try_set_path(path, list.as_sequence()?).ok()
        }
    })
}

/// The text with `item` at the end of the list `items`, which is at `path`, or else gone from it.
/// The other items keep their comments.
pub fn set_listed(
    text: &str,
    path: &str,
    items: &[String],
    item: &str,
    is_listed: bool,
) -> Result<String, ConfigError> {
    let others = items.iter().map(String::as_str).filter(|own| *own != item);
    let value: Json = others.chain(is_listed.then_some(item)).collect();
    let in_place = rewrite(text, path, &value, |document, path| {
        let node = document.try_get_path(path).ok()?;
        match (node.as_sequence()?, items.iter().position(|own| own == item)) {
            (list, None) if is_listed => list.push(item),
            // A block with no items would be no list at all.
            (list, Some(at)) if !is_listed && items.len() > 1 => _ = list.remove(at)?,
            _ => return None,
        }
        Some(())
    });
    in_place.or_else(|_| set(text, path, &value))
}

/// The text without the key at a dotted path below `plugins`, and all that is below it.
pub fn remove(text: &str, path: &str) -> Result<String, ConfigError> {
    rewrite(text, path, &Json::Null, |document, path| {
        // It may not be there.
        let _ = document.try_remove_path(path);
        Some(())
    })
}

/// Makes an edit, reads the result back, and returns it only if `path` now has `value` and nothing else changed.
fn rewrite(
    text: &str,
    path: &str,
    value: &Json,
    edit: impl FnOnce(&yaml_edit::Document, &str) -> Option<()>,
) -> Result<String, ConfigError> {
    let path = format!("plugins.{path}");
    let (bom, body) = text.split_at(if text.starts_with('\u{feff}') { 3 } else { 0 });
    let mut plain = body.replace("\r\n", "\n");
    if !plain.is_empty() && !plain.ends_with('\n') {
        plain.push('\n');
    }
    if plain.lines().all(|line| line.trim().is_empty() || line.trim().starts_with('#')) {
        plain += "plugins:\n";
    }
    let file = plain.parse::<yaml_edit::YamlFile>().ok();
    let edited = file
        .and_then(|file| edit(&file.documents().next()?, &path).map(|()| file.to_string()))
        .filter(|edited| {
            let (Ok(before), Ok(after)) = (Document::parse(body), Document::parse(edited)) else {
                return false;
            };
            let (mut expected, mut found) =
                (leaves("", &before.entries), leaves("", &after.entries));
            expected.retain(|(leaf, _)| !format!("{leaf}.").starts_with(&format!("{path}.")));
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
        None => {
            let hint = if value.is_null() {
                "delete it by hand".into()
            } else {
                format!("set it to {value} by hand")
            };
            Err(ConfigError::new(
                &Place::File(1, 1),
                format!("cannot change `{path}` in this file's layout"),
            )
            .with_hint(hint))
        }
    }
}

fn texts(value: &Json) -> Vec<String> {
    match value {
        Json::Array(items) => items.iter().flat_map(texts).collect(),
        Json::String(text) => vec![text.clone()],
        Json::Null => Vec::new(),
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
