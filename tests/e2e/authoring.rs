//! From an empty folder to a plugin that runs.

use crate::examples::{blocks, example};
use crate::oci::installed_through_a_registry;
use crate::support::model::without_network;
use crate::support::{World, assert_has, assert_lacks, json};

/// Runs a test with every toolchain, and a network of its own for its registry.
fn as_author(test: impl FnOnce(World)) {
    let world = World::new().with_toolchains();
    without_network(|| test(world));
}

/// Runs the `sh` blocks of a tutorial. Its `console` blocks install what the tests already have.
fn follow_tutorial(world: &World, language: &str) {
    let blocks = blocks(&format!("docs/plugins/{language}.md"), "sh");
    assert_has(&world.sh(&format!("cd ..\n{}", blocks.concat())), "cases[3]");
    assert_has(
        &world.read(".red/towpath.lock"),
        &format!("no-todo.source = \"{}/shelf\"", world.top.display()),
    );
    world.assert_gate_blocks("no-todo", "FIXME");
    assert_has(&world.note("prompt-1-2"), "notes-1:1: finish this");
    installed_through_a_registry(&[world.top.join("no-todo/no-todo.wasm")])
        .assert_gate_blocks("no-todo", "FIXME");
}

#[test]
fn the_rust_tutorial() {
    as_author(|world| follow_tutorial(&world, "rust"));
}

#[test]
fn the_python_tutorial() {
    as_author(|world| follow_tutorial(&world, "python"));
}

