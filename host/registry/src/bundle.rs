//! The bundle that the binary carries.

use std::collections::BTreeMap;

use serde::Deserialize;
use towpath_config::Schema;

/// A named, versioned set of plugins, with the default choice for each slot.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bundle {
    /// Its section under `plugins` in the config.
    pub name: String,
    /// Its version.
    pub version: semver::Version,
    /// The names of its plugins.
    pub components: Vec<String>,
    /// Values for settings that the user leaves out, by dotted path below `plugins`.
    pub defaults: BTreeMap<String, serde_json::Value>,
    /// Older spellings, and keys that it knows but does not honour.
    pub schema: Schema,
}

/// What the build put in the binary.
#[derive(Clone, Copy, Debug)]
pub struct Embedded {
    /// The bundle's description, as TOML.
    pub bundle: &'static str,
    /// Its plugins.
    pub components: &'static [EmbeddedComponent],
}

/// One plugin in the binary.
#[derive(Clone, Copy, Debug)]
pub struct EmbeddedComponent {
    /// The SHA-256 of `bytes`, in hex. The build computes it, so that no command has to.
    pub sha256: &'static str,
    /// The component.
    pub bytes: &'static [u8],
}
