//! Each host's hook, which must stop the command also if towpath is missing or crashes.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// Longer than the hook itself waits, as most hosts run the command when this passes.
const TIMEOUT_S: u32 = 30;

/// A word for the shell.
pub fn quoted(word: &str) -> String {
    match !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
    {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

/// Text that only our hook for `host` holds. Other tools have a `hook HOST` too.
pub fn mark(host: &str) -> String {
    format!(" hook {host} || sh -c 'echo Not run.")
}

/// Only status 2 with some text stops a command in all three. A host may use the user's shell, so the line suits fish too.
fn line(program: &str, host: &str) -> String {
    format!(
        "{}{} To check the guard itself: towpath doctor >&2; exit 2'",
        quoted(program),
        mark(host)
    )
}

/// An item of Claude Code's `hooks.PreToolUse`.
pub fn claude(program: &str) -> Value {
    let hook = json!({ "type": "command", "command": line(program, "claude"), "timeout": TIMEOUT_S, "onFailure": "block" });
    json!({ "matcher": "Bash|Monitor", "hooks": [hook] })
}

/// An item of Codex's `hooks.PreToolUse`.
pub fn codex(program: &str) -> Value {
    json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": line(program, "codex"), "timeout": TIMEOUT_S }] })
}

/// Codex silently skips a hook unless it has been told this hash of it, whose keys are in order.
pub fn codex_trust(program: &str) -> String {
    let hook = json!({ "async": false, "command": line(program, "codex"), "timeout": TIMEOUT_S, "type": "command" });
    let identity = json!({ "event_name": "pre_tool_use", "hooks": [hook], "matcher": "Bash" });
    format!("sha256:{}", hex::encode(Sha256::digest(identity.to_string())))
}

/// An item of Gemini CLI's `hooks.BeforeTool`.
pub fn gemini(program: &str) -> Value {
    let hook = json!({ "type": "command", "command": line(program, "gemini"), "timeout": TIMEOUT_S * 1000 });
    json!({ "matcher": "run_shell_command", "hooks": [hook] })
}

/// An OpenCode plugin.
pub fn opencode(program: &str) -> String {
    script(program, include_str!("opencode.js"))
}

/// A Pi extension, which adds the MCP server and the status line too.
pub fn pi(program: &str) -> String {
    script(program, include_str!("pi.js"))
}

fn script(program: &str, own: &str) -> String {
    let own = own.lines().filter(|line| !line.contains("./ask.js")).collect::<Vec<_>>().join("\n");
    let shared = include_str!("ask.js")
        .replace("export ", "")
        .replace(r#""towpath";"#, &format!("{};", Value::from(program)));
    format!("{shared}{own}\n").replace("\r\n", "\n")
}
