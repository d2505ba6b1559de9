//! The `workflow` extension point: which issues may run, and what happens to one next.

pub use crate::bindings::workflow::exports::towpath::workflow::workflow::{
    Action, Decision, Delay, Ending, Event, FollowUp, GateReport, Guest as Workflow, Heard, Landed,
    Queue, Readiness, Release, RoundReport, Schedule, Selection, Standing, Turn, Upkeep,
};

/// Makes a type that implements [`Workflow`](crate::workflow::Workflow) this plugin's `workflow`.
#[macro_export]
macro_rules! export_workflow {
    ($plugin:ty) => {
        $crate::export_guest!(workflow, $plugin);
    };
}
