//! Lets the lifecycle plugins stop, filter and reorder a pick from the queue.

use std::collections::{HashMap, HashSet};

use towpath_runtime::contract::issues::Summary;
use towpath_runtime::contract::lifecycle::{Point, Step};

use super::Coordinator;
use crate::{ErrorKind, Result};

#[derive(Default)]
pub(super) struct Pick {
    is_vetoed: bool,
    /// What they were last shown, and what they made of it.
    offered: Vec<String>,
    chosen: Vec<String>,
}

impl Coordinator<'_> {
    pub(super) fn before_pick(&self, pick: &mut Pick) -> Result<()> {
        if self.is_exclusive {
            return Ok(());
        }
        pick.is_vetoed = match self.project.tell(Step::PrePick, self.stop) {
            Err(error) if error.kind == ErrorKind::Vetoed => {
                tracing::warn!("no issue is taken: {error}");
                true
            }
            answer => answer.map(|_| false)?,
        };
        Ok(())
    }

    /// Those of `ready` to take, first to last.
    pub(super) fn after_pick(
        &self,
        pick: &mut Pick,
        ready: Vec<String>,
        issues: &[Summary],
    ) -> Result<Vec<String>> {
        if pick.is_vetoed {
            return Ok(Vec::new());
        }
        if self.is_exclusive || ready.is_empty() || !self.project.is_watched(Point::PostPick) {
            return Ok(ready);
        }
        if ready != pick.offered {
            let by_id: HashMap<&String, &Summary> =
                issues.iter().map(|issue| (&issue.id, issue)).collect();
            let shown = ready.iter().filter_map(|id| by_id.get(id).copied().cloned()).collect();
            let wanted = self.project.tell(Step::PostPick(shown), self.stop)?.issues;
            let mut unchosen: HashSet<&String> = ready.iter().collect();
            pick.chosen = wanted.unwrap_or_else(|| ready.clone());
            pick.chosen.retain(|id| unchosen.remove(id));
            pick.offered = ready;
        }
        Ok(pick.chosen.clone())
    }
}
