//! Changes a marketplace: a folder, or a path in an OCI registry.

use std::path::Path;

use super::index::FORMAT;
use super::transport::{Transport, plugin_path};
use super::{Entry, INDEX, Index, KnownMarkets, Location, SIGNATURE, Shelf, SigningKey};
use crate::{Candidate, Home, Pin, RegistryError, Result, write_atomically};

/// A marketplace and the key that signs it.
pub struct Publisher<'a> {
    home: &'a Home,
    /// The marketplace, as it stands.
    pub shelf: Shelf,
    /// Its key.
    pub key: SigningKey,
    /// Keeps this user's other publishers waiting.
    _turn: fs_err::File,
}

impl<'a> Publisher<'a> {
    /// Makes an empty marketplace. The key in `key_file` signs it; if there is none, a new one.
    pub fn create(
        home: &'a Home,
        location: Location,
        name: &str,
        key_file: Option<&Path>,
    ) -> Result<Self> {
        let (place, turn) = (location.to_string(), take_turn(home, &location)?);
        let transport = Transport::open(&location)?;
        match transport.index(&place) {
            Err(RegistryError::Missing { file, .. }) if file == INDEX => {}
            Ok(_) => {
                return Err(RegistryError::CannotPublish {
                    place,
                    cause: "it is a marketplace already".into(),
                });
            }
            Err(error) => return Err(error),
        }
        if let (Location::Folder(folder), Some(file)) = (&location, key_file)
            && std::path::absolute(file)?.starts_with(folder)
        {
            return Err(RegistryError::CannotPublish {
                place,
                cause: "its secret key would be published with it".into(),
            });
        }
        let key = match key_file.filter(|file| file.exists()) {
            Some(file) => SigningKey::read(file)?,
            None => SigningKey::create(home, key_file)?,
        };
        let (plugins, rest) = Default::default();
        let index = Index {
            format: FORMAT,
            name: name.into(),
            key: key.public.clone(),
            serial: 0,
            plugins,
            rest,
        };
        let mut publisher =
            Self { home, shelf: Shelf { location, index, transport }, key, _turn: turn };
        publisher.sign()?;
        Ok(publisher)
    }

    /// Opens a marketplace whose index this user's key has signed.
    pub fn open(home: &'a Home, location: Location, key_file: Option<&Path>) -> Result<Self> {
        let turn = take_turn(home, &location)?;
        let shelf = Shelf::open(home, location, None)?;
        let refuse = |cause: &str| {
            Err(RegistryError::CannotPublish {
                place: shelf.location.to_string(),
                cause: cause.into(),
            })
        };
        let usual = SigningKey::usual_file(home, &shelf.index.key);
        if key_file.is_none() && !usual.exists() {
            return refuse("this user does not have its secret key; name that with --secret-key");
        }
        let key = SigningKey::read(key_file.unwrap_or(&usual))?;
        if key.public != shelf.index.key {
            return refuse("another key signs it");
        }
        Ok(Self { home, shelf, key, _turn: turn })
    }

    /// Adds a version, and returns whether it is new. A version never gets other contents.
    ///
    /// Another build of the embedded bundle's source counts as the same contents.
    pub fn publish(&mut self, candidate: &Candidate, is_embedded: bool) -> Result<bool> {
        let (release, index) = (&candidate.release, &mut self.shelf.index);
        if let Some(old) = index
            .versions(&release.name)
            .iter()
            .find(|old| old.version.cmp_precedence(&release.version).is_eq())
        {
            let is_same = old.digest == candidate.digest
                || (is_embedded && old.source_hash.as_ref() == release.source_hash());
            return if is_same {
                Ok(false)
            } else {
                Err(RegistryError::Immutable(candidate.title()))
            };
        }
        match &self.shelf.transport {
            Transport::Oci(registry) => registry.push_plugin(candidate)?,
            Transport::Folder(folder, _) => write_atomically(
                &folder.join(plugin_path(&release.name, &release.version)),
                &candidate.bytes,
            )?,
            Transport::Web(..) => unreachable!("`take_turn` refuses a web server"),
        }
        let Pin { version, source_hash, host, exports, permissions, .. } =
            Pin::of(release, None, None);
        let versions = index.plugins.entry(release.name.clone()).or_default();
        versions.push(Entry {
            version,
            description: release.description.clone(),
            digest: candidate.digest.clone(),
            size: candidate.bytes.len() as u64,
            source_hash,
            host,
            exports,
            permissions,
            yanked: false,
            rest: Default::default(),
        });
        versions.sort_by(|a, b| a.version.cmp(&b.version));
        self.sign().map(|()| true)
    }

    /// Withdraws a version, or restores it. Its file stays, for the locks that pin it.
    pub fn yank(&mut self, name: &str, version: &semver::Version, is_yanked: bool) -> Result<()> {
        let place = self.shelf.location.to_string();
        let entry = self
            .shelf
            .index
            .plugins
            .get_mut(name)
            .into_iter()
            .flatten()
            .find(|entry| entry.version == *version);
        entry
            .ok_or_else(|| RegistryError::Missing { place, file: format!("{name} {version}") })?
            .yanked = is_yanked;
        self.sign()
    }

    fn sign(&mut self) -> Result<()> {
        self.shelf.index.serial += 1;
        let index = serde_json::to_string_pretty(&self.shelf.index)
            .expect("it has only string keys")
            + "\n";
        let files = [(INDEX, index.as_bytes()), (SIGNATURE, &self.key.sign(index.as_bytes())?)];
        match &self.shelf.transport {
            Transport::Oci(registry) => registry.push_index(files)?,
            Transport::Folder(folder, _) => write_together(folder, files)?,
            Transport::Web(..) => unreachable!("`take_turn` refuses a web server"),
        }
        KnownMarkets::new(self.home).see(&self.shelf.market(), self.shelf.index.serial)
    }
}

/// Both are on disk before either is in place, and readers on this machine wait meanwhile.
fn write_together(folder: &Path, files: [(&str, &[u8]); 2]) -> Result<()> {
    let draft = |name| folder.join(format!(".{name}.new"));
    files.iter().try_for_each(|(name, bytes)| write_atomically(&draft(name), bytes))?;
    if !folder.join(".gitattributes").exists() {
        // A change of line ends would break the signature.
        fs_err::write(
            folder.join(".gitattributes"),
            format!("{INDEX} -text\n{SIGNATURE} -text\n"),
        )?;
    }
    let turn = fs_err::File::open(folder)?;
    turn.file().lock()?;
    Ok(files.iter().try_for_each(|(name, _)| fs_err::rename(draft(name), folder.join(name)))?)
}

/// Orders this user's publishers, and refuses a place that cannot be written.
fn take_turn(home: &Home, location: &Location) -> Result<fs_err::File> {
    if matches!(location, Location::Git(_) | Location::Web(_)) {
        let cause =
            "publish to the folder that it is made from, and then push or upload that".into();
        return Err(RegistryError::CannotPublish { place: location.to_string(), cause });
    }
    fs_err::create_dir_all(home.keys())?;
    let turn = fs_err::File::open(home.keys())?;
    turn.file().lock()?;
    Ok(turn)
}
