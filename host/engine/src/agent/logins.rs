//! Keeps an agent from the folders in which other agents have their logins.

use std::collections::BTreeSet;
use std::path::PathBuf;

use towpath_registry::Point;
use towpath_supervisor::{Flow, Launch};

use super::find_runner;
use crate::{Project, Result};

/// The folders of the other runners that are on this machine, less any that this one needs.
pub(crate) fn foreign_folders(project: &Project, runner: &str) -> Result<Vec<PathBuf>> {
    let Some(home) =
        std::env::home_dir().filter(|_| project.get::<String>("dev.afk.sandbox") != "none")
    else {
        return Ok(Vec::new());
    };
    let place = |folder: &String| home.join(folder.trim_start_matches("~/")).canonicalize().ok();
    let (package, name) = find_runner(project, runner)?;
    let granted: Vec<String> = project.get(&format!("dev.afk.runners.{name}.folders"));
    let own: Vec<PathBuf> =
        package.permissions.launch.folders.iter().chain(&granted).filter_map(place).collect();
    let workspaces = project.workspaces();
    let in_use = [&project.repository().git_dir, &workspaces];
    let is_needed =
        |folder: &PathBuf| own.iter().chain(in_use).any(|needed| needed.starts_with(folder));
    let runners =
        project.catalog.packages().filter(|package| package.points.contains(&Point::Runner));
    let all: BTreeSet<PathBuf> =
        runners.flat_map(|runner| &runner.permissions.launch.folders).filter_map(place).collect();
    let foreign: Vec<&PathBuf> = all.iter().filter(|folder| !is_needed(folder)).collect();
    let is_outermost = |folder: &&&PathBuf| {
        !foreign.iter().any(|other| other != *folder && folder.starts_with(other))
    };
    Ok(foreign.iter().filter(is_outermost).map(|folder| (*folder).clone()).collect())
}

/// Whether this machine lets those be hidden. If there are some and it does not, the user is told.
pub(crate) fn can_hide_logins(project: &Project, runners: &[String]) -> Result<bool> {
    for runner in runners {
        let hidden = foreign_folders(project, runner)?;
        let Some(first) = hidden.first().cloned() else { continue };
        let argv = vec!["/bin/sh".into(), "-c".into(), "".into()];
        let trial = Launch { argv, folder: "/".into(), hidden, is_tidy: true, ..Launch::default() };
        let can_hide = towpath_supervisor::run(&trial, |_, _| Flow::Continue).is_ok();
        if !can_hide {
            tracing::warn!(
                "`{runner}` can read {}, which is another agent's, as this machine allows no mount namespace; `afk.sandbox: none` accepts that",
                first.display()
            );
        }
        return Ok(can_hide);
    }
    Ok(false)
}
