//! An issue's own checkout, outside the primary one, with a git directory of its own.
//!
//! ```text
//! <workspaces>/<issue>/<repository name>/   the checkout
//! <workspaces>/<issue>/.towpath/            its state, and the files that are moved aside for gates
//! ```
//!
//! With a pool, a slot's folder stands in for `<workspaces>/<issue>`.

mod copies;
mod create;
mod environment;
mod git_dir;
mod integrity;
mod large_files;
mod lend;
mod links;
mod place;
mod pool;
mod prepare;
mod retire;
mod room;
mod save;
mod shell;
mod state;
mod status;
mod temporary;
mod update;
mod visit;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::copies::Copies;
pub(crate) use self::environment::Environment;
pub(crate) use self::place::{check_unmoved, workspaces};
pub(crate) use self::prepare::SetupFailure;
pub(crate) use self::retire::{retire, uncommitted};
pub(crate) use self::room::check_room;
pub(crate) use self::save::copy_index;
pub(crate) use self::shell::Shell;
use self::state::State;
pub(crate) use self::state::{own_folder, remove};
use self::status::Status;
use self::temporary::Temporary;
use crate::confinement::confinement;
use crate::git::{IssueRefs, Printed};
use crate::key::{key, short_hash};
use crate::ledger::Work;
use crate::lock::FileLock;
use crate::log::Log;
use crate::secrets::Secrets;
use crate::{Error, ErrorKind, Project, Result, Stop};

pub(crate) struct Workspace<'a> {
    project: &'a Project,
    id: String,
    refs: IssueRefs,
    /// Holds the checkout and all that goes with it.
    folder: PathBuf,
    pub path: PathBuf,
    pub shell: Arc<Shell>,
    /// What is saved of it in the user's repository.
    pub work: Work,
    state: State,
    copies: Copies,
    /// As last read, unless something has run since.
    status: Option<Status>,
    is_prepared: bool,
    met_full_disk: bool,
    temporary: Temporary,
    /// The number is held, unless nothing of the user's will run.
    slot: (u32, Option<FileLock>),
}

/// What a workspace is for.
pub(crate) struct Purpose<'a> {
    pub id: &'a str,
    pub runner: &'a str,
    /// The issue's saved work, or the commit to start from.
    pub work: Work,
}

/// When a workspace takes a slot number.
#[derive(PartialEq)]
enum Slot {
    Always,
    /// Only for one that is due.
    ForTeardown,
}

impl<'a> Workspace<'a> {
    /// Takes up an issue's workspace, making it if need be, and mends what a crash left in it.
    /// The caller must hold a lock on the issue, and call [`Self::close`].
    ///
    /// `before` hears of the slot's number first, and gives more variables.
    pub fn open(
        project: &'a Project,
        purpose: Purpose<'_>,
        branch: &str,
        stop: &Stop,
        before: impl FnOnce(u32) -> Result<Vec<(String, String)>>,
    ) -> Result<Self> {
        place::note(project, stop)?;
        pool::lease(project, purpose.id, stop)?;
        let mut workspace =
            Self::with_variables(project, (purpose.id, purpose), (stop, Slot::Always), before)?;
        workspace.set_aside_if_unknown()?;
        if workspace.exists() {
            workspace.recover()?;
        } else {
            workspace.create(branch)?;
        }
        workspace.state.is_busy = true;
        workspace.save_state()?;
        Ok(workspace)
    }

    /// Makes a workspace that will hold nothing worth saving, in place of any that a crash left.
    pub fn scratch(
        project: &'a Project,
        purpose: Purpose<'_>,
        branch: &str,
        stop: &Stop,
    ) -> Result<Self> {
        place::note(project, stop)?;
        Self::with_variables(project, (purpose.id, purpose), (stop, Slot::Always), |_| {
            Ok(Vec::new())
        })?
        .made_anew(branch)
    }

    /// As `scratch`, at `base`, beside an issue's own. They share a log and the mark on their processes, and nothing that the author could write.
    pub fn for_reviewers(
        project: &'a Project,
        (id, base): (&str, &str),
        variables: Vec<(String, String)>,
        stop: &Stop,
    ) -> Result<Self> {
        place::note(project, stop)?;
        let work = Work { base: base.into(), head: base.into(), snapshot: None };
        let purpose = Purpose { id: &reviewers_id(id), runner: "", work };
        Self::with_variables(project, (id, purpose), (stop, Slot::Always), |_| Ok(variables))?
            .made_anew("afk/review")
    }

    fn made_anew(mut self, branch: &str) -> Result<Self> {
        if self.exists() {
            end_labelled(self.project, &self.shell.label);
            self.tear_down()?;
        }
        self.create(branch)?;
        Ok(self)
    }

    /// Only to be saved or removed.
    fn at(project: &'a Project, purpose: Purpose<'_>, stop: &Stop) -> Result<Self> {
        Self::with_variables(project, (purpose.id, purpose), (stop, Slot::ForTeardown), |_| {
            Ok(Vec::new())
        })
    }

