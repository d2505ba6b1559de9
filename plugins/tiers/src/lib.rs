//! RedSkills' four tiers, and the runner, model and effort of each.

mod classify;

use towpath_sdk::tiers::{Demand, Route, Tiers};
use towpath_sdk::{Result, settings};

use crate::classify::{Tier, classify};

/// From this share of any cap, every round drops a tier.
const THRIFT_PERCENT: u8 = 90;

struct FourTiers;

impl Tiers for FourTiers {
    fn runners(runner: String) -> Result<Vec<String>> {
        Tier::ALL
            .into_iter()
            .map(|tier| Ok(routed(tier)?.unwrap_or_else(|| runner.clone())))
            .collect()
    }

    fn choose(demand: Demand) -> Result<Route> {
        let (own, mut reason) = classify(&demand.issue);
        let (tier, why) = if demand.spent_percent >= THRIFT_PERCENT {
            (
                own.lower(),
                format!(
                    "lowered from {}, as {}% of a cap is spent",
                    own.name(),
                    demand.spent_percent
                ),
            )
        } else if demand.escalate {
            (
                own.higher(),
                format!("raised from {}, as a gate failed twice in the same way", own.name()),
            )
        } else {
            (own, String::new())
        };
        if tier != own {
            reason = why;
        }
        let route = routed(tier)?.filter(|_| !demand.is_fixed);
        reason.extend(route.as_ref().map(|_| format!("; routed by `afk.routes.{}`", tier.name())));
        let runner = route.unwrap_or(demand.runner).trim().to_lowercase();
        let runner = runner.strip_prefix("runner-").unwrap_or(&runner).to_owned();
        let [model, effort] = choice(&runner, tier)?;
        // The agent's own default may be the dearer model, and one whose price is not known.
        let model = model.or(choice(&runner, own)?[0].take());
        Ok(Route { tier: tier.name().into(), runner, model, effort, reason })
    }
}

towpath_sdk::export_tiers!(FourTiers);

/// The model and the effort.
fn choice(runner: &str, tier: Tier) -> Result<[Option<String>; 2]> {
    let chosen = |key: &str, default: Option<&str>| -> Result<Option<String>> {
        let of = |tier: &str| {
            settings::get::<Option<String>>(&format!("dev.afk.models.{runner}.{tier}.{key}"))
        };
        let value = of(tier.name())?.or(of("base")?).or(default.map(str::to_owned));
        Ok(value.filter(|value| !value.is_empty()))
    };
    let (model, effort) = defaults(runner, tier);
    Ok([chosen("model", model)?, chosen("effort", effort)?])
}

fn routed(tier: Tier) -> Result<Option<String>> {
    let runner: Option<String> = settings::get(&format!("dev.afk.routes.{}.runner", tier.name()))?;
    Ok(runner.filter(|runner| !runner.is_empty()))
}

/// An agent's own aliases outlast any dated name. One that has none keeps the model that its user chose in it.
fn defaults(runner: &str, tier: Tier) -> (Option<&'static str>, Option<&'static str>) {
    let (models, efforts) = match runner {
        "claude" => {
            (Some(["haiku", "sonnet", "opus", "opus"]), Some(["low", "high", "medium", "high"]))
        }
        "claude-minimax" => (Some(["MiniMax-M3"; 4]), Some(["low"; 4])),
        "gemini" => {
            (Some(["flash-lite", "flash", "pro", "pro"]), Some(["low", "high", "medium", "high"]))
        }
        "codex" | "pi" => (None, Some(["low", "medium", "high", "xhigh"])),
        "opencode" => (None, Some(["low", "medium", "high", "high"])),
        _ => (None, None),
    };
    [models, efforts].map(|row| row.map(|row| row[tier as usize])).into()
}
