//! The user's installed components and grants, both by digest.

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use crate::manifest::inspect;
use crate::{
    Digest, Home, Manifest, Origin, Package, Permissions, Pin, RegistryError, write_atomically,
};

/// A component that has been read and not yet installed.
pub struct Candidate {
    /// It as it would be once granted all that it asks.
    pub package: Package,
    manifest_text: String,
    bytes: Vec<u8>,
}

impl Candidate {
    /// Reads a component of at most `limit` bytes.
    pub fn read(path: &Path, limit: u64) -> Result<Self, RegistryError> {
        let subject = path.display().to_string();
        let mut bytes = Vec::new();
        fs_err::File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > limit {
            return Err(RegistryError::TooLarge { subject, limit });
        }
        let not_a_plugin = |cause| RegistryError::NotAPlugin { subject: subject.clone(), cause };
        let (manifest_text, points) = inspect(&bytes).map_err(not_a_plugin)?;
        let manifest = Manifest::parse(manifest_text).map_err(not_a_plugin)?;
        let package = Package {
            permissions: manifest.permissions.clone(),
            manifest,
            digest: Digest::of(&bytes),
            points,
            origin: Origin::Stored(path.to_owned()),
        };
        Ok(Self { package, manifest_text: manifest_text.to_owned(), bytes })
    }
}

/// Installed plugins. Entries are written by rename and never change.
pub struct Store {
    components: PathBuf,
    grants: PathBuf,
}

impl Store {
    /// The store in a home.
    pub fn new(home: &Home) -> Self {
        Self { components: home.store(), grants: home.grants() }
    }

    /// Keeps a component, and grants it what it asks. The user must have agreed.
    pub fn install(&self, candidate: &Candidate) -> Result<Pin, RegistryError> {
        let Package { manifest, digest, points, permissions, .. } = &candidate.package;
        let grant = toml::to_string(permissions).expect("permissions hold only what TOML can");
        write_atomically(&self.component(digest), &candidate.bytes)?;
        write_atomically(&self.manifest(digest), candidate.manifest_text.as_bytes())?;
        write_atomically(&self.grant(digest), grant.as_bytes())?;
        Ok(Pin {
            name: manifest.name.clone(),
            version: manifest.version.clone(),
            digest: digest.clone(),
            exports: points.clone(),
            permissions: permissions.clone(),
        })
    }

    /// The plugin that a pin names, without reading its code.
    ///
    /// One that this user has not installed and granted is `NotInstalled`: nothing stands in for it.
    pub(crate) fn open(&self, pin: &Pin) -> Result<Package, RegistryError> {
        let read = |path: PathBuf| match fs_err::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Err(RegistryError::NotInstalled {
                name: pin.name.clone(),
                digest: pin.digest.clone(),
            }),
            text => Ok(text?),
        };
        let damaged = || RegistryError::Damaged(pin.name.clone());
        let manifest =
            Manifest::parse(&read(self.manifest(&pin.digest))?).map_err(|_| damaged())?;
        let granted: Permissions =
            toml::from_str(&read(self.grant(&pin.digest))?).map_err(|_| damaged())?;
        if manifest.name != pin.name {
            return Err(RegistryError::BadLock(format!(
                "`{}` has the digest of `{}`",
                pin.name, manifest.name
            )));
        }
        Ok(Package {
            permissions: manifest.permissions.within(&granted),
            manifest,
            digest: pin.digest.clone(),
            points: pin.exports.clone(),
            origin: Origin::Stored(self.component(&pin.digest)),
        })
    }

    fn component(&self, digest: &Digest) -> PathBuf {
        self.components.join(format!("{}.wasm", digest.hex()))
    }

    fn manifest(&self, digest: &Digest) -> PathBuf {
        self.component(digest).with_extension("toml")
    }

    fn grant(&self, digest: &Digest) -> PathBuf {
        self.grants.join(format!("{}.toml", digest.hex()))
    }
}
