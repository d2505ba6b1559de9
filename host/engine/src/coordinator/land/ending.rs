//! Confirms that a change is on the trunk, however it got there.

use std::time::Duration;

use towpath_runtime::contract::pulls::{PullRequest, PullState};
use towpath_runtime::contract::workflow::{Event, Landed};

use super::Coordinator;
use crate::case::Case;
use crate::forge::Forge;
use crate::git::IssueRefs;
use crate::ledger::Record;
use crate::verdicts::{in_words, passes};
use crate::worker::Candidate;
use crate::{Error, ErrorKind, Result};

/// A forge may report a merge a moment before its git server shows it.
const CONFIRM_PAUSES: [Duration; 3] =
    [Duration::ZERO, Duration::from_secs(1), Duration::from_secs(4)];

impl Coordinator<'_> {
    pub(in crate::coordinator) fn pull_of(
        &self,
        record: &mut Record,
    ) -> Result<Option<PullRequest>> {
        match (&self.rules, Forge::configured(self.project)?) {
            (Some(rules), Some(forge)) => forge.pull_of(record, rules),
            _ => Ok(None),
        }
    }

    /// Whether it can no longer bring a change to the trunk.
    pub(in crate::coordinator) fn has_ended(&self, pull: &PullRequest) -> bool {
        pull.state != PullState::Open || pull.base_branch != self.trunk.name
    }

    /// Completes the action in hand if the change has reached the trunk, or its pull request has ended.
    pub(in crate::coordinator) fn notice_ending(&self, case: &mut Case<'_>) -> Result<bool> {
        if let Some(pull) = self.pull_of(&mut case.record)?.filter(|pull| self.has_ended(pull)) {
            return self.conclude(case, &pull).map(|()| true);
        }
        if case.record.pushing.is_none() {
            return Ok(false);
        }
        // A push that was cut short may have arrived, and the issue been requeued since.
        let pushed = self.pushed_commit(case, &self.trunk.tip(self.stop)?);
        pushed.map_or(Ok(false), |commit| self.landed(case, commit, Vec::new()).map(|()| true))
    }

    /// The merge that was last pushed for the issue, if the trunk holds it.
    pub(super) fn pushed_commit(&self, case: &Case<'_>, tip: &str) -> Option<String> {
        case.record.pushing.clone().filter(|commit| self.holds(tip, commit))
    }

    /// One that never arrived is unknown here, or may have been pruned.
    pub(super) fn holds(&self, tip: &str, commit: &str) -> bool {
        !commit.starts_with('-')
            && self.project.repository().is_ancestor(commit, tip).unwrap_or(false)
    }

    /// The commit that merged a pull request, once the trunk is seen to hold it.
    pub(in crate::coordinator) fn confirmed(&self, pull: &PullRequest) -> Result<Option<String>> {
        let (PullState::Merged(commit), true) = (&pull.state, pull.base_branch == self.trunk.name)
        else {
            return Ok(None);
        };
        for pause in CONFIRM_PAUSES {
            if self.stop.sleep(pause) {
                return Err(Error::stopped());
            }
            if self.holds(&self.trunk.fresh_tip(self.stop)?, commit) {
                return Ok(Some(commit.clone()));
            }
        }
        Ok(None)
    }

    /// Of a pull request that has ended, and is not confirmed.
    pub(in crate::coordinator) fn why_not_landed(&self, pull: &PullRequest) -> String {
        let (url, trunk) = (&pull.url, self.trunk.destination());
        match pull.state {
            _ if pull.base_branch != self.trunk.name => {
                format!("{url} was pointed at {}", pull.base_branch)
            }
            PullState::Merged(_) => {
                format!("{url} is said to be merged, and {trunk} does not hold it")
            }
            _ => format!("{url} was closed without being merged"),
        }
    }

    pub(super) fn conclude(&self, case: &mut Case<'_>, pull: &PullRequest) -> Result<()> {
        let Some(commit) = self.confirmed(pull)? else {
            Forge::take_back(self.project, &mut case.record)?;
            let may_revive = !matches!(pull.state, PullState::Merged(_));
            case.record.published.iter_mut().for_each(|published| published.dismiss(may_revive));
            case.record.pending = None;
            return case.complete(Event::Stuck(self.why_not_landed(pull)));
        };
        let mut caveats = self.strays(case, pull)?;
        caveats.extend(self.race(case, pull, &commit)?);
        self.delete_branch(case, pull);
        // The merge may have closed it.
        case.refresh()?;
        self.landed(case, commit, caveats)
    }

    /// Commits that were merged and not gated, or made and not merged.
    fn strays(&self, case: &mut Case<'_>, pull: &PullRequest) -> Result<Vec<String>> {
        let (repository, mut caveats) = (self.project.repository(), Vec::new());
        let published =
            case.record.published.as_ref().and_then(|published| published.head.as_ref());
        if !has_passed(&case.record, &pull.head) {
            caveats.push(format!(
                "a person merged it at {:.12}, which had not passed towpath's gates",
                pull.head
            ));
        }
        let head = case.record.work.as_ref().map(|work| work.head.clone());
        if let Some(head) = head.filter(|head| !self.holds(&pull.head, head)) {
            let kept = IssueRefs::of(case.id()).saved(&head);
            repository.set_ref(&kept, &head)?;
            // Otherwise a person took it off the branch, and knows.
            if published != Some(&head) {
                caveats.push(format!("it was merged before the agent's last commits, which did not land. They are kept in `{kept}`"));
                case.record.passed = None;
            }
        }
        Ok(caveats)
    }

    /// Without a queue, the trunk can move between our last look and the merge, or before a person's.
    /// The result is gated, late, as is the merge of a commit that had not passed.
    fn race(
        &self,
        case: &mut Case<'_>,
        pull: &PullRequest,
        commit: &str,
    ) -> Result<Option<String>> {
        let has_queue = self.rules.as_ref().is_some_and(|rules| rules.has_queue);
        let (objects, record) = (self.project.objects(), &case.record);
        let (merged, is_gated) = (objects.tree(commit)?, has_passed(record, &pull.head));
        let seen = record.passed.as_ref().and_then(|pass| pass.merged_tree.as_ref());
        if is_gated && (has_queue || seen == Some(&merged) || objects.tree(&pull.head)? == merged) {
            return Ok(None);
        }
        case.save()?;
        let before = self.project.objects().parents(commit)?.swap_remove(0);
        // The issue may be closed by now, which is no reason to stop.
        case.stop = self.stop.clone();
        let candidate = Candidate { commit: commit.into(), riders: Vec::new() };
        let outcome = match self.in_worker(case, before, Some(candidate)) {
            Ok(judgements) if passes(&judgements) && is_gated => "It has passed them since".into(),
            Ok(judgements) if passes(&judgements) => {
                "It has since passed those that judge a tree; the others were not asked".into()
            }
            Ok(judgements) => {
                case.record.broke_trunk = true;
                let verdict = judgements.last().map(in_words).unwrap_or_default();
                format!("THE TRUNK MAY BE BROKEN: {verdict}")
            }
            Err(error) if error.kind == ErrorKind::Stopped => return Err(error),
            Err(error) => format!("They could not be run on it since: {error}"),
        };
        let cause = if is_gated { "the trunk moved before the merge, so " } else { "" };
        Ok(Some(format!("{cause}the gates had not seen the merged tree. {outcome}")))
    }

    /// Only if it has nothing that was neither merged nor ours. A branch that stays does no harm.
    fn delete_branch(&self, case: &mut Case<'_>, pull: &PullRequest) {
        if case.record.is_branch_adopted {
            return;
        }
        let (repository, name) =
            (self.project.repository(), format!("refs/heads/{}", case.branch()));
        let ours = case.record.published.as_ref().and_then(|published| published.head.clone());
        let deleted = repository.origins_commit(&name).and_then(|there| {
            let there = there.filter(|there| *there == pull.head || Some(there) == ours.as_ref());
            there.map(|there| repository.swap(&name, Some(&there), None)).transpose()?;
            repository.forget_origins(&name)
        });
        if let Err(error) = deleted {
            tracing::warn!("{} is not deleted: {error}", case.branch());
        }
    }

    pub(super) fn landed(
        &self,
        case: &mut Case<'_>,
        commit: String,
        caveats: Vec<String>,
    ) -> Result<()> {
        let branch = self.trunk.destination();
        case.record.step = caveats
            .iter()
            .fold(format!("{commit:.10} on {branch}"), |step, caveat| format!("{step}; {caveat}"));
        (case.record.landed, case.record.pending) = (Some(commit.clone()), None);
        case.complete(Event::Landed(Landed { commit, branch, caveats }))
    }
}

fn has_passed(record: &Record, commit: &String) -> bool {
    let shown = record.published.as_ref().and_then(|published| published.shown.as_ref());
    [shown, record.passed.as_ref().map(|pass| &pass.head)].contains(&Some(commit))
}
