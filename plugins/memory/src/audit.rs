//! The commands that look over all notes.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use towpath_notes::{Document, Index, Problem, SUPERSEDES, objection, one_line};
use towpath_sdk::tools::Reply;
use towpath_sdk::{Result, files, settings};

use crate::NOTES;
use crate::keep::RESEMBLES;
use crate::note::{CONFIRMED, Files, Note, Standing, descendants, mark_stale};

/// Of each kind of finding.
const MAX_LISTED: usize = 50;
/// One of these is in any text that could be a secret, which spares the patterns most notes.
const SUSPECT: &str = "key token secret passw bearer authorization ://%@ masked ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- npm_ hf_ xox _live_ pypi- sk- akia asia aiza eyj";

/// Every note that has evidence or a successor. All the rest are unconfirmed.
fn with_record(index: &Index) -> Result<Vec<Note>> {
    let condition = "id IN (SELECT about FROM files WHERE about IS NOT NULL UNION SELECT target FROM links WHERE relation = ?)
        GROUP BY id ORDER BY id";
    index
        .select(condition, &[SUPERSEDES.into()])?
        .into_iter()
        .map(|own| Note::of(index, own))
        .collect()
}

/// The ids of the notes that are stale, and that nothing supersedes.
fn stale(index: &Index) -> Result<Vec<String>> {
    let citations =
        "FROM files, json_each(document, '$.files') AS cited WHERE files.id IS NOT NULL";
    let paths = index.query(&format!("SELECT DISTINCT cited.value ->> 'path' {citations}"), &[])?;
    let now = Files::Current.cite(paths.iter().map(|row| row[0].as_text().to_owned()).collect())?;
    let known: Vec<String> = now.iter().map(|file| json!(file).to_string()).collect();
    let statement = format!(
        "SELECT DISTINCT files.id, files.id IN (SELECT about FROM files WHERE about IS NOT NULL UNION SELECT target FROM links WHERE relation = ?)
        {citations} AND cited.value NOT IN (SELECT value FROM json_each(?)) AND (cited.value ->> 'blob' IS NOT NULL OR files.id IN (SELECT about FROM files))"
    );
    let (mut stale, mut doubtful) = (Vec::new(), Vec::new());
    for row in index.query(&statement, &[SUPERSEDES.into(), json!(known).to_string().into()])? {
        match row[1].as_integer() {
            0 => stale.push(row[0].as_text().to_owned()),
            _ => doubtful.extend(Note::get(index, row[0].as_text())?),
        }
    }
    mark_stale(&mut doubtful, Files::Current)?;
    doubtful.retain(|note| note.is_stale() && note.successors.is_empty());
    stale.extend(doubtful.into_iter().map(|note| note.document.id));
    Ok(stale)
}

pub fn stats(index: &Index) -> Result<Reply> {
    let (notes, recorded) = (index.count()?, with_record(index)?);
    let having = |standing| recorded.iter().filter(|note| note.standing() == standing).count();
    let [holding, disputed, superseded] =
        [Standing::Holding, Standing::Disputed, Standing::Superseded].map(having);
    Ok(json!({
        "notes": notes,
        "holding": holding,
        "unconfirmed": notes - holding - disputed - superseded,
        "disputed": disputed,
        "superseded": superseded,
        "stale": stale(index)?.len(),
        "unreadable": index.flaws()?.len(),
        "kinds": index.kinds()?,
    })
    .into())
}

pub fn conflicts(index: &Index) -> Result<Reply> {
    let is_live =
        |note: &Note| matches!(note.standing(), Standing::Holding | Standing::Unconfirmed);
    let mut found = Vec::<(&str, Vec<Document>)>::new();
    for edge in index.edges_where("relation IN ('contradicts', ?)", &[RESEMBLES.into()])? {
        if let Some((one, other)) = Note::get(index, &edge.from)?.zip(Note::get(index, &edge.to)?)
            && is_live(&one)
            && is_live(&other)
        {
            let kind = if edge.relation == RESEMBLES { "alike" } else { "contradiction" };
            found.push((kind, vec![other.document, one.document]));
        }
    }
    for note in with_record(index)? {
        let id = &note.document.id;
        if note.successors.len() > 1 {
            let rivals = note.successors.iter().filter_map(|id| index.get(id).transpose());
            found.push(("two-successors", rivals.collect::<Result<_>>()?));
        } else if descendants(index, id)?.iter().any(|(later, _)| later == id) {
            found.push(("circle", vec![note.document]));
        } else if note.successors.is_empty() && note.count(CONFIRMED) > 0 && note.is_doubted {
            found.push(("contested", vec![note.document]));
        }
    }
    let mut all = BTreeMap::new();
    for (kind, mut notes) in found {
        notes.sort_by(|a, b| (&a.created, &a.id).cmp(&(&b.created, &b.id)));
        let said: Vec<Value> = notes
            .iter()
            .map(|own| json!({ "id": own.id, "text": one_line(&own.wording(), 200) }))
            .collect();
        let lines: String = notes
            .iter()
            .map(|own| format!("\n  {}: {}", own.id, one_line(&own.wording(), 200)))
            .collect();
        all.insert(format!("{kind}:{lines}"), json!({ "kind": kind, "notes": said }));
    }
    let advice = "Settle each with `towpath memory supersede`, `dispute` or `forget`.";
    let texts: Vec<&str> = all.keys().map(String::as_str).chain([advice]).collect();
    let text = if all.is_empty() { "No notes conflict.".into() } else { texts.join("\n\n") };
    Ok(Reply::readable(all.into_values().collect(), text))
}

