//! Changes to an issue that no run has.

use towpath_runtime::contract::issues::IssueState;
use towpath_runtime::contract::workflow::Event;

use super::Case;
use crate::forge::Forge;
use crate::ledger::Phase;
use crate::{Error, Result};

pub(crate) fn held_elsewhere(id: &str) -> Error {
    Error::usage(format!("issue {id} is claimed by another machine"))
        .with_hint("stop the run there, or wait until its claim lapses")
}

impl Case<'_> {
    /// Makes a change to an issue that no run has, starting from what any machine last made of it.
    ///
    /// If `is_fresh`, a state that cannot be read is no obstacle.
    pub fn with_claim<T>(
        &mut self,
        is_fresh: bool,
        change: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.record.phase == Phase::Claimed {
            self.yield_if_taken_over()?;
        } else if let Some(now) = self.read_again()? {
            self.give_way_to(now)?;
        }
        // A run that died may have left it in hand, perhaps with the change already pushed.
        if (!is_fresh || self.record.landed.is_some()) && self.settle()?.is_some() {
            self.complete(Event::Suspended)?;
            self.settle()?;
        }
        if self.record.phase == Phase::Landed
            && self.tracker().read(self.id())?.summary.state == IssueState::Closed
        {
            return Err(Error::usage(format!("issue {} has landed", self.id())));
        }
        if !self.is_shared()? {
            self.tracker().release_without_memo(self.id(), None)?;
            self.record.token = None;
            return change(self);
        }
        let phase = self.record.phase;
        let lease = self.acquire()?.ok_or_else(|| held_elsewhere(self.id()))?;
        self.record.phase = phase;
        if let (Err(error), false) = (self.adopt(lease.memo.as_ref()), is_fresh) {
            return self.leave_as_it_was(phase).and(Err(error));
        }
        let changed = self.notice_reopening(&lease).and_then(|_| change(self));
        self.let_go()?;
        self.record.token = None;
        self.save().and(changed)
    }

    /// Puts it back in the queue, and tells the workflow why.
    pub fn reopen(&mut self, event: Event, words: String) -> Result<()> {
        Forge::take_back(self.project, &mut self.record)?;
        self.note(&words)?;
        (self.record.phase, self.record.step, self.record.pending) = (Phase::Queued, words, None);
        self.complete(event)?;
        self.settle().map(drop)
    }
}
