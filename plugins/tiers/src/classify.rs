//! How demanding an issue looks, from its labels and its words.

use std::collections::BTreeSet;

use towpath_sdk::issues::Issue;

/// A final `*` matches any rest. Whole words are compared, so that `author` and `trace` are no risk.
const DESIGN: &[&str] = &[
    "architect*",
    "adr",
    "adrs",
    "strategy",
    "strategies",
    "tradeoff*",
    "trade-off*",
    "planning",
    "redesign*",
];
const RISK: &[&str] = &[
    "security",
    "vulnerab*",
    "injection*",
    "xss",
    "csrf",
    "auth",
    "authn",
    "authz",
    "oauth*",
    "authenticat*",
    "authoriz*",
    "authoris*",
    "token",
    "tokens",
    "password*",
    "credential*",
    "encrypt*",
    "race",
    "races",
    "deadlock*",
    "concurren*",
    "schema*",
    "migrat*",
    "database*",
    "payment*",
];
const CHORES: &[&str] = &[
    "doc",
    "docs",
    "document",
    "documentation",
    "readme*",
    "changelog*",
    "typo",
    "typos",
    "spelling",
    "lint",
    "reformat",
];
/// Only as a title's first word: in any other place it is as likely a noun.
const UNDERTAKINGS: &[&str] = &["design", "rewrite"];
const FAULTS: &[&str] = &["bug", "crash*", "error*", "fail*"];
/// A title may start with these and still be only a chore.
const VERBS: &[&str] = &["fix", "update", "correct", "improve", "chore", "a", "an", "the"];
const PROSE: &[&str] = &["md", "mdx", "rst", "txt", "adoc"];
/// Folders that only group packages.
const GROUPS: &[&str] = &["apps", "packages", "crates", "libs", "services", "plugins"];

const MANY_SCOPES: usize = 3;
const MANY_PATHS: usize = 6;
const LONG_BODY_CHARS: usize = 5000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    Validate,
    Simple,
    Complex,
    Think,
}

impl Tier {
    pub const ALL: [Self; 4] = [Self::Validate, Self::Simple, Self::Complex, Self::Think];

    pub fn name(self) -> &'static str {
        ["validate", "simple", "complex", "think"][self as usize]
    }

    pub fn higher(self) -> Self {
        Self::ALL.get(self as usize + 1).copied().unwrap_or(self)
    }

    pub fn lower(self) -> Self {
        Self::ALL[(self as usize).saturating_sub(1)]
    }
}

/// The tier, and why. Of several labels the highest wins.
pub fn classify(issue: &Issue) -> (Tier, String) {
    let labels: Vec<&str> = issue.summary.label_values("tier:").collect();
    let is_labelled =
        |tier: &Tier| labels.iter().any(|label| label.trim().eq_ignore_ascii_case(tier.name()));
    if let Some(tier) = Tier::ALL.into_iter().rfind(is_labelled) {
        return (tier, format!("labelled tier:{}", tier.name()));
    }
    let (tier, mut reason) = by_words(&issue.summary.title, &issue.body);
    reason.extend(labels.first().map(|label| format!("; tier:{label} is no tier")));
    (tier, reason)
}

