//! A gate that fails a change which adds a TODO line. The contract is in `.towpath/wit/deps/`.

use towpath_sdk::Result;
use towpath_sdk::gate::{Finding, Gate, Subject, Verdict};

const MARKERS: &[&str] = &["TODO"];

struct Plugin;

impl Gate for Plugin {
    fn judge(subject: Subject) -> Result<Verdict> {
        // Findings go to the agent, which gets a round to correct them.
        let mut findings = Vec::new();
        for (path, line) in subject.added_lines()? {
            if MARKERS.iter().any(|marker| line.text.contains(marker)) {
                let message = format!("finish this: {}", line.text);
                findings.push(Finding::error(message).at(path, line.number));
            }
        }
        Ok(Verdict::from_findings(findings))
    }
}

towpath_sdk::export_gate!(Plugin);
