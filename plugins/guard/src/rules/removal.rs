//! What `rm` and `find -delete` may remove.

use super::pattern::fits;
use super::{Breach, Case, Scope};
use towpath_commands::options::{Options, among};
use towpath_commands::place::{exists, is_beneath, is_known, named, real, within};
use towpath_commands::shell::{Command, Find, MADE, UNKNOWN};

/// What RedSkills keeps in `.red/tmp` for its workers and its supervisor.
const LIVE: [&str; 5] = ["workers", "claims", "work-*", "*supervisor*", "*.lock"];

/// In a checkout: its history, its queue and the folders that hold worktrees.
const IRREPLACEABLE: [&str; 8] = [
    ".git/objects",
    ".git/refs",
    ".git/logs",
    ".git/modules",
    ".git/worktrees",
    ".red/tickets",
    ".red/tmp/worktrees",
    ".red/tmp/worktrees/manual",
];

/// Each path that a command removes, and whether it removes folders.
fn removed(command: &Command) -> Option<(Vec<String>, bool)> {
    let (words, is_recursive): (Vec<String>, _) = match command.program() {
        "rm" | "grm" => {
            let options = Options::anywhere(command.arguments(), "");
            let words = options.words().filter(|_| !options.has("--help --version"));
            (words.map(str::to_owned).collect(), options.has("-r -R --recursive"))
        }
        "find" => (Some(Find::of(command)).filter(|find| find.deletes)?.found(), true),
        _ => return None,
    };
    let paths =
        words.iter().filter(|word| !word.is_empty()).map(|word| named(&command.folder, word));
    Some((paths.collect(), is_recursive))
}

pub fn scratch_removal(case: &Case<'_>) -> Option<Breach> {
    let ((paths, is_recursive), call, scratch) =
        (removed(case.command)?, case.rules.call, &case.rules.scratch);
    let is_own = |path: &str| {
        case.rules.scope_of(&call.workspace) == Some(Scope::Worktree)
            && is_beneath(path, &call.workspace)
    };
    let is_live = |path: &&String| {
        let holds = |folder: &str| {
            is_recursive
                && within(folder, path.trim_end_matches("/*"))
                    .is_some_and(|rest| !(path.ends_with("/*") && rest.starts_with('.')))
        };
        let first = within(path, scratch).map(|rest| rest.split('/').next().unwrap_or(rest));
        holds(scratch)
            || first.is_some_and(|name| {
                among(name, "* **")
                    || name.is_empty()
                    || LIVE.iter().any(|own| fits(own, name) || fits(name, own))
            })
            || [&call.workspaces, &call.records].iter().any(|folder| within(path, folder).is_some())
    };
    let path = paths.iter().filter(|path| !is_own(path)).find(is_live)?;
    Some((
        format!("would remove {path}, and with it worktrees or records that may be in use"),
        "remove only a folder that you made, by its name",
    ))
}

pub fn recursive_removal(case: &Case<'_>) -> Option<Breach> {
    let (paths, _) = removed(case.command).filter(|(_, is_recursive)| *is_recursive)?;
    let call = case.rules.call;
    let own_temporary =
        call.temporary.iter().filter(|_| call.in_worker).map(|folder| real(folder, "."));
    let removable: Vec<String> =
        own_temporary.chain(case.rules.removable.iter().cloned()).collect();
    // A name that is not known may be empty.
    let is_everything = |rest: &str| rest.chars().all(|c| ['*', '/', UNKNOWN].contains(&c));
    paths.iter().find_map(|path| match within(path, &call.workspace) {
        _ if !is_known(path) => Some((
            "would remove a folder whose place cannot be known".into(),
            "write the path out, or set its variable in the same command",
        )),
        Some(rest) if is_everything(rest) || (rest.starts_with('.') && fits(rest.trim_end_matches("/*"), ".git")) => {
            Some(("would remove the whole workspace, or its history".into(), "remove folders within it, by name"))
        }
        Some(rest) if IRREPLACEABLE.contains(&rest.trim_end_matches("/*")) => {
            Some((format!("would remove {rest}, of which there is no other copy"), "leave that to the user"))
        }
        Some(_) if exists(&format!("{path}/.git")) && !exists(&format!("{path}/.git/.")) => Some((
            format!("would remove {path}, a worktree or submodule that may have uncommitted changes"),
            "use `git worktree remove` or `git rm`, which refuse to lose them",
        )),
        Some(_) => None,
        None if within(path, MADE).is_some() => None,
        None if within(&call.workspace, path).is_none()
            && removable.iter().any(|folder| within(path, folder).is_some_and(|rest| !is_everything(rest))) => None,
        None => Some((
            format!("would remove {path}, which is outside the workspace {}", call.workspace),
            "leave that to the user; for scratch files, use a folder in the workspace, or `mktemp -d` in the same command",
        )),
    })
}
