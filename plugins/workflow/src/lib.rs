//! The default workflow: RedSkills' states, labels, queue order and retry caps.

mod attempt;
mod labels;
mod notes;
mod queue;
mod state;

use towpath_sdk::issues::Label;
use towpath_sdk::workflow::{Decision, Queue, Schedule, Turn, Workflow};
use towpath_sdk::{Result, settings};

use crate::attempt::Caps;

struct Afk;

impl Workflow for Afk {
    fn labels() -> Vec<Label> {
        labels::all()
    }

    fn admit(mut typed: Vec<String>) -> Vec<String> {
        let is_state = |label: &String| labels::STATES.contains(&label.to_lowercase().as_str());
        if !typed.iter().any(is_state) {
            typed.push(labels::READY.into());
        }
        typed
    }

    fn plan(queue: Queue) -> Result<Schedule> {
        let for_people: Vec<String> = settings::get("dev.afk.labels.hitl_types")?;
        Ok(queue::plan(&queue, &for_people))
    }

    fn decide(turn: Turn) -> Result<Decision> {
        let retry = |cause: &str| settings::get(&format!("dev.afk.retry.{cause}"));
        let caps = Caps {
            corrections: settings::get("dev.reseed.afk.gate_budget")?,
            crash: retry("crash")?,
            stalled: retry("stalled")?,
            runner_transient: retry("runner_transient")?,
            merge: retry("merge")?,
            policy: retry("policy")?,
            validation_infra: retry("validation_infra")?,
        };
        attempt::decide(turn, &caps)
    }
}

towpath_sdk::export_workflow!(Afk);
