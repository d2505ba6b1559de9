//! Proposes edits for `towpath setup`, which shows them and asks. The contract is in
//! `.towpath/wit/deps/setup.wit`.

use serde_json::json;
use towpath_sdk::setup::{Edit, Proposal, Setup, Severity, Survey};
use towpath_sdk::{Result, repo};

const PATH: &str = "dev.afk.protected_paths";

struct Plugin;

impl Setup for Plugin {
    fn inspect(survey: Survey) -> Result<Vec<Proposal>> {
        // A setting that the user has is theirs.
        let is_configured = survey.configured.iter().any(|path| path == PATH);
        if is_configured || repo::entries(&survey.commit, "migrations")?.is_empty() {
            return Ok(Vec::new());
        }
        let edits = vec![Edit::set(PATH, &json!(["migrations/"]))];
        Ok(vec![Proposal::new(Severity::Note, "hold changes to migrations/ for approval", edits)])
    }
}

towpath_sdk::export_setup!(Plugin);
