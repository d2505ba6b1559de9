//! A container's first process.

use std::io::{self, BufRead};

use super::{Order, Report};
use crate::relay::pass_on;
use crate::{Channel, Flow, Launch, Stop};

/// The hidden subcommand that makes this program that.
pub const CONTAINED_COMMAND: &str = "_contained";

/// Runs the command that standard input orders, until it ends or that input does.
pub fn be_contained() -> io::Result<()> {
    let (stop, mut line) = (Stop::on_signals()?, String::new());
    io::stdin().lock().read_line(&mut line)?;
    stop.also_on_end_of_input();
    let Order { argv, folder, env, input, report } = serde_json::from_str(&line)?;
    crate::adopt_orphans();
    let env = std::env::vars_os().chain(env).collect();
    let launch = Launch {
        argv,
        folder,
        env,
        input,
        label: Some(CONTAINED_COMMAND.into()),
        stop,
        ..Launch::default()
    };
    let ended = crate::run(&launch, |channel, bytes| {
        pass_on(usize::from(channel == Channel::Stderr), bytes)
            .map_or(Flow::End, |()| Flow::Continue)
    });
    let told = ended.map_or_else(
        |error| Report::NotStarted { is_missing: error.is_missing(), why: error.to_string() },
        Report::Ended,
    );
    fs_err::write(report, serde_json::to_vec(&told)?)
}
