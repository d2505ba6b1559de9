//! The default workflow: RedSkills' states, labels, queue order and retry caps.

mod attempt;
mod labels;
mod notes;
mod question;
mod queue;
mod state;
mod verb;

use towpath_sdk::issues::Label;
use towpath_sdk::pulls::Remark;
use towpath_sdk::workflow::{Decision, Queue, Schedule, Turn, Workflow};
use towpath_sdk::{Result, settings};

use crate::attempt::Caps;
use crate::verb::Verb;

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

    fn interrupts(remark: Remark) -> bool {
        Verb::halts(&remark)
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
            reviews: settings::get("dev.review.max_iterations")?,
            bot: settings::get("dev.review.bot.login")?,
            bot_reviews: settings::get("dev.review.bot.max_iterations")?,
            is_provisional: settings::get("dev.afk.questions.provisional")?,
        };
        attempt::decide(turn, &caps)
    }
}

towpath_sdk::export_workflow!(Afk);
