use crate::support::{World, assert_has, json};

fn ticket(world: &World, id: &str, front_matter: &str) {
    world.write(
        &format!(".red/tickets/{id}.md"),
        &format!("---\n{front_matter}\n---\n# Ticket {id}\n"),
    );
}

#[test]
fn urgent_goes_first_then_high_then_by_number_and_dependants_wait() {
    let world = World::new();
    ticket(&world, "1", "labels: [req:10, blocked:dependency]");
    ticket(&world, "2", "");
    ticket(&world, "3", "labels: [priority:high]");
    ticket(&world, "4", "labels: [type:spec]");
    ticket(&world, "10", "");
    ticket(&world, "11", "labels:\n  - Priority:Urgent");
    let plan = world.towpath(&["run", "--dry-run", "--json"]).exits(0).json();
    assert_eq!(
        plan["issues"]
            .as_array()
            .unwrap()
            .iter()
            .map(|issue| issue["id"].as_str().unwrap())
            .collect::<Vec<_>>(),
        ["11", "3", "2", "10"]
    );
    assert_eq!(world.starts(), "");
    assert_eq!(world.run().exits(0).json()["left"][0]["id"], "4");
    assert_eq!(world.starts(), "11 3 2 10 1");
    assert_has(&world.read(".red/tickets/1.done.md"), "Unblocked: 10 closed.");
}

#[test]
fn issues_tags_and_once_choose_what_runs() {
    let world = World::new();
    (1..=5).for_each(|id| {
        ticket(&world, &id.to_string(), if id == 5 { "labels: [tag:api]" } else { "" })
    });
    world.towpath(&["run", "--issues", "4,#2"]).exits(0);
    world.towpath(&["run", "--tags", "api"]).exits(0);
    world.towpath(&["run", "--once", "--workers", "4"]).exits(0);
    world.towpath(&["run", "--issues", "3,9"]).exits(2).says("9");
    assert_eq!(world.starts(), "4 2 5 1");
}

#[test]
fn cycles_and_missing_dependencies_are_named() {
    let world = World::new();
    ticket(&world, "1", "deps: [2]");
    ticket(&world, "2", "deps: [1]");
    ticket(&world, "3", "deps: [99]");
    world.assert_issue("1", "waiting", "cycle");
    world.assert_issue("3", "waiting", "99");
    assert_eq!(world.run().exits(0).json()["left"].as_array().unwrap().len(), 3);
    world.towpath(&["issue", "add", "Late", "--after", "98"]).exits(2).says("98");
}

#[test]
fn a_long_chain_of_dependencies_is_followed() {
    let world = World::new();
    ticket(&world, "1", "");
    (2..=30).for_each(|id| ticket(&world, &id.to_string(), &format!("deps: [{}]", id - 1)));
    world.assert_issue("30", "waiting", "29");
}

#[test]
fn a_dependant_of_a_parked_issue_waits_until_that_is_closed() {
    let world = World::new();
    world.agent(
        r#"if [ "$id" = 1 ]; then echo '<promise>BLOCKED</promise>'; else put work x; finish; fi"#,
    );
    world.add("One");
    world.towpath(&["issue", "add", "Two", "--after", "1"]).exits(0);
    world.run().exits(1);
    world.assert_issue("2", "waiting", "1");
    world.towpath(&["issue", "close", "1"]).exits(0);
    world.run().exits(0);
    assert_eq!(world.starts(), "1 2");
}

