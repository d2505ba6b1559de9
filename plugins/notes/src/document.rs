//! One Markdown file: its front matter and its text.

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use towpath_yaml::{items, words};

use crate::FORMAT;

/// The relation of a plain link, which front matter also spells `links`, and the text `[[id]]`.
pub const RELATED: &str = "related_to";
/// From a successor to what it replaces.
pub const SUPERSEDES: &str = "supersedes";
/// The kind of a record that only adds a link.
pub const LINK: &str = "link";

/// Each is a key that lists ids.
const RELATIONS: [&str; 12] = [
    RELATED,
    SUPERSEDES,
    "contradicts",
    "resembles",
    "supports",
    "depends_on",
    "derived_from",
    "part_of",
    "authored",
    "preceded_by",
    "followed_by",
    "tagged",
];
/// The later ones are RedSkills' and agent-smith's.
const KEYS: [&str; 16] = [
    "version",
    "kind",
    "title",
    "about",
    "created",
    "author",
    "issue",
    "commit",
    "source",
    "tags",
    "files",
    "links",
    "created_at",
    "description",
    "metadata",
    "type",
];

/// A note, an artifact, or a record about one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Document {
    /// Its file's name in lower case, without `.md`.
    pub id: String,
    /// One lower-case word.
    pub kind: String,
    /// May be empty, as may each text below. JSON leaves out those that are.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub title: String,
    /// Markdown.
    pub text: String,
    /// For a record: the id of what it is about, from which its links then lead.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub about: String,
    /// A date, or a time in the form of RFC 3339.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub created: String,
    /// A person's name, or a runner's.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub author: String,
    /// The issue that it came from.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub issue: String,
    /// The commit that it was written at.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub commit: String,
    /// How it came to be stored.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub source: String,
    /// Words to find it by.
    pub tags: Vec<String>,
    /// What it is about.
    pub files: Vec<Citation>,
    /// Those of its front matter.
    pub links: Vec<Link>,
}

/// A file, and the blob that it had.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Citation {
    /// From the repository's root.
    pub path: String,
    /// With none, a change to the file cannot be seen.
    pub blob: Option<String>,
}

/// A link to another document.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Link {
    /// What this one is to that.
    pub relation: String,
    /// Its id.
    pub to: String,
}

impl Link {
    /// A link of this relation.
    pub fn new(relation: &str, to: &str) -> Self {
        Self { relation: relation.into(), to: to.into() }
    }
}

impl Document {
    /// Reads a file. One with no front matter is all text. An error says what a person must mend.
    pub fn parse(id: &str, bytes: &[u8]) -> Result<Self, String> {
        let whole = str::from_utf8(bytes).map_err(|_| "it is not UTF-8 text")?;
        let whole = whole.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let has_line = |start| whole.lines().any(|line| line.starts_with(start));
        if has_line("<<<<<<< ") && has_line(">>>>>>> ") {
            return Err("it has the markers of a merge conflict".into());
        }
        let (front, text) = split(&whole)?;
        let front = towpath_yaml::parse(front, &[&KEYS[..], &RELATIONS].concat())
            .map_err(|why| format!("its front matter is no YAML: {why}"))?;
        if !front.is_object() && !front.is_null() {
            return Err("its front matter is not `key: value` lines".into());
        }
        let first = |pointers: &[&str]| {
            pointers.iter().find_map(|own| front.pointer(own)).map(words).unwrap_or_default()
        };
        if first(&["/version"]).parse().is_ok_and(|version: u64| version > FORMAT) {
            return Err("a newer towpath wrote it".into());
        }
        let keys = RELATIONS.iter().map(|key| (*key, *key)).chain([("links", RELATED)]);
        let links = keys.flat_map(|(key, relation)| {
            listed(&front[key]).into_iter().map(move |to| Link::new(relation, &id_of(&to)))
        });
        Ok(Self {
            id: id_of(id),
            kind: first(&["/kind", "/type", "/metadata/type"]).to_lowercase(),
            title: first(&["/title", "/description"]),
            text: text.trim().to_owned(),
            about: id_of(&first(&["/about"])),
            created: first(&["/created", "/created_at"]),
            author: first(&["/author", "/provenance/writer"]),
            issue: first(&["/issue"]),
            commit: first(&["/commit"]),
            source: first(&["/source", "/provenance/source_kind"]),
            tags: listed(&front["tags"]),
            files: items(&front["files"]).iter().flat_map(citations).collect(),
            links: links.collect(),
        })
    }