fn by_words(title: &str, body: &str) -> (Tier, String) {
    let (title, text) = (title.to_lowercase(), format!("{title}\n{body}").to_lowercase());
    let mention = |list| {
        words(&text)
            .find(|word| is_in(list, word))
            .map(|word| format!("it mentions \"{word:.40}\""))
    };
    let paths = paths(&text);
    let scopes: BTreeSet<&str> = paths.iter().filter_map(|path| scope(path)).collect();
    let is_chore =
        words(&title).find(|word| !is_in(VERBS, word)).is_some_and(|word| is_in(CHORES, word));
    let is_prose = |path: &&str| {
        path.starts_with("docs/") || PROSE.iter().any(|end| path.rsplit('.').next() == Some(end))
    };
    let is_chore = is_chore && !words(&title).any(|word| is_in(FAULTS, word));
    let undertaking = words(&title).next().filter(|word| is_in(UNDERTAKINGS, word));
    if let Some(why) =
        mention(DESIGN).or(undertaking.map(|word| format!("its title starts with \"{word}\"")))
    {
        (Tier::Think, why)
    } else if let Some(why) = mention(RISK) {
        (Tier::Complex, why)
    } else if scopes.len() >= MANY_SCOPES {
        (Tier::Complex, format!("it names files in {} parts of the repository", scopes.len()))
    } else if paths.len() >= MANY_PATHS {
        (Tier::Complex, format!("it names {} files", paths.len()))
    } else if body.trim().replace("\r\n", "\n").chars().count() >= LONG_BODY_CHARS {
        (Tier::Complex, format!("it has {LONG_BODY_CHARS} characters or more"))
    } else if is_chore && (paths.iter().all(is_prose) || words(&title).any(|word| word == "lint")) {
        (Tier::Validate, "it is only about docs or lint".into())
    } else {
        (Tier::Simple, "nothing marks it as risky or large".into())
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let joined = text.split(|c: char| !c.is_alphanumeric() && c != '-');
    joined
        .flat_map(|word| word.split('-').chain(word.contains('-').then_some(word)))
        .filter(|word| !word.is_empty())
}

fn is_in(list: &[&str], word: &str) -> bool {
    list.iter()
        .any(|own| own.strip_suffix('*').map_or(*own == word, |start| word.starts_with(start)))
}

/// Words that have a folder and an extension, and are no address.
fn paths(text: &str) -> BTreeSet<&str> {
    let plain = text.split_whitespace().filter(|word| !word.contains("://"));
    let words =
        plain.flat_map(|word| word.split(|c: char| !c.is_alphanumeric() && !"/._-".contains(c)));
    let is_path = |word: &&str| {
        let name = word.rsplit_once('/').and_then(|(_, name)| name.rsplit_once('.'));
        name.is_some_and(|(_, end)| end.starts_with(char::is_alphabetic))
    };
    words.map(|word| word.trim_start_matches("./").trim_end_matches('.')).filter(is_path).collect()
}

fn scope(path: &str) -> Option<&str> {
    let depth = usize::from(GROUPS.contains(&path.split('/').next()?));
    path.match_indices('/').nth(depth).map(|(end, _)| &path[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_rule_that_fits_decides() {
        for (title, body, tier) in [
            ("Choose a caching strategy", "It holds a token.", Tier::Think),
            ("Weigh the trade-offs", "", Tier::Think),
            ("Fix the race in logout", "", Tier::Complex),
            ("Rename it", "See apps/a/x.ts, apps/b/y.ts and `lib/z.ts`.", Tier::Complex),
            ("Rename it", "s/a.rs s/b.rs s/c.rs s/d.rs s/e.rs s/f.rs", Tier::Complex),
            ("Fix a typo in the README", "In docs/use.md.", Tier::Validate),
            ("docs: say how to install", "", Tier::Validate),
            ("Fix lint in src/a.rs", "", Tier::Validate),
            ("Fix a typo", "It breaks src/parse.rs.", Tier::Simple),
            ("Docs page crashes with 500", "", Tier::Simple),
            ("Design the plugin API", "", Tier::Think),
            ("Follow the design and RFC 3339", "", Tier::Simple),
            ("XSS in comments", "", Tier::Complex),
            ("Add a lint command", "", Tier::Simple),
            ("Show the author in a trace", "https://a.example/b/c.html and/or 1/2.5", Tier::Simple),
        ] {
            assert_eq!(by_words(title, body).0, tier, "{title}");
        }
        assert_eq!(by_words("Long", &"é".repeat(4999)).0, Tier::Simple);
        assert_eq!(by_words("Long", &"é".repeat(5000)).0, Tier::Complex);
    }
}
