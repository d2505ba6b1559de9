//! Gitea's pull requests.

use serde::Deserialize;
use serde_json::{Value, json};
use towpath_sdk::Result;
use towpath_sdk::forge::{Forge, Found, MergeAnswer, MergeRequest, MergeRoute, Proposal};
use towpath_sdk::pulls::{Check, Gesture, PullRequest, PullState, Rules};
use towpath_trackers::api::Answer;
use towpath_trackers::pulls::{self, log_excerpt, status_state};
use towpath_trackers::{Api, outbound, remarks};

use crate::reviews::{self, Verdict};
use crate::{Gitea, rules};

const JOBS_A_PAGE: u64 = 50;

type Pull = towpath_trackers::model::Pull<Head, Extra>;

#[derive(Deserialize)]
struct Head {
    /// The branch's name, even once it is deleted.
    label: String,
    sha: String,
    repo: Option<Value>,
}

#[derive(Deserialize)]
struct Extra {
    merge_base: String,
}

#[derive(Deserialize)]
struct Statuses {
    statuses: Option<Vec<Status>>,
}

#[derive(Deserialize)]
struct Status {
    context: String,
    status: String,
    description: String,
    target_url: String,
}

impl Forge for Gitea {
    fn rules_of(trunk: String) -> Result<Rules> {
        rules::of(&trunk)
    }

    fn find(branch: String, trunk: String) -> Result<Option<Found>> {
        // The call that takes a branch gives the oldest, which may be closed.
        let mut all: Vec<Pull> = Self::all("/pulls?state=open")?;
        all.extend(Self::get::<Vec<Pull>>(&format!(
            "/pulls?state=closed&sort=recentupdate&{}",
            Self::FULL_PAGE
        ))?);
        let here = Self::repository()?.json::<Value>()?["id"].take();
        let ours = all.iter().filter(|pull| {
            let is_here =
                pull.head.repo.as_ref().is_some_and(|repository| repository["id"] == here);
            is_here && pull.head.label == branch && pull.base.name == trunk
        });
        Ok(pulls::foremost(ours.map(|pull| pull.found(&pull.head.sha))))
    }

    fn open(proposal: Proposal) -> Result<u64> {
        pulls::open::<Self>(&proposal, |request| {
            request["title"] =
                outbound::title(&format!("{}{}", reviews::DRAFT, proposal.title)).into()
        })
    }

    fn show_evidence(number: u64, _head: String, text: String) -> Result<()> {
        pulls::show_evidence::<Self>(number, &text)
    }

    fn look(number: u64, rules: Rules) -> Result<PullRequest> {
        let answer = Self::call("GET", &format!("/pulls/{number}"), None)?;
        let pull: Pull = answer.json()?;
        let mut seen = pull.bare(&pull.head.label, &pull.head.sha, answer.now);
        let verdicts = Verdict::all(number)?;
        if seen.state == PullState::Open {
            seen.must_update = rules.requires_up_to_date && pull.extra.merge_base != pull.base.sha;
            seen.checks = checks(&seen.head)?;
            seen.review = reviews::standing(&verdicts, rules.required_reviews);
        }
        seen.remarks = reviews::remarks(number, verdicts)?;
        Ok(seen)
    }

    fn act(number: u64, key: String, gesture: Gesture) -> Result<()> {
        remarks::act::<Self>(number, &key, gesture)
    }

    fn head_ref(number: u64) -> Result<String> {
        Ok(format!("refs/pull/{number}/head"))
    }

    /// Only a status from Gitea's own Actions has a log, which its link leads to.
    fn log_of(check: Check) -> Result<String> {
        if !check.source.contains("/actions/runs/") {
            return Ok(String::new());
        }
        let page = |number: u64| {
            Self::send(
                "GET",
                &format!("/actions/jobs?status=failure&limit={JOBS_A_PAGE}&page={number}"),
                None,
            )
        };
        let refused =
            |answer: Answer| Ok(format!("Gitea did not give the log: {}", answer.complaint()));
        let first = page(1)?;
        if first.status != 200 {
            return refused(first);
        }
        // They are listed oldest first.
        let first: Value = first.json()?;
        let count = first["total_count"].as_u64().unwrap_or_default();
        for number in (1..=count.div_ceil(JOBS_A_PAGE)).rev().take(2) {
            let listed = if number == 1 { first.clone() } else { page(number)?.json()? };
            let is_it = |job: &&Value| {
                job["html_url"].as_str().is_some_and(|url| url.ends_with(&check.source))
            };
            if let Some(job) = listed["jobs"].as_array().into_iter().flatten().find(is_it) {
                let log = Self::send("GET", &format!("/actions/jobs/{}/logs", job["id"]), None)?;
                return if log.status == 200 { Ok(log_excerpt(&log.body)) } else { refused(log) };
            }
        }
        Ok(String::new())
    }

    fn ci_run(id: u64) -> Result<Check> {
        pulls::ci_run::<Self>(id)
    }

    fn merge(request: MergeRequest) -> Result<MergeAnswer> {
        if request.route != MergeRoute::Now {
            return Ok(MergeAnswer::Refused("Gitea cannot merge a given commit later".into()));
        }
        let path = format!("/pulls/{}/merge", request.number);
        let body = json!({
            "Do": rules::word_for(request.method),
            "head_commit_id": request.head,
            "MergeTitleField": outbound::title(&request.title),
        });
        let answer = Self::send("POST", &path, Some(&body))?;
        Ok(match answer.status {
            409 => MergeAnswer::NotYet(answer.complaint()),
            // It tests each pull request again whenever the base moves.
            405 if answer.body.contains("try again later") => {
                MergeAnswer::NotYet(answer.complaint())
            }
            405 if answer.body.contains("behind") => MergeAnswer::Behind,
            403 | 405 | 422 => MergeAnswer::Refused(answer.complaint()),
            _ => answer.or_error::<Self>("POST", &path).map(|_| MergeAnswer::Accepted)?,
        })
    }

    /// Nothing is ever handed over.
    fn take_back(_number: u64) -> Result<bool> {
        Ok(false)
    }

    fn defuse(messages: Vec<String>) -> Vec<String> {
        messages.iter().map(|message| outbound::plain(message)).collect()
    }
}

/// The latest status of each name. `commit` may be a branch's encoded name.
pub fn checks(commit: &str) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    // The count in each answer is only that page's.
    for page in 1.. {
        let statuses: Statuses =
            Gitea::get(&format!("/commits/{commit}/status?limit=50&page={page}"))?;
        let is_new =
            |status: &Status| !checks.iter().any(|check: &Check| check.name == status.context);
        let new: Vec<Status> = statuses.statuses.into_iter().flatten().filter(is_new).collect();
        if new.is_empty() {
            break;
        }
        checks.extend(new.into_iter().map(|status| Check {
            name: status.context,
            state: status_state(&status.status),
            summary: log_excerpt(format!("{}\n{}", status.description, status.target_url).trim()),
            source: status.target_url,
        }));
    }
    Ok(checks)
}
