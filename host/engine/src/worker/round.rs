//! One run of the agent, within the issue's caps.

use std::ffi::OsStr;
use std::time::{Duration, Instant};

use towpath_registry::Point;
use towpath_runtime::Runner;
use towpath_runtime::contract::context;
use towpath_runtime::contract::rounds::{Assignment, Outcome, Purpose};
use towpath_runtime::contract::runner::{self, Event, Exit, Request};
use towpath_runtime::contract::workflow::{self, Ending, RoundReport};
use towpath_supervisor::{Channel, Flow, Launch, Line, Lines};

use super::{Worker, prompt};
use crate::gates::Gates;
use crate::workspace::Environment;
use crate::{Error, ErrorKind, Project, Result};

const MAX_ACCOUNT_CHARS: usize = 8000;

/// A runner that has said how to start its agent.
pub(crate) struct Agent {
    plugin: Runner,
    invocation: runner::Invocation,
    model: Option<String>,
}

impl Agent {
    pub fn new(project: &Project, runner: &str) -> Result<Self> {
        let setting = |name: &str| {
            let for_all = project.get::<Option<String>>(&format!("dev.afk.{name}"));
            for_all.or_else(|| project.get(&format!("dev.afk.models.{runner}.base.{name}")))
        };
        let request = Request {
            model: setting("model"),
            effort: setting("effort"),
            superuser: towpath_supervisor::is_superuser(),
        };
        let mut plugin = project.runtime.runner(project.catalog.find(
            Point::Runner,
            runner,
            project.settings(),
        )?)?;
        Ok(Self { invocation: plugin.start(&request)?, plugin, model: request.model })
    }

    /// Fails if the program is not installed. One named by a relative path is the workspace's.
    pub fn check_installed(&self, project: &Project, runner: &str) -> Result<()> {
        let environment =
            Environment::inherited(project).for_agent(project, runner, &self.invocation.env);
        let program = &self.invocation.argv[0];
        let is_relative = program.contains('/') && !program.starts_with('/');
        if is_relative
            || which::which_in(program, environment.0.get(OsStr::new("PATH")), "/").is_ok()
        {
            return Ok(());
        }
        let error = cannot_start(&format!("`{program}` is not installed"));
        Err(if program.contains(' ') {
            error.with_hint("give the program and its arguments as a list: `[sh, agent.sh]`")
        } else {
            error
        })
    }
}

fn cannot_start(why: &str) -> Error {
    Error::environment(format!("the agent cannot start: {why}"))
        .with_hint("install it, or choose another with `plugins.dev.afk.default_runner`")
}

