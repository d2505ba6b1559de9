//! What a pull request says.

use towpath_sdk::gate::{Judgement, Verdict};
use towpath_sdk::landing::{Change, Publish};

pub fn title(change: &Change) -> String {
    format!("merge: #{} {}", change.issue, change.title)
}

/// `standing` says how far its commit has got.
pub fn pull_request(change: &Change, standing: &str) -> Publish {
    let account: Vec<String> =
        change.account.trim().lines().map(|line| format!("> {line}")).collect();
    let body = match account.as_slice() {
        [] => String::new(),
        lines => format!("The agent's account:\n\n{}", lines.join("\n")),
    };
    let rows: String = change.evidence.iter().map(row).collect();
    let evidence = format!(
        "Commit {} {standing}.\n\n| Gate | Verdict | Evidence |\n|---|---|---|\n{rows}",
        change.head
    );
    Publish { issue: change.issue.clone(), title: title(change), body, evidence }
}

fn row(Judgement { gate, verdict, .. }: &Judgement) -> String {
    let (word, what) = match verdict {
        Verdict::Pass(what) => ("passed", what),
        Verdict::Advise(advice) => ("passed", &advice.summary),
        Verdict::Skip(why) => ("skipped", why),
        Verdict::Hold(why) => ("held", why),
        Verdict::CannotRun(why) => ("could not run", why),
        Verdict::Fail(failure) => ("failed", &failure.summary),
    };
    format!("| {} | {word} | {} |\n", cell(gate), cell(what))
}

/// Text that stays text, in one cell.
fn cell(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    line.chars()
        .flat_map(|c| r"\`*_[]<>|~&".contains(c).then_some('\\').into_iter().chain([c]))
        .collect()
}