#[test]
fn a_ticket_that_takes_a_deleted_ones_id_inherits_nothing() {
    let world = World::new();
    world.agent(r#"if [ "$round" = 1 ]; then put old x; echo '<promise>BLOCKED</promise>'; else put new x; finish; fi"#);
    world.add("Old");
    world.run().exits(1);
    world.sh("rm .red/tickets/1.md");
    world.write(".red/tickets/1.md", "# New\n");
    world.run().exits(0);
    assert_eq!(world.landed_files(), "README.md new");
}

#[test]
fn a_landed_ticket_that_is_reopened_by_hand_runs_again() {
    let world = World::new();
    world.add("One");
    world.run().exits(0);
    world.sh("mv .red/tickets/1.done.md .red/tickets/1.md");
    world.run().exits(0);
    assert_eq!(world.origin("show main:file-1"), "2");
}

#[test]
fn a_demand_is_gated_like_an_issue_and_leaves_the_queue_alone() {
    let world = World::new();
    ticket(&world, "1", "labels: [priority:urgent]");
    world.set("reseed.afk.gate_budget", json!(0));
    world.agent(r#"if [ "$round" = 1 ]; then put bad x; else git mv bad good; git commit -qm Mend; fi; finish"#);
    let report = world.towpath(&["go", "Tidy up\n\nAll of it.", "--json"]).exits(1).json();
    let id = report["issues"][0]["id"].as_str().unwrap();
    assert_has(&world.note(&format!("prompt-{id}-1")), "All of it.");
    assert_eq!(world.sh("ls .red/tickets"), "1.md");
    world.sh("rm .red/tickets/1.md");
    world.towpath(&["requeue", id, "-m", "Rename it"]).exits(0);
    assert_eq!(world.towpath(&["issue", "list", "--json"]).json()[0]["id"], id);
    world.run().exits(0);
    assert_eq!(world.landed_files(), "README.md good");
}

/// Runs `edit` while the agent is in its first round on ticket 1.
fn edited_meanwhile(edit: &str) -> World {
    let world = World::new();
    ticket(&world, "1", "");
    world.agent(r#"put work "$round"; mark began; await edited; finish"#);
    let run = world.start(&["run"]);
    world.await_note("began");
    world.sh(&format!("cd .red/tickets; {edit}; touch ~/edited"));
    run.wait().exits(0);
    world
}

#[test]
fn an_edit_during_the_last_round_buys_another_under_either_name() {
    for edit in ["echo 'Also this.' >> 1.wip.md", "printf '# Ticket 1\\nAlso this.' > 1.md"] {
        let world = edited_meanwhile(edit);
        assert_has(&world.note("prompt-1-2"), "Also this.");
        assert_eq!(world.origin("show main:work"), "2");
        assert_eq!(world.sh("ls .red/tickets"), "1.done.md");
    }
}

#[test]
fn a_label_that_holds_an_issue_back_does_so_while_it_runs() {
    let world = edited_meanwhile("sed -i 's/running/wontfix/' 1.wip.md");
    world.assert_issue("1", "waiting", "wontfix");
    assert_eq!(world.landed_files(), "README.md");
    world.sh("sed -i s/wontfix// .red/tickets/1.md");
    world.run().exits(0);
    assert_eq!((world.starts().as_str(), world.landed_files().as_str()), ("1", "README.md work"));
}

#[test]
fn a_ticket_in_the_place_of_a_parked_one_gets_none_of_its_work_from_any_command() {
    for (command, status) in [("requeue", 0), ("approve", 2), ("retake", 2)] {
        let world = World::new();
        world.agent("put begun x; echo '<promise>BLOCKED</promise>'");
        world.add("One");
        world.run().exits(1);
        world.write(".red/tickets/1.md", "# Something else\n\nA new job.\n");
        world.towpath(&[command, "1"]).exits(status).says("another issue had this id");
        world.agent("put new x; finish");
        world.run().exits(0);
        assert_eq!(world.landed_files(), "README.md new");
    }
}

#[test]
fn a_parked_ticket_that_is_closed_by_its_name_loses_its_workspace_and_keeps_its_work() {
    let world = World::new();
    world.agent(r#"put begun x; mark workspace "$PWD"; echo '<promise>BLOCKED</promise>'"#);
    world.add("One");
    world.run().exits(1);
    world.sh("mv .red/tickets/1.md .red/tickets/1.done.md");
    world.run().exits(0);
    assert_eq!(world.towpath(&["status", "--json"]).json()[0]["state"], "withdrawn");
    assert!(!std::path::Path::new(&world.note("workspace")).exists());
    assert_eq!(world.sh("git log --glob='refs/towpath/issues/*' -1 --format=%s"), "Write begun");
}

#[test]
fn a_retake_that_has_to_wait_is_no_success() {
    let world = World::new();
    world.add("First");
    world.towpath(&["issue", "add", "Second", "--after", "1"]).exits(0);
    world.sh(
        "git switch -qc mine; touch mine; git add mine; git commit -qm Mine; git switch -q main",
    );
    world.towpath(&["retake", "2", "mine"]).exits(2).says("was not taken: waits for 1");
}
