//! Proposes a first config. It never changes a setting that the user has.

use serde_json::{Value, json};
use towpath_checks::Project;
use towpath_sdk::setup::{Edit, NewFile, Proposal, Setup, Severity, Survey};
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
            let ignore = NewFile { path: ".red/tickets/.gitignore".into(), contents: "*\n".into() };
            let edits = vec![set("tracker", &json!("files")), Edit::Create(ignore)];
            proposals.push(Proposal::new(
                Severity::Note,
                "keep tickets in .red/tickets/, out of git",
                edits,
            ));
        }
        if lacks("afk.default_runner") {
            proposals.push(agent()?);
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

/// The first that is installed.
fn agent() -> Result<Proposal> {
    for (runner, name) in AGENTS {
        if process::installed(runner)? {
            return Ok(note(format!("use {name}"), set("afk.default_runner", &json!(runner))));
        }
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
