//! Tells a full disk from a failure of the change.

use std::path::Path;

use super::Workspace;
use crate::{Error, Project, Result};

const SETTING: &str = "dev.afk.min_free_mb";

/// Fails if the disk of the workspaces, or that of their temporary files, is all but full.
pub(crate) fn check_room(project: &Project) -> Result<()> {
    let least: u64 = project.get(SETTING);
    for folder in [project.workspaces(), std::env::temp_dir()] {
        if let Some(free) = free_mebibytes(&folder).filter(|free| *free < least) {
            let message = format!("the disk of {} has only {free} MiB free", folder.display());
            return Err(Error::environment(message)
                .with_hint(format!("free some; `plugins.{SETTING}` asks for {least}")));
        }
    }
    Ok(())
}

/// The folder need not exist yet. Some file systems, such as many of FUSE, give no size.
fn free_mebibytes(folder: &Path) -> Option<u64> {
    let disk = folder.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok())?;
    (disk.f_blocks > 0).then(|| disk.f_bavail.saturating_mul(disk.f_frsize) >> 20)
}

impl Workspace<'_> {
    /// For when something that ran here has failed. It fails too if that may have been for want of room.
    pub fn rule_out_full_disk(&mut self) -> Result<()> {
        check_room(self.project).inspect_err(|_| self.met_full_disk = true)
    }

    /// Removes its temporary files. If that ends a full disk, this issue filled it, and must not stop every run.
    pub fn place_blame(self, error: Error) -> Error {
        let (project, met_full_disk) = (self.project, self.met_full_disk);
        drop(self);
        if !met_full_disk || check_room(project).is_err() {
            return error;
        }
        Error::fault(format!("its own files filled the disk: {}", error.message))
            .with_hint("make more room, or mend what writes so much")
    }
}
