//! Looks for what would stop a run or leave an agent unguarded. It changes nothing until a fix is applied.

mod fences;
mod hosts;
mod queue;

use serde::Serialize;
use towpath_config::FILE;
use towpath_registry::{Home, LOCK_FILE};

pub use self::fences::Fences;
use super::setup::{likely_trunk, missing_labels};
use super::{Finding, Readiness, SetupPlan, readiness};
use crate::agent::{Agent, check_prices};
use crate::coordinator::foresee;
use crate::gates::Gates;
use crate::{Project, Result, confinement};

#[derive(Serialize)]
pub struct Checkup {
    pub findings: Vec<Diagnosis>,
    /// None if the config cannot be read.
    #[serde(flatten)]
    pub fences: Option<Fences>,
    pub daemon: Readiness,
}

#[derive(Serialize)]
pub struct Diagnosis {
    /// `config`, `agent`, `gates`, `disk`, `forge`, `sandbox`, `daemon`, `hosts` or `queue`.
    pub topic: &'static str,
    #[serde(flatten)]
    pub finding: Finding,
    /// What `doctor --fix` does about it.
    pub remedy: Option<Remedy>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Remedy {
    Pin,
    MakeLabels,
    Rewire,
    RestoreTickets,
}

#[derive(Default)]
struct Findings(Vec<Diagnosis>);

impl Findings {
    fn add(&mut self, topic: &'static str, finding: Finding, remedy: Option<Remedy>) {
        self.0.push(Diagnosis { topic, finding, remedy });
    }

    /// A check that cannot be made is a finding too, and the others go on.
    fn check(&mut self, topic: &'static str, check: impl FnOnce(&mut Self) -> Result<()>) -> bool {
        let Err(error) = check(self) else { return true };
        let finding = Finding::of_error(&error);
        if !self.0.iter().any(|own| own.finding.summary == finding.summary) {
            let fix =
                finding.hint.clone().unwrap_or("mend that, and run `towpath doctor` again".into());
            self.add(topic, finding.with_hint(fix), None);
        }
        false
    }
}

/// `opened` is the project, or why it cannot be opened.
pub fn doctor(opened: &Result<Project>, home: &Home) -> Checkup {
    let (mut findings, mut fences, daemon) = (Findings::default(), None, readiness(home, None));
    findings.check("config", |findings| {
        let project = opened.as_ref().map_err(Clone::clone)?;
        let is_refused = !findings.check("sandbox", |_| confinement::check(project));
        findings.check("sandbox", |_| {
            fences::fences(project, is_refused).map(|own| fences = Some(own))
        });
        config(project, findings)?;
        findings.check("agent", |_| agent(project));
        findings.check("gates", |_| gates(project));
        findings.check("disk", |_| crate::workspace::check_room(project));
        findings.check("disk", |_| crate::workspace::check_unmoved(project));
        let is_reachable = findings.check("forge", |findings| forge(project, findings));
        findings.check("hosts", |findings| hosts::check(project, findings));
        if is_reachable {
            findings.check("queue", |findings| queue::check(project, findings));
        }
        Ok(())
    });
    for problem in &daemon.problems {
        findings.add(
            "daemon",
            Finding::error(problem)
                .with_hint("mend that, or set TOWPATH_HOME to a folder of your own"),
            None,
        );
    }
    Checkup { findings: findings.0, fences, daemon }
}

fn config(project: &Project, findings: &mut Findings) -> Result<()> {
    for warning in project.warnings() {
        findings.add(
            "config",
            Finding::warning(warning).with_hint(format!("correct or remove it in {FILE}")),
            None,
        );
    }
    project.check_enabled()?;
    if project.unpinned().next().is_some() {
        let summary =
            format!("{LOCK_FILE} does not pin the rules, so clones may run different ones");
        findings.add(
            "config",
            Finding::warning(summary).with_hint("pin this binary's, as `towpath setup` does"),
            Some(Remedy::Pin),
        );
    }
    Ok(())
}

fn agent(project: &Project) -> Result<()> {
    let fallback: Option<String> = project.get("dev.afk.fallback_runner");
    for runner in [project.get("dev.afk.default_runner")].into_iter().chain(fallback) {
        Agent::plain(project, &runner)?.program()?;
    }
    check_prices(project)
}

/// By the trunk as it was last fetched.
fn gates(project: &Project) -> Result<()> {
    project.repository().git_version()?;
    crate::coordinator::insist_on_checks(
        project,
        &Gates::configured(project)?,
        &likely_trunk(project)?.1,
    )
}

fn forge(project: &Project, findings: &mut Findings) -> Result<()> {
    for found in foresee(project)?.1 {
        let fix = format!("change that on the forge, or in {FILE}");
        findings.add("forge", Finding::new(found.severity, found.message).with_hint(fix), None);
    }
    let labels = missing_labels(project, false)?;
    if !labels.is_empty() {
        let summary = format!("the tracker lacks the labels {}", labels.join(", "));
        findings.add(
            "forge",
            Finding::warning(summary).with_hint("make them"),
            Some(Remedy::MakeLabels),
        );
    }
    Ok(())
}

impl Remedy {
    pub fn apply(&self, project: &Project) -> Result<()> {
        match self {
            Self::Pin => {
                let (_turn, _store) = (project.turn_to_edit()?, project.hold_store()?);
                project.write_pins(&project.lock_with_embedded(), &project.source.config)
            }
            Self::MakeLabels => missing_labels(project, true).map(drop),
            Self::Rewire => SetupPlan::rewire(project, &[], &hosts::Keeping)?.apply(project),
            Self::RestoreTickets => queue::restore(project),
        }
    }
}
