//! Text without what the person who approved it could not see.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};

/// Unicode's default-ignorable code points.
const IGNORABLE: [(char, char); 17] = [
    ('\u{ad}', '\u{ad}'),
    ('\u{34f}', '\u{34f}'),
    ('\u{61c}', '\u{61c}'),
    ('\u{115f}', '\u{1160}'),
    ('\u{17b4}', '\u{17b5}'),
    ('\u{180b}', '\u{180f}'),
    ('\u{200b}', '\u{200f}'),
    ('\u{202a}', '\u{202e}'),
    ('\u{2060}', '\u{206f}'),
    ('\u{3164}', '\u{3164}'),
    ('\u{fe00}', '\u{fe0f}'),
    ('\u{feff}', '\u{feff}'),
    ('\u{ffa0}', '\u{ffa0}'),
    ('\u{fff0}', '\u{fffb}'),
    ('\u{1bca0}', '\u{1bca3}'),
    ('\u{1d173}', '\u{1d17a}'),
    ('\u{e0000}', '\u{e0fff}'),
];

/// Markdown without HTML comments outside code, unused link definitions and invisible characters.
pub fn visible(markdown: &str) -> String {
    let (mut shown, mut at) = (String::new(), 0);
    for hidden in hidden_parts(markdown) {
        shown += &markdown[at..hidden.start.max(at)];
        at = at.max(hidden.end);
    }
    printable(&(shown + &markdown[at..])).trim_matches('\n').trim_end().to_owned()
}

/// Plain text without invisible characters. Lines end in LF.
pub fn printable(text: &str) -> String {
    let is_invisible = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\t'))
            || IGNORABLE.iter().any(|(first, last)| (*first..=*last).contains(&c))
    };
    text.replace("\r\n", "\n").replace('\r', "\n").replace(is_invisible, "")
}

pub fn hidden_parts(markdown: &str) -> Vec<Range<usize>> {
    let mut events = Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter();
    let (mut code, mut used) = (Vec::new(), std::collections::HashSet::new());
    for (event, range) in events.by_ref() {
        match event {
            Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => code.push(range),
            Event::Start(Tag::Link { id, .. } | Tag::Image { id, .. }) => {
                _ = used.insert(id.to_lowercase())
            }
            _ => {}
        }
    }
    let unused =
        events.reference_definitions().iter().filter(|(id, _)| !used.contains(&id.to_lowercase()));
    let mut hidden: Vec<Range<usize>> =
        unused.map(|(_, definition)| definition.span.clone()).collect();
    let (mut code, mut at) = (code.into_iter().peekable(), 0);
    while let Some(start) = markdown[at..].find("<!--").map(|found| at + found) {
        while code.next_if(|code| code.end <= start).is_some() {}
        at = match code.peek().filter(|code| code.start <= start) {
            Some(code) => code.end,
            None => {
                let end =
                    markdown[start + 2..].find("-->").map_or(markdown.len(), |end| start + end + 5);
                hidden.push(start..end);
                end
            }
        };
    }
    hidden.sort_by_key(|range| range.start);
    hidden
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_page_hides_is_dropped_and_what_it_shows_is_kept() {
        let cases = [
            ("a <!-- x --> b", "a  b"),
            ("a\r\n\r\n<!--\r\nx\r\n\r\ny\r\n-->\r\nb", "a\n\n\nb"),
            ("a\n\n<!-- never closed", "a"),
            ("a\u{200b}b\u{202e}c\u{e0041}\u{1b}d", "abcd"),
            ("`<!-- shown -->` <!-- x -->", "`<!-- shown -->`"),
            ("```html\n<!-- shown -->\n```", "```html\n<!-- shown -->\n```"),
            ("\u{200b}```\n<!-- x -->", "```"),
            ("<!--\n```\nx\n```\n-->a", "a"),
            ("[//]: # (x)\n\nsee [a]\n\n[A]: /b", "see [a]\n\n[A]: /b"),
        ];
        for (text, shown) in cases {
            assert_eq!(visible(text), shown, "{text:?}");
        }
    }

    #[test]
    fn no_mix_of_pieces_panics_or_grows() {
        let pieces =
            ["<!--", "-->", "<!-->", "`", "```\n", "\n", "\r", "é", "[a]: #", "[a]", "|", "    "];
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..2000 {
            let text: String = (0..12).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert!(visible(&text).len() <= text.len());
        }
    }
}
