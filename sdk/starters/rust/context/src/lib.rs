//! Adds a section to the agent's prompt. The contract is in `.towpath/wit/deps/context.wit`.

use towpath_sdk::context::{Context, Round, Section};
use towpath_sdk::{Result, repo};

struct Plugin;

impl Context for Plugin {
    fn sections(round: Round) -> Result<Vec<Section>> {
        // The base is the trunk's, so the agent cannot rewrite its own instructions.
        let Some(bytes) = repo::read(&round.base, "STYLE.md")? else {
            return Ok(Vec::new());
        };
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Ok(vec![Section { name: "house-style".into(), text }])
    }
}

towpath_sdk::export_context!(Plugin);
