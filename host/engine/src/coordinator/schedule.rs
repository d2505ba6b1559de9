//! Keeps the workers supplied with issues until none is ready, and none waits for the forge.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use towpath_runtime::contract::lifecycle::Point;
use towpath_supervisor::daemon::Seat;

use super::admission::Admission;
use super::drive::Errand;
use super::listen::Listened;
use super::pick::Pick;
use super::pulse::Pulse;
use super::watch::Watchlist;
use super::{Coordinator, Driven};
use crate::case::is_running;
use crate::ledger::{Ledger, Phase};
use crate::queue::Plan;
use crate::tracker::{Tracker, unless_gone};
use crate::{Error, ErrorKind, Result};

const TICK: Duration = Duration::from_millis(100);
/// How often a run with a free worker looks for new issues, where looking costs nothing.
const LOCAL_POLL: Duration = Duration::from_secs(3);
/// When this many issues in a row are parked through no fault of an agent's, the cause is common to all.
const MAX_FAULTS_IN_A_ROW: usize = 3;
/// Counting those that have lent their places out. More would only start from an ever older trunk.
const IN_HAND_PER_WORKER: usize = 3;
/// A workflow's own caps end retries long before this.
const MAX_TAKES: u32 = 25;

/// The run's view of the queue.
#[derive(Default)]
struct Line {
    ready: VecDeque<String>,
    /// When it was last planned, and how long that took.
    planned: Option<(Instant, Duration)>,
    /// Whether an issue has ended since then.
    is_stale: bool,
    in_hand: HashSet<String>,
    /// Those that another process has, for as long as they still look ready.
    passed_over: HashSet<String>,
    takes: HashMap<String, u32>,
    reported: HashSet<String>,
    watchlist: Watchlist,
    listened: Listened,
    /// Those whose pull requests can go on. They come before all that is ready.
    woken: VecDeque<String>,
    /// The one of those that is in hand beside the workers.
    only_landing: Option<String>,
    taken: Vec<Driven>,
    faults_in_a_row: usize,
    admission: Admission,
    pick: Pick,
    pulse: Pulse,
}

impl Line {
    /// Keeps the latest outcome of each issue, and when it was first taken.
    fn record(&mut self, driven: Driven) {
        let earlier = self.taken.iter().position(|earlier| earlier.id == driven.id);
        let since = earlier.map_or(driven.since, |at| self.taken.remove(at).since);
        self.taken.push(Driven { since, ..driven });
    }
}

