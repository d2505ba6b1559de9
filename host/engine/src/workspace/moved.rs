//! Notices workspaces that a move of the checkout has left behind. They are found by its path, and borrow its objects.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use towpath_registry::write_atomically;

use crate::{Error, Project, Result};

const FILE: &str = "place-v1.json";

/// Where a repository was when it last opened a workspace.
#[derive(PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
struct Place {
    git_dir: PathBuf,
    workspaces: PathBuf,
}

impl Place {
    fn last(project: &Project) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(project.state_folder().join(FILE)).ok()?).ok()
    }
}

pub(super) fn note_place(project: &Project) -> Result<()> {
    let now =
        Place { git_dir: project.repository().git_dir.clone(), workspaces: project.workspaces() };
    if Place::last(project).as_ref() != Some(&now) {
        write_atomically(&project.state_folder().join(FILE), &serde_json::to_vec(&now)?)?;
    }
    Ok(())
}

/// Fails while an issue has a workspace from before a move, or it would land without what only that has.
pub(crate) fn check_unmoved(project: &Project) -> Result<()> {
    // Those of a checkout that was copied are still the original's.
    let last = Place::last(project).filter(|last| !last.git_dir.join("objects").exists());
    let Some(Place { git_dir, workspaces }) = last else { return Ok(()) };
    let has_issues = |folder: &Path| {
        let mut entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        entries.any(|entry| entry.file_name() != ".pool")
    };
    if !has_issues(&workspaces) && !has_issues(&workspaces.join(".pool/leases")) {
        return Ok(());
    }
    Err(Error::environment(format!(
        "this repository was moved from {}, and its issues' workspaces are still in {}",
        git_dir.display(),
        workspaces.display()
    ))
    .with_hint("move it back; or copy out any edit that towpath has not saved, delete that folder, and the issues go on from their saved work"))
}
