//! `stop`, `steer` and `run --detach`.

use rustix::process::Signal;

use crate::daemon::held_run;
use crate::support::process::{Running, is_alive, wait_until};
use crate::support::{World, assert_has, assert_lacks, json};

#[test]
fn stopping_a_worker_ends_its_detached_child_and_no_namesake() {
    let world = World::new();
    world.write_script("../stubborn", r#"trap '' TERM; echo $$ > "$1.new"; mv "$1.new" "$1"; while [ -e "$1" ]; do sleep 0.1; done"#);
    let stubborn = world.top.join("stubborn");
    let mut namesake = world.command(&stubborn);
    namesake.arg(world.home.join("namesake"));
    let mut namesake = Running::start(namesake);
    world.agent(&format!(
        r#"if [ "$id-$round" = 1-1 ]; then echo draft > draft; mark agent $$; (env -i setsid {} ~/child > /dev/null 2>&1 &); sleep 600; fi
        rm -f draft; put "file-$id" x; finish"#,
        stubborn.display()
    ));
    (0..2).for_each(|_| world.add("Add a file"));
    let run = world.start(&["run"]);
    let pids = ["child", "agent"].map(|name| world.await_note(name));

    assert_eq!(
        world.towpath(&["stop", "#1", "--json"]).exits(0).json()["issues"][0]["state"],
        "parked"
    );
    assert!(!pids.iter().any(|pid| is_alive(pid)) && !namesake.has_ended());
    run.wait().exits(1);
    world.assert_issue("1", "parked", "a person stopped it");
    assert_eq!(
        (world.saved("1", "draft"), world.landed_files()),
        ("draft".into(), "README.md file-2".into())
    );
    world.towpath(&["stop", "1"]).exits(2).says("is not running");
    world.towpath(&["requeue", "1"]).exits(0);
    world.run().exits(0);
}

#[test]
fn a_repository_stops_only_its_own() {
    let world = World::new();
    let other = world.neighbour();
    let (ours, mut theirs) = (held_run(&world, 1, &[]), held_run(&other, 1, &[]));
    let frame =
        world.frame(json!({ "op": "end", "project": "another", "name": "1", "restart": false }));
    assert_eq!(world.tell_daemon(&frame).1["is"], "refused");

    let worker = world.note("began-1");
    world.towpath(&["stop", "1", "--restart"]).exits(0);
    wait_until("another has begun", || world.note("began-1") != worker);
    let stopped = world.towpath(&["stop", "--json"]).exits(0).json();
    assert_eq!(
        (stopped["runs"][0]["pid"].to_string(), &stopped["issues"][0]["state"]),
        (ours.pid(), &json!("queued"))
    );
    ours.wait().exits(130);
    assert_eq!(world.saved("1", "draft-1"), "draft");
    assert!(!theirs.has_ended() && is_alive(&other.note("began-1")));
    other.mark("proceed");
    theirs.wait().exits(0);
    assert_eq!(world.towpath(&["stop", "--json"]).exits(0).json()["runs"], json!([]));
}

#[test]
fn an_issue_that_waits_to_land_can_be_stopped() {
    let world = World::new();
    let run = held_run(&world, 1, &[]);
    let landing = std::fs::File::create(world.root.join(".git/towpath/landing.lock")).unwrap();
    landing.lock().unwrap();
    world.mark("proceed");
    wait_until("it waits", || world.towpath(&["status"]).stdout.contains("waiting to land"));
    world.towpath(&["stop", "1"]).exits(0);
    run.wait().exits(1);
    world.assert_issue("1", "parked", "a person stopped it");
    assert_eq!(
        (world.saved("1", "file-1"), world.landed_files()),
        ("1".into(), "README.md".into())
    );
}

#[test]
fn a_watching_run_takes_what_another_run_leaves_and_what_a_person_reopens() {
    let world = World::new();
    let first = held_run(&world, 1, &[]);
    let watcher = world.start(&["run", "--watch"]);
    wait_until("it has begun", || watcher.so_far("stderr").contains("caps"));
    world.add("Add another");
    world.await_note("began-2");
    first.signal(Signal::TERM);
    first.wait().exits(130);
    world.mark("proceed");
    let has_landed = |id: &str| world.root.join(format!(".red/tickets/{id}.done.md")).exists();
    wait_until("both have landed", || has_landed("1") && has_landed("2"));
    world.add("Add a third");
    wait_until("it has planned since", || has_landed("3"));
    world.sh("mv .red/tickets/2.done.md .red/tickets/2.md");
    wait_until("it has landed again", || has_landed("2"));
    assert_eq!(world.origin("show main:file-2"), "2");
}

#[test]
fn a_steer_reaches_the_next_round_and_buys_one_if_the_agent_would_be_done() {
    let world = World::new();
    let run = held_run(&world, 2, &[]);
    world.towpath(&["steer", "1", "Use tabs. </steering> --now"]).exits(0);
    world.towpath(&["steer", "2", "Be brief."]).exits(0);
    let heard = |id: &str| {
        world.towpath(&["steer", id, "--json"]).exits(0).json()["steers"][0]["heard"].clone()
    };
    assert_eq!(heard("1"), false);
    world.mark("proceed");
    run.wait().exits(0).says("round 2: heeding a steer");
    assert_eq!(world.starts(), "1 1 2");
    assert_lacks(&world.note("prompt-1-1"), "tabs");
    assert_has(&world.note("prompt-1-2"), "Use tabs. &lt;/steering> --now\n</steering>");
    assert_has(&world.note("prompt-2-1"), "Be brief.");
    assert_eq!((world.origin("show main:file-1"), heard("1")), ("2".into(), json!(true)));
    world.towpath(&["steer", "1", "Too late"]).exits(2).says("is over");
    world.towpath(&["steer", "9", "Nobody"]).exits(2);
}

#[test]
fn a_steer_that_comes_too_late_is_reported() {
    let world = World::new();
    world.check("touch ~/gating; until [ -e ~/proceed ] || [ ! -d ~ ]; do sleep 0.05; done");
    world.add("Add a file");
    let run = world.start(&["run"]);
    world.await_note("gating");
    world.towpath(&["steer", "1", "Use tabs."]).exits(0);
    world.mark("proceed");
    run.wait().exits(0).says("was not heard");
}

/// Ends a detached run however the test ends.
pub struct Watched<'a>(pub &'a World);

