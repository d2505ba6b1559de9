//! Keeps the workers supplied with issues until none is ready.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::{Coordinator, Driven};
use crate::ledger::{Ledger, Phase};
use crate::queue::Plan;
use crate::tracker::{Tracker, unless_gone};
use crate::{Error, Result};

const TICK: Duration = Duration::from_millis(100);
/// How often a run with a free worker looks for new issues.
const POLL: Duration = Duration::from_secs(3);
/// When this many issues in a row are parked through no fault of an agent's, the cause is common to all.
const MAX_FAULTS_IN_A_ROW: usize = 3;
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
    /// Those that another process has, or that this run is done with.
    passed_over: HashSet<String>,
    takes: HashMap<String, u32>,
    reported: HashSet<String>,
}

impl Coordinator<'_> {
    /// Runs until nothing is ready or in hand, and returns the issues that it took, as they ended.
    ///
    /// `watch` hears of the issues in hand several times a second, and of any that end.
    pub fn drain(&self, ledger: &Ledger, mut watch: impl FnMut(&HashSet<String>)) -> Vec<Driven> {
        let (sender, endings) = mpsc::channel();
        let (mut line, mut taken, mut faults) = (Line::default(), Vec::<Driven>::new(), 0);
        std::thread::scope(|scope| {
            loop {
                while line.in_hand.len() < self.workers && self.halted().is_none() {
                    let Some(id) = self.next(&mut line, ledger).unwrap_or_else(|error| {
                        self.halt(error);
                        None
                    }) else {
                        break;
                    };
                    line.in_hand.insert(id.clone());
                    let sender = sender.clone();
                    scope.spawn(move || _ = sender.send((self.drive_caught(&id), id)));
                }
                watch(&line.in_hand);
                if line.in_hand.is_empty() {
                    return;
                }
                let Ok((driven, id)) = endings.recv_timeout(TICK) else { continue };
                watch(&line.in_hand);
                line.in_hand.remove(&id);
                line.is_stale = true;
                let Some(driven) = driven else {
                    line.takes.remove(&id);
                    line.passed_over.insert(id);
                    continue;
                };
                if line.takes[&id] >= MAX_TAKES {
                    line.passed_over.insert(id.clone());
                }
                faults =
                    if driven.phase == Phase::Parked && driven.is_faulted { faults + 1 } else { 0 };
                if faults == MAX_FAULTS_IN_A_ROW {
                    let message = format!(
                        "{faults} issues in a row were parked because a tool or a service failed"
                    );
                    self.halt(
                        Error::environment(message)
                            .with_hint("deal with the cause, requeue them, and run again"),
                    );
                }
                let since = taken
                    .iter()
                    .position(|earlier| earlier.id == id)
                    .map(|at| taken.remove(at).since);
                taken.push(Driven { since: since.unwrap_or(driven.since), ..driven });
            }
        });
        taken
    }

    /// The issue to take now, if there is one.
    fn next(&self, line: &mut Line, ledger: &Ledger) -> Result<Option<String>> {
        let is_due = line.planned.is_none_or(|(at, took)| {
            // A long queue is slow to plan, so it is worked through for a while between plans.
            let is_affordable = line.ready.is_empty() || at.elapsed() > took * 10;
            (line.is_stale && is_affordable) || at.elapsed() > POLL.max(took * 10)
        });
        if is_due {
            self.plan(line, ledger)?;
        }
        while let Some(id) = line.ready.pop_front() {
            let is_within_limit = line.takes.len() < self.limit || line.takes.contains_key(&id);
            if !is_within_limit || line.in_hand.contains(&id) || line.passed_over.contains(&id) {
                continue;
            }
            // Parking gives an issue fresh caps, so only a person may bring it back into the same run.
            if !line.takes.contains_key(&id)
                || ledger.load(&id)?.is_some_and(|record| record.phase == Phase::Queued)
            {
                *line.takes.entry(id.clone()).or_default() += 1;
                return Ok(Some(id));
            }
        }
        if line.is_stale { self.next(line, ledger) } else { Ok(None) }
    }

    fn plan(&self, line: &mut Line, ledger: &Ledger) -> Result<()> {
        let (started, tracker) = (Instant::now(), Tracker::new(self.project, ledger));
        let plan = Plan::make(
            self.project,
            &tracker,
            self.selection.clone(),
            &ledger.queued_demands()?,
            false,
        )?;
        for problem in
            plan.problems.iter().filter(|problem| line.reported.insert(problem.message.clone()))
        {
            tracing::warn!("{}", problem.message);
        }
        for upkeep in plan.schedule.upkeep.iter().filter(|_| !self.is_exclusive) {
            unless_gone(tracker.amend(&upkeep.id, &upkeep.key, &upkeep.amendment))?;
        }
        line.ready = self.order(ledger, plan.schedule.order)?;
        line.planned = Some((Instant::now(), started.elapsed()));
        line.is_stale = false;
        Ok(())
    }

    /// What a dead run left in hand, and then the issues that are ready.
    pub fn order(&self, ledger: &Ledger, ready: Vec<String>) -> Result<VecDeque<String>> {
        let named = &self.selection.issues;
        let left =
            ledger.unfinished()?.into_iter().filter(|id| named.is_empty() || named.contains(id));
        Ok(left.chain(ready).filter(|id| !self.is_exclusive || named.contains(id)).collect())
    }

    /// A panic in one issue's thread must not leave the run waiting for it.
    fn drive_caught(&self, id: &String) -> Option<Driven> {
        let driven = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.drive(id)));
        driven.unwrap_or_else(|_| Err(Error::environment("towpath has a bug"))).unwrap_or_else(
            |error| {
                self.halt(error.during(format!("issue {id}")));
                None
            },
        )
    }
}
