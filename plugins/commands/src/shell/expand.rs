//! From a word as it was typed to the words that a program gets, following each substitution on the way.

use rable::{Node, NodeKind};

use super::quoting::{
    alternatives, end_of_commands, end_of_escaped, end_of_group, is_in_name, is_name, unescaped,
};
use super::state::{ARGUMENTS, State};
use super::walk::Walk;
use super::{Result, UNKNOWN};
use crate::options::among;

/// A value that doubles in a loop becomes unknown at this size.
const MAX_VALUE_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// Quotes count, and what is expanded outside them is split.
    Fields,
    /// Quotes count, and nothing is split.
    Text,
    /// Quotes are ordinary letters, as in a heredoc.
    Document,
}

#[derive(Default)]
struct Fields {
    done: Vec<String>,
    open: Option<String>,
}

impl Fields {
    fn push(&mut self, text: &str) {
        self.open.get_or_insert_default().push_str(text);
    }

    fn close(&mut self) {
        self.done.extend(self.open.take());
    }

    /// Each of `values` is a word of its own, or several if it `splits`.
    fn push_all(&mut self, values: &[String], splits: bool) {
        for (at, value) in values.iter().enumerate() {
            if at > 0 {
                self.close();
            }
            if !splits {
                self.push(value);
                continue;
            }
            for (at, piece) in value.split([' ', '\t', '\n']).enumerate() {
                if at > 0 {
                    self.close();
                }
                if !piece.is_empty() {
                    self.push(piece);
                }
            }
        }
    }
}

pub fn raw(word: &Node) -> &str {
    match &word.kind {
        NodeKind::Word { value, .. } | NodeKind::CondTerm { value, .. } => value,
        _ => "",
    }
}

impl Walk {
    pub fn fields(&mut self, word: &str, state: &State) -> Result<Vec<String>> {
        let mut fields = Vec::new();
        for word in alternatives(word) {
            fields.extend(self.expand(&word, Mode::Fields, state)?);
        }
        Ok(fields)
    }

    pub fn text(&mut self, word: &str, state: &State) -> Result<String> {
        Ok(self.expand(word, Mode::Text, state)?.join(" "))
    }

    pub fn heredoc(&mut self, text: &str, state: &State) -> Result<String> {
        Ok(self.expand(text, Mode::Document, state)?.join(" "))
    }

    /// A word that comes after `earlier`. What `export` and its like are given is not split.
    pub fn argument(
        &mut self,
        word: &Node,
        earlier: &[String],
        state: &State,
    ) -> Result<Vec<String>> {
        let declares =
            earlier.first().is_some_and(|own| among(own, "export local declare typeset readonly"));
        match raw(word).split_once('=') {
            Some((name, _)) if declares && is_name(name.trim_end_matches('+')) => {
                Ok(vec![self.assignment(raw(word), state)?])
            }
            _ => self.fields(raw(word), state),
        }
    }

    /// `NAME=value`, expanded. An array stays as it was typed, for [`Self::assign`].
    pub fn assignment(&mut self, word: &str, state: &State) -> Result<String> {
        let (name, value) = word.split_once('=').unwrap_or((word, ""));
        let name = self.text(name, state)?;
        Ok(match value.starts_with('(') {
            true => format!("{name}()={value}"),
            false => format!("{name}={}", self.text(value, state)?),
        })
    }

    pub fn assign(&mut self, assignment: &str, state: &mut State) -> Result<()> {
        let Some((target, value)) = assignment.split_once('=') else { return Ok(()) };
        let name = target.split(['+', '[', '(']).next().unwrap_or(target);
        let old = state.list(name).map_or(vec![UNKNOWN.into()], <[String]>::to_vec);
        let values = match (target.ends_with("()"), target.contains('+')) {
            (true, adds) => {
                let items = value
                    .strip_prefix('(')
                    .and_then(|rest| rest.strip_suffix(')'))
                    .unwrap_or(value);
                let mut values = if adds { old } else { Vec::new() };
                values.extend(self.items(items, state)?);
                values
            }
            _ if target.contains('[') => vec![UNKNOWN.into()],
            (false, true) => vec![old.concat() + value],
            (false, false) => vec![value.to_owned()],
        };
        let is_small =
            values.iter().map(String::len).sum::<usize>() + values.len() < MAX_VALUE_BYTES;
        state.set_list(name, is_small.then_some(values));
        Ok(())
    }

