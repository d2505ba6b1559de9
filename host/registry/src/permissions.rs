//! What a plugin may do.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};
use towpath_config::Spec;

/// A request in a manifest, or a grant in the user's home.
#[derive(Clone, Debug, Default, Deserialize, Serialize, PartialEq, Eq)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    /// Read the time of day.
    #[serde(skip_serializing_if = "is_default")]
    pub clock: bool,
    /// Read this repository's commits.
    #[serde(skip_serializing_if = "is_default")]
    pub repo: bool,
    /// Use folders of the primary checkout.
    #[serde(skip_serializing_if = "is_default")]
    pub files: Files,
    /// Run commands in the workspace.
    #[serde(skip_serializing_if = "is_default")]
    pub process: Process,
    /// Name the agent's command line, as a runner.
    #[serde(skip_serializing_if = "is_default")]
    pub launch: Launch,
}

/// Folders, relative to the primary checkout's root.
#[derive(Clone, Debug, Default, Deserialize, Serialize, PartialEq, Eq)]
#[serde(default, deny_unknown_fields)]
pub struct Files {
    pub read: Vec<String>,
    pub write: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, PartialEq, Eq)]
#[serde(default, deny_unknown_fields)]
pub struct Process {
    /// Programs that it may run with any arguments.
    pub programs: Vec<String>,
    /// Settings whose lines it may run verbatim.
    pub commands: Vec<String>,
    /// Programs that it may look for and not run.
    pub finds: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, PartialEq, Eq)]
#[serde(default, deny_unknown_fields)]
pub struct Launch {
    /// Programs that it may name with any arguments.
    pub programs: Vec<String>,
    /// Settings whose argument lists it may name verbatim.
    pub commands: Vec<String>,
    /// Variables that the agent inherits, and that the runner may set. A final `*` matches any rest.
    pub env: Vec<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Permissions {
    /// What is both requested here and granted there.
    pub(crate) fn within(&self, granted: &Self) -> Self {
        let both = |list: fn(&Self) -> &Vec<String>| {
            list(self).iter().filter(|item| list(granted).contains(item)).cloned().collect()
        };
        Self {
            clock: self.clock && granted.clock,
            repo: self.repo && granted.repo,
            files: Files { read: both(|all| &all.files.read), write: both(|all| &all.files.write) },
            process: Process {
                programs: both(|all| &all.process.programs),
                commands: both(|all| &all.process.commands),
                finds: both(|all| &all.process.finds),
            },
            launch: Launch {
                programs: both(|all| &all.launch.programs),
                commands: both(|all| &all.launch.commands),
                env: both(|all| &all.launch.env),
            },
        }
    }

    /// Whether the capability with this package name may be imported. `None` if there is no such.
    pub fn allows_import(&self, capability: &str) -> Option<bool> {
        match capability {
            "types" | "log" | "settings" => Some(true),
            "clock" => Some(self.clock),
            "repo" => Some(self.repo),
            "files" => Some(!is_default(&self.files)),
            "process" => Some(!is_default(&self.process)),
            _ => None,
        }
    }

    /// The permissions in plain words, one to a line.
    pub fn describe(&self) -> Vec<String> {
        let Self { clock, repo, files, process, launch } = self;
        let flags = [(clock, "read the time"), (repo, "read this repository's commits")];
        let lists = [
            (&files.read, "read files in {}"),
            (&files.write, "read and write files in {}"),
            (
                &process.programs,
                "run {} in the workspace, which is as strong as running any program",
            ),
            (&process.commands, "run the commands that you list in {}"),
            (&process.finds, "see whether {} is installed"),
            (&launch.programs, "start {} as the agent, which is as strong as running any program"),
            (&launch.commands, "start the agent that you name in {}"),
            (&launch.env, "give the agent the variables {}"),
        ];
        let flags =
            flags.iter().filter(|(is_set, _)| **is_set).map(|(_, words)| (*words).to_owned());
        let lists = lists.iter().filter(|(items, _)| !items.is_empty());
        flags.chain(lists.map(|(items, words)| words.replace("{}", &items.join(", ")))).collect()
    }

    pub(crate) fn check(&self, settings: &BTreeMap<String, Spec>) -> Result<(), String> {
        for folder in self.files.read.iter().chain(&self.files.write) {
            let is_ordinary = |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
            if folder.is_empty() || !Path::new(folder).components().all(is_ordinary) {
                return Err(format!(
                    "it asks for `{folder}`, which is not a folder within the checkout"
                ));
            }
        }
        for path in self.process.commands.iter().chain(&self.launch.commands) {
            // A default would let the plugin write the command that the user is said to have listed.
            if settings.get(path).is_none_or(|spec| spec.default.is_some()) {
                return Err(format!(
                    "it runs the commands in `{path}`, so must declare that setting, with no default"
                ));
            }
        }
        Ok(())
    }
}
