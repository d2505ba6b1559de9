//! The marketplaces that this user has added, and the newest index seen of each.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::toml_cause;
use crate::{Digest, Home, RegistryError, Result, write_atomically};

/// A marketplace, and the key that is pinned for it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct KnownMarket {
    /// Its address.
    pub source: String,
    /// Its minisign key.
    pub key: String,
}

/// The list in a user's home.
pub struct KnownMarkets(PathBuf);

impl KnownMarkets {
    /// The list in this home.
    pub fn new(home: &Home) -> Self {
        Self(home.markets())
    }

    /// By name.
    pub fn all(&self) -> Result<BTreeMap<String, KnownMarket>> {
        let text =
            if self.list().exists() { fs_err::read_to_string(self.list())? } else { String::new() };
        toml::from_str(&text).map_err(|error| RegistryError::Malformed {
            subject: self.list().display().to_string(),
            cause: toml_cause(&text, &error),
        })
    }

    /// Adds or removes one. What was seen of one that is removed is forgotten.
    pub fn set(&self, name: &str, market: Option<KnownMarket>) -> Result<()> {
        let _turn = self.lock()?;
        let mut all = self.all()?;
        match market {
            Some(market) => _ = all.insert(name.to_owned(), market),
            None => _ = all.remove(name).map(|old| fs_err::remove_file(self.seen(&old))),
        }
        Ok(write_atomically(
            &self.list(),
            toml::to_string(&all).expect("it holds only text").as_bytes(),
        )?)
    }

    /// Notes the serial of a verified index, and refuses one that is older than any seen before.
    pub(super) fn see(&self, market: &KnownMarket, serial: u64) -> Result<()> {
        let _turn = self.lock()?;
        let seen = fs_err::read_to_string(self.seen(market))
            .ok()
            .and_then(|text| text.parse().ok())
            .unwrap_or(0);
        if serial < seen {
            return Err(RegistryError::RolledBack {
                place: market.source.clone(),
                found: serial,
                seen,
            });
        }
        if serial > seen {
            write_atomically(&self.seen(market), serial.to_string().as_bytes())?;
        }
        Ok(())
    }

    fn lock(&self) -> Result<fs_err::File> {
        fs_err::create_dir_all(&self.0)?;
        let folder = fs_err::File::open(&self.0)?;
        folder.file().lock()?;
        Ok(folder)
    }

    fn list(&self) -> PathBuf {
        self.0.join("markets.toml")
    }

    fn seen(&self, market: &KnownMarket) -> PathBuf {
        self.0
            .join("seen")
            .join(Digest::of(format!("{} {}", market.key, market.source).as_bytes()).hex())
    }
}
