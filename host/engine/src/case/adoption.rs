//! Brings the record up to date with what became of the issue while this ledger did not hold it.

use std::path::PathBuf;

use towpath_runtime::contract::issues::{IssueState, Memo};
use towpath_runtime::contract::pulls::PullState;
use towpath_runtime::contract::tracker::Lease;

use super::{CLOSED_BY_HAND, Case};
use crate::forge::Forge;
use crate::git::IssueRefs;
use crate::ledger::{Phase, Record, Round};
use crate::memo::Carried;
use crate::{Error, Result};

impl Case<'_> {
    /// Whether a memo that waits came here with a copy of another repository's refs.
    pub(super) fn is_formers_wait(&self, memo: &Memo) -> bool {
        let is_formers = |own: Carried| own.record.created_at != self.record.created_at;
        memo.waits.is_some() && Carried::read(memo).is_ok_and(is_formers)
    }

    /// Goes on from where another machine left the issue, if one did. What we had stays in `saved` refs.
    pub fn adopt(&mut self, memo: Option<&Memo>) -> Result<()> {
        if let Some(Carried { record: theirs, rounds, .. }) = memo.map(Carried::read).transpose()? {
            let is_news = theirs.author != self.record.author
                || theirs.claims > self.record.claims
                || rounds.len() > self.ledger.rounds(self.id())?.len();
            if is_news && theirs.created_at == self.record.created_at {
                self.go_on_from(theirs, &rounds)?;
            }
        }
        self.record.claims += 1;
        Ok(())
    }

    fn go_on_from(&mut self, mut theirs: Record, rounds: &[Round]) -> Result<()> {
        let head = |record: &Record| record.work.as_ref().map(|work| work.head.clone());
        if head(&theirs) == head(&self.record) {
            theirs.work = self.record.work.clone();
        } else {
            crate::workspace::retire(self)?;
            if let Some(work) = &theirs.work {
                let pin = format!("update {} {}", IssueRefs::of(self.id()).head(), work.head);
                // It may be no more than a commit of the trunk that we have not fetched.
                crate::git::Trunk::new(self.project).tip(&self.stop)?;
                self.project
                    .repository()
                    .update_refs(&[pin])
                    .map_err(|error| Error::fault(error.message))?;
            }
        }
        self.ledger.carry_rounds(self.id(), rounds)?;
        if theirs.pending.is_none() && theirs.work.is_some() {
            self.note("carrying on from another machine's work")?;
        }
        let Record { phase, token, claimed_at, author, .. } = std::mem::take(&mut self.record);
        self.record = Record { phase, token, claimed_at, author, ..theirs };
        self.save()?;
        while let Some((key, _)) = self.record.actions.front() {
            self.record.filing = Some(key.clone());
            self.run_errand()?;
        }
        Ok(())
    }

    /// Whoever reopens an issue after a merge that this record missed wants more. Returns whether it started afresh.
    pub fn notice_reopening(&mut self, lease: &Lease) -> Result<bool> {
        let is_reopened = !lease.is_closed && lease.reopenings > self.record.reopenings;
        let is_afresh = is_reopened
            && (self.start_afresh_if_merged()? || self.start_afresh_if_finished(lease)?);
        self.record.reopenings = lease.reopenings;
        if is_reopened && self.closing_mark().exists() {
            self.save()?;
            fs_err::remove_file(self.closing_mark())?;
        }
        Ok(is_afresh)
    }

    /// The same for a tracker that counts no reopenings, where only our copy tells that the issue was closed.
    pub(super) fn notice_local_reopening(&mut self, now: IssueState) -> Result<()> {
        let is_reopened =
            self.issue.summary.state == IssueState::Closed && now != IssueState::Closed;
        let is_at_rest = self.record.phase != Phase::Claimed && self.record.landed.is_none();
        if is_reopened && is_at_rest && !self.is_shared()? {
            self.start_afresh_if_merged()?;
        }
        Ok(())
    }

    /// We left a memo with our work, which goes only when a towpath closes the issue.
    fn start_afresh_if_finished(&mut self, lease: &Lease) -> Result<bool> {
        let record = &self.record;
        let was_ours = self.closing_mark().exists() && lease.reopenings == record.reopenings + 1;
        if lease.memo.is_some()
            || record.work.is_none()
            || was_ours
            || self.pull_state()? == Some(PullState::Open)
        {
            return Ok(false);
        }
        if let Some(kept) = self.put_away()? {
            self.note(format!("another machine has closed it since, so it starts afresh; the earlier work is kept in {kept}"))?;
        }
        self.start_afresh().map(|()| true)
    }

    fn closing_mark(&self) -> PathBuf {
        self.project.issue_folder(self.id()).join(CLOSED_BY_HAND)
    }

    fn pull_state(&mut self) -> Result<Option<PullState>> {
        let forge = Forge::configured(self.project)?.filter(|_| self.record.published.is_some());
        let Some(forge) = forge else { return Ok(None) };
        let rules = forge.call(|forge| forge.rules_of(&self.project.trunk_name()))?;
        Ok(forge.pull_of(&mut self.record, &rules)?.map(|pull| pull.state))
    }

    pub fn start_afresh_if_merged(&mut self) -> Result<bool> {
        let Some(PullState::Merged(commit)) = self.pull_state()? else { return Ok(false) };
        self.record.landed = Some(commit);
        self.start_afresh().map(|()| true)
    }
}
