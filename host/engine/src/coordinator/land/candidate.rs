//! Builds and gates a merge onto the trunk's tip, and pushes it.

use towpath_runtime::contract::landing::CandidateState;

use super::Landing;
use crate::Result;
use crate::gates::passes;
use crate::git::{Merged, Pushed};
use crate::worker::nothing_to_land;

pub(super) struct Built {
    /// None if it has conflicts.
    pub commit: Option<String>,
    pub state: CandidateState,
}

impl Landing<'_, '_> {
    pub(super) fn build(&mut self, message: &str) -> Result<()> {
        let (project, objects) = (self.run.project, self.run.project.objects());
        let message = crate::forge::defused(project, &[message.to_owned()])?.concat();
        let commit = match project.repository().merge(objects, &self.tip, &self.head, &message)? {
            Merged::Commit(commit) => commit,
            Merged::Conflict(paths) => {
                self.built = Some(Built { commit: None, state: CandidateState::Conflict(paths) });
                return Ok(());
            }
        };
        let tree = objects.tree(&commit)?;
        if tree == objects.tree(&self.tip)? {
            return Err(nothing_to_land(project));
        }
        let known = self.case.record.passed.as_ref().and_then(|pass| pass.merged_tree.as_ref());
        let mut state = CandidateState::Passed;
        if tree != objects.tree(&self.head)? && known != Some(&tree) {
            self.case.save()?;
            let judgements =
                self.run.in_worker(self.case, self.tip.clone(), Some(commit.clone()))?;
            if !passes(&judgements) {
                state = CandidateState::Failed(judgements);
            }
            self.case.step("landing")?;
        }
        if let (CandidateState::Passed, Some(pass)) = (&state, &mut self.case.record.passed) {
            pass.merged_tree = Some(tree);
        }
        self.built = Some(Built { commit: Some(commit), state });
        Ok(())
    }

    /// The candidate, if it passed.
    pub(super) fn passed_candidate(&self, verb: &str) -> Result<String> {
        match &self.built {
            Some(Built { commit: Some(commit), state: CandidateState::Passed }) => {
                Ok(commit.clone())
            }
            _ => Err(self.refuse(&format!("{verb} a tree that did not pass"))),
        }
    }

    pub(super) fn push(&mut self) -> Result<()> {
        let (run, commit) = (self.run, self.passed_candidate("push")?);
        self.built = None;
        self.case.record.pushing = Some(commit.clone());
        self.case.ledger.durably(|| self.case.save())?;
        let fence = self.case.check_claim()?.fence;
        match run.trunk.advance(&self.tip, &commit, fence.as_ref(), run.stop)? {
            Pushed::Landed => (self.tip, self.is_merged) = (commit, true),
            Pushed::Refused(words) => {
                self.built = Some(Built { commit: None, state: CandidateState::Refused(words) })
            }
            Pushed::Overtaken => {
                self.tip = run.trunk.tip(run.stop)?;
                self.is_merged = run.project.repository().is_ancestor(&self.head, &self.tip)?;
            }
        }
        Ok(())
    }
}
