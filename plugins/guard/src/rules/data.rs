//! The texts that a user's rule is matched against, and which words of them are only data.

use towpath_commands::git::Git;
use towpath_commands::options::{Options, among};
use towpath_commands::shell::{Chain, Command, Link, UNKNOWN};

/// Every argument is text.
const TEXTUAL: &str =
    "echo printf : true false test [ man which type whereis whatis apropos help info tldr hash";
/// The first operand is a pattern or a program of their own, and the rest are files.
const SEARCHING: &str = "grep egrep fgrep rg ag ack sed awk gawk jq yq";
/// What they read is only text, and their operands are names.
const INERT: &str = "cat tee head tail less more wc sort uniq cut tr diff ls cd pushd mkdir touch stat file cp mv rm ln find \
    basename dirname export local read unset base64 sha256sum gh command";
const MESSAGES: &str = "-m --message --grep -S -G --format --pretty --trailer --author";
const GH_TEXTS: &str = "-b --body -t --title -n --notes --comment --search -q --jq";

/// One way to write a command or a chain.
pub struct Spelling {
    pub whole: String,
    pub without_data: String,
    pub program: String,
    /// Whether its last word names a file or the like.
    pub ends_with_name: bool,
}

/// For each word, whether it is data, or a command that is judged by itself.
fn data(command: &Command) -> Vec<bool> {
    let (program, arguments) = (command.program(), command.arguments());
    let places: Vec<usize> = if among(program, TEXTUAL)
        || (program == "command" && command.passed.is_empty())
    {
        (1..=arguments.len()).collect()
    } else if among(program, SEARCHING) {
        patterns(arguments).map(|at| at + 1).collect()
    } else if program == "gh" {
        Options::anywhere(arguments, GH_TEXTS).values(GH_TEXTS).map(|(at, _)| at + 1).collect()
    } else {
        match Git::of(command) {
            Some(git) if git.verb == "grep" => {
                patterns(git.arguments).map(|at| at + git.offset).collect()
            }
            Some(git) => git.options().values(MESSAGES).map(|(at, _)| at + git.offset).collect(),
            None => Vec::new(),
        }
    };
    let mut data = vec![false; command.words.len()];
    places
        .into_iter()
        .chain(command.passed.iter().cloned().flatten())
        .for_each(|at| data[at] = true);
    data
}

fn patterns(arguments: &[String]) -> impl Iterator<Item = usize> {
    let options = Options::anywhere(
        arguments,
        "-e --regexp --expression -A -B -C -m -g --glob -t --type --include --exclude",
    );
    let mut named: Vec<usize> =
        options.values("-e --regexp --expression").map(|(at, _)| at).collect();
    named.extend(options.operands.first().filter(|_| named.is_empty()).map(|(at, _)| *at));
    named.into_iter()
}

/// The plainest comes first.
pub fn spellings(command: &Command) -> Vec<Spelling> {
    let (program, data, git) = (command.program(), data(command), Git::of(command));
    let is_inert =
        git.is_some() || [TEXTUAL, SEARCHING, INERT].iter().any(|list| among(program, list));
    let is_wrapper_with_value = command.passed.iter().any(|words| words.start > 2);
    let ends_with_name = is_wrapper_with_value
        || (is_inert && git.as_ref().is_none_or(|git| !git.arguments.is_empty()));
    let words: Vec<(&str, bool)> = command.words.iter().map(String::as_str).zip(data).collect();
    let mut forms = vec![words.clone()];
    if let Some((first, rest)) = words.split_first() {
        if first.0 != program {
            forms.insert(0, [&[(program, false)], rest].concat());
        }
        if let Some(git) = git.filter(|git| git.offset != 2 || program != "git") {
            forms.insert(0, [&[("git", false), (git.verb, false)], &words[git.offset..]].concat());
        }
    }
    if !command.assignments.is_empty() {
        // A value with a space in it is text, until something runs it.
        let assignments =
            command.assignments.iter().map(|own| (own.as_str(), own.contains(char::is_whitespace)));
        forms.push(assignments.chain(words.iter().copied()).collect());
    }
    let redirections = command
        .redirections
        .iter()
        .flat_map(|(operator, target)| [(operator.as_str(), false), (target.as_str(), false)]);
    let is_fed =
        !is_inert && command.passed.is_empty() && command.input.chars().any(|c| c != UNKNOWN);
    let rest: Vec<_> = redirections
        .chain(
            is_fed
                .then(|| [("<<<", false), (command.input.trim_end(), false)])
                .into_iter()
                .flatten(),
        )
        .collect();
    if !rest.is_empty() {
        forms.extend(forms.clone().into_iter().map(|form| [form, rest.clone()].concat()));
    }
    let has_data = forms.iter().flatten().any(|(_, is_data)| *is_data);
    if !command.typed.is_empty()
        && !forms[0].iter().map(|(word, _)| *word).eq(command.typed.split(' '))
    {
        // A substitution in it is judged by itself.
        forms.push(vec![(&command.typed, has_data || command.typed.contains(['`', '(']))]);
    }
    let spell = |form: &Vec<(&str, bool)>| {
        let join = |keeps_data: bool| {
            let kept = form.iter().filter(|(_, is_data)| keeps_data || !is_data);
            kept.map(|(word, _)| *word).collect::<Vec<_>>().join(" ")
        };
        let program = if program.is_empty() { "=".into() } else { program.into() };
        Spelling { whole: join(true), without_data: join(false), program, ends_with_name }
    };
    forms.iter().map(spell).collect()
}

pub fn chain_spellings(chain: &Chain, commands: &[Command]) -> Vec<Spelling> {
    let mut spelling = Spelling {
        whole: String::new(),
        without_data: String::new(),
        program: String::new(),
        ends_with_name: true,
    };
    // With each wrapper, and with what it runs in its place.
    let (mut wrapped, mut unwrapped) = (String::new(), String::new());
    for link in &chain.links {
        let plain = |at: usize| spellings(&commands[at]).swap_remove(0);
        match *link {
            Link::Operator(operator) => [&mut spelling.whole, &mut wrapped, &mut unwrapped]
                .into_iter()
                .for_each(|text| text.push_str(operator)),
            Link::Command(at) => {
                let is_wrapper = |at: &usize| {
                    !commands[*at].passed.is_empty()
                        && commands.get(at + 1).is_some_and(|next| next.typed.is_empty())
                };
                let last = (at..).find(|at| !is_wrapper(at)).unwrap_or(at);
                let own = plain(at);
                spelling.whole += &own.whole;
                wrapped +=
                    &(at..=last).map(|at| plain(at).without_data).collect::<Vec<_>>().join(" ");
                unwrapped += &plain(last).without_data;
                if spelling.program.is_empty() {
                    spelling.program = own.program;
                }
            }
        }
    }
    let with = |without_data| Spelling {
        whole: spelling.whole.clone(),
        without_data,
        program: spelling.program.clone(),
        ends_with_name: true,
    };
    vec![with(wrapped), with(unwrapped)]
}
