//! What in a host's settings keeps our hook from running, or runs a guard twice.

use serde_json::Value;
use towpath_sdk::adapter::{Entry, Note, Plan, Severity, Situation};

use crate::hooks::mark;

/// The sections in which hosts list hooks, plugins and packages.
const SECTIONS: [&str; 5] = ["hooks", "enabledPlugins", "plugins", "plugin", "packages"];
const REDSKILLS: [&str; 5] =
    ["red-skills", "redskills", "command-guard", "branch-lock", "git-guardrails"];

/// RedSkills' hooks and plugins, and ours anywhere but in the file `own`.
pub fn doubles(situation: &Situation, host: &str, own: &str) -> Vec<Note> {
    let mut notes = Vec::new();
    for name in situation.documents.iter().map(|document| &document.name) {
        let (json, mut texts) = (situation.json(name), Vec::new());
        SECTIONS.iter().for_each(|section| enabled(&json[section], &mut texts));
        for text in texts {
            let is_ours =
                text.starts_with("towpath@") || (name != own && text.contains(&mark(host)));
            if is_ours || REDSKILLS.iter().any(|word| text.to_lowercase().contains(word)) {
                let file =
                    name.split_once(":-").map_or(name.clone(), |(_, path)| path.replace('}', ""));
                let summary = format!(
                    "{file} has `{text:.200}`, so each of {host}'s commands is now judged twice"
                );
                notes.push(Note::new(
                    Severity::Warning,
                    summary,
                    "turn that off once you no longer need it; towpath leaves it as it is",
                ));
            }
        }
    }
    notes
}

/// Each text in a section, and each name that is switched on.
fn enabled(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) => texts.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| enabled(item, texts)),
        Value::Object(members) => {
            for (key, member) in members {
                texts.extend((*member == true || member["enabled"] == true).then(|| key.clone()));
                enabled(member, texts);
            }
        }
        _ => {}
    }
}

/// Adds the entry by which the host trusts the checkout, unless the user has said otherwise.
pub fn trusted(plan: &mut Plan, situation: &Situation, file: &str, keys: &[&str], trust: &Value) {
    let json = situation.json(file);
    let said = keys.iter().fold(&json, |value, key| &value[key]);
    if said.is_null() || said == trust {
        plan.entries.push(Entry::member(file, keys, trust));
    } else if said != "TRUST_PARENT" {
        let summary = format!(
            "you have marked this folder {said} for the host, so it will not call the hook"
        );
        plan.notes.push(Note::new(Severity::Error, summary, "trust the folder in the host"));
    }
}
