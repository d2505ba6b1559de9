//! Text that may quote an agent, made safe to write to a forge.

use std::sync::LazyLock;

use regex_lite::Regex;

/// GitHub refuses more than 65,536 characters. The rest is for our markers.
const MAX_CHARS: usize = 60_000;
/// Gitea keeps 255 bytes.
const MAX_TITLE_BYTES: usize = 250;

/// Each pattern, and what replaces it. U+2060 shows as nothing, and parts what it stands between.
static RULES: LazyLock<[(Regex, &str); 3]> = LazyLock::new(|| {
    [
        (r"\b(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})", "[masked]"),
        (r"(^|[^A-Za-z0-9])@([\w-])", "$1@\u{2060}$2"),
        (
            r"(?i)(clos(?:e[sd]?)|fix(?:e[sd])?|resolve[sd]?|reopen(?:s|ed)?)([\s:*_~`\[(<]+)((?:[\w.-]+/[\w.-]+)?[#!]\d|GH-\d|https?://\S+/(?:issues|pulls?)/\d)",
            "$1 issue$2$3",
        ),
    ]
    .map(|(pattern, with)| (Regex::new(pattern).expect("the pattern is well formed"), with))
});

/// Comments and `details` carry markers, a line that starts with `/` is a command, and an entity may spell `@`.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?im)(<)(!--|/?details)|(&)(#|commat|num)|(^[ \t]*/)([a-z])")
        .expect("the pattern is well formed")
});

/// Plain text that mentions nobody, closes nothing and holds no GitHub token.
pub fn plain(text: &str) -> String {
    let mut text = text.to_owned();
    for (pattern, with) in RULES.iter() {
        // Matches that overlap, as in `@-@a`, take a second pass.
        for _ in 0..2 {
            text = pattern.replace_all(&text, *with).into_owned();
        }
    }
    text
}

/// As [`plain`], with no marker or command either, and cut to fit.
pub fn markdown(text: &str) -> String {
    let text = MARKUP.replace_all(&plain(start(text)), "$1$3$5\u{2060}$2$4$6").into_owned();
    match start(&text) {
        start if start.chars().count() == MAX_CHARS => format!("{start}\n\n[cut]"),
        _ => text,
    }
}

pub fn title(text: &str) -> String {
    let line = plain(&crate::blocker::one_line(text));
    line[..line.floor_char_boundary(MAX_TITLE_BYTES)].to_owned()
}

fn start(text: &str) -> &str {
    text.char_indices().nth(MAX_CHARS).map_or(text, |(end, _)| &text[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_would_have_an_effect_is_changed() {
        let cases = [
            ("@a, _@b/c_ and me@example.org", "@~a, _@~b/c_ and me@example.org"),
            ("Fixes #1, CLOSED: a/b#2", "Fixes issue #1, CLOSED issue: a/b#2"),
            ("**resolves**\nhttps://h/a/b/issues/3", "**resolves issue**\nhttps://h/a/b/issues/3"),
            ("fix the bug in #4; fix: parser", "fix the bug in #4; fix: parser"),
            ("<!-- afk:claim --><DETAILS data-kind>", "<~!-- afk:claim --><~DETAILS data-kind>"),
            ("a\n/approve-external\n&#64;b", "a\n/~approve-external\n&~#64;b"),
        ];
        for (text, safe) in cases {
            assert_eq!(markdown(text).replace('\u{2060}', "~"), safe);
            assert_eq!(plain(&plain(text)), plain(text));
        }
        assert_eq!(plain(&format!("ghp_{}", "x".repeat(36))), "[masked]");
    }

    #[test]
    fn text_fits_even_when_defusing_lengthens_it() {
        for text in ["@a ".repeat(19_000), "é".repeat(200_000)] {
            let safe = markdown(&text);
            assert!(safe.chars().count() < 61_000 && safe.ends_with("[cut]"));
            assert!(title(&text).len() <= 255);
        }
    }
}
