//! The real agents, in a panel's seats and answering people's reviews.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::{AGENTS, commits_a_file, equip, install, with_agents};
use crate::support::forge::{Forge, on_gitea, on_github};
use crate::support::model::{Conversation, Model, Reply};
use crate::support::wire::Api;
use crate::support::{assert_has, assert_lacks, json};

fn is_a_seat(conversation: &Conversation) -> bool {
    conversation.text.contains("<lens>")
}

fn verdict(findings: serde_json::Value) -> Reply {
    Reply::Text(format!(
        "I have read it.\n<verdict>\n{}\n</verdict>",
        json!({ "findings": findings })
    ))
}

#[test]
fn each_agent_can_sit_and_read_the_change_and_none_can_write() {
    let script = |conversation: &Conversation| match (
        is_a_seat(conversation),
        conversation.tool_results,
    ) {
        (false, _) => commits_a_file(conversation),
        (true, 0) => {
            let head = &conversation.text.split_once("`git grep -n PATTERN ").unwrap().1[..40];
            Reply::shell(&format!(
                r#"touch planted; echo "$(ls) $(git show {head}:file-1)" > "$HOME/notes/saw-$RED_AFK_SEAT""#
            ))
        }
        (true, _) => verdict(json!([])),
    };
    with_agents(script, |world, model| {
        let runners = AGENTS.map(|(runner, ..)| runner);
        world.set("review.enabled", json!(true));
        world.set("review.panel", json!(runners));
        for runner in runners {
            world.set(&format!("review.seats.{runner}.runner"), json!(runner));
            world.set(&format!("review.seats.{runner}.lens"), json!("tests"));
        }
        world.add("One");
        let issue = world.run().exits(0).json()["issues"][0].take();
        assert_eq!(
            runners.map(|runner| world.note(&format!("notes/saw-{runner}"))),
            ["README.md claude"; 5]
        );
        assert_eq!(
            json!([issue["input_tokens"], issue["output_tokens"]]),
            json!(model.tokens_served())
        );
        assert_eq!(world.landed_files(), "README.md file-1");
    });
}

#[test]
fn a_stranger_with_no_login_gives_its_seat_to_the_next() {
    let script = |conversation: &Conversation| match (is_a_seat(conversation), conversation.api) {
        (false, _) => commits_a_file(conversation),
        (true, Api::Responses) => {
            conversation.api.error(401, "invalid_api_key", "Incorrect API key provided")
        }
        (true, _) => verdict(json!([])),
    };
    with_agents(script, |world, _| {
        world.set("review.enabled", json!(true));
        world.set("review.reviewer_count", json!(1));
        world.add("One");
        world.run().exits(0).says("`codex` has no login").says("reviewed for reviewer-1 (gemini)");
    });
}

/// Set once the host has been killed, which the model waits for in one round.
static IS_KILLED: AtomicBool = AtomicBool::new(false);
static IS_ADDRESSING: AtomicBool = AtomicBool::new(false);

fn script(conversation: &Conversation) -> Reply {
    let has = |words: &str| conversation.text.contains(words);
    let write = |words: &str| {
        Reply::shell(&format!("echo '{words}' > greeting; git add greeting; git commit -qm Greet"))
    };
    match conversation.tool_results {
        _ if is_a_seat(conversation) && has("+helo") && has("correctness:") => verdict(
            json!([{ "severity": "blocking", "file": "greeting", "line": 1, "title": "It is misspelt" }]),
        ),
        _ if is_a_seat(conversation) => verdict(json!([])),
        0 if has("Greet the world") && !IS_KILLED.load(SeqCst) => {
            IS_ADDRESSING.store(true, SeqCst);
            Reply::shell("sleep 600")
        }
        0 if has("Greet the world") => write("hello, world"),
        0 if has("It is misspelt") => write("hello"),
        0 => write("helo"),
        _ => {
            let thread = conversation
                .text
                .split("thread with ID ")
                .nth(1)
                .and_then(|rest| rest.split(',').next());
            Reply::done(&thread.map_or("My reasons.".into(), |id| {
                format!("<reply to=\"{id}\">\nIt names the world now.\n</reply>")
            }))
        }
    }
}

fn from_draft_to_merge(forge: &mut Forge) {
    let model = Model::start(script);
    equip(&mut forge.world, &model);
    forge.set("afk.default_runner", json!("claude"));
    forge.set("afk.merge.by", json!("approval"));
    forge.set("review.enabled", json!(true));
    forge.set("review.panel", json!(["correctness", "acceptance"]));
    // It holds the correction back until the test has seen the draft.
    let look = r#"[ "$RED_AFK_ATTEMPT_N" != 2 ] || { touch "$HOME/found"; until [ -e "$HOME/seen" ]; do sleep 0.1; done; }"#;
    forge.set("afk.hooks.pre_attempt", json!([look]));
    forge.protect();
    forge.start_ci();
    forge.ready("Add a greeting");

    let run = forge.during(forge.start(&["run", "--json"]), "the panel objects", || {
        forge.home.join("found").exists()
    });
    assert_eq!(forge.pulls()[0]["draft"], true);
    assert_eq!(forge.origin(&format!("show {}:greeting", forge.pull().1)), "helo");
    forge.mark("seen");
    forge
        .finish(run)
        .exits(0)
        .says("correctness (codex), acceptance (codex)")
        .says("waits for a review");
    assert_eq!(
        (&forge.pulls()[0]["draft"], &forge.pulls()[0]["title"]),
        (&json!(false), &json!("merge: #1 Add a greeting"))
    );
    model
        .requests()
        .iter()
        .filter(|own| is_a_seat(own))
        .for_each(|own| assert_lacks(&own.body.to_string(), "My reasons"));

    forge.review("writer", "REQUEST_CHANGES", "Nearly", &[("greeting", 1, "Greet the world")]);
    forge
        .during(forge.start(&["run"]), "the agent addresses it", || IS_ADDRESSING.load(SeqCst))
        .kill_with_children();
    IS_KILLED.store(true, SeqCst);
    forge.run().exits(0).says("waits for a reviewer who asked for changes");
    let (head, threads) = (forge.pull().1, forge.line_comments());
    assert_eq!(threads.len(), 2, "{threads:#?}");
    assert_has(
        &threads[1],
        &format!("In {head}, the agent says:\n\n```text\nIt names the world now."),
    );
    assert!(forge.awaits_review_by("writer"));
    assert_eq!(forge.landed_files(), "README.md");

    forge.review("writer", "APPROVE", "Thanks", &[]);
    forge.run().exits(0).says("#1 landed");
    assert_eq!(
        (forge.origin("rev-parse main^2"), forge.origin("show main:greeting")),
        (head, "hello, world".into())
    );
    assert_eq!(forge.towpath(&["issue", "list", "--json"]).json(), json!([]));
}

#[test]
fn a_draft_is_reviewed_by_the_panel_and_then_by_a_person_on_gitea() {
    install();
    on_gitea(from_draft_to_merge);
}

#[test]
fn a_draft_is_reviewed_by_the_panel_and_then_by_a_person_on_github() {
    install();
    on_github(from_draft_to_merge);
}
