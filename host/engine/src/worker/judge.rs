//! Runs the gates on an issue's commit, on its base, or on a merge that is about to land.

use towpath_runtime::contract::gate::Subject;
use towpath_runtime::contract::lifecycle::Step;
use towpath_runtime::contract::verdicts::{Judgement, Verdict};
use towpath_runtime::contract::workflow::GateReport;

use super::Worker;
use crate::gates::{Gates, Panel, in_words, own_failure, passes};
use crate::ledger::Pass;
use crate::workspace::{SetupFailure, Workspace};
use crate::{Error, Project, Result};

/// Asks the gates about `subject.head`, in a workspace that holds exactly that commit meanwhile.
///
/// A set-up that fails there is a failed gate, unless it fails on the base too.
pub(crate) fn judge_commit(
    project: &Project,
    workspace: &mut Workspace<'_>,
    subject: &Subject,
    tip: &str,
    panel: Panel<'_>,
    mut each: impl FnMut(&str) -> Result<()>,
) -> Result<Vec<Judgement>> {
    let gates = Gates::configured(project)?;
    let judged = workspace.visit(&subject.head, |workspace| match workspace.prepare()? {
        None => gates.judge(&workspace.shell, subject, panel, &mut each).map(Ok),
        Some(failure) => Ok(Err(failure)),
    })?;
    judged.or_else(|failure| {
        if subject.head == subject.base {
            return Err(blame_trunk(workspace, failure, &subject.base, tip)?);
        }
        check_setup_on(workspace, &subject.base, tip)?;
        Ok(vec![own_failure(failure.summary, failure.output)])
    })
}

/// Fails if set-up fails on the base: no change is to blame for that.
fn check_setup_on(workspace: &mut Workspace<'_>, base: &str, tip: &str) -> Result<()> {
    match workspace.visit(base, Workspace::prepare)? {
        Some(failure) => Err(blame_trunk(workspace, failure, base, tip)?),
        None => Ok(()),
    }
}

/// Tells a set-up that is broken from one that the trunk has mended since `base`.
fn blame_trunk(
    workspace: &mut Workspace<'_>,
    failure: SetupFailure,
    base: &str,
    tip: &str,
) -> Result<Error> {
    if base == tip || workspace.visit(tip, Workspace::prepare)?.is_some() {
        return Ok(failure.into_error());
    }
    Ok(Error::fault(format!("on the old trunk commit that it builds on, {}", failure.summary))
        .with_hint("a requeue merges the trunk, where it works"))
}

impl Worker<'_> {
    /// Sets up for a round. If only the change breaks set-up, the round goes ahead to mend it.
    pub(super) fn prepare_for_agent(&mut self) -> Result<()> {
        if !self.case.project.get::<Vec<String>>("dev.afk.setup").is_empty() {
            self.case.step("setting up")?;
        }
        let Some(failure) = self.workspace.prepare()? else {
            return Ok(());
        };
        if self.case.work_ref().is_none() {
            return Err(failure.into_error());
        }
        if self.workspace.unfinished_operation().is_none() {
            let base = self.workspace.work.base.clone();
            check_setup_on(&mut self.workspace, &base, &self.tip)?;
        }
        self.case.note(format!("with this change, {}", failure.summary))
    }

    pub(super) fn gate(&mut self) -> Result<GateReport> {
        self.tell(Step::PreGate(self.workspace.work.head.clone()))?;
        self.seal()?;
        let (project, head, base) =
            (self.case.project, self.workspace.work.head.clone(), self.base()?);
        self.case.record.passed = None;
        let flaw = self.workspace.flaw(&base, &self.case.record.merged)?;
        if flaw.is_none() && project.objects().tree(&head)? == project.objects().tree(&base)? {
            return Err(nothing_to_land(project));
        }
        let judgements = match flaw {
            Some(flaw) => {
                self.case.note(in_words(&flaw))?;
                vec![flaw]
            }
            None => self.judge(base.clone(), head.clone(), Panel::All, "")?,
        };
        self.tell(Step::PostGate(judgements.clone()))?;
        let is_held =
            judgements.iter().any(|judgement| matches!(judgement.verdict, Verdict::Hold(_)));
        self.case.record.held = is_held.then(|| head.clone());
        if passes(&judgements) {
            self.case.record.passed = Some(Pass {
                head: head.clone(),
                gates: Gates::configured(project)?.fingerprint(),
                evidence: judgements.clone(),
                merged_tree: None,
            });
        }
        Ok(GateReport { commit: head, base, judgements })
    }

    pub(super) fn gate_base(&mut self, panel: Panel<'_>) -> Result<GateReport> {
        let base = self.base()?;
        let judgements =
            self.judge(base.clone(), base.clone(), panel, "on the untouched base, ")?;
        self.tell(Step::BaseGated(judgements.clone()))?;
        Ok(GateReport { judgements, commit: base.clone(), base })
    }

    pub(super) fn gate_candidate(&mut self, commit: &str) -> Result<Vec<Judgement>> {
        self.judge(self.tip.clone(), commit.to_owned(), Panel::OfTheTree, "merged with the trunk, ")
    }

    fn base(&self) -> Result<String> {
        self.workspace.fork_point(&self.tip)?.ok_or_else(|| {
            Error::fault("the agent's commits share no history with the trunk")
                .with_hint("requeue it with `--fresh`")
        })
    }

    /// `setting` opens each line of progress.
    fn judge(
        &mut self,
        base: String,
        head: String,
        panel: Panel<'_>,
        setting: &str,
    ) -> Result<Vec<Judgement>> {
        let (case, is_base) = (&mut self.case, base == head);
        // A gate may hand the issue to a model.
        let issue = Some(case.issue.clone()).filter(|issue| issue.summary.withheld.is_none());
        let subject = Subject { issue, base, head };
        self.workspace.shell.log.heading(&format!("{setting}gating {:.12}", subject.head));
        let mut judgements =
            judge_commit(case.project, &mut self.workspace, &subject, &self.tip, panel, |gate| {
                case.step(format!("{setting}gate {gate}"))
            })?;
        let is_approved =
            !is_base && case.record.approved.as_ref() == Some(&self.workspace.work.head);
        for judgement in &mut judgements {
            if let (Verdict::Hold(why), true) = (&judgement.verdict, is_approved) {
                judgement.verdict = Verdict::Pass(format!("approved: {why}"));
            }
            if !matches!(judgement.verdict, Verdict::Skip(_)) {
                case.note(format!("{setting}{}", in_words(judgement)))?;
            }
        }
        Ok(judgements)
    }
}

/// An empty change is never called done.
pub(crate) fn nothing_to_land(project: &Project) -> Error {
    Error::fault(format!(
        "nothing is left to land: {} has all of this change already",
        project.trunk_name()
    ))
    .with_hint("close the issue if that settles it")
}
