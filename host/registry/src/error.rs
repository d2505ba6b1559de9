use crate::{Digest, LOCK_FILE, Point};

/// A plugin that cannot be found, read or used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum RegistryError {
    #[error("{subject} is not a towpath plugin: {cause}")]
    NotAPlugin { subject: String, cause: String },
    #[error("{subject} is larger than {limit} bytes")]
    TooLarge { subject: String, limit: u64 },
    #[error("there is no {point} named `{name}`")]
    Unknown { point: Point, name: String, known: Vec<String> },
    #[error("plugin `{0}` is installed but not enabled")]
    Disabled(String),
    #[error("`{0}` is the name of a built-in plugin or bundle")]
    NameTaken(String),
    #[error("plugin `{name}` is pinned to {digest}, which is not in this user's store")]
    NotInstalled { name: String, digest: Digest },
    #[error("the stored copy of plugin `{0}` is damaged")]
    Damaged(String),
    #[error("{LOCK_FILE} is damaged: {0}")]
    BadLock(String),
    #[error("{LOCK_FILE} has format {0}, which is newer than this towpath reads")]
    NewerLock(i64),
    #[error("there is no home folder to keep workspaces and plugins in")]
    NoHome,
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl RegistryError {
    /// The way forward.
    pub fn hint(&self) -> Option<String> {
        Some(match self {
            Self::TooLarge { .. } => "raise `plugins.dev.limits.component_bytes`".into(),
            Self::Unknown { known, .. } => format!("choose from: {}", known.join(", ")),
            Self::Disabled(name) => format!("set `plugins.{name}.enabled: true`"),
            Self::NameTaken(_) => "give it another `name` in its plugin.toml".into(),
            Self::NotInstalled { .. } | Self::Damaged(_) => {
                "install it with `towpath plugin install FILE`".into()
            }
            Self::BadLock(_) => format!("restore it with `git checkout -- {LOCK_FILE}`"),
            Self::NewerLock(_) => "upgrade towpath".into(),
            Self::NoHome => "set TOWPATH_HOME or HOME".into(),
            Self::NotAPlugin { .. } | Self::Io(_) => return None,
        })
    }
}
