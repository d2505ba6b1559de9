//! What a person does about an issue that waits for them.

use serde::Serialize;
use towpath_runtime::contract::issues::IssueState;
use towpath_runtime::contract::workflow::Event;

use super::issue::row_of;
use super::{IssueRow, typed_id};
use crate::case::Case;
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
    let Some(held) = case.record.held.clone().filter(|_| case.record.phase == Phase::Waiting)
    else {
        return Err(Error::usage(format!("issue {} is not held for approval", case.id()))
            .with_hint("`towpath issue list` says what each issue waits for"));
    };
    if let Some(named) =
        commit.filter(|named| named.len() < 7 || !held.starts_with(&named.to_lowercase()))
    {
        return Err(Error::usage(format!("the commit that is held is {held:.12}, not {named}")));
    }
    case.record.approved = Some(held.clone());
    let issue = reopen(&mut case, Event::Approved(held.clone()), format!("approved {held:.12}"))?;
    Ok(Approval { issue, commit: held })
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
    case.tracker().release(case.id(), None)?;
    case.record.token = None;
    if is_fresh || case.record.landed.is_some() {
        case.start_afresh()?;
    }
    (case.record.rounds, case.record.worked_ms) = (0, 0);
    reopen(
        &mut case,
        Event::Requeued(guidance.filter(|text| !text.trim().is_empty())),
        "requeued".into(),
    )
}

fn take<'a>(project: &'a Project, id: &str) -> Result<Case<'a>> {
    let id =
        Tracker::new(project, &Ledger::open(project)?).read(&typed_id(id)).and_then(|issue| {
            match issue.summary.state {
                IssueState::Closed => {
                    Err(Error::usage(format!("issue {} is closed", issue.summary.id)))
                }
                _ => Ok(issue.summary.id),
            }
        })?;
    let case = Case::take(project, &id, &Stop::default())?;
    case.ok_or_else(|| {
        Error::usage(format!("issue {id} is running"))
            .with_hint("wait for it, or stop the run with Ctrl-C")
    })
}

fn reopen(case: &mut Case<'_>, event: Event, words: String) -> Result<IssueRow> {
    case.refresh()?;
    case.note(&words)?;
    (case.record.phase, case.record.step) = (Phase::Queued, words);
    case.complete(event)?;
    case.settle()?;
    row_of(case.project, &case.tracker(), &case.issue.summary)
}
