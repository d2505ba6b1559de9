//! The `context` extension point: sections of the agent's prompt.

pub use crate::bindings::context::exports::towpath::context::context::{
    Guest as Context, Round, Section,
};

/// Makes a type that implements [`Context`](crate::context::Context) this plugin's `context`.
#[macro_export]
macro_rules! export_context {
    ($plugin:ty) => {
        $crate::export_guest!(context, $plugin);
    };
}
