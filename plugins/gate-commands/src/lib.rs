//! Runs the commands that the user configured.

use towpath_checks::run_in_order;
use towpath_sdk::gate::{Description, Gate, Scope, Subject, Verdict};
use towpath_sdk::process::Command;
use towpath_sdk::{Result, settings};

struct Commands;

impl Gate for Commands {
    fn describe(_base: String) -> Result<Description> {
        Ok(Description {
            scope: Scope::Tree,
            checks: configured()?.iter().map(|line| name(line)).collect(),
        })
    }

    fn judge(_subject: Subject) -> Result<Verdict> {
        let commands = configured()?.into_iter().map(|line| (name(&line), Command::Shell(line)));
        run_in_order(commands.collect(), "`afk.backpressure` is empty")
    }
}

towpath_sdk::export_gate!(Commands);

fn configured() -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for path in ["backpressure", "validation.post_done", "validation.landing"] {
        let mut more: Vec<String> = settings::get(&format!("dev.afk.{path}"))?;
        // A blank command would pass, and count as a check.
        more.retain(|line| !line.trim().is_empty() && !lines.contains(line));
        lines.extend(more);
    }
    Ok(lines)
}

fn name(line: &str) -> String {
    line.trim().replace('\n', "; ")
}
