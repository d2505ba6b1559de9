//! RedSkills' block in an issue's text, which says why it waits for a person.

use std::ops::Range;

use towpath_sdk::issues::Blocker;

use crate::visible::hidden_parts;

pub const HEADING: &str = "## Current blocker";
pub const START: &str = "<!-- red:blocker-state v1 -->";
pub const END: &str = "<!-- /red:blocker-state -->";

/// The blocker that a block describes, unless it says that it is over.
pub fn parse(block: &str) -> Option<Blocker> {
    let field = |name: &str| {
        let mut fields = block.split(['\r', '\n']).filter_map(|line| line.split_once(':'));
        let field = fields.find(|(key, _)| key.trim().eq_ignore_ascii_case(name));
        field.map(|(_, value)| value.trim().to_owned()).unwrap_or_default()
    };
    field("status").eq_ignore_ascii_case("blocked").then(|| Blocker {
        kind: field("kind"),
        summary: field("summary"),
        next: field("next"),
        choices: (1..)
            .map(|number| field(&format!("choice-{number}")))
            .take_while(|choice| !choice.is_empty())
            .collect(),
    })
}

/// The block with its heading. `inert` is applied to each field.
pub fn compose(blocker: &Blocker, inert: impl Fn(&str) -> String) -> String {
    let [kind, summary, next] =
        [&blocker.kind, &blocker.summary, &blocker.next].map(|field| inert(&one_line(field)));
    let choices = blocker.choices.iter().zip(1..);
    let choices: String = choices
        .map(|(choice, number)| format!("choice-{number}: {}\n", inert(&one_line(choice))))
        .collect();
    format!(
        "{HEADING}\n\n{START}\nstatus: blocked\nkind: {kind}\nsummary: {summary}\n{choices}next: {next}\n{END}"
    )
}

/// A body without its block, and the blocker in that. Markers count only on lines of their own.
pub(crate) fn split(body: &str) -> (String, Option<Blocker>) {
    let Some(block) = find(body) else {
        return (body.to_owned(), None);
    };
    let (before, after) = (body[..block.start].trim_end(), body[block.end..].trim());
    let before = before.strip_suffix(HEADING).unwrap_or(before).trim_end();
    let gap = if before.is_empty() || after.is_empty() { "" } else { "\n\n" };
    let rest = format!("{before}{gap}{after}");
    // A block that holds half of a code fence would, by its absence, show what the page hid.
    let is_separable = after.is_empty() || hidden(body, &block) == hidden(&rest, &(0..0));
    (if is_separable { rest } else { body.to_owned() }, parse(&body[block]))
}

fn hidden<'a>(text: &'a str, except: &Range<usize>) -> Vec<&'a str> {
    let parts = hidden_parts(text).into_iter().filter(|part| !except.contains(&part.start));
    parts.map(|part| text[part].trim()).collect()
}

fn find(body: &str) -> Option<Range<usize>> {
    let (mut at, mut start, mut last) = (0, None, None);
    for line in body.split_inclusive('\n') {
        match line.trim_end() {
            START => start = Some(at),
            END => last = start.take().map(|start| start..at + line.len()).or(last),
            _ => {}
        }
        at += line.len();
    }
    last
}

pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
#[test]
fn taking_the_block_out_shows_nothing_that_was_hidden() {
    for (before, inside, after) in
        [("```", "```", ""), ("", "", "    ```"), ("- a", "", "  ```\n```")]
    {
        let body = format!("{before}\n{START}\n{inside}\n{END}\n{after}\n<!-- hidden -->");
        assert!(!crate::visible::visible(&split(&body).0).contains("hidden"), "{body}");
    }
    let plain = format!("a\n\n{HEADING}\n{START}\nstatus: blocked\n{END}\nb <!-- c -->");
    assert_eq!(split(&plain).0, "a\n\nb <!-- c -->");
}
