//! Starts a child in a session of its own, so that it has no terminal to prompt on and Ctrl-C
//! reaches only us.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use rustix::process::{Pid, Signal, WaitOptions};

/// Where a program is sought if its environment has no `PATH`.
const USUAL_PATH: &str = "/bin:/usr/bin";

pub(crate) struct Spawn<'a> {
    pub argv: &'a [OsString],
    pub folder: &'a Path,
    /// The whole environment.
    pub env: BTreeMap<OsString, OsString>,
    /// Standard input, output and error.
    pub streams: [OwnedFd; 3],
    /// Paths that it finds empty.
    pub hidden: &'a [PathBuf],
    /// What it is sent, on Linux, when the thread that started it ends.
    pub when_we_die: Option<Signal>,
}

impl Spawn<'_> {
    /// Returns once the program runs. The caller must [`wait`] for it.
    pub fn start(self) -> io::Result<Pid> {
        let name = self.argv.first().ok_or(io::ErrorKind::NotFound)?;
        if name.as_encoded_bytes().contains(&b'/') {
            let program = self.folder.join(name);
            return self.execute(&program);
        }
        let path = self.env.get(&OsString::from("PATH")).cloned().unwrap_or(USUAL_PATH.into());
        let program = which::which_in(name, Some(&path), self.folder).map_err(|_| {
            let is_there = std::env::split_paths(&path).any(|folder| folder.join(name).is_file());
            if is_there { io::ErrorKind::PermissionDenied } else { io::ErrorKind::NotFound }
        })?;
        self.execute(&program)
    }

    #[cfg(not(target_os = "linux"))]
    #[allow(unsafe_code)]
    fn execute(self, program: &Path) -> io::Result<Pid> {
        use std::os::unix::process::CommandExt;
        if !self.hidden.is_empty() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let [stdin, stdout, stderr] = self.streams;
        let mut command = std::process::Command::new(program);
        command.arg0(&self.argv[0]).args(&self.argv[1..]).current_dir(self.folder);
        command.env_clear().envs(self.env).stdin(stdin).stdout(stdout).stderr(stderr);
        // SAFETY: this makes one system call, which is allowed between fork and exec.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        Ok(Pid::from_child(&command.spawn()?))
    }

    #[cfg(target_os = "linux")]
    fn execute(self, program: &Path) -> io::Result<Pid> {
        crate::vfork::execute(program, &self)
    }
}

/// Waits for a child to end, and reaps it.
pub(crate) fn wait(child: Pid) -> io::Result<ExitStatus> {
    let ended =
        rustix::io::retry_on_intr(|| rustix::process::waitpid(Some(child), WaitOptions::empty()))?;
    let (_, status) = ended.expect("only a wait that may not block returns nothing");
    Ok(ExitStatus::from_raw(status.as_raw()))
}
