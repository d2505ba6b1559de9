//! Adopts a repository: asks the setup plugins, and applies the edits that the user agrees to.

use std::io::Write;
use std::path::Path;

use cap_std::fs::{Dir, OpenOptions};
use serde::Serialize;
use towpath_config::FILE;
use towpath_registry::{LOCK_FILE, Point, Release};
use towpath_runtime::contract::setup::{Edit, NewFile, Survey};

use super::gate::severity_word;
use crate::coordinator::foresee;
use crate::gates::Gates;
use crate::project::Source;
use crate::{Error, Project, Result};

#[derive(Debug, Serialize)]
pub struct SetupFinding {
    /// `error` if towpath cannot run until a person acts, else `warning` or `note`.
    pub severity: &'static str,
    pub summary: String,
}

#[derive(Serialize)]
pub struct SetupPlan {
    pub findings: Vec<SetupFinding>,
    /// The files that it writes. With none, the repository is set up already.
    pub files: Vec<String>,
    /// The labels that it makes in the tracker.
    pub labels: Vec<String>,
    /// What it does to the config, as a unified diff.
    pub diff: String,
    #[serde(skip)]
    config: String,
    #[serde(skip)]
    new_files: Vec<NewFile>,
}

impl SetupPlan {
    /// Looks at the repository, and at its forge if it has one. It writes nothing.
    ///
    /// `ask` puts a question that is the user's to decide.
    pub fn make(project: &Project, ask: impl Fn(&str) -> Result<bool>) -> Result<Self> {
        project.check_pins()?;
        let (survey, before) = (survey(project)?, &project.source.config);
        let mut plan = Self {
            findings: Vec::new(),
            files: Vec::new(),
            labels: Vec::new(),
            diff: String::new(),
            config: before.clone(),
            new_files: Vec::new(),
        };
        for package in project.slots(Point::Setup)? {
            for proposal in project.runtime.setup(package)?.inspect(&survey)? {
                let mut is_needed = proposal.edits.is_empty();
                let edits = match proposal.question {
                    Some(question) if !ask(&question.text)? => question.otherwise,
                    _ => proposal.edits,
                };
                for edit in edits {
                    is_needed |= plan.add(project, edit)?;
                }
                if is_needed {
                    plan.findings.push(SetupFinding {
                        severity: severity_word(proposal.severity),
                        summary: proposal.summary,
                    });
                }
            }
        }
        // A config that we could not read back must never be written.
        if let Err(error) = plan.ask_the_forge(&plan.planned(project)?) {
            plan.findings.push(SetupFinding { severity: "error", summary: error.in_full() });
        }
        if plan.config != *before {
            plan.diff = similar::TextDiff::from_lines(before, &plan.config)
                .unified_diff()
                .header(FILE, FILE)
                .to_string();
            plan.files.insert(0, FILE.into());
        }
        if !project.lock.pins.contains_key(&project.catalog.base().name) {
            let Release { name, version, .. } = project.catalog.base();
            plan.findings.push(SetupFinding {
                severity: "note",
                summary: format!("pin {name} {version}, so that every clone runs the same rules"),
            });
            plan.files.push(LOCK_FILE.into());
        }
        Ok(plan)
    }

    fn planned(&self, project: &Project) -> Result<Project> {
        Project::from_source(
            Source { config: self.config.clone(), ..project.source.clone() },
            project.embedded,
        )
    }

    fn ask_the_forge(&mut self, planned: &Project) -> Result<()> {
        for finding in foresee(planned)?.1 {
            self.findings.push(SetupFinding {
                severity: severity_word(finding.severity),
                summary: finding.message,
            });
        }
        self.labels = missing_labels(planned, false)?;
        if !self.labels.is_empty() {
            let summary = format!("make the labels {}", self.labels.join(", "));
            self.findings.push(SetupFinding { severity: "note", summary });
        }
        Ok(())
    }

    /// Returns whether the edit changes anything.
    fn add(&mut self, project: &Project, edit: Edit) -> Result<bool> {
        match edit {
            Edit::Set(setting) => {
                let value = serde_json::from_str(&setting.value)?;
                let is_new = !project
                    .settings()
                    .configured()
                    .any(|own| own == (setting.path.as_str(), &value));
                if is_new {
                    self.config = towpath_config::set(&self.config, &setting.path, &value)?;
                }
                Ok(is_new)
            }
            Edit::Create(file)
                if Path::new(&file.path).iter().any(|part| part.eq_ignore_ascii_case(".git")) =>
            {
                Err(Error::fault(format!("a setup plugin may not create {}", file.path)))
            }
            Edit::Create(file) if project.repository().root.join(&file.path).exists() => Ok(false),
            Edit::Create(file) => {
                self.files.push(file.path.clone());
                self.new_files.push(file);
                Ok(true)
            }
        }
    }

    /// Writes the files, and makes the labels.
    pub fn apply(&self, project: &Project) -> Result<()> {
        let (_turn, _store) = (project.turn_to_edit()?, project.hold_store()?);
        let now = project.source.again()?;
        if (&now.config, &now.lock) != (&project.source.config, &project.source.lock) {
            return Err(Error::usage("the config or the lock changed meanwhile")
                .with_hint("run `towpath setup` again"));
        }
        let root = &project.repository().root;
        let folder = Dir::open_ambient_dir(root, cap_std::ambient_authority())?;
        for NewFile { path, contents } in &self.new_files {
            let create = || {
                folder.create_dir_all(Path::new(path).parent().unwrap_or(Path::new("")))?;
                folder
                    .open_with(path, OpenOptions::new().write(true).create_new(true))?
                    .write_all(contents.as_bytes())
            };
            create().map_err(|error| Error::from(error).during(format!("cannot create {path}")))?;
        }
        project.write_pins(&project.lock_with_base()?, &self.config)?;
        if self.labels.is_empty() {
            Ok(())
        } else {
            missing_labels(&self.planned(project)?, true).map(drop)
        }
    }
}

fn missing_labels(project: &Project, create: bool) -> Result<Vec<String>> {
    let labels = project.runtime.workflow(project.slot(Point::Workflow)?)?.labels()?;
    let tracker = project.slot(Point::Tracker)?;
    project.persist(false, || project.runtime.tracker(tracker)?.missing_labels(&labels, create))
}

fn survey(project: &Project) -> Result<Survey> {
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
    Ok(Survey {
        configured: configured(project),
        checks: Gates::configured(project)?.checks(&commit)?,
        ignored: ignored
            .records()
            .map(|name| String::from_utf8_lossy(name).into_owned())
            .filter(|name| !name.contains('/'))
            .collect(),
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
fn likely_trunk(project: &Project) -> Result<(String, String)> {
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
