//! Hears what people say of issues that have a blocker, and of those in hand.

use std::collections::HashMap;
use std::time::Instant;

use towpath_registry::Point;
use towpath_runtime::contract::issues::{IssueState, Summary};
use towpath_runtime::contract::workflow::{Action, Event};

use super::Coordinator;
use super::watch::PERSON_POLLS;
use crate::case::{Case, unheard};
use crate::forge::Forge;
use crate::ledger::{Ledger, Phase, Record};
use crate::tracker::Tracker;
use crate::{ErrorKind, Result};

/// For each issue, its activity when it was last read, and when that was.
#[derive(Default)]
pub(super) struct Listened(HashMap<String, (Option<String>, Instant)>);

impl Coordinator<'_> {
    /// Puts each new remark on a blocked issue before the workflow. Returns whether any issue is free again.
    pub(super) fn listen<'i>(
        &self,
        listened: &mut Listened,
        ledger: &Ledger,
        issues: impl Iterator<Item = &'i Summary>,
    ) -> Result<bool> {
        let (interval, mut is_freed) =
            (self.project.seconds("dev.afk.poll_s") * PERSON_POLLS, false);
        for issue in
            issues.filter(|issue| issue.blocker.is_some() && issue.state == IssueState::Open)
        {
            let record = (issue.activity.is_some() || self.rules.is_some())
                .then(|| ledger.load(&issue.id))
                .transpose()?
                .flatten();
            // Another machine may have opened one.
            let has_pull = record.as_ref().map_or(self.rules.is_some(), |record| {
                record.published.as_ref().is_some_and(|own| own.pull.is_some())
            });
            let is_due = match listened.0.get(&issue.id) {
                Some((activity, at)) => {
                    *activity != issue.activity || (has_pull && at.elapsed() > interval)
                }
                None => issue.activity.is_some() || has_pull,
            };
            if !is_due {
                continue;
            }
            match self
                .is_addressed(ledger, &issue.id, record)
                .and_then(|is_so| Ok(is_so && self.hear(&issue.id)?))
            {
                Ok(is_free) => is_freed |= is_free,
                Err(error) if error.is_one_issues() => {
                    tracing::warn!("issue {}: {error}", issue.id)
                }
                Err(error) if error.kind == ErrorKind::Stopped => return Err(error),
                Err(error) => {
                    tracing::debug!("issue {} cannot be heard for now: {error}", issue.id);
                    continue;
                }
            }
            listened.0.insert(issue.id.clone(), (issue.activity.clone(), Instant::now()));
        }
        Ok(is_freed)
    }

    /// Whether a remark may be new. Only the claim's memo knows for sure, and a claim costs writes.
    fn is_addressed(&self, ledger: &Ledger, id: &String, record: Option<Record>) -> Result<bool> {
        let issue = Tracker::new(self.project, ledger).impatient().read(id)?;
        let Some(mut record) = record else {
            let branch = Some(crate::key::branch(id, &issue.summary.title));
            let mut guess =
                Record { branch, published: Some(Default::default()), ..Record::default() };
            self.glance(&mut guess)?;
            let last = issue.comments.last();
            return Ok(last.is_some_and(|comment| comment.author.is_some())
                || guess
                    .remarks
                    .iter()
                    .any(|remark| last.is_none_or(|note| remark.at >= note.at)));
        };
        self.glance(&mut record)?;
        Ok(!unheard(&issue, &record).is_empty())
    }

    /// Looks at an issue's pull request, and sits out no outage.
    fn glance(&self, record: &mut Record) -> Result<()> {
        match (&self.rules, Forge::configured(self.project)?) {
            (Some(rules), Some(forge)) => forge.impatient().pull_of(record, rules).map(drop),
            _ => Ok(()),
        }
    }

    fn hear(&self, id: &String) -> Result<bool> {
        let Some(mut case) = Case::take(self.project, id, self.stop)? else { return Ok(false) };
        case.with_claim(false, |case| {
            case.refresh()?;
            self.pull_of(&mut case.record)?;
            if case.issue.summary.blocker.is_none() || unheard(&case.issue, &case.record).is_empty()
            {
                return Ok(false);
            }
            case.complete(Event::Addressed)?;
            case.settle()?;
            let is_free = case.issue.summary.blocker.is_none();
            if is_free {
                (case.record.phase, case.record.step) =
                    (Phase::Queued, "taken up again, after a comment".into());
                case.note(&case.record.step)?;
            }
            Ok(is_free)
        })
    }

    /// Whether somebody has said a thing of an issue in hand that must not wait for its next turn.
    pub(super) fn is_interrupted(&self, id: &String) -> Result<bool> {
        let ledger = Ledger::open(self.project)?;
        // Any other action is soon over, or looks for itself.
        let is_at_work = |record: &Record| {
            matches!(record.actions.front(), Some((_, Action::Round(_) | Action::Gate)))
        };
        let Some(mut record) = ledger.load(id)?.filter(is_at_work) else { return Ok(false) };
        let issue = Tracker::new(self.project, &ledger).impatient().read(id)?;
        self.glance(&mut record)?;
        for heard in unheard(&issue, &record) {
            if self
                .project
                .runtime
                .workflow(self.project.slot(Point::Workflow)?)?
                .interrupts(&heard.remark)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
