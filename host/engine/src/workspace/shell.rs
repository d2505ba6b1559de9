//! The one way in which anything starts in a workspace.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use towpath_runtime::Commands;
use towpath_runtime::contract::errors::{Error, ErrorKind};
use towpath_runtime::contract::process::{Command, Exit, Output};
use towpath_supervisor::{Channel, Ending, Flow, Launch, Line, Lines};

use super::Environment;
use crate::Stop;
use crate::git::Git;
use crate::log::Log;

/// Of the start of a stream, and as much of its end.
const KEPT_BYTES: usize = 512 << 10;

pub(crate) struct Shell {
    pub(super) folder: PathBuf,
    pub environment: Environment,
    /// Marks every process that starts here.
    pub(super) label: String,
    pub(super) time_limit: Duration,
    pub log: Log,
    pub stop: Stop,
}

impl Shell {
    /// How to start a program here. Agents, gates, set-up and git all begin with this.
    pub fn launch(&self, argv: impl IntoIterator<Item = impl Into<OsString>>) -> Launch {
        Launch {
            argv: argv.into_iter().map(Into::into).collect(),
            folder: self.folder.clone(),
            env: self.environment.0.clone(),
            label: Some(self.label.clone()),
            stop: self.stop.clone(),
            ..Launch::default()
        }
    }

    /// Git for our own needs. A stop does not end it, since work is saved after a stop.
    pub(super) fn git(&self, arguments: &[&str]) -> Git {
        Git::new(Launch { stop: Stop::default(), is_tidy: true, ..self.launch(["git"]) }, arguments)
    }

    /// A line for `sh -c`, with the time limit of a gate's command.
    pub(super) fn line(&self, line: &str) -> Launch {
        Launch { time: Some(self.time_limit), ..self.launch(["sh", "-c", line]) }
    }

    /// Runs a command to its end, and logs what it writes.
    pub(super) fn capture(&self, name: &str, launch: &Launch) -> Result<Output, Error> {
        self.log.line(&format!("$ {name}"));
        let mut streams = [Stream::new(), Stream::new()];
        let ending = towpath_supervisor::run(launch, |channel, bytes| {
            streams[usize::from(channel == Channel::Stderr)].push(bytes, &self.log);
            Flow::Continue
        });
        let [stdout, stderr] = streams.map(|stream| stream.finish(&self.log));
        let exit = match ending {
            Ok(Ending::Code(code)) => Exit::Code(code),
            Ok(Ending::Signal(signal)) => Exit::Signal(signal),
            Ok(Ending::Silent | Ending::OutOfTime) => {
                Exit::TimedOut(launch.time.unwrap_or_default().as_secs())
            }
            Ok(Ending::Stopped) => {
                return Err(Error::new(ErrorKind::Environment, "the run is stopping"));
            }
            Err(error) if error.is_missing() => {
                return Err(Error::new(ErrorKind::NotFound, error.to_string()));
            }
            Err(error) => return Err(Error::new(ErrorKind::Environment, error.to_string())),
        };
        Ok(Output { exit, stdout, stderr })
    }
}

impl Commands for Shell {
    fn run(&self, command: &Command, time_left: Duration) -> Result<Output, Error> {
        let (name, launch) = match command {
            Command::Argv(argv) => (argv.join(" "), self.launch(argv)),
            Command::Shell(line) => (line.clone(), self.line(line)),
        };
        self.capture(&name, &Launch { time: Some(self.time_limit.min(time_left)), ..launch })
    }
}

/// The start and the end of what a command writes to one channel.
struct Stream {
    start: Vec<u8>,
    end: VecDeque<u8>,
    left_out: usize,
    lines: Lines,
}

impl Stream {
    fn new() -> Self {
        Self { start: Vec::new(), end: VecDeque::new(), left_out: 0, lines: Lines::new(KEPT_BYTES) }
    }

    fn push(&mut self, bytes: &[u8], log: &Log) {
        self.lines.push(bytes, |line| log_line(log, &line));
        let (first, rest) = bytes.split_at(bytes.len().min(KEPT_BYTES - self.start.len()));
        self.start.extend(first);
        self.end.extend(rest);
        self.left_out += self.end.drain(..self.end.len().saturating_sub(KEPT_BYTES)).len();
    }

    fn finish(mut self, log: &Log) -> String {
        self.lines.finish(|line| log_line(log, &line));
        if self.left_out > 0 {
            self.start.extend(format!("\n[{} bytes left out]\n", self.left_out).bytes());
        }
        self.start.extend(self.end);
        log.mask.apply(&String::from_utf8_lossy(&self.start))
    }
}

fn log_line(log: &Log, line: &Line<'_>) {
    match line {
        Line::Text(text) => log.line(&String::from_utf8_lossy(text)),
        Line::TooLong(bytes) => log.line(&format!("[a line of {bytes} bytes is left out]")),
    }
}
