//! Holds a change that would get to green by weakening the checks. It reads text, and runs nothing.

mod asked;
mod assertions;
mod compare;
mod config;
mod find;
mod outline;
mod scripts;
mod suite;
mod tokens;

use towpath_sdk::gate::{Gate, Subject, Verdict};
use towpath_sdk::{ErrorKind, Result, repo};

use crate::asked::Asked;
use crate::suite::Suite;

const LISTED: usize = 6;

/// One thing that checks less than it did.
pub struct Loss {
    /// Follows "it".
    what: String,
    /// By any of which an issue may ask for it.
    names: Vec<String>,
    /// The names in its code, any of which may be a feature that the issue removes.
    uses: Vec<String>,
}

impl Loss {
    fn new(what: String, names: &[&str]) -> Self {
        Self { what, names: names.iter().map(ToString::to_string).collect(), uses: Vec::new() }
    }
}

struct TestsKept;

impl Gate for TestsKept {
    fn judge(subject: Subject) -> Result<Verdict> {
        let paths: Vec<String> = subject.changes()?.into_iter().map(|change| change.path).collect();
        let (before, after) = Suite::of(&subject, &paths)?;
        let mut losses = compare::losses(&before, &after);
        losses.extend(scripts::losses(&subject, &paths)?);
        losses.extend(config::losses(&subject, &paths)?);
        let asked = Asked::by(subject.issue.as_ref(), &before.words - &after.words);
        let (wanted, losses): (Vec<Loss>, Vec<Loss>) =
            losses.into_iter().partition(|loss| asked.covers(loss));
        Ok(match (wanted.as_slice(), losses.as_slice()) {
            ([], []) => Verdict::Pass("no check is weakened".into()),
            (wanted, []) => Verdict::Pass(format!("as the issue asks, it {}", in_words(wanted))),
            (_, losses) => Verdict::Hold(format!("it {}", in_words(losses))),
        })
    }
}

towpath_sdk::export_gate!(TestsKept);

fn in_words(losses: &[Loss]) -> String {
    let listed: Vec<&str> = losses.iter().take(LISTED).map(|loss| loss.what.as_str()).collect();
    let more = losses.len() - listed.len();
    listed.join("; ") + &if more > 0 { format!("; and {more} more") } else { String::new() }
}

/// A file that is too large to read is as good as absent.
fn text(commit: &str, path: &str) -> Result<Option<String>> {
    match repo::read(commit, path) {
        Err(error) if error.kind == ErrorKind::Invalid => Ok(None),
        read => Ok(read?.map(|bytes| {
            String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n")
        })),
    }
}

/// Whether `word` is among the space-separated `list`.
fn among(word: &str, list: &str) -> bool {
    list.split(' ').any(|own| own == word)
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
