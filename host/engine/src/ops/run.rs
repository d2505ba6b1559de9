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
    /// No agent will be needed.
    pub is_by_hand: bool,
}

impl RunOptions {
    pub(super) fn by_hand() -> Self {
        Self { is_by_hand: true, ..Self::default() }
    }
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
    /// Whether the forge merged it onto a trunk that had moved, and the result fails a gate.
    pub broke_trunk: bool,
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
            let failures = [Phase::Parked, Phase::Withdrawn];
            issue.broke_trunk || failures.iter().any(|phase| issue.outcome == phase.to_string())
        })
    }
}

/// What a run would do.
#[derive(Debug, Serialize)]
pub struct DryRun {
    pub runner: String,
    pub workers: usize,
    pub lands_on: String,
    /// The plugin that lands it there.
    pub landing: String,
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
    project.patience.set(Some(stop.clone()));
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
    let (coordinator, _) =
        prepare(project, &ledger, &RunOptions { runner, ..RunOptions::default() }, stop)?;
    let (id, title) = (
        format!("go-{:.6}", nonce()),
        first_line.chars().take(MAX_TITLE_CHARS).collect::<String>(),
    );
    let body = if title == demand.trim() { String::new() } else { demand.trim().to_owned() };
    file_demand(&ledger, &id, title, body)?;
    drain_only(coordinator, &ledger, id, watch)
}

/// Puts an open issue that no tracker holds in the ledger. One with the same id keeps its record.
pub(super) fn file_demand(ledger: &Ledger, id: &str, title: String, body: String) -> Result<()> {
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
    };
    let issue = Issue { summary, body, comments: Vec::new() };
    ledger.save_copy(&issue)?;
    if ledger.load(id)?.is_none() {
        ledger.save(&issue, true, "", &Record::default())
    } else {
        Ok(())
    }
}

pub(super) fn drain_only(
    mut coordinator: Coordinator<'_>,
    ledger: &Ledger,
    id: String,
    watch: impl FnMut(Progress),
) -> Result<RunReport> {
    (coordinator.selection.issues, coordinator.is_exclusive) = (vec![id], true);
    drain(&coordinator, ledger, watch)
}

/// Makes every check that a run makes first, and claims nothing.
pub fn dry_run(project: &Project, options: &RunOptions, stop: &Stop) -> Result<DryRun> {
    let ledger = Ledger::open(project)?;
    let (coordinator, tip) = prepare(project, &ledger, options, stop)?;
    let checks = Gates::configured(project)?.checks(&tip)?;
    let plan = plan(&coordinator, &ledger, true)?;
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
    let landing = project.slot(Point::Landing)?.name_as(Point::Landing).to_owned();
    Ok(DryRun {
        runner: coordinator.runner,
        workers: coordinator.workers,
        lands_on,
        landing,
        checks,
        issues,
        left,
    })
}

/// Returns the trunk's tip too.
pub(super) fn prepare<'a>(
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
    let (trunk, runner) = (Trunk::new(project), runner.name_as(Point::Runner).to_owned());
    let (tip, rules) = preflight(project, &trunk, (!options.is_by_hand).then_some(&runner), stop)?;
    let coordinator = Coordinator {
        project,
        trunk,
        rules,
        awaits_the_forge: !options.is_once,
        runner,
        selection: Selection { issues, tags: options.tags.clone() },
        is_exclusive: false,
        workers: options.workers.unwrap_or_else(|| project.get("dev.afk.fleet.target")),
        limit: if options.is_once { 1 } else { usize::MAX },
        stop,
        halt: Mutex::default(),
    };
    Ok((coordinator, tip))
}

fn drain(
    coordinator: &Coordinator<'_>,
    ledger: &Ledger,
    mut watch: impl FnMut(Progress),
) -> Result<RunReport> {
    coordinator.project.patience.set(Some(coordinator.stop.clone()));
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
            outcome: issue.phase.in_words(),
            rounds,
            seconds: ledger::between(issue.since, issue.until).as_secs(),
            cost_usd,
            id: issue.id,
            title: issue.title,
            commit: issue.commit,
            broke_trunk: issue.broke_trunk,
            detail: issue.detail,
        });
    }
    coordinator.project.patience.set(None);
    // What was done must be reported even if what is left cannot be.
    let rest = coordinator.trunk.take_command().and_then(|command| {
        report.take_command = command;
        let taken: std::collections::HashSet<&String> =
            report.issues.iter().map(|issue| &issue.id).collect();
        Ok(selected(coordinator, plan(coordinator, ledger, coordinator.awaits_the_forge)?, &[])
            .filter(|row| !taken.contains(&row.id))
            .collect())
    });
    match rest {
        Ok(left) => report.left = left,
        Err(error) if error.kind == ErrorKind::UsageLimit => {
            tracing::warn!("what is left cannot be listed: {error}")
        }
        Err(error) => _ = report.stopped.get_or_insert(error),
    }
    Ok(report)
}

fn plan(coordinator: &Coordinator<'_>, ledger: &Ledger, is_vetted: bool) -> Result<Plan> {
    let (project, selection) = (coordinator.project, &coordinator.selection);
    let tracker = Tracker::new(project, ledger);
    let plan = Plan::make(project, &tracker, selection.clone(), &ledger.queued_demands()?, false)?;
    if is_vetted { plan.vetted(project, &tracker, selection.clone()) } else { Ok(plan) }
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
