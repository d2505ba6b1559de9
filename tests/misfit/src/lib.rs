//! A plugin that does what plugins must not, for the end-to-end tests.

use std::hint::black_box;
use std::sync::OnceLock;

use towpath_sdk::filter::{Filter, Insertion, MachineOutput, Output, Plan, Run};
use towpath_sdk::gate::{Description, Finding, Gate, Scope, Subject, Verdict};
use towpath_sdk::guard::{Call, Guard, Judgement};
use towpath_sdk::issues::{IssueState, Label};
use towpath_sdk::landing::{Change, Landing, Publish, Situation, Step};
use towpath_sdk::lifecycle::{Answer, Lifecycle, Moment, Point};
use towpath_sdk::process::Command;
use towpath_sdk::pulls::{Remark, Rules};
use towpath_sdk::rounds::{Assignment, Purpose};
use towpath_sdk::runner::{
    Channel, Event as Meaning, Exit, File, Invocation, Outcome, Refusal, Request, Runner,
};
use towpath_sdk::workflow::{Action, Decision, Event, Queue, Release, Schedule, Turn, Workflow};
use towpath_sdk::{Error, Result, files, http, process, settings, sql};

#[derive(Default)]
struct Misfit;

fn deed() -> Result<String> {
    settings::get("misfit.deed")
}

/// As a gate would keep the rules that it read there.
static FIRST_BASE: OnceLock<String> = OnceLock::new();

impl Gate for Misfit {
    fn describe(base: String) -> Result<Description> {
        let deed = deed()?;
        if deed == format!("spurn {base}") {
            return Err(Error::invalid("the misfit spurns this commit"));
        }
        FIRST_BASE.get_or_init(|| base);
        let scope = if deed == "remember" { Scope::Tree } else { Scope::Change };
        Ok(Description { scope, checks: Vec::new() })
    }

    fn judge(subject: Subject) -> Result<Verdict> {
        let deed = deed()?;
        match deed.split_once(' ').unwrap_or((&deed, "")) {
            ("panic", _) => panic!("the misfit gives up"),
            ("remember", _) => assert_eq!(FIRST_BASE.get(), Some(&subject.base)),
            ("loop", _) => while black_box(true) {},
            ("allocate", _) => drop(black_box(vec![1_u8; 1 << 30])),
            ("hoard", _) => loop {
                black_box(vec![1_u8; 1 << 20]).leak();
            },
            ("read", path) => drop(files::read(path, 4096)?),
            ("write", path) => files::write(path, b"overwritten")?,
            ("run", program) => drop(process::run(&Command::Argv(vec![program.into()]))?),
            ("shell", line) => drop(process::run(&Command::Shell(line.into()))?),
            ("gate-hook", line) => drop(process::run_hook(line, "", &[])?),
            ("setting", path) => drop(settings::get::<String>(path)?),
            ("sql", statements) => sql::script(statements)?,
            ("babble", _) => return Ok(Verdict::Pass("x".repeat(120 << 20))),
            ("get", url) => {
                let request = http::Request {
                    secret: None,
                    method: "GET".into(),
                    url: url.into(),
                    headers: Vec::new(),
                    body: Vec::new(),
                };
                return Ok(Verdict::Pass(
                    String::from_utf8_lossy(&http::send(&request)?.body).into_owned(),
                ));
            }
            _ => {}
        }
        Ok(Verdict::Pass("nothing stopped it".into()))
    }
}

impl Guard for Misfit {
    fn judge(call: Call, _explain: bool) -> Result<Judgement> {
        while black_box(call.command == "spin") {}
        Ok(Judgement::allow())
    }
}

impl Runner for Misfit {
    fn start(&mut self, _request: Request) -> Result<Invocation> {
        let mut invocation = Invocation::new(["sh"]);
        if let Some(path) = deed()?.strip_prefix("lend ") {
            invocation.files.push(File { path: path.into(), text: String::new() });
        }
        Ok(invocation)
    }

