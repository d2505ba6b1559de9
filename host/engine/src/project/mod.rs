//! One repository, with its config and plugins as they were when the command began.

mod pins;
mod slots;
mod source;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use serde::de::DeserializeOwned;
use towpath_config::{Document, FILE, Schema, Settings};
use towpath_registry::{Catalog, Embedded, Home, Lock, Place, Release, Store};
use towpath_runtime::{Limits, Objects, Runtime, Surroundings};
use towpath_supervisor::daemon::{Client, Folder, Hosting};

pub(crate) use self::pins::{defaults_of, store_lock};
pub(crate) use self::slots::slot_of;
pub(crate) use self::source::{Source, read_config, read_lock};
use crate::gates::StartedGates;
use crate::git::Repository;
use crate::key::key;
use crate::lifecycle::Audience;
use crate::patience::Patience;
use crate::{Error, Result};

/// A repository that towpath can work on.
pub struct Project {
    pub(crate) source: Source,
    pub(crate) embedded: Embedded,
    pub(crate) lock: Lock,
    pub(crate) catalog: Catalog,
    pub(crate) runtime: Runtime,
    pub(crate) started_gates: StartedGates,
    pub(crate) patience: Patience,
    pub(crate) audience: OnceLock<Audience>,
    is_shared: OnceLock<bool>,
    /// It stops a run, and not the commands that would remove the bundle at fault.
    pub(crate) bad_defaults: Option<Error>,
}

impl Project {
    /// Opens the repository that holds `folder`, whether or not it has enabled towpath.
    pub fn open(folder: &Path, home: Home, embedded: Embedded) -> Result<Self> {
        Self::from_source(Source::read(Repository::discover(folder)?, home, true)?, embedded)
    }

    /// As [`Self::open`], but no variable overrides the config.
    pub fn open_unswayed(folder: &Path, home: Home, embedded: Embedded) -> Result<Self> {
        Self::from_source(Source::read(Repository::discover(folder)?, home, false)?, embedded)
    }

    /// As [`Self::open`], and quicker, but it knows neither origin nor the rest of git's config. None outside a repository.
    pub fn open_without_git(folder: &Path, home: Home, embedded: Embedded) -> Result<Option<Self>> {
        let repository = folder.ancestors().find_map(Repository::of_worktree);
        let open = |repository| Self::from_source(Source::read(repository, home, true)?, embedded);
        repository.map(open).transpose()
    }

    /// The embedded bundles with their defaults, for what needs no repository. What it keeps goes in the user's cache.
    pub(crate) fn of_no_repository(home: Home, embedded: Embedded) -> Result<Self> {
        let (repository, (config, lock)) =
            (Repository::at(Path::new("/"), home.elsewhere()), Default::default());
        Self::from_source(
            Source { repository, home, config, lock, reads_variables: false },
            embedded,
        )
    }

    pub(crate) fn from_source(source: Source, embedded: Embedded) -> Result<Self> {
        Self::assemble(source, embedded, Vec::new())
    }

    /// The project as it would be with `trials` installed and pinned.
    pub(crate) fn assemble(
        source: Source,
        embedded: Embedded,
        trials: Vec<Release>,
    ) -> Result<Self> {
        let lock = Lock::parse(&source.lock)?;
        let catalog = Catalog::new(embedded, &lock, &Store::new(&source.home), trials)?;
        let (schema, document) = (catalog.schema(host_schema()), Document::parse(&source.config)?);
        let mut settings = Settings::resolve(&document, &schema, |name| {
            std::env::var(name).ok().filter(|_| source.reads_variables)
        })?;
        let place = source.repository.origin().and_then(|origin| Place::parse(&origin));
        let bad_defaults = pins::add_defaults(
            &mut settings,
            &catalog,
            &schema,
            (&source.repository.root, place.as_ref()),
        )
        .err();
        let runtime = new_runtime(Some(&source.repository), &source.home, settings);
        let (started_gates, patience, audience, is_shared) = Default::default();
        Ok(Self {
            source,
            embedded,
            lock,
            catalog,
            runtime,
            started_gates,
            patience,
            audience,
            is_shared,
            bad_defaults,
        })
    }

    /// Refuses a repository that has not opted in, or whose pins cannot be met.
    pub fn enabled(self) -> Result<Self> {
        self.check_enabled().map(|()| self)
    }

