//! Worker processes: this same program, told its job on standard input.

use std::io::{self, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::run::detach;
use crate::{Ending, Stop};

/// A running worker. It is asked to stop by closing its input, which our death does too.
pub struct Worker {
    child: Child,
    lifeline: Option<ChildStdin>,
}

/// A worker that has ended.
pub struct WorkerExit {
    /// How it ended.
    pub ending: Ending,
    /// All that it wrote to standard output.
    pub report: Vec<u8>,
}

impl Worker {
    /// Starts this program with `arguments`, and writes `job` to it as one line.
    pub fn start(arguments: &[&str], job: &str) -> io::Result<Self> {
        // After an upgrade the path names another version, or nothing.
        let program = std::env::current_exe().ok().filter(|path| path.exists());
        let mut command = Command::new(program.unwrap_or_else(|| "/proc/self/exe".into()));
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        detach(&mut command, None);
        let mut child = command.spawn()?;
        let mut lifeline = child.stdin.take();
        if let Some(input) = &mut lifeline {
            // If it has died already, `wait` says how.
            let _ = input.write_all(format!("{job}\n").as_bytes());
        }
        Ok(Self { child, lifeline })
    }

    /// Waits for the worker to end, passing on a stop if one is asked for.
    pub fn wait(mut self, stop: &Stop) -> io::Result<WorkerExit> {
        let mut output = self.child.stdout.take().expect("it is piped");
        let (sender, finished) = mpsc::channel();
        std::thread::spawn(move || {
            let mut report = Vec::new();
            sender.send(output.read_to_end(&mut report).map(|_| report))
        });
        let report = loop {
            if stop.is_set() {
                self.lifeline.take();
            }
            match finished.recv_timeout(Duration::from_millis(50)) {
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                report => break report.map_err(io::Error::other)?,
            }
        };
        Ok(WorkerExit { ending: self.child.wait()?.into(), report: report? })
    }
}
