//! What the daemon and its workers survive.

use std::io::Write;
use std::os::unix::net::{UnixListener, UnixStream};

use rustix::process::{Pid, Signal, kill_process};

use super::{count, held_run, serving};
use crate::support::process::{Running, is_alive, kill, wait_until};
use crate::support::{World, assert_has, json};

#[track_caller]
fn assert_lands(world: &World) {
    world.add("Add a file");
    assert_eq!(world.run().exits(0).json()["issues"][0]["outcome"], "landed");
}

#[test]
fn a_stale_socket_and_a_damaged_roster_are_replaced() {
    let world = World::new();
    world.provision("--workers", "2");
    drop(UnixListener::bind(world.daemon_file("socket")).unwrap());
    fs_err::write(world.daemon_file("roster-v1.json"), "{\"at\":").unwrap();
    assert_eq!(world.daemon()["state"], "stopped");
    world.towpath(&["statusline"]).exits(0).says("towpath: unknown");
    assert_lands(&world);
}

#[test]
fn a_home_whose_path_is_too_long_for_a_socket_works() {
    let mut world = World::new();
    let long = world.top.join("a".repeat(120));
    fs_err::rename(world.top.join("towpath"), &long).unwrap();
    world.env.insert("TOWPATH_HOME", long.into());
    assert_lands(&world);
}

#[test]
fn of_daemons_that_start_at_once_one_stays() {
    let world = World::new();
    let mut daemons: Vec<Running> = (0..6).map(|_| world.start(&["daemon", "serve"])).collect();
    wait_until("five have given way", || {
        daemons.iter_mut().map(Running::has_ended).filter(|has| *has).count() == 5
    });
    assert_lands(&world);
    world.towpath(&["daemon", "stop"]).exits(0);
    let mut codes: Vec<_> = daemons.into_iter().map(|daemon| daemon.wait().code.unwrap()).collect();
    codes.sort_unstable();
    assert_eq!((codes, world.events("daemon-start").len()), (vec![0, 2, 2, 2, 2, 2], 1));
}

#[test]
fn it_ends_when_it_is_idle_and_not_while_it_has_a_worker() {
    let world = World::new();
    let run = held_run(&world, 1, &[]);
    run.signal(Signal::STOP);
    world.towpath(&["daemon", "stop"]).exits(0);
    let mut daemon = world.start(&["daemon", "serve", "--idle-s", "1"]);
    world.daemon_when("it has found the worker", |status| {
        status["state"] == "running" && count(&status["workers"]) == 1
    });
    run.signal(Signal::CONT);
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert!(!daemon.has_ended());
    world.mark("proceed");
    run.wait().exits(0);
    daemon.wait().exits(0);
    assert!(!world.daemon_file("socket").exists());
    assert_eq!(world.starts(), "1");
}

#[test]
fn a_client_of_another_version_is_told_the_way_and_can_take_it() {
    let world = World::new();
    let daemon = serving(&world);
    let reply =
        world.tell_daemon(&world.frame(json!({ "protocol": 2, "op": "reserve", "novel": [] }))).1;
    assert_has(reply["reason"].as_str().unwrap(), "speaks protocol 1, not 2");
    assert_has(reply["hint"].as_str().unwrap(), "towpath daemon stop");
    let with_more = world.frame(json!({ "op": "admit", "project": "p", "novel": true }));
    assert_eq!(world.tell_daemon(&with_more).1["is"], "granted");
    assert_eq!(
        world.tell_daemon(&world.frame(json!({ "protocol": 2, "op": "shutdown" }))).1["is"],
        "done"
    );
    daemon.wait().exits(0);
}

