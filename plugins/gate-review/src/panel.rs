//! Who sits on the panel, and how many of them it takes to block.

use towpath_sdk::agent::Roster;
use towpath_sdk::{Error, Result, settings};

/// As many as the host will ask at once.
const MAX_SEATS: usize = 16;

const LENSES: [(&str, &str); 4] = [
    (
        "correctness",
        "Does the code do what it means to? Look for wrong logic, cases and errors that it does not handle, races, leaks, and callers that it breaks.",
    ),
    (
        "tests",
        "Would the tests fail if this change were wrong? Look for behaviour that has no test, tests that assert nothing, and checks that were loosened.",
    ),
    (
        "security",
        "Can it be abused? Look for input that reaches a query, a shell, a path or a page unescaped, missing authorisation, exposed secrets and unsafe defaults.",
    ),
    (
        "acceptance",
        "Does it do all that the issue asks, and nothing besides? Take each criterion in turn. One that is not met blocks the change.",
    ),
];

pub struct Panel {
    pub seats: Vec<Seat>,
    pub quorum: usize,
}

pub struct Seat {
    pub name: String,
    /// Each by its name, with what it looks for.
    pub lenses: Vec<(String, String)>,
    runner: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
}

impl Panel {
    pub fn configured() -> Result<Self> {
        let typed: Vec<String> = settings::get("dev.review.panel")?;
        let names =
            typed.iter().flat_map(|item| item.split(',')).map(|name| name.trim().to_lowercase());
        let names: Vec<String> = names.filter(|name| !name.is_empty()).collect();
        let count: Option<usize> = settings::get("dev.review.reviewer_count")?;
        if names.len() > MAX_SEATS || count > Some(MAX_SEATS) {
            return Err(Error::invalid(format!("a panel has {MAX_SEATS} seats at most")));
        }
        let seats: Result<Vec<Seat>> = match count.filter(|count| *count != LENSES.len()) {
            _ if !names.is_empty() => {
                names.into_iter().map(|name| Seat::named(name, Vec::new())).collect()
            }
            None => {
                LENSES.iter().map(|(name, _)| Seat::named((*name).into(), Vec::new())).collect()
            }
            Some(count) => (0..count)
                .map(|at| Seat::named(format!("reviewer-{}", at + 1), dealt(at, count)))
                .collect(),
        };
        let seats = seats?;
        Ok(Self {
            quorum: quorum(&settings::get::<String>("dev.review.quorum")?, seats.len())?,
            seats,
        })
    }

    /// Their names, without repeats.
    pub fn lenses(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for (name, _) in self.seats.iter().flat_map(|seat| &seat.lenses) {
            if !names.contains(&name.as_str()) {
                names.push(name.as_str());
            }
        }
        names
    }
}

impl Seat {
    /// Without a lens of its own it has those `dealt` to it, or else the one of its name.
    fn named(name: String, dealt: Vec<(String, String)>) -> Result<Self> {
        let setting = |path: String| {
            Ok(settings::get::<Option<String>>(&path)?.filter(|text| !text.is_empty()))
        };
        let own = |key: &str| -> Result<_> { setting(format!("dev.review.seats.{name}.{key}")) };
        let shared = |key: &str| -> Result<_> { setting(format!("dev.review.{key}")) };
        let built_in = |wanted: &str| {
            LENSES.iter().find(|(own, _)| own.eq_ignore_ascii_case(wanted)).map(owned)
        };
        let lenses = match (own("lens")?, built_in(&name)) {
            (Some(words), _) => vec![built_in(&words).unwrap_or((name.clone(), words))],
            (None, Some(lens)) => vec![lens],
            (None, None) if !dealt.is_empty() => dealt,
            (None, None) => {
                return Err(Error::invalid(format!(
                    "the seat `{name}` in `review.panel` has no lens"
                ))
                .with_hint(format!("say what it looks for in `review.seats.{name}.lens`")));
            }
        };
        // A model's name means nothing to another runner.
        let runner = own("runner")?;
        let is_apart = runner.is_some() && shared("runner")?.is_some_and(|all| Some(all) != runner);
        let choice =
            |key: &str| -> Result<_> { Ok(own(key)?.or(shared(key)?.filter(|_| !is_apart))) };
        let (model, effort) = (choice("model")?, choice("effort")?);
        Ok(Self { lenses, runner: runner.or(shared("runner")?), model, effort, name })
    }

    /// The one that it was given, or else strangers to the change before its authors.
    pub fn runners(&self, roster: &Roster) -> Vec<String> {
        if let Some(runner) = &self.runner {
            return vec![runner.clone()];
        }
        // A model that is named without a runner can only be the default runner's.
        let is_stranger = |name: &&String| {
            self.model.is_none() && !roster.authors.contains(name) && **name != roster.default
        };
        let strangers = roster.installed.iter().filter(is_stranger).cloned();
        let own = [roster.default.clone()].into_iter();
        if roster.authors.contains(&roster.default) {
            strangers.chain(own).collect()
        } else {
            own.chain(strangers).collect()
        }
    }
}

fn owned((name, words): &(&str, &str)) -> (String, String) {
    ((*name).to_owned(), (*words).to_owned())
}

/// The lenses of one of `count` seats. Every lens has a seat, and every seat a lens.
fn dealt(at: usize, count: usize) -> Vec<(String, String)> {
    LENSES.iter().cycle().take(count.max(LENSES.len())).skip(at).step_by(count).map(owned).collect()
}

fn quorum(typed: &str, seats: usize) -> Result<usize> {
    let quorum = match typed.to_lowercase().as_str() {
        "any" => Some(1),
        "majority" => Some(seats / 2 + 1),
        "all" => Some(seats),
        number => number.parse().ok().filter(|number| (1..=seats).contains(number)),
    };
    quorum.ok_or_else(|| Error::invalid(format!("`review.quorum` must be `any`, `majority`, `all` or a number from 1 to {seats}, not `{typed}`")))
}

#[cfg(test)]
#[test]
fn no_lens_is_left_out_however_many_seats_there_are() {
    for count in 1..=MAX_SEATS {
        let hands: Vec<_> = (0..count).map(|at| dealt(at, count)).collect();
        assert!(hands.iter().all(|hand| !hand.is_empty()));
        assert!(LENSES.iter().all(|lens| hands.concat().contains(&owned(lens))));
    }
}
