//! What people do to branches, issues and repositories between two runs.

use rustix::process::Signal;

use super::outcomes;
use crate::on_both;
use crate::support::forge::{Forge, READY, let_time_pass, on_gitea, on_github};
use crate::support::{World, assert_has, json};

on_both!(
    a_pushed_commit_that_was_taken_in_and_then_forced_off_the_branch_stays_out,
    a_merge_of_a_commit_that_no_gate_saw_is_gated_late,
    a_pull_request_that_is_closed_reopened_and_merged_has_landed,
    a_machine_that_missed_the_landing_does_not_land_its_old_work_after_a_reopening,
    an_issue_on_the_forge_does_not_get_the_work_of_the_ticket_that_had_its_id,
);

/// Returns another clone, which has the branch of issue 1's waiting pull request checked out.
fn left_to_a_person(forge: &Forge) -> World {
    forge.set("afk.merge.by", json!("person"));
    forge.ready("One");
    forge.run().exits(0).says("a person to merge it");
    let person = forge.machine();
    person.sh("git fetch -q origin afk/1-one; git checkout -q FETCH_HEAD");
    person
}

/// Each round makes a file of its own. A change with the first one's is parked, until the note `lenient`.
fn park_at_first(forge: &Forge) {
    forge.set("afk.merge.without_ci", json!(true));
    forge.set("reseed.afk.gate_budget", json!(0));
    forge.check(r#"[ ! -e try-1 ] || [ -e "$HOME/lenient" ]"#);
    forge.agent(r#"put "try-$round" x; finish"#);
}

fn push_file(forge: &Forge, person: &World, name: &str) {
    let pushed = person.sh(&format!(
        "touch {name}; git add {name}; git commit -qm Theirs; git push -q origin HEAD:afk/1-one; git rev-parse HEAD"
    ));
    forge.until("the forge has seen the push", || forge.pull().1 == pushed);
}

fn a_pushed_commit_that_was_taken_in_and_then_forced_off_the_branch_stays_out(forge: &Forge) {
    forge.check(r#"[ ! -e oops ] || [ -e "$HOME/lenient" ]"#);
    forge.set("reseed.afk.gate_budget", json!(0));
    let person = left_to_a_person(forge);
    push_file(forge, &person, "oops");
    assert_eq!(outcomes(&forge.run().exits(1).says("somebody pushed").json()), "1 parked");

    person.sh("git push -qf origin HEAD^:afk/1-one");
    forge.mark("lenient");
    forge.set("afk.merge.by", json!("towpath"));
    forge.set("afk.merge.without_ci", json!(true));
    forge.towpath(&["requeue", "1"]).exits(0);
    forge.run().exits(0).says("somebody rewrote");
    assert_eq!(forge.landed_files(), "README.md file-1");
}

fn a_merge_of_a_commit_that_no_gate_saw_is_gated_late(forge: &Forge) {
    push_file(forge, &left_to_a_person(forge), "bad");
    forge.merge("2");
    let ran = forge.run().exits(1).says("had not passed").says("THE TRUNK MAY BE BROKEN");
    assert_eq!(ran.json()["issues"][0]["broke_trunk"], true);
}

fn a_pull_request_that_is_closed_reopened_and_merged_has_landed(forge: &Forge) {
    left_to_a_person(forge);
    forge.set_state("/pulls/2", "closed");
    forge.run().exits(1).says("was closed without being merged");
    forge.set_state("/pulls/2", "open");
    forge.merge("2");
    forge.until("the merge closes it", || forge.standing("1").starts_with("closed"));
    assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
    assert_eq!((forge.standing("1"), forge.refs()), ("closed".into(), "main".into()));
}

fn a_machine_that_missed_the_landing_does_not_land_its_old_work_after_a_reopening(forge: &Forge) {
    forge.set("afk.merge.without_ci", json!(true));
    forge.set("afk.merge.method", json!("squash"));
    let other = forge.machine();
    park_at_first(forge);
    forge.ready("One");
    forge.run().exits(1);
    other.towpath(&["requeue", "1"]).exits(0);
    forge.finish(other.start(&["run"])).exits(0);
    assert_eq!(forge.landed_files(), "README.md try-1");

    other.sh("git pull -q origin main; git revert --no-edit HEAD; git push -q origin main");
    forge.set_state("/issues/1", "open");
    forge.label("maintainer", "1", READY);
    forge.mark("lenient");
    assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
    assert_eq!(forge.landed_files(), "README.md try-2");
}

fn an_issue_on_the_forge_does_not_get_the_work_of_the_ticket_that_had_its_id(forge: &Forge) {
    park_at_first(forge);
    forge.set("tracker", json!("files"));
    forge.add("A ticket");
    forge.run().exits(1);

    forge.mark("lenient");
    forge.set("tracker", json!(if forge.is_gitea() { "gitea" } else { "github" }));
    forge.ready("An issue");
    let said = forge.run().exits(0).stderr;
    let kept = said.split("its work is kept in ").nth(1).unwrap().lines().next().unwrap();
    assert_eq!(forge.sh(&format!("git show {kept}:try-1")), "x");
    assert_eq!(forge.landed_files(), "README.md try-2");
}

/// Makes the repository anew, with the trunk and those of its other refs.
fn make_anew(forge: &Forge, refs: &str) {
    forge.sh("git clone -q --mirror ../origin.git ../mirror.git");
    forge.call("maintainer", "DELETE", "", json!({}));
    let repository = json!({ "name": "widgets", "default_branch": "main" });
    forge.send("maintainer", "POST", "/orgs/acme/repos", repository);
    forge.call("maintainer", "PUT", "/collaborators/writer", json!({ "permission": "write" }));
    forge.call("maintainer", "POST", "/labels", json!({ "name": READY, "color": "ededed" }));
    forge
        .sh(&format!(r#"git -C ../mirror.git push -q "$(git remote get-url origin)" main {refs}"#));
    forge.until("Gitea has the trunk", || forge.get("")["empty"] == false);
    let_time_pass();
}

#[test]
fn a_copy_of_a_repository_s_refs_gives_its_own_issues_none_of_their_work() {
    on_gitea(|forge| {
        forge.agent(r#"put "try-$round" x; finish"#);
        left_to_a_person(forge);
        make_anew(forge, "afk/1-one refs/towpath/claims/1");
        forge.file("maintainer", "Another", "");
        forge.set("afk.merge.by", json!("towpath"));
        forge.set("afk.merge.without_ci", json!(true));
        assert_eq!(outcomes(&forge.run().exits(0).says("its work is kept in").json()), "");

        forge.label("maintainer", "1", READY);
        assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
        assert_eq!(forge.landed_files(), "README.md try-2");
    });
}

#[test]
fn the_merge_of_a_stranger_s_pull_request_with_the_same_number_is_no_landing() {
    on_gitea(|forge| {
        forge.set("tracker", json!("files"));
        forge.set("forge", json!("gitea"));
        forge.set("afk.merge.by", json!("person"));
        forge.add("One");
        forge.run().exits(0).says("opened pull request #1");
        make_anew(forge, "");
        forge.machine().sh("touch theirs; git add theirs; git commit -qm Theirs; git push -q origin HEAD:refs/heads/theirs");
        let_time_pass();
        let theirs = json!({ "title": "Theirs", "head": "theirs", "base": "main" });
        forge.call("writer", "POST", "/pulls", theirs);
        forge.merge("1");
        let ran = forge.run().exits(0).says("opened pull request #2");
        assert_eq!(outcomes(&ran.json()), "1 waiting");
    });
}

#[test]
fn a_merge_that_was_forced_off_the_trunk_is_named() {
    on_github(|forge| {
        let person = left_to_a_person(forge);
        forge.merge("2");
        person.sh("git push -qf origin main");
        let report = forge.run().exits(1).json();
        assert_eq!(outcomes(&report), "1 withdrawn");
        assert_has(&report.to_string(), "is said to be merged, and origin/main does not hold it");
    });
}

#[test]
fn an_issue_that_was_deleted_between_two_runs_is_reported() {
    on_github(|forge| {
        left_to_a_person(forge);
        forge.control("POST", "delete/1", json!({}));
        assert_eq!(outcomes(&forge.run().exits(1).json()), "1 withdrawn");
    });
}

#[test]
fn a_trunk_that_the_forge_lacks_gets_the_name_of_the_setting() {
    on_gitea(|forge| {
        forge.set("trunk", json!("renamed"));
        forge.run().exits(2).says("plugins.dev.trunk");
    });
}

#[test]
fn an_issue_that_is_closed_by_hand_during_a_run_and_reopened_keeps_its_work() {
    on_github(|forge| {
        park_at_first(forge);
        forge.check(r#"touch "$HOME/gating"; until [ -e "$HOME/lenient" ]; do sleep 0.05; done"#);
        forge.ready("One");
        let run = forge.start(&["run"]);
        forge.await_note("gating");
        forge.towpath(&["issue", "close", "1"]).exits(0);
        forge.mark("lenient");
        forge.finish(run).exits(1);
        forge.set_state("/issues/1", "open");
        forge.towpath(&["requeue", "1"]).exits(0);
        // Its approval went with its claim.
        forge.unlabel("1", READY);
        let_time_pass();
        forge.label("maintainer", "1", READY);
        forge.run().exits(0);
        assert_eq!((forge.landed_files(), forge.starts()), ("README.md try-1".into(), "1".into()));
    });
}

fn leave_a_tickets_change_to_a_person(forge: &Forge) {
    forge.use_local_tickets();
    forge.set("afk.merge.by", json!("person"));
    forge.add("One");
    forge.run().exits(0).says("a person to merge it");
}

fn merge_a_tickets_change_by_hand(forge: &Forge) {
    leave_a_tickets_change_to_a_person(forge);
    forge.merge("1");
}

#[test]
fn a_ticket_in_the_place_of_another_is_not_closed_for_the_other_s_merge() {
    on_github(|forge| {
        merge_a_tickets_change_by_hand(forge);
        forge.sh(r"printf '# Something else\n\nA new job.\n' > .red/tickets/1.md");
        forge.towpath(&["issue", "edit", "1", "--comment", "Soon, please."]).exits(0);
        let ran = forge.run().exits(0).says("another issue had this id");
        assert_eq!((outcomes(&ran.json()), forge.starts()), ("1 waiting".into(), "1 1".into()));
        assert_has(&forge.sh("cat .red/tickets/1.md"), "/pull/2");
    });
}

#[test]
fn a_ticket_in_the_place_of_another_is_known_for_that_by_requeue() {
    on_github(|forge| {
        merge_a_tickets_change_by_hand(forge);
        forge.sh(r"printf '# Something else\n\nA new job.\n' > .red/tickets/1.md");
        forge.towpath(&["requeue", "1"]).exits(0).says("another issue had this id");
        assert_eq!(outcomes(&forge.run().exits(0).json()), "1 waiting");
        assert_has(&forge.note("prompt-1-2"), "A new job.");
    });
}

#[test]
fn a_ticket_in_the_place_of_one_that_a_dead_run_was_closing_stays_open() {
    on_github(|forge| {
        forge.check(
            r#"[ ! -e other ] || [ -e "$HOME/gating" ] || { touch "$HOME/gating"; sleep 60; }"#,
        );
        leave_a_tickets_change_to_a_person(forge);
        forge.commit(&[("other", "x")]);
        forge.merge("1");
        let is_gating = || forge.sh(r#"ls "$HOME""#).contains("gating");
        forge.during(forge.start(&["run"]), "it is gated late", is_gating).kill_with_children();
        forge.sh(
            r"rm .red/tickets/1*.md; printf '# Something else\n\nA new job.\n' > .red/tickets/1.md",
        );
        forge.agent("put new x; finish");
        forge.run().exits(0).says("another issue had this id");
        forge.assert_issue("1", "ready", "");
        assert_eq!(outcomes(&forge.run().exits(0).json()), "1 waiting");
        assert_has(&forge.note("prompt-1-2"), "A new job.");
    });
}

#[test]
fn a_ticket_for_a_person_in_the_place_of_one_that_waits_is_not_run() {
    on_github(|forge| {
        leave_a_tickets_change_to_a_person(forge);
        let ticket = r"---\nlabels: [ready-for-human]\n---\n# Rotate the keys\n\nBy hand.\n";
        forge.sh(&format!("printf -- '{ticket}' > .red/tickets/1.md"));
        forge.run().says("its pull request #1 is left as it is");
        let kept = forge.sh("git for-each-ref --format='%(refname)' | grep /saved/");
        assert_eq!(forge.sh(&format!("git show {kept}:file-1")), "1");
        assert_eq!(forge.starts(), "1");
    });
}

#[test]
fn a_waiting_ticket_that_is_retitled_rewritten_and_relabelled_keeps_its_pull_request() {
    on_github(|forge| {
        leave_a_tickets_change_to_a_person(forge);
        let edit = r"s/^# One/# One thing\n\nDo more./; s/ready-for-human/ready-for-agent/";
        forge.sh(&format!("sed -i '{edit}' .red/tickets/1.md"));
        assert_eq!(outcomes(&forge.run().exits(0).json()), "1 waiting");
        assert_has(&forge.note("prompt-1-2"), "The issue was edited");
        assert_eq!(forge.origin("rev-list --count main..afk/1-one"), "2");
        assert_eq!(forge.sh("grep -c 'Its pull request is' .red/tickets/1.md"), "1");
    });
}

#[test]
fn the_result_names_an_edit_that_came_too_late_for_the_merge() {
    on_github(|forge| {
        merge_a_tickets_change_by_hand(forge);
        forge.sh(r"sed -i 's/^# One/# One\n\nDo more./' .red/tickets/1.md");
        assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
        assert_has(&forge.sh("cat .red/tickets/1.done.md"), "no agent has read the edit");
    });
}

#[test]
fn the_result_names_a_round_that_the_merge_did_not_wait_for() {
    on_github(|forge| {
        leave_a_tickets_change_to_a_person(forge);
        forge.sh(r"sed -i 's/^# One/# One\n\nDo more./' .red/tickets/1.md");
        forge.agent("mark working; await never");
        let run = forge.start(&["run"]);
        forge.await_note("working");
        run.signal(Signal::INT);
        forge.finish(run).exits(130);
        forge.merge("1");
        assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
        assert_has(&forge.sh("cat .red/tickets/1.done.md"), "while another round was due");
    });
}

#[test]
fn the_result_names_a_fresh_start_that_the_merge_did_not_wait_for() {
    on_github(|forge| {
        leave_a_tickets_change_to_a_person(forge);
        forge.towpath(&["requeue", "1", "--fresh"]).exits(0);
        forge.merge("1");
        assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
        assert_has(&forge.sh("cat .red/tickets/1.done.md"), "while another round was due");
    });
}

/// The agent must start again, and its new pull request wait.
fn close_after_the_merge_and_reopen(forge: &Forge, making_it_ready: &[&str]) {
    merge_a_tickets_change_by_hand(forge);
    forge.towpath(&["issue", "close", "1"]).exits(0);
    forge.sh("mv .red/tickets/1.done.md .red/tickets/1.md");
    forge.towpath(making_it_ready).exits(0);
    assert_eq!(outcomes(&forge.run().exits(0).json()), "1 waiting");
    assert_eq!(forge.starts(), "1 1");
}

#[test]
fn a_ticket_that_is_reopened_is_not_closed_for_an_earlier_merge() {
    let unlabel = ["issue", "edit", "1", "--remove-label", "ready-for-human"];
    on_github(|forge| close_after_the_merge_and_reopen(forge, &unlabel));
}

#[test]
fn a_ticket_that_is_reopened_and_requeued_is_not_closed_for_an_earlier_merge() {
    on_github(|forge| close_after_the_merge_and_reopen(forge, &["requeue", "1"]));
}

#[test]
fn a_ticket_that_was_lost_while_its_change_was_merged_is_restored_as_closed() {
    on_github(|forge| {
        merge_a_tickets_change_by_hand(forge);
        forge.sh("rm .red/tickets/1.md");
        forge.run().exits(0);
        forge.towpath(&["doctor", "--fix", "--yes"]);
        assert_eq!(forge.sh("ls .red/tickets"), "1.done.md");
        assert_eq!(
            (outcomes(&forge.run().exits(0).json()), forge.starts()),
            ("".into(), "1".into())
        );
    });
}

#[test]
fn a_ticket_that_is_closed_by_its_name_after_a_persons_merge_has_landed() {
    on_github(|forge| {
        merge_a_tickets_change_by_hand(forge);
        forge.sh("mv .red/tickets/1.md .red/tickets/1.done.md");
        forge.run().exits(0);
        let status = forge.towpath(&["status", "--json"]).says("its ticket is closed").json();
        assert_eq!(status[0]["state"], "landed");
        assert_eq!((forge.landed_files(), forge.starts()), ("README.md file-1".into(), "1".into()));
    });
}

#[test]
fn a_run_with_another_tracker_costs_an_issue_nothing() {
    on_github(|forge| {
        park_at_first(forge);
        forge.ready("One");
        forge.run().exits(1);
        forge.set("tracker", json!("files"));
        forge.write(".red/tickets/1.md", "# A ticket\n");
        forge.towpath(&["steer", "1", "Mind the gap."]).exits(0);
        forge.run().exits(0);
        assert_has(&forge.note("prompt-1-2"), "Mind the gap.");

        forge.set("tracker", json!("github"));
        forge.mark("lenient");
        forge.towpath(&["requeue", "1"]).exits(0);
        forge.run().exits(0);
        assert_eq!(
            (forge.landed_files(), forge.starts()),
            ("README.md try-1 try-2".into(), "1 1".into())
        );
    });
}

#[test]
fn a_branch_that_is_older_than_an_issue_is_not_that_issue_s() {
    on_github(|forge| {
        forge.machine().sh("touch old; git add old; git commit -qm Old; git push -q origin HEAD:refs/heads/afk/1-one");
        let_time_pass();
        forge.set("afk.merge.without_ci", json!(true));
        forge.ready("One");
        forge.run().exits(0);
        assert_eq!(
            (forge.landed_files(), forge.refs()),
            ("README.md file-1".into(), "afk/1-one main".into())
        );
    });
}

#[test]
fn a_fresh_start_drops_the_old_work_though_a_person_had_built_on_it() {
    on_github(|forge| {
        forge.set("reseed.afk.gate_budget", json!(0));
        forge.agent(r#"put "try-$round" x; finish"#);
        push_file(forge, &left_to_a_person(forge), "bad");
        forge.run().exits(1);
        forge.towpath(&["requeue", "1", "--fresh"]).exits(0);
        forge.run().exits(0);
        assert_eq!(forge.origin("ls-tree --name-only afk/1-one | xargs"), "README.md try-2");
        assert_has(&forge.sh("git log --glob='refs/towpath/issues/*' --format=%s"), "Theirs");
    });
}

#[test]
fn a_restored_backup_goes_on_from_the_newer_work_and_spend_on_origin() {
    on_github(|forge| {
        park_at_first(forge);
        forge.agent(r#"put "try-$round" x; spend 2; finish"#);
        forge.ready("One");
        forge.run().exits(1);
        forge.sh("cp -a .git ../backup");
        forge.towpath(&["requeue", "1", "--guidance", "Do more."]).exits(0);
        forge.run().exits(1);
        forge.sh(r#"rm -rf .git; mv ../backup .git; find ~ ../ -type d -name workspaces -prune -exec rm -rf {} +"#);

        forge.mark("lenient");
        forge.towpath(&["requeue", "1"]).exits(0);
        assert_eq!(forge.towpath(&["status", "--json"]).json()[0]["cost_usd"], 4.0);
        forge.run().exits(0);
        assert_eq!(forge.landed_files(), "README.md try-1 try-2");
    });
}

#[test]
fn a_change_with_a_pull_request_is_not_pushed_to_the_trunk_once_the_forge_is_dropped() {
    on_github(|forge| {
        forge.set("tracker", json!("files"));
        let without_a_forge = forge.read(".red/config.yaml");
        forge.set("forge", json!("github"));
        forge.set("afk.merge.without_ci", json!(true));
        forge.configure(json!({ "protection": "ruleset", "queue": true, "queue_outcome": "hold" }));
        forge.add("One");
        forge.towpath(&["run", "--once"]).exits(0).says("waits for the merge queue");
        forge.write(".red/config.yaml", &without_a_forge);
        forge
            .run()
            .exits(1)
            .says("it has pull request #1, and there is no forge")
            .says("may still be merged until you close it")
            .says("close that pull request and requeue");
        forge.configure(json!({ "protection": "none" }));
        assert_eq!(forge.landed_files(), "README.md");
        forge.towpath(&["requeue", "1", "--fresh"]).exits(0);
        assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
    });
}
