//! The commands that read notes.

use serde_json::{Value, json};
use towpath_notes::{Document, Index, SUPERSEDES, objection, one_line};
use towpath_sdk::Result;
use towpath_sdk::tools::Reply;

use crate::note::{Files, Note, descendants, mark_stale};
use crate::recall::rank;

const MAX_NEIGHBORS: usize = 200;
const MAX_SHOWN_LINES: usize = 12;

pub fn rounded(number: f64) -> f64 {
    (number * 100.0).round() / 100.0 + 0.0
}

fn indented(note: &Note, most: usize) -> String {
    let wording = note.document.wording();
    let more = (wording.lines().count() > most).then_some("…");
    let lines: String =
        wording.lines().take(most).chain(more).map(|line| format!("\n  {line}")).collect();
    format!("{} ({}){lines}", note.document.id, note.label())
}

pub fn recall(index: &Index, words: &str, limit: usize) -> Result<Reply> {
    let hits = index.search(&index.query_of(words)?, limit)?;
    let (mut rows, mut texts) = (Vec::new(), Vec::new());
    for mut found in rank(index, &hits, Files::Current, limit)?.into_iter().take(limit) {
        let document = &mut found.note.document;
        if let Some(why) = objection(&document.wording()) {
            (document.title, document.text) = (String::new(), format!("[not shown, as {why}]"));
        }
        let mut row = found.note.row();
        (row["score"], row["via"]) = (rounded(found.score).into(), json!(found.via));
        rows.push(row);
        let via = found.via.as_ref().map(|via| format!("\n  ({via})")).unwrap_or_default();
        texts.push(indented(&found.note, MAX_SHOWN_LINES) + &via);
    }
    let text = if texts.is_empty() {
        "No note has any of those words.".into()
    } else {
        texts.join("\n\n")
    };
    Ok(Reply::readable(rows.into(), text))
}

pub fn show(index: &Index, typed: &str) -> Result<Reply> {
    let note = Note::find(index, typed)?;
    let Document { id, author, commit, source, tags, created, .. } = &note.document;
    let (path, edges) = (index.locate(id)?.unwrap_or_default().0, index.edges(id)?);
    let events: Vec<Event> = note.evidence.iter().flat_map(Event::of).collect();
    let mut text = indented(&note, usize::MAX) + "\n";
    for (name, value) in [
        ("file", &path),
        ("created", created),
        ("author", author),
        ("commit", commit),
        ("source", source),
    ] {
        text.extend((!value.is_empty()).then(|| format!("\n{name}: {value}")));
    }
    text.extend(edges.iter().map(|edge| format!("\nlink: {edge}")));
    text.extend(events.iter().map(|own| {
        let by = own.issue.as_ref().map(|id| format!("issue {id}")).or(own.author.clone());
        let (at, by) = (own.at.as_deref().unwrap_or_default(), by.unwrap_or_default());
        format!("\n{at:.10} {} {by} {}", own.event, own.detail)
    }));
    let mut json = note.row();
    for (name, value) in
        [("author", author), ("commit", commit), ("source", source), ("path", &path)]
    {
        json[name] = json!(Some(value).filter(|own| !own.is_empty()));
    }
    (json["tags"], json["links"], json["evidence"]) = (json!(tags), json!(edges), json!(events));
    (json["balance"], json["superseded_by"]) =
        (rounded(note.balance).into(), json!(note.successors));
    Ok(Reply::readable(json, text))
}

#[derive(serde::Serialize)]
struct Event {
    at: Option<String>,
    event: String,
    id: String,
    author: Option<String>,
    issue: Option<String>,
    detail: String,
}

impl Event {
    /// What a note's or a record's file tells of.
    fn of(document: &Document) -> Vec<Self> {
        let known = |text: &String| Some(text.clone()).filter(|own| !own.is_empty());
        let event = |event: &str, id: &str, detail: &str| Self {
            at: known(&document.created),
            event: event.into(),
            id: id.into(),
            author: known(&document.author),
            issue: known(&document.issue),
            detail: one_line(detail, 100),
        };
        let (own, kind) = match document.about.as_str() {
            "" => (&document.id, "stored"),
            _ => (&document.about, document.kind.as_str()),
        };
        let replaced = document.links.iter().filter(|link| link.relation == SUPERSEDES);
        let replaced = replaced.map(|link| event("superseded", &link.to, &format!("by {own}")));
        replaced
            .chain((kind != towpath_notes::LINK).then(|| event(kind, own, &document.wording())))
            .collect()
    }
}

/// Of one note with its successors and those that it replaced, of those that have some words, or of all.
pub fn timeline(index: &Index, topic: &str, limit: usize) -> Result<Reply> {
    let ids: Vec<String> = match index.find(topic) {
        _ if topic.trim().is_empty() => Vec::new(),
        // One word may be the start of an id by chance.
        Ok(Document { id, .. })
            if id == topic.trim() || topic.contains(|c: char| c == '-' || c.is_ascii_digit()) =>
        {
            let older = index.edges_where(
                "source = ? AND relation = ?",
                &[id.as_str().into(), SUPERSEDES.into()],
            )?;
            let newer = descendants(index, &id)?.into_iter().map(|(id, _)| id);
            older.into_iter().map(|edge| edge.to).chain(newer).chain([id]).collect()
        }
        _ => index
            .search(&index.query_of(topic)?, limit)?
            .into_iter()
            .take(limit)
            .map(|hit| hit.id)
            .collect(),
    };
    let condition =
        "flaw IS NULL AND (?1 OR coalesce(id, about) IN (SELECT value FROM json_each(?2)))
        ORDER BY julianday(document ->> 'created') DESC, about IS NULL, number DESC LIMIT ?3";
    let parameters = [
        i64::from(topic.trim().is_empty()).into(),
        json!(ids).to_string().into(),
        (limit as i64).into(),
    ];
    let documents = index.select(condition, &parameters)?;
    Ok(json!(documents.iter().flat_map(Event::of).take(limit).collect::<Vec<_>>()).into())
}

pub fn neighbors(index: &Index, typed: &str, depth: usize) -> Result<Reply> {
    let (mut reached, mut found) = (vec![(index.find(typed)?.id, 0)], Vec::new());
    let mut at = 0;
    while let Some((id, distance)) =
        reached.get(at).filter(|(_, distance)| *distance < depth).cloned()
    {
        at += 1;
        for edge in index.edges(&id)? {
            let other = edge.other_end(&id);
            if found.len() < MAX_NEIGHBORS
                && reached.iter().all(|(own, _)| own != other)
                && let Some(note) = Note::get(index, other)?
            {
                reached.push((other.to_owned(), distance + 1));
                found.push((note, distance + 1, edge));
            }
        }
    }
    mark_stale(found.iter_mut().map(|(note, ..)| note), Files::Current)?;
    let rows = found.iter().map(|(note, distance, edge)| {
        let mut row = note.row();
        (row["distance"], row["link"]) = (json!(distance), json!(edge));
        row
    });
    let texts = found
        .iter()
        .map(|(note, _, edge)| format!("{}\n  ({edge})", indented(note, MAX_SHOWN_LINES)));
    let text = if found.is_empty() {
        "No note is linked to it.".into()
    } else {
        texts.collect::<Vec<_>>().join("\n\n")
    };
    Ok(Reply::readable(rows.collect::<Value>(), text))
}
