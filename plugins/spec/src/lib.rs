//! Specs as YAML files, whose state is their folder. It is a gate, and the `towpath spec` commands.

mod check;
mod commands;
mod gate;
mod slice;
mod tools;
mod tree;
mod yaml;

struct Specs;

towpath_sdk::export_gate!(Specs);
towpath_sdk::export_tools!(Specs);
