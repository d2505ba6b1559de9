//! What the setup plugins are told of a repository.

use towpath_runtime::contract::setup::Survey;

use crate::gates::Gates;
use crate::{Error, Project, Result};

pub(super) fn survey(project: &Project, hosts: Vec<String>) -> Result<Survey> {
    let repository = project.repository();
    let (trunk, commit) = likely_trunk(project)?;
    let ignored = repository
        .git(&[
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
            "--",
            ":(glob)*",
        ])
        .printed()?
        .checked()?;
    let files =
        fs_err::read_dir(&repository.root)?.flatten().filter(|entry| entry.path().is_file());
    Ok(Survey {
        configured: configured(project),
        checks: Gates::configured(project)?.checks(&commit)?,
        ignored: ignored
            .records()
            .map(|name| String::from_utf8_lossy(name).into_owned())
            .filter(|name| !name.contains('/'))
            .collect(),
        files: files.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect(),
        tracker: project.get("dev.tracker"),
        runner: project.get("dev.afk.default_runner"),
        hosts,
        trunk,
        commit,
    })
}

/// The settings that the user has, by their own hand or from a bundle that they installed.
fn configured(project: &Project) -> Vec<String> {
    let (settings, base) = (project.settings(), project.catalog.base().bundle.as_ref());
    let is_ours = |path: &&str| {
        settings.place(path).is_none()
            && base.is_some_and(|base| base.defaults.get(*path) == settings.chosen(path))
    };
    settings.chosen_paths().filter(|path| !is_ours(path)).map(str::to_owned).collect()
}

/// The configured trunk; else origin's default branch, a usual name, or the branch that is checked out.
pub(in crate::ops) fn likely_trunk(project: &Project) -> Result<(String, String)> {
    let repository = project.repository();
    let target = |name: &str, prefix: &str| -> Result<Option<String>> {
        let found = repository.git(&["symbolic-ref", "--quiet", name]).printed()?.text();
        Ok(found.strip_prefix(prefix).map(str::to_owned))
    };
    let names = if ["dev.trunk", "dev.lock.branch"]
        .iter()
        .any(|path| project.settings().place(path).is_some())
    {
        vec![Some(project.trunk_name())]
    } else {
        let origins = target("refs/remotes/origin/HEAD", "refs/remotes/origin/")?;
        vec![
            origins,
            Some(project.trunk_name()),
            Some("master".into()),
            target("HEAD", "refs/heads/")?,
        ]
    };
    for name in names.into_iter().flatten() {
        for place in ["refs/remotes/origin", "refs/heads"] {
            if let Some(commit) = repository.commit(&format!("{place}/{name}"))? {
                return Ok((name, commit));
            }
        }
    }
    Err(Error::usage(format!("there is no commit on `{}`", project.trunk_name()))
        .with_hint("make a first commit, or set `plugins.dev.trunk`"))
}
