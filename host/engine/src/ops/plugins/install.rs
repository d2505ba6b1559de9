//! Install, update and sync. Each fetches and checks first, and writes only after the user's consent.

use std::path::Path;

use serde::Serialize;
use serde_json::json;
use towpath_registry::{Digest, Lock, Package, Point, Release, Request, Store};

use super::resolve::{Found, Resolver, pinned_market};
use super::{Watch, check_release};
use crate::project::{Source, slot_of};
use crate::{Error, ErrorKind, Project, Result};

/// A plugin or a bundle that is about to be installed.
#[derive(Debug, Serialize)]
pub struct Arrival {
    pub name: String,
    pub version: String,
    /// The version that was pinned before.
    pub replaces: Option<String>,
    pub description: String,
    /// Where the lock will say that it comes from, and the key that vouches for it.
    pub source: Option<String>,
    pub key: Option<String>,
    pub digest: Option<String>,
    /// As the lock has them.
    pub permissions: Vec<String>,
    /// All that it may do, in plain words.
    pub permissions_in_words: Vec<String>,
    /// What it asks beyond the version that the user approved, if it follows one.
    pub added_in_words: Option<Vec<String>>,
    /// Whether the version that was pinned before came from another key or place.
    pub changes_publisher: bool,
    /// The digest of what was fetched, by which it can be granted ahead.
    pub grant: String,
    /// Whether the user must be asked.
    pub needs_consent: bool,
    /// Settings that would put it to use, as `path: value`.
    pub to_use: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Install,
    Update,
    Sync,
}

/// Releases that have been fetched and checked. Nothing is written yet but compiled code.
pub struct Installation<'a> {
    project: &'a Project,
    mode: Mode,
    found: Vec<Found>,
    pub arrivals: Vec<Arrival>,
}

impl<'a> Installation<'a> {
    /// Of a project's folder or a file, seen from `here`; an OCI reference; or `[MARKET/]NAME[@VERSION]`.
    pub fn install(
        project: &'a Project,
        what: &str,
        here: &Path,
        watch: Watch<'_>,
    ) -> Result<Self> {
        project.lock.check_writable()?;
        Self::of(
            project,
            Mode::Install,
            vec![Resolver { project, watch }.typed(what, here)?],
            watch,
        )
    }

    /// Of the newest versions that the config accepts, for these names or for all.
    pub fn update(project: &'a Project, names: &[String], watch: Watch<'_>) -> Result<Self> {
        let (lock, resolver, mut found) =
            (project.lock_with_embedded(), Resolver { project, watch }, Vec::new());
        lock.check_writable()?;
        for name in
            if names.is_empty() { lock.pins.keys().cloned().collect() } else { names.to_vec() }
        {
            let pin = lock.pins.get(&name).ok_or_else(|| not_pinned(project, &name))?;
            if pinned_market(pin).is_none() && pin.source_hash.is_none() {
                tracing::warn!(
                    "`{name}` is not from a marketplace; to update it, install it again"
                );
                continue;
            }
            found.extend(resolver.newer(&name, pin)?);
        }
        Self::of(project, Mode::Update, found, watch)
    }

    /// Of each pin that the store lacks, or has a damaged copy of. If there is none, it asks no server.
    pub fn sync(project: &'a Project, watch: Watch<'_>) -> Result<Self> {
        let (resolver, mut found) = (Resolver { project, watch }, Vec::new());
        for (name, pin) in &project.lock.pins {
            match project.catalog.releases().find(|release| release.name == *name) {
                Some(release) if release.packages.iter().all(|package| package.bytes().is_ok()) => {
                    check_release(&project.runtime, release, watch)?
                }
                _ => match project.catalog.absent().iter().find(|(absent, _)| absent == name) {
                    Some((_, error)) if !error.is_mended_by_fetching() => return Err(error.into()),
                    _ => found.push(resolver.pinned(name, pin)?),
                },
            }
        }
        project.disagreements().iter().for_each(|problem| tracing::warn!("{}", problem.in_full()));
        Self::of(project, Mode::Sync, found, watch)
    }

    fn of(project: &'a Project, mode: Mode, found: Vec<Found>, watch: Watch<'_>) -> Result<Self> {
        let mut installation = Self { project, mode, found, arrivals: Vec::new() };
        let (outcome, _) = installation.outcome(project)?;
        if mode == Mode::Install && !outcome.settings().enables(&outcome.catalog.base().name) {
            tracing::warn!("no issue runs in this repository until `towpath setup` enables it");
        }
        for found in &installation.found {
            check_release(&outcome.runtime, &found.candidate.release, watch)?;
            installation.arrivals.push(installation.arrival(found, &outcome));
        }
        Ok(installation)
    }

