//! The reference pages are generated, so a stale one fails a test. `UPDATE_DOCS=1` rewrites them.

use std::fmt::Write;
use std::path::Path;

use towpath_config::{Schema, Spec};

use crate::support::World;

fn read(path: &str) -> String {
    fs_err::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)).unwrap()
}

#[track_caller]
fn assert_current(path: &str, text: &str) {
    let text = format!("<!-- Generated: run `UPDATE_DOCS=1 ./x test manual`. -->\n{text}");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs_err::write(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path), &text)
            .unwrap();
    }
    assert!(read(path) == text, "{path} is stale: run `UPDATE_DOCS=1 ./x test manual`");
}

#[test]
fn the_command_reference_is_the_binarys_help() {
    fn describe(world: &World, command: &[&str], page: &mut String) {
        let help = world.towpath(&[command, &["--help"]].concat()).exits(0).stdout;
        let listed = help
            .split("Commands:\n")
            .nth(1)
            .and_then(|rest| rest.split("\n\n").next())
            .unwrap_or_default();
        let names = listed.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        let names: Vec<&str> = names.filter(|name| !name.is_empty() && *name != "help").collect();
        if command.is_empty() || names.is_empty() {
            let own = help
                .split("\n\n")
                .filter(|part| command.is_empty() || !part.starts_with("Global options"));
            let heading = [&["towpath"], command].concat().join(" ");
            write!(
                page,
                "\n## {heading}\n\n```text\n{}\n```\n",
                own.collect::<Vec<_>>().join("\n\n").trim_end()
            )
            .unwrap();
        }
        names.iter().for_each(|name| describe(world, &[command, &[name]].concat(), page));
    }
    let mut page = String::from(
        "# Commands\n\nA result is a table on a terminal, TOON in a pipe, and JSON with `--json`. `logs` and `demo` print\n\
         text in a pipe too. Progress, warnings and errors go to standard error.\n",
    );
    describe(&World::empty(), &[], &mut page);
    assert_current("docs/commands.md", &page);
}

#[test]
fn the_settings_reference_is_what_the_host_and_the_plugins_declare() {
    let world = World::new();
    let mut settings =
        toml::from_str::<Schema>(&read("host/engine/src/settings.toml")).unwrap().settings;
    for plugin in world.towpath(&["plugin", "list", "--json"]).json().as_array().unwrap() {
        let shown =
            world.towpath(&["plugin", "show", plugin["name"].as_str().unwrap(), "--json"]).json();
        for (path, spec) in shown["settings"].as_object().unwrap() {
            settings
                .entry(path.clone())
                .or_insert_with(|| serde_json::from_value::<Spec>(spec.clone()).unwrap());
        }
    }
    let bundle: towpath_registry::Bundle = toml::from_str(&read("plugins/dev.toml")).unwrap();
    let mut page = String::from(
        "# Settings\n\nEach key is below `plugins.dev` in `.red/config.yaml`. `*` stands for a runner's name.\n\
         [Config](config.md) has the syntax and the precedence.\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n",
    );
    for (path, spec) in &settings {
        let default = bundle.defaults.get(path).or(spec.default.as_ref());
        let default = default
            .map(|value| format!("`{}`", value.to_string().replace('"', "").replace(',', ", ")));
        let variable = spec.env.as_ref().map(|name| format!(" `{name}` overrides it."));
        let (key, kind) =
            (path.trim_start_matches("dev."), format!("{:?}", spec.kind).to_lowercase());
        writeln!(
            page,
            "| `{key}` | {kind} | {} | {}{} |",
            default.unwrap_or_default(),
            spec.description,
            variable.unwrap_or_default()
        )
        .unwrap();
    }
    page += "\n## Known, and not honoured\n\nEach of these gets a warning.\n\n| Key | Why |\n|---|---|\n";
    for (path, why) in &bundle.schema.unhonoured {
        writeln!(page, "| `{path}` | {why} |").unwrap();
    }
    assert_current("docs/settings.md", &page);
}
