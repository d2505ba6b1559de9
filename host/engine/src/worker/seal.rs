//! Makes an agent's commits fit to leave this machine, before they are gated.

use super::Worker;
use crate::Result;
use crate::forge::{Forge, defused};
use crate::ledger::Work;

impl Worker<'_> {
    /// Masks and defuses the messages of new commits, and signs them if the user signs. No tree changes.
    ///
    /// Commits that hold a private file stay unsealed, and so are never pushed.
    pub(super) fn seal(&mut self) -> Result<()> {
        let (project, record) = (self.case.project, &self.case.record);
        let goes_out = self.case.is_shared()? || Forge::configured(project)?.is_some();
        if !goes_out || record.is_sealed() || !self.workspace.may_leave(&self.tip)? {
            return Ok(());
        }
        if !record.by_hand {
            let work = &self.workspace.work;
            let published = record.published.as_ref().and_then(|published| published.head.as_ref());
            let known = [
                Some(&self.tip),
                Some(&work.base),
                record.sealed.as_ref().map(|sealed| &sealed.head),
                published,
                record.incoming.as_ref(),
            ];
            let settled: Vec<&str> = known.into_iter().flatten().map(String::as_str).collect();
            let mask = &self.workspace.shell.log.mask;
            let head = project.repository().rewrite(&work.head, &settled, |messages| {
                defused(
                    project,
                    &messages.iter().map(|message| mask.apply(message)).collect::<Vec<_>>(),
                )
            })?;
            self.workspace.replace_head(head)?;
            self.save_work()?;
        }
        self.case.record.sealed = Some(Work { snapshot: None, ..self.workspace.work.clone() });
        self.case.save()
    }
}
