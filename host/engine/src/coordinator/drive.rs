//! Takes one issue from its claim to its release, whatever goes wrong on the way.

use towpath_runtime::contract::issues::IssueState;
use towpath_runtime::contract::lifecycle::Step;
use towpath_runtime::contract::workflow::{Action, Event};
use towpath_supervisor::daemon::Seat;

use super::catch_up::closed_meanwhile;
use super::{Coordinator, heartbeat};
use crate::case::{Case, is_errand};
use crate::forge::Forge;
use crate::ledger::{self, Phase};
use crate::state::State;
use crate::worker::{MAX_ACTIONS, going_in_circles};
use crate::{Error, ErrorKind, Result};

/// Why an issue is taken.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Errand {
    /// It is ready, or a dead run left it in hand.
    Work,
    /// Its pull request can go on.
    Wake,
    /// The same, while every worker is busy. If it needs more than landing, it joins the queue.
    LandOnly,
}

/// An issue that a run had in hand.
pub(crate) struct Driven {
    pub id: String,
    pub title: String,
    pub phase: Phase,
    /// Where it landed, or why it stopped.
    pub detail: String,
    pub commit: Option<String>,
    pub broke_trunk: bool,
    pub is_faulted: bool,
    /// When the run first took it, and when it let go.
    pub since: i64,
    pub until: i64,
}

impl Driven {
    pub(super) fn of(Case { issue, record, .. }: &Case<'_>, since: i64) -> Self {
        Self {
            id: issue.summary.id.clone(),
            title: issue.summary.title.clone(),
            phase: record.phase,
            detail: record.step.clone(),
            commit: record.landed.clone(),
            broke_trunk: record.broke_trunk,
            is_faulted: record.is_faulted,
            since,
            until: ledger::now(),
        }
    }
}

impl<'c> Coordinator<'c> {
    /// Tells `ended` how it ended, unless the issue is another's. An error stops the whole run.
    pub(super) fn drive(
        &self,
        id: &String,
        errand: Errand,
        mut seat: Seat,
        ended: impl FnOnce(Driven),
    ) -> Result<()> {
        // No issue is claimed that could not be worked on, as another machine may have room for it.
        if errand == Errand::Work && !self.await_seat(&mut seat)? {
            return Ok(());
        }
        let since = ledger::now();
        let mut case = match Case::take(self.project, id, self.stop) {
            Ok(Some(case)) => case,
            Err(error) if !error.is_one_issues() => {
                return Err(error);
            }
            // It is another's, or it went or broke since the plan.
            _ => return Ok(()),
        };
        case.seat = Some(seat);
        let was_left = case.record.phase == Phase::Claimed;
        let is_ours =
            if was_left { self.carry_on(&mut case)? } else { self.claim(&mut case, errand)? };
        if is_ours {
            match case.record.token.clone().filter(|_| case.is_shared().unwrap_or(false)) {
                Some(token) => {
                    let (stop, interruption) = (case.stop.clone(), case.interruption.clone());
                    let listen = || {
                        // A remark that cannot be read now is heard at the next turn.
                        if self.is_interrupted(id).unwrap_or(false) {
                            interruption.set();
                            stop.set();
                        }
                    };
                    heartbeat::during(self.project, (id, &token), &stop, listen, || {
                        self.see_through(&mut case, errand)
                    })?
                }
                None => self.see_through(&mut case, errand)?,
            }
        }
        if is_ours && was_left {
            case.tell(Step::Reconciled(State::from(case.record.phase).to_string()))?;
        }
        let driven = is_ours.then(|| Driven::of(&case, since));
        // The next issue need not wait for a workspace to be removed, unless it is to have that one.
        if case.record.phase == Phase::Landed
            && !self.project.get::<bool>("dev.afk.worktree_pool.enabled")
        {
            case.seat = None;
            if let Some(driven) = driven {
                ended(driven)
            }
            case.sweep();
        } else {
            case.sweep();
            drop(case);
            if let Some(driven) = driven {
                ended(driven)
            }
        }
        Ok(())
    }

    fn carry_on(&self, case: &mut Case<'_>) -> Result<bool> {
        if case.yield_if_taken_over()? {
            return Ok(false);
        }
        case.note(format!("carrying on: {}", case.issue.summary.title)).map(|()| true)
    }

    fn claim(&self, case: &mut Case<'_>, errand: Errand) -> Result<bool> {
        // A command that was cut short is finished first.
        case.settle()?;
        case.sweep();
        if errand == Errand::Work && case.record.phase != Phase::Claiming && !case.is_ready()? {
            return Ok(false);
        }
        let is_ours = case.claim()?;
        if !is_ours && !case.is_shared()? && case.is_ready()? {
            tracing::warn!(
                "issue {0} is open, but an old claim stands; `towpath requeue {0}` clears it",
                case.id()
            );
        }
        Ok(is_ours)
    }

