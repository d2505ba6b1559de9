//! The tracker's open issues, as the workflow orders them.

use std::collections::HashSet;

use towpath_registry::Point;
use towpath_runtime::contract::issues::{IssueState, Summary};
use towpath_runtime::contract::tracker::Problem;
use towpath_runtime::contract::workflow::{Queue, Schedule, Selection};

use crate::tracker::Tracker;
use crate::{Error, ErrorKind, Project, Result};

/// A workflow that has not got all it needs after this many plans never will.
const MAX_PLANS: usize = 8;

/// Each costs a few requests.
const VETTED: usize = 20;

pub(crate) struct Plan {
    /// Open and claimed issues.
    pub issues: Vec<Summary>,
    /// Closed issues, if they were asked for.
    pub closed: Vec<Summary>,
    /// Issues that wait for the forge. It may have closed them.
    pub pending: Vec<Summary>,
    pub problems: Vec<Problem>,
    pub schedule: Schedule,
}

impl Plan {
    /// Reads the queue, adds the given demands, and asks the workflow what to make of it.
    pub fn make(
        project: &Project,
        tracker: &Tracker<'_>,
        selection: Selection,
        demands: &[String],
        include_closed: bool,
    ) -> Result<Self> {
        let (mut listed, problems) = tracker.list(include_closed)?;
        for id in demands {
            listed.push(tracker.read(id)?.summary);
        }
        for issue in tracker.unlisted_pending()? {
            listed.retain(|other| other.id != issue.id);
            listed.push(issue);
        }
        let mut plan = Self::of(project, tracker, listed, problems, selection)?;
        plan.closed.retain(|_| include_closed);
        Ok(plan)
    }

    /// Reads the first few that look ready, as a shared tracker's listing does not say what is withheld.
    pub fn vetted(
        mut self,
        project: &Project,
        tracker: &Tracker<'_>,
        selection: Selection,
    ) -> Result<Self> {
        if !project.is_shared()? {
            return Ok(self);
        }
        for id in self.schedule.order.iter().take(VETTED) {
            match (tracker.read(id), self.issues.iter_mut().find(|issue| issue.id == *id)) {
                (Ok(read), Some(listed)) => *listed = read.summary,
                (Err(error), _) if !error.is_one_issues() => return Err(error),
                _ => {}
            }
        }
        Self::of(project, tracker, [self.issues, self.closed].concat(), self.problems, selection)
    }

    /// Plans these issues, and any others that the workflow asks about.
    pub fn of(
        project: &Project,
        tracker: &Tracker<'_>,
        listed: Vec<Summary>,
        problems: Vec<Problem>,
        selection: Selection,
    ) -> Result<Self> {
        let pending = listed.iter().filter(|issue| issue.pending.is_some()).cloned().collect();
        let (closed, issues): (Vec<_>, Vec<_>) =
            listed.into_iter().partition(|issue| issue.state == IssueState::Closed);
        let mut queue = Queue {
            issues,
            unreadable: problems.iter().map(|problem| problem.id.clone()).collect(),
            closed: closed.iter().map(|issue| issue.id.clone()).collect(),
            missing: Vec::new(),
            selection,
        };
        let package = project.slot(Point::Workflow)?;
        for plans in 0..MAX_PLANS {
            let mut schedule = project.runtime.workflow(package)?.plan(&queue)?;
            if schedule.unknown.is_empty() {
                let open = queue
                    .issues
                    .iter()
                    .filter(|issue| issue.state == IssueState::Open && issue.pending.is_none());
                let open: HashSet<&String> = open.map(|issue| &issue.id).collect();
                schedule.order.retain(|id| open.contains(id));
                return Ok(Self { issues: queue.issues, closed, pending, problems, schedule });
            }
            if plans == MAX_PLANS / 2 {
                // A long chain of dependencies would take a plan for each link.
                let known: HashSet<String> =
                    queue.issues.iter().map(|issue| issue.id.clone()).collect();
                queue.issues.extend(
                    tracker.list(false)?.0.into_iter().filter(|issue| !known.contains(&issue.id)),
                );
                continue;
            }
            for id in schedule.unknown {
                match tracker.read(&id) {
                    Ok(issue) if issue.summary.state == IssueState::Closed => queue.closed.push(id),
                    // It was filed, or it moved, while we listed.
                    Ok(issue) if issue.summary.id == id => queue.issues.push(issue.summary),
                    Ok(_) => queue.missing.push(id),
                    Err(error) if error.kind == ErrorKind::NotFound => queue.missing.push(id),
                    Err(error) if error.kind == ErrorKind::Fault => queue.unreadable.push(id),
                    Err(error) => return Err(error),
                }
            }
        }
        Err(Error::fault(format!(
            "plugin `{}` keeps asking about more issues",
            package.manifest.name
        )))
    }
}

/// A selection of every issue.
pub(crate) fn everything() -> Selection {
    Selection { issues: Vec::new(), tags: Vec::new() }
}
