//! A plugin that misbehaves fails its call, by name, and lands nothing.

use std::path::Path;
use std::sync::LazyLock;

use crate::support::server::{Server, answer, redirect};
use crate::support::{World, assert_has, json};

const MANIFEST: &str = include_str!("../misfit/plugin.toml");

static MISFIT: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let target_dir = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("plugins");
    towpath_componentize::compile(&root, &target_dir, &["misfit"]).unwrap().remove(0)
});

fn misfits_verdict(world: &World) -> serde_json::Value {
    let gates = world.towpath(&["gate", "run", "--json"]).json()["gates"].take();
    gates.as_array().unwrap().iter().find(|gate| gate["gate"] == "misfit").unwrap().clone()
}

fn pack(world: &World, manifest: &str) {
    fs_err::write(
        world.top.join("misfit.wasm"),
        towpath_componentize::pack(&MISFIT, manifest).unwrap(),
    )
    .unwrap();
}

pub fn with_misfit(deed: &str) -> World {
    with_misfit_granted("", deed)
}

/// `more` is added to its permissions.
fn with_misfit_granted(more: &str, deed: &str) -> World {
    let world = World::new();
    pack(&world, &MANIFEST.replace("[permissions]", &format!("[permissions]\n{more}")));
    world.towpath(&["plugin", "install", "../misfit.wasm", "--yes"]).exits(0);
    world.set_plugin("misfit.deed", json!(deed));
    world.add("One");
    world
}

#[test]
fn a_gate_that_traps_loops_or_exhausts_memory_lands_nothing() {
    let world = with_misfit("");
    let deeds = [
        ("panic", "the misfit gives up"),
        ("loop", "more than 1 s of processor time"),
        ("allocate", "more than 256 MiB"),
        ("babble", "handed over more than 96 MiB"),
    ];
    for (deed, why) in deeds {
        world.set("limits.plugin_cpu_s", json!(if deed == "loop" { 1 } else { 60 }));
        world.set_plugin("misfit.deed", json!(deed));
        world.run().exits(1).says(why);
        world.assert_issue("1", "parked", "plugin `misfit`");
        assert_eq!(world.landed_files(), "README.md");
        world.towpath(&["requeue", "1"]).exits(0);
    }
    world.set_plugin("misfit.deed", json!("nothing"));
    world.run().exits(0);
    assert_eq!((world.starts().as_str(), world.landed_files().as_str()), ("1", "README.md file-1"));
}

#[test]
fn a_filter_that_traps_pads_or_adds_a_flag_changes_nothing() {
    let world = with_misfit_granted("process.flags = [\"seq --separator=,\"]", "");
    world.set_plugin("rsp.enabled", json!(true));
    for (deed, printed) in [
        ("panic", "1\n2\n"),
        ("pad", "1\n2\n"),
        ("add --separator=+", "1\n2\n"),
        ("add --separator=,", "1,2\n"),
    ] {
        world.set_plugin("misfit.deed", json!(deed));
        assert_eq!(world.towpath(&["rsp", "seq", "2"]).exits(0).stdout, printed, "{deed}");
    }
    let payload = json!({ "tool_input": { "command": "git status" } }).to_string();
    world.feed(".", &["hook", "claude"], payload).exits(0).says("rsp git status");
}

