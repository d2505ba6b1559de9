//! What the workflow remembers of an issue between events.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use towpath_sdk::gate::{Failure, Judgement, Verdict};
use towpath_sdk::issues::Issue;
use towpath_sdk::pulls::Remark;
use towpath_sdk::rounds::Purpose;
use towpath_sdk::{Error, Result};

const VERSION: u32 = 1;

/// A stage of the work. It is stored when it starts, so a later claim can start it again.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Round(Purpose),
    Gate,
    /// Finding out whether this failure is the base's own.
    GateBase(Judgement),
    /// Merging the trunk, and then going on to this.
    Update(Box<Stage>),
    Land,
}

impl Stage {
    /// Whether an agent has yet to finish what the issue asks.
    pub fn is_implementing(&self) -> bool {
        match self {
            Self::Update(then) => then.is_implementing(),
            stage => matches!(stage, Self::Round(Purpose::Implement)),
        }
    }
}

/// The one round at a higher tier that a repeated failure buys.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Escalation {
    Unearned,
    Due,
    Spent,
}

/// What a person said, and no round has yet taken in.
#[derive(Serialize, Deserialize)]
pub struct Unread {
    pub remark: Remark,
    /// Whether it was in the prompt of the round in hand.
    pub is_shown: bool,
}

#[derive(Serialize, Deserialize)]
pub struct State {
    version: u32,
    pub stage: Stage,
    /// A round that is due after the one in hand, which only tidies up.
    pub owed: Option<Purpose>,
    /// Failures by cause since a person last saw the issue.
    pub failures: BTreeMap<String, u32>,
    /// Each gate failure that an agent was asked to correct since then, by gate and signature.
    pub corrected: Vec<(String, String)>,
    pub escalation: Escalation,
    /// Whether the agent was already told to commit what it left.
    pub reminded: bool,
    /// The issue's text as the agent last read it.
    pub text_read: Option<u32>,
    pub previous_failure: Option<String>,
    pub guidance: Vec<String>,
    /// The agent's closing words.
    pub account: String,
    /// What the agent left uncommitted.
    pub leftovers: Vec<String>,
    /// What each gate said of the commit that passed.
    pub evidence: Vec<Judgement>,
    /// Set while its pull request waits. True if we have labelled it for a person.
    pub watched: Option<bool>,
    /// The last commit that the forge's checks failed.
    pub failed_commit: Option<String>,
    /// Whether a person made the change, so that no agent is to touch it.
    pub by_hand: bool,
    /// The commit that was last gated.
    pub commit: String,
    /// Whether it has had its one round for small findings.
    pub is_polished: bool,
    pub unread: Vec<Unread>,
    /// Each thread that a round has taken in, with the agent's words, until the commit is published.
    pub replies: Vec<(Remark, String)>,
    /// Those who asked for changes, and are then to be asked again.
    pub reviewers: Vec<String>,
    /// The titles of the issues that the agent has handed off.
    pub handed_off: Vec<String>,
    /// Each question that no person answered, with the choice that was made.
    pub provisional: Vec<String>,
}

impl Default for State {
    fn default() -> Self {
        Self {
            version: VERSION,
            stage: Stage::Round(Purpose::Implement),
            owed: None,
            failures: BTreeMap::new(),
            corrected: Vec::new(),
            escalation: Escalation::Unearned,
            reminded: false,
            text_read: None,
            previous_failure: None,
            guidance: Vec::new(),
            account: String::new(),
            leftovers: Vec::new(),
            evidence: Vec::new(),
            watched: None,
            failed_commit: None,
            by_hand: false,
            commit: String::new(),
            is_polished: false,
            unread: Vec::new(),
            replies: Vec::new(),
            reviewers: Vec::new(),
            handed_off: Vec::new(),
            provisional: Vec::new(),
        }
    }
}

impl State {
    pub fn load(stored: &[u8]) -> Result<Self> {
        if stored.is_empty() {
            return Ok(Self::default());
        }
        let state = serde_json::from_slice::<Self>(stored).ok();
        state.filter(|state| state.version == VERSION).ok_or_else(|| {
            Error::invalid("the issue's state was stored by another workflow, or a newer one")
                .with_hint("start it afresh with `towpath requeue --fresh ID`")
        })
    }

    pub fn store(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("the state has only string keys")
    }

    /// Gives it fresh caps.
    pub fn forgive(&mut self) {
        (self.failures, self.corrected, self.escalation) =
            (BTreeMap::new(), Vec::new(), Escalation::Unearned);
    }

    /// A gate that could not run has no signature, so a broken environment earns nothing.
    pub fn note_failure(&mut self, failed: &Judgement) {
        let Verdict::Fail(Failure { signature: Some(signature), .. }) = &failed.verdict else {
            return;
        };
        let failure = (failed.gate.clone(), signature.clone());
        if !self.corrected.contains(&failure) {
            self.corrected.push(failure);
        } else if self.escalation == Escalation::Unearned {
            self.escalation = Escalation::Due;
        }
    }

    /// Counts one more failure of this cause, and returns how many that makes.
    pub fn count(&mut self, cause: &str) -> u32 {
        let failures = self.failures.entry(cause.to_owned()).or_default();
        *failures += 1;
        *failures
    }
}

/// Differs when the words of an issue's title or body do.
pub fn fingerprint(issue: &Issue) -> u32 {
    let words = issue.summary.title.split_whitespace().chain(issue.body.split_whitespace());
    crc32fast::hash(words.collect::<Vec<_>>().join(" ").as_bytes())
}
