//! An agent that cannot go on, and the answer that it gets.

use towpath_sdk::issues::Blocker;
use towpath_sdk::workflow::{Action, Release};

use super::{Attempt, Stop};
use crate::labels::{self, RUNNING};
use crate::notes::{self, gist, quoted};
use crate::question::{Question, spelled_out};

/// An agent that keeps asking needs a person, whatever it calls its questions.
const MAX_PROVISIONAL: usize = 3;

impl Attempt<'_> {
    pub(super) fn blocked(&mut self, words: &str) -> Vec<Action> {
        let mut questions = Question::all(words);
        // The rest are in the comment, and can be asked again.
        questions.sort_by_key(|question| question.provisional_answer().is_some());
        let Some(question) = questions.first() else {
            let why = if words.trim().is_empty() { "it gave no reason" } else { words };
            let summary = format!("the agent is blocked: {}", gist(why));
            return self.retry_or_park(
                1,
                Stop::new("spec", summary, "answer it in the issue").with(quoted(words)),
            );
        };
        let may_choose = self.caps.is_provisional && self.state.provisional.len() < MAX_PROVISIONAL;
        if let Some(choice) = question.provisional_answer().filter(|_| may_choose) {
            let made = format!("{} {choice}", question.text);
            self.state.guidance.push(format!(
                "Nobody is there, so the agent's own choice stands, provisionally: {made}"
            ));
            let note = format!(
                "**Provisional.** The agent asked, and goes on with its own choice. To overrule it, comment or use `towpath steer`.{}",
                quoted(&made)
            );
            self.state.provisional.push(made);
            let note = self.relabel(&[RUNNING], Some(note));
            let rest = self.begin(self.state.stage.clone());
            return [vec![note], rest].concat();
        }
        let answer = notes::command("inbox answer", &self.issue.summary.id);
        let blocker = Blocker {
            kind: labels::QUESTION.into(),
            summary: question.text.clone(),
            next: format!(
                "{} ANSWER`, with a choice's number or your own words; on a forge, a reply does too",
                answer.trim_end_matches('`')
            ),
            choices: question.choices.clone(),
        };
        let choices = question
            .choices
            .iter()
            .zip(1..)
            .map(|(choice, number)| format!("{number}. {choice}\n"));
        let detail =
            quoted(&choices.collect::<String>()) + "\n\nThe agent's words:" + &quoted(words);
        self.hand_over(blocker, &detail, Release::Wait)
    }

    pub(super) fn answered(&mut self, answer: &str) -> Vec<Action> {
        self.state.by_hand = false;
        let note = format!("Answered.{}", quoted(&self.take_answer(answer)));
        vec![self.reopen(note)]
    }

    /// Returns the answer in full.
    pub(super) fn take_answer(&mut self, answer: &str) -> String {
        let (asked, answer) = match &self.issue.summary.blocker {
            Some(blocker) => (blocker.summary.as_str(), spelled_out(answer, &blocker.choices)),
            None => ("", answer),
        };
        let (guidance, answer) = (
            format!("The work stopped at this: {asked}\nA person answers: {answer}"),
            answer.to_owned(),
        );
        self.start_over(Some(guidance));
        answer
    }
}
