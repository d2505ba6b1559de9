use super::outcomes;
use crate::on_both;
use crate::support::forge::Forge;
use crate::support::{World, assert_has, json};

on_both!(
    a_persons_branch_goes_through_the_gates_and_a_pull_request,
    a_retake_lands_the_branch_that_it_names_and_no_rewrite_of_origins
);

fn branch(world: &World, name: &str, change: &str) {
    world.sh(&format!(
        "git switch -q {name} 2> /dev/null || git switch -qc {name}; {change}
         git add -A -- . ':!.red'; git commit -qm 'By hand'; git switch -q main"
    ));
}

fn a_persons_branch_goes_through_the_gates_and_a_pull_request(forge: &Forge) {
    forge.protect();
    forge.start_ci();
    let towpath = |arguments: &[&str]| forge.finish(forge.start(arguments));
    branch(forge, "mine", "touch bad ci-bad mine");
    towpath(&["land", "mine"]).exits(1).says("test ! -e bad");
    assert_eq!(forge.pulls().len(), 0);
    branch(forge, "mine", "rm bad");
    towpath(&["land", "mine"]).exits(1).says("`ci` fails");
    branch(forge, "mine", "rm ci-bad");
    towpath(&["land", "mine"]).exits(0);
    assert_eq!((forge.pull().1, forge.starts()), (forge.sh("git rev-parse mine"), String::new()));
    towpath(&["land", "mine"]).exits(2).says("has all of `mine` already");

    forge.agent(r#"put half x; echo '<promise>BLOCKED</promise>'"#);
    let id = forge.ready("Too hard");
    forge.run().exits(1);
    branch(forge, "whole", "touch whole");
    let report = towpath(&["retake", &id, "whole", "--json"]).exits(0).json();
    assert_eq!(outcomes(&report), format!("{id} landed"));
    assert_eq!(
        (forge.landed_files(), forge.standing(&id)),
        ("README.md mine whole".into(), "closed".into())
    );
}

fn a_retake_lands_the_branch_that_it_names_and_no_rewrite_of_origins(forge: &Forge) {
    forge.ready("One");
    forge.towpath(&["run", "--once"]).exits(0);
    forge.set("afk.merge.without_ci", json!(true));
    forge.sh("git fetch -q origin afk/1-one; git branch apart FETCH_HEAD");
    branch(forge, "rewritten", "touch rewritten");
    forge.sh("git push -qf origin rewritten:afk/1-one");
    branch(forge, "apart", "touch apart");
    forge.towpath(&["retake", "1", "apart"]).exits(1).says("do not build on that");
    branch(forge, "rewritten", "touch later");
    forge.towpath(&["retake", "1", "rewritten"]).exits(0);
    assert_eq!(forge.landed_files(), "README.md later rewritten");
}

#[test]
fn a_person_finishes_an_issue_in_its_workspace_with_no_forge_and_no_agent() {
    let world = World::new();
    world.agent(r#"put half x; echo '<promise>BLOCKED</promise>'"#);
    world.add("Too hard");
    world.towpath(&["retake", "1"]).exits(2).says("has no workspace");
    world.run().exits(1);
    world.set("afk.runners.command.argv", json!(["no-such-agent"]));
    let workspace = world.issue("1")["workspace"].as_str().unwrap().to_owned();
    world.sh(&format!("touch {workspace}/rest"));
    world.towpath(&["retake", "1"]).exits(2).says("would not land: rest");
    world.sh(&format!("cd {workspace}; git add rest; git commit -qm Rest"));
    world.towpath(&["retake", "1"]).exits(0);
    assert_eq!((world.landed_files(), world.starts()), ("README.md half rest".into(), "1".into()));
    assert_has(&world.issue("1")["comments"].to_string(), "Taken up by hand");

    branch(&world, "mine", "touch mine");
    world.towpath(&["land", "nowhere"]).exits(2).says("nowhere");
    world.towpath(&["land", "mine"]).exits(0);
    assert_eq!(world.landed_files(), "README.md half mine rest");
}
