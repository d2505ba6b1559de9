//! The `runner` extension point: one coding agent's command line and output.

use std::any::Any;
use std::cell::RefCell;

use crate::Result;
use crate::bindings::runner::exports::towpath::runner::runner::Guest;
pub use crate::bindings::runner::exports::towpath::runner::runner::{
    Channel, Description, Event, Exit, File, Invocation, Limit, Outcome, Price, Refusal, Request,
    Reset, Usage, Value, Variable, WallTime,
};

/// The state of one round. Export it with [`export_runner!`](crate::export_runner).
pub trait Runner: Default + 'static {
    /// What is known of the agent that goes by this name.
    fn describe(_name: &str) -> Description {
        Description {
            version_command: Vec::new(),
            tested_versions: Vec::new(),
            login: "log in to the agent".into(),
            prices: Vec::new(),
        }
    }

    /// The command that starts the agent. The prompt arrives on its standard input.
    fn start(&mut self, request: Request) -> Result<Invocation>;

    /// Reads one line of the agent's output.
    fn read(&mut self, channel: Channel, line: String) -> Vec<Event>;

    /// Judges the round.
    fn finish(&mut self, exit: Exit) -> std::result::Result<Outcome, Refusal>;
}

/// One instance serves one round, so the round's state is the instance's.
fn with_round<R: Runner, T>(call: impl FnOnce(&mut R) -> T) -> T {
    thread_local!(static ROUND: RefCell<Option<Box<dyn Any>>> = const { RefCell::new(None) });
    ROUND.with_borrow_mut(|round| {
        let round = round.get_or_insert_with(|| Box::new(R::default()));
        call(round.downcast_mut().expect("a plugin exports one runner"))
    })
}

impl<R: Runner> Guest for R {
    fn describe(name: String) -> Description {
        <R as Runner>::describe(&name)
    }

    fn start(request: Request) -> Result<Invocation> {
        with_round(|round: &mut R| round.start(request))
    }

    fn read(channel: Channel, line: String) -> Vec<Event> {
        with_round(|round: &mut R| round.read(channel, line))
    }

    fn finish(exit: Exit) -> std::result::Result<Outcome, Refusal> {
        with_round(|round: &mut R| round.finish(exit))
    }
}

/// Makes a type that implements [`Runner`](crate::runner::Runner) this plugin's `runner`.
#[macro_export]
macro_rules! export_runner {
    ($plugin:ty) => {
        $crate::export_guest!(runner, $plugin);
    };
}

/// The line with which an agent ends its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sentinel {
    /// `<promise>DONE</promise>`
    Done,
    /// `<promise>BLOCKED</promise>`
    Blocked,
}

impl Sentinel {
    /// The sentinel that stands alone on this line. One within a sentence is only quoted.
    pub fn parse(line: &str) -> Option<Self> {
        match line.trim() {
            "<promise>DONE</promise>" => Some(Self::Done),
            "<promise>BLOCKED</promise>" => Some(Self::Blocked),
            _ => None,
        }
    }

    /// Follows an answer line by line. A sentinel that a code fence ends was only quoted.
    pub fn after_line(so_far: Option<Self>, line: &str) -> Option<Self> {
        Self::parse(line).or(so_far.filter(|_| line.trim() != "```"))
    }

    /// The outcome of an agent that ended well, having said `words` and perhaps a sentinel.
    pub fn outcome(sentinel: Option<Self>, words: String) -> Outcome {
        match sentinel {
            Some(Self::Done) => Outcome::Done(words),
            Some(Self::Blocked) => Outcome::Blocked(words),
            None => Outcome::Silent(words),
        }
    }
}

impl Invocation {
    /// A command that needs no variable and no file.
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            argv: argv.into_iter().map(Into::into).collect(),
            prompt: None,
            env: Vec::new(),
            files: Vec::new(),
        }
    }
}

impl Variable {
    /// A change to the agent's environment.
    pub fn new(name: impl Into<String>, value: Value) -> Self {
        Self { name: name.into(), value }
    }
}

#[allow(clippy::derivable_impls, reason = "the type is generated")]
impl Default for Usage {
    fn default() -> Self {
        Self {
            input_tokens: 0,
            cache_read_tokens: 0,
            cache_write_tokens: 0,
            output_tokens: 0,
            cost_usd: None,
            is_estimate: false,
            model: None,
        }
    }
}

impl Exit {
    /// What went wrong, unless the process exited with status 0.
    pub fn failure(&self) -> Option<String> {
        match self {
            Self::Code(0) => None,
            Self::Code(code) => Some(format!("exited with status {code}")),
            Self::Signal(signal) => Some(format!("was ended by signal {signal}")),
        }
    }
}
