//! Brings the ledger up to date on issues that it let go, and that a person or another machine has since ended.

use towpath_runtime::contract::issues::{IssueState, Summary};

use super::{Coordinator, Driven};
use crate::case::Case;
use crate::forge::Forge;
use crate::ledger::{self, Ledger, Phase};
use crate::queue::Plan;
use crate::tracker::Tracker;
use crate::{ErrorKind, Result};

impl Coordinator<'_> {
    /// Returns those that waited, or have landed. One that a merge closed is claimed, so that this run finishes with it.
    pub(super) fn catch_up(
        &self,
        ledger: &Ledger,
        plan: &Plan,
        is_busy: impl Fn(&String) -> bool,
    ) -> Result<Vec<Driven>> {
        let resting = if self.selection.issues.is_empty() { ledger.resting()? } else { Vec::new() };
        let pending = ledger.pending()?.into_iter().map(|id| (id, true));
        let mut ended = Vec::new();
        for (id, is_pending) in pending.chain(resting.into_iter().map(|id| (id, false))) {
            let is_unchanged = |issue: &Summary| {
                let goes_on = issue.pending.is_some() || issue.state == IssueState::Claimed;
                issue.id == id && (goes_on || (!is_pending && issue.state == IssueState::Open))
            };
            if is_busy(&id)
                || plan.issues.iter().chain(&plan.pending).any(is_unchanged)
                || plan.problems.iter().any(|problem| problem.id == id)
            {
                continue;
            }
            let now = match Tracker::new(self.project, ledger).read(&id) {
                Ok(now) if is_unchanged(&now.summary) => continue,
                // `doctor --fix` may yet bring back a local ticket.
                Err(error)
                    if error.kind == ErrorKind::NotFound
                        && !is_pending
                        && !self.project.is_shared()? =>
                {
                    continue;
                }
                Err(error) if error.kind == ErrorKind::NotFound => None,
                Err(error) if error.is_one_issues() => continue,
                now => Some(now?.summary),
            };
            let case = Case::take(self.project, &id, self.stop)?;
            if let Some(mut case) = case.filter(|case| !case.record.is_unfinished()) {
                // Another issue with its id says nothing of this one, which may yet come back.
                if now.as_ref().is_some_and(|now| !case.record.is_of(now)) {
                    continue;
                }
                self.end_as_found(&mut case, now.map(|now| now.state))?;
                case.sweep();
                let is_news = is_pending || case.record.phase == Phase::Landed;
                ended.extend(is_news.then(|| Driven::of(&case, ledger::now())));
            }
        }
        Ok(ended)
    }

    /// `state` is none for an issue that is gone.
    fn end_as_found(&self, case: &mut Case<'_>, state: Option<IssueState>) -> Result<()> {
        let pull = self.pull_of(&mut case.record)?;
        let merged = pull.as_ref().map(|pull| self.confirmed(pull)).transpose()?.flatten();
        let was_pending = case.record.pending.take().is_some();
        match (merged, state) {
            (Some(_), Some(IssueState::Closed)) if !was_pending && case.acquire()?.is_some() => {
                Ok(())
            }
            (Some(commit), _) => {
                let by = if case.is_shared()? {
                    "by another run"
                } else {
                    "and its ticket is closed or gone"
                };
                let how = format!("{commit:.10} on {}, {by}", self.trunk.destination());
                // A sweep keeps no ref to a commit that passed and landed. This one may not be what was merged.
                case.record.passed.take_if(|pass| pull.is_none_or(|pull| pull.head != pass.head));
                (case.record.landed, case.record.needs_sweep) = (Some(commit), true);
                case.end(Phase::Landed, how)
            }
            (None, None) => {
                // Only a holder can tell the other machines that it waits no more.
                case.acquire()?;
                Forge::take_back(self.project, &mut case.record)?;
                case.withdraw("it was moved or removed meanwhile")
            }
            (None, Some(IssueState::Closed)) => {
                let ended = pull.filter(|pull| self.has_ended(pull));
                case.withdraw(&closed_meanwhile(
                    ended.map(|pull| self.why_not_landed(&pull)).as_deref(),
                ))
            }
            (None, Some(_)) => case.end(
                Phase::Queued,
                "another run has carried on with it, or its claim was dropped".into(),
            ),
        }
    }
}

/// `aside` says what became of its pull request.
pub(super) fn closed_meanwhile(aside: Option<&str>) -> String {
    format!(
        "it was closed meanwhile{}",
        aside.map(|aside| format!("; {aside}")).unwrap_or_default()
    )
}
