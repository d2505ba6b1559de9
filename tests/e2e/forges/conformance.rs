//! What every tracker must do. Changes land directly, so that only the tracker differs.

use super::outcomes;
use crate::support::forge::{on_gitea, on_github, texts};
use crate::support::{World, assert_has, json};

macro_rules! on_every_tracker {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use super::*;

            fn directly(world: &World) {
                world.set("landing", json!("direct"));
                super::$test(world);
            }

            #[test]
            fn files() {
                directly(&World::new());
            }

            #[test]
            fn github() {
                on_github(|forge| directly(forge));
            }

            #[test]
            fn gitea() {
                on_gitea(|forge| directly(forge));
            }
        }
    )+};
}

on_every_tracker!(
    issues_are_filed_listed_and_landed_in_order,
    a_parked_issue_says_why_and_comes_back_with_guidance,
    racing_runs_start_one_agent_and_a_closed_issue_does_not_land,
);

fn listed(world: &World, more: &[&str]) -> String {
    let rows = world.towpath(&[&["issue", "list", "--json"], more].concat()).exits(0).json();
    let (ids, states) = (texts(rows.clone(), "id"), texts(rows, "state"));
    let mut rows: Vec<_> =
        ids.iter().zip(states).map(|(id, state)| format!("{id} {state}")).collect();
    rows.sort();
    rows.join(", ")
}

fn issues_are_filed_listed_and_landed_in_order(world: &World) {
    assert_eq!(listed(world, &[]), "");
    let (title, body) = ("Grüße & <b> \"100%\"", "Line one.\n\n```sh\necho '$x' # 世界\n```");
    world.towpath(&["issue", "add", title, "--body", body, "--label", "tag:a b/c"]).exits(0);
    world.towpath(&["issue", "add", "Next", "--after", "1", "--label", "priority:urgent"]).exits(0);
    world.towpath(&["issue", "add", "Early", "--label", "Priority:High"]).exits(0);
    world.add("Unwanted");
    world.towpath(&["issue", "close", "#4"]).exits(0);
    world.towpath(&["issue", "show", "99"]).exits(2).says("99");
    world.towpath(&["issue", "add", "Orphan", "--after", "99"]).exits(2);

    let issue = world.issue("1");
    assert_eq!((&issue["title"], &issue["body"]), (&json!(title), &json!(body)));
    assert_has(&issue["labels"].to_string(), "tag:a b/c");
    world.assert_issue("2", "waiting", "waits for 1");
    assert_eq!(listed(world, &[]), "1 ready, 2 waiting, 3 ready");

    world.run().exits(0);
    assert_eq!(world.starts(), "3 1 2");
    assert_has(&world.note("prompt-1-1"), body);
    assert_eq!(world.landed_files(), "README.md file-1 file-2 file-3");
    assert_eq!(listed(world, &["--all"]), "1 closed, 2 closed, 3 closed, 4 closed");
    assert_eq!(world.issue("1")["comments"].to_string().matches("Landed on").count(), 1);
    assert_eq!(outcomes(&world.run().exits(0).json()), "");
    assert_eq!(world.origin("for-each-ref --format='%(refname)'"), "refs/heads/main");
}

fn a_parked_issue_says_why_and_comes_back_with_guidance(world: &World) {
    world.agent(
        r#"put "round-$round" x
        if [ "$round" = 1 ]; then echo 'Which colour?'; echo '<promise>BLOCKED</promise>'; else finish; fi"#,
    );
    world.towpath(&["issue", "add", "Paint", "--body", "The shed."]).exits(0);
    assert_eq!(outcomes(&world.run().exits(1).json()), "1 parked");
    world.assert_issue("1", "parked", "Which colour?");
    assert_has(&world.issue("1")["labels"].to_string(), "blocked:spec");
    assert_eq!(world.issue("1")["body"], "The shed.");
    assert_eq!(outcomes(&world.run().exits(0).json()), "");

    world.towpath(&["requeue", "1", "--guidance", "Green."]).exits(0);
    assert_eq!(world.issue("1")["labels"], json!(["ready-for-agent"]));
    world.run().exits(0);
    assert_has(&world.note("prompt-1-2"), "Green.");
    assert_eq!(world.landed_files(), "README.md round-1 round-2");
}

fn racing_runs_start_one_agent_and_a_closed_issue_does_not_land(world: &World) {
    world.agent(r#"put file x; mark working; await closed; finish"#);
    world.add("One");
    let runs: Vec<_> = (0..4).map(|_| world.start(&["run", "--json"])).collect();
    world.await_note("working");
    assert_eq!(listed(world, &[]), "1 running");
    world.towpath(&["issue", "close", "1"]).exits(0);
    world.mark("closed");
    let ended: String = runs.into_iter().map(|run| outcomes(&run.wait().json())).collect();
    assert_eq!((ended.as_str(), world.starts().as_str()), ("1 withdrawn", "1"));
    assert_eq!((world.landed_files(), world.saved("1", "file")), ("README.md".into(), "x".into()));
}
