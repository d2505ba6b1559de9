use rustix::process::Signal;

use super::outcomes;
use crate::on_both;
use crate::support::forge::{Forge, on_gitea, on_github};
use crate::support::{World, assert_has, json};

on_both!(
    four_machines_drain_twenty_issues_once_each_while_one_is_killed,
    of_machines_with_one_account_one_wins,
    an_issue_that_is_deferred_on_a_native_link_is_unblocked_when_that_closes,
    another_machine_carries_on_with_the_work_and_the_attempts_so_far,
    a_live_redskills_claim_is_respected_and_ours_is_shown_to_it,
);

fn four_machines_drain_twenty_issues_once_each_while_one_is_killed(forge: &Forge) {
    forge.protect();
    forge.start_ci();
    // Long enough that a machine which is only slow keeps its claims.
    forge.set("afk.claim_reaper.refresh_s", json!(10));
    forge.set("afk.claim_reaper.stale_tolerance", json!(8));
    let ids: Vec<String> = (1..=20).map(|number| forge.ready(&format!("Issue {number}"))).collect();
    let machines: Vec<World> = (0..4).map(|_| forge.machine()).collect();
    machines[0].agent(
        r#"if [ "$(wc -l < "$HOME/starts")" = 2 ]; then mark doomed "$id"; await never; fi; put "file-$id" x; finish"#,
    );
    let mut runs: Vec<_> =
        machines.iter().map(|machine| machine.start(&["run", "--json"])).collect();
    let is_doomed = || machines[0].home.join("doomed").exists();
    forge.during(runs.remove(0), "it is at its second issue", is_doomed).kill_with_children();
    runs.into_iter().for_each(|run| _ = forge.finish(run).exits(0));
    // What the dead machine held is free only once its claims have lapsed.
    if !forge.is_gitea() {
        forge.configure(json!({ "clock_offset_s": 100 }));
    }
    forge.until("all have landed", || {
        forge.finish(machines[1].start(&["run"])).exits(0);
        forge.refs() == "main" || {
            std::thread::sleep(std::time::Duration::from_secs(3));
            false
        }
    });

    let sorted = |words: String| {
        let mut numbers: Vec<u32> =
            words.split_whitespace().map(|id| id.parse().unwrap()).collect();
        numbers.sort();
        numbers
    };
    let starts = machines.iter().map(|machine| machine.starts() + " ").collect();
    assert_eq!(sorted(starts), sorted(ids.join(" ") + " " + &machines[0].note("doomed")));
    let merged = forge.origin("log --first-parent --merges --format=%s main | cut -d' ' -f4");
    assert_eq!(sorted(merged), sorted(ids.join(" ")));
    assert_eq!((forge.pulls().len(), forge.landed_files().matches("file-").count()), (20, 20));
    for id in &ids {
        assert_eq!(
            (forge.standing(id), forge.comments(id, "## Result").len()),
            ("closed".into(), 1)
        );
    }
}

fn of_machines_with_one_account_one_wins(forge: &Forge) {
    forge.set("afk.merge.without_ci", json!(true));
    forge.ready("One");
    let machines: Vec<World> = (0..4).map(|_| forge.machine()).collect();
    // Each has read that there is no claim before any writes one.
    let hook = "../origin.git/hooks/pre-receive";
    let hook = if forge.is_gitea() { format!("{hook}.d/meet") } else { hook.to_owned() };
    let met = forge.home.join("met");
    forge.write_script(
        &hook,
        &format!(
            r#"cat > /dev/null; echo >> {0}; while [ "$(wc -l < {0})" -lt 4 ]; do sleep 0.05; done"#,
            met.display()
        ),
    );
    let runs: Vec<_> = machines.iter().map(|machine| machine.start(&["run", "--json"])).collect();
    let ended: String = runs.into_iter().map(|run| outcomes(&run.wait().exits(0).json())).collect();
    assert_eq!(ended, "1 landed");
    assert_eq!(machines.iter().map(World::starts).collect::<String>(), "1");
}

