//! What is wrong with a file or a document, for a program and for a person.

use serde::Serialize;

/// One thing to mend, or one thing that was left out.
#[derive(Debug, Serialize)]
pub struct Problem {
    /// One word, which a program may match.
    pub kind: &'static str,
    /// The file or folder, if it is about one.
    pub file: Option<String>,
    /// The document, if it is about one.
    pub id: Option<String>,
    /// Says it whole.
    pub message: String,
}

impl Problem {
    /// One that is about no file and no document.
    pub fn new(kind: &'static str, message: String) -> Self {
        Self { kind, file: None, id: None, message }
    }

    /// `why` follows the path.
    pub fn in_file(kind: &'static str, path: &str, why: &str) -> Self {
        Self { file: Some(path.into()), ..Self::new(kind, format!("{path}: {why}")) }
    }

    /// `message` names the document itself.
    pub fn of_document(kind: &'static str, id: &str, message: String) -> Self {
        Self { id: Some(id.into()), ..Self::new(kind, message) }
    }

    /// A file that cannot be read.
    pub fn unreadable(path: &str, why: &str) -> Self {
        Self::in_file("unreadable", path, why)
    }

    /// A link to what is not there. `noun` is what a document is called.
    pub fn loose_link(edge: &crate::Edge, noun: &str) -> Self {
        Self::of_document("loose-link", &edge.from, format!("the link `{edge}` leads to no {noun}"))
    }
}
