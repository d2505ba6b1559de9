//! Answers a question by quoting the store. No model is called, so it says nothing that an artifact does not.

use serde_json::json;
use towpath_notes::{Document, Index, Query, one_line, terms};
use towpath_sdk::Result;
use towpath_sdk::tools::Reply;

use crate::commands::title_of;

const MAX_CITED: usize = 5;
const MAX_QUOTE_CHARS: usize = 400;
/// Shares of the question's words. Below the first, an artifact has only a word in common with it.
const SOME: f64 = 0.3;
const HALF: f64 = 0.5;
const MOST: f64 = 0.75;
/// Kinds that record a doubt or a wish, and settle nothing.
const TENTATIVE: [&str; 5] = ["question", "hypothesis", "idea", "claim", "task"];
/// How a question is put, and not what it is about.
const ASKING: &str =
    "know tell think say said decide choose chose chosen use need want get anything many much";

struct Source {
    artifact: Document,
    /// The places of the question's words that it has.
    matched: Vec<usize>,
    /// What it is to an earlier source.
    link: Option<String>,
}

/// What keeps an answer from being whole.
#[derive(serde::Serialize)]
struct Gap {
    kind: &'static str,
    /// The citations that contradict each other, or the words that none has.
    about: Vec<String>,
    message: String,
}

pub fn think(index: &Index, question: &str) -> Result<Reply> {
    let (query, asking) = (index.query_of(question)?, terms::terms(ASKING));
    let is_topic = |at: &usize| {
        !asking.contains(&query.words[*at].term) && !terms::is_common(&query.words[*at].term)
    };
    let topic: Vec<usize> = (0..query.words.len()).filter(is_topic).collect();
    let share = |matched: &[usize]| {
        matched.iter().filter(|at| is_topic(at)).count() as f64 / topic.len().max(1) as f64
    };
    let mut hits = index.search(&query, MAX_CITED)?;
    let best = hits.iter().map(|hit| share(&hit.matched)).fold(0.0, f64::max);
    hits.retain(|hit| share(&hit.matched) >= SOME.max(best * 0.6));
    let mut sources = Vec::new();
    for hit in hits.into_iter().take(MAX_CITED) {
        sources.extend(index.get(&hit.id)?.map(|artifact| Source {
            artifact,
            matched: hit.matched,
            link: None,
        }));
    }
    let is_settled = |source: &Source| {
        share(&source.matched) >= MOST && !TENTATIVE.contains(&source.artifact.kind.as_str())
    };
    let is_settled = sources.iter().any(is_settled);
    let contradictions = add_linked(index, &mut sources)?;

    let is_covered = |at: &usize| sources.iter().any(|source| source.matched.contains(at));
    let unknown: Vec<String> = topic
        .iter()
        .filter(|at| !is_covered(at))
        .map(|at| query.words[*at].written.clone())
        .collect();
    let confidence = match () {
        () if sources.is_empty() => "none",
        () if is_settled && contradictions.is_empty() && unknown.is_empty() => "high",
        () if best >= HALF && contradictions.is_empty() => "medium",
        () => "low",
    };
    let mut missing = contradictions;
    if !unknown.is_empty() {
        let message = format!("nothing that is cited speaks of: {}", unknown.join(", "));
        missing.push(Gap { kind: "words", about: unknown, message });
    }
    if !sources.is_empty()
        && sources.iter().all(|source| TENTATIVE.contains(&source.artifact.kind.as_str()))
    {
        let message = "no decision or fact settles it".into();
        missing.push(Gap { kind: "unsettled", about: Vec::new(), message });
    }
    Ok(reply(&query, &sources, confidence, &missing))
}

/// Adds what supports or contradicts a source, and returns each contradiction.
fn add_linked(index: &Index, sources: &mut Vec<Source>) -> Result<Vec<Gap>> {
    let mut contradictions = Vec::new();
    for at in 0..sources.len() {
        let id = sources[at].artifact.id.clone();
        for edge in index.edges(&id)? {
            let is_against = edge.relation == "contradicts";
            let is_for =
                edge.relation == "supports" && edge.to == id && sources.len() < 2 * MAX_CITED;
            let Some(artifact) = index.get(edge.other_end(&id))?.filter(|_| is_for || is_against)
            else {
                continue;
            };
            let other = sources
                .iter()
                .position(|own| own.artifact.id == artifact.id)
                .unwrap_or_else(|| {
                    sources.push(Source {
                        artifact,
                        matched: Vec::new(),
                        link: Some(format!("{} B{}", edge.relation, at + 1)),
                    });
                    sources.len() - 1
                });
            if is_against && other > at {
                let about = Vec::from([at, other].map(|at| format!("B{}", at + 1)));
                let message = format!("{} contradict each other", about.join(" and "));
                contradictions.push(Gap { kind: "contradiction", about, message });
            }
        }
    }
    Ok(contradictions)
}

fn reply(query: &Query, sources: &[Source], confidence: &str, missing: &[Gap]) -> Reply {
    let (mut answer, mut citations, mut listed) = (Vec::new(), Vec::new(), String::new());
    for (Source { artifact, link, .. }, number) in sources.iter().zip(1..) {
        let (quote, Document { id, kind, .. }) = (passage(query, artifact), artifact);
        let link = link.as_ref().map(|link| format!(", which {link}")).unwrap_or_default();
        answer.push(format!("{quote} [B{number}{link}]"));
        listed += &format!("\n[B{number}] {id} ({kind})");
        citations.push(json!({ "ref": format!("B{number}"), "id": id, "kind": kind, "title": title_of(artifact) }));
    }
    let answer =
        if answer.is_empty() { "The brain has nothing on this.".into() } else { answer.join("\n") };
    let gaps: String = missing.iter().map(|gap| format!("\nMissing: {}", gap.message)).collect();
    let text = format!("{answer}\n\nConfidence: {confidence}{gaps}\n{listed}");
    Reply::readable(
        json!({ "answer": answer, "confidence": confidence, "citations": citations, "missing": missing }),
        text.trim_end(),
    )
}

/// A short artifact whole. Of a long one, as much as fits from the sentence that has most of the question's words.
fn passage(query: &Query, artifact: &Document) -> String {
    let text = if artifact.text.is_empty() { &artifact.title } else { &artifact.text };
    let sentences: Vec<&str> = text
        .split_inclusive(['\n', '。', '！', '？'])
        .flat_map(|part| part.split_inclusive(". "))
        .collect();
    let worth = |sentence: &str| {
        let own = terms::terms(sentence);
        (0..query.words.len())
            .filter(|at| own.contains(&query.words[*at].term))
            .map(|at| query.weight(at))
            .sum::<f64>()
    };
    let worths: Vec<f64> = sentences.iter().map(|sentence| worth(sentence)).collect();
    let best = (0..sentences.len()).rev().max_by(|a, b| worths[*a].total_cmp(&worths[*b]));
    let start = best.filter(|_| text.chars().count() > MAX_QUOTE_CHARS).unwrap_or(0);
    let quote =
        one_line(sentences[start..].concat().trim_start_matches(['#', ' ']), MAX_QUOTE_CHARS);
    let quote = if start > 0 { format!("… {quote}") } else { quote };
    if text.starts_with(&artifact.title) { quote } else { format!("{}: {quote}", artifact.title) }
}
