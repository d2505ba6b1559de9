use super::outcomes;
use crate::support::forge::{Forge, on_github};
use crate::support::process::Running;
use crate::support::{assert_has, assert_lacks, json};

fn queue_that_will(forge: &Forge, outcome: &str) {
    forge.protect();
    forge.start_ci();
    forge.configure(json!({ "queue": true, "queue_outcome": outcome }));
    forge.add("First");
    forge.towpath(&["issue", "add", "Dependant", "--after", "1"]).exits(0);
}

fn count(forge: &Forge, operation: &str) -> usize {
    forge.requests().iter().filter(|request| request["operation"] == operation).count()
}

fn is_queued(forge: &Forge) -> bool {
    forge.issue("1")["waiting"].as_str().is_some_and(|why| why.contains("the merge queue"))
}

#[test]
fn the_branch_and_the_issue_stay_until_the_queue_has_merged() {
    on_github(|forge| {
        queue_that_will(forge, "hold");
        forge
            .during(forge.start(&["run"]), "it is queued", || is_queued(forge))
            .kill_with_children();
        assert_eq!((forge.standing("1"), forge.starts()), ("open running".into(), "1".into()));
        assert_has(&forge.refs(), "afk/1-first");
        assert_lacks(&forge.towpath(&["status", "--json"]).exits(0).stdout, "landed");

        forge.configure(json!({ "queue_outcome": "merge" }));
        assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed, 2 landed");
        // The removal that follows each merge was not taken for an ejection.
        assert_eq!((count(forge, "Enqueue"), forge.starts()), (2, "1 2".into()));
        assert_eq!(
            (forge.landed_files(), forge.refs()),
            ("README.md file-1 file-2".into(), "main".into())
        );
    });
}

#[test]
fn a_queue_build_that_always_fails_is_tried_a_bounded_number_of_times_for_each_head() {
    on_github(|forge| {
        queue_that_will(forge, "fail");
        forge.set("reseed.afk.gate_budget", json!(1));
        assert_eq!(outcomes(&forge.run().exits(1).json()), "1 parked");
        assert_eq!((count(forge, "Enqueue"), forge.starts()), (4, "1 1".into()));
        assert_has(&forge.note("prompt-1-2"), "queue build broke");
        assert_eq!(forge.standing("1"), "open blocked:ci ready-for-human");
        assert_eq!(forge.origin("show afk/1-first:file-1"), "2");
        forge.assert_issue("2", "waiting", "waits for 1");

        forge.configure(json!({ "queue_outcome": "merge" }));
        forge.towpath(&["requeue", "1"]).exits(0);
        assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed, 2 landed");
    });
}

#[test]
fn an_issue_that_a_person_holds_back_is_taken_out_of_the_queue() {
    on_github(|forge| {
        queue_that_will(forge, "hold");
        let run = forge.during(forge.start(&["run"]), "it is queued", || is_queued(forge));
        forge.label("maintainer", "1", "wontfix");
        forge.finish(run).exits(0).says("labelled wontfix");
        assert_eq!(count(forge, "Dequeue"), 1);
        assert_eq!(forge.landed_files(), "README.md");
    });
}

/// The issue has no dependant, which its closing would set free.
fn queue_one(forge: &Forge) -> Running {
    forge.set("afk.merge.without_ci", json!(true));
    forge.configure(json!({ "protection": "ruleset", "queue": true, "queue_outcome": "hold" }));
    forge.add("One");
    let waits = || forge.towpath(&["status", "--json"]).stdout.contains("for the merge queue");
    forge.during(forge.start(&["run", "--json"]), "it is queued", waits)
}

fn assert_withdrawn_from_the_queue(forge: &Forge) {
    assert_eq!((count(forge, "Dequeue"), forge.saved("1", "file-1")), (1, "1".into()));
    forge.configure(json!({ "queue_outcome": "merge" }));
    assert_eq!(outcomes(&forge.run().exits(0).json()), "");
    assert_eq!(forge.landed_files(), "README.md");
}

#[test]
fn an_issue_that_is_closed_on_the_forge_during_a_run_is_taken_out_of_the_queue() {
    on_github(|forge| {
        let run = queue_one(forge);
        forge.set_state("/issues/1", "closed");
        assert_eq!(outcomes(&forge.finish(run).exits(1).json()), "1 withdrawn");
        assert_withdrawn_from_the_queue(forge);
    });
}

