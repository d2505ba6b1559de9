//! Calls to the configured tracker.

mod copy;

use std::cell::Cell;

use towpath_registry::Point;
use towpath_runtime::contract::issues::{Amendment, Issue, IssueState, Memo, Summary};
use towpath_runtime::contract::tracker::{Draft, Lease, Problem};
use towpath_runtime::{PluginError, Tracker as Plugin};

pub(crate) use self::copy::untracked;
use self::copy::{amend_copy, local_lease};
use crate::ledger::{Ledger, Phase};
use crate::lock::FileLock;
use crate::memo::Carried;
use crate::{Error, ErrorKind, Project, Result, Stop};

pub(crate) struct Tracker<'a> {
    project: &'a Project,
    ledger: &'a Ledger,
    may_wait: bool,
}

impl<'a> Tracker<'a> {
    pub fn new(project: &'a Project, ledger: &'a Ledger) -> Self {
        Self { project, ledger, may_wait: true }
    }

    /// The same, but it does not sit out an outage or a rate limit.
    pub fn impatient(self) -> Self {
        Self { may_wait: false, ..self }
    }

    /// Whether other machines may work on this issue too. A demand is this ledger's alone.
    pub fn shares(&self, id: &str) -> Result<bool> {
        Ok(self.project.is_shared()? && !self.ledger.is_untracked(id)?)
    }

    /// Makes a call that is safe to repeat, again if the tracker says that it may work then.
    fn call<T>(
        &self,
        call: impl Fn(&mut Plugin) -> std::result::Result<T, PluginError>,
    ) -> Result<T> {
        let package = self.project.slot(Point::Tracker)?;
        self.project.persist(self.may_wait, || call(&mut self.project.runtime.tracker(package)?))
    }

    /// A local tracker's writes go one at a time, so that it may read, change and write. A shared
    /// one is slower, and must cope with other writers anyway, so only one issue's writes do.
    fn write_lock(&self, id: &str) -> Result<FileLock> {
        let folder = if self.project.is_shared()? {
            self.project.issue_folder(id)
        } else {
            self.project.state_folder()
        };
        FileLock::take(&folder.join("tracker.lock"), &Stop::default())
    }

    /// Makes a write with the record as it is now. It is read under the lock, so no older one can follow it.
    fn write_with_memo<T>(
        &self,
        id: &str,
        call: impl Fn(&mut Plugin, Option<&Memo>) -> std::result::Result<T, PluginError>,
    ) -> Result<T> {
        let _turn = self.write_lock(id)?;
        let memo = if self.project.is_shared()? { Carried::memo(self.ledger, id)? } else { None };
        self.call(|plugin| call(plugin, memo.as_ref()))
    }

    fn write<T>(
        &self,
        id: &str,
        call: impl Fn(&mut Plugin) -> std::result::Result<T, PluginError>,
    ) -> Result<T> {
        let _turn = self.write_lock(id)?;
        self.call(call)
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
        let issue = self.on_demand(id, |issue| issue.clone())?;
        let mut issue = issue.map_or_else(|| self.call(|plugin| plugin.read(id)), Ok)?;
        // Only a shared tracker keeps memos, so for any other the ledger says what waits.
        // There a closed issue cannot be claimed, and would wait for ever.
        if !self.shares(id)?
            && issue.summary.state != IssueState::Closed
            && self.ledger.load(id)?.is_some_and(|record| record.phase == Phase::Pending)
        {
            issue.summary.pending = Carried::memo(self.ledger, id)?;
        }
        Ok(issue)
    }

    /// What waits for the forge, and no listing says so.
    pub fn unlisted_pending(&self) -> Result<Vec<Summary>> {
        let mut pending = Vec::new();
        for id in self.ledger.pending()? {
            match (!self.shares(&id)?).then(|| self.read(&id)) {
                Some(Err(error)) if error.is_one_issues() => {}
                issue => pending.extend(issue.transpose()?.map(|issue| issue.summary)),
            }
        }
        Ok(pending)
    }

