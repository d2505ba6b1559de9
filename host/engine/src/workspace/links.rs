//! Keeps our own reads and writes from following a link that a confined command left, and so acting for it.

use std::path::{Path, PathBuf};

use super::{Workspace, remove};
use crate::{Error, Result};

impl Workspace<'_> {
    /// Whether no folder on the way to a path in the checkout is a link.
    pub(super) fn is_direct(&self, path: &Path) -> bool {
        let folders = path.ancestors().skip(1);
        !folders.take_while(|folder| folder.starts_with(&self.path)).any(Path::is_symlink)
    }

    /// Whether the checkout itself has something at this path.
    pub(super) fn holds(&self, path: &Path) -> bool {
        self.is_direct(path) && path.symlink_metadata().is_ok()
    }

    pub(super) fn remove_within(&self, path: &Path) -> Result<()> {
        if self.is_direct(path) { remove(path) } else { Ok(()) }
    }

    /// Removes what is at a path or, if it lies behind a link, that link.
    pub(super) fn clear_the_way(&self, path: &Path) -> Result<()> {
        remove(path.ancestors().find(|own| self.is_direct(own)).unwrap_or(path))
    }

    /// A path in the git directory, which must not be a link or lie behind one.
    pub(super) fn git_file(&self, name: &str) -> Result<PathBuf> {
        let path = self.path.join(".git").join(name);
        if self.is_direct(&path) && !path.is_symlink() {
            return Ok(path);
        }
        Err(Error::fault(format!("{} is a link, or lies behind one", path.display()))
            .with_hint("remove the link; the workspace's files are untouched"))
    }
}
