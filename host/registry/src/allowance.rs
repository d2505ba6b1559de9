//! The servers, besides origin's, to which the user lets plugins send a secret.

use std::path::PathBuf;

use crate::{Digest, Home, write_atomically};

/// One variable, and one server as `SCHEME://HOST:PORT`.
pub struct Allowance {
    file: PathBuf,
    words: String,
}

impl Allowance {
    /// It may or may not have been given.
    pub fn of(home: &Home, variable: &str, server: &str) -> Self {
        let words = format!("{variable} {server}\n");
        Self { file: home.allowances().join(Digest::of(words.as_bytes()).hex()), words }
    }

    /// Whether the user has given it.
    pub fn is_given(&self) -> bool {
        self.file.exists()
    }

    /// Gives it or takes it back.
    pub fn set(&self, is_given: bool) -> std::io::Result<()> {
        match (is_given, self.is_given()) {
            (true, _) => write_atomically(&self.file, self.words.as_bytes()),
            (false, true) => fs_err::remove_file(&self.file),
            (false, false) => Ok(()),
        }
    }
}
