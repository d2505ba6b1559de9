//! Worker processes: this same program, told its job on standard input.

use std::ffi::OsString;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::Pid;

use crate::spawn::{Spawn, wait};
use crate::{Ending, Stop};

/// A running worker. It is asked to stop by closing its input, which our death does too.
pub struct Worker {
    child: Pid,
    lifeline: PipeWriter,
    output: PipeReader,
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
        let program = program.unwrap_or_else(|| "/proc/self/exe".into()).into_os_string();
        let argv: Vec<OsString> =
            [program].into_iter().chain(arguments.iter().map(Into::into)).collect();
        let ((input, mut lifeline), (output, to_output)) = (io::pipe()?, io::pipe()?);
        let child = Spawn {
            argv: &argv,
            folder: Path::new("."),
            env: std::env::vars_os().collect(),
            streams: [input.into(), to_output.into(), io::stderr().as_fd().try_clone_to_owned()?],
            hidden: &[],
            when_we_die: None,
        }
        .start()?;
        // If it has died already, `wait` says how.
        let _ = lifeline.write_all(format!("{job}\n").as_bytes());
        Ok(Self { child, lifeline, output })
    }

    /// Waits for the worker to end, passing on a stop if one is asked for.
    pub fn wait(self, stop: &Stop) -> io::Result<WorkerExit> {
        let (mut output, mut lifeline) = (self.output, Some(self.lifeline));
        let (sender, finished) = mpsc::channel();
        std::thread::spawn(move || {
            let mut report = Vec::new();
            sender.send(output.read_to_end(&mut report).map(|_| report))
        });
        let report = loop {
            if stop.is_set() {
                lifeline.take();
            }
            match finished.recv_timeout(Duration::from_millis(50)) {
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                report => break report.map_err(io::Error::other)?,
            }
        };
        Ok(WorkerExit { ending: wait(self.child)?.into(), report: report? })
    }
}
