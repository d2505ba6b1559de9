//! The words that the workflow leaves on an issue.

use towpath_sdk::gate::{Advice, Finding, Judgement, Verdict};
use towpath_sdk::prose::fenced;

const LISTED: usize = 8;
const QUOTED_CHARS: usize = 4000;

/// The first few items, and how many more there are.
pub fn some_of(items: &[impl AsRef<str>]) -> String {
    let shown: Vec<&str> = items.iter().take(LISTED).map(AsRef::as_ref).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The start of a text, on one line.
pub fn gist(text: &str) -> String {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match words.char_indices().nth(200) {
        Some((end, _)) => format!("{}...", &words[..end]),
        None => words,
    }
}

/// The end of an agent's or a command's text, in a fence that the text cannot close.
pub fn quoted(text: &str) -> String {
    let start = text.char_indices().rev().nth(QUOTED_CHARS).map_or(0, |(start, _)| start);
    let text = text[start..].trim();
    if text.is_empty() {
        return String::new();
    }
    format!("\n\n{}", fenced(text))
}

/// One line for each gate.
pub fn evidence(judgements: &[Judgement]) -> String {
    let line = |Judgement { gate, verdict, .. }: &Judgement| match verdict {
        Verdict::Pass(what) | Verdict::Advise(Advice { summary: what, .. }) => {
            format!("\n- {gate}: passed ({})", gist(what))
        }
        Verdict::Skip(why) => format!("\n- {gate}: skipped ({})", gist(why)),
        Verdict::Hold(why) => format!("\n- {gate}: held ({})", gist(why)),
        Verdict::CannotRun(why) => format!("\n- {gate}: could not run ({})", gist(why)),
        Verdict::Fail(failure) => format!("\n- {gate}: failed ({})", gist(&failure.summary)),
    };
    format!("\n{}", judgements.iter().map(line).collect::<String>())
}

/// A failed gate, on one line.
pub fn failure(Judgement { gate, verdict, .. }: &Judgement) -> String {
    match verdict {
        Verdict::Fail(failure) => format!("`{gate}` fails: {}", gist(&failure.summary)),
        _ => format!("`{gate}` did not pass"),
    }
}

/// A failed gate's findings.
pub fn findings(judgement: &Judgement) -> String {
    let Verdict::Fail(failure) = &judgement.verdict else {
        return String::new();
    };
    let messages = failure.findings.iter().map(Finding::in_words);
    quoted(&messages.collect::<Vec<_>>().join("\n"))
}

/// A `towpath` command for an issue, as it can be pasted into a shell.
pub fn command(verb: &str, id: &str) -> String {
    if id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
        format!("`towpath {verb} {id}`")
    } else {
        format!("`towpath {verb} '{}'`", id.replace('\'', r"'\''"))
    }
}
