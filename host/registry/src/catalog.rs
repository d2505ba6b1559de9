//! The plugins that one checkout can use: the embedded bundle, and what its lock pins.

use towpath_config::{Kind, Schema, Settings, Spec, path_matches};

use crate::manifest::inspect;
use crate::{
    Bundle, Digest, Embedded, Lock, Manifest, Origin, Package, Point, RegistryError, Store,
};

/// Plugins by name and extension point.
pub struct Catalog {
    /// The embedded bundle.
    pub bundle: Bundle,
    packages: Vec<Package>,
    /// Pins that could not be opened, which matters only if they are enabled.
    absent: Vec<(String, RegistryError)>,
}

impl Catalog {
    /// Reads manifests only; no code is loaded.
    pub fn new(embedded: Embedded, lock: &Lock, store: &Store) -> Result<Self, RegistryError> {
        let broken =
            |cause| RegistryError::NotAPlugin { subject: "an embedded component".into(), cause };
        let bundle = toml::from_str(embedded.bundle).map_err(|error| broken(error.to_string()))?;
        let mut catalog = Self { bundle, packages: Vec::new(), absent: Vec::new() };
        for component in embedded.components {
            let (manifest, points) = inspect(component.bytes).map_err(broken)?;
            let manifest = Manifest::parse(manifest).map_err(broken)?;
            catalog.packages.push(Package {
                // Installing the binary grants its bundle what that requests, and no more.
                permissions: manifest.permissions.clone(),
                manifest,
                digest: Digest(component.sha256.to_owned()),
                points,
                origin: Origin::Embedded(component.bytes),
            });
        }
        for pin in &lock.pins {
            match store.open(pin) {
                Ok(package) => {
                    catalog.check_name(&package)?;
                    catalog.packages.push(package);
                }
                Err(error) => catalog.absent.push((pin.name.clone(), error)),
            }
        }
        Ok(catalog)
    }

    /// Refuses a plugin that config could not tell from a built-in one.
    pub fn check_name(&self, new: &Package) -> Result<(), RegistryError> {
        let name = &new.manifest.name;
        let is_alike = |own: &Package| {
            let shared = own.points.iter().filter(|point| new.points.contains(point));
            own.manifest.name == *name
                || shared.into_iter().any(|point| own.name_as(*point) == new.name_as(*point))
        };
        let mut built_in =
            self.packages.iter().filter(|own| matches!(own.origin, Origin::Embedded(_)));
        if *name == self.bundle.name || built_in.any(is_alike) {
            return Err(RegistryError::NameTaken(name.clone()));
        }
        Ok(())
    }

    /// Adds what the bundle and every plugin declare to the host's own schema.
    pub fn schema(&self, mut schema: Schema) -> Schema {
        schema.legacy.extend(self.bundle.schema.legacy.clone());
        schema.unhonoured.extend(self.bundle.schema.unhonoured.clone());
        let installed =
            self.packages.iter().filter(|package| matches!(package.origin, Origin::Stored(_)));
        let installed = installed.map(|package| &package.manifest.name);
        for name in installed.chain(self.absent.iter().map(|(name, _)| name)) {
            let spec = |kind, description: &str| Spec {
                kind,
                description: description.into(),
                default: None,
                one_of: Vec::new(),
                min: 0,
                env: None,
            };
            schema
                .settings
                .insert(format!("{name}.enabled"), spec(Kind::Boolean, "Whether it runs."));
            schema.settings.insert(
                format!("{name}.version"),
                spec(Kind::String, "The versions that will do."),
            );
        }
        // Whoever declares a path first gives its type and default, so a plugin cannot alter the host's.
        for (path, spec) in self.packages.iter().flat_map(|package| &package.manifest.settings) {
            if !schema.settings.keys().any(|own| path_matches(own, path) || path_matches(path, own))
            {
                schema.settings.insert(path.clone(), spec.clone());
            }
        }
        schema
    }

    /// Every plugin that could be opened, the bundle's first.
    pub fn packages(&self) -> &[Package] {
        &self.packages
    }

    /// The config section that enables a plugin: its bundle's, or its own.
    pub fn section<'a>(&'a self, package: &'a Package) -> &'a str {
        match package.origin {
            Origin::Embedded(_) => &self.bundle.name,
            Origin::Stored(_) => &package.manifest.name,
        }
    }

    /// Whether the config enables a plugin.
    pub fn is_enabled(&self, package: &Package, settings: &Settings) -> bool {
        settings.get(&format!("{}.enabled", self.section(package)))
    }

    /// Takes the reason why an enabled pin cannot be used, if there is one.
    pub fn take_absent(&mut self, settings: &Settings) -> Option<RegistryError> {
        let at =
            self.absent.iter().position(|(name, _)| settings.get(&format!("{name}.enabled")))?;
        Some(self.absent.remove(at).1)
    }

    /// The plugin that config calls `name` for a point. An installed one must be enabled.
    pub fn find(
        &self,
        point: Point,
        name: &str,
        settings: &Settings,
    ) -> Result<&Package, RegistryError> {
        let fitting = || self.packages.iter().filter(|package| package.points.contains(&point));
        let wanted = name.trim().to_lowercase();
        let is_named = |package: &&Package| {
            package.name_as(point) == wanted || package.manifest.name == wanted
        };
        let package = fitting().find(is_named).ok_or_else(|| RegistryError::Unknown {
            point,
            name: name.to_owned(),
            known: fitting().map(|package| package.name_as(point).to_owned()).collect(),
        })?;
        if matches!(package.origin, Origin::Stored(_)) && !self.is_enabled(package, settings) {
            return Err(RegistryError::Disabled(package.manifest.name.clone()));
        }
        Ok(package)
    }
}
