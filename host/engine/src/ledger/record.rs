//! What the ledger holds of one issue.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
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
    /// It waits for a person, as configured.
    Waiting,
    /// It failed, and waits for a person.
    Parked,
    Landed,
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
    /// The agent's time in this attempt.
    pub worked_ms: u64,
    pub work: Option<Work>,
    /// Trunk commits that were merged into the workspace. Conflict markers name one of them.
    pub merged: Vec<String>,
    /// The commit that a gate holds for approval.
    pub held: Option<String>,
    pub approved: Option<String>,
    pub passed: Option<Pass>,
    /// The commit that was about to be pushed.
    pub pushing: Option<String>,
    /// The commit that brought the change to the trunk.
    pub landed: Option<String>,
    /// Whether the last thing to go wrong was no fault of the agent's.
    pub is_faulted: bool,
    /// Whether a workspace is due to be removed.
    pub needs_sweep: bool,
}

impl Record {
    /// The ref that holds all of the saved work that is not on the trunk, if there is any.
    pub fn unlanded_ref(&self, id: &str) -> Option<String> {
        let (work, refs) = (self.work.as_ref()?, IssueRefs::of(id));
        let has_commits = work.head != work.base && self.landed.is_none();
        work.snapshot
            .as_ref()
            .map(|snapshot| refs.saved(snapshot))
            .or_else(|| has_commits.then(|| refs.head()))
    }

    pub fn is_unfinished(&self) -> bool {
        matches!(self.phase, Phase::Claiming | Phase::Claimed)
            || self.event.is_some()
            || !self.actions.is_empty()
            || self.needs_sweep
    }
}
