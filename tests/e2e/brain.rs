//! `towpath brain`.

use serde_json::Value;

use crate::support::{World, assert_has, json};

#[track_caller]
fn brain(world: &World, arguments: &[&str]) -> Value {
    world.towpath(&[&["brain", "--json"], arguments].concat()).exits(0).json()
}

fn capture(world: &World, text: &str, flags: &[&str]) -> String {
    brain(world, &[&["capture", text], flags].concat())["id"].as_str().unwrap().into()
}

fn with_brain() -> World {
    let world = World::new();
    world.towpath(&["brain", "init"]).exits(0);
    world
}

#[test]
fn artifacts_are_captured_linked_found_and_exported() {
    let world = with_brain();
    let decision = capture(
        &world,
        "We bill monthly.",
        &["--title", "Billing period", "--kind", "decision", "--tag", "money, plans"],
    );
    let meeting = capture(&world, "Finance prefers fewer invoices.", &["--kind", "meeting"]);
    assert_eq!(capture(&world, "finance prefers fewer invoices", &["--kind", "meeting"]), meeting);
    for _ in 0..2 {
        brain(&world, &["link", &meeting, &decision, "--relation", "supports"]);
    }
    world.write(
        ".red/brain/artifacts/plan.md",
        &format!("---\r\nKind: idea\r\n---\r\nA yearly tier, beside [[{decision}]] and [[gone]]."),
    );
    world.write(".red/brain/artifacts/torn.md", "---\nkind: idea\n");

    let links = brain(&world, &["backlinks", &decision]);
    assert_eq!(
        json!([links[0]["id"], links[0]["link"]["relation"], links[1]["id"]]),
        json!([meeting, "supports", "plan"])
    );
    let found = brain(&world, &["search", "money?"]);
    assert_eq!(
        json!([found[0]["title"], found[1]["via"]]),
        json!(["Billing period", { "from": meeting, "relation": "supports", "to": decision }])
    );
    assert_eq!(brain(&world, &["search", "money", "--kind", "idea"])[0]["id"], "plan");
    assert_eq!(brain(&world, &["get", "billing-period"])["tags"], json!(["money", "plans"]));
    let status = brain(&world, &["status"]);
    assert_eq!(
        json!([status["artifacts"], status["links"], status["kinds"]["idea"]]),
        json!([3, 3, 1])
    );
    assert_eq!(
        json!([
            status["problems"][0]["file"],
            status["problems"][1]["kind"],
            status["problems"][1]["id"]
        ]),
        json!([".red/brain/artifacts/torn.md", "loose-link", "plan"])
    );
    assert_has(&status["problems"].to_string(), "torn.md: its front matter has no closing");
    assert_has(&status["problems"].to_string(), "`plan related_to gone` leads to no artifact");
    let export = world.towpath(&["brain", "export"]).exits(0).json();
    assert_eq!(["artifacts", "links"].map(|key| export[key].as_array().unwrap().len()), [3, 1]);

    world
        .towpath(&["brain", "link", &meeting, "nowhere"])
        .exits(2)
        .says("nothing has the id `nowhere`");
    world.towpath(&["brain", "capture", "x", "--kind", "wish"]).exits(2).says("`kind` must be");
}

#[test]
fn think_cites_its_sources_and_says_how_sure_it_is_and_what_it_lacks() {
    let world = with_brain();
    let think = |question| brain(&world, &["think", question]);
    assert_eq!(think("Why Postgres?")["confidence"], "none");
    let text = "This came up in March. We chose Postgres for the ledger. It has transactions. Nobody objected.";
    let decision = capture(&world, text, &["--kind", "decision"]);
    capture(&world, "Maybe the mascot could be an otter.", &["--kind", "idea"]);

    assert_eq!(
        think("Why did we choose Postgres for the ledger?"),
        json!({
            "answer": "This came up in March. We chose Postgres for the ledger. It has transactions. Nobody objected. [B1]",
            "confidence": "high",
            "citations": [{ "ref": "B1", "id": decision, "kind": "decision", "title": text }],
            "missing": [],
        })
    );
    let partly = think("How is the Postgres ledger sharded?");
    assert_eq!(
        json!([partly["confidence"], partly["missing"]]),
        json!(["medium", [{ "kind": "words", "about": ["sharded"], "message": "nothing that is cited speaks of: sharded" }]])
    );
    assert_eq!(
        think("What is the mascot?")["missing"],
        json!([{ "kind": "unsettled", "about": [], "message": "no decision or fact settles it" }])
    );
    let nothing = think("What is the parental leave policy in March?");
    assert_eq!(
        json!([nothing["answer"], nothing["confidence"], nothing["citations"]]),
        json!(["The brain has nothing on this.", "none", []])
    );

    let other = capture(&world, "Accounts live in SQLite.", &["--kind", "fact"]);
    brain(&world, &["link", &other, &decision, "--relation", "contradicts"]);
    let torn = think("Why did we choose Postgres for the ledger?");
    assert_eq!(
        json!([torn["confidence"], torn["missing"]]),
        json!(["low", [{ "kind": "contradiction", "about": ["B1", "B2"], "message": "B1 and B2 contradict each other" }]])
    );
    assert_has(
        torn["answer"].as_str().unwrap(),
        "Accounts live in SQLite. [B2, which contradicts B1]",
    );
}

#[test]
fn a_short_artifact_is_quoted_whole_whatever_its_full_stops() {
    let world = World::new();
    world.towpath(&["brain", "init"]).exits(0);
    world
        .towpath(&[
            "brain",
            "capture",
            "Rollback:\n1. Stop the workers\n2. Ask Dr. Who\n3. Restart",
        ])
        .exits(0);
    world
        .towpath(&["brain", "think", "What is the rollback?"])
        .exits(0)
        .says("2. Ask Dr. Who 3. Restart");
}
