//! What a command does to the shell that runs it.

use super::quoting::{is_name, quoted};
use super::state::{ARGUMENTS, State, merged};
use super::walk::Walk;
use super::{Command, Result, UNKNOWN};
use crate::options::Options;
use crate::place::{exists, joined, last_name};

/// The variable in which bash keeps what `pushd` has left.
const STACK: &str = "DIRSTACK";

impl Walk {
    /// Records a command, and follows all that it runs.
    pub fn run(&mut self, mut command: Command, state: State) -> Result<Vec<State>> {
        command.input = state.input.to_string();
        let at = self.record(command.clone())?;
        let Some(name) = command.words.first() else { return Ok(vec![state]) };
        let (bodies, alias) = (
            self.functions.get(name).cloned().unwrap_or_default(),
            self.aliases.get(name).cloned(),
        );
        // A wrapper cannot run a function, so `git() { command git "$@"; }` ends.
        let is_typed = !command.typed.is_empty();
        let mut states = Vec::new();
        for body in bodies.iter().filter(|_| is_typed) {
            states.extend(self.deeper(|walk| walk.call(body, &command.words, state.clone()))?);
        }
        if let Some(alias) = alias.filter(|_| is_typed) {
            let line = with_arguments(&alias, command.arguments());
            states.extend(
                self.follow(name, state.clone(), |walk, state| walk.script(&line, vec![state]))?,
            );
        }
        if states.is_empty() {
            return self.builtin(&command, at, state);
        }
        self.reading.commands[at].passed.push(1..command.words.len());
        Ok(merged(states))
    }

    fn builtin(&mut self, command: &Command, at: usize, mut state: State) -> Result<Vec<State>> {
        let (arguments, everything) = (command.arguments(), 1..command.words.len());
        let options = Options::leading(arguments, "");
        let mut stack = state.list(STACK).unwrap_or_default().to_vec();
        match command.words[0].as_str() {
            name @ ("cd" | "pushd") => {
                let target = match options.operand(0) {
                    Some("-") => state.get("OLDPWD"),
                    Some(target) => joined(&state.folder(), target),
                    None if name == "cd" => state.get("HOME"),
                    None => stack.pop().unwrap_or(UNKNOWN.into()),
                };
                let stayed = self.is_missing(&target, at).then(|| state.clone());
                if name == "pushd" {
                    state.set_list(STACK, Some([stack, vec![state.folder()]].concat()));
                }
                state.enter(target);
                if let Some(mut stayed) = stayed {
                    stayed.has_failed = true;
                    return Ok(vec![state, stayed]);
                }
            }
            "popd" => {
                state.enter(stack.pop().unwrap_or_else(|| state.folder()));
                state.set_list(STACK, Some(stack));
            }
            // Any program that starts later may call it.
            "export" if options.has("-f") => {
                for name in options.words() {
                    for body in self.functions.get(name).cloned().unwrap_or_default() {
                        self.deeper(|walk| {
                            walk.call(&body, &[name.into(), UNKNOWN.into()], state.clone())
                        })?;
                    }
                }
            }
            "export" | "local" | "declare" | "typeset" | "readonly" => {
                options.words().try_for_each(|word| self.assign(word, &mut state))?;
            }
            "unset" => options.words().for_each(|name| state.set(name, String::new())),
            "read" => read(arguments, &mut state),
            "mapfile" | "readarray" => {
                let lines = state.input.lines().map(str::to_owned).collect();
                state.set_list(arguments.last().map_or("MAPFILE", String::as_str), Some(lines));
            }
            "set"
                if options.dashes.is_some()
                    || (options.flags.is_empty() && !arguments.concat().starts_with('+')) =>
            {
                state.set_list(
                    ARGUMENTS,
                    Some(["sh"].into_iter().chain(options.words()).map(str::to_owned).collect()),
                );
            }
            "shift" => {
                let count = options.operand(0).map_or(Some(1), |count| count.parse::<usize>().ok());
                let rest =
                    state.list(ARGUMENTS).zip(count).and_then(|(all, count)| all.get(count..));
                state.set_list(
                    ARGUMENTS,
                    rest.filter(|rest| !rest.is_empty()).map(<[String]>::to_vec),
                );
            }
            "alias" => {
                let pairs = options.words().filter_map(|word| word.split_once('='));
                self.aliases.extend(pairs.map(|(name, text)| (name.into(), text.into())));
                self.reading.commands[at].passed.push(everything);
            }
            "trap" if options.operands.len() > 1 => {
                self.reading.commands[at].passed.push(everything);
                self.deeper(|walk| {
                    walk.script(options.operand(0).unwrap_or_default(), vec![state.clone()])
                })?;
            }
            "eval" => {
                self.reading.commands[at].passed.push(everything);
                let text =
                    arguments.strip_prefix(&["--".to_owned()]).unwrap_or(arguments).join(" ");
                return self.deeper(|walk| walk.script(&text, vec![state]));
            }
            "source" | "." if !arguments.is_empty() => return self.source(&arguments[0], state),
            "command" | "builtin" if !options.has("-v -V") => {
                let Some(&(first, _)) = options.operands.first() else { return Ok(vec![state]) };
                return self.pass(at, first + 1..command.words.len(), state);
            }
            ":" | "true" | "false" | "set" | "test" | "[" | "mkdir" => {}
            _ => {
                let mut inner = state.clone();
                command.assignments.iter().try_for_each(|own| self.assign(own, &mut inner))?;
                if !self.wrapper(command, at, &inner)? {
                    self.print(command, &inner);
                }
            }
        }
        Ok(vec![state])
    }

    /// Whether a folder is not there, and no command before the one `at` names it, as one that makes it would.
    fn is_missing(&self, folder: &str, at: usize) -> bool {
        let above = std::iter::successors(Some(folder), |own| Some(own.rsplit_once('/')?.0));
        let is_named = |name: &str| {
            self.reading.commands[..at]
                .iter()
                .filter(|own| own.program() != "cd")
                .flat_map(Command::arguments)
                .any(|word| word.contains(name))
        };
        !folder.contains(|c: char| c.is_control() || "*?[".contains(c))
            && above
                .take_while(|own| !own.is_empty() && !exists(own))
                .last()
                .is_some_and(|own| !is_named(last_name(own)))
    }

    /// A file is followed only if this line wrote it.
    pub fn source(&mut self, path: &str, state: State) -> Result<Vec<State>> {
        let text = self.contents(path, &state);
        if text.chars().eq([UNKNOWN]) {
            self.printed.push(UNKNOWN);
            return Ok(vec![state]);
        }
        self.follow(path, state, |walk, state| walk.deeper(|walk| walk.script(&text, vec![state])))
    }
}

pub fn with_arguments(line: &str, arguments: &[String]) -> String {
    arguments.iter().fold(line.to_owned(), |line, word| line + " " + &quoted(word))
}

fn read(arguments: &[String], state: &mut State) {
    let (options, input) =
        (Options::leading(arguments, "-a -d -i -n -N -p -t -u"), state.input.clone());
    let (mut line, rest) = input.split_once('\n').unwrap_or((&input, ""));
    // After what is unknown, more may come.
    state.input = if line.chars().eq([UNKNOWN]) && rest.is_empty() { line } else { rest }.into();
    let names: Vec<&str> =
        options.words().chain(options.value("-a")).filter(|name| is_name(name)).collect();
    for (at, name) in names.iter().enumerate() {
        let split = line.trim().split_once(' ').filter(|_| at + 1 < names.len());
        let (value, rest) = split.unwrap_or((line.trim(), "\0"));
        state.set(name, value.to_owned());
        line = rest;
    }
}
