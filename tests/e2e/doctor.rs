//! `doctor`, and `doctor --fix`.

use crate::support::{World, assert_has, assert_lacks, json};

#[test]
fn it_changes_nothing_and_gives_each_finding_its_fix() {
    let world = World::new();
    world.set("afk.default_runner", json!("command"));
    world.set("afk.runners.command.argv", json!(["no-such-agent"]));
    world.set("afk.backpressure", json!([]));
    world.set("afk.max_iteration", json!(3));
    let everything =
        || world.sh("find . ../home ../origin.git | sort; git for-each-ref") + &world.files();
    let before = everything();
    let findings = world.findings();
    for part in [
        "error: the agent cannot start",
        "error: no gate checks the code",
        "did you mean",
        "does not pin the rules",
        "no issue is open",
    ] {
        assert_has(&findings, part);
    }
    world.towpath(&["doctor", "--fix"]).exits(2).says("pass --yes");
    assert_eq!(everything(), before);
    world.towpath(&["doctor", "--fix", "--yes"]).exits(1);
    assert_lacks(&world.findings(), "does not pin");
    world.write(".red/config.yaml", "plugins: [");
    world.towpath(&["doctor"]).exits(1).says(".red/config.yaml:");
    world.write(".red/config.yaml", "");
    assert_has(&world.findings(), "not enabled in this repository: run `towpath setup`");
}

#[test]
fn it_explains_a_queue_that_does_not_move() {
    let world = World::new();
    world.agent("spend 3; echo '<promise>BLOCKED</promise>'");
    world.add("First");
    for title in ["Second", "Third"] {
        world.towpath(&["issue", "add", title, "--after", "1"]).exits(0);
    }
    world.towpath(&["issue", "add", "Vague", "--label", "needs-triage"]).exits(0);
    assert_has(&world.findings(), "#1 could start, and no run is under way");
    world.run().exits(1);
    world.set("afk.daily.max_cost_usd", json!(2));
    let findings = world.findings();
    for part in [
        "warning: #2, #3 (waiting)",
        "warning: #1 (parked)",
        "towpath requeue",
        "#4 (",
        "no round can start",
    ] {
        assert_has(&findings, part);
    }
    let edit = [
        "issue",
        "edit",
        "4",
        "--remove-label",
        "needs-triage",
        "--add-label",
        "ready-for-agent",
        "--comment",
        "Clear now.",
    ];
    world.towpath(&edit).exits(0);
    world.assert_issue("4", "ready", "");
    assert_has(&world.issue("4")["comments"].to_string(), "Clear now.");
}

#[test]
fn an_issue_added_after_a_git_clean_takes_no_lost_tickets_place() {
    let world = World::new();
    world.towpath(&["issue", "add", "Schema", "--body", "A long spec."]).exits(0);
    world.towpath(&["issue", "add", "Uses it", "--after", "1"]).exits(0);
    world.sh("git clean -qfdx .red/tickets");
    world.add("Typo");
    assert_has(&world.findings(), "#1, #2 went from the tracker");
    world.towpath(&["doctor", "--fix", "--yes"]).exits(0);
    assert_eq!([&world.issue("1")["body"], &world.issue("3")["title"]], ["A long spec.", "Typo"]);
    world.assert_issue("2", "waiting", "waits for 1");
}

#[test]
fn it_restores_the_tickets_that_a_git_clean_removed() {
    let world = World::new();
    world.agent(r#"[ "$id" != 2 ] || { echo '<promise>BLOCKED</promise>'; exit; }; put "file-$id" x; finish"#);
    world.add("Lands");
    world.add("Is parked");
    world.run().exits(1);
    world
        .towpath(&["issue", "add", "Follows", "--after", "1", "--body", "## Detail\n\nText."])
        .exits(0);
    let list = || world.towpath(&["issue", "list", "--all", "--json"]).exits(0).json();
    let (before, body) = (list(), world.issue("3")["body"].clone());
    world.sh("git clean -qfdx .red/tickets");
    assert_has(&world.findings(), "#2, #3 went from the tracker");
    world.towpath(&["doctor", "--fix", "--yes"]).exits(0);
    assert_eq!((list(), world.issue("3")["body"].clone()), (before, body));
    world.run().exits(0);
    assert_eq!(world.starts(), "1 2 3");
}
