//! A client's place among the machine's workers, and the worker that it has there.

use std::ffi::OsString;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::client::{Link, has_hung_up};
use super::wire::{self, Ask, Birth, Cause, Reply, Request};
use super::{Client, DaemonError};
use crate::{Ending, Identity, Stop};

const POLL: Duration = Duration::from_millis(50);
const SHOW_EVERY: Duration = Duration::from_millis(500);
/// How long to do without a daemon that cannot be started, while a worker runs.
const REJOIN_EVERY: Duration = Duration::from_secs(30);
/// A daemon that hangs up this often in a row will not serve.
const MAX_HANG_UPS: u32 = 10;
/// How many times `SHOW_EVERY` to wait for word of a death that we have seen ourselves.
const MAX_UNREPORTED: u32 = 20;

type Result<T> = std::result::Result<T, DaemonError>;

/// Dropping it gives it up. It is asked for again whenever it is needed and not held.
pub struct Seat {
    client: Arc<Client>,
    ask: Ask,
    link: Option<Link>,
    /// Why it is not granted, while it is not.
    reason: Option<String>,
}

/// A worker that has ended.
#[derive(Default)]
pub struct WorkerExit {
    /// How it ended, unless the daemon that started it had died.
    pub ending: Option<Ending>,
    /// Why the daemon ended it, if it did.
    pub cause: Option<Cause>,
    /// All that it wrote to standard output.
    pub report: Vec<u8>,
}

/// A running worker. It is asked to stop by closing its input, which our death does too.
struct Born {
    process: Identity,
    lifeline: PipeWriter,
    output: PipeReader,
}

impl Seat {
    /// Asks for nothing yet.
    pub fn new(client: Arc<Client>, ask: Ask) -> Self {
        Self { client, ask, link: None, reason: None }
    }

    /// Takes a place in line, if it has none.
    pub fn line_up(&mut self) -> Result<()> {
        if self.link.is_none() {
            if !self.ask.is_follow_up {
                self.client.check_not_drained()?;
            }
            let (link, reply) = self.open_with(&Request::Admit(self.ask.clone()))?;
            self.take_in(reply);
            self.link = Some(link);
        }
        Ok(())
    }

    /// Waits until it is granted, for as long as `goes_on`, which is told why it waits. Returns whether it is.
    pub fn wait(&mut self, mut goes_on: impl FnMut(&str) -> bool) -> Result<bool> {
        loop {
            self.line_up()?;
            let (Some(link), Some(reason)) = (&mut self.link, &self.reason) else {
                return Ok(true);
            };
            if !goes_on(reason) {
                self.give_up();
                return Ok(false);
            }
            match link.hear(POLL * 2) {
                Ok(reply) => reply.into_iter().for_each(|reply| self.take_in(reply)),
                Err(error) if is_hang_up(&error) => self.link = None,
                Err(error) => return Err(error).inspect_err(|_| self.give_up()),
            }
        }
    }

    /// Lets another have it. When it is asked for again, that is to finish work that is begun.
    pub fn give_up(&mut self) {
        (self.link, self.ask.is_follow_up) = (None, true);
    }

    fn take_in(&mut self, reply: Reply) {
        self.reason = if let Reply::Waiting { reason } = reply { Some(reason) } else { None };
        self.ask.is_follow_up |= self.reason.is_none();
    }

    /// Has the daemon start this program with `arguments`, writes `job` to it as one line, and waits
    /// for its end, passing on a stop. Returns nothing if it gave up waiting for the seat.
    ///
    /// `waits` hears why there is no seat yet, and says whether to go on. `doing` gives the words that others see for the worker.
    pub fn run(
        &mut self,
        (arguments, job): (&[&str], &str),
        stop: &Stop,
        mut waits: impl FnMut(&str) -> bool,
        doing: impl FnMut() -> String,
    ) -> Result<Option<WorkerExit>> {
        let mut hang_ups = 0;
        let mut born = loop {
            if !self.wait(|reason| waits(reason) && !stop.is_set())? {
                return Ok(None);
            }
            match self.start(arguments) {
                Err(error) if is_hang_up(&error) && hang_ups < MAX_HANG_UPS => {
                    hang_ups += 1;
                    self.give_up();
                }
                born => break born?,
            }
        };
        // If it has died already, the daemon says how.
        let _ = born.lifeline.write_all(format!("{job}\n").as_bytes());
        self.attend(born, stop, doing).map(Some)
    }

