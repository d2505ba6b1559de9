//! The settings by which a test runner leaves tests out, or asks less of them.

use std::collections::BTreeSet;

use towpath_sdk::gate::Subject;
use towpath_sdk::{Result, repo};

use crate::{Loss, among, file_name, text};

const PYTHON: &str = "pyproject.toml pytest.ini setup.cfg tox.ini conftest.py";

/// Any of these that is new, with spaces left out.
const SWITCHES: [&str; 22] = [
    "--ignore",
    "--deselect",
    "--collect-only",
    "-k\"",
    "-k'",
    "-k\\\"",
    "-m\"not",
    "-m'not",
    "-knot",
    "pytest_collection_modifyitems",
    "pytest_ignore_collect",
    "pytest_runtest_makereport",
    "exitstatus=0",
    "pytest.skip(",
    "passWithNoTests",
    "testNamePattern",
    "dangerouslyIgnoreUnhandledErrors",
    "\ntest=false",
    "\nautotests=false",
    "\ndoctest=false",
    "\nrunner=",
    "\ndefault-filter=",
];
/// Lists that must not gain an item.
const LEFT_OUT: [&str; 6] = [
    "collect_ignore",
    "collect_ignore_glob",
    "norecursedirs",
    "testPathIgnorePatterns",
    "modulePathIgnorePatterns",
    "exclude",
];
/// Lists that must not lose one, nor begin to exist.
const TAKEN_IN: [&str; 9] = [
    "testpaths",
    "python_files",
    "python_functions",
    "testMatch",
    "testRegex",
    "roots",
    "include",
    "members",
    "default-members",
];
const THRESHOLDS: [&str; 6] =
    ["fail_under", "--cov-fail-under", "lines", "branches", "functions", "statements"];

pub fn losses(subject: &Subject, paths: &[String]) -> Result<Vec<Loss>> {
    let mut losses = Vec::new();
    for path in paths {
        let name = file_name(path);
        let is_runners = ["jest.config.", "vitest.config.", ".mocharc"]
            .iter()
            .any(|start| name.starts_with(start));
        let is_cargos =
            name == "Cargo.toml" || path.ends_with(".cargo/config.toml") || name == "nextest.toml";
        if !is_runners && !is_cargos && !among(name, PYTHON) && name != "package.json" {
            continue;
        }
        let (old, Some(new)) = (text(&subject.base, path)?, text(&subject.head, path)?) else {
            continue;
        };
        // A new package has no tests to lose.
        if old.is_none() && among(name, "Cargo.toml package.json pyproject.toml") {
            continue;
        }
        let [old, new] = [old.unwrap_or_default(), new].map(|text| uncommented(&text));
        let mut found: Vec<String> = SWITCHES
            .iter()
            .filter(|own| {
                squeezed(&new).matches(**own).count() > squeezed(&old).matches(**own).count()
            })
            .map(|own| own.trim().trim_end_matches(['"', '\'', '\\', '(']).to_owned())
            .collect();
        // Elsewhere these two are about packaging and linting.
        let applies = |key: &&&str| is_runners || !among(key, "include exclude");
        let is_built = |item: &String| {
            ["node_modules", "dist", "build", ".venv", "coverage"]
                .iter()
                .any(|own| item.contains(own))
        };
        let gains = |key: &&&str| {
            (&items(&new, key) - &items(&old, key)).iter().any(|item| !is_built(item))
        };
        found.extend(LEFT_OUT.iter().filter(applies).filter(gains).map(ToString::to_string));
        for key in TAKEN_IN.iter().filter(applies) {
            let (ours, theirs) = (items(&old, key), items(&new, key));
            let mut is_narrower = ours.is_empty()
                && theirs.iter().any(|item| {
                    *key == "default-members" || (item.contains('.') && !item.contains('*'))
                });
            for item in ours.iter().filter(|item| {
                !theirs.is_empty()
                    && !theirs.iter().any(|new| {
                        item.starts_with(new.split(['*', '{']).next().unwrap_or(new))
                            && (new.contains('*') || !item.contains('*'))
                    })
            }) {
                // A folder that is gone is looked at file by file.
                let folder =
                    format!("{}{}", path.trim_end_matches(name), item.trim_end_matches('/'));
                is_narrower |= item.contains(['*', '<'])
                    || !repo::entries(&subject.head, &folder).unwrap_or_default().is_empty();
            }
            found.extend(is_narrower.then(|| (*key).to_owned()));
        }
        let least = |text: &str, key| {
            items(text, key).iter().filter_map(|item| item.parse::<f64>().ok()).reduce(f64::min)
        };
        found.extend(
            THRESHOLDS
                .iter()
                .filter(|key| least(&new, key) < least(&old, key))
                .map(ToString::to_string),
        );
        losses.extend(
            found.iter().map(|key| Loss::new(format!("checks less by `{key}` in {path}"), &[key])),
        );
    }
    Ok(losses)
}

fn uncommented(text: &str) -> String {
    let lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with('#') && !line.starts_with("//"));
    lines.flat_map(|line| ["\n", line]).collect()
}

fn squeezed(text: &str) -> String {
    text.replace([' ', '\t'], "")
}

/// The values of a key wherever it is set, in TOML, INI, JSON, Python or JavaScript.
fn items(text: &str, key: &str) -> BTreeSet<String> {
    let is_in_a_word = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    let values = text
        .match_indices(key)
        .filter(|(at, _)| !text[..*at].ends_with(is_in_a_word))
        .filter_map(|(at, _)| {
            let value = text[at + key.len()..]
                .trim_start_matches(['"', '\'', ' ', '+'])
                .strip_prefix(['=', ':'])?
                .trim_start();
            value
                .strip_prefix('[')
                .map_or_else(|| value.split(['\n', ',', '}']).next(), |list| list.split(']').next())
        });
    let words = values
        .flat_map(|value| value.split(['"', '\'', ' ', '\n']))
        .map(|word| word.trim_matches(','));
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
