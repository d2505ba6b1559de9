//! A run may end at any moment, and the next carries on.

use std::time::Duration;

use rustix::process::Signal;

use crate::support::process::{is_alive, kill, wait_until};
use crate::support::{World, assert_has, json};

/// Leaves a commit, an edit, a new file and a child process, and waits. The next round commits all that it finds.
const INTERRUPTED: &str = r#"if [ "$round" = 1 ]; then
    put committed x; echo edited > README.md; echo new > untracked; touch .git/index.lock
    mark worker $PPID; setsid sleep 600 & mark child $!; await never
fi
git add -A; git commit -qm Rest; finish"#;

fn interrupted_world() -> World {
    let world = World::new();
    world.set("afk.max_iterations", json!(1));
    world.agent(INTERRUPTED);
    world.add("One");
    world
}

#[track_caller]
fn assert_carries_on(world: &World) {
    world.run().exits(0);
    assert_eq!(world.landed_files(), "README.md committed untracked");
    assert_eq!(world.origin("show main:README.md"), "edited");
    assert!(!is_alive(&world.note("child")));
}

#[test]
fn ctrl_c_ends_the_agent_saves_its_work_and_frees_the_ticket() {
    let world = interrupted_world();
    let run = world.start(&["run"]);
    let child = world.await_note("child");
    run.signal(Signal::INT);
    run.wait().exits(130);
    assert!(!is_alive(&child));
    world.assert_issue("1", "ready", "");
    assert_eq!(world.saved("1", "untracked"), "new");
    assert_carries_on(&world);
    assert_has(&world.note("prompt-1-2"), "has work on this issue already");
}

#[test]
fn a_paused_ticket_that_is_retitled_rewritten_and_requeued_carries_on() {
    let world = interrupted_world();
    let run = world.start(&["run"]);
    world.await_note("child");
    run.signal(Signal::INT);
    run.wait().exits(130);
    world.write(".red/tickets/1.md", "# One thing\n\nSaid better.\n");
    world.towpath(&["requeue", "1"]).exits(0);
    assert_carries_on(&world);
}

#[test]
fn when_the_coordinator_is_killed_its_worker_ends_the_agent_and_saves() {
    let world = interrupted_world();
    let run = world.start(&["run"]);
    let child = world.await_note("child");
    run.signal(Signal::KILL);
    wait_until("the worker ends", || !is_alive(&world.note("worker")));
    assert!(!is_alive(&child));
    assert_eq!(world.towpath(&["status", "--json"]).json()[0]["state"], "interrupted");
    assert_carries_on(&world);
}

#[test]
fn when_the_whole_host_is_killed_edits_and_new_files_survive() {
    let world = interrupted_world();
    let run = world.start(&["run"]);
    world.await_note("child");
    run.kill_with_children();
    world.sh("git clean -xffdq -e .red; git gc -q --prune=now");
    assert_carries_on(&world);
}

#[test]
fn a_worker_that_is_killed_is_replaced() {
    let world = interrupted_world();
    let run = world.start(&["run"]);
    world.await_note("child");
    kill(&world.note("worker"));
    run.wait().exits(0).says("its worker was killed by signal 9");
    assert_carries_on(&world);
}

#[test]
fn a_workspace_that_was_deleted_is_made_again_from_the_refs() {
    let world = interrupted_world();
    let run = world.start(&["run"]);
    world.await_note("child");
    run.signal(Signal::TERM);
    run.wait().exits(130);
    world.sh("rm -rf ../towpath/workspaces");
    assert_carries_on(&world);
}

#[test]
fn a_kill_while_the_gates_run_gives_the_agents_files_back() {
    let world = World::new();
    world.commit(&[(".gitignore", "*.local\n")]);
    world.check(
        r#"[ -e "$HOME/gating" ] || { touch litter "$HOME/gating"; sleep 600; }; test ! -e bad"#,
    );
    world.agent(
        r#"if [ "$round" = 1 ]; then put bad x; touch notes notes.local
        else mark found "$(echo *)"; git mv bad good; git commit -qm Mend; fi; finish"#,
    );
    world.add("One");
    let run = world.start(&["run"]);
    world.await_note("gating");
    run.kill_with_children();
    world.run().exits(0);
    assert_eq!(world.note("found"), "README.md bad notes notes.local");
}

#[test]
fn a_push_that_arrived_just_before_a_crash_is_known_by_ancestry() {
    crash_after_the_push(false);
    crash_after_the_push(true);
}

