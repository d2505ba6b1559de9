//! What people, and an outside bot, have said of the commit that would be merged.

use std::collections::HashMap;

use towpath_reviews::is_account;
use towpath_sdk::landing::Publication;
use towpath_sdk::pulls::{Gesture, PullRequest, Remark, RemarkKind};
use towpath_sdk::{Error, Result, settings};

pub struct Bot {
    command: String,
    pub login: String,
    timeout_s: u64,
}

/// How far a bot has got with this commit.
pub enum Progress {
    Unasked(Gesture),
    Awaited,
    Overdue(u64),
    Answered,
}

impl Bot {
    pub fn configured() -> Result<Option<Self>> {
        let (command, login): (String, String) =
            (settings::get("dev.review.bot.command")?, settings::get("dev.review.bot.login")?);
        match (command.is_empty(), login.is_empty()) {
            (true, true) => Ok(None),
            (false, false) => Ok(Some(Self {
                command,
                login,
                timeout_s: settings::get("dev.review.bot.timeout_s")?,
            })),
            _ => Err(Error::invalid("`review.bot` needs both `command` and `login`")),
        }
    }

    /// Only a review of this commit counts, and only one that follows the request.
    pub fn progress(&self, Publication { pull, gestures, .. }: &Publication) -> Progress {
        let request = Gesture::Command(self.command.clone());
        let Some(asked) = gestures.iter().find(|made| made.gesture == request) else {
            return Progress::Unasked(request);
        };
        let answers = |remark: &Remark| {
            is_account(&self.login, &remark.author)
                // A reply in an old thread comes in a review that says nothing.
                && (remark.kind != RemarkKind::Review || !remark.body.is_empty())
                && is_of_head(remark, pull)
                && remark.at >= asked.at
        };
        match pull.seen_at.saturating_sub(asked.at) {
            _ if pull.remarks.iter().any(answers) => Progress::Answered,
            waited if waited > self.timeout_s => Progress::Overdue(waited),
            _ => Progress::Awaited,
        }
    }
}

/// Each reviewer's last approval or objection, counted.
#[derive(Default)]
pub struct Stances {
    /// Of the last commit.
    pub approvals: u32,
    /// Those that are not the bot's.
    pub peoples_approvals: u32,
    /// Whether any is of an earlier commit, which a forge may still count.
    pub has_stale_approval: bool,
    /// A person's stands until they approve. The bot's is about one commit.
    pub has_objection: bool,
}

impl Stances {
    pub fn of(pull: &PullRequest, bot: Option<&Bot>) -> Self {
        let verdicts = pull
            .remarks
            .iter()
            .filter(|remark| matches!(remark.kind, RemarkKind::Approval | RemarkKind::Objection));
        let latest: HashMap<&str, &Remark> =
            verdicts.map(|remark| (remark.author.as_str(), remark)).collect();
        let mut stances = Self::default();
        for remark in latest.into_values() {
            let is_bot = bot.is_some_and(|bot| is_account(&bot.login, &remark.author));
            match (remark.kind == RemarkKind::Approval, is_of_head(remark, pull)) {
                (true, true) => {
                    stances.approvals += 1;
                    stances.peoples_approvals +=
                        u32::from(!is_bot && !remark.author.ends_with("[bot]"));
                }
                (true, false) => stances.has_stale_approval = true,
                (false, is_current) => stances.has_objection |= is_current || !is_bot,
            }
        }
        stances
    }
}

fn is_of_head(remark: &Remark, pull: &PullRequest) -> bool {
    remark.commit.as_ref() == Some(&pull.head)
}
