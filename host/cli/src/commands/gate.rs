use std::process::ExitCode;

use towpath_engine::ops::{self, GateRun};
use towpath_engine::{Result, Stop};

use crate::stderr;
use crate::text::{paragraphs, table};
use crate::ui::Ui;

#[derive(clap::Subcommand)]
pub enum GateCommand {
    /// Gate a commit as a run would, in a workspace of its own. Exits 1 unless it passes
    Run {
        /// A branch or a commit
        #[arg(default_value = "HEAD")]
        revision: String,
    },
}

pub fn cmd_gate(ui: &Ui, GateCommand::Run { revision }: GateCommand) -> Result<ExitCode> {
    let (project, here) = (super::project()?, std::env::current_dir()?);
    let result = ops::run_gates(project, &here, &revision, &Stop::on_signals()?, |gate| {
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
    let findings = result.gates.iter().flat_map(|gate| &gate.findings).map(ToString::to_string);
    let verdict = format!(
        "{:.12} {}.",
        result.commit,
        if result.passed { "passes" } else { "does not pass" }
    );
    paragraphs([
        findings.collect::<Vec<_>>().join("\n"),
        table(["GATE", "VERDICT", "SUMMARY"], rows),
        verdict,
    ])
}
