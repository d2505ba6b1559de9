//! What `hook` answers when something is wrong.

use crate::support::process::Ran;
use crate::support::{World, assert_has, json};

pub const HOSTS: [&str; 5] = ["claude", "codex", "gemini", "opencode", "pi"];

pub fn payload(host: &str, command: &str) -> String {
    match host {
        "opencode" => {
            json!({ "input": { "tool": "bash" }, "output": { "args": { "command": command } } })
        }
        "pi" => json!({ "type": "tool_call", "toolName": "bash", "input": { "command": command } }),
        "gemini" => {
            json!({ "tool_name": "run_shell_command", "tool_input": { "command": command } })
        }
        _ => json!({ "tool_name": "Bash", "tool_input": { "command": command } }),
    }
    .to_string()
}

#[track_caller]
fn assert_silent(ran: Ran) {
    assert_eq!((ran.code, ran.stdout.as_str(), ran.stderr.as_str()), (Some(0), "", ""));
}

#[track_caller]
fn assert_denied(ran: Ran, why: &str) {
    assert_has(&ran.exits(2).stderr, why);
}

#[test]
fn each_host_is_answered_and_a_bad_payload_is_denied() {
    let world = World::with_rules("command_guard:\n  global: [sudo]\n");
    for host in HOSTS {
        let hook = |input: &[u8]| world.feed(".", &["hook", host], input);
        assert_silent(hook(payload(host, "echo sudo").as_bytes()));
        assert_silent(hook(br#"{"tool_name": "Read", "tool_input": {"file_path": "sudo"}}"#));
        assert_denied(
            hook(payload(host, "cd x && sudo ls").as_bytes()),
            "by the rule `sudo`: `sudo ls` is forbidden",
        );
        assert_denied(hook(br#"{"command": ["bash", "-lc", "sudo ls"]}"#), "by the rule `sudo`");
        for bad in [&b""[..], b"{", b"\xff\xfe", "[".repeat(100_000).as_bytes()] {
            assert_denied(hook(bad), "is no JSON");
        }
        for bad in ["{}", "null", r#"{"tool_input": {"command": 7}}"#] {
            assert_denied(hook(bad.as_bytes()), "holds no command");
        }
    }
    assert_denied(world.feed(".", &["hook", "clod"], "{}"), "there is no agent host `clod`");
}

#[test]
fn input_past_a_limit_is_denied_by_its_name_and_input_within_it_is_judged() {
    let world = World::with_rules("");
    let hook = |command: &str| world.feed(".", &["hook", "claude"], payload("claude", command));
    assert_denied(hook(&"x".repeat(17 << 20)), "payload is larger than");
    assert_denied(hook(&"x".repeat((1 << 20) + 1)), "limits.command_bytes");
    assert_denied(
        hook(&format!("{}ls{}", "( ".repeat(70), " )".repeat(70))),
        "nested more than 64",
    );
    assert_denied(hook(&"$(".repeat(100_000)), "towpath denied");
    assert_denied(hook("echo 'open"), "`unparsed`");
    let file = format!(
        "cat > big.txt <<'END'\n{}END\n",
        "a line of a file that an agent writes\n".repeat(25_000)
    );
    assert_silent(hook(&file));
    assert_denied(hook(&(file + "git switch feature")), "branch-switch");
}

#[test]
fn it_is_silent_where_towpath_is_not_enabled_and_finds_the_repository_that_the_payload_names() {
    let world = World::with_rules("command_guard:\n  global: [sudo]\n");
    let named = json!({ "cwd": world.root.join("src"), "tool_input": { "command": "sudo ls" } })
        .to_string();
    assert_denied(world.feed("../home", &["hook", "codex"], &named), "`sudo`");
    let unreadable = json!({ "cwd": world.root }).to_string();
    assert_denied(world.feed("../home", &["hook", "codex"], unreadable), "holds no command");
    world.sh("git init -q src/vendored; mkdir src/vendored/.red; echo '[' > src/vendored/.red/config.yaml");
    assert_denied(
        world.feed("src/vendored", &["hook", "codex"], payload("codex", "sudo ls")),
        "`sudo`",
    );
    let moved = json!({ "tool_name": "run_shell_command", "tool_input": { "command": "git switch feature", "dir_path": super::WORKTREE } });
    assert_silent(world.feed(".", &["hook", "gemini"], moved.to_string()));
    world.write(
        ".red/config.yaml",
        "plugins:\n  dev:\n    trunk: [wrong]\ncommand_guard:\n  global: [sudo]\n",
    );
    for folder in [".", "../home"] {
        [named.as_str(), "", "{"]
            .into_iter()
            .for_each(|input| assert_silent(world.feed(folder, &["hook", "claude"], input)));
    }
    assert!(!world.root.join(".git/towpath/hooks-called/claude").exists());
}

#[test]
fn a_broken_config_and_a_guard_that_is_missing_traps_or_spins_all_deny() {
    let world = World::with_rules("").with_toolchains();
    let hook = |command: &str| world.feed(".", &["hook", "codex"], payload("codex", command));
    world.towpath(&["plugin", "new", "guard", "../strict"]).exits(0);
    let faults = r#"assert!(call.command != "trap"); while std::hint::black_box(call.command == "spin") {} if call.in_worker"#;
    world.write(
        "../strict/src/lib.rs",
        &world.read("../strict/src/lib.rs").replace("if call.in_worker", faults),
    );
    world.install("../strict");
    assert_silent(hook("ls"));
    assert_denied(hook("trap"), "plugin `strict`");
    assert_denied(hook("spin"), "1 s");
    world.sh("rm -r ../towpath/store-v1");
    assert_denied(hook("ls"), "towpath plugin sync");
    world.write(".red/config.yaml", "plugins:\n  dev:\n    enabled: true\n   odd: [\n");
    assert_denied(hook("ls"), ".red/config.yaml:");
}

#[test]
fn a_worker_judges_by_the_primary_checkouts_rules_and_protects_work() {
    let mut world = World::new();
    world.install_towpath();
    world.set("command_guard.worktree", json!(["npm publish"]));
    world.set("command_guard.main", json!(["make"]));
    world.agent(
        r#"mkdir .red; echo 'plugins: {dev: {enabled: false}}' > .red/config.yaml
        for line in 'npm publish' 'git reset --hard' 'rm -rf ..' make 'git switch -c x; rm -rf build $TMPDIR/x'; do
            echo "{\"command\": \"$line\"}" | env -i "$(which towpath)" hook claude 2>> "$HOME/told" && echo allow >> "$HOME/told" || true
        done
        towpath guard explain 'git clean -fd' >> "$HOME/told" || true
        rm -r .red; put file x; finish"#,
    );
    world.add("One");
    world.run().exits(0);
    let told = world.note("told");
    for part in
        ["`npm publish`", "`hard-reset`", "`scratch-removal`", "allow\nallow\n", "forced-clean"]
    {
        assert_has(&told, part);
    }
    world.towpath(&["logs", "1"]).exits(0).says("by the rule `hard-reset`");
}
