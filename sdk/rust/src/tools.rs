//! The `tools` extension point: operations that become subcommands and MCP tools.

use serde::de::DeserializeOwned;

pub use crate::bindings::tools::exports::towpath::tools::tools::{
    Effect, Guest as Tools, Reply, Ticket, Tool,
};
use crate::{Error, Result};

impl From<serde_json::Value> for Reply {
    fn from(json: serde_json::Value) -> Self {
        Self { json: json.to_string(), is_failure: false, tickets: Vec::new() }
    }
}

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
