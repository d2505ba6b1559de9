//! Which runs are under way in a repository, so that they can be shown and stopped.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use towpath_supervisor::Identity;

use crate::{Project, Result};

/// A run that is under way.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct LiveRun {
    /// Its coordinator.
    #[serde(flatten)]
    pub process: Identity,
    /// When it had passed its checks.
    pub since: Timestamp,
    /// Whether it stays when nothing is ready.
    pub watching: bool,
}

/// This process's entry. One that a killed run leaves is known by its dead process.
pub(crate) struct Presence(PathBuf);

impl Presence {
    pub fn announce(project: &Project, watching: bool) -> Result<Self> {
        let run = LiveRun { process: Identity::own(), since: Timestamp::now(), watching };
        let path = folder(project).join(format!("{}.json", run.process.pid));
        live_runs(project)?;
        fs_err::create_dir_all(folder(project))?;
        fs_err::write(path.with_extension("new"), serde_json::to_vec(&run)?)?;
        fs_err::rename(path.with_extension("new"), &path)?;
        Ok(Self(path))
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

/// Oldest first. The entries of dead ones are removed.
pub fn live_runs(project: &Project) -> Result<Vec<LiveRun>> {
    let mut runs = Vec::new();
    if !folder(project).exists() {
        return Ok(runs);
    }
    for entry in fs_err::read_dir(folder(project))? {
        let path = entry?.path();
        let read =
            std::fs::read(&path).ok().filter(|_| path.extension().is_some_and(|end| end == "json"));
        match read.map(|bytes| serde_json::from_slice::<LiveRun>(&bytes)) {
            Some(Ok(run)) if run.process.is_alive() => runs.push(run),
            Some(_) => _ = std::fs::remove_file(path),
            None => {}
        }
    }
    runs.sort_by_key(|run| run.since);
    Ok(runs)
}

fn folder(project: &Project) -> PathBuf {
    project.state_folder().join("runs-v1")
}
