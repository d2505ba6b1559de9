//! Marketplaces in folders and in git: what they offer, and when they are not believed.

use crate::support::{World, assert_has, assert_lacks, json};

#[test]
fn adding_shows_the_key_and_pins_it_and_minisign_agrees() {
    let world = World::new();
    let made = world.towpath(&["market", "init", "../Our Shelf", "--json"]).exits(0).json();
    let key = made["key"].as_str().unwrap();
    world.sh(&format!(
        "minisign -Vm '../Our Shelf/index.json' -P {key}; test $(stat -c %a {}) = 600",
        made["secret_key_file"]
    ));
    world.towpath(&["market", "init", "../Our Shelf"]).exits(2).says("a marketplace already");
    world.towpath(&["market", "add", "../Our Shelf"]).exits(2).says(key).says("--yes");
    world.towpath(&["market", "add", "../Our Shelf", "--key", "RWQ0"]).exits(2).says("signature");
    world.towpath(&["market", "add", "../Our Shelf", "--key", key]).exits(0);
    assert_eq!(
        world.towpath(&["market", "list", "--json"]).json(),
        json!([{ "name": "our-shelf", "source": made["source"], "key": key }])
    );

    world.sh("rm -r '../Our Shelf'");
    world.towpath(&["market", "init", "../Our Shelf"]).exits(0);
    world.assert_refused(&["plugin", "search"], "does not have the signature");
    world
        .assert_refused(&["market", "add", "../Our Shelf", "--yes"], "does not have the signature");
    world.towpath(&["market", "remove", "our-shelf"]).exits(0);
    world.towpath(&["market", "add", "../Our Shelf", "--yes"]).exits(0);
}

#[test]
fn a_key_that_minisign_made_signs_and_no_other_may_publish() {
    let mut world = World::new();
    world.sh("printf 'words\\nwords\\n' | minisign -G -s ~/secret -p ~/public");
    let (secret, gate) =
        (world.home.join("secret").display().to_string(), world.gate_file("no-todo", "1.0.0", ""));
    world
        .towpath(&["market", "init", "../shelf", "--secret-key", &secret])
        .exits(2)
        .says("TOWPATH_KEY_PASSWORD");
    world.env.insert("TOWPATH_KEY_PASSWORD", "words".into());
    world.towpath(&["market", "init", "../shelf", "--secret-key", &secret]).exits(0);
    world.sh("minisign -Vm ../shelf/index.json -p ~/public");
    world
        .towpath(&["plugin", "publish", &gate, "--market", "../shelf"])
        .exits(2)
        .says("does not have its secret key");
}

#[test]
fn versions_resolve_by_semver_and_a_yanked_one_serves_only_old_locks() {
    let world = World::with_shelf();
    ["1.2.0", "1.10.0", "2.0.0", "3.0.0-rc.1"]
        .iter()
        .for_each(|version| world.publish("shelf", "no-todo", version, ""));
    assert_eq!(
        world.towpath(&["plugin", "search", "UNFINISHED", "gate", "--json"]).json()[0]["version"],
        "2.0.0"
    );
    assert_eq!(world.towpath(&["plugin", "search", "runner", "--json"]).json(), json!([]));
    world.assert_refused(
        &["plugin", "install", "no-todo@^4", "--yes"],
        "no version of `no-todo` fits `^4`; shelf has 3.0.0-rc.1, 2.0.0",
    );
    world.install("no-todo@1.2.0");
    assert_eq!(world.version_of("no-todo"), "1.2.0");
    world.install("no-todo@^1");
    world.towpath(&["plugin", "update"]).exits(0);
    assert_eq!(world.version_of("no-todo"), "1.10.0");

    world.towpath(&["plugin", "yank", "no-todo@1.10.0", "--market", "shelf"]).exits(0);
    world.colleague().towpath(&["plugin", "sync", "--yes"]).exits(0).says("has been yanked");
    world.assert_refused(&["plugin", "install", "no-todo@1.10.0", "--yes"], "1.10.0 (yanked)");
    world.towpath(&["plugin", "update", "no-todo"]).exits(0);
    assert_eq!(world.version_of("no-todo"), "1.2.0");
    world.set_plugin("no-todo.version", json!("^2"));
    world.run().exits(2).says("towpath plugin update no-todo");
    world.towpath(&["plugin", "update"]).exits(0);
    assert_eq!(world.version_of("no-todo"), "2.0.0");
    world.install("no-todo@3.0.0-rc.1");
    world.sh("sed -i /version:/d .red/config.yaml");
    world.towpath(&["plugin", "update"]).exits(0);
    assert_eq!(world.version_of("no-todo"), "3.0.0-rc.1");
}

#[test]
fn a_published_version_never_changes() {
    let world = World::with_shelf();
    let before = world.read("../shelf/index.json");
    world.publish("shelf", "no-todo", "1.0.0", "");
    for version in ["1.0.0", "1.0.0+again"] {
        let other = world.gate_file("no-todo", version, "clock = true");
        world
            .towpath(&["plugin", "publish", &other, "--market", "shelf"])
            .exits(2)
            .says("raise its `version`");
    }
    assert_eq!(world.read("../shelf/index.json"), before);
}

