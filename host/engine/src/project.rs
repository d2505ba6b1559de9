//! One repository, with its config and plugins as they were when the command began.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use towpath_config::{Document, FILE, Schema, Settings};
use towpath_registry::{Catalog, Embedded, Home, LOCK_FILE, Lock, Origin, Package, Point, Store};
use towpath_runtime::{Limits, Objects, Runtime, Surroundings};

use crate::git::Repository;
use crate::key::{key, short_hash, slug};
use crate::{Error, Result};

const DEFAULT_CONFIG_BYTES: u64 = 1 << 20;

/// All that was read from the primary checkout. A run hands it to its workers, so that they apply
/// the same rules even if the user switches branch meanwhile.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Source {
    pub repository: Repository,
    pub home: Home,
    pub config: String,
    pub lock: String,
    /// Whether variables such as `RED_AFK_RUNNER` override the config.
    pub reads_variables: bool,
}

/// A repository that towpath can work on.
pub struct Project {
    pub(crate) source: Source,
    pub(crate) embedded: Embedded,
    pub(crate) catalog: Catalog,
    pub(crate) runtime: Runtime,
    schema: Schema,
}

impl Project {
    /// Opens the repository that holds `folder`, whether or not it has enabled towpath.
    pub fn open(folder: &Path, home: Home, embedded: Embedded) -> Result<Self> {
        Self::read(folder, home, embedded, true)
    }

    /// As [`Self::open`], but no variable overrides the config.
    pub fn open_unswayed(folder: &Path, home: Home, embedded: Embedded) -> Result<Self> {
        Self::read(folder, home, embedded, false)
    }

    fn read(folder: &Path, home: Home, embedded: Embedded, reads_variables: bool) -> Result<Self> {
        let repository = Repository::discover(folder)?;
        let read = |name: &str, limit: u64| read_start(&repository.root.join(name), limit);
        let lock = text(read(LOCK_FILE, u64::from(u32::MAX))?, LOCK_FILE)?;
        let mut config = read(FILE, DEFAULT_CONFIG_BYTES)?;
        if config.len() as u64 > DEFAULT_CONFIG_BYTES {
            let limit = raised_limit(&config).unwrap_or(DEFAULT_CONFIG_BYTES);
            config = read(FILE, limit)?;
            if config.len() as u64 > limit {
                return Err(Error::usage(format!("{FILE} is larger than {limit} bytes"))
                    .with_hint(
                        "raise `plugins.dev.limits.config_bytes` near the top of the file",
                    ));
            }
        }
        Self::from_source(
            Source { config: text(config, FILE)?, lock, repository, home, reads_variables },
            embedded,
        )
    }

    pub(crate) fn from_source(source: Source, embedded: Embedded) -> Result<Self> {
        let catalog =
            Catalog::new(embedded, &Lock::parse(&source.lock)?, &Store::new(&source.home))?;
        let schema = catalog.schema(host_schema());
        let document = Document::parse(&source.config)?;
        let settings = Settings::resolve(&document, &schema, &catalog.bundle.defaults, |name| {
            std::env::var(name).ok().filter(|_| source.reads_variables)
        })?;
        let limit = |name: &str| settings.get::<u64>(&format!("dev.limits.{name}"));
        let limits = Limits {
            memory: usize::try_from(limit("plugin_memory_mb") << 20).unwrap_or(usize::MAX),
            cpu: Duration::from_secs(limit("plugin_cpu_s")),
            wait: Duration::from_secs(limit("plugin_wait_s")),
        };
        let runtime = Runtime::new(Surroundings {
            root: source.repository.root.clone(),
            objects: Objects::at(source.repository.git_dir.join("objects")),
            settings,
            compiled: source.home.compiled(),
            limits,
        });
        Ok(Self { source, embedded, catalog, runtime, schema })
    }

