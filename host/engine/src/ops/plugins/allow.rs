//! Lets plugins send a secret to a server that is not origin's.

use serde::Serialize;
use towpath_registry::{Allowance, Home, Http};

use crate::{Error, Result};

#[derive(Debug, Serialize)]
pub struct Allowed {
    pub variable: String,
    pub server: String,
    pub allowed: bool,
}

/// Gives that leave, or takes it back. It holds for the plugins that were granted the variable.
pub fn allow_secret(home: &Home, variable: &str, server: &str, allowed: bool) -> Result<Allowed> {
    let server = Http::origin(server.trim())
        .ok_or_else(|| Error::usage(format!("`{server}` is not a server's address")))?;
    Allowance::of(home, variable, &server).set(allowed)?;
    Ok(Allowed { variable: variable.to_owned(), server, allowed })
}
