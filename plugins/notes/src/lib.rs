//! What `memory` and `brain` share: Markdown documents that people edit, and the index that is derived from them.

mod catch_up;
mod document;
mod index;
mod problem;
mod screen;
mod search;
pub mod terms;
mod write;

pub use catch_up::{Care, Folder};
pub use document::{Citation, Document, LINK, Link, RELATED, SUPERSEDES};
pub use index::{Edge, Index};
pub use problem::Problem;
pub use screen::objection;
pub use search::{Hit, Query};
pub use write::{mint_id, slug};

/// The version of a document's front matter, and of an export.
pub const FORMAT: u64 = 1;

/// Words on one line, cut to so many characters.
pub fn one_line(text: &str, limit: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() <= limit { line } else { format!("{line:.limit$}…") }
}

/// A tool's argument that is a count.
pub fn bounded(
    name: &str,
    given: Option<i64>,
    default: usize,
    most: usize,
) -> towpath_sdk::Result<usize> {
    let number =
        given.map_or(Ok(default), usize::try_from).ok().filter(|own| (1..=most).contains(own));
    number.ok_or_else(|| towpath_sdk::Error::invalid(format!("`{name}` must be from 1 to {most}")))
}
