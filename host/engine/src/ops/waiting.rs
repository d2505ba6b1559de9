//! What a person does about an issue that waits for them.

use serde::Serialize;
use towpath_runtime::contract::issues::IssueState;
use towpath_runtime::contract::workflow::Event;

use super::control::MAX_STEER_BYTES;
use super::issue::row_of;
use super::{IssueRow, typed_id};
use crate::case::{Case, held_elsewhere};
use crate::ledger::{Ledger, Phase};
use crate::tracker::Tracker;
use crate::{Error, Project, Result, Stop};

/// The contract's kind of blocker for a commit that a gate holds.
const HELD: &str = "approval";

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
    let not_held = Error::usage(format!("issue {} is not held for approval", case.id()))
        .with_hint("`towpath issue list` says what each issue waits for");
    if !waits_for_approval(&case) {
        return Err(not_held);
    }
    let commit = case.with_claim(false, |case| {
        let held = case.record.held.clone().ok_or(not_held)?;
        if let Some(named) =
            commit.filter(|named| named.len() < 7 || !held.starts_with(&named.to_lowercase()))
        {
            return Err(Error::usage(format!(
                "the commit that is held is {held:.12}, not {named}"
            )));
        }
        case.record.approved = Some(held.clone());
        case.reopen(Event::Approved(held.clone()), format!("approved {held:.12}")).map(|()| held)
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

/// Resumes an issue that has a blocker, with a person's answer to it.
pub fn answer(project: &Project, id: &str, answer: &str) -> Result<IssueRow> {
    let (mut case, answer) = (take(project, id)?, answer.trim());
    case.settle()?;
    let Some(choices) = case.issue.summary.blocker.as_ref().map(|blocker| blocker.choices.len())
    else {
        return Err(Error::usage(format!("issue {} waits for no answer", case.id())).with_hint(
            "`towpath inbox` lists those that do, and `towpath steer` adds to an answer",
        ));
    };
    if waits_for_approval(&case) {
        let id = case.id();
        return Err(Error::usage(format!("issue {id} waits for approval, and not for an answer"))
            .with_hint(format!(
                "`towpath approve {id}`, or `towpath requeue {id} -m TEXT` for another round"
            )));
    } else if answer.is_empty() || answer.len() > MAX_STEER_BYTES {
        return Err(Error::usage(format!("an answer has from 1 to {MAX_STEER_BYTES} bytes")));
    } else if answer.parse().is_ok_and(|number: usize| !(1..=choices).contains(&number)) {
        let why = match choices {
            0 => format!("issue {} offers no choices", case.id()),
            _ => format!("the choices go from 1 to {choices}"),
        };
        return Err(Error::usage(why)
            .with_hint("to answer with a number of your own, put it in a sentence"));
    }
    case.with_claim(false, |case| {
        case.renew_caps()?;
        (case.record.worked_ms, case.record.by_hand) = (0, false);
        case.reopen(Event::Answered(answer.to_owned()), "answered".into())
    })?;
    row(&mut case)
}

/// The issue's own word counts first, as another machine may have held it, and a hold may have given way to a question or a failure.
fn waits_for_approval(case: &Case<'_>) -> bool {
    match &case.issue.summary.blocker {
        Some(blocker) => blocker.kind == HELD,
        None => case.record.phase == Phase::Waiting,
    }
}

fn requeue_one(mut case: Case<'_>, guidance: Option<String>, is_fresh: bool) -> Result<IssueRow> {
    case.with_claim(is_fresh, |case| {
        if is_fresh || guidance.is_some() {
            case.start_afresh_if_merged()?;
        }
        if is_fresh || case.record.landed.is_some() {
            case.start_afresh()?;
            case.ledger.forget_steers(case.id())?;
        }
        case.renew_caps()?;
        (case.record.worked_ms, case.record.by_hand) = (0, false);
        case.reopen(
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
    case.give_way_to(issue)?;
    case.refresh().map(|()| case)
}

fn row(case: &mut Case<'_>) -> Result<IssueRow> {
    case.refresh()?;
    row_of(case.project, &case.tracker(), &case.issue.summary)
}