    /// The words of a text that holds no operator, such as an array's items.
    pub fn items(&mut self, mut text: &str, state: &State) -> Result<Vec<String>> {
        let mut items = Vec::new();
        loop {
            text = text.trim_start();
            if text.is_empty() {
                return Ok(items);
            } else if text.starts_with('#') {
                text = text.split_once('\n').map_or("", |(_, rest)| rest);
                continue;
            }
            let end = end_of_group(text, '(', &[')', ' ', '\t', '\n']).unwrap_or(text.len()).max(1);
            items.extend(self.fields(&text[..end], state)?);
            text = &text[end..];
        }
    }

    /// Follows its substitutions. Any variable that it names may change.
    pub fn arithmetic(&mut self, text: &str, state: &mut State) -> Result<()> {
        self.heredoc(text, state)?;
        text.split(|c| !is_in_name(c))
            .filter(|name| is_name(name))
            .for_each(|name| state.set_list(name, None));
        Ok(())
    }

    fn expand(&mut self, word: &str, mode: Mode, state: &State) -> Result<Vec<String>> {
        let (mut fields, mut rest) = (Fields::default(), word);
        let is_document = mode == Mode::Document;
        let mut is_quoted = is_document;
        if !is_document && word.starts_with('~') {
            let (user, after) =
                word.split_at(word[1..].find(|c| !is_in_name(c)).map_or(word.len(), |end| end + 1));
            fields.push(&if user == "~" { state.get("HOME") } else { format!("/{user}") });
            rest = after;
        }
        while let Some(letter) = rest.chars().next() {
            rest = &rest[letter.len_utf8()..];
            let splits = mode == Mode::Fields && !is_quoted;
            let taken = match (letter, rest.chars().next()) {
                ('\\', Some('\n')) => 1,
                ('\\', Some(next))
                    if !is_quoted || "$`\\".contains(next) || (next == '"' && !is_document) =>
                {
                    fields.push(&rest[..next.len_utf8()]);
                    next.len_utf8()
                }
                ('\'', _) if !is_quoted => {
                    let end = rest.find('\'').unwrap_or(rest.len());
                    fields.push(&rest[..end]);
                    rest.len().min(end + 1)
                }
                ('"', next) if !is_document => {
                    is_quoted = !is_quoted;
                    // `"$@"` alone may be no word at all.
                    if is_quoted && next == Some('"') {
                        fields.push("");
                    }
                    0
                }
                ('$', Some('"')) if !is_quoted => 0,
                ('$', Some('\'')) if !is_quoted => {
                    let end = end_of_escaped(&rest[1..], '\'')? + 1;
                    fields.push(&unescaped(&rest[1..end]));
                    end + 1
                }
                ('`', _) => {
                    let end = end_of_escaped(rest, '`')?;
                    let escapes = if is_quoted && !is_document { "`$\\\"" } else { "`$\\" };
                    fields.push_all(
                        &[self.substitute(&without_escapes(&rest[..end], escapes), state)?],
                        splits,
                    );
                    end + 1
                }
                ('<' | '>', Some('(')) if !is_quoted => {
                    let end = end_of_commands(&rest[1..])? + 1;
                    let (printed, path) = (
                        self.substitute(&rest[1..end], state)?,
                        format!("/dev/fd/{}", self.files.len()),
                    );
                    fields.push(&path);
                    self.files.insert(path, printed + "\n");
                    end + 1
                }
                ('$', Some(next)) if is_in_name(next) || "({@*#?$!-".contains(next) => {
                    let (values, taken) =
                        self.deeper(|walk| walk.dollar(rest, is_quoted, state))?;
                    fields.push_all(&values, splits);
                    taken
                }
                _ => {
                    fields.push(letter.encode_utf8(&mut [0; 4]));
                    0
                }
            };
            rest = &rest[taken..];
        }
        fields.close();
        Ok(fields.done)
    }

