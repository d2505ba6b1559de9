use serde_json::Value;

use crate::support::{World, assert_has, json};

#[track_caller]
fn spec(world: &World, arguments: &[&str]) -> Value {
    world.towpath(&[&["spec"], arguments, &["--json"]].concat()).exits(0).json()
}

fn new(world: &World, label: &str, more: &[&str]) -> String {
    spec(world, &[&["new", label, "--goal", "It greets: \"hello\" #1"], more].concat())["specs"][0]
        ["id"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn publish(world: &World) {
    world.sh(
        "git add -A -- . ':!.red/config.yaml' ':!.red/tickets'; git commit -qm Specs; git push -q",
    );
}

#[test]
fn specs_are_minted_named_and_moved_in_order() {
    let world = World::new();
    let (before, first) = (world.sh("date -u +%F-"), new(&world, "Greeting plain_text", &[]));
    assert!([before, world.sh("date -u +%F-")].iter().any(|day| first.starts_with(day)), "{first}");
    assert!(first.len() == 15 && first[11..].chars().all(|c| c.is_ascii_hexdigit()));
    let series = spec(
        &world,
        &[
            "new",
            "greeting-colour",
            "--goal",
            "It is red",
            "--series",
            "2",
            "--requires",
            &first[11..],
        ],
    );
    let second = series["specs"][0]["id"].as_str().unwrap();
    assert_eq!(
        (&second[15..], &series["specs"][1]["id"]),
        ("a", &json!(format!("{}b", &second[..15])))
    );

    world
        .towpath(&["spec", "new", "greeting", "--goal", "Hello"])
        .exits(2)
        .says("not 2 to 5 lower-case words");
    world
        .towpath(&["spec", "new", "a-b", "--goal", &"x".repeat(201)])
        .exits(2)
        .says("this has 201");
    world.towpath(&["spec", "start", "greeting-colour"]).exits(2).says("give its whole id");
    world
        .towpath(&["spec", "start", second])
        .exits(2)
        .says(&format!("requires {first}, which is not done"));
    spec(&world, &["start", "greeting-plain-text"]);
    assert_eq!(spec(&world, &["list", "--state", "active"])[0]["goal"], "It greets: \"hello\" #1");
    spec(&world, &["done", &first]);
    spec(&world, &["start", second]);
    world.sh(&format!("test -f .red/specs/done/{first}-greeting-plain-text.yaml; test -f .red/decisions/{first}.yaml"));
    assert_eq!(spec(&world, &["check"]), json!({ "checked": 3, "problems": [] }));
}

const OLD: &str = ".agentsmith/specs/done/p0131c-pre-An old sentence.yaml";
const ACTIVE: &str = ".agentsmith/specs/active/2026-08-24-8a3f-account-search.yaml";
const CONTEXT: &str = ".agentsmith/contexts/default/context.yaml";

fn with_agent_smiths_tree() -> World {
    let world = World::new();
    world.write(OLD, "phase: p0131c-pre\n");
    world.write(ACTIVE, "\u{feff}Spec: 2026-08-24-8a3f\r\ngoal: >\r\n  Accounts are\r\n  found.\r\n\r\nrequires: p0131c-pre\r\n");
    world.write(CONTEXT, &format!("state:\r\n  active:\r\n    - \"Search -> {ACTIVE}\"\r\n"));
    publish(&world);
    world
}

#[test]
fn an_agent_smith_tree_is_read_as_it_is_and_its_pointers_move() {
    let world = with_agent_smiths_tree();
    assert_eq!(spec(&world, &["list"])[0]["goal"], "Accounts are found.");
    assert_eq!(spec(&world, &["check"])["problems"], json!([]));
    spec(&world, &["done", "8a3f"]);
    assert_eq!(
        world.read(CONTEXT),
        format!(
            "state:\r\n  active:\r\n    - \"Search -> {}\"\r\n",
            ACTIVE.replace("active", "done")
        )
    );

    world.sh(&format!("printf '\\351' >> {CONTEXT}"));
    world.towpath(&["spec", "check"]).exits(1).says("context.yaml is not UTF-8");
    world.sh(&format!("git checkout -q {CONTEXT}"));
    let planned = |name: &str, text: &str| {
        world.write(&format!(".agentsmith/specs/planned/{name}.yaml"), text)
    };
    planned(
        "2026-09-01-aaaa-loop-one",
        "spec: 2026-09-01-aaaa\ngoal: A\nrequires: [2026-09-01-aaaa, 2026-01-01-ffff]",
    );
    planned("2026-09-01-bbbb-not-yaml", "goal: [");
    planned("2026-09-01-cccc-Label", "goal: C\nrequire: x\nsteps: [{ title: A, after: [b] }]");
    planned("notes", "");
    let problems =
        world.towpath(&["spec", "check", "--json"]).exits(1).json()["problems"].to_string();
    for part in [
        r#"context.yaml","line":3,"message":"it points to"#,
        "it requires itself",
        "`2026-01-01-ffff`, which is no spec",
        "it is not YAML: line",
        "the label `Label`",
        "lacks the line",
        "`require` has no effect; `requires` would",
        "step 1 comes after `b`",
        "starts with no id",
    ] {
        assert_has(&problems, part);
    }
}

#[test]
fn a_sliced_spec_closes_after_its_steps_and_moves_in_the_workspace() {
    let mut world = World::new();
    world.install_towpath();
    let id = new(
        &world,
        "greeting-two-ways",
        &["--step", "Say hello", "--step", "Say goodbye", "--done", "`test -e file-2` passes"],
    );
    publish(&world);
    let sliced = spec(&world, &["slice", &id]);
    assert_eq!(spec(&world, &["slice", &id]), sliced);
    world.assert_issue("3", "waiting", "waits for 1, 2");
    world.sh("sed -i 's/^steps:/&\\n  - Say nothing/' .red/specs/planned/*");
    world
        .towpath(&["spec", "slice", &id])
        .exits(2)
        .says("was filed with other issues")
        .says("close 1, 2, 3,");
    world.sh("git checkout -q .red/specs");
    world.agent(&format!(
        r#"case $id$round in
           12) towpath spec start {id}; ! towpath spec slice {id} ;;
           32) towpath spec done {id} ;;
           *) echo x > "file-$id" ;;
           esac; git add -A; git commit -qm Work; finish"#
    ));
    let before = world.primary();
    world.run().exits(0).says("gate done-when: pass: test -e file-2");
    assert_has(&world.note("prompt-1-2"), "which is still planned");
    assert_has(&world.note("prompt-3-2"), "is still active");
    assert_has(&world.landed_files(), &format!(".red/specs/done/{id}-greeting-two-ways.yaml"));
    assert_eq!((world.starts().as_str(), world.primary()), ("1 1 2 3 3", before));
}

