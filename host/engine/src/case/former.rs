//! Keeps an issue from getting the work of a former one with its id, as after a change of tracker or of origin.

use towpath_runtime::contract::issues::Issue;

use super::Case;
use crate::Result;
use crate::key::nonce;
use crate::ledger::Phase;

impl Case<'_> {
    /// Starts afresh if the record is of another issue than the one just read. Returns whether it was.
    pub fn part_from_former(&mut self) -> Result<bool> {
        if self.record.is_of(&self.issue.summary) {
            return Ok(false);
        }
        if let Some(kept) = self.put_away()? {
            let pull = self.record.published.as_ref().and_then(|published| published.pull);
            let left = pull.map(|number| format!("; its pull request #{number} is left as it is"));
            let words = format!(
                "another issue had this id before, and its work is kept in {kept}{}",
                left.unwrap_or_default()
            );
            tracing::warn!("issue {}: {words}", self.id());
            self.note(words)?;
        }
        // Here the number of its pull request may be somebody else's.
        (self.record.published, self.record.formers_branch) = (None, self.record.branch.clone());
        self.start_afresh()?;
        self.ledger.forget_steers(self.id())?;
        (self.record.created_at, self.record.reopenings) = (self.issue.summary.created_at, 0);
        // A memo that this ledger once left for the issue is news again.
        self.record.author = Some(nonce());
        self.record.heard.clear();
        self.save().map(|()| true)
    }

    /// The same, for an issue whose claim we do not hold.
    pub fn give_way_to(&mut self, now: Issue) -> Result<bool> {
        if self.record.is_of(&now.summary) {
            return Ok(false);
        }
        self.ledger.save_copy(&now)?;
        self.issue = now;
        self.part_from_former()?;
        (self.record.phase, self.record.token) = (Phase::Queued, None);
        self.save().map(|()| true)
    }
}