    /// If this fails after the worker was born, it finds its input closed, and ends with nothing done.
    fn start(&mut self, arguments: &[&str]) -> Result<Born> {
        let link = self.link.as_mut().expect("a seat that is granted has its link");
        let argv =
            [crate::spawn::own_program()].into_iter().chain(arguments.iter().map(Into::into));
        let birth = Birth {
            argv: argv.map(Into::into).collect(),
            env: std::env::vars_os().map(|(name, value)| (name.into(), value.into())).collect(),
            folder: OsString::from(std::env::current_dir().unwrap_or_else(|_| "/".into())).into(),
            umask: umask(),
            namespaces: wire::namespaces(),
        };
        let ((input, lifeline), (output, to_output)) = (io::pipe()?, io::pipe()?);
        link.send(
            &Request::Start(birth),
            &[input.as_fd(), to_output.as_fd(), io::stderr().as_fd()],
        )?;
        loop {
            if let Reply::Born { worker } = link.answer()? {
                return Ok(Born { process: worker, lifeline, output });
            }
        }
    }

    fn attend(
        &mut self,
        born: Born,
        stop: &Stop,
        mut doing: impl FnMut() -> String,
    ) -> Result<WorkerExit> {
        let Born { process, lifeline, mut output } = born;
        let mut lifeline = Some(lifeline);
        let (sender, reports) = mpsc::channel();
        std::thread::spawn(move || {
            let mut report = Vec::new();
            sender.send(output.read_to_end(&mut report).map(|_| report))
        });
        let (mut exit, mut unreported) = (WorkerExit::default(), 0);
        let (mut shown, mut asked, mut tried) = (String::new(), Instant::now(), None::<Instant>);
        loop {
            if stop.is_set() {
                lifeline.take();
            }
            let Some(link) = &mut self.link else {
                if !process.is_alive() {
                    break;
                } else if tried.is_none_or(|at| at.elapsed() > REJOIN_EVERY) {
                    self.link = self.rejoin(&process).ok().flatten();
                    (shown, tried) = (String::new(), self.link.is_none().then(Instant::now));
                } else {
                    std::thread::sleep(POLL);
                }
                continue;
            };
            match link.hear(POLL) {
                Ok(Some(Reply::Ending { cause })) => exit.cause = Some(cause),
                Ok(Some(Reply::Died { ending })) => {
                    exit.ending = ending;
                    break;
                }
                Ok(_) if asked.elapsed() > SHOW_EVERY => {
                    let text = doing();
                    asked = Instant::now();
                    if text != shown
                        && link.send(&Request::Show { text: text.clone() }, &[]).is_ok()
                    {
                        shown = text;
                    }
                    // A daemon that is frozen must not hold up work that is done.
                    unreported += u32::from(!process.is_alive());
                    if unreported > MAX_UNREPORTED {
                        self.give_up();
                    }
                }
                Ok(_) => {}
                Err(_) => self.give_up(),
            }
        }
        exit.report = reports.recv().map_err(io::Error::other)??;
        Ok(exit)
    }

    /// A successor has the worker on its roster, and measures it whether or not this succeeds.
    fn rejoin(&self, worker: &Identity) -> Result<Option<Link>> {
        let request = Request::Rejoin { ask: self.ask.clone(), worker: worker.clone() };
        let (link, reply) = self.open_with(&request)?;
        Ok(matches!(reply, Reply::Granted).then_some(link))
    }

    /// Makes the first request of a new connection, and again if the daemon was just ending.
    fn open_with(&self, request: &Request) -> Result<(Link, Reply)> {
        let mut hang_ups = 0;
        loop {
            let mut link = self.client.reach()?;
            match link.send(request, &[]).map_err(Into::into).and_then(|()| link.answer()) {
                Err(error) if is_hang_up(&error) && hang_ups < MAX_HANG_UPS => hang_ups += 1,
                reply => return Ok((link, reply?)),
            }
        }
    }
}

fn is_hang_up(error: &DaemonError) -> bool {
    matches!(error, DaemonError::Io(error) if has_hung_up(error))
}

/// Asking the system would change it for a moment, under our other threads.
fn umask() -> Option<u32> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    u32::from_str_radix(status.lines().find_map(|line| line.strip_prefix("Umask:"))?.trim(), 8).ok()
}
