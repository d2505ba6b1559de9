//! Changes that wait together are gated together.

use crate::support::forge::Forge;
use crate::support::process::{Running, wait_until};
use crate::support::{World, assert_has, assert_lacks, json};

crate::on_both!(a_train_is_pushed_under_every_claim);

/// Notes each merged tree that it sees, and fails one that has both `oil` and `water`.
///
/// The first of them, which is ticket 2's, lasts until the test lets it go.
const CHECK: &str = r#"if [ -e file-1 ] && [ "$RED_AFK_ISSUE" != 1 ]; then
    echo $(ls | sed -n 's/^file-//p') >> "$HOME/gated"
    until [ -e "$HOME/depart" ] || [ ! -d "$HOME" ]; do sleep 0.05; done
fi; ! { [ -e oil ] && [ -e water ]; } && git rev-parse HEAD^{tree} >> "$HOME/passed""#;

/// Starts a run, and returns once ticket 1 has landed, 2 is being gated, and the rest wait behind it in order.
///
/// `work` runs in each first round, and `mend` in each later one.
fn line_up(world: &World, count: usize, work: &str, mend: &str) -> Running {
    world.check(CHECK);
    world.agent(&format!(
        r#"if [ "$round" = 1 ] && [ "$id" -le {count} ]; then await "go-$id"; put "file-$id" x; {work}
        else {mend}; fi; finish"#
    ));
    let run = world.start(&["run", "--json", "--workers", &count.to_string()]);
    wait_until("all have started", || world.starts().split_whitespace().count() >= count);
    let step_of = |id: usize| {
        let status = world.towpath(&["status", "--json"]).json();
        let mut rows = status.as_array().unwrap().iter();
        rows.find(|row| row["id"] == id.to_string().as_str()).unwrap()["step"].to_string()
    };
    for id in 1..=count {
        world.mark(&format!("go-{id}"));
        wait_until("it is in its place", || match id {
            1 => world.merges().len() == 1,
            2 => world.note("gated") == "1 2",
            _ => step_of(id).contains("waiting to land"),
        });
    }
    run
}

fn with_tickets(count: usize) -> World {
    let world = World::new();
    (1..=count).for_each(|id| world.write(&format!(".red/tickets/{id}.md"), "# Add a file\n"));
    world
}

#[track_caller]
fn assert_only_passed_trees_landed(world: &World) {
    for tree in world.origin("log --first-parent --merges --format=%T main").lines() {
        assert_has(&world.note("passed"), tree);
    }
}

#[test]
fn those_that_wait_are_gated_once_and_each_has_its_own_merge() {
    let world = with_tickets(6);
    let run = line_up(&world, 6, ":", ":");
    world.mark("depart");
    let report = run.wait().exits(0).says("it passed in the train of #3").json();
    assert_eq!(world.note("gated"), "1 2\n1 2 3 4 5 6");
    assert_eq!(
        world.origin("log --first-parent --format=%s main"),
        "train: changes that passed together\nmerge: #2 Add a file\nmerge: #1 Add a file\nStart"
    );
    let issues = report["issues"].as_array().unwrap().iter();
    assert_eq!(issues.filter(|issue| issue["commit"] == world.origin("rev-parse main")).count(), 4);
    assert_eq!(
        world.origin("log -m --first-parent --format= --name-only main^..main^2"),
        "file-6\nfile-5\nfile-4\nfile-3"
    );
    assert_only_passed_trees_landed(&world);
}

#[test]
fn a_train_that_fails_is_halved_until_the_culprit_goes_back_and_the_rest_land() {
    let world = with_tickets(6);
    let work = "case $id in 1) put oil x ;; 5) put water x ;; esac";
    let run = line_up(&world, 6, work, "git mv water soap; git commit -qm Mend");
    world.mark("depart");
    run.wait().exits(0);
    // The second half, 5 and 6, has the tree that failed, so only 5 is gated next.
    assert!(world.note("gated").starts_with("1 2\n1 2 3 4 5 6\n1 2 3 4\n1 2 3 4 5\n"));
    assert_eq!(world.sh("sort ~/starts | xargs"), "1 2 3 4 5 5 6");
    assert_eq!(world.merges().len(), 6);
    assert_only_passed_trees_landed(&world);
}

#[test]
fn one_that_conflicts_or_adds_nothing_is_left_out_and_has_its_own_turn() {
    let world = with_tickets(6);
    let work = r#"case $id in 3 | 4) put README.md "$id" ;; 5) git mv file-5 file-3; git commit -qm Same ;; esac"#;
    let run = line_up(&world, 6, work, "put README.md both");
    world.mark("depart");
    run.wait().exits(1);
    assert!(world.note("gated").starts_with("1 2\n1 2 3 6\n"));
    assert_eq!(world.origin("show main:README.md"), "both");
    world.assert_issue("5", "parked", "nothing is left to land");
    assert_only_passed_trees_landed(&world);
}

