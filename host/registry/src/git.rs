//! The environment in which the user's own git runs.

use std::collections::BTreeMap;
use std::ffi::OsString;

/// Variables that point git at another repository, as they do when a git hook starts us.
const REDIRECTING: [&str; 7] = [
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
];

/// The user's variables, credentials among them, less those that name a repository.
pub fn git_environment() -> BTreeMap<OsString, OsString> {
    std::env::vars_os().filter(|(name, _)| !REDIRECTING.iter().any(|own| name == own)).collect()
}
