//! Carries out the landing plugin's steps, and refuses any that would land a tree that did not pass.

use towpath_registry::Point;
use towpath_runtime::contract::landing::{
    Candidate, CandidateState, Change, Merge, Setback, Situation, Step,
};
use towpath_runtime::contract::workflow::{Event, Landed};

use super::Coordinator;
use crate::case::Case;
use crate::gates::{Gates, passes};
use crate::git::{Merged, Pushed};
use crate::ledger::Pass;
use crate::lock::FileLock;
use crate::worker::nothing_to_land;
use crate::{Error, Result};

/// Each push that another overtakes costs two steps.
const MAX_STEPS: usize = 40;

/// A merge onto the trunk's tip.
struct Built {
    /// None if it has conflicts.
    commit: Option<String>,
    state: CandidateState,
}

impl Coordinator<'_> {
    /// Lands the issue's gated commit, or says why it cannot land.
    pub(super) fn land(&self, case: &mut Case<'_>) -> Result<()> {
        let (project, repository) = (self.project, self.project.repository());
        let Some(head) = case.record.work.as_ref().map(|work| work.head.clone()) else {
            return case.complete(Event::Ungated);
        };
        case.step("waiting to land")?;
        let _turn = FileLock::take(&project.state_folder().join("landing.lock"), self.stop)?;
        case.step("landing")?;
        let mut tip = self.trunk.tip(self.stop)?;
        let has_passed = |pass: &Pass| pass.head == head;
        let mut is_merged =
            case.record.passed.as_ref().is_some_and(has_passed) && self.holds(case, &tip, &head)?;
        // Gates that changed since a push cannot undo it.
        if !is_merged
            && case.record.passed
                != Some(Pass {
                    head: head.clone(),
                    gates: Gates::configured(project)?.fingerprint(),
                })
        {
            return case.complete(Event::Ungated);
        }
        let package = project.slot(Point::Landing)?;
        let refuse =
            |what: &str| Error::fault(format!("plugin `{}` may not {what}", package.manifest.name));
        let (id, mut built) = (case.id().clone(), None::<Built>);
        for _ in 0..MAX_STEPS {
            let change = Change {
                issue: id.clone(),
                title: case.issue.summary.title.clone(),
                head: head.clone(),
                merged: is_merged,
            };
            let candidate = built
                .as_ref()
                .map(|built| Candidate { issues: vec![id.clone()], state: built.state.clone() });
            let situation =
                Situation { trunk: self.trunk.name.clone(), changes: vec![change], candidate };
            match project.runtime.landing(package)?.next_step(&situation)? {
                Step::Gate(merges) => match merges.as_slice() {
                    [Merge { issue, message }] if *issue == id => {
                        built = Some(self.build(case, &tip, &head, message)?)
                    }
                    _ => return Err(refuse("merge a change that it was not given")),
                },
                Step::Push => {
                    let Some(Built { commit: Some(commit), state: CandidateState::Passed }) =
                        built.take()
                    else {
                        return Err(refuse("push a tree that did not pass"));
                    };
                    case.check_claim()?;
                    case.record.pushing = Some(commit.clone());
                    case.ledger.durably(|| case.save())?;
                    match self.trunk.advance(&tip, &commit, self.stop)? {
                        Pushed::Landed => (tip, is_merged) = (commit, true),
                        Pushed::Refused(words) => {
                            built =
                                Some(Built { commit: None, state: CandidateState::Refused(words) })
                        }
                        Pushed::Overtaken => {
                            tip = self.trunk.tip(self.stop)?;
                            is_merged = repository.is_ancestor(&head, &tip)?;
                        }
                    }
                }
                Step::HandBack(back) => return self.hand_back(case, back.setback),
                Step::Landed(issue) if issue == id && is_merged => {
                    let commit = self.pushed_commit(case, &tip).unwrap_or(head);
                    return self.landed(case, commit);
                }
                Step::Landed(_) => {
                    return Err(refuse("call a change landed that the trunk does not hold"));
                }
            }
        }
        Err(Error::fault(format!(
            "it did not land in {MAX_STEPS} steps; the trunk may move faster than the gates run"
        )))
    }

    /// Whether the trunk has the change, as it does after a crash that followed the push.
    fn holds(&self, case: &Case<'_>, tip: &str, head: &str) -> Result<bool> {
        let has_moved = case.record.work.as_ref().is_some_and(|work| work.base != tip);
        Ok(has_moved && self.project.repository().is_ancestor(head, tip)?)
    }

    fn build(&self, case: &mut Case<'_>, tip: &str, head: &str, message: &str) -> Result<Built> {
        let objects = self.project.objects();
        let commit = match self.project.repository().merge(objects, tip, head, message)? {
            Merged::Commit(commit) => commit,
            Merged::Conflict(paths) => {
                return Ok(Built { commit: None, state: CandidateState::Conflict(paths) });
            }
        };
        let tree = objects.tree(&commit)?;
        if tree == objects.tree(tip)? {
            return Err(nothing_to_land(self.project));
        }
        let mut state = CandidateState::Passed;
        if tree != objects.tree(head)? {
            let judgements = self.in_worker(case, tip.to_owned(), Some(commit.clone()))?;
            if !passes(&judgements) {
                state = CandidateState::Failed(judgements);
            }
            case.step("landing")?;
        }
        Ok(Built { commit: Some(commit), state })
    }

    fn hand_back(&self, case: &mut Case<'_>, setback: Setback) -> Result<()> {
        let trunk = self.trunk.destination();
        match setback {
            Setback::Conflict(paths) => {
                case.note(format!("it conflicts with {trunk} in {}", paths.join(", ")))?;
                case.complete(Event::Conflicted(paths))
            }
            Setback::Failed(judgements) => case.complete(Event::FailedMerged(judgements)),
            Setback::Refused(words) => {
                Err(Error::fault(format!("{trunk} refused the push: {words}")))
            }
        }
    }

    /// The merge that was last pushed for the issue, if the trunk holds it.
    pub(super) fn pushed_commit(&self, case: &Case<'_>, tip: &str) -> Option<String> {
        // One that never arrived may have been pruned.
        let has_arrived =
            |commit: &String| self.project.repository().is_ancestor(commit, tip).unwrap_or(false);
        case.record.pushing.clone().filter(has_arrived)
    }

    pub(super) fn landed(&self, case: &mut Case<'_>, commit: String) -> Result<()> {
        let branch = self.trunk.destination();
        case.record.step = format!("{commit:.10} on {branch}");
        case.record.landed = Some(commit.clone());
        case.complete(Event::Landed(Landed { commit, branch }))
    }
}
