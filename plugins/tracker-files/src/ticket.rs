//! The text of one ticket. Edits keep every line that they do not concern, byte for byte.

use std::fmt;
use std::ops::Range;

use towpath_sdk::issues::{Amendment, Blocker, BlockerChange, Comment, Issue, IssueState, Summary};
use towpath_sdk::tracker::Draft;
use towpath_trackers::blocker::{self, one_line};

use crate::front_matter::{self, FrontMatter};

const BOM: &str = "\u{feff}";
const COMMENT_START: &str = "<!-- towpath:comment v1 ";
const COMMENT_END: &str = "<!-- /towpath:comment -->";
const MAX_TITLE_CHARS: usize = 256;

/// What is wrong with a ticket. It prints as what follows the file's name.
#[derive(Debug)]
pub struct Flaw {
    line: Option<usize>,
    message: String,
}

impl Flaw {
    /// A flaw on a line, counted from 0.
    pub fn at(line: usize, message: impl Into<String>) -> Self {
        Self { line: Some(line + 1), message: message.into() }
    }

    fn whole(message: &str) -> Self {
        Self { line: None, message: message.into() }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(formatter, ":{line}: {}", self.message),
            None => write!(formatter, ": {}", self.message),
        }
    }
}

pub struct Ticket {
    has_bom: bool,
    /// With their line ends.
    lines: Vec<String>,
    /// The front matter's lines, without its fences.
    matter_lines: Option<Range<usize>>,
    matter: FrontMatter,
    title: String,
    /// The lines that the author wrote, less the front matter and the title.
    body: Vec<usize>,
    /// Each with its markers.
    comments: Vec<Range<usize>>,
    /// With its markers and heading.
    blocker: Option<Range<usize>>,
}

impl Ticket {
    pub fn parse(bytes: Vec<u8>) -> Result<Self, Flaw> {
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.ok_or_else(|| Flaw::whole("not UTF-8 text; save it as UTF-8"))?;
        let raw = split_lines(text.trim_start_matches(BOM));
        let lines: Vec<&str> = raw.iter().map(|line| line.trim_end()).collect();

        let matter_lines = find_front_matter(&lines)?;
        let matter = match &matter_lines {
            Some(range) => FrontMatter::parse(&lines[range.clone()], range.start)?,
            None => FrontMatter::default(),
        };
        let (mut body, mut comments, mut blocker) = (Vec::<usize>::new(), Vec::new(), None);
        let mut at = matter_lines.as_ref().map_or(0, |range| range.end + 1);
        while at < lines.len() {
            let end_at = |marker: &str| {
                let length = lines[at..].iter().position(|line| *line == marker);
                length.map(|length| at + length + 1).ok_or_else(|| {
                    Flaw::at(at, format!("this block has no `{marker}` line to end it"))
                })
            };
            if lines[at].starts_with(COMMENT_START) {
                let end = end_at(COMMENT_END)?;
                comments.push(at..end);
                at = end;
            } else if lines[at] == blocker::START {
                let end = end_at(blocker::END)?;
                let heading = (0..at).rev().find(|line| !lines[*line].is_empty());
                let start = heading.filter(|line| lines[*line] == blocker::HEADING).unwrap_or(at);
                body.retain(|line| *line < start);
                blocker = Some(start..end);
                at = end;
            } else {
                body.push(at);
                at += 1;
            }
        }
        let title = match &matter.title {
            Some(title) => title.clone(),
            None => take_title(&lines, &mut body)?,
        };
        let title = one_line(&title).chars().take(MAX_TITLE_CHARS).collect();
        let (has_bom, lines) =
            (text.starts_with(BOM), raw.into_iter().map(str::to_owned).collect());
        Ok(Self { has_bom, lines, matter_lines, matter, title, body, comments, blocker })
    }

