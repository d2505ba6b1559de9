//! One plugin that is ready to load.

use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::{Manifest, Permissions, RegistryError};

/// A SHA-256, written `sha256:` and 64 hex digits.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Digest(pub(crate) String);

impl Digest {
    /// Hashes bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(hex::encode(Sha256::digest(bytes)))
    }

    /// The digits alone.
    pub fn hex(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Digest {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let digits = text.strip_prefix("sha256:").and_then(|digits| hex::decode(digits).ok());
        let digits = digits.filter(|bytes| bytes.len() == 32);
        digits
            .map(|bytes| Self(hex::encode(bytes)))
            .ok_or(format!("`{text}` is not a SHA-256 digest"))
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "sha256:{}", self.0)
    }
}

/// An extension point. Each is the WIT package of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "the WIT documents each")]
pub enum Point {
    Tracker,
    Runner,
    Gate,
    Landing,
    Workflow,
    Context,
    Setup,
}

impl Point {
    /// The point that an export such as `towpath:gate/gate@0.1.0` implements.
    pub(crate) fn exported_as(interface: &str) -> Option<Self> {
        let (package, _) = interface.strip_prefix("towpath:")?.split_once('/')?;
        serde_json::from_value(package.into()).ok()
    }
}

impl fmt::Display for Point {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Where a plugin's bytes are.
#[derive(Clone, Debug)]
pub enum Origin {
    /// In the binary, as part of its bundle.
    Embedded(&'static [u8]),
    /// In this file of the user's store.
    Stored(PathBuf),
}

/// A plugin and its permissions.
#[derive(Clone, Debug)]
pub struct Package {
    /// What it says of itself.
    pub manifest: Manifest,
    /// Covers its code and its manifest.
    pub digest: Digest,
    /// What it exports.
    pub points: Vec<Point>,
    /// What it both requested and was granted.
    pub permissions: Permissions,
    /// Where its bytes are.
    pub origin: Origin,
}

impl Package {
    /// Returns the component whose bytes match the digest.
    pub fn bytes(&self) -> Result<Cow<'static, [u8]>, RegistryError> {
        match &self.origin {
            Origin::Embedded(bytes) => Ok(Cow::Borrowed(bytes)),
            Origin::Stored(path) => {
                let bytes =
                    Some(fs_err::read(path)?).filter(|bytes| Digest::of(bytes) == self.digest);
                bytes
                    .map(Cow::Owned)
                    .ok_or_else(|| RegistryError::Damaged(self.manifest.name.clone()))
            }
        }
    }

    /// The name by which config chooses it for a point: `gate-feedback` is the gate `feedback`.
    pub fn name_as(&self, point: Point) -> &str {
        let name = &self.manifest.name;
        name.strip_prefix(&format!("{point}-")).unwrap_or(name)
    }
}
