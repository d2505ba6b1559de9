//! `index.json`.

use std::collections::BTreeMap;

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::{Digest, RegistryError, Result, check_name};

/// Raised only by a change that an older reader would get wrong.
pub(super) const FORMAT: u32 = 1;

/// What a marketplace offers.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Index {
    pub(super) format: u32,
    /// What its publisher calls it.
    pub name: String,
    /// The minisign key that signs it.
    pub key: String,
    /// One higher at each change, so that an old copy is known.
    pub serial: u64,
    /// Each name's versions, oldest first.
    pub plugins: BTreeMap<String, Vec<Entry>>,
    /// What a newer towpath wrote, which publishing keeps.
    #[serde(flatten)]
    pub(super) rest: serde_json::Map<String, serde_json::Value>,
}

/// One published version. Only `yanked` ever changes.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Entry {
    /// Its version.
    pub version: Version,
    /// One line.
    pub description: String,
    /// Of its file.
    pub digest: Digest,
    /// Of its file, in bytes.
    pub size: u64,
    /// For a bundle that binaries embed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_hash: Option<Digest>,
    /// The oldest towpath that will do.
    pub host: Version,
    /// Its extension points.
    pub exports: Vec<String>,
    /// What it asks for.
    pub permissions: Vec<String>,
    /// Whether it is withdrawn: it is chosen no more, and a lock that has it still gets it.
    pub yanked: bool,
    #[serde(flatten)]
    pub(super) rest: serde_json::Map<String, serde_json::Value>,
}

impl Index {
    pub(super) fn parse(bytes: &[u8], place: &str) -> Result<Self> {
        let malformed =
            |cause| RegistryError::Malformed { subject: format!("the index of {place}"), cause };
        let value: serde_json::Value =
            serde_json::from_slice(bytes).map_err(|error| malformed(error.to_string()))?;
        if value["format"].as_u64().is_some_and(|format| format > u64::from(FORMAT)) {
            return Err(malformed(
                "its format is newer than this towpath reads; upgrade towpath".into(),
            ));
        }
        let index: Self =
            serde_json::from_value(value).map_err(|error| malformed(error.to_string()))?;
        index
            .plugins
            .keys()
            .chain([&index.name])
            .try_for_each(|name| check_name(name))
            .map_err(malformed)?;
        Ok(index)
    }

    /// A name's versions, if it has any.
    pub fn versions(&self, name: &str) -> &[Entry] {
        self.plugins.get(name).map_or(&[], Vec::as_slice)
    }
}
