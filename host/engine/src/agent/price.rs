//! What a round cost, where its agent does not say.

use std::collections::BTreeMap;

use serde::Deserialize;
use towpath_runtime::contract::runner::{Price, Usage};

use super::Agent;
use crate::{Error, Project, Result};

const SETTING: &str = "dev.afk.prices";

#[derive(Deserialize)]
struct Row {
    input: Option<f64>,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    output: Option<f64>,
}

fn users_prices(project: &Project) -> impl Iterator<Item = Result<Price>> {
    project.get::<BTreeMap<String, Row>>(SETTING).into_iter().map(|(model, row)| {
        let (Some(input), Some(output)) = (row.input, row.output) else {
            let place = project.settings().place(SETTING).map(|place| format!("{place}: "));
            let place = place.unwrap_or_default();
            return Err(Error::usage(format!(
                "{place}the price of `{model}` needs `input` and `output`"
            )));
        };
        let [cache_read, cache_write] =
            [row.cache_read, row.cache_write].map(|own| own.unwrap_or(input));
        Ok(Price { model, input, cache_read, cache_write, output })
    })
}

pub(crate) fn check_prices(project: &Project) -> Result<()> {
    users_prices(project).try_for_each(|price| price.map(drop))
}

/// The row that says most of a model's name, with or without its provider.
fn closest<'a>(table: &'a [Price], model: &str) -> Option<&'a Price> {
    let model = model.to_lowercase();
    let names = [model.as_str(), model.rsplit('/').next().unwrap_or_default()];
    let fits = |price: &&Price| {
        names
            .iter()
            .any(|name| towpath_runtime::variable_matches(&price.model.to_lowercase(), name))
    };
    table.iter().filter(fits).max_by_key(|price| (!price.model.ends_with('*'), price.model.len()))
}

impl Agent<'_> {
    /// Fills in the cost from the user's prices or the runner's. With neither it stays unknown.
    pub fn priced(&self, mut usage: Usage) -> Usage {
        let is_amount = |cost: &f64| cost.is_finite() && *cost >= 0.0;
        usage.cost_usd = usage.cost_usd.filter(is_amount);
        if usage.cost_usd.is_none() {
            let own: Vec<Price> = users_prices(self.project).flatten().collect();
            let price = [&own, &self.description.prices].into_iter().find_map(|table| {
                usage
                    .model
                    .iter()
                    .chain(&self.request.model)
                    .find_map(|model| closest(table, model))
            });
            usage.cost_usd = price.map(|price| cost(price, &usage)).filter(is_amount);
            usage.is_estimate = usage.cost_usd.is_some();
        }
        usage
    }
}

fn cost(price: &Price, usage: &Usage) -> f64 {
    let cached = usage.cache_read_tokens.saturating_add(usage.cache_write_tokens);
    let parts = [
        (usage.input_tokens.saturating_sub(cached), price.input),
        (usage.cache_read_tokens, price.cache_read),
        (usage.cache_write_tokens, price.cache_write),
        (usage.output_tokens, price.output),
    ];
    parts.iter().map(|(tokens, price)| *tokens as f64 * price).sum::<f64>() / 1e6
}
