//! The one authority, for each user, that admits workers and starts them.
//!
//! A client asks for a **seat**, and holds it for as long as its connection lasts. In a seat it
//! has one worker at a time. The worker's standard streams are the client's own pipes, so nothing
//! that they say to each other passes through the daemon, and its death interrupts neither.

mod admission;
mod ceilings;
mod cgroup;
mod client;
mod lane;
mod meter;
mod roster;
mod seat;
mod server;
mod table;
mod wire;

use std::io;
use std::path::{Path, PathBuf};

pub use self::ceilings::{Ceilings, Provision, parse_memory, show_memory};
pub use self::client::{Client, Hosting};
pub use self::lane::{Event, Lane, Rows};
pub use self::roster::{Pause, Roster, Waiter, WorkerRow};
pub use self::seat::{Seat, WorkerExit};
pub use self::server::serve;
pub use self::wire::{Ask, Cause, PROTOCOL};

/// Why the daemon did not do as it was asked.
#[derive(Debug, thiserror::Error)]
pub enum DaemonError {
    /// It answered, and will not.
    #[error("{reason}")]
    Refused {
        /// Why not.
        reason: String,
        /// The way forward.
        hint: String,
    },
    /// It cannot be started or reached.
    #[error("cannot use the daemon: {0}")]
    Io(#[from] io::Error),
}

/// The folder that holds all that a daemon has.
#[derive(Clone, Debug)]
pub struct Folder(pub PathBuf);

impl Folder {
    /// Where it listens.
    pub fn socket(&self) -> PathBuf {
        self.0.join("socket")
    }

    /// What a daemon that a client started has written.
    pub fn log(&self) -> PathBuf {
        self.0.join("log")
    }

    /// Held by the one daemon that runs.
    fn lock(&self) -> PathBuf {
        self.0.join("lock")
    }

    /// A client shows this, and no confined command can read it.
    fn key(&self) -> PathBuf {
        self.0.join("key")
    }
}

/// Replaces a file in one step. It need not outlast a power cut, as no worker does.
fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let draft = path.with_extension("new");
    fs_err::write(&draft, contents)?;
    fs_err::rename(draft, path)
}
