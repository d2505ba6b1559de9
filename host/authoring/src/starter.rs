//! `plugin new`.

use std::path::Path;

use include_dir::{Dir, include_dir};
use towpath_registry::{Point, check_name};

use crate::build::Project;
use crate::{AuthoringError, Language, Result, files_of, write_if_changed};

static STARTERS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../sdk/starters");

/// The name that the starters have, until the user's replaces it.
const PLACEHOLDER: &str = "my-plugin";

/// What a project makes.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// A plugin for this extension point.
    Plugin(Point, Language),
    /// A bundle of plugins.
    Bundle,
}

/// Writes a working project in a folder that is new or empty, and returns the files that are the author's.
pub fn create(folder: &Path, name: &str, kind: Kind) -> Result<Vec<String>> {
    check_name(name).map_err(AuthoringError::Refused)?;
    if folder.exists() && fs_err::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some())
    {
        return Err(AuthoringError::Refused(format!(
            "{} is there already, and is not empty",
            folder.display()
        )));
    }
    let layers = match kind {
        Kind::Bundle => vec!["bundle".to_owned()],
        Kind::Plugin(point, language) if STARTERS.contains(format!("{language}/{point}")) => {
            vec![
                format!("shared/{point}"),
                format!("shared/{language}"),
                format!("{language}/{point}"),
            ]
        }
        Kind::Plugin(point, language) => {
            return Err(AuthoringError::NoStarter { kind: point.to_string(), language });
        }
    };
    let mut written = Vec::new();
    for layer in layers.iter().filter_map(|layer| STARTERS.get_dir(layer)) {
        for file in files_of(layer) {
            // Under its own name, such a file would have an effect on our checkout.
            let path =
                file.path().strip_prefix(layer.path()).unwrap_or(file.path()).to_string_lossy();
            let path = path.trim_end_matches(".template");
            let mut text = String::from_utf8_lossy(file.contents()).replace(PLACEHOLDER, name);
            if let Kind::Plugin(_, language) = kind {
                text = text.replace("my-language", &language.to_string());
            }
            write_if_changed(&folder.join(path), text.as_bytes())?;
            written.push(path.to_owned());
        }
    }
    if matches!(kind, Kind::Plugin(..)) {
        Project::read(folder)?.generate()?;
    }
    written.sort();
    Ok(written)
}
