//! Issue ids and titles as names for files, refs and branches.

use towpath_registry::Digest;
use towpath_runtime::contract::issues::Issue;

const MAX_SLUG_CHARS: usize = 40;

/// A name that is safe in a path and in a ref, and that no other id has, whatever its case.
pub(crate) fn key(id: &str) -> String {
    match slug(id) {
        plain if plain == id && !id.is_empty() => plain,
        plain => format!("{plain}_{}", short_hash(id.as_bytes())),
    }
}

/// The branch that an issue's work is on.
pub(crate) fn branch(id: &str, title: &str) -> String {
    format!("afk/{}-{}", key(id), slug(title)).trim_end_matches('-').to_owned()
}

/// Whether a name from elsewhere is one that [`branch`] could have made, perhaps below a worker's id.
pub(crate) fn is_branch(name: &str) -> bool {
    let is_plain = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    name.strip_prefix("afk/").is_some_and(|rest| rest.splitn(2, '/').all(is_plain))
}

pub(crate) fn is_branch_of(name: &str, id: &str) -> bool {
    is_branch(name)
        && name
            .rsplit('/')
            .next()
            .and_then(|last| last.strip_prefix(&key(id)))
            .is_some_and(|slug| slug.is_empty() || slug.starts_with('-'))
}

/// Changes with an issue's title or body.
pub(crate) fn text_hash(issue: &Issue) -> String {
    short_hash(format!("{}\n{}", issue.summary.title, issue.body).as_bytes())
}

pub(crate) fn short_hash(bytes: &[u8]) -> String {
    Digest::of(bytes).hex()[..12].to_owned()
}

/// Random digits, for a name that must never repeat.
pub(crate) fn nonce() -> String {
    // A forked or restored process could repeat the generator's seed, but not its id and time too.
    let seed = (fastrand::u64(..), std::process::id(), jiff::Timestamp::now());
    short_hash(format!("{seed:?}").as_bytes())
}

/// Lower-case letters and digits, in words joined by `-`.
pub(crate) fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    slug.truncate(MAX_SLUG_CHARS);
    slug.trim_end_matches('-').to_owned()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn ids_that_look_alike_get_different_safe_keys() {
        let ids = ["7", "fix-it", "Fix-It", "fix it", "../fix-it", "修正", "直す", "a.lock"];
        let keys: HashSet<String> = ids.iter().map(|id| key(id)).collect();
        assert_eq!(keys.len(), ids.len());
        assert!(
            keys.iter()
                .all(|key| key.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_')))
        );
        assert_eq!(branch("7", "Fix: the `@{u}` bug.."), "afk/7-fix-the-u-bug");
        assert_eq!(branch("7", "修正"), "afk/7");
    }
}
