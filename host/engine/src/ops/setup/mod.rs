//! Adopts a repository: asks the setup plugins and the adapters, and applies the edits that the user agrees to.

mod survey;

use std::path::Path;

use serde::Serialize;
use towpath_config::FILE;
use towpath_registry::{LOCK_FILE, Point, Release, is_within_checkout};
use towpath_runtime::contract::setup::Edit;

pub(super) use self::survey::likely_trunk;
use super::{Finding, GateRun, run_gates};
use crate::coordinator::foresee;
use crate::edits::{Edits, diff, is_personal};
use crate::gates::Gates;
use crate::git::Trunk;
use crate::guard::find_adapter;
use crate::ops::Gated;
use crate::project::Source;
use crate::wiring::Wiring;
use crate::{Error, Project, Result, Stop};

/// The decisions that are the user's.
pub trait Asking {
    fn agrees(&self, question: &str) -> Result<bool>;
    /// Whether to replace a file of ours that they have edited.
    fn overwrites(&self) -> bool;
}

#[derive(Serialize)]
pub struct SetupPlan {
    pub findings: Vec<Finding>,
    /// The files that it writes or removes. With none, the repository is set up already.
    pub files: Vec<String>,
    /// The labels that it makes in the tracker.
    pub labels: Vec<String>,
    /// The agent hosts that are wired up afterwards.
    pub hosts: Vec<String>,
    /// As a unified diff, without the skills.
    pub diff: String,
    /// The gates on the untouched trunk, if they were run.
    pub proof: Option<GateRun>,
    /// The files that a plugin would have made, and that the user has with other contents.
    #[serde(skip)]
    pub left_alone: Vec<String>,
    #[serde(skip)]
    config: String,
    #[serde(skip)]
    edits: Edits,
    #[serde(skip)]
    wiring: Wiring,
}

impl SetupPlan {
    /// Looks at the repository, and at its forge if it has one. It writes nothing. `settings` are set first.
    pub fn make(
        project: &Project,
        hosts: &[String],
        settings: &[(&str, String)],
        asking: &dyn Asking,
    ) -> Result<Self> {
        project.check_pins()?;
        let mut plan = Self::empty(project)?;
        for (path, value) in settings {
            plan.config = towpath_config::set(&plan.config, path, &value.as_str().into())?;
        }
        hosts.iter().try_for_each(|host| plan.wiring.add(project, host))?;
        for package in project.slots(Point::Setup)? {
            let planned = plan.planned(project)?;
            let survey = survey::survey(&planned, plan.wiring.hosts().iter().cloned().collect())?;
            for proposal in planned.runtime.setup(package)?.inspect(&survey)? {
                let mut is_needed = proposal.edits.is_empty();
                let edits = match proposal.question {
                    Some(question) if !asking.agrees(&question.text)? => question.otherwise,
                    _ => proposal.edits,
                };
                for edit in edits {
                    is_needed |= plan.add(&planned, edit)?;
                }
                plan.findings
                    .extend(is_needed.then(|| Finding::new(proposal.severity, proposal.summary)));
            }
        }
        // A config that we could not read back must never be written.
        let planned = plan.planned(project)?;
        if let Err(error) = plan.ask_the_forge(&planned) {
            plan.findings.push(Finding::of_error(&error));
        }
        for Release { name, version, .. } in project.unpinned() {
            plan.findings.push(Finding::note(format!(
                "pin {name} {version}, so that every clone runs the same rules"
            )));
        }
        plan.files.extend(project.unpinned().next().map(|_| LOCK_FILE.into()));
        if plan.config != project.source.config {
            plan.diff = diff(FILE, &project.source.config, &plan.config);
            plan.files.insert(0, FILE.into());
        }
        plan.wired(&planned, asking)
    }

    /// Only brings the hosts' files up to date, without `removed`.
    pub fn rewire(project: &Project, removed: &[String], asking: &dyn Asking) -> Result<Self> {
        let mut plan = Self::empty(project)?;
        removed.iter().try_for_each(|host| plan.wiring.remove(project, host))?;
        plan.wired(project, asking)
    }

    /// Takes out what was added to these hosts' files, or to every host's.
    pub fn uninstall(project: &Project, hosts: &[String], asking: &dyn Asking) -> Result<Self> {
        let all: Vec<String> = Wiring::read(project)?.hosts().iter().cloned().collect();
        Self::rewire(project, if hosts.is_empty() { &all } else { hosts }, asking)
    }

    fn empty(project: &Project) -> Result<Self> {
        let (findings, files, labels, hosts, diff, proof, left_alone) = Default::default();
        let (config, edits) =
            (project.source.config.clone(), Edits::new(&project.repository().root));
        Ok(Self {
            findings,
            files,
            labels,
            hosts,
            diff,
            proof,
            left_alone,
            config,
            edits,
            wiring: Wiring::read(project)?,
        })
    }

    fn wired(mut self, planned: &Project, asking: &dyn Asking) -> Result<Self> {
        let checks = match self.wiring.hosts().is_empty() {
            true => Vec::new(),
            false => Gates::configured(planned)?.checks(&likely_trunk(planned)?.1)?,
        };
        self.findings.extend(self.wiring.plan(
            planned,
            checks,
            &mut self.edits,
            asking.overwrites(),
        )?);
        self.hosts = self.wiring.hosts().iter().cloned().collect();
        self.files.extend(self.edits.names());
        // A host that is being removed no longer names its folder.
        let holding = self.files.iter().filter_map(|file| {
            Some(file.strip_suffix("/SKILL.md")?.rsplit_once('/')?.0.to_owned())
        });
        self.wiring.skills.extend(holding);
        let shown = self.edits.diff(|name| !self.is_bulk(name));
        self.diff += &shown;
        Ok(self)
    }

