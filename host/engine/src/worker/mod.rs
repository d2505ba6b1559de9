//! The process that does one issue's work in its workspace.
//!
//! It reads its job from standard input, and stops when that input ends.

mod attend;
mod clerk;
mod consult;
mod desk;
mod judge;
mod prompt;
mod review;
mod round;
mod seal;

use std::io::BufRead;
use std::mem::ManuallyDrop;

use serde::{Deserialize, Serialize};
use towpath_registry::Embedded;
use towpath_runtime::contract::lifecycle::Step;
use towpath_runtime::contract::verdicts::Judgement;
use towpath_runtime::contract::workflow::{Action, Event};

pub(crate) use self::consult::Consultation;
pub use self::desk::Desk;
pub(crate) use self::judge::{judge_commit, nothing_to_land};
use crate::agent::Terms;
use crate::case::{Case, is_errand};
use crate::gates::{Gates, Panel};
use crate::ledger::Work;
use crate::lifecycle::Audience;
use crate::project::Source;
use crate::workspace::{Purpose, Workspace};
use crate::{Error, Project, Result, Stop};

/// The hidden subcommand that makes this program a worker. No plugin can have such a name.
pub const WORKER_COMMAND: &str = "_worker";

/// No workflow needs this many steps in one go; one that takes them is going in circles.
pub(crate) const MAX_ACTIONS: usize = 200;

#[derive(Deserialize, Serialize)]
pub(crate) struct Job {
    pub source: Source,
    pub id: String,
    pub custodian: String,
    /// The trunk's tip.
    pub tip: String,
    pub terms: Terms,
    /// How many issues the run took before this one.
    pub turn: usize,
    pub audience: Audience,
    /// With none, the job is the recorded actions.
    pub candidate: Option<Candidate>,
}

/// A merge onto the trunk's tip, to be gated.
#[derive(Deserialize, Serialize)]
pub(crate) struct Candidate {
    pub commit: String,
    /// The other issues whose changes it holds.
    pub riders: Vec<String>,
}

/// What a worker tells its coordinator: the gates' answers on a candidate, or nothing.
pub(crate) type Report = Result<Vec<Judgement>>;

struct Worker<'a> {
    case: Case<'a>,
    workspace: Workspace<'a>,
    tip: String,
    terms: Terms,
    turn: usize,
    /// Those that lifecycle plugins have asked for.
    variables: Vec<(String, String)>,
    stop: Stop,
}

/// Does the job on standard input, and returns the report to write to standard output.
pub fn work(embedded: Embedded) -> String {
    towpath_runtime::warm_up();
    let report: Report = read_job().and_then(|(job, stop)| run(job, embedded, stop));
    serde_json::to_string(&report).expect("a report has only string keys")
}

fn read_job() -> Result<(Job, Stop)> {
    let (stop, mut line) = (Stop::on_signals()?, String::new());
    std::io::stdin().lock().read_line(&mut line)?;
    stop.also_on_end_of_input();
    Ok((serde_json::from_str(&line)?, stop))
}

fn run(job: Job, embedded: Embedded, stop: Stop) -> Report {
    towpath_supervisor::adopt_orphans();
    let Job { source, id, custodian, tip, terms, turn, audience, candidate } = job;
    // The process ends with this job, which frees its plugins sooner than dropping them would.
    let project = ManuallyDrop::new(Project::from_source(source, embedded)?);
    project.patience.set(Some(stop.clone()));
    project.audience.get_or_init(|| audience);
    let mut case = Case::join(&project, &id, custodian, &stop)?;
    let is_new = case.record.work.is_none();
    let work = case
        .record
        .work
        .get_or_insert_with(|| Work { base: tip.clone(), head: tip.clone(), snapshot: None })
        .clone();
    case.step("opening the workspace")?;
    let base = if candidate.is_some() { tip.clone() } else { work.base.clone() };
    let runner = case.record.runner.clone().unwrap_or_else(|| terms.runner().to_owned());
    let purpose = Purpose { id: &id, runner: &runner, work };
    let branch = case.branch();
    let mut variables = Vec::new();
    let announce = |slot| {
        case.slot = Some(slot);
        variables = case.tell(Step::PreWorkspace)?.env;
        Ok(variables.clone())
    };
    let workspace = Gates::configured(&project)?
        .start_during(&base, || Workspace::open(&project, purpose, &branch, &stop, announce))?;
    let mut worker = Worker { case, workspace, tip, terms, turn, variables, stop };
    let report = worker.take_up(is_new).and_then(|()| match candidate {
        Some(candidate) => worker.gate_candidate(candidate),
        // However it ends, another machine is to find as much as can be given to it.
        None => worker.act().inspect_err(|_| _ = worker.seal()).map(|()| Vec::new()),
    });
    let closed = worker.workspace.close();
    let report = report.and_then(|report| closed.map(|()| report));
    report.map_err(|error| worker.workspace.place_blame(error))
}

