//! What a seat is told: the issue and the change, and nothing that the author said of it.

use towpath_reviews::criteria;
use towpath_sdk::gate::Subject;
use towpath_sdk::issues::Issue;
use towpath_sdk::prose::fenced;
use towpath_sdk::repo::{self, ChangeKind};
use towpath_sdk::{ErrorKind, Result};

use crate::panel::Seat;

const CONTEXT_LINES: u32 = 8;
/// Files that a tool writes, by the ends of their names. A long change to one is listed, and not shown.
const GENERATED: [&str; 6] = [".lock", "-lock.json", "-lock.yaml", ".lockb", "go.sum", ".min.js"];
const MAX_GENERATED_BYTES: usize = 4000;

pub struct Dossier {
    head: String,
    sections: String,
}

impl Dossier {
    /// None if the diff is over `limit` bytes.
    pub fn of(subject: &Subject, limit: usize) -> Result<Option<Self>> {
        let Some(diff) = diff(subject, limit)? else { return Ok(None) };
        let issue = subject.issue.as_ref();
        let boxes = issue.map(|issue| criteria(&issue.body)).unwrap_or_default();
        let sections = [
            (
                "issue",
                issue.map_or(
                    "There is none. Judge the change by what it plainly means to do.".into(),
                    text_of,
                ),
            ),
            ("acceptance-criteria", boxes.iter().map(|own| format!("- {}\n", own.text)).collect()),
            ("later-guidance-from-people", subject.guidance.join("\n\n")),
            ("change", diff),
        ];
        let sections = sections.iter().filter(|(_, text)| !text.is_empty());
        let sections = sections
            .map(|(name, text)| format!("<{name}>\n{}\n</{name}>\n\n", fenced(&defused(text))));
        Ok(Some(Self { head: subject.head.clone(), sections: sections.collect() }))
    }

    /// Only its end differs between seats, so a model's cache can serve the rest.
    pub fn prompt(&self, seat: &Seat, flaw: Option<&str>) -> String {
        let instructions = include_str!("instructions.md").replace("{head}", &self.head);
        let lenses: String =
            seat.lenses.iter().map(|(name, words)| format!("{name}: {words}\n")).collect();
        let again =
            flaw.map(|flaw| format!("\nAn earlier answer to this could not be used: {flaw}.\n"));
        format!(
            "<instructions>\n{instructions}</instructions>\n\n{}<lens>\n{lenses}</lens>\n{}",
            self.sections,
            again.unwrap_or_default()
        )
    }
}

/// towpath's own comments are left out, as they quote the author.
fn text_of(issue: &Issue) -> String {
    let remarks = issue
        .comments
        .iter()
        .filter_map(|own| Some(format!("\n\n{} wrote:\n{}", own.author.as_ref()?, own.body)));
    format!("# {}\n\n{}{}", issue.summary.title, issue.body, remarks.collect::<String>())
}

fn diff(subject: &Subject, limit: usize) -> Result<Option<String>> {
    let mut text = String::new();
    for change in subject.changes()? {
        let is_generated = GENERATED.iter().any(|end| change.path.ends_with(end));
        let patch = match repo::patch(&subject.base, &subject.head, &change.path, CONTEXT_LINES) {
            Err(error) if error.kind != ErrorKind::Invalid => return Err(error),
            Ok(None) => "(not UTF-8 text, so look at it with git)\n".into(),
            Ok(Some(patch)) if patch.is_empty() => {
                "(empty, or changed only in its mode or as a submodule; `git diff` says which)\n"
                    .into()
            }
            Ok(Some(patch)) if !is_generated || patch.len() <= MAX_GENERATED_BYTES => patch,
            _ if is_generated => {
                "(long and written by a tool, so look at it with git if you need to)\n".into()
            }
            _ => return Ok(None),
        };
        let how = match change.kind {
            ChangeKind::Added => "added",
            ChangeKind::Modified => "modified",
            ChangeKind::Deleted => "deleted",
        };
        text += &format!("=== {} ({how})\n{patch}", change.path);
        if text.len() > limit {
            return Ok(None);
        }
    }
    Ok(Some(text))
}

/// So that an agent which echoes its prompt gives no verdict that the change has planted.
fn defused(text: &str) -> String {
    let is_tag = |line: &str| {
        line.trim().to_lowercase().trim_start_matches(['<', '/']).starts_with("verdict")
            && line.trim().starts_with('<')
    };
    let lines = text
        .split_terminator('\n')
        .map(|line| if is_tag(line) { line.replacen('<', "&lt;", 1) } else { line.to_owned() });
    lines.collect::<Vec<_>>().join("\n")
}
