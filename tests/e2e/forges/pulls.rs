use super::outcomes;
use crate::on_both;
use crate::support::forge::{CI_BAD, Forge};
use crate::support::process::Running;
use crate::support::{assert_has, assert_lacks, json};

on_both!(
    an_issue_becomes_a_merged_pull_request_under_protection,
    failed_ci_goes_back_to_the_agent_with_its_log_until_the_budget_is_spent,
    nothing_merges_before_a_check_reports_and_a_restart_finds_the_pull_request,
    a_person_merges_while_the_slot_is_free_and_dependants_are_held,
    a_conflict_gets_one_round_and_is_gated_again,
    a_merge_during_a_correction_is_noticed_and_the_later_commits_are_kept,
    a_pull_request_that_is_closed_during_a_correction_parks_its_issue,
    a_check_that_fails_while_a_review_is_awaited_stops_the_merge,
    a_trunk_that_is_not_the_default_branch_has_its_issues_closed_by_us,
    squash_and_rebase_are_used_where_they_are_all_that_is_allowed,
    a_commit_that_someone_adds_to_the_branch_is_gated_before_it_is_merged,
    a_branch_that_must_be_current_is_updated_without_an_agent,
    what_a_person_takes_out_of_the_branch_stays_out,
    what_a_person_takes_out_just_before_merging_is_kept,
    a_request_for_changes_is_heeded_though_no_review_is_required,
    a_label_holds_a_waiting_issue_only_until_it_is_removed,
    issues_that_a_person_ends_on_the_forge_are_tidied_up,
    an_issue_that_is_reopened_after_a_merge_that_this_machine_missed_is_worked_on_again,
);

const EVIDENCE: &str = "<!-- towpath:evidence";

/// Starts a run, and returns once issue 1 has a pull request and no claim is at work on it.
pub fn run_until_it_waits(forge: &Forge) -> Running {
    let waits =
        || forge.issue("1")["waiting"].as_str().is_some_and(|why| why.contains("waits for"));
    forge.during(forge.start(&["run", "--json"]), "the pull request waits", waits)
}

fn an_issue_becomes_a_merged_pull_request_under_protection(forge: &Forge) {
    forge.protect();
    forge.start_ci();
    forge.ready("Add a greeting");
    let before = forge.primary();
    let report = forge.run().exits(0).json();

    assert_eq!(outcomes(&report), "1 landed");
    assert_eq!(report["issues"][0]["commit"], forge.origin("rev-parse main"));
    assert_eq!(forge.origin("log -1 --format=%s main"), "merge: #1 Add a greeting");
    let pull = &forge.pulls()[0];
    assert_has(pull["body"].as_str().unwrap(), "Closes #1");
    let evidence = forge.comments("2", EVIDENCE).concat();
    assert_has(&evidence, &forge.origin("rev-parse main^2"));
    assert_has(&evidence, "| commands | passed |");
    assert_eq!(forge.comments("1", "## Result").len(), 1);
    assert_eq!((forge.standing("1"), forge.refs()), ("closed".into(), "main".into()));
    assert_eq!(forge.primary(), before);
}

fn failed_ci_goes_back_to_the_agent_with_its_log_until_the_budget_is_spent(forge: &Forge) {
    forge.protect();
    forge.start_ci();
    forge.set("reseed.afk.gate_budget", json!(1));
    forge.agent(&format!(
        r#"put "file-$id" "$round"
        if [ "$id-$round" = 1-2 ]; then git rm -q {CI_BAD}; git commit -qm Mend; elif [ "$round" = 1 ]; then put {CI_BAD} x; fi
        finish"#
    ));
    forge.ready("Is mended");
    forge.ready("Is never mended");
    assert_eq!(outcomes(&forge.run().exits(1).json()), "1 landed, 2 parked");

    assert_has(&forge.note("prompt-1-2"), "error: ci-bad is not allowed");
    assert_eq!(forge.sh("sort ~/starts | xargs"), "1 1 2 2");
    assert_eq!(forge.landed_files(), "README.md file-1");
    assert_eq!(forge.standing("2"), "open blocked:ci ready-for-human");
    assert_eq!(forge.comments("2", "error: ci-bad is not allowed").len(), 1);
    assert_eq!(forge.pulls().len(), 2);
    let [evidence] = forge.comments("3", EVIDENCE).try_into().unwrap();
    assert_has(&evidence, &forge.origin("rev-parse main^2"));
}

