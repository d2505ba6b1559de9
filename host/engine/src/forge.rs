//! Calls to the configured forge.

use towpath_registry::{Package, Point};
use towpath_runtime::contract::forge::{MergeAnswer, MergeRequest};
use towpath_runtime::contract::pulls::{PullRequest, PullState, Remark, Rules};
use towpath_runtime::{Forge as Plugin, PluginError};

use crate::case::name_of;
use crate::ledger::Record;
use crate::{Error, ErrorKind, Project, Result};

pub(crate) struct Forge<'a> {
    project: &'a Project,
    package: &'a Package,
    may_wait: bool,
}

impl<'a> Forge<'a> {
    pub fn configured(project: &'a Project) -> Result<Option<Self>> {
        Ok(project.slots(Point::Forge)?.first().map(|package| Self {
            project,
            package,
            may_wait: true,
        }))
    }

    /// The same, but it does not sit out an outage or a rate limit.
    pub fn impatient(self) -> Self {
        Self { may_wait: false, ..self }
    }

    /// For a step that only makes sense with one.
    pub fn required(project: &'a Project) -> Result<Self> {
        Self::configured(project)?.ok_or_else(|| {
            Error::fault("it has a pull request, or needs one, and there is no forge")
                .with_hint("set `plugins.dev.forge`")
        })
    }

    /// Whether it is the tracker too, and so knows the tracker's ids.
    pub fn is_the_tracker(&self) -> Result<bool> {
        Ok(self.project.slot(Point::Tracker)?.digest == self.package.digest)
    }

    /// Makes a call that is safe to repeat.
    pub fn call<T>(
        &self,
        call: impl Fn(&mut Plugin) -> std::result::Result<T, PluginError>,
    ) -> Result<T> {
        self.project.persist(self.may_wait, || call(&mut self.project.runtime.forge(self.package)?))
    }

    /// Asks once. Where no answer comes, the merge may have been made, so the caller must look again.
    pub fn merge(&self, request: &MergeRequest) -> Result<MergeAnswer> {
        match self.project.runtime.forge(self.package)?.merge(request) {
            Err(error)
                if error.kind()
                    == Some(towpath_runtime::contract::errors::ErrorKind::Transient) =>
            {
                Ok(MergeAnswer::NotYet(error.to_string()))
            }
            answer => Ok(answer?),
        }
    }

    /// An issue's pull request as it is now, if it has one. One that a crash hid is found again.
    pub fn pull_of(&self, record: &mut Record, rules: &Rules) -> Result<Option<PullRequest>> {
        let (Some(published), Some(branch)) = (&mut record.published, &record.branch) else {
            return Ok(None);
        };
        if published.pull.is_none() {
            let found = self.call(|forge| forge.find(branch, &self.project.trunk_name()))?;
            // One that ended with other commits is from an earlier life of the issue.
            let heads = [published.head.as_ref(), record.passed.as_ref().map(|pass| &pass.head)];
            let is_ours = |found: &towpath_runtime::contract::forge::Found| {
                let is_revived = published.may_revive && Some(found.number) == published.dismissed;
                found.state == PullState::Open
                    || (is_revived && matches!(found.state, PullState::Merged(_)))
                    || (heads.contains(&Some(&found.head))
                        && Some(found.number) > published.dismissed)
            };
            published.pull = found.filter(is_ours).map(|found| found.number);
        }
        let Some(number) = published.pull else { return Ok(None) };
        let seen = match self.call(|forge| forge.look(number, rules)) {
            Err(error) if error.kind == ErrorKind::NotFound => None,
            seen => Some(seen?),
        };
        let is_ours = |pull: &PullRequest| {
            pull.branch == *branch || published.last_known() == Some(&pull.head)
        };
        let Some(pull) = seen.filter(is_ours) else {
            // It was deleted, or is in another repository, so the next landing opens another.
            published.dismiss(false);
            return Ok(None);
        };
        let is_new = |remark: &&Remark| !record.heard.contains(&name_of(remark, true));
        record.remarks = pull.remarks.iter().filter(is_new).cloned().collect();
        Ok(Some(pull))
    }

    /// Keeps the forge from merging an issue's pull request later, if we had asked it to.
    pub fn take_back(project: &'a Project, record: &mut Record) -> Result<()> {
        if let Some(published) =
            record.published.as_mut().filter(|published| published.is_handed_over)
        {
            if let Some(number) = published.pull {
                let Some(forge) = Self::configured(project)? else {
                    tracing::warn!(
                        "pull request #{number} may still be merged until you close it: there is no forge to take it back from"
                    );
                    return Ok(());
                };
                match forge.call(|forge| forge.take_back(number)) {
                    Ok(true) => published.ejections_before = None,
                    taken => crate::tracker::unless_gone(taken.map(drop)).map_err(|error| {
                        error.during(format_args!(
                            "pull request #{number} may still be merged until you close it"
                        ))
                    })?,
                }
            }
            published.is_handed_over = false;
        }
        Ok(())
    }
}

/// Commit messages that will have no effect on the forge, if there is one.
pub(crate) fn defused(project: &Project, messages: &[String]) -> Result<Vec<String>> {
    Forge::configured(project)?
        .map_or_else(|| Ok(messages.to_vec()), |forge| forge.call(|forge| forge.defuse(messages)))
}