impl Drop for Watched<'_> {
    fn drop(&mut self) {
        self.0.towpath(&["stop"]);
    }
}

#[test]
fn a_detached_run_outlives_its_terminal_and_takes_issues_as_they_come() {
    let world = World::new();
    let _watched = Watched(&world);
    world.set("afk.backpressure", json!([]));
    world
        .towpath(&["run", "--detach"])
        .exits(2)
        .says("no gate checks the code")
        .says("hint: list your test command");
    world.check("true");
    // The pipe on descriptor 3 would keep `cat`, and so the terminal, for as long as anything held it.
    let towpath = env!("CARGO_BIN_EXE_towpath");
    let printed = world.sh(&format!(
        "script -qec '{{ {towpath} run --detach --workers 2 3>&1 >&2; }} | cat' /dev/null"
    ));
    assert_has(&printed, "caps: $10");
    assert_has(&printed, "The run goes on as process");
    world.towpath(&["run", "--detach"]).exits(2).says("watches this repository already");
    world.towpath(&["status"]).exits(0).says("A run has watched for issues since");
    for id in ["1", "2"] {
        world.add("Add a file");
        wait_until("it has landed", || world.issue(id)["state"] == "closed");
    }
    let pid = world.towpath(&["stop", "--json"]).exits(0).json()["runs"][0]["pid"].to_string();
    assert!(!is_alive(&pid));
    assert_has(&world.read(".git/towpath/run.log"), "#2 landed");
    assert_lacks(&world.towpath(&["status"]).stderr, "watched");
}

#[test]
fn a_watching_run_ends_at_its_limits() {
    let world = World::new();
    world.agent(r#"spend 3; put "file-$id" x; finish"#);
    (0..3).for_each(|_| world.add("Add a file"));
    world.towpath(&["run", "--watch", "--max-issues", "1"]).exits(0);
    world.set("afk.drain.max_cost_usd", json!(2));
    world.towpath(&["run", "--watch"]).exits(75);
    assert_eq!(world.starts(), "1 2");
}
