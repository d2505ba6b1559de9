//! What a user reads in the morning.

use crate::support::{World, assert_has, assert_lacks, json};

/// One issue landed eight days ago and one three days ago. Since yesterday one landed and one was parked.
fn a_week_of_work() -> World {
    let world = World::new();
    world.agent(
        r#"if [ "$id" = 4 ]; then spend null 500; echo 'Which | one, @all?'; echo '<promise>BLOCKED</promise>'; exit; fi
           spend "$id" 20000; put "file-$id" x; finish"#,
    );
    for (titles, model, hours) in [
        (&["Old"][..], "small", 120),
        (&["Recent"], "small", 72),
        (&["New", "Odd <b>one</b> | two"], "large", 0),
    ] {
        titles.iter().for_each(|title| world.add(title));
        world.towpath(&["run", "--model", model]);
        world.age_ledger(hours);
    }
    world
}

#[test]
fn it_adds_up_a_day_a_week_or_a_range_by_issue_runner_and_model() {
    let world = a_week_of_work();
    let report =
        |flags: &[&str]| world.towpath(&[&["report", "--json"], flags].concat()).exits(0).json();
    let column = |rows: &serde_json::Value, key: &str| {
        rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect::<serde_json::Value>()
    };

    let day = report(&[]);
    assert_eq!(column(&day["issues"], "outcome"), json!(["landed", "parked"]));
    assert_has(day["issues"][1]["detail"].as_str().unwrap(), "the agent is blocked: Which | one");
    assert_eq!(report(&["--day"])["issues"], day["issues"]);
    let total = &day["total"];
    assert_eq!(
        json!([total["cost_usd"], total["unpriced_rounds"], total["input_tokens"]]),
        json!([3.0, 1, 20_500])
    );

    let week = report(&["--week"]);
    assert_eq!(column(&week["issues"], "cost_usd"), json!([2.0, 3.0, null]));
    assert_eq!(
        [column(&week["models"], "model"), column(&week["models"], "cost_usd")],
        [json!(["large", "small"]), json!([3.0, 2.0])]
    );
    assert_eq!(
        [column(&week["runners"], "runner"), column(&week["runners"], "issues")],
        [json!(["command"]), json!([3])]
    );
    assert_eq!(
        column(&report(&["--since", "9d", "--until", "2d"])["issues"], "title"),
        json!(["Old", "Recent"])
    );

    // What still waits is shown however old it is, until a person deals with it.
    world.age_ledger(48);
    assert_eq!(column(&report(&[])["issues"], "id"), json!(["4"]));
    world.towpath(&["issue", "close", "4"]).exits(0);
    assert_eq!(column(&report(&[])["issues"], "outcome"), json!(["withdrawn"]));
    world
        .towpath(&["report", "--since", "1d", "--until", "2d"])
        .exits(2)
        .says("ends before it starts");
}

#[test]
fn in_markdown_an_issues_text_stays_text_and_an_unknown_cost_is_not_nothing() {
    let page = a_week_of_work().towpath(&["report", "--markdown"]).exits(0).stdout;
    assert_has(
        &page,
        r"| 4 | parked | Odd \<b\>one\</b\> \| two | the agent is blocked: Which \| one, @&#8203;all?",
    );
    assert_has(&page, "1 landed, 1 parked.");
    assert_has(&page, r"cost \$3.00 + unknown.");
    assert_has(&page, "| 500 | unknown |");
    assert_lacks(&page, "Recent");
}

#[test]
fn a_run_that_could_not_start_is_in_it() {
    let world = World::new();
    world.set("afk.runners.command.argv", json!(["no-such-agent"]));
    world.run().exits(2);
    world
        .towpath(&["report", "--markdown"])
        .exits(0)
        .says("It stopped early: the agent cannot start");
}
