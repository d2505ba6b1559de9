//! Keeps an issue from getting the work of a former one with its id, as after a change of tracker or of origin.

use towpath_runtime::contract::issues::{Amendment, BlockerChange, Issue, Summary};
use towpath_runtime::contract::pulls::PullRequest;

use super::Case;
use crate::Result;
use crate::forge::Forge;
use crate::key::nonce;
use crate::ledger::Phase;

const LINK: &str = "Its pull request is ";

impl Case<'_> {
    /// Takes in the issue as it is now, and starts afresh if the record is of another. Returns whether it was.
    pub fn part_from_former(&mut self, now: Issue) -> Result<bool> {
        let is_replaced = self.is_replaced_by(&now)?;
        if is_replaced {
            Forge::take_back(self.project, &mut self.record)?;
        }
        let is_another = is_replaced || !self.record.is_of(&now.summary);
        if is_another {
            self.part(&now.summary)?;
        }
        // Last, as only the former's copy shows that a ticket was replaced.
        self.take_in(now).map(|()| is_another)
    }

    /// The same, for an issue whose claim we do not hold.
    pub fn give_way_to(&mut self, now: Issue) -> Result<bool> {
        if self.record.is_of(&now.summary) {
            // New text alone is not enough here, as a person may be asking for the work to go on.
            if !(self.has_lost_our_comments(&now) && self.is_replaced_by(&now)?) {
                return Ok(false);
            }
            self.let_go()?;
        }
        self.part_from_former(now)?;
        (self.record.phase, self.record.token) = (Phase::Queued, None);
        self.save().map(|()| true)
    }

    /// Whether a local issue, which may have no time of filing, is another than the known one and not an edit of it.
    fn is_replaced_by(&self, now: &Issue) -> Result<bool> {
        let known = &self.issue;
        let is_new_text = now.comments.is_empty() && known.body != now.body;
        Ok(!self.is_shared()?
            && self.record.is_of(&now.summary)
            && known.summary.title != now.summary.title
            && (is_new_text || self.has_lost_our_comments(now)))
    }

    /// Whether it has lost them all, or the link to its pull request.
    fn has_lost_our_comments(&self, now: &Issue) -> bool {
        let is_linked = |issue: &Issue| issue.comments.iter().any(|own| own.body.starts_with(LINK));
        (!self.issue.comments.is_empty() && now.comments.is_empty())
            || (is_linked(&self.issue) && !is_linked(now))
    }

    /// Names its pull request in a local issue. An edit keeps that comment, and a new issue in its place lacks it.
    pub fn link_to(&self, pull: &PullRequest) -> Result<()> {
        let link = format!("{LINK}{}", pull.url);
        if self.is_shared()? || self.issue.comments.iter().any(|own| own.body == link) {
            return Ok(());
        }
        let amendment = Amendment {
            add_labels: Vec::new(),
            remove_labels: Vec::new(),
            comment: Some(link),
            blocker: BlockerChange::Keep,
        };
        match self.tracker().amend(self.id(), &format!("pull-{}", pull.number), &amendment) {
            // The errands that follow meet the same, and say so.
            Err(error) if error.is_one_issues() => Ok(()),
            amended => amended,
        }
    }

    /// Leaves the former issue its work and its pull request.
    fn part(&mut self, now: &Summary) -> Result<()> {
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
        (self.record.created_at, self.record.reopenings) = (now.created_at, 0);
        // A memo that this ledger once left for the issue is news again.
        self.record.author = Some(nonce());
        self.record.heard.clear();
        self.save()
    }
}
