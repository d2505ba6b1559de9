//! Adds subcommands and MCP tools. The contract is in `.towpath/wit/deps/tools.wit`.

use std::collections::BTreeMap;

use serde_json::json;
use towpath_sdk::tools::{self, Effect, Reply, Tool, Tools};
use towpath_sdk::{Error, ErrorKind, Result, files};

const GLOSSARY: &str = ".red/my-plugin/glossary.json";
const MAX_BYTES: u64 = 1 << 20;

struct Plugin;

impl Tools for Plugin {
    fn list_tools() -> Result<Vec<Tool>> {
        let term = json!({ "type": "string", "description": "A word, in any case" });
        let meaning = json!({ "type": "string", "description": "What it means here" });
        let look_up = Tool {
            name: "look-up".into(),
            description: "Say what a term means in this project".into(),
            schema:
                json!({ "type": "object", "properties": { "term": term }, "required": ["term"] })
                    .to_string(),
            positional: vec!["term".into()],
            effect: Effect::ReadOnly,
            for_agents: true,
        };
        let properties = json!({ "term": term, "meaning": meaning });
        let define = Tool {
            name: "define".into(),
            description: "Add a term, or change its meaning".into(),
            schema: json!({ "type": "object", "properties": properties, "required": ["term", "meaning"] }).to_string(),
            positional: vec!["term".into()],
            effect: Effect::Destructive,
            for_agents: false,
        };
        Ok(vec![look_up, define])
    }

    fn call_tool(name: String, arguments: String) -> Result<Reply> {
        let arguments: BTreeMap<String, String> = tools::arguments(&arguments)?;
        let (term, mut glossary) = (arguments["term"].to_lowercase(), glossary()?);
        if name == "define" {
            glossary.insert(term.clone(), arguments["meaning"].clone());
            files::write(GLOSSARY, format!("{:#}\n", json!(glossary)).as_bytes())?;
        }
        let unknown = || Error::new(ErrorKind::NotFound, format!("`{term}` is not defined"));
        Ok(json!({ "term": term, "meaning": glossary.get(&term).ok_or_else(unknown)? }).into())
    }
}

fn glossary() -> Result<BTreeMap<String, String>> {
    match files::read(GLOSSARY, MAX_BYTES) {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(BTreeMap::new()),
        bytes => serde_json::from_slice(&bytes?)
            .map_err(|error| Error::invalid(format!("{GLOSSARY}: {error}"))),
    }
}

towpath_sdk::export_tools!(Plugin);
