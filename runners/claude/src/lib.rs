//! Claude Code, judged by its `stream-json` output as well as its exit status.

mod stream;

use towpath_sdk::runner::{
    Channel, Event, Exit, Invocation, Outcome, Request, Runner, Sentinel, Variable,
};
use towpath_sdk::{Result, settings};

use crate::stream::{Block, Conclusion, Line};

/// As root, Claude Code refuses to skip its prompts unless told that it is in a sandbox, which it
/// is not. Allowing the tools by name needs no such claim.
const TOOLS_AS_ROOT: &str =
    "Bash,Edit,Write,Read,Glob,Grep,NotebookEdit,WebFetch,WebSearch,Task,Skill";

/// How Claude Code words a limit that has no HTTP status of its own.
const LIMIT_PHRASES: [&str; 7] = [
    "usage limit",
    "weekly limit",
    "session limit",
    "hit your limit",
    "quota",
    "credit balance",
    "insufficient credit",
];

#[derive(Default)]
struct Claude {
    conclusion: Option<Conclusion>,
    /// The class of the API error that the stream last reported, unless the model answered since.
    api_error: Option<String>,
    refused_logins: u32,
    last_stderr: String,
}

impl Runner for Claude {
    fn start(&mut self, request: Request) -> Result<Invocation> {
        let mut argv = vec!["claude", "-p", "--output-format", "stream-json", "--verbose"];
        if request.superuser {
            argv.extend(["--allowedTools", TOOLS_AS_ROOT, "--permission-mode", "acceptEdits"]);
        } else {
            argv.push("--dangerously-skip-permissions");
        }
        for (flag, value) in [("--model", &request.model), ("--effort", &request.effort)] {
            argv.extend(value.iter().flat_map(|value| [flag, value]));
        }
        let more: Vec<String> = settings::get("dev.afk.runners.claude.args")?;
        Ok(Invocation {
            argv: argv.into_iter().map(str::to_owned).chain(more).collect(),
            env: vec![Variable { name: "DISABLE_AUTOUPDATER".into(), value: "1".into() }],
        })
    }

    fn read(&mut self, channel: Channel, line: String) -> Vec<Event> {
        if channel == Channel::Stderr {
            if !line.trim().is_empty() {
                self.last_stderr = line.chars().take(1000).collect();
            }
            return vec![Event::Text(line)];
        }
        match serde_json::from_str(&line) {
            Ok(Line::Assistant { message, error }) => {
                self.api_error = error;
                self.refused_logins = 0;
                message.content.into_iter().filter_map(Block::event).collect()
            }
            Ok(Line::System { subtype, error: Some(error) }) if subtype == "api_retry" => {
                let mut events = vec![Event::Text(format!("the API answered {error}; retrying"))];
                self.refused_logins += u32::from(error == "authentication_failed");
                // One refusal may be a token being renewed. Left alone, it retries for minutes.
                if self.refused_logins > 1 {
                    events.push(Event::GiveUp);
                }
                self.api_error = Some(error);
                events
            }
            Ok(Line::Result(conclusion)) => {
                let usage = conclusion.usage();
                self.conclusion = Some(conclusion);
                vec![Event::Usage(usage)]
            }
            Ok(Line::System { .. } | Line::Other) => Vec::new(),
            Err(_) => vec![Event::Text(line)],
        }
    }

    fn finish(&mut self, exit: Exit) -> Outcome {
        let Some(conclusion) = self.conclusion.take() else {
            if self.refused_logins > 1 {
                return Outcome::BadLogin("the API refused Claude Code's login".into());
            }
            let ending = exit.failure().unwrap_or_else(|| "ended with no result".into());
            return Outcome::Crashed(format!("Claude Code {ending}\n{}", self.last_stderr));
        };
        let text = conclusion.result.unwrap_or_else(|| conclusion.subtype.clone());
        if conclusion.is_error || conclusion.subtype != "success" {
            return failure(self.api_error.as_deref(), conclusion.api_error_status, text);
        }
        if let Some(ending) = exit.failure() {
            return Outcome::Crashed(format!("Claude Code {ending}\n{}", self.last_stderr));
        }
        let sentinel = match text.lines().fold(None, Sentinel::after_line) {
            Some(Sentinel::Done) if denies_success(&text) => Some(Sentinel::Blocked),
            sentinel => sentinel,
        };
        let words: Vec<&str> =
            text.lines().filter(|line| Sentinel::parse(line).is_none()).collect();
        Sentinel::outcome(sentinel, words.join("\n").trim().to_owned())
    }
}

towpath_sdk::export_runner!(Claude);

/// Words are read only when the stream reports an API error: an answer may quote anything.
fn failure(class: Option<&str>, status: Option<u16>, text: String) -> Outcome {
    let lower = text.to_lowercase();
    match (class, status) {
        (Some("authentication_failed"), _) | (_, Some(401 | 403)) => Outcome::BadLogin(text),
        (Some("billing_error" | "rate_limit"), _) | (_, Some(429)) => Outcome::UsageLimit(text),
        (Some("server_error" | "overloaded"), _) | (_, Some(500..)) => Outcome::ServerFault(text),
        (Some(_), _) | (_, Some(_))
            if LIMIT_PHRASES.iter().any(|phrase| lower.contains(phrase)) =>
        {
            Outcome::UsageLimit(text)
        }
        (Some(_), None) if lower.contains("connect") => Outcome::ServerFault(text),
        _ => Outcome::Crashed(text),
    }
}

/// Whether the answer has RedSkills' `<agent-output>` report, with `success` false.
fn denies_success(text: &str) -> bool {
    let report =
        text.rsplit_once("<agent-output>").and_then(|(_, rest)| rest.split_once("</agent-output>"));
    report.is_some_and(|(report, _)| report.replace([' ', '"', '\n'], "").contains("success:false"))
}

#[cfg(test)]
mod tests;