    fn substitute(&mut self, text: &str, state: &State) -> Result<String> {
        let (printed, _) = self.capture(|walk| walk.script(text, vec![state.clone()]))?;
        Ok(printed.trim_end_matches('\n').to_owned())
    }

    /// What follows a `$`: its values, and its length.
    fn dollar(
        &mut self,
        text: &str,
        is_quoted: bool,
        state: &State,
    ) -> Result<(Vec<String>, usize)> {
        if let Some(inner) = text.strip_prefix("((")
            && let Ok(end) = end_of_group(inner, '(', &[')'])
            && inner[end..].starts_with("))")
        {
            self.heredoc(&inner[..end], state)?;
            Ok((vec![UNKNOWN.into()], end + 4))
        } else if let Some(inner) = text.strip_prefix('(') {
            let end = end_of_commands(inner)?;
            Ok((vec![self.substitute(&inner[..end], state)?], end + 2))
        } else if let Some(inner) = text.strip_prefix('{') {
            let end = end_of_group(inner, '{', &['}'])?;
            Ok((self.braced(&inner[..end], is_quoted, state)?, end + 2))
        } else {
            let length = if is_name(&text[..1]) {
                text.find(|c| !is_in_name(c)).unwrap_or(text.len())
            } else {
                1
            };
            Ok((parameter(&text[..length], state), length))
        }
    }

    fn braced(&mut self, inner: &str, is_quoted: bool, state: &State) -> Result<Vec<String>> {
        if inner.starts_with([' ', '\t', '\n', '|']) {
            return Ok(vec![self.substitute(inner.trim_start_matches('|'), state)?]);
        }
        let length = inner.find(|c| !is_in_name(c)).unwrap_or(inner.len());
        let (name, operation) =
            inner.split_at(if inner.starts_with(['@', '*']) { 1 } else { length });
        let values = parameter(name, state);
        let is_known = !values.iter().any(|value| value.contains(UNKNOWN));
        let is_set = is_known && values.iter().any(|value| !value.is_empty());
        let mut operand = |text: &str| {
            if is_quoted && !text.contains('"') {
                self.heredoc(text, state)
            } else {
                self.text(text, state)
            }
        };
        let plain = operation.strip_prefix(':').unwrap_or(operation);
        Ok(match plain.chars().next() {
            None => values,
            Some('[') if among(operation, "[@] [*]") => {
                state.list(name).map_or(values, <[String]>::to_vec)
            }
            // What is not set in the line is taken not to be set at all.
            Some('-' | '=') if !is_set => vec![operand(&plain[1..])?],
            Some('-' | '=' | '?') if !name.is_empty() => operand(&plain[1..]).map(|_| values)?,
            Some('+') => {
                let alternative = operand(&plain[1..])?;
                vec![if is_set || !is_known { alternative } else { String::new() }]
            }
            _ => operand(operation).map(|_| vec![UNKNOWN.into()])?,
        })
    }
}

fn parameter(name: &str, state: &State) -> Vec<String> {
    match (state.list(ARGUMENTS), name.parse::<usize>()) {
        (Some(all), Ok(number)) => vec![all.get(number).cloned().unwrap_or_default()],
        (Some(all), _) if name == "@" => all[1..].to_vec(),
        (Some(all), _) if name == "*" => vec![all[1..].join(" ")],
        _ => vec![state.get(name)],
    }
}

fn without_escapes(text: &str, escapes: &str) -> String {
    let (mut plain, mut letters) = (String::new(), text.chars().peekable());
    while let Some(letter) = letters.next() {
        let escaped = letters.next_if(|next| letter == '\\' && escapes.contains(*next));
        plain.push(escaped.unwrap_or(letter));
    }
    plain
}
