//! Reads a repository's commits, trees and blobs. It touches no ref, index or working file.

use std::path::PathBuf;

use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::diff::tree::recorder;
use gix::objs::tree::{EntryKind as GitKind, EntryMode};
use gix::objs::{FindExt, FindHeader};

use crate::contract::errors::{Error, ErrorKind};
use crate::contract::repo::{Change, ChangeKind, Commit, Entry, EntryKind};

const MAX_BLOB_BYTES: u64 = 16 << 20;

type Result<T> = std::result::Result<T, Error>;

/// One repository's object database.
pub struct Objects {
    folder: PathBuf,
}

impl Objects {
    /// The database in a git directory's `objects` folder.
    pub fn at(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Opens the database afresh, since other processes add and repack objects.
    fn open(&self, commit: &str) -> Result<Reader> {
        let database = gix::odb::at(&self.folder, parse(commit)?.kind()).map_err(unreadable)?;
        Ok(Reader { database })
    }

    /// The id of a commit's tree.
    pub fn tree(&self, commit: &str) -> Result<String> {
        Ok(self.open(commit)?.tree(commit)?.to_string())
    }

    /// The ids of a commit's parents.
    pub fn parents(&self, commit: &str) -> Result<Vec<String>> {
        let mut buffer = Vec::new();
        let parsed = self
            .open(commit)?
            .database
            .find_commit(&parse(commit)?, &mut buffer)
            .map_err(unreadable)?;
        Ok(parsed.parents().map(|parent| parent.to_string()).collect())
    }

    /// Every path that differs between two commits, sorted.
    pub fn changes(&self, base: &str, head: &str) -> Result<Vec<Change>> {
        let reader = self.open(base)?;
        let (database, mut old, mut new) = (&reader.database, Vec::new(), Vec::new());
        let old = database.find_tree_iter(&reader.tree(base)?, &mut old).map_err(unreadable)?;
        let new = database.find_tree_iter(&reader.tree(head)?, &mut new).map_err(unreadable)?;
        let mut recorder = gix::diff::tree::Recorder::default();
        gix::diff::tree(old, new, gix::diff::tree::State::default(), database, &mut recorder)
            .map_err(unreadable)?;
        let changes = recorder.records.into_iter().map(|record| match record {
            recorder::Change::Addition { path, entry_mode, .. } => {
                (path, ChangeKind::Added, entry_mode)
            }
            recorder::Change::Deletion { path, entry_mode, .. } => {
                (path, ChangeKind::Deleted, entry_mode)
            }
            recorder::Change::Modification { path, entry_mode, .. } => {
                (path, ChangeKind::Modified, entry_mode)
            }
        });
        let mut changes: Vec<Change> = changes
            .filter(|(_, _, mode)| !mode.is_tree())
            .map(|(path, kind, mode)| Change {
                path: path.to_str_lossy().into_owned(),
                kind,
                entry: kind_of(mode),
            })
            .collect();
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    /// A file's bytes, or `None` if the commit has no file there.
    pub fn read(&self, commit: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let reader = self.open(commit)?;
        let Some((id, EntryKind::File | EntryKind::Link)) = reader.find(commit, path)? else {
            return Ok(None);
        };
        if reader
            .database
            .try_header(&id)
            .map_err(unreadable)?
            .is_some_and(|header| header.size > MAX_BLOB_BYTES)
        {
            return Err(Error::new(
                ErrorKind::Invalid,
                format!("`{path}` is larger than {MAX_BLOB_BYTES} bytes"),
            ));
        }
        Ok(Some(reader.database.find_blob(&id, &mut Vec::new()).map_err(unreadable)?.data.to_vec()))
    }

    /// The blob of each path that is a file in a commit.
    pub(crate) fn blobs(&self, commit: &str, paths: &[String]) -> Result<Vec<Option<ObjectId>>> {
        let reader = self.open(commit)?;
        let blob = |path: &String| {
            Ok(reader
                .find(commit, path)?
                .and_then(|(id, kind)| (kind == EntryKind::File).then_some(id)))
        };
        paths.iter().map(blob).collect()
    }

    /// The names in a folder of a commit.
    pub fn entries(&self, commit: &str, folder: &str) -> Result<Vec<Entry>> {
        let reader = self.open(commit)?;
        match reader.find(commit, folder)? {
            Some((id, EntryKind::Folder)) => {
                Ok(reader.list(id)?.into_iter().map(|(entry, _)| entry).collect())
            }
            _ => Ok(Vec::new()),
        }
    }

    /// A commit and its first parents, as far as a shallow clone has them.
    pub(crate) fn history(&self, commit: &str, limit: u32) -> Result<Vec<Commit>> {
        let (reader, mut buffer) = (self.open(commit)?, Vec::new());
        let (mut history, mut next) = (Vec::new(), Some(parse(commit)?));
        while let Some(id) = next.filter(|_| history.len() < limit as usize) {
            let parsed = reader.database.find_commit(&id, &mut buffer).map_err(unreadable)?;
            history.push(Commit {
                id: id.to_string(),
                subject: parsed.message().summary().to_string(),
                is_merge: parsed.parents().nth(1).is_some(),
            });
            next = parsed
                .parents()
                .next()
                .filter(|parent| gix::objs::Exists::exists(&reader.database, parent));
        }
        Ok(history)
    }
}

struct Reader {
    database: gix::odb::Handle,
}

impl Reader {
    fn tree(&self, commit: &str) -> Result<ObjectId> {
        Ok(self.database.find_commit(&parse(commit)?, &mut Vec::new()).map_err(unreadable)?.tree())
    }

    fn list(&self, tree: ObjectId) -> Result<Vec<(Entry, ObjectId)>> {
        let mut buffer = Vec::new();
        let entries =
            self.database.find_tree(&tree, &mut buffer).map_err(unreadable)?.entries.into_iter();
        let named = entries.map(|entry| {
            (
                Entry {
                    name: entry.filename.to_str_lossy().into_owned(),
                    kind: kind_of(entry.mode),
                },
                entry.oid.to_owned(),
            )
        });
        Ok(named.collect())
    }

    fn find(&self, commit: &str, path: &str) -> Result<Option<(ObjectId, EntryKind)>> {
        let mut found = Some((self.tree(commit)?, EntryKind::Folder));
        for name in path.split('/').filter(|name| !name.is_empty()) {
            let Some((folder, EntryKind::Folder)) = found else {
                return Ok(None);
            };
            found = self
                .list(folder)?
                .into_iter()
                .find(|(entry, _)| entry.name == name)
                .map(|(entry, id)| (id, entry.kind));
        }
        Ok(found)
    }
}

fn kind_of(mode: EntryMode) -> EntryKind {
    match mode.kind() {
        GitKind::Tree => EntryKind::Folder,
        GitKind::Blob | GitKind::BlobExecutable => EntryKind::File,
        GitKind::Link => EntryKind::Link,
        GitKind::Commit => EntryKind::Submodule,
    }
}

fn parse(commit: &str) -> Result<ObjectId> {
    ObjectId::from_hex(commit.as_bytes())
        .map_err(|_| Error::new(ErrorKind::Invalid, format!("`{commit}` is not a full commit id")))
}

pub(crate) fn unreadable(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Environment, format!("cannot read the repository's objects: {error}"))
}
