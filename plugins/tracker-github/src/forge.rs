//! GitHub's pull requests, merge queue and auto-merge.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use towpath_sdk::forge::{Forge, Found, MergeAnswer, MergeRequest, MergeRoute, Proposal};
use towpath_sdk::pulls::{
    Check, CheckState, Ejection, Gesture, PullRequest, PullState, Review, Rules,
};
use towpath_sdk::{Error, ErrorKind, Result};
use towpath_trackers::api::{encoded, optional};
use towpath_trackers::model::Branch;
use towpath_trackers::{Api, outbound, pulls, remarks};

use crate::api::{graphql, owner, query};
use crate::{GitHub, checks, reviews, rules};

pub type Pull = towpath_trackers::model::Pull<Branch, Extra>;

#[derive(Deserialize)]
pub struct Extra {
    pub node_id: String,
    #[serde(default)]
    pub review_comments: u64,
    mergeable_state: Option<String>,
    auto_merge: Option<IgnoredAny>,
}

/// What only GraphQL tells of a pull request, all of one moment.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Standing {
    merged: bool,
    review_decision: Option<String>,
    is_in_merge_queue: bool,
    timeline_items: Removals,
}

#[derive(Deserialize)]
struct Removals {
    nodes: Vec<Value>,
}

impl Forge for GitHub {
    fn rules_of(trunk: String) -> Result<Rules> {
        rules::of(&trunk)
    }

    fn find(branch: String, trunk: String) -> Result<Option<Found>> {
        let (head, base) = (encoded(&format!("{}:{branch}", owner()?)), encoded(&trunk));
        let all: Vec<Pull> = Self::all(&format!("/pulls?state=all&head={head}&base={base}"))?;
        let ours = all.iter().filter(|pull| pull.head.name == branch);
        Ok(pulls::foremost(ours.map(|pull| pull.found(&pull.head.sha))))
    }

    fn open(proposal: Proposal) -> Result<u64> {
        pulls::open::<Self>(&proposal, |request| request["draft"] = true.into())
    }

    fn show_evidence(number: u64, _head: String, text: String) -> Result<()> {
        pulls::show_evidence::<Self>(number, &text)
    }

    fn look(number: u64, rules: Rules) -> Result<PullRequest> {
        let answer = Self::call("GET", &format!("/pulls/{number}"), None)?;
        let pull: Pull = answer.json()?;
        let mut seen = pull.bare(&pull.head.name, &pull.head.sha, answer.now);
        if seen.state != PullState::Open {
            // Under a queue its reviews have not been fetched, and few pull requests have a word in them.
            let is_worth_it = !rules.has_queue || pull.extra.review_comments > 0;
            let reviews = if is_worth_it {
                Self::all(&format!("/pulls/{number}/reviews"))?
            } else {
                Vec::new()
            };
            seen.remarks = reviews::remarks(&pull, &reviews)?;
            return Ok(seen);
        }
        let merge_state = pull.extra.mergeable_state.as_deref();
        seen.must_update = merge_state == Some("behind");
        seen.checks = checks::of(&seen.head, merge_state == Some("clean"))?;
        let is_green = !seen.checks.is_empty()
            && seen.checks.iter().all(|check| check.state == CheckState::Passed);
        if is_green && rules.required_checks.is_empty() {
            seen.checks.extend(checks::unseen_workflows(&seen.head)?);
        }
        // Code owners can be required though no count of reviews is.
        let needs_review =
            rules.required_reviews > 0 || (is_green && merge_state == Some("blocked"));
        let mut history = Vec::new();
        if rules.has_queue {
            history = Self::all::<Value>(&format!("/issues/{number}/timeline"))?;
        }
        let count = |kind: &str| history.iter().filter(|event| event["event"] == kind).count();
        let mut reviews = Vec::new();
        if needs_review || !rules.has_queue || count("reviewed") > 0 {
            reviews = Self::all::<Value>(&format!("/pulls/{number}/reviews"))?;
        }
        // Only GraphQL says why it left the queue.
        if needs_review || count("removed_from_merge_queue") > 0 {
            add_standing(&mut seen, &rules, merge_state, &history, &reviews)?;
        } else {
            seen.is_queued = count("added_to_merge_queue") > 0;
        }
        if has_objection(&reviews) {
            seen.review = Review::ChangesRequested;
        }
        seen.remarks = reviews::remarks(&pull, &reviews)?;
        Ok(seen)
    }

    fn act(number: u64, key: String, gesture: Gesture) -> Result<()> {
        remarks::act::<Self>(number, &key, gesture)
    }

    fn head_ref(number: u64) -> Result<String> {
        Ok(format!("refs/pull/{number}/head"))
    }

    fn log_of(check: Check) -> Result<String> {
        checks::log(&check)
    }

    fn ci_run(id: u64) -> Result<Check> {
        pulls::ci_run::<Self>(id)
    }

