//! What a person does about an issue that waits for them.

use serde::Serialize;
use towpath_runtime::contract::issues::IssueState;
use towpath_runtime::contract::workflow::Event;

use super::issue::row_of;
use super::{IssueRow, typed_id};
use crate::case::Case;
use crate::forge::Forge;
use crate::ledger::{Ledger, Phase};
use crate::tracker::Tracker;
use crate::{Error, Project, Result, Stop};

#[derive(Debug, Serialize)]
pub struct Approval {
    #[serde(flatten)]
    pub issue: IssueRow,
    /// The one commit that is approved. Any other is held again.
    pub commit: String,
}

/// Approves the commit that a gate holds. If `commit` is given, it must be that one.
pub fn approve(project: &Project, id: &str, commit: Option<&str>) -> Result<Approval> {
    let mut case = take(project, id)?;
    case.settle()?;
    // Another machine may have held it, and then only the issue says so.
    let is_waiting = case.record.phase == Phase::Waiting
        || (case.is_shared()? && case.issue.summary.blocker.is_some());
    let not_held = Error::usage(format!("issue {} is not held for approval", case.id()))
        .with_hint("`towpath issue list` says what each issue waits for");
    if !is_waiting {
        return Err(not_held);
    }
    let commit = with_claim(&mut case, false, |case| {
        let held = case.record.held.clone().ok_or(not_held)?;
        if let Some(named) =
            commit.filter(|named| named.len() < 7 || !held.starts_with(&named.to_lowercase()))
        {
            return Err(Error::usage(format!(
                "the commit that is held is {held:.12}, not {named}"
            )));
        }
        case.record.approved = Some(held.clone());
        reopen(case, Event::Approved(held.clone()), format!("approved {held:.12}")).map(|()| held)
    })?;
    Ok(Approval { issue: row(&mut case)?, commit })
}

/// Makes issues ready again, with fresh caps. Each carries on from its work, unless `is_fresh`.
///
/// If any is unknown, closed or running, none is changed.
pub fn requeue(
    project: &Project,
    ids: &[String],
    guidance: Option<&str>,
    is_fresh: bool,
) -> Result<Vec<IssueRow>> {
    ids.iter().try_for_each(|id| take(project, id).map(drop))?;
    ids.iter()
        .map(|id| requeue_one(take(project, id)?, guidance.map(str::to_owned), is_fresh))
        .collect()
}

fn requeue_one(mut case: Case<'_>, guidance: Option<String>, is_fresh: bool) -> Result<IssueRow> {
    with_claim(&mut case, is_fresh, |case| {
        if is_fresh || guidance.is_some() {
            case.start_afresh_if_merged()?;
        }
        if is_fresh || case.record.landed.is_some() {
            case.start_afresh()?;
            case.ledger.forget_steers(case.id())?;
        }
        case.renew_caps()?;
        (case.record.worked_ms, case.record.by_hand) = (0, false);
        reopen(
            case,
            Event::Requeued(guidance.filter(|text| !text.trim().is_empty())),
            "requeued".into(),
        )
    })?;
    row(&mut case)
}

pub(super) fn take<'a>(project: &'a Project, id: &str) -> Result<Case<'a>> {
    let issue = Tracker::new(project, &Ledger::open(project)?).read(&typed_id(id))?;
    let id = issue.summary.id.clone();
    if issue.summary.state == IssueState::Closed {
        return Err(Error::usage(format!("issue {id} is closed")));
    }
    let mut case = Case::take(project, &id, &Stop::default())?.ok_or_else(|| {
        Error::usage(format!("issue {id} is running"))
            .with_hint("wait for it, or stop the run with Ctrl-C")
    })?;
    if case.is_shared()? && issue.summary.state == IssueState::Claimed && case.lease()?.is_none() {
        return Err(held_elsewhere(&id));
    }
    case.refresh().map(|()| case)
}

fn held_elsewhere(id: &str) -> Error {
    Error::usage(format!("issue {id} is claimed by another machine"))
        .with_hint("stop the run there, or wait until its claim lapses")
}

/// Makes a change to an issue that no run has, starting from what any machine last made of it.
///
/// If `is_fresh`, a state that cannot be read is no obstacle.
pub(super) fn with_claim<T>(
    case: &mut Case<'_>,
    is_fresh: bool,
    change: impl FnOnce(&mut Case<'_>) -> Result<T>,
) -> Result<T> {
    if case.record.phase == Phase::Claimed {
        case.yield_if_taken_over()?;
    }
    // A run that died may have left it in hand, perhaps with the change already pushed.
    if (!is_fresh || case.record.landed.is_some()) && case.settle()?.is_some() {
        case.complete(Event::Suspended)?;
        case.settle()?;
    }
    if case.record.phase == Phase::Landed
        && case.tracker().read(case.id())?.summary.state == IssueState::Closed
    {
        return Err(Error::usage(format!("issue {} has landed", case.id())));
    }
    if !case.is_shared()? {
        case.tracker().release_without_memo(case.id(), None)?;
        case.record.token = None;
        return change(case);
    }
    let phase = case.record.phase;
    let lease = case.acquire()?.ok_or_else(|| held_elsewhere(case.id()))?;
    case.record.phase = phase;
    if let (Err(error), false) = (case.adopt(lease.memo.as_ref()), is_fresh) {
        return case.leave_as_it_was(phase).and(Err(error));
    }
    let changed = case.notice_reopening(&lease).and_then(|_| change(case));
    case.let_go()?;
    case.record.token = None;
    case.save().and(changed)
}

pub(super) fn reopen(case: &mut Case<'_>, event: Event, words: String) -> Result<()> {
    Forge::take_back(case.project, &mut case.record)?;
    case.note(&words)?;
    (case.record.phase, case.record.step, case.record.pending) = (Phase::Queued, words, None);
    case.complete(event)?;
    case.settle().map(drop)
}

fn row(case: &mut Case<'_>) -> Result<IssueRow> {
    case.refresh()?;
    row_of(case.project, &case.tracker(), &case.issue.summary)
}
