use crate::support::forge::let_time_pass;
use crate::support::{World, assert_has, assert_lacks, json};

/// Pushes a commit to origin's trunk, as a colleague would.
const COLLEAGUE: &str = r#"colleague() (
    unset GIT_DIR; cd "$(mktemp -d "$HOME/clone-XXXX")"; git clone -q "$HOME/../origin.git" .
    echo "$2" > "$1"; git add .; git commit -qm Colleague; git push -q
)
"#;

/// The colleague acts from within an agent or a check, which must then be let write to origin.
fn with_colleague() -> World {
    let world = World::new();
    world.set("afk.writable", json!(["~", world.top.join("origin.git")]));
    world
}

#[test]
fn a_commit_that_was_forced_off_the_trunk_does_not_come_back_with_a_change() {
    let world = World::new();
    world.commit(&[("secret", "x")]);
    world.set("afk.protected_paths", json!(["file-1", "file-2"]));
    world.agent(
        r#"[ "$id$round" != 31 ] || { mark begun x; await purged; }; put "file-$id" x; finish"#,
    );
    for title in ["Starts over", "Is rebased", "Is in its round"] {
        world.add(title);
    }
    let run = world.start(&["run"]);
    world.await_note("begun");
    world.sh("git reset -q --keep HEAD~; git push -qf");
    let_time_pass();
    world.mark("purged");
    run.wait().exits(1);
    for id in ["1", "2"] {
        world.towpath(&["approve", id]).exits(0);
    }
    world.run().exits(1);
    for id in ["1", "2", "3"] {
        world.assert_issue(id, "parked", "which origin/main lacks");
    }
    assert_eq!(world.landed_files(), "README.md");

    world.set("afk.protected_paths", json!([]));
    world.towpath(&["requeue", "1", "--fresh"]).exits(0);
    world.run().exits(0);
    world.sh("git switch -qc mine refs/towpath/issues/2/head; git rebase -q --onto main HEAD~");
    world.towpath(&["retake", "2", "mine"]).exits(0);
    assert_eq!(world.landed_files(), "README.md file-1 file-2");
    assert_eq!(world.origin("log --format=%s main -- secret"), "");
}

#[test]
fn a_dropped_commit_that_a_person_pulled_into_the_workspace_stays_off_the_trunk() {
    let world = World::new();
    world.set("afk.protected_paths", json!(["file-1"]));
    world.add("One");
    world.run().exits(0);
    world.commit(&[("secret", "x")]);
    let workspace = world.issue("1")["workspace"].take();
    world.sh(&format!("git -C {workspace} pull -q --no-rebase --no-edit origin main"));
    world.towpath(&["retake", "1"]).exits(0);
    world.sh("git reset -q --keep HEAD~; git push -qf");
    world.towpath(&["approve", "1"]).exits(0);
    world.run().exits(1).says("which origin/main lacks");
    assert_eq!(world.landed_files(), "README.md");
}

#[test]
fn a_mirror_that_is_behind_gets_the_push_too() {
    let world = World::new();
    world.sh("git clone -q --bare . ../mirror.git");
    world.commit(&[("newer", "x")]);
    world.sh("for own in origin mirror; do git remote set-url --add --push origin $PWD/../$own.git; done");
    world.add("One");
    world.run().exits(0);
    assert_eq!(world.sh("git -C ../mirror.git rev-parse main"), world.origin("rev-parse main"));
}

#[test]
fn a_ticket_lands_on_origin_as_a_merge_and_leaves_nothing_behind() {
    let world = World::new();
    world.write(".red/tickets/greet.md", "# Greet\n\nSay hello.\n");
    let before = world.primary();
    let report = world.run().exits(0).json();
    assert_eq!(report["issues"][0]["commit"], world.origin("rev-parse main"));
    assert_eq!(
        world.origin("log --format=%s --topo-order main"),
        "merge: #greet Greet\nWrite file-greet\nStart"
    );
    assert_has(&world.note("prompt-greet-1"), "Say hello.");
    assert_has(
        &world.read(".red/tickets/greet.done.md"),
        &format!("Landed on origin/main as {}", world.origin("rev-parse main")),
    );
    assert_eq!(world.primary(), before);
    assert_eq!(
        world.sh("git for-each-ref refs/towpath/issues; find ../towpath/workspaces -mindepth 2"),
        ""
    );
    world.run().exits(0);
    assert_eq!(world.starts(), "greet");
}

