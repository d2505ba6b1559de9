//! The rules that a tree of specs keeps.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use towpath_sdk::gate::Finding;
use towpath_sdk::{ErrorKind, Result};
use towpath_specs::{id_at, is_minted};

use crate::slice::after;
use crate::tree::{PLANNED, Spec, Tree};
use crate::yaml::{SPEC_KEYS, STEP_KEYS, items, words};

pub fn label_flaw(label: &str) -> Option<String> {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    let is_right = label.split('-').all(is_word)
        && (2..=5).contains(&label.split('-').count())
        && label.len() <= 50;
    (!is_right).then(|| format!("the label `{label}` is not 2 to 5 lower-case words joined by `-`, in 50 characters or fewer"))
}

pub fn goal_flaw(goal: &str) -> Option<String> {
    let length = goal.chars().count();
    match length {
        0 => Some("it needs a goal: `goal:`, a plain space and one sentence".into()),
        1..=200 => None,
        _ => Some(format!("a goal is one sentence of up to 200 characters, and this has {length}")),
    }
}

pub fn problems(tree: &Tree<'_>) -> Result<Vec<Finding>> {
    let (mut found, mut requires) = (Vec::new(), HashMap::new());
    let at = |path: &str, line, message| Finding {
        file: Some(path.into()),
        line,
        ..Finding::error(message)
    };
    for spec in &tree.specs {
        let flaws = match flaws_of(tree, spec, &mut requires) {
            Err(error) if error.kind == ErrorKind::Invalid => {
                vec![error.message.trim_start_matches(&spec.path).trim().replacen("is", "it is", 1)]
            }
            flaws => flaws?,
        };
        found.extend(flaws.into_iter().map(|flaw| at(&spec.path, None, flaw)));
    }
    let cyclic = tree.specs.iter().filter(|spec| requires_itself(&spec.id, &requires));
    found.extend(
        cyclic.map(|spec| at(&spec.path, None, "it requires itself, directly or not".into())),
    );
    for path in tree.pointing_files()? {
        let text = tree.text(&path).unwrap_or_else(|error| {
            // A spec that is no text has been reported.
            let is_new = tree.specs.iter().all(|spec| spec.path != path);
            found.extend(is_new.then(|| Finding::error(error.message)));
            None
        });
        for (line, number) in text.unwrap_or_default().lines().zip(1..) {
            let broken = pointers(line, tree.home)
                .filter(|target| tree.specs.iter().all(|spec| spec.path != *target));
            found.extend(broken.map(|target| {
                let now = id_at(target.rsplit('/').next().unwrap_or_default())
                    .and_then(|id| tree.get(id));
                let now =
                    now.map(|spec| format!("; that spec is {}", spec.path)).unwrap_or_default();
                at(&path, Some(number), format!("it points to {target}, which does not exist{now}"))
            }));
        }
    }
    Ok(found)
}

/// Older ids are only read, so the rules for names and goals bind none of them.
fn flaws_of(
    tree: &Tree<'_>,
    spec: &Spec,
    requires: &mut HashMap<String, Vec<String>>,
) -> Result<Vec<String>> {
    if spec.id.is_empty() {
        return Ok(vec!["its name starts with no id; `towpath spec new` mints one".into()]);
    }
    let (document, required) = (tree.document(&spec.path)?, tree.required_by(spec)?);
    let mut flaws = Vec::new();
    if let Some(twin) = tree.get(&spec.id).filter(|first| first.path != spec.path) {
        flaws.push(format!("{} has the same id", twin.path));
    }
    if is_minted(&spec.id) {
        flaws.extend(
            label_flaw(&spec.label).into_iter().chain(goal_flaw(&words(&document["goal"]))),
        );
        let steps = items(&document["steps"]);
        flaws.extend(misspelt_keys(&document, &SPEC_KEYS));
        flaws.extend(steps.iter().flat_map(|step| misspelt_keys(step, &STEP_KEYS)));
        flaws.extend((0..steps.len()).filter_map(|at| Some(after(steps, at).err()?.message)));
        if !["spec", "phase"].iter().any(|key| words(&document[key]).eq_ignore_ascii_case(&spec.id))
        {
            flaws.push(format!("it lacks the line `spec: {}`", spec.id));
        }
        if tree.get(&format!("{}a", spec.id)).is_some() {
            flaws.push("its id is the number of a series, which names no spec".into());
        }
    }
    for id in &required {
        match tree.get(id) {
            None => flaws.push(format!("it requires `{id}`, which is no spec")),
            Some(other) if other.state == PLANNED && spec.state != PLANNED => flaws
                .push(format!("it is {}, and requires {id}, which is only planned", spec.state)),
            Some(_) => {}
        }
    }
    requires.insert(spec.id.clone(), required);
    Ok(flaws)
}

/// Other keys are allowed, so only one that is a slip away from a missing one of ours is a flaw.
fn misspelt_keys(table: &Value, ours: &[&str]) -> impl Iterator<Item = String> {
    table.as_object().into_iter().flat_map(|fields| fields.keys()).filter_map(|typed| {
        let is_meant = |own: &&&str| {
            table.get(**own).is_none() && strsim::osa_distance(own, &format!("{typed:.20}")) == 1
        };
        Some(format!("`{typed}` has no effect; `{}` would", ours.iter().find(is_meant)?))
    })
}

fn requires_itself(id: &String, requires: &HashMap<String, Vec<String>>) -> bool {
    let (mut seen, mut next) = (HashSet::new(), vec![id]);
    while let Some(own) = next.pop() {
        next.extend(requires.get(own).into_iter().flatten().filter(|other| seen.insert(*other)));
    }
    seen.contains(id)
}

/// Each `-> PATH` that leads into the specs.
fn pointers<'a>(line: &'a str, home: &'a str) -> impl Iterator<Item = &'a str> {
    let targets = line.split("->").skip(1).filter_map(|rest| rest.split_whitespace().next());
    let targets = targets.map(|target| {
        target.trim_matches(['"', '\'', '`', ',', ';', ')', '\\']).trim_end_matches('.')
    });
    targets.filter(move |target| {
        target.strip_prefix(home).is_some_and(|rest| rest.starts_with("/specs/"))
            && target.ends_with("ml")
    })
}
