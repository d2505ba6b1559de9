//! `setup --host`: what it adds to agent hosts' files, and what it leaves alone.

use crate::support::{World, assert_has, assert_lacks, json};

const ALL: &str = "claude,codex,gemini,opencode,pi";
const SKILL: &str = ".claude/skills/towpath-afk/SKILL.md";

impl World {
    fn adopted() -> Self {
        let mut world = Self::new();
        world.install_towpath();
        world.towpath(&["setup", "--yes", "--no-proof"]).exits(0);
        world
    }

    #[track_caller]
    fn wire(&self, arguments: &str) -> crate::support::process::Ran {
        self.towpath(
            &["setup", "--yes", "--json"]
                .into_iter()
                .chain(arguments.split_whitespace())
                .collect::<Vec<_>>(),
        )
    }
}

#[test]
fn it_merges_changes_nothing_the_second_time_and_uninstalls_to_the_byte() {
    let world = World::adopted();
    let own = [
        (
            ".claude/settings.json",
            "{\r\n\t\"hooks\": {\r\n\t\t\"PreToolUse\": [\r\n\t\t\t{ \"matcher\": \"Edit\", \"hooks\": [] }\r\n\t\t]\r\n\t},\r\n\t\"statusLine\": { \"command\": \"mine\" }\r\n}\r\n",
        ),
        (
            ".gemini/settings.json",
            "\u{feff}{\n  // Mine\n  \"mcpServers\": {\n    \"other\": { \"command\": \"x\" } /* also mine */\n  }\n}\n",
        ),
        (
            ".codex/hooks.json",
            "{\n  \"hooks\": {\n    \"PreToolUse\": [\n      { \"hooks\": [] }\n    ]\n  }\n}\n",
        ),
        ("opencode.jsonc", "{\n  // Mine\n  \"model\": \"m\",\n}\n"),
        (
            "../home/.codex/config.toml",
            "# Mine\r\nmodel = 'm' # here too\r\n\r\n[projects.\"/other\"]\r\ntrust_level = 'trusted'\r\n",
        ),
        (".agents/skills/mine/SKILL.md", "mine"),
    ];
    own.iter().for_each(|(path, text)| world.write(path, text));
    let before = world.files();
    let preview = world.towpath(&["setup", "--dry-run", "--host", ALL]).exits(0).stdout;
    [
        "+++ .mcp.json",
        "towpath hook gemini",
        ":pre_tool_use:1:0",
        "+name: towpath-afk",
        "has your own `statusLine`",
    ]
    .iter()
    .for_each(|part| assert_has(&preview, part));
    assert_eq!(world.files(), before);
    world.towpath(&["setup", "--host", "pi"]).exits(2).says("pass --yes");

    world.wire(&format!("--host {ALL}")).exits(0);
    let wired = world.files();
    assert_has(&world.read(".gemini/settings.json"), "/* also mine */");
    assert_has(&world.read("../home/.codex/config.toml"), "model = 'm' # here too\r\n");
    assert_has(&world.read(".claude/settings.json"), "\"command\": \"mine\"");
    assert_lacks(&world.read(".red/hosts.json"), world.top.to_str().unwrap());
    assert_eq!(world.wire(&format!("--host {ALL}")).exits(0).json()["files"], json!([]));
    assert_eq!(world.files(), wired);

    world.wire("--uninstall --host Codex").exits(0);
    assert_eq!(world.read(own[4].0), own[4].1);
    assert!(world.root.join(".agents/skills/towpath/SKILL.md").exists(), "other hosts use these");
    world.wire("--uninstall").exits(0);
    own.iter().for_each(|(path, text)| assert_eq!(&world.read(path), text));
    assert_eq!(world.files(), before);
}

#[test]
fn a_settings_file_that_does_not_parse_or_leads_elsewhere_is_reported_and_left_alone() {
    let world = World::adopted();
    let broken = [
        (".claude/settings.json", "{\n  \"hooks\": \n"),
        (".gemini/settings.json", "{\"hooks\": 7}"),
        ("../home/.codex/config.toml", "\nmodel = "),
    ];
    broken.iter().for_each(|(path, text)| world.write(path, text));
    world.sh("echo '{}' > ../elsewhere.json; ln -s ../elsewhere.json .mcp.json");
    let ran = world.wire("--host claude,gemini,codex").exits(1);
    ran.says(".claude/settings.json is left alone")
        .says("`hooks` is no object")
        .says("config.toml is left alone, as it cannot be read: line 2")
        .says(".mcp.json leads out of the checkout");
    broken.iter().for_each(|(path, text)| assert_eq!(&world.read(path), text));
    assert_eq!(world.read("../elsewhere.json"), "{}\n");
    world.wire("--host vim").exits(2).says("there are claude, codex");
}

