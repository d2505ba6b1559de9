//! Runs, which a crash does not end.

use std::path::PathBuf;

use rusqlite::params;

use super::{DAY_MS, Ledger, now};
use crate::lock::FileLock;
use crate::{Project, Result};

/// A run that this process has in hand.
pub(crate) struct Run {
    pub number: i64,
    lock: Option<(PathBuf, FileLock)>,
}

impl Ledger {
    /// A run that nobody carries on with, however it ends.
    pub fn single_run(&self) -> Result<Run> {
        Ok(Run { number: self.add_run(true)?, lock: None })
    }

    /// Carries on with a run that was cut short within the last day, or else starts one.
    pub fn take_run(&self, project: &Project) -> Result<Run> {
        let mut open = self.0.prepare(
            "SELECT number, coalesce((SELECT max(started_at) FROM rounds WHERE run = runs.number), started_at)
             FROM runs WHERE NOT is_over ORDER BY number DESC",
        )?;
        loop {
            let found = open.query_map([], |row| row.try_into())?;
            for (number, last_active) in found.collect::<rusqlite::Result<Vec<(i64, i64)>>>()? {
                let path = project.state_folder().join(format!("run-{number}.lock"));
                let Some(lock) = FileLock::try_take(&path)? else { continue };
                let run = Run { number, lock: Some((path, lock)) };
                let is_over = "SELECT 1 FROM runs WHERE number = ?1 AND is_over";
                if last_active > now() - DAY_MS && !self.0.prepare(is_over)?.exists([number])? {
                    return Ok(run);
                }
                self.end_run(run)?;
            }
            self.add_run(false)?;
        }
    }

    fn add_run(&self, is_over: bool) -> Result<i64> {
        let insert = "INSERT INTO runs (started_at, is_over) VALUES (?1, ?2)";
        self.0.execute(insert, params![now(), is_over])?;
        Ok(self.0.last_insert_rowid())
    }

    pub fn end_run(&self, run: Run) -> Result<()> {
        self.0.execute("UPDATE runs SET is_over = TRUE WHERE number = ?1", [run.number])?;
        run.lock.map_or(Ok(()), |(path, _held)| crate::workspace::remove(&path))
    }
}
