use std::path::PathBuf;

use towpath_engine::Result;
use towpath_engine::ops::{self, Installation, PluginDetail, PluginRow};

use crate::text::{fields, paragraphs, table};
use crate::ui::Ui;

#[derive(clap::Subcommand)]
pub enum PluginCommand {
    /// List the plugins that this checkout can use
    List,
    /// Show what a plugin may do, and its settings
    Show {
        /// Its name, or the one that config gives it
        name: String,
    },
    /// Install a component, grant what it asks, pin it and enable it
    Install {
        /// A .wasm file that holds its manifest
        file: PathBuf,
    },
}

pub fn cmd_plugin(ui: &Ui, command: PluginCommand) -> Result<()> {
    let project = super::any_project()?;
    match command {
        PluginCommand::List => ui.show(&ops::list_plugins(&project), |plugins| {
            let cells = |row: &PluginRow| {
                [
                    row.name.clone(),
                    row.version.clone(),
                    exports(row),
                    row.source.clone(),
                    enabled(row),
                    row.description.clone(),
                ]
            };
            table(
                ["PLUGIN", "VERSION", "EXPORTS", "FROM", "ENABLED", "DESCRIPTION"],
                plugins.iter().map(cells),
            )
        }),
        PluginCommand::Show { name } => ui.show(&ops::show_plugin(&project, &name)?, in_full),
        PluginCommand::Install { file } => {
            let installation = Installation::plan(&project, &file)?;
            ui.confirm(&request(&installation.plugin), "Install it?")?;
            ui.show(&installation.apply()?, |plugin| {
                format!("Installed {} {}.", plugin.row.name, plugin.row.version)
            })
        }
    }
}

/// What a plugin is and what it asks for.
pub fn request(plugin: &PluginDetail) -> String {
    let PluginRow { name, version, description, .. } = &plugin.row;
    let settings = plugin.settings.keys().map(|path| format!("read the setting {path}"));
    let asked: String = plugin
        .permissions
        .iter()
        .cloned()
        .chain(settings)
        .map(|line| format!("\n  - {line}"))
        .collect();
    let asked =
        if asked.is_empty() { "It needs no permission.".into() } else { format!("It may:{asked}") };
    format!("{name} {version} ({}): {description}\n{asked}", exports(&plugin.row))
}

fn in_full(plugin: &PluginDetail) -> String {
    let facts = fields([
        ("from", plugin.row.source.clone()),
        ("enabled", enabled(&plugin.row)),
        ("digest", plugin.digest.clone()),
    ]);
    let settings = plugin.settings.iter().map(|(path, spec)| {
        [
            format!("plugins.{path}"),
            spec.default.as_ref().map(ToString::to_string).unwrap_or_default(),
            spec.description.clone(),
        ]
    });
    let settings =
        (!plugin.settings.is_empty()).then(|| table(["SETTING", "DEFAULT", "MEANING"], settings));
    paragraphs([request(plugin), facts, settings.unwrap_or_default()])
}

fn exports(row: &PluginRow) -> String {
    row.exports.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

fn enabled(row: &PluginRow) -> String {
    if row.enabled { "yes" } else { "no" }.into()
}