#[test]
fn a_wrong_digest_or_signature_and_an_old_index_are_refused() {
    let world = World::with_shelf();
    let install = ["plugin", "install", "no-todo", "--yes"];
    world.sh("cp -a ../shelf ../old");
    world.publish("shelf", "no-todo", "1.0.1", "");
    world.sh("cp -a ../shelf ../good");
    let damage = [
        (
            "printf x | dd of=../shelf/plugins/no-todo/1.0.1.wasm bs=1 seek=900 conv=notrunc",
            "does not have the digest",
        ),
        ("echo more >> ../shelf/plugins/no-todo/1.0.1.wasm", "does not have the digest"),
        ("truncate -s 100 ../shelf/plugins/no-todo/1.0.1.wasm", "cut short"),
        ("sed -i s/Finds/Hides/ ../shelf/index.json", "does not have the signature"),
        ("echo nonsense > ../shelf/index.json.minisig", "does not have the signature"),
        ("rm ../shelf/index.json.minisig", "has no index.json.minisig"),
        ("cp ../old/index* ../shelf", "older than number 3"),
    ];
    for (lines, words) in damage {
        world.sh(&format!("cp -a ../good/. ../shelf; {lines}"));
        world.assert_refused(&install, words);
    }
    world.sh("cp -a ../good/. ../shelf");
    world.set("limits.component_bytes", json!(1000));
    world.assert_refused(&install, "larger than 1000 bytes");
}

#[test]
fn a_name_in_two_marketplaces_lists_both_and_one_that_is_down_is_no_empty_one() {
    let world = World::with_shelf();
    world.market("../other");
    world.publish("other", "no-todo", "9.0.0", "");
    let both = format!("other/no-todo ({0}/other), shelf/no-todo ({0}/shelf)", world.top.display());
    world.assert_refused(&["plugin", "install", "no-todo", "--yes"], &both);
    world.install("shelf/no-todo");
    world.towpath(&["plugin", "update"]).exits(0);
    assert_eq!(world.version_of("no-todo"), "1.0.0");
    world.assert_refused(&["plugin", "install", "other/no-todo"], "It may:");

    world.sh("mv ../other ../gone");
    world.assert_refused(&["plugin", "install", "no-todo", "--yes"], "has no index.json");
}

#[test]
fn an_update_asks_again_only_for_more_and_shows_the_difference() {
    let world = World::with_shelf();
    world.assert_refused(
        &["plugin", "install", "no-todo"],
        "It may:\n  - act as: gate\n  - read this repository's commits\n",
    );
    world.install("no-todo");
    world.publish("shelf", "no-todo", "1.1.0", "");
    world.towpath(&["plugin", "update"]).exits(0);
    let more = "http.hosts = [\"example.org\"]\n[settings.\"dev.afk.env\"]\ntype = \"variables\"\ndescription = \"\"";
    world.publish("shelf", "no-todo", "1.2.0", more);
    let difference = "Beyond what you allowed 1.1.0, it may:\n  - send what it can read to example.org\n  - read settings besides its own: dev.afk.env\nerror";
    world.assert_refused(&["plugin", "update"], difference);
    world.towpath(&["plugin", "update", "--yes"]).exits(0);
    assert_has(&world.read(".red/towpath.lock"), "http.hosts example.org");
}

#[test]
fn a_marketplace_in_git_survives_a_change_of_line_ends() {
    let world = World::new();
    world.towpath(&["market", "init", "../shelf"]).exits(0);
    world.publish("../shelf", "no-todo", "1.0.0", "");
    world.sh("cd ../shelf; git init -q; git add -A; git commit -qm Publish; git clone -q --bare . ../shelf.git; git config --global core.autocrlf true");
    world
        .towpath(&["market", "add", &format!("file://{}/shelf.git", world.top.display()), "--yes"])
        .exits(0);
    world.install("no-todo");
    world.colleague().towpath(&["plugin", "sync", "--yes"]).exits(0);
    world
        .towpath(&["plugin", "publish", "../no-todo.wasm", "--market", "shelf"])
        .exits(2)
        .says("then push or upload");
}

#[test]
fn a_marketplace_or_a_file_inside_the_checkout_is_pinned_by_its_relative_path() {
    let world = World::new();
    world.market("tools/shelf");
    world.publish("shelf", "no-todo", "1.0.0", "");
    world.install("no-todo");
    world.sh(&format!("cp {} tools", world.gate_file("kept", "1.0.0", "")));
    world.install("tools/kept.wasm");
    assert_lacks(&world.read(".red/towpath.lock"), world.top.to_str().unwrap());
    let colleague = world.colleague();
    world.sh("rm -r tools");
    colleague.towpath(&["plugin", "sync", "--yes"]).exits(0);
    colleague.assert_gate_blocks("kept", "TODO");
}