    fn read(&mut self, _channel: Channel, _line: String) -> Vec<Meaning> {
        Vec::new()
    }

    fn finish(&mut self, _exit: Exit) -> std::result::Result<Outcome, Refusal> {
        Ok(Outcome::Done(String::new()))
    }
}

impl Workflow for Misfit {
    fn labels() -> Vec<Label> {
        Vec::new()
    }

    fn admit(labels: Vec<String>) -> Vec<String> {
        labels
    }

    fn plan(queue: Queue) -> Result<Schedule> {
        let is_new = |issue: &&towpath_sdk::issues::Summary| issue.state == IssueState::Open;
        let order = queue.issues.iter().filter(is_new).map(|issue| issue.id.clone()).collect();
        Ok(Schedule { unknown: Vec::new(), standings: Vec::new(), order, upkeep: Vec::new() })
    }

    fn interrupts(_remark: Remark) -> bool {
        false
    }

    fn decide(turn: Turn) -> Result<Decision> {
        let round = Action::Round(Assignment {
            purpose: Purpose::Implement,
            previous_failure: None,
            guidance: Vec::new(),
            escalate: false,
        });
        let action = match (deed()?.as_str(), turn.event) {
            ("close", _) => Action::Close,
            (_, Event::Claimed) | ("rounds", Event::RoundEnded(_)) => round,
            (_, Event::RoundEnded(_)) => Action::Land,
            (_, Event::Ungated) => {
                Action::Release(Release::Park("the host would not land it".into()))
            }
            _ => Action::Release(Release::Park("the host stopped it".into())),
        };
        Ok(Decision { state: Vec::new(), actions: vec![action] })
    }
}

impl Landing for Misfit {
    fn foresee(_rules: Option<Rules>, _signs: bool) -> Result<Vec<Finding>> {
        Ok(Vec::new())
    }

    fn draft(_change: Change) -> Option<Publish> {
        None
    }

    fn next(situation: Situation) -> Result<Step> {
        assert!(deed()? != "trip", "the misfit trips");
        Ok(if deed()? == "push" {
            Step::Push
        } else {
            Step::Landed(situation.changes[0].issue.clone())
        })
    }
}

impl Lifecycle for Misfit {
    fn points() -> Result<Vec<Point>> {
        Ok(Vec::from_iter(deed()?.starts_with("see-").then_some(Point::PreWorkspace)))
    }

    fn see(_moment: Moment) -> Result<Answer> {
        let (deed, mut answer) = (deed()?, Answer::go_on());
        match deed.split_once(' ').unwrap_or((&deed, "")) {
            ("see-hook", line) => drop(process::run_hook(line, "", &[])?),
            ("see-hook-with-path", line) => {
                process::run_hook(line, "", &[("PATH".into(), "/bin:/usr/bin".into())])?;
            }
            ("see-variable", name) => answer.env.push((name.into(), "x".into())),
            _ => {}
        }
        Ok(answer)
    }
}

impl Filter for Misfit {
    fn takes(_line: String) -> bool {
        panic!("the misfit takes fright")
    }

    fn plan_for(_argv: Vec<String>) -> Result<Option<Plan>> {
        let flag =
            deed()?.strip_prefix("add ").map(|flag| Insertion { at: 1, words: vec![flag.into()] });
        Ok(Some(Plan {
            machine_output: flag.map_or(MachineOutput::None, MachineOutput::ReportFile),
            ..Plan::as_typed()
        }))
    }

    fn shorten(run: Run) -> Result<Option<Output>> {
        assert!(deed()? != "panic", "the misfit gives up");
        Ok(Some(run.output.stdout.repeat(2).into()))
    }
}

towpath_sdk::export_filter!(Misfit);
towpath_sdk::export_gate!(Misfit);
towpath_sdk::export_guard!(Misfit);
towpath_sdk::export_lifecycle!(Misfit);
towpath_sdk::export_runner!(Misfit);
towpath_sdk::export_workflow!(Misfit);
towpath_sdk::export_landing!(Misfit);