    pub fn create(&self, draft: &Draft) -> Result<String> {
        let _turn = self.write_lock("new")?;
        let mut plugin = self.project.runtime.tracker(self.project.slot(Point::Tracker)?)?;
        Ok(plugin.create(draft, &self.used_ids(draft)?)?)
    }

    /// What a new issue may not be called, or it would take the copy, the spend and the dependants of one that was lost.
    fn used_ids(&self, draft: &Draft) -> Result<Vec<String>> {
        if draft.id.is_some() || self.project.is_shared()? {
            return Ok(Vec::new());
        }
        self.ledger.copied()
    }

    /// As `create`, and safe to repeat. With `may_exist`, or after a failure, it first looks for the same words.
    pub fn create_once(&self, draft: &Draft, may_exist: bool) -> Result<String> {
        // A tracker may escape or drop other characters.
        let letters =
            |text: &str| text.replace("&lt;", "").replace(|c: char| !c.is_alphanumeric(), "");
        let (may_exist, used) = (Cell::new(may_exist), self.used_ids(draft)?);
        self.write("new", |plugin| {
            let mut cursor = may_exist.replace(true).then_some(None::<String>);
            while let Some(from) = cursor {
                let page = plugin.list(false, from.as_deref())?;
                for twin in
                    page.issues.iter().filter(|own| letters(&own.title) == letters(&draft.title))
                {
                    if letters(&plugin.read(&twin.id)?.body) == letters(&draft.body) {
                        return Ok(twin.id.clone());
                    }
                }
                cursor = page.next.map(Some);
            }
            plugin.create(draft, &used)
        })
    }

    pub fn acknowledge(&self, id: &String, comment: &str) -> Result<()> {
        self.write(id, |plugin| plugin.acknowledge(id, comment))
    }

    pub fn claim(&self, id: &String, token: &str) -> Result<Option<Lease>> {
        let won = self.on_demand(id, |issue| {
            let closed = issue.summary.state == IssueState::Closed;
            if !closed {
                issue.summary.state = IssueState::Claimed;
            }
            local_lease(!closed)
        });
        won?.map_or_else(|| self.write(id, |plugin| plugin.claim(id, token)), Ok)
    }

    pub fn renew(&self, id: &String, token: &str) -> Result<Option<Lease>> {
        let held =
            self.on_demand(id, |issue| local_lease(issue.summary.state == IssueState::Claimed))?;
        held.map_or_else(
            || self.write_with_memo(id, |plugin, memo| plugin.renew(id, token, memo)),
            Ok,
        )
    }

    pub fn release(&self, id: &String, token: &str) -> Result<()> {
        if !self.shares(id)? {
            return self.release_without_memo(id, Some(token));
        }
        self.write_with_memo(id, |plugin, memo| plugin.release(id, Some(token), memo))
    }

    /// With no token, it frees the issue whoever holds it.
    pub fn release_without_memo(&self, id: &String, token: Option<&str>) -> Result<()> {
        let released = self.on_demand(id, |issue| {
            if issue.summary.state == IssueState::Claimed {
                issue.summary.state = IssueState::Open;
            }
        });
        released?.map_or_else(|| self.write(id, |plugin| plugin.release(id, token, None)), Ok)
    }

    pub fn amend(&self, id: &String, key: &str, amendment: &Amendment) -> Result<()> {
        let amended = self.on_demand(id, |issue| amend_copy(issue, amendment))?;
        amended.map_or_else(
            || {
                self.write(id, |plugin| plugin.amend(id, key, amendment))
                    .and_then(|()| self.on_copy(id, |issue| amend_copy(issue, amendment)))
            },
            Ok,
        )
    }

    pub fn close(&self, id: &String, is_closed: bool) -> Result<()> {
        let close = |issue: &mut Issue| issue.summary.state = IssueState::Closed;
        let closed = self.on_demand(id, close)?;
        closed.map_or_else(
            || {
                self.write(id, |plugin| plugin.close(id, is_closed))
                    .and_then(|()| self.on_copy(id, close))
            },
            Ok,
        )
    }
}

/// Treats an issue that no longer exists as dealt with.
pub(crate) fn unless_gone(written: Result<()>) -> Result<()> {
    written.or_else(|error| if error.kind == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
