//! Paths as users and manifests write them: `/PATH`, `~/PATH`, `$NAME/PATH` and `${NAME:-DEFAULT}/PATH`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::workspace::Environment;
use crate::{Error, Project, Result};

/// Each variable moves what is usually in this folder of the home.
const MOVABLE: [(&str, &str); 4] = [
    (".cache", "XDG_CACHE_HOME"),
    (".config", "XDG_CONFIG_HOME"),
    (".local/share", "XDG_DATA_HOME"),
    (".local/state", "XDG_STATE_HOME"),
];

/// Reads them by these variables.
pub(super) struct Places<'a>(pub &'a Environment);

impl Places<'_> {
    /// Leaves out each whose variable is not set.
    pub fn all(&self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<PathBuf> {
        texts.into_iter().filter_map(|text| self.expand(text.as_ref())).collect()
    }

    pub fn configured(&self, project: &Project, setting: &str) -> Result<Vec<PathBuf>> {
        let entries: Vec<String> = project.get(setting);
        entries
            .iter()
            .filter_map(|entry| self.checked(project, setting, entry).transpose())
            .collect()
    }

    pub fn checked(
        &self,
        project: &Project,
        setting: &str,
        entry: &str,
    ) -> Result<Option<PathBuf>> {
        let entry = entry.trim();
        if (entry == "~" || entry.starts_with(['/', '$']) || entry.starts_with("~/"))
            && !entry.contains('*')
        {
            return Ok(self.expand(entry));
        }
        let error = Error::usage(format!("`{entry}` in `plugins.{setting}` is not a whole path"))
            .with_hint("start it with `/`, `~/` or `$NAME`, and use no wildcard: a folder stands for all that it holds");
        Err(project.settings().place(setting).into_iter().fold(error, Error::during))
    }

    fn expand(&self, text: &str) -> Option<PathBuf> {
        let (start, rest) = match text.strip_prefix("${") {
            Some(braced) => braced.split_once('}')?,
            None => text.split_at(text.find('/').unwrap_or(text.len())),
        };
        let rest = Path::new(rest.trim_start_matches('/'));
        let moved = || {
            MOVABLE.iter().find_map(|(usual, name)| {
                Some(self.variable(name)?.join(rest.strip_prefix(usual).ok()?))
            })
        };
        let path = match start.split_once(":-") {
            Some((name, default)) => {
                self.variable(name).or_else(|| self.expand(default))?.join(rest)
            }
            None if start.is_empty() => Path::new("/").join(rest),
            None if start == "~" => moved().or_else(|| Some(self.variable("HOME")?.join(rest)))?,
            None => self.variable(start.trim_start_matches('$'))?.join(rest),
        };
        // Without any `/` at its end, which a file's path may not have.
        Some(path.components().collect())
    }

    fn variable(&self, name: &str) -> Option<PathBuf> {
        self.0.0.get(OsStr::new(name)).map(PathBuf::from).filter(|path| path.is_absolute())
    }
}

/// A command cannot make the folder that it may write in. If we cannot either, it meets that itself.
pub(super) fn make(folder: &Path) {
    let _ = std::fs::create_dir_all(folder);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_follows_the_variables_that_move_it() {
        let set = [("HOME", "/h"), ("XDG_CACHE_HOME", "/c"), ("KEY", "/k.pem"), ("NEAR", "here")];
        let environment = Environment(set.map(|(name, value)| (name.into(), value.into())).into());
        let texts = [
            "~",
            "~/.cache/a",
            "~/.cachet",
            "/x/",
            "$KEY",
            "$NONE/a",
            "$NEAR",
            "${NONE:-~/.t}/a",
            "${KEY:-/no}",
        ];
        let paths = Places(&environment).all(texts);
        let paths: Vec<_> = paths.iter().map(|path| path.to_str().unwrap()).collect();
        assert_eq!(paths, ["/h", "/c/a", "/h/.cachet", "/x", "/k.pem", "/h/.t/a", "/k.pem"]);
    }
}
