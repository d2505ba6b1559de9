//! The `forge` extension point: pull requests.

pub use crate::bindings::forge::exports::towpath::forge::forge::{
    Found, Guest as Forge, MergeAnswer, MergeRequest, MergeRoute, Proposal,
};

/// Makes a type that implements [`Forge`](crate::forge::Forge) this plugin's `forge`.
#[macro_export]
macro_rules! export_forge {
    ($plugin:ty) => {
        $crate::export_guest!(forge, $plugin);
    };
}