fn another_machine_carries_on_with_the_work_and_the_attempts_so_far(forge: &Forge) {
    forge.set("afk.merge.without_ci", json!(true));
    forge.set("reseed.afk.gate_budget", json!(2));
    let other = forge.machine();
    forge.set("afk.claim_reaper.refresh_s", json!(2));
    forge.set("afk.claim_reaper.stale_tolerance", json!(6));
    forge.agent(
        r#"if [ "$round" = 3 ]; then mark stuck; await never; fi; put bad "$round"; finish"#,
    );
    other.agent(r#"cat bad >> "$HOME/found"; put "more-$round" x; [ "$round" = 1 ] || { git rm -q bad; git commit -qm Mend; }; finish"#);
    forge.ready("One");
    let run = forge.during(forge.start(&["run"]), "round 3", || forge.home.join("stuck").exists());
    // By now only its renewals can have kept the claim.
    std::thread::sleep(std::time::Duration::from_secs(16));
    assert_eq!(outcomes(&other.run().exits(0).json()), "");
    other.towpath(&["requeue", "1"]).exits(2).says("claimed by another machine");
    run.kill_with_children();
    forge.until("the claim lapses", || other.issue("1")["state"] == "ready");

    other.run().exits(1).says("still fails after 2 correction rounds");
    assert_eq!((other.starts(), other.note("found")), ("1".into(), "2".into()));
    assert_eq!(other.towpath(&["status", "--json"]).exits(0).json()[0]["rounds"], 4);
    assert_eq!(outcomes(&forge.run().exits(0).json()), "");
    other.towpath(&["requeue", "1", "--guidance", "Remove it."]).exits(0);
    other.run().exits(0);
    assert_eq!(forge.landed_files(), "README.md more-1 more-2");
}

fn an_issue_that_is_deferred_on_a_native_link_is_unblocked_when_that_closes(forge: &Forge) {
    forge.set("afk.merge.without_ci", json!(true));
    forge.add("First");
    forge.towpath(&["issue", "add", "Next", "--after", "1"]).exits(0);
    forge.unlabel("2", "ready-for-agent");
    if forge.is_gitea() {
        forge.call(
            "writer",
            "POST",
            "/labels",
            json!({ "name": "blocked:dependency", "color": "ededed" }),
        );
    }
    forge.label("writer", "2", "blocked:dependency");
    assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed, 2 landed");
    assert_eq!((forge.starts(), forge.comments("2", "Unblocked: 1").len()), ("1 2".into(), 1));
}

fn a_live_redskills_claim_is_respected_and_ours_is_shown_to_it(forge: &Forge) {
    let marker = |kind: &str| {
        format!("<!-- afk:claim v1 worker=0123456789ab:wAB12 kind={kind} runner=claude -->\nBusy.")
    };
    forge.set("afk.merge.without_ci", json!(true));
    forge.agent(r#"test -e theirs; put ours x; mark working; await done; finish"#);
    forge.ready("One");
    forge.comment("writer", "1", &marker("claim"));
    forge.machine().sh("touch theirs; git add theirs; git commit -qm Theirs; git push -q origin HEAD:refs/heads/afk/1-their-slug");
    assert_eq!(outcomes(&forge.run().exits(0).json()), "");
    assert_eq!(forge.issue("1")["state"], "running");

    forge.comment("writer", "1", &marker("concede reason=released"));
    let run =
        forge.during(forge.start(&["run"]), "it works", || forge.home.join("working").exists());
    assert_eq!(forge.standing("1"), "open running");
    assert_has(
        &forge.comments("1", "runner=towpath").concat(),
        "<!-- afk:claim v1 worker=000000000000:wTOWP kind=claim ",
    );
    forge.mark("done");
    forge.finish(run).exits(0);
    assert_eq!(
        (forge.landed_files(), forge.refs()),
        ("README.md ours theirs".into(), "afk/1-their-slug main".into())
    );
}

#[test]
fn a_worker_that_lost_its_claim_by_the_forges_clock_lands_nothing() {
    on_github(|forge| {
        forge.set("afk.merge.without_ci", json!(true));
        // Neither machine's own clock is anywhere near.
        forge.configure(json!({ "clock_offset_s": -90_000 }));
        for (turn, landing) in [(1, "pull-request"), (2, "direct")] {
            forge.set("landing", json!(landing));
            let (other, id) = (forge.machine(), forge.ready(landing));
            forge.agent(r#"put "slow-$id" x; mark "working-$id"; await "done-$id"; finish"#);
            other.agent(r#"put "quick-$id" x; mark working; await done; finish"#);
            let slow = forge.start(&["run", "--json"]);
            forge.await_note(&format!("working-{id}"));
            assert_eq!(outcomes(&other.run().exits(0).json()), "");

            slow.signal(Signal::STOP);
            forge.configure(json!({ "clock_offset_s": -90_000 + turn * 1300 }));
            let quick = other.start(&["run", "--json"]);
            other.await_note("working");
            forge.mark(&format!("done-{id}"));
            slow.signal(Signal::CONT);
            slow.wait().exits(1).says("its claim was taken over");
            assert_eq!(
                (forge.saved(&id, &format!("slow-{id}")), forge.standing(&id)),
                ("x".into(), "open running".into())
            );
            other.mark("done");
            quick.wait().exits(0);
        }
        assert_eq!(forge.landed_files(), "README.md quick-1 quick-3");
    });
}

#[test]
fn redskills_state_and_native_links_hold_issues_back_until_they_are_over() {
    on_github(|forge| {
        forge.set("afk.merge.without_ci", json!(true));
        let (parent, part) = (forge.ready("Parent"), forge.ready("Part"));
        let part = json!({ "sub_issue_id": forge.get(&format!("/issues/{part}"))["id"] });
        forge.call("writer", "POST", &format!("/issues/{parent}/sub_issues"), part);
        let labelled = forge.file("writer", "Requires the parent", "");
        ["req:1", "blocked:dependency"]
            .iter()
            .for_each(|name| forge.label("writer", &labelled, name));
        let block = "Text.\r\n\r\n## Current blocker\r\n\r\n<!-- red:blocker-state v1 -->\r\nstatus: blocked\r\nkind: spec\r\nsummary: Which one?\r\nnext: Say.\r\n<!-- /red:blocker-state -->\r\n";
        let blocked = forge.file("writer", "Blocked", block);
        forge.label("writer", &blocked, "Ready-For-Agent");
        let dead = forge.ready("Its worker died");
        forge.comment(
            "writer",
            &dead,
            "<!-- afk:claim v1 worker=0123456789ab:wAB12 kind=claim -->",
        );
        forge.configure(json!({ "clock_offset_s": 1300 }));

        forge.run().exits(0);
        assert_eq!(forge.starts().replace(" 5", ""), "2 1 3");
        assert_eq!(
            (forge.standing(&labelled), forge.standing(&dead)),
            ("closed".into(), "closed".into())
        );
        forge.assert_issue(&blocked, "parked", "Which one?");
    });
}

#[test]
fn a_claim_that_is_lost_at_the_last_moment_lands_nothing() {
    on_github(|forge| {
        forge.set("afk.merge.without_ci", json!(true));
        forge.ready("By a pull request");
        // As the turn to merge is taken, or as the trunk is pushed.
        forge.write_script(
            "../origin.git/hooks/pre-receive",
            "grep -Eq 'refs/(heads/main|towpath/merging)' || exit 0; unset GIT_QUARANTINE_PATH
             git for-each-ref --format='delete %(refname)' refs/towpath/claims | git update-ref --stdin",
        );
        forge.run().exits(1).says("its claim was taken over");
        forge.set("landing", json!("direct"));
        forge.ready("By a push");
        forge.run().exits(1).says("its claim was taken over");
        assert_eq!((forge.starts(), forge.landed_files()), ("1 3".into(), "README.md".into()));
    });
}

#[test]
fn a_claim_that_is_lost_while_the_last_look_waits_out_a_limit_lands_nothing() {
    on_github(|forge| {
        forge.set("afk.merge.without_ci", json!(true));
        forge.ready("One");
        let (turn, limited) = (forge.home.join("turn"), forge.home.join("limited"));
        forge.write_script(
            "../origin.git/hooks/pre-receive",
            &format!(
                "! grep -q merging || {{ touch {}; until [ -e {} ]; do sleep 0.05; done; }}",
                turn.display(),
                limited.display()
            ),
        );
        let run = forge.during(forge.start(&["run"]), "it takes its turn", || turn.exists());
        forge.fault(json!({ "path": "/pulls/2$", "status": 403, "retry_after": 10 }));
        forge.mark("limited");
        forge.until("it is refused", || {
            forge.requests().iter().any(|request| request["status"] == 403)
        });
        forge.origin("update-ref -d refs/towpath/claims/1");
        forge.finish(run).exits(1).says("its claim was taken over");
        assert_eq!(forge.landed_files(), "README.md");
    });
}

#[test]
fn our_marker_is_kept_fresh_while_a_pull_request_waits() {
    on_github(|forge| {
        forge.set("afk.claim_reaper.refresh_s", json!(2));
        forge.set("afk.claim_reaper.stale_tolerance", json!(100));
        forge.ready("One");
        let mut run = super::pulls::run_until_it_waits(forge);
        for _ in 0..2 {
            let before = forge.comments("1", "kind=claim");
            run =
                forge.during(run, "it is renewed", || forge.comments("1", "kind=claim") != before);
        }
        forge.start_ci();
        assert_eq!(outcomes(&forge.finish(run).exits(0).json()), "1 landed");
    });
}

#[test]
fn an_issue_waits_for_one_in_another_repository() {
    on_gitea(|forge| {
        forge.set("afk.merge.without_ci", json!(true));
        forge.ready("Waits");
        forge.send("maintainer", "POST", "/orgs/acme/repos", json!({ "name": "parts" }));
        forge.send("maintainer", "POST", "/repos/acme/parts/issues", json!({ "title": "First" }));
        forge.call(
            "maintainer",
            "POST",
            "/issues/1/dependencies",
            json!({ "owner": "acme", "repo": "parts", "index": 1 }),
        );
        forge.run().exits(0).says("waits for acme/parts#1");
        assert_eq!(forge.starts(), "");
        forge.send(
            "maintainer",
            "PATCH",
            "/repos/acme/parts/issues/1",
            json!({ "state": "closed" }),
        );
        assert_eq!(outcomes(&forge.run().exits(0).json()), "1 landed");
    });
}

#[test]
fn a_run_that_died_after_the_merge_leaves_the_issues_next_life_alone() {
    on_github(|forge| {
        forge.set("afk.merge.without_ci", json!(true));
        let other = forge.machine();
        forge.ready("One");
        forge.fault(
            json!({ "method": "DELETE", "path": "/labels/running$", "status": 503, "times": -1 }),
        );
        let is_held_up = || forge.requests().iter().any(|request| request["status"] == 503);
        forge.during(forge.start(&["run"]), "it has merged", is_held_up).kill_with_children();
        forge.control("DELETE", "fault", json!({}));
        forge.configure(json!({ "clock_offset_s": 1300 }));
        assert_eq!(outcomes(&other.run().exits(0).json()), "1 landed");
        assert_eq!(forge.comments("1", "## Result").len(), 1);

        forge.set_state("/issues/1", "open");
        forge.label("writer", "1", "ready-for-agent");
        other.agent(r#"put more x; mark working; await done; finish"#);
        let run = other.start(&["run"]);
        other.await_note("working");
        forge.run().exits(0);
        assert_eq!(forge.standing("1"), "open running");
        other.mark("done");
        run.wait().exits(0);
        assert_eq!(forge.landed_files(), "README.md file-1 more");
    });
}
