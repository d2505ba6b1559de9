//! What a user stored with a release opens whole.

use std::sync::Once;

use rustix::process::Signal;

use super::{frozen, is_freezing};
use crate::support::{World, assert_has, json};

/// Issue 1 has landed, 2 is parked with work, 3 was interrupted in a round, and 4 waits for 2.
fn freeze() {
    let mut world = World::with_shelf();
    world.install_towpath();
    world.install("no-todo");
    world.agent(
        r#"spend 0.25 1000; put "file-$id" x; case $id in
        2) echo unsaved > notes; echo 'Which colour?'; echo '<promise>BLOCKED</promise>' ;;
        3) mark began; await never ;;
        *) finish ;; esac"#,
    );
    world.sh(r#"towpath memory init; towpath memory store "Handlers are listed in routes.txt."
        towpath brain init; towpath brain capture "We chose Postgres." --kind decision
        for folder in memory/notes brain/artifacts; do
            printf -- '---\ntitle: Hub\nissue: 1\nsource: manual\ncommit: 0000000\nlinks: [spoke, gone]\nfiles: [README.md]\n---\nHandlers use Postgres.' > .red/$folder/hub.md
            echo Aside. > .red/$folder/spoke.md
        done
        towpath brain link spoke hub --relation supports; towpath memory confirm spoke
        towpath spec new "api empty names" --goal "POST /users refuses an empty name." --step Validate
        for title in One Two Three; do towpath issue add $title; done; towpath issue add Four --after 2"#);
    let run = world.start(&["run"]);
    world.await_note("began");
    run.signal(Signal::INT);
    run.wait().exits(130);
    world.sh(&format!(
        r#"towpath steer 3 "Use tabs."; towpath daemon stop; cd ..
        tar -cJf '{}' --owner 0 --group 0 --exclude '*.sample' project origin.git \
            towpath/daemon-v1/events.toonl towpath/store-v1 towpath/grants-v1"#,
        frozen("stored.tar.xz").display()
    ));
}

/// Its lock pins the release's own bundles.
fn pinned() -> World {
    static FROZEN: Once = Once::new();
    FROZEN.call_once(|| is_freezing().then(freeze).unwrap_or_default());
    let world = World::empty();
    world.sh(&format!("tar -xJf '{}' -C .. --no-same-owner", frozen("stored.tar.xz").display()));
    world.set("afk.runners.command.argv", json!(["sh", world.home.join("agent.sh")]));
    world.agent(r#"echo "$id" > "more-$id"; git add -A; git commit -qm More; finish"#);
    world
}

/// With this build's bundles in their place.
pub fn upgraded() -> World {
    let world = pinned();
    world.towpath(&["plugin", "update", "dev", "memory", "brain", "--yes"]).exits(0);
    world
}

#[test]
fn it_opens_whole_and_the_plugins_of_its_release_finish_its_work() {
    finish(&pinned());
}

#[test]
fn it_opens_whole_and_the_plugins_of_this_build_finish_its_work() {
    finish(&upgraded());
}

fn finish(world: &World) {
    world.assert_issue("1", "closed", "");
    world.assert_issue("2", "parked", "Which colour?");
    world.assert_issue("4", "waiting", "2");
    let status = world.towpath(&["status", "--json"]).exits(0).json();
    assert!(
        status.as_array().unwrap().iter().map(|row| &row["cost_usd"]).eq([&json!(0.25); 3]),
        "{status}"
    );
    assert_eq!(world.events("worker-birth").len(), 3);
    assert_eq!(world.version_of("no-todo"), "1.0.0");
    world.towpath(&["memory", "recall", "handlers"]).exits(0).says("routes.txt");
    world.towpath(&["brain", "search", "postgres"]).exits(0).says("We chose Postgres");
    world.towpath(&["spec", "list"]).exits(0).says("api-empty-names");

    world.towpath(&["requeue", "2", "--guidance", "Blue."]).exits(0);
    world.run().exits(0).says("gate no-todo: pass");
    assert_has(&world.note("prompt-3-1"), "Use tabs.");
    assert_eq!(world.landed_files(), "README.md file-1 file-2 file-3 more-2 more-3 more-4 notes");
}
