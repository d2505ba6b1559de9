//! Lines for the plugin's author.

pub use crate::bindings::shared::towpath::log::log::{Level, write};

/// Sends panic messages to the host, which shows them with the trap that follows.
///
/// Gates and runners get this unasked. Other plugins call it at the start of a function.
pub fn report_panics() {
    #[cfg(target_arch = "wasm32")]
    std::panic::set_hook(Box::new(|panic| write(Level::Error, &panic.to_string())));
}
