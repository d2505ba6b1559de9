//! `.red/towpath.lock`: exactly which installed plugins a checkout runs.

use serde::{Deserialize, Serialize};

use crate::{Digest, Permissions, Point, RegistryError};

/// Where the lock is, from the primary checkout's root.
pub const LOCK_FILE: &str = ".red/towpath.lock";

/// Raised only by a change that an older reader would get wrong.
const VERSION: i64 = 1;

/// The pins of one checkout, sorted by name.
#[derive(Debug, Deserialize, Serialize)]
pub struct Lock {
    version: i64,
    #[serde(default, rename = "plugin")]
    pub(crate) pins: Vec<Pin>,
}

/// One installed plugin.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Pin {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: semver::Version,
    /// Covers its code and its manifest.
    pub digest: Digest,
    /// The extension points that it exports.
    pub exports: Vec<Point>,
    /// What it asks for, for a reviewer to read. This grants nothing.
    pub permissions: Permissions,
}

impl Lock {
    /// Reads a lock. No text is a lock with no pins.
    pub fn parse(text: &str) -> Result<Self, RegistryError> {
        if text.is_empty() {
            return Ok(Self { version: VERSION, pins: Vec::new() });
        }
        let damaged = |error: toml::de::Error| {
            let line = error.span().map(|span| text[..span.start].matches('\n').count() + 1);
            let line = line.map(|line| format!("line {line}: ")).unwrap_or_default();
            RegistryError::BadLock(format!("{line}{}", error.message()))
        };
        let table: toml::Table = text.parse().map_err(damaged)?;
        match table.get("version").and_then(toml::Value::as_integer) {
            Some(version) if version > VERSION => Err(RegistryError::NewerLock(version)),
            _ => toml::from_str(text).map_err(damaged),
        }
    }

    /// Adds a pin, in place of any of the same name.
    pub fn pin(&mut self, pin: Pin) {
        self.pins.retain(|old| old.name != pin.name);
        self.pins.push(pin);
        self.pins.sort_by(|a, b| a.name.cmp(&b.name));
    }

    /// The lock's text.
    pub fn render(&self) -> String {
        let body = toml::to_string(self).expect("a lock holds only what TOML can");
        format!("# Written by `towpath plugin install`. Commit it.\n{body}")
    }
}
