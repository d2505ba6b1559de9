//! Follows the syntax tree down every branch, with each state that the shell could be in.

use std::collections::BTreeMap;
use std::rc::Rc;

use rable::{ListOperator, Node, NodeKind};

use super::expand::raw;
use super::state::{ARGUMENTS, State, merged};
use super::{Chain, Command, Link, Reading, Result, UNKNOWN};
use crate::options::among;

const MAX_DEPTH: usize = 64;
const MAX_COMMANDS: usize = 100_000;

#[derive(Default)]
pub struct Walk {
    pub reading: Reading,
    /// Every body that a name was given, as a definition may be conditional.
    pub functions: BTreeMap<String, Vec<Rc<Node>>>,
    pub aliases: BTreeMap<String, String>,
    /// What the line has written, by path.
    pub files: BTreeMap<String, String>,
    /// The functions, aliases and scripts that are being followed.
    pub active: Vec<String>,
    /// The standard output so far.
    pub printed: String,
    links: Vec<Link>,
    depth: usize,
}

impl Walk {
    pub fn script(&mut self, text: &str, mut states: Vec<State>) -> Result<Vec<State>> {
        let nodes = rable::parse(text, true)
            .map_err(|error| format!("line {}: {}", error.line(), error.message()))?;
        let outer = std::mem::take(&mut self.links);
        for node in &nodes {
            states = self.node(node, states)?;
            self.links.push(Link::Operator("; "));
        }
        self.links.pop();
        let links = std::mem::replace(&mut self.links, outer);
        if nodes.len() > 1 {
            self.reading.chains.push(Chain { links, is_list: true });
        }
        Ok(states)
    }

