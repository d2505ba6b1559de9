//! Everything that a user can ask for. Each operation is one function that returns a value.
#![allow(missing_docs, reason = "a field that has no comment means what its name says")]

mod by_hand;
mod gate;
mod issue;
mod plugins;
mod review;
mod run;
mod setup;
mod status;

pub use by_hand::{land, retake};
pub use gate::{GateFinding, GateResult, GateRun, run_gates};
pub use issue::{IssueDetail, IssueRow, NewIssue, add_issue, close_issue, list_issues, show_issue};
pub use plugins::*;
pub use review::{Approval, approve, requeue};
pub use run::{DryRun, Progress, RunOptions, RunReport, Taken, Working, dry_run, go, run};
pub use setup::{SetupFinding, SetupPlan};
pub use status::{Activity, JournalLine, Logs, logs, status};

/// An id as it was typed, perhaps as `#7`.
fn typed_id(id: &str) -> String {
    id.trim().trim_start_matches('#').to_owned()
}
