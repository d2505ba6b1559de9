//! Runs the gates on an issue's commit, on its base, or on a merge that is about to land.

use towpath_runtime::contract::gate::Subject;
use towpath_runtime::contract::lifecycle::Step;
use towpath_runtime::contract::verdicts::{Judgement, Verdict};
use towpath_runtime::contract::workflow::GateReport;

use super::{Candidate, Worker};
use crate::forge::Forge;
use crate::gates::{Gates, Panel};
use crate::ledger::Pass;
use crate::spend::Cap;
use crate::verdicts::{blocks, in_words, own_failure, passes};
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
    let judged = workspace.visit(&subject.head, |workspace| {
        let judged = match workspace.prepare()? {
            None => Ok(gates.judge(&workspace.shell, subject, panel, &mut each)?),
            Some(failure) => Err(failure),
        };
        // Before the visit ends, which removes what the gates wrote.
        if judged.as_ref().map_or(true, |judgements| blocks(judgements)) {
            workspace.rule_out_full_disk()?;
        }
        Ok(judged)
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

    /// Returns nothing if the coordinator is to publish a draft first, and then have this asked again.
    pub(super) fn gate(&mut self) -> Result<Option<GateReport>> {
        let (project, gates) = (self.case.project, Gates::configured(self.case.project)?);
        let is_current = |checked: &Pass| {
            checked.head == self.workspace.work.head && checked.gates == gates.fingerprint()
        };
        let checked = self.case.record.checked.take().filter(is_current);
        let is_resumed = checked.is_some();
        let mut judgements =
            checked.map_or_else(|| self.check(), |checked| Ok(checked.evidence))?;
        let (head, base) = (self.workspace.work.head.clone(), self.base()?);
        if self.workspace.advance_base(&base)? {
            self.case.record.work = Some(self.workspace.work.clone());
        }
        let pass = |evidence: &Vec<Judgement>| Pass {
            head: head.clone(),
            gates: gates.fingerprint(),
            evidence: evidence.clone(),
            merged_tree: None,
        };
        if !blocks(&judgements) && !gates.reviews(&base, self.case.record.wants_review)?.is_empty()
        {
            // What a gate holds for a person, such as a change to CI, is not pushed.
            self.case.record.wants_draft =
                !is_resumed && passes(&judgements) && Forge::configured(project)?.is_some();
            self.case.record.checked = Some(pass(&judgements));
            self.case.save()?;
            if self.case.record.wants_draft {
                return Ok(None);
            }
            judgements.extend(self.review(base.clone(), head.clone())?);
            self.case.record.checked = None;
        }
        self.tell(Step::PostGate(judgements.clone()))?;
        let is_held =
            judgements.iter().any(|judgement| matches!(judgement.verdict, Verdict::Hold(_)));
        self.case.record.held = is_held.then(|| head.clone());
        self.case.record.passed = passes(&judgements).then(|| pass(&judgements));
        let over_budget = match judgements.last() {
            Some(Judgement { is_review: true, verdict: Verdict::CannotRun(_), .. }) => {
                self.issue_caps()?.iter().find(|cap| cap.is_reached()).map(Cap::to_string)
            }
            _ => None,
        };
        Ok(Some(GateReport { commit: head, base, judgements, over_budget }))
    }

    /// Asks every gate but the reviews.
    fn check(&mut self) -> Result<Vec<Judgement>> {
        self.tell(Step::PreGate(self.workspace.work.head.clone()))?;
        self.seal()?;
        let (project, head, base) =
            (self.case.project, self.workspace.work.head.clone(), self.base()?);
        self.case.record.passed = None;
        if let Some(flaw) = self.workspace.flaw(&base, &self.case.record.merged)? {
            return self.case.note(in_words(&flaw)).map(|()| vec![flaw]);
        }
        if project.objects().tree(&head)? == project.objects().tree(&base)? {
            return Err(nothing_to_land(project));
        }
        self.judge(base, head, Panel::Checks, "")
    }

    pub(super) fn gate_base(&mut self, panel: Panel<'_>) -> Result<GateReport> {
        let base = self.base()?;
        let judgements =
            self.judge(base.clone(), base.clone(), panel, "on the untouched base, ")?;
        self.tell(Step::BaseGated(judgements.clone()))?;
        Ok(GateReport { judgements, commit: base.clone(), base, over_budget: None })
    }

    pub(super) fn gate_candidate(
        &mut self,
        Candidate { commit, riders }: Candidate,
    ) -> Result<Vec<Judgement>> {
        let mut issues = Vec::new();
        for id in &riders {
            issues.extend(
                self.case.ledger.copy(id)?.filter(|issue| issue.summary.withheld.is_none()),
            );
        }
        let others: String = riders.iter().map(|id| format!(" and #{id}")).collect();
        let setting = format!("merged with the trunk{others}, ");
        let subject = self.subject(self.tip.clone(), commit)?;
        let judgements = self.ask_gates(&subject, Panel::OfTheTree(&issues), &setting)?;
        // What a person approved for this issue says nothing of the others' changes.
        self.take_in(&subject, judgements, (&setting, riders.is_empty()))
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
        let subject = self.subject(base, head)?;
        let judgements = self.ask_gates(&subject, panel, setting)?;
        self.take_in(&subject, judgements, (setting, true))
    }

    fn ask_gates(
        &mut self,
        subject: &Subject,
        panel: Panel<'_>,
        setting: &str,
    ) -> Result<Vec<Judgement>> {
        let case = &mut self.case;
        self.workspace.shell.log.heading(&format!("{setting}gating {:.12}", subject.head));
        judge_commit(case.project, &mut self.workspace, subject, &self.tip, panel, |gate| {
            case.step(format!("{setting}gate {gate}"))
        })
    }

    pub(super) fn subject(&self, base: String, head: String) -> Result<Subject> {
        let case = &self.case;
        let steers = case.ledger.steers(case.id())?.into_iter().map(|steer| steer.text);
        Ok(Subject {
            // A gate may hand the issue to a model.
            issue: Some(case.issue.clone()).filter(|issue| issue.summary.withheld.is_none()),
            base,
            head,
            guidance: case.record.guidance.iter().cloned().chain(steers).collect(),
            tiers: case.record.tiers.clone(),
            is_requested: case.record.wants_review,
        })
    }

    /// Lifts the holds on a commit that is approved, and notes each verdict.
    pub(super) fn take_in(
        &self,
        subject: &Subject,
        mut judgements: Vec<Judgement>,
        (setting, may_be_approved): (&str, bool),
    ) -> Result<Vec<Judgement>> {
        let is_approved = may_be_approved
            && subject.base != subject.head
            && self.case.record.approved.as_ref() == Some(&self.workspace.work.head);
        for judgement in &mut judgements {
            if let (Verdict::Hold(why), true) = (&judgement.verdict, is_approved) {
                judgement.verdict = Verdict::Pass(format!("approved: {why}"));
            }
            if !matches!(judgement.verdict, Verdict::Skip(_)) {
                self.case.note(format!("{setting}{}", in_words(judgement)))?;
            }
        }
        self.case.ledger.record_gating(
            self.case.id(),
            setting.trim_end_matches(", "),
            &subject.head,
            &judgements,
        )?;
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
