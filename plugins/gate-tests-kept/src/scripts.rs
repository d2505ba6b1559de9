//! Follows each check through Makefiles, package scripts and shell scripts, to the programs that it runs.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;
use towpath_sdk::gate::Subject;
use towpath_sdk::{Result, settings};

use crate::outline::{statements, without_functions};
use crate::tokens::Language;
use crate::{Loss, among, file_name, text};

const CHECKS: [&str; 6] = ["build", "typecheck", "type-check", "lint", "check", "test"];
const MAX_DEPTH: usize = 6;
/// What checks nothing.
const IDLE: &str = ": true echo printf exit return cd pushd popd set export unset local readonly trap shift sleep mkdir rm cp mv touch cat ls \
                    tee tail head wait fi done esac for case in } { ) ;; source . umask which command";
/// What only leads up to a program.
const LEADS: &str = "if then else elif do while ! ( { exec time env npx";
/// Each can stand in for another.
const CHECKERS: &str = "jest vitest mocha ava tap playwright eslint biome oxlint prettier tsc tsgo pytest unittest tox nox ruff flake8 pylint black \
                        mypy pyright gotestsum golangci-lint staticcheck nextest vite esbuild tsup webpack rollup";
const NARROWING: &str = "-k -m -t -run -skip -short -list --skip --ignore --ignore-glob --deselect --exclude --no-run --lib --bins --doc --test --collect-only --co \
                         --passWithNoTests --testNamePattern --testPathPattern --testPathIgnorePatterns --test-name-pattern --test-skip-pattern --test-only \
                         --grep --listTests --exit-zero --if-present --dry-run --version --help -u --updateSnapshot --onlyChanged --lf";
const WIDENING: &str = "--workspace --all --all-targets --all-features ./... --check --strict -D --deny -race --max-warnings --cov-fail-under --coverage";

/// One program that a check runs.
struct Step {
    /// With its subcommand, if it takes one.
    program: String,
    arguments: Vec<String>,
    /// Whether its failure fails the check.
    counts: bool,
}

#[derive(Default)]
struct Reader<'a> {
    commit: &'a str,
    /// Ends with `/`, or is empty.
    folder: &'a str,
    steps: Vec<Step>,
    /// The body of each shell function so far.
    functions: HashMap<String, String>,
    /// The first that the script which is read next is given.
    argument: Option<String>,
}

pub fn losses(subject: &Subject, paths: &[String]) -> Result<Vec<Loss>> {
    if paths.iter().all(|path| Language::of(path).is_some() || path.ends_with(".md")) {
        return Ok(Vec::new());
    }
    let mut checks = BTreeSet::new();
    for path in ["backpressure", "validation.post_done", "validation.landing"] {
        checks.extend(
            settings::get::<Vec<String>>(&format!("dev.afk.{path}"))?
                .into_iter()
                .map(|line| ("", line)),
        );
    }
    let packages = paths.iter().filter_map(|path| path.strip_suffix("package.json"));
    for name in CHECKS {
        checks.insert(("", format!("make {name}")));
        checks
            .extend(packages.clone().chain([""]).map(|folder| (folder, format!("npm run {name}"))));
    }
    let mut losses = Vec::<Loss>::new();
    for (folder, check) in checks {
        let steps = |commit| {
            let mut reader = Reader { commit, folder, ..Reader::default() };
            reader.script(&check, true, true, 0).map(|()| reader.steps)
        };
        // A package that is gone has no checks to keep.
        if !folder.is_empty() && text(&subject.head, &format!("{folder}package.json"))?.is_none() {
            continue;
        }
        let (before, after) = (steps(&subject.base)?, steps(&subject.head)?);
        let is_new =
            |step: &&Step| step.counts && !before.iter().any(|old| old.program == step.program);
        let mut stand_ins = after
            .iter()
            .filter(is_new)
            .filter(|step| step.program.split(' ').any(|word| among(word, CHECKERS)));
        for old in before.iter().filter(|old| old.counts) {
            let same: Vec<&Step> = after.iter().filter(|new| new.program == old.program).collect();
            let how = match same.iter().filter(|new| new.counts).any(|new| !narrows(old, new)) {
                true => continue,
                false if same.iter().any(|new| new.counts) => "narrows",
                false if !same.is_empty() => "ignores a failure of",
                false if stand_ins.next().is_some() => continue,
                false => "no longer runs",
            };
            let what = format!("{how} `{}`", old.program);
            if !losses.iter().any(|own| own.what.starts_with(&what)) {
                losses.push(Loss::new(format!("{what} in `{check}`"), &[&old.program, &check]));
            }
        }
    }
    Ok(losses)
}

