//! The four model APIs, as far as the agents use them.

use serde_json::{Value, json};

use super::model::{Conversation, Reply};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    Messages,
    Responses,
    Chat,
    Gemini,
}

/// `cached` is part of `input`, and `reasoning` of `output`.
#[derive(Clone, Copy)]
pub struct Tokens {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
    pub reasoning: u64,
}

/// A tool's name and input, or else text.
type Said = Result<(&'static str, Value), String>;

impl Api {
    pub fn at(url: &str) -> Option<Self> {
        let ends = [
            ("/messages", Self::Messages),
            ("/responses", Self::Responses),
            ("/completions", Self::Chat),
            (":streamGenerateContent", Self::Gemini),
        ];
        ends.into_iter()
            .find(|(end, _)| url.split('?').next().unwrap().ends_with(end))
            .map(|(_, api)| api)
    }

    pub fn history(self, body: &Value) -> &Value {
        match self {
            Self::Messages | Self::Chat => &body["messages"],
            Self::Responses => &body["input"],
            Self::Gemini => &body.get("request").unwrap_or(body)["contents"],
        }
    }

    pub fn tool_result_mark(self) -> &'static str {
        match self {
            Self::Messages => r#""type":"tool_result""#,
            Self::Responses => r#"_call_output""#,
            Self::Chat => r#""role":"tool""#,
            Self::Gemini => r#""functionResponse""#,
        }
    }

    /// An error in its vendor's format.
    pub fn error(self, status: u16, kind: &str, message: &str) -> Reply {
        let body = match self {
            Self::Messages => {
                json!({ "type": "error", "error": { "type": kind, "message": message } })
            }
            Self::Responses | Self::Chat => {
                json!({ "error": { "type": kind, "code": kind, "message": message } })
            }
            Self::Gemini => {
                json!({ "error": { "code": status, "status": kind, "message": message } })
            }
        };
        // OpenCode has no setting that shortens its retries.
        Reply::Error(status, vec![("retry-after-ms", "10".into())], body)
    }
}

impl Conversation {
    pub fn offers(&self, tool: &str) -> bool {
        self.body["tools"].to_string().contains(&format!(r#""name":"{tool}""#))
    }

    pub(super) fn answer(&self, reply: Reply, number: usize, tokens: Tokens) -> String {
        let said = match reply {
            Reply::Text(text) => Err(text),
            Reply::Tool(name, input) => Ok((name, input)),
            Reply::Shell(command) => {
                let tools = [("Bash", "command"), ("bash", "command"), ("exec_command", "cmd")];
                Ok(match (self.api, tools.into_iter().find(|(name, _)| self.offers(name))) {
                    (Api::Gemini, _) => ("run_shell_command", json!({ "command": command })),
                    (_, Some((name, key))) => (name, json!({ key: command })),
                    _ => (
                        "exec",
                        json!(format!(
                            "text((await tools.exec_command({})).output);",
                            json!({ "cmd": command })
                        )),
                    ),
                })
            }
            Reply::Error(..) => unreachable!("an error is no answer"),
        };
        let (id, model) = (format!("call_{number}"), self.model.as_str());
        let events = match self.api {
            Api::Messages => messages(said, &id, model, tokens),
            Api::Responses => responses(said, &id, model, tokens),
            Api::Chat => chat(said, &id, model, tokens),
            Api::Gemini if self.body.get("request").is_some() => {
                vec![json!({ "response": gemini(said, tokens) })]
            }
            Api::Gemini => vec![gemini(said, tokens)],
        };
        let frame = |event: &Value| match event["type"].as_str() {
            Some(kind) => format!("event: {kind}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        events.iter().map(frame).collect::<String>()
            + if self.api == Api::Chat { "data: [DONE]\n\n" } else { "" }
    }
}

fn messages(said: Said, id: &str, model: &str, tokens: Tokens) -> Vec<Value> {
    let (block, delta, stop_reason) = match said {
        Err(text) => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": text }),
            "end_turn",
        ),
        Ok((name, input)) => (
            json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
    };
    let usage = json!({ "input_tokens": tokens.input - tokens.cached, "cache_read_input_tokens": tokens.cached, "output_tokens": 1 });
    let message = json!({ "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": { "output_tokens": tokens.output } }),
        json!({ "type": "message_stop" }),
    ]
}

fn responses(said: Said, id: &str, model: &str, tokens: Tokens) -> Vec<Value> {
    let item = match &said {
        Err(text) => {
            json!({ "type": "message", "id": id, "role": "assistant", "content": [{ "type": "output_text", "text": text }] })
        }
        Ok(("exec", script)) => {
            json!({ "type": "custom_tool_call", "call_id": id, "name": "exec", "input": script })
        }
        Ok((name, input)) => json!({
            "type": "function_call", "id": id, "call_id": id, "name": name, "arguments": input.to_string(), "status": "completed",
        }),
    };
    let usage = json!({
        "input_tokens": tokens.input, "input_tokens_details": { "cached_tokens": tokens.cached },
        "output_tokens": tokens.output, "output_tokens_details": { "reasoning_tokens": tokens.reasoning },
        "total_tokens": tokens.input + tokens.output,
    });
    let delta = said
        .err()
        .map(|text| json!({ "type": "response.output_text.delta", "item_id": id, "delta": text }));
    let events = [
        Some(
            json!({ "type": "response.created", "response": { "id": id, "created_at": 0, "model": model } }),
        ),
        Some(json!({ "type": "response.output_item.added", "output_index": 0, "item": item })),
        delta,
        Some(json!({ "type": "response.output_item.done", "output_index": 0, "item": item })),
        Some(json!({ "type": "response.completed", "response": { "id": id, "usage": usage } })),
    ];
    events.into_iter().flatten().collect()
}

fn chat(said: Said, id: &str, model: &str, tokens: Tokens) -> Vec<Value> {
    let (delta, reason) = match said {
        Err(text) => (json!({ "role": "assistant", "content": text }), "stop"),
        Ok((name, input)) => {
            let call = json!({ "index": 0, "id": id, "type": "function", "function": { "name": name, "arguments": input.to_string() } });
            (json!({ "role": "assistant", "tool_calls": [call] }), "tool_calls")
        }
    };
    let usage = json!({
        "prompt_tokens": tokens.input, "prompt_tokens_details": { "cached_tokens": tokens.cached },
        "completion_tokens": tokens.output, "completion_tokens_details": { "reasoning_tokens": tokens.reasoning },
        "total_tokens": tokens.input + tokens.output,
    });
    vec![
        json!({ "id": id, "model": model, "choices": [{ "index": 0, "delta": delta }] }),
        json!({ "id": id, "model": model, "choices": [{ "index": 0, "delta": {}, "finish_reason": reason }], "usage": usage }),
    ]
}

fn gemini(said: Said, tokens: Tokens) -> Value {
    let part = said.map_or_else(
        |text| json!({ "text": text }),
        |(name, input)| json!({ "functionCall": { "name": name, "args": input } }),
    );
    json!({
        "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }],
        "usageMetadata": {
            "promptTokenCount": tokens.input, "cachedContentTokenCount": tokens.cached,
            "candidatesTokenCount": tokens.output - tokens.reasoning, "thoughtsTokenCount": tokens.reasoning,
            "totalTokenCount": tokens.input + tokens.output,
        },
    })
}