impl Worker<'_> {
    pub(super) fn round(&mut self, assignment: Assignment) -> Result<workflow::Event> {
        let project = self.case.project;
        self.case.refresh()?;
        if self.case.issue.summary.withheld.is_some() {
            return Ok(workflow::Event::Withheld);
        }
        if self.case.record.by_hand {
            return Err(Error::fault("a person has taken it up, so no agent may start"));
        }
        let time_limit = project.seconds("dev.afk.issue_wall_clock_max_s");
        let time_left =
            time_limit.saturating_sub(Duration::from_millis(self.case.record.worked_ms));
        let ending = if self.case.record.rounds >= project.get("dev.afk.max_iterations") {
            Ending::OutOfRounds(self.case.record.rounds)
        } else if time_left.is_zero() {
            Ending::OutOfTime(time_limit.as_secs())
        } else {
            // If the change itself broke set-up, the agent is the one to mend it.
            self.prepare_for_agent()?;
            self.run_agent(assignment, time_left)?
        };
        let (modified, untracked) = self.workspace.uncommitted()?;
        if let Some(first) = modified.iter().chain(&untracked).next() {
            let more = modified.len() + untracked.len() - 1;
            self.case.note(format!(
                "not committed: {first}{}",
                if more > 0 { format!(" and {more} more") } else { String::new() }
            ))?;
        }
        let (objects, work) = (project.objects(), &self.workspace.work);
        let base = self.workspace.fork_point(&self.tip)?.unwrap_or_else(|| work.base.clone());
        Ok(workflow::Event::RoundEnded(RoundReport {
            ending,
            changed: objects.tree(&work.head)? != objects.tree(&base)?,
            modified,
            untracked,
        }))
    }

    fn run_agent(&mut self, assignment: Assignment, time_left: Duration) -> Result<Ending> {
        let project = self.case.project;
        let name = format!(
            "round {}: {}",
            self.case.record.rounds + 1,
            purpose_in_words(&assignment.purpose)
        );
        let is_first =
            assignment.purpose == Purpose::Implement || self.case.record.account.is_empty();
        let prompt = self.prompt(assignment)?;
        let mut agent = Agent::new(project, &self.runner)?;
        let shell = self.workspace.shell.clone();
        let launch = Launch {
            env: shell
                .environment
                .clone()
                .for_agent(project, &self.runner, &agent.invocation.env)
                .0,
            input: prompt.clone().into_bytes(),
            silence: Some(project.seconds("dev.afk.silence_max_s")),
            time: Some(time_left),
            ..shell.launch(&agent.invocation.argv)
        };
        self.case.step(&name)?;
        self.case.note(&name)?;
        shell.log.heading(&name);
        let number =
            self.case.ledger.start_round(self.case.id(), &self.runner, agent.model.as_deref())?;
        fs_err::write(project.prompt_file(self.case.id()), shell.log.mask.apply(&prompt))?;

        let started = Instant::now();
        let ended = self.attend(&mut agent.plugin, &launch, number);
        self.case.record.worked_ms +=
            u64::try_from(started.elapsed().as_millis()).unwrap_or_default();
        let words = ended.as_ref().map_or_else(|error| error.message.clone(), ending_in_words);
        shell.log.heading(&words);
        self.case.ledger.end_round(number, &words)?;
        // However the round ended, what it made is saved.
        self.workspace.after_agent()?;
        self.save_work()?;
        self.case.save()?;
        let ending = ended?;
        self.case.record.rounds += 1;
        // The first account is of the whole change. Later ones are of corrections.
        if let (Ending::Finished(Outcome::Done(account)), true) = (&ending, is_first) {
            self.case.record.account = account.chars().take(MAX_ACCOUNT_CHARS).collect();
        }
        self.case.note(words)?;
        Ok(ending)
    }

    fn prompt(&mut self, assignment: Assignment) -> Result<String> {
        let (modified, untracked) = self.workspace.uncommitted()?;
        let (project, work) = (self.case.project, &self.workspace.work);
        let round = context::Round {
            issue: self.case.issue.clone(),
            assignment,
            branch: self.workspace.branch().to_owned(),
            base: work.base.clone(),
            head: work.head.clone(),
            uncommitted: [modified, untracked].concat(),
            checks: Gates::configured(project)?.checks_for_issue(&work.base, &self.tip)?,
        };
        prompt::compose(project, &round)
    }

    /// Runs the agent, reads its output through the runner, and says how it ended.
    fn attend(&self, plugin: &mut Runner, launch: &Launch, round: i64) -> Result<Ending> {
        let (project, log) = (self.case.project, &self.workspace.shell.log);
        let mut lines = [(); 2].map(|()| Lines::new(project.get("dev.limits.agent_line_bytes")));
        let (flow, mut failure) = (std::cell::Cell::new(Flow::Continue), None);
        let mut read = |channel, line: Line<'_>| {
            if failure.is_none() {
                let read = self.read_line(plugin, channel, &line, round);
                if !matches!(read, Ok(Flow::Continue)) {
                    flow.set(Flow::End);
                }
                failure = read.err();
            }
        };
        let channels = [runner::Channel::Stdout, runner::Channel::Stderr];
        let ending = towpath_supervisor::run(launch, |channel, bytes| {
            let at = usize::from(channel == Channel::Stderr);
            lines[at].push(bytes, |line| read(channels[at], line));
            flow.get()
        });
        for (lines, channel) in lines.iter_mut().zip(channels) {
            lines.finish(|line| read(channel, line));
        }
        failure.map_or(Ok(()), Err)?;
        let exit = match ending.map_err(|error| cannot_start(&error.to_string()))? {
            towpath_supervisor::Ending::Stopped => return Err(Error::stopped()),
            towpath_supervisor::Ending::Silent => {
                return Ok(Ending::Stalled(project.get("dev.afk.silence_max_s")));
            }
            towpath_supervisor::Ending::OutOfTime => {
                return Ok(Ending::OutOfTime(project.get("dev.afk.issue_wall_clock_max_s")));
            }
            // A shutdown signals the agent too, perhaps before us.
            _ if self.stop.is_set() => return Err(Error::stopped()),
            towpath_supervisor::Ending::Signal(signal) if flow.get() == Flow::Continue => {
                return Ok(Ending::Killed(signal));
            }
            towpath_supervisor::Ending::Signal(signal) => Exit::Signal(signal),
            towpath_supervisor::Ending::Code(code) => Exit::Code(code),
        };
        let mask = |text: String| log.mask.apply(&text);
        Ok(Ending::Finished(match plugin.finish(exit)? {
            Outcome::UsageLimit(words) => {
                let error = Error::new(
                    ErrorKind::UsageLimit,
                    format!("the agent reached a usage limit: {}", mask(words)),
                );
                return Err(error.with_hint("no attempt was charged; run again when it has lifted"));
            }
            Outcome::BadLogin(words) => {
                let error =
                    Error::environment(format!("the agent's login was refused: {}", mask(words)));
                return Err(
                    error.with_hint("no attempt was charged; log in to the agent, and run again")
                );
            }
            Outcome::Done(words) => Outcome::Done(mask(words)),
            Outcome::Blocked(words) => Outcome::Blocked(mask(words)),
            Outcome::Silent(words) => Outcome::Silent(mask(words)),
            Outcome::Crashed(words) => Outcome::Crashed(mask(words)),
            Outcome::ServerFault(words) => Outcome::ServerFault(mask(words)),
        }))
    }

    fn read_line(
        &self,
        plugin: &mut Runner,
        channel: runner::Channel,
        line: &Line<'_>,
        round: i64,
    ) -> Result<Flow> {
        let log = &self.workspace.shell.log;
        let text = match line {
            Line::Text(bytes) => String::from_utf8_lossy(bytes),
            Line::TooLong(bytes) => {
                log.line(&format!(
                    "[a line of {bytes} bytes is skipped: it is over `limits.agent_line_bytes`]"
                ));
                return Ok(Flow::Continue);
            }
        };
        let mut flow = Flow::Continue;
        for event in plugin.read(channel, &text)? {
            match event {
                Event::Text(text) => log.line(&text),
                Event::ToolCall(call) => log.line(&format!("> {call}")),
                Event::Usage(usage) => self.case.ledger.record_usage(round, &usage)?,
                Event::GiveUp => flow = Flow::End,
            }
        }
        Ok(flow)
    }
}

fn purpose_in_words(purpose: &Purpose) -> &'static str {
    match purpose {
        Purpose::Implement => "implementing",
        Purpose::Correct(_) => "correcting",
        Purpose::Resolve(_) => "resolving conflicts",
        Purpose::Commit(_) => "committing what was left",
    }
}

fn ending_in_words(ending: &Ending) -> String {
    match ending {
        Ending::Finished(Outcome::Done(_)) => "the agent says it is done".into(),
        Ending::Finished(Outcome::Blocked(_)) => "the agent says it is blocked".into(),
        Ending::Finished(Outcome::Silent(_)) => "the agent gave no verdict".into(),
        Ending::Finished(Outcome::ServerFault(_)) => "the model's service failed".into(),
        Ending::Finished(_) => "the agent failed".into(),
        Ending::Stalled(seconds) => format!("the agent stalled: no output for {seconds} s"),
        Ending::OutOfTime(_) | Ending::OutOfRounds(_) => "the agent ran out of time".into(),
        Ending::Killed(signal) => format!("the agent was killed by signal {signal}"),
    }
}
