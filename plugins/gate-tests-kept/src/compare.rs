//! Pairs each test with what it has become, and says what is lost.

use std::collections::{HashMap, HashSet};

use crate::Loss;
use crate::assertions::Assertion;
use crate::suite::{Function, Suite};
use crate::tokens::is_name;

/// How much of two tests must be alike, in hundredths, for one to be the other renamed.
const ALIKE: usize = 60;

pub fn losses(before: &Suite, after: &Suite) -> Vec<Loss> {
    // An assertion that has turned up somewhere else has moved, once.
    let mut gained = HashMap::<&str, i64>::new();
    let pairs = pair(before, after);
    let successors = after.functions.iter().map(|new| (new, 1));
    for (function, change) in
        successors.chain(pairs.iter().filter(|(_, new)| new.is_some()).map(|(old, _)| (*old, -1)))
    {
        let is_live =
            change < 0 || (function.is_test && !function.body.evasions.contains(&"skips"));
        let own = function.body.assertions.iter().filter(|_| is_live && function.is_test);
        own.for_each(|assertion| *gained.entry(&assertion.text).or_default() += change);
    }
    let mut losses = Vec::new();
    for (old, new) in pairs.iter().copied() {
        let (ours, theirs) = (
            before.assertions_of(old),
            new.map(|new| after.assertions_of(new)).unwrap_or_default(),
        );
        let mut is_lost = |own: &&Assertion| match gained.get_mut(own.text.as_str()) {
            _ if theirs.iter().any(|other| other.text == own.text) => true,
            // One that left a test which still exists has cancelled itself out.
            Some(count)
                if *count >= i64::from(new.is_none())
                    && after.functions.iter().any(|other| {
                        other.is_test
                            && other.body.assertions.iter().any(|other| other.text == own.text)
                    }) =>
            {
                *count -= i64::from(new.is_none());
                false
            }
            _ => true,
        };
        let kept: Vec<&Assertion> = ours.iter().filter(&mut is_lost).collect();
        let how = match new {
            None if !old.is_test
                || (kept.is_empty() && !ours.is_empty())
                || is_in_a_table(old, before, after) =>
            {
                None
            }
            None => Some("removes".to_owned()),
            Some(new) => weakening(old, new, &kept, &theirs),
        };
        losses.extend(how.map(|how| Loss {
            what: format!(
                "{how} the {} `{}` in {}",
                if old.is_test { "test" } else { "helper" },
                old.name,
                old.path
            ),
            names: vec![old.name.clone(), old.path.clone()],
            uses: old.tokens.iter().filter(|token| is_name(token)).cloned().collect(),
        }));
    }
    let new = after.switches.iter().filter(|switch| !before.switches.contains(switch));
    let new: HashSet<_> = new.collect();
    losses.extend(new.into_iter().map(|(path, how)| Loss::new(format!("{how} {path}"), &[path])));
    losses
}

fn weakening(
    old: &Function,
    new: &Function,
    ours: &[&Assertion],
    theirs: &[Assertion],
) -> Option<String> {
    let count = |function: &Function, evasion| {
        function.body.evasions.iter().filter(|own| **own == evasion).count()
    };
    let is_tabled = new.body.rows > old.body.rows;
    let exact = (
        ours.iter().filter(|own| own.is_exact).count(),
        theirs.iter().filter(|own| own.is_exact).count(),
    );
    let asserts = old.is_test || !old.body.assertions.is_empty();
    match new
        .body
        .evasions
        .iter()
        .find(|evasion| asserts && count(new, **evasion) > count(old, **evasion))
    {
        _ if old.tokens == new.tokens
            && old.body.evasions == new.body.evasions
            && old.body.rows == new.body.rows
            && !new.body.assertions.is_empty()
            && old.body.assertions.len() == new.body.assertions.len()
            && exact.0 <= exact.1 =>
        {
            None
        }
        Some(evasion) => Some((*evasion).into()),
        None if theirs.len() < ours.len() && (!is_tabled || theirs.is_empty()) => {
            Some(format!("leaves {} of the {} assertions of", theirs.len(), ours.len()))
        }
        None if exact.1 < exact.0 && (!is_tabled || exact.1 == 0) => {
            Some("loosens an assertion of".into())
        }
        None if old.is_test && new.body.rows < old.body.rows && theirs.len() <= ours.len() => {
            Some("drops cases from".into())
        }
        None => None,
    }
}

/// Whether a test has become a row: a table has grown, or is new, and holds each of its values.
fn is_in_a_table(old: &Function, before: &Suite, after: &Suite) -> bool {
    let values: Vec<&String> = old
        .tokens
        .iter()
        .filter(|token| {
            token.starts_with(|c: char| c.is_ascii_digit() || c == '"') && !token.contains('%')
        })
        .collect();
    let has_grown = |new: &&Function| {
        new.is_test
            && new.body.rows
                > before
                    .functions
                    .iter()
                    .find(|own| own.name == new.name)
                    .map_or(1, |own| own.body.rows)
    };
    !values.is_empty()
        && after
            .functions
            .iter()
            .filter(has_grown)
            .any(|new| values.iter().all(|value| new.tokens.contains(value)))
}

/// By file and name, then by name, and then by likeness.
fn pair<'a>(before: &'a Suite, after: &'a Suite) -> Vec<(&'a Function, Option<&'a Function>)> {
    let mut pairs: Vec<_> = before.functions.iter().map(|old| (old, None)).collect();
    let mut free: Vec<&Function> = after.functions.iter().collect();
    let rules: [fn(&Function, &Function) -> bool; 3] = [
        |old, new| old.path == new.path && old.tokens == new.tokens,
        |old, new| old.path == new.path,
        |old, _| old.is_test,
    ];
    for is_same in rules {
        for (old, successor) in pairs.iter_mut().filter(|(_, successor)| successor.is_none()) {
            let at = free.iter().position(|new| {
                new.name == old.name && new.is_test == old.is_test && is_same(old, new)
            });
            *successor = at.map(|at| free.remove(at));
        }
    }
    let mut free: Vec<_> =
        free.into_iter().filter(|new| new.is_test).map(|new| Some((new, shingles(new)))).collect();
    let mut likely = Vec::new();
    for (ours, (old, _)) in
        pairs.iter().enumerate().filter(|(_, (old, successor))| old.is_test && successor.is_none())
    {
        let own = shingles(old);
        let likeness = free.iter().flatten().map(|(new, other)| {
            let is_reworded = old.path == new.path && have_like_names(old, new);
            (200 * (&own & other).len() / (own.len() + other.len()).max(1))
                .max(ALIKE * usize::from(is_reworded))
        });
        likely.extend(
            likeness
                .zip(0..)
                .filter(|(likeness, _)| *likeness >= ALIKE)
                .map(|(likeness, theirs)| (likeness, ours, theirs)),
        );
    }
    likely.sort_by_key(|(likeness, ..)| std::cmp::Reverse(*likeness));
    for (_, ours, theirs) in likely {
        if pairs[ours].1.is_none() {
            pairs[ours].1 =
                free.get_mut::<usize>(theirs).and_then(Option::take).map(|(new, _)| new);
        }
    }
    pairs
}

/// Whether two names have four words in common, and half of all that they have.
fn have_like_names(old: &Function, new: &Function) -> bool {
    let [ours, theirs] = [old, new].map(|own| own.name.split(['_', ' ']).collect::<HashSet<_>>());
    let shared = (&ours & &theirs).len();
    shared >= 4 && 4 * shared >= ours.len() + theirs.len()
}

fn shingles(function: &Function) -> HashSet<&[String]> {
    function.tokens.windows(2).collect()
}
