//! The lock, the config beside it, and the store that serves them.

use crate::support::{World, assert_has, assert_lacks, json};

const LOCK: &str = ".red/towpath.lock";
const CONFIG: &str = ".red/config.yaml";

#[test]
fn a_second_home_runs_nothing_until_sync_gets_the_same_plugins_from_the_lock_alone() {
    let world = World::with_shelf();
    world.install("no-todo");
    world.publish("shelf", "no-todo", "1.1.0", "");
    let colleague = world.colleague();
    colleague.write(".red/tickets/1.md", "# One\n");
    for command in [["run"].as_slice(), &["gate", "run"], &["setup", "--yes"]] {
        colleague.assert_refused(
            command,
            "`no-todo` 1.0.0 is pinned, and this user has not installed and approved it",
        );
    }
    colleague.assert_refused(&["plugin", "sync"], "It may:");
    let before = colleague.primary();
    colleague.towpath(&["plugin", "sync", "--yes"]).exits(0);
    assert_eq!(colleague.primary(), before);
    let shown = |world: &World| world.towpath(&["plugin", "show", "no-todo", "--json"]).json();
    assert_eq!(shown(&colleague), shown(&world));
    world.sh("rm -r ../shelf");
    colleague.sh("rm .red/tickets/1.md");
    colleague.assert_gate_blocks("no-todo", "TODO");
}

#[test]
fn install_and_remove_keep_the_configs_comments_and_order() {
    let world = World::with_shelf();
    let mine = "# Ours.\r\nplugins:\r\n  dev:\r\n    enabled: true # on\r\n    gates:\r\n      # First.\r\n      - protected-paths\r\n      - commands # slow\r\n    trunk: main\r\n\r\n# Theirs.\r\nother: 1\r\n";
    world.write(CONFIG, mine);
    world.install("no-todo@1");
    let listed = mine.replace("# slow\r\n", "# slow\r\n      - no-todo\r\n");
    assert_eq!(
        world.read(CONFIG),
        listed
            .replace("main\r\n", "main\r\n  no-todo:\r\n    enabled: true\r\n    version: ^1\r\n")
    );
    world.towpath(&["plugin", "remove", "no-todo"]).exits(0);
    assert_eq!(world.read(CONFIG), mine);
    assert_lacks(&world.read(LOCK), "no-todo");
    world.assert_refused(&["plugin", "remove", "brief"], "part of the bundle `dev`");
    world.assert_refused(&["plugin", "remove", "brain"], "`brain` is not pinned");
}

#[test]
fn check_proves_that_a_policy_is_pinned_and_on_with_or_without_the_store() {
    let world = World::with_shelf();
    world.install("no-todo");
    for world in [world.colleague(), world] {
        let check = || {
            world.towpath(&[
                "plugin",
                "sync",
                "--check",
                "--require",
                "no-todo",
                "--require",
                "protected-paths",
            ])
        };
        let (config, lock) = (world.read(CONFIG), world.read(LOCK));
        check().exits(0);
        let changes = [
            ("no-todo.enabled", json!(false), "`plugins.no-todo.enabled` is not true"),
            ("no-todo.version", json!("^2"), "must be ^2"),
            (
                "dev.gates",
                json!(["protected-paths"]),
                "`plugins.dev.gates` does not have `no-todo`",
            ),
            ("dev.gates", json!(["no-todo"]), "does not have `gate-protected-paths`"),
            ("dev.enabled", json!(false), "nothing runs"),
        ];
        for (path, value, words) in changes {
            world.set_plugin(path, value);
            check().exits(1).says(words);
            world.write(CONFIG, &config);
        }
        if !world.store().is_empty() {
            world.set("gates", json!(["commands"]));
            world.run().exits(0).says("gate `no-todo` is enabled, and does not run");
            world.write(CONFIG, &config);
        }
        world.write(
            LOCK,
            &lock
                .lines()
                .filter(|line| !line.starts_with("no-todo."))
                .collect::<Vec<_>>()
                .join("\n"),
        );
        check().exits(1).says("does not pin it");
        world.run().exits(2).says("`no-todo` is enabled, and .red/towpath.lock does not pin it");
    }
}