fn nothing_merges_before_a_check_reports_and_a_restart_finds_the_pull_request(forge: &Forge) {
    forge.agent(r#"[ "$round" != 1 ] || put file x; finish"#);
    forge.ready("One");
    let run = run_until_it_waits(forge);
    forge.assert_issue("1", "waiting", "afk.merge.without_ci");
    std::thread::sleep(std::time::Duration::from_secs(3));
    run.kill_with_children();
    let (_, head) = forge.pull();
    forge.report(&head, "failure", "the linter objects");
    forge.run().exits(1).says("the agent found nothing to change");
    assert_has(&forge.note("prompt-1-2"), "the linter objects");
    assert_eq!(forge.landed_files(), "README.md");

    forge.report(&head, "success", "it was flaky");
    forge.towpath(&["requeue", "1"]).exits(0);
    forge.run().exits(0);
    assert_eq!((forge.pull().1, forge.starts()), (forge.origin("rev-parse main^2"), "1 1".into()));
}

fn a_person_merges_while_the_slot_is_free_and_dependants_are_held(forge: &Forge) {
    forge.set("afk.merge.by", json!("person"));
    forge.add("First");
    forge.towpath(&["issue", "add", "Dependant", "--after", "1"]).exits(0);
    forge.add("Independent");
    assert_eq!(outcomes(&forge.run().exits(0).json()), "1 waiting, 3 waiting");
    forge.assert_issue("1", "waiting", "a person to merge it");
    forge.assert_issue("2", "waiting", "waits for 1");
    assert_eq!(forge.standing("1"), "open ready-for-human");
    assert_eq!(outcomes(&forge.run().exits(0).json()), "");
    assert_eq!(forge.landed_files(), "README.md");

    forge.merge("4");
    assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed, 2 waiting");
    assert_eq!((forge.standing("1"), forge.starts()), ("closed".into(), "1 3 2".into()));
    assert_eq!(forge.comments("1", "## Result").len(), 1);
    assert_lacks(&forge.refs(), "afk/1");

    forge.merge("5");
    forge.run().exits(0).says("the gates had not seen the merged tree. It has passed them since");
}

fn a_conflict_gets_one_round_and_is_gated_again(forge: &Forge) {
    forge.check(r#"cat README.md >> "$HOME/gated""#);
    forge.agent(r#"put README.md "round $round"; finish"#);
    forge.ready("One");
    let run = run_until_it_waits(forge);
    forge.commit(&[("README.md", "theirs\n")]);
    forge.start_ci();
    forge.finish(run).exits(0);
    assert_has(&forge.note("prompt-1-2"), "left conflicts in these files");
    assert_eq!(
        (forge.starts(), forge.origin("show main:README.md")),
        ("1 1".into(), "round 2".into())
    );
    assert_has(&forge.note("gated"), "round 2");
    assert_eq!(forge.pulls().len(), 1);
}

/// Returns while the agent is in its second round, which makes the file `late`.
fn run_into_a_correction(forge: &Forge) -> Running {
    forge.agent(r#"if [ "$round" = 1 ]; then put early x; else put late x; mark correcting; await done; fi; finish"#);
    forge.ready("One");
    let run = run_until_it_waits(forge);
    forge.report(&forge.pull().1, "failure", "no");
    forge.during(run, "a correction starts", || forge.home.join("correcting").exists())
}

fn a_merge_during_a_correction_is_noticed_and_the_later_commits_are_kept(forge: &Forge) {
    let run = run_into_a_correction(forge);
    forge.merge(&forge.pull().0);
    forge.mark("done");
    let report = forge.finish(run).exits(0).json();
    let detail = report["issues"][0]["detail"].as_str().unwrap();
    assert_has(detail, "merged before the agent's last commits");
    assert_eq!(forge.sh(&format!("git show {}:late", detail.rsplit('`').nth(1).unwrap())), "x");
    assert_eq!(forge.comments("1", "did not land").len(), 1);
    assert_eq!((forge.landed_files(), forge.refs()), ("README.md early".into(), "main".into()));
}

fn a_pull_request_that_is_closed_during_a_correction_parks_its_issue(forge: &Forge) {
    let run = run_into_a_correction(forge);
    let (number, head) = forge.pull();
    forge.set_state(&format!("/pulls/{number}"), "closed");
    forge.mark("done");
    forge.finish(run).exits(1).says("was closed without being merged");
    assert_eq!((forge.saved("1", "late"), forge.origin("rev-parse afk/1-one")), ("x".into(), head));

    forge.start_ci();
    forge.towpath(&["requeue", "1"]).exits(0);
    forge.run().exits(0);
    assert_eq!((forge.landed_files(), forge.pulls().len()), ("README.md early late".into(), 2));
}

fn a_check_that_fails_while_a_review_is_awaited_stops_the_merge(forge: &Forge) {
    if forge.is_gitea() {
        let rule = json!({ "rule_name": "main", "required_approvals": 1 });
        forge.call("maintainer", "POST", "/branch_protections", rule);
    } else {
        forge.configure(json!({ "protection": "classic", "required_reviews": 1 }));
    }
    forge.agent(r#"[ "$round" != 1 ] || put file x; finish"#);
    forge.ready("One");
    let run = run_until_it_waits(forge);
    let (number, head) = forge.pull();
    forge.report(&head, "success", "ok");
    forge.finish(run).exits(0).says("wait for approval by someone").says("waits for a review");

    forge.report(&head, "failure", "not this time");
    let event = if forge.is_gitea() { "APPROVED" } else { "APPROVE" };
    forge.call("writer", "POST", &format!("/pulls/{number}/reviews"), json!({ "event": event }));
    forge.run().exits(1).says("failed on the forge");
    assert_eq!(forge.landed_files(), "README.md");

    forge.report(&head, "success", "ok");
    forge.towpath(&["requeue", "1"]).exits(0);
    assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
}

fn a_trunk_that_is_not_the_default_branch_has_its_issues_closed_by_us(forge: &Forge) {
    forge.sh("git push -q origin main:develop");
    forge.set("trunk", json!("develop"));
    forge.set("afk.merge.without_ci", json!(true));
    forge.ready("One");
    forge.run().exits(0);
    assert_eq!(
        (forge.origin("show develop:file-1"), forge.landed_files()),
        ("1".into(), "README.md".into())
    );
    assert_eq!(forge.standing("1"), "closed");
    assert_eq!(outcomes(&forge.run().exits(0).json()), "");
}

fn squash_and_rebase_are_used_where_they_are_all_that_is_allowed(forge: &Forge) {
    forge.set("afk.merge.without_ci", json!(true));
    forge.agent(r#"put "a-$id" x; put "b-$id" x; finish"#);
    for (method, commits) in [("squash", "2"), ("rebase", "4")] {
        if forge.is_gitea() {
            let allowed = json!({
                "has_pull_requests": true,
                "allow_merge_commits": false,
                "allow_squash_merge": method == "squash",
                "allow_rebase": method == "rebase",
            });
            forge.call("maintainer", "PATCH", "", allowed);
        } else {
            forge.configure(json!({ "methods": [method] }));
        }
        let id = forge.ready(method);
        let report = forge.run().exits(0).json();
        assert_eq!(outcomes(&report), format!("{id} landed"));
        assert_lacks(&report.to_string(), "trunk moved");
        assert_eq!(
            (forge.origin("rev-list --count main"), forge.refs()),
            (commits.into(), "main".into())
        );
    }
    forge.set("afk.merge.method", json!("merge"));
    forge.run().exits(2).says("does not allow the method");
}

fn a_commit_that_someone_adds_to_the_branch_is_gated_before_it_is_merged(forge: &Forge) {
    forge.agent(
        r#"if [ -e bad ]; then git rm -q bad; git commit -qm Mend; else put file x; fi; finish"#,
    );
    forge.ready("One");
    let run = run_until_it_waits(forge);
    forge.machine().sh(
        "git fetch -q origin afk/1-one; git checkout -q FETCH_HEAD; touch bad good; git add bad good
         git commit -qm Theirs; git push -q origin HEAD:afk/1-one",
    );
    forge.start_ci();
    forge.finish(run).exits(0);
    assert_eq!(
        (forge.landed_files(), forge.starts()),
        ("README.md file good".into(), "1 1".into())
    );
}

pub fn a_request_for_changes_is_heeded_though_no_review_is_required(forge: &Forge) {
    let review = |account: &str, event: &str| {
        forge.call(
            account,
            "POST",
            "/pulls/2/reviews",
            json!({ "event": event, "body": "Looks good." }),
        );
    };
    forge.agent(r#"[ "$round" != 1 ] || put "file-$id" x; finish"#);
    forge.ready("One");
    forge.towpath(&["run", "--once"]).exits(0);
    review("writer", "REQUEST_CHANGES");
    review("outsider", "REQUEST_CHANGES");
    forge.report(&forge.pull().1, "success", "ok");
    forge.run().exits(0).says("a reviewer who asked for changes");
    assert_eq!(forge.landed_files(), "README.md");
    review("writer", if forge.is_gitea() { "APPROVED" } else { "APPROVE" });
    assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
}

fn what_a_person_takes_out_of_the_branch_stays_out(forge: &Forge) {
    forge.agent(r#"put "kept-$id" x; put "unwanted-$id" x; finish"#);
    let person = forge.machine();
    for (id, rewrite) in [
        ("1", "git mv unwanted-1 theirs; git commit -q --amend -m Theirs"),
        ("3", "git reset -q --hard HEAD^"),
    ] {
        forge.ready("One");
        forge.set("afk.merge.without_ci", json!(false));
        forge.towpath(&["run", "--once"]).exits(0);
        person.sh(&format!(
            "git fetch -q origin afk/{id}-one; git checkout -q FETCH_HEAD; {rewrite}; git push -qf origin HEAD:afk/{id}-one"
        ));
        forge.set("afk.merge.without_ci", json!(true));
        let said = forge.run().exits(0).says("somebody rewrote").stderr;
        let kept = said.split("replaces the work in ").nth(1).unwrap().lines().next().unwrap();
        assert_eq!(forge.sh(&format!("git show {kept}:unwanted-{id}")), "x");
    }
    assert_eq!(
        (forge.landed_files(), forge.starts()),
        ("README.md kept-1 kept-3 theirs".into(), "1 3".into())
    );
}

fn what_a_person_takes_out_just_before_merging_is_kept(forge: &Forge) {
    forge.set("afk.merge.by", json!("person"));
    forge.agent("put kept x; put unwanted x; finish");
    forge.add("One");
    forge.run().exits(0);
    forge.machine().sh("git fetch -q origin afk/1-one; git push -qf origin FETCH_HEAD^:afk/1-one");
    forge.merge("2");
    forge.run();
    assert_eq!(forge.landed_files(), "README.md kept");
    assert_has(&forge.sh("git log --glob='refs/towpath/issues/*' --format=%s"), "Write unwanted");
}

fn a_label_holds_a_waiting_issue_only_until_it_is_removed(forge: &Forge) {
    forge.call("writer", "POST", "/labels", json!({ "name": "needs-info", "color": "ededed" }));
    forge.ready("One");
    let run = run_until_it_waits(forge);
    forge.label("writer", "1", "needs-info");
    forge.finish(run).exits(0).says("needs information");
    forge.start_ci();
    assert_eq!(outcomes(&forge.run().exits(0).json()), "");
    forge.unlabel("1", "needs-info");
    forge.set("afk.merge.by", json!("person"));
    forge.run().exits(0).says("a person to merge it");
    forge.label("writer", "1", "needs-info");
    forge.run().exits(0).says("needs information");
    forge.unlabel("1", "needs-info");
    forge.set("afk.merge.by", json!("towpath"));
    assert_eq!(
        (outcomes(&forge.run().exits(0).json()), forge.starts()),
        ("1 landed".into(), "1".into())
    );
}

fn issues_that_a_person_ends_on_the_forge_are_tidied_up(forge: &Forge) {
    let close = |id: &str| forge.set_state(&format!("/issues/{id}"), "closed");
    forge.set("reseed.afk.gate_budget", json!(0));
    for title in ["Parked and merged", "Parked and closed", "Closed while it waits"] {
        forge.ready(title);
    }
    let all_wait =
        || forge.towpath(&["status", "--json"]).stdout.matches("waits for a first").count() == 3;
    let run = forge.during(forge.start(&["run", "--json"]), "all wait", all_wait);
    for pull in &forge.pulls()[..2] {
        forge.report(pull["head"]["sha"].as_str().unwrap(), "failure", "no");
    }
    close("3");
    let ran = forge.finish(run).exits(1);
    assert_eq!(outcomes(&ran.json()), "1 parked, 2 parked, 3 withdrawn");
    // Nothing woke them while nothing changed.
    assert_eq!(ran.stderr.matches("waits for a first").count(), 3);
    assert_eq!(forge.standing("3"), "closed");

    forge.merge("4");
    close("2");
    forge.until("the merge closes it", || forge.standing("1").starts_with("closed"));
    assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
    assert_eq!(forge.standing("1"), "closed");
    assert_lacks(&forge.refs(), "afk/1");
    assert_lacks(&forge.towpath(&["status"]).stdout, "requeue");
    assert_eq!(
        (forge.saved("2", "file-2"), outcomes(&forge.run().exits(0).json())),
        ("1".into(), String::new())
    );
}

fn a_branch_that_must_be_current_is_updated_without_an_agent(forge: &Forge) {
    forge.protect();
    if forge.is_gitea() {
        let rule = json!({ "block_on_outdated_branch": true });
        forge.call("maintainer", "PATCH", "/branch_protections/main", rule);
    } else {
        forge.configure(json!({ "strict": true }));
    }
    forge.ready("One");
    forge.ready("Two");
    let run =
        forge.during(forge.start(&["run", "--json"]), "both wait", || forge.pulls().len() == 2);
    forge.start_ci();
    assert_eq!(outcomes(&forge.finish(run).exits(0).json()), "1 landed, 2 landed");
    assert_eq!(forge.starts(), "1 2");
    assert_eq!(forge.origin("rev-parse 'main^{tree}'"), forge.origin("rev-parse 'main^2^{tree}'"));
}

fn an_issue_that_is_reopened_after_a_merge_that_this_machine_missed_is_worked_on_again(
    forge: &Forge,
) {
    let reopen = || forge.set_state("/issues/1", "open");
    forge.set("reseed.afk.gate_budget", json!(0));
    forge.ready("One");
    let run = run_until_it_waits(forge);
    forge.report(&forge.pull().1, "failure", "no");
    forge.finish(run).exits(1);
    forge.merge("2");
    forge.until("the merge closes it", || forge.standing("1").starts_with("closed"));
    reopen();
    forge.towpath(&["requeue", "1"]).exits(0);
    forge.towpath(&["run", "--once"]).exits(0);
    assert_eq!((forge.starts(), forge.pulls().len()), ("1 1".into(), 2));

    forge.start_ci();
    forge.finish(forge.machine().start(&["run"])).exits(0).says("1 landed");
    reopen();
    forge.label("maintainer", "1", "ready-for-agent");
    assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
    assert_eq!((forge.origin("show main:file-1"), forge.pulls().len()), ("3".into(), 3));

    forge.set("afk.merge.by", json!("person"));
    let id = forge.ready("Merged and reopened between two runs");
    forge.run().exits(0);
    forge.merge("6");
    forge.until("the merge closes it", || forge.standing(&id).starts_with("closed"));
    forge.set_state(&format!("/issues/{id}"), "open");
    assert_eq!(outcomes(&forge.run().exits(0).json()), "");
    assert_eq!(forge.standing(&id), "open ready-for-human");
}
