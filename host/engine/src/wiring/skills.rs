//! The files of every enabled skill pack.

use std::collections::BTreeMap;

use towpath_registry::{Point, check_name, is_within_checkout};
use towpath_runtime::contract::skills::Repository;

use crate::{Error, Project, Result};

/// By path, which starts with the skill's name.
pub(crate) fn render(
    project: &Project,
    repository: Option<&Repository>,
) -> Result<BTreeMap<String, Vec<u8>>> {
    let (mut all, mut owners) = (BTreeMap::new(), BTreeMap::new());
    for package in project.slots(Point::Skills)? {
        let pack = &package.manifest.name;
        for file in project.runtime.skills(package)?.render(repository)? {
            let skill = file.path.split_once('/').map(|(skill, _)| skill);
            let Some(skill) =
                skill.filter(|skill| check_name(skill).is_ok() && is_within_checkout(&file.path))
            else {
                return Err(Error::fault(format!(
                    "plugin `{pack}` has a file `{:.200}`, which is in no skill's folder",
                    file.path
                )));
            };
            if let Some(other) =
                owners.insert(skill.to_owned(), pack).filter(|other| *other != pack)
            {
                return Err(Error::usage(format!(
                    "plugins `{other}` and `{pack}` both have a skill `{skill}`"
                ))
                .with_hint("list the packs that you want in `plugins.dev.skills`"));
            }
            all.insert(file.path, file.contents);
        }
    }
    match owners.iter().find(|(skill, _)| !all.contains_key(&format!("{skill}/SKILL.md"))) {
        Some((skill, pack)) => {
            Err(Error::fault(format!("plugin `{pack}` has no SKILL.md for its skill `{skill}`")))
        }
        None => Ok(all),
    }
}

pub(super) fn describe(project: &Project, checks: Vec<String>) -> Repository {
    Repository {
        trunk: project.trunk_name(),
        tracker: project.get("dev.tracker"),
        landing: project.get("dev.landing"),
        runner: project.get("dev.afk.default_runner"),
        checks,
    }
}
