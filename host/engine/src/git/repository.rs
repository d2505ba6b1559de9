//! Where a repository is, and how its owner has configured it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::command::{Git, NO_HOOKS, without_credentials};
use crate::{Error, Result};

/// `merge-tree --write-tree` is this old.
const OLDEST_GIT: (u32, u32) = (2, 38);

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Repository {
    /// The primary checkout.
    pub root: PathBuf,
    /// The git directory that all its worktrees share.
    pub git_dir: PathBuf,
    /// Its config as git reads it, later entries winning.
    config: Vec<(String, String)>,
}

impl Repository {
    /// Finds the repository that holds `folder`. From a linked worktree, the primary checkout is
    /// the main one, so that a repository has one queue.
    pub fn discover(folder: &Path) -> Result<Self> {
        let arguments =
            ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"];
        let found = Git::as_user(folder, &arguments).printed()?;
        let text = found.text();
        let Some((top, git_dir)) = text.split_once('\n').filter(|_| found.code == 0) else {
            return Err(Error::usage(format!("this is not a git checkout: {}", found.complaint()))
                .with_hint("run towpath inside your repository, or try `towpath demo`"));
        };
        if git_dir.contains('\n') {
            return Err(too_old());
        }
        let Self { root, git_dir, .. } = Self::at(Path::new(top), git_dir.into());
        let listed = Git::as_user(&root, &["config", "--list", "--show-scope", "-z"])
            .printed()?
            .checked()?;
        let records: Vec<_> = listed.records().map(String::from_utf8_lossy).collect();
        let entries = records.chunks_exact(2).filter_map(|record| {
            let (key, value) = record[1].split_once('\n').unwrap_or((&record[1], "true"));
            let is_ours =
                record[0] == "command" && NO_HOOKS.contains(&format!("{key}={value}").as_str());
            (!is_ours).then(|| (key.to_owned(), value.to_owned()))
        });
        Ok(Self { config: entries.collect(), root, git_dir })
    }

    /// As [`Self::discover`] has it, less its git config, if `top` is a worktree's root. It starts no git.
    pub fn of_worktree(top: &Path) -> Option<Self> {
        let named = |file: PathBuf, from: &Path, prefix: &str| {
            let text = std::fs::read_to_string(file).ok()?;
            from.join(text.strip_prefix(prefix)?.trim_end()).canonicalize().ok()
        };
        let own = top.join(".git");
        let own = if own.metadata().ok()?.is_dir() { own } else { named(own, top, "gitdir: ")? };
        let git_dir = named(own.join("commondir"), &own, "").unwrap_or(own);
        Some(Self::at(top, git_dir))
    }

    /// That of the worktree at `top`, with its git config unread.
    pub fn at(top: &Path, git_dir: PathBuf) -> Self {
        let root = git_dir.parent().filter(|_| git_dir.ends_with(".git")).unwrap_or(top).to_owned();
        Self { root, git_dir, config: Vec::new() }
    }

    /// A git command in the primary checkout. It must not touch the index or the files.
    pub fn git(&self, arguments: &[&str]) -> Git {
        Git::as_user(&self.root, arguments)
    }

    /// The same repository, where `HEAD` is that of the worktree which holds `folder`.
    pub fn seen_from(&self, folder: &Path) -> Self {
        Self { root: folder.to_owned(), ..self.clone() }
    }

    /// The primary checkout's folder name.
    pub fn name(&self) -> String {
        self.root
            .file_name()
            .map_or("repository".into(), |name| name.to_string_lossy().into_owned())
    }

    pub fn config(&self) -> impl DoubleEndedIterator<Item = (&str, &str)> {
        self.config.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// A value, by its key as `git config --list` spells it.
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.config().rfind(|(own, _)| *own == key).map(|(_, value)| value)
    }

    pub fn is_set(&self, key: &str) -> bool {
        self.setting(key).is_some_and(|value| {
            ["true", "yes", "on", "1"].contains(&value.to_lowercase().as_str())
        })
    }

    /// Origin's address without any credentials, and absolute if it is a folder.
    pub fn origin(&self) -> Option<String> {
        let address = self.setting("remote.origin.url")?;
        let is_relative_folder = !address.contains(':');
        Some(if is_relative_folder {
            self.root.join(address).display().to_string()
        } else {
            without_credentials(address)
        })
    }

    /// Whether the clone lacks objects that it fetches on demand.
    pub fn is_partial(&self) -> bool {
        self.is_set("remote.origin.promisor")
    }

    /// Whether git-lfs is set up, though this repository may not use it.
    pub fn has_lfs(&self) -> bool {
        self.config().any(|(key, _)| key.starts_with("filter.lfs."))
    }

    /// The name and address for commits: the user's, or ours where git has none.
    pub fn identity(&self) -> [(&'static str, &str); 2] {
        let or = |key, ours| (key, self.setting(key).unwrap_or(ours));
        [or("user.name", "towpath"), or("user.email", "towpath@localhost")]
    }

    /// The commit that a revision names, if there is one.
    pub fn commit(&self, revision: &str) -> Result<Option<String>> {
        if let Some(commit) = self.loose_ref(revision) {
            return Ok(Some(commit));
        }
        self.git(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])
        .ask()
    }

    /// A branch, or a ref of ours, that has a file of its own. That outranks a packed one, and saves starting git.
    fn loose_ref(&self, name: &str) -> Option<String> {
        let is_plain = ["refs/heads/", "refs/towpath/"].iter().any(|own| name.starts_with(own))
            && !name.contains("..");
        let text = is_plain.then(|| std::fs::read_to_string(self.git_dir.join(name)))?.ok()?;
        let id = text.trim_end();
        ([40, 64].contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .then(|| id.to_owned())
    }

    /// In seconds since 1970, by the committer's clock.
    pub fn committed_at(&self, commit: &str) -> Result<u64> {
        let stamp =
            self.git(&["rev-list", "-1", "--no-commit-header", "--format=%ct", commit]).run()?;
        Ok(stamp.parse().unwrap_or_default())
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        Ok(older == newer
            || self.git(&["merge-base", "--is-ancestor", older, newer]).ask()?.is_some())
    }

    /// The newest commit that both have, if they share any history.
    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        if one == other {
            Ok(Some(one.to_owned()))
        } else {
            self.git(&["merge-base", one, other]).ask()
        }
    }

    /// The installed git's major and minor version. One that is too old is an error.
    pub fn git_version(&self) -> Result<(u32, u32)> {
        static VERSION: OnceLock<(u32, u32)> = OnceLock::new();
        if let Some(version) = VERSION.get() {
            return Ok(*version);
        }
        let version = fit_version(&self.git(&["version"]).run()?)?;
        Ok(*VERSION.get_or_init(|| version))
    }
}

/// From what `git version` printed. One that is too old is an error.
pub(crate) fn fit_version(text: &str) -> Result<(u32, u32)> {
    let mut numbers = text.split([' ', '.']).filter_map(|part| part.parse().ok());
    numbers.next().zip(numbers.next()).filter(|version| *version >= OLDEST_GIT).ok_or_else(too_old)
}

fn too_old() -> Error {
    Error::environment(format!("towpath needs git {}.{} or newer", OLDEST_GIT.0, OLDEST_GIT.1))
}
