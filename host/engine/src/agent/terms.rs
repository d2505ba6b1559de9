//! The terms on which a run starts agents. Its coordinator and its workers hold to the same.

use serde::{Deserialize, Serialize};
use towpath_registry::Point;
use towpath_runtime::contract::issues::Issue;
use towpath_runtime::contract::rounds::Route;
use towpath_runtime::contract::tiers::Demand;

use super::{find_runner, pauses_in_words};
use crate::ledger::{self, Ledger, Pause};
use crate::spend::{Cap, shared_caps};
use crate::{Error, ErrorKind, Project, Result};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Terms {
    /// The run's own runner, and then any that take turns with it.
    pub rotation: Vec<String>,
    /// Whether the user chose the runner for this run, so that no route applies.
    pub is_fixed: bool,
    pub fallback: Option<String>,
    /// These two beat every tier, for the run's own runner.
    pub model: Option<String>,
    pub effort: Option<String>,
    /// No round starts after this.
    pub until: Option<i64>,
    /// The run's number in the ledger.
    pub run: i64,
    /// Tells this coordinator from others, and from one that carries on with its run.
    pub coordinator: String,
}

/// Why no round may start.
#[derive(Clone, Debug)]
pub(crate) enum Hold {
    Deadline,
    Cap(Cap),
    Paused(Vec<Pause>),
}

impl Hold {
    /// For an issue that is in hand, which goes back to the queue.
    pub fn defers(&self) -> Error {
        let why = match self {
            Self::Deadline => "the time given by `--until` has come".into(),
            Self::Cap(cap) => cap.to_string(),
            Self::Paused(pauses) => pauses_in_words(pauses),
        };
        Error::new(ErrorKind::Deferred, why)
    }
}

impl Terms {
    pub fn runner(&self) -> &str {
        &self.rotation[0]
    }

    /// Every runner that the run may start.
    pub fn runners(&self, project: &Project) -> Result<Vec<String>> {
        let mut tiers = project.runtime.tiers(project.slot(Point::Tiers)?)?;
        let typed =
            if self.is_fixed { self.rotation.clone() } else { tiers.runners(self.runner())? };
        let names =
            typed.iter().chain(&self.fallback).map(|typed| Ok(find_runner(project, typed)?.1));
        Ok(names.collect::<Result<std::collections::BTreeSet<_>>>()?.into_iter().collect())
    }

    pub fn is_past_deadline(&self) -> bool {
        self.until.is_some_and(|until| ledger::now() >= until)
    }

    /// What keeps every round from starting, whatever its runner.
    pub fn hold(&self, project: &Project, ledger: &Ledger) -> Result<Option<Hold>> {
        if self.is_past_deadline() {
            return Ok(Some(Hold::Deadline));
        }
        Ok(shared_caps(project, ledger, self.run)?.into_iter().find(Cap::is_reached).map(Hold::Cap))
    }

    /// The route of an issue's round, or else the pauses that are in its way.
    ///
    /// `turn` counts the issues that the run took before this one, and `caps` are all that bind it.
    pub fn route(
        &self,
        project: &Project,
        (issue, turn): (&Issue, usize),
        escalate: bool,
        caps: &[Cap],
        pauses: &[Pause],
    ) -> Result<std::result::Result<Route, Vec<Pause>>> {
        let package = project.slot(Point::Tiers)?;
        let spent_percent = caps.iter().map(Cap::percent).max().unwrap_or_default();
        let in_turn = self.rotation.iter().cycle().skip(turn % self.rotation.len());
        let mut in_the_way: Vec<Pause> = Vec::new();
        for runner in in_turn.take(self.rotation.len()).chain(&self.fallback) {
            let is_fixed = self.is_fixed || !in_the_way.is_empty();
            let demand = Demand {
                issue: issue.clone(),
                runner: runner.clone(),
                is_fixed,
                escalate,
                spent_percent,
            };
            let mut route = project.runtime.tiers(package)?.choose(&demand)?;
            route.runner = find_runner(project, &route.runner)?.1;
            if is_fixed && route.runner != *runner {
                let plugin = &package.manifest.name;
                return Err(Error::fault(format!(
                    "plugin `{plugin}` may not replace `{runner}`, which is fixed"
                )));
            }
            match pauses.iter().find(|pause| pause.runner == route.runner) {
                Some(pause) if in_the_way.contains(pause) => {}
                Some(pause) => in_the_way.push(pause.clone()),
                None => return Ok(Ok(self.as_the_user_wants(route, &in_the_way))),
            }
        }
        Ok(Err(in_the_way))
    }

    fn as_the_user_wants(&self, mut route: Route, passed_over: &[Pause]) -> Route {
        route
            .reason
            .extend(passed_over.iter().map(|pause| format!("; `{}` is paused", pause.runner)));
        if route.runner == self.runner() {
            route.reason.extend(self.model.as_ref().map(|_| "; one model is set for every tier"));
            (route.model, route.effort) =
                (self.model.clone().or(route.model), self.effort.clone().or(route.effort));
        }
        route
    }
}
