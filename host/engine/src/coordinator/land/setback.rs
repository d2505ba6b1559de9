//! Tells the workflow why a change cannot land.

use towpath_runtime::contract::landing::Setback;
use towpath_runtime::contract::pulls::Check;
use towpath_runtime::contract::verdicts::Judgement;
use towpath_runtime::contract::workflow::{Event, GateReport};

use super::{Flow, Landing};
use crate::forge::Forge;
use crate::verdicts::{in_words, own_failure};
use crate::{Error, Result, workspace};

/// Of a matrix that fails everywhere, these logs say enough.
const MAX_LOGS: usize = 5;

impl Landing<'_, '_> {
    pub(super) fn hand_back(&mut self, setback: Setback) -> Result<Flow> {
        let trunk = self.run.trunk.destination();
        Forge::take_back(self.run.project, &mut self.case.record)?;
        self.case.record.pending = None;
        let event = match setback {
            Setback::Conflict(paths) => {
                self.case.note(format!("it conflicts with {trunk} in {}", paths.join(", ")))?;
                Event::Conflicted(paths)
            }
            Setback::Failed(judgements) => Event::FailedMerged(judgements),
            Setback::Refused(words) => {
                return Err(Error::fault(format!("{trunk} refused the push: {words}")));
            }
            Setback::FailedChecks(checks) => {
                self.failed(&checks, "it failed on the pull request")?
            }
            Setback::Ejected(ejection) => {
                let how = format!(
                    "the merge queue, which tests it merged with {trunk}, gave it back: {}",
                    ejection.reason
                );
                self.failed(&ejection.failed, &how)?
            }
            Setback::Behind => {
                Event::Outdated(format!("the forge wants it to have the tip of {trunk}"))
            }
            Setback::Stuck(why) => Event::Stuck(why),
        };
        self.done(event)
    }

    fn failed(&mut self, checks: &[Check], how: &str) -> Result<Event> {
        let (forge, mask) =
            (Forge::required(self.run.project)?, workspace::secrets(self.run.project)?.into_mask());
        let mut judgements = Vec::new();
        for (at, check) in checks.iter().enumerate() {
            let log = if at < MAX_LOGS {
                forge.call(|forge| forge.log_of(check))?
            } else {
                String::new()
            };
            let detail = mask.apply(format!("{}\n{log}", check.summary).trim());
            let said = mask.apply(&check.summary).split_whitespace().collect::<Vec<_>>().join(" ");
            let summary =
                if said.is_empty() { how.to_owned() } else { format!("{how}: {said:.200}") };
            judgements.push(Judgement { gate: check.name.clone(), ..own_failure(summary, detail) });
        }
        if judgements.is_empty() {
            judgements.push(Judgement {
                gate: "merge queue".into(),
                ..own_failure(how.to_owned(), how.to_owned())
            });
        }
        judgements.iter().try_for_each(|judgement| self.case.note(in_words(judgement)))?;
        let base = self.case.record.work.as_ref().map_or(&self.tip, |work| &work.base).clone();
        Ok(Event::FailedChecks(GateReport {
            commit: self.head.clone(),
            base,
            judgements,
            over_budget: None,
        }))
    }
}