#[test]
fn with_no_remote_changes_gather_on_a_branch_that_one_command_takes() {
    let world = World::without_origin();
    world.agent(r#"put "file-$id" "$(echo *)"; finish"#);
    world.add("One");
    let before = world.primary();
    assert_eq!(world.run().exits(0).json()["take_command"], "git merge --ff-only landed/main");
    assert_eq!(world.primary(), before);

    world.commit(&[("mine", "")]);
    world.add("Two");
    let report = world.run().exits(0).json();
    world
        .sh("git clone -q --bare --single-branch . ../late.git; git remote add origin ../late.git");
    world.run().exits(0).says("landed/main has changes that origin/main lacks");
    world.sh("git remote remove origin");
    world.sh(report["take_command"].as_str().unwrap());
    assert_eq!(world.read("file-2"), "README.md file-1 mine\n");
    assert_eq!(world.run().exits(0).json()["take_command"], json!(null));
}

#[test]
fn work_starts_from_the_fetched_trunk_and_stashes_are_private() {
    let world = with_colleague();
    world.sh(&format!("{COLLEAGUE}colleague newer yes; echo mine >> README.md; git stash -q"));
    world.agent(
        r#"echo "$id" >> README.md; git stash -q; mark "stashed-$id"; await stashed-1; await stashed-2
        put "file-$id" "$(cat newer) $(git stash list | wc -l) $(git show stash:README.md | tail -1)"; git stash drop -q; finish"#,
    );
    world.add("One");
    world.add("Two");
    world.towpath(&["run", "--workers", "2"]).exits(0);
    assert_eq!(world.origin("show main:file-1 main:file-2"), "yes 1 1\nyes 1 2");
    assert_eq!(world.sh("git stash list | wc -l"), "1");
}

#[test]
fn two_changes_that_pass_alone_and_fail_together_leave_the_trunk_green() {
    let world = World::new();
    world.check("test $(ls | grep -c ^slot-) -le 1");
    world.agent(
        r#"if [ "$round" = 1 ]; then mark "began-$id"; await began-1; await began-2; put "slot-$id" x
        else git mv "slot-$id" "spare-$id"; git commit -qm Move; fi; finish"#,
    );
    world.add("One");
    world.add("Two");
    world
        .towpath(&["run", "--workers", "2"])
        .exits(0)
        .says("merged with the trunk, gate commands: fail");
    assert_has(&world.landed_files(), "spare-");
    for commit in world.origin("rev-list --first-parent main").lines() {
        assert!(
            world.origin(&format!("ls-tree --name-only {commit}")).matches("slot-").count() <= 1
        );
    }
}

#[test]
fn a_conflict_goes_back_to_the_agent_and_markers_never_land() {
    let world = with_colleague();
    world.agent(&format!(
        r#"{COLLEAGUE}case $round in
        1) put README.md ours; colleague README.md theirs ;;
        2) git commit -qam 'Merge, with the markers' ;;
        3) put README.md both ;;
        esac; finish"#
    ));
    world.add("Edit");
    world.run().exits(0);
    assert_has(&world.note("prompt-1-2"), "left conflicts in these files");
    assert_has(&world.note("prompt-1-3"), "README.md still has conflict markers");
    assert_eq!(world.origin("show main:README.md"), "both");
}