#[test]
fn a_plugins_database_lasts_and_leads_to_no_other_file() {
    let world = with_misfit("");
    world.set("limits.plugin_cpu_s", json!(5));
    let [ledger, copy] = [".git/towpath/ledger.sqlite", "copy"].map(|path| world.root.join(path));
    let endless =
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";
    for (statements, outcome) in [
        (
            "CREATE VIRTUAL TABLE own USING fts5(text); INSERT INTO own VALUES ('a')",
            "nothing stopped it",
        ),
        ("SELECT * FROM own WHERE own MATCH 'a'", "nothing stopped it"),
        ("SELECT * FROM issues", "no such table"),
        (&format!("ATTACH '{}' AS ledger", ledger.display()), "not authorized"),
        (&format!("VACUUM INTO '{}'", copy.display()), "its database"),
        ("PRAGMA max_page_count = 4000000000", "not authorized"),
        ("CREATE TEMP TABLE spill (a)", "not authorized"),
        ("SELECT load_extension('libm.so.6')", "not authorized"),
        ("SELECT randomblob(20000000)", "too big"),
        (&format!("SELECT {} 1", "zeroblob(16000000) || 'x', ".repeat(99)), "out of memory"),
        (endless, "plugin `misfit`"),
    ] {
        world.set_plugin("misfit.deed", json!(format!("sql {statements}")));
        assert_has(misfits_verdict(&world)["summary"].as_str().unwrap(), outcome);
    }
    assert!(!copy.exists());
}

#[test]
fn a_gate_gets_what_it_was_granted_and_no_more() {
    let world = with_misfit("");
    world.write("docs/guide", "text");
    let settings = "[settings.\"no-todo.token\"]\ntype = \"string\"\ndescription = \"\"";
    world
        .towpath(&["plugin", "install", &world.gate_file("no-todo", "1.0.0", settings), "--yes"])
        .exits(0);
    world.set_plugin("no-todo.token", json!("hunter2"));
    world.sh("echo secret > .env; ln -s ../.env docs/link; mkdir notes; ln -s .. notes/up");
    let outside = ["read", "write"].map(|deed| format!("{deed} {}/.env", world.root.display()));
    let deeds = [
        "read docs/guide",
        "run true",
        "read .env",
        "read docs/../.env",
        "read docs/link",
        &outside[0],
        "write notes/own",
        "write docs/guide",
        "write notes/../.env",
        "write notes/up/.env",
        &outside[1],
        "run git",
        "shell true",
        "setting dev.trunk",
        "setting no-todo.token",
    ];
    let verdicts = deeds.map(|deed| {
        world.set_plugin("misfit.deed", json!(deed));
        let gate = misfits_verdict(&world);
        format!(
            "{deed}\n  {}: {}\n",
            gate["verdict"].as_str().unwrap(),
            gate["summary"].as_str().unwrap()
        )
    });
    insta::assert_snapshot!(world.masked(&verdicts.concat()));
    assert_eq!(
        ["docs/guide", ".env", "notes/own"].map(|path| world.read(path)),
        ["text", "secret\n", "overwritten"]
    );
}

#[test]
fn a_runner_may_start_only_what_its_manifest_names() {
    let world = with_misfit("");
    world
        .towpath(&["run", "--runner", "misfit"])
        .exits(2)
        .says("plugin `misfit` may not start `sh`");
}

#[test]
fn a_runner_may_lend_only_the_files_that_its_manifest_names() {
    let world =
        with_misfit_granted("launch = { programs = ['sh'], files = ['own.json'] }", "lend .env");
    world
        .towpath(&["run", "--runner", "misfit"])
        .exits(2)
        .says("plugin `misfit` may not write `.env`");
    world.assert_issue("1", "ready", "");
}

#[test]
fn a_plugin_runs_only_the_users_own_hooks_and_only_as_it_sees_a_step() {
    let refusals = [
        ("see-hook touch ~/other", "may not run `touch ~/other`"),
        ("see-hook-with-path touch ~/ran", "may not set `PATH` for a hook"),
        ("see-variable LD_PRELOAD", "may not set `LD_PRELOAD`"),
        ("gate-hook touch ~/ran", "may not run a hook in this call"),
    ];
    let run = |deed: &str| {
        let world = with_misfit_granted("process.hooks = ['misfit.hooks']", deed);
        world.set_plugin("misfit.hooks", json!(["touch ~/ran"]));
        let ran = world.run();
        let traces = ["ran", "other"].map(|name| world.home.join(name).exists());
        (ran, traces, world.landed_files())
    };
    for (deed, why) in refusals {
        let (ran, traces, landed) = run(deed);
        ran.says(why);
        assert_eq!((traces, landed.as_str()), ([false, false], "README.md"), "{deed}");
    }
    let (ran, traces, landed) = run("see-hook touch ~/ran");
    ran.exits(0);
    assert_eq!((traces, landed.as_str()), ([true, false], "README.md file-1"));
}

