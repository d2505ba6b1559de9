//! A git command line, past its global options.

use crate::options::Options;
use crate::place::joined;
use crate::shell::{Command, UNKNOWN};

pub struct Git<'a> {
    pub verb: &'a str,
    pub arguments: &'a [String],
    /// The place of `arguments` among the command's words.
    pub offset: usize,
    /// Where it acts.
    pub folder: String,
    /// From `-c`, with each key in lower case.
    pub config: Vec<(String, &'a str)>,
}

impl<'a> Git<'a> {
    /// A program whose name is not known may be git.
    pub fn of(command: &'a Command) -> Option<Self> {
        let (program, words) = (command.program(), command.words.get(1..)?);
        let mut folder = command.folder.clone();
        if let Some(verb) = program.strip_prefix("git-") {
            return Some(Self { verb, arguments: words, offset: 1, folder, config: Vec::new() });
        } else if program != "git" && !program.chars().eq([UNKNOWN]) {
            return None;
        }
        let options = Options::leading(
            words,
            "-C -c --git-dir --work-tree --namespace --config-env --attr-source",
        );
        let &(at, verb) =
            options.operands.first().filter(|_| !options.has("-h --help --version"))?;
        for (_, next) in options.values("-C") {
            folder = joined(&folder, next);
        }
        let named = |flag, variable| options.value(flag).or_else(|| command.variable(variable));
        if let Some(tree) = named("--work-tree", "GIT_WORK_TREE") {
            folder = joined(&folder, tree);
        } else if let Some(git_dir) = named("--git-dir", "GIT_DIR") {
            folder = joined(
                &folder,
                git_dir.trim_end_matches('/').strip_suffix("/.git").unwrap_or(git_dir),
            );
        }
        let pairs = options.values("-c").filter_map(|(_, pair)| pair.split_once('='));
        let config = pairs.map(|(key, value)| (key.to_lowercase(), value)).collect();
        Some(Self { verb, arguments: &words[at + 1..], offset: at + 2, folder, config })
    }

    pub fn options(&self) -> Options<'a> {
        let valued = match self.verb {
            "bisect" | "submodule" => return Options::leading(self.arguments, ""),
            "branch" => "-u --set-upstream-to --sort --format --points-at",
            "checkout" => "-b -B --orphan --conflict --pathspec-from-file",
            "clean" => "-e --exclude",
            "commit" | "merge" | "notes" | "stash" | "tag" | "update-ref" | "symbolic-ref" => {
                "-m --message -F --file --trailer --author"
            }
            "log" | "show" | "diff" | "rev-list" | "shortlog" => {
                "--grep -S -G --author --format --pretty"
            }
            "push" => "-o --push-option --repo --receive-pack --exec",
            "rebase" => "-x --exec --onto -s --strategy -X",
            "restore" => "-s --source --pathspec-from-file",
            "switch" => "-c -C --create --orphan --conflict",
            "worktree" => "-b -B --reason",
            _ => "",
        };
        Options::anywhere(self.arguments, valued)
    }

    pub fn setting(&self, key: &str) -> Option<&'a str> {
        self.config.iter().rfind(|(own, _)| own == key).map(|(_, value)| *value)
    }
}
