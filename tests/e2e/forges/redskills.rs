//! A repository that RedSkills has been working in.

use crate::on_both;
use crate::support::forge::{Forge, on_gitea};
use crate::support::{assert_has, json};

on_both!(its_branch_and_pull_request_are_carried_on_and_nothing_of_its_is_cleaned_up);

fn its_branch_and_pull_request_are_carried_on_and_nothing_of_its_is_cleaned_up(forge: &Forge) {
    forge.set("afk.merge.without_ci", json!(true));
    forge.agent("test -e theirs; put ours x; finish");
    forge.ready("One");
    forge.machine().sh("touch theirs; git add theirs; git commit -qm Theirs; git push -q origin HEAD:refs/heads/afk/wAB12/1-one HEAD:refs/heads/afk/10-other");
    let pull = json!({ "title": "merge: #1 One", "body": "Closes #1", "head": "afk/wAB12/1-one", "base": "main" });
    let number = forge.call("writer", "POST", "/pulls", pull)["number"].to_string();
    forge.sh("git worktree add -q .red/tmp/workers/wAB12/1/worktree -b afk/1-local; mkdir -p .red/tmp/claims/7 .red/state; touch .red/tmp/workers/wAB12/1/worktree/draft .red/tmp/afk-land.lock");
    forge.towpath(&["setup", "--yes"]).exits(0);
    let theirs = || forge.sh("find .red/tmp .red/state | sort; git worktree list; git branch");
    let before = theirs();

    forge.run().exits(0).says("carrying on from afk/wAB12/1-one");
    forge.towpath(&["doctor", "--fix", "--yes"]).exits(0);
    assert_eq!((forge.landed_files(), forge.pull().0), ("README.md ours theirs".into(), number));
    assert_has(&forge.refs(), "afk/10-other afk/wAB12/1-one");
    assert_eq!(theirs(), before);
}

#[test]
fn setup_recognises_a_gitea_at_origins_address() {
    on_gitea(|forge| {
        forge.write(".red/config.yaml", "");
        forge
            .towpath(&["setup", "--dry-run"])
            .says("origin is a Gitea")
            .says("+    tracker: gitea")
            .says("+    enabled: true");
    });
}