    fn merge(request: MergeRequest) -> Result<MergeAnswer> {
        let MergeRequest { number, head, method, route, title } = request;
        let method = rules::word_for(method);
        if route != MergeRoute::Now {
            let id = pull(number)?.extra.node_id;
            let asked = match route {
                MergeRoute::Queue => graphql("Enqueue", &json!({ "id": id, "head": head }), None),
                _ => graphql(
                    "MergeLater",
                    &json!({ "id": id, "head": head, "method": method.to_uppercase() }),
                    None,
                ),
            };
            return Ok(asked?.map_or_else(MergeAnswer::Refused, |_| MergeAnswer::Accepted));
        }
        let path = format!("/pulls/{number}/merge");
        let body =
            json!({ "sha": head, "merge_method": method, "commit_title": outbound::title(&title) });
        let answer = Self::send("PUT", &path, Some(&body))?;
        Ok(match answer.status {
            409 => MergeAnswer::NotYet(answer.complaint()),
            405 if answer.body.contains("Base branch was modified") => {
                MergeAnswer::NotYet(answer.complaint())
            }
            403 | 405 | 422 => MergeAnswer::Refused(answer.complaint()),
            _ => answer.or_error::<Self>("PUT", &path).map(|_| MergeAnswer::Accepted)?,
        })
    }

    fn take_back(number: u64) -> Result<bool> {
        let pull = pull(number)?;
        if pull.state() != PullState::Open {
            return Ok(false);
        }
        let undo = |operation: &str| {
            // It may have been merged this instant. The host asks again, and then there is nothing to undo.
            graphql(operation, &json!({ "id": pull.extra.node_id }), None)?.map(drop).map_err(
                |words| {
                    Error::new(
                        ErrorKind::Transient,
                        format!("pull request #{number} cannot be taken back: {words}"),
                    )
                },
            )
        };
        // In this order, or auto-merge could queue it again.
        if pull.extra.auto_merge.is_some() {
            undo("MergeNever")?;
        }
        let is_queued = standing(number, None)?.is_in_merge_queue;
        if is_queued { undo("Dequeue").map(|()| true) } else { Ok(false) }
    }

    fn defuse(messages: Vec<String>) -> Vec<String> {
        messages.iter().map(|message| outbound::plain(message)).collect()
    }
}

pub fn pull(number: u64) -> Result<Pull> {
    GitHub::get(&format!("/pulls/{number}"))
}

fn standing(number: u64, as_of: Option<&str>) -> Result<Standing> {
    query("Standing", &json!({ "number": number }), as_of, "/repository/pullRequest")
}

/// Whether the last verdict of anyone on the project asks for changes. GitHub heeds that only under a rule.
fn has_objection(reviews: &[Value]) -> bool {
    let verdicts = reviews.iter().filter_map(|review| {
        let (state, role) = (review["state"].as_str()?, review["author_association"].as_str()?);
        let counts = !["COMMENTED", "PENDING"].contains(&state)
            && ["OWNER", "MEMBER", "COLLABORATOR"].contains(&role);
        counts.then_some((review["user"]["login"].as_str(), state))
    });
    verdicts.collect::<HashMap<_, _>>().into_values().any(|state| state == "CHANGES_REQUESTED")
}

fn add_standing(
    seen: &mut PullRequest,
    rules: &Rules,
    merge_state: Option<&str>,
    history: &[Value],
    reviews: &[Value],
) -> Result<()> {
    // GraphQL has no conditional requests, so it is asked only when one that is shows a change.
    let (number, mut as_of) = (seen.number, DefaultHasher::new());
    (&seen.head, merge_state, json!([reviews, history]).to_string()).hash(&mut as_of);
    let standing = standing(number, Some(&as_of.finish().to_string()))?;
    seen.review = match standing.review_decision.as_deref() {
        Some("CHANGES_REQUESTED") => Review::ChangesRequested,
        Some("REVIEW_REQUIRED") => Review::Awaited,
        // Under a ruleset there may be no decision.
        None if reviews.iter().filter(|review| review["state"] == "APPROVED").count()
            < rules.required_reviews as usize =>
        {
            Review::Awaited
        }
        _ => Review::Satisfied,
    };
    seen.is_queued = standing.is_in_merge_queue || standing.merged;
    for removal in standing.timeline_items.nodes.iter().filter(|_| !standing.merged) {
        let reason = removal["reason"].as_str().unwrap_or("no reason was given").to_lowercase();
        // The queue reports a merge as a removal too, perhaps before the pull request shows it.
        if reason == "merged" {
            seen.is_queued = true;
            continue;
        }
        let built = removal["beforeCommit"]["oid"]
            .as_str()
            .map(|commit| optional(checks::of(commit, false)));
        let mut failed = built.transpose()?.flatten().unwrap_or_default();
        failed.retain(|check| check.state == CheckState::Failed);
        seen.ejections.push(Ejection {
            by_person: reason.contains("manual"),
            reason: reason.replace('_', " "),
            failed,
        });
    }
    Ok(())
}
