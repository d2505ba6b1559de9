//! The boxes under an issue's `## Done when`.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

const HEADING: &str = "done when";
/// What, before or after a code span, says that it is a command, though it has no `$ `.
const BEFORE: [&str; 5] = ["run", "pass", "passes", "succeeds", "green"];
const AFTER: [&str; 8] = [
    "passes",
    "must pass",
    "should pass",
    "succeeds",
    "must succeed",
    "is green",
    "exits 0",
    "exits with 0",
];

/// One item.
#[derive(Debug, PartialEq)]
pub struct Criterion {
    /// On one line, with its code spans in backticks.
    pub text: String,
    /// The commands that it carries. Each must succeed.
    pub commands: Vec<String>,
}

#[derive(Default)]
struct Item {
    text: String,
    spans: Vec<String>,
    is_box: bool,
}

/// Every list item under that heading, ticked or not. What is quoted, fenced or struck out is no part of it.
pub fn criteria(body: &str) -> Vec<Criterion> {
    let (mut found, mut items) = (Vec::new(), Vec::<(usize, Item)>::new());
    let (mut section, mut heading, mut inert) = (None::<HeadingLevel>, None::<String>, 0);
    for (event, range) in
        Parser::new_ext(body, Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH)
            .into_offset_iter()
    {
        match (event, items.last_mut().map(|(_, item)| item)) {
            (Event::Start(Tag::BlockQuote(_) | Tag::CodeBlock(_) | Tag::Strikethrough), _) => {
                inert += 1
            }
            (Event::End(TagEnd::BlockQuote(_) | TagEnd::CodeBlock | TagEnd::Strikethrough), _) => {
                inert -= 1
            }
            _ if inert > 0 => {}
            (Event::Start(Tag::Heading { .. }), _) => heading = Some(String::new()),
            (Event::End(TagEnd::Heading(level)), _) => {
                let is_ours = heading.take().is_some_and(|words| bare(&words) == HEADING);
                section = is_ours.then_some(level).or(section.filter(|own| level > *own));
            }
            (Event::Text(text), _) if heading.is_some() => {
                heading.iter_mut().for_each(|words| words.push_str(&text))
            }
            (Event::Start(Tag::Item), _) if section.is_some() => {
                items.push((range.start, Item::default()))
            }
            (Event::End(TagEnd::Item), _) => found.extend(items.pop()),
            (Event::TaskListMarker(_), Some(item)) => item.is_box = true,
            (Event::Text(text) | Event::InlineHtml(text), Some(item)) => item.text += &text,
            (Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Paragraph), Some(item)) => {
                item.text.push(' ')
            }
            (Event::Code(code), Some(item)) => {
                item.text += &format!("`{code}`");
                item.spans.push(code.into_string());
            }
            _ => {}
        }
    }
    found.retain(|(_, item)| !item.text.trim().is_empty());
    found.sort_by_key(|(start, _)| *start);
    found
        .into_iter()
        .map(|(_, item)| Criterion { commands: item.commands(), text: item.text.trim().to_owned() })
        .collect()
}

impl Item {
    fn commands(&self) -> Vec<String> {
        let is_command = |span: &&String| {
            let around = self.text.split_once(&format!("`{span}`"));
            span.trim().starts_with("$ ")
                || around.is_some_and(|(before, after)| {
                    let is_labelled = before.trim_end().ends_with(':');
                    let (before, after) = (bare(before), bare(after));
                    // A word alone is more likely a file's name, and one with these in it a test's.
                    let is_line = span.trim().contains(' ') || span.starts_with("./");
                    let may_run = is_line
                        || (span.contains('/') && !span.contains("::"))
                        || !span.contains(|c: char| c.is_uppercase() || "_:(".contains(c));
                    let is_led =
                        before.rsplit(' ').next().is_some_and(|word| BEFORE.contains(&word));
                    match (before.as_str(), after.as_str()) {
                        ("" | "check", "") => is_line,
                        (_, "") => may_run && (before == "run" || (is_led && is_labelled)),
                        (before, after) => {
                            // Two such claims may be joined.
                            let is_claim =
                                |words: &str| AFTER.contains(&bare(words).trim_end_matches(" and"));
                            let opens = ["", "run", "check", "check that"].contains(&before)
                                || before.rsplit('`').next().is_some_and(is_claim);
                            may_run && opens && after.split('`').next().is_some_and(is_claim)
                        }
                    }
                })
        };
        let spans = self.spans.iter().filter(|_| self.is_box).filter(is_command);
        spans.map(|span| span.trim().trim_start_matches("$ ").to_owned()).collect()
    }
}

fn bare(words: &str) -> String {
    words.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands(body: &str) -> Vec<String> {
        criteria(body).into_iter().flat_map(|criterion| criterion.commands).collect()
    }

    #[test]
    fn only_a_box_that_plainly_carries_a_command_has_one() {
        let body = "- [ ] `not yet`\r\n\r\n## DONE WHEN:\r\n* [x] `make test` passes.\r\n* [ ] `parse()` returns `None`\r\n\
                    * [ ] It is fast: `$ ./bench`\r\n  - [ ] Run: `tox`\r\n* `no box`\r\n* [ ] `test_parse` passes\r\n\r\n\
                    ### More\r\n1. [ ] `sh a.sh`\r\n\r\n> - [ ] `is quoted`\r\n\r\n## Notes\r\n- [ ] `too late`";
        assert_eq!(commands(body), ["make test", "./bench", "tox", "sh a.sh"]);
        assert_eq!(criteria(body)[1].text, "`parse()` returns `None`");
        assert_eq!(criteria(body).len(), 7);
    }

    #[test]
    fn a_name_or_a_mention_is_not_run() {
        let boxes = [
            "`pytest` passes",
            "Tests pass: `cargo test`",
            "~~`make deploy`~~",
            "`docs/api.md`",
            "Check `README.md`",
            "Nobody has to run `rm -r build`",
            "`TestCost` passes",
            "`ci/run_all.sh` passes",
            "`make a` passes and `make b` must pass",
        ];
        let body = boxes
            .iter()
            .fold("## Done when".to_owned(), |body, own| format!("{body}\n- [ ] {own}"));
        assert_eq!(commands(&body), ["pytest", "cargo test", "ci/run_all.sh", "make a", "make b"]);
    }

    #[test]
    fn a_fenced_contract_is_none() {
        assert_eq!(criteria("```text\n## Done when\n- [ ] `rm -r x`\n```"), []);
    }
}
