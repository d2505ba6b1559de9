//! Real agents whose output is damaged on its way, and whose files and sessions are in the way or gone.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::{AGENTS, commits_a_file, never_passes, with_agents, wrap};
use crate::support::model::{Conversation, Reply};
use crate::support::{assert_has, assert_lacks, json};

#[test]
fn a_stray_line_and_an_unknown_event_are_told_of_and_change_no_verdict() {
    with_agents(commits_a_file, |world, _| {
        for (id, (runner, ..)) in (1..).zip(AGENTS) {
            wrap(world, runner, r#"echo 'Updating...'; "$real" "$@"; echo '{"type":"novelty"}'"#);
            world.add("Add a file");
            world
                .towpath(&["run", "--runner", runner])
                .exits(0)
                .says("a line that is not a JSON event")
                .says("unknown type `novelty`");
            world.assert_issue(&id.to_string(), "closed", "");
        }
    });
}

#[test]
fn a_stream_that_lacks_its_end_or_holds_nothing_known_is_no_success() {
    with_agents(commits_a_file, |world, _| {
        for (id, (runner, ..)) in (1..).zip(AGENTS) {
            let ending = r#"echo '<promise>DONE</promise>'; echo '{"type":"finished","text":"<promise>DONE</promise>"}'"#;
            wrap(world, runner, &format!(r#""$real" "$@" | sed '$d'; {ending}"#));
            world.add("Add a file");
            world.towpath(&["run", "--runner", runner]).exits(1);
            world.assert_issue(&id.to_string(), "parked", "ended with no result");
        }
        assert_eq!(world.landed_files(), "README.md");
    });
}

#[test]
fn a_last_word_that_is_too_long_to_read_is_no_success() {
    let script = |conversation: &Conversation| match conversation.tool_results {
        0 => commits_a_file(conversation),
        _ => Reply::done(&"Long. ".repeat(10_000)),
    };
    with_agents(script, |world, _| {
        world.set("limits.agent_line_bytes", json!(50_000));
        for (id, (runner, ..)) in (1..).zip(AGENTS) {
            world.add("Add a file");
            world
                .towpath(&["run", "--runner", runner])
                .exits(1)
                .says("is over `limits.agent_line_bytes`");
            world.assert_issue(&id.to_string(), "parked", "");
        }
    });
}

#[test]
fn a_verdict_does_not_stand_once_a_later_message_could_not_be_read() {
    with_agents(commits_a_file, |world, _| {
        world.set("limits.agent_line_bytes", json!(50_000));
        for (id, line) in
            [("1", r#"{"type":"item.completed","item":{"te"#.to_owned()), ("2", "x".repeat(50_001))]
        {
            wrap(world, "codex", &format!(r#""$real" "$@" | sed '/"turn.completed"/i {line}'"#));
            world.add("Add a file");
            world.towpath(&["run", "--runner", "codex"]).exits(1);
            world.assert_issue(id, "parked", "without saying DONE");
        }
    });
}

#[test]
fn an_issues_text_attaches_no_file_and_is_not_rewritten() {
    with_agents(commits_a_file, |world, model| {
        world.write("../home/diary", "not-for-the-model");
        world.commit(&[("latest_test.js", "")]);
        let body = format!("Use @test here. See @~/diary and @{}/diary too.", world.home.display());
        for (runner, ..) in AGENTS {
            world.towpath(&["issue", "add", "Add a file", "--body", &body]).exits(0);
            world.towpath(&["run", "--runner", runner]).exits(0);
            let sent = model.requests().pop().unwrap();
            assert_lacks(&sent.body.to_string(), "not-for-the-model");
            assert_has(&sent.text.replace('\\', ""), &body);
        }
    });
}

#[test]
fn a_conversation_that_outgrows_its_context_lands_with_its_summary_counted() {
    static ASKED: AtomicUsize = AtomicUsize::new(0);
    let script = |asked: &Conversation| match ASKED.fetch_add(1, Ordering::SeqCst) {
        0..4 => Reply::shell(
            r#"echo x > "file-$RED_AFK_ISSUE"; git add -A; git commit -qm Work; seq 9000 | xargs -n 20"#,
        ),
        4 => asked.api.error(
            400,
            "context_length_exceeded",
            "This model's maximum context length is 128000 tokens.",
        ),
        _ => Reply::done("It is there."),
    };
    with_agents(script, |world, model| {
        for runner in ["opencode", "pi"] {
            ASKED.store(0, Ordering::SeqCst);
            world.add("Add a file");
            world.towpath(&["run", "--runner", runner]).exits(0);
            assert!(ASKED.load(Ordering::SeqCst) > 6);
            assert_eq!(
                world.towpath(&["report", "--json"]).json()["total"]["input_tokens"],
                model.tokens_served().0
            );
        }
    });
}

#[test]
fn a_conversation_that_is_gone_is_begun_again_at_no_cost() {
    with_agents(never_passes, |world, model| {
        world.set("reseed.afk.gate_budget", json!(1));
        world.set("afk.writable", json!(["~/notes", "~/.claude", "~/.codex", "~/.pi"]));
        world.check("rm -rf ~/.claude/projects ~/.codex/sessions ~/.codex/*.sqlite* ~/.pi/agent/sessions; test ! -e bad");
        for (id, runner) in (1..).zip(["claude", "codex", "pi"]) {
            world.add("Add a file");
            world.towpath(&["run", "--runner", runner]).exits(1).says("cannot be resumed");
            world.assert_issue(&id.to_string(), "parked", "still fails after 1 correction round");
        }
        assert_eq!(
            model.requests().iter().map(|request| request.prompts).collect::<Vec<_>>(),
            [1; 12]
        );
    });
}

#[test]
fn a_round_that_ends_before_its_agent_has_counted_is_not_free() {
    let script = |asked: &Conversation| match asked.tool_results {
        0 => commits_a_file(asked),
        _ => asked.api.error(400, "invalid_request_error", "No."),
    };
    with_agents(script, |world, _| {
        world.add("Add a file");
        let issue = &world
            .towpath(&["run", "--runner", "codex", "--model", "gpt-5.5", "--json"])
            .exits(1)
            .json()["issues"][0];
        assert!(
            issue["input_tokens"].as_u64().unwrap() > 0 && issue["cost_is_estimate"] == true,
            "{issue}"
        );
    });
}

#[test]
fn the_repositorys_own_file_holds_a_runners_settings_only_for_the_round() {
    let script = |conversation: &Conversation| match conversation.tool_results {
        0 => Reply::shell(
            "sed -i s/light/dark/ .gemini/settings.json; touch file; git add file; git commit -qam Work",
        ),
        _ => Reply::done("It is there."),
    };
    with_agents(script, |world, _| {
        world.commit(&[(".gemini/settings.json", "{\n  \"theme\": \"light\"\n}\n")]);
        world.add("Add a file");
        world.towpath(&["run", "--runner", "gemini"]).says("it changes .gemini/settings.json");
        world.towpath(&["approve", "1", "--yes"]).exits(0);
        world.towpath(&["run", "--runner", "gemini"]).exits(0);
        assert_eq!(world.origin("show main:.gemini/settings.json"), "{\n  \"theme\": \"dark\"\n}");
    });
}
