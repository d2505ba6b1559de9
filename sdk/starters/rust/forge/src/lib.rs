//! A forge that keeps each pull request in `<number>.json`. A person merges its branch with git,
//! and writes the trunk's new commit as `merged` in that file.
//!
//! The host pushes the branch, and calls nothing landed until the trunk holds it. The contract is
//! in `.towpath/wit/deps/forge.wit`.

use serde_json::{Value, json};
use towpath_sdk::forge::{Forge, Found, MergeAnswer, MergeRequest, Proposal};
use towpath_sdk::pulls::{Check, Gesture, MergeMethod, PullRequest, PullState, Review, Rules};
use towpath_sdk::{Error, ErrorKind, Result, files};

const FOLDER: &str = ".red/my-plugin";
const MAX_BYTES: u64 = 1 << 20;

struct Plugin;

impl Forge for Plugin {
    fn rules_of(_trunk: String) -> Result<Rules> {
        // It has no checks, so users set `afk.merge.by: person`.
        Ok(Rules { allows_push: true, methods: vec![MergeMethod::Merge], ..Rules::default() })
    }

    fn find(branch: String, _trunk: String) -> Result<Option<Found>> {
        let numbered = (1..).zip(all()?).filter(|(_, pull)| pull["branch"] == branch);
        Ok(numbered.last().map(|(number, pull)| Found {
            number,
            state: state(&pull),
            head: text(&pull["head"]),
        }))
    }

    fn open(proposal: Proposal) -> Result<u64> {
        let Proposal { branch, head, trunk: base, title, body, evidence, is_draft, .. } = proposal;
        let number = match Self::find(branch.clone(), base.clone())? {
            Some(found) if found.state == PullState::Open => found.number,
            _ => all()?.len() as u64 + 1,
        };
        let pull = json!({
            "branch": branch, "head": head, "base": base,
            "title": title, "body": body, "evidence": evidence, "draft": is_draft,
        });
        files::write(&path(number), format!("{pull:#}").as_bytes()).map(|()| number)
    }

    fn show_evidence(number: u64, head: String, text: String) -> Result<()> {
        let mut pull = load(number)?;
        (pull["head"], pull["evidence"]) = (head.into(), text.into());
        files::write(&path(number), format!("{pull:#}").as_bytes())
    }

    fn look(number: u64, _rules: Rules) -> Result<PullRequest> {
        let pull = load(number)?;
        Ok(PullRequest {
            number,
            url: path(number),
            state: state(&pull),
            head: text(&pull["head"]),
            branch: text(&pull["branch"]),
            base_branch: text(&pull["base"]),
            is_draft: pull["draft"] == true,
            checks: Vec::new(),
            review: Review::Satisfied,
            must_update: false,
            is_queued: false,
            ejections: Vec::new(),
            remarks: Vec::new(),
            // Without checks, nothing is timed.
            seen_at: 0,
        })
    }

    // Nobody comments here, so there is nobody to answer.
    fn act(number: u64, _key: String, gesture: Gesture) -> Result<()> {
        let mut pull = load(number)?;
        if gesture == Gesture::MarkReady {
            pull["draft"] = false.into();
        }
        files::write(&path(number), format!("{pull:#}").as_bytes())
    }

    fn head_ref(number: u64) -> Result<String> {
        Ok(format!("refs/heads/{}", text(&load(number)?["branch"])))
    }

    fn log_of(_check: Check) -> Result<String> {
        Ok(String::new())
    }

    fn ci_run(id: u64) -> Result<Check> {
        Err(Error::new(ErrorKind::NotFound, format!("there is no CI here, so no run {id}")))
    }

    fn merge(_request: MergeRequest) -> Result<MergeAnswer> {
        Ok(MergeAnswer::Refused("only a person merges here".into()))
    }

    fn take_back(_number: u64) -> Result<bool> {
        Ok(false)
    }

    // No words in a commit message have any effect here.
    fn defuse(messages: Vec<String>) -> Vec<String> {
        messages
    }
}

towpath_sdk::export_forge!(Plugin);

fn path(number: u64) -> String {
    format!("{FOLDER}/{number}.json")
}

fn load(number: u64) -> Result<Value> {
    serde_json::from_slice(&files::read(&path(number), MAX_BYTES)?)
        .map_err(|error| Error::invalid(format!("{}: {error}", path(number))))
}

fn all() -> Result<Vec<Value>> {
    let exists =
        |pull: &Result<Value>| !pull.as_ref().is_err_and(|error| error.kind == ErrorKind::NotFound);
    (1..).map(load).take_while(exists).collect()
}

fn state(pull: &Value) -> PullState {
    pull["merged"].as_str().map_or(PullState::Open, |commit| PullState::Merged(commit.into()))
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
