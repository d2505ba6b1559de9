//! Runs the checks that the base commit defines, so that a change cannot drop one by deleting it.

use towpath_checks::{Check, Project, run_in_order};
use towpath_sdk::Result;
use towpath_sdk::gate::{Description, Gate, Scope, Subject, Verdict};
use towpath_sdk::process::Command;

struct Feedback;

impl Gate for Feedback {
    fn describe(base: String) -> Result<Description> {
        let checks = Project::at(&base)?.checks()?.iter().map(Check::name).collect();
        Ok(Description { scope: Scope::Tree, checks })
    }

    fn judge(subject: Subject) -> Result<Verdict> {
        let checks = Project::at(&subject.base)?.checks()?.into_iter();
        let commands = checks.map(|check| (check.name(), Command::Argv(check.argv)));
        run_in_order(commands.collect(), "no Cargo, Node, Python, Go or Make checks at the root")
    }
}

towpath_sdk::export_gate!(Feedback);
