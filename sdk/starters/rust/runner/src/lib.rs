//! A runner knows one agent's command line and output. The host starts the agent, with the prompt
//! on its standard input. The contract is in `.towpath/wit/deps/runner.wit`.

use towpath_sdk::runner::{
    Channel, Event, Exit, Invocation, Outcome, Refusal, Request, Runner, Sentinel,
};
use towpath_sdk::{Error, Result, settings};

/// The state of one round.
#[derive(Default)]
struct Plugin {
    verdict: Option<Sentinel>,
    last_line: String,
}

impl Runner for Plugin {
    fn start(&mut self, _request: Request) -> Result<Invocation> {
        let argv: Vec<String> = settings::get("my-plugin.argv")?;
        if argv.is_empty() {
            let error = Error::invalid("no agent is configured");
            return Err(error.with_hint("set `plugins.my-plugin.argv`"));
        }
        Ok(Invocation::new(argv))
    }

    fn read(&mut self, channel: Channel, line: String) -> Vec<Event> {
        // An agent that prints JSON is parsed here, into text, tool calls and usage.
        if let (Channel::Stdout, Some(verdict)) = (channel, Sentinel::parse(&line)) {
            self.verdict = Some(verdict);
            return Vec::new();
        }
        self.last_line.clone_from(&line);
        vec![Event::Text(line)]
    }

    fn finish(&mut self, exit: Exit) -> std::result::Result<Outcome, Refusal> {
        // A `Refusal`, such as a usage limit or a bad login, costs no attempt.
        Ok(match exit.failure() {
            Some(failure) => Outcome::Crashed(format!("it {failure}: {}", self.last_line)),
            None => Sentinel::outcome(self.verdict, self.last_line.clone()),
        })
    }
}

towpath_sdk::export_runner!(Plugin);
