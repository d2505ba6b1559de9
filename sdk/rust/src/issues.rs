//! Issues, as every tracker presents them.

pub use crate::bindings::shared::towpath::types::issues::{
    Amendment, Blocker, BlockerChange, Comment, Issue, IssueId, IssueState, Label, Memo, Summary,
};

impl Summary {
    /// Whether the issue has a label, in any letter case.
    pub fn has_label(&self, name: &str) -> bool {
        self.labels.iter().any(|label| label.eq_ignore_ascii_case(name))
    }

    /// What follows `prefix` in each label that starts with it, in any letter case.
    pub fn label_values<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        self.labels.iter().filter_map(move |label| {
            let (start, value) = label.split_at_checked(prefix.len())?;
            start.eq_ignore_ascii_case(prefix).then(|| value.trim())
        })
    }
}

impl Blocker {
    /// The kind for a commit that a gate holds. `towpath approve` lifts no other.
    pub const APPROVAL: &str = "approval";
}

impl Default for Amendment {
    fn default() -> Self {
        Self {
            add_labels: Vec::new(),
            remove_labels: Vec::new(),
            comment: None,
            blocker: BlockerChange::Keep,
        }
    }
}