#[test]
fn what_the_user_has_beside_ours_or_adds_to_it_outlasts_an_uninstall() {
    let world = World::adopted();
    let other = r#"{"hooks": {"PreToolUse": [{"hooks": [{"command": "other hook claude"}]}]}}"#;
    world.write(".claude/settings.json", other);
    world.sh("mkdir -p .agents/skills; touch .agents/skills/.keep; ln -s ../.agents/skills .claude/skills");
    world.wire("--host claude,codex,gemini").exits(0);
    assert_has(&world.read(".claude/settings.json"), "towpath hook claude");
    let edit = |path: &str, from: &str, to: &str| {
        world.write(path, &world.read(path).replacen(from, to, 1))
    };
    edit(".codex/config.toml", "[mcp_servers", "# model = 'mine'\n[mcp_servers");
    edit(".gemini/settings.json", "\"mcpServers\": {", "\"mcpServers\": {\n// Mine\n");
    world.wire("--uninstall --host claude").exits(0);
    assert!(world.root.join(SKILL).exists(), "Codex reads them by another name");
    world.wire("--uninstall").exits(0);
    assert_eq!(world.read(".codex/config.toml").trim(), "# model = 'mine'");
    assert_has(&world.read(".gemini/settings.json"), "// Mine");

    world.wire("--host claude").exits(0);
    world.sh("rm .red/hosts.json");
    world.wire("--host claude").exits(0);
    world.wire("--uninstall").exits(0);
    assert_lacks(&world.read(".claude/settings.json"), "towpath");
    assert_has(&world.read(".claude/settings.json"), "other hook claude");
    world.write(".claude/settings.json", r#"{"hooks": {}, "hooks": {}}"#);
    world.wire("--host claude").exits(1).says("the key `hooks` twice");
}

#[test]
fn a_skill_follows_the_settings_unless_the_user_has_edited_it() {
    let world = World::adopted();
    world.wire("--host claude").exits(0);
    let (other, edited) = (".claude/skills/towpath-verify/SKILL.md", world.read(SKILL) + "Mine.\n");
    world.write(SKILL, &edited);
    world.write(other, &world.read(other).replace('\n', "\r\n"));
    world.check("test -e README.md");
    world.wire("--no-proof").exits(0).says("towpath-afk/SKILL.md has your edits");
    assert_eq!(world.read(SKILL), edited);
    assert_has(&world.read(other), "`test -e README.md`");
    world.wire("--no-proof --overwrite").exits(0);
    assert_lacks(&world.read(SKILL), "Mine.");
    world.write(SKILL, &edited);
    world.wire("--uninstall").exits(0).says("so it is not removed");
    assert_eq!(world.sh("find .claude -type f"), SKILL);
}

#[test]
fn a_colleague_is_told_what_their_own_home_lacks_and_can_uninstall_what_was_committed() {
    let world = World::adopted();
    world.wire("--host codex").exits(0);
    world.sh("git add -A; git commit -qm Wire; git push -q");
    let mut colleague = world.colleague();
    colleague.install_towpath();
    assert_has(&colleague.findings(), "codex may skip the hook");
    colleague.wire("--uninstall").exits(0);
    assert_eq!(colleague.sh("ls -A"), ".git\n.red\nAGENTS.md\nREADME.md");
}

#[test]
fn doctor_says_when_a_hook_is_never_called_is_turned_off_or_would_run_twice() {
    let world = World::adopted();
    world.write(
        "../home/.claude/settings.json",
        r#"{"enabledPlugins": {"dev@red-skills": true, "memory@red-skills": false}}"#,
    );
    world.write(
        ".codex/hooks.json",
        r#"{"hooks": {"PreToolUse": [{"hooks": [{"command": "bash hooks/command-guard.sh"}]}]}}"#,
    );
    let ran = world
        .wire("--host claude,codex")
        .exits(0)
        .says("`dev@red-skills`, so each of claude's commands is now judged twice")
        .says("command-guard.sh");
    assert_lacks(&ran.stdout, "memory@");
    assert_has(&world.findings(), "warning: claude has never called its hook");
    world.feed(".", &["hook", "claude"], r#"{"command": "ls"}"#).exits(0);
    assert_lacks(&world.findings(), "claude has never");
    assert_has(&world.findings(), "codex has never");
    world.write(".claude/settings.local.json", r#"{"disableAllHooks": true}"#);
    world.towpath(&["doctor"]).exits(1).says("so it never calls the hook");
}

#[test]
fn a_third_partys_skills_and_adapter_install_and_pin_like_any_plugin() {
    let world = World::adopted().with_toolchains();
    for (kind, name) in [("skills", "../ours"), ("adapter", "../acme")] {
        world.towpath(&["plugin", "new", kind, name]).exits(0);
        world.install(name);
    }
    assert_has(&world.read(".red/towpath.lock"), "ours");
    world.wire("--host acme").exits(0);
    assert_has(&world.read(".acme/skills/release-notes/SKILL.md"), "landed on `main`");
    world
        .feed(".", &["hook", "acme"], r#"{"run": "git switch -c x"}"#)
        .exits(2)
        .says("branch-switch");
    world.towpath(&["plugin", "remove", "ours", "--yes"]).exits(0);
    world
        .towpath(&["doctor", "--fix", "--yes"])
        .exits(0)
        .says("out of date in .acme/skills/release-notes");
    assert!(!world.root.join(".acme/skills/release-notes").exists());
}
