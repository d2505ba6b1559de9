//! Keeps a claim from lapsing while its issue is in hand.

use std::sync::mpsc::{self, RecvTimeoutError};

use crate::ledger::Ledger;
use crate::tracker::Tracker;
use crate::{Project, Result, Stop};

/// Renews the claim now and then during `work`. If the claim is lost or the issue closed, it sets
/// `lost`, so that no more is spent on it.
pub(super) fn during<T>(
    project: &Project,
    id: &String,
    token: &str,
    lost: &Stop,
    work: impl FnOnce() -> T,
) -> T {
    let interval = project.seconds("dev.afk.claim_reaper.refresh_s");
    let is_held = || -> Result<bool> {
        let ledger = Ledger::open(project)?;
        Ok(Tracker::new(project, &ledger)
            .impatient()
            .renew(id, token)?
            .is_some_and(|lease| !lease.closed))
    };
    let (_working, ended) = mpsc::channel::<()>();
    std::thread::scope(move |scope| {
        scope.spawn(move || {
            let mut pause = interval;
            while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                pause = match is_held() {
                    Ok(true) => interval,
                    Ok(false) => return lost.set(),
                    // Nothing lands without a renewal that worked.
                    Err(_) => interval / 4,
                };
            }
        });
        let _working = _working;
        work()
    })
}
