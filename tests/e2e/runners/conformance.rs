//! One suite for all five agents. Only `default_runner` differs between them.

use super::{AGENTS, exhausted, with_agents};
use crate::support::model::{Conversation, Model, Reply};
use crate::support::wire::Api;
use crate::support::{World, assert_has, assert_lacks, json};

for_each_runner!(
    it_is_corrected_in_the_same_conversation_and_lands_with_every_token_counted,
    a_401_stops_the_run_with_the_fix_and_parks_nothing,
    a_429_is_a_rate_limit_and_costs_no_attempt,
    an_exhausted_quota_pauses_it_until_the_reset,
    a_500_is_the_services_fault,
    an_unknown_model_stops_the_run,
    an_agent_that_gives_up_is_heard
);

fn case(runner: &str, script: fn(&Conversation) -> Reply, test: impl FnOnce(&World, &Model)) {
    with_agents(script, |world, model| {
        world.set("afk.default_runner", json!(runner));
        world.set("afk.retry.runner_transient", json!(1));
        world.add("Add a file");
        test(world, model);
    });
}

/// What the request asks for, wherever its API has that.
fn effort(request: &Conversation) -> String {
    let places = [
        "/output_config/effort",
        "/reasoning/effort",
        "/reasoning_effort",
        "/generationConfig/thinkingConfig/thinkingLevel",
    ];
    places
        .iter()
        .find_map(|place| request.body.pointer(place)?.as_str())
        .unwrap_or_default()
        .to_lowercase()
}

fn it_is_corrected_in_the_same_conversation_and_lands_with_every_token_counted(runner: &str) {
    let script = |conversation: &Conversation| match (
        conversation.text.contains("<repair-instructions>"),
        conversation.tool_results,
    ) {
        (false, 0) => {
            Reply::shell("echo one > good; echo two > bad; git add -A; git commit -qm First")
        }
        (true, 0) => Reply::shell("git rm -q bad; git commit -qm Second"),
        _ => Reply::done("It handles `401 Unauthorized` and \"You've hit your usage limit\"."),
    };
    case(runner, script, |world, model| {
        for (name, ..) in AGENTS {
            world.set(&format!("afk.models.{name}.simple.effort"), json!("medium"));
        }
        world.set("afk.models.codex.base.model", json!("gpt-5.5"));
        let ran = world.run().exits(0).says("gate commands: fail");
        assert_lacks(&ran.stderr, "warning");
        assert_eq!(world.landed_files(), "README.md good");

        let (issue, requests) = (&ran.json()["issues"][0], model.requests());
        assert_eq!(
            requests.iter().map(|request| request.prompts).collect::<Vec<_>>(),
            [1, 1, 2, 2]
        );
        let (input, output) = model.tokens_served();
        assert_eq!(
            [&issue["rounds"], &issue["input_tokens"], &issue["output_tokens"]],
            [2, input, output]
        );
        assert!(
            issue["cost_usd"].as_f64().unwrap() > 0.0 && issue["unpriced_rounds"] == 0,
            "{issue}"
        );
        for request in &requests {
            assert_eq!(effort(request), "medium");
            assert_has(&request.head, &format!("key-of-{runner}"));
        }
        let used = world.towpath(&["report", "--json"]).json();
        assert!(
            used["models"][0]["model"].as_str().unwrap().ends_with(&requests[0].model),
            "{used}"
        );
        assert_has(&world.towpath(&["logs", "1"]).stdout, "git rm -q bad");
        let environment = world.note(&format!("notes/env-{runner}"));
        assert_eq!(environment.matches("key-of-").count(), 1, "{environment}");
    });
}

fn a_401_stops_the_run_with_the_fix_and_parks_nothing(runner: &str) {
    case(
        runner,
        |asked| asked.api.error(401, "authentication_error", "Who are you?"),
        |world, _| {
            world.add("Another");
            let ran = world
                .run()
                .exits(2)
                .says("login was refused")
                .says(&format!("hint: run `{runner}"));
            assert_eq!(ran.json()["issues"].as_array().unwrap().len(), 1);
            world.assert_issue("1", "ready", "");
        },
    );
}

fn a_429_is_a_rate_limit_and_costs_no_attempt(runner: &str) {
    case(
        runner,
        |asked| asked.api.error(429, "rate_limit_error", "Slow down."),
        |world, _| {
            world.run().exits(75).says("with no known reset by a usage limit (rate limit: ");
            world.assert_issue("1", "ready", "");
        },
    );
}

fn an_exhausted_quota_pauses_it_until_the_reset(runner: &str) {
    case(
        runner,
        |asked| exhausted(asked, 7200),
        |world, model| {
            let ran = world.towpath(&["run", "--once"]).exits(75).says("(quota exhausted: ");
            let told = ran
                .stderr
                .split(" UTC by a usage limit")
                .next()
                .unwrap()
                .rsplit(' ')
                .next()
                .unwrap();
            let told: jiff::civil::Time = told.parse().unwrap();
            let ahead = told
                .duration_since(jiff::Timestamp::now().in_tz("UTC").unwrap().time())
                .as_secs()
                .rem_euclid(86_400);
            assert!((6900..7300).contains(&ahead), "{}", ran.stderr);
            world.assert_issue("1", "ready", "");

            let asked = model.requests().len();
            world.towpath(&["run", "--once"]).exits(75).says("is paused until");
            assert_eq!(model.requests().len(), asked);
        },
    );
}

fn a_500_is_the_services_fault(runner: &str) {
    case(
        runner,
        |asked| asked.api.error(500, "api_error", "Something broke."),
        |world, _| {
            world.run().exits(1);
            world.assert_issue("1", "parked", "the model's service failed");
        },
    );
}

fn an_unknown_model_stops_the_run(runner: &str) {
    let script = |asked: &Conversation| match asked.api {
        Api::Messages => asked.api.error(404, "not_found_error", "model: nope"),
        Api::Gemini => {
            asked.api.error(404, "NOT_FOUND", "models/nope is not found for API version v1beta")
        }
        _ => asked.api.error(
            404,
            "model_not_found",
            "The model `nope` does not exist or you do not have access to it.",
        ),
    };
    case(runner, script, |world, _| {
        world
            .towpath(&["run", "--model", "fake/nope"])
            .exits(2)
            .says("cannot use the model `fake/nope`");
        world.assert_issue("1", "ready", "");
    });
}

fn an_agent_that_gives_up_is_heard(runner: &str) {
    case(
        runner,
        |_| Reply::Text("Which file?\n<promise>BLOCKED</promise>".into()),
        |world, _| {
            world.run().exits(1);
            world.assert_issue("1", "parked", "the agent is blocked: Which file?");
        },
    );
}
