//! A scripted model on loopback, in a network namespace that has nothing else.

use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use super::process::Ran;

const INSIDE: &str = "TOWPATH_TEST_HAS_NO_NETWORK";
/// What `ip link set lo up` does, on a machine that may not have `ip`.
const LOOPBACK_UP: &str = "import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1))";

/// Runs the calling test again in a network namespace of its own, where it calls `test`.
pub fn without_network(test: impl FnOnce()) {
    if std::env::var_os(INSIDE).is_some() {
        return test();
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let mut command = Command::new("unshare");
    command.args([
        "--user",
        "--map-root-user",
        "--net",
        "sh",
        "-ec",
        r#"python3 -c "$0"; exec "$@""#,
        LOOPBACK_UP,
    ]);
    command.arg(std::env::current_exe().unwrap()).args(["--exact", &name, "--nocapture"]);
    let ran = Ran::from(
        command
            .env(INSIDE, "1")
            .env("PATH", super::tools::path())
            .output()
            .expect("unshare is installed"),
    );
    ran.exits(0).says("1 passed");
}

pub enum Reply {
    /// Calls a tool with this input.
    Tool(&'static str, Value),
    Text(String),
    /// Fails with this status, type and message.
    Error(u16, &'static str, &'static str),
}

/// What the agent has sent in one round so far.
pub struct Conversation {
    /// The messages, as JSON text.
    pub text: String,
    pub tool_results: usize,
}

/// Speaks the Messages API.
pub struct Model {
    pub address: String,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Model {
    pub fn start(script: impl Fn(&Conversation) -> Reply + Send + 'static) -> Self {
        assert!(std::env::var_os(INSIDE).is_some(), "a model runs only in `without_network`");
        let server = Server::http("127.0.0.1:0").unwrap();
        let model =
            Self { address: format!("http://{}", server.server_addr()), requests: Arc::default() };
        let requests = model.requests.clone();
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                let text = body["messages"].to_string();
                let reply = script(&Conversation {
                    tool_results: text.matches(r#""type":"tool_result""#).count(),
                    text,
                });
                let number = {
                    let mut requests = requests.lock().unwrap();
                    requests.push(body);
                    requests.len()
                };
                let (status, kind, text) = encode(reply, number);
                let header = Header::from_bytes("content-type", kind).unwrap();
                let _ = request.respond(
                    Response::from_string(text).with_status_code(status).with_header(header),
                );
            }
        });
        model
    }

    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }
}

fn encode(reply: Reply, number: usize) -> (u16, &'static str, String) {
    let (block, delta, stop_reason) = match reply {
        Reply::Error(status, kind, message) => {
            let body = json!({ "type": "error", "error": { "type": kind, "message": message } });
            return (status, "application/json", body.to_string());
        }
        Reply::Text(text) => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": text }),
            "end_turn",
        ),
        Reply::Tool(name, input) => (
            json!({ "type": "tool_use", "id": format!("toolu_{number}"), "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
    };
    let message = json!({
        "id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": "claude-sonnet-4-5",
        "content": [], "usage": { "input_tokens": 1000, "output_tokens": 1 },
    });
    let events = [
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": { "output_tokens": 100 } }),
        json!({ "type": "message_stop" }),
    ];
    let frame =
        |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    (200, "text/event-stream", events.iter().map(frame).collect())
}
