//! The plugins that a checkout can use.

use std::path::Path;

use serde::Serialize;
use serde_json::json;
use towpath_config::{FILE, Spec};
use towpath_registry::{
    Candidate, LOCK_FILE, Lock, Origin, Package, Point, Store, write_atomically,
};

use crate::{Error, ErrorKind, Project, Result};

#[derive(Debug, Serialize)]
pub struct PluginRow {
    pub name: String,
    pub version: String,
    /// The extension points that it implements.
    pub exports: Vec<Point>,
    /// The embedded bundle that it is part of, or `installed`.
    pub source: String,
    pub enabled: bool,
    pub description: String,
}

#[derive(Debug, Serialize)]
pub struct PluginDetail {
    #[serde(flatten)]
    pub row: PluginRow,
    pub digest: String,
    /// What it may do, in plain words.
    pub permissions: Vec<String>,
    /// The settings that it may read, by dotted path below `plugins`.
    pub settings: std::collections::BTreeMap<String, Spec>,
}

pub fn list_plugins(project: &Project) -> Vec<PluginRow> {
    project.catalog.packages().iter().map(|package| detail(project, package).row).collect()
}

/// A plugin by its own name, or by the one that config gives it.
pub fn show_plugin(project: &Project, name: &str) -> Result<PluginDetail> {
    let (wanted, mut packages) = (name.trim().to_lowercase(), project.catalog.packages().iter());
    let by_name = packages.clone().find(|package| package.manifest.name == wanted);
    let package = by_name.or_else(|| {
        packages
            .find(|package| package.points.iter().any(|point| package.name_as(*point) == wanted))
    });
    let unknown = || {
        Error::new(ErrorKind::NotFound, format!("there is no plugin `{name}`"))
            .with_hint("`towpath plugin list` shows them all")
    };
    Ok(detail(project, package.ok_or_else(unknown)?))
}

fn detail(project: &Project, package: &Package) -> PluginDetail {
    let manifest = &package.manifest;
    let row = PluginRow {
        name: manifest.name.clone(),
        version: manifest.version.to_string(),
        exports: package.points.clone(),
        source: match package.origin {
            Origin::Embedded(_) => project.catalog.bundle.name.clone(),
            Origin::Stored(_) => "installed".into(),
        },
        enabled: project.catalog.is_enabled(package, project.settings()),
        description: manifest.description.clone(),
    };
    PluginDetail {
        row,
        digest: package.digest.to_string(),
        permissions: package.permissions.describe(),
        settings: manifest.settings.clone(),
    }
}

/// A component that has been checked, and waits for the user's consent.
pub struct Installation<'a> {
    project: &'a Project,
    candidate: Candidate,
    config: String,
    /// What the user is asked to agree to.
    pub plugin: PluginDetail,
}

impl<'a> Installation<'a> {
    /// Reads and checks a component. Nothing is written but compiled code.
    pub fn plan(project: &'a Project, file: &Path) -> Result<Self> {
        let candidate = Candidate::read(file, project.get("dev.limits.component_bytes"))?;
        let package = &candidate.package;
        project.catalog.check_name(package)?;
        project.runtime.check(package)?;
        let mut config = towpath_config::set(
            &project.source.config,
            &format!("{}.enabled", package.manifest.name),
            &json!(true),
        )?;
        // A list that the user wrote replaces the default, so the plugin would not run unless it is on it.
        for (point, path) in [(Point::Gate, "dev.gates"), (Point::Context, "dev.context")] {
            let (mut listed, name) =
                (project.get::<Vec<String>>(path), package.name_as(point).to_owned());
            let is_listed = listed.contains(&name) || listed.contains(&package.manifest.name);
            if package.points.contains(&point)
                && project.settings().place(path).is_some()
                && !is_listed
            {
                listed.push(name);
                config = towpath_config::set(&config, path, &json!(listed))?;
            }
        }
        Ok(Self { project, plugin: detail(project, package), candidate, config })
    }

    /// Stores it, grants what it asks, pins it and enables it.
    pub fn apply(mut self) -> Result<PluginDetail> {
        let source = &self.project.source;
        let mut lock = Lock::parse(&source.lock)?;
        lock.pin(Store::new(&source.home).install(&self.candidate)?);
        write_atomically(&source.repository.root.join(LOCK_FILE), lock.render().as_bytes())?;
        write_atomically(&source.repository.root.join(FILE), self.config.as_bytes())?;
        self.plugin.row.enabled = true;
        Ok(self.plugin)
    }
}
