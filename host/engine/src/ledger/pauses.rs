//! Runners that met a usage limit.

use rusqlite::{OptionalExtension, TransactionBehavior, params};

use super::{Ledger, now};
use crate::Result;

/// The shortest pause. It doubles with each one in a row, since a reset that has passed may be told again.
const FIRST_PAUSE_MS: i64 = 2000;
/// After this many in a row, the resets that an agent tells of are no longer believed.
const MAX_STRIKES: u32 = 10;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pause {
    pub runner: String,
    /// None if no reset is known.
    pub until: Option<i64>,
    pub reason: String,
}

impl Ledger {
    /// Pauses a runner, and returns the pause as it now stands. `met_by` names the coordinator.
    pub fn pause(&mut self, mut pause: Pause, met_by: &str) -> Result<Pause> {
        let transaction = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let query = "SELECT until, strikes FROM pauses WHERE runner = ?1 AND until NOT NULL";
        let last =
            transaction.query_row(query, [&pause.runner], |row| row.try_into()).optional()?;
        let strikes = match last {
            // Another worker has just met the same limit.
            Some((until, strikes)) if until > now() => {
                pause.until = pause.until.max(Some(until));
                strikes
            }
            Some((_, strikes)) => strikes + 1,
            _ => 0_u32,
        };
        let believed = pause.until.filter(|_| strikes < MAX_STRIKES);
        pause.until = believed.map(|until| until.max(now() + (FIRST_PAUSE_MS << strikes)));
        let met_by = if pause.until.is_some() { "" } else { met_by };
        if strikes == MAX_STRIKES {
            transaction.execute(
                "DELETE FROM pauses WHERE runner = ?1 AND until NOT NULL",
                [&pause.runner],
            )?;
        }
        transaction.execute(
            "INSERT OR REPLACE INTO pauses VALUES (?1, ?2, ?3, ?4, ?5)",
            params![pause.runner, pause.until, met_by, pause.reason, strikes],
        )?;
        Ok(transaction.commit().map(|()| pause)?)
    }

    /// Those that bind a coordinator now, by name.
    pub fn pauses(&self, coordinator: &str) -> Result<Vec<Pause>> {
        let mut statement = self.0.prepare_cached(
            "SELECT runner, until, reason, max(met_by) FROM pauses WHERE until > ?1 OR met_by = ?2 AND until IS NULL
             GROUP BY runner ORDER BY runner",
        )?;
        let pauses = statement.query_map(params![now(), coordinator], |row| {
            Ok(Pause { runner: row.get(0)?, until: row.get(1)?, reason: row.get(2)? })
        })?;
        Ok(pauses.collect::<rusqlite::Result<_>>()?)
    }

    /// Forgets a pause that has passed, as the runner has served a round since.
    pub fn forgive(&self, runner: &str) -> Result<()> {
        let delete = "DELETE FROM pauses WHERE runner = ?1 AND until <= ?2";
        Ok(self.0.execute(delete, params![runner, now()]).map(drop)?)
    }

    pub fn lift_pause(&self, runner: &str) -> Result<()> {
        Ok(self.0.execute("DELETE FROM pauses WHERE runner = ?1", [runner]).map(drop)?)
    }
}
