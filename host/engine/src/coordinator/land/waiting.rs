//! Waits for an issue's turn to land, unless another's train takes it along first.

use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use towpath_runtime::contract::workflow::Event;
use towpath_supervisor::daemon::Seat;

use super::platform::{Call, Spot};
use super::{Flow, Landing};
use crate::lock::FileLock;
use crate::{Error, Result};

const POLL: Duration = Duration::from_millis(10);
/// Whoever has the turn may need a seat, so the next in line keeps its own only this long.
const KEEP_SEAT: Duration = Duration::from_secs(2);

pub(super) enum Waited {
    /// Until the lock is dropped, no other landing in this repository goes on.
    Turn(FileLock),
    /// The trunk holds the change.
    Carried,
    /// The action has its outcome.
    Done,
}

impl Landing<'_, '_> {
    pub(super) fn wait(&mut self, spot: &Spot<'_>) -> Result<Waited> {
        let (run, id, began) = (self.run, self.case.id().clone(), Instant::now());
        loop {
            if self.case.is_dismissed() {
                return Err(Error::dismissed());
            }
            let is_first = run.platform.is_first(&id);
            let path = run.project.state_folder().join("landing.lock");
            if let Some(turn) = is_first.then(|| FileLock::try_take(&path)).transpose()?.flatten() {
                // Before the last in line gives its seat up, and a new issue has that. A refusal is met if a worker is needed.
                self.case.seat.iter_mut().for_each(|seat| _ = seat.line_up());
                return Ok(Waited::Turn(turn));
            }
            if self.case.stop.is_set() {
                return Err(Error::stopped());
            }
            let is_gating = run.platform.is_gating();
            if is_gating {
                run.places.lend(&id);
            }
            if is_gating || began.elapsed() > KEEP_SEAT {
                self.case.seat.iter_mut().for_each(Seat::give_up);
            }
            match spot.calls.recv_timeout(POLL) {
                Ok(call) => match self.ride(call)? {
                    Flow::Done => return Ok(Waited::Done),
                    Flow::Again if self.is_merged => return Ok(Waited::Carried),
                    Flow::Again => {}
                },
                Err(RecvTimeoutError::Timeout) => {}
                // It made no offer to ride.
                Err(RecvTimeoutError::Disconnected) => std::thread::sleep(POLL),
            }
        }
    }

    /// All that could stop its own push keeps it out of the train too.
    fn ride(&mut self, call: Call) -> Result<Flow> {
        match call {
            Call::Clear { tip, cleared } => {
                self.tip = tip;
                self.check_base()?;
                self.ask_for_vetoes()?;
                let _ = cleared.send(());
            }
            Call::Board { leader, commit, fence, arrival } => {
                if !self.is_still_wanted()? {
                    return self.done(Event::Interjected);
                }
                if fence.send(self.prepare_push(&commit)?).is_ok() && arrival.recv().is_ok() {
                    (self.tip, self.is_merged) = (commit, true);
                    self.case.note(format!(
                        "merged with the trunk, it passed in the train of #{leader}"
                    ))?;
                }
            }
        }
        Ok(Flow::Again)
    }
}
