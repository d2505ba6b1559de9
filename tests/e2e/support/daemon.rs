//! A world's daemon, and a machine that seems other than it is.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::World;
use super::process::wait_until;

impl World {
    /// Another repository of the same user.
    pub fn neighbour(&self) -> Self {
        let mut other = Self::new();
        other.env.insert("TOWPATH_HOME", self.env["TOWPATH_HOME"].clone());
        other
    }

    pub fn daemon_file(&self, name: &str) -> PathBuf {
        PathBuf::from(&self.env["TOWPATH_HOME"]).join("daemon-v1").join(name)
    }

    #[track_caller]
    pub fn daemon(&self) -> Value {
        self.towpath(&["daemon", "status", "--json"]).exits(0).json()
    }

    /// Waits until the daemon's status is so, and returns it.
    #[track_caller]
    pub fn daemon_when(&self, what: &str, is_so: impl Fn(&Value) -> bool) -> Value {
        let mut status = Value::Null;
        wait_until(what, || {
            status = self.daemon();
            is_so(&status)
        });
        status
    }

    #[track_caller]
    pub fn provision(&self, flag: &str, value: &str) {
        self.towpath(&["daemon", "provision", flag, value]).exits(0);
    }

    /// The lane's events of a kind, or all of them.
    #[track_caller]
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let all = self.towpath(&["events", "--json"]).exits(0).json()["events"].take();
        let mut all: Vec<Value> = serde_json::from_value(all).unwrap();
        all.retain(|event| kind.is_empty() || event["kind"] == kind);
        all
    }

    /// A frame for the daemon, as its own client would send it unless `fields` say otherwise.
    pub fn frame(&self, fields: Value) -> Vec<u8> {
        let key = fs_err::read_to_string(self.daemon_file("key")).unwrap();
        let mut frame = json!({ "protocol": 1, "key": key });
        frame.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        format!("{frame}\n").into_bytes()
    }

    /// Sends bytes on a new connection, and returns it with the first reply.
    pub fn tell_daemon(&self, bytes: &[u8]) -> (BufReader<UnixStream>, Value) {
        let mut stream = UnixStream::connect(self.daemon_file("socket")).unwrap();
        // It may hang up before it has read them all.
        let _ = stream.write_all(bytes);
        let mut stream = BufReader::new(stream);
        let reply = next_reply(&mut stream);
        (stream, reply)
    }

    /// Sets a variable of `pretend.c`, and has every later command load that.
    pub fn pretend(&mut self, variable: &'static str, value: &str) {
        self.write("../pretend.c", include_str!("pretend.c"));
        self.sh("cd ..; [ -e pretend.so ] || cc -shared -fPIC -o pretend.so pretend.c -ldl");
        self.env
            .extend([("LD_PRELOAD", self.top.join("pretend.so").into()), (variable, value.into())]);
    }
}

pub fn next_reply(stream: &mut BufReader<UnixStream>) -> Value {
    let mut line = String::new();
    stream.read_line(&mut line).unwrap();
    serde_json::from_str(&line).unwrap()
}