fn crash_after_the_push(is_requeued: bool) {
    let world = World::new();
    let hook = r#"rm "$0"; touch "$HOME/pushed"; while [ ! -e "$HOME/killed" ] && [ -d "$HOME" ]; do sleep 0.05; done"#;
    world.write_script("../origin.git/hooks/post-receive", hook);
    world.add("One");
    let run = world.start(&["run"]);
    world.await_note("pushed");
    run.kill_with_children();
    world.mark("killed");
    let ours = world.origin("rev-parse main");
    world.commit(&[("later", "")]);
    world.check("false");
    if is_requeued {
        world.towpath(&["requeue", "1"]).exits(0);
    }

    assert_eq!(world.run().exits(0).json()["issues"][0]["commit"], ours);
    world.assert_issue("1", "closed", "");
    assert_eq!(
        (world.starts().as_str(), world.origin("rev-list --merges --count main").as_str()),
        ("1", "1")
    );
}

#[test]
fn runs_that_are_killed_at_random_moments_land_each_ticket_once() {
    const TICKETS: usize = 12;
    let world = World::new();
    world.set("afk.fleet.target", json!(3));
    world.set("afk.max_iterations", json!(1));
    world.agent(r#"echo "$id" > "file-$id"; git add -A; git diff --cached --quiet || git commit -qm "Work $id"; finish"#);
    (1..=TICKETS).for_each(|id| world.write(&format!(".red/tickets/{id}.md"), "# Add a file\n"));
    world.towpath(&["run", "--dry-run"]).exits(0);
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..30 {
        let mut run = world.start(&["run"]);
        std::thread::sleep(Duration::from_millis(random.u64(50..700)));
        match random.u8(..3) {
            _ if run.has_ended() => break,
            0 => run.signal(Signal::KILL),
            _ => run.kill_with_children(),
        }
        // A git that is killed while it writes origin's ref leaves a lock that only origin's owner can clear.
        world.sh("sleep 0.1; rm -f ../origin.git/*.lock ../origin.git/refs/heads/main.lock");
    }
    // So many deaths at birth may have paused the project.
    world.towpath(&["daemon", "stop"]).exits(0);
    world.run().exits(0);
    // A kill in the middle of a write leaves its hidden draft, which nothing reads.
    assert_eq!(world.sh("ls -A .red/tickets | sed '/done.md$/d; /^.towpath-.*.tmp$/d'"), "");
    assert_eq!(world.sh("grep -c Landed .red/tickets/*.md | grep -c :1"), TICKETS.to_string());
    assert_eq!(world.merges().len(), TICKETS);
    assert_eq!(world.landed_files().matches("file-").count(), TICKETS);
    assert_eq!(world.sh("find ../towpath/workspaces -mindepth 2"), "");
}

#[test]
fn a_fresh_requeue_starts_from_the_trunk_and_keeps_all_of_the_old_work() {
    let world = World::new();
    world.agent(
        r#"if [ "$round" = 2 ]; then put second "$(echo *)"; finish; exit; fi
        git switch -qc aside; put on-branch x; git switch -q -; put first x
        echo stashed > README.md; git stash -q; echo x > untracked; echo '<promise>BLOCKED</promise>'"#,
    );
    world.add("One");
    world.run().exits(1);
    world.towpath(&["requeue", "1", "--fresh"]).exits(0);
    world.run().exits(0);
    assert_eq!(world.origin("show main:second"), "README.md");
    let kept = world.sh("git gc -q --prune=now; git log -m -p --glob=refs/towpath/issues/1/saved");
    ["b/on-branch", "b/first", "+stashed", "b/untracked"]
        .iter()
        .for_each(|work| assert_has(&kept, work));
}

#[test]
fn a_workspace_that_holds_another_repository_is_never_removed() {
    let world = World::new();
    world.commit(&[(".gitignore", "/ignored\n")]);
    world.agent(
        r#"put "work-$id" x; if [ "$id" = 1 ]; then git init -q nested; echo precious > nested/file
        else git worktree add -q --detach ignored/tree; echo precious > ignored/tree/file; fi; finish"#,
    );
    world.add("Nested");
    world.add("Worktree");
    world.run().exits(0).says("its workspace is kept in");
    assert_eq!(world.sh("cat ../towpath/workspaces/*/1.kept-*/project/nested/file"), "precious");
    assert_eq!(
        world.sh("cat ../towpath/workspaces/*/2.kept-*/project/ignored/tree/file"),
        "precious"
    );
}

#[test]
fn an_agent_that_deletes_its_git_directory_loses_no_file() {
    let world = World::new();
    world.agent(r#"if [ "$round" = 1 ]; then echo x > work; rm -rf .git; else git add -A; git commit -qm Work; fi; finish"#);
    world.add("One");
    world.run().exits(1);
    world.towpath(&["requeue", "1"]).exits(0);
    world.run().exits(0);
    assert_eq!(world.landed_files(), "README.md work");
}

#[test]
fn what_a_killed_setup_left_is_not_taken_for_the_agents_work() {
    let world = World::new();
    world.set("afk.setup", json!([r#"touch made; echo x >> README.md; [ -e "$HOME/began" ] || { touch "$HOME/began"; sleep 600; }"#]));
    world.check("test -e made");
    world.agent("touch work; git add -A; git commit -qm Work; finish");
    world.add("One");
    let run = world.start(&["run"]);
    world.await_note("began");
    run.kill_with_children();
    world.run().exits(0);
    assert_eq!(world.origin("diff --name-only main^ main"), "work");
}

#[test]
fn a_workspace_that_cannot_be_swept_holds_up_no_other_issue() {
    let world = World::new();
    world.sh("touch .git/packed-refs.lock");
    for title in ["One", "Two"] {
        world.add(title);
        world.run().exits(0).says("is not removed yet");
    }
    world.sh("rm .git/packed-refs.lock");
    world.run().exits(0);
    assert_eq!(world.sh("git for-each-ref refs/towpath/issues"), "");
}

#[test]
fn the_lock_on_packed_refs_that_our_own_killed_git_left_is_cleared() {
    let mut world = World::new();
    let real = world.sh("command -v git");
    // Once, at the first ref that is deleted, it takes the lock and is killed with all the rest.
    world.write_script(
        "../bin/git",
        &format!(
            r#"case " $* " in *" update-ref --stdin "*) ;; *) exec {real} "$@" ;; esac
            commands=$(cat)
            if [ ! -e "$HOME/locked" ] && echo "$commands" | grep -q ^delete; then
                touch .git/packed-refs.lock "$HOME/locked"; exec sleep 600
            fi
            echo "$commands" | {real} "$@""#
        ),
    );
    world.put_on_path(&world.top.join("bin"));
    world.add("One");
    let run = world.start(&["run"]);
    world.await_note("locked");
    run.kill_with_children();
    world.run().exits(0);
    assert_eq!(
        world.sh("git for-each-ref refs/towpath/issues; find .git -name 'packed-refs.*'"),
        ""
    );
}

#[test]
fn a_moved_checkout_lands_nothing_while_its_workspaces_are_left_behind() {
    let mut world = World::new();
    world.install_towpath();
    world.agent(r#"if [ "$round" = 1 ]; then put begun x; echo '<promise>BLOCKED</promise>'; else put rest x; finish; fi"#);
    world.add("One");
    world.run().exits(1);
    world.towpath(&["requeue", "1"]).exits(0);
    world.sh("cp -a . ../copy; cd ../copy; towpath run --dry-run");

    let moved = world.top.join("moved");
    fs_err::rename(&world.root, &moved).unwrap();
    world.root = moved;
    world.sh("ln -s moved ../project");
    world.run().exits(2).says("was moved from").says("towpath/workspaces/project-");
    assert_has(&world.findings(), "was moved from");
    world.sh("rm -r ../towpath/workspaces/project-*");
    world.run().exits(0);
    assert_eq!(world.landed_files(), "README.md begun rest");
}

#[test]
fn a_new_clone_at_the_same_path_takes_over_no_workspace() {
    let world = World::new();
    world.agent(r#"if [ "$round" = 1 ]; then put old x; echo '<promise>BLOCKED</promise>'; else put new x; finish; fi"#);
    world.add("Old");
    world.run().exits(1);
    world.sh("cd ..; mv project aside; git clone -q origin.git project; cp -r aside/.red project; rm -r project/.red/tickets");
    world.add("New");
    world.run().exits(0);
    assert_eq!(world.landed_files(), "README.md new");
    world.feed("../aside", &["run"], String::new()).exits(2).says("was moved from");
}

#[test]
fn a_restored_backup_gives_no_issue_the_workspace_of_a_later_one() {
    for has_pool in [false, true] {
        let world = World::new();
        world.set("afk.worktree_pool.enabled", json!(has_pool));
        world.agent(r#"if [ "$id$round" = 21 ]; then put old x; echo '<promise>BLOCKED</promise>'; else put "file-$id" x; finish; fi"#);
        world.add("First");
        world.run().exits(0);
        world.sh("cp -a . ../backup");
        world.add("Old");
        world.run().exits(1);
        world.sh("cd ..; rm -rf project; mv backup project");
        world.add("New");
        world.run().exits(0).says("has no record of");
        assert_eq!(world.landed_files(), "README.md file-1 file-2");
        assert_eq!(world.sh("cat ../towpath/workspaces/*/2.kept-*/project/old"), "x");
    }
}
