//! Starts, builds and packs plugins. All that a project needs of ours comes out of this binary.
//!
//! It is the one part of the host that knows languages' toolchains.

mod build;
mod contract;
mod languages;
mod starter;

use std::fmt;

use serde::{Deserialize, Serialize};
use towpath_registry::RegistryError;

pub use build::{Built, Rebuild, build, pack};
pub use contract::write_contract;
pub use starter::{Kind, create};

/// A plugin's manifest, in its project's folder.
pub const MANIFEST: &str = "plugin.toml";
/// A bundle's description, in its project's folder.
pub const BUNDLE: &str = "bundle.toml";
/// Within a project, what towpath writes at each build.
const GENERATED: &str = ".towpath";

/// Hears each line that a toolchain writes.
pub type Echo<'a> = &'a dyn Fn(&str);

/// A language that has a starter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Language {
    Rust,
    Python,
    Js,
    C,
}

impl fmt::Display for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A project that cannot be made or built.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum AuthoringError {
    #[error("{tool} is not installed")]
    MissingTool { tool: &'static str, install: &'static str },
    #[error("`{0}` failed")]
    Toolchain(String),
    #[error("{0} has no {MANIFEST} or {BUNDLE}")]
    NoProject(String),
    #[error("{MANIFEST} does not say how to build it: {0}")]
    NoRecipe(String),
    #[error("there is no {kind} starter in {language}")]
    NoStarter { kind: String, language: Language },
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Registry(#[from] RegistryError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl AuthoringError {
    /// The way forward.
    pub fn hint(&self) -> Option<String> {
        Some(match self {
            Self::MissingTool { install, .. } => format!("install it with {install}"),
            Self::Toolchain(_) => "its messages are above. A capability is there only if plugin.toml asks for it".into(),
            Self::NoProject(_) => "start one with `towpath plugin new gate NAME`".into(),
            Self::NoRecipe(_) => "under `[build]`, give `exports` and `language`, or `exports`, `command` and `component`".into(),
            Self::NoStarter { .. } => "use `--lang rust`, or start from a gate and change `exports` in its plugin.toml".into(),
            Self::Registry(error) => return error.hint(),
            _ => return None,
        })
    }
}

type Result<T> = std::result::Result<T, AuthoringError>;

/// Leaves a file that has these contents alone, so that toolchains do not build it again.
fn write_if_changed(path: &std::path::Path, contents: &[u8]) -> Result<()> {
    if fs_err::read(path).ok().as_deref() != Some(contents) {
        fs_err::create_dir_all(path.parent().unwrap_or(path))?;
        fs_err::write(path, contents)?;
    }
    Ok(())
}

/// Every file in an embedded folder, at any depth.
fn files_of(
    folder: &'static include_dir::Dir<'static>,
) -> Vec<&'static include_dir::File<'static>> {
    folder.files().chain(folder.dirs().flat_map(files_of)).collect()
}