    /// The text of a new ticket.
    pub fn compose(draft: &Draft) -> String {
        let mut text = format!("---\n{}\n", front_matter::list_line("labels", &draft.labels));
        if !draft.dependencies.is_empty() {
            text += &(front_matter::list_line("deps", &draft.dependencies) + "\n");
        }
        text += &format!("---\n\n# {}\n", one_line(&draft.title));
        if !draft.body.trim().is_empty() {
            text += &format!("\n{}\n", inert(draft.body.trim_end()));
        }
        text
    }

    pub fn authored_bytes(&self) -> usize {
        let appended = self.comments.iter().chain(&self.blocker).flat_map(Clone::clone);
        let appended: usize = appended.map(|line| self.lines[line].len()).sum();
        self.lines.iter().map(String::len).sum::<usize>() - appended
    }

    pub fn summary(&self, id: &impl ToString, state: IssueState) -> Summary {
        Summary {
            id: id.to_string(),
            title: self.title.clone(),
            state,
            labels: self
                .matter
                .labels
                .iter()
                .cloned()
                .chain(self.matter.kind.iter().map(|kind| format!("kind:{kind}")))
                .collect(),
            dependencies: self.matter.deps.clone(),
            blocker: self.blocker(),
            presumed_ready: true,
            withheld: None,
            pending: None,
            activity: None,
            created_at: None,
        }
    }

    pub fn issue(&self, id: &impl ToString, state: IssueState) -> Issue {
        let comments = self.comments.iter().map(|lines| self.text(lines.start + 1..lines.end - 1));
        Issue {
            summary: self.summary(id, state),
            body: self.text(self.body.iter().copied()),
            comments: comments
                .map(|body| Comment { id: String::new(), at: 0, author: None, body })
                .collect(),
        }
    }

    fn text(&self, lines: impl Iterator<Item = usize>) -> String {
        let lines = lines.map(|line| self.lines[line].trim_end_matches(['\r', '\n']));
        let mut lines = lines.skip_while(|line| line.trim().is_empty());
        let first = lines.next().unwrap_or_default().to_owned();
        lines.fold(first, |text, line| text + "\n" + line).trim_end().to_owned()
    }

    fn blocker(&self) -> Option<Blocker> {
        blocker::parse(&self.lines[self.blocker.clone()?].concat())
    }

    /// The ticket's text after an amendment, or `None` if that changes nothing.
    pub fn amended(&self, key: &str, amendment: &Amendment, now: &str) -> Option<String> {
        let uses_crlf = self.lines.first().is_some_and(|line| line.ends_with("\r\n"));
        let eol = if uses_crlf { "\r\n" } else { "\n" };
        let block = |text: &str| text.lines().flat_map(|line| [line, eol]).collect::<String>();

        // Later lines first, so that the positions of earlier ones hold.
        let mut lines = self.lines.clone();
        if let (Some(old), false) = (&self.blocker, amendment.blocker == BlockerChange::Keep) {
            lines.drain(old.clone());
        }
        if let Some(labels) = self.relabelled(amendment) {
            let line = " ".repeat(self.matter.indent) + &front_matter::list_line("labels", &labels);
            let (range, text) = match (&self.matter.label_lines, &self.matter_lines) {
                (Some(old), _) => (old.clone(), line),
                (None, Some(matter)) => (matter.end..matter.end, line),
                (None, None) => (0..0, format!("---\n{line}\n---")),
            };
            lines.splice(range, [block(&text)]);
        }
        let mut text = lines.concat();
        let mut append = |addition: String| {
            text.truncate(text.trim_end_matches(['\r', '\n']).len());
            text += &block(&format!("\n\n{addition}"));
        };
        let marker = format!("{COMMENT_START}key={key} ");
        let is_new = !self.comments.iter().any(|old| self.lines[old.start].starts_with(&marker));
        if let (Some(comment), true) = (&amendment.comment, is_new) {
            append(format!("{marker}at={now} -->\n{}\n{COMMENT_END}", inert(comment.trim_end())));
        }
        if let BlockerChange::Set(new) = &amendment.blocker {
            append(blocker::compose(new, str::to_owned));
        }
        let bom = if self.has_bom { BOM } else { "" };
        (text != self.lines.concat()).then(|| format!("{bom}{text}"))
    }

