//! One daemon for all of a user's repositories.

mod admission;
mod faults;
mod views;

use serde_json::Value;

use crate::support::World;
use crate::support::process::Running;

/// Starts a run whose agents wait for the note `proceed`, and returns once the first has begun.
pub fn held_run(world: &World, issues: usize, arguments: &[&str]) -> Running {
    world.agent(r#"echo draft > "draft-$id"; mark "began-$id" $PPID; await proceed; rm "draft-$id"; put "file-$id" "$round"; finish"#);
    (0..issues).for_each(|_| world.add("Add a file"));
    let run = world.start(&[&["run", "--json"], arguments].concat());
    world.await_note("began-1");
    run
}

pub fn count(list: &Value) -> usize {
    list.as_array().unwrap().len()
}

/// Starts a daemon that no run has asked for.
fn serving(world: &World) -> Running {
    let daemon = world.start(&["daemon", "serve"]);
    world.daemon_when("it runs", |status| status["state"] == "running");
    daemon
}
