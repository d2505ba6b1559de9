//! HTTP as the user's machine has it: its proxy variables, its roots and `SSL_CERT_FILE`.

use std::time::Duration;

pub use reqwest;

pub(crate) const USER_AGENT: &str = concat!("towpath/", env!("CARGO_PKG_VERSION"));
/// For a connection to open, and for each read.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

/// The start of every client.
pub fn client() -> reqwest::blocking::ClientBuilder {
    choose_cryptography();
    reqwest::blocking::Client::builder().user_agent(USER_AGENT).timeout(PATIENCE)
}

/// As [`client`], for use within a runtime of the caller's.
pub fn async_client() -> reqwest::ClientBuilder {
    choose_cryptography();
    reqwest::Client::builder().user_agent(USER_AGENT)
}

/// A variable's value without the space around it, unless that leaves nothing.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds far sooner than aws-lc"
)]
pub(crate) fn choose_cryptography() {
    // It fails only if it was done before.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// The deepest cause of an error, which is the one that says what to mend.
pub fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

/// Whether a host is this machine, where a token may travel without TLS.
pub fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host
            .trim_matches(['[', ']'])
            .parse::<std::net::IpAddr>()
            .is_ok_and(|address| address.is_loopback())
}

/// The variable that holds a host's token. Each host has its own, so a lock cannot send one elsewhere.
pub(crate) fn token_variable(host: &str) -> String {
    format!(
        "TOWPATH_TOKEN_{}",
        host.replace('-', "__").replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_uppercase()
    )
}

pub(crate) fn token(host: &str) -> Option<String> {
    // A name with these in it could share its variable with another host.
    let is_plain = !host.contains(['_']) && !host.contains("..");
    variable(&token_variable(host)).filter(|_| is_plain)
}
