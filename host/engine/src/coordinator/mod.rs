//! A run: chooses issues, gives each a thread and workers, and lands what passes.

mod admission;
mod catch_up;
mod drive;
mod heartbeat;
mod land;
mod listen;
mod pick;
mod places;
mod preflight;
mod pulse;
mod rewound;
mod schedule;
mod watch;
mod workers;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use towpath_runtime::contract::pulls::Rules;
use towpath_runtime::contract::workflow::Selection;
use towpath_supervisor::daemon::Client;

pub(crate) use self::drive::Driven;
pub(crate) use self::land::Platform;
pub(crate) use self::places::Places;
pub(crate) use self::preflight::{foresee, insist_on_checks, preflight};
use crate::agent::Terms;
use crate::git::Trunk;
use crate::{Error, Project, Stop};

pub(crate) struct Coordinator<'a> {
    pub project: &'a Project,
    pub trunk: Trunk<'a>,
    /// What the forge demanded when the run began, if there is a forge.
    pub rules: Option<Rules>,
    /// Whether to stay while a pull request waits for the forge, or a runner for its reset.
    pub is_patient: bool,
    /// Whether to stay when nothing is ready, and take issues as they come.
    pub is_watching: bool,
    pub daemon: Arc<Client>,
    /// The daemon's reasons for keeping it waiting that the user has been told.
    pub excuses: Mutex<HashSet<String>>,
    pub terms: Terms,
    /// Every runner that those may start.
    pub runners: Vec<String>,
    /// For each issue that was taken, how many were before it.
    pub turns: Mutex<HashMap<String, usize>>,
    pub selection: Selection,
    /// Whether to take only the issues that `selection` names, and leave all others alone.
    pub is_exclusive: bool,
    pub places: Places,
    pub platform: Platform,
    /// The most issues to take.
    pub limit: usize,
    /// Ends all work at once.
    pub stop: &'a Stop,
    /// Why no more issues are taken. Those in hand go on.
    pub halt: Mutex<Option<Error>>,
}

impl Coordinator<'_> {
    /// Takes no more issues. The first cause is the one reported.
    fn halt(&self, cause: Error) {
        self.halt.lock().get_or_insert(cause);
    }

    fn turn_of(&self, id: &str) -> usize {
        let mut turns = self.turns.lock();
        let next = turns.len();
        *turns.entry(id.to_owned()).or_insert(next)
    }

    pub fn halted(&self) -> Option<Error> {
        let cause = self.halt.lock().clone();
        cause.or_else(|| self.stop.is_set().then(Error::stopped))
    }
}
