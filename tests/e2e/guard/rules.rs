//! `command_guard`, as users write it.

use super::WORKTREE;
use crate::support::{World, assert_has, json};

#[track_caller]
fn assert_rule(rule: &str, denied: &[&str], allowed: &[&str]) {
    let world = World::with_rules(&format!("command_guard:\n  deny:\n    - {}\n", json!(rule)));
    denied.iter().for_each(|command| assert_eq!(world.verdict(".", command), rule, "{command}"));
    allowed
        .iter()
        .for_each(|command| assert_eq!(world.verdict(".", command), "allow", "{rule}: {command}"));
}

#[test]
fn a_line_is_data_in_a_heredoc_for_cat_or_a_commit_and_a_command_in_one_for_bash() {
    let within = |program: &str| format!("{program} <<EOF\nnpm publish\nEOF");
    for rule in ["npm publish", "regex:npm publish", "glob:*npm publish*", "suffix:publish"] {
        assert_rule(rule, &[&within("bash")], &[&within("cat"), &within("git commit -F -")]);
    }
}

#[test]
fn each_kind_of_rule_sees_commands_and_not_data() {
    assert_rule(
        "sudo",
        &["cd x && sudo ls", "/usr/bin/sudo -i"],
        &["echo sudo", "sudoku", "Sudo ls", "which sudo", "command -v sudo"],
    );
    assert_rule("publish", &["npm publish"], &["ls publish", "npm publish-check"]);
    assert_rule("--force", &["git -C src push --force"], &["echo --force"]);
    assert_rule("PREFIX: git push", &["git -c a=b push origin", "A=1 git  'push'"], &["git pushy"]);
    assert_rule("exact:cd src && make", &["cd src&&make"], &["cd src", "make"]);
    assert_rule("suffix:| sh", &["cat x|sh", "cat x | env sh"], &["cat x | shasum", "echo '| sh'"]);
    assert_rule("rm -?f *", &["rm -rf a/b"], &["rm -f a"]);
    assert_rule("glob:deploy [!a-c]*", &["deploy prod"], &["deploy beta"]);
    assert_rule(
        "re:^kubectl[[:space:]]+(delete|drain)",
        &["true; kubectl  delete ns x"],
        &["kubectl get ns"],
    );
    assert_rule("regex:git push.*-f", &["git push -f"], &["git push && rm -f x"]);
    assert_rule(r"regex:^echo .*\$TOKEN", &["echo \"$TOKEN\""], &["echo token"]);
    assert_rule(r"regex:> ?\.env", &["echo x >.env"], &["echo '> .env'"]);
    assert_rule(
        "regex:HUSKY=0",
        &["HUSKY=0 git commit", "env HUSKY=0 git commit"],
        &["git commit -m HUSKY=0"],
    );
    assert_rule(
        "regex:DROP TABLE",
        &["echo 'DROP TABLE t' | psql"],
        &["timeout 5 grep 'DROP TABLE' x.sql"],
    );
}

#[test]
fn every_spelling_of_the_section_adds_its_rules_in_a_file_from_windows() {
    let world = World::with_rules(
        "command_guard:\n  global: one\ndev:\n  command_guard:\n    Global: [two]\n",
    );
    world.set("command_guard.global", json!(["three"]));
    world.write(
        ".red/config.yaml",
        &format!("\u{feff}{}", world.read(".red/config.yaml").replace('\n', "\r\n")),
    );
    for rule in ["one", "two", "three"] {
        assert_eq!(world.verdict(".", rule), rule);
    }
}

#[test]
fn a_malformed_rule_denies_all_in_its_scope_and_doctor_names_it() {
    let world = World::with_rules("command_guard:\n  worktree: ['regex:(oops']\n");
    assert_eq!(world.verdict(".", "ls"), "allow");
    assert_has(&world.explain(WORKTREE, "ls")["denial"].to_string(), "is malformed");
    assert_has(&world.findings(), "error: the rule `regex:(oops` denies any command");
}

#[test]
fn a_slip_in_the_section_drops_no_rule_silently() {
    let slips = [
        ("command_guard:\n  globl: [sudo]\n", "did you mean"),
        ("comand_guard:\n  global: [sudo]\n", "did you mean `command_guard`"),
        ("command_guard:\nglobal: [sudo]\n", "did you mean `command_guard.global`"),
        ("command_guard:\n  - sudo\n", "must be a section"),
        ("command_guard:\n  global:\n    - prefix: sudo\n", "put it in quotes"),
        ("command_guard:\n  main: ['prefx:git commit']\n", "did you mean `prefix:`"),
        ("command_guard:\n  off: [hard-rest]\n", "no built-in rule"),
    ];
    for (rules, cause) in slips {
        World::with_rules(rules)
            .feed(".", &["hook", "claude"], r#"{"command": "ls"}"#)
            .exits(2)
            .says(cause);
    }
}

#[test]
fn work_is_protected_only_on_request_and_rules_can_be_lifted() {
    let world = World::with_rules("");
    assert_eq!(
        world.verdict(
            ".",
            "git reset --hard; rm -rf ../sibling; git checkout . ; git branch -m other"
        ),
        "allow"
    );
    assert_eq!(world.verdict(".", "git switch feature"), "branch-switch");
    assert_eq!(world.verdict(".", "git init -q new && cd new && git checkout -b x"), "allow");
    world.set("lock.primary-branch", json!(true));
    assert_eq!(world.verdict(".", "git branch -m other"), "branch-switch");
    world.set("command_guard.protect_work", json!(true));
    world.set("command_guard.off", json!(["branch-switch"]));
    world.set("command_guard.removable", json!([world.top.join("sibling")]));
    assert_eq!(world.verdict(".", "git switch feature; rm -rf ../sibling/old"), "allow");
    assert_eq!(world.verdict(".", "rm -rf ../sibling"), "recursive-removal");
}