    /// As [`Self::enabled`].
    pub fn check_enabled(&self) -> Result<()> {
        if !self.settings().enables(&self.catalog.base().name) {
            return Err(Error::usage("towpath is not enabled in this repository").with_hint(
                format!("run `towpath setup`, or set `plugins.dev.enabled: true` in {FILE}"),
            ));
        }
        self.check_pins()
    }

    /// The config's keys that have no effect, each with its place and the reason.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<String> =
            self.settings().warnings.iter().map(ToString::to_string).collect();
        warnings.extend(self.idle_policies());
        warnings
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.runtime.surroundings().settings
    }

    pub(crate) fn get<T: DeserializeOwned + Default>(&self, path: &str) -> T {
        self.settings().get(path)
    }

    pub(crate) fn seconds(&self, path: &str) -> Duration {
        Duration::from_secs(self.get(path))
    }

    pub(crate) fn repository(&self) -> &Repository {
        &self.source.repository
    }

    pub(crate) fn objects(&self) -> &Objects {
        &self.runtime.surroundings().objects
    }

    /// The branch that work starts from and lands on.
    pub(crate) fn trunk_name(&self) -> String {
        self.get::<Option<String>>("dev.lock.branch").unwrap_or_else(|| self.get("dev.trunk"))
    }

    /// A repository of dotfiles holds every folder that the user has.
    pub(crate) fn is_users_home(&self) -> bool {
        std::env::home_dir().is_some_and(|home| home == self.repository().root)
    }

    /// Whether its config or its lock has been edited since, or a pin that it lacked may have come.
    pub fn is_outdated(&self) -> bool {
        let is_same =
            |now: Source| (&now.config, &now.lock) == (&self.source.config, &self.source.lock);
        !self.source.again().is_ok_and(is_same) || !self.catalog.absent().is_empty()
    }

    /// What the daemon knows it by.
    pub fn label(&self) -> String {
        self.repository().root.to_string_lossy().into_owned()
    }

    pub(crate) fn daemon(&self, hosting: Hosting) -> Client {
        Client::new(Folder(self.source.home.daemon()), hosting)
    }

    /// Holds the ledger, logs and locks, where `git clean` does not reach.
    pub(crate) fn state_folder(&self) -> PathBuf {
        self.repository().git_dir.join("towpath")
    }

    /// Holds one issue's log, prompts and locks.
    pub(crate) fn issue_folder(&self, id: &str) -> PathBuf {
        self.state_folder().join("issues").join(key(id))
    }

    /// Holds the output of all that ran for an issue.
    pub(crate) fn log_file(&self, id: &str) -> PathBuf {
        self.issue_folder(id).join("log")
    }

    /// Holds the prompt of the round that has this number in the ledger.
    pub(crate) fn prompt_file(&self, id: &str, round: i64) -> PathBuf {
        self.issue_folder(id).join(format!("prompt-{round}"))
    }

    /// Holds this repository's workspaces.
    pub(crate) fn workspaces(&self) -> PathBuf {
        crate::workspace::workspaces(self)
    }
}

pub(crate) fn host_schema() -> Schema {
    toml::from_str(include_str!("../settings.toml")).expect("settings.toml is a schema")
}

/// With no repository, plugins can be checked and not run.
pub(crate) fn new_runtime(
    repository: Option<&Repository>,
    home: &Home,
    settings: Settings,
) -> Runtime {
    let limit = |name: &str| settings.get::<u64>(&format!("dev.limits.{name}"));
    let limits = Limits {
        memory: usize::try_from(limit("plugin_memory_mb") << 20).unwrap_or(usize::MAX),
        cpu: Duration::from_secs(limit("plugin_cpu_s")),
        guard_cpu: Duration::from_secs(limit("guard_cpu_s")),
        wait: Duration::from_secs(limit("plugin_wait_s")),
        request: Duration::from_secs(limit("request_s")),
        github_reserve_percent: settings.get("dev.github.reserve_percent"),
        github_write_gap_ms: settings.get("dev.github.write_gap_ms"),
    };
    let (root, git_dir) =
        repository.map(|own| (own.root.clone(), own.git_dir.clone())).unwrap_or_default();
    Runtime::new(Surroundings {
        root,
        objects: Objects::at(git_dir.join("objects")),
        databases: git_dir.join("towpath/sql-v1"),
        settings,
        home: home.clone(),
        remote: repository.map(|own| Box::new(own.clone()) as _),
        clients: Default::default(),
        limits,
        transcript: Default::default(),
    })
}
