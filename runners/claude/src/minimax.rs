//! Claude Code against MiniMax's service.

use towpath_sdk::runner::{Request, Value, Variable};
use towpath_sdk::{Error, Result};

pub const NAME: &str = "claude-minimax";
pub const KEY: &str = "MINIMAX_API_KEY";
pub const LOGIN: &str = "set MINIMAX_API_KEY";

const ADDRESS: &str = "https://api.minimax.io/anthropic";
const MODEL: &str = "MiniMax-M3";

/// Nothing that the user has for Anthropic goes to MiniMax.
pub fn variables(request: &Request) -> Result<Vec<Variable>> {
    // Without a token of its own, Claude Code would send the stored login there.
    if !request.variables.iter().any(|name| name == KEY) {
        return Err(Error::invalid(format!("`{NAME}` has no key")).with_hint(LOGIN));
    }
    let is_anthropics = |name: &&String| {
        ["ANTHROPIC_", "CLAUDE_CODE_OAUTH", "CLAUDE_CODE_USE_"]
            .iter()
            .any(|start| name.starts_with(start))
    };
    let removed = request
        .variables
        .iter()
        .filter(is_anthropics)
        .map(|name| Variable::new(name, Value::Removed));
    let model = request.model.as_deref().unwrap_or(MODEL);
    let set = [
        ("ANTHROPIC_BASE_URL", ADDRESS),
        ("ANTHROPIC_MODEL", model),
        ("ANTHROPIC_DEFAULT_HAIKU_MODEL", model),
        ("ANTHROPIC_DEFAULT_SONNET_MODEL", model),
        ("ANTHROPIC_DEFAULT_OPUS_MODEL", model),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ];
    let set = set.map(|(name, text)| Variable::new(name, Value::Text(text.into())));
    Ok(removed
        .chain(set)
        .chain([Variable::new("ANTHROPIC_AUTH_TOKEN", Value::Copy(KEY.into()))])
        .collect())
}
