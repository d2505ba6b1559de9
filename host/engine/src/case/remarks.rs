//! What trusted people have said of an issue, and its workflow has not been told.

use towpath_runtime::contract::issues::{Comment, Issue};
use towpath_runtime::contract::pulls::{Remark, RemarkKind};
use towpath_runtime::contract::workflow::Heard;

use crate::ledger::Record;

/// Names a remark among all of an issue's.
pub(crate) fn name_of(remark: &Remark, is_on_pull: bool) -> String {
    format!("{}{}", if is_on_pull { 'p' } else { 'i' }, remark.id)
}

/// Oldest first. Those on its pull request are as that was last seen.
pub(crate) fn unheard(issue: &Issue, record: &Record) -> Vec<Heard> {
    let on_issue = issue.comments.iter().filter_map(|Comment { id, at, author, body }| {
        let (id, author, body) = (id.clone(), author.clone()?, body.clone());
        Some((Remark { id, author, at: *at, kind: RemarkKind::Comment, commit: None, body }, false))
    });
    let on_pull = record.remarks.iter().map(|remark| (remark.clone(), true));
    let head = record.work.as_ref().map(|work| &work.head);
    let new = on_issue
        .chain(on_pull)
        .filter(|(remark, is_on_pull)| !record.heard.contains(&name_of(remark, *is_on_pull)));
    let mut all: Vec<Heard> = new
        .map(|(remark, is_on_pull)| Heard {
            is_current: match &remark.commit {
                Some(commit) => Some(commit) == head,
                None => {
                    shown_since(issue, record, is_on_pull).is_some_and(|since| remark.at >= since)
                }
            },
            remark,
            is_on_pull,
        })
        .collect();
    all.sort_by_key(|heard| heard.remark.at);
    all
}

/// From when a person could know of the issue's last commit, by the forge's clock. One that is held is told of only on the issue.
fn shown_since(issue: &Issue, record: &Record, is_on_pull: bool) -> Option<u64> {
    let head = Some(&record.work.as_ref()?.head);
    if record.held.as_ref() == head && !is_on_pull {
        let mut notes = issue.comments.iter().filter(|_| issue.summary.blocker.is_some());
        return notes.rfind(|comment| comment.author.is_none()).map(|note| note.at);
    }
    record.published.as_ref().filter(|published| published.shown.as_ref() == head)?.since
}