#[test]
fn one_that_is_closed_stopped_or_vetoed_meanwhile_does_not_land_with_the_rest() {
    let world = with_tickets(7);
    world.set("afk.hooks.pre_merge", json!(r#"test "$RED_AFK_ISSUE" != 6"#));
    let run = line_up(&world, 7, ":", ":");
    world.towpath(&["issue", "close", "4"]).exits(0);
    world.towpath(&["stop", "5"]).exits(0);
    world.mark("depart");
    run.wait().exits(1);
    assert_eq!(world.landed_files(), "README.md file-1 file-2 file-3 file-7");
    assert_only_passed_trees_landed(&world);
}

#[test]
fn one_that_is_closed_or_stopped_while_a_later_ones_hook_runs_stays_behind() {
    let world = with_tickets(6);
    let hook = r#"[ "$RED_AFK_ISSUE" != 6 ] || { touch "$HOME/asked"; until [ -e "$HOME/answer" ] || [ ! -d "$HOME" ]; do sleep 0.05; done; }"#;
    world.set("afk.hooks.pre_merge", json!(hook));
    let run = line_up(&world, 6, ":", ":");
    world.mark("depart");
    world.await_note("asked");
    world.towpath(&["issue", "close", "3"]).exits(0);
    world.towpath(&["issue", "close", "4"]).exits(0);
    world.towpath(&["stop", "5"]).exits(0);
    world.mark("answer");
    run.wait().exits(1);
    assert_eq!(world.landed_files(), "README.md file-1 file-2 file-6");
}

#[test]
fn what_is_taken_off_the_trunk_meanwhile_comes_back_with_neither_a_push_nor_a_rider() {
    let world = with_tickets(3);
    world.towpath(&["issue", "add", "Builds on it", "--after", "1"]).exits(0);
    let run = line_up(&world, 3, ":", "await go-4; git mv file-1 file-4; git commit -qm Move");
    world.mark("go-4");
    wait_until("it is in line", || {
        world.towpath(&["status"]).stdout.matches("waiting to land").count() == 2
    });
    world.origin("update-ref refs/heads/main main^");
    world.mark("depart");
    run.wait().exits(1);
    world.assert_issue("4", "parked", "which origin/main lacks");
    assert_eq!(world.landed_files(), "README.md file-2 file-3");
}

#[test]
fn each_issues_own_boxes_are_run_on_the_train() {
    let world = with_tickets(4);
    world.write(".red/tickets/4.md", "# Alone\n\n## Done when\n\n- [ ] `$ test ! -e file-3`\n");
    let run = line_up(&world, 4, ":", "echo '<promise>BLOCKED</promise>'; exit");
    world.mark("depart");
    run.wait().exits(1).says("merged with the trunk and #4, gate done-when: fail");
    assert_lacks(&world.landed_files(), "file-4");
    world.assert_issue("3", "closed", "");
}

#[test]
fn agents_go_on_while_a_train_is_gated_and_never_more_than_the_workers() {
    let world = with_tickets(8);
    world.set("afk.merge.max_train", json!(1));
    let work = "case $id in 1) put oil x ;; 3) put water x ;; esac";
    let later = r#"if [ "$id" = 3 ]; then git rm -q water; git commit -qm Mend; else await more; put "more-$id" x; fi"#;
    let run = line_up(&world, 3, work, later);
    wait_until("three others have started", || world.starts().split(' ').count() == 6);
    world.mark("depart");
    wait_until("3 has failed", || {
        world.towpath(&["logs", "3"]).stdout.contains("gate commands: fail")
    });
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert_eq!(world.sh("sort ~/starts | xargs"), "1 2 3 4 5 6");
    world.mark("more");
    run.wait().exits(0);
    assert_eq!(world.origin("rev-list --first-parent --merges --count main"), "8");
}

fn a_train_is_pushed_under_every_claim(forge: &Forge) {
    forge.set("landing", json!("direct"));
    let ids = ["One", "Two", "Three", "Four"].map(|title| forge.ready(title));
    let run = line_up(forge, 4, ":", ":");
    forge.mark("depart");
    forge.finish(run).exits(0).says("it passed in the train of #3");
    assert_eq!(ids.map(|id| forge.standing(&id)), ["closed"; 4]);
    assert_eq!((forge.merges().len(), forge.refs().as_str()), (4, "main"));
}
