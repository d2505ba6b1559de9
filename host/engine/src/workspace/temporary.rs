//! A workspace's own folder for temporary files.

use std::path::PathBuf;

use crate::Result;

/// Removed when it is dropped. What a dead worker left in it stays for the teardown that follows.
pub(super) struct Temporary(pub PathBuf);

impl Temporary {
    /// It is not beside the workspace, where its path would be too long for a socket's.
    pub fn make(label: &str) -> Result<Self> {
        let path = fs_err::canonicalize(std::env::temp_dir())?.join(format!("towpath-{label}"));
        towpath_supervisor::make_private_folder(&path)?;
        Ok(Self(path))
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        super::remove(&self.0).unwrap_or_else(|error| tracing::warn!("{error}"));
    }
}
