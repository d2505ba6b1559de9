//! Removes a workspace, once all that it holds is reachable from the user's repository.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use towpath_runtime::contract::repo::EntryKind;

use super::state::{State, remove};
use super::{Purpose, Workspace};
use crate::case::Case;
use crate::key::nonce;
use crate::{Error, Result, Stop};

/// Saves and removes an issue's workspace. What cannot be saved is moved aside, and the user is told.
pub(crate) fn retire(case: &mut Case<'_>) -> Result<()> {
    let Some(work) = case.record.work.clone() else {
        return Ok(());
    };
    let (is_landed, reviewers) = (case.record.landed.is_some(), super::reviewers_id(case.id()));
    // A worker that dies during a review leaves this.
    if super::folder_outside_pool(case.project, &reviewers).exists() {
        let purpose = Purpose { id: &reviewers, runner: "", work: work.clone() };
        Workspace::at(case.project, purpose, &Stop::default())?.discard()?;
    }
    let mut workspace =
        Workspace::at(case.project, Purpose { id: case.id(), runner: "", work }, &Stop::default())?;
    if workspace.exists()
        && let Err(error) = workspace.save_all(is_landed)
    {
        let kept = workspace.set_aside()?;
        // It still borrows objects, so its base stays pinned.
        let base = &workspace.work.base;
        case.project.repository().set_ref(&workspace.refs.saved(base), base)?;
        let words = format!("its workspace is kept in {}: {error}", kept.display());
        // A run no longer shows the notes of an issue that has landed.
        if is_landed {
            tracing::warn!("issue {}: {words}", case.id());
        }
        case.note(words)?;
    }
    let (work, refs) = (&workspace.work, &workspace.refs);
    let is_on_trunk = work.head == work.base
        || (is_landed && case.record.passed.as_ref().is_some_and(|pass| pass.head == work.head));
    let head = if is_on_trunk {
        format!("delete {}", refs.head())
    } else {
        format!("update {} {}", refs.saved(&work.head), work.head)
    };
    case.record.work = Some(work.clone());
    // What was built from a change that never landed is that alone.
    workspace.remove(is_landed, Some(head))
}

/// The files of an issue's workspace that are changed or new, and not committed.
pub(crate) fn uncommitted(case: &Case<'_>) -> Result<Vec<String>> {
    let Some(work) = case.record.work.clone() else { return Ok(Vec::new()) };
    let mut workspace =
        Workspace::at(case.project, Purpose { id: case.id(), runner: "", work }, &Stop::default())?;
    if !workspace.exists() {
        return Ok(Vec::new());
    }
    workspace.recover()?;
    let status = workspace.status()?;
    Ok(super::status::names(status.modified.iter().chain(&status.untracked)))
}

impl Workspace<'_> {
    /// Moves it to where nothing uses or removes it.
    fn set_aside(&self) -> Result<PathBuf> {
        let kept = super::folder_outside_pool(self.project, &self.id)
            .with_extension(format!("kept-{}", nonce()));
        fs_err::rename(&self.folder, &kept)?;
        Ok(kept)
    }

    /// One that the repository knows nothing of, as after a backup is restored, may be that of another issue with this id.
    pub(super) fn set_aside_if_unknown(&mut self) -> Result<()> {
        if self.exists()
            && self.work.head == self.work.base
            && self.project.repository().commit(&self.refs.base())?.is_none()
        {
            let kept = self.set_aside()?;
            self.state = State::default();
            tracing::warn!(
                "issue {}: a workspace that this repository has no record of is kept in {}",
                self.id,
                kept.display()
            );
        }
        Ok(())
    }

    fn save_all(&mut self, is_landed: bool) -> Result<()> {
        self.recover()?;
        let status = self.status()?;
        let unmerged = status.head.as_ref().map(|head| format!("--no-merged={head}"));
        let branches = self
            .shell
            .git(&["for-each-ref", "--format=%(objectname)", "refs/heads"])
            .args(unmerged)
            .run()?;
        self.save_with(
            branches
                .lines()
                .filter(|commit| *commit != self.work.base)
                .map(str::to_owned)
                .collect(),
        )?;
        let has_worktrees = fs_err::read_dir(self.path.join(".git/worktrees"))
            .is_ok_and(|mut all| all.next().is_some());
        // With every file listed by itself, a folder is listed only if it is a repository.
        let has_nested = !status.submodules.is_empty()
            || status.untracked.iter().any(|path| path.as_bytes().ends_with(b"/"));
        let changes = if is_landed {
            Vec::new()
        } else {
            self.project.objects().changes(&self.work.base, &self.work.head)?
        };
        if has_nested
            || has_worktrees
            || changes.iter().any(|change| change.entry == EntryKind::Submodule)
        {
            return Err(Error::fault(
                "it holds a repository or a worktree of its own, which git cannot save",
            ));
        }
        Ok(())
    }

    /// Removes it without saving anything.
    pub fn discard(self) -> Result<()> {
        self.remove(false, None)
    }

    /// `and_refs` is an `update-ref` command to go with unpinning the base.
    fn remove(mut self, may_stay_warm: bool, and_refs: Option<String>) -> Result<()> {
        if self.folder.exists() {
            self.tear_down()?;
            if !(may_stay_warm && self.keep_warm()) {
                (self.state.is_disposable, self.state.kept) = (true, None);
                self.save_state()?;
                remove(&self.path)?;
                remove(&self.folder)?;
            }
        }
        super::pool::release(self.project, &self.id)?;
        let commands: Vec<String> =
            and_refs.into_iter().chain([format!("delete {}", self.refs.base())]).collect();
        self.project.repository().update_refs(&commands)
    }
}