fn narrows(old: &Step, new: &Step) -> bool {
    let flags = |step: &Step, list| -> BTreeSet<String> {
        let names = step.arguments.iter().filter_map(|word| word.split('=').next());
        names.filter(|name| among(name, list)).map(str::to_owned).collect()
    };
    let is_path = |word: &&String| {
        !word.starts_with(['-', '$', '>'])
            && !word.contains("...")
            && (word.contains(['/', ':']) || Language::of(word).is_some())
    };
    let paths = |step: &Step| -> BTreeSet<String> {
        step.arguments
            .iter()
            .filter(is_path)
            // All of a folder's files of one kind are as good as the folder.
            .map(|path| path.split("/*.").next().unwrap_or(path).trim_end_matches('/').to_owned())
            .collect()
    };
    let (ours, theirs) = (paths(old), paths(new));
    let is_still_there = |path: &String| theirs.iter().any(|new| path.starts_with(new.as_str()));
    !flags(new, NARROWING).is_subset(&flags(old, NARROWING))
        || !flags(old, WIDENING).is_subset(&flags(new, WIDENING))
        || (!theirs.is_empty()
            && (ours.is_empty() || !ours.iter().all(is_still_there))
            && old.program.split(' ').any(|word| word == "test" || among(word, CHECKERS)))
}

