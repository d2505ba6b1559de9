//! Starts, limits and ends processes. It knows argv, environment and limits, and nothing of issues.

#[cfg(target_os = "linux")]
mod cover;
mod lines;
mod run;
mod spawn;
mod stop;
mod tree;
#[cfg(target_os = "linux")]
mod vfork;
mod worker;

pub use lines::{Line, Lines};
pub use run::{Channel, Ending, Flow, Launch, SpawnError, run};
pub use stop::Stop;
pub use tree::{adopt_orphans, end_all, end_own};
pub use worker::{Worker, WorkerExit};

/// Whether this process runs as root.
pub fn is_superuser() -> bool {
    rustix::process::geteuid().is_root()
}
