//! Marketplaces: a signed, static index beside the files that it lists.
//!
//! ```text
//! index.json                       every version of every plugin, with its digest
//! index.json.minisig               its signature
//! plugins/<name>/<version>.wasm
//! ```

mod index;
mod key;
mod known;
mod location;
mod oci;
mod publish;
mod shelf;
mod transport;

pub use index::{Entry, Index};
pub use key::SigningKey;
pub use known::{KnownMarket, KnownMarkets};
pub use location::Location;
pub use oci::pull_plugin;
pub use publish::Publisher;
pub use shelf::Shelf;

/// Hears of a download as it goes: what it is, the bytes so far, and how many there will be.
pub type Watch<'a> = &'a dyn Fn(&str, u64, u64);

/// The file that makes a folder a marketplace.
pub const INDEX: &str = "index.json";
const SIGNATURE: &str = "index.json.minisig";
