//! The files that a project is made from.

use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use towpath_config::{Document, FILE, Settings};
use towpath_registry::{Home, LOCK_FILE};

use super::host_schema;
use crate::git::Repository;
use crate::{Error, Result};

const DEFAULT_CONFIG_BYTES: u64 = 1 << 20;
const MAX_LOCK_BYTES: u64 = 1 << 20;

/// All that was read from the primary checkout. A run hands it to its workers, so that they apply
/// the same rules even if the user switches branch meanwhile.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Source {
    pub repository: Repository,
    pub home: Home,
    pub config: String,
    pub lock: String,
    /// Whether variables such as `RED_AFK_RUNNER` override the config.
    pub reads_variables: bool,
}

impl Source {
    pub fn read(repository: Repository, home: Home, reads_variables: bool) -> Result<Self> {
        let (config, lock) = (read_config(&repository.root)?, read_lock(&repository.root)?);
        Ok(Self { repository, home, config, lock, reads_variables })
    }

    /// The same files, as they are now.
    pub fn again(&self) -> Result<Self> {
        Self::read(self.repository.clone(), self.home.clone(), self.reads_variables)
    }
}

pub(crate) fn read_lock(root: &Path) -> Result<String> {
    let lock = read_start(&root.join(LOCK_FILE), MAX_LOCK_BYTES)?;
    if lock.len() as u64 > MAX_LOCK_BYTES {
        return Err(Error::usage(format!("{LOCK_FILE} is larger than {MAX_LOCK_BYTES} bytes")));
    }
    text(lock, LOCK_FILE)
}

pub(crate) fn read_config(root: &Path) -> Result<String> {
    let mut config = read_start(&root.join(FILE), DEFAULT_CONFIG_BYTES)?;
    if config.len() as u64 > DEFAULT_CONFIG_BYTES {
        let limit = raised_limit(&config).unwrap_or(DEFAULT_CONFIG_BYTES);
        config = read_start(&root.join(FILE), limit)?;
        if config.len() as u64 > limit {
            return Err(Error::usage(format!("{FILE} is larger than {limit} bytes"))
                .with_hint("raise `plugins.dev.limits.config_bytes` near the top of the file"));
        }
    }
    text(config, FILE)
}

/// The limit that the start of an oversized config sets for itself.
fn raised_limit(start: &[u8]) -> Option<u64> {
    let whole_lines = &start[..start.iter().rposition(|byte| *byte == b'\n')?];
    let document = Document::parse(str::from_utf8(whole_lines).ok()?).ok()?;
    let settings = Settings::resolve(&document, &host_schema(), |_| None).ok()?;
    Some(settings.get("dev.limits.config_bytes"))
}

/// One byte more than `limit` at most. A missing file is empty.
fn read_start(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match fs_err::File::open(path) {
        Ok(file) => _ = file.take(limit + 1).read_to_end(&mut bytes)?,
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
        Err(error) => return Err(error.into()),
    }
    Ok(bytes)
}

fn text(bytes: Vec<u8>, name: &str) -> Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.iter().filter(|byte| **byte == b'\n').count() + 1;
        Error::usage(format!("{name}:{line}: not UTF-8 text")).with_hint("save the file as UTF-8")
    })
}
