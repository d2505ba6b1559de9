//! What a few programs print, since that may become another command or its words.

use super::quoting::unescaped;
use super::state::State;
use super::walk::Walk;
use super::wrappers::Find;
use super::{Command, FOUND, MADE, UNKNOWN};
use crate::git::Git;
use crate::options::{Options, among};
use crate::place::{joined, last_name, real, top_level};

/// A listing of all that a folder holds.
const EVERYTHING: &str = "*\n";

impl Walk {
    /// What a file holds, as far as this line has written it.
    pub fn contents(&self, path: &str, state: &State) -> String {
        if among(path, "- /dev/stdin") {
            return state.input.to_string();
        }
        self.files.get(&joined(&state.folder(), path)).cloned().unwrap_or(UNKNOWN.into())
    }

    /// Sends what a command printed to where it is redirected.
    pub fn deliver(&mut self, printed: String, command: &Command) {
        let sink =
            command.redirections.iter().rfind(|(operator, _)| among(operator, "> >> >| &> &>> >&"));
        match sink {
            Some((operator, _)) if operator == ">&" => {}
            Some((operator, path)) => {
                self.write(&joined(&command.folder, path), &printed, operator.ends_with(">>"))
            }
            None => self.printed.push_str(&printed),
        }
    }

    fn write(&mut self, path: &str, text: &str, appends: bool) {
        let file = self.files.entry(path.to_owned()).or_default();
        file.truncate(if appends { file.len() } else { 0 });
        file.push_str(text);
    }

    pub fn print(&mut self, command: &Command, state: &State) {
        let (arguments, folder) = (command.arguments(), &command.folder);
        let options = Options::anywhere(arguments, "");
        let line = |text: &str| format!("{text}\n");
        let first = options.operand(0);
        let printed = match (command.program(), first) {
            ("echo", _) => echo(arguments),
            ("printf", _) => printf(arguments),
            ("cat", None) => command.input.clone(),
            ("cat", _) => options.words().map(|path| self.contents(path, state)).collect(),
            ("tee", _) => {
                options.words().for_each(|path| {
                    self.write(&joined(folder, path), &command.input, options.has("-a --append"))
                });
                command.input.clone()
            }
            ("sort" | "uniq", _) if command.input == EVERYTHING => command.input.clone(),
            ("grep" | "head" | "tail", _) if command.input == EVERYTHING => {
                line(&FOUND.to_string())
            }
            ("grep" | "head" | "tail" | "sort" | "uniq", _) if command.input.contains(FOUND) => {
                command.input.clone()
            }
            ("which" | "command" | "type", Some(program)) => line(program),
            ("pwd", _) => line(folder),
            ("mktemp", _) => line(MADE),
            ("realpath" | "readlink", Some(path)) => line(&real(folder, path)),
            ("basename", Some(path)) if options.operands.len() == 1 => line(last_name(path)),
            ("dirname", Some(path)) if !path.contains([UNKNOWN, FOUND]) => {
                match path.trim_end_matches('/').rsplit_once('/') {
                    Some(("", _)) => line("/"),
                    Some((parent, _)) => line(parent),
                    None => line("."),
                }
            }
            ("ls", None) => EVERYTHING.into(),
            ("ls", _) => {
                options.words().map(|path| line(&path.replace('*', &FOUND.to_string()))).collect()
            }
            ("find", _) => Find::of(command).found().iter().map(|path| line(path)).collect(),
            _ => match Git::of(command) {
                Some(git) if git.arguments == ["--show-toplevel"] => {
                    top_level(&real(&git.folder, ".")).map_or(UNKNOWN.into(), line)
                }
                Some(git)
                    if git.verb == "ls-files" && git.arguments.iter().all(|word| word == "-z") =>
                {
                    EVERYTHING.into()
                }
                Some(git) if git.verb == "ls-files" || git.options().has("--name-only") => {
                    line(&FOUND.to_string())
                }
                _ => UNKNOWN.into(),
            },
        };
        self.printed.push_str(&printed);
    }
}

fn echo(arguments: &[String]) -> String {
    let is_flag = |word: &&String| {
        word.strip_prefix('-')
            .is_some_and(|rest| !rest.is_empty() && rest.chars().all(|c| "neE".contains(c)))
    };
    let (flags, words) = arguments.split_at(arguments.iter().take_while(is_flag).count());
    let (flags, text) = (flags.concat(), words.join(" "));
    let text = if flags.contains('e') { unescaped(&text) } else { text };
    if flags.contains('n') { text } else { text + "\n" }
}

fn printf(arguments: &[String]) -> String {
    let Some((format, values)) =
        arguments.strip_prefix(&["--".to_owned()]).unwrap_or(arguments).split_first()
    else {
        return String::new();
    };
    let (format, mut values, mut printed) =
        (unescaped(&format.replace(r"\0", r"\n")), values.iter(), String::new());
    loop {
        let (left, mut letters) = (values.len(), format.chars());
        while let Some(letter) = letters.next() {
            match (letter == '%').then(|| letters.find(|c| c.is_ascii_alphabetic() || *c == '%')) {
                None => printed.push(letter),
                Some(Some('%') | None) => printed.push('%'),
                Some(Some('b')) => printed.extend(values.next().map(|value| unescaped(value))),
                Some(_) => printed.extend(values.next().map(String::as_str)),
            }
        }
        if values.len() == 0 || values.len() == left {
            return printed;
        }
    }
}
