//! Small repositories that towpath makes for itself: for the demo, and for a plugin's example cases.

use std::path::{Path, PathBuf};

use super::Git;
use crate::{Error, Result};

/// The user's own config may ask for a key, a hook or CRLF.
const CONFIG: [(&str, &str); 6] = [
    ("user.name", "towpath"),
    ("user.email", "towpath@localhost"),
    ("commit.gpgsign", "false"),
    ("core.autocrlf", "false"),
    ("core.excludesFile", "/dev/null"),
    ("core.hooksPath", "/dev/null"),
];

/// A new repository, on the branch `main`.
pub struct Scratch(PathBuf);

impl Scratch {
    /// Makes it in a folder that need not exist.
    pub fn init(root: &Path) -> Result<Self> {
        fs_err::create_dir_all(root)?;
        Git::as_user(root, &["init", "--quiet", "--template=", "--initial-branch=main"]).run()?;
        CONFIG.iter().try_for_each(|(key, value)| {
            Git::as_user(root, &["config", key, value]).run().map(drop)
        })?;
        Ok(Self(root.to_owned()))
    }

    /// Writes and deletes files, commits that, and returns the commit.
    pub fn commit(
        &self,
        message: &str,
        files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
        deleted: &[String],
    ) -> Result<String> {
        for path in deleted {
            fs_err::remove_file(self.within(path)?)?;
        }
        for (path, text) in files {
            let path = self.within(path.as_ref())?;
            fs_err::create_dir_all(path.parent().unwrap_or(&self.0))?;
            fs_err::write(path, text.as_ref())?;
        }
        Git::as_user(&self.0, &["add", "--all"]).run()?;
        Git::as_user(&self.0, &["commit", "--quiet", "--allow-empty", "--message", message])
            .run()?;
        Git::as_user(&self.0, &["rev-parse", "HEAD"]).run()
    }

    pub(crate) fn switch_to_new(&self, branch: &str) -> Result<()> {
        Git::as_user(&self.0, &["switch", "--quiet", "--create", branch]).run().map(drop)
    }

    fn within(&self, path: &str) -> Result<PathBuf> {
        if towpath_registry::is_within_checkout(path) {
            Ok(self.0.join(path))
        } else {
            Err(Error::usage(format!("`{path}` is not a path within the repository")))
        }
    }
}
