use std::process::ExitCode;

use towpath_engine::ops::{self, GateRun, Gated};
use towpath_engine::{Result, Stop};

use crate::stderr;
use crate::text::{paragraphs, table};
use crate::ui::Ui;

#[derive(clap::Subcommand)]
pub enum GateCommand {
    /// Gate a commit as a run would, less its review, in a workspace of its own. Exits 1 unless it passes
    Run {
        /// A branch or a commit
        #[arg(default_value = "HEAD")]
        revision: String,
        /// Gate what `git commit` would commit now
        #[arg(long, conflicts_with_all = ["revision", "uncommitted"])]
        staged: bool,
        /// Gate every file as it is now, but for those that git ignores
        #[arg(long, conflicts_with = "revision")]
        uncommitted: bool,
    },
}

#[derive(clap::Args)]
pub struct ReviewArgs {
    /// A branch, a commit, or a pull request's number or address
    #[arg(default_value = "HEAD")]
    target: String,
    /// The issue that the change is meant to settle
    #[arg(long, value_name = "ID")]
    issue: Option<String>,
}

pub fn cmd_review(ui: &Ui, ReviewArgs { target, issue }: &ReviewArgs) -> Result<ExitCode> {
    let (project, here) = (super::project()?, std::env::current_dir()?);
    let result =
        ops::review(project, (&here, target), issue.as_deref(), &Stop::on_signals()?, |id| {
            stderr::line(&format!("in review; `towpath logs {id}` shows the seats"))
        })?;
    ui.show(&result, readable)?;
    Ok(ExitCode::from(u8::from(!result.passed)))
}

pub fn cmd_gate(
    ui: &Ui,
    GateCommand::Run { revision, staged, uncommitted }: GateCommand,
) -> Result<ExitCode> {
    let (project, here) = (super::project()?, std::env::current_dir()?);
    let gated = match (staged, uncommitted) {
        (true, _) => Gated::Staged,
        (_, true) => Gated::Uncommitted,
        _ => Gated::Revision(&revision),
    };
    let result = ops::run_gates(project, &here, gated, &Stop::on_signals()?, |gate| {
        stderr::line(&format!("gate {gate}"))
    })?;
    ui.show(&result, readable)?;
    Ok(ExitCode::from(u8::from(!result.passed)))
}

fn readable(result: &GateRun) -> String {
    let rows = result
        .gates
        .iter()
        .map(|gate| [gate.gate.clone(), gate.verdict.into(), gate.summary.clone()]);
    let findings =
        result.gates.iter().flat_map(|gate| &gate.findings).map(|finding| match finding.severity {
            "error" => finding.to_string(),
            severity => format!("{severity}: {finding}"),
        });
    let findings: Vec<String> = findings.collect();
    let verdict = format!(
        "{:.12} {}.",
        result.commit,
        if result.passed { "passes" } else { "does not pass" }
    );
    paragraphs([
        findings.join(if findings.iter().any(|own| own.contains('\n')) { "\n\n" } else { "\n" }),
        table(["GATE", "VERDICT", "SUMMARY"], rows),
        verdict,
    ])
}
