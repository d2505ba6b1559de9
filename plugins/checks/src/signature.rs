//! Tells whether two runs of a command failed in the same way.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use regex_lite::Regex;

/// Words on the lines that describe a failure. Other lines report progress and passing tests,
/// which a change alters without touching the failure.
const TROUBLE: [&str; 14] = [
    "fail",
    "error",
    "panic",
    "assert",
    "not ok",
    "expect",
    "actual",
    "exception",
    "left:",
    "right:",
    "want",
    "got",
    "✗",
    "✖",
];

/// What differs between two runs of one failure: colours, times, addresses, process ids,
/// temporary names, line numbers, test numbers and tallies.
const VOLATILE: &str = concat!(
    r"\x1b\[[0-9;]*m",
    r"|\d+(\.\d+)? ?(ns|µs|us|ms|s|secs?|seconds?|m|min)\b",
    r"|\d{4}-\d\d-\d\d[\dT:_.Z-]*|\d\d:\d\d:\d\d(\.\d+)?",
    r"|0x[0-9a-fA-F]+|\(\d{3,}\)",
    r"|/(tmp|var/folders)/[^/\s]+",
    r"|:\d+(:\d+)?\b|line \d+|ok \d+",
    r"|,? ?\d+ (passed|passing|ignored|skipped|filtered|measured|total|tests?|warnings?)\b",
    r"|\[ *\d+%\]|[.=_]{2,}",
);

/// Lines past these are not compared; the regex engine is slow in a sandbox.
const MAX_LINES: usize = 400;
const MAX_LINE_CHARS: usize = 300;

pub fn signature(summary: &str, streams: &[&str]) -> String {
    let lines = || streams.iter().flat_map(|stream| stream.lines()).map(str::trim);
    let mut telling: Vec<&str> = lines().filter(|line| tells_of_trouble(line)).collect();
    // Alone, a build tool's closing line says only that something failed.
    if telling.iter().all(|line| line.starts_with("make") || line.starts_with("npm ")) {
        telling = lines().collect();
    }
    let volatile = Regex::new(VOLATILE).expect("the pattern is valid");
    let stable = telling.iter().rev().take(MAX_LINES).map(|line| {
        let line: String = line.chars().take(MAX_LINE_CHARS).collect();
        volatile.replace_all(&line, "").split_whitespace().collect::<String>()
    });
    // Tests that run in parallel finish in any order.
    let mut hasher = DefaultHasher::new();
    (summary, stable.collect::<BTreeSet<_>>()).hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

fn tells_of_trouble(line: &str) -> bool {
    let line = line.to_lowercase();
    let is_a_pass = line.ends_with("... ok")
        || ["ok ", "✓", "✔", "--- pass", "=== run", "# subtest", "compiling ", "test result: ok"]
            .iter()
            .any(|start| line.starts_with(start));
    // pytest's progress line, as in `test_errors.py ..F. [100%]`, changes with each new test.
    !is_a_pass && !line.ends_with("%]") && TROUBLE.iter().any(|word| line.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    const BASE: &str = "test b ... FAILED\nthread 'b' (4021) panicked at src/lib.rs:9:5:\n  left: 1\n right: 2\n\
                        test result: FAILED. 3 passed; 1 failed; 0 ignored; finished in 0.01s";

    fn alike(one: &str, other: &str) -> bool {
        signature("t", &[one]) == signature("t", &[other])
    }

    #[test]
    fn new_passing_tests_and_moved_lines_leave_a_failure_the_same() {
        let later =
            BASE.replace("4021", "977").replace(":9:5", ":31:5").replace("3 passed", "4 passed");
        assert!(alike(
            BASE,
            &format!("Compiling x\ntest reports_errors ... ok\n{}", later.replace("0.01s", "1.2s"))
        ));
    }

    #[test]
    fn another_value_or_another_failing_test_makes_it_different() {
        assert!(!alike(BASE, &BASE.replace("left: 1", "left: 3")));
        assert!(!alike(BASE, &format!("test c ... FAILED\n{BASE}")));
        let make = "\nmake: *** [Makefile:2: test] Error 1";
        assert!(!alike(&format!("no greeting{make}"), &format!("wrong greeting{make}")));
    }
}