    fn see_through(&self, case: &mut Case<'c>, errand: Errand) -> Result<()> {
        if case.record.event == Some(Event::Claimed) {
            let opened = self.open(case);
            self.recover(case, opened)?;
        }
        for step in 0.. {
            let Some(action) = case.settle()? else { break };
            let done = match action {
                _ if step == MAX_ACTIONS => Err(going_in_circles()),
                _ if step > MAX_ACTIONS => return Err(going_in_circles()),
                _ if case.stop.is_set() => Err(Error::stopped()),
                _ if case.is_dismissed() => Err(Error::dismissed()),
                Action::Land => self.land(case),
                _ if errand == Errand::LandOnly => {
                    // The forge must not merge it while it waits for a worker.
                    Forge::take_back(self.project, &mut case.record)
                        .and_then(|()| case.complete(Event::Suspended))
                }
                Action::Gate if case.record.wants_draft => self.draft(case),
                _ => self.work_on(case),
            };
            let Err(error) = done else { continue };
            let is_recorded = case.record.event.is_some()
                || case.record.actions.front().is_some_and(|(_, next)| is_trackers(next));
            match error.kind {
                // What the worker finished is taken in first.
                ErrorKind::Dismissed if is_recorded && case.settle()?.is_none() => {}
                // The action is done, and its outcome must not be overwritten.
                ErrorKind::Fault if is_recorded => {}
                ErrorKind::Environment | ErrorKind::UsageLimit if is_recorded => self.halt(error),
                ErrorKind::Stopped if is_recorded && self.stop.is_set() => self.halt(error),
                _ => self.recover(case, Err(error))?,
            }
        }
        Ok(())
    }

    /// Notices what became of an issue while nobody held it, before the workflow hears of the claim.
    fn open(&self, case: &mut Case<'_>) -> Result<()> {
        self.notice_ending(case)?;
        if case.record.landed.is_none() && case.issue.summary.state == IssueState::Closed {
            let aside = match &case.record.event {
                Some(Event::Stuck(why)) => Some(why.as_str()),
                _ => None,
            };
            return Err(Error::new(ErrorKind::ClaimLost, closed_meanwhile(aside)));
        }
        Ok(())
    }

    /// Turns an action that failed into an event, or into the end of the claim.
    fn recover(&self, case: &mut Case<'_>, done: Result<()>) -> Result<()> {
        let error = match done {
            Ok(()) => return Ok(()),
            Err(error) if error.kind == ErrorKind::Stopped && case.interruption.is_set() => {
                case.refresh()?;
                self.pull_of(&mut case.record)?;
                Error::dismissed()
            }
            // It was the heartbeat that asked for the stop.
            Err(error) if error.kind == ErrorKind::Stopped && !self.stop.is_set() => {
                case.check_claim().err().unwrap_or(error)
            }
            Err(error) => error,
        };
        match error.kind {
            ErrorKind::ClaimLost => self.let_go(case, &error.message),
            ErrorKind::Fault | ErrorKind::NotFound => {
                case.complete(Event::Faulted(error.in_full()))
            }
            ErrorKind::Dismissed => case.complete(Event::Stopped),
            ErrorKind::Vetoed => case.complete(Event::Vetoed(error.message)),
            ErrorKind::Deferred => {
                let next = case.record.actions.front();
                case.record.deferred =
                    Some(matches!(next, Some((_, Action::Round(round))) if round.escalate));
                case.paused_by = Some(error.message);
                case.complete(Event::Suspended)
            }
            _ => {
                case.paused_by = error
                    .message
                    .lines()
                    .next()
                    .filter(|_| error.kind != ErrorKind::Stopped)
                    .map(str::to_owned);
                self.halt(error);
                case.complete(Event::Suspended)
            }
        }
    }

    /// A forge closes an issue when its change is merged, and then it has landed.
    fn let_go(&self, case: &mut Case<'_>, why: &str) -> Result<()> {
        if case.lease()?.is_some() {
            self.trunk.forget();
            if self.notice_ending(case)? && case.record.landed.is_some() {
                return Ok(());
            }
            Forge::take_back(self.project, &mut case.record)?;
        }
        case.withdraw(why)
    }

    fn work_on(&self, case: &mut Case<'_>) -> Result<()> {
        if self.notice_ending(case)? {
            return Ok(());
        }
        // The forge must not merge what is being worked on again.
        Forge::take_back(self.project, &mut case.record)?;
        case.record.pending = None;
        case.save()?;
        self.await_place(case)?;
        let tip = self.trunk.tip(self.stop)?;
        self.check_base(case, &tip)?;
        if case.record.work.is_none() && case.record.published.is_none() && case.is_shared()? {
            self.adopt_branch(case, &tip)?;
        }
        self.in_worker(case, tip, None).map(drop)
    }
}

/// Whether an action only writes to the tracker.
fn is_trackers(action: &Action) -> bool {
    is_errand(action) || matches!(action, Action::Close | Action::Release(_))
}