    /// What `action` prints.
    pub fn capture<T>(
        &mut self,
        action: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(String, T)> {
        let outer = std::mem::take(&mut self.printed);
        let done = action(self)?;
        Ok((std::mem::replace(&mut self.printed, outer), done))
    }

    pub fn deeper<T>(&mut self, action: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(format!("it is nested more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let done = action(self);
        self.depth -= 1;
        done
    }

    /// Returns its place among the commands.
    pub fn record(&mut self, command: Command) -> Result<usize> {
        if self.reading.commands.len() == MAX_COMMANDS {
            return Err(format!("it runs more than {MAX_COMMANDS} commands"));
        }
        self.reading.commands.push(command);
        Ok(self.reading.commands.len() - 1)
    }

    pub fn node(&mut self, node: &Node, states: Vec<State>) -> Result<Vec<State>> {
        match &node.kind {
            NodeKind::List { .. } => self.chain(true, |walk| walk.list(&items(node), states)),
            NodeKind::Pipeline { commands, .. } => self.chain(false, |walk| {
                states.iter().try_for_each(|state| walk.pipeline(commands, state)).map(|()| states)
            }),
            NodeKind::Negation { pipeline } | NodeKind::Time { pipeline, .. } => {
                self.node(pipeline, states)
            }
            NodeKind::Coproc { command, .. } => self.node(command, states.clone()).map(|_| states),
            NodeKind::Function { name, body } => {
                self.functions.entry(name.clone()).or_default().push(Rc::new((**body).clone()));
                Ok(states)
            }
            NodeKind::Empty | NodeKind::Comment { .. } => Ok(states),
            _ => {
                let mut after = Vec::new();
                for state in states {
                    after.extend(self.command(node, state)?);
                }
                Ok(merged(after))
            }
        }
    }

    fn chain(
        &mut self,
        is_list: bool,
        action: impl FnOnce(&mut Self) -> Result<Vec<State>>,
    ) -> Result<Vec<State>> {
        let start = self.links.len();
        let states = action(self)?;
        self.reading.chains.push(Chain { links: self.links[start..].to_vec(), is_list });
        Ok(states)
    }

    fn list(&mut self, items: &[Item<'_>], mut states: Vec<State>) -> Result<Vec<State>> {
        // The states in which what comes next is skipped, as an earlier command failed or succeeded.
        let (mut failed, mut succeeded) = (Vec::new(), Vec::new());
        let mut start = states.clone();
        for (at, (command, operator)) in items.iter().enumerate() {
            states = self.node(command, states)?;
            if is_named(command, "exit return continue break")
                && !(failed.is_empty() && succeeded.is_empty())
            {
                states.clear();
            }
            let spelling = match operator {
                Some(ListOperator::And) => {
                    if !is_named(command, "cd pushd popd") {
                        failed.extend(states.iter().cloned());
                    }
                    failed.extend(states.extract_if(.., |state| state.has_failed));
                    states.append(&mut succeeded);
                    " && "
                }
                Some(ListOperator::Or) => {
                    succeeded.extend(states.iter().filter(|state| !state.has_failed).cloned());
                    states.append(&mut failed);
                    " || "
                }
                Some(ListOperator::Semi) | None => {
                    states.extend(failed.drain(..).chain(succeeded.drain(..)));
                    start.clone_from(&states);
                    "; "
                }
                Some(ListOperator::Background) => {
                    (states, failed, succeeded) = (start.clone(), Vec::new(), Vec::new());
                    " & "
                }
            };
            (states, failed, succeeded) = (merged(states), merged(failed), merged(succeeded));
            self.links.extend((at + 1 < items.len()).then_some(Link::Operator(spelling)));
        }
        Ok(states)
    }

    fn pipeline(&mut self, commands: &[Node], state: &State) -> Result<()> {
        let mut state = state.clone();
        for command in commands {
            state.input = self.capture(|walk| walk.node(command, vec![state.clone()]))?.0.into();
            self.links.push(Link::Operator(" | "));
        }
        self.links.pop();
        self.printed.push_str(&state.input);
        Ok(())
    }

    /// A simple or a compound command, with its redirections.
    fn command(&mut self, node: &Node, mut state: State) -> Result<Vec<State>> {
        state.has_failed = false;
        let (mut command, input) =
            (Command { folder: state.folder(), ..Command::default() }, state.input.clone());
        let (assignments, words, redirections) = parts(node);
        for word in words {
            command.words.extend(self.argument(word, &command.words, &state)?);
        }
        let mut inner = state.clone();
        for assignment in assignments {
            let text = self.assignment(raw(assignment), &inner)?;
            self.assign(&text, &mut inner)?;
            command.assignments.push(text);
        }
        if command.words.is_empty() {
            state = inner;
        }
        let mut is_fed = false;
        for redirection in redirections {
            is_fed |= self.redirect(redirection, &mut command, &mut state)?;
        }
        command.typed = assignments.iter().chain(words).map(raw).collect::<Vec<_>>().join(" ");
        let (sink, is_simple) = (command.clone(), matches!(node.kind, NodeKind::Command { .. }));
        let (printed, mut states) = self.capture(|walk| {
            if is_simple {
                walk.links.push(Link::Command(walk.reading.commands.len()));
                return walk.run(command, state);
            } else if !command.redirections.is_empty() {
                walk.record(command)?;
            }
            walk.deeper(|walk| walk.compound(node, state))
        })?;
        self.deliver(printed, &sink);
        states.iter_mut().filter(|_| is_fed).for_each(|state| state.input = input.clone());
        Ok(states)
    }

    /// Returns whether it gives the command its input.
    fn redirect(
        &mut self,
        redirection: &Node,
        command: &mut Command,
        state: &mut State,
    ) -> Result<bool> {
        let input = match &redirection.kind {
            NodeKind::HereDoc { content, quoted: true, .. } => content.clone(),
            NodeKind::HereDoc { content, .. } => self.heredoc(content, state)?,
            NodeKind::Redirect { target, .. } if raw(target).trim().is_empty() => {
                return Err("a redirection names no file".into());
            }
            NodeKind::Redirect { op, target, .. } if op == "<<<" => {
                self.text(raw(target), state)? + "\n"
            }
            NodeKind::Redirect { op, target, fd, .. } => {
                let target = self.fields(raw(target), state)?.join(" ");
                let input = (op == "<").then(|| self.contents(&target, state));
                let number = if *fd > 1 { fd.to_string() } else { String::new() };
                command.redirections.push((number + op, target));
                let Some(input) = input else { return Ok(false) };
                input
            }
            _ => return Err("it has a redirection of an unknown kind".into()),
        };
        state.input = input.into();
        Ok(true)
    }

    fn compound(&mut self, node: &Node, mut state: State) -> Result<Vec<State>> {
        match &node.kind {
            NodeKind::BraceGroup { body, .. } => self.node(body, vec![state]),
            NodeKind::Subshell { body, .. } => {
                self.node(body, vec![state.clone()]).map(|_| vec![state])
            }
            NodeKind::If { condition, then_body, else_body, .. } => {
                let tested = self.node(condition, vec![state])?;
                let taken = self.node(then_body, tested.clone())?;
                let other = match else_body {
                    // An `elif` is no deeper than its `if`.
                    Some(body) if matches!(body.kind, NodeKind::If { .. }) => {
                        let each = tested.into_iter().map(|state| self.compound(body, state));
                        each.collect::<Result<Vec<_>>>()?.concat()
                    }
                    Some(body) => self.node(body, tested)?,
                    None => tested,
                };
                Ok(merged(taken.into_iter().chain(other)))
            }
            NodeKind::While { condition, body, .. } | NodeKind::Until { condition, body, .. } => {
                self.repeat(Some(condition), body, state)
            }
            NodeKind::ForArith { init, cond, incr, body, .. } => {
                self.arithmetic(&format!("{init};{cond};{incr}"), &mut state)?;
                self.repeat(None, body, state)
            }
            NodeKind::For { var, words, body, .. } | NodeKind::Select { var, words, body, .. } => {
                let mut values = Vec::new();
                for word in
                    words.as_ref().map_or(vec!["\"$@\""], |words| words.iter().map(raw).collect())
                {
                    values.extend(self.fields(word, &state)?);
                }
                let mut states = vec![state];
                for value in values {
                    states.iter_mut().for_each(|state| state.set(var, value.clone()));
                    states = self.node(body, merged(states))?;
                }
                Ok(states)
            }
            NodeKind::Case { word, patterns, .. } => {
                self.text(raw(word), &state)?;
                let mut states = vec![state.clone()];
                for arm in patterns {
                    arm.patterns
                        .iter()
                        .try_for_each(|own| self.text(raw(own), &state).map(drop))?;
                    if let Some(body) = &arm.body {
                        states.extend(self.node(body, vec![state.clone()])?);
                    }
                }
                Ok(merged(states))
            }
            NodeKind::ArithmeticCommand { raw_content, .. } => {
                self.arithmetic(raw_content, &mut state).map(|()| vec![state])
            }
            NodeKind::ConditionalExpr { body, .. } => {
                self.condition(body, &state).map(|()| vec![state])
            }
            _ => Err("it has a construct of an unknown kind".into()),
        }
    }

    /// Twice, as the first turn may change what the second does, and then while `read` has known lines.
    fn repeat(
        &mut self,
        condition: Option<&Node>,
        body: &Node,
        state: State,
    ) -> Result<Vec<State>> {
        let (mut states, mut all) = (vec![state], Vec::new());
        for turn in 0.. {
            let before = states.clone();
            if let Some(condition) = condition {
                states = self.node(condition, states)?;
            }
            all.extend(states.iter().cloned());
            states = self.node(body, states)?;
            let has_read = states.iter().zip(&before).any(|(now, then)| now.input != then.input);
            let has_more = states.iter().any(|state| !state.input.is_empty());
            if if has_read { !has_more } else { turn > 0 || states == before } {
                break;
            }
        }
        Ok(merged(all.into_iter().chain(states)))
    }

    fn condition(&mut self, node: &Node, state: &State) -> Result<()> {
        match &node.kind {
            NodeKind::BinaryTest { left, right, .. }
            | NodeKind::CondAnd { left, right }
            | NodeKind::CondOr { left, right } => {
                self.condition(left, state).and_then(|()| self.condition(right, state))
            }
            NodeKind::UnaryTest { operand, .. }
            | NodeKind::CondNot { operand }
            | NodeKind::CondParen { inner: operand } => self.condition(operand, state),
            _ => self.text(raw(node), state).map(drop),
        }
    }

    /// Follows a function, an alias or a script, unless that would go round in a circle.
    pub fn follow(
        &mut self,
        name: &str,
        state: State,
        action: impl FnOnce(&mut Self, State) -> Result<Vec<State>>,
    ) -> Result<Vec<State>> {
        if self.active.iter().filter(|own| *own == name).count() > 1 {
            self.printed.push(UNKNOWN);
            return Ok(vec![state]);
        }
        self.active.push(name.to_owned());
        let states = action(self, state);
        self.active.pop();
        states
    }

    pub fn call(&mut self, body: &Node, words: &[String], mut state: State) -> Result<Vec<State>> {
        let outer = state.list(ARGUMENTS).map(<[String]>::to_vec);
        state.set_list(ARGUMENTS, Some(words.to_vec()));
        let mut states =
            self.follow(&words[0], state, |walk, state| walk.node(body, vec![state]))?;
        states.iter_mut().for_each(|state| state.set_list(ARGUMENTS, outer.clone()));
        Ok(states)
    }
}

/// A command of a list, and the operator after it.
type Item<'a> = (&'a Node, Option<ListOperator>);

/// In a row. The parser nests a list in pairs.
fn items(list: &Node) -> Vec<Item<'_>> {
    let (mut row, mut waiting) = (Vec::new(), vec![(list, None)]);
    while let Some((node, after)) = waiting.pop() {
        match &node.kind {
            NodeKind::List { items } => {
                waiting.extend(
                    items.iter().rev().map(|item| (&item.command, item.operator.or(after))),
                );
            }
            _ => row.push((node, after)),
        }
    }
    row
}

/// A command's assignments, words and redirections.
fn parts(node: &Node) -> (&[Node], &[Node], &[Node]) {
    match &node.kind {
        NodeKind::Command { assignments, words, redirects } => (assignments, words, redirects),
        NodeKind::If { redirects, .. }
        | NodeKind::While { redirects, .. }
        | NodeKind::Until { redirects, .. }
        | NodeKind::For { redirects, .. }
        | NodeKind::ForArith { redirects, .. }
        | NodeKind::Select { redirects, .. }
        | NodeKind::Case { redirects, .. }
        | NodeKind::Subshell { redirects, .. }
        | NodeKind::BraceGroup { redirects, .. }
        | NodeKind::ArithmeticCommand { redirects, .. }
        | NodeKind::ConditionalExpr { redirects, .. } => (&[], &[], redirects),
        _ => (&[], &[], &[]),
    }
}

fn is_named(node: &Node, names: &str) -> bool {
    parts(node).1.first().is_some_and(|word| among(raw(word), names))
}
