//! Orders artifacts by their words, and by those of the artifacts that they are linked to.

use serde_json::{Value, json};
use towpath_notes::{Document, Edge, Hit, Index, one_line};
use towpath_sdk::Result;
use towpath_sdk::tools::Reply;

use crate::RELATIONS;
use crate::commands::title_of;

const SEEDS: usize = 3;
const LINKED: f64 = 0.35;
/// Where only one kind is wanted, this many hits are looked through.
const WIDE: usize = 500;

pub fn search(index: &Index, words: &str, kind: Option<&str>, limit: usize) -> Result<Reply> {
    let hits = index.search(&index.query_of(words)?, if kind.is_some() { WIDE } else { limit })?;
    let mut found: Vec<(String, f64, Option<Edge>)> =
        hits.iter().map(|hit| (hit.id.clone(), hit.score, None)).collect();
    for Hit { id, score, .. } in hits.iter().take(SEEDS) {
        for edge in index.edges(id)? {
            let weight =
                RELATIONS.iter().find(|(name, _)| *name == edge.relation).map_or(0.0, |own| own.1);
            match found.iter_mut().find(|(other, ..)| other == edge.other_end(id)) {
                Some((_, own, _)) => *own += LINKED * weight * score,
                None => found.push((
                    edge.other_end(id).into(),
                    LINKED * weight * score,
                    Some(edge.clone()),
                )),
            }
        }
    }
    found.sort_by(|a, b| b.1.total_cmp(&a.1));
    let (mut rows, mut texts) = (Vec::new(), Vec::new());
    for (id, score, via) in found {
        let is_wanted = |artifact: &Document| kind.is_none_or(|kind| artifact.kind == kind);
        if rows.len() == limit {
            break;
        } else if let Some(artifact) = index.get(&id)?.filter(is_wanted) {
            let (kind, excerpt) = (&artifact.kind, one_line(&artifact.text, 300));
            let link = via.as_ref().map(|via| format!("\n  ({via})")).unwrap_or_default();
            texts.push(format!("{id} ({kind})\n  {}{link}", one_line(&artifact.wording(), 300)));
            let score = (score * 100.0).round() / 100.0;
            rows.push(json!({ "id": id, "kind": kind, "title": title_of(&artifact), "excerpt": excerpt, "score": score, "via": via }));
        }
    }
    let text = if rows.is_empty() {
        "No artifact has any of those words.".into()
    } else {
        texts.join("\n\n")
    };
    Ok(Reply::readable(Value::from(rows), text))
}
