use crate::support::{World, assert_has, assert_lacks, json};

#[test]
fn a_failed_gate_buys_a_correction_in_the_same_workspace() {
    let world = World::new();
    world.check("if [ -e bad ]; then echo 'bad must go'; exit 1; fi");
    world.agent(r#"pwd >> "$HOME/places"; if [ "$round" = 1 ]; then put bad x; else git mv bad good; git commit -qm Mend; fi; finish"#);
    world.add("One");
    world.run().exits(0);
    assert_has(&world.note("prompt-1-2"), "\nbad must go");
    assert_eq!(world.sh("uniq ~/places | wc -l"), "1");
    assert_eq!(world.landed_files(), "README.md good");
}

#[test]
fn corrections_run_out_and_guidance_starts_them_again() {
    let world = World::new();
    world.set("reseed.afk.gate_budget", json!(2));
    world.agent(r#"if grep -q 'Rename it' "$HOME/prompt-1-$round"; then git mv bad good; git commit -qm Mend; else put bad "$round"; fi; finish"#);
    world.add("One");
    world.run().exits(1);
    world.assert_issue("1", "parked", "still fails after 2 correction rounds");
    world.assert_issue("1", "parked", "towpath requeue 1");
    assert_eq!(world.issue("1")["labels"], json!(["ready-for-human", "blocked:validation"]));
    assert_eq!((world.starts().as_str(), world.saved("1", "bad").as_str()), ("1 1 1", "3"));

    world.run().exits(0);
    world.towpath(&["requeue", "1", "-m", "Rename it"]).exits(0);
    world.run().exits(0);
    assert_eq!(
        (world.starts().as_str(), world.landed_files().as_str()),
        ("1 1 1 1", "README.md good")
    );
}

#[test]
fn a_failure_that_the_base_shares_spends_no_rounds_and_a_repair_lands() {
    let world = World::new();
    world.commit(&[("bad", "")]);
    world.agent(r#"if [ "$id" = 2 ]; then git rm -q bad; git commit -qm Repair; else put feature x; fi; finish"#);
    world.add("Feature");
    world.add("Repair");
    world.run().exits(1);
    world.assert_issue("1", "parked", "fails the same way on the untouched base");
    world.assert_issue("2", "closed", "");
    world.towpath(&["requeue", "1"]).exits(0);
    world.run().exits(0);
    assert_eq!(
        (world.starts().as_str(), world.landed_files().as_str()),
        ("1 2", "README.md feature")
    );
}

#[test]
fn a_new_failure_on_a_broken_base_is_still_corrected() {
    let world = World::new();
    world.commit(&[("bad-old", "")]);
    world.check("! ls | grep ^bad- | sed 's/^/FAIL: /' | grep .");
    world.agent(r#"if [ "$round" = 1 ]; then put bad-new x; else git mv bad-new good; git commit -qm Mend; fi; finish"#);
    world.add("One");
    world.run().exits(1);
    assert_eq!(world.starts(), "1 1");
    world.assert_issue("1", "parked", "untouched base");
}

#[test]
fn a_missing_tool_is_no_pass_and_no_fault_of_the_agent() {
    let world = World::new();
    world.check("no-such-linter --strict");
    world.add("One");
    world.run().exits(1);
    world.assert_issue("1", "parked", "no-such-linter");
    assert_eq!(world.issue("1")["labels"][1], "blocked:validation-infra");
    assert_eq!((world.starts().as_str(), world.landed_files().as_str()), ("1", "README.md"));
}

#[test]
fn a_check_that_hangs_is_ended_and_fails() {
    let world = World::new();
    world.check("[ ! -e file-1 ] || sleep 600");
    world.set("afk.validation.timeout_s", json!(1));
    world.set("reseed.afk.gate_budget", json!(0));
    world.add("One");
    world.run().exits(1);
    world.assert_issue("1", "parked", "did not finish within 1 s");
}

#[test]
fn with_no_check_a_run_refuses_unless_that_is_allowed() {
    let world = World::new();
    world.check(" ");
    world.add("One");
    world.run().exits(2).says("no gate checks the code");
    assert_eq!(world.starts(), "");
    world.set("afk.allow_ungated", json!(true));
    world.run().exits(0);
    assert_eq!(world.landed_files(), "README.md file-1");
}

#[test]
fn gates_see_only_what_is_committed_and_give_the_rest_back() {
    let world = World::new();
    world.commit(&[(".gitignore", "*.local\n"), ("hidden", "old\n"), ("doomed", "")]);
    world.check(r#"echo * $(cat README.md hidden) >> "$HOME/seen"; touch report gate.local; echo gate > README.md; test ! -e bad"#);
    world.agent(
        r#"case $round in
        1) put bad x; echo new > untracked; echo new > secret.local; echo staged > README.md; git add README.md; rm doomed
           git update-index --assume-unchanged hidden; echo new > hidden ;;
        3) mark back "$(echo * $(cat README.md hidden) $(git diff --cached --name-only))"; git reset -q --hard; git mv bad good; git commit -qm Mend ;;
        esac; finish"#,
    );
    world.add("One");
    world.run().exits(0);
    assert_eq!(
        world.note("seen"),
        "README.md bad doomed hidden hello old\nREADME.md doomed hidden hello old\nREADME.md doomed good hidden hello old"
    );
    assert_eq!(
        world.note("back"),
        "README.md bad hidden secret.local untracked staged new README.md"
    );
}

#[test]
fn a_change_cannot_rewrite_the_rules_that_judge_it() {
    let world = World::new();
    world.set("reseed.afk.gate_budget", json!(0));
    world.agent("put .red/config.yaml 'plugins: { dev: { enabled: true, gates: [], afk: { allow_ungated: true } } }'; put bad x; finish");
    world.add("One");
    world.run().exits(1);
    assert_eq!(world.landed_files(), "README.md");
}

#[test]
fn a_protected_path_waits_for_approval_of_that_very_commit() {
    let world = World::new();
    world.set("afk.protected_paths", json!(["migrations/"]));
    world.agent(r#"if [ "$id" = 1 ]; then put .github/workflows/ci.yml one; else put migrations/1.sql x; fi; finish"#);
    world.add("CI");
    world.add("Schema");
    world.run().exits(0);
    world.assert_issue("1", "waiting", ".github/workflows/ci.yml");
    world.assert_issue("2", "waiting", "towpath approve 2");
    world.towpath(&["inbox", "answer", "1", "yes"]).exits(2).says("`towpath approve 1`");
    world
        .towpath(&["approve", "1", "--commit", "0000000"])
        .exits(2)
        .says("the commit that is held is");
    world.towpath(&["approve", "1"]).exits(0);

    let workspace = world.issue("1")["workspace"].as_str().unwrap().to_owned();
    world
        .sh(&format!("cd {workspace}; echo two > .github/workflows/ci.yml; git commit -qam Later"));
    world.run().exits(0);
    world.assert_issue("1", "waiting", "held for approval");
    assert_eq!(world.landed_files(), "README.md");

    world.towpath(&["approve", "1"]).exits(0);
    world.towpath(&["requeue", "2"]).exits(0);
    world.run().exits(0);
    assert_eq!(world.origin("show main:.github/workflows/ci.yml"), "two");
    assert_lacks(&world.landed_files(), "migrations");
    assert_eq!(world.starts(), "1 2");
    world.towpath(&["approve", "1"]).exits(2).says("is closed");
}

#[test]
fn gate_run_judges_a_branch_and_touches_nothing() {
    let world = World::new();
    world.sh("git switch -qc mine; touch bad; git add bad; git commit -qm Bad; rm bad");
    let before = world.primary();
    let failed =
        world.towpath(&["gate", "run", "--json"]).exits(1).says("only what is committed").json();
    assert_eq!(
        (&failed["gates"][2]["gate"], &failed["gates"][2]["verdict"]),
        (&json!("commands"), &json!("fail"))
    );
    assert_eq!(world.towpath(&["gate", "run", "main", "--json"]).exits(0).json()["passed"], true);
    world.towpath(&["gate", "run", "nowhere"]).exits(2).says("names no commit");
    assert_eq!(world.primary(), before);
    assert_eq!(
        world.sh("git for-each-ref refs/towpath/issues; find ../towpath/workspaces -mindepth 2"),
        ""
    );
}

#[test]
fn a_tool_that_only_the_change_calls_is_the_agents_to_correct() {
    let world = World::new();
    world.commit(&[("check.sh", "echo fine\n")]);
    world.check("sh check.sh");
    world.agent(r#"if [ "$round" = 1 ]; then put check.sh 'ecoh finer'; else put check.sh 'echo finer'; fi; finish"#);
    world.add("One");
    world.run().exits(0);
    assert_has(&world.note("prompt-1-2"), "ecoh");
}

#[test]
fn a_check_that_is_killed_once_costs_no_round() {
    let world = World::new();
    world.check(r#"[ -e "$HOME/once" ] || { touch "$HOME/once"; kill -KILL $$; }"#);
    world.add("One");
    world.run().exits(0);
    assert_eq!(world.starts(), "1");
}

#[test]
fn work_that_a_person_has_mended_lands_with_no_agent() {
    let world = World::new();
    world.set("reseed.afk.gate_budget", json!(0));
    world.agent("put bad x; finish");
    world.add("One");
    world.add("Two");
    world.run().exits(1);
    for id in ["1", "2"] {
        let issue = world.issue(id);
        world.sh(&format!(
            "cd {}; rm bad; touch good-{id}; git add -A; git commit -qm Mend",
            issue["workspace"]
        ));
    }
    world.towpath(&["requeue", "1", "3"]).exits(2);
    world.assert_issue("1", "parked", "");
    world.towpath(&["requeue", "1", "2"]).exits(0);
    world.run().exits(0);
    assert_eq!(
        (world.starts().as_str(), world.landed_files().as_str()),
        ("1 2", "README.md good-1 good-2")
    );
}

#[test]
fn a_setting_of_a_gate_that_is_left_out_is_named() {
    let world = World::new();
    world.set("gates", json!(["protected-paths"]));
    world.run().exits(2).says(
        "`plugins.dev.afk.backpressure` has no effect, as `commands` is not among the `gates`",
    );
}
