//! One issue in hand: its record, and the turn from event to actions to event.
//!
//! An action stays in the record until it is done, and its outcome stays there until the workflow
//! has answered it. So whoever takes the issue next simply carries on.

mod adoption;
mod claim;
mod errands;
mod former;
mod idle;
mod remarks;

use std::time::Duration;

use towpath_registry::Point;
use towpath_runtime::contract::issues::{Issue, IssueState};
use towpath_runtime::contract::lifecycle::{Proposal, Step};
use towpath_runtime::contract::rounds::{Outcome, Recovery};
use towpath_runtime::contract::verdicts::Verdict;
use towpath_runtime::contract::workflow::{Action, Ending, Event, Release, Turn};
use towpath_supervisor::daemon::Seat;

pub(crate) use self::errands::is_errand;
pub(crate) use self::idle::held_elsewhere;
pub(crate) use self::remarks::{name_of, unheard};
use crate::key::{branch, nonce};
use crate::ledger::{Ledger, Phase, Record, Rounds};
use crate::lock::FileLock;
use crate::queue::{Plan, everything};
use crate::tracker::{Tracker, unless_gone};
use crate::{Error, ErrorKind, Project, Result, Stop};

/// Held by the one coordinator or command that has the issue in hand.
pub(crate) const CUSTODY_LOCK: &str = "custody.lock";
/// Held by the issue's worker, which may outlive its coordinator by a moment.
pub(crate) const WORKER_LOCK: &str = "worker.lock";
/// Held by whoever wants the issue stopped, until it is.
pub(crate) const STOP_LOCK: &str = "stop.lock";
/// Left by `issue close`, which drops an issue's memo, until the issue is reopened and claimed. A run may hold the record meanwhile.
pub(crate) const CLOSED_BY_HAND: &str = "closed-by-hand-v1";

pub(crate) struct Case<'a> {
    pub project: &'a Project,
    pub ledger: Ledger,
    pub issue: Issue,
    pub record: Record,
    pub custodian: String,
    pub is_untracked: bool,
    /// Ends the work on this issue alone.
    pub stop: Stop,
    /// Set, before `stop`, if a remark is why.
    pub interruption: Stop,
    /// Why this holder is giving it back, if not for a stop.
    pub paused_by: Option<String>,
    /// The number of its workspace's slot, in a worker.
    pub slot: Option<u32>,
    /// Its place among the machine's workers, in a coordinator.
    pub seat: Option<Seat>,
    _lock: FileLock,
}

impl<'a> Case<'a> {
    /// Takes an issue in hand, unless a living process has it.
    pub fn take(project: &'a Project, id: &String, stop: &Stop) -> Result<Option<Self>> {
        let folder = project.issue_folder(id);
        let take = || FileLock::try_take(&folder.join(CUSTODY_LOCK));
        // `status` holds the lock for an instant, to see whether anyone else does.
        let lock = match take()? {
            None if !stop.sleep(Duration::from_millis(20)) => take()?,
            lock => lock,
        };
        let Some(lock) = lock else {
            return Ok(None);
        };
        let _no_worker = FileLock::take(&folder.join(WORKER_LOCK), stop)?;
        let (ledger, custodian) = (Ledger::open(project)?, nonce());
        ledger.hand_to(id, &custodian)?;
        Self::load(project, ledger, id, custodian, lock, stop).map(Some)
    }

    /// Takes up an issue as the worker of the coordinator that has it in hand.
    pub fn join(project: &'a Project, id: &String, custodian: String, stop: &Stop) -> Result<Self> {
        let lock = FileLock::take(&project.issue_folder(id).join(WORKER_LOCK), stop)?;
        let case = Self::load(project, Ledger::open(project)?, id, custodian, lock, stop)?;
        // This fails if that coordinator has died and another has the issue.
        case.save()?;
        Ok(case)
    }

    fn load(
        project: &'a Project,
        ledger: Ledger,
        id: &String,
        custodian: String,
        lock: FileLock,
        stop: &Stop,
    ) -> Result<Self> {
        let issue = match ledger.copy(id)? {
            Some(copy) => copy,
            None => Tracker::new(project, &ledger).read(id)?,
        };
        ledger.save_copy(&issue)?;
        let (mut record, is_untracked) =
            (ledger.load(id)?.unwrap_or_default(), ledger.is_untracked(id)?);
        // It has never been claimed.
        if record.author.is_none() {
            record.created_at = issue.summary.created_at;
        }
        Ok(Self {
            project,
            ledger,
            issue,
            record,
            custodian,
            is_untracked,
            stop: stop.narrower(),
            interruption: Stop::default(),
            paused_by: None,
            slot: None,
            seat: None,
            _lock: lock,
        })
    }

    pub fn id(&self) -> &String {
        &self.issue.summary.id
    }

    /// Whether `towpath stop` is waiting for it.
    pub fn is_dismissed(&self) -> bool {
        FileLock::is_held(&self.project.issue_folder(self.id()).join(STOP_LOCK))
    }

