//! The `setup` extension point: findings about a repository, with proposed edits.

pub use crate::bindings::setup::exports::towpath::setup::setup::{
    Edit, Guest as Setup, NewFile, Proposal, Setting, Severity, Survey,
};

/// Makes a type that implements [`Setup`](crate::setup::Setup) this plugin's `setup`.
#[macro_export]
macro_rules! export_setup {
    ($plugin:ty) => {
        $crate::export_guest!(setup, $plugin);
    };
}
