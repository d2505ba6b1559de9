//! `plugin.toml`, and what a component says of itself.

use std::collections::BTreeMap;

use serde::Deserialize;
use towpath_config::Spec;
use wasmparser::{Chunk, Encoding, Parser, Payload};

use crate::{Permissions, Point};

/// The custom section that holds the manifest, so that one digest covers code and permissions.
const SECTION: &str = "towpath:manifest";

/// What a plugin is, and what it asks for.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// Lower-case words joined by `-`.
    pub name: String,
    /// Its version.
    pub version: semver::Version,
    /// One line.
    pub description: String,
    /// What it asks to do.
    #[serde(default)]
    pub permissions: Permissions,
    /// The settings that it may read, by dotted path below `plugins`.
    #[serde(default)]
    pub settings: BTreeMap<String, Spec>,
}

impl Manifest {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let manifest: Self = toml::from_str(text)
            .map_err(|error| format!("its manifest is malformed: {}", error.message()))?;
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
        };
        if !manifest.name.split('-').all(is_word) {
            return Err(format!(
                "its name `{}` is not lower-case words joined by `-`",
                manifest.name
            ));
        }
        manifest.permissions.check(&manifest.settings)?;
        Ok(manifest)
    }
}

/// A component's manifest text and extension points, read without compiling it.
pub(crate) fn inspect(mut bytes: &[u8]) -> Result<(&str, Vec<Point>), String> {
    let malformed = |error: wasmparser::BinaryReaderError| {
        format!(
            "it is not valid WebAssembly ({})",
            error.message().lines().next().unwrap_or_default()
        )
    };
    let (mut parser, mut manifest, mut points) = (Parser::new(0), None, Vec::new());
    while let Chunk::Parsed { consumed, payload } = parser.parse(bytes, true).map_err(malformed)? {
        bytes = &bytes[consumed..];
        match payload {
            Payload::Version { encoding: Encoding::Module, .. } => {
                return Err("it is a core module, not a component".into());
            }
            Payload::ModuleSection { unchecked_range, .. }
            | Payload::ComponentSection { unchecked_range, .. } => {
                bytes = bytes.get(unchecked_range.count()..).ok_or("it is cut short")?;
            }
            Payload::CustomSection(section) if section.name() == SECTION => {
                manifest = Some(section.data())
            }
            Payload::ComponentExportSection(exports) => {
                for export in exports {
                    points.extend(Point::exported_as(export.map_err(malformed)?.name.name));
                }
            }
            Payload::End(_) => break,
            _ => {}
        }
    }
    let manifest = manifest.ok_or(format!("it has no `{SECTION}` section"))?;
    if points.is_empty() {
        return Err("it exports no extension point".into());
    }
    Ok((str::from_utf8(manifest).map_err(|_| "its manifest is not UTF-8")?, points))
}
