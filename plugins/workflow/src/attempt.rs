//! What follows each event in an issue's life.

mod asking;
mod follow_ups;
mod gating;
mod landing;
mod people;
mod replies;

use towpath_sdk::issues::{Amendment, Blocker, BlockerChange, Issue};
use towpath_sdk::rounds::{Assignment, Outcome, Purpose, Recovery};
use towpath_sdk::workflow::{Action, Decision, Ending, Event, Release, RoundReport, Turn};
use towpath_sdk::{Error, Result};

use crate::labels::{self, BLOCKED, HUMAN, READY, RUNNING};
use crate::notes::{self, gist, quoted, some_of};
use crate::queue;
use crate::state::{self, Escalation, Stage, State};

/// A hook that always asks for a retry gets this many attempts for one cause.
const MAX_OVERRULED: u32 = 5;

/// How many attempts each cause of failure allows. A cap of 1 means no retry.
pub struct Caps {
    /// Correction rounds, which come on top of the first round.
    pub corrections: u32,
    pub crash: u32,
    pub stalled: u32,
    pub runner_transient: u32,
    pub merge: u32,
    pub policy: u32,
    pub validation_infra: u32,
    /// Correction rounds that only a review can buy.
    pub reviews: u32,
    /// The outside bot's account, and the rounds that it can buy.
    pub bot: String,
    pub bot_reviews: u32,
    /// Whether a routine question goes without a person.
    pub is_provisional: bool,
}

/// Why an attempt cannot go on.
struct Stop {
    /// Follows `blocked:` in the label.
    cause: &'static str,
    summary: String,
    /// What a person should do before requeueing.
    remedy: &'static str,
    /// Markdown to follow the summary in the comment.
    detail: String,
}

impl Stop {
    fn over_budget(how: String) -> Self {
        Self::new("budget", how, "split the issue or raise that cap")
    }

    fn new(cause: &'static str, summary: String, remedy: &'static str) -> Self {
        Self { cause, summary, remedy, detail: String::new() }
    }

    fn with(self, detail: String) -> Self {
        Self { detail, ..self }
    }
}

struct Attempt<'a> {
    issue: Issue,
    trunk: String,
    work: Option<String>,
    state: State,
    caps: &'a Caps,
    overruled: Option<Recovery>,
}

pub fn decide(turn: Turn, caps: &Caps) -> Result<Decision> {
    let Turn { issue, trunk, work, state, event, mut heard, overruled } = turn;
    if state.is_empty() {
        people::forget_history(&mut heard, &issue, &event);
    }
    let mut attempt = Attempt { issue, trunk, work, state: State::load(&state)?, caps, overruled };
    let hearing = attempt.hear(heard, &event);
    let actions = match event {
        Event::Claimed => attempt.claimed(),
        Event::RoundEnded(report) => attempt.round_ended(report),
        Event::Gated(report) => attempt.gated(report),
        Event::BaseGated(report) => attempt.base_gated(&report)?,
        Event::Updated(conflicts) => attempt.updated(conflicts)?,
        Event::Landed(landed) => attempt.landed(&landed),
        Event::Conflicted(paths) => attempt.conflicted(&paths),
        Event::FailedMerged(judgements) => attempt.failed_merged(&judgements),
        Event::FailedChecks(report) => attempt.failed_checks(report),
        Event::Outdated(why) => attempt.outdated(&why),
        Event::Delayed(delay) => attempt.delayed(&delay),
        Event::Stuck(why) => attempt.stuck(&why),
        Event::Withheld => attempt.begin(attempt.state.stage.clone()),
        Event::Retaken => attempt.retaken(),
        Event::Ungated => attempt.begin(Stage::Gate),
        Event::Faulted(cause) => {
            let stop = Stop::new("infra", gist(&cause), "deal with the cause");
            attempt.park(stop.with(quoted(&cause)))
        }
        Event::Vetoed(why) => {
            attempt.retry_or_park(caps.policy, Stop::new("policy", gist(&why), "satisfy the hook"))
        }
        Event::Stopped => {
            attempt.park(Stop::new("stopped", "a person stopped it".to_owned(), "look at its work"))
        }
        Event::Suspended => vec![attempt.relabel(&[READY], None), Action::Release(Release::Pause)],
        Event::Approved(commit) => {
            attempt.state.stage = Stage::Gate;
            vec![attempt.reopen(format!("Commit {commit} was approved."))]
        }
        Event::Requeued(guidance) => attempt.requeued(guidance),
        Event::Answered(answer) => attempt.answered(&answer),
        Event::Interjected => attempt.begin(Stage::Land),
        Event::Addressed => Vec::new(),
    };
    let actions = attempt.obey(hearing, actions);
    Ok(Decision { state: attempt.state.store(), actions })
}

