//! Takes one issue from its claim to its release, whatever goes wrong on the way.

use towpath_runtime::contract::verdicts::Judgement;
use towpath_runtime::contract::workflow::{Action, Event};
use towpath_supervisor::{Ending, Worker};

use super::Coordinator;
use crate::case::Case;
use crate::ledger::{self, Phase};
use crate::worker::{Job, MAX_ACTIONS, Report, going_in_circles};
use crate::{Error, ErrorKind, Result, WORKER_COMMAND, workspace};

/// How many times a worker that dies is replaced.
const MAX_DEATHS: usize = 3;

/// An issue that a run had in hand.
pub(crate) struct Driven {
    pub id: String,
    pub title: String,
    pub phase: Phase,
    /// Where it landed, or why it stopped.
    pub detail: String,
    pub commit: Option<String>,
    pub is_faulted: bool,
    /// When the run first took it, and when it let go.
    pub since: i64,
    pub until: i64,
}

impl Coordinator<'_> {
    /// Returns nothing if the issue is another's. An error stops the whole run.
    pub(super) fn drive(&self, id: &String) -> Result<Option<Driven>> {
        let since = ledger::now();
        let mut case = match Case::take(self.project, id, self.stop) {
            Ok(Some(case)) => case,
            Err(error) if !matches!(error.kind, ErrorKind::NotFound | ErrorKind::Fault) => {
                return Err(error);
            }
            // It is another's, or it went or broke since the plan.
            _ => return Ok(None),
        };
        let was_in_hand = case.record.phase == Phase::Claimed;
        if was_in_hand {
            case.note(format!("carrying on: {}", case.issue.summary.title))?;
        } else if !self.claim(&mut case)? {
            return Ok(None);
        }
        self.see_through(&mut case)?;
        case.sweep();
        let Case { issue, record, .. } = case;
        Ok(Some(Driven {
            id: issue.summary.id,
            title: issue.summary.title,
            phase: record.phase,
            detail: record.step,
            commit: record.landed,
            is_faulted: record.is_faulted,
            since,
            until: ledger::now(),
        }))
    }

    fn claim(&self, case: &mut Case<'_>) -> Result<bool> {
        // A command or a sweep that was cut short is finished first.
        case.settle()?;
        case.sweep();
        if case.record.phase != Phase::Claiming && !case.is_ready()? {
            return Ok(false);
        }
        let is_ours = case.claim()?;
        if !is_ours && case.is_ready()? {
            tracing::warn!(
                "issue {0} is open, but an old claim stands; `towpath requeue {0}` clears it",
                case.id()
            );
        }
        Ok(is_ours)
    }

    fn see_through(&self, case: &mut Case<'_>) -> Result<()> {
        for step in 0.. {
            let Some(action) = case.settle()? else { break };
            let done = match action {
                _ if step == MAX_ACTIONS => Err(going_in_circles()),
                _ if step > MAX_ACTIONS => return Err(going_in_circles()),
                _ if self.stop.is_set() => Err(Error::stopped()),
                Action::Land => self.land(case),
                _ => self.work_on(case),
            };
            let Err(error) = done else { continue };
            if case.record.event.is_some()
                || case.record.actions.front().map(|(_, next)| next).is_some_and(is_trackers)
            {
                // The action is done, and its outcome must not be overwritten.
                if error.kind != ErrorKind::Fault {
                    self.halt(error);
                }
                continue;
            }
            match error.kind {
                ErrorKind::ClaimLost => case.withdraw(&error.message)?,
                ErrorKind::Fault | ErrorKind::NotFound => {
                    case.complete(Event::Faulted(error.in_full()))?
                }
                _ => {
                    self.halt(error);
                    case.complete(Event::Suspended)?;
                }
            }
        }
        Ok(())
    }

    fn work_on(&self, case: &mut Case<'_>) -> Result<()> {
        let tip = self.trunk.tip(self.stop)?;
        // A push that was cut short may have arrived, and the issue been requeued since.
        if let Some(pushed) = self.pushed_commit(case, &tip) {
            return self.landed(case, pushed);
        }
        self.in_worker(case, tip, None).map(drop)
    }

    /// Has a worker do the issue's recorded actions, or gate a candidate.
    pub(super) fn in_worker(
        &self,
        case: &mut Case<'_>,
        tip: String,
        candidate: Option<String>,
    ) -> Result<Vec<Judgement>> {
        let (source, id, custodian) =
            (self.project.source.clone(), case.id().clone(), case.custodian.clone());
        let job = serde_json::to_string(&Job {
            source,
            id,
            custodian,
            tip,
            runner: self.runner.clone(),
            candidate,
        })?;
        let verbose = tracing::enabled!(tracing::Level::DEBUG).then_some("--verbose");
        let arguments: Vec<&str> = [WORKER_COMMAND].into_iter().chain(verbose).collect();
        for _ in 0..MAX_DEATHS {
            let exit = Worker::start(&arguments, &job)?.wait(self.stop)?;
            case.reload()?;
            if let Ok(report) = serde_json::from_slice::<Report>(&exit.report) {
                return report;
            }
            workspace::end_processes(self.project, case.id());
            if self.stop.is_set() {
                return Err(Error::stopped());
            }
            let how = match exit.ending {
                Ending::Signal(signal) => format!("was killed by signal {signal}"),
                _ => "crashed".into(),
            };
            case.note(format!("its worker {how}"))?;
        }
        Err(Error::fault(format!("its worker died {MAX_DEATHS} times"))
            .with_hint("check the machine's memory"))
    }
}

/// Whether an action only writes to the tracker.
fn is_trackers(action: &Action) -> bool {
    matches!(action, Action::Amend(_) | Action::Close | Action::Release(_))
}
