//! Gets a marketplace's files. Nothing that it returns is trusted yet.

use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use reqwest::header::LOCATION;
use reqwest::redirect::Policy;
use reqwest::{StatusCode, Url};
use towpath_supervisor::{Ending, Flow, Launch};

use super::oci::Registry;
use super::{Entry, INDEX, Location, SIGNATURE};
use crate::{RegistryError, Result, net};

pub(super) const MAX_INDEX_BYTES: u64 = 16 << 20;
const MAX_REDIRECTS: usize = 10;
const CLONE_TIME: Duration = Duration::from_secs(600);

pub(super) enum Transport {
    /// With the temporary folder that holds it, if it is a clone.
    Folder(
        PathBuf,
        #[allow(dead_code, reason = "it is kept to be dropped")] Option<tempfile::TempDir>,
    ),
    Web(String, reqwest::blocking::Client),
    Oci(Box<Registry>),
}

impl Transport {
    pub fn open(location: &Location) -> Result<Self> {
        let unreachable = |cause| RegistryError::Unreachable { place: location.to_string(), cause };
        Ok(match location {
            Location::Folder(path) => Self::Folder(path.clone(), None),
            Location::Git(address) => {
                let clone = tempfile::tempdir()?;
                clone_into(address, &clone).map_err(unreachable)?;
                Self::Folder(clone.path().to_owned(), Some(clone))
            }
            Location::Web(address) => {
                let client = net::client()
                    .https_only(address.starts_with("https:"))
                    .redirect(Policy::none());
                let client = if is_plain_loopback(address) { client.no_proxy() } else { client };
                Self::Web(
                    address.clone(),
                    client.build().map_err(|error| unreachable(net::cause(&error)))?,
                )
            }
            Location::Oci(address) => Self::Oci(Box::new(Registry::new(address)?)),
        })
    }

    /// The index and its signature.
    pub fn index(&self, place: &str) -> Result<[Vec<u8>; 2]> {
        let _whole = match self {
            Self::Oci(registry) => return registry.pull_index(),
            // A publisher holds this lock while the two do not match.
            Self::Folder(folder, _) => {
                std::fs::File::open(folder).ok().filter(|folder| folder.lock_shared().is_ok())
            }
            Self::Web(..) => None,
        };
        let read = |file| {
            crate::release::read_at_most(
                self.reader(place, file)?,
                MAX_INDEX_BYTES,
                &format!("{file} of {place}"),
            )
        };
        Ok([read(INDEX)?, read(SIGNATURE)?])
    }

    /// A published file, or as much as arrives of it. One that is longer than its entry says is cut.
    pub fn plugin(
        &self,
        place: &str,
        name: &str,
        entry: &Entry,
        progress: &dyn Fn(u64),
    ) -> Result<Vec<u8>> {
        if let Self::Oci(registry) = self {
            return registry.pull_blob(name, &entry.digest, entry.size, progress);
        }
        let (mut reader, mut bytes) = (
            self.reader(place, &plugin_path(name, &entry.version))?.take(entry.size + 1),
            Vec::new(),
        );
        // A broken connection shows as a file that is too short.
        while (&mut reader).take(8 << 10).read_to_end(&mut bytes).is_ok_and(|length| length > 0) {
            progress(bytes.len() as u64);
        }
        Ok(bytes)
    }

    fn reader(&self, place: &str, file: &str) -> Result<Box<dyn Read>> {
        let missing = || RegistryError::Missing { place: place.into(), file: file.into() };
        let unreachable = |cause| RegistryError::Unreachable { place: place.into(), cause };
        let (address, client) = match self {
            Self::Web(address, client) => (address, client),
            Self::Folder(folder, _) if folder.join(file).is_file() => {
                return Ok(Box::new(fs_err::File::open(folder.join(file))?));
            }
            _ => return Err(missing()),
        };
        let mut url = Url::parse(&format!("{address}/{file}"));
        // Redirects are followed here, so that each host gets its own token and no other.
        for _ in 0..MAX_REDIRECTS {
            let here = url.map_err(|error| unreachable(error.to_string()))?;
            let host = here.host_str().unwrap_or_default();
            let is_private =
                here.scheme() == "https" || (is_plain_loopback(address) && net::is_loopback(host));
            let token = net::token(host).filter(|_| is_private);
            let request = token
                .into_iter()
                .fold(client.get(here.clone()), |request, token| request.bearer_auth(token));
            let response = request.send().map_err(|error| unreachable(net::cause(&error)))?;
            match (
                response.status(),
                response.headers().get(LOCATION).and_then(|next| next.to_str().ok()),
            ) {
                (StatusCode::OK, _) => return Ok(Box::new(response)),
                (status, Some(next)) if status.is_redirection() => url = here.join(next),
                (StatusCode::NOT_FOUND, _) => return Err(missing()),
                (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => {
                    let hint = format!(
                        "put a token for it in {}; it is sent only over HTTPS",
                        net::token_variable(host)
                    );
                    return Err(RegistryError::Unauthorized { place: place.into(), hint });
                }
                (status, _) => return Err(unreachable(format!("it answered {status}"))),
            }
        }
        Err(unreachable("it redirects without end".into()))
    }
}

/// Such a server is reached with no proxy, which would see its token.
fn is_plain_loopback(address: &str) -> bool {
    Url::parse(address)
        .is_ok_and(|url| url.scheme() == "http" && url.host_str().is_some_and(net::is_loopback))
}

pub(super) fn plugin_path(name: &str, version: &semver::Version) -> String {
    format!("plugins/{name}/{version}.wasm")
}

/// With the user's own git credentials, and with no change to line ends, which would break the signature.
fn clone_into(address: &str, folder: &tempfile::TempDir) -> std::result::Result<(), String> {
    let options = [
        "-c",
        "core.autocrlf=false",
        "-c",
        "core.hooksPath=/dev/null",
        "clone",
        "--quiet",
        "--depth=1",
        "--template=",
    ];
    let argv =
        ["git"].iter().chain(&options).chain(&["--", address, "."]).map(Into::into).collect();
    let own = [("GIT_TERMINAL_PROMPT", "0"), ("GIT_ALLOW_PROTOCOL", "file:http:https:ssh")]
        .map(|(name, value)| (name.into(), value.into()));
    let launch = Launch {
        argv,
        folder: folder.path().into(),
        env: crate::git_environment().into_iter().chain(own).collect(),
        time: Some(CLONE_TIME),
        ..Launch::default()
    };
    let mut output = Vec::new();
    let ending = towpath_supervisor::run(&launch, |_, bytes| {
        output.extend(bytes);
        Flow::Continue
    });
    match ending.map_err(|error| error.to_string())? {
        Ending::Code(0) => Ok(()),
        _ => Err(format!(
            "`git clone` failed: {}",
            String::from_utf8_lossy(&output)
                .lines()
                .find(|line| line.starts_with("fatal"))
                .unwrap_or_default()
        )),
    }
}
