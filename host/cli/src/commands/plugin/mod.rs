//! `towpath plugin`.

mod allow;
mod author;
mod install;
mod list;

use std::process::ExitCode;

use towpath_engine::Result;

pub use self::install::request;
use crate::ui::Ui;

#[derive(clap::Subcommand)]
pub enum PluginCommand {
    #[command(flatten)]
    List(list::ListCommand),
    #[command(flatten)]
    Install(install::InstallCommand),
    /// Let plugins send a secret to a server that is not origin's
    Allow(allow::AllowArgs),
    /// Write each agent host's own kind of plugin, with the hook, the skills and MCP
    Export {
        /// Gets a folder for each host
        folder: std::path::PathBuf,
    },
    #[command(flatten)]
    Author(author::AuthorCommand),
}

pub fn cmd_plugin(ui: &Ui, command: PluginCommand) -> Result<ExitCode> {
    let has_passed = match command {
        PluginCommand::List(command) => list::cmd_list(ui, command).map(|()| true),
        PluginCommand::Install(command) => install::cmd_install(ui, command),
        PluginCommand::Allow(args) => allow::cmd_allow(ui, &args).map(|()| true),
        PluginCommand::Export { folder } => {
            let exported = towpath_engine::ops::export(super::home()?, crate::EMBEDDED, &folder)?;
            ui.show(&exported, |all| {
                crate::text::table(
                    ["HOST", "TO INSTALL"],
                    all.iter().map(|own| [own.host.clone(), own.install.clone()]),
                )
            })
            .map(|()| true)
        }
        PluginCommand::Author(command) => author::cmd_author(ui, command),
    };
    Ok(ExitCode::from(u8::from(!has_passed?)))
}

fn bullets(lines: &[String]) -> String {
    lines.iter().map(|line| format!("\n  - {line}")).collect()
}
