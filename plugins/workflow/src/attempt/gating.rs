//! What follows the gates' verdicts.

use towpath_sdk::gate::{Failure, Finding, Judgement, Severity, Verdict};
use towpath_sdk::issues::Blocker;
use towpath_sdk::rounds::Purpose;
use towpath_sdk::workflow::{Action, GateReport, Release};
use towpath_sdk::{Error, Result};

use super::{Attempt, Stop};
use crate::labels;
use crate::notes::{self, gist, quoted};
use crate::state::Stage;

impl Attempt<'_> {
    pub(super) fn gated(&mut self, report: GateReport) -> Vec<Action> {
        self.state.commit.clone_from(&report.commit);
        if let Some(how) = report.over_budget {
            return self.park(Stop::over_budget(how));
        }
        let mut holds = Vec::new();
        for judgement in &report.judgements {
            match &judgement.verdict {
                Verdict::Pass(_) | Verdict::Advise(_) | Verdict::Skip(_) => {}
                Verdict::Hold(why) => holds.push(why.as_str()),
                Verdict::CannotRun(why) => return self.cannot_run(judgement, why),
                Verdict::Fail(failure) if judgement.judges_tree && failure.signature.is_some() => {
                    return self.begin(Stage::GateBase(judgement.clone()));
                }
                Verdict::Fail(_) => return self.correct(judgement.clone()),
            }
        }
        // A person is asked only about a change that the agents have nothing more to say of.
        if let Some(polish) = self.polish(&report.judgements) {
            return polish;
        }
        if !holds.is_empty() {
            return self.hold(&holds.join("; "), &report);
        }
        self.state.evidence = report.judgements;
        self.begin(Stage::Land)
    }

    /// One round for what is small enough to mend now, so that no issue need be filed for it.
    fn polish(&mut self, judgements: &[Judgement]) -> Option<Vec<Action>> {
        let small = judgements.iter().filter_map(|judgement| {
            let Verdict::Advise(mut advice) = judgement.verdict.clone() else { return None };
            advice.findings.retain(|finding| finding.severity == Severity::Warning);
            (!advice.findings.is_empty())
                .then(|| Judgement { verdict: Verdict::Advise(advice), ..judgement.clone() })
        });
        let small: Vec<Judgement> = small.collect();
        if small.is_empty()
            || self.state.by_hand
            || std::mem::replace(&mut self.state.is_polished, true)
        {
            return None;
        }
        Some(self.begin(Stage::Round(Purpose::Correct(small))))
    }

    fn cannot_run(&mut self, judgement: &Judgement, why: &str) -> Vec<Action> {
        // A panel has asked its seats twice already, and each asking is paid for.
        if !judgement.is_review && self.state.count("validation-infra") < self.caps.validation_infra
        {
            return self.begin(Stage::Gate);
        }
        // The change itself may call a tool that does not exist.
        if judgement.judges_tree {
            return self.begin(Stage::GateBase(judgement.clone()));
        }
        self.park_unjudged(&judgement.gate, why)
    }

    fn park_unjudged(&mut self, gate: &str, why: &str) -> Vec<Action> {
        self.state.stage = Stage::Gate;
        let summary = format!("gate `{gate}` cannot run: {}", gist(why));
        self.park(
            Stop::new("validation-infra", summary, "mend the gate or its tools").with(quoted(why)),
        )
    }

    pub(super) fn base_gated(&mut self, report: &GateReport) -> Result<Vec<Action>> {
        let Stage::GateBase(failed) = self.state.stage.clone() else {
            return Err(Error::invalid("the base was gated unasked"));
        };
        let on_base = report.judgements.first().map(|judgement| &judgement.verdict);
        match (&failed.verdict, on_base) {
            (Verdict::Fail(ours), Some(Verdict::Fail(theirs)))
                if ours.signature == theirs.signature =>
            {
                self.state.stage = Stage::Gate;
                let summary = format!(
                    "gate `{}` fails the same way on the untouched base: {}",
                    failed.gate,
                    gist(&ours.summary)
                );
                let stop = Stop::new("validation", summary, "repair the trunk");
                Ok(self.park(stop.with(notes::findings(&failed))))
            }
            (Verdict::CannotRun(why), Some(Verdict::Pass(_) | Verdict::Advise(_))) => {
                let summary = "it runs on the base, and cannot run with this change".into();
                let failure =
                    Failure { summary, findings: vec![Finding::error(why)], signature: None };
                Ok(self.correct(Judgement { verdict: Verdict::Fail(failure), ..failed }))
            }
            (Verdict::CannotRun(why), _) => Ok(self.park_unjudged(&failed.gate, why)),
            _ => Ok(self.correct(failed)),
        }
    }

    fn correct(&mut self, failed: Judgement) -> Vec<Action> {
        self.state.note_failure(&failed);
        let stage = Stage::Round(Purpose::Correct(vec![failed.clone()]));
        let (cause, rounds) = if failed.is_review {
            ("review", self.caps.reviews)
        } else {
            ("validation", self.caps.corrections)
        };
        // Small findings go along with those that block.
        self.state.is_polished |= failed.is_review;
        if self.state.by_hand || self.state.count(cause) <= rounds {
            return self.begin(stage);
        }
        self.state.stage = stage;
        let what = match &failed.verdict {
            Verdict::Fail(failure) => gist(&failure.summary),
            _ => String::new(),
        };
        let (gate, plural) = (&failed.gate, if rounds == 1 { "" } else { "s" });
        let summary =
            format!("gate `{gate}` still fails after {rounds} correction round{plural}: {what}");
        let stop = Stop::new(cause, summary, "write guidance, in the issue or for `-m`");
        self.park(stop.with(notes::findings(&failed)))
    }

    fn hold(&mut self, why: &str, report: &GateReport) -> Vec<Action> {
        let commit = &report.commit;
        let blocker = Blocker {
            kind: labels::APPROVAL.into(),
            summary: format!("held for approval: {}", gist(why)),
            next: format!(
                "review `git log -p {:.12}..{commit:.12}`, then {}",
                report.base,
                notes::command("approve", &self.issue.summary.id)
            ),
            choices: Vec::new(),
        };
        let details = why.split_once('\n').map(|(_, rest)| notes::quoted(rest)).unwrap_or_default();
        self.hand_over(blocker, &(notes::evidence(&report.judgements) + &details), Release::Wait)
    }
}
