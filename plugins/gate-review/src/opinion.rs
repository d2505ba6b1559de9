//! One seat's answer, read and checked against the commit.

use serde::Deserialize;
use towpath_sdk::gate::{Finding, Severity, Subject};
use towpath_sdk::prose::blocks;
use towpath_sdk::repo;

const MAX_FINDINGS: usize = 30;
const MAX_DETAIL_CHARS: usize = 2000;

pub struct Opinion {
    pub seat: String,
    /// None until it has been asked.
    pub runner: Option<String>,
    pub has_crashed: bool,
    /// The sound ones. They can block a change even if the answer has a flaw.
    pub findings: Vec<Finding>,
    /// Why it cannot pass one.
    pub flaw: Option<String>,
}

#[derive(Deserialize)]
struct Written {
    findings: Vec<WrittenFinding>,
}

#[derive(Deserialize)]
struct WrittenFinding {
    severity: String,
    file: Option<String>,
    line: Option<u32>,
    title: String,
    detail: Option<String>,
}

impl Opinion {
    pub fn awaited(seat: &str) -> Self {
        Self {
            seat: seat.to_owned(),
            runner: None,
            has_crashed: false,
            findings: Vec::new(),
            flaw: Some("it was not asked".into()),
        }
    }

    pub fn flaw_to_mend(&self) -> Option<&str> {
        self.runner.as_ref().and(self.flaw.as_deref())
    }

    pub fn objects(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }

    pub fn take(&mut self, runner: String, words: Result<String, String>, subject: &Subject) {
        (self.runner, self.has_crashed) = (Some(runner), words.is_err());
        (self.findings, self.flaw) = match words.and_then(|words| read(&words)) {
            Ok(findings) => (findings, None),
            Err(flaw) => (Vec::new(), Some(flaw)),
        };
        self.findings.retain(|finding| {
            let title = finding.message.lines().next().unwrap_or_default();
            let checked = check_place(finding, subject);
            checked.map_err(|why| self.flaw = Some(format!("{why}, for `{title}`"))).is_ok()
        });
        self.findings.sort_by_key(|finding| finding.severity as u8);
        self.findings.truncate(MAX_FINDINGS);
    }
}

fn read(words: &str) -> Result<Vec<Finding>, String> {
    let written = match blocks(words, "verdict").as_slice() {
        [] => return Err("it has no `<verdict>` block".into()),
        // A model may fence the object.
        [one] => serde_json::from_str::<Written>(
            one.text.trim_start_matches("```json").trim_matches('`'),
        ),
        _ => return Err("it has more than one `<verdict>` block".into()),
    };
    written
        .map_err(|error| format!("its verdict is not the JSON that was asked for: {error}"))?
        .findings
        .into_iter()
        .map(finding)
        .collect()
}

fn finding(
    WrittenFinding { severity, file, line, title, detail }: WrittenFinding,
) -> Result<Finding, String> {
    let severity = match severity.trim().to_lowercase().as_str() {
        "blocking" => Severity::Error,
        "small" => Severity::Warning,
        "later" => Severity::Note,
        other => return Err(format!("`{other:.40}` is no severity")),
    };
    let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
    if title.is_empty() {
        return Err("a finding has no title".into());
    }
    let file = file
        .map(|file| file.trim().trim_start_matches("./").to_owned())
        .filter(|file| !file.is_empty());
    let message = format!("{title:.200}\n{:.MAX_DETAIL_CHARS$}", detail.unwrap_or_default().trim());
    Ok(Finding {
        severity,
        line: line.filter(|_| file.is_some()),
        file,
        message: message.trim_end().to_owned(),
    })
}

/// A reviewer that cites what is not there has not read the change. A file that was deleted is cited as it was.
fn check_place(finding: &Finding, subject: &Subject) -> Result<(), String> {
    let Some(file) = &finding.file else { return Ok(()) };
    let read = |commit: &str| repo::read(commit, file).ok().flatten();
    let bytes = read(&subject.head)
        .or_else(|| read(&subject.base))
        .ok_or_else(|| format!("it cites `{file:.200}`, which does not exist"))?;
    let lines = bytes.split_inclusive(|byte| *byte == b'\n').count().max(1);
    match finding.line.filter(|line| !(1..=lines).contains(&(*line as usize))) {
        Some(line) => Err(format!("it cites line {line} of `{file}`, which has {lines}")),
        None => Ok(()),
    }
}

#[cfg(test)]
#[test]
fn only_one_whole_verdict_is_read() {
    let one =
        r#"{"findings": [{"severity": "Small", "title": "A  name", "file": "./a.rs", "line": 2}]}"#;
    for words in [
        format!("Well.\r\n<verdict>\r\n```json\r\n{one}\r\n```\r\n</verdict>"),
        format!("<verdict>{one}</verdict>\nBye"),
    ] {
        assert_eq!(
            read(&words),
            Ok(vec![Finding {
                severity: Severity::Warning,
                ..Finding::error("A name").at("a.rs", 2)
            }])
        );
    }
    let twice = "<verdict>{\"findings\": []}</verdict>\n".repeat(2);
    for words in [
        "Looks good to me!",
        "<verdict>\n{}\n</verdict>",
        "<verdict>\n{\"findings\": []}",
        "<verdict>pass</verdict>",
        &twice,
    ] {
        assert!(read(words).is_err(), "{words}");
    }
}
