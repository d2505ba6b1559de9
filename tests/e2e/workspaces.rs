//! What real projects need in a fresh checkout.

use crate::support::process::{Ran, is_alive};
use crate::support::{World, assert_has, assert_lacks, json};

#[test]
fn setup_serves_the_agent_and_the_gates_and_teardown_follows() {
    let world = World::new();
    let service = r#"sleep 600 & echo $! > "$HOME/service""#;
    world.set(
        "afk.setup",
        json!(["mkdir -p deps; echo x > deps/lib; echo touched >> README.md", service]),
    );
    world.set(
        "afk.teardown",
        json!([
            r#"kill -0 "$(cat "$HOME/service")" && echo "slot $RED_AFK_SLOT" >> "$HOME/torn-down""#
        ]),
    );
    world.check(r#"test -e deps/lib && grep -q sleep "/proc/$(cat "$HOME/service")/cmdline""#);
    world.agent("cp deps/lib work; git add -A; git commit -qm Work; finish");
    world.add("One");
    world.run().exits(0);
    assert_eq!(world.origin("diff --name-only main^ main"), "work");
    assert_eq!(
        world.note("torn-down"),
        "slot 0\nslot 0",
        "once for the agent and once for the gates"
    );
    assert!(!is_alive(&world.note("service")));
}

#[test]
fn a_failing_setup_is_an_environment_error_before_any_agent_starts() {
    let world = World::new();
    world.set("afk.setup", json!(["echo 'registry is down' >&2; exit 7"]));
    world.add("One");
    world.add("Two");
    world.run().exits(2).says("exited with status 7").says("\nregistry is down");
    assert_eq!(world.starts(), "");
    world.assert_issue("1", "ready", "");

    world.set("afk.setup", json!(["true"]));
    world.commit(&[("newer", "")]);
    world.agent(r#"put "file-$id" "$(git log --format=%s | head -1)"; finish"#);
    world.run().exits(0);
    assert_eq!(world.origin("show main:file-1"), "Change");
}

#[test]
fn a_change_that_breaks_setup_is_the_agents_to_mend() {
    let world = World::new();
    world.set(
        "afk.setup",
        json!(["if [ -e broken-manifest ]; then echo 'cannot resolve'; exit 1; fi"]),
    );
    world.agent(
        r#"case $round in
        1) put broken-manifest x; echo '<promise>BLOCKED</promise>' ;;
        2) git mv broken-manifest manifest; git commit -qm Mend; finish ;;
        esac"#,
    );
    world.add("One");
    world.run().exits(1);
    world.towpath(&["requeue", "1"]).exits(0);
    world.run().exits(0).says("with this change, the set-up command");
    assert_eq!(world.landed_files(), "README.md manifest");
}

#[test]
fn copied_files_are_there_never_land_and_are_masked() {
    let world = World::new();
    world.write(".env", "API_KEY=\"s3cret-value\"\r\nPORT=3000\r\n");
    world.write("certs/dev.pem", "a-line-of-a-private-key\n");
    world.set("afk.copy", json!([".env*", "certs/", "absent"]));
    world.check("cat .env certs/dev.pem; test ! -e bad");
    world.agent(
        r#"cat .env certs/dev.pem; case $round in
        1) git add -f .env; git commit -qm Leak; git rm -q --cached .env; put work x ;;
        2) git reset -q main; touch bad; git add -A; git commit -qm Work ;;
        3) git rm -q bad; git commit -qm Mend ;;
        esac; finish"#,
    );
    world.add("One");
    let run = world.run().exits(0).says("`absent` in `afk.copy` matches nothing");
    assert_has(&world.note("prompt-1-2"), ".env is listed in `afk.copy`, and was committed");
    assert_eq!(world.origin("log --format= --name-only main -- .env certs"), "");
    let log = world.towpath(&["logs", "1"]).stdout;
    assert_has(&log, "API_KEY=\"[masked]\"\nPORT=3000");
    for text in [
        log,
        run.stderr,
        world.read(".red/tickets/1.done.md"),
        world.note("prompt-1-3"),
        world.sh("cat .git/towpath/ledger*"),
    ] {
        ["s3cret-value", "a-line-of-a-private-key"]
            .iter()
            .for_each(|secret| assert_lacks(&text, secret));
    }
    world.set("afk.copy", json!(["../home/.gitconfig"]));
    world.run().exits(2).says("is not a path within the checkout");
}

#[test]
fn what_the_agent_leaves_uncommitted_is_saved_here_and_never_pushed() {
    let world = World::new();
    world.agent("put work x; echo TOKEN=1 > .env; mkdir build; echo binary > build/out; finish");
    world.add("One");
    world.run().exits(0);
    assert_eq!(
        (world.saved("1", ".env").as_str(), world.saved("1", "build/out").as_str()),
        ("TOKEN=1", "binary")
    );
    assert_has(
        &world.read(".red/tickets/1.done.md"),
        "Not committed, so not landed: .env, build/out",
    );
    assert_eq!(world.origin("log --all --format= --name-only | sort | xargs"), "README.md work");
    assert_eq!(world.origin("fsck --unreachable"), "");
}

