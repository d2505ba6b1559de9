//! What towpath has added to agent hosts' files, so that it changes and removes nothing else.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{Error, Result};

/// For the checkout's files, and committed with them. That for the user's home is in the git directory.
pub(crate) const RECEIPT: &str = ".red/hosts.json";
const VERSION: u32 = 1;

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Receipt {
    version: u32,
    pub hosts: BTreeSet<String>,
    /// What the entries start.
    pub program: String,
    pub entries: Vec<Added>,
    /// Each file, object and list that was made to hold entries. A file has no keys.
    pub made: BTreeSet<(String, Vec<String>)>,
    /// The fingerprint of each file that is all ours.
    pub files: BTreeMap<String, String>,
}

/// A member, or an item of a list.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub(super) struct Added {
    pub file: String,
    pub keys: Vec<String>,
    pub value: Value,
    /// Only an item has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mark: Option<String>,
}

impl Added {
    pub fn is_in_place_of(&self, other: &Self) -> bool {
        (&self.file, &self.keys, &self.mark) == (&other.file, &other.keys, &other.mark)
    }
}

impl Receipt {
    pub fn parse(name: &str, text: Option<String>) -> Result<Self> {
        let Some(text) = text else { return Ok(Self::default()) };
        let receipt: Self =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
                Error::usage(format!("{name} cannot be read: {error}"))
                    .with_hint("restore it, or take either side of its merge")
            })?;
        if receipt.version != VERSION {
            return Err(Error::usage(format!("{name} has version {}", receipt.version))
                .with_hint("upgrade towpath"));
        }
        Ok(receipt)
    }

    /// None if there is nothing to remember.
    pub fn text(&self) -> Option<String> {
        let is_empty = self.hosts.is_empty() && self.entries.is_empty() && self.files.is_empty();
        let text = serde_json::to_string_pretty(&Self { version: VERSION, ..self.clone() });
        text.ok().filter(|_| !is_empty).map(|text| text + "\n")
    }
}

/// The same whatever line ends a checkout gives the file.
pub(super) fn fingerprint(contents: &[u8]) -> String {
    let plain = bstr::ByteSlice::replace(
        contents.strip_prefix("\u{feff}".as_bytes()).unwrap_or(contents),
        "\r\n",
        "\n",
    );
    hex::encode(&Sha256::digest(plain)[..8])
}