#[test]
fn a_push_that_is_overtaken_is_merged_and_gated_again() {
    let world = with_colleague();
    world.check(&format!(r#"{COLLEAGUE}echo * >> "$HOME/gated"; [ -e "$HOME/once" ] || {{ touch "$HOME/once"; colleague theirs x; }}"#));
    world.add("One");
    world.run().exits(0);
    assert_eq!(world.landed_files(), "README.md file-1 theirs");
    assert_eq!(world.note("gated"), "README.md file-1\nREADME.md file-1 theirs");
}

#[test]
fn a_refused_push_parks_the_issue_and_a_requeue_needs_no_agent() {
    let world = World::new();
    world.write_script("../origin.git/hooks/pre-receive", "echo 'main is protected' >&2; exit 1");
    world.add("One");
    world.run().exits(1);
    world.assert_issue("1", "parked", "main is protected");
    world.sh("rm ../origin.git/hooks/pre-receive");
    world.towpath(&["requeue", "1"]).exits(0);
    world.run().exits(0);
    assert_eq!((world.landed_files().as_str(), world.starts().as_str()), ("README.md file-1", "1"));
}

#[test]
fn a_cause_that_parks_every_issue_stops_the_run() {
    let world = World::new();
    world.write_script("../origin.git/hooks/pre-receive", "exit 1");
    (1..=5).for_each(|number| world.add(&format!("Issue {number}")));
    world.run().exits(2).says("3 issues in a row");
    assert_eq!(world.starts(), "1 2 3");
}

#[test]
fn a_change_that_the_trunk_already_has_is_not_called_done() {
    let world = with_colleague();
    world.agent(&format!("{COLLEAGUE}put same text; colleague same text; finish"));
    world.add("One");
    world.run().exits(1);
    world.assert_issue("1", "parked", "nothing is left to land");
}

#[test]
fn an_issue_that_is_closed_while_it_runs_does_not_land() {
    let world = World::new();
    world.agent("put work x; mark began; await closed; finish");
    world.add("One");
    let run = world.start(&["run", "--json"]);
    world.await_note("began");
    world.towpath(&["issue", "close", "1"]).exits(0);
    world.mark("closed");
    assert_eq!(run.wait().exits(1).json()["issues"][0]["outcome"], "withdrawn");
    assert_lacks(&world.landed_files(), "work");
    assert_eq!(world.saved("1", "work"), "x");
}

#[test]
fn the_merge_is_signed_if_the_user_signs_commits() {
    let world = World::new();
    world.sh(r#"ssh-keygen -qt ed25519 -N '' -f ~/key; echo "test@localhost $(cat ~/key.pub)" > ~/signers
        git config gpg.format ssh; git config user.signingkey ~/key; git config commit.gpgsign true"#);
    world.add("One");
    world.run().exits(0);
    world.origin("-c gpg.ssh.allowedSignersFile=$HOME/signers verify-commit main");
}

#[test]
fn a_trunk_that_origin_lacks_is_named_before_anything_is_claimed() {
    let world = World::new();
    world.set("trunk", json!("develop"));
    world.add("One");
    world.run().exits(2).says("origin has no branch `develop`");
    world.sh("git push -q origin main:develop");
    world.run().exits(0);
    assert_eq!(
        (world.origin("show develop:file-1").as_str(), world.landed_files().as_str()),
        ("1", "README.md")
    );
}

#[test]
fn a_conflict_that_names_no_file_is_merged_and_gated() {
    let world = with_colleague();
    world.commit(&[("old/a", "a"), ("old/b", "b")]);
    world.agent(
        r#"put old/new x; unset GIT_DIR; git clone -q "$HOME/../origin.git" "$HOME/clone"; cd "$HOME/clone"
        mkdir x y; git mv old/a x; git mv old/b y; git commit -qm Split; git push -q; finish"#,
    );
    world.add("One");
    world.run().exits(0);
    assert_eq!(
        (world.landed_files().as_str(), world.starts().as_str()),
        ("README.md old/new x/a y/b", "1")
    );
}

#[test]
fn a_push_that_is_rejected_for_a_fault_of_the_servers_is_made_again() {
    let world = World::new();
    let hook = r#"rm "$0"; echo 'fatal error in commit_refs' >&2; exit 1"#;
    world.write_script("../origin.git/hooks/pre-receive", hook);
    world.add("One");
    world.run().exits(0);
    assert_eq!(world.landed_files(), "README.md file-1");
}
