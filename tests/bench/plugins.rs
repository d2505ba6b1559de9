//! What an installed gate adds to a command, in each language. It exits 1 if a target is missed.
#![allow(clippy::print_stdout, reason = "the table is the result")]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../e2e/support/mod.rs"]
mod support;

use std::process::ExitCode;
use std::time::Instant;

use crate::support::World;
use crate::support::process::Ran;

const LANGUAGES: [&str; 4] = ["rust", "c", "js", "python"];
const PINNED: [&str; 2] = [".red/config.yaml", ".red/towpath.lock"];
const REPEATS: usize = 81;
const MAX_ADDED_MS: f64 = 25.0;
/// Of a command that uses none of them, as a share of its own time.
const MAX_IDLE_SHARE: f64 = 0.05;

/// A repository that has a commit on the branch `change`.
fn repository() -> World {
    let world = World::without_origin();
    world.agent(r#"put "file-$id" x; finish"#);
    world.sh(
        "git switch -qc change; echo more >> README.md; git commit -qam Change; git switch -q main",
    );
    world.towpath(&["setup", "--yes"]).exits(0);
    world
}

fn milliseconds(world: &World, arguments: &[&str], repeat: usize) -> f64 {
    if arguments == ["run"] {
        world.write(&format!(".red/tickets/{repeat}.md"), "# Add a file\n");
    }
    let started = Instant::now();
    Ran::from(world.command(env!("CARGO_BIN_EXE_towpath")).args(arguments).output().unwrap())
        .exits(0);
    started.elapsed().as_secs_f64() * 1000.0
}

/// Other work on the machine only ever adds time, so the quicker runs are the steadier measure.
fn lower_quartile(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 4]
}

/// The command's time with no gate installed, and how much longer it takes with these.
fn compare(files: &[String], arguments: &[&str], repeats: usize) -> (f64, f64) {
    let world = repository();
    let pins = || PINNED.map(|path| world.read(path));
    let bare = pins();
    files.iter().for_each(|file| world.install(file));
    let (variants, mut times) = ([bare, pins()], [Vec::new(), Vec::new()]);
    for turn in 0..repeats * 2 {
        // Each goes first in half of the pairs.
        let at = (turn + turn / 2) % 2;
        PINNED.iter().zip(&variants[at]).for_each(|(path, text)| world.write(path, text));
        times[at].push(milliseconds(&world, arguments, turn));
    }
    let [bare, gated] = times.map(lower_quartile);
    (bare, gated - bare)
}

fn main() -> ExitCode {
    let author = World::empty().with_toolchains();
    let files = LANGUAGES.map(|language| {
        let name = format!("in-{language}");
        author.towpath(&["plugin", "new", "gate", &name, "--lang", language]).exits(0);
        author.towpath(&["plugin", "build", &name]).exits(0);
        format!("{}/{name}/{name}.wasm", author.root.display())
    });
    println!("ms that the starter gate adds, by the lower quartile of {REPEATS} runs\n");
    println!("{:<10}{:>10}{:>18}{:>18}", "", "file KB", "gate run", "run, one ticket");
    let mut is_met = true;
    for (language, file) in LANGUAGES.iter().zip(&files) {
        let times = [["gate", "run", "change"].as_slice(), &["run"]]
            .map(|arguments| compare(std::slice::from_ref(file), arguments, REPEATS));
        let [gate_run, run] = times.map(|(bare, added)| format!("{added:+.1} to {bare:.0}"));
        println!(
            "{language:<10}{:>10}{gate_run:>18}{run:>18}",
            fs_err::metadata(file).unwrap().len() / 1000
        );
        is_met &= times.iter().all(|(_, added)| *added < MAX_ADDED_MS);
    }
    let (bare, added) = compare(&files, &["issue", "list"], REPEATS * 3);
    println!("\n`issue list`, which uses none, with all four installed: {added:+.2} to {bare:.1}");
    is_met &= added < bare * MAX_IDLE_SHARE;
    let verdict = if is_met { "met" } else { "MISSED" };
    println!(
        "\ntarget: under {MAX_ADDED_MS} ms for a gate, and under {MAX_IDLE_SHARE} of a command that uses none: {verdict}"
    );
    ExitCode::from(u8::from(!is_met))
}
