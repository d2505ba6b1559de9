//! The `feedback` gate finds and runs each ecosystem's own checks.

use crate::support::{World, assert_has, json, tools};

/// The agent writes `wrong` to `file`, is shown `finding`, and writes `right`.
fn corrects(
    world: &World,
    files: &[(&str, &str)],
    file: &str,
    [wrong, finding, right]: [&str; 3],
    checks: &str,
) {
    world.commit(files);
    world.check("");
    world.write("../home/round-1", wrong);
    world.write("../home/round-2", right);
    world.agent(&format!(r#"put {file} "$(cat "$HOME/round-$round")"; finish"#));
    world.add("One");
    world.run().exits(0).says(&format!("gate feedback: pass: {checks}\n"));
    assert_has(&world.note("prompt-1-2"), finding);
    assert_eq!(world.origin("diff --name-only main^ main"), file);
}

#[test]
fn cargo() {
    let mut world = World::new();
    world.env.insert("RUSTUP_HOME", tools::rustup_home());
    let files = [
        ("Cargo.toml", "[package]\nname = \"sums\"\nedition = \"2021\"\n"),
        ("src/lib.rs", "pub fn two() -> u8 { 2 }\n"),
        ("tests/two.rs", "#[test]\nfn two_is_two() { assert_eq!(sums::two(), 2) }\n"),
        (".gitignore", "/target\n"),
    ];
    let story = ["pub fn two() -> u8 { 1 + 2 }", "two_is_two", "pub fn two() -> u8 { 1 + 1 }"];
    corrects(
        &world,
        &files,
        "src/lib.rs",
        story,
        "cargo build --workspace, cargo test --workspace --no-fail-fast",
    );
}

fn node(world: &World, manager: &str, lock: (&str, &str)) {
    let package = json!({ "name": "sums", "scripts": { "test": "node test.js", "lint": "node --check two.js" } }).to_string();
    let files = [
        ("package.json", package.as_str()),
        ("two.js", "module.exports = 2;\n"),
        ("test.js", "require('assert').equal(require('./two'), 2);\n"),
        lock,
    ];
    let story = ["module.exports = 1 + 2;", "3 == 2", "module.exports = 1 + 1;"];
    corrects(world, &files, "two.js", story, &format!("{manager} run lint, {manager} run test"));
}

#[test]
fn npm() {
    let world = World::new();
    world.write("../home/.npmrc", "update-notifier=false\n");
    node(&world, "npm", ("package-lock.json", "{}"));
}

#[test]
fn pnpm() {
    let mut world = World::new();
    world.put_on_path(&tools::npm_package("pnpm", "10.18.0").join("node_modules/.bin"));
    node(&world, "pnpm", ("pnpm-lock.yaml", "lockfileVersion: '9.0'\n"));
}

#[test]
fn yarn() {
    let mut world = World::new();
    world.put_on_path(&tools::npm_package("yarn", "1.22.22").join("node_modules/.bin"));
    node(&world, "yarn", ("yarn.lock", ""));
}

#[test]
fn python() {
    let files = [
        ("sums.py", "TWO = 2 + 0\n"),
        ("test_sums.py", "import sums\n\ndef test_two():\n    assert sums.TWO == 2\n"),
    ];
    corrects(
        &World::new(),
        &files,
        "sums.py",
        ["TWO = 1 + 2", "assert 3 == 2", "TWO = 1 + 1"],
        "python3 -m pytest",
    );
}

#[test]
fn go() {
    let mut world = World::new();
    world.env.insert("GOCACHE", format!("{}/go", env!("CARGO_TARGET_TMPDIR")).into());
    let files = [
        ("go.mod", "module sums\n\ngo 1.20\n"),
        ("sums.go", "package sums\n\nconst Two = 2\n"),
        (
            "sums_test.go",
            "package sums\n\nimport \"testing\"\n\nfunc TestTwo(t *testing.T) {\n\tif Two != 2 {\n\t\tt.Fail()\n\t}\n}\n",
        ),
    ];
    let story =
        ["package sums\nconst Two = 1 + 2", "FAIL: TestTwo", "package sums\nconst Two = 1 + 1"];
    corrects(&world, &files, "sums.go", story, "go build ./..., go vet ./..., go test ./...");
}

#[test]
fn make_and_a_change_cannot_drop_the_check_by_deleting_it() {
    let files = [("Makefile", "test:\n\ttrue\n")];
    corrects(
        &World::new(),
        &files,
        "Makefile",
        ["all:", "No rule to make target", "test:\n\ttest 1 = 1"],
        "make test",
    );
}

#[test]
fn a_missing_toolchain_cannot_run() {
    let mut world = World::new();
    world.commit(&[("go.mod", "module sums\n")]);
    world.limit_path_to("sh git grep cat mkdir dirname");
    world.add("One");
    world.run().exits(1);
    world.assert_issue("1", "parked", "`go` is not installed");
    assert_eq!(world.starts(), "1");
}

#[test]
fn python_tests_the_workspace_and_not_an_editable_install_of_the_primary_checkout() {
    let world = World::new();
    world.sh(r#"site=$(python3 -m site --user-site); mkdir -p "$site"; echo "$PWD/src" > "$site/sums.pth""#);
    let files = [
        ("src/sums.py", "TWO = 2\n"),
        ("tests/test_sums.py", "import sums\n\ndef test_two():\n    assert sums.TWO == 2\n"),
    ];
    let story = ["TWO = 1 + 2", "assert 3 == 2", "TWO = 1 + 1"];
    corrects(&world, &files, "src/sums.py", story, "env PYTHONPATH=src python3 -m pytest");
}
