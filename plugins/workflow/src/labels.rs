//! The labels that carry an issue's state.

use towpath_sdk::issues::{Amendment, Blocker, Label, Summary};

pub const READY: &str = "ready-for-agent";
pub const RUNNING: &str = "running";
pub const HUMAN: &str = "ready-for-human";
pub const BLOCKED: &str = "blocked:";
pub const BLOCKED_DEPENDENCY: &str = "blocked:dependency";
pub const REQUIRES: &str = "req:";

/// An issue is in one of these at a time.
pub const STATES: [&str; 7] =
    [READY, RUNNING, HUMAN, TRIAGE, "needs-info", "wontfix", "quarantine"];

/// The blocker kind of a change that only needs a person's approval.
pub const APPROVAL: &str = Blocker::APPROVAL;
/// That of an agent's question with choices.
pub const QUESTION: &str = "question";
pub const REJECTED: &str = "rejected";

pub const TRIAGE: &str = "needs-triage";
pub const WORK: &str = "kind:work";
pub const REQUEST: &str = "kind:request";
pub const FEEDBACK: &str = "kind:feedback";

/// Whether an issue asks for words, and not for a change.
pub fn wants_a_report(issue: &Summary) -> bool {
    ["type:scout", "lane:scout", REQUEST, FEEDBACK].iter().any(|label| issue.has_label(label))
}

/// Each cause that follows `blocked:`, and what it means.
const CAUSES: [(&str, &str); 19] = [
    ("dependency", "Runs once the issues in its req: labels are closed"),
    (APPROVAL, "A gate holds its change for approval"),
    (QUESTION, "The agent has asked a question"),
    ("review", "Its reviewers still object"),
    (REJECTED, "A person rejected its change"),
    ("spec", "The agent needs an answer"),
    ("no-change", "The agent changed nothing"),
    ("validation", "A gate fails"),
    ("validation-infra", "A gate cannot run"),
    ("ci", "Its pull request cannot be merged"),
    ("merge-conflict", "It conflicts with the trunk"),
    ("crashed", "The agent failed"),
    ("signal-killed", "The agent was killed"),
    ("stalled", "The agent went silent"),
    ("wall-clock-capped", "The agent ran out of time"),
    ("runner-transient", "The model's service failed"),
    ("budget", "It has used all its rounds, or reached its cap on spend"),
    ("policy", "A hook vetoed it"),
    ("stopped", "A person stopped it"),
];

pub fn all() -> Vec<Label> {
    let plain = [
        (READY, "An agent may take it"),
        (RUNNING, "An agent has it"),
        (HUMAN, "It waits for a person"),
        (TRIAGE, "Nobody has looked at it yet"),
        ("type:scout", "An agent reports on it, and changes nothing"),
        (WORK, "An agent makes a change for it, as for an issue of no kind"),
        (REQUEST, "An agent answers it in a new issue"),
        (FEEDBACK, "An answer or a critique, which may lead to more issues"),
        ("needs-info", "It waits for its author"),
        ("priority:urgent", "Runs before all others"),
        ("priority:high", "Runs early"),
        ("origin:external", "Runs only after /approve-external"),
        ("landing:manual", "A person merges its pull request"),
        ("blocked:infra", "A tool or a service failed"),
    ];
    let plain = plain.map(|(name, words)| (name.to_owned(), words));
    let blocked = CAUSES.map(|(cause, words)| (format!("{BLOCKED}{cause}"), words));
    plain
        .into_iter()
        .chain(blocked)
        .map(|(name, words)| Label { name, description: words.into() })
        .collect()
}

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