    /// Refuses a repository that has not opted in, or whose pins cannot be met.
    pub fn enabled(mut self) -> Result<Self> {
        let settings = &self.runtime.surroundings().settings;
        if !settings.get::<bool>("dev.enabled") {
            return Err(Error::usage("towpath is not enabled in this repository").with_hint(
                format!("run `towpath setup`, or set `plugins.dev.enabled: true` in {FILE}"),
            ));
        }
        if let Some(absent) = self.catalog.take_absent(settings) {
            return Err(absent.into());
        }
        let installed =
            self.installed().map(|package| (&package.manifest.name, &package.manifest.version));
        for (name, version) in
            installed.chain([(&self.catalog.bundle.name, &self.catalog.bundle.version)])
        {
            let path = format!("{name}.version");
            let (Some(place), wanted) = (self.settings().place(&path), self.get::<String>(&path))
            else {
                continue;
            };
            let requirement = semver::VersionReq::parse(&wanted).map_err(|error| {
                Error::usage(format!("{place}: `{wanted}` is not a version requirement: {error}"))
            })?;
            if !requirement.matches(version) {
                return Err(Error::usage(format!(
                    "{place}: `{name}` must be {wanted}, and this is {version}"
                ))
                .with_hint("install a version that fits, or change the requirement"));
            }
        }
        Ok(self)
    }

    /// The config's keys that have no effect, each with its place and the reason.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<String> =
            self.settings().warnings.iter().map(ToString::to_string).collect();
        let sandbox: String = self.get("dev.afk.sandbox");
        if let Some(place) = self.settings().place("dev.afk.sandbox").filter(|_| sandbox != "none")
        {
            warnings.push(format!("{place}: `plugins.dev.afk.sandbox: {sandbox}` is not honoured: agents are not confined"));
        }
        warnings
    }

    /// Every key that the host and the plugins know.
    pub fn schema(&self) -> &Schema {
        &self.schema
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

    /// The plugin that a setting chooses for a slot.
    pub(crate) fn slot(&self, point: Point, path: &str) -> Result<&Package> {
        self.named(point, path, &self.get::<String>(path))
    }

    /// The plugins that a setting lists, or else the defaults and each enabled, installed one.
    pub(crate) fn slots(&self, point: Point, path: &str) -> Result<Vec<&Package>> {
        let names: Vec<String> = self.get(path);
        let mut packages =
            names.iter().map(|name| self.named(point, path, name)).collect::<Result<Vec<_>>>()?;
        if self.settings().place(path).is_none() {
            packages.extend(self.installed().filter(|package| package.points.contains(&point)));
        }
        Ok(packages)
    }

    fn named(&self, point: Point, path: &str, name: &str) -> Result<&Package> {
        self.catalog.find(point, name, self.settings()).map_err(|error| {
            match self.settings().place(path) {
                Some(place) => Error::from(error).during(place),
                None => error.into(),
            }
        })
    }

    /// The plugins that the user installed and enabled.
    pub(crate) fn installed(&self) -> impl Iterator<Item = &Package> {
        self.catalog.packages().iter().filter(|package| {
            matches!(package.origin, Origin::Stored(_))
                && self.catalog.is_enabled(package, self.settings())
        })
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

    /// Holds the prompt of an issue's last round.
    pub(crate) fn prompt_file(&self, id: &str) -> PathBuf {
        self.issue_folder(id).join("prompt")
    }

    /// Holds this repository's workspaces.
    pub(crate) fn workspaces(&self) -> PathBuf {
        let repository = self.repository();
        let hash = short_hash(repository.git_dir.as_os_str().as_encoded_bytes());
        self.source.home.workspaces().join(format!("{}-{hash}", slug(&repository.name())))
    }
}

fn host_schema() -> Schema {
    toml::from_str(include_str!("settings.toml")).expect("settings.toml is a schema")
}

/// The limit that the start of an oversized config sets for itself.
fn raised_limit(start: &[u8]) -> Option<u64> {
    let whole_lines = &start[..start.iter().rposition(|byte| *byte == b'\n')?];
    let document = Document::parse(str::from_utf8(whole_lines).ok()?).ok()?;
    let settings =
        Settings::resolve(&document, &host_schema(), &Default::default(), |_| None).ok()?;
    Some(settings.get("dev.limits.config_bytes"))
}

/// One byte more than `limit` at most. A missing file is empty.
fn read_start(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match fs_err::File::open(path) {
        Ok(file) => _ = file.take(limit + 1).read_to_end(&mut bytes)?,
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
        Err(error) => return Err(error.into()),
    }
    Ok(bytes)
}

fn text(bytes: Vec<u8>, name: &str) -> Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.iter().filter(|byte| **byte == b'\n').count() + 1;
        Error::usage(format!("{name}:{line}: not UTF-8 text")).with_hint("save the file as UTF-8")
    })
}
