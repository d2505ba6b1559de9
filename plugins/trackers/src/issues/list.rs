//! The queue. Trust costs several requests for each issue, so it is left to `read`.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use towpath_sdk::Result;
use towpath_sdk::issues::{Blocker, IssueState, Summary};
use towpath_sdk::tracker::{Page, Problem};

use crate::claim::Claim;
use crate::model::{Dependency, Issue};
use crate::thread::Thread;
use crate::visible::printable;
use crate::{Api, blocker, trust};

pub const RUNNING: &str = "running";

thread_local! {
    /// As they were for a listing's first page, less those of the issues listed so far.
    static CLAIMS: RefCell<HashMap<u64, Result<Claim>>> = RefCell::default();
    /// An issue that is filed meanwhile pushes another onto the next page again.
    static LISTED: RefCell<HashSet<u64>> = RefCell::default();
}

pub fn page<A: Api>(include_closed: bool, cursor: Option<String>) -> Result<Page> {
    let state = if include_closed { "all" } else { "open" };
    let first = format!("/issues?state={state}{}&{}", A::ISSUES_ONLY, A::FULL_PAGE);
    let answer = A::call("GET", cursor.as_ref().unwrap_or(&first), None)?;
    if cursor.is_none() {
        CLAIMS.set(Claim::all()?);
        LISTED.take();
    }
    let mut page = Page { issues: Vec::new(), problems: Vec::new(), next: answer.next.clone() };
    for issue in answer.json::<Vec<Issue<A::Extra>>>()? {
        if issue.pull_request.is_some()
            || !LISTED.with_borrow_mut(|listed| listed.insert(issue.number))
        {
            continue;
        }
        match CLAIMS.with_borrow_mut(|claims| claims.remove(&issue.number)).transpose() {
            Ok(claim) => {
                page.issues.push(summary::<A>(&issue, &claim.unwrap_or_default(), answer.now)?)
            }
            Err(error) => {
                page.problems.push(Problem { id: issue.number.to_string(), message: error.message })
            }
        }
    }
    if page.next.is_none() {
        // The forge closes an issue as its pull request is merged, before we have finished with it.
        for (number, claim) in CLAIMS.take() {
            if let Some(claim) = claim.ok().filter(Claim::is_unfinished)
                && let Ok(thread) = Thread::<A>::seek(number)?
            {
                page.issues.push(summary::<A>(&thread.issue, &claim, thread.now)?);
            }
        }
    }
    Ok(page)
}

pub fn summary<A: Api>(issue: &Issue<A::Extra>, claim: &Claim, now: Timestamp) -> Result<Summary> {
    let (is_live, is_closed) = (claim.is_live(now), issue.is_closed());
    let has_lapsed = claim.holder.is_some() && !is_live;
    let may_run =
        issue.labels.iter().any(|label| trust::is_ready_label(label.name()) || label.is(RUNNING));
    let (mut dependencies, mut foreign) = (Vec::new(), Vec::new());
    // Its label is lifted only once it is seen to have had dependencies.
    let is_deferred = issue.label(trust::DEFERRED).is_some();
    let linked = (may_run && !is_closed).then(|| A::dependencies(issue, is_deferred));
    for dependency in linked.transpose()?.unwrap_or_default() {
        match dependency {
            Dependency::Here(number) => dependencies.push(number.to_string()),
            Dependency::Elsewhere(name) => foreign.push(name),
        }
    }
    let blocker = blocker::split(issue.body.as_deref().unwrap_or_default()).1;
    Ok(Summary {
        id: issue.number.to_string(),
        title: printable(&issue.title),
        state: match (is_closed, is_live) {
            (true, _) => IssueState::Closed,
            (_, true) => IssueState::Claimed,
            _ => IssueState::Open,
        },
        labels: issue.labels.iter().map(|label| label.name().to_owned()).collect(),
        dependencies,
        blocker: blocker.map(|old| Blocker {
            summary: printable(&old.summary),
            next: printable(&old.next),
            choices: old.choices.iter().map(|choice| printable(choice)).collect(),
            ..old
        }),
        presumed_ready: has_lapsed && issue.label(RUNNING).is_some(),
        withheld: (!foreign.is_empty()).then(|| format!("waits for {}", foreign.join(", "))),
        activity: (issue.comments > 0).then(|| issue.comments.to_string()),
        created_at: issue.created_at.as_second().try_into().ok(),
        pending: claim
            .memo
            .clone()
            .filter(|_| !is_live && (claim.waits() || (has_lapsed && is_closed))),
    })
}
