//! Every start of an agent, and what it cost.

use rusqlite::params;
use serde::{Deserialize, Serialize};
use towpath_runtime::contract::runner::Usage;

use super::{Ledger, now};
use crate::Result;

/// A round as other machines are told of it.
#[derive(Deserialize, Serialize)]
pub(crate) struct Round {
    runner: String,
    model: Option<String>,
    started_at: i64,
    ended_at: Option<i64>,
    input_tokens: Option<i64>,
    output_tokens: Option<i64>,
    cost_usd: Option<f64>,
}

impl Ledger {
    /// Records that an agent is about to start, and returns the round's number in the ledger.
    pub fn start_round(&self, id: &str, runner: &str, model: Option<&str>) -> Result<i64> {
        let insert =
            "INSERT INTO rounds (issue, runner, model, started_at) VALUES (?1, ?2, ?3, ?4)";
        self.0.execute(insert, params![id, runner, model, now()])?;
        Ok(self.0.last_insert_rowid())
    }

    pub fn record_usage(&self, round: i64, usage: &Usage) -> Result<()> {
        let count = |tokens: u64| i64::try_from(tokens).unwrap_or(i64::MAX);
        let update = "UPDATE rounds SET input_tokens = ?2, output_tokens = ?3, cost_usd = ?4 WHERE number = ?1";
        self.0.execute(
            update,
            params![round, count(usage.input_tokens), count(usage.output_tokens), usage.cost_usd],
        )?;
        Ok(())
    }

    pub fn end_round(&self, round: i64, ending: &str) -> Result<()> {
        self.0.execute(
            "UPDATE rounds SET ended_at = ?2, ending = ?3 WHERE number = ?1",
            params![round, now(), ending],
        )?;
        Ok(())
    }

    /// How many times an agent started here on an issue since a time, and what those rounds cost.
    pub fn spend(&self, id: &str, since: i64) -> Result<(u32, Option<f64>)> {
        let query = "SELECT count(*), sum(cost_usd) FROM rounds WHERE issue = ?1 AND started_at >= ?2 AND NOT elsewhere";
        Ok(self.0.query_row(query, params![id, since], |row| Ok((row.get(0)?, row.get(1)?)))?)
    }

    /// All of an issue's, wherever they ran.
    pub fn rounds(&self, id: &str) -> Result<Vec<Round>> {
        let mut statement = self.0.prepare_cached(
            "SELECT runner, model, started_at, ended_at, input_tokens, output_tokens, cost_usd
             FROM rounds WHERE issue = ?1 ORDER BY number",
        )?;
        let rounds = statement.query_map([id], |row| {
            let (runner, model, started_at, ended_at, input_tokens, output_tokens, cost_usd) =
                row.try_into()?;
            Ok(Round { runner, model, started_at, ended_at, input_tokens, output_tokens, cost_usd })
        })?;
        Ok(rounds.collect::<rusqlite::Result<_>>()?)
    }

    /// Takes in another machine's list. A round is known by the millisecond in which it started.
    pub fn carry_rounds(&self, id: &str, rounds: &[Round]) -> Result<()> {
        for Round { runner, model, started_at, ended_at, input_tokens, output_tokens, cost_usd } in
            rounds
        {
            self.0.execute(
                "DELETE FROM rounds WHERE issue = ?1 AND started_at = ?2 AND elsewhere",
                params![id, started_at],
            )?;
            self.0.execute(
                "INSERT INTO rounds (issue, started_at, runner, model, ended_at, input_tokens, output_tokens, cost_usd, elsewhere)
                 SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, TRUE
                 WHERE NOT EXISTS (SELECT 1 FROM rounds WHERE issue = ?1 AND started_at = ?2)",
                params![id, started_at, runner, model, ended_at, input_tokens, output_tokens, cost_usd],
            )?;
        }
        Ok(())
    }
}
