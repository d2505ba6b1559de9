//! Tells a full disk from a failure of the change.

use super::Workspace;
use crate::{Error, Result};

const SETTING: &str = "dev.afk.min_free_mb";

impl Workspace<'_> {
    /// Fails if the disk of the checkout, or that of its temporary files, is all but full.
    pub fn check_room(&self) -> Result<()> {
        let least: u64 = self.project.get(SETTING);
        for folder in [&self.path, self.temporary_folder()] {
            // Some file systems, such as many of FUSE, give no size.
            let Some(disk) = rustix::fs::statvfs(folder).ok().filter(|disk| disk.f_blocks > 0)
            else {
                continue;
            };
            let free = disk.f_bavail.saturating_mul(disk.f_frsize) >> 20;
            if free < least {
                let message = format!("the disk of {} has only {free} MiB free", folder.display());
                return Err(Error::environment(message).with_hint(format!(
                    "free some, and run again; `plugins.{SETTING}` asks for {least}"
                )));
            }
        }
        Ok(())
    }
}
