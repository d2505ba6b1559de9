//! The `tiers` extension point: the runner, model and effort of each round.

pub use crate::bindings::tiers::exports::towpath::tiers::tiers::{Demand, Guest as Tiers, Route};

/// Makes a type that implements [`Tiers`](crate::tiers::Tiers) this plugin's `tiers`.
#[macro_export]
macro_rules! export_tiers {
    ($plugin:ty) => {
        $crate::export_guest!(tiers, $plugin);
    };
}
