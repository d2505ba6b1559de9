//! Calls to the configured tracker, and the stand-in that serves a demand from the ledger.

use std::time::Duration;

use towpath_registry::Point;
use towpath_runtime::contract::errors::ErrorKind as PluginErrorKind;
use towpath_runtime::contract::issues::{
    Amendment, BlockerChange, Comment, Issue, IssueState, Summary,
};
use towpath_runtime::contract::tracker::{Draft, Problem};
use towpath_runtime::{PluginError, Tracker as Plugin};

use crate::ledger::Ledger;
use crate::lock::FileLock;
use crate::{Error, ErrorKind, Project, Result, Stop};

const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(2)];

pub(crate) struct Tracker<'a> {
    project: &'a Project,
    ledger: &'a Ledger,
}

impl<'a> Tracker<'a> {
    pub fn new(project: &'a Project, ledger: &'a Ledger) -> Self {
        Self { project, ledger }
    }

    fn plugin(&self) -> Result<Plugin> {
        Ok(self.project.runtime.tracker(self.project.slot(Point::Tracker)?)?)
    }

    /// Makes a call that is safe to repeat, again if the tracker says that it may work then.
    fn call<T>(
        &self,
        call: impl Fn(&mut Plugin) -> std::result::Result<T, PluginError>,
    ) -> Result<T> {
        for pause in RETRY_PAUSES {
            match call(&mut self.plugin()?) {
                Err(error) if error.kind() == Some(PluginErrorKind::Transient) => {
                    std::thread::sleep(pause)
                }
                settled => return Ok(settled?),
            }
        }
        Ok(call(&mut self.plugin()?)?)
    }

    /// One repository's writes go one at a time, so a tracker may read, change and write.
    fn write_lock(&self) -> Result<FileLock> {
        FileLock::take(&self.project.state_folder().join("tracker.lock"), &Stop::default())
    }

    fn write<T>(
        &self,
        call: impl Fn(&mut Plugin) -> std::result::Result<T, PluginError>,
    ) -> Result<T> {
        let _turn = self.write_lock()?;
        self.call(call)
    }

    /// Applies `change` to the ledger's copy, if the issue is a demand.
    fn on_demand<T>(&self, id: &str, change: impl FnOnce(&mut Issue) -> T) -> Result<Option<T>> {
        if !self.ledger.is_untracked(id)? {
            return Ok(None);
        }
        let mut issue = self
            .ledger
            .copy(id)?
            .ok_or_else(|| Error::new(ErrorKind::NotFound, format!("there is no demand `{id}`")))?;
        let before = issue.clone();
        let outcome = change(&mut issue);
        if issue != before {
            self.ledger.save_copy(&issue)?;
        }
        Ok(Some(outcome))
    }

    /// The tracker's issues, and those that it cannot read. Demands are not among them.
    pub fn list(&self, include_closed: bool) -> Result<(Vec<Summary>, Vec<Problem>)> {
        let limit: usize = self.project.get("dev.limits.open_issues");
        let (issues, problems, is_whole) = self.call(|plugin| {
            let (mut issues, mut problems, mut cursor, mut open) =
                (Vec::new(), Vec::new(), None, 0);
            loop {
                let page = plugin.list(include_closed, cursor.as_deref())?;
                let listed =
                    page.issues.iter().filter(|issue| issue.state != IssueState::Closed).count();
                // Each page but the last counts, so that a tracker cannot page for ever.
                open += (listed + page.problems.len()).max(usize::from(page.next.is_some()));
                issues.extend(page.issues);
                problems.extend(page.problems);
                cursor = page.next;
                if cursor.is_none() || open > limit {
                    return Ok((issues, problems, open <= limit));
                }
            }
        })?;
        if !is_whole {
            return Err(Error::usage(format!("there are more than {limit} open issues"))
                .with_hint("raise `plugins.dev.limits.open_issues`"));
        }
        Ok((issues, problems))
    }

    pub fn read(&self, id: &String) -> Result<Issue> {
        self.on_demand(id, |issue| issue.clone())?
            .map_or_else(|| self.call(|plugin| plugin.read(id)), Ok)
    }

    pub fn create(&self, draft: &Draft) -> Result<String> {
        let _turn = self.write_lock()?;
        Ok(self.plugin()?.create(draft)?)
    }

    pub fn claim(&self, id: &String, token: &str) -> Result<bool> {
        let won = self.on_demand(id, |issue| {
            let is_open = issue.summary.state != IssueState::Closed;
            if is_open {
                issue.summary.state = IssueState::Claimed;
            }
            is_open
        });
        won?.map_or_else(|| self.write(|plugin| plugin.claim(id, token)), Ok)
    }

    pub fn renew(&self, id: &String, token: &str) -> Result<bool> {
        let is_held = self.on_demand(id, |issue| issue.summary.state == IssueState::Claimed)?;
        is_held.map_or_else(|| self.write(|plugin| plugin.renew(id, token)), Ok)
    }

    pub fn release(&self, id: &String, token: Option<&str>) -> Result<()> {
        let released = self.on_demand(id, |issue| {
            if issue.summary.state == IssueState::Claimed {
                issue.summary.state = IssueState::Open;
            }
        });
        released?.map_or_else(|| self.write(|plugin| plugin.release(id, token)), Ok)
    }

    pub fn amend(&self, id: &String, key: &str, amendment: &Amendment) -> Result<()> {
        let amended = self.on_demand(id, |issue| amend_copy(issue, amendment))?;
        amended.map_or_else(|| self.write(|plugin| plugin.amend(id, key, amendment)), Ok)
    }

    pub fn close(&self, id: &String) -> Result<()> {
        let closed = self.on_demand(id, |issue| issue.summary.state = IssueState::Closed)?;
        closed.map_or_else(|| self.write(|plugin| plugin.close(id)), Ok)
    }
}

fn amend_copy(issue: &mut Issue, amendment: &Amendment) {
    let Amendment { add_labels, remove_labels, comment, blocker } = amendment.clone();
    issue
        .summary
        .labels
        .retain(|label| !remove_labels.contains(label) && !add_labels.contains(label));
    issue.summary.labels.extend(add_labels);
    let comment = comment
        .map(|body| Comment { body })
        .filter(|comment| issue.comments.last() != Some(comment));
    issue.comments.extend(comment);
    match blocker {
        BlockerChange::Keep => {}
        BlockerChange::Set(blocker) => issue.summary.blocker = Some(blocker),
        BlockerChange::Clear => issue.summary.blocker = None,
    }
}

/// Treats an issue that no longer exists as dealt with.
pub(crate) fn unless_gone(written: Result<()>) -> Result<()> {
    written.or_else(|error| if error.kind == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
