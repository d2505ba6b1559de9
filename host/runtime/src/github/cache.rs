//! Answers that were given before, shared by all of a user's processes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use towpath_registry::{Digest, write_atomically};

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
/// Of this many writes, one clears out old answers.
const SWEEP_ONE_IN: u32 = 500;

pub(super) struct Cache(PathBuf);

#[derive(Deserialize, Serialize)]
pub(super) struct Entry {
    /// Its ETag, or what it was asked as of.
    pub version: String,
    pub body: String,
    pub next: Option<String>,
    pub scopes: Option<String>,
}

impl Cache {
    pub fn new(folder: &Path) -> Self {
        Self(folder.join("answers"))
    }

    pub fn get(&self, request: &str) -> Option<Entry> {
        serde_json::from_slice(&fs_err::read(self.file(request)).ok()?).ok()
    }

    /// An answer that cannot be kept is only asked for again.
    pub fn put(&self, request: &str, entry: &Entry) {
        let _ =
            write_atomically(&self.file(request), &serde_json::to_vec(entry).unwrap_or_default());
        if fastrand::u32(..SWEEP_ONE_IN) == 0 {
            for file in fs_err::read_dir(&self.0).into_iter().flatten().flatten() {
                let written = file.metadata().and_then(|file| file.modified());
                if written.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
                    let _ = fs_err::remove_file(file.path());
                }
            }
        }
    }

    fn file(&self, request: &str) -> PathBuf {
        self.0.join(Digest::of(request.as_bytes()).hex())
    }
}
