//! The command guard, through `guard explain` and `hook`.

mod generated;
pub mod hook;
mod rules;

use serde_json::Value;

use crate::support::World;

const WORKTREE: &str = ".red/tmp/worktrees/manual/one";
const RULES: &str = r#"
command_guard:
  protect_work: true
  global: [sudo, "regex:curl .*\\| *(ba)?sh", "regex:DROP TABLE", "suffix:--no-verify", "exact:make deploy", "terraform destroy"]
  main: ["prefix:git rebase"]
  worktree: ["glob:npm publish*"]
"#;

impl World {
    /// With this at the root of its config.
    pub fn with_rules(rules: &str) -> Self {
        let world = Self::without_origin();
        world.commit(&[("src/lib.rs", ""), ("src/main.rs", "")]);
        world.sh(&format!(
            "mkdir -p build node_modules .red/tmp/scratch .red/tmp/workers ../sibling ../outside; ln -s ../outside out
             git branch feature; git branch fix/typo; git worktree add -q {WORKTREE}"
        ));
        world.write(".red/config.yaml", &(world.read(".red/config.yaml") + rules));
        world
    }

    #[track_caller]
    fn explain(&self, folder: &str, command: &str) -> Value {
        let ran = self.feed(folder, &["guard", "explain", "--json", "-"], command);
        assert!(ran.stderr.is_empty(), "{command}\n{}", ran.stderr);
        let explanation = ran.json();
        ran.exits(i32::from(explanation["allowed"] == false));
        explanation
    }

    /// `allow`, or the rule that denies it.
    #[track_caller]
    fn verdict(&self, folder: &str, command: &str) -> String {
        self.explain(folder, command)["denial"]["rule"].as_str().unwrap_or("allow").to_owned()
    }
}

struct Case {
    folder: &'static str,
    expected: &'static str,
    command: String,
}

impl Case {
    fn all(world: &World) -> Vec<Self> {
        let (mut cases, mut folder) = (Vec::new(), ".");
        for line in include_str!("commands.txt")
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            match line.split_once(' ').unwrap() {
                ("@", "main") => folder = ".",
                ("@", "worktree") => folder = WORKTREE,
                ("@", other) => folder = other,
                (expected, command) => {
                    let command = command
                        .replace('⏎', "\n")
                        .replace('⇥', "\t")
                        .replace("{repo}", world.root.to_str().unwrap());
                    cases.push(Self { folder, expected, command });
                }
            }
        }
        cases
    }

    /// What is wrong with the verdict on `command`, which should be this case's.
    fn mistake(&self, world: &World, command: &str) -> Option<String> {
        let verdict = world.verdict(self.folder, command);
        let is_users = RULES.replace(r"\\", r"\").contains(&verdict);
        let is_right = verdict == self.expected || (self.expected == "user" && is_users);
        (!is_right).then(|| {
            format!(
                "{} in {}, but {verdict}: {}",
                self.expected,
                self.folder,
                command.replace('\n', "⏎")
            )
        })
    }
}

#[test]
fn the_table_has_no_miss_and_no_false_alarm() {
    let world = World::with_rules(RULES);
    let cases = Case::all(&world);
    let allowed = cases.iter().filter(|case| case.expected == "allow").count();
    assert!(cases.len() >= 400 && allowed * 2 >= cases.len(), "{allowed} of {}", cases.len());
    let mistakes: Vec<String> =
        cases.iter().filter_map(|case| case.mistake(&world, &case.command)).collect();
    assert!(mistakes.is_empty(), "{} mistakes:\n{}", mistakes.len(), mistakes.join("\n"));
}
