//! The marketplaces that a user has added, and what they offer.

use std::path::Path;

use serde::Serialize;
use towpath_registry::market::{KnownMarket, KnownMarkets, Location, Shelf};
use towpath_registry::{Home, check_name};

use crate::{Error, ErrorKind, Result};

#[derive(Debug, Serialize)]
pub struct MarketRow {
    pub name: String,
    pub source: String,
    /// The minisign key that is pinned for it.
    pub key: String,
}

/// A marketplace that has been read, and waits for the user to trust its key.
pub struct NewMarket<'a> {
    home: &'a Home,
    pub row: MarketRow,
    /// How many plugins and bundles it has.
    pub offers: usize,
    /// False if the user gave the key, or has added it before.
    pub needs_consent: bool,
}

/// A plugin or a bundle in a marketplace.
#[derive(Debug, Serialize)]
pub struct Offer {
    pub name: String,
    /// The newest that is not yanked.
    pub version: String,
    pub market: String,
    pub exports: Vec<String>,
    pub permissions: Vec<String>,
    pub description: String,
}

impl<'a> NewMarket<'a> {
    /// Reads the marketplace at `source`, which `key` must have signed if it is given.
    pub fn plan(
        home: &'a Home,
        source: &str,
        here: &Path,
        name: Option<&str>,
        key: Option<&str>,
    ) -> Result<Self> {
        let (location, known) = (Location::parse(source, here)?, KnownMarkets::new(home).all()?);
        let before = known.iter().find(|(_, market)| market.source == location.to_string());
        let shelf = Shelf::open(home, location, before.map(|(_, market)| market.key.as_str()))?;
        if key.is_some_and(|key| key.trim() != shelf.index.key) {
            return Err(Error::usage(format!(
                "the signature of {} is by the key {}, which is not the one that you gave",
                shelf.location, shelf.index.key
            )));
        }
        let name =
            before.map(|(name, _)| name.as_str()).or(name).unwrap_or(&shelf.index.name).to_owned();
        check_name(&name).map_err(Error::usage)?;
        if let Some(other) = known.get(&name).filter(|_| before.is_none()) {
            return Err(Error::usage(format!("`{name}` is your name for {}", other.source))
                .with_hint("give this one another with --name"));
        }
        let KnownMarket { source, key: pinned } = shelf.market();
        let (offers, needs_consent) =
            (shelf.index.plugins.len(), key.is_none() && before.is_none());
        Ok(Self { home, row: MarketRow { name, source, key: pinned }, offers, needs_consent })
    }

    /// Adds it, and pins its key.
    pub fn apply(self) -> Result<MarketRow> {
        let market = KnownMarket { source: self.row.source.clone(), key: self.row.key.clone() };
        KnownMarkets::new(self.home).set(&self.row.name, Some(market))?;
        Ok(self.row)
    }
}

pub fn list_markets(home: &Home) -> Result<Vec<MarketRow>> {
    let known = KnownMarkets::new(home).all()?.into_iter();
    Ok(known.map(|(name, KnownMarket { source, key })| MarketRow { name, source, key }).collect())
}

/// Forgets a marketplace. What was installed from it stays.
pub fn remove_market(home: &Home, name: &str) -> Result<MarketRow> {
    let row = list_markets(home)?
        .into_iter()
        .find(|row| row.name == name)
        .ok_or_else(|| unknown_market(name))?;
    KnownMarkets::new(home).set(name, None)?;
    Ok(row)
}

/// What has all of these words in its name, description or extension points.
pub fn search_plugins(home: &Home, words: &[String]) -> Result<Vec<Offer>> {
    let (known, mut offers) = (KnownMarkets::new(home).all()?, Vec::new());
    if known.is_empty() {
        return Err(Error::usage("there is no marketplace to search")
            .with_hint("add one with `towpath market add SOURCE`"));
    }
    for (market, address) in known {
        for (name, versions) in
            open_market(home, &address).map_err(|error| passing_over(&market, error))?.index.plugins
        {
            let offered = versions.into_iter().filter(|entry| !entry.yanked);
            let Some(entry) =
                offered.max_by_key(|entry| (entry.version.pre.is_empty(), entry.version.clone()))
            else {
                continue;
            };
            let text =
                format!("{name} {} {}", entry.description, entry.exports.join(" ")).to_lowercase();
            if words
                .iter()
                .flat_map(|typed| typed.split_whitespace())
                .all(|word| text.contains(&word.to_lowercase()))
            {
                let (version, market) = (entry.version.to_string(), market.clone());
                offers.push(Offer {
                    name,
                    version,
                    market,
                    exports: entry.exports,
                    permissions: entry.permissions,
                    description: entry.description,
                });
            }
        }
    }
    offers.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(offers)
}

pub(super) fn open_market(home: &Home, market: &KnownMarket) -> Result<Shelf> {
    Ok(Shelf::open(home, Location::parse(&market.source, Path::new("/"))?, Some(&market.key))?)
}

pub(super) fn unknown_market(name: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("you have no marketplace `{name}`"))
        .with_hint("`towpath market list` shows those that you have")
}

/// One marketplace that cannot be read stops a search of all, as it might have had the name.
pub(super) fn passing_over(market: &str, error: Error) -> Error {
    match error.hint {
        Some(_) => error,
        None => error.with_hint(format!(
            "install from another as MARKET/NAME, or run `towpath market remove {market}`"
        )),
    }
}
