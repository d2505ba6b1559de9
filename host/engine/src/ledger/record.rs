//! What the ledger holds of one issue.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};
use towpath_runtime::contract::issues::Summary;
use towpath_runtime::contract::landing::Made;
use towpath_runtime::contract::pulls::Remark;
use towpath_runtime::contract::verdicts::Judgement;
use towpath_runtime::contract::workflow::{Action, Event};

use crate::git::IssueRefs;

/// Where an issue stands with this repository's towpath.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Phase {
    /// Not claimed, and free to be.
    #[default]
    Queued,
    /// A claim was about to be made; whether it was is unknown.
    Claiming,
    Claimed,
    /// Its pull request waits. Nobody holds its claim.
    Pending,
    /// It waits for a person, as configured.
    Waiting,
    /// It failed, and waits for a person.
    Parked,
    Landed,
    /// Closed with an answer in words, and no change.
    Reported,
    /// Closed or removed by somebody else.
    Withdrawn,
}

impl std::fmt::Display for Phase {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// What is saved of a workspace.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub(crate) struct Work {
    /// The newest trunk commit that the workspace has been given.
    pub base: String,
    /// Its last commit.
    pub head: String,
    /// The commit that holds what lay beside `head`, if anything did.
    pub snapshot: Option<String>,
}

/// A commit that passed, and the gates that it passed.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct Pass {
    pub head: String,
    pub gates: String,
    pub evidence: Vec<Judgement>,
    /// The tree of its latest merge onto the trunk that passed too.
    pub merged_tree: Option<String>,
}

/// What the reviews said of a commit, which they are not paid to say again.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Reviewed {
    /// Names the commit, the gates, and all that they were told.
    pub subject: String,
    pub judgements: Vec<Judgement>,
}

/// What has been done with an issue's branch on origin.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Published {
    /// What we last pushed, and so may overwrite.
    pub head: Option<String>,
    /// What somebody else has pushed since, and we took in.
    pub taken_in: Option<String>,
    pub pull: Option<u64>,
    /// The last pull request that ended without landing it.
    pub dismissed: Option<u64>,
    /// Whether that one was not merged, so that a person may yet merge it.
    pub may_revive: bool,
    /// The commit whose evidence is on the pull request.
    pub shown: Option<String>,
    /// Whether the forge may have been asked to merge it later.
    pub is_handed_over: bool,
    /// How many ejections from the queue do not count against this head. None until it is next looked at.
    pub ejections_before: Option<usize>,
    pub refusals: Vec<String>,
    /// Whether we opened it as a draft, and have yet to mark it ready.
    pub is_draft: bool,
    /// When the forge was first seen to have `head`, by its clock.
    pub since: Option<u64>,
    /// The landing plugin's, on this slate.
    pub gestures: Vec<Made>,
    /// When the gesture that is about to be made was first asked for.
    pub acting_since: Option<u64>,
    /// How many clean slates it has had.
    pub slates: u32,
}

impl Published {
    /// Gives it a clean slate with the forge.
    pub fn forgive(&mut self) {
        (self.ejections_before, self.refusals) = (None, Vec::new());
        (self.gestures, self.acting_since) = (Vec::new(), None);
        self.slates += 1;
    }

    pub fn dismiss(&mut self, may_revive: bool) {
        let (head, taken_in) = (self.head.take(), self.taken_in.take());
        *self = Self { head, taken_in, dismissed: self.pull, may_revive, ..Self::default() };
    }

    /// The last commit that we know the branch to have had.
    pub fn last_known(&self) -> Option<&String> {
        self.taken_in.as_ref().or(self.head.as_ref())
    }
}

/// Why a pull request waits.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Pending {
    pub reason: String,
    pub for_person: bool,
    /// By the forge's clock, in seconds.
    pub since: u64,
    /// The issue's, when it was let go. A person who changes them is heard.
    pub labels: Vec<String>,
    /// Likewise for a person who comments.
    pub activity: Option<String>,
    /// Of the issue's title and body, when its change was found fit to wait.
    pub text_hash: Option<String>,
    /// Whether the lifecycle plugins know that it waits for a person.
    pub is_told: bool,
}

