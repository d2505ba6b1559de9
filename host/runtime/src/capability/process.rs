use std::time::Duration;

use pulldown_cmark::{Event, Parser};

use crate::contract::errors::Error;
use crate::contract::process::{Command, Host, Output};
use crate::instance::State;

/// What the `process` capability hands a command to, once it is known to be permitted.
pub trait Commands: Send + Sync {
    /// Runs a command in the workspace, for `time_left` at most.
    fn run(&self, command: &Command, time_left: Duration) -> Result<Output, Error>;
}

/// The same for a hook.
pub trait Hooks: Send + Sync {
    /// Runs a line in the primary checkout, for `time_left` at most.
    fn run(
        &self,
        line: &str,
        input: String,
        env: Vec<(String, String)>,
        time_left: Duration,
    ) -> Result<Output, Error>;
}

/// Whether a variable's name fits a pattern, in which a final `*` matches any rest.
pub fn variable_matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}

impl State {
    fn may_run(&self, line: &String) -> bool {
        let allowed = &self.package.permissions.process;
        let is_it = |event| matches!(event, Event::Code(span) if span.trim().trim_start_matches("$ ") == line);
        allowed.commands.iter().any(|path| self.configured_lines(path).contains(line))
            || (allowed.issue && self.approved_text.iter().any(|text| Parser::new(text).any(is_it)))
    }
}

impl Host for State {
    fn run(&mut self, command: Command) -> Result<Output, Error> {
        let allowed = &self.package.permissions.process;
        match &command {
            Command::Argv(argv)
                if !argv.first().is_some_and(|program| allowed.programs.contains(program)) =>
            {
                Err(self.deny(format_args!("run `{}`", argv.join(" "))))
            }
            Command::Shell(line) if !self.may_run(line) => {
                Err(self.deny(format_args!("run `{line}`")))
            }
            _ => match &self.commands {
                Some(commands) => commands.run(&command, self.time_left()),
                None => Err(self.deny("run a command in this call, which has no workspace")),
            },
        }
    }

    fn run_hook(
        &mut self,
        line: String,
        input: String,
        env: Vec<(String, String)>,
    ) -> Result<Output, Error> {
        let paths = self.package.permissions.process.hooks.iter();
        let mut items = paths.flat_map(|path| self.configured_lines(path));
        if !items.any(|item| item.lines().any(|own| own.trim() == line)) {
            return Err(self.deny(format_args!("run `{line}`")));
        }
        // Others, such as PATH, would let the plugin choose what the line runs.
        if let Some((name, _)) = env.iter().find(|(name, _)| !name.starts_with("RED_AFK_")) {
            return Err(self.deny(format_args!("set `{name}` for a hook")));
        }
        match &self.hooks {
            Some(hooks) => hooks.run(&line, input, env, self.time_left()),
            None => Err(self.deny("run a hook in this call")),
        }
    }

    fn installed(&mut self, program: String) -> Result<bool, Error> {
        let allowed = &self.package.permissions.process;
        if !allowed.programs.contains(&program) && !allowed.finds.contains(&program) {
            return Err(self.deny(format_args!("look for `{program}`")));
        }
        Ok(which::which(program).is_ok())
    }
}