#[test]
fn a_workflow_cannot_skip_the_gates_close_unlanded_work_or_pass_the_cap_on_rounds() {
    let world = with_misfit("land");
    world.set("workflow", json!("misfit"));
    world.set("afk.max_iterations", json!(3));
    world.run().exits(1).says("the host would not land it");
    world.set_plugin("misfit.deed", json!("rounds"));
    world.run().exits(1).says("the host stopped it");
    assert_eq!(world.starts(), "1 1 1 1");
    world.set_plugin("misfit.deed", json!("close"));
    world.run().exits(2).says("plugin `misfit` may not close an issue that has not landed");
    assert_eq!(world.landed_files(), "README.md");
}

#[test]
fn a_landing_cannot_push_an_ungated_tree_or_claim_a_landing() {
    let world = with_misfit("push");
    world.set("landing", json!("misfit"));
    world.run().exits(1);
    world.assert_issue("1", "parked", "may not push a tree that did not pass");
    world.set_plugin("misfit.deed", json!("trip"));
    world.towpath(&["requeue", "1"]).exits(0);
    world.run().exits(1);
    world.assert_issue("1", "parked", "the misfit trips");
    world.set_plugin("misfit.deed", json!("claim"));
    world.towpath(&["requeue", "1"]).exits(0);
    world.run().exits(1);
    world.assert_issue("1", "parked", "may not call a change landed");
    assert_eq!(world.landed_files(), "README.md");
}

#[test]
fn an_install_that_is_refused_changes_nothing() {
    let world = World::new();
    let before = world.primary();
    let install = |arguments: &[&str]| {
        world
            .towpath(&[&["plugin", "install", "../misfit.wasm"], arguments].concat())
            .exits(2)
            .stderr
    };
    pack(&world, MANIFEST);
    let mut errors = vec![install(&[])];
    for manifest in [
        MANIFEST.replace("process.programs = [\"true\"]", ""),
        MANIFEST.replace("\"docs\"", "\"../\""),
        MANIFEST.replace("\"misfit\"", "\"workflow\""),
    ] {
        pack(&world, &manifest);
        errors.push(install(&["--yes"]));
    }
    fs_err::write(world.top.join("misfit.wasm"), &*MISFIT).unwrap();
    errors.push(install(&["--yes"]));
    let whole = towpath_componentize::pack(&MISFIT, MANIFEST).unwrap();
    let newer = |bytes: &[u8]| {
        let (old, mut bytes) = (b"towpath:gate/gate@0.1.0", bytes.to_vec());
        for at in 0..bytes.len() {
            if bytes[at..].starts_with(old) {
                bytes[at + old.len() - 3] = b'9';
            }
        }
        bytes
    };
    let bare = whole
        [..whole.windows(16).rposition(|window| window == b"towpath:manifest").unwrap() - 4]
        .to_vec();
    for bytes in [
        bare,
        newer(&whole),
        whole[..whole.len() / 2].to_vec(),
        b"<html>".to_vec(),
        vec![0; 65 << 20],
    ] {
        fs_err::write(world.top.join("misfit.wasm"), bytes).unwrap();
        errors.push(install(&["--yes"]));
    }
    for more in ["host = \"9.0.0\"\nnew-key = 1\n", "colour = \"red\"\n"] {
        pack(&world, &format!("{more}{MANIFEST}"));
        errors.push(install(&["--yes"]));
    }
    pack(&world, &format!("{MANIFEST}env = \"GITHUB_TOKEN\"\n"));
    errors.push(install(&["--yes"]));
    insta::assert_snapshot!(world.masked(&errors.join("\n")));
    assert_eq!((world.primary(), world.store()), (before, String::new()));
}