#[test]
fn branches_that_pin_different_plugins_merge_and_those_that_pin_the_same_one_say_so() {
    let world = World::with_shelf();
    world.publish("shelf", "no-fixme", "1.0.0", "");
    world.publish("shelf", "no-todo", "1.1.0", "");
    world.towpath(&["setup", "--yes"]).exits(0);
    world.sh("git add .red; git commit -qm Adopt");
    for (branch, what) in
        [("one", "no-todo@1.0.0"), ("two", "no-fixme"), ("three", "no-todo@1.1.0")]
    {
        world.sh(&format!("git switch -qc {branch} main"));
        world.install(what);
        world.sh("git checkout -q .red/config.yaml; git commit -qam Pin");
    }
    world.sh("git switch -q one; git merge -q --no-edit two");
    assert_eq!([world.version_of("no-todo"), world.version_of("no-fixme")], ["1.0.0", "1.0.0"]);
    world.publish("shelf", "no-fixme", "2.0.0", "clock = true");
    world.sh("git switch -qc four two");
    world.install("no-fixme");
    world.sh("git checkout -q .red/config.yaml; git commit -qam Update; git switch -q one; git merge -q --no-edit four");
    assert_eq!([world.version_of("no-todo"), world.version_of("no-fixme")], ["1.0.0", "2.0.0"]);
    world.sh("git merge -q --no-edit three");
    world.assert_refused(&["plugin", "sync"], "pins `no-todo` twice");
}

#[test]
fn a_lock_that_is_damaged_untrue_or_newer_is_never_rewritten() {
    let world = World::with_shelf();
    world.install("no-todo");
    let (lock, other) = (world.read(LOCK), world.gate_file("other", "1.0.0", ""));
    let install = ["plugin", "install", &other, "--yes"];
    let cases = [
        (format!("{lock}<<<<<<< HEAD\n=======\n>>>>>>> theirs\n"), "conflict markers on line"),
        (lock[..lock.len() - 10].to_owned(), "is damaged: line"),
        (
            lock.replace("no-todo.digest = \"sha256:", "no-todo.digest = \"sha256:x"),
            "not a SHA-256 digest",
        ),
        (lock.replace("version = 1\n", "version = 2\n"), "this one may not read it"),
        (
            lock.replace("version = 1\n", "version = 1\nrevision = 7\n") + "no-todo.new-key = 1\n",
            "this one may not change it",
        ),
    ];
    for (text, words) in &cases {
        world.write(LOCK, text);
        for command in [install.as_slice(), &["plugin", "update"], &["plugin", "remove", "no-todo"]]
        {
            world.assert_refused(command, words);
        }
    }
    world.run().exits(0);
    world.write(LOCK, &format!("\u{feff}{}", lock.replace('\n', "\r\n")));
    world.run().exits(0);

    let untrue = [
        (
            lock.replace("no-todo.permissions = [\"repo\"]", "no-todo.permissions = []"),
            "not true of the pinned code",
        ),
        (
            lock.replace("no-todo.exports = [\"gate\"]", "no-todo.exports = []"),
            "not true of the pinned code",
        ),
        (
            lock.replace("no-todo.host = \"0.1.0\"", "no-todo.host = \"7.0.0\""),
            "needs towpath 7.0.0",
        ),
    ];
    for (text, words) in &untrue {
        world.write(LOCK, text);
        world.assert_refused(&["run"], words);
        world.colleague().assert_refused(&["plugin", "sync", "--yes"], words);
    }
}

#[test]
fn a_marketplace_that_swaps_a_pinned_version_is_caught_by_the_lock() {
    let world = World::with_shelf();
    world.install("no-todo");
    let key = world.sh("rm -r ../shelf ../towpath/markets-v1/seen; ls ../towpath/keys-v1/*.key");
    world.towpath(&["market", "init", "../shelf", "--secret-key", &key]).exits(0);
    world.publish("shelf", "no-todo", "1.0.0", "# other bytes");
    world.colleague().assert_refused(
        &["plugin", "sync", "--yes"],
        "does not have the digest that .red/towpath.lock gives it",
    );
    world.assert_refused(&["plugin", "update"], "does not have the digest");
}

