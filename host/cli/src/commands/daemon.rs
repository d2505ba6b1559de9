use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;
use towpath_engine::ops::{self, DaemonStatus, Manager, Readiness};
use towpath_engine::{Result, Stop};
use towpath_supervisor::daemon::{Ceilings, Provision, WorkerRow, show_memory};

use crate::text::{ago, duration, fields, paragraphs, table};
use crate::ui::Ui;

#[derive(clap::Subcommand)]
pub enum DaemonCommand {
    /// Show the ceilings, every repository's workers, and why any waits
    Status,
    /// End the daemon now. Workers go on, and a run that is under way starts a new one
    Stop,
    /// Admit no new issue, and end the daemon once those in hand are finished
    Drain {
        /// Return at once
        #[arg(long)]
        no_wait: bool,
    },
    /// Set the machine's ceilings, or check them. Exits 1 if the daemon could not run
    Provision {
        /// The most workers, over all repositories [default: 4 for each core, and at least 9]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        workers: Option<u32>,
        /// The most memory that they use together: `16GiB` or `50%` [default: 70%]
        #[arg(long, value_name = "SIZE")]
        memory: Option<String>,
        /// Write a service file, so that the daemon starts at login [default: this system's]
        #[arg(long, value_name = "MANAGER", num_args = 0..=1, value_parser = managers())]
        install_unit: Option<Option<Manager>>,
        /// Change nothing
        #[arg(long, conflicts_with_all = ["workers", "memory", "install_unit"])]
        check: bool,
    },
    /// Be the daemon, in the foreground. The first run does this for you
    Serve {
        /// Where its socket and files are [default: in your towpath folder]
        #[arg(long)]
        folder: Option<PathBuf>,
        /// End after this many seconds with nothing to do
        #[arg(long, value_name = "N", default_value_t = 300)]
        idle_s: u64,
        /// Never end for being idle, and take over when a daemon that runs has ended
        #[arg(long, conflicts_with = "idle_s")]
        stay: bool,
        #[arg(long, hide = true)]
        orphan: bool,
    },
}

fn managers() -> impl TypedValueParser<Value = Manager> {
    PossibleValuesParser::new(["systemd", "launchd"])
        .map(|name| if name == "systemd" { Manager::Systemd } else { Manager::Launchd })
}

pub fn cmd_daemon(ui: &Ui, command: DaemonCommand) -> Result<ExitCode> {
    let home = super::home;
    let tell = |was_running: bool, words: &str| {
        ui.show(&json!({ "was_running": was_running }), |_| {
            if was_running { words } else { "No daemon runs." }.into()
        })
    };
    match command {
        DaemonCommand::Status => ui.show(&ops::daemon_status(&home()?)?, in_full)?,
        DaemonCommand::Stop => {
            tell(ops::stop_daemon(&home()?)?, "The daemon has ended. No worker was stopped.")?
        }
        DaemonCommand::Drain { no_wait } => tell(
            ops::drain_daemon(&home()?, !no_wait)?,
            if no_wait {
                "The daemon admits no new issue."
            } else {
                "The daemon has drained, and ended."
            },
        )?,
        DaemonCommand::Provision { workers, memory, install_unit, check } => {
            let readiness = match check {
                true => ops::readiness(&home()?, None),
                false => ops::provision(
                    &home()?,
                    Provision { workers, memory },
                    install_unit.map(Option::unwrap_or_default),
                )?,
            };
            ui.show(&readiness, |readiness| {
                paragraphs([facts(readiness), problems(&readiness.problems)])
            })?;
            return Ok(ExitCode::from(u8::from(!readiness.ready)));
        }
        DaemonCommand::Serve { folder, idle_s, stay, orphan } => {
            if orphan {
                towpath_supervisor::leave_parent()?;
            }
            let folder = folder.map_or_else(|| home().map(|home| home.daemon()), Ok)?;
            ops::serve_daemon(
                folder,
                (!stay).then(|| Duration::from_secs(idle_s)),
                &Stop::on_signals()?,
            )?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub fn facts(readiness: &Readiness) -> String {
    let ceilings =
        |own: Ceilings| format!("{} workers, {}", own.workers, show_memory(own.memory_bytes));
    fields([
        ("daemon's socket", readiness.socket.display().to_string()),
        ("ceilings", readiness.ceilings.map(ceilings).unwrap_or_default()),
        (
            "service file",
            readiness
                .unit
                .as_ref()
                .map_or("none; the first run starts the daemon".into(), |file| {
                    file.display().to_string()
                }),
        ),
        ("to enable it", readiness.enable_command.clone().unwrap_or_default()),
    ])
}

pub fn problems(problems: &[String]) -> String {
    let lines: Vec<String> = problems.iter().map(|problem| format!("problem: {problem}")).collect();
    if lines.is_empty() { "No problem was found.".into() } else { lines.join("\n") }
}

fn in_full(status: &DaemonStatus) -> String {
    let of = |used: Option<String>, most: String| {
        used.map_or(format!("none, of {most}"), |used| format!("{used} of {most}"))
    };
    let state = match (status.pid, &status.version) {
        (Some(pid), Some(version)) => {
            format!("{}, as process {pid}, towpath {version}", status.state)
        }
        _ => "stopped; the next run starts it".into(),
    };
    let facts = fields([
        ("daemon", state),
        (
            "workers",
            of(status.seats.map(|seats| seats.to_string()), status.ceilings.workers.to_string()),
        ),
        (
            "memory charged",
            of(status.charged_bytes.map(show_memory), show_memory(status.ceilings.memory_bytes)),
        ),
        ("problem", status.problem.clone().unwrap_or_default()),
    ]);
    let cells = |worker: &WorkerRow| {
        let budget = worker.budget_bytes.map(|budget| format!(" of {}", show_memory(budget)));
        let memory =
            worker.memory_bytes.map_or("-".into(), show_memory) + &budget.unwrap_or_default();
        let (pid, age) = (worker.process.pid.to_string(), duration(ago(worker.born_at)));
        [worker.project.clone(), worker.name.clone(), pid, age, memory, worker.step.clone()]
    };
    let workers = match status.workers.as_slice() {
        [] => String::new(),
        workers => {
            table(["PROJECT", "ISSUE", "PID", "FOR", "MEMORY", "STEP"], workers.iter().map(cells))
        }
    };
    let waiting = status
        .waiting
        .iter()
        .map(|own| format!("{} #{} waits, as {}", own.project, own.name, own.reason));
    let paused = status.paused.iter().map(|own| {
        format!(
            "{} is paused for {} more, as its workers die at birth",
            own.project,
            duration(own.seconds_left)
        )
    });
    paragraphs([facts, workers, waiting.chain(paused).collect::<Vec<_>>().join("\n")])
}
