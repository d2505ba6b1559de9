//! The ledger's copy of an issue. A demand has no other, and a local ticket can be restored from it.

use towpath_runtime::contract::issues::{
    Amendment, BlockerChange, Comment, Issue, IssueState, Summary,
};
use towpath_runtime::contract::tracker::Lease;

use super::Tracker;
use crate::{Error, ErrorKind, Result};

impl Tracker<'_> {
    /// Applies `change` to the ledger's copy, if the issue is a demand.
    pub(super) fn on_demand<T>(
        &self,
        id: &str,
        change: impl FnOnce(&mut Issue) -> T,
    ) -> Result<Option<T>> {
        if !self.ledger.is_untracked(id)? {
            return Ok(None);
        }
        let mut issue = self
            .ledger
            .copy(id)?
            .ok_or_else(|| Error::new(ErrorKind::NotFound, format!("there is no demand `{id}`")))?;
        let before = issue.clone();
        let outcome = change(&mut issue);
        if issue != before {
            self.ledger.save_copy(&issue)?;
        }
        Ok(Some(outcome))
    }

    /// Keeps a local issue's copy as the issue is, so that `doctor` could restore it.
    pub(super) fn on_copy(&self, id: &str, change: impl FnOnce(&mut Issue)) -> Result<()> {
        let Some(mut issue) =
            (!self.project.is_shared()?).then(|| self.ledger.copy(id)).transpose()?.flatten()
        else {
            return Ok(());
        };
        change(&mut issue);
        self.ledger.save_copy(&issue)
    }
}

/// An open issue that no tracker holds.
pub(crate) fn untracked(id: &str, title: String, body: String) -> Issue {
    let summary = Summary {
        id: id.to_owned(),
        title,
        state: IssueState::Open,
        labels: Vec::new(),
        dependencies: Vec::new(),
        blocker: None,
        presumed_ready: true,
        withheld: None,
        pending: None,
        activity: None,
        created_at: None,
    };
    Issue { summary, body, comments: Vec::new() }
}

pub(super) fn local_lease(is_held: bool) -> Option<Lease> {
    is_held.then_some(Lease { memo: None, fence: None, is_closed: false, reopenings: 0 })
}

pub(super) fn amend_copy(issue: &mut Issue, amendment: &Amendment) {
    let Amendment { add_labels, remove_labels, comment, blocker } = amendment.clone();
    issue
        .summary
        .labels
        .retain(|label| !remove_labels.contains(label) && !add_labels.contains(label));
    issue.summary.labels.extend(add_labels);
    let comment = comment
        .map(|body| Comment { id: String::new(), at: 0, author: None, body })
        .filter(|comment| issue.comments.last() != Some(comment));
    issue.comments.extend(comment);
    match blocker {
        BlockerChange::Keep => {}
        BlockerChange::Set(blocker) => issue.summary.blocker = Some(blocker),
        BlockerChange::Clear => issue.summary.blocker = None,
    }
}
