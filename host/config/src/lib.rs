//! Reads `.red/config.yaml` against a schema, and edits it without losing comments.
//!
//! This crate knows no key but `plugins`. The schema comes from the host and from manifests.

mod edit;
mod resolve;
mod schema;
mod yaml;

use std::fmt;

pub use edit::{remove, set, set_listed};
pub use resolve::{Settings, Warning};
pub use schema::{Kind, Schema, Spec, path_matches};
pub use yaml::Document;

/// Where the config file is, from the primary checkout's root.
pub const FILE: &str = ".red/config.yaml";

/// Where a value came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// The config file, at this line and column, both from 1.
    File(usize, usize),
    /// This environment variable.
    Variable(String),
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(line, column) => write!(formatter, "{FILE}:{line}:{column}"),
            Self::Variable(name) => write!(formatter, "${name}"),
        }
    }
}

/// A config that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {message}")]
pub struct ConfigError {
    /// Where the fault is.
    pub place: Place,
    /// What it is.
    pub message: String,
    /// The way forward.
    pub hint: Option<String>,
}

impl ConfigError {
    fn new(place: &Place, message: impl Into<String>) -> Self {
        Self { place: place.clone(), message: message.into(), hint: None }
    }

    fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

#[cfg(test)]
mod tests;
