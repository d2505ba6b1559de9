//! Runs an agent, reads its output through its runner, and says how it ended.

use std::collections::BTreeSet;

use towpath_runtime::contract::rounds::{Outcome, Route};
use towpath_runtime::contract::runner::{Channel, Event, Exit, Limit, Refusal, Usage};
use towpath_runtime::contract::workflow::Ending;
use towpath_supervisor::{self as supervisor, Flow, Launch, Line, Lines};

use crate::agent::{Agent, cannot_start};
use crate::confinement::RefusalWatch;
use crate::ledger::Ledger;
use crate::log::Log;
use crate::{Error, Result};

/// Of one round's warnings, this many different ones reach the journal.
const MAX_WARNINGS: usize = 5;
const MAX_SESSION_BYTES: usize = 4096;

/// What came of one start of an agent.
pub(super) struct Heard {
    pub ending: std::result::Result<Ending, Refusal>,
    pub session: Option<String>,
    /// Whether it used a tool or a token.
    pub did_anything: bool,
}

pub(super) struct Attendance<'a, 'p> {
    ledger: &'a Ledger,
    /// The issue.
    id: &'a str,
    log: &'a Log,
    /// Starts each line of the log, where several agents write it at once.
    pub speaker: String,
    agent: &'a mut Agent<'p>,
    /// The round's number in the ledger.
    pub number: i64,
    warnings: BTreeSet<String>,
    refusals: RefusalWatch,
    session: Option<String>,
    did_anything: bool,
    has_given_up: bool,
}

impl<'a, 'p> Attendance<'a, 'p> {
    /// Puts the round in the ledger, and keeps its prompt.
    pub fn begin(
        (ledger, id): (&'a Ledger, &'a str),
        log: &'a Log,
        agent: &'a mut Agent<'p>,
        (run, route): (i64, &Route),
    ) -> Result<Self> {
        let number = ledger.start_round(id, run, route)?;
        fs_err::write(agent.project.prompt_file(id, number), log.mask.apply(agent.prompt()))?;
        let (speaker, warnings, refusals, session, did_anything, has_given_up) = Default::default();
        Ok(Self {
            ledger,
            id,
            log,
            speaker,
            agent,
            number,
            warnings,
            refusals,
            session,
            did_anything,
            has_given_up,
        })
    }

    /// Runs the agent. The ledger has how the round ended, even if that is an error.
    pub fn attend(self, launch: &Launch) -> Result<Heard> {
        let (ledger, number) = (self.ledger, self.number);
        let heard = self.hear(launch);
        ledger.end_round(number, &Heard::or_failure_in_words(&heard)).and(heard)
    }

    fn hear(mut self, launch: &Launch) -> Result<Heard> {
        let project = self.agent.project;
        let mut streams = [Channel::Stdout, Channel::Stderr]
            .map(|channel| (channel, Lines::new(project.get("dev.limits.agent_line_bytes"))));
        let mut read = Ok(());
        let ended = supervisor::run(launch, |channel, bytes| {
            let (channel, lines) =
                &mut streams[usize::from(channel == supervisor::Channel::Stderr)];
            lines.push(bytes, |line| self.read_unless_failed(&mut read, launch, *channel, &line));
            if read.is_err() || self.has_given_up { Flow::End } else { Flow::Continue }
        });
        for (channel, lines) in &mut streams {
            lines.finish(|line| self.read_unless_failed(&mut read, launch, *channel, &line));
        }
        read?;
        let ending = match ended.map_err(|error| cannot_start(&error.to_string()))? {
            supervisor::Ending::Stopped => return Err(Error::stopped()),
            supervisor::Ending::Silent => Ok(Ending::Stalled(project.get("dev.afk.silence_max_s"))),
            supervisor::Ending::OutOfTime => {
                Ok(Ending::OutOfTime(project.get("dev.afk.issue_wall_clock_max_s")))
            }
            // A shutdown signals the agent too, perhaps before us.
            _ if launch.stop.is_set() => return Err(Error::stopped()),
            supervisor::Ending::Signal(signal) if !self.has_given_up => Ok(Ending::Killed(signal)),
            supervisor::Ending::Signal(signal) => self.finish(Exit::Signal(signal))?,
            supervisor::Ending::Code(code) => self.finish(Exit::Code(code))?,
        };
        Ok(Heard { ending, session: self.session, did_anything: self.did_anything })
    }