#[test]
fn garbage_an_oversized_frame_and_a_client_that_stops_reading_harm_no_other() {
    let world = World::new();
    let mut daemon = serving(&world);
    let deep = [vec![b'['; 100_000], vec![b'\n']].concat();
    let frames: [(&[u8], &str); 7] = [
        (b"\xff\x00\x01 hello\n", "no request"),
        (b"\n", "no request"),
        (&deep, "no request"),
        (&world.frame(json!({ "op": "dance" })), "unknown variant"),
        (&world.frame(json!({ "op": "show", "text": "x" })), "out of turn"),
        (&world.frame(json!({ "op": "admit", "project": "p".repeat(5000) })), "too long"),
        (&vec![b'x'; 9 << 20], "larger than 8388608 bytes"),
    ];
    for (bytes, why) in frames {
        assert_has(world.tell_daemon(bytes).1["reason"].as_str().unwrap(), why);
    }
    let connect = || UnixStream::connect(world.daemon_file("socket")).unwrap();
    let (_silent, mut deaf) = (connect(), connect());
    deaf.set_write_timeout(Some(std::time::Duration::from_millis(500))).unwrap();
    let request = world.frame(json!({ "op": "status" }));
    while deaf.write_all(&request).is_ok() {}
    assert_lands(&world);
    assert!(!daemon.has_ended());
}

#[test]
fn a_full_disk_starts_no_worker_that_could_be_lost_and_costs_nothing() {
    let world = World::new();
    world.add("Add a file");
    world.add("Add another");
    let script = r#"folder=../towpath/daemon-v1
        mkdir -p $folder; mount -t tmpfs -o size=256k tmpfs $folder
        "$0" run --max-issues 1
        "$0" daemon status --json | grep '"pid"' > ../before
        cat /dev/zero > $folder/filler 2> /dev/null || :
        status=; "$0" run || status=$?; "$0" daemon provision --check || status=$status$?
        test "$status" = 21
        "$0" daemon status --json | grep '"pid"' | cmp - ../before
        test "$(xargs < ~/starts)" = 1
        rm $folder/filler
        "$0" run
        "$0" events --json > ../events.json
        "$0" daemon stop"#;
    world
        .with_mounts(script)
        .exits(0)
        .says("error: the daemon cannot start a worker")
        .says("No space left");
    assert_eq!(
        (world.starts(), world.landed_files()),
        ("1 2".into(), "README.md file-1 file-2".into())
    );
    assert_eq!(world.read("../events.json").matches("worker-birth").count(), 2);
}

#[test]
fn a_process_that_has_a_dead_workers_id_is_left_alone() {
    let world = World::new();
    world.provision("--workers", "1");
    let run = held_run(&world, 1, &[]);
    let mut roster: serde_json::Value =
        serde_json::from_slice(&fs_err::read(world.daemon_file("roster-v1.json")).unwrap())
            .unwrap();
    world.mark("proceed");
    run.wait().exits(0);
    world.towpath(&["daemon", "stop"]).exits(0);
    let mut sleeper = world.command("sleep");
    sleeper.arg("600");
    let mut innocent = Running::start(sleeper);
    let pid: u32 = innocent.pid().parse().unwrap();
    roster["daemon"]["pid"] = pid.into();
    // It would fill the only seat, and be ended for its memory.
    (roster["workers"][0]["pid"], roster["workers"][0]["budget_bytes"]) = (pid.into(), 1.into());
    fs_err::write(world.daemon_file("roster-v1.json"), roster.to_string()).unwrap();
    assert_eq!(count(&world.daemon()["workers"]), 0);
    assert_lands(&world);
    assert!(world.events("worker-death").iter().any(|event| event["pid"] == pid));
    assert!(!innocent.has_ended());
}

#[test]
fn a_frozen_daemon_holds_up_no_work_that_is_done() {
    let world = World::new();
    let run = held_run(&world, 1, &[]);
    let daemon = world.daemon()["pid"].to_string();
    kill_process(Pid::from_raw(daemon.parse().unwrap()).unwrap(), Signal::STOP).unwrap();
    world.mark("proceed");
    let ran = run.wait();
    kill(&daemon);
    ran.exits(0);
}

