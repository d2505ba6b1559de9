//! The issue's branch on origin, and its pull request.

use towpath_runtime::contract::forge::Proposal;
use towpath_runtime::contract::landing::Publish;
use towpath_runtime::contract::pulls::Gesture;
use towpath_runtime::contract::workflow::Event;

use super::{Coordinator, Flow, Landing};
use crate::case::Case;
use crate::forge::Forge;
use crate::git::{IssueRefs, Swapped, with_retries};
use crate::key::{branch, is_branch_of};
use crate::ledger::{Published, Work};
use crate::{Error, Result};

impl Landing<'_, '_> {
    pub(super) fn publish(&mut self, words: &Publish) -> Result<Flow> {
        if let Flow::Done = self.show(words, false)? {
            return Ok(Flow::Done);
        }
        if let (Some(number), true) = (self.published().pull, self.published().is_draft) {
            Forge::required(self.run.project)?
                .call(|forge| forge.act(number, "ready", &Gesture::MarkReady))?;
            self.published().is_draft = false;
            self.case.note(format!("pull request #{number} is out of draft"))?;
        }
        self.published().shown = Some(self.head.clone());
        self.case.step("landing").map(|()| Flow::Again)
    }

    /// Pushes the branch, and has its pull request show the evidence.
    pub(super) fn show(&mut self, words: &Publish, is_draft: bool) -> Result<Flow> {
        let (forge, head) = (Forge::required(self.run.project)?, self.head.clone());
        if std::mem::replace(&mut self.has_published, true) {
            return Err(self.refuse("publish the same commit twice"));
        }
        let branch = self.case.branch();
        self.case.record.published.get_or_insert_default();
        self.case.step("publishing")?;
        self.case.check_claim()?;
        if let Some(theirs) = self.push_branch(&branch)? {
            return self.take_in(&branch, theirs);
        }
        let Publish { title, body, evidence, .. } = words.clone();
        if let Some(number) = self.published().pull {
            forge.call(|forge| forge.show_evidence(number, &head, &evidence))?;
        } else {
            let is_tracked = !self.case.is_untracked && forge.is_the_tracker()?;
            let (base, closes) =
                (self.run.trunk.name.clone(), is_tracked.then(|| self.case.id().clone()));
            let proposal =
                Proposal { branch, head, trunk: base, title, body, evidence, closes, is_draft };
            self.published().is_draft = is_draft;
            self.case.save()?;
            let number = forge.call(|forge| forge.open(&proposal))?;
            self.published().pull = Some(number);
            let how = if is_draft { ", as a draft" } else { "" };
            self.case.note(format!("opened pull request #{number}{how}"))?;
        }
        Ok(Flow::Again)
    }

    /// Merges what somebody added to the branch. If they rewrote it, what they took out must stay out.
    fn take_in(&mut self, branch: &str, theirs: String) -> Result<Flow> {
        let (repository, refs) = (self.run.project.repository(), IssueRefs::of(self.case.id()));
        repository.set_ref(&refs.saved(&theirs), &theirs)?;
        Forge::take_back(self.run.project, &mut self.case.record)?;
        self.case.record.pending = None;
        let why = if self.is_rewrite(&theirs) {
            if self.case.record.by_hand {
                let why = format!(
                    "somebody rewrote {branch} as {theirs:.12}, and your commits do not build on that"
                );
                return self.done(Event::Stuck(why));
            }
            let Some(base) = repository.merge_base(&self.tip, &theirs)? else {
                return self
                    .done(Event::Stuck(format!("{branch} shares no history with the trunk")));
            };
            crate::workspace::retire(self.case)?;
            start_from(self.case, base, theirs.clone())?;
            let kept = refs.saved(&self.head);
            format!("somebody rewrote {branch} as {theirs:.12}, which replaces the work in {kept}")
        } else {
            self.case.record.incoming = Some(theirs.clone());
            self.published().taken_in = Some(theirs.clone());
            format!("somebody pushed {theirs:.12} to {branch}")
        };
        self.case.note(&why)?;
        self.done(Event::Outdated(why))
    }

    /// What the branch last had, of all that our head builds on or may overwrite.
    fn last_shared(&mut self) -> Option<String> {
        let Published { head, taken_in, .. } = self.published().clone();
        taken_in.filter(|theirs| self.run.holds(&self.head, theirs)).or(head)
    }

    /// Whether a commit on the branch undoes some of that, and our head does not build on it.
    fn is_rewrite(&mut self, there: &str) -> bool {
        let (run, Some(ours)) = (self.run, self.last_shared()) else { return false };
        let is_taken_in = run.holds(&self.head, there) && !run.holds(&ours, there);
        there != self.head && !run.holds(there, &ours) && !is_taken_in
    }

    pub(super) fn published(&mut self) -> &mut Published {
        self.case.record.published.get_or_insert_default()
    }

    /// Overwrites only what we pushed ourselves. If the branch has another's commit, it returns that.
    fn push_branch(&mut self, branch: &str) -> Result<Option<String>> {
        let (run, repository, name) =
            (self.run, self.run.project.repository(), format!("refs/heads/{branch}"));
        let there = with_retries(run.stop, || repository.origins_commit(&name))?;
        if there.is_some() && self.pull.is_none() {
            // Another tool may have opened one, and queued it.
            self.pull = run.pull_of(&mut self.case.record)?;
        }
        if let Some(there) =
            there.clone().filter(|there| self.last_shared().as_ref() != Some(there))
            && (self.is_rewrite(&there) || !repository.is_ancestor(&there, &self.head)?)
        {
            return Ok(Some(there));
        }
        if there.as_ref() != Some(&self.head) {
            self.published().is_handed_over |=
                self.pull.as_ref().is_some_and(|pull| pull.is_queued);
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
        self.published().taken_in = None;
        if self.published().head != head {
            (self.published().head, self.published().since) = (head, None);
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
        let repository = self.project.repository();
        let mut found = with_retries(self.stop, || repository.origins_refs("refs/heads/afk/"))?;
        // One that names a worker is of an older form.
        found.sort_by_key(|[name, ..]| name.matches('/').count());
        for [name, head, ..] in found {
            let name = name.trim_start_matches("refs/heads/");
            if !is_branch_of(name, case.id()) || case.record.formers_branch.as_deref() == Some(name)
            {
                continue;
            }
            if Some(repository.committed_at(&head)?) < case.issue.summary.created_at {
                // It was made for another issue with this id. Ours must not have its name.
                if name == branch(case.id(), &case.issue.summary.title) {
                    case.record.formers_branch = Some(name.to_owned());
                    case.save()?;
                }
            } else if let Some(base) =
                repository.merge_base(tip, &head)?.filter(|base| *base != head)
            {
                start_from(case, base, head)?;
                case.record.branch = Some(name.to_owned());
                case.record.is_branch_adopted = true;
                case.note(format!("carrying on from {name} on origin"))?;
                return case.save();
            }
        }
        Ok(())
    }
}

/// Makes a commit that the issue's branch on origin has into its work.
fn start_from(case: &mut Case<'_>, base: String, head: String) -> Result<()> {
    let pin = format!("update {} {head}", IssueRefs::of(case.id()).head());
    case.project.repository().update_refs(&[pin])?;
    let (record, work) = (&mut case.record, Work { base, head, snapshot: None });
    let published = record.published.get_or_insert_default();
    (published.head, published.taken_in) = (Some(work.head.clone()), None);
    (record.sealed, record.work, record.incoming) = (Some(work.clone()), Some(work), None);
    Ok(())
}
