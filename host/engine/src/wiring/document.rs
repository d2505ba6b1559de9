//! An agent host's JSON or TOML settings, edited so that comments, order and line ends stay.

use std::collections::BTreeSet;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike};

const BOM: char = '\u{feff}';
const MAX_DEPTH: usize = 64;

/// What is wrong with the file.
type Result<T> = std::result::Result<T, String>;

pub(crate) struct Document {
    tree: Tree,
    has_bom: bool,
    has_crlf: bool,
}

enum Tree {
    Json(CstRootNode),
    Toml(Box<DocumentMut>),
}

impl Document {
    pub fn is_one(name: &str) -> bool {
        [".json", ".jsonc", ".toml"].iter().any(|ending| name.ends_with(ending))
    }

    pub fn parse(name: &str, whole: &str) -> Result<Self> {
        let text = whole.trim_start_matches(BOM);
        let tree = if name.ends_with(".toml") {
            let line = |error: &toml_edit::TomlError| {
                text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1
            };
            Tree::Toml(Box::new(
                text.parse()
                    .map_err(|error| format!("line {}: {}", line(&error), error.message()))?,
            ))
        } else {
            let options = ParseOptions {
                allow_comments: true,
                allow_trailing_commas: true,
                allow_loose_object_property_names: false,
                allow_missing_commas: false,
                allow_single_quoted_strings: false,
                ..ParseOptions::default()
            };
            let root =
                CstRootNode::parse(if text.trim().is_empty() { "{}\n" } else { text }, &options)
                    .map_err(|error| error.to_string())?;
            root.object_value_or_create().ok_or("it holds no object")?;
            if let Some(key) = root.value().as_ref().and_then(repeated_key) {
                return Err(format!("it has the key `{key:.80}` twice, and only the last counts"));
            }
            Tree::Json(root)
        };
        Ok(Self { tree, has_bom: whole.starts_with(BOM), has_crlf: text.contains("\r\n") })
    }

    pub fn text(&self) -> String {
        let text = match &self.tree {
            Tree::Json(root) => root.to_string(),
            Tree::Toml(root) if self.has_crlf => {
                root.to_string().replace("\r\n", "\n").replace('\n', "\r\n")
            }
            Tree::Toml(root) => root.to_string(),
        };
        self.has_bom.then_some(BOM).into_iter().chain(text.chars()).collect()
    }

    pub fn value(&self) -> Value {
        match &self.tree {
            Tree::Json(root) => root.to_serde_value(),
            Tree::Toml(root) => toml::from_str(&root.to_string()).ok(),
        }
        .unwrap_or_default()
    }

    /// Whether it is JSON that a strict reader would refuse.
    pub fn is_loose(&self) -> bool {
        matches!(&self.tree, Tree::Json(root) if serde_json::from_str::<Value>(&root.to_string()).is_err())
    }

    pub fn get(&self, keys: &[String]) -> Option<Value> {
        keys.iter().try_fold(&self.value(), |value, key| value.get(key)).cloned()
    }

    /// Whether it is an object or a list that holds nothing, and no comment.
    pub fn is_hollow(&self, keys: &[String]) -> bool {
        let text = match &self.tree {
            Tree::Json(root) => {
                let step = |node: CstNode, key: &String| node.as_object()?.get(key)?.value();
                root.value()
                    .and_then(|top| keys.iter().try_fold(top, step))
                    .map(|node| node.to_string())
            }
            Tree::Toml(_) => self.get(keys).map(|value| value.to_string()),
        };
        text.is_some_and(|text| text.chars().all(|c| c.is_whitespace() || "{}[]".contains(c)))
    }

    /// With no value, the member is removed. The comments above it stay in the file.
    pub fn set(&mut self, keys: &[String], value: Option<&Value>) -> Result<()> {
        let (key, above) =
            keys.split_last().filter(|_| keys.len() <= MAX_DEPTH).ok_or("an entry has no key")?;
        match &mut self.tree {
            Tree::Json(root) => {
                let object = object_at(root, above)?;
                match (object.get(key), value) {
                    (Some(member), Some(value)) => member.set_value(to_json(value)),
                    (Some(member), None) => member.remove(),
                    (None, value) => {
                        value.into_iter().for_each(|value| _ = object.append(key, to_json(value)))
                    }
                }
            }
            Tree::Toml(root) => {
                let mut table: &mut dyn TableLike = root.as_table_mut();
                for key in above {
                    let mut new = Table::new();
                    new.set_implicit(true);
                    table = table
                        .entry(key)
                        .or_insert(Item::Table(new))
                        .as_table_like_mut()
                        .ok_or(format!("`{key}` is no table"))?;
                }
                let comments = comments_above(table, key);
                match value {
                    Some(value) => table.insert(key, to_toml(value)?),
                    None => table.remove(key),
                };
                let trailing = comments + root.trailing().as_str().unwrap_or_default();
                root.set_trailing(trailing);
            }
        }
        Ok(())
    }

    /// Replaces or removes the item `at` of a list, or adds one at its end.
    pub fn set_item(
        &mut self,
        keys: &[String],
        at: Option<usize>,
        value: Option<&Value>,
    ) -> Result<()> {
        let (Tree::Json(root), Some((key, above))) = (&self.tree, keys.split_last()) else {
            return Err("only a JSON file's lists can be added to".into());
        };
        let list = object_at(root, above)?
            .array_value_or_create(key)
            .ok_or(format!("`{key}` is no list"))?;
        let old = at.and_then(|at| list.elements().into_iter().nth(at));
        if let Some(value) = value {
            list.insert(at.unwrap_or(list.elements().len()), to_json(value));
        }
        old.into_iter().for_each(CstNode::remove);
        Ok(())
    }
}

fn repeated_key(node: &CstNode) -> Option<String> {
    let (children, mut seen) = (node.children(), BTreeSet::new());
    let mut keys = children.iter().filter_map(|child| child.as_object_prop()?.decoded_name());
    keys.find(|key| !seen.insert(key.clone())).or_else(|| children.iter().find_map(repeated_key))
}

/// To the parser they are part of the member, though they may end the section before it.
fn comments_above(table: &dyn TableLike, key: &str) -> String {
    let decor = table
        .get_key_value(key)
        .map(|(key, item)| item.as_table().map_or(key.leaf_decor(), Table::decor));
    let lines = decor.and_then(|decor| decor.prefix()?.as_str()).unwrap_or_default().lines();
    lines.filter(|line| line.contains('#')).flat_map(|line| [line, "\n"]).collect()
}

fn object_at(root: &CstRootNode, keys: &[String]) -> Result<CstObject> {
    let step = |object: CstObject, key: &String| {
        object.object_value_or_create(key).ok_or(format!("`{key}` is no object"))
    };
    keys.iter().try_fold(root.object_value_or_set(), step)
}

fn to_json(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_json).collect()),
        Value::Object(members) => CstInputValue::Object(
            members.iter().map(|(key, value)| (key.clone(), to_json(value))).collect(),
        ),
    }
}

fn to_toml(value: &Value) -> Result<Item> {
    let text = toml::Value::try_from(value).map_err(|error| error.to_string())?.to_string();
    let item = Item::Value(text.parse().map_err(|error: toml_edit::TomlError| error.to_string())?);
    Ok(item.into_table().map_or_else(|item| item, Item::Table))
}