impl Worker<'_> {
    /// Saves what a crash or a person left in the workspace.
    fn take_up(&mut self, is_new: bool) -> Result<()> {
        self.save_work()?;
        if !is_new {
            self.workspace.restart_from(&self.tip)?;
        }
        self.save_work()
    }

    fn save_work(&mut self) -> Result<()> {
        self.workspace.save()?;
        if self.case.record.work.as_ref() != Some(&self.workspace.work) {
            self.case.record.work = Some(self.workspace.work.clone());
            self.case.save()?;
        }
        Ok(())
    }

    /// A hook may write in the workspace. What it leaves is seen and saved as an agent's work is.
    fn tell(&mut self, step: Step) -> Result<()> {
        if !self.case.project.watches(&step) {
            return Ok(());
        }
        let told = self.case.tell(step);
        self.workspace.after_agent()?;
        self.save_work().and(told.map(drop))
    }

    /// Does the workflow's actions until one needs the coordinator.
    fn act(&mut self) -> Result<()> {
        for step in 0.. {
            let action = self.case.next_action()?;
            if self.stop.is_set() {
                return Err(Error::stopped());
            }
            self.seal()?;
            self.case.check_claim()?;
            let event = match action {
                _ if step == MAX_ACTIONS => break,
                Some(Action::Round(assignment)) => self.round(assignment)?,
                Some(Action::Gate) => match self.gate()? {
                    Some(report) => Event::Gated(report),
                    None => return Ok(()),
                },
                Some(Action::GateBase(gate)) => {
                    Event::BaseGated(self.gate_base(Panel::Only(&gate))?)
                }
                Some(Action::Update) => Event::Updated(self.update()?),
                Some(action) if is_errand(&action) => {
                    self.case.run_errand()?;
                    continue;
                }
                _ => return Ok(()),
            };
            self.case.complete(event)?;
            // A person may have edited or closed the issue meanwhile. A round is not run again for want of that news.
            let _ = self.case.refresh();
        }
        Err(going_in_circles())
    }

    fn update(&mut self) -> Result<Vec<String>> {
        let repository = self.case.project.repository();
        if let Some(theirs) = self.case.record.incoming.clone()
            && !repository.is_ancestor(&theirs, &self.workspace.work.head)?
        {
            let name = format!("origin/{}", self.case.branch());
            let conflicts =
                self.merge(&theirs, &name, |workspace| workspace.merge(&theirs, &name))?;
            if !conflicts.is_empty() {
                return Ok(conflicts);
            }
        }
        let tip = self.tip.clone();
        self.merge(&tip, &self.case.project.trunk_name(), |workspace| workspace.update(&tip))
    }

    fn merge(
        &mut self,
        commit: &String,
        name: &str,
        merge: impl FnOnce(&mut Workspace<'_>) -> Result<Vec<String>>,
    ) -> Result<Vec<String>> {
        self.case.step(format!("merging {name}"))?;
        // Noted first, so that a crash cannot hide markers that this merge leaves.
        if !self.case.record.merged.contains(commit) {
            self.case.record.merged.push(commit.clone());
            self.case.save()?;
        }
        let conflicts = merge(&mut self.workspace)?;
        self.save_work()?;
        if !conflicts.is_empty() {
            self.case.note(format!("merging {name} left conflicts in {}", conflicts.join(", ")))?;
        }
        Ok(conflicts)
    }
}

pub(crate) fn going_in_circles() -> Error {
    Error::fault(format!("the workflow asked for more than {MAX_ACTIONS} steps without finishing"))
}
