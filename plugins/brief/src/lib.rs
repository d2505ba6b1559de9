//! The agent's prompt.

use towpath_reviews::{Criterion, criteria};
use towpath_sdk::context::{Context, Round, Section};
use towpath_sdk::gate::{Advice, Failure, Judgement, Verdict};
use towpath_sdk::rounds::Purpose;
use towpath_sdk::runner::Sentinel;
use towpath_sdk::{Result, repo};

const RECENT_COMMITS: u32 = 5;
const LISTED: usize = 50;
const EARLIER_NOTES: usize = 3;

struct Brief;

impl Context for Brief {
    fn sections(round: Round) -> Result<Vec<Section>> {
        let Round { issue, assignment, checks, .. } = &round;
        let history = repo::history(&round.base, RECENT_COMMITS)?;
        let history = history.iter().map(|commit| format!("{:.10} {}", commit.id, commit.subject));
        let own = issue.comments.iter().filter(|comment| comment.author.is_none());
        let notes: Vec<&str> = own.map(|comment| comment.body.as_str()).collect();
        let notes = &notes[notes.len().saturating_sub(EARLIER_NOTES)..];
        let remarks = issue.comments.iter().filter_map(|comment| {
            Some(format!("{} wrote:\n{}", comment.author.as_ref()?, comment.body))
        });
        let remarks: Vec<String> = remarks.collect();
        let is_report = assignment.purpose == Purpose::Report;
        let instructions =
            if is_report { include_str!("report.md") } else { include_str!("instructions.md") };
        let checks = checks.iter().filter(|_| !is_report);
        let sections = [
            ("instructions", instructions.to_owned()),
            ("recent-commits", bullets(history)),
            ("issue-body", format!("# {}\n\n{}", issue.summary.title, issue.body)),
            (
                "done-when",
                introduced("The issue is done when all of these hold:", done_when(&issue.body)),
            ),
            ("merge-gate", introduced("Your commits must pass these checks:", bullets(checks))),
            ("thread-discussion", remarks[remarks.len().saturating_sub(LISTED)..].join("\n\n")),
            ("previous-workers", notes.join("\n\n")),
            ("resume-from-branch", work_so_far(&round)),
            ("prev-failure-context", assignment.previous_failure.clone().unwrap_or_default()),
            ("human-guidance-thread", assignment.guidance.join("\n\n")),
            ("repair-instructions", repair(&assignment.purpose)),
        ];
        let sections = sections.into_iter().filter(|(_, text)| !text.is_empty());
        Ok(sections
            .map(|(name, text)| Section { name: name.into(), text: defused(&text) })
            .collect())
    }
}

towpath_sdk::export_context!(Brief);

fn done_when(body: &str) -> String {
    bullets(criteria(body).into_iter().map(|Criterion { text, commands }| {
        if commands.is_empty() { text } else { format!("{text} (this is run, and must succeed)") }
    }))
}

fn work_so_far(round: &Round) -> String {
    let mut text = String::new();
    if round.head != round.base {
        text += &format!(
            "Branch `{}` has work on this issue already: see `git log {:.12}..`. Build on it.\n",
            round.branch, round.base
        );
    }
    text + &introduced("An earlier round left these uncommitted:", bullets(&round.uncommitted))
}

fn repair(purpose: &Purpose) -> String {
    match purpose {
        Purpose::Implement | Purpose::Report => String::new(),
        Purpose::Address => "Your change has been reviewed. Do what the newest guidance above asks, and commit. Then, for each \
             thread, put what you did, or why you did not, between a line `<reply to=\"ID\">` and a line `</reply>`."
            .into(),
        Purpose::Correct(judgements) if judgements.iter().all(|own| own.verdict.passes()) => introduced(
            "Your last commit passed, with small findings. Mend those that are right, change nothing else, and commit.\n",
            judgements.iter().map(failure).collect(),
        ),
        Purpose::Correct(judgements) => introduced(
            "Your last commit failed a gate. Correct the cause and commit again.\n",
            judgements.iter().map(failure).collect(),
        ),
        Purpose::Resolve(paths) => introduced(
            "The trunk has moved, and merging it left conflicts in these files. Resolve them so \
             that both sides' purposes are met, and commit the merge.",
            bullets(paths),
        ),
        Purpose::Commit(paths) => introduced(
            "You said the work was done, but these are not committed. Commit what belongs to the \
             change, and undo the rest. Never commit secrets or build output.",
            bullets(paths),
        ),
    }
}

fn failure(judgement: &Judgement) -> String {
    let (Verdict::Fail(Failure { summary, findings, .. })
    | Verdict::Advise(Advice { summary, findings })) = &judgement.verdict
    else {
        return String::new();
    };
    let listed: String =
        findings.iter().take(LISTED).map(|own| format!("\n{}\n", own.in_words())).collect();
    format!("Gate `{}`: {summary}\n{listed}{}", judgement.gate, more(findings.len()))
}

fn bullets(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let items: Vec<String> =
        items.into_iter().map(|item| format!("- {}\n", item.as_ref())).collect();
    items[..items.len().min(LISTED)].concat() + &more(items.len())
}

fn more(count: usize) -> String {
    if count > LISTED { format!("and {} more\n", count - LISTED) } else { String::new() }
}

fn introduced(introduction: &str, text: String) -> String {
    if text.is_empty() { text } else { format!("{introduction}\n{text}") }
}

/// Quotes any line that is a sentinel, so that an agent that echoes its prompt gives no verdict.
fn defused(text: &str) -> String {
    let line = |line: &str| match Sentinel::parse(line) {
        Some(_) => format!("`{}`", line.trim()),
        None => line.to_owned(),
    };
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}