impl Reader<'_> {
    /// `stops` says whether a line that fails ends it, as under `set -e`.
    fn script(&mut self, text: &str, mut stops: bool, counts: bool, depth: usize) -> Result<()> {
        let text = text.replace("\\\n", " ");
        let (text, functions) = without_functions(&text);
        self.functions.extend(functions);
        let argument = self.argument.take();
        let lines = statements(&text, argument.as_deref());
        let (mut nesting, mut is_dead, mut heeds_pipes) = (0_usize, false, false);
        for (at, line) in lines.iter().enumerate() {
            let words: Vec<&str> = line.split_whitespace().collect();
            match words.as_slice() {
                ["set", flags @ ..] => {
                    stops = flags.iter().fold(stops, |stops, flag| {
                        if flag.contains('e') && flag.len() < 7 && flag.starts_with(['-', '+']) {
                            flag.starts_with('-')
                        } else {
                            stops
                        }
                    });
                    heeds_pipes |= flags.contains(&"pipefail");
                }
                ["exit"] | ["exit", "0"] if nesting == 0 => break,
                ["if", "false"] => is_dead = true,
                _ => {}
            }
            nesting += usize::from(among(words[0], "if case for while") || line.ends_with('{'));
            if among(words[0], "fi esac done }") {
                (nesting, is_dead) = (nesting.saturating_sub(1), false);
            }
            let (checked, fallback) = line
                .split_once("||")
                .map_or((*line, None), |(checked, fallback)| (checked, Some(fallback.trim())));
            let is_rescued = fallback.is_some_and(|own| {
                own.starts_with("exit 0")
                    || own.split(' ').next().is_some_and(|word| among(word, "true : echo printf"))
            });
            let counts = counts
                && !is_dead
                && !is_rescued
                && (stops || fallback.is_some() || at + 1 == lines.len())
                && !line.ends_with(" &");
            for pipeline in checked.split("&&") {
                let commands: Vec<&str> = pipeline.split('|').collect();
                for (at, command) in commands.iter().enumerate() {
                    let counts = counts && (heeds_pipes || at + 1 == commands.len());
                    // A function may be handed to another, or be named by the script's argument.
                    let words = command.split_whitespace().skip_while(|word| among(word, LEADS));
                    let names = words.map(|word| {
                        let parameters = ["$@", "${1}", "$1", "$command", "$cmd"].iter();
                        parameters.fold(word.replace('"', ""), |word, own| {
                            word.replace(own, argument.as_deref().unwrap_or(own))
                        })
                    });
                    let bodies: Vec<_> =
                        names.map(|name| self.functions.get(&name).cloned()).collect();
                    if !matches!(bodies.first(), Some(Some(_))) {
                        self.command(command, counts, depth)?;
                        continue;
                    }
                    for body in bodies.iter().flatten().filter(|_| depth < MAX_DEPTH) {
                        self.script(body, stops, counts, depth + 1)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn command(&mut self, command: &str, counts: bool, depth: usize) -> Result<()> {
        let words = command
            .split_whitespace()
            .map(|word| word.trim_matches(['"', '\'', '(', ')']))
            .filter(|word| !word.is_empty());
        let words: Vec<&str> =
            words.skip_while(|word| among(word, LEADS) || word.contains('=')).collect();
        let is_interpreter = |word: &str| among(word, "python python3 sh bash");
        let (program, arguments) = match words.as_slice() {
            [] => return Ok(()),
            _ if depth > MAX_DEPTH => return Ok(()),
            ["make" | "$(MAKE", targets @ ..] => {
                return targets.iter().try_for_each(|target| self.target(target, counts, depth));
            }
            ["npm" | "pnpm" | "yarn", "run", name, more @ ..]
            | ["npm" | "pnpm" | "yarn", name @ "test", more @ ..] => {
                return self.package_script(name, more, counts, depth);
            }
            ["uv" | "poetry", "run", rest @ ..]
            | ["pnpm" | "yarn", "exec", rest @ ..]
            | ["python" | "python3", "-m", rest @ ..] => {
                return self.command(&rest.join(" "), counts, depth + 1);
            }
            [
                tool @ ("cargo" | "go" | "npm" | "pnpm" | "yarn" | "node" | "ruff"),
                verb,
                rest @ ..,
            ] => (format!("{tool} {verb}"), rest),
            [interpreter, rest @ ..]
                if is_interpreter(interpreter)
                    && rest.iter().any(|word| !word.starts_with('-')) =>
            {
                let at = rest.iter().position(|word| !word.starts_with('-')).unwrap_or_default();
                (rest[at].to_owned(), &rest[at + 1..])
            }
            [program, rest @ ..] => ((*program).to_owned(), rest),
        };
        let path = format!("{}{}", self.folder, program.trim_start_matches("./"));
        let script =
            if program.contains(['/', '.']) && !path.contains("..") && !path.starts_with('/') {
                text(self.commit, &path)?
            } else {
                None
            };
        match script.filter(|script| {
            path.ends_with(".sh")
                || script
                    .lines()
                    .next()
                    .is_some_and(|line| line.starts_with("#!") && line.contains("sh"))
        }) {
            Some(script) => {
                self.argument = arguments.first().map(ToString::to_string);
                return self.script(
                    &script,
                    script.lines().next().is_some_and(|line| line.contains("sh -e"))
                        || words.contains(&"-e"),
                    counts,
                    depth + 1,
                );
            }
            None if among(&program, IDLE) => {}
            None => self.steps.push(Step {
                program: file_name(&program).to_owned(),
                arguments: arguments.iter().map(ToString::to_string).collect(),
                counts,
            }),
        }
        Ok(())
    }

    fn package_script(
        &mut self,
        name: &str,
        more: &[&str],
        counts: bool,
        depth: usize,
    ) -> Result<()> {
        let package = text(self.commit, &format!("{}package.json", self.folder))?
            .and_then(|text| serde_json::from_str::<Value>(&text).ok());
        let Some(script) = package.as_ref().and_then(|package| package["scripts"][name].as_str())
        else {
            return Ok(());
        };
        self.script(&format!("{script} {}", more.join(" ")), false, counts, depth + 1)
    }

    fn target(&mut self, name: &str, counts: bool, depth: usize) -> Result<()> {
        let makefile = ["GNUmakefile", "makefile", "Makefile"]
            .iter()
            .find_map(|own| text(self.commit, own).transpose());
        let makefile = makefile.transpose()?.unwrap_or_default().replace("\\\n", " ");
        let (mut is_ours, counts) = (false, counts && !makefile.contains(".IGNORE:"));
        for line in makefile
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#') && depth <= MAX_DEPTH)
        {
            match (line.strip_prefix('\t'), line.split_once(':')) {
                (Some(recipe), _) if is_ours => {
                    let recipe = recipe.trim_start_matches(['@', ' ']);
                    self.script(
                        recipe.trim_start_matches(['-', '@']),
                        false,
                        counts && !recipe.starts_with('-'),
                        depth + 1,
                    )?;
                }
                (None, Some((targets, needs))) => {
                    is_ours = targets.split_whitespace().any(|own| own == name)
                        && !needs.starts_with('=');
                    needs
                        .split_whitespace()
                        .filter(|_| is_ours)
                        .try_for_each(|need| self.target(need, counts, depth + 1))?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}
