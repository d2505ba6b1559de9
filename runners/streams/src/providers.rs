//! For agents that speak to many providers: which keys one round may have.

use towpath_sdk::runner::{Request, Value, Variable};

/// The start of each provider's variables, the name that its models start with, and whether it is another runner's.
const PROVIDERS: [(&str, &str, bool); 10] = [
    ("ANTHROPIC_", "anthropic", true),
    ("OPENAI_", "openai", true),
    ("GEMINI_", "google", true),
    ("GOOGLE_", "google", true),
    ("MINIMAX_", "minimax", true),
    ("OPENROUTER_", "openrouter", false),
    ("DEEPSEEK_", "deepseek", false),
    ("GROQ_", "groq", false),
    ("MISTRAL_", "mistral", false),
    ("XAI_", "xai", false),
];

/// Removes the keys of every provider but the model's. With no provider named, it removes the other runners'.
pub fn withheld_keys(request: &Request) -> Vec<Variable> {
    let named = request
        .model
        .as_deref()
        .and_then(|model| model.split_once('/'))
        .map(|(provider, _)| provider);
    let is_withheld = |name: &&String| {
        let owner = PROVIDERS.iter().find(|(start, ..)| name.starts_with(start));
        owner.is_some_and(|(_, provider, is_anothers)| {
            named.map_or(*is_anothers, |named| !named.eq_ignore_ascii_case(provider))
        })
    };
    request
        .variables
        .iter()
        .filter(is_withheld)
        .map(|name| Variable::new(name, Value::Removed))
        .collect()
}
