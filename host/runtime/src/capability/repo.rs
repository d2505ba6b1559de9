use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use crate::contract::errors::Error;
use crate::contract::repo::{Change, Commit, Entry, Host, Line, LineChanges};
use crate::instance::State;

/// Past this, a diff is still right, though not the shortest.
const DIFF_EFFORT: Duration = Duration::from_secs(1);

impl Host for State {
    fn changes(&mut self, base: String, head: String) -> Result<Vec<Change>, Error> {
        self.surroundings.objects.changes(&base, &head)
    }

    fn diff(&mut self, base: String, head: String, path: String) -> Result<LineChanges, Error> {
        let old = self.surroundings.objects.read(&base, &path)?.unwrap_or_default();
        let new = self.surroundings.objects.read(&head, &path)?.unwrap_or_default();
        let mut changes = LineChanges { added: Vec::new(), removed: Vec::new() };
        if old.contains(&0) || new.contains(&0) {
            return Ok(changes);
        }
        let (old, new) = (String::from_utf8_lossy(&old), String::from_utf8_lossy(&new));
        for change in
            TextDiff::configure().timeout(DIFF_EFFORT).diff_lines(&*old, &*new).iter_all_changes()
        {
            let (side, index) = match change.tag() {
                ChangeTag::Insert => (&mut changes.added, change.new_index()),
                ChangeTag::Delete => (&mut changes.removed, change.old_index()),
                ChangeTag::Equal => continue,
            };
            let text = change.value().trim_end_matches(['\r', '\n']).to_owned();
            side.push(Line { number: index.unwrap_or_default() as u32 + 1, text });
        }
        Ok(changes)
    }

    fn read(&mut self, commit: String, path: String) -> Result<Option<Vec<u8>>, Error> {
        self.surroundings.objects.read(&commit, &path)
    }

    fn entries(&mut self, commit: String, folder: String) -> Result<Vec<Entry>, Error> {
        self.surroundings.objects.entries(&commit, &folder)
    }

    fn history(&mut self, commit: String, limit: u32) -> Result<Vec<Commit>, Error> {
        self.surroundings.objects.history(&commit, limit)
    }
}