    /// Takes these digests for the user's consent. It fails if any other needs it.
    pub fn grant(&mut self, digests: &[String]) -> Result<()> {
        let granted: Vec<String> =
            digests.iter().flat_map(|own| own.split_whitespace()).map(str::to_lowercase).collect();
        self.arrivals.iter_mut().for_each(|own| own.needs_consent &= !granted.contains(&own.grant));
        let lacking = self.arrivals.iter().filter(|own| own.needs_consent);
        let lacking: Vec<String> =
            lacking.map(|own| format!("{} {} ({})", own.name, own.version, own.grant)).collect();
        if lacking.is_empty() {
            return Ok(());
        }
        Err(Error::usage(format!("the lock pins what is not granted: {}", lacking.join(", ")))
            .with_hint("read what each may do with `towpath plugin show NAME` on your own machine, and then grant its digest"))
    }

    /// Stores each release and grants what it asks. Unless this is a sync, it then pins and enables it.
    pub fn apply(self) -> Result<Vec<Arrival>> {
        let (_turn, _store) = (self.project.turn_to_edit()?, self.project.hold_store()?);
        // Another install may have finished while the user was asked.
        let now = Project::from_source(self.project.source.again()?, self.project.embedded)?;
        let has_moved = |arrival: &&Arrival| {
            now.lock.pins.get(&arrival.name) != self.project.lock.pins.get(&arrival.name)
        };
        if let Some(arrival) =
            self.arrivals.iter().find(has_moved).filter(|_| self.mode == Mode::Update)
        {
            return Err(Error::usage(format!("the pin of `{}` changed meanwhile", arrival.name))
                .with_hint("run this again"));
        }
        let (outcome, lock) = self.outcome(&now)?;
        let store = Store::new(&now.source.home);
        let new: Vec<&Digest> = self
            .found
            .iter()
            .map(|found| &found.candidate.digest)
            .filter(|digest| !store.has(digest))
            .collect();
        let stored = self
            .found
            .iter()
            .try_for_each(|found| Ok(store.install(&found.candidate, &found.pin)?));
        stored
            .and_then(|()| now.write_pins(&lock, &outcome.source.config))
            .inspect_err(|_| new.iter().for_each(|digest| store.forget(digest)))?;
        Ok(self.arrivals)
    }

    /// The project and the lock as they would be. It fails if that project could not run.
    fn outcome(&self, project: &Project) -> Result<(Project, Lock)> {
        let (mut lock, mut config) = (project.lock.clone(), project.source.config.clone());
        if self.mode != Mode::Sync {
            lock = project.lock_with_embedded();
            lock.check_writable()?;
            for found in &self.found {
                lock.pins.insert(found.candidate.release.name.clone(), found.pin.clone());
                config = self.configure(project, config, found)?;
            }
        }
        let trials: Vec<Release> =
            self.found.iter().map(|found| found.candidate.release.clone()).collect();
        let outcome = Project::assemble(
            Source { config, ..project.source.clone() },
            project.embedded,
            trials,
        )?;
        for Release { name, version, .. } in self
            .found
            .iter()
            .map(|found| &found.candidate.release)
            .filter(|_| self.mode != Mode::Sync)
        {
            if let Some(wanted) =
                outcome.requirement(name)?.filter(|wanted| !wanted.matches(version))
            {
                return Err(Error::usage(format!(
                    "the config asks for `{name}` {wanted}, and this is {version}"
                ))
                .with_hint(format!("change `plugins.{name}.version`")));
            }
        }
        let is_whole = outcome.catalog.absent().is_empty() && project.bad_defaults.is_none();
        outcome.bad_defaults.clone().filter(|_| is_whole).map_or(Ok((outcome, lock)), Err)
    }

