//! Counts requests to the stand-in for GitHub. It exits 1 if a target is missed.
#![allow(clippy::print_stdout, reason = "the table is the result")]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../e2e/support/mod.rs"]
mod support;

use std::process::ExitCode;

use serde_json::{Value, json};

use crate::support::forge::Forge;

const OPEN_ISSUES: usize = 1000;
const IDLE_POLLS: usize = 5;
const MAX_PER_ISSUE: usize = 25;

fn protected() -> Forge {
    let forge = Forge::github();
    forge.protect();
    forge
}

fn is_queue(request: &Value) -> bool {
    request["url"] == "/repos/acme/widgets/issues?state=open&per_page=100"
}

/// The requests of a run that waits for one pull request, beside issues that are not ready.
fn idle() -> Vec<Value> {
    let forge = protected();
    forge.ready("Waits for CI");
    forge.control("POST", "issues", json!({ "count": OPEN_ISSUES }));
    let waits = || forge.towpath(&["status", "--json"]).stdout.contains("waits for the check");
    let mut run = forge.during(forge.start(&["run"]), "it waits", waits);
    for polls in [2, IDLE_POLLS] {
        forge.forget_requests();
        let has_polled =
            || forge.requests().iter().filter(|request| is_queue(request)).count() > polls;
        run = forge.during(run, "it has polled", has_polled);
    }
    forge.requests()
}

/// The requests of a whole run that lands one issue, with nothing cached, and then of `status`.
fn landing(config: Value) -> [Vec<Value>; 2] {
    let forge = protected();
    forge.configure(config);
    forge.start_ci();
    forge.ready("Lands");
    forge.forget_requests();
    forge.run().exits(0).says("landed");
    let landed = forge.requests();
    forge.forget_requests();
    forge.towpath(&["status"]).exits(0).says("landed");
    [landed, forge.requests()]
}

/// Whether it asks again, on condition of a change, how the queue or a pull request stands.
fn is_conditional_poll(request: &Value) -> bool {
    let path = request["path"].as_str().unwrap_or_default();
    request["conditional"] == true
        && (is_queue(request) || path.contains("/pulls/") || path.contains("/commits/"))
}

fn main() -> ExitCode {
    let idle = idle();
    let ([merged, status], [queued, _]) = (landing(json!({})), landing(json!({ "queue": true })));
    let costs = |request: &Value| request["status"] != 304;
    let is_no_poll = |request: &Value| costs(request) && !is_conditional_poll(request);
    type Counts<'a> = &'a dyn Fn(&Value) -> bool;
    let rows: [(String, &[Value], Counts<'_>, usize); 4] = [
        (format!("{IDLE_POLLS} idle polls of {OPEN_ISSUES} issues"), &idle, &costs, 0),
        ("`status`".into(), &status, &|_| true, 0),
        ("A landed issue".into(), &merged, &is_no_poll, MAX_PER_ISSUE),
        ("The same, by the merge queue".into(), &queued, &is_no_poll, MAX_PER_ISSUE),
    ];
    println!("| | Requests | Of which cost quota | Counted | Target |\n|---|---|---|---|---|");
    let mut is_met = true;
    for (name, requests, counts, target) in rows {
        let count = |those: Counts<'_>| requests.iter().filter(|request| those(request)).count();
        println!(
            "| {name} | {} | {} | {} | {target} |",
            requests.len(),
            count(&costs),
            count(counts)
        );
        if count(counts) > target {
            is_met = false;
            for request in requests.iter().filter(|request| counts(request)) {
                println!("    {} {} {}", request["method"], request["url"], request["operation"]);
            }
        }
    }
    ExitCode::from(u8::from(!is_met))
}
