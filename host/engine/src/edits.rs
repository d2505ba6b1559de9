//! Changes to the user's files, which are gathered and shown before any is made.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use towpath_registry::{is_within_checkout, write_atomically};

use crate::confinement::users_path;
use crate::{Error, Result};

const MAX_FILE_BYTES: u64 = 16 << 20;

pub(crate) struct Edits {
    root: PathBuf,
    /// By real path, as two names may lead to one file.
    files: BTreeMap<PathBuf, Change>,
}

struct Change {
    name: String,
    before: Option<Vec<u8>>,
    after: Option<Vec<u8>>,
}

/// Whether a file's name is in the user's home, and not relative to the checkout.
pub(crate) fn is_personal(name: &str) -> bool {
    name.starts_with(['~', '$'])
}

impl Edits {
    pub fn new(root: &Path) -> Self {
        Self { root: root.canonicalize().unwrap_or(root.to_owned()), files: BTreeMap::new() }
    }

    /// What a repository holds must not lead us to write outside it.
    fn place(&self, name: &str) -> Result<PathBuf> {
        let path = if is_personal(name) { users_path(name) } else { Some(self.root.join(name)) };
        let path = path
            .filter(|_| is_within_checkout(name))
            .ok_or_else(|| Error::fault(format!("{name} is no place for a file of ours")))?;
        if path.ancestors().any(|own| own.is_symlink() && !own.exists()) {
            return Err(Error::usage(format!("a link on the way to {name} leads nowhere"))
                .with_hint("make what it names, or remove it"));
        }
        let real = path
            .ancestors()
            .find_map(|own| Some(own.canonicalize().ok()?.join(path.strip_prefix(own).ok()?)));
        let real: PathBuf = real.unwrap_or(path).components().collect();
        let within = real.strip_prefix(&self.root).ok().and_then(Path::to_str);
        if !is_personal(name) && !within.is_some_and(is_within_checkout) {
            return Err(Error::usage(format!("{name} leads out of the checkout, by a link"))
                .with_hint("make it a file or a folder of its own"));
        }
        Ok(real)
    }

    /// As it will be.
    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let place = self.place(name)?;
        self.files.get(&place).map_or_else(|| read(&place), |change| Ok(change.after.clone()))
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        let text = self.read(name)?.map(String::from_utf8).transpose();
        text.map_err(|_| {
            Error::usage(format!("{} is not UTF-8 text", self.shown(name)))
                .with_hint("save it as UTF-8")
        })
    }

    /// With no contents, the file is removed.
    pub fn write(&mut self, name: &str, after: Option<Vec<u8>>) -> Result<()> {
        let place = self.place(name)?;
        let before =
            self.files.remove(&place).map_or_else(|| read(&place), |old| Ok(old.before))?;
        if before != after {
            self.files.insert(place, Change { name: self.shown(name), before, after });
        }
        Ok(())
    }

    pub fn shown(&self, name: &str) -> String {
        users_path(name)
            .filter(|_| name.starts_with('$'))
            .map_or(name.into(), |path| path.display().to_string())
    }

    /// Keeps `lines` between two marks, and the rest of the file as it is.
    pub fn block(&mut self, name: &str, lines: &str) -> Result<()> {
        let mark = |word: &str| {
            if name.ends_with(".md") {
                format!("<!-- towpath:{word} -->")
            } else {
                format!("# towpath:{word}")
            }
        };
        let (begin, end, text) = (mark("begin"), mark("end"), self.text(name)?.unwrap_or_default());
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let block = format!("{begin}\n{}\n{end}", lines.trim_end()).replace('\n', newline);
        let text = match (&lines_of(&text, &begin)[..], &lines_of(&text, &end)[..]) {
            (&[from], &[to]) if from < to => {
                let to = to + end.len();
                let is_current = text[from..to].lines().eq(block.lines());
                if is_current { text } else { [&text[..from], &block, &text[to..]].concat() }
            }
            ([], []) if text.is_empty() => block + newline,
            ([], []) => [
                text.as_str(),
                if text.ends_with('\n') { "" } else { newline },
                newline,
                block.as_str(),
                newline,
            ]
            .concat(),
            _ => {
                return Err(Error::usage(format!(
                    "{name} must have one line `{begin}` and, after it, one line `{end}`"
                ))
                .with_hint(
                    "leave one of each, with none of your own text between them; or remove all",
                ));
            }
        };
        self.write(name, Some(text.into_bytes()))
    }

    pub fn names(&self) -> Vec<String> {
        self.files.values().map(|change| change.name.clone()).collect()
    }

    /// Of the files that are `wanted`, by name.
    pub fn diff(&self, wanted: impl Fn(&str) -> bool) -> String {
        let text = |bytes: &Option<Vec<u8>>| {
            String::from_utf8_lossy(bytes.as_deref().unwrap_or_default()).into_owned()
        };
        let changes = self.files.values().filter(|change| wanted(&change.name));
        changes
            .map(|change| diff(&change.name, &text(&change.before), &text(&change.after)))
            .collect()
    }

    /// Makes none if any of the files has changed meanwhile.
    pub fn apply(&self) -> Result<()> {
        for (place, change) in &self.files {
            if read(place)? != change.before {
                return Err(Error::usage(format!(
                    "{} changed meanwhile, so nothing was written",
                    change.name
                ))
                .with_hint("run this again"));
            }
        }
        for (place, change) in &self.files {
            let Some(contents) = &change.after else {
                fs_err::remove_file(place)?;
                // Only a folder that is empty can be removed this way.
                let folders = place
                    .ancestors()
                    .skip(1)
                    .take_while(|folder| folder.starts_with(&self.root) && *folder != self.root);
                let _ = folders.into_iter().try_for_each(std::fs::remove_dir);
                continue;
            };
            write_atomically(place, contents)?;
            if contents.starts_with(b"#!") {
                fs_err::set_permissions(place, std::fs::Permissions::from_mode(0o755))?;
            }
        }
        Ok(())
    }
}

/// Where `mark` stands on a line of its own. One in a sentence is the user's text.
fn lines_of(text: &str, mark: &str) -> Vec<usize> {
    let (mut start, mut found) = (0, Vec::new());
    for line in text.split_inclusive('\n') {
        if line.trim_start_matches('\u{feff}').trim() == mark {
            found.extend(line.find(mark).map(|at| start + at));
        }
        start += line.len();
    }
    found
}

pub(crate) fn diff(name: &str, before: &str, after: &str) -> String {
    similar::TextDiff::from_lines(before, after).unified_diff().header(name, name).to_string()
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    match fs_err::File::open(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        file => file?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?,
    };
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Error::usage(format!(
            "{} is larger than {MAX_FILE_BYTES} bytes",
            path.display()
        )));
    }
    Ok(Some(bytes))
}