#[test]
fn the_js_tutorial() {
    as_author(|world| {
        follow_tutorial(&world, "js");
        world.sh(r#"sed -i 's/^  judge.*/& console.log("judging"); if (base) throw new RangeError("my own words");/' ../no-todo/plugin.js"#);
        let report = world
            .towpath(&["plugin", "test", "../no-todo", "--json"])
            .exits(1)
            .says("RangeError: my own words")
            .json();
        assert_has(report["cases"][0]["log"][0].as_str().unwrap(), "judging");
    });
}

#[test]
fn the_c_tutorial() {
    as_author(|world| {
        follow_tutorial(&world, "c");
        world.sh(&example("plugins/using", "--require"));
        let publish = example("plugins/marketplaces", "yank").replace("1.2.0", "0.1.0");
        world.sh(&format!("mkdir ../own; cd ../own; cp -r ../no-todo .\n{publish}"));
        assert_has(&world.read("../own/shelf/index.json"), r#""yanked": true"#);
    });
}

#[test]
fn the_starters_of_every_other_kind_pass_their_cases_and_land_an_issue_together() {
    as_author(|world| {
        world.commit(&[("STYLE.md", "Be brief.\n"), ("migrations/1.sql", "")]);
        for kind in
            ["runner", "tracker", "workflow", "landing", "context", "setup", "tiers", "lifecycle"]
        {
            let folder = format!("../our-{kind}");
            world.towpath(&["plugin", "new", kind, &folder]).exits(0);
            world.towpath(&["plugin", "test", &folder]).exits(0);
            let installed =
                world.towpath(&["plugin", "install", &folder, "--yes", "--json"]).exits(0).json();
            for setting in installed[0]["to_use"].as_array().unwrap() {
                let (path, name) = setting
                    .as_str()
                    .unwrap()
                    .strip_prefix("plugins.")
                    .unwrap()
                    .split_once(": ")
                    .unwrap();
                world.set_plugin(path, json!(name));
            }
        }
        world.set_plugin("our-runner.argv", json!(["sh", world.home.join("agent.sh")]));
        world.towpath(&["setup", "--yes"]).exits(0).says("hold changes to migrations/");
        world.agent(r#"put runner "$RED_AFK_RUNNER"; finish"#);
        world.add("Greet");
        world.set_plugin("our-lifecycle.max_lines", json!(1));
        world
            .run()
            .exits(1)
            .says("(plain: nothing calls for more)")
            .says("its diff is over 1 lines");
        world.set_plugin("our-lifecycle.max_lines", json!(100));
        world.agent("finish");
        world.towpath(&["requeue", "1"]).exits(0);
        world.run().exits(0);
        assert_eq!(
            (world.origin("log -1 --format=%s main"), world.origin("show main:runner")),
            ("Greet (#1)".into(), "our-runner".into())
        );
        assert_has(&world.note("prompt-1-1"), "<house-style>\nBe brief.");
        assert_has(&world.read(".red/our-tracker/1.json"), "Closed");
        assert_lacks(&world.read(".red/our-tracker/1.json"), "## Result");

        let files =
            ["runner", "tracker"].map(|kind| world.top.join(format!("our-{kind}/our-{kind}.wasm")));
        let user = installed_through_a_registry(&files);
        user.set("tracker", json!("our-tracker"));
        user.set("afk.default_runner", json!("our-runner"));
        user.set_plugin("our-runner.argv", json!(["sh", user.home.join("agent.sh")]));
        user.agent(r#"put runner "$RED_AFK_RUNNER"; finish"#);
        user.add("Greet");
        user.run().exits(0);
        assert_eq!(user.origin("show main:runner"), "our-runner");
        assert_has(&user.read(".red/our-tracker/1.json"), "Closed");
    });
}

#[test]
fn the_forge_starter_lands_a_local_ticket_once_a_person_has_merged_it() {
    as_author(|world| {
        world.towpath(&["plugin", "new", "forge", "../our-forge"]).exits(0);
        world.towpath(&["plugin", "test", "../our-forge"]).exits(0);
        world.towpath(&["plugin", "install", "../our-forge", "--yes"]).exits(0).says("dev.forge");
        world.set("forge", json!("our-forge"));
        world.set("afk.merge.by", json!("person"));
        world.add("Greet");
        world.run().exits(0).says("waits for a person to merge it");
        world.assert_issue("1", "waiting", "a person to merge it");

        let (file, head) = (".red/our-forge/1.json", world.origin("rev-parse afk/1-greet"));
        world.write(file, &world.read(file).replacen('{', &format!(r#"{{"merged": "{head}","#), 1));
        world.run().exits(1).says("does not hold it");
        world.towpath(&["requeue", "1"]).exits(0);
        world.run().exits(0).says("2.json waits");

        let file = ".red/our-forge/2.json";
        world.write(file, &world.read(file).replacen('{', &format!(r#"{{"merged": "{head}","#), 1));
        world.origin(&format!("update-ref refs/heads/main {head}"));
        world.run().exits(0).says("landed");
        assert_eq!(
            (world.issue("1")["state"].clone(), world.starts()),
            (json!("closed"), "1".into())
        );
    });
}

/// Does what the first added line says.
const BY_HAND: &str = r#"
import os, socket, time
from wit_world import exports
from wit_world.exports.gate import Description, Scope
from wit_world.imports import repo
from wit_world.imports.verdicts import Failure, Verdict_Fail, Verdict_Pass

class Gate(exports.Gate):
    def describe(self, base):
        return Description(Scope.CHANGE, [])

    def judge(self, subject):
        path = repo.changes(subject.base, subject.head)[0].path
        line = repo.diff(subject.base, subject.head, path).added[0].text
        print("judging", path)
        if "TODO" in line:
            return Verdict_Fail(Failure("unfinished", [], None))
        return Verdict_Pass(repr(eval(line)) if path == "code" else "whole")
"#;

#[test]
fn a_component_built_by_other_means_is_packed_and_gets_an_empty_wasi() {
    as_author(|world| {
        world.write("../own/app.py", BY_HAND);
        world.write("../own/plugin.toml", "\u{feff}name = \"own\"\r\nversion = \"1.0.0\"\r\ndescription = \"\"\r\n[permissions]\r\nrepo = true\r\n");
        world.sh("cd ../own; towpath plugin wit; componentize-py -d wit -w plugin componentize app -o raw.wasm; towpath plugin pack raw.wasm");
        let cases = [
            ("1 / 0", "cannot-run", "ZeroDivisionError"),
            ("1 / 0", "cannot-run", "line 18, in judge"),
            ("os.listdir('/')", "cannot-run", "FileNotFoundError"),
            ("socket.socket()", "cannot-run", "PermissionError"),
            ("time.sleep(3600)", "cannot-run", "more than 10 s"),
            ("os.environ.get('HOME'), time.time()", "pass", "(None, 0.0)"),
        ];
        let case = |(code, verdict, words)| {
            format!(
                "[[case]]\nname = {code:?}\nchange = {{ code = {code:?} }}\nverdict = {verdict:?}\nmentions = {words:?}\n"
            )
        };
        world.write("../own/cases.toml", &cases.map(case).concat());
        let report =
            world.towpath(&["plugin", "test", "../own/own.wasm", "--json"]).exits(0).json();
        assert_eq!(report["cases"][5]["log"], json!(["judging code"]));

        world.market("../shelf");
        world.towpath(&["plugin", "publish", "../own/own.wasm", "--market", "shelf"]).exits(0);
        world.install("own");
        world.assert_gate_blocks("own", "TODO");
        installed_through_a_registry(&[world.top.join("own/own.wasm")])
            .assert_gate_blocks("own", "TODO");
    });
}

#[test]
fn an_edit_is_rebuilt_and_reinstalled_by_one_command_that_asks_only_for_more() {
    let world = World::new();
    world.towpath(&["plugin", "new", "gate", "../mine", "--lang", "c"]).exits(0);
    world.install("../mine");
    world.sh("sed -i 's/\"TODO\"/\"XXX\"/' ../mine/gate.c");
    world.towpath(&["plugin", "install", "../mine"]).exits(0);
    world.assert_gate_blocks("mine", "XXX");
    world.towpath(&["plugin", "test", "../mine"]).exits(1).says("expected fail, and got pass");

    world.sh("sed -i 's/^repo = true/&\\nclock = true/' ../mine/plugin.toml");
    world.assert_refused(
        &["plugin", "install", "../mine"],
        "Beyond what you allowed 0.1.0, it may:\n  - read the time\nerror",
    );
    world.sh("sed -i 's/^#include <string.h>/&\\n#include <assert.h>/; s/^  towpath_repo_repo_list_change_t changes;/&assert(!\"reached\");/' ../mine/gate.c");
    world.towpath(&["plugin", "test", "../mine"]).exits(1).says("Assertion failed");
    world.sh("echo 'not C' >> ../mine/gate.c");
    world.assert_refused(&["plugin", "install", "../mine", "--yes"], "gate.c:");
}

#[test]
fn a_command_of_the_authors_own_builds_any_language() {
    let world = World::new();
    let made = world.gate_file("other", "0.0.1", "");
    let build = format!(
        "[build]\nexports = [\"gate\"]\ncommand = [\"cp\", \"{made}\", \"raw.wasm\"]\ncomponent = \"raw.wasm\"\n"
    );
    world.write("../own/plugin.toml", &format!("name = \"own\"\nversion = \"1.0.0\"\ndescription = \"\"\npermissions.repo = true\n{build}"));
    world.sh("mv ../own .");
    world.install("./own");
    assert_eq!(world.version_of("own"), "1.0.0");
    world.sh("rm own/own.wasm");
    world
        .colleague()
        .assert_refused(&["plugin", "sync", "--yes"], "`towpath plugin install ./own`");
}

#[test]
fn a_missing_toolchain_or_a_bad_project_gets_the_way_forward() {
    let mut world = World::empty();
    world.limit_path_to("sh git");
    let mut errors = Vec::new();
    for language in ["rust", "python", "js", "c"] {
        world.towpath(&["plugin", "new", "gate", language, "--lang", language]).exits(0);
        errors.push(world.towpath(&["plugin", "build", language]).exits(2).stderr);
    }
    world.write(
        "c/plugin.toml",
        &world.read("c/plugin.toml").replace("repo = true", "repos = true"),
    );
    let commands = [
        "new gate c",
        "new gate My_Gate",
        "new gate feedback",
        "new runner mine --lang js",
        "build .",
        "build c",
    ];
    errors.extend(commands.map(|command| {
        world.towpath(&[vec!["plugin"], command.split(' ').collect()].concat()).exits(2).stderr
    }));
    insta::assert_snapshot!(errors.join("\n"));
}

#[test]
fn cases_that_could_not_fail_are_refused() {
    let world = World::empty();
    let gate = world.gate_file("no-todo", "1.0.0", "");
    let cases = [
        ("", "has no `[[case]]`"),
        ("[[case]]\nname = 'a'", "it needs a `verdict`"),
        ("[[case]]\nname = 'a'\nverdict = 'pass'\nmention = 'x'", "line 4"),
        (
            "[[case]]\nname = 'a'\nverdict = 'pass'\nsettings = { no-todo.typo = 1 }",
            "is not a known key",
        ),
        (
            "[[case]]\nname = 'a'\nverdict = 'pass'\nbase = { '../outside' = '' }",
            "not a path within",
        ),
    ];
    for (text, words) in cases {
        world.write("../cases.toml", text);
        world.towpath(&["plugin", "test", &gate]).exits(2).says(words);
    }
}