#[test]
fn what_a_killed_worker_leaves_is_ended_though_it_has_hidden() {
    for (arguments, is_inherited) in
        [(&["run"][..], false), (&["run"], true), (&["run", "--once"], false)]
    {
        let world = World::new();
        world.agent(r#"if [ "$round" = 1 ]; then (env -i setsid sleep 600 > /dev/null 2>&1 & mark hidden $!); mark worker $PPID; sleep 600; fi; put file x; finish"#);
        world.add("Add a file");
        let run = world.start(arguments);
        let worker = world.await_note("worker");
        if is_inherited {
            kill(&world.daemon()["pid"].to_string());
        }
        // A daemon that is not the worker's parent knows what it saw at its last reading.
        let mut readings = std::collections::HashSet::new();
        wait_until("it has been read again", || {
            readings.insert(fs_err::read_to_string(world.daemon_file("roster-v1.json")).unwrap());
            readings.len() > 5
        });
        kill(&worker);
        run.wait().exits(0).says(if is_inherited {
            "its worker crashed"
        } else {
            "its worker was killed by signal 9"
        });
        assert!(!is_alive(&world.note("hidden")));
    }
}

#[test]
fn a_successor_keeps_the_ceilings_and_learns_of_workers_from_their_runs() {
    let mut world = World::new();
    let other = world.neighbour();
    world.env.insert("TOWPATH_WORKER_CEILING", "1".into());
    let run = held_run(&world, 1, &[]);
    run.signal(Signal::STOP);
    kill(&world.daemon()["pid"].to_string());
    other.add("Add a file");
    let second = other.start(&["run"]);
    let status = world.daemon_when("the other waits", |status| count(&status["waiting"]) == 1);
    second.signal(Signal::TERM);
    second.wait().exits(130);

    kill(&status["pid"].to_string());
    fs_err::write(world.daemon_file("roster-v1.json"), "{").unwrap();
    run.signal(Signal::CONT);
    world.daemon_when("it is counted again", |status| status["seats"] == 1);
    world.mark("proceed");
    run.wait().exits(0);
}

#[test]
fn a_suspended_run_holds_no_seat_that_another_wants_and_goes_on_later() {
    let world = World::new();
    world.provision("--workers", "1");
    let run = held_run(&world, 2, &[]);
    run.signal(Signal::STOP);
    world.mark("proceed");
    assert_lands(&world.neighbour());
    run.signal(Signal::CONT);
    run.wait().exits(0);
    assert_eq!(world.landed_files(), "README.md file-1 file-2");
}

#[test]
fn a_run_in_another_network_namespace_gets_no_worker_outside_it() {
    let world = World::new();
    let _daemon = serving(&world);
    world.add("Add a file");
    let mut command = world.command("unshare");
    command.args(["--user", "--map-root-user", "--net", env!("CARGO_BIN_EXE_towpath"), "run"]);
    Running::start(command).wait().exits(2).says("another container or namespace");
    assert_eq!(world.starts(), "");
    world.assert_issue("1", "ready", "");
}

#[test]
fn a_nights_sleep_counts_toward_no_limit() {
    let mut world = World::new();
    world.pretend("PRETEND_SLEPT", world.home.join("slept").to_str().unwrap());
    let _daemon = serving(&world);
    let run = held_run(&world, 1, &[]);
    let now = |status: &serde_json::Value| status["workers"][0]["born_at"].clone();
    let before = now(&world.daemon());
    world.mark("slept");
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert_eq!(now(&world.daemon()), before);
    world.mark("proceed");
    let issue = &run.wait().exits(0).json()["issues"][0];
    assert!(issue["seconds"].as_u64() >= Some(9 * 3600), "the clock has jumped: {issue}");
    assert_eq!((world.starts(), &issue["outcome"]), ("1".into(), &json!("landed")));
}
