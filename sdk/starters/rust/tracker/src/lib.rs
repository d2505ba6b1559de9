//! A tracker that keeps each issue in `<id>.json`, and its claim in `<id>.claim`.
//!
//! The host repeats a write after a crash, so each must be safe to repeat. The contract is in
//! `.towpath/wit/deps/tracker.wit`.

use towpath_sdk::issues::{
    Amendment, BlockerChange, Comment, Issue, IssueState, Label, Memo, Summary,
};
use towpath_sdk::tracker::{Draft, Lease, Page, Problem, Tracker};
use towpath_sdk::{Error, ErrorKind, Result, files};

const FOLDER: &str = ".red/my-plugin";
const MAX_BYTES: u64 = 4 << 20;

struct Plugin;

impl Tracker for Plugin {
    // A tracker on a server says true, lets claims lapse and keeps memos. See `remote.wit`.
    fn is_shared() -> bool {
        false
    }

    fn missing_labels(_labels: Vec<Label>, _create: bool) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn list_issues(include_closed: bool, _cursor: Option<String>) -> Result<Page> {
        let mut page = Page { issues: Vec::new(), problems: Vec::new(), next: None };
        for id in ids()? {
            match Self::read(id.clone()) {
                Ok(issue) if issue.summary.state == IssueState::Closed && !include_closed => {}
                Ok(issue) => page.issues.push(issue.summary),
                // One bad issue must not hide the rest.
                Err(error) => page.problems.push(Problem { id, message: error.message }),
            }
        }
        Ok(page)
    }

    fn read(id: String) -> Result<Issue> {
        let mut issue = load(&id)?;
        if issue.summary.state == IssueState::Open && holder(&id)?.is_some() {
            issue.summary.state = IssueState::Claimed;
        }
        Ok(issue)
    }

    fn create(draft: Draft, used: Vec<String>) -> Result<String> {
        let Draft { id, title, body, labels, dependencies } = draft;
        let highest = ids()?.iter().chain(&used).filter_map(|id| id.parse::<u64>().ok()).max();
        let id = id.unwrap_or_else(|| (highest.unwrap_or(0) + 1).to_string());
        let summary = Summary {
            id: id.clone(),
            title,
            state: IssueState::Open,
            labels,
            dependencies,
            blocker: None,
            presumed_ready: false,
            withheld: None,
            pending: None,
            activity: None,
            created_at: None,
        };
        save(&Issue { summary, body, comments: Vec::new() }).map(|()| id)
    }

    fn claim(id: String, token: String) -> Result<Option<Lease>> {
        if load(&id)?.summary.state == IssueState::Closed {
            return Ok(None);
        }
        // Of many racers, one creates the file.
        unless(ErrorKind::Exists, files::create(&path(&id, "claim"), token.as_bytes()))?;
        Self::renew(id, token, None)
    }

    fn renew(id: String, token: String, _memo: Option<Memo>) -> Result<Option<Lease>> {
        Ok(Lease::local(holder(&id)? == Some(token.into_bytes())))
    }

    fn release(id: String, token: Option<String>, _memo: Option<Memo>) -> Result<()> {
        if token.is_none() || holder(&id)? == token.map(String::into_bytes) {
            unless(ErrorKind::NotFound, files::remove(&path(&id, "claim")))?;
        }
        Ok(())
    }

    fn amend(id: String, key: String, amendment: Amendment) -> Result<()> {
        let Amendment { add_labels, remove_labels, comment, blocker } = amendment;
        let mut issue = load(&id)?;
        let is_named = |label: &String| {
            add_labels.iter().chain(&remove_labels).any(|named| named.eq_ignore_ascii_case(label))
        };
        issue.summary.labels.retain(|label| !is_named(label));
        issue.summary.labels.extend(add_labels);
        let comment = comment.map(|body| Comment { id: key, at: 0, author: None, body });
        issue.comments.extend(comment.filter(|comment| !issue.comments.contains(comment)));
        match blocker {
            BlockerChange::Keep => {}
            BlockerChange::Set(blocker) => issue.summary.blocker = Some(blocker),
            BlockerChange::Clear => issue.summary.blocker = None,
        }
        save(&issue)
    }

    // No person comments here.
    fn acknowledge(_id: String, _comment: String) -> Result<()> {
        Ok(())
    }

    fn close(id: String, _is_closed: bool) -> Result<()> {
        let mut issue = load(&id)?;
        issue.summary.state = IssueState::Closed;
        save(&issue)?;
        Self::release(id, None, None)
    }
}

towpath_sdk::export_tracker!(Plugin);

fn path(id: &str, kind: &str) -> String {
    format!("{FOLDER}/{id}.{kind}")
}

fn ids() -> Result<Vec<String>> {
    let names = unless(ErrorKind::NotFound, files::names(FOLDER))?.unwrap_or_default();
    Ok(names.iter().filter_map(|name| name.strip_suffix(".json")).map(str::to_owned).collect())
}

fn load(id: &str) -> Result<Issue> {
    let bytes = files::read(&path(id, "json"), MAX_BYTES)?;
    serde_json::from_slice(&bytes)
        .map_err(|error| Error::invalid(format!("{}: {error}", path(id, "json"))))
}

fn save(issue: &Issue) -> Result<()> {
    let bytes =
        serde_json::to_vec_pretty(issue).map_err(|error| Error::invalid(error.to_string()))?;
    files::write(&path(&issue.summary.id, "json"), &bytes)
}

fn holder(id: &str) -> Result<Option<Vec<u8>>> {
    unless(ErrorKind::NotFound, files::read(&path(id, "claim"), MAX_BYTES))
}

/// Turns one expected kind of error into `None`.
fn unless<T>(expected: ErrorKind, result: Result<T>) -> Result<Option<T>> {
    result.map(Some).or_else(|error| if error.kind == expected { Ok(None) } else { Err(error) })
}
