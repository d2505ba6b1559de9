//! Finds what would fail every issue, before any is claimed.

use towpath_config::FILE;
use towpath_registry::Point;

use crate::gates::Gates;
use crate::git::Trunk;
use crate::worker::Agent;
use crate::{Error, Project, Result, Stop, workspace};

/// Returns the trunk's tip. A worker asks every gate for its checks before it starts an agent.
pub(crate) fn preflight(
    project: &Project,
    trunk: &Trunk<'_>,
    runner: &str,
    stop: &Stop,
) -> Result<String> {
    let sandbox: String = project.get("dev.afk.sandbox");
    if matches!(sandbox.as_str(), "docker" | "podman") {
        return Err(Error::usage(format!(
            "`afk.sandbox` asks for {sandbox}, and this towpath cannot confine agents"
        ))
        .with_hint("set it to `none` to run them unconfined"));
    }
    if project.workspaces().starts_with(&project.repository().root) && !is_users_home(project) {
        return Err(Error::usage(
            "workspaces would lie inside the checkout, where tools would load its packages",
        )
        .with_hint("set TOWPATH_HOME to a folder outside it"));
    }
    for pattern in workspace::unmatched_copies(project)? {
        tracing::warn!("`{pattern}` in `afk.copy` matches nothing");
    }
    Agent::new(project, runner)?.check_installed(project, runner)?;
    for package in project.slots(Point::Context)?.into_iter().chain([project.slot(Point::Landing)?])
    {
        project.runtime.check(package)?;
    }
    let gates = Gates::configured(project)?;
    gates.warn_of_idle_settings();
    project.repository().git_version()?;
    trunk.check()?;
    let tip = trunk.tip(stop)?;
    if !gates.check_the_code(&tip)? && !project.get::<bool>("dev.afk.allow_ungated") {
        return Err(Error::usage(format!("no gate checks the code on {}", trunk.name)).with_hint(format!(
            "list your test command in `plugins.dev.afk.backpressure` in {FILE}, or set `afk.allow_ungated: true`"
        )));
    }
    Ok(tip)
}

/// A repository of dotfiles holds every folder that the user has.
fn is_users_home(project: &Project) -> bool {
    std::env::home_dir().is_some_and(|home| home == project.repository().root)
}
