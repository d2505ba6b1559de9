//! The YAML between a ticket's `---` lines.

use std::ops::Range;

use granit_parser::{Event, Parser, ScalarStyle};

use crate::ticket::Flaw;

const MAX_DEPTH: usize = 64;

/// Ignoring one of these would run a ticket that its author meant to hold back.
const NEAR_MISSES: [(&str, &[&str]); 2] = [
    ("labels", &["label", "lables"]),
    ("deps", &["dep", "depends", "depends_on", "dependencies", "after", "blocked_by", "requires"]),
];

/// The keys that mean something to us. Others are kept and ignored.
#[derive(Default)]
pub struct FrontMatter {
    pub title: Option<String>,
    pub labels: Vec<String>,
    pub deps: Vec<String>,
    /// Shown as a `kind:` label.
    pub kind: Option<String>,
    /// The ticket's lines, from 0, that `labels` takes up.
    pub label_lines: Option<Range<usize>>,
    /// How far the keys are indented.
    pub indent: usize,
}

/// One top-level key, with every scalar below it.
struct Entry {
    key: String,
    lines: Range<usize>,
    values: Vec<String>,
    is_list: bool,
    /// Whether it is a scalar or a list of scalars, none of them missing.
    is_flat: bool,
}

impl FrontMatter {
    /// Reads `lines`, of which the first is the ticket's line `first`, from 0.
    pub fn parse(lines: &[&str], first: usize) -> Result<Self, Flaw> {
        let mut matter = Self::default();
        let mut seen = Vec::new();
        for entry in entries(lines, first)? {
            let flaw = |message: String| Flaw::at(entry.lines.start, message);
            let key = entry.key.as_str();
            let line = lines[entry.lines.start - first];
            if let Some((meant, _)) = NEAR_MISSES.iter().find(|(_, misses)| misses.contains(&key)) {
                return Err(flaw(format!("unknown key `{key}`; did you mean `{meant}`?")));
            }
            if line.trim_start().starts_with('{') {
                return Err(flaw("write the front matter as `key: value` lines".into()));
            }
            matter.indent = line.len() - line.trim_start().len();
            if !["title", "labels", "deps", "kind"].contains(&key) {
                continue;
            }
            if seen.contains(&entry.key) {
                return Err(flaw(format!("`{key}` is given twice")));
            }
            let is_comment = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
            if key == "deps" && line.split(" #").skip(1).any(is_comment) {
                return Err(flaw("`#` starts a comment here; write `deps: [1, 2]`".into()));
            }
            if !entry.is_flat {
                return Err(flaw(format!(
                    "`{key}` must be a list of words, as in `{key}: [a, b:c]`, with no space after a colon"
                )));
            }
            match key {
                "title" => matter.title = entry.values.first().cloned(),
                "kind" => matter.kind = entry.words().next().map(str::to_lowercase),
                "deps" => matter.deps = entry.words().map(|id| ticket_id(id).to_owned()).collect(),
                _ => {
                    matter.labels = entry.words().map(str::to_owned).collect();
                    matter.label_lines = Some(entry.lines.clone());
                }
            }
            seen.push(entry.key);
        }
        Ok(matter)
    }
}

impl Entry {
    /// A list's items, or a scalar's parts between commas.
    fn words(&self) -> impl Iterator<Item = &str> {
        let parts = self.values.iter().flat_map(|value| value.split(|c| c == ',' && !self.is_list));
        parts.map(str::trim).filter(|word| !word.is_empty())
    }
}

fn ticket_id(reference: &str) -> &str {
    reference.trim_start_matches('#').trim_end_matches(".md")
}

fn entries(lines: &[&str], first: usize) -> Result<Vec<Entry>, Flaw> {
    let yaml = lines.join("\n") + "\n";
    let mut entries = Vec::<Entry>::new();
    let (mut depth, mut expects_key) = (0, true);
    for event in Parser::new_from_str(&yaml) {
        let (event, span) = event.map_err(|error| {
            Flaw::at(first + error.marker().line().saturating_sub(1), error.info())
        })?;
        let line = first + span.start.line().saturating_sub(1);
        let entry = entries.last_mut().filter(|_| !expects_key);
        match (event, entry) {
            (Event::MappingStart { .. }, _) if depth == 0 => depth = 1,
            (Event::Scalar { value, .. }, _) if depth == 0 && is_null(&value) => {}
            (Event::Scalar { value, .. }, None) if depth == 1 => {
                let key = value.to_lowercase().replace('-', "_");
                let lines = line..line + 1;
                entries.push(Entry {
                    key,
                    lines,
                    values: Vec::new(),
                    is_list: false,
                    is_flat: true,
                });
                expects_key = false;
            }
            (Event::Scalar { value, style, .. }, Some(entry)) => {
                if matches!(style, ScalarStyle::Plain { .. }) && is_null(&value) {
                    entry.is_flat &= depth == 1;
                } else {
                    entry.values.push(value.into_owned());
                }
                expects_key = depth == 1;
            }
            (Event::Alias { .. }, Some(entry)) => {
                entry.is_flat = false;
                expects_key = depth == 1;
            }
            (start @ (Event::SequenceStart { .. } | Event::MappingStart { .. }), Some(entry)) => {
                depth += 1;
                if depth > MAX_DEPTH {
                    return Err(Flaw::at(line, format!("nested deeper than {MAX_DEPTH}")));
                }
                entry.is_list = true;
                entry.is_flat &= depth == 2 && matches!(start, Event::SequenceStart { .. });
            }
            (Event::SequenceEnd { .. } | Event::MappingEnd { .. }, _) => {
                depth -= 1;
                expects_key = depth <= 1;
            }
            (
                Event::Scalar { .. } | Event::SequenceStart { .. } | Event::MappingStart { .. },
                None,
            ) => {
                return Err(Flaw::at(line, "the front matter must be `key: value` lines"));
            }
            _ => {}
        }
    }
    // An entry runs up to the next, less the blank lines and comments before that.
    let mut end = first + lines.len();
    for entry in entries.iter_mut().rev() {
        let is_filler = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
        while end > entry.lines.end && is_filler(lines[end - 1 - first]) {
            end -= 1;
        }
        entry.lines.end = end.max(entry.lines.end);
        end = entry.lines.start;
    }
    Ok(entries)
}

fn is_null(plain: &str) -> bool {
    matches!(plain, "" | "~" | "null")
}

/// A `key: [a, b]` line that reads back as exactly these words.
pub fn list_line(key: &str, words: &[String]) -> String {
    let quote = |word: &String| {
        let is_plain = word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c))
            && !word.ends_with(':')
            && !is_null(word);
        // A JSON string is a YAML string. The escape keeps `#` from looking like a comment.
        if is_plain {
            word.clone()
        } else {
            serde_json::json!(word).to_string().replace('#', "\\x23")
        }
    };
    format!("{key}: [{}]", words.iter().map(quote).collect::<Vec<_>>().join(", "))
}
