use semver::Version;

use crate::{LOCK_FILE, Point};

/// A plugin or a marketplace that cannot be found, read or trusted.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum RegistryError {
    #[error("{subject} is not a towpath plugin: {cause}")]
    NotAPlugin { subject: String, cause: String },
    #[error("{0} is a core module, not a component")]
    CoreModule(String),
    #[error("{0} has no manifest")]
    NoManifest(String),
    #[error("{subject} is malformed: {cause}")]
    Malformed { subject: String, cause: String },
    #[error("{subject} is larger than {limit} bytes")]
    TooLarge { subject: String, limit: u64 },
    #[error("{subject} needs towpath {host} or newer, and this is {}", crate::host_version())]
    NeedsNewerHost { subject: String, host: Version },
    #[error("there is no {point} named `{name}`")]
    Unknown { point: Point, name: String, known: Vec<String> },
    #[error("plugin `{0}` is installed but not enabled")]
    Disabled(String),
    #[error("the name `{name}` belongs to a plugin of `{owner}`")]
    NameTaken { name: String, owner: String },
    #[error("`{name}` {version} is pinned, and this user has not installed and approved it")]
    NotInstalled { name: String, version: Version },
    #[error("the stored copy of `{0}` is damaged")]
    Damaged(String),
    #[error("{LOCK_FILE} is damaged: {0}")]
    BadLock(String),
    #[error("what {LOCK_FILE} says of `{name}` is not true of the pinned code")]
    UntruePin { name: String, version: Version },
    #[error("{LOCK_FILE} has conflict markers on line {0}")]
    ConflictedLock(usize),
    #[error("{LOCK_FILE} pins `{0}` twice, as it does when two branches changed it")]
    PinnedTwice(String),
    #[error("{LOCK_FILE} was written by a newer towpath, so this one may not {0} it")]
    NewerLock(&'static str),
    #[error("`{text}` is not a marketplace's address: {cause}")]
    BadLocation { text: String, cause: String },
    #[error("{place} has no {file}")]
    Missing { place: String, file: String },
    #[error("cannot read {place}: {cause}")]
    Unreachable { place: String, cause: String },
    #[error("{place} refused access")]
    Unauthorized { place: String, hint: String },
    #[error("the index of {0} does not have the signature of the key that is pinned for it")]
    BadSignature(String),
    #[error(
        "the index of {place} is number {found}, which is older than number {seen}, seen before"
    )]
    RolledBack { place: String, found: u64, seen: u64 },
    #[error("the download of {subject} was cut short, at {got} of {size} bytes")]
    CutShort { subject: String, got: u64, size: u64 },
    #[error("{subject} does not have the digest that {authority} gives it")]
    WrongDigest { subject: String, authority: String },
    #[error("{0} is published already, with other contents")]
    Immutable(String),
    #[error("cannot publish to {place}: {cause}")]
    CannotPublish { place: String, cause: String },
    #[error("cannot use the key {subject}: {cause}")]
    BadKey { subject: String, cause: String },
    #[error("there is no home folder to keep workspaces and plugins in")]
    NoHome,
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl RegistryError {
    /// Whether a pin that fails so would work once it is fetched.
    pub fn is_mended_by_fetching(&self) -> bool {
        matches!(self, Self::NotInstalled { .. } | Self::Damaged(_))
    }

    /// The way forward.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::CoreModule(_) => {
                "make a component of it, as `wasm-tools component new` does, and then use `towpath plugin pack`"
            }
            Self::NoManifest(_) => "add its plugin.toml with `towpath plugin pack`",
            Self::TooLarge { .. } => "for a plugin, raise `plugins.dev.limits.component_bytes`",
            Self::Unknown { known, .. } => &format!("choose from: {}", known.join(", ")),
            Self::Disabled(name) => &format!("set `plugins.{name}.enabled: true`"),
            Self::NameTaken { .. } => {
                "give it another `name`; config chooses which plugin fills each slot"
            }
            Self::NotInstalled { .. } | Self::Damaged(_) => "run `towpath plugin sync`",
            Self::BadLock(_) => &format!("restore it with `git checkout -- {LOCK_FILE}`"),
            Self::ConflictedLock(_) => {
                "delete the marker lines, and keep one side's lines for each plugin"
            }
            Self::PinnedTwice(_) => &format!(
                "take one branch's lock with `git checkout BRANCH -- {LOCK_FILE}`, and install what that lacks"
            ),
            Self::UntruePin { name, version } => {
                &format!("pin it again with `towpath plugin install {name}@{version}`")
            }
            Self::Missing { file, .. } if file == "index.json" => {
                "check the address; `towpath market init` makes a marketplace"
            }
            Self::NewerLock(_) | Self::NeedsNewerHost { .. } => "upgrade towpath",
            Self::BadLocation { .. } => {
                "give a folder, `https://HOST/PATH`, `git+URL` or `oci://HOST/PATH`"
            }
            Self::Unauthorized { hint, .. } => hint,
            Self::BadSignature(_) => {
                "if its publisher confirms a new key, remove the marketplace, add it again, and install again"
            }
            Self::RolledBack { .. } => {
                "wait, if a mirror is behind. An old index can hide a yank, so remove the marketplace and add it again only if its publisher meant this"
            }
            Self::CutShort { .. } => "try again",
            Self::WrongDigest { .. } => "nothing was installed; tell its publisher",
            Self::Immutable(_) => "raise its `version`",
            Self::NoHome => "set TOWPATH_HOME or HOME",
            _ => return None,
        };
        Some(hint.to_owned())
    }
}

/// A TOML error on one line, with its line's number.
pub fn toml_cause(text: &str, error: &toml::de::Error) -> String {
    let line =
        error.span().map(|span| format!("line {}: ", text[..span.start].matches('\n').count() + 1));
    format!("{}{}", line.unwrap_or_default(), error.message().trim())
}