    fn configure(&self, project: &Project, mut config: String, found: &Found) -> Result<String> {
        let release = &found.candidate.release;
        let is_enabled = project.settings().enables(&release.name)
            || project.settings().strangers.iter().any(|(name, _)| *name == release.name);
        if self.mode == Mode::Install && !is_enabled {
            config =
                towpath_config::set(&config, &format!("{}.enabled", release.name), &json!(true))?;
        }
        if let Some(requirement) = &found.requirement {
            config = towpath_config::set(
                &config,
                &format!("{}.version", release.name),
                &json!(requirement),
            )?;
        }
        let old = project.catalog.releases().find(|old| old.name == release.name);
        // What an update had before is on a list, or off it, as the user chose.
        let before = old.filter(|_| self.mode == Mode::Update);
        let is_active = self.mode == Mode::Install
            || (before.is_some() && project.settings().enables(&release.name));
        for point in Point::ALL.into_iter().filter(|point| {
            is_active && project.has_own_list(*point) && release.name != project.catalog.base().name
        }) {
            let mut listed = project.names_in_slot(point);
            for gone in old.into_iter().flat_map(|old| leavers(old, release, point)) {
                if let Some(typed) =
                    listed.iter().find(|typed| point.calls(&gone.manifest.name, typed)).cloned()
                {
                    config = towpath_config::set_listed(
                        &config,
                        slot_of(point).0,
                        &listed,
                        &typed,
                        false,
                    )?;
                    listed.retain(|own| *own != typed);
                }
            }
            for package in release.packages.iter().filter(|package| package.points.contains(&point))
            {
                let name = &package.manifest.name;
                let was_there = before.is_some_and(|old| {
                    old.packages
                        .iter()
                        .any(|old| old.manifest.name == *name && old.points.contains(&point))
                });
                if !was_there && !project.uses(&release.name, name, point) {
                    config = towpath_config::set_listed(
                        &config,
                        slot_of(point).0,
                        &listed,
                        package.name_as(point),
                        true,
                    )?;
                    listed.push(package.name_as(point).to_owned());
                }
            }
        }
        Ok(config)
    }

    fn arrival(&self, Found { candidate, pin, .. }: &Found, outcome: &Project) -> Arrival {
        let (project, release) = (self.project, &candidate.release);
        let (request, old_pin) = (Request::of(release), project.lock.pins.get(&release.name));
        let (store, old) = (
            Store::new(&project.source.home),
            project.catalog.releases().find(|old| old.name == release.name),
        );
        // Approval follows a publisher, not a name.
        let approved = old.filter(|old| {
            old.digest.as_ref().and_then(|digest| store.publisher(digest)).as_deref()
                == Some(pin.publisher())
        });
        let added = approved.map(|old| {
            let dropped = leavers(old, release, Point::Gate)
                .map(|gate| format!("drop the gate {}", gate.name_as(Point::Gate)));
            request
                .beyond(&Request::of(old))
                .in_words()
                .into_iter()
                .chain(dropped)
                .collect::<Vec<_>>()
        });
        let is_embedded = pin.digest.is_none() && self.mode != Mode::Sync;
        let is_granted = is_embedded || store.open(&release.name, pin).is_ok();
        let idle = release
            .packages
            .iter()
            .flat_map(|package| package.points.iter().map(move |point| (package, *point)));
        let idle = idle.filter(|(package, point)| {
            !slot_of(*point).1 && !outcome.uses(&release.name, &package.manifest.name, *point)
        });
        let idle = idle
            .filter(|_| self.mode == Mode::Install && release.name != outcome.catalog.base().name);
        Arrival {
            name: release.name.clone(),
            version: release.version.to_string(),
            replaces: old_pin
                .filter(|_| self.mode != Mode::Sync)
                .map(|old| old.version.to_string()),
            description: release.description.clone(),
            source: pin.source.clone(),
            key: pin.key.clone(),
            digest: pin.digest.as_ref().map(ToString::to_string),
            permissions: request.tokens(),
            permissions_in_words: request.in_words(),
            grant: candidate.digest.to_string(),
            needs_consent: !is_granted && added.as_ref().is_none_or(|added| !added.is_empty()),
            changes_publisher: old_pin.is_some_and(|old| old.publisher() != pin.publisher()),
            added_in_words: added,
            to_use: idle
                .map(|(package, point)| {
                    format!("plugins.{}: {}", slot_of(point).0, package.name_as(point))
                })
                .collect(),
        }
    }
}

/// The plugins that filled a point in the old version, and do not in the new.
fn leavers<'a>(
    old: &'a Release,
    new: &'a Release,
    point: Point,
) -> impl Iterator<Item = &'a Package> {
    let stays = move |old: &Package| {
        new.packages
            .iter()
            .any(|new| new.manifest.name == old.manifest.name && new.points.contains(&point))
    };
    old.packages.iter().filter(move |old| old.points.contains(&point) && !stays(old))
}

pub(super) fn not_pinned(project: &Project, name: &str) -> Error {
    let is_member = |package: &&Package| package.manifest.name == name && package.section != name;
    match project.catalog.packages().find(is_member) {
        Some(member) => {
            Error::usage(format!("`{name}` is part of the bundle `{}`", member.section))
                .with_hint("name the bundle")
        }
        None => Error::new(ErrorKind::NotFound, format!("`{name}` is not pinned"))
            .with_hint("`towpath plugin list` shows what is"),
    }
}
