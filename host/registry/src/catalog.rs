//! The plugins that one checkout can use: the base bundle, and what its lock pins.

use towpath_config::{Kind, Schema, Settings, Spec, path_matches};

use crate::{Digest, Embedded, Lock, Package, Pin, Point, RegistryError, Release, Result, Store};

/// Plugins by name and extension point.
pub struct Catalog {
    /// The base bundle, embedded or pinned, and then the rest by name.
    releases: Vec<Release>,
    /// Pins that cannot be used, which matters only if they are enabled.
    absent: Vec<(String, RegistryError)>,
    /// Of the embedded bundle, even if another version is pinned.
    own_source: Option<Digest>,
}

impl Catalog {
    /// Reads manifests only; no code is loaded. Each of `trials` stands in for the pin of its name.
    pub fn new(
        embedded: Embedded,
        lock: &Lock,
        store: &Store,
        trials: Vec<Release>,
    ) -> Result<Self> {
        let own = embedded.release()?;
        let mut pinned: Vec<(&String, Result<Release>)> = Vec::new();
        for (name, pin) in
            lock.pins.iter().filter(|(name, _)| !trials.iter().any(|trial| trial.name == **name))
        {
            pinned.push((
                name,
                if *name == own.name && pin.is_build_of(own.source_hash()) {
                    pin.check(name, &own).map(|()| own.clone())
                } else {
                    store.open(name, pin)
                },
            ));
        }
        let own_source = own.source_hash().cloned();
        let mut catalog = Self { releases: vec![own], absent: Vec::new(), own_source };
        pinned.sort_by_key(|(name, _)| **name != catalog.base().name);
        for (name, release) in pinned {
            if let Err(error) = release.and_then(|release| catalog.add(release)) {
                catalog.absent.push((name.clone(), error));
            }
        }
        trials.into_iter().try_for_each(|trial| catalog.add(trial))?;
        Ok(catalog)
    }

    /// Refuses a release that config could not tell from another.
    fn add(&mut self, new: Release) -> Result<()> {
        let is_base = new.name == self.base().name && new.bundle.is_some();
        let others = &self.releases[usize::from(is_base)..];
        let taken = |name: &str, owner: &str| {
            Err(RegistryError::NameTaken { name: name.into(), owner: owner.into() })
        };
        for (at, package) in new.packages.iter().enumerate() {
            let is_alike = |other: &&Package| {
                let mut shared = other.points.iter().filter(|point| package.points.contains(point));
                [&package.manifest.name, &new.name].contains(&&other.manifest.name)
                    && other.section != new.name
                    || shared.any(|point| other.name_as(*point) == package.name_as(*point))
            };
            if let Some(other) = others
                .iter()
                .flat_map(|other| &other.packages)
                .chain(&new.packages[..at])
                .find(is_alike)
            {
                return taken(&package.manifest.name, &other.section);
            }
            if let Some(other) = others.iter().find(|other| other.name == package.manifest.name) {
                return taken(&other.name, &other.name);
            }
        }
        if is_base {
            self.releases[0] = new
        } else {
            self.releases.push(new)
        }
        Ok(())
    }

    /// The bundle that fills every slot by default.
    pub fn base(&self) -> &Release {
        &self.releases[0]
    }

    /// The pin in `lock` that names the embedded bundle, if there is one.
    pub fn embedded_pin<'a>(&self, lock: &'a Lock) -> Option<&'a Pin> {
        lock.pins.get(&self.base().name).filter(|pin| pin.is_build_of(self.own_source.as_ref()))
    }

    /// Every release that can be used, the base bundle first.
    pub fn releases(&self) -> impl Iterator<Item = &Release> + Clone {
        // The embedded bundle does not stand in for a pinned one.
        self.releases
            .iter()
            .filter(|release| !self.absent.iter().any(|(name, _)| *name == release.name))
    }

    /// Their plugins.
    pub fn packages(&self) -> impl Iterator<Item = &Package> + Clone {
        self.releases().flat_map(|release| &release.packages)
    }

    /// Those that export a point, enabled or not.
    pub fn exporting(&self, point: Point) -> impl Iterator<Item = &Package> + Clone {
        self.packages().filter(move |package| package.points.contains(&point))
    }

    /// The pins that cannot be used, each with the reason.
    pub fn absent(&self) -> &[(String, RegistryError)] {
        &self.absent
    }

    /// Adds what the base bundle and every plugin declare to the host's own schema.
    pub fn schema(&self, mut schema: Schema) -> Schema {
        if let Some(bundle) = &self.base().bundle {
            schema.legacy.extend(bundle.schema.legacy.clone());
            schema.unhonoured.extend(bundle.schema.unhonoured.clone());
            schema.joined.extend(bundle.schema.joined.clone());
            schema.closed.extend(bundle.schema.closed.clone());
        }
        schema.unread.extend(self.absent.iter().map(|(name, _)| name.clone()));
        for name in self
            .releases
            .iter()
            .map(|release| &release.name)
            .chain(self.absent.iter().map(|(name, _)| name))
        {
            for (key, kind) in [("enabled", Kind::Boolean), ("version", Kind::String)] {
                schema.settings.entry(format!("{name}.{key}")).or_insert_with(|| Spec::of(kind));
            }
        }
        // A path's owner gives its type and default. Another plugin may only ask to read it.
        let packages = self.releases.iter().flat_map(|release| &release.packages);
        let mut declared: Vec<_> = packages
            .flat_map(|package| {
                package
                    .manifest
                    .settings
                    .iter()
                    .map(|(path, spec)| (package.owns(path), path, spec))
            })
            .collect();
        declared.sort_by_key(|(is_own, ..)| !is_own);
        for (is_own, path, spec) in declared {
            if !schema
                .settings
                .keys()
                .any(|known| path_matches(known, path) || path_matches(path, known))
            {
                schema.settings.insert(
                    path.clone(),
                    Spec { default: spec.default.clone().filter(|_| is_own), ..spec.clone() },
                );
            }
        }
        schema
    }

    /// The plugin that config calls `name` for a point. One outside the base bundle must be enabled.
    pub fn find(&self, point: Point, name: &str, settings: &Settings) -> Result<&Package> {
        let fitting = || self.packages().filter(|package| package.points.contains(&point));
        let package = fitting()
            .find(|package| point.calls(&package.manifest.name, name))
            .or_else(|| fitting().find(|package| package.alias(name).is_some()))
            .ok_or_else(|| RegistryError::Unknown {
                point,
                name: name.to_owned(),
                known: fitting()
                    .flat_map(|package| package.names_as(point))
                    .map(str::to_owned)
                    .collect(),
            })?;
        if package.section != self.base().name && !settings.enables(&package.section) {
            return Err(RegistryError::Disabled(package.section.clone()));
        }
        Ok(package)
    }
}