#[test]
fn an_issue_that_is_closed_on_the_forge_between_runs_is_taken_out_of_the_queue() {
    on_github(|forge| {
        queue_one(forge).kill_with_children();
        forge.set_state("/issues/1", "closed");
        assert_eq!(outcomes(&forge.run().exits(1).json()), "1 withdrawn");
        assert_withdrawn_from_the_queue(forge);
    });
}

#[test]
fn an_issue_that_another_machine_closes_is_taken_out_of_the_queue() {
    on_github(|forge| {
        queue_one(forge).kill_with_children();
        let other = forge.machine();
        forge.fault(json!({ "path": "Dequeue", "status": 403 }));
        other.towpath(&["issue", "close", "1"]).exits(2).says("may still be merged");
        let refused = count(forge, "Dequeue");
        other.towpath(&["issue", "close", "1"]).exits(0);
        assert_eq!(count(forge, "Dequeue"), refused + 1);
        forge.configure(json!({ "queue_outcome": "merge" }));
        assert_eq!(outcomes(&forge.run().exits(1).json()), "1 withdrawn");
        assert_eq!(forge.landed_files(), "README.md");
    });
}

#[test]
fn a_ticket_that_is_closed_by_its_name_is_taken_out_of_the_queue() {
    on_github(|forge| {
        forge.use_local_tickets();
        queue_one(forge).kill_with_children();
        forge.sh("mv .red/tickets/1.md .red/tickets/1.done.md");
        assert_eq!(outcomes(&forge.run().exits(1).json()), "1 withdrawn");
        assert_withdrawn_from_the_queue(forge);
    });
}

#[test]
fn a_pull_request_that_cannot_be_taken_back_is_named_and_the_next_run_tries_again() {
    on_github(|forge| {
        forge.use_local_tickets();
        queue_one(forge).kill_with_children();
        forge.fault(json!({ "path": "Dequeue", "status": 403 }));
        forge
            .towpath(&["issue", "close", "1"])
            .exits(2)
            .says("pull request #1 may still be merged");
        let refused = count(forge, "Dequeue");
        assert_eq!(outcomes(&forge.run().exits(1).json()), "1 withdrawn");
        assert_eq!(count(forge, "Dequeue"), refused + 1);
    });
}

#[test]
fn a_ticket_that_is_edited_in_the_queue_gets_another_round() {
    on_github(|forge| {
        forge.use_local_tickets();
        let run = queue_one(forge);
        forge.sh(r"sed -i 's/^# One/# One thing\n\nDo more./' .red/tickets/1.md");
        let run = forge.during(run, "it is queued again", || count(forge, "Enqueue") == 2);
        forge.configure(json!({ "queue_outcome": "merge" }));
        assert_eq!(outcomes(&forge.finish(run).exits(0).json()), "1 landed");
        assert_has(&forge.note("prompt-1-2"), "Do more.");
        assert_has(&forge.note("prompt-1-2"), "The issue was edited");
        assert_eq!((count(forge, "Dequeue"), forge.origin("show main:file-1")), (1, "2".into()));
    });
}

#[test]
fn an_edit_is_heeded_though_another_command_has_read_the_ticket_since() {
    on_github(|forge| {
        forge.use_local_tickets();
        queue_one(forge).kill_with_children();
        forge.sh(r"sed -i 's/^# One/# One\n\nDo more./' .red/tickets/1.md");
        forge.towpath(&["approve", "1"]).exits(2).says("is not held for approval");
        let run = forge.start(&["run", "--json"]);
        let run = forge.during(run, "it is queued again", || count(forge, "Enqueue") == 2);
        forge.configure(json!({ "queue_outcome": "merge" }));
        assert_eq!(outcomes(&forge.finish(run).exits(0).json()), "1 landed");
        assert_has(&forge.note("prompt-1-2"), "Do more.");
    });
}

#[test]
fn an_edit_just_before_it_is_queued_gets_another_round() {
    on_github(|forge| {
        forge.use_local_tickets();
        let hook = r"cd .red/tickets; grep -q more 1.wip.md || echo 'Do more.' >> 1.wip.md";
        forge.set("afk.hooks.pre_merge", json!(hook));
        let run =
            forge.during(queue_one(forge), "it is queued again", || count(forge, "Enqueue") == 2);
        forge.configure(json!({ "queue_outcome": "merge" }));
        assert_eq!(outcomes(&forge.finish(run).exits(0).json()), "1 landed");
        assert_has(&forge.note("prompt-1-2"), "Do more.");
        assert_lacks(&forge.sh("cat .red/tickets/1.done.md"), "no agent has read");
    });
}

