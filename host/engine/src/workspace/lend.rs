//! Files that a runner puts in the workspace for one round.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;
use towpath_runtime::contract::runner::File;

use super::Workspace;
use super::git_dir::ignore_pattern;
use super::state::remove;
use crate::Result;

impl Workspace<'_> {
    /// Returns false if the file's place is taken.
    pub fn lend(&mut self, file: &File) -> Result<bool> {
        let (path, place) = (Path::new(&file.path), self.path.join(&file.path));
        let is_in_the_way = |folder: &Path| {
            self.path.join(folder).symlink_metadata().is_ok_and(|found| !found.is_dir())
        };
        if place.exists() || path.ancestors().any(is_in_the_way) {
            return Ok(false);
        }
        self.state.lent.push(file.clone());
        self.save_state()?;
        self.exclude(&[path.into()])?;
        fs_err::create_dir_all(place.parent().unwrap_or(&self.path))?;
        Ok(fs_err::write(place, &file.text).map(|()| true)?)
    }

    /// One that the agent has changed is its work, and stays.
    pub(super) fn take_back_lent(&mut self) -> Result<()> {
        for File { path, text } in std::mem::take(&mut self.state.lent) {
            let (place, excludes) = (self.path.join(&path), self.git_file("info/exclude")?);
            if self.is_direct(&place)
                && fs_err::read(&place).is_ok_and(|found| found == text.as_bytes())
            {
                remove(&place)?;
            }
            if let Ok(patterns) = fs_err::read(&excludes) {
                let line = [b"\n", ignore_pattern(OsStr::new(&path)).as_bytes(), b"\n"].concat();
                fs_err::write(excludes, patterns.replacen(line, "", 1))?;
            }
            self.save_state()?;
        }
        Ok(())
    }
}