    pub fn tracker(&self) -> Tracker<'_> {
        Tracker::new(self.project, &self.ledger)
    }

    pub fn save(&self) -> Result<()> {
        self.ledger.save(&self.issue, self.is_untracked, &self.custodian, &self.record)
    }

    /// Reads what a worker wrote.
    pub fn reload(&mut self) -> Result<()> {
        self.record = self.ledger.load(self.id())?.unwrap_or_default();
        if let Some(copy) = self.ledger.copy(self.id())? {
            self.issue = copy;
        }
        Ok(())
    }

    /// Shows what is being done now.
    pub fn step(&mut self, step: impl Into<String>) -> Result<()> {
        self.record.step = step.into();
        self.save()
    }

    /// Adds a line to the issue's story.
    pub fn note(&self, text: impl AsRef<str>) -> Result<()> {
        self.ledger.note(self.id(), text.as_ref())
    }

    /// Reads the issue again. One that is gone, or malformed for now, keeps its last text.
    pub fn refresh(&mut self) -> Result<()> {
        self.read_again()?.map_or(Ok(()), |now| self.take_in(now))
    }

    fn take_in(&mut self, now: Issue) -> Result<()> {
        if now != self.issue {
            self.notice_local_reopening(now.summary.state)?;
            self.ledger.save_copy(&now)?;
            self.issue = now;
        }
        Ok(())
    }

    fn read_again(&self) -> Result<Option<Issue>> {
        match self.tracker().read(self.id()) {
            Err(error) if error.is_one_issues() => Ok(None),
            issue => Ok(Some(issue?).filter(|issue| issue.summary.id == *self.id())),
        }
    }

    /// Whether the issue is open now. The plan that chose it may be older than another run's work on it.
    pub fn is_ready(&mut self) -> Result<bool> {
        let mut issue = match self.tracker().read(self.id()) {
            Err(error) if error.is_one_issues() => return Ok(false),
            issue => issue?.summary,
        };
        if let Some(why) = issue.withheld.take().filter(|_| !self.record.by_hand) {
            tracing::warn!("issue {} is not run: {why}", self.id());
            return Ok(false);
        }
        let is_open =
            issue.state == IssueState::Open && issue.blocker.is_none() && issue.pending.is_none();
        if !is_open || !self.is_shared()? {
            return Ok(is_open);
        }
        // A forge's listing can lag behind its issues.
        let plan = Plan::of(self.project, &self.tracker(), vec![issue], Vec::new(), everything())?;
        Ok(plan.schedule.order.contains(self.id()))
    }

    /// The name of its branch, which stays the same whatever becomes of its title.
    pub fn branch(&mut self) -> String {
        let (summary, formers) = (&self.issue.summary, self.record.formers_branch.as_ref());
        let name = branch(&summary.id, &summary.title);
        let name = if formers == Some(&name) { name + "-2" } else { name };
        self.record.branch.get_or_insert(name).clone()
    }

    /// The ref that holds all of the saved work, if there is any.
    pub fn work_ref(&self) -> Option<String> {
        self.record.unlanded_ref(self.id())
    }

    /// Gives it all its rounds, and all that it may spend, again.
    pub fn renew_caps(&mut self) -> Result<()> {
        self.record.rounds = 0;
        self.record.spent_before =
            crate::spend::amounts(&self.ledger.spent(&Rounds::OfIssue(self.id()))?);
        Ok(())
    }

    /// Records the outcome of the action in hand.
    pub fn complete(&mut self, event: Event) -> Result<()> {
        self.record.is_faulted = points_beyond_the_issue(&event);
        self.record.deferred = self.record.deferred.filter(|_| event == Event::Suspended);
        self.record.actions.clear();
        self.record.event = Some(event);
        self.save()
    }

    /// The action to do next, asking the workflow first if an event waits.
    pub fn next_action(&mut self) -> Result<Option<Action>> {
        if let Some(event) = self.record.event.clone() {
            self.decide(event)?;
        }
        Ok(self.record.actions.front().map(|(_, action)| action.clone()))
    }

    fn decide(&mut self, event: Event) -> Result<()> {
        let package = self.project.slot(Point::Workflow)?;
        let is_suspended = event == Event::Suspended;
        // Two machines may both see one merge, and must not both say so.
        let landed = if let Event::Landed(landed) = &event {
            Some(format!("landed-{:.12}", landed.commit))
        } else {
            None
        };
        if let Event::Landed(landed) = &event {
            self.tell(Step::PostMerge(landed.commit.clone()))?;
        }
        let (issue, trunk, state) =
            (self.issue.clone(), self.project.trunk_name(), self.record.state.clone());
        let heard = unheard(&issue, &self.record);
        let names: Vec<String> =
            heard.iter().map(|own| name_of(&own.remark, own.is_on_pull)).collect();
        let turn =
            Turn { issue, trunk, work: self.work_ref(), state, event, heard, overruled: None };
        let mut decision = self.project.runtime.workflow(package)?.decide(&turn)?;
        if let Some(proposal) = recovery_in(&turn.event, &decision.actions) {
            let proposed = proposal.recovery;
            let overruled = self
                .tell(Step::Recovering(proposal))?
                .recovery
                .filter(|wanted| *wanted != proposed);
            if overruled.is_some() {
                decision =
                    self.project.runtime.workflow(package)?.decide(&Turn { overruled, ..turn })?;
            }
        }
        let rest: Vec<&Action> = decision.actions.iter().skip_while(|own| is_errand(own)).collect();
        let flaw = match (rest.as_slice(), self.record.phase == Phase::Claimed) {
            ([Action::Close], true) if self.record.landed.is_none() && !self.is_answered() => {
                Some("close an issue that has not landed")
            }
            ([Action::Release(_)], true) | ([], false) => None,
            ([_], true) if !is_suspended => None,
            (_, true) => Some("do other than amend and then take one step"),
            (_, false) => Some("do other than amend an issue that is not claimed"),
        };
        if let Some(flaw) = flaw {
            return Err(Error::fault(format!("plugin `{}` may not {flaw}", package.manifest.name)));
        }
        // One write holds both, so no remark is acted on twice.
        self.record.heard.extend(names);
        self.record.remarks.clear();
        self.record.state = decision.state;
        self.record.event = None;
        self.record.actions = decision
            .actions
            .into_iter()
            .zip(0..)
            .map(|(action, at)| {
                (landed.as_ref().map_or_else(nonce, |key| format!("{key}-{at}")), action)
            })
            .collect();
        self.save()
    }

    /// Whether a report has settled it. One with a pull request is settled only by that.
    fn is_answered(&self) -> bool {
        self.record.is_reported && self.record.published.is_none()
    }

    /// Does the actions that need only the tracker, and returns the first that needs more.
    pub fn settle(&mut self) -> Result<Option<Action>> {
        loop {
            match self.next_action()? {
                Some(action) if is_errand(&action) => self.run_errand()?,
                Some(Action::Close) => {
                    let phase =
                        if self.record.landed.is_some() { Phase::Landed } else { Phase::Reported };
                    if phase == Phase::Reported {
                        self.record.step = "its report is on the issue".into();
                    }
                    let is_closed = self.issue.summary.state == IssueState::Closed;
                    match unless_gone(self.tracker().close(self.id(), is_closed)) {
                        // A tracker may refuse, as for an issue that has since been given a dependency.
                        Err(error) if error.kind == ErrorKind::Fault => {
                            self.record.step += &format!("; it could not be closed: {error}");
                            self.let_go()?;
                        }
                        closed => closed?,
                    }
                    if self.ledger.has_unheard(self.id())? {
                        self.record.step +=
                            "; a steer came after its last round, and was not heard";
                    }
                    self.record.needs_sweep = true;
                    self.record.actions.clear();
                    let how = std::mem::take(&mut self.record.step);
                    self.record.is_reported = false;
                    self.end(phase, how)?;
                }
                Some(Action::Release(release)) => self.release(release)?,
                other => return Ok(other),
            }
        }
    }

    /// Removes the workspace of an issue that is over, if that is due. If it cannot, the next run tries.
    pub fn sweep(&mut self) {
        if self.record.needs_sweep {
            let swept = crate::workspace::retire(self).and_then(|()| {
                self.record.needs_sweep = false;
                self.save()
            });
            if let Err(error) = swept {
                tracing::warn!("the workspace of issue {} is not removed yet: {error}", self.id());
            }
        }
    }
}

