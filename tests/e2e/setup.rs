//! `setup` takes real kinds of repository to their first landed issue.

use crate::support::{World, assert_has, json, tools};

/// A repository with these files and no config, whose only agent is a script that passes for Pi.
fn unadopted(files: &[(&str, &str)], edit: &str) -> World {
    let mut world = World::new();
    world.sh("rm -r .red");
    world.commit(files);
    let answer = json!({ "type": "message_end", "message": { "role": "assistant", "stopReason": "stop", "content": [{ "type": "text", "text": "<promise>DONE</promise>" }] } });
    world.write_script("../agents/pi", &format!("cat > /dev/null; {edit}; git commit -qam Edit >&2; echo '{answer}'; echo '{{\"type\":\"agent_settled\"}}'"));
    world.put_on_path(&world.top.join("agents"));
    world.install_towpath();
    world
}

fn adopts_and_lands(world: &World, checks: &str) {
    let plan = world
        .towpath(&["setup", "--yes", "--json", "--host", "pi"])
        .exits(0)
        .says("use Pi")
        .says(checks)
        .says("Next: commit")
        .json();
    assert_eq!(plan["proof"]["passed"], true, "{plan:#}");
    assert_has(&plan["proof"]["gates"].to_string(), "test");
    world.sh("git add -A; HUSKY=0 git commit -qm Adopt; git push -q; git check-ignore -q .red/tmp/x .red/tickets/1.md 2> /dev/null || git check-ignore .red/tmp/x");
    world.add("Edit it");
    world.run().exits(0).says("gate feedback: pass");
    assert_eq!(world.origin("log -1 --format=%s main"), "merge: #1 Edit it");
}

#[test]
fn a_cargo_workspace() {
    let files = [
        ("Cargo.toml", "[workspace]\nresolver = \"2\"\nmembers = [\"crates/*\"]\n"),
        ("crates/core/Cargo.toml", "[package]\nname = \"sums\"\nedition = \"2021\"\n"),
        ("crates/core/src/lib.rs", "pub const TWO: u8 = 2;\n"),
        (
            "crates/app/Cargo.toml",
            "[package]\nname = \"app\"\nedition = \"2021\"\n[dependencies]\nsums.path = \"../core\"\n",
        ),
        ("crates/app/src/lib.rs", "#[test]\nfn two() { assert_eq!(sums::TWO, 2) }\n"),
        (".gitignore", "/target\n"),
    ];
    let mut world = unadopted(&files, "echo '// More' >> crates/core/src/lib.rs");
    world.env.insert("RUSTUP_HOME", tools::rustup_home());
    adopts_and_lands(&world, "cargo test --workspace");
}

#[test]
fn a_pnpm_project_with_husky() {
    let husky = tools::npm_package("husky", "9.1.7").join("node_modules/husky");
    let scripts = json!({ "prepare": "husky", "test": "node --check two.js" });
    let package = json!({ "name": "sums", "scripts": scripts, "devDependencies": { "husky": "file:husky.tgz" } }).to_string();
    let files = [
        ("package.json", package.as_str()),
        ("two.js", ""),
        (".husky/pre-commit", "pnpm test && echo '// Hooked' >> two.js && git add two.js\n"),
        (".gitignore", "node_modules\n"),
    ];
    let mut world = unadopted(&files, "echo '// More' >> two.js");
    world.put_on_path(&tools::npm_package("pnpm", "10.18.0").join("node_modules/.bin"));
    world.write("../home/.npmrc", "update-notifier=false\noffline=true\n");
    world.sh(&format!("tar czf husky.tgz -C '{}/..' husky; pnpm install; git add -A; HUSKY=0 git commit -qm Install; git push -q", husky.display()));
    let config = world.read(".git/config");
    adopts_and_lands(&world, "pnpm install --frozen-lockfile");
    assert_eq!(world.origin("show main:two.js"), "// More\n// Hooked");
    assert_eq!(world.read(".git/config"), config);
}

#[test]
fn a_python_project() {
    let files = [
        (
            "pyproject.toml",
            "[project]\nname = \"sums\"\nversion = \"1\"\n[tool.pytest.ini_options]\n",
        ),
        ("src/sums/__init__.py", "TWO = 2\n"),
        ("tests/test_sums.py", "import sums\n\ndef test_two():\n    assert sums.TWO == 2\n"),
        ("CLAUDE.md", "# Ours\r\n\r\nKeep this."),
    ];
    let world = unadopted(&files, "echo '# More' >> src/sums/__init__.py");
    adopts_and_lands(&world, "python3 -m pytest");
    let text = world.read("CLAUDE.md");
    assert!(
        text.starts_with("# Ours\r\n\r\nKeep this.\r\n\r\n<!-- towpath:begin -->\r\n"),
        "{text}"
    );
    world.write("CLAUDE.md", &(text.replace("commit, and stop", "dance") + "After.\r\n"));
    world.towpath(&["setup", "--yes", "--no-proof"]).exits(0);
    assert_eq!(world.read("CLAUDE.md"), text.clone() + "After.\r\n");

    let quoted = format!("Leave `<!-- towpath:begin -->` alone.\r\n{text}");
    let doubled = format!("<!-- towpath:begin -->\r\n{text}");
    for (own, is_refused) in [(quoted, false), (doubled, true)] {
        world.write("CLAUDE.md", &own);
        let ran = world.towpath(&["setup", "--yes", "--no-proof"]);
        assert_eq!((ran.stdout + &ran.stderr).contains("must have one line"), is_refused);
        assert_eq!(world.read("CLAUDE.md"), own);
    }
}

#[test]
fn checks_that_pass_only_in_the_users_checkout_fail_the_proof() {
    let world = unadopted(&[("Makefile", "test:\n\tcat .env\n"), (".gitignore", ".env\n")], "");
    world.write(".env", "A=1\n");
    world
        .towpath(&["setup", "--yes"])
        .exits(1)
        .says("does not pass on the untouched main")
        .says("cat: .env")
        .says("Next: deal with each error");
    world.set("afk.copy", json!([".env"]));
    assert_eq!(
        world.towpath(&["setup", "--yes", "--json"]).exits(0).json()["proof"]["passed"],
        true
    );
}
