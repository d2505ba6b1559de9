//! Each time that an issue was let go, which a report is made from.

use std::ops::Range;

use rusqlite::params;
use towpath_runtime::contract::issues::Summary;

use super::{Ledger, Phase, now};
use crate::Result;

/// The last of an issue's endings within some time.
pub(crate) struct Ending {
    pub issue: String,
    pub title: String,
    pub phase: Phase,
    pub detail: String,
    pub at: i64,
    /// Over all of them.
    pub held_ms: i64,
}

impl Ledger {
    pub fn record_ending(
        &self,
        issue: &Summary,
        phase: Phase,
        detail: &str,
        held_ms: i64,
    ) -> Result<()> {
        self.0.execute(
            "INSERT INTO endings (issue, title, phase, detail, held_ms, at) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            params![issue.id, issue.title, phase.to_string(), detail, held_ms, now()],
        )?;
        Ok(())
    }

    pub fn endings(&self, time: &Range<i64>) -> Result<Vec<Ending>> {
        // SQLite takes the plain columns from the row that `max` chose.
        let mut statement = self.0.prepare(
            "SELECT issue, title, json_quote(phase), detail, at, sum(held_ms), max(number) AS last FROM endings
             WHERE at >= ?1 AND at < ?2 GROUP BY issue ORDER BY last",
        )?;
        let endings = statement.query_and_then([time.start, time.end], |row| {
            let (issue, title, phase, detail, at, held_ms) = row.try_into()?;
            Ok(Ending { issue, title, phase: serde_json::from_value(phase)?, detail, at, held_ms })
        })?;
        endings.collect()
    }
}
