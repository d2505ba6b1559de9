//! The skills in `skills/`, each a folder.

use include_dir::{Dir, include_dir};
use towpath_sdk::Result;
use towpath_sdk::skills::{File, Repository, Skills};

static SKILLS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/skills");

struct Pack;

impl Skills for Pack {
    fn render(repository: Option<Repository>) -> Result<Vec<File>> {
        let files = SKILLS.dirs().flat_map(Dir::files);
        Ok(files
            .map(|file| {
                File::rendered(file.path().to_string_lossy(), file.contents(), repository.as_ref())
            })
            .collect())
    }
}

towpath_sdk::export_skills!(Pack);
