//! The `lifecycle` extension point: each step of a run, and vetoes.

pub use crate::bindings::lifecycle::exports::towpath::lifecycle::lifecycle::{
    Answer, Change, Guest as Lifecycle, Moment, Point, Proposal, RoundEnding, Step, Subject, Tally,
    Vitals,
};

/// Makes a type that implements [`Lifecycle`](crate::lifecycle::Lifecycle) this plugin's `lifecycle`.
#[macro_export]
macro_rules! export_lifecycle {
    ($plugin:ty) => {
        $crate::export_guest!(lifecycle, $plugin);
    };
}

impl Answer {
    /// Changes nothing.
    pub fn go_on() -> Self {
        Self { veto: None, issues: None, env: Vec::new(), recovery: None }
    }

    /// Stops the step.
    pub fn veto(why: impl Into<String>) -> Self {
        Self { veto: Some(why.into()), ..Self::go_on() }
    }
}
