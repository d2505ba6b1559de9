//! Git commands that destroy work.

use super::{Breach, Case, breach};
use towpath_commands::git::Git;
use towpath_commands::options::among;
use towpath_commands::place::{exists, joined};
use towpath_commands::shell::FOUND;

pub fn forced_push(case: &Case<'_>) -> Option<Breach> {
    let options = case.git("push")?.options();
    let is_forcing = |refspec: &str| refspec.len() > 1 && refspec.starts_with(['+', ':']);
    breach(
        (options.has("-f --force")
            || options.has("--mirror")
            || options.has("--prune")
            || options.has("-d --delete")
            || options.words().any(is_forcing))
            && !options.has("-n --dry-run"),
        "would overwrite or delete commits on the remote",
        "push without force, or with `--force-with-lease`; leave deleting a remote branch to the user",
    )
}

pub fn hard_reset(case: &Case<'_>) -> Option<Breach> {
    breach(
        case.git("reset")?.options().has("--hard"),
        "would discard uncommitted changes",
        "use `git reset --keep`, which refuses to lose them, or `git stash` first",
    )
}

pub fn forced_clean(case: &Case<'_>) -> Option<Breach> {
    let git = case.git("clean")?;
    let needs_no_force = git
        .setting("clean.requireforce")
        .is_some_and(|value| among(&value.to_lowercase(), "false no off 0"));
    breach(
        (git.options().has("-f --force") || needs_no_force) && !git.options().has("-n --dry-run"),
        "would delete files that git has no copy of",
        "list them with `git clean -n`, and remove by name those that you made",
    )
}

pub fn discarding_checkout(case: &Case<'_>) -> Option<Breach> {
    let git = case.git.as_ref()?;
    let options = git.options();
    let is_chosen = ["--ours", "--theirs", "-p --patch"].iter().any(|flag| options.has(flag));
    let is_forced = options.has("-f --force");
    let discards = match git.verb {
        "checkout" => {
            is_forced || (names_paths(git) && !is_chosen && !options.has("-m --merge --conflict"))
        }
        "restore" => !is_chosen && (options.has("-W --worktree") || !options.has("-S --staged")),
        "switch" => is_forced || options.has("--discard-changes"),
        "worktree" => is_forced && options.operand(0) == Some("remove"),
        _ => false,
    };
    breach(
        discards,
        "would discard uncommitted changes",
        "set them aside with `git stash push -- PATH`, or commit them first",
    )
}

/// Whether a `git checkout` restores files, and so stays on its branch.
pub fn names_paths(git: &Git<'_>) -> bool {
    let options = git.options();
    // No branch can have such a name.
    let is_pathspec = |word: &str| {
        word.starts_with(['.', ':', '/']) || word.ends_with('/') || word.contains(['*', FOUND])
    };
    match (options.dashes, options.operand(0)) {
        _ if options.has("--pathspec-from-file") => true,
        (Some(before), _) => options.operands.len() > before,
        _ if options.has("-b -B --orphan -t --track --detach") => false,
        (None, Some(first)) => {
            options.operands.len() > 1 || is_pathspec(first) || exists(&joined(&git.folder, first))
        }
        (None, None) => false,
    }
}

pub fn dropped_stash(case: &Case<'_>) -> Option<Breach> {
    breach(
        among(case.git("stash")?.arguments.first()?, "drop clear"),
        "would delete stashed changes",
        "leave the stash, or take it back with `git stash pop`",
    )
}

pub fn forced_branch_deletion(case: &Case<'_>) -> Option<Breach> {
    let git = case.git.as_ref()?;
    let options = git.options();
    let deletes = match git.verb {
        "branch" => options.has("-D") || (options.has("-d --delete") && options.has("-f --force")),
        "update-ref" => {
            options.has("-d")
                && options.words().any(|name| name.starts_with("refs/heads/") || name == "HEAD")
        }
        _ => false,
    };
    breach(
        deletes,
        "would delete a branch that may not be merged",
        "use `git branch -d`, which keeps one that is not",
    )
}
