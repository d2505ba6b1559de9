use std::path::Path;

use crate::contract::generated::towpath::paths::paths::Host;
use crate::instance::State;

impl Host for State {
    fn resolve(&mut self, path: String) -> Option<String> {
        let real = Some(Path::new(&path)).filter(|path| path.is_absolute())?.canonicalize().ok()?;
        Some(real.to_string_lossy().into_owned())
    }
}
