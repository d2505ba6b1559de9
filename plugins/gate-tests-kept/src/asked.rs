//! What the approved issue asks to have removed.

use std::collections::HashSet;

use towpath_sdk::issues::Issue;

use crate::{Loss, among, file_name};

const REMOVES: &str = "remove removes removing removed delete deletes deleting deleted drop drops dropping dropped skip skipped disable disabled \
                       retire retired quarantine ignore ignored loosen relax";
const NEGATES: &str =
    "not don't dont never without no nor avoid cannot can't mustn't shouldn't stop keep";
/// A shorter name would be met by chance.
const MIN_NAME: usize = 4;

pub struct Asked {
    /// Each sentence that asks for a removal, with any list that it leads to.
    sentences: Vec<String>,
    /// The names that the change takes out of the code.
    gone: HashSet<String>,
}

impl Asked {
    pub fn by(issue: Option<&Issue>, gone: HashSet<String>) -> Self {
        let text = issue
            .map(|issue| format!("{}\n\n{}", issue.summary.title, issue.body))
            .unwrap_or_default();
        let (mut sentences, mut leads_to_list) = (Vec::new(), false);
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let is_listed = leads_to_list && line.starts_with(['-', '*']);
            for sentence in
                line.split(". ").flat_map(|own| own.split("; ")).flat_map(|own| own.split(", but "))
            {
                let lower = sentence.to_lowercase().replace('’', "'");
                let has = |list| {
                    lower
                        .split(|c: char| !c.is_alphanumeric() && !"'_".contains(c))
                        .any(|word| among(word, list))
                };
                let asks = (has(REMOVES) || is_listed) && !has(NEGATES);
                leads_to_list = is_listed || (asks && sentence.ends_with(':'));
                sentences.extend(asks.then(|| sentence.to_owned()));
            }
        }
        Self { sentences, gone }
    }

    /// Whether the issue names the test or its file, or a thing that the test uses and the change removes.
    pub fn covers(&self, loss: &Loss) -> bool {
        let own = loss.names.iter().flat_map(|name| [name.as_str(), file_name(name)]);
        let used = loss.uses.iter().filter(|name| self.gone.contains(*name)).map(String::as_str);
        own.chain(used)
            .filter(|name| name.len() >= MIN_NAME)
            .any(|name| self.sentences.iter().any(|sentence| names(sentence, name)))
    }
}

fn names(sentence: &str, name: &str) -> bool {
    let is_in_a_word = |c: char| c.is_alphanumeric() || c == '_';
    sentence.match_indices(name).any(|(at, _)| {
        !sentence[..at].ends_with(is_in_a_word)
            && !sentence[at + name.len()..].starts_with(is_in_a_word)
    })
}
