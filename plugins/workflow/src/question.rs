//! A question with choices, as an agent writes it.

use towpath_sdk::prose::blocks;

const RECOMMENDED: &str = "(recommended)";
const MAX_CHOICES: usize = 9;
const MAX_CHARS: usize = 600;

#[derive(Debug, PartialEq)]
pub struct Question {
    pub text: String,
    pub choices: Vec<String>,
    /// Only an agent's plain word makes one routine.
    is_routine: bool,
}

impl Question {
    /// Every one in an agent's closing words.
    pub fn all(words: &str) -> Vec<Self> {
        let read = blocks(words, "question").into_iter().map(|block| {
            let lines: Vec<&str> =
                block.text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
            // An earlier list is part of the question.
            let end =
                lines.iter().rposition(|line| item(line).is_some()).map_or(0, |last| last + 1);
            let start = lines[..end]
                .iter()
                .rposition(|line| item(line).is_none() && line.ends_with([':', '?']))
                .map_or(0, |lead| lead + 1);
            let (mut text, mut choices) = (Vec::new(), Vec::new());
            for (at, line) in lines.into_iter().enumerate() {
                match item(line).filter(|_| at >= start) {
                    Some(choice) => choices.push(format!("{:.MAX_CHARS$}", choice.trim())),
                    None => text.push(line),
                }
            }
            choices.truncate(MAX_CHOICES);
            let is_routine =
                block.attribute("kind").is_some_and(|kind| kind.eq_ignore_ascii_case("routine"));
            Self { text: format!("{:.MAX_CHARS$}", text.join(" ")), choices, is_routine }
        });
        read.filter(|question| !question.text.is_empty()).collect()
    }

    /// The one choice that the agent recommends, unless only a person may choose.
    pub fn provisional_answer(&self) -> Option<&str> {
        let mut recommended =
            self.choices.iter().filter(|choice| choice.to_lowercase().contains(RECOMMENDED));
        recommended
            .next()
            .filter(|_| self.is_routine && recommended.next().is_none())
            .map(String::as_str)
    }
}

/// The text of a list's item.
fn item(line: &str) -> Option<&str> {
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(['.', ')']);
    line.strip_prefix(['-', '*']).or(numbered)?.strip_prefix(' ')
}

/// An answer in full: a number stands for that choice.
pub fn spelled_out<'a>(answer: &'a str, choices: &'a [String]) -> &'a str {
    let number = answer.trim().trim_matches(['(', ')', '.']).parse::<usize>().ok();
    number.and_then(|number| choices.get(number.checked_sub(1)?)).map_or(answer, String::as_str)
}

#[cfg(test)]
#[test]
fn only_a_routine_question_with_one_recommendation_answers_itself() {
    let ask = |kind: &str, second: &str| {
        Question::all(&format!(
            "<question{kind}>\nWhich\nname?\n1. a (Recommended)\n- b{second}\n</question>"
        ))
        .remove(0)
    };
    let routine = ask(" kind=\"routine\"", "");
    assert_eq!(
        (routine.text.as_str(), routine.provisional_answer()),
        ("Which name?", Some("a (Recommended)"))
    );
    assert_eq!(
        (spelled_out("2.", &routine.choices), spelled_out("0", &routine.choices)),
        ("b", "0")
    );
    let with_facts =
        "<question>\nDrop it? Facts:\n- no backup\nChoices:\n1. Yes\n2. No\n</question>";
    assert_eq!(Question::all(with_facts)[0].choices, ["Yes", "No"]);
    for question in
        [ask("", ""), ask(" kind=authority", ""), ask(" kind=routine", " (recommended)")]
    {
        assert_eq!(question.provisional_answer(), None);
    }
}
