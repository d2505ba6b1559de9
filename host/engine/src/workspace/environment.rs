//! The variables that reach a workspace. Nothing is inherited unless it is listed.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use towpath_config::path_matches;
use towpath_registry::{Package, Point};
use towpath_runtime::contract::runner::{Value, Variable};
use towpath_runtime::variable_matches;

use crate::Project;
use crate::secrets::Secrets;

/// What any program needs: who and where the user is, their language, and how to reach the network.
const INHERITED: [&str; 31] = [
    "ALL_PROXY",
    "CURL_CA_BUNDLE",
    "GIT_AUTHOR_EMAIL",
    "GIT_AUTHOR_NAME",
    "GIT_COMMITTER_EMAIL",
    "GIT_COMMITTER_NAME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_CONFIG_SYSTEM",
    "GIT_EXEC_PATH",
    "HOME",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "LANG",
    "LC_*",
    "LOGNAME",
    "NO_PROXY",
    "PATH",
    "SHELL",
    "SSL_CERT_*",
    "TMPDIR",
    "TZ",
    "USER",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "all_proxy",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

#[derive(Clone, Default)]
pub(crate) struct Environment(pub BTreeMap<OsString, OsString>);

impl Environment {
    /// For everything that runs in the workspace at `path`.
    pub(super) fn new(
        project: &Project,
        id: &str,
        (path, temporary): (&Path, &Path),
        slot: u32,
    ) -> Self {
        let mut environment = Self::inherited(project);
        let own = [
            ("PWD", path.into()),
            ("TMPDIR", temporary.into()),
            ("RED_AFK_ISSUE", id.into()),
            ("RED_AFK_SLOT", slot.to_string().into()),
            ("RED_AFK_WORKSPACE", path.into()),
            // If `.git` is deleted, git must not go looking for a repository further up.
            ("GIT_CEILING_DIRECTORIES", path.parent().unwrap_or(path).into()),
        ];
        environment.0.extend(own.map(|(name, value)| (name.into(), value)));
        if project.uses_github() {
            // An agent reaches for `gh` unasked, and it must not find the user's login.
            environment.0.insert("GH_CONFIG_DIR".into(), path.with_extension("no-gh-login").into());
        }
        environment
    }

    /// What every workspace has in common.
    pub fn inherited(project: &Project) -> Self {
        let mut environment = Self::default();
        INHERITED.iter().for_each(|pattern| environment.inherit(pattern));
        project
            .get::<Vec<String>>("dev.afk.toolchain_env")
            .iter()
            .for_each(|pattern| environment.inherit(pattern));
        environment.configure(project, "dev.afk.env");
        environment
    }

    /// A hook is the user's own command, and gets all that they have but the forge's token.
    pub fn for_hooks(project: &Project) -> Self {
        let mut environment = Self(std::env::vars_os().collect());
        environment.0.insert("PWD".into(), project.repository().root.clone().into());
        environment.configure(project, "dev.afk.env");
        environment
    }

    /// Adds what a lifecycle plugin asked for.
    pub fn with(mut self, project: &Project, variables: Vec<(String, String)>) -> Self {
        self.0.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
        self.without_forge_secrets(project)
    }

    /// Adds what only the agent gets: its runner's variables and `changes`, which the config overrides.
    pub fn for_agent(
        mut self,
        project: &Project,
        runner: &Package,
        name: &str,
        changes: &[Variable],
    ) -> Self {
        runner.permissions.launch.env.iter().for_each(|pattern| self.inherit(pattern));
        let path = format!("dev.afk.runners.{name}.env");
        // Before too, as a change may copy what the config sets.
        self.configure(project, &path);
        for Variable { name, value } in changes {
            let own = self.0.remove(OsStr::new(name));
            let value = match value {
                Value::Fallback(text) => own.or_else(|| Some(text.into())),
                Value::Text(text) => Some(text.into()),
                Value::Copy(source) => self.0.get(OsStr::new(source)).cloned(),
                Value::File(_) => own,
                Value::Removed => None,
            };
            self.0.extend(value.map(|value| (name.into(), value)));
        }
        self.configure(project, &path);
        self
    }

    /// Enough to find an agent and ask for its version, which needs no credential of the user's.
    pub fn for_asking(project: &Project, runner: &str) -> Self {
        let mut environment = Self::inherited(project);
        environment.configure(project, &format!("dev.afk.runners.{runner}.env"));
        environment
    }

    /// Those of a runner's variables that the user has set.
    pub fn names_for_runner(project: &Project, runner: &Package, name: &str) -> Vec<String> {
        let all = Self::inherited(project).for_agent(project, runner, name, &[]).0;
        let set =
            all.iter().filter(|(_, value)| !value.is_empty()).filter_map(|(name, _)| name.to_str());
        let patterns = &runner.permissions.launch.env;
        set.filter(|name| patterns.iter().any(|own| variable_matches(own, name)))
            .map(str::to_owned)
            .collect()
    }

    /// Adds those that a workspace or any runner gets, since one issue may meet several.
    pub(super) fn add_every_secret(project: &Project, secrets: &mut Secrets) {
        Self::inherited(project).add_secrets(secrets);
        let runners = project.catalog.exporting(Point::Runner);
        let patterns: Vec<&String> =
            runners.flat_map(|runner| &runner.permissions.launch.env).collect();
        let is_given = |name: &OsString| {
            patterns.iter().any(|own| variable_matches(own, &name.to_string_lossy()))
        };
        Self(std::env::vars_os().filter(|(name, _)| is_given(name)).collect()).add_secrets(secrets);
        for path in project
            .settings()
            .chosen_paths()
            .filter(|path| path_matches("dev.afk.runners.*.env", path))
        {
            let mut configured = Self::default();
            configured.configure(project, path);
            configured.add_secrets(secrets);
        }
    }

    pub fn add_secrets(&self, secrets: &mut Secrets) {
        for (name, value) in &self.0 {
            secrets.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
        }
    }

    fn inherit(&mut self, pattern: &str) {
        let matches =
            |name: &OsString| name.to_str().is_some_and(|name| variable_matches(pattern, name));
        self.0.extend(std::env::vars_os().filter(|(name, _)| matches(name)));
    }

    fn configure(&mut self, project: &Project, path: &str) {
        for (name, value) in project.get::<BTreeMap<String, Option<String>>>(path) {
            match value {
                Some(value) => _ = self.0.insert(name.into(), value.into()),
                None => self.inherit(&name),
            }
        }
        *self = std::mem::take(self).without_forge_secrets(project);
    }

    /// Whatever the config or a plugin asks for, and under any name.
    fn without_forge_secrets(mut self, project: &Project) -> Self {
        for secret in project.forge_secrets() {
            self.0.retain(|_, value| !value.to_string_lossy().contains(&secret));
        }
        self
    }
}
