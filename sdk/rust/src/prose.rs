//! Reading what an agent wrote, and quoting it.

/// Text between `<NAME ...>` and `</NAME>`, which are alone on their lines, or start and end one line.
#[derive(Debug, PartialEq)]
pub struct Block {
    /// What follows the name in the opening tag.
    pub attributes: String,
    /// The lines within, trimmed.
    pub text: String,
}

impl Block {
    /// The value of `name="value"`, with or without its quotes.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        let mut pairs = self.attributes.split_whitespace().filter_map(|pair| pair.split_once('='));
        let (_, value) = pairs.find(|(own, _)| own.eq_ignore_ascii_case(name))?;
        Some(value.trim_matches(['"', '\'']))
    }
}

/// Each block of this name, in order. A tag within a sentence is only mentioned.
pub fn blocks(words: &str, name: &str) -> Vec<Block> {
    let (mut found, mut open) = (Vec::new(), None::<Block>);
    let closing = format!("</{name}>");
    let parts = words.lines().flat_map(|line| {
        let inner =
            line.trim().strip_suffix(&closing).filter(|rest| rest.starts_with(&format!("<{name}")));
        match inner.and_then(|inner| Some(inner.split_at(inner.find('>')? + 1))) {
            Some((opening, text)) => vec![opening, text, &closing],
            None => vec![line],
        }
    });
    for line in parts {
        let tag = line.trim().strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
        let (own, attributes) =
            tag.map_or(("", ""), |tag| tag.split_once(' ').unwrap_or((tag, "")));
        if own.eq_ignore_ascii_case(name) {
            open = Some(Block { attributes: attributes.to_owned(), text: String::new() });
        } else if own.strip_prefix('/').is_some_and(|own| own.eq_ignore_ascii_case(name)) {
            found.extend(
                open.take().map(|block| Block { text: block.text.trim().to_owned(), ..block }),
            );
        } else if let Some(block) = &mut open {
            block.text.extend([line, "\n"]);
        }
    }
    found
}

/// Text in a Markdown fence that it cannot close.
pub fn fenced(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}text\n{text}\n{fence}")
}

#[cfg(test)]
#[test]
fn only_tags_on_lines_of_their_own_make_a_block() {
    let words = "Use `<ask>` and </ask>.\r\n <Ask kind='x'>\r\nWhy?\r\n</ASK>\n<ask>\nnever closed";
    let found = blocks(words, "ask");
    assert_eq!(found.len(), 1);
    assert_eq!((found[0].attribute("kind"), found[0].text.as_str()), (Some("x"), "Why?"));
    assert_eq!(blocks("<ask kind=x>Is 2 > 1?</ask>", "ask")[0].text, "Is 2 > 1?");
}
