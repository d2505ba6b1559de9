//! RedSkills' claim comments. Its workers see our claims by them, and we see theirs.
//!
//! Among towpath's own machines the ref decides, so they share one comment for each issue.

use std::collections::HashMap;

use serde_json::json;
use towpath_sdk::Result;

use crate::Api;
use crate::claim::Terms;
use crate::model::Event;
use crate::people::may_write_markers;
use crate::thread::Thread;

const START: &str = "<!-- afk:claim v1 ";
/// RedSkills wants twelve hex digits for a host, and an id like its workers'.
const OWN_WORKER: &str = "000000000000:wTOWP";

pub fn is_claim(comment: &str) -> bool {
    comment.trim_start().starts_with(START)
}

fn field<'a>(comment: &'a str, name: &str) -> Option<&'a str> {
    let fields = comment.trim_start().strip_prefix(START)?.split("-->").next()?;
    fields.split_whitespace().find_map(|field| field.strip_prefix(name)?.strip_prefix('='))
}

/// Each worker's newest marker.
pub struct Markers<'a, A: Api> {
    thread: &'a Thread<A>,
    terms: &'a Terms,
    newest: HashMap<&'a str, &'a Event>,
}

impl<'a, A: Api> Markers<'a, A> {
    pub fn of(thread: &'a Thread<A>, terms: &'a Terms) -> Result<Self> {
        let mut newest = HashMap::new();
        for event in thread.events()? {
            if let Some(worker) = event.comment().and_then(|body| field(body, "worker"))
                && may_write_markers::<A>(&event.actor)?
            {
                newest.insert(worker, event);
            }
        }
        Ok(Self { thread, terms, newest })
    }

    /// A heartbeat edits the comment, so the forge dates it, and its own `ts` is not needed.
    fn is_live(&self, marker: &Event) -> bool {
        contends(marker) && self.thread.now <= self.terms.end(marker.updated_at)
    }

    pub fn has_rival(&self) -> bool {
        self.newest.iter().any(|(worker, marker)| *worker != OWN_WORKER && self.is_live(marker))
    }

    pub fn is_ours_live(&self) -> bool {
        self.newest.get(OWN_WORKER).is_some_and(|marker| self.is_live(marker))
    }

    /// Makes our marker a fresh claim. Returns whether it had to be written.
    pub fn assert(&self) -> Result<bool> {
        let is_fresh =
            |own: &&Event| contends(own) && !self.terms.is_due(own.updated_at, self.thread.now);
        if self.newest.get(OWN_WORKER).is_some_and(is_fresh) {
            return Ok(false);
        }
        self.write("kind=claim", "towpath took this issue.").map(|()| true)
    }

    pub fn concede(&self, reason: &str) -> Result<()> {
        if !self.newest.get(OWN_WORKER).is_some_and(|own| contends(own)) {
            return Ok(());
        }
        self.write(&format!("kind=concede reason={reason}"), "towpath has let go of this issue.")
    }

    fn write(&self, kind: &str, words: &str) -> Result<()> {
        let now = self.thread.now;
        let body = json!({ "body": format!("{START}worker={OWN_WORKER} {kind} runner=towpath ts={now} -->\n{words}") });
        match self.newest.get(OWN_WORKER) {
            Some(own) => A::write("PATCH", &format!("/issues/comments/{}", own.id), &body),
            None => A::write("POST", &self.thread.path("/comments"), &body),
        }
        .map(drop)
    }
}

fn contends(marker: &Event) -> bool {
    marker.comment().and_then(|body| field(body, "kind")) != Some("concede")
}