#[test]
fn a_change_that_breaks_a_pointer_or_names_no_real_spec_does_not_land() {
    let world = with_agent_smiths_tree();
    world.set("reseed.afk.gate_budget", json!(0));
    world.agent(&format!(
        r#"case $id in
           1) git mv {ACTIVE} .agentsmith/specs/done; put .agentsmith/decisions/2026-08-24-8a3f.yaml 'decisions: []' ;;
           2) put file x; git commit -q --amend -m 'Do 2026-08-24-000f' ;;
           3) put p9999 x; put backup-2026-01-01-1200.log x ;;
           esac; finish"#
    ));
    ["Move it", "Invent one", "Unrelated"].iter().for_each(|title| world.add(title));
    world.run().exits(1);
    world.assert_issue("1", "parked", "context.yaml: it points to");
    world.assert_issue("2", "parked", "names the spec 2026-08-24-000f, which does not exist");
    world.assert_issue("3", "closed", "");
}

#[test]
fn a_commit_that_names_a_spec_is_denied_in_any_spelling_until_its_tree_has_passed() {
    let world = with_agent_smiths_tree();
    world.sh("echo .red > .git/info/exclude; mkdir sub; echo x > sub/code; git add sub");
    let allows = |command: &str| {
        let ran = world.towpath(&["guard", "explain", &command.replace("ID", "2026-08-24-8a3f")]);
        ran.code == Some(0) || ran.exits(1).says("spec-gate").code.is_none()
    };
    let spellings = [
        "git commit -m 'Search (ID)'",
        "git -c user.name=a -C sub commit -q -m Search --message=ID",
        "cd sub && /usr/bin/git commit -am \"spec/ID\"",
        "git commit -m \"$(cat <<'END'\nSearch\n\nID\nEND\n)\"",
        "git commit -F - <<END\nID\nEND",
        "git add -A && bash -c 'id=ID; env git commit -mDo-$id'",
        "git commit -F message.txt",
        "git commit -m Search --mess=ID",
        "git ci -m ID",
    ];
    assert_eq!(spellings.map(allows), [false; 9]);
    assert_eq!(
        [
            "git commit -m Typo",
            "echo git commit -m ID",
            "git log --grep ID",
            "git commit --dry-run -m ID"
        ]
        .map(allows),
        [true; 4]
    );

    let before = world.primary();
    world.towpath(&["gate", "run", "--staged"]).exits(0);
    assert_eq!(world.primary(), before);
    assert_eq!(spellings.map(allows), [true; 9]);

    world.write("bad", "");
    world.towpath(&["gate", "run", "--uncommitted"]).exits(1);
    let later = [
        "git commit -am ID",
        "git add . && git commit -m ID",
        "git add bad; git commit -m ID",
        "echo > README.md; git commit -am ID",
        "git commit -m ID bad",
        "towpath spec done ID && git commit -am ID",
    ];
    assert_eq!(later.map(allows), [true, false, false, false, false, false]);
}
