//! Ties a folder of workspaces to one repository, at one path.
//!
//! A new clone at that path has another id, and so takes over no workspace. A repository that has moved is told what it left.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use towpath_registry::write_atomically;

use crate::key::{nonce, short_hash, slug};
use crate::lock::FileLock;
use crate::{Error, Project, Result, Stop};

const FILE: &str = "towpath/place-v1.json";

/// Where a repository was when it last opened a workspace.
#[derive(PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
struct Place {
    id: String,
    git_dir: PathBuf,
    workspaces: PathBuf,
}

impl Place {
    fn read(git_dir: &Path) -> Result<Option<Self>> {
        let path = git_dir.join(FILE);
        let bytes = match fs_err::read(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            bytes => bytes?,
        };
        serde_json::from_slice(&bytes).map_err(|cause| {
            Error::environment(format!("{} is damaged: {cause}", path.display()))
                .with_hint("restore it; or delete it, and issues go on from their saved work in new workspaces")
        })
    }

    fn now(project: &Project, id: String) -> Self {
        let repository = project.repository();
        let git_dir = repository.git_dir.clone();
        let hash = short_hash(&[git_dir.as_os_str().as_encoded_bytes(), id.as_bytes()].concat());
        let name = format!("{}-{hash}", slug(&repository.name()));
        Self { id, git_dir, workspaces: project.source.home.workspaces().join(name) }
    }

    /// Whether its workspaces are still another repository's, of which this one is a copy.
    fn has_original(&self, git_dir: &Path) -> bool {
        self.git_dir.canonicalize().is_ok_and(|old| Some(old) != git_dir.canonicalize().ok())
            && Self::read(&self.git_dir).is_ok_and(|own| own.is_some_and(|own| own.id == self.id))
    }
}

/// Holds this repository's workspaces. Before the first is opened, it names a folder that is never made.
pub(crate) fn workspaces(project: &Project) -> PathBuf {
    let last = Place::read(&project.repository().git_dir).unwrap_or_default();
    Place::now(project, last.map(|last| last.id).unwrap_or_default()).workspaces
}

/// Comes before any workspace is made.
pub(super) fn note(project: &Project, stop: &Stop) -> Result<()> {
    let git_dir = &project.repository().git_dir;
    let _turn = FileLock::take(&project.state_folder().join("place.lock"), stop)?;
    let last = Place::read(git_dir)?;
    let now = Place::now(project, last.as_ref().map_or_else(nonce, |last| last.id.clone()));
    if last.as_ref() != Some(&now) {
        check_unmoved(project)?;
        write_atomically(&git_dir.join(FILE), &serde_json::to_vec(&now)?)?;
    }
    Ok(())
}

/// Fails while an issue has a workspace from before a move, or it would land without what only that has.
pub(crate) fn check_unmoved(project: &Project) -> Result<()> {
    let git_dir = &project.repository().git_dir;
    let Some(last) = Place::read(git_dir)? else { return Ok(()) };
    let has_issues = |folder: &Path| {
        let mut entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        entries.any(|entry| entry.file_name() != ".pool")
    };
    if last.workspaces.canonicalize().ok() == workspaces(project).canonicalize().ok()
        || last.has_original(git_dir)
        || !(has_issues(&last.workspaces) || has_issues(&last.workspaces.join(".pool/leases")))
    {
        return Ok(());
    }
    let cause = if last.git_dir == *git_dir {
        "towpath's folder has changed".into()
    } else {
        format!("this repository was moved from {}", last.git_dir.display())
    };
    Err(Error::environment(format!("{cause}, and its issues' workspaces are still in {}", last.workspaces.display()))
        .with_hint("undo that; or copy out any edit that towpath has not saved, delete that folder, and the issues go on from their saved work"))
}
