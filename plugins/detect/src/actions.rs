//! The workflow that calls towpath's own on GitHub Actions.

use towpath_sdk::setup::{Edit, NewFile, Proposal, Severity};
use towpath_sdk::{Error, Result, settings};

const PATH: &str = ".github/workflows/towpath.yml";

/// Each runner's package, and the variable that usually holds its key.
const AGENTS: [(&str, &str, &str); 5] = [
    ("claude", "@anthropic-ai/claude-code", "ANTHROPIC_API_KEY"),
    ("codex", "@openai/codex", "CODEX_API_KEY"),
    ("gemini", "@google/gemini-cli", "GEMINI_API_KEY"),
    ("opencode", "opencode-ai", "OPENROUTER_API_KEY"),
    ("pi", "@earendil-works/pi-coding-agent", "ANTHROPIC_API_KEY"),
];

pub fn proposals(tracker: &str, runner: &str) -> Result<Vec<Proposal>> {
    let Some(release) = settings::get::<Option<String>>("dev.actions.release")? else {
        return Ok(Vec::new());
    };
    // These go into YAML as they are.
    let is_plain = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-/".contains(c))
    };
    let parts = release.split_once('@').filter(|(source, tag)| {
        source.matches('/').count() == 1 && is_plain(source) && is_plain(tag)
    });
    let (source, tag) =
        parts.ok_or_else(|| Error::invalid(format!("`{release:.80}` is not OWNER/REPO@REF")))?;
    if tracker != "github" {
        let why = format!(
            "no workflow is written, as a job on Actions keeps nothing and the tracker is `{tracker}`, not `github`"
        );
        return Ok(vec![Proposal::new(Severity::Error, why, Vec::new())]);
    }
    let (prepare, key) = match AGENTS.iter().find(|(name, ..)| runner.starts_with(name)) {
        Some((_, package, key)) => (format!("npm install --global {package}"), *key),
        None => ("echo Install your agent here".into(), "AGENT_KEY"),
    };
    let values = [("%SOURCE%", source), ("%REF%", tag), ("%PREPARE%", &prepare), ("%KEY%", key)];
    let text = values.iter().fold(include_str!("caller.yml").to_owned(), |text, (mark, value)| {
        text.replace(mark, value)
    });
    let summary =
        format!("run on GitHub Actions; add the secrets TOWPATH_TOKEN and {key} to the repository");
    Ok(vec![Proposal::new(
        Severity::Warning,
        summary,
        vec![Edit::Create(NewFile { path: PATH.into(), text })],
    )])
}
