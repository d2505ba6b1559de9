//! Keeps a change from bringing back commits that were taken off the trunk.

use super::Coordinator;
use crate::case::Case;
use crate::{Error, Result};

impl Coordinator<'_> {
    /// Fails if the work builds on commits that origin's trunk lacks, as after a forced push or a change of `trunk`.
    ///
    /// No gate or approver would see those as part of the change.
    pub(super) fn check_base(&self, case: &Case<'_>, tip: &str) -> Result<()> {
        let repository = self.project.repository();
        // With no origin, the trunk is whatever it has built on.
        let Some(work) = case.record.work.as_ref().filter(|_| repository.origin().is_some()) else {
            return Ok(());
        };
        // Where a shallow clone shows no shared history, nothing can be merged either.
        let fork_with = |tip: &str| -> Result<Option<String>> {
            Ok(repository.merge_base(&work.base, tip)?.filter(|fork| *fork != work.base))
        };
        if fork_with(tip)?.is_none() {
            return Ok(());
        }
        // Another machine may have begun the work on a newer tip than ours.
        let Some(fork) = fork_with(&self.trunk.fresh_tip(self.stop)?)? else { return Ok(()) };
        let (id, trunk) = (case.id(), self.trunk.destination());
        let (base, head) = (&work.base, &work.head);
        let doubt = if repository.git_dir.join("shallow").exists() {
            "this clone is shallow and may be wrong, so first try `git fetch --unshallow` and a plain requeue; "
        } else {
            ""
        };
        Err(Error::fault(format!(
            "it builds on {fork:.10}..{base:.10}, which {trunk} lacks and would get"
        ))
        .with_hint(format!(
            "{doubt}`towpath requeue {id} --fresh` starts over; or rebase {base:.10}..{head:.10} for `towpath retake {id} BRANCH`"
        )))
    }
}
