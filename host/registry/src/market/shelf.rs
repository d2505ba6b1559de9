//! A marketplace whose index has been read and verified.

use super::key::is_signed;
use super::transport::Transport;
use super::{Entry, Index, KnownMarket, KnownMarkets, Location, Watch};
use crate::{Candidate, Digest, Home, RegistryError, Result};

/// An open marketplace.
pub struct Shelf {
    /// Where it is.
    pub location: Location,
    /// What it offers.
    pub index: Index,
    pub(super) transport: Transport,
}

impl Shelf {
    /// Fetches the index, which `key` must have signed and which must be no older than the last seen.
    ///
    /// With no key, the index's own is taken on trust. The caller must then show it to the user.
    pub fn open(home: &Home, location: Location, key: Option<&str>) -> Result<Self> {
        let (place, transport) = (location.to_string(), Transport::open(&location)?);
        let [bytes, signature] = transport.index(&place)?;
        let verify = |key: &str| {
            if is_signed(key, &bytes, &signature) {
                Ok(())
            } else {
                Err(RegistryError::BadSignature(place.clone()))
            }
        };
        key.map(verify).transpose()?;
        let index = Index::parse(&bytes, &place)?;
        if key.is_some_and(|key| key != index.key) {
            return Err(RegistryError::BadSignature(place));
        }
        verify(&index.key)?;
        let shelf = Self { location, index, transport };
        KnownMarkets::new(home).see(&shelf.market(), shelf.index.serial)?;
        Ok(shelf)
    }

    /// Its address and its key.
    pub fn market(&self) -> KnownMarket {
        KnownMarket { source: self.location.to_string(), key: self.index.key.clone() }
    }

    /// Downloads a version of at most `limit` bytes, and checks it against the index.
    pub fn download(
        &self,
        name: &str,
        entry: &Entry,
        limit: u64,
        watch: Watch<'_>,
    ) -> Result<Candidate> {
        let (subject, place) = (format!("{name} {}", entry.version), self.location.to_string());
        if entry.size > limit {
            return Err(RegistryError::TooLarge { subject, limit });
        }
        watch(&subject, 0, entry.size);
        let bytes = self
            .transport
            .plugin(&place, name, entry, &|done| watch(&subject, done, entry.size))?;
        let candidate =
            verified(bytes, entry.size, &entry.digest, &subject, &format!("the index of {place}"))?;
        if candidate.title() != subject {
            let cause = format!("it lists {} as {subject}", candidate.title());
            return Err(RegistryError::Malformed {
                subject: format!("the index of {place}"),
                cause,
            });
        }
        Ok(candidate)
    }
}

/// A download, if it is whole and has the digest that `authority` gives it.
pub(super) fn verified(
    bytes: Vec<u8>,
    size: u64,
    digest: &Digest,
    subject: &str,
    authority: &str,
) -> Result<Candidate> {
    if (bytes.len() as u64) < size {
        return Err(RegistryError::CutShort {
            subject: subject.into(),
            got: bytes.len() as u64,
            size,
        });
    }
    if Digest::of(&bytes) != *digest {
        return Err(RegistryError::WrongDigest {
            subject: subject.into(),
            authority: authority.into(),
        });
    }
    Candidate::parse(bytes, subject)
}
