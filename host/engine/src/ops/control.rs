//! What a person does to work that is under way.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Serialize;
use towpath_runtime::contract::issues::{Issue, IssueState};
use towpath_supervisor::daemon::Hosting;

use super::{Activity, status, typed_id};
use crate::case::{Case, STOP_LOCK, is_running};
use crate::ledger::{Ledger, Phase, Steer};
use crate::lock::FileLock;
use crate::runs::{LiveRun, live_runs};
use crate::state::State;
use crate::tracker::Tracker;
use crate::{Error, Project, Result, Stop};

const POLL: Duration = Duration::from_millis(20);
const RETAKEN_WITHIN: Duration = Duration::from_secs(2);
pub(super) const MAX_STEER_BYTES: usize = 64 << 10;

#[derive(Debug, Serialize)]
pub struct Detached {
    pub pid: u32,
    /// Holds all that it prints.
    pub log_file: PathBuf,
}

#[derive(Debug, Serialize)]
pub struct Stopped {
    /// The runs that were ended.
    pub runs: Vec<LiveRun>,
    /// The issues that were in hand, as they stand now.
    pub issues: Vec<Activity>,
}

#[derive(Debug, Serialize)]
pub struct Steering {
    pub id: String,
    /// Whether a run has it in hand.
    pub running: bool,
    pub steers: Vec<Steer>,
}

/// Starts this program with `arguments` as a run that outlives the terminal, and returns once it has
/// passed its checks. `says` hears what it printed until then.
pub fn detach(
    project: &Project,
    here: &Path,
    arguments: &[OsString],
    says: impl FnOnce(&str),
) -> Result<Detached> {
    let _turn = FileLock::take(&project.state_folder().join("detach.lock"), &Stop::default())?;
    if let Some(run) = live_runs(project)?.iter().find(|run| run.watching) {
        return Err(Error::usage(format!(
            "a run watches this repository already, as process {}",
            run.process.pid
        ))
        .with_hint("it takes each new issue; `towpath stop` ends it"));
    }
    let log_file = project.state_folder().join("run.log");
    if log_file.exists() {
        fs_err::rename(&log_file, log_file.with_extension("1.log"))?;
    }
    let log = fs_err::OpenOptions::new().create(true).append(true).open(&log_file)?.into_file();
    let (pid, ending) = towpath_supervisor::detach(
        arguments,
        here,
        std::env::vars_os().collect(),
        [log.try_clone()?.into(), log.into()],
    )?;
    let printed =
        || fs_err::read(&log_file).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    while !live_runs(project)?.iter().any(|run| run.process.pid == pid) {
        if ending.is_finished() {
            let printed = printed()?;
            let line =
                |start: &str| printed.lines().rev().find_map(|line| line.strip_prefix(start));
            let error = line("error: ")
                .or(line("stopped: "))
                .unwrap_or("the run ended as soon as it began");
            let hint =
                line("hint: ").map_or_else(|| format!("see {}", log_file.display()), Into::into);
            return Err(Error::environment(error).with_hint(hint));
        }
        std::thread::sleep(POLL);
    }
    says(&printed()?);
    Ok(Detached { pid, log_file })
}

/// Ends every run of this repository as Ctrl-C would, and waits until all work is saved.
pub fn stop_runs(project: &Project) -> Result<Stopped> {
    let mut in_hand = status(project)?;
    in_hand.retain(|issue| issue.state == State::Running);
    let runs = live_runs(project)?;
    runs.iter().for_each(|run| run.process.terminate());
    while runs.iter().any(|run| run.process.is_alive()) {
        std::thread::sleep(POLL);
    }
    let mut issues = status(project)?;
    issues.retain(|issue| in_hand.iter().any(|own| own.id == issue.id));
    Ok(Stopped { runs, issues })
}

/// Ends one issue's worker, and waits until the issue is parked. With `restart`, another worker carries on.
pub fn stop_issue(project: &Project, id: &str, restart: bool) -> Result<Stopped> {
    let (id, ledger) = (typed_id(id), Ledger::open(project)?);
    if !is_running(project, &id) {
        let hint = if ledger.pending()?.contains(&id) {
            "its pull request waits, and may still be merged; close that, or comment `/stop` on it while a run is there"
        } else {
            "`towpath status` shows those that are"
        };
        return Err(Error::usage(format!("issue {id} is not running")).with_hint(hint));
    }
    let (daemon, label) = (project.daemon(Hosting::Apart), project.label());
    if restart {
        daemon
            .end(&label, &id, true)
            .map_err(|error| Error::from(error).with_hint("`towpath status` shows its step"))?;
    } else {
        let _asking = FileLock::take(&project.issue_folder(&id).join(STOP_LOCK), &Stop::default())?;
        // One that was about to be tried again is taken once more, and stopped then.
        let (mut is_told, mut seen) = (false, Instant::now());
        let is_queued = || {
            ledger
                .load(&id)
                .is_ok_and(|record| record.is_some_and(|own| own.phase == Phase::Queued))
        };
        while is_running(project, &id) || (seen.elapsed() < RETAKEN_WITHIN && is_queued()) {
            // Between workers there is none to end, and its run sees the lock.
            is_told = is_told || daemon.end(&label, &id, false).is_ok();
            seen = if is_running(project, &id) { Instant::now() } else { seen };
            std::thread::sleep(POLL);
        }
    }
    let mut issues = status(project)?;
    issues.retain(|issue| issue.id == id);
    Ok(Stopped { runs: Vec::new(), issues })
}

/// Adds `text` to the prompt of each later round of an issue, and returns all that has been said to it.
pub fn steer(project: &Project, id: &str, text: Option<&str>) -> Result<Steering> {
    let ledger = Ledger::open(project)?;
    let issue = Tracker::new(project, &ledger).read(&typed_id(id))?;
    let (id, state) = (issue.summary.id.clone(), issue.summary.state);
    if let Some(text) = text.map(str::trim) {
        // Or the steer would be taken for one to a former issue with this id.
        let is_formers = |copy: Issue| copy.summary.created_at != issue.summary.created_at;
        if state != IssueState::Closed
            && ledger.copy(&id)?.is_some_and(is_formers)
            && let Some(mut case) = Case::take(project, &id, &Stop::default())?
        {
            case.give_way_to(issue)?;
        }
        let has_landed = ledger.load(&id)?.is_some_and(|record| record.phase == Phase::Landed);
        if state == IssueState::Closed || has_landed {
            return Err(Error::usage(format!("issue {id} is over, so no agent would hear this"))
                .with_hint("file it with `towpath issue add`"));
        } else if text.is_empty() || text.len() > MAX_STEER_BYTES {
            return Err(Error::usage(format!("a steer has from 1 to {MAX_STEER_BYTES} bytes")));
        }
        ledger.steer(&id, text)?;
        ledger.note(&id, &format!("steered: {:.200}", text.lines().next().unwrap_or_default()))?;
    }
    Ok(Steering { running: is_running(project, &id), steers: ledger.steers(&id)?, id })
}
