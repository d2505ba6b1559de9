//! The `tracker` extension point: where issues live.

pub use crate::bindings::tracker::exports::towpath::tracker::tracker::{
    Draft, Guest as Tracker, Page, Problem,
};

/// Makes a type that implements [`Tracker`](crate::tracker::Tracker) this plugin's `tracker`.
#[macro_export]
macro_rules! export_tracker {
    ($plugin:ty) => {
        $crate::export_guest!(tracker, $plugin);
    };
}
