//! Looks at the pull requests that wait, with no claim and no worker, and says which can go on.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use towpath_runtime::contract::issues::{IssueState, Summary};
use towpath_runtime::contract::landing::Step;

use super::Coordinator;
use crate::Result;
use crate::gates::Gates;
use crate::key::text_hash;
use crate::ledger::{Ledger, Pending};
use crate::memo::Carried;
use crate::tracker::Tracker;

/// A person is slower than CI, so theirs are looked at once in this many polls.
pub(super) const PERSON_POLLS: u32 = 6;
/// One that is woken this often in one run is going nowhere.
const MAX_WAKES: u32 = 100;

#[derive(Default)]
pub(super) struct Watchlist {
    watched: HashMap<String, Watched>,
    wakes: HashMap<String, u32>,
}

struct Watched {
    issue: Summary,
    since: Instant,
    looked: Option<Instant>,
    for_person: bool,
}

impl Watchlist {
    /// Takes in a listing. Only what it leaves out, or what has changed, is forgotten.
    pub fn update(&mut self, pending: impl Iterator<Item = Summary>) {
        let mut old = std::mem::take(&mut self.watched);
        for issue in pending.filter(|issue| self.wakes.get(&issue.id) < Some(&MAX_WAKES)) {
            let known = old.remove(&issue.id).filter(|known| known.issue == issue);
            self.watched.insert(
                issue.id.clone(),
                known.unwrap_or(Watched {
                    issue,
                    since: Instant::now(),
                    looked: None,
                    for_person: false,
                }),
            );
        }
    }

    /// Adds one that this run has just looked at, and let go.
    pub fn add(&mut self, ledger: &Ledger, id: &str) -> Result<()> {
        let for_person = ledger
            .load(id)?
            .and_then(|record| record.pending)
            .is_some_and(|pending| pending.for_person);
        if let Some(copy) = ledger.copy(id)? {
            // The copy was made under our claim.
            let (state, pending) = (IssueState::Open, Carried::memo(ledger, id)?);
            let issue = Summary { state, pending, ..copy.summary };
            self.watched.insert(
                id.to_owned(),
                Watched { issue, since: Instant::now(), looked: Some(Instant::now()), for_person },
            );
        }
        Ok(())
    }

    pub fn remove(&mut self, id: &str) {
        self.watched.remove(id);
    }

    pub fn is_empty(&self) -> bool {
        self.watched.is_empty()
    }

    /// Whether any waits for something that will come without a person.
    pub fn awaits_the_forge(&self) -> bool {
        self.watched.values().any(|watched| !watched.for_person)
    }
}

impl Coordinator<'_> {
    /// Looks at those that are due, and returns the ones that need a claim.
    pub(super) fn wake(
        &self,
        list: &mut Watchlist,
        ledger: &Ledger,
        is_busy: impl Fn(&String) -> bool,
    ) -> Result<Vec<String>> {
        let (poll, mut woken) = (self.project.seconds("dev.afk.poll_s"), Vec::new());
        let refresh = self.project.seconds("dev.afk.claim_reaper.refresh_s");
        for (id, watched) in list.watched.iter_mut().filter(|(id, _)| !is_busy(id)) {
            let interval = if watched.for_person { poll * PERSON_POLLS } else { poll };
            if watched.looked.is_some_and(|at| at.elapsed() < interval) {
                continue;
            }
            let waits = match self.peek(ledger, &watched.issue, !list.wakes.contains_key(id)) {
                // Whoever claims it meets the same, and tells the workflow.
                Err(error) if error.is_one_issues() => None,
                waits => waits?,
            };
            (watched.looked, watched.for_person) = (Some(Instant::now()), waits == Some(true));
            if waits.is_none() {
                *list.wakes.entry(id.clone()).or_default() += 1;
                woken.push(id.clone());
            } else if !watched.for_person
                && watched.since.elapsed() > refresh
                && self.project.is_shared()?
            {
                // Claiming it renews the marker that keeps other tools off it.
                watched.since = Instant::now();
                woken.push(id.clone());
            }
        }
        woken.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        Ok(woken)
    }

    /// If it waits just as it did, whether that is for a person.
    fn peek(&self, ledger: &Ledger, issue: &Summary, is_first: bool) -> Result<Option<bool>> {
        let Some(memo) = issue.pending.as_ref().filter(|_| issue.state == IssueState::Open) else {
            return Ok(None);
        };
        let mut record = Carried::read(memo)?.record;
        let set = |labels: &[String]| labels.iter().cloned().collect::<HashSet<_>>();
        let Some(pending) = record.pending.clone().filter(|pending| {
            set(&pending.labels) == set(&issue.labels) && pending.activity == issue.activity
        }) else {
            return Ok(None);
        };
        let Some(pull) = self.pull_of(&mut record)?.filter(|pull| !self.has_ended(pull)) else {
            return Ok(None);
        };
        if !record.remarks.is_empty() || self.is_edited(ledger, &issue.id, &pending)? {
            return Ok(None);
        }
        // The forge would merge it without a gate that is new. Once a run, or machines whose gates differ would take turns for ever.
        if is_first && record.published.as_ref().is_some_and(|published| published.is_handed_over) {
            let gates = Gates::configured(self.project)?.fingerprint();
            if record.passed.as_ref().is_none_or(|pass| pass.gates != gates) {
                return Ok(None);
            }
        }
        let change = self.change(issue, &record, Some(&pull), &self.trunk.tip(self.stop)?)?;
        Ok(match self.next_step(vec![change], None)? {
            Step::Wait(wait) if wait.for_person == pending.for_person => Some(wait.for_person),
            _ => None,
        })
    }

    /// Whether a local issue's text has changed since it was let go. On a forge, that would cost a request at each poll.
    fn is_edited(&self, ledger: &Ledger, id: &String, pending: &Pending) -> Result<bool> {
        if self.project.is_shared()? {
            return Ok(false);
        }
        let now = Tracker::new(self.project, ledger).read(id)?;
        Ok(pending.text_hash != Some(text_hash(&now)))
    }
}
