//! Proposes a first config. It never changes a setting that the user has.

mod actions;

use serde_json::{Value, json};
use towpath_checks::Project;
use towpath_sdk::setup::{Edit, NewFile, Proposal, Question, Setup, Severity, Survey};
use towpath_sdk::{Result, process};

const AGENTS: [(&str, &str); 5] = [
    ("claude", "Claude Code"),
    ("codex", "Codex"),
    ("gemini", "Gemini CLI"),
    ("opencode", "OpenCode"),
    ("pi", "Pi"),
];

struct Detect;

impl Setup for Detect {
    fn inspect(survey: Survey) -> Result<Vec<Proposal>> {
        let lacks = |path: &str| !survey.configured.contains(&format!("dev.{path}"));
        let mut proposals =
            vec![note("enable the dev bundle".into(), set("enabled", &json!(true)))];
        if lacks("trunk") {
            proposals.push(note(
                format!("land on {}", survey.trunk),
                set("trunk", &json!(survey.trunk)),
            ));
        }
        if lacks("tracker") {
            let ignore = NewFile { path: ".red/tickets/.gitignore".into(), text: "*\n".into() };
            let edits = vec![set("tracker", &json!("files")), Edit::Create(ignore)];
            proposals.push(Proposal::new(
                Severity::Note,
                "keep tickets in .red/tickets/, out of git",
                edits,
            ));
        }
        if !lacks("tracker") && survey.tracker != "files" {
            proposals.push(Proposal::new(
                Severity::Note,
                format!("take issues from {}", survey.tracker),
                Vec::new(),
            ));
        }
        let mut runner = survey.runner.as_str();
        if lacks("afk.default_runner") {
            proposals.push(agent(&survey.hosts, &mut runner)?);
        }
        proposals.extend(actions::proposals(&survey.tracker, runner)?);
        if lacks("command_guard.protect_work") {
            proposals.push(protection());
        }
        let ignored = NewFile { path: ".red/.gitignore".into(), text: "/state/\n/tmp/\n".into() };
        proposals
            .push(note("keep .red/tmp/ and .red/state/ out of git".into(), Edit::Block(ignored)));
        for path in instruction_files(&survey, runner) {
            let block = NewFile {
                path: path.into(),
                text: include_str!("instructions.md").replace("\r\n", "\n"),
            };
            proposals.push(note(format!("tell agents of towpath in {path}"), Edit::Block(block)));
        }
        let installers = Project::at(&survey.commit)?.installers()?;
        if lacks("afk.setup") && !installers.is_empty() {
            let summary = format!("prepare each workspace with `{}`", installers.join("`, `"));
            proposals.push(note(summary, set("afk.setup", &json!(installers))));
        }
        // Handing secrets to an agent is the user's decision, so this only says how.
        let env_files: Vec<&str> = survey
            .ignored
            .iter()
            .map(String::as_str)
            .filter(|name| name.starts_with(".env"))
            .collect();
        if lacks("afk.copy") && !env_files.is_empty() {
            let summary = format!(
                "workspaces will lack {}: if the checks need it, list it in `afk.copy`",
                env_files.join(", ")
            );
            proposals.push(Proposal::new(Severity::Warning, summary, Vec::new()));
        }
        if !survey.checks.is_empty() {
            let summary = format!("gate each change on `{}`", survey.checks.join("`, `"));
            proposals.push(Proposal::new(Severity::Note, summary, Vec::new()));
        } else if lacks("afk.allow_ungated") {
            proposals
                .push(problem("no checks found: list your test command in `afk.backpressure`"));
        }
        Ok(proposals)
    }
}

towpath_sdk::export_setup!(Detect);

/// Those that the repository has, or else the one that its agent reads.
fn instruction_files(survey: &Survey, runner: &str) -> Vec<&'static str> {
    let mut files = vec!["AGENTS.md", "CLAUDE.md"];
    files.retain(|name| survey.files.iter().any(|own| own == name));
    files.extend(files.is_empty().then_some(if runner.starts_with("claude") {
        "CLAUDE.md"
    } else {
        "AGENTS.md"
    }));
    files
}

fn protection() -> Proposal {
    let protects = |answer: bool| set("command_guard.protect_work", &json!(answer));
    let question = Question {
        text: "Deny your own agent sessions forced pushes, hard resets and the like, as workers are denied them?".into(),
        otherwise: vec![protects(false)],
    };
    Proposal {
        question: Some(question),
        ..note("decide whether the guard protects work in your own sessions".into(), protects(true))
    }
}

/// The first that is installed, of the `hosts` if any is. It becomes the `chosen`.
fn agent(hosts: &[String], chosen: &mut &str) -> Result<Proposal> {
    let mut found = Vec::new();
    for agent in AGENTS {
        found.extend(process::installed(agent.0)?.then_some(agent));
    }
    found.sort_by_key(|(runner, _)| !hosts.iter().any(|host| host == runner));
    if let Some(((runner, name), others)) = found.split_first() {
        let others: Vec<&str> = others.iter().map(|(_, name)| *name).collect();
        let others = if others.is_empty() {
            String::new()
        } else {
            format!(" (also here: {})", others.join(", "))
        };
        *chosen = runner;
        return Ok(note(format!("use {name}{others}"), set("afk.default_runner", &json!(runner))));
    }
    Ok(problem(
        "no agent found: install Claude Code, Codex, Gemini CLI, OpenCode or Pi, or set `afk.default_runner: command` and `afk.runners.command.argv`",
    ))
}

fn set(path: &str, value: &Value) -> Edit {
    Edit::set(format!("dev.{path}"), value)
}

fn note(summary: String, edit: Edit) -> Proposal {
    Proposal::new(Severity::Note, summary, vec![edit])
}

fn problem(summary: &str) -> Proposal {
    Proposal::new(Severity::Error, summary, Vec::new())
}
