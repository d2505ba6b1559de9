//! The manual's examples. One that needs more of a setting is followed by the test that has it.

use crate::manual::read;
use crate::support::forge::on_github;
use crate::support::{World, assert_has, assert_lacks, json, tools};

/// Each page of the manual that people write, by its path.
fn pages() -> Vec<String> {
    let mut find = std::process::Command::new("find");
    let listed = find
        .args(["README.md", "docs", "-name", "*.md"])
        .current_dir(tools::source("."))
        .output()
        .unwrap();
    String::from_utf8(listed.stdout).unwrap().lines().map(str::to_owned).collect()
}

pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = read(page);
    text.split(&format!("```{language}\n"))
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap().into())
        .collect()
}

/// The commands of a page's first example that holds `part`, without prompts and output.
#[track_caller]
pub fn example(page: &str, part: &str) -> String {
    let page = format!("docs/{page}.md");
    let typed = blocks(&page, "console").into_iter().map(|block| {
        block.lines().filter_map(|line| line.strip_prefix("$ ")).collect::<Vec<_>>().join("\n")
    });
    let mut all = blocks(&page, "sh").into_iter().chain(typed);
    let found = all.find(|block| block.contains(part));
    found.unwrap_or_else(|| panic!("{page} has no example with {part:?}")).trim_end().to_owned()
}

fn with_every_bundle() -> World {
    let mut world = World::new();
    world.install_towpath();
    world.sh("towpath memory init; towpath brain init");
    world
}

#[test]
fn every_command_in_the_manual_is_one_that_the_binary_takes() {
    let (world, mut count) = (with_every_bundle(), 0);
    for block in
        pages().iter().flat_map(|page| [blocks(page, "sh"), blocks(page, "console")].concat())
    {
        for line in block.replace("\\\n", "").lines().map(|line| line.trim_start_matches("$ ")) {
            // After `rsp`, the flag would be another program's.
            if line.starts_with("towpath ") && !line.starts_with("towpath rsp ") {
                // An unknown command or flag is refused before the help is reached.
                assert_has(
                    &world.sh(&format!("{} --help", line.split(" # ").next().unwrap())),
                    "Usage:",
                );
                count += 1;
            }
        }
    }
    assert!(count > 50, "only {count} were found");
}

#[test]
fn every_setting_in_the_manual_is_known_and_has_its_type() {
    let (world, mut count) = (World::new(), 0);
    for block in pages().iter().flat_map(|page| blocks(page, "yaml")) {
        let Some(rest) = block.strip_prefix("plugins:\n  dev:\n") else { continue };
        let rest = rest.trim_start_matches("    enabled: true\n");
        world.write(".red/config.yaml", &format!("plugins:\n  dev:\n    enabled: true\n{rest}"));
        assert_eq!(world.towpath(&["status"]).exits(0).stderr, "", "{block}");
        count += 1;
    }
    assert!(count > 10, "only {count} were found");
}

#[test]
fn the_examples_that_need_no_forge_and_no_model_do_what_they_say() {
    let mut world = World::new();
    world.install_towpath();
    let follow = |page: &str, part: &str| world.sh(&example(page, part));
    assert_has(&follow("memory", "init"), "routes.txt");
    assert_has(&follow("brain", "init"), "It has transactions");
    follow("specs", "spec new");
    assert_has(&world.sh("towpath issue list"), "Document the 422");
    world.write("names", "validated");
    assert_has(&follow("specs", "--staged"), "create mode 100644 names");
    assert_has(&follow("spend", "report"), "issues");
    world.sh(&example("hosts", "setup").replace("setup", "setup --yes"));
    assert_has(&world.read(".claude/settings.json"), "towpath hook claude");
    let explained = world.sh(&format!("{} || echo status $?", example("guard", "explain")));
    assert_has(&explained, "git reset --hard");
    assert_has(&explained, "status 1");
}

#[test]
fn the_way_in_on_github_lands_an_issue() {
    on_github(|forge| {
        forge.world.install_towpath();
        forge.set("afk.merge.without_ci", json!(true));
        // The token is in the environment, as the first line allows.
        let steps = example("forges", "gh auth login");
        let steps = steps.split_once('\n').unwrap().1;
        forge.sh(&steps.replace("towpath setup", "towpath setup --yes"));
        assert_eq!((forge.standing("1"), forge.pulls().len()), ("closed".into(), 1));
        forge
            .sh(&example("lanes", "--actions")
                .replace("--actions", "--yes --actions acme/towpath@1"));
        assert_has(&forge.read(".github/workflows/towpath.yml"), "acme/towpath/");
    });
}

#[test]
fn the_readmes_way_in_lands_an_issue() {
    let mut world = World::new();
    world.install_towpath();
    let steps = blocks("README.md", "sh").remove(1);
    // Nobody is there to answer a question, or to close the dashboard.
    let steps = steps
        .split_once("cd ~/my-project\n")
        .unwrap()
        .1
        .replace("towpath setup", "towpath setup --yes");
    world.sh(&steps);
    crate::support::process::wait_until("it has landed", || world.merges().len() == 1);
    world.towpath(&["stop"]).exits(0);
    assert_lacks(&world.sh("towpath inbox"), "Reject");
    assert_has(&world.sh("towpath report"), "landed");
}
