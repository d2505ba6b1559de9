//! What more seats cost in time, and how often `tests-kept` holds this project's own commits.
//!
//! It exits 1 if a target is missed.
#![allow(clippy::print_stdout, reason = "the table is the result")]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../e2e/support/mod.rs"]
mod support;

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::Instant;

use crate::support::{World, json};

const DELAY_S: u32 = 3;
const REPEATS: usize = 5;
const MAX_RATIO: f64 = 1.5;
const MAX_HELD: f64 = 0.05;

/// The median seconds of a whole `review` with one seat, and with five. They take turns.
fn sittings() -> [f64; 2] {
    let world = World::new();
    world.panel(&[]);
    world.agent(&format!("sleep {DELAY_S}; verdict"));
    world.sh("git switch -qc mine; seq 200 > mine; git add mine; git commit -qm Mine");
    let sit = |seats: usize| {
        world.set("review.reviewer_count", json!(seats));
        let started = Instant::now();
        world.towpath(&["review", "mine"]).exits(0).says(&format!("reviewer-{seats} (command)"));
        started.elapsed().as_secs_f64()
    };
    sit(1);
    let turns = [(); REPEATS].map(|()| [1, 5].map(sit));
    [0, 1].map(|at| {
        let mut seconds = turns.map(|turn| turn[at]);
        seconds.sort_by(f64::total_cmp);
        seconds[REPEATS / 2]
    })
}

/// Each replayed change's name, and why it was held, if it was.
type Replayed = Vec<(String, Option<String>)>;

/// Every commit but the first, whole; and then what each did to each folder, as a commit of its own.
fn replay() -> [Replayed; 2] {
    let world = World::without_origin();
    world.check("./x lint && ./x test");
    world.set("gates", json!(["tests-kept"]));
    world.set("afk.allow_ungated", json!(true));
    world.set("trunk", json!("base"));
    world.sh(&format!("git fetch -q '{}/../..' HEAD:history", env!("CARGO_MANIFEST_DIR")));
    let judge = |name: String, base: &str, head: &str| {
        world.sh(&format!("git branch -f base {base}"));
        let gate = world.towpath(&["gate", "run", head, "--json"]).json()["gates"][0].take();
        assert!(["pass", "hold"].map(|own| json!(own)).contains(&gate["verdict"]), "{gate}");
        (name, (gate["verdict"] == "hold").then(|| gate["summary"].to_string()))
    };
    let (mut whole, mut parts) = (Replayed::new(), Replayed::new());
    let commits = world.sh("git rev-list --abbrev-commit --min-parents=1 --no-merges history");
    for commit in commits.lines() {
        let base = format!("{commit}^");
        whole.push(judge(commit.into(), &base, commit));
        let paths = world.sh(&format!("git diff --name-only --no-renames {base} {commit}"));
        let folders: BTreeSet<&str> =
            paths.lines().filter_map(|path| path.split('/').next()).collect();
        for folder in folders {
            let part = world.sh(&format!(
                "export GIT_INDEX_FILE=~/index; git read-tree {base}; git reset -q {commit} -- '{folder}'
                 git commit-tree -p {base} -m Part $(git write-tree)"
            ));
            parts.push(judge(format!("{commit} {folder}"), &base, &part));
        }
    }
    [whole, parts]
}

fn main() -> ExitCode {
    let word = |is_met| if is_met { "met" } else { "MISSED" };
    let [one, five] = sittings();
    let is_quick = five / one < MAX_RATIO;
    println!(
        "with a delay of {DELAY_S} s: one seat {one:.2} s, five {five:.2} s, {:.2} times",
        five / one
    );
    println!("target: under {MAX_RATIO} times: {}\n", word(is_quick));

    let mut is_quiet = true;
    for (what, replayed) in ["commits", "parts of commits"].into_iter().zip(replay()) {
        let held = replayed.iter().filter_map(|(name, why)| Some((name, why.as_ref()?)));
        let held = held.inspect(|(name, why)| println!("  {name}: {why}")).count();
        println!("tests-kept holds {held} of {} {what}", replayed.len());
        is_quiet &= (held as f64) < MAX_HELD * replayed.len() as f64;
    }
    println!("target: under {}%: {}", MAX_HELD * 100.0, word(is_quiet));
    ExitCode::from(u8::from(!(is_quick && is_quiet)))
}