/// What the workflow means to do about a failure, if another attempt could mend it.
fn recovery_in(event: &Event, actions: &[Action]) -> Option<Proposal> {
    let can_be_retried = match event {
        Event::RoundEnded(report) => !matches!(
            report.ending,
            Ending::Finished(Outcome::Done(_)) | Ending::OutOfRounds(_) | Ending::OverBudget(_)
        ),
        event => matches!(event, Event::Vetoed(_)),
    };
    let (recovery, reason) = match actions.last().filter(|_| can_be_retried)? {
        Action::Release(Release::Retry(reason)) => (Recovery::Retry, reason),
        Action::Release(Release::Park(reason)) => (Recovery::Park, reason),
        _ => return None,
    };
    Some(Proposal { recovery, reason: reason.clone() })
}

/// Whether an event tells of a broken tool or service more than of the issue.
fn points_beyond_the_issue(event: &Event) -> bool {
    match event {
        Event::Faulted(_) => true,
        Event::Gated(report) | Event::BaseGated(report) => report
            .judgements
            .iter()
            .any(|judgement| matches!(judgement.verdict, Verdict::CannotRun(_))),
        Event::RoundEnded(report) => match report.ending {
            Ending::Finished(Outcome::ServerFault(_)) => true,
            Ending::Finished(Outcome::Crashed(_)) => {
                !report.has_changes && report.modified.is_empty() && report.untracked.is_empty()
            }
            _ => false,
        },
        _ => false,
    }
}

/// Whether a living process has the issue in hand.
pub(crate) fn is_running(project: &Project, id: &str) -> bool {
    FileLock::is_held(&project.issue_folder(id).join(CUSTODY_LOCK))
}
