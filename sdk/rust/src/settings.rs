//! Values from `.red/config.yaml`, for the paths that the manifest declares.

use serde::de::DeserializeOwned;

use crate::bindings::shared::towpath::settings::settings;
use crate::{Error, Result};

/// The value at a dotted path below `plugins`, else its declared default, else `T`'s default.
pub fn get<T: DeserializeOwned + Default>(path: &str) -> Result<T> {
    let Some(json) = settings::get(path)? else {
        return Ok(T::default());
    };
    serde_json::from_str(&json)
        .map_err(|error| Error::invalid(format!("setting `plugins.{path}`: {error}")))
}
