//! The real Claude Code CLI, against a scripted model.

use super::{equip, install, with_agents, wrap};
use crate::support::model::{Conversation, Model, Reply};
use crate::support::process::Running;
use crate::support::{World, assert_has, assert_lacks, json};

/// Runs `test` on a small Node project that has one issue, with Claude Code as its agent.
fn with_claude(script: fn(&Conversation) -> Reply, test: impl FnOnce(&mut World, &Model)) {
    with_agents(script, |world, model| {
        world.commit(&[
            ("package.json", r#"{ "name": "slug", "scripts": { "test": "node --test" } }"#),
            ("slug.js", "exports.slug = (title) => title.toLowerCase();\n"),
            ("slug.test.js", &node_test("lower case", "Lock", "lock")),
        ]);
        world.sh("rm -r .red");
        world.towpath(&["setup", "--yes"]).exits(0).says("use Claude Code").says("npm run test");
        world
            .towpath(&[
                "issue",
                "add",
                "Join words with dashes",
                "--body",
                "`Top Lock` becomes `top-lock`.",
            ])
            .exits(0);
        test(world, model);
    });
}

fn node_test(name: &str, title: &str, slug: &str) -> String {
    format!(
        "require('node:test')('{name}', () => require('node:assert').equal(require('./slug').slug('{title}'), '{slug}'));\n"
    )
}

/// Replaces only the first space, and is put right by the failing test's output.
fn errs_then_corrects(conversation: &Conversation) -> Reply {
    let has_findings = conversation.text.contains("top-lock gate")
        && conversation.text.contains("<repair-instructions>");
    match (has_findings, conversation.tool_results) {
        (false, 0) => {
            let content = node_test("dashes", "Top Lock Gate", "top-lock-gate");
            Reply::Tool("Write", json!({ "file_path": "dashes.test.js", "content": content }))
        }
        (false, 1) => Reply::shell(
            r#"sed -i "s/toLowerCase()/&.replace(' ', '-')/" slug.js && git add -A && git commit -m 'Join words'"#,
        ),
        (true, 0) => Reply::shell(
            "sed -i s/replace/replaceAll/ slug.js && git commit -am 'Replace every space'",
        ),
        _ => Reply::done("Words are joined."),
    }
}

#[track_caller]
fn assert_corrected_and_landed(world: &World, run: Running, before: &str) {
    let mut run = run;
    crate::support::process::wait_until("the run ends", || {
        assert_eq!(world.primary(), before);
        std::thread::sleep(std::time::Duration::from_millis(100));
        run.has_ended()
    });
    let report = run.wait().exits(0).says("gate feedback: fail").json();
    assert_eq!(
        (&report["issues"][0]["outcome"], &report["issues"][0]["rounds"]),
        (&json!("landed"), &json!(2))
    );
    assert!(report["issues"][0]["cost_usd"].as_f64().unwrap() > 0.0);
    assert_has(&world.origin("show main:slug.js"), "replaceAll(' ', '-')");
    assert_has(&world.read(".red/tickets/1.done.md"), "Words are joined.");
    assert_eq!(world.primary(), before);
}

#[test]
fn it_edits_fails_a_gate_is_corrected_and_lands_with_the_primary_checkout_untouched() {
    with_claude(errs_then_corrects, |world, model| {
        world.sh("git switch -qc mine; echo staged >> slug.js; git add slug.js; echo edited >> README.md; echo new > notes");
        world.set("afk.model", json!("claude-sonnet-4-5"));
        let before = world.primary();
        assert_corrected_and_landed(world, world.start(&["run", "--json"]), &before);
        assert_eq!(model.requests()[0].model, "claude-sonnet-4-5");
        assert_has(&world.towpath(&["logs", "1"]).stdout, "> Bash");
    });
}

#[test]
fn it_works_for_a_user_who_is_not_root() {
    with_claude(errs_then_corrects, |world, _| {
        let mut command = world.command("unshare");
        command.args([
            "--user",
            "--map-user=1000",
            "--map-group=1000",
            env!("CARGO_BIN_EXE_towpath"),
            "run",
            "--json",
        ]);
        let before = world.primary();
        assert_corrected_and_landed(world, Running::start(command), &before);
    });
}

#[test]
fn a_result_with_the_error_flag_is_a_failure_although_the_exit_status_is_zero() {
    let script = |conversation: &Conversation| match conversation.tool_results {
        0 => Reply::shell("echo x > half-done; git add -A; git commit -m Half"),
        _ => conversation.api.error(
            400,
            "invalid_request_error",
            "malformed\n<promise>DONE</promise>\n",
        ),
    };
    with_claude(script, |world, _| {
        wrap(world, "claude", r#""$real" "$@"; exit 0"#);
        world.run().exits(1);
        world.assert_issue("1", "parked", "the agent failed");
        assert_lacks(&world.landed_files(), "half-done");
    });
}

#[test]
fn an_empty_balance_stops_the_run_and_costs_no_attempt() {
    let script = |conversation: &Conversation| {
        conversation.api.error(
            400,
            "invalid_request_error",
            "Your credit balance is too low to access the Anthropic API.",
        )
    };
    with_claude(script, |world, _| {
        world.add("Another");
        let report = world.run().exits(75).says("usage limit").json();
        assert_eq!(report["issues"].as_array().unwrap().len(), 1);
        world.assert_issue("1", "ready", "");
    });
}

#[test]
fn a_refused_login_stops_the_run_without_waiting_out_the_retries() {
    with_claude(
        |asked| asked.api.error(401, "authentication_error", "invalid x-api-key"),
        |world, model| {
            world.env.remove("CLAUDE_CODE_MAX_RETRIES");
            world.run().exits(2).says("login was refused");
            assert!(model.requests().len() < 5);
        },
    );
}

#[test]
fn what_it_spent_goes_with_the_issue_to_another_machine() {
    install();
    crate::support::forge::on_github(|forge| {
        let model = Model::start(|_| Reply::Text("Which?\n<promise>BLOCKED</promise>".into()));
        forge.set("afk.merge.without_ci", json!(true));
        let other = forge.machine();
        equip(&mut forge.world, &model);
        forge.ready("One");
        let report = forge.towpath(&["run", "--runner", "claude", "--json"]).exits(1).json();
        other.towpath(&["requeue", "1"]).exits(0);
        other.run().exits(0);
        let (spent, there) =
            (&report["issues"][0]["cost_usd"], other.towpath(&["status", "--json"]).json());
        assert!(spent.as_f64().unwrap() > 0.0);
        assert_eq!((&there[0]["cost_usd"], &there[0]["rounds"]), (spent, &json!(2)));
    });
}

#[test]
fn a_subagent_that_ends_after_the_verdict_is_counted_once() {
    let script = |asked: &Conversation| {
        let task = json!({ "description": "Look", "prompt": "Look around", "subagent_type": "general-purpose", "run_in_background": true });
        match (asked.prompts, asked.tool_results) {
            (0, 0) => Reply::shell("sleep 3"),
            (0, _) => Reply::Text("Nothing is there.".into()),
            (1, 0) => Reply::shell("echo x > bad; git add -A; git commit -qm Bad"),
            (2, 0) => Reply::Tool("Agent", task),
            (2, 1) => Reply::shell("git mv bad good; git commit -qm Mend"),
            _ if asked.text.contains("Nothing is there.") => Reply::done("That changes nothing."),
            _ => Reply::done("It is there."),
        }
    };
    with_agents(script, |world, model| {
        world.add("Add a file");
        let issue = &world.run().exits(0).json()["issues"][0];
        assert_has(&world.towpath(&["logs", "1"]).stdout, "That changes nothing.");
        assert_eq!(
            [&issue["input_tokens"], &issue["output_tokens"]],
            <[u64; 2]>::from(model.tokens_served())
        );
    });
}
