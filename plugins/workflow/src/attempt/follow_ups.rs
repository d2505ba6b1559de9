//! The issues that one issue leaves behind. Each needs triage, so none runs unless a person wants it.

use towpath_sdk::gate::{Finding, Verdict};
use towpath_sdk::prose::{blocks, fenced};
use towpath_sdk::workflow::{Action, FollowUp};

use super::Attempt;
use super::people::in_words;
use crate::labels::{FEEDBACK, REQUEST, TRIAGE, WORK};
use crate::notes::gist;
use crate::state::State;

/// For each of hand-offs and findings. The rest share one issue.
const MAX_APART: usize = 8;
/// A forge takes a little more.
const MAX_CHARS: usize = 50_000;

impl Attempt<'_> {
    /// Files what an agent's closing words hand off, unless an earlier round did.
    pub(super) fn hand_off(&mut self, words: &str) -> Vec<Action> {
        let mut new = Vec::new();
        for block in blocks(words, "handoff") {
            let title = gist(block.text.lines().next().unwrap_or_default().trim_start_matches('#'));
            if !title.is_empty() && !self.state.handed_off.contains(&title) {
                self.state.handed_off.push(title.clone());
                new.push((title, block.text));
            }
        }
        self.file_each(new, "The agent of", "handed this off")
    }

    /// What the reviews found in the commit that landed, and did not block it for.
    pub(super) fn deferred_findings(&self) -> Vec<Action> {
        let advice = self.state.evidence.iter().filter_map(|own| {
            if let Verdict::Advise(advice) = &own.verdict { Some(advice) } else { None }
        });
        let titled = |finding: &Finding| {
            (gist(finding.message.lines().next().unwrap_or_default()), finding.in_words())
        };
        let found = advice.flat_map(|advice| &advice.findings).map(titled).collect();
        self.file_each(
            found,
            "The review of",
            &format!("found this in {:.12}, and deferred it", self.state.commit),
        )
    }

    /// What people said that no round took in.
    pub(super) fn late_remarks(&self) -> Vec<Action> {
        let said: Vec<String> =
            self.state.unread.iter().map(|unread| in_words(&unread.remark)).collect();
        let (id, title) = (&self.issue.summary.id, &self.issue.summary.title);
        let lead = format!("This was said of #{id} after its last round, so no agent has read it.");
        Vec::from_iter((!said.is_empty()).then(|| {
            file(format!("Late comments on #{id}: {title}"), &lead, &said.join("\n\n"), FEEDBACK)
        }))
    }

    /// A request is answered in an issue of its own, and any other in a comment.
    pub(super) fn reported(&mut self, report: &str) -> Vec<Action> {
        if report.trim().is_empty() {
            let summary = "the agent said it was done, but reported nothing".into();
            return self.park(super::Stop::new("no-change", summary, "say more in the issue"));
        }
        let (mut actions, summary) = (self.late_remarks(), &self.issue.summary);
        let mut note = format!(
            "## Report\n\nNothing was changed.\n\n{}",
            fenced(&format!("{report:.MAX_CHARS$}"))
        );
        if summary.has_label(REQUEST) {
            let title = format!("Answer to #{}: {}", summary.id, summary.title);
            note = format!(
                "## Report\n\nNothing was changed. The answer is a new issue, titled `Answer to #{}`.",
                summary.id
            );
            actions.push(file(
                title,
                &format!("An agent answers the request in #{}.", summary.id),
                report,
                FEEDBACK,
            ));
        }
        self.state = State::default();
        actions.extend([self.relabel(&[], Some(note)), Action::Close]);
        actions
    }

    fn file_each(&self, mut items: Vec<(String, String)>, who: &str, did: &str) -> Vec<Action> {
        let id = &self.issue.summary.id;
        if items.len() > MAX_APART {
            let rest: Vec<String> = items.drain(MAX_APART - 1..).map(|(_, text)| text).collect();
            items.push((format!("{} more follow-ups to #{id}", rest.len()), rest.join("\n\n")));
        }
        items
            .into_iter()
            .map(|(title, text)| file(title, &format!("{who} #{id} {did}."), &text, WORK))
            .collect()
    }
}

/// The text is fenced, so whoever triages it sees all of it, and no box in it is run.
fn file(title: String, lead: &str, text: &str, kind: &str) -> Action {
    let body = format!("{lead}\n\n{}", fenced(&format!("{text:.MAX_CHARS$}")));
    Action::File(FollowUp { title, body, labels: vec![TRIAGE.into(), kind.into()] })
}
