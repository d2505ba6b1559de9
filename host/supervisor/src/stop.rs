//! A request to stop, shared by all who should heed it.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

/// Once set, it stays set.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    /// A stop that Ctrl-C, SIGTERM and a closed terminal set. A second Ctrl-C ends this process at once.
    pub fn on_signals() -> std::io::Result<Self> {
        let stop = Self::default();
        flag::register_conditional_shutdown(SIGINT, 130, stop.0.clone())?;
        flag::register(SIGINT, stop.0.clone())?;
        flag::register(SIGTERM, stop.0.clone())?;
        if !is_ignored(SIGHUP) {
            flag::register(SIGHUP, stop.0.clone())?;
        }
        Ok(stop)
    }

    /// Also stops when standard input ends, as it does for a worker whose parent dies in any way.
    pub fn also_on_end_of_input(&self) {
        let stop = self.clone();
        std::thread::spawn(move || {
            // An error ends the input too.
            let _ = std::io::stdin().read_to_end(&mut Vec::new());
            stop.set();
        });
    }

    /// Asks everyone to stop.
    pub fn set(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    /// Whether a stop was asked for.
    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    /// Sleeps until `time` has passed or a stop is asked for, and says whether one was.
    pub fn sleep(&self, time: Duration) -> bool {
        let started = Instant::now();
        while !self.is_set() && started.elapsed() < time {
            std::thread::sleep(Duration::from_millis(20));
        }
        self.is_set()
    }
}

/// `nohup` works by having its child ignore SIGHUP, and a handler would undo that.
#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: an all-zero `sigaction` is valid, and with no new action the call only reads.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
