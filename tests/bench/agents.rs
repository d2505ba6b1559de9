//! What a warm workspace saves, and what a long stream costs in memory.
//!
//! It exits 1 if a target is missed. Targets are ratios within one run, so they hold on any machine.
#![allow(clippy::print_stdout, reason = "the table is the result")]

mod memory;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../e2e/support/mod.rs"]
mod support;

use std::process::ExitCode;
use std::time::Instant;

use crate::support::{World, json};

const SOONER: f64 = 5.0;
/// Of the memory that a stream a hundredth as long takes.
const MEMORY: f64 = 1.1;

const MANIFEST: &str = r#"[package]
name = "sample"
version = "0.1.0"
edition = "2021"

[dependencies]
clap = { version = "4", features = ["derive"] }
regex = "1"
serde = { version = "1", features = ["derive"] }
serde_json = "1"
"#;

const MAIN: &str = r#"#[derive(clap::Parser, serde::Serialize)]
struct Args {
    text: String,
}

fn main() {
    let args = <Args as clap::Parser>::parse();
    println!("{}", regex::Regex::new("a").unwrap().is_match(&serde_json::to_string(&args).unwrap()));
}
"#;

/// For each runner: what it repeats with `TEXT` filled in, and what it prints last.
const STREAMS: [(&str, [&str; 2]); 6] = [
    ("command", ["TEXT", "<promise>DONE</promise>"]),
    (
        "claude",
        [
            r#"{"type":"assistant","message":{"content":[{"type":"text","text":"TEXT"}]}}"#,
            r#"{"type":"result","subtype":"success","result":"<promise>DONE</promise>"}"#,
        ],
    ),
    (
        "codex",
        [
            r#"{"type":"item.completed","item":{"type":"agent_message","text":"TEXT\n<promise>DONE</promise>"}}"#,
            r#"{"type":"turn.completed"}"#,
        ],
    ),
    (
        "gemini",
        [
            r#"{"type":"message","role":"assistant","content":"TEXT\n<promise>DONE</promise>\n"}"#,
            r#"{"type":"result","status":"success"}"#,
        ],
    ),
    (
        "opencode",
        [
            r#"{"type":"text","part":{"text":"TEXT\n<promise>DONE</promise>"}}"#,
            r#"{"type":"step_finish","part":{"reason":"stop"}}"#,
        ],
    ),
    (
        "pi",
        [
            r#"{"type":"message_end","message":{"role":"assistant","stopReason":"stop","content":[{"text":"TEXT\n<promise>DONE</promise>"}]}}"#,
            r#"{"type":"agent_settled"}"#,
        ],
    ),
];

/// The seconds of two issues in turn, each from the start of its run to its end, which comes after its gates.
fn cold_and_warm() -> [f64; 2] {
    let mut world = World::without_origin();
    // The user's own toolchain and downloads, and no setting that would share build output.
    for (name, folder) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        world.env.insert(
            name,
            std::env::var_os(name)
                .unwrap_or_else(|| std::env::home_dir().unwrap().join(folder).into()),
        );
    }
    world.commit(&[("Cargo.toml", MANIFEST), ("src/main.rs", MAIN), (".gitignore", "/target\n")]);
    let fetched = std::process::Command::new("cargo")
        .args(["fetch", "--quiet"])
        .current_dir(&world.root)
        .status();
    assert!(fetched.unwrap().success());
    world.commit(&[]);
    world.set("afk.backpressure", json!([]));
    world.set("afk.worktree_pool.enabled", json!(true));
    world.agent(r##"printf '\n#[test]\nfn test_%s() {}\n' "$id" >> src/main.rs; git commit -qam Test; finish"##);
    world.towpath(&["run", "--dry-run"]).exits(0);
    [(); 2].map(|()| {
        world.add("Add a test");
        let started = Instant::now();
        world.run().exits(0).says("gate feedback: pass: cargo");
        started.elapsed().as_secs_f64()
    })
}

/// The peak memory and the seconds of a run whose agent prints this many megabytes, and then lands.
fn streaming(runner: &str, [repeated, last]: [&str; 2], megabytes: usize) -> (f64, f64) {
    let mut world = World::without_origin();
    let line = repeated.replace("TEXT", &"word ".repeat(400));
    let lines = megabytes * 1_000_000 / line.len() + 1;
    let script = format!(
        "echo x > file; git add file; git commit -qm Work; yes '{line}' | head -n {lines}; echo '{last}'"
    );
    world.write_script(&format!("../agents/{runner}"), &script);
    world.put_on_path(&world.top.join("agents"));
    world.set("afk.runners.command.argv", json!([world.top.join("agents/command")]));
    world.set("afk.default_runner", json!(runner));
    world.add("Add a file");
    world.towpath(&["run", "--dry-run"]).exits(0);
    let (mut command, started) = (world.command(env!("CARGO_BIN_EXE_towpath")), Instant::now());
    command.arg("run");
    let peak = memory::peak_megabytes(command);
    world.assert_issue("1", "closed", "");
    (peak, started.elapsed().as_secs_f64())
}

fn main() -> ExitCode {
    let word = |is_met| if is_met { "met" } else { "MISSED" };
    let [cold, warm] = cold_and_warm();
    println!(
        "a Cargo project with clap, regex and serde: cold {cold:.1} s, warm {warm:.1} s, {:.1} times sooner",
        cold / warm
    );
    let is_sooner = cold / warm >= SOONER;
    println!("target: at least {SOONER} times sooner: {}\n", word(is_sooner));

    println!(
        "{:<10}{:>16}{:>16}{:>8}{:>10}",
        "runner", "peak MB, 10 MB", "peak MB, 1 GB", "ratio", "seconds"
    );
    let mut is_constant = true;
    for (runner, stream) in STREAMS {
        let [(short, _), (long, seconds)] =
            [10, 1000].map(|megabytes| streaming(runner, stream, megabytes));
        println!("{runner:<10}{short:>16.1}{long:>16.1}{:>8.2}{seconds:>10.0}", long / short);
        is_constant &= long / short < MEMORY;
    }
    println!("\ntarget: under {MEMORY} times the memory: {}", word(is_constant));
    ExitCode::from(u8::from(!(is_sooner && is_constant)))
}
