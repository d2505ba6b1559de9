//! The `guard` extension point: whether an agent may run a shell command.

pub use crate::bindings::guard::exports::towpath::guard::guard::{
    Call, Denial, Guest as Guard, Judgement, Step,
};

impl Judgement {
    /// Lets the command run.
    pub fn allow() -> Self {
        Self { denial: None, steps: Vec::new() }
    }

    /// Stops it. The agent is told the rule, the reason and what to do instead.
    pub fn deny(
        rule: impl Into<String>,
        reason: impl Into<String>,
        instead: impl Into<String>,
    ) -> Self {
        let denial = Denial { rule: rule.into(), reason: reason.into(), instead: instead.into() };
        Self { denial: Some(denial), steps: Vec::new() }
    }
}

/// Makes a type that implements [`Guard`](crate::guard::Guard) this plugin's `guard`.
#[macro_export]
macro_rules! export_guard {
    ($plugin:ty) => {
        $crate::export_guest!(guard, $plugin);
    };
}
