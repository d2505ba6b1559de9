//! Drains the queue, or runs one demand.

use std::sync::Mutex;
use std::time::Duration;

use serde::Serialize;
use towpath_registry::Point;
use towpath_runtime::contract::issues::{Issue, IssueState, Summary};
use towpath_runtime::contract::workflow::Selection;

use super::issue::rows;
use super::{IssueRow, JournalLine, typed_id};
use crate::coordinator::{Coordinator, preflight};
use crate::gates::Gates;
use crate::git::Trunk;
use crate::key::nonce;
use crate::ledger::{self, Ledger, Phase, Record};
use crate::queue::Plan;
use crate::tracker::Tracker;
use crate::{Error, ErrorKind, Project, Result, Stop};

const MAX_TITLE_CHARS: usize = 72;

#[derive(Debug, Default)]
pub struct RunOptions {
    /// Only these, in this order.
    pub issues: Vec<String>,
    /// Only issues that have all of these tags.
    pub tags: Vec<String>,
    pub runner: Option<String>,
    pub workers: Option<usize>,
    /// Take one issue only.
    pub is_once: bool,
}

/// What a run tells its watcher as it goes.
pub enum Progress {
    Happened(JournalLine),
    /// Every issue in hand.
    Working(Vec<Working>),
}

pub struct Working {
    pub id: String,
    pub title: String,
    pub step: String,
    /// Since it was claimed.
    pub elapsed: Duration,
}

/// An issue that a run took.
#[derive(Debug, Serialize)]
pub struct Taken {
    pub id: String,
    pub title: String,
    /// `landed`, `waiting`, `parked`, `queued` or `withdrawn`.
    pub outcome: String,
    /// How many times the agent started in this run.
    pub rounds: u32,
    pub seconds: u64,
    /// As the agent reports it, if it does.
    pub cost_usd: Option<f64>,
    /// The commit that brought it to the trunk.
    pub commit: Option<String>,
    /// Where it landed, or why it stopped and what to do next.
    pub detail: String,
}

#[derive(Debug, Serialize)]
pub struct RunReport {
    pub issues: Vec<Taken>,
    /// Open issues that it did not take.
    pub left: Vec<IssueRow>,
    /// With no remote, the command that brings what landed into the user's trunk.
    pub take_command: Option<String>,
    /// Why it ended early, if it did.
    pub stopped: Option<Error>,
}

impl RunReport {
    /// Whether any issue ended other than landed or waiting as configured.
    pub fn has_failures(&self) -> bool {
        self.issues.iter().any(|issue| {
            [Phase::Parked, Phase::Withdrawn].iter().any(|phase| issue.outcome == phase.to_string())
        })
    }
}

/// What a run would do.
#[derive(Debug, Serialize)]
pub struct DryRun {
    pub runner: String,
    pub workers: usize,
    pub lands_on: String,
    pub checks: Vec<String>,
    /// The issues that are ready now, first to last.
    pub issues: Vec<IssueRow>,
    pub left: Vec<IssueRow>,
}

/// Takes ready issues until there are none, or `stop` is set.
pub fn run(
    project: &Project,
    options: &RunOptions,
    stop: &Stop,
    watch: impl FnMut(Progress),
) -> Result<RunReport> {
    let ledger = Ledger::open(project)?;
    let (coordinator, _) = prepare(project, &ledger, options, stop)?;
    drain(&coordinator, &ledger, watch)
}

/// Runs one demand that no tracker holds, through the same gates.
pub fn go(
    project: &Project,
    demand: &str,
    runner: Option<String>,
    stop: &Stop,
    watch: impl FnMut(Progress),
) -> Result<RunReport> {
    let Some(first_line) = demand.lines().map(str::trim).find(|line| !line.is_empty()) else {
        return Err(Error::usage("the demand is empty"));
    };
    let limit: usize = project.get("dev.limits.issue_bytes");
    if demand.len() > limit {
        return Err(Error::usage(format!("the demand is larger than {limit} bytes"))
            .with_hint("raise `plugins.dev.limits.issue_bytes`"));
    }
    let ledger = Ledger::open(project)?;
    let (mut coordinator, _) =
        prepare(project, &ledger, &RunOptions { runner, ..RunOptions::default() }, stop)?;
    let (id, title) = (
        format!("go-{:.6}", nonce()),
        first_line.chars().take(MAX_TITLE_CHARS).collect::<String>(),
    );
    let body = if title == demand.trim() { String::new() } else { demand.trim().to_owned() };
    let summary = Summary {
        id: id.clone(),
        title,
        state: IssueState::Open,
        labels: Vec::new(),
        dependencies: Vec::new(),
        blocker: None,
        presumed_ready: true,
    };
    let issue = Issue { summary, body, comments: Vec::new() };
    ledger.save_copy(&issue)?;
    ledger.save(&issue, true, "", &Record::default())?;
    (coordinator.selection.issues, coordinator.is_exclusive) = (vec![id], true);
    drain(&coordinator, &ledger, watch)
}

