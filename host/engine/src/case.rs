//! One issue in hand: its record, and the turn from event to actions to event.
//!
//! An action stays in the record until it is done, and its outcome stays there until the workflow
//! has answered it. So whoever takes the issue next simply carries on.

use std::time::Duration;

use towpath_registry::Point;
use towpath_runtime::contract::issues::{Issue, IssueState};
use towpath_runtime::contract::rounds::Outcome;
use towpath_runtime::contract::verdicts::Verdict;
use towpath_runtime::contract::workflow::{Action, Ending, Event, Release, Turn};

use crate::key::nonce;
use crate::ledger::{self, Ledger, Phase, Record};
use crate::lock::FileLock;
use crate::tracker::{Tracker, unless_gone};
use crate::{Error, ErrorKind, Project, Result, Stop};

/// Held by the one coordinator or command that has the issue in hand.
pub(crate) const CUSTODY_LOCK: &str = "custody.lock";
/// Held by the issue's worker, which may outlive its coordinator by a moment.
pub(crate) const WORKER_LOCK: &str = "worker.lock";

pub(crate) struct Case<'a> {
    pub project: &'a Project,
    pub ledger: Ledger,
    pub issue: Issue,
    pub record: Record,
    pub custodian: String,
    is_untracked: bool,
    _lock: FileLock,
}

impl<'a> Case<'a> {
    /// Takes an issue in hand, unless a living process has it.
    pub fn take(project: &'a Project, id: &String, stop: &Stop) -> Result<Option<Self>> {
        let folder = project.issue_folder(id);
        let take = || FileLock::try_take(&folder.join(CUSTODY_LOCK));
        // `status` holds the lock for an instant, to see whether anyone else does.
        let lock = match take()? {
            None if !stop.sleep(Duration::from_millis(20)) => take()?,
            lock => lock,
        };
        let Some(lock) = lock else {
            return Ok(None);
        };
        let _no_worker = FileLock::take(&folder.join(WORKER_LOCK), stop)?;
        let (ledger, custodian) = (Ledger::open(project)?, nonce());
        ledger.hand_to(id, &custodian)?;
        Self::load(project, ledger, id, custodian, lock).map(Some)
    }

    /// Takes up an issue as the worker of the coordinator that has it in hand.
    pub fn join(project: &'a Project, id: &String, custodian: String, stop: &Stop) -> Result<Self> {
        let lock = FileLock::take(&project.issue_folder(id).join(WORKER_LOCK), stop)?;
        let case = Self::load(project, Ledger::open(project)?, id, custodian, lock)?;
        // This fails if that coordinator has died and another has the issue.
        case.save()?;
        Ok(case)
    }

    fn load(
        project: &'a Project,
        ledger: Ledger,
        id: &String,
        custodian: String,
        lock: FileLock,
    ) -> Result<Self> {
        let issue = match ledger.copy(id)? {
            Some(copy) => copy,
            None => Tracker::new(project, &ledger).read(id)?,
        };
        ledger.save_copy(&issue)?;
        let (record, is_untracked) =
            (ledger.load(id)?.unwrap_or_default(), ledger.is_untracked(id)?);
        Ok(Self { project, ledger, issue, record, custodian, is_untracked, _lock: lock })
    }

    pub fn id(&self) -> &String {
        &self.issue.summary.id
    }

