//! The rules in `command_guard`.

use regex_lite::Regex;
use towpath_sdk::guard::Denial;

use super::Scope;
use super::data::Spelling;
use super::pattern::{from_extended, from_glob};
use towpath_commands::shell::Chain;

const KINDS: [&str; 5] = ["prefix", "suffix", "exact", "regex", "glob"];

pub struct Rule {
    /// None for every scope.
    pub scope: Option<Scope>,
    key: &'static str,
    written: String,
    /// Without its kind.
    text: String,
    /// Or what is wrong with it.
    kind: Result<Kind, String>,
}

enum Kind {
    Prefix,
    Suffix,
    Exact,
    Bare,
    Pattern(Regex),
}

impl Rule {
    pub fn new(key: &'static str, scope: Option<Scope>, written: &str) -> Self {
        let written = written.trim();
        let (name, rest) = written.split_once(':').unwrap_or_default();
        let pattern = |regex: Result<Regex, regex_lite::Error>| {
            regex.map(Kind::Pattern).map_err(|error| error.to_string())
        };
        let rest = rest.trim();
        let (text, kind) = match name.trim().to_lowercase().as_str() {
            "prefix" => (rest, Ok(Kind::Prefix)),
            "suffix" => (rest, Ok(Kind::Suffix)),
            "exact" => (rest, Ok(Kind::Exact)),
            "regex" | "re" => (rest, pattern(from_extended(rest))),
            "glob" => (rest, pattern(from_glob(rest))),
            name if let Some(kind) =
                KINDS.iter().find(|kind| strsim::damerau_levenshtein(kind, name) == 1) =>
            {
                (written, Err(format!("`{name}:` is no kind of rule; did you mean `{kind}:`?")))
            }
            _ if written.contains(['*', '?', '[']) => (written, pattern(from_glob(written))),
            _ => (written, Ok(Kind::Bare)),
        };
        let kind = if text.is_empty() { Err("it is empty".into()) } else { kind };
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        Self { scope, key, written: written.into(), text, kind }
    }

    /// Whether it may be about this chain as a whole. `git push.*-f` is not about `git push && rm -f x`.
    pub fn spans(&self, chain: &Chain) -> bool {
        match self.kind {
            _ if chain.is_list => {
                ["&&", "||", r"\|\|", ";"].iter().any(|operator| self.text.contains(operator))
            }
            Ok(Kind::Pattern(_)) => true,
            _ => self.text.contains('|'),
        }
    }

    pub fn judge(&self, spellings: &[Spelling]) -> Option<Denial> {
        let (reason, instead) = match &self.kind {
            Err(why) => (
                format!(
                    "cannot be judged, as a rule in `command_guard.{}` is malformed: {why}",
                    self.key
                ),
                "ask the user to mend that rule in .red/config.yaml",
            ),
            Ok(kind) if spellings.iter().any(|spelling| self.matches(kind, spelling)) => (
                format!("is forbidden by `command_guard.{}` in .red/config.yaml", self.key),
                "do without it, or ask the user to run it; do not reword it to get past the rule",
            ),
            Ok(_) => return None,
        };
        Some(Denial { rule: self.written.clone(), reason, instead: instead.into() })
    }

    fn matches(&self, kind: &Kind, spelling: &Spelling) -> bool {
        let Spelling { whole, without_data, program, .. } = spelling;
        let text = self.text.as_str();
        let starts = || {
            whole
                .strip_prefix(text)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', ';']))
        };
        let ends = |line: &str| {
            line.strip_suffix(text).is_some_and(|rest| rest.is_empty() || rest.ends_with(' '))
        };
        let is_word = || {
            text.starts_with(char::is_alphabetic)
                && text.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
        };
        match kind {
            Kind::Prefix => starts(),
            Kind::Exact => whole == text,
            Kind::Suffix => ends(without_data) || whole == text,
            Kind::Bare => {
                starts() || (ends(without_data) && !(spelling.ends_with_name && is_word()))
            }
            Kind::Pattern(regex) => {
                let is_about_program = whole != without_data && text.contains(program.as_str());
                regex.is_match(without_data)
                    || (is_about_program
                        && regex.find(whole).is_some_and(|found| found.start() == 0))
            }
        }
    }
}