    fn relabelled(&self, amendment: &Amendment) -> Option<Vec<String>> {
        let among =
            |labels: &[String], label: &str| labels.iter().any(|l| l.eq_ignore_ascii_case(label));
        let mut labels = self.matter.labels.clone();
        labels.retain(|label| !among(&amendment.remove_labels, label));
        for label in &amendment.add_labels {
            if !among(&labels, label) {
                labels.push(label.clone());
            }
        }
        (labels != self.matter.labels).then_some(labels)
    }
}

/// Lines with their ends, which may be LF, CRLF or CR.
fn split_lines(text: &str) -> Vec<&str> {
    let (mut lines, mut start) = (Vec::new(), 0);
    for (at, end) in text.match_indices(['\r', '\n']) {
        if end == "\n" || !text[at + 1..].starts_with('\n') {
            lines.push(&text[start..=at]);
            start = at + 1;
        }
    }
    lines.extend(Some(&text[start..]).filter(|rest| !rest.is_empty()));
    lines
}

fn find_front_matter(lines: &[&str]) -> Result<Option<Range<usize>>, Flaw> {
    let first = lines.iter().position(|line| !line.is_empty());
    let Some(open) = first.filter(|line| lines[*line].trim_start() == "---") else {
        return Ok(None);
    };
    match lines[open + 1..].iter().position(|line| matches!(line.trim_start(), "---" | "...")) {
        Some(length) => Ok(Some(open + 1..open + 1 + length)),
        None => Err(Flaw::at(open, "the front matter has no closing `---` line")),
    }
}

/// The title is the first line of text. A heading leaves the body; a plain line stays in it too.
fn take_title(lines: &[&str], body: &mut Vec<usize>) -> Result<String, Flaw> {
    let first = body.iter().position(|line| !lines[*line].trim().is_empty());
    let first = first.ok_or_else(|| Flaw::whole("it is empty; give it a heading and some text"))?;
    let (number, line) = (body[first], lines[body[first]].trim());
    let title = line.trim_start_matches('#').trim_start();
    if title.is_empty() {
        return Err(Flaw::at(number, "the heading is empty"));
    }
    let next = body.get(first + 1).map_or("", |line| lines[*line].trim());
    let is_underlined = next.len() > 2 && next.chars().all(|c| c == '=' || c == '-');
    let starts_with_key =
        ["labels:", "deps:"].iter().any(|key| line.to_lowercase().starts_with(key));
    if starts_with_key {
        return Err(Flaw::at(number, "front matter needs a `---` line before and after it"));
    }
    if line.starts_with('#') {
        body.drain(..=first);
    } else if is_underlined {
        body.drain(..=first + 1);
    }
    // Front matter below the title would be taken for text, and its `deps` ignored.
    let mut rest = body.iter().filter(|line| !lines[**line].is_empty());
    if let (Some(fence), Some(key)) = (rest.next(), rest.next()) {
        let key = lines[*key].to_lowercase();
        if lines[*fence] == "---" && (key.starts_with("labels:") || key.starts_with("deps:")) {
            return Err(Flaw::at(*fence, "front matter must come before the heading"));
        }
    }
    Ok(title.to_owned())
}

/// Keeps quoted text from being read back as one of our markers.
fn inert(text: &str) -> String {
    let markers = ["<!-- towpath:", "<!-- /towpath:", "<!-- red:", "<!-- /red:"];
    markers.iter().fold(text.replace('\0', ""), |text, marker| {
        text.replace(marker, &marker.replacen('<', "&lt;", 1))
    })
}

#[cfg(test)]
mod tests;