impl Coordinator<'_> {
    /// Runs until nothing is ready, in hand or awaited, and returns the issues that it took, as they ended.
    ///
    /// `watch` hears of the issues in hand several times a second, and of any that end.
    pub fn drain(&self, ledger: &Ledger, mut watch: impl FnMut(&HashSet<String>)) -> Vec<Driven> {
        let (sender, endings) = mpsc::channel();
        let mut line = Line::default();
        let over = self.stop.narrower();
        std::thread::scope(|scope| {
            if self.project.is_watched(Point::Heartbeat) {
                scope.spawn(|| self.beat_until(&over));
            }
            loop {
                while self.halted().is_none() {
                    let next = self.next(&mut line, ledger).map_err(|error| self.halt(error));
                    let Ok(Some((id, errand))) = next else { break };
                    let Ok(seat) = self.seat_for(&id, errand).map_err(|error| self.halt(error))
                    else {
                        break;
                    };
                    line.in_hand.insert(id.clone());
                    self.places.take(&id);
                    self.turn_of(&id);
                    let sender = sender.clone();
                    scope.spawn(move || {
                        self.drive_caught(&id, errand, seat, |driven| {
                            _ = sender.send((driven, id.clone()))
                        })
                    });
                }
                watch(&line.in_hand);
                self.warn_of_spend(&mut line.pulse, ledger)
                    .unwrap_or_else(|error| self.halt(error));
                if line.in_hand.is_empty() && !self.awaits(&mut line) {
                    over.set();
                    return self.conclude_run(&line);
                }
                let Ok((driven, id)) = endings.recv_timeout(TICK) else { continue };
                watch(&line.in_hand);
                line.in_hand.remove(&id);
                self.places.free(&id);
                line.only_landing.take_if(|own| *own == id);
                self.take_in(&mut line, ledger, id, driven)
                    .unwrap_or_else(|error| self.halt(error));
            }
        });
        line.taken
    }

    /// Whether more will be ready to do without a person.
    fn awaits(&self, line: &mut Line) -> bool {
        line.admission.retain(|id| line.takes.len() < self.limit || line.takes.contains_key(id));
        self.halted().is_none()
            && !self.terms.is_past_deadline()
            && (self.awaits_a_reset(&mut line.admission)
                || (self.is_patient && line.watchlist.awaits_the_forge())
                || (self.is_watching
                    && line.takes.len() < self.limit
                    && !line.admission.is_stuck()))
    }

    /// Says why, if the run leaves issues that it was to see through.
    fn conclude_run(&self, line: &Line) {
        if self.stop.is_set() {
            return;
        }
        self.conclude_admission(&line.admission);
        let is_given_up = |own: &&Driven| {
            own.phase == Phase::Queued && line.takes.get(&own.id) >= Some(&MAX_TAKES)
        };
        if let Some(Driven { id, detail, .. }) = line.taken.iter().find(is_given_up) {
            self.halt(Error::environment(format!(
                "issue {id} was taken {MAX_TAKES} times, and is not finished: {detail}"
            )));
        }
    }

    fn take_in(
        &self,
        line: &mut Line,
        ledger: &Ledger,
        id: String,
        driven: Option<Driven>,
    ) -> Result<()> {
        let Some(driven) = driven else {
            if !line.taken.iter().any(|earlier| earlier.id == id) {
                line.takes.remove(&id);
            }
            line.is_stale |= line.ready.is_empty();
            if !self.leaves_to_another(&id) {
                line.passed_over.insert(id);
            }
            return Ok(());
        };
        let phase = driven.phase;
        line.faults_in_a_row =
            if phase == Phase::Parked && driven.is_faulted { line.faults_in_a_row + 1 } else { 0 };
        line.record(driven);
        line.pulse.hurry();
        line.is_stale = true;
        line.watchlist.remove(&id);
        if line.faults_in_a_row == MAX_FAULTS_IN_A_ROW {
            let message = format!(
                "{MAX_FAULTS_IN_A_ROW} issues in a row were parked because a tool or a service failed"
            );
            return Err(Error::environment(message)
                .with_hint("deal with the cause, requeue them, and run again"));
        }
        if phase == Phase::Pending { line.watchlist.add(ledger, &id) } else { Ok(()) }
    }

    /// The issue to take now, if there is one.
    fn next(&self, line: &mut Line, ledger: &Ledger) -> Result<Option<(String, Errand)>> {
        let workers = self.places.count;
        let is_crowded = line.in_hand.len() >= workers.saturating_mul(IN_HAND_PER_WORKER);
        let is_full = is_crowded || self.places.taken() >= workers;
        if !is_full && self.review(&mut line.admission, ledger)? {
            line.is_stale = true;
        }
        if (!is_full || !line.watchlist.is_empty()) && self.is_plan_due(line)? {
            self.plan(line, ledger)?;
        }
        let is_busy = |id: &String| line.in_hand.contains(id) || line.woken.contains(id);
        let woken = self.wake(&mut line.watchlist, ledger, is_busy)?;
        line.woken.extend(woken);
        let is_within_limit = |takes: &HashMap<String, u32>, id: &String| {
            takes.len() < self.limit || takes.contains_key(id)
        };
        // One more than there are workers may be in hand, so that a merge need not wait for an agent.
        while let Some(id) = line.woken.pop_front_if(|_| !is_full || line.only_landing.is_none()) {
            if is_within_limit(&line.takes, &id) {
                line.takes.entry(id.clone()).or_default();
                line.only_landing = is_full.then(|| id.clone()).or(line.only_landing.take());
                return Ok(Some((id, if is_full { Errand::LandOnly } else { Errand::Wake })));
            }
        }
        while let Some(id) = line.ready.pop_front_if(|_| !is_full) {
            let is_spent =
                line.takes.get(&id) >= Some(&MAX_TAKES) || line.passed_over.contains(&id);
            if !is_within_limit(&line.takes, &id)
                || line.in_hand.contains(&id)
                || is_spent
                || self.leaves_to_another(&id)
            {
                continue;
            }
            // Parking gives an issue fresh caps, so only a person may bring it back into the same run.
            if line.takes.get(&id).is_none_or(|takes| self.is_watching && *takes == 0)
                || ledger
                    .load(&id)?
                    .is_some_and(|record| matches!(record.phase, Phase::Queued | Phase::Claiming))
            {
                if !self.admits(&mut line.admission, ledger, &id)? {
                    continue;
                }
                *line.takes.entry(id.clone()).or_default() += 1;
                return Ok(Some((id, Errand::Work)));
            }
        }
        if line.is_stale && !is_full { self.next(line, ledger) } else { Ok(None) }
    }

    /// A run that watches looks again when the other has let go.
    fn leaves_to_another(&self, id: &str) -> bool {
        self.is_watching && is_running(self.project, id)
    }

    fn is_plan_due(&self, line: &Line) -> Result<bool> {
        let poll = if self.project.is_shared()? {
            self.project.seconds("dev.afk.poll_s")
        } else {
            LOCAL_POLL
        };
        Ok(line.planned.is_none_or(|(at, took)| {
            // A long queue is slow to plan, so it is worked through for a while between plans.
            let is_affordable = line.ready.is_empty() || at.elapsed() > took * 10;
            (line.is_stale && is_affordable) || at.elapsed() > poll.max(took * 10)
        }))
    }

    fn plan(&self, line: &mut Line, ledger: &Ledger) -> Result<()> {
        if line.planned.is_none() || line.is_stale {
            self.before_pick(&mut line.pick)?;
        }
        let (started, tracker) = (Instant::now(), Tracker::new(self.project, ledger));
        // What is under way must not wait for a listing that is held up.
        let can_do_without = self.project.is_shared()?
            && (!line.in_hand.is_empty()
                || (self.is_watching && line.planned.is_some())
                || line.watchlist.awaits_the_forge());
        let tracker = if can_do_without { tracker.impatient() } else { tracker };
        let plan = Plan::make(
            self.project,
            &tracker,
            self.selection.clone(),
            &ledger.queued_demands()?,
            false,
        );
        (line.planned, line.is_stale) = (Some((Instant::now(), Duration::ZERO)), false);
        let plan = match plan {
            Err(error)
                if can_do_without
                    && matches!(error.kind, ErrorKind::UsageLimit | ErrorKind::Environment) =>
            {
                tracing::debug!("the queue cannot be read for now: {error}");
                return Ok(());
            }
            plan => plan?,
        };
        line.planned = Some((Instant::now(), started.elapsed().min(LOCAL_POLL * 10)));
        for problem in
            plan.problems.iter().filter(|problem| line.reported.insert(problem.message.clone()))
        {
            tracing::warn!("{}", problem.message);
        }
        let tracker = Tracker::new(self.project, ledger);
        for upkeep in plan.schedule.upkeep.iter().filter(|_| !self.is_exclusive) {
            unless_gone(tracker.amend(&upkeep.id, &upkeep.key, &upkeep.amendment))?;
        }
        let named = &self.selection.issues;
        line.watchlist.update(
            plan.pending
                .iter()
                .filter(|issue| named.is_empty() || named.contains(&issue.id))
                .cloned(),
        );
        for driven in self.catch_up(ledger, &plan, |id| line.in_hand.contains(id))? {
            if line.takes.contains_key(&driven.id) || driven.phase == Phase::Withdrawn {
                line.record(driven);
            }
        }
        let idle = plan.issues.iter().filter(|issue| {
            !line.in_hand.contains(&issue.id) && (named.is_empty() || named.contains(&issue.id))
        });
        line.is_stale |= self.listen(&mut line.listened, ledger, idle)?;
        let picked = self.after_pick(&mut line.pick, plan.schedule.order, &plan.issues)?;
        line.ready = self.order(ledger, picked)?;
        let ready: HashSet<&String> = line.ready.iter().collect();
        line.passed_over.retain(|id| ready.contains(id));
        line.admission.retain(|id| ready.contains(id));
        // One that is ready again after this was brought back by a person.
        let is_out =
            |id: &String| self.is_watching && !ready.contains(id) && !line.in_hand.contains(id);
        line.takes.iter_mut().filter(|(id, _)| is_out(id)).for_each(|(_, takes)| *takes = 0);
        Ok(())
    }

    /// What a dead run left in hand, and then the issues that are ready.
    pub fn order(&self, ledger: &Ledger, ready: Vec<String>) -> Result<VecDeque<String>> {
        let named = &self.selection.issues;
        let is_being_swept = |id: &String| {
            is_running(self.project, id)
                && ledger.load(id).ok().flatten().is_some_and(|own| own.phase == Phase::Landed)
        };
        let left = ledger
            .unfinished()?
            .into_iter()
            .filter(|id| (named.is_empty() || named.contains(id)) && !is_being_swept(id));
        Ok(left.chain(ready).filter(|id| !self.is_exclusive || named.contains(id)).collect())
    }

    /// A panic in one issue's thread must not leave the run waiting for it.
    fn drive_caught(
        &self,
        id: &String,
        errand: Errand,
        seat: Seat,
        ended: impl Fn(Option<Driven>),
    ) {
        let mut has_ended = false;
        let drive = || {
            self.drive(id, errand, seat, |driven| {
                has_ended = true;
                ended(Some(driven));
            })
        };
        let driven = std::panic::catch_unwind(std::panic::AssertUnwindSafe(drive));
        if let Err(error) = driven.unwrap_or_else(|_| Err(Error::environment("towpath has a bug")))
        {
            self.halt(error.during(format!("issue {id}")));
        }
        if !has_ended {
            ended(None);
        }
    }
}
