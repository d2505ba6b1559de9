//! Where GitHub's issues differ from Gitea's.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use towpath_sdk::{Error, ErrorKind, Result, github, remote};
use towpath_trackers::Api;
use towpath_trackers::api::{Answer, encoded, environment};
use towpath_trackers::model::{Dependency, Event, EventKind, Issue, Label, LastEdit};

use crate::GitHub;

#[derive(Deserialize)]
pub struct Links {
    repository_url: String,
    sub_issues_summary: Option<SubIssues>,
    issue_dependencies_summary: Option<Blockers>,
}

#[derive(Deserialize)]
struct SubIssues {
    total: u64,
    completed: u64,
}

#[derive(Deserialize)]
struct Blockers {
    /// Those that are open.
    blocked_by: u64,
    total_blocked_by: u64,
}

impl Api for GitHub {
    const NAME: &str = "GitHub";
    const ADDRESS_SETTING: &str = "GITHUB_API_URL";
    const FULL_PAGE: &str = "per_page=100";
    type Extra = Links;

    fn send(method: &str, path: &str, body: Option<&Value>) -> Result<Answer> {
        let response = github::request(method, path, body.map(Value::to_string).as_deref())?;
        Answer::new(response.status, response.body, response.next, &response.date)
    }

    fn own_login() -> Result<String> {
        query("Viewer", &json!({}), Some("always"), "/viewer/login")
    }

    fn has_write_access(login: &str) -> Result<bool> {
        let path = format!("/collaborators/{}/permission", encoded(login));
        let answer = Self::send("GET", &path, None)?;
        if answer.status == 404 {
            return Ok(false);
        }
        // `maintain` shows here as `write`, and `triage` as `read`.
        let found: Value = answer.or_error::<Self>("GET", &path)?.json()?;
        Ok(matches!(found["permission"].as_str(), Some("admin" | "write")))
    }

    fn event(entry: Value) -> Option<Event> {
        let text = |path: &str| entry.pointer(path)?.as_str();
        let created_at = text("/created_at")?.parse().ok()?;
        Some(Event {
            id: entry["id"].as_u64()?,
            actor: text("/user/login").or(text("/actor/login")).unwrap_or_default().to_owned(),
            created_at,
            updated_at: text("/updated_at")
                .and_then(|time| time.parse().ok())
                .unwrap_or(created_at),
            kind: match text("/event")? {
                "commented" => EventKind::Comment(text("/body").unwrap_or_default().to_owned()),
                "labeled" => EventKind::Labelled(text("/label/name")?.to_owned()),
                "renamed" => EventKind::Renamed,
                "reopened" => EventKind::Reopened,
                _ => EventKind::Other,
            },
        })
    }

    fn last_edit(issue: &Issue<Links>, _: &[Event], hash: &str) -> Result<LastEdit> {
        let (number, as_of) =
            (json!({ "number": issue.number }), format!("{hash} {}", issue.updated_at));
        let edited: Option<_> =
            query("Edited", &number, Some(&as_of), "/repository/issue/lastEditedAt")?;
        Ok(edited.map_or(LastEdit::Never, LastEdit::At))
    }

    fn dependencies(issue: &Issue<Links>, closed_too: bool) -> Result<Vec<Dependency>> {
        let Links {
            repository_url: here,
            sub_issues_summary: parts,
            issue_dependencies_summary: blockers,
        } = &issue.extra;
        let is_wanted = |has_open: bool, total: u64| has_open || (closed_too && total > 0);
        let parts =
            parts.as_ref().map(|parts| is_wanted(parts.completed < parts.total, parts.total));
        let blockers =
            blockers.as_ref().map(|all| is_wanted(all.blocked_by > 0, all.total_blocked_by));
        let lists = [("sub_issues", parts), ("dependencies/blocked_by", blockers)];
        let mut dependencies = Vec::new();
        for (list, _) in lists.into_iter().filter(|(_, is_wanted)| *is_wanted == Some(true)) {
            let linked: Vec<Issue<Links>> = Self::all(&format!("/issues/{}/{list}", issue.number))?;
            dependencies.extend(linked.iter().filter_map(|other| {
                let url = &other.extra.repository_url;
                let name = url.split_once("/repos/").map_or(&**url, |(_, name)| name);
                other.as_dependency((url != here).then_some(name), closed_too)
            }));
        }
        Ok(dependencies)
    }

    fn add_dependency(number: u64, on: &Issue<Links>) -> Result<()> {
        let path = format!("/issues/{number}/dependencies/blocked_by");
        Self::write("POST", &path, &json!({ "issue_id": on.id })).map(drop)
    }

    fn label_values(names: &[String]) -> Result<Value> {
        Ok(json!(names))
    }

    fn label_path(label: &Label) -> String {
        encoded(label.name())
    }
}

/// Sends a document, and returns its data, or else the words of its errors.
pub fn graphql(
    operation: &str,
    variables: &Value,
    as_of: Option<&str>,
) -> Result<std::result::Result<Value, String>> {
    let text = github::graphql(operation, &variables.to_string(), as_of)?;
    let mut answer: Value =
        serde_json::from_str(&text).map_err(|error| unreadable(operation, &error))?;
    let errors = answer["errors"].as_array().into_iter().flatten();
    let errors: Vec<&str> =
        errors.map(|error| error["message"].as_str().unwrap_or("no reason")).collect();
    Ok(if errors.is_empty() { Ok(answer["data"].take()) } else { Err(errors.join("; ")) })
}

/// One part of a query's data. A part that is missing is an error, never a default.
pub fn query<T: DeserializeOwned>(
    operation: &str,
    variables: &Value,
    as_of: Option<&str>,
    part: &str,
) -> Result<T> {
    // GitHub reports its own timeouts in this way too.
    let failed = |words| {
        Error::new(ErrorKind::Transient, format!("GitHub could not answer `{operation}`: {words}"))
    };
    let data = graphql(operation, variables, as_of)?.map_err(failed)?;
    let found = data.pointer(part).ok_or_else(|| unreadable(operation, &"a part is missing"))?;
    T::deserialize(found).map_err(|error| unreadable(operation, &error))
}

fn unreadable(operation: &str, why: &dyn std::fmt::Display) -> Error {
    environment(format!("GitHub's answer to `{operation}` cannot be read: {why}"))
}

pub fn owner() -> Result<String> {
    Ok(remote::origin()?.owner)
}
