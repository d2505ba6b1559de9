//! Lines for the plugin's author.

pub use crate::bindings::shared::towpath::log::log::{Level, write};

/// Writes a line that the user always sees.
pub fn warn(message: &str) {
    write(Level::Warn, message);
}

/// Sends panic messages to the host, which shows them with the trap that follows.
#[doc(hidden)]
pub extern "C" fn report_panics() {
    std::panic::set_hook(Box::new(|panic| write(Level::Error, &panic.to_string())));
}
