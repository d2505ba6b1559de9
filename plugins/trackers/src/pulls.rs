//! What both forges do alike with pull requests.

use serde_json::{Value, json};
use towpath_sdk::Result;
use towpath_sdk::forge::{Forge, Found, Proposal};
use towpath_sdk::pulls::{Check, CheckState, PullRequest, PullState, Review};

use crate::model::{Comment, Numbered, Pull};
use crate::people::may_write_markers;
use crate::visible::printable;
use crate::{Api, outbound};

pub(crate) const EVIDENCE: &str = "<!-- towpath:evidence v1 -->";
const LOG_LINES: usize = 150;
const LOG_CHARS: usize = 12_000;

impl<Head, Extra> Pull<Head, Extra> {
    /// Until it is merged, its merge commit is only a trial.
    pub fn state(&self) -> PullState {
        match (&self.merged_at, &self.merge_commit_sha) {
            (Some(_), Some(commit)) => PullState::Merged(commit.clone()),
            (None, _) if self.state == "closed" => PullState::Closed,
            _ => PullState::Open,
        }
    }

    pub fn found(&self, head: &str) -> Found {
        Found { number: self.number, state: self.state(), head: head.to_owned() }
    }

    /// As it would be with no check, review or queue.
    pub fn bare(&self, branch: &str, head: &str, now: jiff::Timestamp) -> PullRequest {
        PullRequest {
            number: self.number,
            url: self.html_url.clone(),
            state: self.state(),
            head: head.to_owned(),
            branch: branch.to_owned(),
            base_branch: self.base.name.clone(),
            is_draft: self.draft,
            checks: Vec::new(),
            review: Review::Satisfied,
            must_update: false,
            is_queued: false,
            ejections: Vec::new(),
            remarks: Vec::new(),
            seen_at: now.as_second().unsigned_abs(),
        }
    }
}

/// The one that is open, or else the newest.
pub fn foremost(found: impl Iterator<Item = Found>) -> Option<Found> {
    found.max_by_key(|found| (found.state == PullState::Open, found.number))
}

/// An existing one is looked for only if the forge says that there is one. `as_draft` makes a request into a draft's.
pub fn open<A: Api + Forge>(proposal: &Proposal, as_draft: impl FnOnce(&mut Value)) -> Result<u64> {
    let closes = proposal.closes.as_ref().map(|id| format!("Closes #{id}\n\n")).unwrap_or_default();
    let mut body = json!({
        "title": outbound::title(&proposal.title),
        "body": closes + &outbound::markdown(&proposal.body),
        "head": proposal.branch,
        "base": proposal.trunk,
    });
    if proposal.is_draft {
        as_draft(&mut body);
    }
    let answer = A::send("POST", "/pulls", Some(&body))?;
    if matches!(answer.status, 409 | 422)
        && let Some(found) = A::find(proposal.branch.clone(), proposal.trunk.clone())?
            .filter(|found| found.state == PullState::Open)
    {
        return show_evidence::<A>(found.number, &proposal.evidence).map(|()| found.number);
    }
    let number = answer.or_error::<A>("POST", "/pulls")?.json::<Numbered>()?.number;
    let body = json!({ "body": evidence(&proposal.evidence) });
    A::write("POST", &format!("/issues/{number}/comments"), &body).map(|_| number)
}

fn evidence(text: &str) -> String {
    format!("{EVIDENCE}\n{}", outbound::markdown(text))
}

pub fn show_evidence<A: Api>(number: u64, text: &str) -> Result<()> {
    let (path, body) = (format!("/issues/{number}/comments"), evidence(text));
    for Comment { id, user, body: old, .. } in A::all(&path)? {
        let old = old.unwrap_or_default();
        if old.starts_with(EVIDENCE) && may_write_markers::<A>(&user.unwrap_or_default().login)? {
            if old.trim_end() != body.trim_end() {
                A::write("PATCH", &format!("/issues/comments/{id}"), &json!({ "body": body }))?;
            }
            return Ok(());
        }
    }
    A::write("POST", &path, &json!({ "body": body })).map(drop)
}

/// The state of a commit status. Gitea's `warning` does not meet a required check.
pub fn status_state(state: &str) -> CheckState {
    match state {
        "pending" => CheckState::Pending,
        "success" | "skipped" => CheckState::Passed,
        _ => CheckState::Failed,
    }
}

/// The part of a job's log that ends with its last error, without times and colours.
pub fn log_excerpt(log: &str) -> String {
    let noise =
        regex_lite::Regex::new(r"^\u{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z |\x1b\[[0-9;]*[A-Za-z]")
            .expect("the pattern is well formed");
    let lines: Vec<&str> = log.lines().collect();
    // A job cleans up after the step that failed.
    let end =
        lines.iter().rposition(|line| line.contains("##[error]")).map_or(lines.len(), |at| at + 1);
    let shown = lines[end.saturating_sub(LOG_LINES)..end].join("\n");
    let start = shown.char_indices().rev().nth(LOG_CHARS).map_or(0, |(start, _)| start);
    let clean = shown[start..].lines().map(|line| printable(&noise.replace_all(line, "")));
    clean.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
#[test]
fn a_log_is_cut_at_its_error() {
    let log = "2026-01-02T03:04:05.6Z \x1b[31mboom\x1b[0m\r\n##[error]exit 1\nPost job cleanup\n";
    assert_eq!(log_excerpt(log), "boom\n##[error]exit 1");
}

/// A run of Actions, which GitHub and Gitea describe alike.
pub fn ci_run<A: Api>(id: u64) -> Result<Check> {
    let run: Value = A::get(&format!("/actions/runs/{id}"))?;
    let text = |key: &str| run[key].as_str().filter(|own| !own.is_empty());
    let conclusion = text("conclusion").filter(|_| run["status"] == "completed");
    Ok(Check {
        name: text("name").or(text("path")).unwrap_or("the run").into(),
        state: match conclusion {
            None => CheckState::Pending,
            Some("success") => CheckState::Passed,
            Some(_) => CheckState::Failed,
        },
        summary: conclusion.or(text("status")).unwrap_or_default().into(),
        source: String::new(),
    })
}
