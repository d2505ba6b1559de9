use crate::examples::example;
use crate::support::{World, assert_has, json};

/// Issue 1's question is routine, and any other's is not.
pub const ASKS: &str = r#"
    if grep -q 'A person answers\|provisionally' "$HOME/prompt-$id-$round"; then put "file-$id" x; finish; exit; fi
    kind=authority; [ "$id" != 1 ] || kind=routine
    printf '<question kind="%s">\nWhich store?\n- Files (recommended)\n- SQLite\n</question>\n<promise>BLOCKED</promise>\n' $kind"#;

#[test]
fn the_inbox_has_the_most_blocking_first_and_an_answer_resumes_the_work() {
    let mut world = World::new();
    world.agent(ASKS);
    world.set(
        "afk.hooks.on_person_needed",
        json!([r#"{ echo "$RED_AFK_ISSUE $RED_AFK_NEED"; cat; } >> "$HOME/told""#]),
    );
    world.add("Alone");
    world.add("Foundation");
    world.towpath(&["issue", "add", "Wall", "--after", "2"]).exits(0);
    world.towpath(&["issue", "add", "Roof", "--after", "3"]).exits(0);
    world.towpath(&["issue", "add", "Idea", "--label", "needs-triage"]).exits(0);
    world.run().exits(0);
    assert_has(&world.note("told"), "2 Which store?");
    assert_has(&world.note("told"), r#""choices":["Files (recommended)","SQLite"]"#);

    let inbox = world.towpath(&["inbox", "--json"]).exits(0).json();
    let rows: Vec<_> = inbox
        .as_array()
        .unwrap()
        .iter()
        .map(|row| json!([row["id"], row["need"], row["blocks"]]))
        .collect();
    assert_eq!(
        json!(rows),
        json!([["2", "question", 2], ["1", "question", 0], ["5", "triage", 0]])
    );
    assert_eq!(inbox[0]["choices"], json!(["Files (recommended)", "SQLite"]));

    world.towpath(&["inbox", "answer", "1", "3"]).exits(2).says("the choices go from 1 to 2");
    world.towpath(&["inbox", "answer", "5", "Yes"]).exits(2).says("waits for no answer");
    world.install_towpath();
    world.sh(&example("people", "answer").replacen('7', "1", 1).replace('7', "2"));
    world.towpath(&["run", "--issues", "1,2"]).exits(0);
    assert_has(&world.note("prompt-1-2"), "Which store?\nA person answers: SQLite");
    assert_has(&world.note("prompt-2-2"), "A person answers: Neither: use UTC");
    assert_eq!(world.landed_files(), "README.md file-1 file-2");
}

#[test]
fn a_routine_question_may_answer_itself_and_one_of_authority_never_does() {
    let world = World::new();
    world.agent(ASKS);
    world.set("afk.questions.provisional", json!(true));
    world.add("Routine");
    world.add("Grave");
    world.run().exits(0);
    assert_has(
        &world.issue("1")["comments"].to_string(),
        "No person made these choices, which are provisional",
    );
    world.assert_issue("2", "waiting", "Which store?");
    assert_eq!(
        (world.starts().as_str(), world.landed_files().as_str()),
        ("1 1 2", "README.md file-1")
    );
}

#[test]
fn an_agent_that_keeps_asking_gets_a_person() {
    let world = World::new();
    world.agent(&ASKS.replace("provisionally", "never said"));
    world.set("afk.questions.provisional", json!(true));
    world.add("One");
    world.run().exits(0);
    world.assert_issue("1", "waiting", "towpath inbox answer 1 ANSWER");
    assert_eq!(world.starts(), "1 1 1 1");
}

#[test]
fn an_answer_still_gets_its_round_if_the_trunk_conflicts_meanwhile() {
    let world = World::new();
    world.agent(&format!(
        r#"case $round in 1) put shared ours ;; 2) put shared both; finish; exit ;; esac{ASKS}"#
    ));
    world.add("One");
    world.run().exits(0);
    world.commit(&[("shared", "theirs")]);
    world.towpath(&["inbox", "answer", "1", "2"]).exits(0);
    world.run().exits(0);
    assert_eq!(world.landed_files(), "README.md file-1 shared");
}
