//! Keeps artifacts and links, and shows them.

use serde_json::{Value, json};
use towpath_notes::{Document, Index, LINK, Link, Problem, mint_id, one_line};
use towpath_sdk::tools::Reply;
use towpath_sdk::{Error, Result, clock, repo};

use crate::tools::Arguments;
use crate::{ARTIFACTS, KINDS, LINKS, RELATIONS};

/// Its own, or else its first line.
pub fn title_of(artifact: &Document) -> String {
    one_line(artifact.wording().lines().next().unwrap_or_default().trim_start_matches('#'), 100)
}

fn made_now(text: &str) -> Result<Document> {
    let (text, author) =
        (text.trim().replace("\r\n", "\n"), repo::who_calls()?.name.unwrap_or_default());
    Ok(Document { text, author, created: clock::now(), ..Document::default() })
}

pub fn capture(index: &Index, given: &Arguments) -> Result<Reply> {
    let mut artifact = Document {
        kind: given.kind.as_deref().unwrap_or(KINDS[0]).into(),
        title: one_line(&given.title, 300),
        tags: given
            .tag
            .iter()
            .flat_map(|tags| tags.split(','))
            .map(|tag| one_line(tag, 100))
            .filter(|tag| !tag.is_empty())
            .collect(),
        source: one_line(&given.source, 1000),
        ..made_now(&given.text)?
    };
    artifact.id = mint_id(&artifact.wording());
    let adds_nothing = |twin: &Document| {
        twin.kind == artifact.kind
            && twin.source.contains(&artifact.source)
            && artifact.tags.iter().all(|tag| twin.tags.contains(tag))
    };
    if let Some(Document { id, .. }) = index.twins(&artifact)?.into_iter().find(adds_nothing) {
        let text = format!("Not stored, as {id} says that already.");
        return Ok(Reply::readable(json!({ "id": id, "stored": false, "duplicate_of": id }), text));
    }
    let path = ARTIFACTS.create(&artifact)?;
    Ok(Reply::readable(
        json!({ "id": artifact.id, "stored": true, "path": path }),
        format!("Stored {path}"),
    ))
}

pub fn get(index: &Index, typed: &str) -> Result<Reply> {
    let artifact = index.find(typed)?;
    let Document { id, kind, text, tags, created, author, source, .. } = &artifact;
    let (path, edges) = (index.locate(id)?.unwrap_or_default().0, index.edges(id)?);
    let mut json = json!({ "id": id, "kind": kind, "title": title_of(&artifact), "text": text, "tags": tags, "links": edges });
    let mut readable = format!("{id} ({kind})\n\n{}\n", artifact.wording());
    for (name, value) in
        [("path", &path), ("created", created), ("author", author), ("source", source)]
    {
        json[name] = json!(Some(value).filter(|own| !own.is_empty()));
        readable.extend((!value.is_empty()).then(|| format!("\n{name}: {value}")));
    }
    readable.extend((!tags.is_empty()).then(|| format!("\ntags: {}", tags.join(", "))));
    readable.extend(edges.iter().map(|edge| format!("\nlink: {edge}")));
    Ok(Reply::readable(json, readable))
}

pub fn link(index: &Index, given: &Arguments) -> Result<Reply> {
    let (from, to) = (index.find(&given.from)?.id, index.find(&given.to)?.id);
    let relation = given.relation.as_deref().unwrap_or(RELATIONS[0].0);
    if from == to {
        return Err(Error::invalid(format!("{from} cannot be linked to itself")));
    }
    let edge = towpath_notes::Edge { from, relation: relation.into(), to };
    if !index.edges(&edge.from)?.contains(&edge) {
        LINKS.create(&Document {
            id: format!("{:.50}--{}", edge.from, mint_id(relation)),
            kind: LINK.into(),
            about: edge.from.clone(),
            links: vec![Link::new(relation, &edge.to)],
            ..made_now(&given.reason)?
        })?;
    }
    Ok(Reply::readable(json!(edge), edge.to_string()))
}

pub fn backlinks(index: &Index, typed: &str) -> Result<Reply> {
    let (mut rows, mut lines) = (Vec::new(), Vec::new());
    for edge in index.edges_where("target = ?", &[index.find(typed)?.id.into()])? {
        let Some(from) = index.get(&edge.from)? else { continue };
        let title = title_of(&from);
        lines.push(format!("{} ({})\n  {title}\n  ({edge})", from.id, from.kind));
        rows.push(json!({ "id": from.id, "kind": from.kind, "title": title, "link": edge }));
    }
    let text = if rows.is_empty() { "No artifact links to it.".into() } else { lines.join("\n\n") };
    Ok(Reply::readable(Value::from(rows), text))
}

pub fn init(index: &Index) -> Result<Reply> {
    let (folder, artifacts) = (ARTIFACTS.path, index.count()?);
    let text = format!(
        "The brain is on. Artifacts are in {folder}: {artifacts} so far. Commit .red/ to share them.\nNext: `towpath brain capture TEXT`. For its skills, run `towpath setup --host HOST` again."
    );
    Ok(Reply::readable(json!({ "folder": folder, "artifacts": artifacts }), text))
}

pub fn status(index: &Index) -> Result<Reply> {
    let flaws = index.flaws()?.into_iter().map(|(path, flaw)| Problem::unreadable(&path, &flaw));
    let loose = index.loose_edges()?.into_iter().map(|edge| Problem::loose_link(&edge, "artifact"));
    let links = index
        .value("SELECT count(*) FROM (SELECT DISTINCT source, relation, target FROM links)", &[])?;
    Ok(json!({
        "folder": ARTIFACTS.path,
        "artifacts": index.count()?,
        "links": links.as_integer(),
        "kinds": index.kinds()?,
        "problems": flaws.chain(loose).collect::<Vec<_>>(),
    })
    .into())
}