pub fn doctor(index: &Index) -> Result<Reply> {
    // A failure here has the index built again.
    index.run("INSERT INTO search (search) VALUES ('integrity-check')")?;
    let (errors, warnings, notes) = (errors(index)?, warnings(index)?, index.count()?);
    let lines = errors
        .iter()
        .map(|own| format!("error: {}\n", own.message))
        .chain(warnings.iter().map(|own| format!("warning: {}\n", own.message)));
    let text = format!("{}Notes: {notes}. The index is current.", lines.collect::<String>());
    let json = json!({ "notes": notes, "errors": errors, "warnings": warnings });
    Ok(Reply { is_failure: !errors.is_empty(), ..Reply::readable(json, text) })
}

fn errors(index: &Index) -> Result<Vec<Problem>> {
    let mut errors: Vec<Problem> =
        index.flaws()?.iter().map(|(path, flaw)| Problem::unreadable(path, flaw)).collect();
    errors.extend(secrets(index)?);
    let twice = "SELECT id, group_concat(folder || '/' || name, ' and ') FROM files WHERE id IS NOT NULL GROUP BY id HAVING count(DISTINCT gist) > 1";
    for row in index.query(twice, &[])? {
        let message = format!("{} have one id; rename one", row[1].as_text());
        errors.push(Problem::of_document("same-id", row[0].as_text(), message));
    }
    Ok(errors)
}

fn warnings(index: &Index) -> Result<Vec<Problem>> {
    let loose =
        index.loose_edges()?.into_iter().filter(|edge| edge.relation != RESEMBLES).take(MAX_LISTED);
    let mut warnings: Vec<Problem> = loose.map(|edge| Problem::loose_link(&edge, "note")).collect();
    let stale = stale(index)?;
    for id in stale.iter().take(MAX_LISTED) {
        let message = format!("{id} is stale; confirm, supersede or forget it");
        warnings.push(Problem::of_document("stale", id, message));
    }
    if stale.len() > MAX_LISTED {
        let more = stale.len() - MAX_LISTED;
        warnings.push(Problem::new("stale", format!("{more} more notes are stale")));
    }
    let uncited = "SELECT DISTINCT files.id FROM files, json_each(document, '$.files') AS cited
        WHERE files.id NOT IN (SELECT about FROM files WHERE about IS NOT NULL) AND cited.value ->> 'blob' IS NULL LIMIT ?";
    for row in index.query(uncited, &[(MAX_LISTED as i64).into()])? {
        let id = row[0].as_text();
        let message = format!("{id} cites no blob, so it cannot go stale until you confirm it");
        warnings.push(Problem::of_document("no-blob", id, message));
    }
    for name in files::folders(NOTES.path).unwrap_or_default() {
        let path = format!("{}/{name}", NOTES.path);
        let message = format!("{path} is a folder, so its notes are not read");
        warnings.push(Problem { file: Some(path), ..Problem::new("unread", message) });
    }
    if matches!(settings::get::<String>("memory.mode")?.as_str(), "graph" | "hybrid") {
        let message = "RedSkills' graph is not read; run its `memory export --interop`, then `towpath memory import .red/memory/export`";
        warnings.push(Problem::new("unread", message.into()));
    }
    Ok(warnings)
}

fn secrets(index: &Index) -> Result<Vec<Problem>> {
    let patterns: Vec<String> = SUSPECT.split(' ').map(|part| format!("%{part}%")).collect();
    let statement = "SELECT folder || '/' || name, document FROM files
        WHERE EXISTS (SELECT 1 FROM json_each(?) WHERE document LIKE value) ORDER BY 1";
    let mut found = Vec::new();
    for row in index.query(statement, &[json!(patterns).to_string().into()])? {
        if let Some(why) = objection(&index.read(&row[1])?.wording()) {
            let why = format!("{why}, so no prompt gets it");
            found.push(Problem::in_file("unsafe", row[0].as_text(), &why));
        }
    }
    Ok(found)
}
