//! `afk.copy`: the user's untracked files that each workspace needs.

use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

use crate::secrets::Secrets;
use crate::{Error, Project, Result};

/// Past this many, the files are a cache or a data set, and reading them would slow every line of a log.
const MAX_MASKED_FILES: usize = 100;

pub(super) struct Copies {
    root: PathBuf,
    /// Files and folders, relative to the primary checkout.
    pub paths: Vec<PathBuf>,
    pub unmatched: Vec<String>,
}

impl Copies {
    pub fn find(project: &Project) -> Result<Self> {
        let root = project.repository().root.clone();
        let mut copies = Self { root, paths: Vec::new(), unmatched: Vec::new() };
        for pattern in project.get::<Vec<String>>("dev.afk.copy") {
            let refuse = |why: &str| {
                let place =
                    project.settings().place("dev.afk.copy").map(|place| format!("{place}: "));
                Error::usage(format!(
                    "{}`{pattern}` in `afk.copy` {why}",
                    place.unwrap_or_default()
                ))
            };
            let relative = pattern.trim().trim_start_matches("./").trim_end_matches('/');
            if relative.is_empty()
                || !Path::new(relative)
                    .components()
                    .all(|part| matches!(part, Component::Normal(_)))
            {
                return Err(refuse("is not a path within the checkout"));
            }
            let whole =
                format!("{}/{relative}", glob::Pattern::escape(&copies.root.to_string_lossy()));
            let matches = glob::glob(&whole)
                .map_err(|error| refuse(&format!("is not a pattern: {}", error.msg)))?;
            let found = matches
                .flatten()
                .filter_map(|path| Some(path.strip_prefix(&copies.root).ok()?.to_owned()));
            let found: Vec<PathBuf> =
                found.filter(|path| !path.iter().any(|part| part == ".git")).collect();
            if found.is_empty() {
                copies.unmatched.push(pattern.clone());
            }
            copies.paths.extend(found);
        }
        Ok(copies)
    }

    pub fn add_secrets(&self, secrets: &mut Secrets) -> Result<()> {
        let mut paths: Vec<PathBuf> = self.paths.iter().map(|path| self.root.join(path)).collect();
        paths.sort_by_key(|path| path.is_dir());
        let files = paths
            .iter()
            .flat_map(|path| WalkDir::new(path).into_iter().flatten())
            .filter(|entry| entry.path().is_file());
        Ok(files.take(MAX_MASKED_FILES).try_for_each(|file| secrets.add_file(file.path()))?)
    }
}

/// Copies the wanted files of a folder, or one file, where the copy is missing or older.
///
/// `from` itself may be a link. Links within it stay links.
pub(super) fn copy_tree(from: &Path, to: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<()> {
    if !from.exists() {
        return Ok(());
    }
    let from = fs_err::canonicalize(from)?;
    for entry in WalkDir::new(&from) {
        let entry = entry.map_err(std::io::Error::from)?;
        let target: PathBuf = to
            .components()
            .chain(entry.path().components().skip(from.components().count()))
            .collect();
        let changed = |path: &Path| path.symlink_metadata().and_then(|file| file.modified()).ok();
        let kind = entry.file_type();
        if !(kind.is_file() || kind.is_symlink())
            || !is_wanted(&target)
            || changed(&target) >= changed(entry.path())
        {
            continue;
        }
        super::state::remove(&target)?;
        fs_err::create_dir_all(target.parent().unwrap_or(to))?;
        if kind.is_symlink() {
            fs_err::os::unix::fs::symlink(fs_err::read_link(entry.path())?, target)?;
        } else {
            fs_err::copy(entry.path(), target)?;
        }
    }
    Ok(())
}