    fn finish(&mut self, exit: Exit) -> Result<std::result::Result<Ending, Refusal>> {
        let mut verdict = self.agent.plugin.finish(exit)?;
        let (Ok(Outcome::Done(words) | Outcome::Blocked(words) | Outcome::Silent(words))
        | Ok(Outcome::Crashed(words) | Outcome::ServerFault(words))
        | Err(Refusal::BadLogin(words) | Refusal::UnknownModel(words))
        | Err(
            Refusal::RateLimit(Limit { message: words, .. })
            | Refusal::Quota(Limit { message: words, .. }),
        )) = &mut verdict;
        *words = self.log.mask.apply(words);
        if let Ok(Outcome::Silent(words) | Outcome::Crashed(words)) = &mut verdict {
            words.extend(self.warnings.iter().map(|warning| format!("\n({warning})")));
        }
        if !self.did_anything && matches!(verdict, Err(_) | Ok(Outcome::ServerFault(_))) {
            self.ledger.record_usage(self.number, &NOTHING)?;
        }
        Ok(verdict.map(Ending::Finished))
    }

    fn read_unless_failed(
        &mut self,
        so_far: &mut Result<()>,
        launch: &Launch,
        channel: Channel,
        line: &Line<'_>,
    ) {
        if so_far.is_ok() {
            *so_far = self.warn_of_refusal(launch, line).and_then(|()| self.read(channel, line));
        }
    }

    fn warn_of_refusal(&mut self, launch: &Launch, line: &Line<'_>) -> Result<()> {
        if let (Some(confinement), Line::Text(bytes)) = (&launch.confinement, line)
            && self.warnings.len() < MAX_WARNINGS
            && let Some(words) = self.refusals.read(bytes, confinement)
        {
            self.warn(&words)?;
        }
        Ok(())
    }

    fn read(&mut self, channel: Channel, line: &Line<'_>) -> Result<()> {
        let events = match line {
            Line::Text(bytes) => {
                self.agent.plugin.read(channel, &String::from_utf8_lossy(bytes))?
            }
            Line::TooLong(bytes) => {
                self.warn(&format!(
                    "a line of {bytes} bytes is skipped: it is over `limits.agent_line_bytes`"
                ))?;
                if channel == Channel::Stderr {
                    return Ok(());
                }
                self.agent.plugin.read(Channel::Skipped, "")?
            }
        };
        for event in events {
            match event {
                Event::Text(text) => self.log_line(&text),
                Event::ToolCall(call) => {
                    self.did_anything = true;
                    self.log_line(&format!("> {call}"));
                }
                Event::Warning(warning) => self.warn(&warning)?,
                Event::Usage(usage)
                    if usage.input_tokens == 0
                        && usage.output_tokens == 0
                        && usage.cost_usd.is_none() => {}
                Event::Usage(usage) => {
                    self.did_anything |= usage.input_tokens > 0
                        || usage.output_tokens > 0
                        || usage.cost_usd > Some(0.0);
                    self.ledger.record_usage(self.number, &self.agent.priced(usage))?;
                }
                Event::Session(text) => {
                    self.session = Some(text).filter(|text| text.len() <= MAX_SESSION_BYTES)
                }
                Event::GiveUp => self.has_given_up = true,
            }
        }
        Ok(())
    }

    fn log_line(&self, text: &str) {
        self.log.line(&format!("{}{text}", self.speaker));
    }

    fn warn(&mut self, warning: &str) -> Result<()> {
        let warning = format!("{:.300}", self.log.mask.apply(warning));
        self.log_line(&format!("[{warning}]"));
        if self.warnings.len() < MAX_WARNINGS && self.warnings.insert(warning.clone()) {
            self.ledger.note(self.id, &format!("warning: {}{warning}", self.speaker))?;
        }
        Ok(())
    }
}

/// What a round cost that the service never served.
const NOTHING: Usage = Usage {
    input_tokens: 0,
    cache_read_tokens: 0,
    cache_write_tokens: 0,
    output_tokens: 0,
    cost_usd: Some(0.0),
    is_estimate: false,
    model: None,
};

impl Heard {
    pub fn or_failure_in_words(heard: &Result<Self>) -> String {
        heard.as_ref().map_or_else(|error| error.message.clone(), Self::in_words)
    }

    pub fn in_words(&self) -> String {
        match &self.ending {
            Ok(Ending::Finished(Outcome::Done(_))) => "the agent says it is done".into(),
            Ok(Ending::Finished(Outcome::Blocked(_))) => "the agent says it is blocked".into(),
            Ok(Ending::Finished(Outcome::Silent(_))) => "the agent gave no verdict".into(),
            Ok(Ending::Finished(Outcome::ServerFault(_))) => "the model's service failed".into(),
            Ok(Ending::Stalled(seconds)) => format!("the agent stalled: no output for {seconds} s"),
            Ok(Ending::OutOfTime(_)) => "the agent ran out of time".into(),
            Ok(Ending::Killed(signal)) => format!("the agent was killed by signal {signal}"),
            Ok(_) => "the agent failed".into(),
            Err(Refusal::BadLogin(_)) => "the agent's login was refused".into(),
            Err(Refusal::UnknownModel(_)) => "the agent's model was refused".into(),
            Err(Refusal::RateLimit(_)) => "the agent met a rate limit".into(),
            Err(Refusal::Quota(_)) => "the agent's quota is exhausted".into(),
        }
    }
}
