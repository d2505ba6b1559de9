//! What the daemon, a worker and the status line cost, and whether 200 workers run at once.
//!
//! It exits 1 if a target is missed.
#![allow(clippy::print_stdout, reason = "the table is the result")]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../e2e/support/mod.rs"]
mod support;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::process::{Running, wait_until};
use crate::support::{World, json};

const PROJECTS: usize = 20;
const WORKERS_EACH: usize = 10;
const IDLE_MB: f64 = 20.0;
const WORKER_MB: f64 = 30.0;
/// Of the time of `--version`.
const STATUSLINE: f64 = 2.0;
const REPEATS: usize = 201;

/// The sum of these figures of a process.
fn megabytes(pid: &Value, names: &[&str]) -> f64 {
    let figures = fs_err::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
    let lines = figures
        .lines()
        .filter_map(|line| line.split_once(':'))
        .filter(|(name, _)| names.contains(name));
    lines
        .map(|(_, size)| size.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6)
        .sum()
}

/// Starts a run of `count` workers, whose agents wait for as long as the returned file is open.
fn hold(world: &World, count: usize) -> (Running, std::fs::File) {
    let barrier = std::fs::File::create(world.home.join("barrier")).unwrap();
    barrier.lock().unwrap();
    world.agent(r#"flock --shared ~/barrier true; put "file-$id" "$round"; finish"#);
    world.set("afk.attempt.budget.peak_rss_mb", json!(64));
    (1..=count).for_each(|id| world.write(&format!(".red/tickets/{id}.md"), "# Add a file\n"));
    (world.start(&["run", "--json", "--workers", &count.to_string()]), barrier)
}

fn await_agents(world: &World, count: usize) {
    wait_until("every agent waits", || world.starts().split_whitespace().count() == count);
}

/// The median time of `statusline global` over that of `--version`, taking turns.
fn statusline_ratio(world: &World) -> f64 {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..REPEATS {
        for (arguments, times) in
            [&["statusline", "global"][..], &["--version"]].iter().zip(&mut times)
        {
            let started = Instant::now();
            assert!(
                world
                    .command(env!("CARGO_BIN_EXE_towpath"))
                    .args(*arguments)
                    .output()
                    .unwrap()
                    .status
                    .success()
            );
            times.push(started.elapsed());
        }
    }
    let [line, version] = times.map(|mut times| {
        times.sort();
        times[REPEATS / 2].as_secs_f64()
    });
    line / version
}

fn main() -> ExitCode {
    let first = World::new();
    // Plugins are compiled once for each user, and a run that does so is not measured.
    first.add("Warm up");
    first.run().exits(0);
    let lone = first.neighbour();
    let (run, barrier) = hold(&lone, 1);
    await_agents(&lone, 1);
    let worker = &first.daemon()["workers"][0]["pid"];
    let (own, resident) =
        (megabytes(worker, &["Private_Clean", "Private_Dirty"]), megabytes(worker, &["Rss"]));
    let quiet_ratio = statusline_ratio(&lone);
    drop(barrier);
    run.wait().exits(0);
    let daemon = first.daemon()["pid"].clone();
    let idle = megabytes(&daemon, &["Rss"]);

    let all = PROJECTS * WORKERS_EACH;
    first.provision("--workers", &all.to_string());
    first.provision("--memory", "13GiB");
    let (worlds, started): (Vec<World>, _) =
        ((0..PROJECTS).map(|_| first.neighbour()).collect(), Instant::now());
    let (runs, barriers): (Vec<_>, Vec<_>) =
        worlds.iter().map(|world| hold(world, WORKERS_EACH)).unzip();
    worlds.iter().for_each(|world| await_agents(world, WORKERS_EACH));
    let (at_once, busy) =
        (first.daemon()["workers"].as_array().unwrap().len(), megabytes(&daemon, &["Rss"]));
    let crowded_ratio = statusline_ratio(&worlds[0]);
    drop(barriers);
    let reports: Vec<_> = runs.into_iter().map(Running::wait).collect();
    let seconds = started.elapsed().as_secs();
    let landed: usize =
        worlds.iter().map(|world| world.landed_files().matches("file-").count()).sum();
    let rounds: usize = worlds.iter().map(|world| world.starts().split_whitespace().count()).sum();
    let is_fault = |event: &&Value| match event["kind"].as_str().unwrap() {
        "worker-birth" | "daemon-start" => false,
        kind => kind != "worker-death" || event["exit_code"] != 0,
    };
    let faults = first.events("").iter().filter(is_fault).count()
        + reports.iter().filter(|ran| ran.code != Some(0)).count();
    std::thread::sleep(Duration::from_secs(1));
    let idle_again = megabytes(&daemon, &["Rss"]);

    println!(
        "idle daemon: {idle:.1} MB resident; {busy:.1} with {at_once} workers; {idle_again:.1} after them"
    );
    println!("a worker: {own:.1} MB of its own, {resident:.1} resident");
    println!(
        "statusline: {quiet_ratio:.2} of --version with one worker, {crowded_ratio:.2} with {at_once}"
    );
    println!(
        "{at_once} workers at once in {PROJECTS} projects: {landed} landed in {rounds} rounds and {seconds} s, {faults} faults"
    );
    let is_met = idle.max(idle_again) < IDLE_MB
        && own < WORKER_MB
        && quiet_ratio.max(crowded_ratio) < STATUSLINE
        && (at_once, landed, rounds, faults) == (all, all, all, 0);
    println!(
        "\ntarget: idle under {IDLE_MB} MB, a worker under {WORKER_MB} MB, under {STATUSLINE} times, and no fault: {}",
        if is_met { "met" } else { "MISSED" }
    );
    ExitCode::from(u8::from(!is_met))
}