impl Attempt<'_> {
    fn claimed(&mut self) -> Vec<Action> {
        if let Some(is_labelled) = self.state.watched.take() {
            return self.woken(is_labelled);
        }
        // The issue may have changed between the plan and the claim.
        if self.hindrance().is_some() {
            return vec![Action::Release(Release::Pause)];
        }
        if let Some(branch) = requested_branch(&self.issue.body).filter(|name| *name != self.trunk)
        {
            let summary =
                format!("it asks for `branch: {branch}`, and changes land only on {}", self.trunk);
            return self.park(Stop::new("spec", summary, "remove that line or change the trunk"));
        }
        let mut actions = vec![self.relabel(&[RUNNING], None)];
        actions.extend(self.begin(self.state.stage.clone()));
        actions
    }

    fn round_ended(&mut self, report: RoundReport) -> Vec<Action> {
        const LOOK: &str = "read the log";
        let was_served = !matches!(report.ending, Ending::Finished(Outcome::ServerFault(_)));
        if was_served && self.state.escalation == Escalation::Due {
            self.state.escalation = Escalation::Spent;
        }
        let (cap, stop) = match report.ending {
            Ending::Finished(Outcome::Done(ref account)) => {
                self.take_as_read(account);
                return [self.hand_off(account), self.done(account, &report)].concat();
            }
            Ending::Finished(Outcome::Blocked(reason)) => {
                let handed_off = self.hand_off(&reason);
                return [handed_off, self.blocked(&reason)].concat();
            }
            Ending::Finished(Outcome::Silent(words)) => {
                let summary = "the agent ended without saying DONE or BLOCKED".into();
                (self.caps.crash, Stop::new("crashed", summary, LOOK).with(quoted(&words)))
            }
            Ending::Finished(Outcome::Crashed(cause)) => {
                let summary = format!("the agent failed: {}", gist(&cause));
                (self.caps.crash, Stop::new("crashed", summary, LOOK).with(quoted(&cause)))
            }
            Ending::Finished(Outcome::ServerFault(cause)) => {
                let summary = format!("the model's service failed: {}", gist(&cause));
                (
                    self.caps.runner_transient,
                    Stop::new("runner-transient", summary, "check the service"),
                )
            }
            Ending::Killed(signal) => {
                let summary = format!("the agent was killed by signal {signal}");
                (self.caps.crash, Stop::new("signal-killed", summary, "check the machine's memory"))
            }
            Ending::Stalled(seconds) => {
                let summary = format!("the agent stalled: no output for {seconds} s");
                (
                    self.caps.stalled,
                    Stop::new("stalled", summary, "raise `afk.silence_max_s` if it was busy"),
                )
            }
            Ending::OutOfTime(seconds) => {
                let summary = format!("the attempt reached its wall-clock limit of {seconds} s");
                let remedy = "split the issue or raise `afk.issue_wall_clock_max_s`";
                (self.caps.stalled, Stop::new("wall-clock-capped", summary, remedy))
            }
            Ending::OutOfRounds(rounds) => {
                let summary = format!("the issue has used all {rounds} of its agent rounds");
                (1, Stop::new("budget", summary, "split the issue or raise `afk.max_iterations`"))
            }
            Ending::OverBudget(how) => (1, Stop::over_budget(how)),
        };
        self.retry_or_park(cap, stop)
    }

    fn retry_or_park(&mut self, cap: u32, stop: Stop) -> Vec<Action> {
        let cap = match self.overruled {
            Some(Recovery::Park) => 1,
            Some(Recovery::Retry) => cap.max(MAX_OVERRULED),
            None => cap,
        };
        if self.state.count(stop.cause) >= cap {
            return self.park(stop);
        }
        self.state.previous_failure = Some(stop.summary.clone());
        let note = format!("To be tried again, from the work so far: {}.", stop.summary);
        vec![self.relabel(&[READY], Some(note)), Action::Release(Release::Retry(stop.summary))]
    }

    fn done(&mut self, account: &str, report: &RoundReport) -> Vec<Action> {
        if matches!(self.state.stage, Stage::Round(Purpose::Report)) {
            if self.notices_an_edit() {
                return self.begin(Stage::Round(Purpose::Report));
            }
            return self.reported(account);
        }
        self.state.account = account.to_owned();
        self.state.previous_failure = None;
        self.state.leftovers = [report.modified.as_slice(), &report.untracked].concat();
        // Beside a commit, new files are usually scratch. Edits are usually a forgotten commit.
        let forgot =
            !report.modified.is_empty() || !(report.has_changes || report.untracked.is_empty());
        if !std::mem::replace(&mut self.state.reminded, forgot) && forgot {
            return self.begin(Stage::Round(Purpose::Commit(self.state.leftovers.clone())));
        }
        if let Some(purpose) = self.state.owed.take() {
            return self.begin(Stage::Round(purpose));
        }
        if report.has_changes {
            return self.begin(Stage::Gate);
        }
        let summary = match self.state.leftovers.as_slice() {
            [] => "the agent said it was done, but changed nothing".into(),
            paths => format!("the agent said it was done, but did not commit {}", some_of(paths)),
        };
        self.state.stage = Stage::Round(Purpose::Implement);
        let remedy = "close the issue if nothing is needed, or say more in it";
        self.park(Stop::new("no-change", summary, remedy).with(quoted(account)))
    }

    fn updated(&mut self, conflicts: Vec<String>) -> Result<Vec<Action>> {
        let Stage::Update(then) = self.state.stage.clone() else {
            return Err(Error::invalid("the workspace was updated unasked"));
        };
        if conflicts.is_empty() {
            return Ok(self.begin(*then));
        } else if let Stage::Round(purpose) = *then {
            self.state.owed = Some(purpose);
        }
        Ok(self.begin(Stage::Round(Purpose::Resolve(conflicts))))
    }

    fn requeued(&mut self, guidance: Option<String>) -> Vec<Action> {
        let note = format!("Requeued.{}", quoted(guidance.as_deref().unwrap_or_default()));
        self.state.by_hand = false;
        self.start_over(guidance);
        vec![self.reopen(note)]
    }

    /// Gives it fresh caps and today's trunk.
    fn start_over(&mut self, guidance: Option<String>) {
        let then = match std::mem::replace(&mut self.state.stage, Stage::Gate) {
            Stage::Update(then) => *then,
            stage => stage,
        };
        let then = match then {
            // Finished work is only gated again, unless a person has something to say about it.
            Stage::Gate | Stage::GateBase(_) | Stage::Land | Stage::Round(Purpose::Correct(_))
                if guidance.is_none() =>
            {
                Stage::Gate
            }
            _ => Stage::Round(Purpose::Implement),
        };
        self.state.stage = Stage::Update(Box::new(then));
        self.state.forgive();
        (self.state.watched, self.state.failed_commit, self.state.owed) = (None, None, None);
        self.state.guidance.extend(guidance);
    }

    fn retaken(&mut self) -> Vec<Action> {
        self.state = State::default();
        (self.state.stage, self.state.by_hand) = (Stage::Gate, true);
        vec![self.reopen("Taken up by hand.".into())]
    }

    /// Text that nobody approved keeps an issue from an agent, and not from a person's own work.
    fn hindrance(&self) -> Option<String> {
        let withheld = self.issue.summary.withheld.clone().filter(|_| !self.state.by_hand);
        queue::hindrance(&self.issue.summary).map(|(_, reason)| reason).or(withheld)
    }

    /// Gives a person's work back to them, where an agent would get a round.
    fn return_to_maker(&mut self, purpose: &Purpose) -> Vec<Action> {
        self.state.stage = Stage::Gate;
        self.park(match purpose {
            Purpose::Correct(failed) => {
                let words = failed.iter().map(notes::failure).collect::<Vec<_>>().join("; ");
                Stop::new("validation", words, "mend it")
                    .with(failed.iter().map(notes::findings).collect())
            }
            Purpose::Resolve(paths) => Stop::new(
                "merge-conflict",
                format!("it conflicts with {} in {}", self.trunk, some_of(paths)),
                "resolve that",
            ),
            _ => Stop::new(
                "spec",
                "the issue was edited meanwhile".into(),
                "check the change against it",
            ),
        })
    }

    /// Whether the issue was edited since an agent read it. If so, the next round is told.
    fn notices_an_edit(&mut self) -> bool {
        let text = state::fingerprint(&self.issue);
        let is_edited = self.state.text_read.is_some_and(|read| read != text);
        if is_edited {
            self.state.previous_failure =
                Some("The issue was edited after the last round. Read it again.".into());
        }
        is_edited
    }

    /// Starts a stage, unless a person has since held the issue back or changed what it asks.
    fn begin(&mut self, mut stage: Stage) -> Vec<Action> {
        if matches!(stage, Stage::Gate | Stage::Land) && self.notices_an_edit() {
            stage = Stage::Round(Purpose::Implement);
        }
        if let Stage::Round(purpose @ (Purpose::Implement | Purpose::Report)) = &mut stage {
            *purpose = if labels::wants_a_report(&self.issue.summary) {
                Purpose::Report
            } else {
                Purpose::Implement
            };
        }
        if let (Stage::Round(purpose), true) = (&stage, self.state.by_hand) {
            return self.return_to_maker(purpose);
        }
        self.state.stage = stage.clone();
        if let Some(reason) = self.hindrance() {
            // Text that is only unapproved stays ready, so that an approval is all it takes.
            let amend = if queue::hindrance(&self.issue.summary).is_none() {
                self.relabel(&[READY], Some(format!("Stopped: {reason}.")))
            } else {
                // Likewise it takes only the removal of a label that holds it back.
                let summary = &self.issue.summary;
                let is_only_held = queue::held_back(summary).is_some() && !summary.presumed_ready;
                Action::Amend(Amendment {
                    add_labels: is_only_held.then(|| READY.into()).into_iter().collect(),
                    remove_labels: vec![RUNNING.into()],
                    ..Amendment::default()
                })
            };
            return vec![amend, Action::Release(Release::Wait(reason))];
        }
        // A round that only tidies up does not take in an edit.
        if matches!(&stage, Stage::Round(purpose) if !matches!(purpose, Purpose::Resolve(_) | Purpose::Commit(_)))
        {
            // Nor does a correction, which may be cut short and leave the old commit to land.
            if self.state.text_read.is_none() || !matches!(stage, Stage::Round(Purpose::Correct(_)))
            {
                self.state.text_read = Some(state::fingerprint(&self.issue));
            }
            self.state.unread.iter_mut().for_each(|unread| unread.is_shown = true);
        }
        vec![match stage {
            Stage::Round(purpose) => Action::Round(Assignment {
                purpose,
                previous_failure: self.state.previous_failure.clone(),
                guidance: self.state.guidance.clone(),
                escalate: self.state.escalation == Escalation::Due,
            }),
            Stage::Gate => Action::Gate,
            Stage::GateBase(failed) => Action::GateBase(failed.gate),
            Stage::Update(_) => Action::Update,
            Stage::Land => Action::Land,
        }]
    }

    fn park(&mut self, stop: Stop) -> Vec<Action> {
        // Whoever brings it back, by any means, gets fresh caps and today's trunk.
        self.state.forgive();
        (self.state.reminded, self.state.watched, self.state.failed_commit) = (false, None, None);
        self.state.previous_failure = Some(stop.summary.clone());
        if !matches!(self.state.stage, Stage::Update(_)) {
            let then = match self.state.stage.clone() {
                Stage::GateBase(_) | Stage::Land | Stage::Round(Purpose::Correct(_)) => Stage::Gate,
                Stage::Round(Purpose::Resolve(_) | Purpose::Commit(_)) => {
                    Stage::Round(self.state.owed.take().unwrap_or(Purpose::Implement))
                }
                stage => stage,
            };
            self.state.stage = Stage::Update(Box::new(then));
        }
        let next = match self.state.by_hand {
            true => format!("{}, then give the same `land` or `retake` command again", stop.remedy),
            false => format!(
                "{}, then {}",
                stop.remedy,
                notes::command("requeue", &self.issue.summary.id)
            ),
        };
        let blocker =
            Blocker { kind: stop.cause.into(), summary: stop.summary, next, choices: Vec::new() };
        self.hand_over(blocker, &stop.detail, Release::Park)
    }

    fn hand_over(
        &self,
        blocker: Blocker,
        detail: &str,
        release: fn(String) -> Release,
    ) -> Vec<Action> {
        let mut amendment =
            labels::enter(&self.issue.summary, &[HUMAN, &format!("{BLOCKED}{}", blocker.kind)]);
        let saved = self.work.as_ref().map(|work| format!("\n\nThe work is saved in `{work}`."));
        let Blocker { summary, next, .. } = &blocker;
        amendment.comment =
            Some(format!("Stopped: {summary}{detail}{}", saved.unwrap_or_default()));
        let release = release(format!("{summary}; next: {next}"));
        amendment.blocker = BlockerChange::Set(blocker);
        vec![Action::Amend(amendment), Action::Release(release)]
    }

    fn reopen(&self, note: String) -> Action {
        Action::Amend(Amendment {
            comment: Some(note),
            blocker: BlockerChange::Clear,
            ..labels::enter(&self.issue.summary, &[READY])
        })
    }

    fn relabel(&self, new: &[&str], comment: Option<String>) -> Action {
        Action::Amend(Amendment { comment, ..labels::enter(&self.issue.summary, new) })
    }
}

/// RedSkills' `branch: NAME` line, outside code blocks.
fn requested_branch(body: &str) -> Option<&str> {
    let mut is_code = false;
    body.lines().find_map(|line| {
        is_code ^= line.trim_start().starts_with("```");
        let name = line.strip_prefix("branch:").filter(|_| !is_code)?.trim();
        (!name.is_empty() && !name.contains(' ')).then_some(name)
    })
}
