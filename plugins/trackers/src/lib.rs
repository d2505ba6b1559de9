//! What the trackers share. A forge's plugin implements [`Api`], and [`Issues`] is then its tracker.
#![allow(missing_docs, reason = "it is ours alone, and a name that has no comment says it all")]

pub mod api;
pub mod blocker;
mod claim;
mod issues;
mod marker;
pub mod model;
pub mod outbound;
mod people;
pub mod pulls;
pub mod remarks;
mod thread;
mod trust;
mod visible;

pub use api::Api;
pub use issues::Issues;
