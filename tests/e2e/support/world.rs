//! A repository, its origin and a user's home, sealed off from the machine's own.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::process::{Ran, Running, wait_until};
use super::tools;

const CONFIG: &str = ".red/config.yaml";

pub struct World {
    _folder: tempfile::TempDir,
    /// Holds all the rest.
    pub top: PathBuf,
    /// The primary checkout.
    pub root: PathBuf,
    pub home: PathBuf,
    pub env: BTreeMap<&'static str, OsString>,
}

impl World {
    /// A repository with an origin, a check that fails on a file named `bad`, and an agent that adds one file.
    pub fn new() -> Self {
        let world = Self::without_origin();
        world.sh("git init -q --bare -b main ../origin.git; git remote add origin ../origin.git; git push -qu origin main");
        world
    }

    pub fn without_origin() -> Self {
        let world = Self::empty();
        world.sh("git init -q -b main; echo hello > README.md; git add .; git commit -qm Start");
        world.configure();
        world
    }

    /// A folder that is not yet a repository.
    pub fn empty() -> Self {
        let folder = tempfile::Builder::new().prefix("towpath-test-").tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let (root, home, data) = (top.join("project"), top.join("home"), top.join("towpath"));
        let compiled = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled");
        for folder in [&root, &home, &data, &compiled] {
            fs_err::create_dir_all(folder).unwrap();
        }
        fs_err::os::unix::fs::symlink(compiled, data.join("compiled-v1")).unwrap();
        fs_err::write(home.join(".gitconfig"), "[user]\nname = Test\nemail = test@localhost\n")
            .unwrap();
        let env = [
            ("PATH", tools::path()),
            ("HOME", home.clone().into()),
            ("TOWPATH_HOME", data.into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ];
        Self { _folder: folder, top, root, home, env: env.into() }
    }

    pub fn configure(&self) {
        self.write(CONFIG, "plugins:\n  dev:\n    enabled: true\n");
        self.set("afk.default_runner", json!("command"));
        self.set("afk.runners.command.argv", json!(["sh", self.home.join("agent.sh")]));
        self.set("afk.writable", json!(["~"]));
        self.check("test ! -e bad");
        self.agent(r#"put "file-$id" "$round"; finish"#);
    }

    /// Sets a key below `plugins.dev`.
    pub fn set(&self, path: &str, value: Value) {
        self.set_plugin(&format!("dev.{path}"), value);
    }

    pub fn set_plugin(&self, path: &str, value: Value) {
        self.write(CONFIG, &towpath_config::set(&self.read(CONFIG), path, &value).unwrap());
    }

    /// Makes this shell line the one check.
    pub fn check(&self, line: &str) {
        self.set("afk.backpressure", json!([line]));
    }

    /// Makes this script the agent. It has the variables and functions of `agent.sh`.
    pub fn agent(&self, script: &str) {
        fs_err::write(
            self.home.join("agent.sh"),
            format!("{}{script}\n", include_str!("agent.sh")),
        )
        .unwrap();
    }

    /// Turns the panel on, with the scripted agent in each of these seats. There `id` is the seat's name.
    pub fn panel(&self, seats: &[&str]) {
        self.set("review.enabled", json!(true));
        self.set("review.runner", json!("command"));
        self.set("review.panel", json!(seats));
    }

    /// How often the scripted agent has started for an issue, or in a seat.
    pub fn starts_of(&self, id: &str) -> usize {
        self.note("starts").lines().filter(|own| *own == id).count()
    }

    pub fn put_on_path(&mut self, folder: &Path) {
        let rest = std::env::split_paths(&self.env["PATH"]);
        let path = std::env::join_paths([folder.to_owned()].into_iter().chain(rest)).unwrap();
        self.env.insert("PATH", path);
    }

    /// Leaves nothing on the `PATH` but these programs.
    pub fn limit_path_to(&mut self, programs: &str) {
        self.sh(&format!(
            r#"mkdir ../bin; for name in {programs}; do ln -s "$(which $name)" ../bin; done"#
        ));
        self.env.insert("PATH", self.top.join("bin").into());
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(path, text).unwrap();
    }

    pub fn write_script(&self, path: &str, script: &str) {
        self.write(path, &format!("#!/bin/sh\n{script}\n"));
        fs_err::set_permissions(self.root.join(path), std::fs::Permissions::from_mode(0o755))
            .unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs_err::read_to_string(self.root.join(path)).unwrap()
    }

    /// Commits files on the user's trunk, and pushes them if there is an origin.
    pub fn commit(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, text)| self.write(path, text));
        self.sh("git add -A -- . ':!.red'; git commit -qm Change; [ -z \"$(git remote)\" ] || { git pull -q --rebase; git push -q; }");
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().envs(&self.env).stdin(Stdio::null());
        command
    }

    /// Runs shell lines in the primary checkout, and returns what they print.
    #[track_caller]
    pub fn sh(&self, lines: &str) -> String {
        Ran::from(self.command("sh").args(["-ec", lines]).output().unwrap())
            .exits(0)
            .stdout
            .trim_end()
            .to_owned()
    }

