//! Any program as the agent. It gives its verdict by a sentinel on standard output.

use std::collections::VecDeque;

use towpath_sdk::runner::{Channel, Event, Exit, Invocation, Outcome, Request, Runner, Sentinel};
use towpath_sdk::{Error, Result, settings};

const KEPT_LINES: usize = 20;
const KEPT_LINE_CHARS: usize = 500;

#[derive(Default)]
struct Command {
    sentinel: Option<Sentinel>,
    last_lines: VecDeque<String>,
}

impl Runner for Command {
    fn start(&mut self, _request: Request) -> Result<Invocation> {
        let argv: Vec<String> = settings::get("dev.afk.runners.command.argv")?;
        if argv.is_empty() {
            return Err(Error::invalid("no program is configured").with_hint(
                "set `plugins.dev.afk.runners.command.argv`, for example to `[sh, scripts/agent.sh]`",
            ));
        }
        Ok(Invocation { argv, env: Vec::new() })
    }

    fn read(&mut self, channel: Channel, line: String) -> Vec<Event> {
        if channel == Channel::Stdout {
            self.sentinel = Sentinel::after_line(self.sentinel, &line);
        }
        if Sentinel::parse(&line).is_none() {
            if self.last_lines.len() == KEPT_LINES {
                self.last_lines.pop_front();
            }
            self.last_lines.push_back(line.chars().take(KEPT_LINE_CHARS).collect());
        }
        vec![Event::Text(line)]
    }

    fn finish(&mut self, exit: Exit) -> Outcome {
        let words = self.last_lines.make_contiguous().join("\n");
        match exit.failure() {
            Some(failure) if self.sentinel != Some(Sentinel::Blocked) => {
                Outcome::Crashed(format!("it {failure}\n{words}"))
            }
            _ => Sentinel::outcome(self.sentinel, words),
        }
    }
}

towpath_sdk::export_runner!(Command);