/// Makes every check that a run makes first, and claims nothing.
pub fn dry_run(project: &Project, options: &RunOptions, stop: &Stop) -> Result<DryRun> {
    let ledger = Ledger::open(project)?;
    let (coordinator, tip) = prepare(project, &ledger, options, stop)?;
    let checks = Gates::configured(project)?.checks(&tip)?;
    let plan = plan(&coordinator, &ledger)?;
    let order: Vec<String> = coordinator
        .order(&ledger, plan.schedule.order.clone())?
        .into_iter()
        .take(coordinator.limit)
        .collect();
    let places: std::collections::HashMap<&String, usize> = order.iter().zip(0..).collect();
    let (mut issues, left): (Vec<_>, Vec<_>) =
        selected(&coordinator, plan, &order).partition(|row| places.contains_key(&row.id));
    issues.sort_by_key(|row| places[&row.id]);
    let lands_on = coordinator.trunk.destination();
    Ok(DryRun {
        runner: coordinator.runner,
        workers: coordinator.workers,
        lands_on,
        checks,
        issues,
        left,
    })
}

/// Returns the trunk's tip too.
fn prepare<'a>(
    project: &'a Project,
    ledger: &Ledger,
    options: &RunOptions,
    stop: &'a Stop,
) -> Result<(Coordinator<'a>, String)> {
    let runner = match &options.runner {
        Some(name) => project.catalog.find(Point::Runner, name, project.settings())?,
        None => project.slot(Point::Runner)?,
    };
    let issues: Vec<String> = options.issues.iter().map(|id| typed_id(id)).collect();
    for id in &issues {
        match Tracker::new(project, ledger).read(id) {
            Ok(issue) if issue.summary.state == IssueState::Closed => {
                tracing::warn!("issue {id} is closed")
            }
            Err(error) if error.kind != ErrorKind::Fault => return Err(error),
            _ => {}
        }
    }
    let coordinator = Coordinator {
        project,
        trunk: Trunk::new(project),
        runner: runner.name_as(Point::Runner).to_owned(),
        selection: Selection { issues, tags: options.tags.clone() },
        is_exclusive: false,
        workers: options.workers.unwrap_or_else(|| project.get("dev.afk.fleet.target")),
        limit: if options.is_once { 1 } else { usize::MAX },
        stop,
        halt: Mutex::default(),
    };
    let tip = preflight(project, &coordinator.trunk, &coordinator.runner, stop)?;
    Ok((coordinator, tip))
}

fn drain(
    coordinator: &Coordinator<'_>,
    ledger: &Ledger,
    mut watch: impl FnMut(Progress),
) -> Result<RunReport> {
    let _store = coordinator.project.hold_store()?;
    coordinator.project.keep_embedded(&coordinator.project.lock)?;
    let mut seen = ledger.last_entry()?.map_or(0, |entry| entry.number);
    let driven = coordinator.drain(ledger, |in_hand| {
        // Progress that cannot be read now is read on the next tick.
        for entry in ledger.entries_after(seen).unwrap_or_default() {
            seen = entry.number;
            if in_hand.contains(&entry.issue) {
                watch(Progress::Happened(entry.into()));
            }
        }
        let mut rows = ledger.rows(Phase::Claimed, u32::MAX).unwrap_or_default();
        rows.retain(|row| in_hand.contains(&row.id));
        rows.sort_by_key(|row| row.claimed_at);
        let working = rows.into_iter().map(|row| Working {
            elapsed: ledger::between(row.claimed_at, ledger::now()),
            id: row.id,
            title: row.title,
            step: row.step,
        });
        watch(Progress::Working(working.collect()));
    });
    let mut report = RunReport {
        issues: Vec::new(),
        left: Vec::new(),
        take_command: None,
        stopped: coordinator.halted(),
    };
    for issue in driven {
        let (rounds, cost_usd) = ledger.spend(&issue.id, issue.since)?;
        report.issues.push(Taken {
            outcome: issue.phase.to_string(),
            rounds,
            seconds: ledger::between(issue.since, issue.until).as_secs(),
            cost_usd,
            id: issue.id,
            title: issue.title,
            commit: issue.commit,
            detail: issue.detail,
        });
    }
    // What was done must be reported even if what is left cannot be.
    let rest = coordinator.trunk.take_command().and_then(|command| {
        report.take_command = command;
        let taken: std::collections::HashSet<&String> =
            report.issues.iter().map(|issue| &issue.id).collect();
        Ok(selected(coordinator, plan(coordinator, ledger)?, &[])
            .filter(|row| !taken.contains(&row.id))
            .collect())
    });
    match rest {
        Ok(left) => report.left = left,
        Err(error) => _ = report.stopped.get_or_insert(error),
    }
    Ok(report)
}

fn plan(coordinator: &Coordinator<'_>, ledger: &Ledger) -> Result<Plan> {
    let tracker = Tracker::new(coordinator.project, ledger);
    Plan::make(
        coordinator.project,
        &tracker,
        coordinator.selection.clone(),
        &ledger.queued_demands()?,
        false,
    )
}

/// The open issues that the user named, and those in `more`. If they named none, all of them.
fn selected<'a>(
    coordinator: &'a Coordinator<'_>,
    plan: Plan,
    more: &'a [String],
) -> impl Iterator<Item = IssueRow> + 'a {
    let named = &coordinator.selection.issues;
    rows(coordinator.project, plan)
        .into_iter()
        .filter(move |row| named.is_empty() || named.contains(&row.id) || more.contains(&row.id))
}
