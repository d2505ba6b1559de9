//! RedSkills' hooks: commands that get JSON on standard input, and may answer with JSON.

mod context;

use serde_json::{Map, Value};
use towpath_sdk::lifecycle::{Answer, Lifecycle, Moment, Point, Step};
use towpath_sdk::process::{self, Exit, Output};
use towpath_sdk::rounds::Recovery;
use towpath_sdk::{Error, ErrorKind, Result, log, settings};

use crate::context::{Context, variables};

const HOOKS: [(&str, Point); 20] = [
    ("pre_session", Point::PreRun),
    ("pre_pick", Point::PrePick),
    ("post_pick", Point::PostPick),
    ("pre_worktree", Point::PreWorkspace),
    ("pre_attempt", Point::PreRound),
    ("post_attempt", Point::PostRound),
    ("on_attempt_error", Point::PostRound),
    ("pre_feedback", Point::PreGate),
    ("on_baseline_probe", Point::BaseGated),
    ("post_feedback", Point::PostGate),
    ("pre_merge", Point::PreMerge),
    ("post_merge", Point::PostMerge),
    ("on_recovery_decision", Point::Recovering),
    ("on_blocked", Point::Parked),
    ("on_person_needed", Point::PersonNeeded),
    ("on_reconcile", Point::Reconciled),
    ("on_heartbeat", Point::Heartbeat),
    ("on_idle", Point::Idle),
    ("post_session", Point::PostRun),
    ("on_session_error", Point::RunFailed),
];

/// The fields of a hook's answer that have an effect.
const HEEDED: [(&str, &str); 3] =
    [("post_pick", "issues"), ("pre_worktree", "env"), ("on_recovery_decision", "decision")];

struct ShellHooks;

impl Lifecycle for ShellHooks {
    fn points() -> Result<Vec<Point>> {
        let mut points = Vec::new();
        for (name, point) in HOOKS {
            points.extend((!commands(name)?.is_empty()).then_some(point));
        }
        Ok(points)
    }

    fn see(moment: Moment) -> Result<Answer> {
        let Context { hook, mut fields } = Context::of(&moment);
        for line in commands(hook)? {
            let failure = match run(&line, &moment, &fields) {
                Ok(answer) => {
                    take_in(hook, answer, &mut fields);
                    continue;
                }
                Err(failure) => failure,
            };
            let words = format!("the `{hook}` hook `{line}` {}", failure.how);
            match (hook.starts_with("pre_"), failure.is_broken) {
                (true, true) => {
                    return Err(Error::new(ErrorKind::Environment, words)
                        .with_hint("mend it; each line of a hook is a command of its own"));
                }
                (true, false) => return Ok(Answer::veto(words)),
                (false, _) => log::warn(&words),
            }
        }
        Ok(answer(&moment.step, &fields))
    }
}

towpath_sdk::export_lifecycle!(ShellHooks);

/// Each line of a block is a command of its own.
fn commands(hook: &str) -> Result<Vec<String>> {
    let items: Vec<String> = settings::get(&format!("dev.afk.hooks.{hook}"))?;
    let lines = items.iter().flat_map(|item| item.lines()).map(str::trim);
    Ok(lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(str::to_owned).collect())
}

struct Failure {
    how: String,
    /// Whether the command itself is at fault, and so says nothing of the issue.
    is_broken: bool,
}

/// The object that the command printed, as all of its output or as its last line.
fn run(
    line: &str,
    moment: &Moment,
    fields: &Map<String, Value>,
) -> std::result::Result<Map<String, Value>, Failure> {
    let input = format!("{}\n", Value::from(fields.clone()));
    let output = process::run_hook(line, &input, &variables(moment, fields)).map_err(|error| {
        Failure { how: format!("could not run: {}", error.message), is_broken: true }
    })?;
    let printed = output.stdout.trim_start_matches('\u{feff}').trim();
    let last_line = printed.lines().next_back().unwrap_or_default();
    let how = match output.exit {
        Exit::Code(0) if !printed.starts_with('{') => {
            return Ok(serde_json::from_str(last_line).unwrap_or_default());
        }
        Exit::Code(0) => match serde_json::from_str(printed)
            .or_else(|error| serde_json::from_str(last_line).or(Err(error)))
        {
            Ok(answer) => return Ok(answer),
            Err(error) => format!("printed JSON that cannot be read ({error})"),
        },
        Exit::Code(code) => format!("exited with status {code}"),
        Exit::Signal(signal) => format!("was ended by signal {signal}"),
        Exit::TimedOut(seconds) => format!("did not finish within {seconds} s"),
    };
    let last = output
        .stderr
        .trim()
        .lines()
        .chain(printed.lines().filter(|_| output.stderr.trim().is_empty()))
        .next_back();
    Err(Failure {
        how: how + &last.map(|last| format!(": {last:.300}")).unwrap_or_default(),
        is_broken: is_broken(line, &output),
    })
}

/// Whether Bash could not parse the line, or start its first program. A later one may be the agent's to have broken.
fn is_broken(line: &str, output: &Output) -> bool {
    let program = format!(": {}:", line.split_whitespace().next().unwrap_or_default());
    let mut complaints = output.stderr.lines().filter(|said| said.starts_with("bash: "));
    match output.exit {
        Exit::Code(126 | 127) => complaints.any(|said| said.contains(&program)),
        _ => complaints.any(|said| said.starts_with("bash: -c: ")),
    }
}

/// Later commands of the same hook see all of an answer.
fn take_in(hook: &str, answer: Map<String, Value>, fields: &mut Map<String, Value>) {
    for (name, value) in answer {
        let is_heeded = HEEDED.contains(&(hook, name.as_str()));
        let fits = match name.as_str() {
            "issues" => value
                .as_array()
                .is_some_and(|issues| issues.iter().all(|issue| id_of(issue).is_some())),
            "env" => value.is_object(),
            _ => value == "retry" || value == "escalate",
        };
        if is_heeded && !fits {
            log::warn(&format!(
                "the `{hook}` hook answered with a malformed `{name}`, which is ignored"
            ));
            continue;
        }
        if !is_heeded && fields.get(&name).is_some_and(|own| *own != value) {
            log::warn(&format!(
                "the `{hook}` hook changed `{name}`, which only later hook commands see"
            ));
        }
        match (fields.get_mut(&name), value) {
            (Some(Value::Object(env)), Value::Object(more)) if name == "env" => env.extend(more),
            (_, value) => _ = fields.insert(name, value),
        }
    }
}

/// An issue as it was given, or only its number.
fn id_of(issue: &Value) -> Option<String> {
    [&issue["id"], &issue["number"], issue].into_iter().find_map(context::scalar)
}

fn answer(step: &Step, fields: &Map<String, Value>) -> Answer {
    let mut answer = Answer::go_on();
    match step {
        Step::PostPick(_) => {
            answer.issues =
                fields["issues"].as_array().map(|issues| issues.iter().filter_map(id_of).collect())
        }
        Step::PreWorkspace => {
            let env = fields["env"].as_object().into_iter().flatten();
            answer.env = env
                .filter_map(|(name, value)| Some((name.clone(), context::scalar(value)?)))
                .collect();
        }
        Step::Recovering(_) => {
            answer.recovery =
                Some(if fields["decision"] == "retry" { Recovery::Retry } else { Recovery::Park })
        }
        _ => {}
    }
    answer
}
