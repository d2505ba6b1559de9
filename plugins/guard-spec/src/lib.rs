//! Denies a commit that names a spec, until `towpath gate run` has passed on its tree.

use towpath_commands::git::Git;
use towpath_commands::options::{Options, among};
use towpath_commands::place::{real, top_level};
use towpath_commands::shell::{Command, Reading, UNKNOWN};
use towpath_sdk::guard::{Call, Guard, Judgement};
use towpath_sdk::repo::{self, Stage};
use towpath_sdk::{ErrorKind, Result, files};
use towpath_specs::{HOMES, id_at, ids_in, is_unmistakable};

const RULE: &str = "spec-gate";
const VALUED: &str = "-m --message -F --file -C --reuse-message -c --reedit-message -t --template --trailer --author --date --fixup --squash --cleanup --pathspec-from-file";
/// What changes no file and no index.
const HARMLESS: &str =
    "cd pushd popd pwd echo printf cat ls true : test [ env command exec time export set";
/// Any other verb with a message may be an alias of `commit`.
const OTHERS_WITH_M: &str = "am branch checkout cherry-pick diff diff-tree grep log ls-files merge notes read-tree rebase restore revert show stash subtree switch tag update-ref";
const HARMLESS_VERBS: &str = "status diff log show rev-parse branch config";

struct SpecGuard;

impl Guard for SpecGuard {
    fn judge(call: Call, _explain: bool) -> Result<Judgement> {
        // A worker gates each commit itself. A line that cannot be read is the command guard's to deny.
        let Some(reading) = (!call.in_worker).then(|| Reading::of(&call).ok()).flatten() else {
            return Ok(Judgement::allow());
        };
        for (at, command) in reading.commands.iter().enumerate() {
            let Some(git) = Git::of(command) else { continue };
            let options = Options::anywhere(git.arguments, VALUED);
            let commits = git.verb == "commit"
                || (options.has("-m --message") && !among(git.verb, OTHERS_WITH_M));
            let Some(names) = (commits && !options.has("--dry-run --help"))
                .then(|| named(&options, command))
                .transpose()?
                .flatten()
            else {
                continue;
            };
            let is_here = top_level(&real(&git.folder, "")) == Some(call.workspace.as_str());
            let (why, instead) = match stage(&options, &reading.commands[..at], &call.workspace)
                .filter(|_| is_here)
            {
                Some(stage) if repo::has_passed(stage)? => continue,
                Some(Stage::Staged) => (
                    "the gates have not passed on what is staged",
                    "run `towpath gate run --staged`, and commit once it passes",
                ),
                Some(_) => (
                    "the gates have not passed on these files",
                    "stage them, run `towpath gate run --staged`, and commit once it passes",
                ),
                None => (
                    "its tree cannot be known beforehand",
                    "in the checkout itself, stage it all, run `towpath gate run --staged`, and then only `git commit -m`",
                ),
            };
            return Ok(Judgement::deny(RULE, format!("this commit {names}, and {why}"), instead));
        }
        Ok(Judgement::allow())
    }
}

towpath_sdk::export_guard!(SpecGuard);

/// How a commit names a spec, if it does or may.
fn named(options: &Options<'_>, command: &Command) -> Result<Option<String>> {
    // A flag may be shortened, so every value counts.
    let typed: Vec<&str> = options
        .flags
        .iter()
        .filter_map(|flag| Some(flag.value?.1))
        .chain(options.words())
        .collect();
    let file = options.value("-F --file");
    let message = [
        typed.join("\n"),
        if matches!(file, Some("-" | "/dev/stdin")) {
            command.input.clone()
        } else {
            String::new()
        },
    ]
    .join("\n");
    let begun = [specs("active")?, specs("done")?].concat();
    let known = [specs("planned")?, begun.clone()].concat();
    if let Some(id) = ids_in(&message).find(|id| is_unmistakable(id) || known.contains(id)) {
        return Ok(Some(format!("names the spec {id}")));
    }
    let is_whole = (options.value("-m --message").is_some()
        || matches!(file, Some("-" | "/dev/stdin")))
        && !message.contains(UNKNOWN);
    Ok((!is_whole && !begun.is_empty())
        .then(|| "has a message that cannot be read here, and may name a spec".into()))
}

fn specs(state: &str) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    for home in HOMES {
        match files::names(&format!("{home}/specs/{state}")) {
            Err(error) if error.kind == ErrorKind::NotFound => {}
            names => {
                ids.extend(names?.iter().filter_map(|name| id_at(name)).map(str::to_lowercase))
            }
        }
    }
    Ok(ids)
}

/// How much of the checkout, as it is now, the commit would take.
fn stage(options: &Options<'_>, earlier: &[Command], root: &str) -> Option<Stage> {
    if !options.operands.is_empty() || options.has("-p --patch --interactive --pathspec-from-file")
    {
        return None;
    }
    let mut stage = if options.has("-a --all") { Stage::Tracked } else { Stage::Staged };
    for command in earlier {
        match Git::of(command) {
            _ if command.outputs().any(|file| file != "/dev/null") => return None,
            Some(git) if git.verb == "add" => {
                let added = git.options();
                let is_whole =
                    added.words().all(|path| path == ":/" || real(&git.folder, path) == root);
                stage = match (
                    added.has("-u --update"),
                    added.has("-A --all") || !added.operands.is_empty(),
                ) {
                    _ if !is_whole || added.has("-f --force -p --patch -N --intent-to-add") => {
                        return None;
                    }
                    (true, _) if stage != Stage::All => Stage::Tracked,
                    (false, true) => Stage::All,
                    _ => stage,
                };
            }
            Some(git) if among(git.verb, HARMLESS_VERBS) => {}
            // A wrapper is judged by what it runs.
            _ if !command.passed.is_empty() => {}
            None if command.words.is_empty() || among(command.program(), HARMLESS) => {}
            _ => return None,
        }
    }
    Some(stage)
}
