//! Orders notes for a query: by their words, and then by what is known of them.

use towpath_notes::{Edge, Hit, Index, SUPERSEDES};
use towpath_sdk::Result;

use crate::keep::RESEMBLES;
use crate::note::{Files, Note, Standing, mark_stale};

/// Only the best few hits bring their linked notes along.
const SEEDS: usize = 3;
const MAX_LINKS: usize = 10;
const LINKED: f64 = 0.5;
const STALE: f64 = 0.7;
const DISPUTED: f64 = 0.4;
/// The most that confirmations add.
const CONFIRMED: f64 = 0.2;

pub struct Recalled {
    pub note: Note,
    pub score: f64,
    /// The link by which it was reached, if not by its own words.
    pub via: Option<Edge>,
}

/// `hits` are the best first. No note that is returned is superseded.
pub fn rank(index: &Index, hits: &[Hit], files: Files<'_>, limit: usize) -> Result<Vec<Recalled>> {
    let mut found = Vec::<Recalled>::new();
    for hit in hits {
        if found.len() >= limit + limit.max(SEEDS * 2) {
            break;
        }
        for (note, via) in current(index, &hit.id)? {
            // Hits come best first, so one that is there already has the better score.
            if found.iter().all(|own| own.note.document.id != note.document.id) {
                found.push(Recalled { note, score: hit.score, via });
            }
        }
    }
    let seeds = found.iter().filter(|own| own.note.standing() != Standing::Disputed).take(SEEDS);
    let seeds: Vec<(String, f64)> =
        seeds.map(|own| (own.note.document.id.clone(), own.score)).collect();
    for (seed, score) in seeds {
        follow_links(index, (&seed, score), hits, &mut found)?;
    }
    mark_stale(found.iter_mut().map(|own| &mut own.note), files)?;
    found.iter_mut().for_each(|own| own.score *= trust(&own.note));
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(found)
}

/// A note, or those that it gives way to.
fn current(index: &Index, id: &str) -> Result<Vec<(Note, Option<Edge>)>> {
    let Some(note) = Note::get(index, id)? else { return Ok(Vec::new()) };
    if note.successors.is_empty() {
        return Ok(vec![(note, None)]);
    }
    let successors = note.successors.iter().filter_map(|next| Note::get(index, next).transpose());
    let with_link = |next: Note| {
        let via =
            Edge { from: next.document.id.clone(), relation: SUPERSEDES.into(), to: id.into() };
        (next, Some(via))
    };
    successors.map(|next| next.map(with_link)).collect()
}

/// A linked note gains part of the seed's score, and never passes the seed by that.
fn follow_links(
    index: &Index,
    (seed, score): (&str, f64),
    hits: &[Hit],
    found: &mut Vec<Recalled>,
) -> Result<()> {
    let mut edges = index.edges(seed)?;
    edges.retain(|edge| ![SUPERSEDES, RESEMBLES].contains(&edge.relation.as_str()));
    let mut ids: Vec<&str> = edges.iter().map(|edge| edge.other_end(seed)).collect();
    ids.sort_unstable();
    ids.dedup();
    // A note that links to everything says little of each.
    let gain = LINKED * score / (ids.len() as f64 / 2.0).sqrt().max(1.0);
    let raised = |own: f64| (own + gain).min(score * 0.99).max(own);
    for id in ids.into_iter().take(MAX_LINKS) {
        for (note, replaces) in current(index, id)? {
            match found.iter_mut().find(|own| own.note.document.id == note.document.id) {
                Some(known) => known.score = raised(known.score),
                None => {
                    let own = hits.iter().find(|hit| hit.id == id).map_or(0.0, |hit| hit.score);
                    let link = edges.iter().find(|edge| edge.other_end(seed) == id).cloned();
                    let via = replaces.or(link);
                    found.push(Recalled { note, score: raised(own), via });
                }
            }
        }
    }
    Ok(())
}

fn trust(note: &Note) -> f64 {
    let standing = match note.standing() {
        Standing::Disputed => DISPUTED,
        _ => 1.0 + CONFIRMED * (note.balance / 2.0).tanh(),
    };
    standing * if note.is_stale() { STALE } else { 1.0 }
}