#[test]
fn a_folder_beside_the_checkout_is_found_and_left_alone() {
    let world = World::new();
    world.write("../shared-lib/version", "7\n");
    world.commit(&[("deps.toml", "lib = { path = \"../shared-lib\" }\n")]);
    world.agent(r#"put version "$(cat ../shared-lib/version) $(basename "$PWD") $(git branch --show-current)"; finish"#);
    world.add("Use the lib!");
    world.run().exits(0);
    assert_eq!(world.origin("show main:version"), "7 project afk/1-use-the-lib");
    assert_eq!(world.read("../shared-lib/version"), "7\n");
}

#[test]
fn workspaces_may_not_lie_inside_the_checkout() {
    let mut world = World::new();
    world.sh("mv ../towpath .red/home");
    world.env.insert("TOWPATH_HOME", ".red/home".into());
    world.run().exits(2).says("inside the checkout");
}

#[test]
fn gates_are_set_up_afresh_for_the_commit_that_they_judge() {
    let world = World::new();
    world.commit(&[("source", "good\n"), (".gitignore", "/out\n")]);
    world.set("afk.setup", json!(["mkdir -p out config; cp source out/built; touch config/local; ! grep unbuildable source"]));
    world.check("grep good out/built && test ! -e out/patch");
    world.agent(
        r#"touch out/patch; case $round in
        1) put source wrong ;;
        2) put source unbuildable ;;
        3) echo 'good again' > source; touch config/app; git add -A; git commit -qm Mend ;;
        esac; finish"#,
    );
    world.add("One");
    world.run().exits(0);
    assert_has(&world.note("prompt-1-3"), "the set-up command");
    assert_eq!(world.origin("diff --name-only main^ main"), "config/app\nsource");
}

#[test]
fn a_setup_that_needs_a_newer_trunk_holds_up_only_the_old_issue() {
    let world = World::new();
    world.agent(r#"put "file-$id" "$round"; mark began; await later; finish"#);
    world.add("Old");
    let run = world.start(&["run"]);
    world.await_note("began");
    world.towpath(&["stop"]).exits(0);
    run.wait().exits(130);
    world.mark("later");
    world.commit(&[("setup.sh", "")]);
    world.set("afk.setup", json!(["sh setup.sh"]));
    world.add("New");
    world.run().exits(1);
    world.assert_issue("1", "parked", "old trunk commit");
    world.towpath(&["requeue", "1"]).exits(0);
    world.run().exits(0);
    assert_eq!(world.landed_files(), "README.md file-1 file-2 setup.sh");
}

/// Runs a script in which `$0` is towpath, and temporary files have 4 MiB.
fn with_small_disk(world: &World, script: &str) -> Ran {
    world.set("afk.min_free_mb", json!(1));
    let script = format!(
        r#"export TMPDIR=$PWD/../small; mkdir "$TMPDIR"; mount -t tmpfs -o size=4m tmpfs "$TMPDIR"
        trap '"$0" daemon stop' EXIT; {script}"#
    );
    world.with_mounts(&script)
}

#[test]
fn a_change_that_fills_the_disk_itself_is_parked_and_the_rest_land() {
    let world = World::new();
    world.check(r#"[ ! -e file-1 ] || cat /dev/zero > "$TMPDIR/filler""#);
    world.add("Greedy");
    world.add("Modest");
    with_small_disk(&world, r#""$0" run"#).exits(1);
    world.assert_issue("1", "parked", "its own files filled the disk");
    assert_eq!(
        (world.starts().as_str(), world.landed_files().as_str()),
        ("1 2", "README.md file-2")
    );
}

#[test]
fn what_fails_on_a_full_disk_stops_the_run_and_costs_no_attempt() {
    let world = World::new();
    world.agent(r#"[ "$round" != 1 ] || cat /dev/zero > "$TMPDIR/../filler"; put code x; finish"#);
    world.check(r#"[ ! -e "$HOME/greedy" ] || cat /dev/zero > "$TMPDIR/../filler""#);
    world.set("afk.writable", json!(["~", world.top.join("small")]));
    world.add("Add a file");
    let script = r#"stops() {
            status=0; "$0" run 2> ../said || status=$?
            test "$status $(xargs < ~/starts)" = "2 $1"
            grep 'has only 0 MiB free' ../said
            "$0" doctor | grep 'has only 0 MiB free'
        }
        stops 1; stops 1
        rm "$TMPDIR/filler"; touch ~/greedy
        stops '1 1'
        rm "$TMPDIR/filler" ~/greedy
        "$0" run"#;
    with_small_disk(&world, script).exits(0);
    assert_eq!((world.starts().as_str(), world.landed_files().as_str()), ("1 1", "README.md code"));
    assert_lacks(&world.note("prompt-1-2"), "No space left");
}

#[test]
fn a_review_that_meets_a_full_disk_stops_the_run_and_costs_no_attempt() {
    let world = World::new();
    world.panel(&["tests"]);
    world.agent(
        r#"if [ "$id" != tests ]; then put code x; finish
        elif [ -e "$HOME/freed" ]; then verdict
        else touch "$TMPDIR/seated"; until [ -e "$HOME/filled" ]; do sleep 0.1; done; exit 1; fi"#,
    );
    world.add("Add a file");
    let script = r#""$0" run 2> ../said & run=$!
        until [ -n "$(find "$TMPDIR" -name seated)" ]; do kill -0 $run; sleep 0.1; done
        cat /dev/zero > "$TMPDIR/filler" || touch ~/filled
        status=0; wait $run || status=$?
        cat ../said; test $status = 2
        grep 'has only 0 MiB free' ../said
        rm "$TMPDIR/filler"; touch ~/freed
        "$0" run"#;
    with_small_disk(&world, script).exits(0).says("gate review: pass");
    assert_eq!((world.starts_of("1"), world.landed_files().as_str()), (1, "README.md code"));
}
