use towpath_config::path_matches;

use crate::contract::errors::Error;
use crate::contract::generated::towpath::settings::settings::Host;
use crate::instance::State;

impl Host for State {
    fn get(&mut self, path: String) -> Result<Option<String>, Error> {
        if !self.package.manifest.settings.keys().any(|declared| path_matches(declared, &path)) {
            return Err(self.deny(format_args!("read the setting `plugins.{path}`")));
        }
        Ok(self.surroundings.settings.json(&path).map(ToString::to_string))
    }
}

impl State {
    /// The list that the user wrote or approved at a path. The plugin's own default does not count.
    pub(crate) fn configured_lines(&self, path: &str) -> Vec<String> {
        let value = self.surroundings.settings.chosen(path);
        value.and_then(|value| serde_json::from_value(value.clone()).ok()).unwrap_or_default()
    }
}
