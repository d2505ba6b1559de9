//! The specs of a checkout or of a commit.

use serde_json::Value;
use towpath_sdk::repo::{self, EntryKind};
use towpath_sdk::{Error, ErrorKind, Result, files};
use towpath_specs::{HOMES, id_at};

use crate::yaml;

pub const PLANNED: &str = "planned";
pub const ACTIVE: &str = "active";
pub const DONE: &str = "done";
const MAX_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// The caller's, as its files are now.
    Checkout,
    Commit(&'a str),
}

pub struct Tree<'a> {
    place: Place<'a>,
    pub home: &'static str,
    /// By state, and then by name.
    pub specs: Vec<Spec>,
}

pub struct Spec {
    /// Empty if its file's name starts with none.
    pub id: String,
    pub label: String,
    pub state: &'static str,
    pub path: String,
}

impl<'a> Tree<'a> {
    pub fn read(place: Place<'a>) -> Result<Self> {
        let mut tree = Self { place, home: HOMES[0], specs: Vec::new() };
        if tree.list(&format!("{}/specs", tree.home), true)?.is_empty() {
            tree.home = HOMES[1];
        }
        for state in [PLANNED, ACTIVE, DONE] {
            let folder = format!("{}/specs/{state}", tree.home);
            for name in tree.list(&folder, false)? {
                let Some((stem, "yaml" | "yml")) =
                    name.rsplit_once('.').filter(|_| !name.starts_with('.'))
                else {
                    continue;
                };
                let id = id_at(stem).unwrap_or_default();
                let label = stem[id.len()..].trim_start_matches('-').to_owned();
                tree.specs.push(Spec {
                    id: id.to_lowercase(),
                    label,
                    state,
                    path: format!("{folder}/{name}"),
                });
            }
        }
        Ok(tree)
    }

    /// The names of a folder's files, or of its folders. One that is not there has none.
    fn list(&self, folder: &str, of_folders: bool) -> Result<Vec<String>> {
        match self.place {
            Place::Checkout => Ok(unless_absent(if of_folders {
                files::folders(folder)
            } else {
                files::names(folder)
            })?
            .unwrap_or_default()),
            Place::Commit(commit) => {
                let entries = repo::entries(commit, folder)?.into_iter();
                Ok(entries
                    .filter(|entry| (entry.kind == EntryKind::Folder) == of_folders)
                    .map(|entry| entry.name)
                    .collect())
            }
        }
    }

    /// As it is saved, with any BOM and its own line ends.
    pub fn text(&self, path: &str) -> Result<Option<String>> {
        let bytes = match self.place {
            Place::Checkout => unless_absent(files::read(path, MAX_BYTES))?,
            Place::Commit(commit) => repo::read(commit, path)?,
        };
        let not_text =
            |_| Error::invalid(format!("{path} is not UTF-8 text")).with_hint("save it as UTF-8");
        bytes.map(String::from_utf8).transpose().map_err(not_text)
    }

    pub fn document(&self, path: &str) -> Result<Value> {
        let text = self.text(path)?.unwrap_or_default();
        yaml::parse(text.trim_start_matches('\u{feff}'))
            .map_err(|why| Error::invalid(format!("{path} is not YAML: {why}")))
    }

    pub fn get(&self, id: &str) -> Option<&Spec> {
        self.specs.iter().find(|spec| spec.id == id)
    }

    /// The one spec that goes by this id, label or file, or by the end of its id.
    pub fn find(&self, typed: &str) -> Result<&Spec> {
        let name = typed.trim().rsplit('/').next().unwrap_or_default().to_lowercase();
        let is_named = |spec: &&Spec| match id_at(&name) {
            Some(id) => spec.id == id,
            None => spec.label == name || spec.id.ends_with(&format!("-{name}")),
        };
        match self.specs.iter().filter(is_named).collect::<Vec<_>>().as_slice() {
            [one] => Ok(one),
            [] => Err(Error::new(ErrorKind::NotFound, format!("there is no spec `{typed}`"))
                .with_hint("`towpath spec list` shows them")),
            several => {
                let paths: Vec<&str> = several.iter().map(|spec| spec.path.as_str()).collect();
                Err(Error::invalid(format!("`{typed}` could be {}", paths.join(" or ")))
                    .with_hint("give its whole id; of two files with one id, remove one"))
            }
        }
    }

    pub fn decisions_of(&self, id: &str) -> String {
        format!("{}/decisions/{id}.yaml", self.home)
    }

    /// Every file that may point to a spec's.
    pub fn pointing_files(&self) -> Result<Vec<String>> {
        let mut paths: Vec<String> = self.specs.iter().map(|spec| spec.path.clone()).collect();
        let (decisions, contexts) =
            (format!("{}/decisions", self.home), format!("{}/contexts", HOMES[0]));
        paths.extend(
            self.list(&decisions, false)?
                .iter()
                .filter(|name| name.ends_with(".yaml"))
                .map(|name| format!("{decisions}/{name}")),
        );
        paths.extend(
            self.list(&contexts, true)?
                .iter()
                .map(|name| format!("{contexts}/{name}/context.yaml")),
        );
        Ok(paths)
    }

    /// The ids that a spec requires, or else what stands in their place.
    pub fn required_by(&self, spec: &Spec) -> Result<Vec<String>> {
        let document = self.document(&spec.path)?;
        let named =
            yaml::items(&document["requires"]).iter().map(|item| yaml::words(item).to_lowercase());
        Ok(named.map(|text| id_at(&text).map_or(text.clone(), str::to_owned)).collect())
    }

    /// The first spec that this one requires, and that is not done.
    pub fn awaited_by(&self, spec: &Spec) -> Result<Vec<String>> {
        Ok(self
            .required_by(spec)?
            .into_iter()
            .filter(|id| self.get(id).is_none_or(|other| other.state != DONE))
            .collect())
    }
}

fn unless_absent<T>(read: Result<T>) -> Result<Option<T>> {
    read.map(Some)
        .or_else(|error| if error.kind == ErrorKind::NotFound { Ok(None) } else { Err(error) })
}
