//! The parts of Claude Code's `stream-json` lines that matter here.

use serde::Deserialize;
use serde_json::Value;
use towpath_sdk::runner::{Event, Usage};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Line {
    System {
        subtype: String,
        error: Option<String>,
    },
    Assistant {
        message: Message,
        error: Option<String>,
    },
    Result(Conclusion),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Message {
    pub content: Vec<Block>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text {
        text: String,
    },
    ToolUse {
        name: String,
        input: Value,
    },
    #[serde(other)]
    Other,
}

impl Block {
    pub fn event(self) -> Option<Event> {
        match self {
            Self::Text { text } => Some(Event::Text(text)),
            Self::ToolUse { name, input } => {
                let keys = ["command", "file_path", "pattern", "url", "description"];
                let object = keys.iter().find_map(|key| input[key].as_str()).unwrap_or_default();
                Some(Event::ToolCall(format!(
                    "{name} {}",
                    object.lines().next().unwrap_or_default()
                )))
            }
            Self::Other => None,
        }
    }
}

/// The last line. A failure has `subtype` "success" too, with `is_error` set.
#[derive(Deserialize)]
pub struct Conclusion {
    pub subtype: String,
    #[serde(default)]
    pub is_error: bool,
    pub result: Option<String>,
    pub api_error_status: Option<u16>,
    total_cost_usd: Option<f64>,
    #[serde(default)]
    usage: Value,
}

impl Conclusion {
    pub fn usage(&self) -> Usage {
        let tokens = |kind: &str| self.usage[kind].as_u64().unwrap_or(0);
        let inputs = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
        Usage {
            input_tokens: inputs.into_iter().map(tokens).sum(),
            output_tokens: tokens("output_tokens"),
            cost_usd: self.total_cost_usd,
        }
    }
}