#[test]
fn a_pin_that_this_user_has_not_installed_stops_the_run() {
    let world = with_misfit("");
    world.sh("rm -r ../towpath/grants-v1");
    world.run().exits(2).says("misfit");
    assert_eq!(world.starts(), "");
}

#[test]
fn a_command_compiles_only_what_it_needs_and_only_once() {
    let world = World::new();
    world.sh("rm ../towpath/compiled-v1");
    let compiled = |arguments: &[&str]| {
        let stderr = world.towpath(&[arguments, &["--verbose"]].concat()).exits(0).stderr;
        stderr
            .lines()
            .filter_map(|line| line.strip_prefix("debug: compiling plugin "))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!([compiled(&["status"]), compiled(&["plugin", "list"])], ["", ""]);
    assert_eq!(
        [compiled(&["issue", "list"]), compiled(&["issue", "list"])],
        ["`tracker-files` `workflow`", ""]
    );
    world.sh("for file in ../towpath/compiled-v1/*; do printf damaged | dd of=$file bs=1 seek=5000 conv=notrunc; done");
    assert_has(&compiled(&["issue", "list"]), "`tracker-files` `workflow`");
}

#[test]
fn a_gate_reaches_its_own_server_and_no_other_even_by_a_redirect() {
    let (world, unlisted) = (with_misfit(""), Server::start(|_| answer(200, b"secret")));
    let elsewhere = unlisted.address.clone();
    let listed = Server::start(move |request| match request.path.as_str() {
        "/away" => redirect(&elsewhere),
        "/moved" => redirect("/here"),
        _ => answer(200, b"hello"),
    });
    world.set_plugin("misfit.server", json!(listed.address));
    let get = |url: String| {
        world.set_plugin("misfit.deed", json!(format!("get {url}")));
        misfits_verdict(&world)["summary"].as_str().unwrap().to_owned()
    };
    assert_eq!(get(format!("{}/moved", listed.address)), "hello");
    assert_has(
        &get(unlisted.address.clone()),
        &format!("plugin `misfit` may not reach `{}`", unlisted.address),
    );
    assert_has(
        &get(format!("{}/away", listed.address)),
        &format!("may not follow a redirect to `{}`", unlisted.address),
    );
    assert!(unlisted.requests().is_empty());
}

#[test]
fn the_run_goes_on_after_a_plugin_is_stopped() {
    for deed in ["read .env", "loop", "allocate", "babble"] {
        let world = with_misfit(deed);
        world.set("limits.plugin_cpu_s", json!(1));
        world.add("Two");
        let report = world.run().exits(1).says("plugin `misfit`").json();
        assert_eq!((&report["stopped"], world.starts().as_str()), (&json!(null), "1 2"));
    }
}

#[test]
fn a_gate_that_fails_on_one_issues_old_base_stops_only_that_issue() {
    let world = with_misfit("");
    let spurn_the_tip = || {
        world.set_plugin("misfit.deed", json!(format!("spurn {}", world.origin("rev-parse main"))))
    };
    world.agent(r#"put "file-$id" x; if [ "$id" = 1 ]; then echo '<promise>BLOCKED</promise>'; else finish; fi"#);
    world.run().exits(1);
    world.towpath(&["requeue", "1"]).exits(0);
    world.add("Two");
    spurn_the_tip();
    world.run().exits(2).says("the misfit spurns this commit");
    world.commit(&[("mend", "")]);
    world.run().exits(1);
    world.assert_issue("1", "parked", "the misfit spurns this commit");
    assert_eq!(
        (world.starts(), world.landed_files()),
        ("1 2".into(), "README.md file-2 mend".into())
    );
}

#[test]
fn what_a_gate_remembers_of_one_base_is_never_used_on_another() {
    let world = with_misfit("remember");
    world.agent(r#"put file x; mark working; await moved; finish"#);
    let run = world.start(&["run"]);
    world.await_note("working");
    world.commit(&[("rules", "")]);
    world.mark("moved");
    run.wait().exits(0).says("merged with the trunk, gate misfit: pass");
}
