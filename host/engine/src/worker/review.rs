//! Has an issue's commit reviewed, once.

use towpath_runtime::contract::verdicts::{Judgement, Verdict};

use super::{Consultation, Worker};
use crate::Result;
use crate::gates::Gates;
use crate::key::short_hash;
use crate::ledger::Reviewed;

impl Worker<'_> {
    /// A verdict stands for its commit, so an agent that changes nothing cannot try its luck again.
    pub(super) fn review(&mut self, base: String, head: String) -> Result<Vec<Judgement>> {
        let (project, subject) = (self.case.project, self.subject(base, head)?);
        let text = subject.issue.as_ref().map(|issue| (&issue.summary.title, &issue.body));
        let told =
            (&subject.head, text, &subject.guidance, Gates::configured(project)?.fingerprint());
        let name = short_hash(&serde_json::to_vec(&told)?);
        if let Some(known) = self.case.record.reviewed.as_ref().filter(|own| own.subject == name) {
            return self.take_in(&subject, known.judgements.clone(), ("as before, ", true));
        }
        self.case.step("in review")?;
        let (case, terms) = (&self.case, &self.terms);
        let consultation =
            Consultation { project, terms, id: case.id(), record: &case.record, subject: &subject };
        let judgements = consultation.review(self.variables.clone(), &self.stop)?;
        if judgements.iter().any(|own| matches!(own.verdict, Verdict::CannotRun(_))) {
            self.workspace.rule_out_full_disk()?;
        } else {
            self.case.record.reviewed =
                Some(Reviewed { subject: name, judgements: judgements.clone() });
            self.case.save()?;
        }
        self.take_in(&subject, judgements, ("", true))
    }
}
