//! What origin's address says of the server and the repository.

use reqwest::Url;

/// A remote repository's place.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// The web address that repositories lie below. For SSH it is a guess, and a folder has none.
    pub server: Option<Url>,
    /// The last part but one of the path.
    pub owner: String,
    /// The last part, without `.git`.
    pub name: String,
}

impl Place {
    /// Reads any address that git takes.
    pub fn parse(address: &str) -> Option<Self> {
        let url = match address.split_once(':') {
            Some((_, rest)) if rest.starts_with("//") => Url::parse(address).ok()?,
            Some((host, path)) if !host.contains('/') => {
                Url::parse(&format!("ssh://{host}/{path}")).ok()?
            }
            _ => Url::from_file_path(address).ok()?,
        };
        let (rest, name) = url.path().trim_end_matches('/').rsplit_once('/')?;
        let (prefix, owner) = rest.rsplit_once('/')?;
        let server = match (url.scheme(), url.host_str()) {
            ("http" | "https", _) => {
                Some(format!("{}{prefix}", url.origin().ascii_serialization()))
            }
            (_, host) => host.map(|host| format!("https://{host}")),
        };
        Some(Self {
            server: server.and_then(|server| Url::parse(&server).ok()),
            owner: owner.to_owned(),
            name: name.strip_suffix(".git").unwrap_or(name).to_owned(),
        })
    }

    /// The server's name, in lower case.
    pub fn host(&self) -> Option<&str> {
        self.server.as_ref()?.host_str()
    }
}

#[cfg(test)]
#[test]
fn every_kind_of_address_is_read() {
    let cases = [
        ("git@GitHub.com:acme/widgets.git", Some("https://github.com/")),
        ("ssh://git@example.org:2222/acme/widgets", Some("https://example.org/")),
        (
            "http://me:secret@example.org:3000/git/acme/widgets.git/",
            Some("http://example.org:3000/git"),
        ),
        ("/srv/acme/widgets.git", None),
    ];
    for (address, server) in cases {
        let place = Place::parse(address).unwrap();
        assert_eq!(
            (place.server.as_ref().map(Url::as_str), &*place.owner, &*place.name),
            (server, "acme", "widgets")
        );
    }
    assert_eq!(Place::parse("https://example.org/widgets"), None);
}
