use crate::contract::generated::towpath::log::log::{Host, Level};
use crate::instance::State;

const BYTES_PER_CALL: usize = 64 << 10;
/// Charged for each line, so that empty ones are not free.
const LINE_OVERHEAD: usize = 64;

impl Host for State {
    fn write(&mut self, level: Level, message: String) {
        self.call.logged_bytes =
            self.call.logged_bytes.saturating_add(message.len() + LINE_OVERHEAD);
        if self.call.logged_bytes > BYTES_PER_CALL {
            return;
        }
        let (name, message) = (&self.package.manifest.name, message.replace('\n', " "));
        match level {
            Level::Debug | Level::Info => tracing::debug!("plugin `{name}`: {message}"),
            Level::Warn | Level::Error => tracing::warn!("plugin `{name}`: {message}"),
        }
        if level == Level::Error {
            self.call.last_error_line = Some(message);
        }
    }
}
