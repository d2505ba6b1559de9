//! The variables that reach a workspace. Nothing is inherited unless it is listed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use towpath_registry::Point;
use towpath_runtime::contract::runner::Variable;
use towpath_runtime::variable_matches;

use super::Purpose;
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
    pub(super) fn new(project: &Project, purpose: &Purpose<'_>, path: &Path, slot: u32) -> Self {
        let mut environment = Self::inherited(project);
        let own = [
            ("PWD", path.into()),
            ("RED_AFK_ISSUE", purpose.id.into()),
            ("RED_AFK_RUNNER", purpose.runner.into()),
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

    /// Adds what only the agent gets: its runner's variables, which the user's own override.
    pub fn for_agent(mut self, project: &Project, runner: &str, set: &[Variable]) -> Self {
        for Variable { name, value } in set {
            self.0.entry(name.into()).or_insert_with(|| value.into());
        }
        if let Ok(package) = project.catalog.find(Point::Runner, runner, project.settings()) {
            package.permissions.launch.env.iter().for_each(|pattern| self.inherit(pattern));
        }
        self.configure(project, &format!("dev.afk.runners.{runner}.env"));
        self
    }

    pub(super) fn add_secrets(&self, project: &Project, runner: &str, secrets: &mut Secrets) {
        for (name, value) in self.clone().for_agent(project, runner, &[]).0 {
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
        // Whatever the config or a runner asks for, and under any name.
        for secret in project.forge_secrets() {
            self.0.retain(|_, value| !value.to_string_lossy().contains(&secret));
        }
    }
}
