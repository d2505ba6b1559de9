//! Source as words, texts and marks, with its brackets paired. Four full parsers would be most of the binary.

use std::ops::Range;

use crate::among;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Rust,
    Python,
    /// TypeScript too.
    JavaScript,
    Go,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "rs" => Some(Self::Rust),
            "py" => Some(Self::Python),
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Some(Self::JavaScript),
            "go" => Some(Self::Go),
            _ => None,
        }
    }
}

pub struct Token<'a> {
    pub text: &'a str,
    /// How far it is indented, if it starts a line outside any bracket.
    pub indent: Option<usize>,
    /// The place of its other bracket, or its own.
    pub partner: usize,
}

pub struct Source<'a> {
    pub language: Language,
    pub tokens: Vec<Token<'a>>,
}

impl<'a> Source<'a> {
    pub fn new(language: Language, text: &'a str) -> Self {
        let (mut tokens, mut open) = (Vec::<Token<'a>>::new(), Vec::new());
        let (mut rest, mut indent) = (text, Some(0));
        while let Some(first) = rest.chars().next() {
            let comment = comment_length(language, rest);
            if first.is_whitespace() || comment > 0 {
                indent = if first == '\n' { Some(0) } else { indent.map(|indent| indent + 1) };
                rest = &rest[comment.max(first.len_utf8())..];
                continue;
            }
            let (text, at) = (
                &rest[..token_length(language, rest, tokens.last().map_or("(", |last| last.text))],
                tokens.len(),
            );
            let mut token =
                Token { text, indent: indent.take().filter(|_| open.is_empty()), partner: at };
            match text {
                "(" | "[" | "{" => open.push(at),
                ")" | "]" | "}" => {
                    token.partner = open.pop().unwrap_or(at);
                    tokens.get_mut(token.partner).into_iter().for_each(|other| other.partner = at);
                }
                _ => {}
            }
            tokens.push(token);
            rest = &rest[text.len()..];
        }
        Self { language, tokens }
    }

    /// A token's text, or nothing past either end.
    pub fn at(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |token| token.text)
    }

    pub fn before(&self, at: usize) -> &'a str {
        self.at(at.wrapping_sub(1))
    }

    /// Whether these space-separated tokens start here. `a|b` is either.
    pub fn reads(&self, at: usize, pattern: &str) -> bool {
        pattern.split(' ').zip(at..).all(|(wanted, at)| {
            wanted == self.at(at)
                || wanted.split('|').any(|own| own == self.at(at) && !own.is_empty())
        })
    }

    pub fn has(&self, range: Range<usize>, pattern: &str) -> bool {
        range.into_iter().any(|at| self.reads(at, pattern))
    }

    /// The place after a token, or after all that it opens.
    pub fn past(&self, at: usize) -> usize {
        self.tokens.get(at).map_or(at, |token| token.partner.max(at)) + 1
    }

    /// What a bracket holds.
    pub fn within(&self, open: usize) -> Range<usize> {
        open + 1..(self.past(open) - 1).max(open + 1)
    }

    /// The places in a range that no bracket within it encloses.
    pub fn level(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |at| Some(self.past(*at)))
            .take_while(move |at| *at < range.end)
    }

    /// The parts of a range between these marks.
    pub fn split(&self, range: Range<usize>, marks: &str) -> Vec<Range<usize>> {
        let (mut parts, mut start) = (Vec::new(), range.start);
        for at in self.level(range.clone()).filter(|at| among(self.at(*at), marks)) {
            parts.push(start..at);
            start = at + 1;
        }
        parts.extend(Some(start..range.end).filter(|last| !last.is_empty()));
        parts
    }

    /// Without what a formatter may change: quotes, and commas and semicolons.
    pub fn plain(&self, range: Range<usize>) -> Vec<String> {
        let kept = range.map(|at| self.at(at)).filter(|text| !["", ",", ";"].contains(text));
        kept.map(|text| text.replace('\'', "\"")).collect()
    }
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '$')
        && !text.ends_with(['"', '\'', '#'])
}

fn comment_length(language: Language, rest: &str) -> usize {
    let line = || rest.find('\n').unwrap_or(rest.len());
    match language {
        Language::Python if rest.starts_with('#') => line(),
        Language::Python if rest.starts_with("\\\n") => 2,
        Language::Python => 0,
        _ if rest.starts_with("//") => line(),
        _ if rest.starts_with("/*") => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
        _ => 0,
    }
}

fn token_length(language: Language, rest: &str, last: &str) -> usize {
    let word =
        rest.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '$').unwrap_or(rest.len());
    let hashes = rest[word..].bytes().take_while(|byte| *byte == b'#').count();
    if language == Language::Rust
        && among(&rest[..word], "r br cr")
        && rest[word + hashes..].starts_with('"')
    {
        let (start, end) = (word + hashes + 1, format!("\"{}", "#".repeat(hashes)));
        return rest[start..].find(&end).map_or(rest.len(), |at| start + at + end.len());
    } else if word > 0 {
        return word;
    }
    let first = rest.chars().next().map_or(0, char::len_utf8);
    let quoted = match (language, &rest[..first]) {
        (Language::Python, _) if rest.starts_with("\"\"\"") || rest.starts_with("'''") => {
            quoted_length(rest, &rest[..3], true)
        }
        (Language::Rust, "\"") | (Language::JavaScript, "`") => {
            quoted_length(rest, &rest[..1], true)
        }
        (Language::Go, "`") => rest[1..].find('`').map(|end| end + 2),
        // It may be a lifetime.
        (Language::Rust, "'") if !rest.starts_with("'\\") && rest.chars().nth(2) != Some('\'') => {
            None
        }
        (Language::JavaScript, "/") if among(last, "( , = : [ ! && || ? => return") => {
            quoted_length(rest, "/", false)
        }
        (_, quote @ ("\"" | "'")) => quoted_length(rest, quote, false),
        _ => None,
    };
    let marks = ["===", "!==", "==", "!=", "<=", ">=", "=>", "&&", "||", "::", ":="];
    quoted
        .or_else(|| marks.iter().find(|mark| rest.starts_with(**mark)).map(|mark| mark.len()))
        .unwrap_or(first)
}

/// None if it is never closed, as an apostrophe in a page's text is not.
fn quoted_length(rest: &str, quote: &str, may_span_lines: bool) -> Option<usize> {
    let mut letters = rest.char_indices().skip(quote.len());
    while let Some((at, letter)) = letters.next() {
        match letter {
            '\\' => drop(letters.next()),
            '\n' if !may_span_lines => break,
            _ if rest[at..].starts_with(quote) => return Some(at + quote.len()),
            _ => {}
        }
    }
    None
}
