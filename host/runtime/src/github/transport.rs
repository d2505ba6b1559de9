//! Requests with the token on them, through octocrab.

use std::sync::OnceLock;
use std::time::Duration;

use octocrab::Octocrab;
use secrecy::ExposeSecret;
use towpath_registry::net::reqwest::header::HeaderMap;
use towpath_registry::net::reqwest::{self, Method, Url, redirect};
use towpath_registry::{Place, net};

use super::credentials::Credentials;
use super::environment;
use crate::contract::errors::{Error, ErrorKind};

const DOWNLOAD_BYTES: usize = 1 << 20;

pub(super) struct Transport {
    runtime: tokio::runtime::Runtime,
    /// It has no credentials and follows no redirect.
    client: reqwest::Client,
    api: Octocrab,
    token: Token,
}

enum Token {
    Fixed(String),
    /// An installation's token lasts an hour, and octocrab renews it.
    App {
        app: Box<Octocrab>,
        repository: String,
        installation: OnceLock<Box<Octocrab>>,
    },
}

pub(super) struct Reply {
    pub status: u16,
    pub body: String,
    headers: HeaderMap,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

impl Transport {
    pub fn new(
        api: &Url,
        place: &Place,
        credentials: Credentials,
        time: Duration,
    ) -> Result<Self, Error> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| unusable(&error))?;
        let client = net::async_client().timeout(time).redirect(redirect::Policy::none());
        // A proxy would see the token, and only this machine is reached without TLS.
        let client = if api.scheme() == "http" { client.no_proxy() } else { client };
        let client = client.build().map_err(|error| unusable(&error))?;
        let inside = runtime.enter();
        let at = |address: &str| Octocrab::builder().base_uri(address);
        let token = match credentials {
            Credentials::Token(token) => Token::Fixed(token),
            Credentials::App(id, key) => {
                let app = at(api.as_str()).and_then(|app| {
                    app.app_from_rsa_pem(id.into(), key)?.build_with_reqwest(client.clone())
                });
                let app = app.map_err(|error| {
                    environment(format!("the app's key cannot be used: {}", net::cause(&error)))
                })?;
                Token::App {
                    app: Box::new(app),
                    repository: format!("{}/{}", place.owner, place.name),
                    installation: OnceLock::new(),
                }
            }
        };
        let api = at(&api.origin().ascii_serialization())
            .and_then(|api| api.build_with_reqwest(client.clone()));
        drop(inside);
        Ok(Self { api: api.map_err(|error| unusable(&error))?, runtime, client, token })
    }

    /// With `tag`, an answer that has not changed is 304, and costs nothing.
    pub fn send(
        &self,
        method: &Method,
        url: &str,
        body: Option<String>,
        tag: Option<&str>,
    ) -> Result<Reply, Error> {
        self.runtime.block_on(async {
            let mut request = http::Request::builder()
                .method(method)
                .uri(url)
                .header("accept", "application/vnd.github+json")
                .header("authorization", format!("Bearer {}", self.token().await?));
            for (name, value) in [
                ("if-none-match", tag),
                ("content-type", body.as_ref().map(|_| "application/json")),
            ] {
                request =
                    value.into_iter().fold(request, |request, value| request.header(name, value));
            }
            let request =
                request.body(body.unwrap_or_default()).map_err(|error| unusable(&error))?;
            let response = self.api.execute(request).await.map_err(failed)?;
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            Ok(Reply {
                status,
                headers,
                body: self.api.body_to_string(response).await.map_err(failed)?,
            })
        })
    }

    async fn token(&self) -> Result<String, Error> {
        let (app, repository, installation) = match &self.token {
            Token::Fixed(token) => return Ok(token.clone()),
            Token::App { app, repository, installation } => (app, repository, installation),
        };
        let installation = match installation.get() {
            Some(known) => known,
            None => {
                let found: serde_json::Value = app
                    .get(format!("/repos/{repository}/installation"), None::<&()>)
                    .await
                    .map_err(failed)?;
                let made = app
                    .installation(found["id"].as_u64().unwrap_or_default().into())
                    .map_err(failed)?;
                installation.get_or_init(|| Box::new(made))
            }
        };
        Ok(installation.installation_token().await.map_err(failed)?.expose_secret().to_owned())
    }

    /// The status and the end of a file that GitHub has redirected to. Its server gets no token.
    pub fn download(&self, url: &str) -> Result<(u16, String), Error> {
        let fetched = self.runtime.block_on(async {
            let (mut response, mut end) = (self.client.get(url).send().await?, Vec::new());
            while let Some(chunk) = response.chunk().await? {
                end.extend(chunk);
                end.drain(..end.len().saturating_sub(DOWNLOAD_BYTES));
            }
            Ok((response.status().as_u16(), String::from_utf8_lossy(&end).into_owned()))
        });
        fetched.map_err(|error: reqwest::Error| unreachable_server(&error.without_url()))
    }
}

fn failed(error: octocrab::Error) -> Error {
    match &error {
        octocrab::Error::GitHub { source, .. } if source.status_code.is_client_error() => {
            environment(format!("GitHub refused the app: {}", source.message))
                .with_hint("check its id and its key, that it is installed on this repository, and this machine's clock")
        }
        _ => unreachable_server(&error),
    }
}

fn unreachable_server(error: &(dyn std::error::Error + 'static)) -> Error {
    Error::new(ErrorKind::Transient, format!("cannot reach GitHub: {}", net::cause(error)))
}

fn unusable(error: &(dyn std::error::Error + 'static)) -> Error {
    environment(format!("cannot make a request to GitHub: {}", net::cause(error)))
}
