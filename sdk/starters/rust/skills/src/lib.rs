//! A skill pack. List here each file of the skills in `skills/`.

use towpath_sdk::Result;
use towpath_sdk::skills::{File, Repository, Skills};

const FILES: [(&str, &[u8]); 1] =
    [("release-notes/SKILL.md", include_bytes!("../skills/release-notes/SKILL.md"))];

struct Pack;

impl Skills for Pack {
    fn render(repository: Option<Repository>) -> Result<Vec<File>> {
        Ok(FILES.map(|(path, contents)| File::rendered(path, contents, repository.as_ref())).into())
    }
}

towpath_sdk::export_skills!(Pack);
