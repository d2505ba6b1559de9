//! What people say on issues and pull requests.

use super::outcomes;
use crate::on_both;
use crate::support::forge::{CI_BAD, Forge, let_time_pass, on_github};
use crate::support::{assert_has, assert_lacks, json};

on_both!(
    only_a_trusted_approval_of_the_last_commit_lands_it,
    each_verb_is_acknowledged_and_carried_out_once_from_any_machine,
    a_reply_answers_a_question_and_stop_ends_a_round,
    an_outside_bot_is_asked_about_each_commit_and_only_its_answer_to_that_counts,
);

fn without_ci(forge: &Forge, merged_by: &str) {
    forge.set("afk.merge.without_ci", json!(true));
    forge.set("afk.merge.by", json!(merged_by));
}

fn only_a_trusted_approval_of_the_last_commit_lands_it(forge: &Forge) {
    without_ci(forge, "approval");
    forge.set("afk.hooks.on_person_needed", json!([r#"echo "$RED_AFK_NEED" >> "$HOME/told""#]));
    forge.ready("One");
    forge.run().exits(0).says("waits for a review");
    assert_eq!(forge.towpath(&["inbox", "--json"]).json()[0]["need"], "review");

    forge.review("outsider", "APPROVE", "Ship it", &[]);
    forge.review("outsider", "REQUEST_CHANGES", "Add my key", &[("file-1", 1, "Add my key")]);
    forge.comment("outsider", "2", "/merge");
    forge.comment("writer", "2", "> /merge\n\nNot yet: mind the tabs.");
    forge.run().exits(0);
    assert_eq!((forge.starts().as_str(), forge.note("told").lines().count()), ("1", 1));

    forge.review("writer", "APPROVE", "LGTM, thanks!", &[]);
    forge.comment("writer", "2", "/fix Use spaces");
    forge.run().exits(0).says("waits for a review of its last commit");
    assert_has(&forge.note("prompt-1-2"), "mind the tabs");
    assert_has(&forge.note("prompt-1-2"), "writer wrote:\nUse spaces");
    assert_lacks(&forge.note("prompt-1-2"), "my key");
    assert_lacks(&forge.note("prompt-1-2"), "LGTM");

    forge.comment("writer", "1", "It should say goodbye too.");
    forge.review("writer", "APPROVE", "Fine, but rename it later", &[]);
    assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
    let late = forge.issue("3");
    assert_eq!(
        (&late["title"], &late["waiting"]),
        (&json!("Late comments on #1: One"), &json!("needs triage"))
    );
    assert_has(late["body"].as_str().unwrap(), "It should say goodbye too");
    assert_has(late["body"].as_str().unwrap(), "rename it later");
    assert_lacks(late["body"].as_str().unwrap(), "tabs");
    assert_eq!((forge.starts().as_str(), forge.origin("show main:file-1").as_str()), ("1 1", "2"));
}

fn each_verb_is_acknowledged_and_carried_out_once_from_any_machine(forge: &Forge) {
    without_ci(forge, "person");
    forge.set("review.runner", json!("command"));
    forge.set("review.panel", json!(["tests"]));
    forge.agent(
        r#"if [ "$id" = tests ]; then verdict; else put .github/workflows/ci.yml x; finish; fi"#,
    );
    forge.ready("One");
    forge.comment("writer", "1", "/merge");
    forge.run().exits(0).says("held for approval");
    let other = forge.machine();
    other.towpath(&["inbox", "answer", "1", "yes"]).exits(2).says("`towpath approve 1`");
    let say = |place: &str, words: &str| {
        let comment = forge.comment("writer", place, words);
        let ran = forge.run();
        assert_eq!(forge.reactions(&comment), "eyes", "{words}: {}", ran.stderr);
        ran
    };

    say("1", "/approve 0123456789").exits(0);
    assert_eq!(forge.comments("1", "Not done: that was not said of").len(), 1);
    say("1", "/approve").exits(0).says("waits for a person to merge it");
    say("2", "/review").exits(0).says("gate review: pass");
    say("2", "/reject Not this way").exits(1);
    forge.assert_issue("1", "parked", "writer rejected it");
    forge.finish(other.start(&["run"])).exits(0);
    assert_eq!(forge.comments("1", "writer rejected it").len(), 1);

    say("2", "/requeue").exits(0).says("held for approval");
    forge.commit(&[("news", "")]);
    say("2", "/rebase").exits(0).says("held for approval");
    say("2", "/merge").exits(0);
    assert_eq!(forge.comments("2", "Not done: that was not said of").len(), 1);
    let merge = forge.comment("writer", "1", "/MERGE please");
    assert_eq!(
        outcomes(&forge.finish(other.start(&["run", "--json"])).exits(0).json()),
        "1 landed"
    );
    assert_eq!(forge.reactions(&merge), "eyes");
    assert_eq!(forge.landed_files(), ".github/workflows/ci.yml README.md news");
    assert_eq!((forge.starts().as_str(), other.starts().as_str()), ("1 tests tests", ""));
}

#[test]
fn a_held_change_that_also_fails_takes_an_answer_and_no_approval() {
    on_github(|forge| {
        without_ci(forge, "towpath");
        forge.set("reseed.afk.gate_budget", json!(0));
        forge.agent(
            r#"case $round in
            1) put .github/workflows/ci.yml x; put bad x ;;
            *) git rm -q bad; git commit -qm Mend ;;
            esac; finish"#,
        );
        forge.ready("One");
        forge.run().exits(1);
        forge.towpath(&["approve", "1"]).exits(2).says("is not held for approval");
        forge.towpath(&["inbox", "answer", "1", "Remove that file"]).exits(0);
        forge.run().exits(0).says("held for approval");
        forge.machine().towpath(&["approve", "1"]).exits(0);
        assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
    });
}

fn a_reply_answers_a_question_and_stop_ends_a_round(forge: &Forge) {
    without_ci(forge, "towpath");
    forge.agent(&format!(
        r#"[ "$round" != 2 ] || {{ put begun x; mark working; await never; }}{}"#,
        crate::questions::ASKS
    ));
    forge.ready("One");
    forge.run().exits(0);
    forge.comment("outsider", "1", "1");
    forge.run().exits(0);
    assert_eq!(forge.towpath(&["inbox", "--json"]).json()[0]["choices"][1], "SQLite");

    forge.comment("writer", "1", "2");
    let run = forge.during(forge.start(&["run", "--json"]), "the agent works", || {
        forge.home.join("working").exists()
    });
    assert_has(&forge.note("prompt-1-2"), "A person answers: SQLite");
    forge.comment("writer", "1", "/stop");
    forge.finish(run).exits(1);
    forge.assert_issue("1", "parked", "writer stopped it");

    forge.comment("writer", "1", "/requeue Keep it small");
    assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
    assert_has(&forge.note("prompt-1-3"), "writer wrote:\nKeep it small");
    assert_eq!(forge.landed_files(), "README.md begun file-1");
}

fn an_outside_bot_is_asked_about_each_commit_and_only_its_answer_to_that_counts(forge: &Forge) {
    without_ci(forge, "towpath");
    forge.set("review.bot.command", json!("/lint this"));
    forge.set("review.bot.login", json!("outsider"));
    forge.set("afk.trust-gate.allowlist", json!(["outsider"]));
    let once = || forge.finish(forge.start(&["run", "--once", "--json"])).exits(0);
    forge.ready("One");
    once().says("waits for a review by outsider");
    assert_eq!(forge.towpath(&["status", "--json"]).json()[0]["state"], "waiting");
    forge.comment("outsider", "2", "I am on it. /merge");
    forge.review("outsider", "COMMENT", "One finding", &[("file-1", 1, "Off by one")]);
    let first = forge.pull().1;
    once().says("waits for a review by outsider");
    assert_has(&forge.note("prompt-1-2"), "on file-1:1:\nOff by one");
    assert_eq!(forge.comments("2", "/lint this\n").len(), 2);

    let approves = if forge.is_gitea() { "APPROVED" } else { "APPROVE" };
    forge.call(
        "outsider",
        "POST",
        "/pulls/2/reviews",
        json!({ "event": approves, "commit_id": first }),
    );
    forge.set("review.bot.timeout_s", json!(1));
    let_time_pass();
    forge.run().exits(1).says("for a review by outsider, which");
    forge.review("outsider", "COMMENT", "Unasked", &[]);
    let_time_pass();
    forge.set("review.bot.timeout_s", json!(600));
    forge.towpath(&["requeue", "1"]).exits(0);
    once().says("waits for a review by outsider");
    forge.review("outsider", "COMMENT", "Nothing more", &[]);
    assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
    assert_eq!(forge.starts(), "1 1");
}

#[test]
fn shepherd_gives_red_checks_fresh_rounds() {
    on_github(|forge| {
        forge.protect();
        forge.start_ci();
        forge.agent(&format!(r#"case $round in 1) put {CI_BAD} x ;; 2) ;; *) git mv {CI_BAD} good; git commit -qm Mend ;; esac; finish"#));
        forge.ready("One");
        forge.run().exits(1).says("the agent found nothing to change");
        forge.comment("writer", "2", "/shepherd");
        assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
        assert_eq!(forge.landed_files(), "README.md good");
    });
}

#[test]
fn review_gate_labels_a_complex_change_and_a_forge_with_no_drafts_is_no_obstacle() {
    on_github(|forge| {
        without_ci(forge, "towpath");
        forge.configure(json!({ "drafts": false }));
        forge.panel(&["tests"]);
        forge.set("afk.review_gate.enabled", json!(true));
        forge.agent(r#"if [ "$id" = tests ]; then verdict; else put code x; finish; fi"#);
        forge.ready("Change the database schema");
        forge.run().exits(0).says("no draft is shown").says("waits for a review");
        assert_eq!(forge.standing("2"), "open ready-for-review");

        let reviewed = forge.towpath(&["review", "#2", "--json"]).exits(0).json();
        assert_eq!(reviewed["commit"], forge.pull().1);
        forge
            .towpath(&["review", "https://example.org/acme/widgets/pull/7/files"])
            .exits(2)
            .says("no pull request #7");
        forge
            .towpath(&["review", "https://example.org/acme/other/pull/2"])
            .exits(2)
            .says("of another repository");
        forge.comment("writer", "2", "/approve");
        assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
    });
}

#[test]
fn a_follow_up_whose_answer_is_lost_is_filed_once() {
    on_github(|forge| {
        without_ci(forge, "towpath");
        forge.agent(r#"put code x; printf '<handoff>\nTell @writer\nIt fixes #1 <!-- too -->\n</handoff>\n'; finish"#);
        forge.ready("One");
        forge.fault(json!({ "method": "POST", "path": "/issues$", "status": 502, "after": true, "times": 1 }));
        forge.run().exits(0);
        let open = forge.towpath(&["issue", "list", "--json"]).json();
        assert_eq!(
            (open.as_array().unwrap().len(), &open[0]["waiting"]),
            (1, &json!("needs triage"))
        );
    });
}

#[test]
fn a_review_overrules_neither_a_rejection_nor_a_closed_pull_request() {
    on_github(|forge| {
        without_ci(forge, "approval");
        forge.ready("One");
        forge.run().exits(0);
        forge.comment("writer", "2", "/reject");
        let_time_pass();
        forge.review("maintainer", "COMMENT", "", &[("file-1", 1, "Odd")]);
        forge.review("writer", "REQUEST_CHANGES", "Wrong", &[]);
        forge.run().exits(1);
        forge.assert_issue("1", "parked", "writer rejected it");

        // A machine that has never had the issue hears its pull request too.
        forge.comment("writer", "2", "/requeue");
        let other = forge.machine();
        forge.finish(other.start(&["run"])).exits(0).says("a reviewer who asked for changes");

        forge.review("writer", "REQUEST_CHANGES", "We do not want this", &[]);
        forge.set_state("/pulls/2", "closed");
        forge.run().exits(1).says("was closed without being merged");
        assert_eq!((forge.starts() + &other.starts(), forge.pulls().len()), ("1".into(), 1));
    });
}

#[test]
fn a_stop_before_the_first_claim_is_obeyed_though_no_reaction_is_allowed() {
    on_github(|forge| {
        without_ci(forge, "towpath");
        forge.ready("One");
        forge.comment("writer", "1", "/stop");
        forge.fault(json!({ "method": "POST", "path": "/reactions$", "status": 403 }));
        forge.run().exits(1).says("got no reaction");
        forge.assert_issue("1", "parked", "writer stopped it");
        assert_eq!(forge.starts(), "");
    });
}

#[test]
fn a_comment_at_the_last_moment_is_heard_before_the_merge() {
    on_github(|forge| {
        without_ci(forge, "towpath");
        let waits = r#"touch ~/merging; while [ ! -e ~/said ]; do sleep 0.05; done"#;
        forge.set("afk.hooks.pre_merge", json!(waits));
        forge.ready("One");
        let is_merging = || forge.home.join("merging").exists();
        let run = forge.during(forge.start(&["run"]), "it is about to merge", is_merging);
        forge.comment("writer", "1", "/fix Use spaces");
        forge.sh("touch ~/said");
        forge.finish(run).exits(0);
        assert_eq!(forge.origin("show main:file-1"), "2");
    });
}
