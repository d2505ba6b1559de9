//! What the `feedback`, `commands` and `detect` plugins share: finding a repository's own checks,
//! and running commands as a gate.

mod project;
mod run;
mod signature;

pub use project::{Check, Project};
pub use run::run_in_order;
