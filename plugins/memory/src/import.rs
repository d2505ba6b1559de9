//! Reads an export of ours, RedSkills' `--interop` export, or a folder of Markdown notes. Doing so twice adds nothing.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};
use towpath_notes::{Citation, Document, Index, Link, Problem, RELATED, SUPERSEDES, slug};
use towpath_sdk::tools::Reply;
use towpath_sdk::{Error, ErrorKind, Result, files};

use crate::{EVIDENCE, NOTES};

pub const FORMAT: &str = "towpath-memory";
const MAX_BYTES: u64 = 64 << 20;
/// RedSkills' map of the code, which the code itself has, and its logs, which nobody has read.
const NO_NOTES: [&str; 7] =
    ["file", "import", "symbol", "session", "transcript", "worker", "person"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Export {
    format: String,
    version: u64,
    notes: Vec<Document>,
    evidence: Vec<Document>,
    #[serde(skip)]
    skipped: Vec<Problem>,
}

#[derive(Deserialize)]
struct Node {
    rid: u64,
    #[serde(default)]
    label: String,
    node_type: String,
    #[serde(default)]
    properties: Value,
}

#[derive(Deserialize)]
struct Edge {
    label: String,
    from: u64,
    to: u64,
}

pub fn is_folder(path: &str) -> Result<bool> {
    // The host lends only what is there.
    files::stamp(path)
        .map_err(|_| Error::new(ErrorKind::NotFound, format!("there is no {path}")))?;
    Ok(files::folders(path).is_ok())
}

pub fn import(index: &Index, path: &str) -> Result<Reply> {
    let Export { notes, evidence, mut skipped, .. } = read(index, path)?;
    let mut imported = 0;
    for (document, is_note) in
        notes.iter().map(|own| (own, true)).chain(evidence.iter().map(|own| (own, false)))
    {
        let known = if is_note { index.locate(&document.id.to_lowercase())? } else { None };
        let stored = match known.filter(|(path, _)| path.starts_with(NOTES.path)) {
            Some((_, known)) if known.wording() == document.wording() => Ok(false),
            Some(_) => Err(Error::invalid("another note has its id")),
            None => if is_note { NOTES } else { EVIDENCE }.create_once(document),
        };
        match stored {
            Ok(is_new) => {
                imported += usize::from(is_note);
                is_new.then(|| index.take_breath()).transpose()?;
            }
            Err(error) if error.kind == ErrorKind::Invalid => {
                let message = format!("{:.80}: {}", document.id, error.message);
                skipped.push(Problem::of_document("refused", &document.id, message))
            }
            Err(error) => return Err(error),
        }
    }
    let text = format!("Its notes that are now in {}: {imported}.", NOTES.path);
    Ok(with_skipped(json!({ "imported": imported }), text, &skipped))
}

/// A reply that fails if anything was skipped, and says what.
pub fn with_skipped(mut json: Value, mut text: String, skipped: &[Problem]) -> Reply {
    json["skipped"] = json!(skipped);
    text.extend(skipped.iter().map(|own| format!("\nSkipped {}", own.message)));
    Reply { is_failure: !skipped.is_empty(), ..Reply::readable(json, text) }
}

fn read(index: &Index, path: &str) -> Result<Export> {
    let is_markdown = |name: &str| {
        name.to_lowercase().ends_with(".md") && !["MEMORY.md", "README.md"].contains(&name)
    };
    let unknown = |why: String| {
        Error::invalid(format!("{path} {why}"))
            .with_hint("name what `memory export` wrote, the folder that holds RedSkills' nodes.jsonl, or a folder of Markdown notes")
    };
    if !is_folder(path)? {
        if is_markdown(path) {
            return markdown([path.to_owned()]);
        }
        let export = serde_json::from_str::<Export>(&text_of(path)?)
            .map_err(|error| unknown(format!("is no export: {error}")))?;
        return match (export.format.as_str(), export.version) {
            (FORMAT, ..=towpath_notes::FORMAT) => Ok(export),
            (FORMAT, _) => Err(Error::invalid(format!("a newer towpath wrote {path}"))),
            _ => Err(unknown("is no export".into())),
        };
    }
    let mut names = files::names(path)?;
    if names.iter().any(|name| name == "nodes.jsonl") {
        return interop(index, path, names.iter().any(|name| name == "edges.jsonl"));
    }
    names.retain(|name| is_markdown(name));
    if names.is_empty() {
        Err(unknown("has no notes".into()))
    } else {
        markdown(names.iter().map(|name| format!("{path}/{name}")))
    }
}

fn text_of(path: &str) -> Result<String> {
    let text = String::from_utf8(files::read(path, MAX_BYTES)?);
    Ok(text
        .map_err(|_| Error::invalid(format!("{path} is not UTF-8 text")))?
        .trim_start_matches('\u{feff}')
        .into())
}

fn markdown(paths: impl IntoIterator<Item = String>) -> Result<Export> {
    let mut export = Export::default();
    for path in paths {
        match files::read(&path, MAX_BYTES)
            .map_err(|error| error.message)
            .and_then(|bytes| Document::parse(&path, &bytes))
        {
            Ok(document) => export.notes.push(Document { about: String::new(), ..document }),
            Err(why) => export.skipped.push(Problem::unreadable(&path, &why)),
        }
    }
    Ok(export)
}

fn lines<T: serde::de::DeserializeOwned>(path: &str, skipped: &mut Vec<Problem>) -> Result<Vec<T>> {
    let text = text_of(path)?;
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let parsed = lines.filter_map(|(line, number)| {
        let problem = |error| Problem {
            file: Some(path.into()),
            ..Problem::new("unreadable", format!("{path}:{number}: {error}"))
        };
        serde_json::from_str(line).map_err(|error| skipped.push(problem(error))).ok()
    });
    Ok(parsed.collect())
}

fn interop(index: &Index, folder: &str, has_edges: bool) -> Result<Export> {
    let mut skipped = Vec::new();
    let nodes: Vec<Node> = lines(&format!("{folder}/nodes.jsonl"), &mut skipped)?;
    let edges: Vec<Edge> =
        if has_edges { lines(&format!("{folder}/edges.jsonl"), &mut skipped)? } else { Vec::new() };
    let (mut notes, mut paths) = (BTreeMap::new(), BTreeMap::new());
    for node in &nodes {
        if let Some(path) = node.label.strip_prefix("file:").or(node.label.strip_prefix("sym:")) {
            paths.insert(node.rid, path.split('#').next().unwrap_or(path));
        } else if !NO_NOTES.contains(&node.node_type.as_str())
            && node.properties["tier"] != "ephemeral"
        {
            notes.insert(node.rid, note_of(index, node)?);
        }
    }
    for Edge { label, from, to } in edges {
        let (relation, from, to) = match label.as_str() {
            "SUPERSEDED_BY" | "SAME_AS" | "MERGED_INTO" => (SUPERSEDES, to, from),
            "CONTRADICTS" => ("contradicts", from, to),
            _ if paths.contains_key(&from) => (RELATED, to, from),
            _ => (RELATED, from, to),
        };
        let link = notes.get(&to).map(|other| Link::new(relation, &other.id));
        let Some(note) = notes.get_mut(&from) else { continue };
        note.links.extend(link);
        let file = paths.get(&to).map(|path| Citation { path: path.to_string(), blob: None });
        note.files.extend(file.filter(|file| !note.files.contains(file)));
    }
    Ok(Export { notes: notes.into_values().collect(), skipped, ..Export::default() })
}

fn note_of(index: &Index, Node { rid, label, node_type, properties }: &Node) -> Result<Document> {
    let text = |key: &str| properties[key].as_str().unwrap_or_default().trim();
    let body = [text("content"), text("summary"), text("title"), label]
        .into_iter()
        .find(|own| !own.is_empty());
    let body = body.unwrap_or_default().replace("\r\n", "\n");
    let created = match properties["created_at"].as_i64() {
        Some(ms) => index
            .value("SELECT strftime('%FT%TZ', ? / 1000, 'unixepoch')", &[ms.into()])?
            .as_text()
            .into(),
        None => String::new(),
    };
    // Two stores number their nodes alike.
    let hash = crc32fast::hash(format!("{rid} {body}").as_bytes()) >> 8;
    Ok(Document {
        id: format!("{}-{hash:06x}", slug(label)).trim_start_matches('-').into(),
        kind: match node_type.as_str() {
            "decision" | "why_note" => "decision",
            "fix" | "solution" => "fix",
            "problem" => "lesson",
            _ => "fact",
        }
        .into(),
        title: Some(text("title"))
            .filter(|title| !body.starts_with(title))
            .map(|own| towpath_notes::one_line(own, 300))
            .unwrap_or_default(),
        tags: serde_json::from_value(properties["tags"].clone()).unwrap_or_default(),
        source: "redskills".into(),
        text: body,
        created,
        ..Document::default()
    })
}
