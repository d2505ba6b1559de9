//! What follows each answer to `land`.

use towpath_sdk::gate::Judgement;
use towpath_sdk::issues::Amendment;
use towpath_sdk::rounds::Purpose;
use towpath_sdk::workflow::{Action, Delay, GateReport, Landed, Release};

use super::{Attempt, Stop};
use crate::labels::{HUMAN, RUNNING};
use crate::notes::{self, gist, quoted, some_of};
use crate::state::{Stage, State};

/// Each costs a run of the gates and of CI, and no agent round.
const MAX_UPDATES: u32 = 20;

impl Attempt<'_> {
    pub(super) fn conflicted(&mut self, paths: &[String]) -> Vec<Action> {
        if self.state.by_hand {
            return self.begin(Stage::Round(Purpose::Resolve(paths.to_vec())));
        }
        if self.state.count("merge-conflict") < self.caps.merge {
            return self.begin(Stage::Update(Box::new(Stage::Gate)));
        }
        self.state.stage = Stage::Gate;
        let summary =
            format!("the change keeps conflicting with {} in {}", self.trunk, some_of(paths));
        self.park(Stop::new("merge-conflict", summary, "wait for those files to settle"))
    }

    /// Gating the updated workspace finds the failure again, and whether it is the trunk's own.
    pub(super) fn failed_merged(&mut self, judgements: &[Judgement]) -> Vec<Action> {
        if self.state.count("failed-merged") <= self.caps.corrections.max(1) {
            return self.begin(Stage::Update(Box::new(Stage::Gate)));
        }
        self.state.stage = Stage::Gate;
        let summary =
            format!("the change passes alone, but keeps failing when merged with {}", self.trunk);
        let stop = Stop::new("validation", summary, "look for a flaky check");
        self.park(stop.with(notes::evidence(judgements)))
    }

    pub(super) fn landed(&mut self, landed: &Landed) -> Vec<Action> {
        let mut actions =
            [self.reply_in_threads(), self.deferred_findings(), self.late_remarks()].concat();
        let is_edited = self.notices_an_edit();
        let is_cut_short = self.state.stage.is_implementing();
        let State { account, leftovers, evidence, provisional, .. } =
            std::mem::take(&mut self.state);
        let mut note = format!("## Result\n\nLanded on {} as {}.", landed.branch, landed.commit);
        note.extend(landed.caveats.iter().map(|caveat| format!("\n\n**Note:** {caveat}.")));
        if is_edited {
            note += "\n\n**Note:** the issue was edited after the last round, and no agent has read the edit.";
        } else if is_cut_short {
            note += "\n\n**Note:** it was merged while another round was due, as for an edit of the issue.";
        }
        note += &(notes::evidence(&evidence) + &quoted(&account));
        if !provisional.is_empty() {
            note += &format!(
                "\n\nNo person made these choices, which are provisional:{}",
                quoted(&provisional.join("\n"))
            );
        }
        if let (Some(work), false) = (&self.work, leftovers.is_empty()) {
            note += &format!(
                "\n\nNot committed, so not landed: {}. Saved in `{work}`.",
                some_of(&leftovers)
            );
        }
        actions.extend([self.relabel(&[], Some(note)), Action::Close]);
        actions
    }

    pub(super) fn failed_checks(&mut self, report: GateReport) -> Vec<Action> {
        let is_unchanged = self.state.failed_commit.as_ref() == Some(&report.commit);
        self.state.failed_commit = Some(report.commit);
        let correction = Stage::Round(Purpose::Correct(report.judgements.clone()));
        if self.state.by_hand
            || (!is_unchanged && self.state.count("validation") <= self.caps.corrections)
        {
            return self.begin(correction);
        }
        let failed: Vec<&str> =
            report.judgements.iter().map(|failed| failed.gate.as_str()).collect();
        let why = if is_unchanged {
            "the agent found nothing to change"
        } else {
            "no correction round is left"
        };
        let summary = format!("{} failed on the forge, and {why}", some_of(&failed));
        let logs = report.judgements.iter().map(notes::findings).collect();
        self.park(
            Stop::new("ci", summary, "run it again if it is flaky, or add guidance").with(logs),
        )
    }

    pub(super) fn outdated(&mut self, why: &str) -> Vec<Action> {
        if self.state.count("outdated") < MAX_UPDATES {
            return self.begin(Stage::Update(Box::new(Stage::Gate)));
        }
        self.park(Stop::new(
            "ci",
            format!("it keeps falling behind: {why}"),
            "wait for a quieter time",
        ))
    }

    pub(super) fn stuck(&mut self, why: &str) -> Vec<Action> {
        self.park(Stop::new("ci", gist(why), "look at the pull request"))
    }

    pub(super) fn delayed(&mut self, delay: &Delay) -> Vec<Action> {
        self.state.watched = Some(delay.for_person);
        let label = self.relabel(&[if delay.for_person { HUMAN } else { RUNNING }], None);
        [self.reply_in_threads(), self.ask_again(), vec![label, Action::Release(Release::Watch)]]
            .concat()
    }

    /// Our own `ready-for-human` holds nothing back. Anything else that a person has done does.
    pub(super) fn woken(&mut self, is_labelled: bool) -> Vec<Action> {
        let mut actions = Vec::new();
        if is_labelled {
            let mut without = self.issue.summary.clone();
            without.labels.retain(|label| !label.eq_ignore_ascii_case(HUMAN));
            if crate::queue::hindrance(&without).is_none() {
                actions.push(self.relabel(&[RUNNING], None));
                self.issue.summary = without;
            } else if crate::queue::held_back(&without).is_some() {
                let remove_labels = vec![HUMAN.into()];
                actions.push(Action::Amend(Amendment { remove_labels, ..Amendment::default() }));
            }
        }
        actions.extend(self.begin(Stage::Land));
        actions
    }
}
