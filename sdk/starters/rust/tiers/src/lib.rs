//! Chooses who does each round. The contract is in `.towpath/wit/deps/tiers.wit`.

use towpath_sdk::tiers::{Demand, Route, Tiers};
use towpath_sdk::{Result, settings};

struct Plugin;

impl Tiers for Plugin {
    fn runners(runner: String) -> Result<Vec<String>> {
        // A run checks that each of these is installed, before it takes an issue.
        Ok(vec![runner])
    }

    fn choose(demand: Demand) -> Result<Route> {
        let is_hard = demand.escalate || demand.issue.summary.has_label("priority:urgent");
        let (tier, model, reason) = if is_hard && demand.spent_percent < 90 {
            ("hard", settings::get("my-plugin.strong_model")?, "it is urgent, or keeps failing")
        } else {
            ("plain", None, "nothing calls for more")
        };
        Ok(Route {
            tier: tier.into(),
            runner: demand.runner,
            model,
            effort: None,
            reason: reason.into(),
        })
    }
}

towpath_sdk::export_tiers!(Plugin);
