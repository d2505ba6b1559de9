//! The queue, on any tracker.

use std::collections::HashMap;

use serde::Serialize;
use towpath_registry::{Point, write_atomically};
use towpath_runtime::contract::issues::{Amendment, BlockerChange, Summary};
use towpath_runtime::contract::tracker::Draft;
use towpath_runtime::contract::workflow::Readiness;

use super::typed_id;
use crate::case::{CLOSED_BY_HAND, Case, is_running};
use crate::forge::Forge;
use crate::ledger::{Ledger, Phase, Record};
use crate::memo::Carried;
use crate::queue::{Plan, everything};
use crate::state::State;
use crate::tracker::Tracker;
use crate::{Error, Project, Result, Stop, workspace};

#[derive(Clone, Debug, Serialize)]
pub struct IssueRow {
    pub id: String,
    pub title: String,
    /// `ready`, `running`, `waiting`, `parked`, `closed` or `unreadable`.
    pub state: State,
    pub labels: Vec<String>,
    /// Why it does not run.
    pub waiting: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct IssueDetail {
    #[serde(flatten)]
    pub row: IssueRow,
    pub dependencies: Vec<String>,
    pub body: String,
    pub comments: Vec<String>,
    /// The ref that holds work which has not landed.
    pub work: Option<String>,
    /// Its checkout, while it has one.
    pub workspace: Option<String>,
}

#[derive(Debug, Default)]
pub struct NewIssue {
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    /// Issues that must close first.
    pub after: Vec<String>,
}

/// Files an issue that is ready to run.
pub fn add_issue(project: &Project, new: NewIssue) -> Result<IssueRow> {
    let title = new.title.split_whitespace().collect::<Vec<_>>().join(" ");
    if title.is_empty() {
        return Err(Error::usage("an issue needs a title"));
    }
    let ledger = Ledger::open(project)?;
    let tracker = Tracker::new(project, &ledger);
    let dependencies = new
        .after
        .iter()
        .map(|id| Ok(tracker.read(&typed_id(id))?.summary.id))
        .collect::<Result<_>>()?;
    let labels = tidy(&new.labels);
    let labels = project.runtime.workflow(project.slot(Point::Workflow)?)?.admit(&labels)?;
    let id = tracker.create(&Draft { id: None, title, body: new.body, labels, dependencies })?;
    // The id once belonged to an issue of another tracker.
    if ledger.load(&id)?.is_some_and(|old| !old.is_unfinished())
        && let Some(mut case) = Case::take(project, &id, &Stop::default())?
    {
        case.part_from_former(tracker.read(&id)?)?;
        case.record.phase = Phase::Queued;
        case.start_afresh()?;
        ledger.forget_steers(&id)?;
    }
    let issue = tracker.read(&id)?;
    ledger.save_copy(&issue)?;
    row_of(project, &tracker, &issue.summary)
}

/// Open issues in the workflow's order, then those that cannot be read, then closed ones if asked.
pub fn list_issues(project: &Project, include_closed: bool) -> Result<Vec<IssueRow>> {
    let ledger = Ledger::open(project)?;
    let tracker = Tracker::new(project, &ledger);
    let demands = [ledger.queued_demands()?, ledger.waiting_demands()?].concat();
    let plan = Plan::make(project, &tracker, everything(), &demands, include_closed)?;
    Ok(rows(project, plan.vetted(project, &tracker, everything())?))
}

pub fn show_issue(project: &Project, id: &str) -> Result<IssueDetail> {
    let (ledger, id) = (Ledger::peek(project)?, typed_id(id));
    let tracker = Tracker::new(project, &ledger);
    let issue = tracker.read(&id)?;
    let checkout = workspace::checkout(project, &id);
    Ok(IssueDetail {
        row: row_of(project, &tracker, &issue.summary)?,
        dependencies: issue.summary.dependencies,
        body: issue.body,
        comments: issue.comments.into_iter().map(|comment| comment.body).collect(),
        work: ledger.load(&id)?.and_then(|record| record.unlanded_ref(&id)),
        workspace: checkout.exists().then(|| checkout.display().to_string()),
    })
}

/// Changes an issue's labels, and adds a comment.
pub fn edit_issue(
    project: &Project,
    id: &str,
    (added, removed): (&[String], &[String]),
    comment: Option<String>,
) -> Result<IssueDetail> {
    let (ledger, id) = (Ledger::open(project)?, typed_id(id));
    let comment = comment.filter(|comment| !comment.trim().is_empty());
    let amendment = Amendment {
        add_labels: tidy(added),
        remove_labels: tidy(removed),
        comment,
        blocker: BlockerChange::Keep,
    };
    if amendment.add_labels.is_empty()
        && amendment.remove_labels.is_empty()
        && amendment.comment.is_none()
    {
        return Err(Error::usage("there is nothing to change")
            .with_hint("give --add-label, --remove-label or --comment"));
    }
    Tracker::new(project, &ledger).amend(
        &id,
        &format!("edit-{}", crate::ledger::now()),
        &amendment,
    )?;
    show_issue(project, &id)
}

fn tidy(labels: &[String]) -> Vec<String> {
    labels.iter().map(|label| label.trim().to_owned()).filter(|label| !label.is_empty()).collect()
}

/// Closes an issue without landing it. Any work is kept, and a run that has it lands nothing.
pub fn close_issue(project: &Project, id: &str) -> Result<IssueDetail> {
    let (ledger, id) = (Ledger::open(project)?, typed_id(id));
    let tracker = Tracker::new(project, &ledger);
    // First, as the memo goes when the issue closes.
    if project.is_shared()?
        && let Some(mut theirs) = waiting_record(&tracker, &id)?
        && ledger.load(&id)?.is_none_or(|ours| ours.author != theirs.author)
    {
        Forge::take_back(project, &mut theirs)?;
    }
    tracker.close(&id, false)?;
    if project.is_shared()? {
        write_atomically(&project.issue_folder(&id).join(CLOSED_BY_HAND), b"")?;
    }
    if ledger.load(&id)?.is_some_and(|record| record.landed.is_none() && record.pushing.is_none())
        && let Some(mut case) = Case::take(project, &id, &Stop::default())?
    {
        case.withdraw("closed by hand")?;
        case.sweep();
    }
    show_issue(project, &id)
}

/// What any machine left with the claim, if the issue's pull request waits.
fn waiting_record(tracker: &Tracker<'_>, id: &String) -> Result<Option<Record>> {
    let issue = match tracker.read(id) {
        Err(error) if error.is_one_issues() => return Ok(None),
        issue => issue?.summary,
    };
    let carried = issue.pending.as_ref().and_then(|memo| Carried::read(memo).ok());
    Ok(carried.map(|carried| carried.record).filter(|record| record.is_of(&issue)))
}

/// One issue's standing, planned with only the issues that it depends on.
pub(super) fn row_of(
    project: &Project,
    tracker: &Tracker<'_>,
    issue: &Summary,
) -> Result<IssueRow> {
    let plan = Plan::of(project, tracker, vec![issue.clone()], Vec::new(), everything())?;
    let row = rows(project, plan).into_iter().find(|row| row.id == issue.id);
    row.ok_or_else(|| Error::fault(format!("the workflow gave issue {} no standing", issue.id)))
}

pub(super) fn rows(project: &Project, plan: Plan) -> Vec<IssueRow> {
    let row = |issue: Summary, state, waiting| IssueRow {
        id: issue.id,
        title: issue.title,
        state,
        labels: issue.labels,
        waiting,
    };
    let mut issues: HashMap<String, Summary> =
        plan.issues.into_iter().map(|issue| (issue.id.clone(), issue)).collect();
    let open = plan.schedule.standings.into_iter().filter_map(|standing| {
        let state = standing.readiness.into();
        let is_abandoned =
            standing.readiness == Readiness::Running && !is_running(project, &standing.id);
        let remedy = || {
            format!(
                "no run has it; if `towpath run` does not carry on, `towpath requeue {}` frees it",
                standing.id
            )
        };
        let is_shared = project.is_shared().unwrap_or(false);
        let elsewhere =
            "another machine has it, or a run was interrupted, as `towpath status` would show";
        let reason = is_abandoned
            .then(|| if is_shared { elsewhere.into() } else { remedy() })
            .or(standing.reason);
        Some(row(issues.remove(&standing.id)?, state, reason))
    });
    let unreadable = plan.problems.into_iter().map(|problem| IssueRow {
        id: problem.id,
        title: String::new(),
        state: State::Unreadable,
        labels: Vec::new(),
        waiting: Some(problem.message),
    });
    let mut closed = plan.closed;
    closed.sort_by(|a, b| (a.id.len(), &a.id).cmp(&(b.id.len(), &b.id)));
    open.chain(unreadable)
        .chain(closed.into_iter().map(|issue| row(issue, State::Closed, None)))
        .collect()
}
