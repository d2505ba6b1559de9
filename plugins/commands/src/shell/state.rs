//! What a shell knows at one point of a line.

use std::collections::BTreeMap;
use std::rc::Rc;

use towpath_sdk::guard::Call;

use super::UNKNOWN;

/// Past this many ways to reach one point, what differs among them becomes unknown.
const MAX_STATES: usize = 16;
/// The variable that holds a function's or a script's arguments, `$0` first.
pub const ARGUMENTS: &str = "@";

#[derive(Clone, PartialEq)]
pub struct State {
    /// One that is not here is unknown. A plain value is a list of one.
    variables: Rc<BTreeMap<String, Vec<String>>>,
    /// What is left of the standard input.
    pub input: Rc<str>,
    /// Whether the last command was a `cd` that failed.
    pub has_failed: bool,
}

impl State {
    pub fn of(call: &Call) -> Self {
        let mut state =
            Self { variables: Rc::default(), input: UNKNOWN.to_string().into(), has_failed: false };
        state.set("PWD", call.folder.clone());
        state.set("TMPDIR", call.temporary.clone().unwrap_or_default());
        call.home.iter().for_each(|home| state.set("HOME", home.clone()));
        if call.in_worker {
            state.set("RED_AFK_WORKSPACE", call.workspace.clone());
        }
        state
    }

    pub fn list(&self, name: &str) -> Option<&[String]> {
        self.variables.get(name).map(Vec::as_slice)
    }

    pub fn get(&self, name: &str) -> String {
        self.list(name).map_or(UNKNOWN.into(), |list| list.first().cloned().unwrap_or_default())
    }

    pub fn set(&mut self, name: &str, value: String) {
        self.set_list(name, Some(vec![value]));
    }

    /// With none, it becomes unknown.
    pub fn set_list(&mut self, name: &str, values: Option<Vec<String>>) {
        let variables = Rc::make_mut(&mut self.variables);
        match values {
            Some(values) => variables.insert(name.to_owned(), values),
            None => variables.remove(name),
        };
    }

    pub fn folder(&self) -> String {
        self.get("PWD")
    }

    pub fn enter(&mut self, folder: String) {
        self.set("OLDPWD", self.folder());
        self.set("PWD", folder);
    }
}

/// Each of `states` once.
pub fn merged(states: impl IntoIterator<Item = State>) -> Vec<State> {
    let mut distinct: Vec<State> = Vec::new();
    for state in states {
        if !distinct.contains(&state) {
            distinct.push(state);
        }
    }
    if distinct.len() > MAX_STATES {
        let others = distinct.split_off(1);
        Rc::make_mut(&mut distinct[0].variables)
            .retain(|name, value| others.iter().all(|other| other.list(name) == Some(value)));
    }
    distinct
}
