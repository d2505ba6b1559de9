//! The labels that carry an issue's state.

use towpath_sdk::issues::{Amendment, Summary};

pub const READY: &str = "ready-for-agent";
pub const RUNNING: &str = "running";
pub const HUMAN: &str = "ready-for-human";
pub const BLOCKED: &str = "blocked:";
pub const BLOCKED_DEPENDENCY: &str = "blocked:dependency";
pub const REQUIRES: &str = "req:";

/// An issue is in one of these at a time.
pub const STATES: [&str; 7] =
    [READY, RUNNING, HUMAN, "needs-triage", "needs-info", "wontfix", "quarantine"];

/// The blocker kind of a change that only needs a person's approval.
pub const APPROVAL: &str = "approval";

/// Gives an issue these labels in place of whichever state and `blocked:` labels it has.
pub fn enter(issue: &Summary, labels: &[&str]) -> Amendment {
    let blocked = issue.label_values(BLOCKED).map(|cause| format!("{BLOCKED}{cause}"));
    let states = STATES.iter().filter(|state| issue.has_label(state)).map(ToString::to_string);
    Amendment {
        add_labels: labels.iter().map(ToString::to_string).collect(),
        remove_labels: states
            .chain(blocked)
            .filter(|old| !labels.contains(&old.as_str()))
            .collect(),
        ..Amendment::default()
    }
}
