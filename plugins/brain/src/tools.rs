//! The `towpath brain` commands, as their callers see them.

use serde::Deserialize;
use serde_json::{Value, json};
use towpath_notes::{Care, Index, bounded};
use towpath_sdk::Result;
use towpath_sdk::tools::Effect::{Additive, ReadOnly};
use towpath_sdk::tools::{self, Display, Reply, Tool, Tools, text, texts};

use crate::{Brain, FOLDERS, KINDS, RELATIONS, commands, search, think};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Arguments {
    pub text: String,
    pub title: String,
    pub kind: Option<String>,
    pub tag: Vec<String>,
    pub source: String,
    pub from: String,
    pub to: String,
    pub relation: Option<String>,
    pub reason: String,
    id: String,
    query: String,
    question: String,
    limit: Option<i64>,
}

impl Tools for Brain {
    fn list_tools() -> Result<Vec<Tool>> {
        let id = text("The artifact's id, or its start or its end");
        let one_of = |words: &[&str], about: &str| json!({ "type": "string", "enum": words, "description": format!("{about}: {}", words.join(", ")) });
        let capture = json!({
            "text": text("What to keep; `-` reads standard input"),
            "title": text("Its title"),
            "kind": one_of(&KINDS, "What it is, by default the first of"),
            "tag": texts("A word to find it by"),
            "source": text("Where it comes from"),
        });
        let search = json!({
            "query": text("Any words"),
            "kind": one_of(&KINDS, "Only one of"),
            "limit": { "type": "integer", "description": "The most artifacts to return [default: 10]" },
        });
        let link = json!({
            "from": id,
            "to": id,
            "relation": one_of(&RELATIONS.map(|(name, _)| name), "What the one is to the other, by default the first of"),
            "reason": text("Why"),
        });
        Ok(vec![
            Tool::new("init", "Enable the brain in this repository", Additive, json!({}), &[]),
            Tool::new(
                "capture",
                "Keep an artifact, unless one says the same",
                Additive,
                capture,
                &["text"],
            ),
            Tool::new(
                "search",
                "Find artifacts by their words and their links, best first",
                ReadOnly,
                search,
                &["query"],
            ),
            Tool::new(
                "get",
                "Show an artifact and its links",
                ReadOnly,
                json!({ "id": id }),
                &["id"],
            ),
            Tool::new("link", "Link one artifact to another", Additive, link, &["from", "to"]),
            Tool::new(
                "backlinks",
                "List the artifacts that link to one",
                ReadOnly,
                json!({ "id": id }),
                &["id"],
            ),
            Tool::new(
                "think",
                "Answer a question in the artifacts' own words, with citations, a confidence and what is missing",
                ReadOnly,
                json!({ "question": text("In plain words") }),
                &["question"],
            ),
            Tool::new(
                "status",
                "Count the artifacts and links, and name what is broken",
                ReadOnly,
                json!({}),
                &[],
            ),
            Tool::new("export", "Print every artifact and link as JSON", ReadOnly, json!({}), &[]),
        ])
    }

    fn call_tool(name: String, arguments: String) -> Result<Reply> {
        let given: Arguments = tools::arguments(&arguments)?;
        let care = match name.as_str() {
            "capture" | "link" => Care::Writing,
            "init" | "status" | "export" => Care::Thorough,
            _ => Care::Quick,
        };
        Index::for_tool(FOLDERS, care, |index| match name.as_str() {
            "init" => commands::init(index),
            "capture" => commands::capture(index, &given),
            "search" => search::search(
                index,
                &given.query,
                given.kind.as_deref(),
                bounded("limit", given.limit, 10, 500)?,
            ),
            "get" => commands::get(index, &given.id),
            "link" => commands::link(index, &given),
            "backlinks" => commands::backlinks(index, &given.id),
            "think" => think::think(index, &given.question),
            "export" => {
                let json = index.export("towpath-brain", ["artifacts", "links"])?;
                Ok(Reply { json, display: Display::Document, ..Value::Null.into() })
            }
            _ => commands::status(index),
        })
    }
}
