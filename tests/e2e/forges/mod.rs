//! Issues and pull requests on a real Gitea, and on the stand-in for GitHub.

mod access;
mod by_hand;
mod claims;
mod conformance;
mod github_rules;
mod merge_queue;
mod mishaps;
mod outages;
mod people;
mod pulls;
mod redskills;
mod trust;

use serde_json::Value;

/// Each issue that a run took and how it ended, in the order of their ids.
fn outcomes(report: &Value) -> String {
    let issues = report["issues"].as_array().unwrap().iter();
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    let mut all: Vec<_> =
        issues.map(|issue| word(&issue["id"]) + " " + &word(&issue["outcome"])).collect();
    all.sort();
    all.join(", ")
}
