//! Why the queue does not move, and the tickets that have gone from it.

use std::collections::{BTreeMap, HashSet};

use towpath_runtime::contract::issues::{Amendment, BlockerChange, Issue, IssueState};
use towpath_runtime::contract::tracker::Draft;

use super::{Findings, Remedy};
use crate::agent::pauses_in_words;
use crate::ledger::{Ledger, Phase};
use crate::ops::issue::rows;
use crate::ops::{Finding, IssueRow, daemon_status, live_runs};
use crate::queue::{Plan, everything};
use crate::state::State;
use crate::tracker::Tracker;
use crate::{Project, Result, spend};

/// Run numbers start at 1.
const NO_RUN: i64 = 0;
const ISSUES_NAMED: usize = 8;
const REASONS_NAMED: usize = 12;

pub(super) fn check(project: &Project, findings: &mut Findings) -> Result<()> {
    let ledger = Ledger::peek(project)?;
    let tracker = Tracker::new(project, &ledger).impatient();
    let lost = lost(project, &ledger, &tracker)?;
    let open: Vec<&str> = lost
        .iter()
        .map(|issue| &issue.summary)
        .filter(|own| own.state != IssueState::Closed)
        .map(|own| own.id.as_str())
        .collect();
    if !open.is_empty() {
        let finding = Finding::warning(format!(
            "{} went from the tracker without being closed, as by a `git clean`",
            named(&open)
        ));
        findings.add(
            "queue",
            finding.with_hint(
                "restore them from the ledger's copies; then close any that is not wanted",
            ),
            Some(Remedy::RestoreTickets),
        );
    }
    let rows = rows(
        project,
        Plan::make(project, &tracker, everything(), &[], false)?.vetted(
            project,
            &tracker,
            everything(),
        )?,
    );
    let mut add = |finding: Finding| findings.add("queue", finding, None);
    let ids = |state: State| {
        rows.iter().filter(|row| row.state == state).map(|row| row.id.as_str()).collect::<Vec<_>>()
    };
    let (ready, is_run) = (ids(State::Ready), !live_runs(project)?.is_empty());
    if rows.is_empty() {
        add(Finding::note("no issue is open").with_hint("add one with `towpath issue add TITLE`"));
    } else if !ready.is_empty() && !is_run {
        add(Finding::note(format!("{} could start, and no run is under way", named(&ready)))
            .with_hint("start one with `towpath run`"));
    }
    let is_stuck = ready.is_empty() && (ids(State::Running).is_empty() || !is_run);
    held_back(&rows).into_iter().take(REASONS_NAMED).for_each(|finding| {
        add(Finding { severity: if is_stuck { "warning" } else { "note" }, ..finding })
    });
    let pauses = ledger.pauses("")?;
    if !pauses.is_empty() {
        add(Finding::warning(pauses_in_words(&pauses))
            .with_hint("wait, or end the pause with `towpath runner resume RUNNER`"));
    }
    for cap in spend::all_caps(project, &ledger, NO_RUN)?.iter().filter(|cap| cap.is_reached()) {
        add(Finding::warning(format!("no round can start: {cap}"))
            .with_hint("wait until that spend is a day old, or raise the cap"));
    }
    let daemon = daemon_status(&project.source.home)?;
    for waiter in daemon.waiting.iter().filter(|waiter| waiter.project == project.label()) {
        add(Finding::note(format!("#{} waits for a seat: {}", waiter.name, waiter.reason))
            .with_hint(
                "see `towpath daemon status`; `towpath daemon provision` sets the ceilings",
            ));
    }
    if daemon.state == "draining"
        || daemon.paused.iter().any(|pause| pause.project == project.label())
    {
        add(Finding::warning("the daemon starts no worker for this repository now")
            .with_hint("`towpath daemon status` says why, and until when"));
    }
    Ok(())
}

/// One finding for each reason, the commonest first.
fn held_back(rows: &[IssueRow]) -> Vec<Finding> {
    let mut groups: BTreeMap<(State, &str), Vec<&str>> = BTreeMap::new();
    for row in rows.iter().filter(|row| row.state != State::Ready) {
        groups
            .entry((row.state, row.waiting.as_deref().unwrap_or_default()))
            .or_default()
            .push(&row.id);
    }
    let mut groups: Vec<_> =
        groups.into_iter().filter(|((_, reason), _)| !reason.is_empty()).collect();
    groups.sort_by_key(|(_, ids)| std::cmp::Reverse(ids.len()));
    let finding = |((state, reason), ids): ((State, &str), Vec<&str>)| {
        let fix = match state {
            State::Parked => format!(
                "read `towpath issue show {}`; then `towpath requeue`, `approve` or `retake` it",
                ids[0]
            ),
            State::Unreadable => "mend what that names".into(),
            State::Running => "`towpath run` carries on".into(),
            _ => format!(
                "deal with what it waits for; `towpath issue show {}` has the details",
                ids[0]
            ),
        };
        Finding::note(format!("{} ({state}): {reason}", named(&ids))).with_hint(fix)
    };
    groups.into_iter().map(finding).collect()
}

fn named(ids: &[&str]) -> String {
    let first: Vec<String> = ids.iter().take(ISSUES_NAMED).map(|id| format!("#{id}")).collect();
    let more =
        (ids.len() > ISSUES_NAMED).then(|| format!(" and {} more", ids.len() - ISSUES_NAMED));
    first.join(", ") + &more.unwrap_or_default()
}

/// The ledger's copies of issues that a local tracker no longer has.
fn lost(project: &Project, ledger: &Ledger, tracker: &Tracker<'_>) -> Result<Vec<Issue>> {
    if project.is_shared()? {
        return Ok(Vec::new());
    }
    let (listed, problems) = tracker.list(true)?;
    let known: HashSet<String> = listed
        .into_iter()
        .map(|own| own.id)
        .chain(problems.into_iter().map(|own| own.id))
        .collect();
    let ids = ledger.copied()?.into_iter().filter(|id| !known.contains(id));
    ids.filter_map(|id| ledger.copy(&id).transpose()).collect()
}

/// Closed ones too, as others may depend on them.
pub(super) fn restore(project: &Project) -> Result<()> {
    let ledger = Ledger::open(project)?;
    let tracker = Tracker::new(project, &ledger);
    for mut copy in lost(project, &ledger, &tracker)? {
        // Its pull request may have been merged while it was gone.
        if ledger.load(&copy.summary.id)?.is_some_and(|record| record.phase == Phase::Landed) {
            copy.summary.state = IssueState::Closed;
        }
        let Issue { summary, body, comments, .. } = copy.clone();
        let id = tracker.create(&Draft {
            id: Some(summary.id),
            title: summary.title,
            body,
            labels: summary.labels,
            dependencies: summary.dependencies,
        })?;
        let amendment = |comment, blocker| Amendment {
            add_labels: Vec::new(),
            remove_labels: Vec::new(),
            comment,
            blocker,
        };
        let comments =
            comments.into_iter().map(|comment| amendment(Some(comment.body), BlockerChange::Keep));
        for (number, amendment) in summary
            .blocker
            .map(|own| amendment(None, BlockerChange::Set(own)))
            .into_iter()
            .chain(comments)
            .enumerate()
        {
            tracker.amend(&id, &format!("restored-{number}"), &amendment)?;
        }
        if summary.state == IssueState::Closed {
            tracker.close(&id, false)?;
        }
        ledger.save_copy(&copy)?;
    }
    Ok(())
}
