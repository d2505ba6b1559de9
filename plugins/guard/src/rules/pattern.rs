//! Bash's patterns and POSIX's regular expressions, in the syntax of `regex_lite`.

use regex_lite::{Regex, escape};

pub fn fits(glob: &str, text: &str) -> bool {
    if glob.contains(['*', '?', '[']) {
        from_glob(glob).is_ok_and(|regex| regex.is_match(text))
    } else {
        glob == text
    }
}

pub fn from_glob(glob: &str) -> Result<Regex, regex_lite::Error> {
    let translated = translate(glob, |letter, next| match letter {
        '*' => ".*".into(),
        '?' => ".".into(),
        _ => escape(&next.unwrap_or(letter).to_string()),
    });
    Regex::new(&format!("(?s)^{}$", translated.replace("[!", "[^")))
}

pub fn from_extended(pattern: &str) -> Result<Regex, regex_lite::Error> {
    let translated = translate(pattern, |letter, next| [letter].into_iter().chain(next).collect());
    Regex::new(&format!("(?s){translated}"))
}

/// `outside` translates a letter that is in no bracket, or a backslash and the letter after it.
fn translate(mut pattern: &str, outside: impl Fn(char, Option<char>) -> String) -> String {
    let mut translated = String::new();
    while let Some(letter) = pattern.chars().next() {
        pattern = &pattern[letter.len_utf8()..];
        if let Some((members, rest)) = (letter == '[').then(|| bracket(pattern)).flatten() {
            translated.push_str(&members);
            pattern = rest;
        } else {
            let next = pattern.chars().next().filter(|_| letter == '\\');
            translated.push_str(&outside(letter, next));
            pattern = &pattern[next.map_or(0, char::len_utf8)..];
        }
    }
    translated
}

/// The set that `text` ends, and what follows. A first `]` is a member, and `[`, `&` and `~` are plain.
fn bracket(text: &str) -> Option<(String, &str)> {
    let mut rest = text.strip_prefix(['^', '!']).unwrap_or(text);
    let mut set = format!("[{}", &text[..text.len() - rest.len()]);
    let start = set.len();
    loop {
        let letter = rest.chars().next()?;
        let length = match letter {
            ']' if set.len() > start => return Some((set + "]", &rest[1..])),
            '[' if rest.starts_with("[:") => rest.find(":]")? + 2,
            '\\' if rest[1..].starts_with(['s', 'w', 'd']) => 2,
            _ => letter.len_utf8(),
        };
        set.extend((length == 1 && "[]\\&~".contains(letter)).then_some('\\'));
        set.push_str(&rest[..length]);
        rest = &rest[length..];
    }
}