    /// The folder of skills that a file is in.
    pub fn skills_folder_of(&self, file: &str) -> Option<&String> {
        self.wiring.skills.iter().find(|folder| Path::new(file).starts_with(folder))
    }

    /// Whether a file is one of many that a person would not read before agreeing.
    fn is_bulk(&self, file: &str) -> bool {
        self.skills_folder_of(file).is_some() || file == crate::wiring::RECEIPT
    }

    pub fn changes_config(&self) -> bool {
        self.files.iter().any(|file| file == FILE)
    }

    /// With the skills too.
    pub fn whole_diff(&self) -> String {
        self.diff.clone() + &self.edits.diff(|name| self.is_bulk(name))
    }

    fn planned(&self, project: &Project) -> Result<Project> {
        Project::from_source(
            Source { config: self.config.clone(), ..project.source.clone() },
            project.embedded,
        )
    }

    fn ask_the_forge(&mut self, planned: &Project) -> Result<()> {
        self.findings.extend(
            foresee(planned)?.1.into_iter().map(|own| Finding::new(own.severity, own.message)),
        );
        self.labels = missing_labels(planned, false)?;
        if !self.labels.is_empty() {
            self.findings
                .push(Finding::note(format!("make the labels {}", self.labels.join(", "))));
        }
        Ok(())
    }

    /// Returns whether the edit changes anything.
    fn add(&mut self, project: &Project, edit: Edit) -> Result<bool> {
        let (file, is_block) = match edit {
            Edit::Set(setting) => {
                let value = serde_json::from_str(&setting.value)?;
                let is_new = !project
                    .settings()
                    .configured()
                    .any(|own| own == (setting.path.as_str(), &value));
                if is_new {
                    self.config = towpath_config::set(&self.config, &setting.path, &value)?;
                }
                return Ok(is_new);
            }
            Edit::Create(file) => (file, false),
            Edit::Block(file) => (file, true),
        };
        if is_personal(&file.path) || !is_within_checkout(&file.path) {
            return Err(Error::fault(format!("a setup plugin may not create {}", file.path)));
        }
        let edited = self.edits.read(&file.path).and_then(|before| {
            match &before {
                _ if is_block => self.edits.block(&file.path, &file.text)?,
                None => self.edits.write(&file.path, Some(file.text.into_bytes()))?,
                Some(own) if *own != file.text.as_bytes() => {
                    self.left_alone.push(file.path.clone())
                }
                Some(_) => {}
            }
            Ok(self.edits.read(&file.path)? != before)
        });
        Ok(edited.unwrap_or_else(|error| {
            self.findings.push(Finding { severity: "warning", ..Finding::of_error(&error) });
            false
        }))
    }

    /// Writes the files, and makes the labels.
    pub fn apply(&self, project: &Project) -> Result<()> {
        let (_turn, _store) = (project.turn_to_edit()?, project.hold_store()?);
        let now = project.source.again()?;
        if (&now.config, &now.lock) != (&project.source.config, &project.source.lock) {
            return Err(Error::usage("the config or the lock changed meanwhile")
                .with_hint("run `towpath setup` again"));
        }
        self.edits.apply()?;
        self.wiring.remember(project)?;
        if self.files.iter().any(|file| [FILE, LOCK_FILE].contains(&file.as_str())) {
            project.write_pins(&project.lock_with_embedded(), &self.config)?;
        }
        // A hook should not have to compile while an agent waits.
        for host in &self.hosts {
            for package in
                project.slots(Point::Guard)?.into_iter().chain([find_adapter(project, host)?])
            {
                project.runtime.compile(package)?;
            }
        }
        if self.labels.is_empty() {
            Ok(())
        } else {
            missing_labels(&self.planned(project)?, true).map(drop)
        }
    }

    /// Runs the gates on the trunk, in a fresh workspace. Call it once the plan is applied.
    ///
    /// `each` hears of a gate as it starts.
    pub fn prove(&mut self, project: &Project, stop: &Stop, each: impl FnMut(&str)) -> Result<()> {
        let project = Project::from_source(project.source.again()?, project.embedded)?;
        let tip = Trunk::new(&project).tip(stop);
        let proof = tip.and_then(|tip| {
            let has_checks = Gates::configured(&project)?.check_the_code(&tip)?;
            has_checks
                .then(|| {
                    run_gates(
                        &project,
                        &project.repository().root,
                        Gated::Revision(&tip),
                        stop,
                        each,
                    )
                })
                .transpose()
        });
        let trunk = project.trunk_name();
        match proof {
            Err(error) if error.kind == crate::ErrorKind::Stopped => return Err(error),
            Err(error) => self
                .findings
                .push(Finding::of_error(&error.during(format!("the gates cannot run on {trunk}")))),
            Ok(proof) => self.proof = proof,
        }
        if let Some(gate) =
            self.proof.iter().filter(|proof| !proof.passed).find_map(|proof| proof.gates.last())
        {
            let details =
                gate.findings.iter().map(|finding| format!("\n{finding}")).collect::<String>();
            let summary = format!(
                "no change could land, as gate `{}` does not pass on the untouched {trunk}: {}{details}",
                gate.gate, gate.summary
            );
            self.findings.push(Finding::error(summary).with_hint(
                "mend the trunk; or, if it passes in your checkout, give a fresh one what it lacks with `afk.setup`, `afk.copy` or `afk.env`",
            ));
        }
        Ok(())
    }
}

pub(super) fn missing_labels(project: &Project, create: bool) -> Result<Vec<String>> {
    let labels = project.runtime.workflow(project.slot(Point::Workflow)?)?.labels()?;
    let tracker = project.slot(Point::Tracker)?;
    project.persist(false, || project.runtime.tracker(tracker)?.missing_labels(&labels, create))
}
