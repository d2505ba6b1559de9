//! The `setup` extension point: findings about a repository, with proposed edits.

pub use crate::bindings::setup::exports::towpath::setup::setup::{
    Edit, Guest as Setup, NewFile, Proposal, Question, Setting, Severity, Survey,
};

impl Proposal {
    /// A finding with its edits, and no question for the user.
    pub fn new(severity: Severity, summary: impl Into<String>, edits: Vec<Edit>) -> Self {
        Self { severity, summary: summary.into(), edits, question: None }
    }
}

impl Edit {
    /// Sets the value at a dotted path below `plugins`.
    pub fn set(path: impl Into<String>, value: &serde_json::Value) -> Self {
        Self::Set(Setting { path: path.into(), value: value.to_string() })
    }
}

/// Makes a type that implements [`Setup`](crate::setup::Setup) this plugin's `setup`.
#[macro_export]
macro_rules! export_setup {
    ($plugin:ty) => {
        $crate::export_guest!(setup, $plugin);
    };
}
