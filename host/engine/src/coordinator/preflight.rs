//! Finds what would fail every issue, before any is claimed.

use towpath_config::FILE;
use towpath_registry::Point;
use towpath_runtime::contract::pulls::Rules;
use towpath_runtime::contract::verdicts::{Finding, Severity};

use crate::agent::{Agent, check_prices, find_runner};
use crate::forge::Forge;
use crate::gates::Gates;
use crate::git::Trunk;
use crate::{Error, ErrorKind, Project, Result, Stop, confinement, workspace};

/// Returns the trunk's tip, and the forge's rules. `runners` are all that may be started.
///
/// A worker asks every gate for its checks before it starts an agent.
pub(crate) fn preflight(
    project: &Project,
    trunk: &Trunk<'_>,
    runners: &[String],
    stop: &Stop,
) -> Result<(String, Option<Rules>)> {
    if project.workspaces().starts_with(&project.repository().root) && !project.is_users_home() {
        return Err(Error::usage(
            "workspaces would lie inside the checkout, where tools would load its packages",
        )
        .with_hint("set TOWPATH_HOME to a folder outside it"));
    }
    confinement::check(project)?;
    workspace::check_room(project)?;
    workspace::check_unmoved(project)?;
    for pattern in workspace::unmatched_copies(project)? {
        tracing::warn!("`{pattern}` in `afk.copy` matches nothing");
    }
    for runner in runners {
        Agent::plain(project, runner)?.program()?;
    }
    check_prices(project)?;
    warn_of_unknown_runners(project);
    for package in project.slots(Point::Context)? {
        project.runtime.check(package)?;
    }
    // A guard that cannot load would deny every command of a round that is paid for.
    project.slots(Point::Guard)?;
    let gates = Gates::configured(project)?;
    gates.warn_of_idle_settings();
    project.repository().git_version()?;
    trunk.check()?;
    let (rules, findings) = foresee(project)?;
    let (errors, warnings): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|finding| finding.severity == Severity::Error);
    if !errors.is_empty() {
        let causes: Vec<String> = errors.into_iter().map(|finding| finding.message).collect();
        return Err(Error::environment(format!("nothing could land: {}", causes.join("; and "))));
    }
    warnings.iter().for_each(|finding| tracing::warn!("{}", finding.message));
    let tip = trunk.tip(stop)?;
    trunk.warn_of_stranded(&tip)?;
    if rules.is_some() && project.repository().signs() {
        project.repository().check_signing(&tip)?;
    }
    insist_on_checks(project, &gates, &tip)?;
    Ok((tip, rules))
}

pub(crate) fn insist_on_checks(project: &Project, gates: &Gates<'_>, tip: &str) -> Result<()> {
    if !gates.check_the_code(tip)? && !project.get::<bool>("dev.afk.allow_ungated") {
        return Err(Error::usage(format!("no gate checks the code on {}", project.trunk_name())).with_hint(format!(
            "list your test command in `plugins.dev.afk.backpressure` in {FILE}, or set `afk.allow_ungated: true`"
        )));
    }
    Ok(())
}

/// The forge's rules, and what it and the landing plugin say would stop a landing.
pub(crate) fn foresee(project: &Project) -> Result<(Option<Rules>, Vec<Finding>)> {
    // A tracker that is misspelt must not pass for one that is no forge.
    project.slot(Point::Tracker)?;
    let trunk = project.trunk_name();
    let rules = Forge::configured(project)?
        .map(|forge| forge.call(|forge| forge.rules_of(&trunk)))
        .transpose()
        .map_err(|error| match error.kind {
            ErrorKind::NotFound if error.hint.is_none() => error.with_hint(format!(
                "push {trunk} to origin, or name the trunk in `plugins.dev.trunk`"
            )),
            _ => error,
        })?;
    let mut findings = Vec::new();
    if let Some(rules) = &rules {
        for (severity, messages) in
            [(Severity::Error, &rules.problems), (Severity::Warning, &rules.warnings)]
        {
            findings.extend(messages.iter().map(|message| Finding {
                severity,
                file: None,
                line: None,
                message: message.clone(),
            }));
        }
    }
    // Its advice on how to merge is no help to an account that can do nothing.
    if rules.as_ref().is_some_and(|rules| !rules.problems.is_empty()) {
        return Ok((rules, findings));
    }
    let mut landing = project.runtime.landing(project.slot(Point::Landing)?)?;
    findings.extend(landing.foresee(rules.as_ref(), project.repository().signs())?);
    Ok((rules, findings))
}

/// The schema takes any name there, so a misspelt one would go unnoticed.
fn warn_of_unknown_runners(project: &Project) {
    let mut seen = std::collections::HashSet::new();
    for (path, _) in project.settings().configured() {
        let below = ["dev.afk.models.", "dev.afk.runners."]
            .iter()
            .find_map(|section| path.strip_prefix(section));
        let name =
            below.and_then(|below| below.split('.').next()).filter(|name| seen.insert(*name));
        if let (Some(Err(error)), Some(place)) =
            (name.map(|name| find_runner(project, name)), project.settings().place(path))
        {
            tracing::warn!("{place}: `plugins.{path}` has no effect: {error}");
        }
    }
}
