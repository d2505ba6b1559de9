//! Quotes, escapes and braces: what can be read from a word's text alone.

use rable::NodeKind;

use super::Result;

/// Past this many words from one pair of braces, they are left as they are.
const MAX_ALTERNATIVES: usize = 4096;

pub fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_in_name)
}

pub fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Reads backslashes as `$'…'`, `printf` and `echo -e` do.
pub fn unescaped(text: &str) -> String {
    let source = format!("$'{}'", text.replace(r"\'", "'").replace('\'', r"\x27"));
    let nodes = rable::parse(&source, false).unwrap_or_default();
    if let Some(NodeKind::Command { words, .. }) = nodes.first().map(|node| &node.kind)
        && let Some(NodeKind::Word { parts, .. }) = words.first().map(|word| &word.kind)
        && let Some(NodeKind::AnsiCQuote { decoded, .. }) = parts.first().map(|part| &part.kind)
    {
        return decoded.clone();
    }
    text.to_owned()
}

/// Where the first `close` is that no backslash escapes.
pub fn end_of_escaped(text: &str, close: char) -> Result<usize> {
    let mut letters = text.char_indices();
    while let Some((at, letter)) = letters.next() {
        if letter == close {
            return Ok(at);
        } else if letter == '\\' {
            letters.next();
        }
    }
    Err(format!("a {close} is not closed"))
}

/// Where the `)` is that ends the commands at the start of `text`: the parser trips on it.
pub fn end_of_commands(text: &str) -> Result<usize> {
    let error = rable::parse(text, true).err().ok_or("a `$(` is not closed")?;
    let end = text.char_indices().nth(error.pos()).filter(|(_, letter)| *letter == ')');
    end.map(|(at, _)| at).ok_or_else(|| error.message().to_owned())
}

/// Where the first of `stops` is that no quote, substitution or inner bracket holds.
pub fn end_of_group(text: &str, open: char, stops: &[char]) -> Result<usize> {
    let (mut at, mut depth, mut is_quoted) = (0, 0, false);
    while let Some(letter) = text[at..].chars().next() {
        let rest = &text[at + letter.len_utf8()..];
        at += letter.len_utf8()
            + match letter {
                '\\' => rest.chars().next().map_or(0, char::len_utf8),
                '`' => end_of_escaped(rest, '`')? + 1,
                '$' if rest.starts_with('(') && !rest.starts_with("((") => {
                    end_of_commands(&rest[1..])? + 2
                }
                '"' => {
                    is_quoted = !is_quoted;
                    0
                }
                _ if is_quoted => 0,
                '\'' => rest.find('\'').map_or(0, |end| end + 1),
                _ if depth == 0 && stops.contains(&letter) => return Ok(at),
                _ => {
                    depth += i32::from(letter == open) - i32::from(depth > 0 && letter == stops[0]);
                    0
                }
            };
    }
    Err(format!("a `{open}` is not closed"))
}

/// The words that `{a,b}` makes of one.
pub fn alternatives(word: &str) -> Vec<String> {
    let (mut done, mut waiting) = (Vec::new(), vec![word.to_owned()]);
    while let Some(next) = waiting.pop() {
        match first_alternatives(&next) {
            Some(words) => waiting.extend(words.into_iter().rev()),
            None => done.push(next),
        }
        if done.len() + waiting.len() > MAX_ALTERNATIVES {
            return vec![word.to_owned()];
        }
    }
    done
}

fn first_alternatives(word: &str) -> Option<Vec<String>> {
    let mut start = 0;
    while word[start..].contains('{') {
        start += end_of_group(&word[start..], '\n', &['{']).ok()? + 1;
        let (mut choices, mut end) = (Vec::new(), start);
        while end == start || word[..end].ends_with(',') {
            let length = end_of_group(&word[end..], '{', &['}', ',']).ok()?;
            choices.push(&word[end..end + length]);
            end += length + 1;
        }
        let (before, after) = (&word[..start - 1], &word[end..]);
        if before.ends_with('$') {
            start = end;
        } else if choices.len() > 1 {
            return Some(choices.iter().map(|choice| [before, choice, after].concat()).collect());
        }
    }
    None
}
