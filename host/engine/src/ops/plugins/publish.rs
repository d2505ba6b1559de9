//! Making a marketplace, and changing what it offers.

use std::path::{Path, PathBuf};

use serde::Serialize;
use towpath_authoring::Rebuild;
use towpath_registry::market::{INDEX, KnownMarkets, Location, Publisher};
use towpath_registry::{Candidate, Home, check_name};

use super::author::build_folder;
use super::{MarketRow, Workbench};
use crate::key::slug;
use crate::{Error, Result};

/// A marketplace that the user publishes.
pub struct Destination<'a> {
    /// Its name among the user's marketplaces, its folder or its OCI address.
    pub to: &'a str,
    /// Where a relative folder starts.
    pub here: &'a Path,
    /// The minisign secret key. With none, the one that `market init` kept in the user's home.
    pub secret_key: Option<&'a Path>,
}

#[derive(Debug, Serialize)]
pub struct MarketMade {
    #[serde(flatten)]
    pub row: MarketRow,
    pub secret_key_file: PathBuf,
}

#[derive(Debug, Serialize)]
pub struct Published {
    pub name: String,
    pub version: String,
    pub source: String,
    /// `published`, `unchanged`, `yanked` or `restored`.
    pub outcome: &'static str,
}

impl Destination<'_> {
    fn open<'a>(&self, home: &'a Home) -> Result<Publisher<'a>> {
        // A marketplace that is here comes before one elsewhere that was added under its name.
        let is_here = self.here.join(self.to).join(INDEX).exists();
        let known = KnownMarkets::new(home).all()?.remove(self.to).filter(|_| !is_here);
        let location =
            Location::parse(known.as_ref().map_or(self.to, |market| &market.source), self.here)?;
        Ok(Publisher::open(home, location, self.secret_key)?)
    }
}

/// Makes an empty, signed marketplace. It is named after its folder unless `name` is given.
pub fn init_market(
    home: &Home,
    destination: &Destination<'_>,
    name: Option<&str>,
) -> Result<MarketMade> {
    let location = Location::parse(destination.to, destination.here)?;
    let name = name.map_or_else(
        || slug(location.to_string().trim_end_matches('/').rsplit('/').next().unwrap_or_default()),
        str::to_owned,
    );
    check_name(&name).map_err(|cause| Error::usage(cause).with_hint("give one with --name"))?;
    let Publisher { shelf, key, .. } =
        Publisher::create(home, location, &name, destination.secret_key)?;
    let source = Location::parse(destination.to, destination.here)?.to_string();
    Ok(MarketMade {
        row: MarketRow { name, source, key: shelf.index.key },
        secret_key_file: key.file,
    })
}

/// Withdraws `NAME@VERSION`, or restores it.
pub fn yank(
    home: &Home,
    destination: &Destination<'_>,
    release: &str,
    is_yanked: bool,
) -> Result<Published> {
    let parsed = release
        .split_once('@')
        .and_then(|(name, version)| Some((name, version.parse::<semver::Version>().ok()?)));
    let (name, version) =
        parsed.ok_or_else(|| Error::usage(format!("`{release}` is not NAME@VERSION")))?;
    let mut publisher = destination.open(home)?;
    publisher.yank(name, &version, is_yanked)?;
    let outcome = if is_yanked { "yanked" } else { "restored" };
    Ok(Published {
        name: name.into(),
        version: version.to_string(),
        source: publisher.shelf.location.to_string(),
        outcome,
    })
}

impl Workbench<'_> {
    /// Publishes a project's folder, which is built if it has changed, or a file.
    pub fn publish(&self, path: &Path, destination: &Destination<'_>) -> Result<Published> {
        // A wrong address or key should not cost a build.
        drop(destination.open(&self.home)?);
        let candidate = if path.is_dir() {
            build_folder(path, Rebuild::IfChanged, self.watch)?.candidate
        } else {
            Candidate::read(path, u64::MAX)?
        };
        self.offer(candidate, false, destination)
    }

    /// Publishes each bundle that this binary embeds.
    pub fn publish_embedded(&self, destination: &Destination<'_>) -> Result<Vec<Published>> {
        let bundles = self.embedded.bundles.iter();
        bundles.map(|bundle| self.offer(bundle.candidate()?, true, destination)).collect()
    }

    fn offer(
        &self,
        candidate: Candidate,
        is_embedded: bool,
        destination: &Destination<'_>,
    ) -> Result<Published> {
        self.check(&candidate)?;
        let mut publisher = destination.open(&self.home)?;
        Ok(Published {
            outcome: if publisher.publish(&candidate, is_embedded)? {
                "published"
            } else {
                "unchanged"
            },
            name: candidate.release.name,
            version: candidate.release.version.to_string(),
            source: publisher.shelf.location.to_string(),
        })
    }
}
