//! Warm workspaces.

use crate::support::{World, assert_has, assert_lacks, json};

const SLOTS: &str = "../towpath/workspaces*/*/.pool/slots";

fn pooled() -> World {
    let world = World::new();
    world.commit(&[
        (".gitignore", "node_modules/\n/build/\n/out/\n.env\n*.log\n"),
        ("src/same", "same\n"),
        ("src/edited", "old\n"),
        ("src/target/code", ""),
    ]);
    world.set("afk.worktree_pool.enabled", json!(true));
    world
}

#[test]
fn a_slot_keeps_dependencies_and_build_output_and_nothing_else_of_the_last_issue() {
    let world = pooled();
    world.write(".env", "KEY=first-secret\n");
    world.set("afk.copy", json!([".env"]));
    // Unconfined, it can leave a file beside its workspace too.
    world.set("afk.sandbox", json!("none"));
    world.agent(
        r#"pwd > ~/place-$id; ls -i src/same > ~/inode-$id
           if [ $id = 1 ]; then
               if [ $round = 1 ]; then
                   mkdir -p node_modules/dep build out empty/inside .git/hooks; echo kept > node_modules/dep/index.js
                   touch build/CACHEDIR.TAG; echo kept > build/object
                   git switch -qc PRIVATE; put src/committed PRIVATE; git switch -q -; git mv README.md README; git commit -qm Move
                   echo PRIVATE | tee untracked out/ignored src/target/a.log notes.log ../beside .git/hooks/post-merge >> src/edited
                   git update-index --assume-unchanged src/edited; git config alias.x PRIVATE
               fi
               finish; exit
           fi
           cd ..; { grep -rl -e PRIVATE -e first-secret . || true; find . -name empty -o -name PRIVATE; } > ~/leaks; cd "$RED_AFK_WORKSPACE"
           { git status --porcelain; git for-each-ref | grep PRIVATE || true; } >> ~/leaks
           cat node_modules/dep/index.js build/object src/edited README .env > ~/found
           put file x; finish"#,
    );
    world.add("One");
    world.run().exits(0);
    assert_eq!(world.sh(&format!("grep -rl -e PRIVATE -e first-secret {SLOTS} || true")), "");
    assert_has(&world.sh("git for-each-ref --format='%(refname):untracked' refs/towpath/issues/1/saved | git cat-file --batch"), "PRIVATE");

    world.write(".env", "KEY=second-secret\n");
    world.add("Two");
    world.run().exits(0);
    assert_eq!(world.note("leaks"), "");
    assert_eq!(world.note("found"), "kept\nkept\nold\nhello\nKEY=second-secret");
    assert_eq!(
        [world.note("place-1"), world.note("inode-1")],
        [world.note("place-2"), world.note("inode-2")]
    );
    assert_eq!(world.landed_files(), ".gitignore README file src/edited src/same src/target/code");
}

#[test]
fn a_build_sees_what_the_trunk_changed_and_nothing_of_a_change_that_never_landed() {
    let world = pooled();
    let rules = "test: build/value\n\tcmp value build/value\nbuild/value: value\n\tmkdir -p build; touch build/CACHEDIR.TAG; cp value $@\n";
    world.commit(&[("value", "first\n"), ("Makefile", rules)]);
    world.set("afk.backpressure", json!([]));
    world.agent(
        r#"echo "$id $(cat build/value)" >> ~/inherited
           if [ $id = 3 ]; then put value private; make; echo '<promise>BLOCKED</promise>'; else put "file-$id" x; finish; fi"#,
    );
    world.add("One");
    world.run().exits(0);
    world.commit(&[("value", "second\n")]);
    ["Two", "Three"].iter().for_each(|title| world.add(title));
    world.run().exits(1);
    world.towpath(&["issue", "close", "3"]).exits(0);
    world.add("Four");
    world.run().exits(0);
    assert_eq!(world.note("inherited"), "1 \n2 first\n3 second\n4");
}

#[test]
fn a_parked_issue_keeps_its_slot_and_only_so_many_free_ones_are_kept() {
    let world = pooled();
    world.set("afk.worktree_pool.max_size", json!(2));
    world.agent(
        r#"if [ $id$round = 11 ]; then echo mine > notes.log; echo '<promise>BLOCKED</promise>'; exit; fi
           if [ $id = 1 ]; then cp notes.log ~/notes; else mark "in-$id"; for other in 2 3 4 5; do await "in-$other"; done; fi
           put "file-$id" "$PWD"; finish"#,
    );
    (0..5).for_each(|_| world.add("One"));
    world.towpath(&["run", "--workers", "4"]).exits(1);
    let slots = || world.sh(&format!("ls {SLOTS} | wc -l"));
    assert_eq!(slots(), "3");
    assert_lacks(
        &world.origin("grep -h slots main"),
        world.issue("1")["workspace"].as_str().unwrap(),
    );

    world.set("afk.worktree_pool.enabled", json!(false));
    world.towpath(&["requeue", "1"]).exits(0);
    world.run().exits(0);
    assert_eq!((world.note("notes"), slots()), ("mine".into(), "0".into()));
}

#[test]
fn a_slot_that_is_damaged_or_whose_ignores_have_changed_still_serves() {
    let world = pooled();
    world.set("afk.setup", json!(["mkdir -p .venv; touch .venv/made-$RED_AFK_ISSUE"]));
    world.agent(r#"ls build .venv > ~/found-$id 2>&1 || true; mkdir -p build; [ $id != 1 ] || touch build/CACHEDIR.TAG; echo x > "file-$id"; git add -A; git commit -qm Work; finish"#);
    world.add("One");
    world.run().exits(0);
    world.commit(&[(".gitignore", "")]);
    world.add("Two");
    world.run().exits(0);
    assert_has(&world.note("found-2"), "made-1");
    assert_lacks(&(world.note("found-2") + &world.landed_files()), "CACHEDIR");
    assert_lacks(&world.landed_files(), ".venv");

    world.sh(&format!(
        "for index in {SLOTS}/0/.towpath/index; do test -s $index; echo damaged > $index; done"
    ));
    world.add("Three");
    world.run().exits(0);
}

#[test]
fn submodules_are_checked_out_afresh_in_a_slot() {
    let world = pooled();
    world.sh(
        "git init -q -b main ../lib; echo code > ../lib/code; git -C ../lib add .; git -C ../lib commit -qm Lib
         git -c protocol.file.allow=always submodule add -q ../lib vendor/lib",
    );
    world.commit(&[]);
    world.check("test -e vendor/lib/code");
    world.agent(r#"ls vendor/lib > ~/found; pwd >> ~/places; put "file-$id" x; touch vendor/lib/stray; finish"#);
    ["One", "Two"].iter().for_each(|title| world.add(title));
    world.run().exits(0);
    assert_eq!(
        (world.note("found"), world.sh("sort -u ~/places | wc -l")),
        ("code".into(), "1".into())
    );
}
