//! Minisign keys and signatures.

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::OpenOptionsExt;
use minisign::{KeyPair, PublicKey, SecretKey, SignatureBox};

use crate::{Digest, Home, RegistryError, Result};

/// Opens a secret key that `minisign -G` encrypted.
const PASSWORD: &str = "TOWPATH_KEY_PASSWORD";

/// A publisher's secret key.
pub struct SigningKey {
    secret: SecretKey,
    /// Its public half, in base64.
    pub public: String,
    /// Where it is kept.
    pub file: PathBuf,
}

impl SigningKey {
    /// Where a marketplace's key is kept unless its publisher says otherwise.
    pub fn usual_file(home: &Home, public: &str) -> PathBuf {
        home.keys().join(format!("{:.16}.key", Digest::of(public.as_bytes()).hex()))
    }

    /// Makes a key, in a file that only this user can read.
    pub fn create(home: &Home, file: Option<&Path>) -> Result<Self> {
        let fail = |error: minisign::PError| RegistryError::BadKey {
            subject: "that was just made".into(),
            cause: error.to_string(),
        };
        let KeyPair { pk, sk } = KeyPair::generate_unencrypted_keypair().map_err(fail)?;
        let file =
            file.map_or_else(|| Ok(Self::usual_file(home, &pk.to_base64())), std::path::absolute)?;
        fs_err::create_dir_all(file.parent().unwrap_or(&file))?;
        let mut kept =
            fs_err::OpenOptions::new().write(true).create_new(true).mode(0o600).open(&file)?;
        kept.write_all(
            sk.to_box(Some("towpath marketplace secret key"))
                .map_err(fail)?
                .into_string()
                .as_bytes(),
        )?;
        kept.sync_all()?;
        Ok(Self { secret: sk, public: pk.to_base64(), file })
    }

    /// Reads a minisign secret key.
    pub fn read(file: &Path) -> Result<Self> {
        let fail =
            |cause: String| RegistryError::BadKey { subject: file.display().to_string(), cause };
        let text = fs_err::read_to_string(file)?;
        let secret = match std::env::var(PASSWORD) {
            Ok(password) => SecretKey::from_box(text.into(), Some(password)),
            Err(_) => SecretKey::from_unencrypted_box(text.into()),
        };
        let secret =
            secret.map_err(|error| fail(format!("{error} (an encrypted key needs {PASSWORD})")))?;
        let public = PublicKey::from_secret_key(&secret)
            .map_err(|error| fail(error.to_string()))?
            .to_base64();
        Ok(Self { secret, public, file: file.to_owned() })
    }

    pub(super) fn sign(&self, bytes: &[u8]) -> Result<Vec<u8>> {
        let signed = minisign::sign(
            None,
            &self.secret,
            bytes,
            None,
            Some("signature of a towpath marketplace"),
        );
        let fail = |error: minisign::PError| RegistryError::BadKey {
            subject: self.file.display().to_string(),
            cause: error.to_string(),
        };
        Ok(signed.map_err(fail)?.into_string().into_bytes())
    }
}

/// Whether `signature` is that of the key `public` on exactly these bytes.
pub(super) fn is_signed(public: &str, bytes: &[u8], signature: &[u8]) -> bool {
    let (Ok(key), Ok(signature)) = (
        PublicKey::from_base64(public),
        SignatureBox::from_string(&String::from_utf8_lossy(signature)),
    ) else {
        return false;
    };
    minisign::verify(&key, &signature, Cursor::new(bytes), true, false, false).is_ok()
}
