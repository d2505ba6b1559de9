//! Shows a change as a draft, while only its reviews are left to judge it.

use towpath_registry::Point;
use towpath_runtime::contract::landing::Change;

use super::{Coordinator, Landing};
use crate::case::Case;
use crate::ledger::Pass;
use crate::{ErrorKind, Result};

impl<'c> Coordinator<'c> {
    /// The gating goes on afterwards, with a draft or without.
    pub(in crate::coordinator) fn draft(&self, case: &mut Case<'c>) -> Result<()> {
        if let Some(checked) = case.record.checked.clone() {
            match self.publish_draft(case, checked) {
                Err(error) if error.kind == ErrorKind::Fault => {
                    case.note(format!("warning: no draft is shown: {error}"))?
                }
                published => published?,
            }
        }
        case.record.wants_draft = false;
        case.save()
    }

    fn publish_draft(&self, case: &mut Case<'c>, Pass { head, evidence, .. }: Pass) -> Result<()> {
        let tip = self.trunk.tip(self.stop)?;
        self.check_base(case, &tip)?;
        let change =
            Change { evidence, ..self.change(&case.issue.summary, &case.record, None, &tip)? };
        let Some(words) =
            self.project.runtime.landing(self.project.slot(Point::Landing)?)?.draft(&change)?
        else {
            return Ok(());
        };
        case.branch();
        case.record.published.get_or_insert_default();
        let pull = self.pull_of(&mut case.record)?;
        // One that has left draft is given no commit that its reviews have not passed.
        if pull.as_ref().is_some_and(|pull| !pull.is_draft || self.has_ended(pull)) {
            return Ok(());
        }
        Landing { pull, ..Landing::new(self, case, head, tip) }.show(&words, true).map(drop)
    }
}
