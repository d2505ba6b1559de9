//! Input far past each limit is refused by name, in little memory and little processor time.

use crate::plugins::with_misfit;
use crate::support::process::Ran;
use crate::support::{World, json};

/// Runs a shell line whose every process has 512 MiB of data, and 30 s on a processor.
fn capped(world: &mut World, line: &str) -> Ran {
    world.install_towpath();
    let script = format!("ulimit -d 524288; ulimit -t 30; {line}");
    world.command("sh").args(["-c", &script]).output().unwrap().into()
}

/// A world whose plugins are compiled already, which is no part of any refusal.
fn ready() -> World {
    let world = World::new();
    world.add("Warm up");
    warmed(world)
}

fn warmed(world: World) -> World {
    world.run().exits(0);
    world.towpath(&["daemon", "stop"]).exits(0);
    world
}

#[test]
fn a_config_of_8_gb() {
    let line = "truncate -s 8G .red/config.yaml; towpath run";
    capped(&mut ready(), line).exits(2).says("limits.config_bytes");
}

#[test]
fn a_config_or_a_ticket_nested_half_a_million_deep() {
    let (mut world, deep) = (ready(), "[".repeat(500_000));
    world.write(".red/tickets/2.md", &format!("---\nlabels: {deep}\n---\n# Deep\n"));
    world.write("../deep.yaml", &format!("deep: {deep}\n"));
    let line = "towpath issue list; cat ../deep.yaml >> .red/config.yaml; towpath run";
    capped(&mut world, line)
        .exits(2)
        .says("unreadable")
        .says("config.yaml")
        .says("recursion limit");
}

#[test]
fn a_ticket_of_8_gb() {
    let line = "truncate -s 8G .red/tickets/2.md; towpath run";
    capped(&mut ready(), line).exits(0).says("limits.issue_bytes");
}

#[test]
fn a_component_of_8_gb() {
    let line = "truncate -s 8G ../big.wasm; towpath plugin install ../big.wasm --yes";
    capped(&mut ready(), line).exits(2).says("limits.component_bytes");
}

#[test]
fn a_plugin_that_hoards_memory_or_never_returns() {
    let mut world = warmed(with_misfit(""));
    world.set_plugin("misfit.deed", json!("hoard"));
    let line = r#"towpath gate run || sed -i s/hoard/loop/ .red/config.yaml; towpath gate run
        echo '{"tool_name": "Bash", "tool_input": {"command": "spin"}}' | towpath hook claude"#;
    capped(&mut world, line)
        .exits(2)
        .says("limits.plugin_memory_mb")
        .says("limits.plugin_cpu_s")
        .says("limits.guard_cpu_s");
}

#[test]
fn a_command_without_end() {
    let line = r#"{ printf '{"tool_name": "Bash", "tool_input": {"command": "'; yes | tr -d '\n'; } | towpath hook claude"#;
    capped(&mut ready(), line).exits(2).says("larger than");
}

#[test]
fn a_command_nested_a_hundred_thousand_deep() {
    let (mut world, command) = (ready(), "echo $(".repeat(100_000));
    world.write(
        "../payload",
        &json!({ "tool_name": "Bash", "tool_input": { "command": command } }).to_string(),
    );
    capped(&mut world, "towpath hook claude < ../payload").exits(2).says("nest");
}

#[test]
fn an_agents_line_of_1_gb() {
    let mut world = ready();
    world.agent("head -c 1G /dev/zero; echo; put file x; finish");
    world.add("Long");
    capped(&mut world, "towpath run").exits(0).says("limits.agent_line_bytes");
}

#[test]
fn more_open_issues_than_the_limit() {
    let mut world = ready();
    world.set("limits.open_issues", json!(1000));
    (2..20_000).for_each(|id| world.write(&format!(".red/tickets/{id}.md"), "# One more\n"));
    capped(&mut world, "towpath run").exits(2).says("limits.open_issues");
}