    /// Runs a script that may mount file systems, and in which `$0` is towpath.
    pub fn with_mounts(&self, script: &str) -> Ran {
        let mut command = self.command("unshare");
        command.args(["--user", "--map-root-user", "--mount", "sh", "-exc", script]);
        command.arg(env!("CARGO_BIN_EXE_towpath"));
        Running::start(command).wait()
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        let mut command = self.command(env!("CARGO_BIN_EXE_towpath"));
        command.args(arguments);
        Running::start(command)
    }

    #[track_caller]
    pub fn towpath(&self, arguments: &[&str]) -> Ran {
        self.start(arguments).wait()
    }

    /// Runs towpath in `folder`, with `input` on its standard input.
    #[track_caller]
    pub fn feed(&self, folder: &str, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
        let file = tempfile::NamedTempFile::new_in(&self.top).unwrap();
        fs_err::write(file.path(), input).unwrap();
        let mut command = self.command(env!("CARGO_BIN_EXE_towpath"));
        command.args(arguments).current_dir(self.root.join(folder)).stdin(file.reopen().unwrap());
        command.output().unwrap().into()
    }

    /// Puts the binary on the `PATH`, as an installation does.
    pub fn install_towpath(&mut self) {
        self.sh(&format!(
            "mkdir ../installed; ln -s '{}' ../installed",
            env!("CARGO_BIN_EXE_towpath")
        ));
        self.put_on_path(&self.top.join("installed"));
    }

    /// Each file of the checkout and the home, with its checksum.
    pub fn files(&self) -> String {
        self.sh("find . ../home -name .git -prune -o -type f -exec cksum {} + | sort -k3")
    }

    /// The `doctor`'s findings, one to a line with its hint.
    #[track_caller]
    pub fn findings(&self) -> String {
        let checkup = self.towpath(&["doctor", "--json"]).json();
        let line = |own: &Value| {
            ["severity", "summary", "hint"].map(|key| own[key].as_str().unwrap()).join(": ")
        };
        checkup["findings"].as_array().unwrap().iter().map(line).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub fn run(&self) -> Ran {
        self.towpath(&["run", "--json"])
    }

    #[track_caller]
    pub fn add(&self, title: &str) {
        self.towpath(&["issue", "add", title]).exits(0);
    }

    #[track_caller]
    pub fn issue(&self, id: &str) -> Value {
        self.towpath(&["issue", "show", id, "--json"]).exits(0).json()
    }

    /// Asserts an issue's state, and that its reason holds `why`.
    #[track_caller]
    pub fn assert_issue(&self, id: &str, state: &str, why: &str) {
        let issue = self.issue(id);
        assert_eq!(issue["state"], state, "{issue:#}");
        super::assert_has(issue["waiting"].as_str().unwrap_or_default(), why);
    }

    /// A file in the ref that holds an issue's unlanded work.
    #[track_caller]
    pub fn saved(&self, id: &str, path: &str) -> String {
        self.sh(&format!(
            "git show '{}:{path}'",
            self.issue(id)["work"].as_str().expect("the issue has saved work")
        ))
    }

    /// Runs git in origin.
    #[track_caller]
    pub fn origin(&self, arguments: &str) -> String {
        self.sh(&format!("git -C ../origin.git {arguments}"))
    }

    /// The paths on origin's trunk, joined by spaces.
    pub fn landed_files(&self) -> String {
        self.origin("ls-tree -r --name-only main").replace('\n', " ")
    }

    /// The subject of each issue's merge on origin's trunk, in a train or alone.
    pub fn merges(&self) -> Vec<String> {
        let subjects = self.origin("log --merges --format=%s --grep='^merge: #' main");
        subjects.lines().map(str::to_owned).collect()
    }

    /// What an agent or a check wrote in the home, or nothing.
    pub fn note(&self, name: &str) -> String {
        fs_err::read_to_string(self.home.join(name)).unwrap_or_default().trim_end().to_owned()
    }

    pub fn mark(&self, name: &str) {
        fs_err::write(self.home.join(name), "").unwrap();
    }

    #[track_caller]
    pub fn await_note(&self, name: &str) -> String {
        wait_until(&format!("{name} is written"), || self.home.join(name).exists());
        self.note(name)
    }

    /// The issue of each round so far, joined by spaces.
    pub fn starts(&self) -> String {
        self.note("starts").replace('\n', " ")
    }

    /// Moves every time in the ledger back, as if that many hours had passed.
    pub fn age_ledger(&self, hours: u64) {
        let script = format!(
            "UPDATE rounds SET started_at = started_at - {0}, ended_at = ended_at - {0}; UPDATE endings SET at = at - {0};
             UPDATE issues SET updated_at = updated_at - {0}; UPDATE runs SET started_at = started_at - {0}",
            hours * 3_600_000
        );
        self.sh(&format!(r#"python3 -c "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])" .git/towpath/ledger.sqlite '{script}'"#));
    }

    /// All of the primary checkout that belongs to the human.
    pub fn primary(&self) -> String {
        self.sh("cat .git/HEAD .git/config; cksum .git/index; git for-each-ref refs/heads/main refs/remotes refs/tags refs/stash
             find . -name .git -prune -o -path ./.red/tickets -prune -o -type f -exec cksum {} + | sort")
    }

    /// Replaces what differs from run to run, for a snapshot.
    pub fn masked(&self, text: &str) -> String {
        text.replace(self.top.to_str().unwrap(), "[top]")
    }
}