    pub fn tracker(&self) -> Tracker<'_> {
        Tracker::new(self.project, &self.ledger)
    }

    pub fn save(&self) -> Result<()> {
        self.ledger.save(&self.issue, self.is_untracked, &self.custodian, &self.record)
    }

    /// Reads what a worker wrote.
    pub fn reload(&mut self) -> Result<()> {
        self.record = self.ledger.load(self.id())?.unwrap_or_default();
        if let Some(copy) = self.ledger.copy(self.id())? {
            self.issue = copy;
        }
        Ok(())
    }

    /// Shows what is being done now.
    pub fn step(&mut self, step: impl Into<String>) -> Result<()> {
        self.record.step = step.into();
        self.save()
    }

    /// Adds a line to the issue's story.
    pub fn note(&self, text: impl AsRef<str>) -> Result<()> {
        self.ledger.note(self.id(), text.as_ref())
    }

    /// Reads the issue again. One that is gone, or malformed for now, keeps its last text.
    pub fn refresh(&mut self) -> Result<()> {
        match self.tracker().read(self.id()) {
            Ok(issue) if issue != self.issue && issue.summary.id == *self.id() => {
                self.ledger.save_copy(&issue)?;
                self.issue = issue;
            }
            Err(error) if error.kind == ErrorKind::Environment => return Err(error),
            _ => {}
        }
        Ok(())
    }

    /// Whether the issue is open now. The plan that chose it may be older than another run's work on it.
    pub fn is_ready(&mut self) -> Result<bool> {
        match self.tracker().read(self.id()) {
            Ok(issue) => {
                Ok(issue.summary.state == IssueState::Open && issue.summary.blocker.is_none())
            }
            Err(error) if error.kind == ErrorKind::Environment => Err(error),
            Err(_) => Ok(false),
        }
    }

    /// Tries for the claim, or finds out how a try that was cut short ended.
    pub fn claim(&mut self) -> Result<bool> {
        let before = self.record.clone();
        let token = self.record.token.get_or_insert_with(nonce).clone();
        self.record.phase = Phase::Claiming;
        self.record.claimed_at = ledger::now();
        self.ledger.durably(|| self.save())?;
        if !self.tracker().claim(self.id(), &token)? {
            let phase = if before.phase == Phase::Claiming { Phase::Queued } else { before.phase };
            self.record = Record { phase, token: None, ..before };
            return self.save().map(|()| false);
        }
        let known = self.issue.clone();
        self.refresh()?;
        let is_another = known.summary.title != self.issue.summary.title
            && self.issue.comments.is_empty()
            && (known.body != self.issue.body || !known.comments.is_empty());
        if self.record.landed.is_some() || is_another {
            // The issue was reopened, or its id now belongs to a new one.
            self.start_afresh()?;
        }
        self.record.phase = Phase::Claimed;
        self.record.is_faulted = false;
        self.record.event = Some(Event::Claimed);
        self.note(format!("claimed: {}", self.issue.summary.title))?;
        self.step("starting").map(|()| true)
    }

    /// Forgets the workflow's state and the workspace. The work stays in `saved` refs.
    pub fn start_afresh(&mut self) -> Result<()> {
        crate::workspace::retire(self)?;
        let Record { phase, token, claimed_at, .. } = std::mem::take(&mut self.record);
        self.record = Record { phase, token, claimed_at, ..Record::default() };
        self.save()
    }

    /// Fails unless the claim is still ours.
    pub fn check_claim(&self) -> Result<()> {
        match &self.record.token {
            Some(token) if self.tracker().renew(self.id(), token)? => Ok(()),
            _ => Err(Error::new(ErrorKind::ClaimLost, "it was closed, moved or removed meanwhile")),
        }
    }

    /// Stops work on an issue that is no longer ours. The work is kept.
    pub fn withdraw(&mut self, why: &str) -> Result<()> {
        if let Some(token) = &self.record.token {
            unless_gone(self.tracker().release(self.id(), Some(token)))?;
        }
        self.refresh()?;
        self.record.needs_sweep = self.issue.summary.state == IssueState::Closed;
        self.record.event = None;
        self.record.actions.clear();
        let saved = self.work_ref().map(|work| format!("; its work is in {work}"));
        self.end(Phase::Withdrawn, format!("{why}{}", saved.unwrap_or_default()))
    }

    /// The ref that holds all of the saved work, if there is any.
    pub fn work_ref(&self) -> Option<String> {
        self.record.unlanded_ref(self.id())
    }

    /// Records the outcome of the action in hand.
    pub fn complete(&mut self, event: Event) -> Result<()> {
        self.record.is_faulted = points_beyond_the_issue(&event);
        self.record.actions.clear();
        self.record.event = Some(event);
        self.save()
    }

    /// The action to do next, asking the workflow first if an event waits.
    pub fn next_action(&mut self) -> Result<Option<Action>> {
        if let Some(event) = self.record.event.clone() {
            self.decide(event)?;
        }
        Ok(self.record.actions.front().map(|(_, action)| action.clone()))
    }

    fn decide(&mut self, event: Event) -> Result<()> {
        let package = self.project.slot(Point::Workflow)?;
        let is_suspended = event == Event::Suspended;
        let (issue, trunk, state) =
            (self.issue.clone(), self.project.trunk_name(), self.record.state.clone());
        let turn = Turn { issue, trunk, work: self.work_ref(), state, event };
        let decision = self.project.runtime.workflow(package)?.decide(&turn)?;
        let is_amendment = |action: &&Action| matches!(action, Action::Amend(_));
        let rest: Vec<&Action> = decision.actions.iter().skip_while(is_amendment).collect();
        let flaw = match (rest.as_slice(), self.record.phase == Phase::Claimed) {
            ([Action::Close], true) if self.record.landed.is_none() => {
                Some("close an issue that has not landed")
            }
            ([Action::Release(_)], true) | ([], false) => None,
            ([_], true) if !is_suspended => None,
            (_, true) => Some("do other than amend and then take one step"),
            (_, false) => Some("do other than amend an issue that is not claimed"),
        };
        if let Some(flaw) = flaw {
            return Err(Error::fault(format!("plugin `{}` may not {flaw}", package.manifest.name)));
        }
        self.record.state = decision.state;
        self.record.event = None;
        self.record.actions =
            decision.actions.into_iter().map(|action| (nonce(), action)).collect();
        self.save()
    }

    /// Does the actions that need only the tracker, and returns the first that needs more.
    pub fn settle(&mut self) -> Result<Option<Action>> {
        loop {
            match self.next_action()? {
                Some(Action::Amend(_)) => self.amend()?,
                Some(Action::Close) => {
                    unless_gone(self.tracker().close(self.id()))?;
                    self.record.needs_sweep = true;
                    self.record.actions.clear();
                    let how = std::mem::take(&mut self.record.step);
                    self.end(Phase::Landed, how)?;
                }
                Some(Action::Release(release)) => self.release(release)?,
                other => return Ok(other),
            }
        }
    }

    /// Makes the amendment that is the next action.
    pub fn amend(&mut self) -> Result<()> {
        if let Some((key, Action::Amend(amendment))) = self.record.actions.front() {
            match self.tracker().amend(self.id(), key, amendment) {
                // An issue that a person has made unreadable must not hold up all the others.
                Err(error) if error.kind == ErrorKind::Fault => {
                    tracing::warn!("issue {} could not be updated: {error}", self.id())
                }
                written => unless_gone(written)?,
            }
            self.refresh()?;
            self.record.actions.pop_front();
        }
        self.save()
    }

    fn release(&mut self, release: Release) -> Result<()> {
        if let Some(token) = &self.record.token {
            unless_gone(self.tracker().release(self.id(), Some(token)))?;
        }
        self.record.actions.clear();
        if release != Release::Pause {
            self.record.worked_ms = 0;
        }
        if matches!(release, Release::Wait(_) | Release::Park(_)) {
            self.record.rounds = 0;
        }
        match release {
            Release::Pause => self.end(Phase::Queued, "paused, with its work kept".into()),
            Release::Retry(why) => self.end(Phase::Queued, format!("to be tried again: {why}")),
            Release::Wait(why) => self.end(Phase::Waiting, why),
            Release::Park(why) => self.end(Phase::Parked, why),
        }
    }

    fn end(&mut self, phase: Phase, why: String) -> Result<()> {
        self.record.phase = phase;
        self.record.token = None;
        self.note(if phase == Phase::Queued { why.clone() } else { format!("{phase}: {why}") })?;
        self.step(why)
    }

    /// Removes the workspace of an issue that is over, if that is due. If it cannot, the next run tries.
    pub fn sweep(&mut self) {
        if self.record.needs_sweep {
            let swept = crate::workspace::retire(self).and_then(|()| {
                self.record.needs_sweep = false;
                self.save()
            });
            if let Err(error) = swept {
                tracing::warn!("the workspace of issue {} is not removed yet: {error}", self.id());
            }
        }
    }
}

/// Whether an event tells of a broken tool or service more than of the issue.
fn points_beyond_the_issue(event: &Event) -> bool {
    match event {
        Event::Faulted(_) => true,
        Event::Gated(report) | Event::BaseGated(report) => report
            .judgements
            .iter()
            .any(|judgement| matches!(judgement.verdict, Verdict::CannotRun(_))),
        Event::RoundEnded(report) => match report.ending {
            Ending::Finished(Outcome::ServerFault(_)) => true,
            Ending::Finished(Outcome::Crashed(_)) => {
                !report.changed && report.modified.is_empty() && report.untracked.is_empty()
            }
            _ => false,
        },
        _ => false,
    }
}
