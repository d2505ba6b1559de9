//! Runs the commands that an issue's own boxes carry.

use towpath_checks::run_in_order;
use towpath_reviews::criteria;
use towpath_sdk::Result;
use towpath_sdk::gate::{Description, Failure, Gate, Scope, Subject, Verdict};
use towpath_sdk::process::Command;

struct DoneWhen;

impl Gate for DoneWhen {
    fn describe(_base: String) -> Result<Description> {
        Ok(Description { scope: Scope::Tree, checks: Vec::new() })
    }

    fn judge(subject: Subject) -> Result<Verdict> {
        let body = subject.issue.map(|issue| issue.body).unwrap_or_default();
        let boxes = criteria(&body);
        if boxes.iter().all(|own| own.commands.is_empty())
            && boxes.iter().any(|own| own.text.contains('`'))
        {
            return Ok(Verdict::Pass(
                "nothing was run; to have a box's code run, start it with `$ `".into(),
            ));
        }
        let lines = boxes.into_iter().flat_map(|criterion| criterion.commands);
        let commands = lines.map(|line| (line.clone(), Command::Shell(line)));
        Ok(match run_in_order(commands.collect(), "no box of the issue has a command")? {
            // It is meant to fail on the base too, and a signature would have that taken for a broken trunk.
            Verdict::Fail(failure) => Verdict::Fail(Failure { signature: None, ..failure }),
            verdict => verdict,
        })
    }
}

towpath_sdk::export_gate!(DoneWhen);