    /// The file's text.
    pub fn render(&self) -> String {
        let mut front = format!("---\nversion: {FORMAT}\n");
        for (key, value) in [
            ("kind", &self.kind),
            ("title", &self.title),
            ("about", &self.about),
            ("created", &self.created),
            ("author", &self.author),
            ("issue", &self.issue),
            ("commit", &self.commit),
            ("source", &self.source),
        ] {
            front.extend((!value.is_empty()).then(|| format!("{key}: {}\n", scalar(value))));
        }
        let targets = |relation| self.links.iter().filter(move |link| link.relation == relation);
        let lists = RELATIONS.map(|key| (key, targets(key).map(|link| scalar(&link.to)).collect()));
        let tags: Vec<String> = self.tags.iter().map(|tag| scalar(tag)).collect();
        for (key, items) in [("tags", tags)].into_iter().chain(lists) {
            front.extend((!items.is_empty()).then(|| format!("{key}: [{}]\n", items.join(", "))));
        }
        front.extend((!self.files.is_empty()).then_some("files:\n"));
        for Citation { path, blob } in &self.files {
            let blob = blob.as_ref().map(|blob| format!(": {}", scalar(blob))).unwrap_or_default();
            let _ = writeln!(front, "  - {}{blob}", scalar(path));
        }
        format!("{front}---\n\n{}\n", self.text)
    }

    /// Its title and its text.
    pub fn wording(&self) -> String {
        if self.text.starts_with(&self.title) {
            self.text.clone()
        } else {
            format!("{}\n\n{}", self.title, self.text).trim_end().to_owned()
        }
    }

    /// Those of its front matter, and each `[[id]]` of its text that is not code.
    pub fn all_links(&self) -> Vec<Link> {
        let prose = self.text.split('`').step_by(2);
        let named = prose.flat_map(|part| part.split("[[").skip(1)).filter_map(|rest| {
            let id = rest.split_once("]]")?.0.split(['|', '#']).next()?;
            (!id.is_empty() && id.trim() == id).then(|| Link::new(RELATED, &id_of(id)))
        });
        self.links.iter().cloned().chain(named).collect()
    }
}

/// An id as people type it: in any case, or as its file's name.
pub(crate) fn id_of(typed: &str) -> String {
    let name = typed.trim().trim_matches(['[', ']']).rsplit('/').next().unwrap_or_default();
    let name = name.to_lowercase();
    name.strip_suffix(".md").unwrap_or(&name).to_owned()
}

/// The front matter keeps its place, so that an error names the file's own line.
fn split(whole: &str) -> Result<(&str, &str), String> {
    let mut end = 0;
    let lines = whole.split_inclusive('\n').map(|line| {
        end += line.len();
        (line.trim_end(), end - line.len(), end)
    });
    let mut lines = lines.filter(|(line, ..)| !line.is_empty());
    if lines.next().is_none_or(|(line, ..)| line != "---") {
        return Ok(("", whole));
    }
    let closing = lines.find(|(line, ..)| *line == "---");
    let (_, start, end) = closing.ok_or("its front matter has no closing `---`")?;
    Ok((&whole[..start], &whole[end..]))
}

/// A list's items. One text may hold several, with commas between.
fn listed(value: &Value) -> Vec<String> {
    let texts: Vec<String> = match value {
        Value::String(text) => text.split(',').map(|item| item.trim().to_owned()).collect(),
        _ => items(value).iter().map(words).collect(),
    };
    texts.into_iter().filter(|text| !text.is_empty()).collect()
}

fn citations(item: &Value) -> Vec<Citation> {
    let cite = |path: &str, blob: &Value| Citation {
        path: path.trim_start_matches("./").to_owned(),
        blob: blob.as_str().map(str::to_lowercase),
    };
    match item {
        Value::Object(pairs) => pairs.iter().map(|(path, blob)| cite(path, blob)).collect(),
        _ => item.as_str().map(|path| cite(path, &Value::Null)).into_iter().collect(),
    }
}

/// JSON's quoting is YAML's too.
fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c))
        && !text.ends_with(':')
        && text != "null";
    if is_plain { text.to_owned() } else { Value::from(text).to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_in_any_field_is_read_back_as_it_was() {
        for odd in ["a: b", "#7", "null", "- x", "\"q\" \\", "[1]", "---", "*a", "é 日本", "0042"]
        {
            let document = Document {
                id: "n".into(),
                title: odd.into(),
                issue: odd.into(),
                text: format!("---\n{odd}"),
                tags: vec![odd.into(), "a, b".into()],
                files: [None, Some("1e3".into())]
                    .map(|blob| Citation { path: odd.into(), blob })
                    .into(),
                links: vec![Link::new(SUPERSEDES, "old")],
                ..Document::default()
            };
            assert_eq!(Document::parse("n", document.render().as_bytes()), Ok(document));
        }
    }

    #[test]
    fn a_file_as_windows_saves_it_is_the_same_document() {
        let clean = "---\nkind: fix\nlinks: [a, b]\n---\nOne\ntwo\n";
        let saved = "\u{feff}\r\n--- \r\nKind: Fix\r\n\r\nLinks: A.md, b\r\n---\r\n\r\nOne\r\ntwo";
        assert_eq!(
            Document::parse("N.MD", saved.as_bytes()),
            Document::parse("n", clean.as_bytes())
        );
    }
}
