use std::process::ExitCode;

use towpath_engine::ops::{self, DryRun, IssueRow, RunOptions, RunReport, Taken};
use towpath_engine::{Result, Stop};

use super::issue::{issue_table, or_input};
use crate::progress::Display;
use crate::text::{dollars, duration, fields, paragraphs, table};
use crate::ui::Ui;

pub const EXIT_STATUS: &str = "Exit status: 0 if all that it took has landed or waits as configured; 1 if anything was \
    parked or withdrawn, or fails a gate as merged; 2 on a usage, config or environment error; 75 at a usage limit; 130 if interrupted.";

/// Of the issues that a run leaves, a summary shows this many.
const LISTED: usize = 10;

#[derive(clap::Args)]
pub struct RunArgs {
    /// Only these issues, in this order, after any that is urgent
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    issues: Vec<String>,
    /// Only issues that have the label `tag:NAME` for each of these
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    tags: Vec<String>,
    /// The agent [default: afk.default_runner]
    #[arg(long)]
    runner: Option<String>,
    /// How many issues to run at once [default: afk.fleet.target]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    workers: Option<u16>,
    /// Take one issue only, and do not stay for its pull request
    #[arg(long)]
    once: bool,
    /// Check everything and show the order, but claim nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct GoArgs {
    /// What is wanted; `-` reads standard input
    demand: String,
    /// The agent [default: afk.default_runner]
    #[arg(long)]
    runner: Option<String>,
}

pub fn cmd_run(ui: &Ui, args: RunArgs) -> Result<ExitCode> {
    let (project, stop) = (super::project()?, Stop::on_signals()?);
    let RunArgs { issues, tags, runner, workers, once, dry_run } = args;
    let options = RunOptions {
        issues,
        tags,
        runner,
        workers: workers.map(usize::from),
        is_once: once,
        is_by_hand: false,
    };
    if dry_run {
        return ui
            .show(&ops::dry_run(project, &options, &stop)?, forecast)
            .map(|()| ExitCode::SUCCESS);
    }
    let mut display = Display::default();
    finish(ui, &ops::run(project, &options, &stop, move |progress| display.show(progress))?)
}

pub fn cmd_go(ui: &Ui, args: GoArgs) -> Result<ExitCode> {
    let (project, demand, mut display) =
        (super::project()?, or_input(args.demand)?, Display::default());
    finish(
        ui,
        &ops::go(project, &demand, args.runner, &Stop::on_signals()?, move |progress| {
            display.show(progress)
        })?,
    )
}

pub fn finish(ui: &Ui, report: &RunReport) -> Result<ExitCode> {
    ui.show(report, |report| format!("\n{}", summary(report)))?;
    report.stopped.clone().map_or(Ok(ExitCode::from(u8::from(report.has_failures()))), Err)
}

pub fn summary(report: &RunReport) -> String {
    let cells = |issue: &Taken| {
        let (rounds, time) = (issue.rounds.to_string(), duration(issue.seconds));
        [issue.id.clone(), issue.outcome.clone(), rounds, time, issue.title.clone()]
    };
    let mut counts = Vec::new();
    for outcome in ["landed", "waiting", "parked", "queued", "withdrawn"] {
        let count = report.issues.iter().filter(|issue| issue.outcome == outcome).count();
        counts.extend((count > 0).then(|| format!("{count} {outcome}")));
    }
    let cost =
        report.issues.iter().filter_map(|issue| issue.cost_usd).reduce(|sum, cost| sum + cost);
    counts.extend(cost.map(|_| format!("{} spent", dollars(cost))));
    // What landed is mentioned only if there is a caveat.
    let unlanded =
        report.issues.iter().filter(|issue| issue.commit.is_none() || issue.detail.contains("; "));
    let taken = match report.issues.as_slice() {
        [] if report.stopped.is_some() => "Nothing was run.".into(),
        [] => "Nothing was ready to run.".into(),
        issues => format!(
            "{}\n\n{}.",
            table(["ISSUE", "OUTCOME", "ROUNDS", "TIME", "TITLE"], issues.iter().map(cells)),
            counts.join(", ")
        ),
    };
    paragraphs([
        taken,
        unlanded
            .map(|issue| format!("#{}: {}", issue.id, issue.detail))
            .collect::<Vec<_>>()
            .join("\n"),
        left(&report.left),
        report
            .take_command
            .as_ref()
            .map(|command| format!("To take what has landed: {command}"))
            .unwrap_or_default(),
    ])
}

fn forecast(plan: &DryRun) -> String {
    let checks = if plan.checks.is_empty() { "none".into() } else { plan.checks.join(", ") };
    let facts = [
        ("runner", plan.runner.clone()),
        ("workers", plan.workers.to_string()),
        ("checks", checks),
        ("lands on", plan.lands_on.clone()),
        ("landing", plan.landing.clone()),
    ];
    let order = match plan.issues.as_slice() {
        [] => "Nothing is ready to run.".into(),
        issues => format!("Would run, in this order:\n{}", issue_table(issues)),
    };
    paragraphs([fields(facts), order, left(&plan.left)])
}

fn left(rows: &[IssueRow]) -> String {
    let (shown, more) = rows.split_at(rows.len().min(LISTED));
    let more = if more.is_empty() {
        String::new()
    } else {
        format!("\nand {} more: see `towpath issue list`", more.len())
    };
    if rows.is_empty() {
        String::new()
    } else {
        format!("Not taken:\n{}{more}", issue_table(shown))
    }
}
