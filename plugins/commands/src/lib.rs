//! What the guards share: which commands a line of shell would run, with which options and where.
#![allow(missing_docs, reason = "it is ours alone, and a name that has no comment says it all")]

pub mod git;
pub mod options;
pub mod place;
pub mod shell;
