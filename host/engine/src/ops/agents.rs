//! From what a user typed and configured to the terms of a run.

use towpath_config::Place;
use towpath_registry::Point;

use crate::agent::{Terms, find_runner};
use crate::key::nonce;
use crate::{Error, Project, Result};

/// Each beats the config.
#[derive(Debug, Default)]
pub struct AgentOptions {
    pub runner: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub fallback_runner: Option<String>,
    /// The runners that take turns with the run's own. An empty list means the fallback.
    pub alternate: Option<Vec<String>>,
}

impl AgentOptions {
    pub(super) fn terms(&self, project: &Project, until: Option<jiff::Timestamp>) -> Result<Terms> {
        const RUNNER: &str = "dev.afk.default_runner";
        let name = |typed: &String| Ok(find_runner(project, typed)?.1);
        let or_setting = |flag: &Option<String>, path| {
            flag.clone()
                .or_else(|| project.get(path))
                .filter(|text: &String| !text.trim().is_empty())
        };
        if self.runner.is_none() {
            project.slot(Point::Runner)?;
        }
        let fallback = or_setting(&self.fallback_runner, "dev.afk.fallback_runner")
            .as_ref()
            .map(name)
            .transpose()?;
        let others = match (&self.alternate, &fallback) {
            (Some(others), Some(fallback)) if others.is_empty() => vec![fallback.clone()],
            (Some(others), None) if others.is_empty() => {
                return Err(Error::usage("`--alternate` has no runner to take turns with")
                    .with_hint("name one after it, or set a fallback runner"));
            }
            (others, _) => others.clone().unwrap_or_default(),
        };
        let mut rotation = Vec::new();
        for typed in or_setting(&self.runner, RUNNER).iter().chain(&others) {
            let runner: Result<String> = name(typed);
            rotation.extend(Some(runner?).filter(|runner| !rotation.contains(runner)));
        }
        if rotation.is_empty() {
            return Err(Error::usage("the runner's name is empty"));
        }
        let is_from_variable =
            |path| matches!(project.settings().place(path), Some(Place::Variable(_)));
        Ok(Terms {
            is_fixed: self.runner.is_some()
                || self.model.is_some()
                || rotation.len() > 1
                || [RUNNER, "dev.afk.model"].into_iter().any(is_from_variable),
            rotation,
            fallback,
            model: or_setting(&self.model, "dev.afk.model"),
            effort: or_setting(&self.effort, "dev.afk.effort"),
            until: until.map(jiff::Timestamp::as_millisecond),
            run: 0,
            coordinator: nonce(),
        })
    }
}
