//! Which plugins exist, where their bytes are, and what each may do.

mod bundle;
mod catalog;
mod error;
mod home;
mod lock;
mod manifest;
mod package;
mod permissions;
mod store;

pub use bundle::{Bundle, Embedded, EmbeddedComponent};
pub use catalog::Catalog;
pub use error::RegistryError;
pub use home::{Home, write_atomically};
pub use lock::{LOCK_FILE, Lock, Pin};
pub use manifest::Manifest;
pub use package::{Digest, Origin, Package, Point};
pub use permissions::Permissions;
pub use store::{Candidate, Store};
