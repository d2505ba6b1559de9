//! Real agents whose output is damaged on its way, and whose files and sessions are in the way or gone.

use super::{AGENTS, commits_a_file, never_passes, with_agents, wrap};
use crate::support::model::{Conversation, Reply};
use crate::support::{assert_has, json};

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
fn a_conversation_that_is_gone_is_begun_again_at_no_cost() {
    with_agents(never_passes, |world, model| {
        world.set("reseed.afk.gate_budget", json!(1));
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
fn the_repositorys_own_file_is_never_replaced_by_a_runners() {
    with_agents(commits_a_file, |world, _| {
        world.commit(&[(".gemini/settings.json", "{}")]);
        world.check("test \"$(cat .gemini/settings.json)\" = '{}'");
        world.add("Add a file");
        world
            .towpath(&["run", "--runner", "gemini"])
            .exits(0)
            .says("has its own .gemini/settings.json");
        assert_has(&world.origin("show main:.gemini/settings.json"), "{}");
    });
}
