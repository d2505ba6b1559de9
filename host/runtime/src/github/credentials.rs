//! Where the token comes from.

use std::time::Duration;

use towpath_registry::net::reqwest::Url;
use towpath_registry::net::variable;
use towpath_supervisor::{Channel, Ending, Flow, Launch};

use super::environment;
use crate::contract::errors::Error;

/// Every variable that holds, or leads to, a credential for GitHub.
pub const SECRET_VARIABLES: [&str; 6] = [
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GITHUB_APP_PRIVATE_KEY",
    "GITHUB_APP_PRIVATE_KEY_FILE",
];
/// A keyring may ask to be unlocked.
const GH_PATIENCE: Duration = Duration::from_secs(30);

pub(super) enum Credentials {
    Token(String),
    /// Its id, and its private key as PEM.
    App(u64, String),
}

impl Credentials {
    pub fn find(api: &Url) -> Result<Self, Error> {
        if let Some(id) = variable("GITHUB_APP_ID") {
            return Self::of_app(&id);
        }
        let host = api.host_str().unwrap_or_default().trim_start_matches("api.");
        let is_server = host != "github.com" && !host.ends_with(".ghe.com");
        let names = &SECRET_VARIABLES[if is_server { 0..4 } else { 2..4 }];
        let token = names.iter().find_map(|name| variable(name)).or_else(|| from_gh(host));
        token.map(Self::Token).ok_or_else(|| {
            environment(format!("there is no token for {host}")).with_hint(
                "run `gh auth login`, or set GH_TOKEN, or GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY",
            )
        })
    }

    fn of_app(id: &str) -> Result<Self, Error> {
        let id = id.parse().map_err(|_| environment("GITHUB_APP_ID is not a number".into()))?;
        let key =
            match (variable("GITHUB_APP_PRIVATE_KEY"), variable("GITHUB_APP_PRIVATE_KEY_FILE")) {
                (Some(key), _) => key,
                (None, Some(file)) => {
                    fs_err::read_to_string(file).map_err(|error| environment(error.to_string()))?
                }
                (None, None) => {
                    return Err(environment(
                        "GITHUB_APP_ID is set, and the app's key is not".into(),
                    )
                    .with_hint("set GITHUB_APP_PRIVATE_KEY, or GITHUB_APP_PRIVATE_KEY_FILE"));
                }
            };
        Ok(Self::App(id, key))
    }

    /// The same for all who share a rate limit, as far as can be told without asking.
    pub fn identity(&self) -> String {
        match self {
            Self::Token(token) => token.clone(),
            Self::App(id, _) => format!("app {id}"),
        }
    }
}

fn from_gh(host: &str) -> Option<String> {
    let launch = Launch {
        argv: ["gh", "auth", "token", "--hostname", host].map(Into::into).into(),
        folder: "/".into(),
        env: std::env::vars_os().collect(),
        time: Some(GH_PATIENCE),
        ..Launch::default()
    };
    let mut printed = Vec::new();
    let ending = towpath_supervisor::run(&launch, |channel, bytes| {
        printed.extend(bytes.iter().filter(|_| channel == Channel::Stdout));
        Flow::Continue
    });
    let token = String::from_utf8_lossy(&printed).trim().to_owned();
    (matches!(ending, Ok(Ending::Code(0))) && !token.is_empty()).then_some(token)
}
