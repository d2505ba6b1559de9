//! The rules that keep the user's checkout theirs, and private things off the forge.

use regex_lite::Regex;

use super::work::names_paths;
use super::{Breach, Case, Scope, breach};
use towpath_commands::git::Git;
use towpath_commands::options::{Options, among};
use towpath_commands::place::{
    exists, is_beneath, is_known, last_name, named, real, top_level, within,
};

/// The flags of `gh` whose values are not published as they stand.
const GH_FILES: &str = "-F --body-file --notes-file -T --template -R --repo";
const GH_TEXTS: &str = "-b --body -t --title -n --notes -d --desc --comment --subject";
const LEAKS: [(&str, &str); 3] = [
    (r"claude\.ai/code/session_", "a link to an agent's session"),
    (r"(^|[^\w.-])/(home|Users)/[\w.-]", "a path in someone's home folder"),
    (
        r#"(?i)(token|secret|password|api[_-]?key)\w*["']?=["']?(?<value>[\w/+.~\x00-]+)"#,
        "a secret's value",
    ),
];

pub fn worktree_place(case: &Case<'_>) -> Option<Breach> {
    let git = case.git("worktree")?;
    let options = git.options();
    let place =
        real(&git.folder, options.operand(1).filter(|_| options.operand(0) == Some("add"))?);
    let scratches = [case.rules.scratch.clone(), format!("{}/.red/tmp", case.rules.call.workspace)];
    breach(
        !scratches.iter().any(|scratch| is_beneath(&place, scratch)),
        "would make a worktree outside .red/tmp/",
        "put it at `.red/tmp/worktrees/manual/NAME` in the checkout",
    )
}

pub fn branch_switch(case: &Case<'_>) -> Option<Breach> {
    let (switches, folder) = match &case.git {
        Some(git) => (leaves_branch(git, case.rules.locks_branch), &git.folder),
        None => (
            gh(case).is_some_and(|gh| {
                gh.operand(0) == Some("co")
                    || (gh.operand(0) == Some("pr")
                        && among(gh.operand(1).unwrap_or_default(), "checkout co"))
            }),
            &case.command.folder,
        ),
    };
    breach(
        switches && is_in_checkout(case, folder),
        "would switch the branch of the user's checkout",
        "work in a worktree: `git worktree add .red/tmp/worktrees/manual/NAME -b BRANCH`",
    )
}

fn leaves_branch(git: &Git<'_>, is_locked: bool) -> bool {
    let options = git.options();
    let has_target = !options.operands.is_empty()
        || options.has("-b -B -c -C -d --create --force-create --orphan --detach");
    match git.verb {
        "checkout" => has_target && !names_paths(git) && !options.has("-p --patch --ours --theirs"),
        "switch" => has_target,
        "branch" => is_locked && options.has("-m -M --move"),
        "symbolic-ref" => {
            is_locked && options.operand(0) == Some("HEAD") && options.operands.len() > 1
        }
        "stash" => is_locked && options.operand(0) == Some("branch"),
        "bisect" => is_locked && options.operand(0) == Some("start"),
        _ => false,
    }
}

/// A repository within the checkout is another, also one that this line is about to make.
fn is_in_checkout(case: &Case<'_>, folder: &str) -> bool {
    let (call, folder) = (case.rules.call, real(folder, "."));
    let folder = if is_known(&folder) { &folder } else { &call.folder };
    let makes_one = |git: Git<'_>| among(git.verb, "clone init worktree submodule");
    let is_new = !exists(folder)
        && (folder.contains(towpath_commands::shell::FOUND)
            || case.earlier.iter().filter_map(Git::of).any(makes_one));
    !is_new
        && case.rules.scope_of(folder) == Some(Scope::Main)
        && top_level(folder) == Some(&call.checkout)
}

fn gh<'a>(case: &'a Case<'_>) -> Option<Options<'a>> {
    let options = (case.command.program() == "gh")
        .then(|| Options::anywhere(case.command.arguments(), &format!("{GH_FILES} {GH_TEXTS}")));
    options.filter(|options| !options.has("-h --help"))
}

pub fn forge_leak(case: &Case<'_>) -> Option<Breach> {
    let gh = gh(case)?;
    if !among(gh.operand(0)?, "issue pr release gist")
        || !among(gh.operand(1)?, "create new edit comment review merge close reopen")
    {
        return None;
    }
    // `-d` is `--draft` for a pull request, so the flag after it must be read anew.
    let words = case.command.arguments();
    let files: Vec<usize> =
        Options::anywhere(words, GH_FILES).values(GH_FILES).map(|(at, _)| at).collect();
    let is_upload = |word: &str| {
        among(gh.operand(0).unwrap_or_default(), "gist release")
            && gh.words().any(|own| std::ptr::eq(own, word))
    };
    let texts =
        words.iter().enumerate().filter(|(at, word)| !files.contains(at) && !is_upload(word));
    let texts: Vec<&String> = texts.map(|(_, word)| word).chain([&case.command.input]).collect();
    let is_plain = |value: &str| {
        let value = value.trim_end_matches('.').to_lowercase();
        value.parse::<u16>().is_ok() || among(&value, "true false none null nil")
    };
    let (start, what) = LEAKS.iter().find_map(|(pattern, what)| {
        let pattern = Regex::new(pattern).expect("each is a regular expression");
        let mut found = texts.iter().flat_map(|text| pattern.captures_iter(text));
        let found =
            found.find(|own| !own.name("value").is_some_and(|value| is_plain(value.as_str())))?;
        Some((found[0].split_inclusive('=').next()?.trim().to_owned(), what))
    })?;
    Some((
        format!("would publish {what}, at `{start}…`"),
        "leave that out, or put `<a placeholder>` or a relative path there",
    ))
}

pub fn scratch_root(case: &Case<'_>) -> Option<Breach> {
    let (command, scratch) = (case.command, &case.rules.scratch);
    let mut made: Vec<String> =
        command.outputs().map(|path| named(&command.folder, path)).collect();
    match command.program() {
        "touch" | "tee" => {
            let options = Options::anywhere(command.arguments(), "-d --date -r --reference -t");
            made.extend(options.words().map(|path| named(&command.folder, path)));
        }
        "cp" | "mv" => {
            let options =
                Options::anywhere(command.arguments(), "-t --target-directory -S --suffix");
            let mut sources: Vec<&str> = options.words().collect();
            let target = real(
                &command.folder,
                options.value("-t --target-directory").or_else(|| sources.pop())?,
            );
            let is_folder = exists(&format!("{target}/."))
                || target == *scratch
                || options.has("-t --target-directory");
            made.extend(sources.iter().map(|source| {
                if is_folder { format!("{target}/{}", last_name(source)) } else { target.clone() }
            }));
        }
        _ => {}
    }
    breach(
        made.iter().any(|path| {
            within(path, scratch).is_some_and(|rest| !rest.is_empty() && !rest.contains('/'))
        }),
        "would put a file directly in .red/tmp/",
        "use a folder of its own, such as `.red/tmp/scratch/`",
    )
}
