//! Makes notes of a document's sections. Each cites the document, and so goes stale with it.

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::json;
use towpath_notes::{Document, Index, Link, Problem, SUPERSEDES};
use towpath_sdk::tools::Reply;
use towpath_sdk::{Error, ErrorKind, Result, files};

use crate::import::{is_folder, with_skipped};
use crate::keep::{self, Kept};
use crate::note::{Files, successors};

const MAX_FILES: usize = 1000;
const MAX_FILE_BYTES: u64 = 1 << 20;

pub fn ingest(index: &Index, path: &str, by_hand: &Document) -> Result<Reply> {
    let (mut notes, mut skipped) = (Vec::new(), Vec::new());
    let paths = markdown_in(path)?;
    let ingested = index.select("id IS NOT NULL AND document ->> 'source' LIKE 'ingest %'", &[])?;
    for path in &paths {
        let read = files::read(path, MAX_FILE_BYTES).map_err(|error| error.message);
        let whole = match read.and_then(|bytes| Document::parse("", &bytes)) {
            Ok(whole) => whole,
            Err(why) => {
                skipped.push(Problem::unreadable(path, &why));
                continue;
            }
        };
        let name = path.trim_start_matches("./");
        let mut cited = Files::Current.cite(vec![name.into()])?;
        cited.retain(|file| file.blob.is_some());
        // A path outside the checkout would mean nothing in another clone.
        let source =
            format!("ingest {}", if cited.is_empty() { outside(name) } else { name.into() });
        let mut earlier = Vec::new();
        for old in ingested.iter().filter(|old| old.source == source) {
            earlier.extend(successors(index, &old.id)?.is_empty().then_some(old));
        }
        let sections = sections(&whole.text);
        for (title, text) in &sections {
            if let Some(same) = earlier
                .iter()
                .find(|old| (&old.title, &old.text, &old.files) == (title, text, &cited))
            {
                notes.push(same.id.clone());
                continue;
            }
            let is_gone =
                |old: &&&Document| !sections.contains(&(old.title.clone(), old.text.clone()));
            let replaced = earlier.iter().filter(|old| old.title == *title).filter(is_gone);
            let document = Document {
                kind: "reference".into(),
                source: source.clone(),
                files: cited.clone(),
                links: replaced.map(|old| Link::new(SUPERSEDES, &old.id)).collect(),
                title: title.clone(),
                text: text.clone(),
                ..by_hand.clone()
            };
            match keep::keep(index, document, Files::Current) {
                Ok(Kept::New { document, .. }) => {
                    notes.push(index.take_breath().map(|()| document.id)?)
                }
                Ok(Kept::Known(note)) => notes.push(note.document.id),
                Err(error) if error.kind == ErrorKind::Invalid => {
                    let message = format!("{path}, {title}: {}", error.message);
                    skipped.push(Problem {
                        file: Some(path.clone()),
                        ..Problem::new("refused", message)
                    })
                }
                Err(error) => return Err(error),
            }
        }
    }
    let text = format!("Files read: {}. Notes that now hold them: {}.", paths.len(), notes.len());
    Ok(with_skipped(json!({ "ids": notes }), text, &skipped))
}

fn outside(path: &str) -> String {
    format!(
        "{} ({:08x})",
        path.rsplit('/').next().unwrap_or(path),
        crc32fast::hash(path.as_bytes())
    )
}

/// A file, or those in a folder and in its folders that are not hidden.
fn markdown_in(path: &str) -> Result<Vec<String>> {
    let is_markdown = |name: &str| {
        [".md", ".markdown", ".mdx", ".txt"].iter().any(|end| name.to_lowercase().ends_with(end))
    };
    let (mut found, mut folders) = (Vec::new(), Vec::new());
    if is_folder(path)? {
        folders.push(path.to_owned())
    } else {
        found.push(path.to_owned())
    }
    while let Some(folder) = folders.pop().filter(|_| found.len() <= MAX_FILES) {
        let is_own = |name: &String| {
            !name.starts_with('.') && !["node_modules", "target", "vendor"].contains(&name.as_str())
        };
        let names = files::names(&folder)?.into_iter().filter(|name| is_markdown(name));
        found.extend(names.map(|name| format!("{folder}/{name}")));
        folders.extend(
            files::folders(&folder)?
                .into_iter()
                .filter(is_own)
                .map(|name| format!("{folder}/{name}")),
        );
    }
    found.retain(|path| is_markdown(path));
    match found.len() {
        0 => Err(Error::invalid(format!("{path} has no Markdown"))
            .with_hint("code is not ingested; store what it does not say")),
        1..=MAX_FILES => Ok(found),
        _ => Err(Error::invalid(format!("{path} has more than {MAX_FILES} Markdown files"))
            .with_hint("name a smaller folder")),
    }
}

/// Each that has any text, with the headings above it.
fn sections(markdown: &str) -> Vec<(String, String)> {
    let (mut sections, mut headings, mut start) = (Vec::new(), Vec::<(_, &str)>::new(), 0);
    let found = Parser::new(markdown).into_offset_iter().filter_map(|(event, range)| match event {
        Event::Start(Tag::Heading { level, .. }) => Some((Some(level), range)),
        _ => None,
    });
    for (level, range) in found.chain([(None, markdown.len()..markdown.len())]) {
        let text = markdown[start..range.start].trim();
        let title = headings.iter().map(|(_, words)| *words).collect::<Vec<_>>().join(": ");
        sections.extend(
            (!text.is_empty()).then(|| (towpath_notes::one_line(&title, 300), text.to_owned())),
        );
        headings.retain(|(own, _)| *own < level);
        start = range.end;
        headings.push((
            level,
            markdown[range].lines().next().unwrap_or_default().trim_matches(['#', ' ']),
        ));
    }
    sections
}
