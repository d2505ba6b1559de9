//! Makes a workspace from a trunk commit, or again from its saved work.

use std::collections::BTreeSet;

use towpath_runtime::contract::repo::EntryKind;

use super::state::{State, remove};
use super::{Status, Workspace, side_by_side};
use crate::{Error, ErrorKind, Result};

/// Larger files at the root are not project manifests.
const MAX_MANIFEST_BYTES: usize = 256 << 10;

impl Workspace<'_> {
    /// Any failure is the environment's: every issue would meet it.
    pub(super) fn create(&mut self, branch: &str) -> Result<()> {
        let is_warm = self.state.kept.is_some();
        let filled = self.fill(branch).or_else(|error| {
            // What a slot kept is only a saving.
            if is_warm && error.kind != ErrorKind::Stopped { self.fill(branch) } else { Err(error) }
        });
        filled.map_err(|error| match error.kind {
            ErrorKind::Stopped => error,
            _ => Error { kind: ErrorKind::Environment, ..error.during("cannot make a workspace") },
        })
    }

    fn fill(&mut self, branch: &str) -> Result<()> {
        let kept = self.state.kept.take();
        if kept.is_none() {
            if self.state.is_disposable {
                super::end_labelled(self.project, &self.shell.label);
            }
            remove(&self.folder)?;
        }
        self.status = None;
        self.state = State { branch: branch.to_owned(), is_disposable: true, ..State::default() };
        self.save_state()?;
        let (pinned, written) = side_by_side(|| self.pin_base(), || self.write_git_dir());
        pinned.and(written)?;
        match kept {
            Some(kept) => self.settle_in(kept)?,
            None => {
                self.check_out_all()?;
                let (head, branch) = (Some(self.work.head.clone()), Some(branch.to_owned()));
                self.status = Some(Status { head, branch, ..Status::default() });
            }
        }
        if self.update_submodules()? {
            self.status = None;
        }
        self.link_siblings()?;
        if let Some(snapshot) = &self.work.snapshot {
            self.git(&["restore", "--worktree", "--source", snapshot, "--", "."])?;
            self.status = None;
        }
        self.state.is_disposable = false;
        Ok(())
    }

    /// Unlike `checkout`, this fails when a partial clone lacks a file.
    pub(super) fn check_out_all(&self) -> Result<()> {
        self.shell
            .git(&["reset", "--hard", "--quiet", "--no-recurse-submodules"])
            // One for each core, where there are enough files to repay starting them.
            .config("checkout.workers", "0")
            .config("checkout.thresholdForParallelism", "1000")
            .until(&self.shell.stop)
            .run()
            .map(drop)
    }

    /// Moves a workspace that holds no work to a newer trunk commit.
    pub fn restart_from(&mut self, tip: &str) -> Result<()> {
        let is_empty = self.work.head == self.work.base && self.work.snapshot.is_none();
        if is_empty
            && self.work.base != tip
            && self.project.repository().is_ancestor(&self.work.base, tip)?
        {
            self.update(tip)?;
            self.save()?;
        }
        Ok(())
    }

    /// Takes a newer trunk commit, which an agent or a person merged by themselves, as the base. Returns whether it did.
    pub fn advance_base(&mut self, fork: &str) -> Result<bool> {
        let is_newer = fork != self.work.base
            && fork != self.work.head
            && self.project.repository().is_ancestor(&self.work.base, fork)?;
        if is_newer {
            fork.clone_into(&mut self.work.base);
            self.pin_base()?;
        }
        Ok(is_newer)
    }

    /// Keeps `git gc` in the primary off the objects that the workspace borrows.
    pub(super) fn pin_base(&self) -> Result<()> {
        self.project.repository().set_ref(&self.refs.base(), &self.work.base)
    }

    /// Checks out the submodules that the user has, from their copies where those will do. Returns whether any are declared.
    pub(super) fn update_submodules(&self) -> Result<bool> {
        if !self.path.join(".gitmodules").exists() {
            return Ok(false);
        }
        let repository = self.project.repository();
        let listed = self
            .shell
            .git(&[
                "config",
                "-z",
                "--file",
                ".gitmodules",
                "--get-regexp",
                r"^submodule\..*\.path$",
            ])
            .printed()?;
        for record in listed.records().map(String::from_utf8_lossy) {
            let Some((key, path)) = record.split_once(".path\n") else { continue };
            let url_key = format!("{key}.url");
            let Some(url) = repository.setting(&url_key).map(crate::git::without_credentials)
            else {
                continue;
            };
            let copy =
                repository.git_dir.join("modules").join(key.trim_start_matches("submodule."));
            let update = |url: &str| {
                self.git(&["config", &url_key, url])?;
                let update = self.shell.git(&[
                    "submodule",
                    "update",
                    "--init",
                    "--recursive",
                    "--force",
                    "--",
                    path,
                ]);
                update
                    .config("protocol.file.allow", "always")
                    .env("GIT_LITERAL_PATHSPECS", "1")
                    .until(&self.shell.stop)
                    .run()
            };
            let from_copy = update(&copy.to_string_lossy());
            if self.path.join(path).join(".git").exists() {
                self.git(&["-C", path, "config", "remote.origin.url", &url])?;
            }
            from_copy.or_else(|_| update(&url))?;
        }
        Ok(true)
    }

    /// Links each folder beside the primary checkout that a file at the root names as `../NAME`.
    fn link_siblings(&self) -> Result<()> {
        let (objects, base, mut names) = (self.project.objects(), &self.work.base, BTreeSet::new());
        for entry in objects.entries(base, "")?.iter().filter(|entry| entry.kind == EntryKind::File)
        {
            let path = self.path.join(&entry.name);
            if path.metadata().is_ok_and(|file| file.len() <= MAX_MANIFEST_BYTES as u64) {
                let text = String::from_utf8_lossy(&fs_err::read(path)?).into_owned();
                let ends_name = |c: char| !c.is_alphanumeric() && !"-_.".contains(c);
                let named =
                    text.split("../").skip(1).filter_map(|rest| rest.split(ends_name).next());
                names.extend(
                    named
                        .filter(|name| !name.is_empty() && !name.starts_with('.'))
                        .map(str::to_owned),
                );
            }
        }
        for name in names {
            let (sibling, link) =
                (self.project.repository().root.with_file_name(&name), self.folder.join(&name));
            if sibling.is_dir() && link.symlink_metadata().is_err() {
                fs_err::os::unix::fs::symlink(sibling, link)?;
            }
        }
        Ok(())
    }
}
