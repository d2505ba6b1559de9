//! Lines that are made at random, from a fixed seed.

use fastrand::Rng;

use super::{Case, RULES};
use crate::support::World;

/// Each runs `CMD` once, where it stands. `QUOTED` is the same as one word.
const HARMLESS: [&str; 30] = [
    "(\nCMD\n)",
    "{\nCMD\n}",
    "true && {\nCMD\n}",
    "false || (\nCMD\n)",
    "# git reset --hard\nCMD",
    "CMD\necho 'rm -rf /'",
    "if true; then\nCMD\nfi",
    "if false; then :; elif false; then :; else\nCMD\nfi",
    "for once in 1; do\nCMD\ndone",
    "while true; do\nCMD\nbreak; done",
    "case x in y) ;; x|z)\nCMD\n;; esac",
    "fNUMBER() {\nCMD\n}; fNUMBER",
    "function gNUMBER {\nCMD\n}\ngNUMBER",
    "seen=$(\nCMD\n)",
    ": \"$(\nCMD\n)\"",
    ": ${unset_one:-$(\nCMD\n)}",
    "[[ -n $(\nCMD\n) ]]",
    "list=(a \"$(\nCMD\n)\")",
    "cat <(\nCMD\n) > /dev/null",
    "cat <<ENDNUMBER > /dev/null\n$(\nCMD\n)\nENDNUMBER",
    "{\nCMD\n} | cat",
    "! time {\nCMD\n} 2> /dev/null",
    "eval QUOTED",
    "bash -c QUOTED",
    "env -u X A=1 timeout -s KILL 60 /bin/bash -o pipefail -c QUOTED",
    "command nice -n 1 nohup bash -c QUOTED",
    "printf '%s\\n' QUOTED | bash",
    "bash <<'ENDNUMBER'\nCMD\nENDNUMBER",
    "echo one | xargs -n 1 bash -c QUOTED bash",
    "bash <<< QUOTED",
];

fn wrapped(random: &mut Rng, command: &str) -> String {
    let shape = random.choice(HARMLESS).unwrap().replace("NUMBER", &random.u32(..).to_string());
    match shape.contains("QUOTED") {
        true => shape.replace("QUOTED", &format!("'{}'", command.replace('\'', r"'\''"))),
        false => shape.replace("CMD", command),
    }
}

#[test]
fn harmless_syntax_around_a_command_leaves_its_verdict_as_it_is() {
    let (world, mut random) = (World::with_rules(RULES), Rng::with_seed(7));
    let mut cases = Case::all(&world);
    cases.retain(|case| case.expected != "unparsed");
    let mut mistake = |_| {
        let case = random.choice(&cases).unwrap();
        let command = (0..random.u8(1..4))
            .fold(case.command.clone(), |command, _| wrapped(&mut random, &command));
        case.mistake(&world, &command)
    };
    let mistakes: Vec<String> = (0..200).filter_map(&mut mistake).collect();
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}

/// Ways to run `stub WORD`.
const CALLS: [&str; 24] = [
    "stub WORD",
    r#"\stub "WORD""#,
    "'st'ub $'WORD'",
    "\"$HOME/stubs/stub\" \\\nWORD",
    "$(which stub) `echo WORD`",
    "v=WORD; stub \"${v}\"",
    "v='stub WORD'; $v",
    "v=(stub WORD); \"${v[@]}\"",
    "{stub,WORD}",
    "for v in WORD WORDb; do stub $v; done",
    "h() { shift; stub \"$@\"; }; h first WORD",
    "echo WORD | xargs stub",
    "echo WORD | xargs -I@ stub @",
    "echo WORD | while read -r v; do stub \"$v\"; done",
    "find . -maxdepth 0 -exec stub WORD \\;",
    "(cd ~/a && stub WORD; cd b; stub WORDb)",
    "(pushd ~/a; pushd b; popd; stub WORD) > /dev/null",
    "env -C ~/a/b stub WORD",
    "env -S 'stub WORD'",
    "(trap 'stub WORD' EXIT; true)",
    "sh -c '\"$0\" \"$1\"' stub WORD",
    "echo 'stub WORD' > ~/WORD.sh; . ~/WORD.sh",
    "(( $(stub WORD; echo 1) + 1 ))",
    "(exec stdbuf -oL setsid -w stub WORD) < /dev/null",
];

fn script(random: &mut Rng, depth: u8) -> String {
    match if depth == 0 { 0 } else { random.u8(0..4) } {
        0 => random.choice(CALLS).unwrap().replace("WORD", &format!("w{}", random.u32(..))),
        1 => [script(random, depth - 1), script(random, depth - 1)]
            .join(random.choice(["\n", "\n\n", "\ncd ~/a\n"]).unwrap()),
        _ => {
            let inner = script(random, depth - 1);
            wrapped(random, &inner)
        }
    }
}

#[test]
fn every_program_that_bash_runs_is_seen_with_its_words_and_its_folder() {
    let (mut world, mut random) = (World::with_rules(""), Rng::with_seed(11));
    world.write_script("../home/stubs/stub", r#"echo "stub $* in $(pwd -P)" >> "$HOME/ran""#);
    world.put_on_path(&world.home.join("stubs"));
    world.sh("mkdir -p ~/a/b");
    for _ in 0..150 {
        let script = script(&mut random, 4);
        world.write("../home/ran", "");
        world.command("bash").args(["-c", &script]).output().unwrap();
        let explanation = world.explain(".", &script);
        let steps = explanation["commands"].as_array().unwrap().iter();
        let seen: Vec<String> = steps
            .map(|step| {
                format!(
                    "{} in {}",
                    step["command"].as_str().unwrap(),
                    step["folder"].as_str().unwrap()
                )
            })
            .collect();
        let ran = world.note("ran");
        assert!(!ran.is_empty(), "bash ran nothing of:\n{script}");
        for line in ran.lines() {
            let is_seen = seen.iter().any(|step| step.replace(" < /dev/null", "").ends_with(line));
            assert!(is_seen, "`{line}` was not seen in:\n{script}\n{explanation:#}");
        }
    }
}
