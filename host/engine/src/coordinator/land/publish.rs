//! The issue's branch on origin, and its pull request.

use towpath_runtime::contract::forge::Proposal;
use towpath_runtime::contract::landing::Publish;
use towpath_runtime::contract::workflow::Event;

use super::{Coordinator, Flow, Landing};
use crate::case::Case;
use crate::forge::Forge;
use crate::git::{IssueRefs, Swapped, with_retries};
use crate::key::{branch, is_branch};
use crate::ledger::{Published, Work};
use crate::{Error, Result};

impl Landing<'_, '_> {
    pub(super) fn publish(&mut self, words: &Publish) -> Result<Flow> {
        let (project, forge, head) =
            (self.run.project, Forge::required(self.run.project)?, self.head.clone());
        if std::mem::replace(&mut self.has_published, true) {
            return Err(self.refuse("publish the same commit twice"));
        }
        let (branch, is_first) = (self.case.branch(), self.case.record.published.is_none());
        self.case.record.published.get_or_insert_default();
        self.case.step("publishing")?;
        self.case.check_claim()?;
        if is_first {
            // Another tool may have opened one.
            self.run.pull_of(&mut self.case.record).map(|pull| self.pull = pull)?;
        }
        if let Some(theirs) = self.push_branch(&branch)? {
            let why = format!("somebody pushed {theirs:.12} to {branch}");
            project.repository().update_refs(&[format!(
                "update {} {theirs}",
                IssueRefs::of(self.case.id()).saved(&theirs)
            )])?;
            Forge::take_back(project, &mut self.case.record)?;
            self.case.note(&why)?;
            (self.case.record.incoming, self.case.record.pending) = (Some(theirs), None);
            return self.done(Event::Outdated(why));
        }
        let number = match self.published().pull {
            Some(number) => number,
            None => {
                let closes = (!self.case.is_untracked && forge.is_the_tracker()?)
                    .then(|| self.case.id().clone());
                let (base, title, body) =
                    (self.run.trunk.name.clone(), words.title.clone(), words.body.clone());
                let proposal = Proposal { branch, head: head.clone(), base, title, body, closes };
                let number = forge.call(|forge| forge.open(&proposal))?;
                self.published().pull = Some(number);
                self.case.note(format!("opened pull request #{number}"))?;
                self.case.save().map(|()| number)?
            }
        };
        forge.call(|forge| forge.show_evidence(number, &head, &words.evidence))?;
        self.published().shown = Some(head);
        self.case.step("landing").map(|()| Flow::Again)
    }

    pub(super) fn published(&mut self) -> &mut Published {
        self.case.record.published.get_or_insert_default()
    }

    /// Overwrites only what we pushed ourselves. If the branch has another's commit, it returns that.
    fn push_branch(&mut self, branch: &str) -> Result<Option<String>> {
        let (run, repository, name) =
            (self.run, self.run.project.repository(), format!("refs/heads/{branch}"));
        let there = with_retries(run.stop, || repository.origins_commit(&name))?;
        if let Some(there) =
            there.clone().filter(|there| self.published().head.as_ref() != Some(there))
            && !repository.is_ancestor(&there, &self.head)?
        {
            return Ok(Some(there));
        }
        if there.as_ref() != Some(&self.head) {
            self.published().is_handed_over |= self.pull.as_ref().is_some_and(|pull| pull.queued);
            Forge::take_back(run.project, &mut self.case.record)?;
            let pushed = with_retries(run.stop, || {
                repository.push_large_files(&self.head, run.stop)?;
                repository.swap(&name, there.as_deref(), Some(&self.head))
            });
            match pushed? {
                Swapped::Done => {}
                Swapped::Lost => return self.push_branch(branch),
                Swapped::Refused(words) => {
                    return Err(Error::fault(format!("origin refused {branch}: {words}")));
                }
            }
        }
        let head = Some(self.head.clone());
        if self.published().head != head {
            self.published().head = head;
            self.published().forgive();
            self.case.record.pending = None;
        }
        self.case.save().map(|()| None)
    }
}

impl Coordinator<'_> {
    /// Starts from the commits that another tool, or a person, has pushed for the issue.
    pub(in crate::coordinator) fn adopt_branch(
        &self,
        case: &mut Case<'_>,
        tip: &str,
    ) -> Result<()> {
        let (repository, start) =
            (self.project.repository(), format!("refs/heads/{}-", branch(case.id(), "")));
        for [name, head, ..] in with_retries(self.stop, || repository.origins_refs(&start))? {
            let name = name.trim_start_matches("refs/heads/");
            if let Some(base) =
                repository.merge_base(tip, &head)?.filter(|base| *base != head && is_branch(name))
            {
                repository
                    .update_refs(&[format!("update {} {head}", IssueRefs::of(case.id()).head())])?;
                case.record.published =
                    Some(Published { head: Some(head.clone()), ..Published::default() });
                case.record.work = Some(Work { base, head, snapshot: None });
                (case.record.sealed, case.record.branch) =
                    (case.record.work.clone(), Some(name.to_owned()));
                case.note(format!("carrying on from {name} on origin"))?;
                return case.save();
            }
        }
        Ok(())
    }
}
