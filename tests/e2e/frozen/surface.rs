//! What a program may have been written against, one fact to a line.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{frozen, is_freezing, stored};
use crate::guard::hook::{HOSTS, payload};
use crate::manual::read;
use crate::support::World;

/// Each is run with `--json`, in this order, on what is stored.
const ANSWERS: [&str; 38] = [
    "issue list --all",
    "issue show 2",
    "status",
    "logs 1",
    "inbox",
    "events",
    "report --since 2020-01-01",
    "run --dry-run",
    "doctor",
    "setup --dry-run",
    "runner list",
    "plugin list",
    "plugin show no-todo",
    "plugin sync --check",
    "guard explain ls",
    "memory recall handlers",
    "memory stats",
    "memory timeline",
    "memory show spoke",
    "memory neighbors hub",
    "memory export",
    "brain search postgres",
    "brain think postgres,sharded",
    "brain get hub",
    "brain backlinks hub",
    "brain export",
    "spec list",
    "spec check",
    "spec new frozen-names --goal Stay",
    "memory doctor",
    "brain status",
    "plugin show dev",
    "gate run",
    "rsp gains",
    "issue add Five",
    "requeue 2",
    "run",
    "daemon status",
];

fn commands(facts: &mut BTreeSet<String>) {
    let mut command = "";
    let page = read("docs/commands.md");
    for line in page.lines() {
        command = line.strip_prefix("## ").unwrap_or(command);
        let flags = line.strip_prefix("  ").unwrap_or_default().split_whitespace();
        let flags =
            flags.take_while(|word| word.starts_with('-')).map(|flag| flag.trim_end_matches(','));
        facts.extend(flags.map(|flag| format!("command {command} {flag}")));
    }
}

fn settings(facts: &mut BTreeSet<String>) {
    for line in read("docs/settings.md").lines().take_while(|line| !line.starts_with("## ")) {
        if let ["", key, kind, ..] = line.split("| ").collect::<Vec<_>>()[..]
            && key.starts_with('`')
        {
            facts.insert(format!("setting {} {}", key.trim().trim_matches('`'), kind.trim()));
        }
    }
}

fn tools(world: &World, facts: &mut BTreeSet<String>) {
    for tool in crate::mcp::tools_of(world) {
        let (name, schema) = (tool["name"].as_str().unwrap(), &tool["inputSchema"]);
        facts.insert(format!("tool {name}"));
        for (argument, own) in schema["properties"].as_object().into_iter().flatten() {
            facts.insert(format!("tool {name} {argument} {}", own["type"]));
        }
        let required = schema["required"].as_array().into_iter().flatten();
        facts.extend(required.map(|argument| format!("requires {name} {argument}")));
    }
}

/// A release's scripts and hook entries stay in users' repositories, and go on sending these.
fn hooks(facts: &mut BTreeSet<String>) {
    let world = World::with_rules("command_guard:\n  global: [sudo]\n");
    for host in HOSTS {
        for payload in ["ls", "sudo ls"].map(|command| payload(host, command)) {
            let ran = world.feed(".", &["hook", host], &payload);
            let (code, gives_reason) = (ran.code.unwrap(), !ran.stderr.is_empty());
            facts.insert(format!("hook {host} {payload}: exit {code}, reason {gives_reason}"));
        }
    }
}

/// The words that may follow `towpath`. Any other is free for a plugin's name.
fn first_words<'a>(facts: &BTreeSet<&'a str>) -> BTreeSet<&'a str> {
    let words =
        facts.iter().filter_map(|fact| fact.strip_prefix("command towpath ")?.split_once(' '));
    words.map(|(first, _)| first).collect()
}

/// A `null`, or a list that is empty, says nothing of what it would hold.
fn fields(path: String, value: &Value, facts: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => {
            items.iter().for_each(|item| fields(format!("{path}[]"), item, facts))
        }
        Value::Object(members) => members
            .iter()
            .for_each(|(name, member)| fields(format!("{path}.{name}"), member, facts)),
        _ => {}
    }
    facts.insert(path);
}

#[test]
fn nothing_that_was_released_has_gone_and_nothing_more_is_required() {
    let (world, mut facts) = (stored::upgraded(), BTreeSet::new());
    commands(&mut facts);
    settings(&mut facts);
    tools(&world, &mut facts);
    hooks(&mut facts);
    for command in ANSWERS {
        let words: Vec<&str> = command.split(' ').chain(["--json"]).collect();
        fields(format!("json {command}: "), &world.towpath(&words).json(), &mut facts);
    }
    if is_freezing() {
        fs_err::write(
            frozen("surface.txt"),
            facts.iter().map(|fact| format!("{}\n", fact.trim())).collect::<String>(),
        )
        .unwrap();
    }
    let released = fs_err::read_to_string(frozen("surface.txt")).unwrap();
    let (released, facts): (BTreeSet<&str>, BTreeSet<&str>) =
        (released.lines().collect(), facts.iter().map(|fact| fact.trim()).collect());
    let gone = released.difference(&facts).filter(|fact| !fact.starts_with("requires "));
    let is_of_an_old_tool = |fact: &&&str| {
        let tool = fact.strip_prefix("requires ").and_then(|rest| rest.split(' ').next());
        tool.is_some_and(|tool| released.contains(format!("tool {tool}").as_str()))
    };
    let broken: Vec<_> =
        gone.chain(facts.difference(&released).filter(is_of_an_old_tool)).collect();
    assert!(broken.is_empty(), "{broken:#?}");
    assert_eq!(
        first_words(&facts),
        first_words(&released),
        "a new one would hide a plugin's tools"
    );
}