#[test]
fn a_damaged_store_is_named_and_sync_mends_it_without_asking() {
    let world = World::with_shelf();
    world.install("no-todo");
    world.sh(r#"rm ../towpath/compiled-v1; for file in $(grep -l 'Finds unfinished' ../towpath/store-v1/*/*.wasm); do echo x >> $file; done"#);
    world
        .run()
        .exits(2)
        .says("the stored copy of `no-todo` is damaged")
        .says("towpath plugin sync");
    world.towpath(&["plugin", "sync"]).exits(0);
    world.run().exits(0);
}

#[test]
fn installs_at_once_all_arrive() {
    let world = World::new();
    world.set("gates", json!(["commands"]));
    let files: Vec<String> =
        (1..=6).map(|number| world.gate_file(&format!("gate-n{number}"), "1.0.0", "")).collect();
    let installs: Vec<_> = files
        .iter()
        .chain(&files[..2])
        .map(|file| world.start(&["plugin", "install", file, "--yes"]))
        .collect();
    installs.into_iter().for_each(|install| _ = install.wait().exits(0));
    assert_eq!(
        world.towpath(&["gate", "run", "--json"]).exits(0).json()["gates"]
            .as_array()
            .unwrap()
            .len(),
        7
    );
}

#[test]
fn a_command_loads_no_installed_plugin_that_it_does_not_use() {
    let world = World::with_shelf();
    world.install("no-todo");
    assert_lacks(
        &world
            .towpath(&["issue", "list", "--verbose"])
            .exits(0)
            .says("loading plugin `workflow`")
            .stderr,
        "no-todo",
    );
}

#[test]
fn gc_frees_what_no_checkout_or_branch_pins() {
    let world = World::with_shelf();
    world.sh("rm ../towpath/compiled-v1");
    ["1.1.0", "1.2.0"].iter().for_each(|version| world.publish("shelf", "no-todo", version, ""));
    world.install("no-todo@1.0.0");
    world.sh("git switch -qc old; git add .red; git commit -qm Pin; git switch -q --detach");
    world.install("no-todo@1.1.0");
    world.install("no-todo@1.2.0");
    let (before, compiled) =
        (world.store(), || world.sh("ls ../towpath/compiled-v1/*.seal | wc -l"));
    assert_eq!(
        world.towpath(&["plugin", "gc", "--dry-run", "--json"]).exits(0).json()["removed"],
        1
    );
    assert_eq!((world.store(), compiled()), (before, "3".into()));
    world.sh("rm -r ../towpath/checkouts-v1");
    let freed = world.towpath(&["plugin", "gc", "--json"]).exits(0).json();
    assert_eq!((&freed["removed"], &freed["kept"], compiled()), (&json!(1), &json!(3), "2".into()));
    assert_eq!(world.version_of("no-todo"), "1.2.0");
    world.sh("git switch -qf old");
    assert_eq!(world.version_of("no-todo"), "1.0.0");

    world.agent("mark began; await collected; put work x; finish");
    world.add("One");
    let run = world.start(&["run"]);
    world.await_note("began");
    world.towpath(&["plugin", "gc"]).exits(2).says("is using the store");
    world.mark("collected");
    assert_has(&run.wait().exits(0).stderr, "gate no-todo: pass");
}

#[test]
fn a_lock_that_names_another_publisher_cannot_borrow_the_users_approval() {
    let world = World::with_shelf();
    world.install("no-todo");
    let key = |market: &str| {
        world.sh(&format!("sed -n 's/.*\"key\": \"\\(.*\\)\",/\\1/p' ../{market}/index.json"))
    };
    world.towpath(&["market", "init", "../stranger"]).exits(0);
    ["1.0.0", "1.1.0"]
        .iter()
        .for_each(|version| world.publish("../stranger", "no-todo", version, ""));
    world.write(
        LOCK,
        &world.read(LOCK).replace("/shelf", "/stranger").replace(&key("shelf"), &key("stranger")),
    );
    world.assert_refused(&["plugin", "update"], &format!("signed by {}\nIt may:", key("stranger")));
}

#[test]
fn a_policy_that_is_enabled_and_not_pinned_stops_the_run_however_it_is_spelled() {
    let world = World::new();
    world.install(&world.gate_file(
        "nosy",
        "1.0.0",
        "[settings.\"zed.level\"]\ntype = \"string\"\ndescription = \"\"",
    ));
    let config = world.read(CONFIG);
    for spelling in ["zed: { enabled: true }", "zed.enabled: true", "other: { Enabled: yes }"] {
        world.write(CONFIG, &format!("{config}  {spelling}\n"));
        world.run().exits(2).says("does not pin it");
    }
    world.write(CONFIG, &config);
    world.set("gates", json!(["nonesuch"]));
    world
        .towpath(&["plugin", "sync", "--check"])
        .exits(1)
        .says("there is no gate named `nonesuch`");
}
