//! An issue's claim: taking it, keeping it, and giving it up.

use towpath_runtime::contract::issues::IssueState;
use towpath_runtime::contract::lifecycle::Step;
use towpath_runtime::contract::tracker::Lease;
use towpath_runtime::contract::workflow::{Action, Event, Release};

use super::{Case, unheard};
use crate::forge::Forge;
use crate::git::IssueRefs;
use crate::key::nonce;
use crate::ledger::{self, Phase, Record};
use crate::tracker::unless_gone;
use crate::{Error, ErrorKind, Result};

impl Case<'_> {
    /// Whether other machines may work on this issue too.
    pub fn is_shared(&self) -> Result<bool> {
        self.tracker().shares(self.id())
    }

    /// Tries for the claim, or finds out how a try that was cut short ended.
    pub fn claim(&mut self) -> Result<bool> {
        let Some(lease) = self.acquire()? else { return Ok(false) };
        let now = self.read_again()?.unwrap_or_else(|| self.issue.clone());
        self.part_from_former(now)?;
        if self.record.landed.is_some() {
            // The issue was reopened.
            self.start_afresh()?;
        }
        match self.adopt(lease.memo.as_ref()) {
            Err(error) if error.kind == ErrorKind::Fault => {
                tracing::warn!("issue {} is not run: {}", self.id(), error.in_full());
                return self.leave_as_it_was(Phase::Queued).map(|()| false);
            }
            adopted => adopted?,
        }
        let was_pending = self.record.pending.is_some();
        if !was_pending && lease.memo.as_ref().is_some_and(|memo| self.is_formers_wait(memo)) {
            // That woke it, and nobody has asked for this issue to be run.
            self.let_go()?;
            return self
                .end(Phase::Queued, "another issue's claim was cleared".into())
                .map(|()| false);
        }
        if self.notice_reopening(&lease)? && was_pending {
            // Nobody has asked for it to be run again.
            self.let_go()?;
            return self
                .end(Phase::Queued, "it was merged, and then reopened".into())
                .map(|()| false);
        }
        (self.record.phase, self.record.is_faulted, self.record.event) =
            (Phase::Claimed, false, Some(Event::Claimed));
        if self.record.pending.is_none() {
            self.note(format!("claimed: {}", self.issue.summary.title))?;
        }
        self.step("starting").map(|()| true)
    }

    /// Takes the claim, and tells the workflow nothing.
    pub fn acquire(&mut self) -> Result<Option<Lease>> {
        let before = self.record.clone();
        let token = self.record.token.get_or_insert_with(nonce).clone();
        self.record.author.get_or_insert_with(nonce);
        self.record.phase = Phase::Claiming;
        self.record.claimed_at = ledger::now();
        self.ledger.durably(|| self.save())?;
        let lease = match self.tracker().claim(self.id(), &token) {
            Err(error) if error.kind == ErrorKind::NotFound => None,
            lease => lease?,
        };
        if lease.is_none() {
            let phase = if before.phase == Phase::Claiming { Phase::Queued } else { before.phase };
            self.record = Record { phase, token: None, ..before };
            self.save()?;
        }
        Ok(lease)
    }

    /// Drops what a dead run had yet to write, if another machine has had the issue since, or another issue has its id. Returns whether it did.
    pub fn yield_if_taken_over(&mut self) -> Result<bool> {
        if self.read_again()?.map_or(Ok(false), |now| self.give_way_to(now))? {
            return Ok(true);
        }
        let is_released = matches!(self.record.actions.front(), Some((_, Action::Release(_))));
        if is_released || !self.is_shared()? || !self.lease().is_ok_and(|lease| lease.is_none()) {
            return Ok(false);
        }
        if self.record.landed.is_none() {
            return self.withdraw("another run took it over").map(|()| true);
        }
        (self.record.event, self.record.needs_sweep) = (None, true);
        self.record.actions.clear();
        self.end(Phase::Landed, self.record.step.clone()).map(|()| true)
    }

    /// Removes the workspace, and names the `saved` ref that has all its work, if there was any.
    pub(super) fn put_away(&mut self) -> Result<Option<String>> {
        crate::workspace::retire(self)?;
        let work = self.record.work.as_ref().filter(|_| self.work_ref().is_some());
        let refs = IssueRefs::of(self.id());
        Ok(work.map(|work| refs.saved(work.snapshot.as_ref().unwrap_or(&work.head))))
    }

    /// Forgets the workflow's state and the workspace. The work stays in `saved` refs.
    pub fn start_afresh(&mut self) -> Result<()> {
        crate::workspace::retire(self)?;
        Forge::take_back(self.project, &mut self.record)?;
        let has_forge = Forge::configured(self.project)?.is_some();
        let old = std::mem::take(&mut self.record);
        // An issue has one pull request, until that is merged.
        let mut published = old.published.filter(|_| old.landed.is_none() && has_forge);
        if let Some(published) = &mut published {
            // What was pushed on top of the old work goes with it, and has a `saved` ref too.
            published.head = published.taken_in.take().or(published.head.take());
        }
        self.record = Record {
            phase: old.phase,
            token: old.token,
            claimed_at: old.claimed_at,
            author: old.author,
            claims: old.claims,
            branch: old.branch.filter(|_| published.is_some()),
            published,
            reopenings: old.reopenings,
            created_at: old.created_at,
            formers_branch: old.formers_branch,
            heard: old.heard,
            ..Record::default()
        };
        self.renew_caps()?;
        self.save()
    }

    /// Renews the claim with all that the record holds, if it is still ours.
    pub fn lease(&mut self) -> Result<Option<Lease>> {
        let Some(token) = self.record.token.clone() else { return Ok(None) };
        self.save()?;
        let renewed = self.tracker().renew(self.id(), &token);
        if renewed.as_ref().is_err_and(|error| error.kind == ErrorKind::Fault)
            && self.record.sealed.take().is_some()
        {
            // Origin may have refused these commits, and the claim must be given up without them.
            self.save()?;
        }
        renewed
    }

    /// Fails unless the claim is still ours, and the issue open.
    pub fn check_claim(&mut self) -> Result<Lease> {
        let why = match self.lease()? {
            Some(lease) if !lease.is_closed => return Ok(lease),
            None if self.is_shared()? => "its claim was taken over",
            _ => "it was closed, moved or removed meanwhile",
        };
        Err(Error::new(ErrorKind::ClaimLost, why))
    }

    /// Stops work on an issue that is no longer ours. The work is kept.
    pub fn withdraw(&mut self, why: &str) -> Result<()> {
        self.record.pending = None;
        self.let_go()?;
        self.refresh()?;
        let is_closed = self.issue.summary.state == IssueState::Closed;
        // The pull request of one that is open may be another machine's to land.
        if is_closed {
            Forge::take_back(self.project, &mut self.record)?;
        }
        (self.record.event, self.record.needs_sweep) = (None, is_closed);
        self.record.actions.clear();
        let saved = self.work_ref().map(|work| format!("; its work is in {work}"));
        self.end(Phase::Withdrawn, format!("{why}{}", saved.unwrap_or_default()))
    }

    /// Gives up the claim, if it is ours, and leaves the record with it.
    pub fn let_go(&mut self) -> Result<()> {
        if let Some(token) = self.record.token.clone() {
            self.save()?;
            unless_gone(self.tracker().release(self.id(), &token))?;
        }
        Ok(())
    }

    /// Gives up the claim without a memo, as ours must not replace one that we could not read.
    pub fn leave_as_it_was(&mut self, phase: Phase) -> Result<()> {
        self.tracker().release_without_memo(self.id(), self.record.token.as_deref())?;
        (self.record.phase, self.record.token) = (phase, None);
        self.save()
    }

    pub(super) fn release(&mut self, release: Release) -> Result<()> {
        if let Release::Park(why) = &release {
            self.tell(Step::Parked(why.clone()))?;
        }
        let is_all_heard = unheard(&self.issue, &self.record).is_empty();
        let mut need = None;
        match (&release, &mut self.record.pending) {
            (Release::Watch, Some(pending)) => {
                pending.labels.clone_from(&self.issue.summary.labels);
                // One that differs from the issue's wakes it.
                pending.activity = if is_all_heard {
                    self.issue.summary.activity.clone()
                } else {
                    Some("unheard".into())
                };
                if pending.for_person && !std::mem::replace(&mut pending.is_told, true) {
                    need = Some(pending.reason.clone());
                }
            }
            _ => self.record.pending = None,
        }
        if let Release::Wait(why) | Release::Park(why) = &release {
            need = Some(why.clone());
        }
        need.map(|why| self.tell(Step::PersonNeeded(why))).transpose()?;
        if !matches!(release, Release::Pause | Release::Watch) {
            self.record.worked_ms = 0;
        }
        if matches!(release, Release::Wait(_) | Release::Park(_)) {
            self.renew_caps()?;
            Forge::take_back(self.project, &mut self.record)?;
            self.record.published.iter_mut().for_each(|published| published.forgive());
        }
        self.let_go()?;
        self.record.actions.clear();
        match (release, self.record.pending.clone()) {
            (_, Some(pending)) => self.end(Phase::Pending, pending.reason),
            (Release::Pause | Release::Watch, _) => {
                let why = self.paused_by.take().map(|why| format!(": {why}")).unwrap_or_default();
                self.end(Phase::Queued, format!("paused, with its work kept{why}"))
            }
            (Release::Retry(why), _) => {
                self.end(Phase::Queued, format!("to be tried again: {why}"))
            }
            (Release::Wait(why), _) => self.end(Phase::Waiting, why),
            (Release::Park(why), _) => self.end(Phase::Parked, why),
        }
    }

    pub fn end(&mut self, phase: Phase, why: String) -> Result<()> {
        let was_held = self.record.phase == Phase::Claimed;
        let held_ms = if was_held { (ledger::now() - self.record.claimed_at).max(0) } else { 0 };
        self.ledger.record_ending(&self.issue.summary, phase, &why, held_ms)?;
        self.record.phase = phase;
        self.record.token = None;
        let is_plain = matches!(phase, Phase::Queued | Phase::Pending);
        self.note(if is_plain { why.clone() } else { format!("{phase}: {why}") })?;
        self.step(why)
    }
}
