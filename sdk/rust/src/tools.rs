//! The `tools` extension point: operations that become subcommands and MCP tools.

use serde::de::DeserializeOwned;

pub use crate::bindings::tools::exports::towpath::tools::tools::{Effect, Guest as Tools, Tool};
use crate::{Error, Result};

/// Reads a call's arguments.
pub fn arguments<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| Error::invalid(format!("its arguments: {error}")))
}

/// Makes a type that implements [`Tools`](crate::tools::Tools) this plugin's `tools`.
#[macro_export]
macro_rules! export_tools {
    ($plugin:ty) => {
        $crate::export_guest!(tools, $plugin);
    };
}