#[test]
fn issue_close_takes_it_out_of_the_queue_at_once() {
    on_github(|forge| {
        queue_one(forge).kill_with_children();
        forge.towpath(&["issue", "close", "1"]).exits(0);
        assert_withdrawn_from_the_queue(forge);
    });
}

#[test]
fn auto_merge_finishes_while_no_run_is_there_and_is_turned_off_before_a_correction() {
    on_github(|forge| {
        forge.protect();
        forge.configure(json!({ "auto_merge": true, "strict": true }));
        forge.ready("One");
        let mut run = forge.start(&["run"]);
        for round in 1..=2 {
            let is_out = || {
                forge.refs().contains("afk/")
                    && forge.origin("show afk/1-one:file-1") == round.to_string()
            };
            run = forge.during(run, "the round is pushed", is_out);
            let head = forge.origin("rev-parse afk/1-one");
            forge.report(&head, "pending", "running");
            run = forge.during(run, "auto-merge is on", || count(forge, "MergeLater") == round);
            if round == 1 {
                forge.report(&head, "failure", "no");
            }
        }
        forge.until("it waits", || forge.issue("1")["state"] == "waiting");
        run.kill_with_children();
        assert_eq!(count(forge, "MergeNever"), 1);
        forge.report(&forge.pull().1, "success", "ok");
        forge.until("GitHub merges", || forge.standing("1").starts_with("closed"));

        assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
        assert_eq!((forge.standing("1"), forge.refs()), ("closed".into(), "main".into()));
        assert_eq!(forge.origin("show main:file-1"), "2");
    });
}

#[test]
fn a_requeue_takes_it_out_of_the_queue_and_that_is_no_ejection() {
    on_github(|forge| {
        queue_that_will(forge, "hold");
        forge
            .during(forge.start(&["run"]), "it is queued", || is_queued(forge))
            .kill_with_children();
        forge.towpath(&["requeue", "1"]).exits(0);
        assert_eq!(count(forge, "Dequeue"), 1);
        forge.configure(json!({ "queue_outcome": "merge" }));
        assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed, 2 landed");
    });
}

#[test]
fn a_request_for_changes_keeps_it_out_of_the_queue() {
    on_github(|forge| {
        forge.configure(json!({ "queue": true }));
        super::pulls::a_request_for_changes_is_heeded_though_no_review_is_required(forge);
    });
}

#[test]
fn a_request_for_changes_takes_it_out_of_the_queue() {
    on_github(|forge| {
        forge.agent(r#"[ "$round" != 1 ] || put "file-$id" x; finish"#);
        queue_that_will(forge, "hold");
        let run = forge.during(forge.start(&["run"]), "it is queued", || is_queued(forge));
        forge.call(
            "writer",
            "POST",
            "/pulls/3/reviews",
            json!({ "event": "REQUEST_CHANGES", "body": "No." }),
        );
        forge.finish(run).exits(0).says("a reviewer who asked for changes");
        assert_eq!(count(forge, "Dequeue"), 1);
    });
}

#[test]
fn a_new_check_or_leaving_merges_to_a_person_takes_it_out_of_the_queue() {
    on_github(|forge| {
        queue_that_will(forge, "hold");
        forge.set("reseed.afk.gate_budget", json!(0));
        let queue = || {
            forge
                .during(forge.start(&["run"]), "it is queued", || is_queued(forge))
                .kill_with_children();
        };
        queue();
        forge.towpath(&["stop", "1"]).exits(2).says("may still be merged");
        forge.check("test ! -e file-1");
        assert_eq!(outcomes(&forge.run().exits(1).json()), "1 parked");
        assert_eq!(count(forge, "Dequeue"), 1);

        forge.check("true");
        forge.towpath(&["requeue", "1"]).exits(0);
        queue();
        forge.set("afk.merge.by", json!("person"));
        forge.run().exits(0).says("a person to merge it");
        assert_eq!((count(forge, "Dequeue"), forge.landed_files()), (2, "README.md".into()));
    });
}

#[test]
fn one_that_waits_for_a_worker_to_gate_it_again_is_out_of_the_queue_meanwhile() {
    on_github(|forge| {
        queue_that_will(forge, "hold");
        forge.add("Independent");
        let both = || {
            forge.towpath(&["status", "--json"]).stdout.matches("for the merge queue").count() == 2
        };
        forge.during(forge.start(&["run"]), "both are queued", both).kill_with_children();
        forge.check(r#"until [ -e "$HOME/never" ]; do sleep 0.05; done"#);
        let run = forge.start(&["run", "--workers", "1"]);
        forge.during(run, "both are out", || count(forge, "Dequeue") == 2).kill_with_children();
    });
}