    fn with_variables(
        project: &'a Project,
        (issue, purpose): (&str, Purpose<'_>),
        (stop, slot): (&Stop, Slot),
        variables: impl FnOnce(u32) -> Result<Vec<(String, String)>>,
    ) -> Result<Self> {
        let folder = folder(project, purpose.id);
        let path = checkout(project, purpose.id);
        let state = State::read(&folder)?;
        let slot = if slot == Slot::Always || state.set_up_in.is_some() {
            take_slot(project, state.set_up_in)?
        } else {
            (0, None)
        };
        let copies = Copies::find(project)?;
        let temporary = Temporary::make(&label(project, purpose.id))?;
        let environment = Environment::new(project, issue, (&path, &temporary.0), slot.0)
            .with(project, variables(slot.0)?);
        let mut secrets = secrets_with(project, &copies)?;
        environment.add_secrets(&mut secrets);
        let shell = Arc::new(Shell {
            folder: path.clone(),
            environment,
            runner: purpose.runner.to_owned().into(),
            label: label(project, issue),
            time_limit: project.seconds("dev.afk.validation.timeout_s"),
            confinement: confinement(project, vec![path.clone(), temporary.0.clone()], None)?,
            log: Log::open(&project.log_file(issue), secrets.into_mask())?,
            stop: stop.clone(),
        });
        let (refs, work) = (IssueRefs::of(purpose.id), purpose.work);
        Ok(Self {
            project,
            id: purpose.id.to_owned(),
            refs,
            folder,
            path,
            shell,
            work,
            state,
            copies,
            status: None,
            is_prepared: false,
            met_full_disk: false,
            temporary,
            slot,
        })
    }

    fn exists(&self) -> bool {
        self.path.is_dir() && !self.state.is_disposable
    }

    fn recover(&mut self) -> Result<()> {
        if self.state.is_busy {
            end_labelled(self.project, &self.shell.label);
        }
        if !self.path.join(".git/HEAD").exists() {
            self.write_git_dir()?;
            self.git(&["reset", "--quiet"])?;
        }
        if self.state.is_busy {
            self.after_agent()?;
        }
        if self.state.before_setup.is_some() {
            // A person may have worked here since, so what is put back is saved first.
            let mut status = self.status()?;
            status.untracked.clear();
            self.snapshot(&status, Vec::new())?;
            self.disown_setup()?;
        }
        self.tear_down()?;
        self.recover_from_visit()
    }

    /// Runs the teardown commands, and ends all that still runs in the workspace.
    pub fn close(&mut self) -> Result<()> {
        self.tear_down()?;
        self.end_processes();
        self.state.is_busy = false;
        self.save_state()
    }

    /// Ends all that this process has left running in the workspace.
    pub fn end_processes(&self) {
        towpath_supervisor::end_own(&self.shell.label);
    }

    pub fn branch(&self) -> &str {
        &self.state.branch
    }

    /// For files of ours that the agent reads.
    pub fn own_folder(&self) -> PathBuf {
        state::own_folder(&self.folder)
    }

    pub fn temporary_folder(&self) -> &Path {
        &self.temporary.0
    }

    fn save_state(&self) -> Result<()> {
        self.state.write(&self.folder)
    }

    /// Runs git in the checkout. A failure is this workspace's own, and stops no other.
    fn git(&self, arguments: &[&str]) -> Result<Printed> {
        self.shell
            .git(arguments)
            .printed()
            .and_then(Printed::checked)
            .map_err(|error| self.broken(error))
    }

    fn broken(&self, error: Error) -> Error {
        // An engine that is down fails every workspace.
        if crate::confinement::engine(self.project).is_some()
            && let Err(outage) = crate::confinement::check(self.project)
        {
            return outage;
        }
        Error { kind: ErrorKind::Fault, ..error.during(format!("in {}", self.path.display())) }
    }
}

/// For two steps that each mostly wait for a git.
fn side_by_side<A: Send, B>(one: impl FnOnce() -> A + Send, other: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let (one, other) = (scope.spawn(one), other());
        (one.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), other)
    })
}

/// Ends all that a dead worker left running for an issue.
pub(crate) fn end_processes(project: &Project, id: &str) {
    end_labelled(project, &label(project, id));
}

fn end_labelled(project: &Project, label: &str) {
    crate::confinement::engine(project)
        .inspect(|engine| towpath_supervisor::remove_containers(engine, label));
    towpath_supervisor::end_all(label);
}

/// What no text may hold that comes from, or goes to, a workspace.
pub(crate) fn secrets(project: &Project) -> Result<Secrets> {
    secrets_with(project, &Copies::find(project)?)
}

fn secrets_with(project: &Project, copies: &Copies) -> Result<Secrets> {
    let mut secrets = Secrets::default();
    copies.add_secrets(&mut secrets)?;
    Environment::add_every_secret(project, &mut secrets);
    project.forge_secrets().for_each(|value| secrets.add_credential(&value));
    Ok(secrets)
}

/// Where an issue's checkout is, or would be.
pub(crate) fn checkout(project: &Project, id: &str) -> PathBuf {
    // Tools name things after the folder, so it has the primary checkout's name.
    folder(project, id).join(project.repository().name())
}

/// The patterns in `afk.copy` that match nothing.
pub(crate) fn unmatched_copies(project: &Project) -> Result<Vec<String>> {
    Ok(Copies::find(project)?.unmatched)
}

fn folder(project: &Project, id: &str) -> PathBuf {
    pool::leased(project, id).unwrap_or_else(|| folder_outside_pool(project, id))
}

fn folder_outside_pool(project: &Project, id: &str) -> PathBuf {
    project.workspaces().join(key(id))
}

/// What the workspace of an issue's reviewers goes by.
fn reviewers_id(id: &str) -> String {
    format!("{id}/review")
}

fn label(project: &Project, id: &str) -> String {
    short_hash(folder_outside_pool(project, id).as_os_str().as_encoded_bytes())
}

/// The lowest number that no workspace of this user has, or `wanted` if that is free.
fn take_slot(project: &Project, wanted: Option<u32>) -> Result<(u32, Option<FileLock>)> {
    for number in wanted.into_iter().chain(0..u32::MAX) {
        if let Some(lock) =
            FileLock::try_take(&project.source.home.slots().join(number.to_string()))?
        {
            return Ok((number, Some(lock)));
        }
    }
    Err(Error::environment("no slot is free"))
}
