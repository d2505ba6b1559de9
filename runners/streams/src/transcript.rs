//! What is known of a round so far, in bounded memory.

use std::collections::VecDeque;

use serde_json::Value;
use towpath_sdk::runner::{Event, Exit, Outcome, Refusal, Sentinel, Usage};

use crate::Failure;

/// Of the end of an answer.
const ANSWER_BYTES: usize = 64 << 10;
const DIAGNOSTIC_LINES: usize = 12;

/// For guessing: an agent's own instructions and tools, and one step's output, in tokens.
const PREAMBLE_TOKENS: u64 = 10_000;
const STEP_TOKENS: u64 = 300;
const BYTES_PER_TOKEN: u64 = 4;
/// An agent shortens its conversation before it outgrows this.
const CONTEXT_TOKENS: u64 = 200_000;

/// One round.
#[derive(Default)]
pub struct Transcript {
    /// The round's totals. [`Self::report_usage`] passes them on.
    pub usage: Usage,
    /// The last error that nothing has followed to make good.
    pub failure: Option<Failure>,
    /// Whether the agent's closing event has come.
    pub is_concluded: bool,
    /// Whether its exit status tells only of an error that it has made good.
    pub has_recovered: bool,
    /// Of all events so far.
    pub(crate) bytes: u64,
    /// The context at the last guess.
    guessed_context: u64,
    answer: String,
    diagnostics: VecDeque<String>,
    is_active: bool,
    events: Vec<Event>,
}

impl Transcript {
    /// Adds words to the log alone.
    pub fn log(&mut self, text: impl Into<String>) {
        self.events.push(Event::Text(text.into()));
    }

    /// Tells the user.
    pub fn warn(&mut self, text: String) {
        self.events.push(Event::Warning(text));
    }

    /// Adds to the answer, and not to the log.
    pub fn add_to_answer(&mut self, text: &str) {
        self.is_active |= !text.is_empty();
        self.answer += text;
        if self.answer.len() > 2 * ANSWER_BYTES {
            // From the start of a line, so that no sentinel comes of the cut.
            let cut = self.answer.ceil_char_boundary(self.answer.len() - ANSWER_BYTES);
            self.answer.replace_range(..cut, "...");
        }
    }

    /// Takes a whole message as the answer, and logs it.
    pub fn say(&mut self, text: &str) {
        self.forget_answer();
        self.add_to_answer(text);
        self.log(text);
    }

    /// What was said so far is not the last word.
    pub fn forget_answer(&mut self) {
        self.answer.clear();
    }

    /// Notes a tool call by the most telling of its arguments.
    pub fn tool(&mut self, name: &str, input: &Value) {
        self.forget_answer();
        let keys = [
            "command",
            "file_path",
            "filePath",
            "path",
            "pattern",
            "url",
            "query",
            "tool",
            "description",
        ];
        let object = keys.iter().find_map(|key| input[key].as_str()).unwrap_or_default();
        self.is_active = true;
        self.events.push(Event::ToolCall(format!(
            "{name} {:.500}",
            object.lines().next().unwrap_or_default()
        )));
    }

    /// Adds one request's tokens: uncached, read from the cache, written to it, and the output.
    pub fn add_tokens(&mut self, [fresh, cache_read, cache_write, output]: [u64; 4]) {
        let usage = &mut self.usage;
        let input = fresh.saturating_add(cache_read).saturating_add(cache_write);
        for (total, more) in [
            (&mut usage.input_tokens, input),
            (&mut usage.cache_read_tokens, cache_read),
            (&mut usage.cache_write_tokens, cache_write),
            (&mut usage.output_tokens, output),
        ] {
            *total = total.saturating_add(more);
        }
    }

    /// Adds one request's cost. An agent says 0 for a model whose price it lacks, and under some subscriptions.
    pub fn add_cost(&mut self, cost: &Value) {
        if let Some(cost) = cost.as_f64().filter(|cost| *cost > 0.0) {
            *self.usage.cost_usd.get_or_insert(0.0) += cost;
        }
    }

    /// For an agent that counts only as it ends: guesses one request, so that a round which is cut short is not free.
    pub fn guess_a_request(&mut self) {
        let context = (PREAMBLE_TOKENS + self.bytes / BYTES_PER_TOKEN).min(CONTEXT_TOKENS);
        let cached = std::mem::replace(&mut self.guessed_context, context);
        self.add_tokens([context - cached, cached, 0, STEP_TOKENS]);
        self.report_usage();
    }

    /// Passes on [`Self::usage`].
    pub fn report_usage(&mut self) {
        self.events.push(Event::Usage(self.usage.clone()));
    }

    /// Passes on what a later round needs to resume this one.
    pub fn report_session(&mut self, text: impl Into<String>) {
        self.events.push(Event::Session(text.into()));
    }

    /// Has the agent ended, as it would only go on waiting.
    pub fn give_up(&mut self, failure: Failure) {
        self.failure = Some(failure);
        self.events.push(Event::GiveUp);
    }

    pub(crate) fn note_diagnostic(&mut self, line: String) {
        let is_stack_frame = line.trim_start().starts_with("at ");
        if !line.trim().is_empty() && !is_stack_frame {
            if self.diagnostics.len() == DIAGNOSTIC_LINES {
                self.diagnostics.pop_front();
            }
            self.diagnostics.push_back(without_colours(&format!("{line:.1000}")));
        }
        self.log(line);
    }

    /// The last lines of standard error.
    pub fn diagnostics(&mut self) -> String {
        self.diagnostics.make_contiguous().join("\n")
    }

    pub(crate) fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    pub(crate) fn verdict(&mut self, agent: &str, exit: Exit) -> Result<Outcome, Refusal> {
        if let Some(failure) = self.failure.take() {
            return failure.judged(self.is_active);
        }
        let ending = exit
            .failure()
            .filter(|_| !self.has_recovered || exit != Exit::Code(1))
            .or_else(|| (!self.is_concluded).then(|| "ended with no result".into()));
        if let Some(ending) = ending {
            let words = format!("{agent} {ending}\n{}", self.diagnostics());
            // Once it has begun, standard error may hold what any of its tools wrote.
            return if self.is_active {
                Ok(Outcome::Crashed(words))
            } else {
                Failure::new(None, words).judged(false)
            };
        }
        let sentinel = match self.answer.lines().fold(None, Sentinel::after_line) {
            Some(Sentinel::Done) if denies_success(&self.answer) => Some(Sentinel::Blocked),
            sentinel => sentinel,
        };
        let words: Vec<&str> =
            self.answer.lines().filter(|line| Sentinel::parse(line).is_none()).collect();
        Ok(Sentinel::outcome(sentinel, words.join("\n").trim().to_owned()))
    }
}

fn without_colours(line: &str) -> String {
    let mut pieces = line.split("\u{1b}[");
    let first = pieces.next().into_iter();
    first.chain(pieces.map(|piece| piece.split_once('m').map_or(piece, |(_, rest)| rest))).collect()
}

/// Whether the answer has RedSkills' `<agent-output>` report, with `success` false.
fn denies_success(text: &str) -> bool {
    let report =
        text.rsplit_once("<agent-output>").and_then(|(_, rest)| rest.split_once("</agent-output>"));
    report.is_some_and(|(report, _)| report.replace([' ', '"', '\n'], "").contains("success:false"))
}