/// A conversation that a later round can resume.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Session {
    pub runner: String,
    /// The runner's own.
    pub text: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Record {
    pub phase: Phase,
    /// What is happening now, or why it stopped.
    pub step: String,
    /// Ours, while we hold or try for the claim.
    pub token: Option<String>,
    pub claimed_at: i64,
    /// Has happened, and the workflow has not yet been told.
    pub event: Option<Event>,
    /// Asked for and not yet done, each with the key that makes it safe to repeat.
    pub actions: VecDeque<(String, Action)>,
    #[serde(skip)]
    pub state: Vec<u8>,
    /// Finished rounds since a person last saw the issue.
    pub rounds: u32,
    /// The dollars and tokens that it had cost by then, which its cap does not count.
    pub spent_before: (f64, u64),
    /// Set while it waits for a round that could not start. True if that round is to be escalated.
    pub deferred: Option<bool>,
    /// That of its last round.
    pub runner: Option<String>,
    /// Set if its last round ended well.
    pub session: Option<Session>,
    /// The agent's time in this attempt.
    pub worked_ms: u64,
    pub work: Option<Work>,
    /// The last of its work that was made fit to leave this machine.
    pub sealed: Option<Work>,
    /// Tells the memos of this ledger from those of others.
    pub author: Option<String>,
    /// How often it has been claimed, on any machine. A ledger from a backup is behind its own memos in this.
    pub claims: u32,
    pub branch: Option<String>,
    /// Whether somebody else made that branch, so that it is not ours to delete.
    pub is_branch_adopted: bool,
    /// The issue's, which tells it from any other that has had its id.
    pub created_at: Option<u64>,
    /// The branch of such an issue, which this one does not take up.
    pub formers_branch: Option<String>,
    /// How often the issue had been reopened when it was last claimed.
    pub reopenings: u32,
    /// The agent's closing words.
    pub account: String,
    /// Whether a person made the change, so that no agent may start.
    pub by_hand: bool,
    pub published: Option<Published>,
    pub pending: Option<Pending>,
    /// A commit that somebody else pushed to its branch.
    pub incoming: Option<String>,
    /// Trunk commits that were merged into the workspace. Conflict markers name one of them.
    pub merged: Vec<String>,
    /// The commit that a gate holds for approval.
    pub held: Option<String>,
    pub approved: Option<String>,
    /// The commit that a person wants merged without waiting for anyone else.
    pub released: Option<String>,
    /// Set while only the reviews are left to judge a commit.
    pub checked: Option<Pass>,
    /// Whether the coordinator is to publish that commit as a draft first.
    pub wants_draft: bool,
    pub reviewed: Option<Reviewed>,
    /// Whether a person has asked for its reviews.
    pub wants_review: bool,
    /// The tier of each round that made the change, without repeats.
    pub tiers: Vec<String>,
    /// What the last round was told that people had said.
    pub guidance: Vec<String>,
    /// Whether the last round was a report, and was finished.
    pub is_reported: bool,
    /// The remarks that the workflow has been told of.
    pub heard: BTreeSet<String>,
    /// Those on its pull request that it has not, as last seen.
    pub remarks: Vec<Remark>,
    /// The key of the follow-up that was about to be filed.
    pub filing: Option<String>,
    pub passed: Option<Pass>,
    /// The commit that was about to be pushed.
    pub pushing: Option<String>,
    /// The commit that brought the change to the trunk.
    pub landed: Option<String>,
    /// Whether what landed failed the gates, which saw it only afterwards.
    pub broke_trunk: bool,
    /// Whether the last thing to go wrong was no fault of the agent's.
    pub is_faulted: bool,
    /// Whether a workspace is due to be removed.
    pub needs_sweep: bool,
}

impl Record {
    /// Whether it is of this issue, and not of another that has had its id.
    pub fn is_of(&self, issue: &Summary) -> bool {
        self.created_at == issue.created_at
    }

    /// The ref that holds all of the saved work that is not on the trunk, if there is any.
    pub fn unlanded_ref(&self, id: &str) -> Option<String> {
        let (work, refs) = (self.work.as_ref()?, IssueRefs::of(id));
        let has_commits = work.head != work.base && self.landed.is_none();
        work.snapshot
            .as_ref()
            .map(|snapshot| refs.saved(snapshot))
            .or_else(|| has_commits.then(|| refs.head()))
    }

    /// Whether all its commits may leave this machine.
    pub fn is_sealed(&self) -> bool {
        let sealed = self.sealed.as_ref().map(|sealed| &sealed.head);
        self.work.as_ref().is_none_or(|work| work.head == work.base || Some(&work.head) == sealed)
    }

    pub fn is_unfinished(&self) -> bool {
        matches!(self.phase, Phase::Claiming | Phase::Claimed)
            || self.event.is_some()
            || !self.actions.is_empty()
            || self.needs_sweep
    }
}
