//! What travels with a claim, so that another machine can carry on.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use towpath_runtime::contract::issues::Memo;

use crate::case::is_errand;
use crate::ledger::{Ledger, Record, Round, Work};
use crate::{Error, Result};

const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
pub(crate) struct Carried {
    version: u32,
    /// Without what holds only for one machine's claim.
    pub record: Record,
    /// The workflow's, in base 64.
    state: String,
    pub rounds: Vec<Round>,
}

impl Carried {
    /// The memo for an issue as the ledger has it now.
    pub fn memo(ledger: &Ledger, id: &str) -> Result<Option<Memo>> {
        let Some(mut record) = ledger.load(id)? else { return Ok(None) };
        let mut state = std::mem::take(&mut record.state);
        if !record.is_sealed() {
            // The state tells of commits that may not leave this machine.
            state.clear();
            record.work = record.sealed.clone();
        }
        let record = Record {
            work: record.work.map(|work| Work { snapshot: None, ..work }),
            phase: Default::default(),
            step: String::new(),
            token: None,
            claimed_at: 0,
            event: None,
            // The state counts these as done, so whoever takes over must do them.
            actions: record
                .actions
                .into_iter()
                .take_while(|(_, action)| !state.is_empty() && is_errand(action))
                .collect(),
            // The claim does not bring that commit along, and the next push finds it again.
            incoming: None,
            landed: None,
            session: None,
            filing: None,
            is_faulted: false,
            needs_sweep: false,
            ..record
        };
        let work = record
            .work
            .as_ref()
            .filter(|work| work.head != work.base)
            .map(|work| work.head.clone());
        let waits = record.pending.as_ref().map(|pending| pending.reason.clone());
        let carried = Self {
            version: VERSION,
            record,
            state: BASE64_STANDARD.encode(state),
            rounds: ledger.rounds(id)?,
        };
        // It ends up in a commit message, where a forge could act on an agent's words.
        Ok(Some(Memo { text: BASE64_STANDARD.encode(serde_json::to_vec(&carried)?), work, waits }))
    }

    pub fn read(memo: &Memo) -> Result<Self> {
        let read = || {
            let mut carried: Self =
                serde_json::from_slice(&BASE64_STANDARD.decode(&memo.text).ok()?).ok()?;
            carried.record.state = BASE64_STANDARD.decode(&carried.state).ok()?;
            let has_only_errands =
                carried.record.actions.iter().all(|(_, action)| is_errand(action));
            (carried.version == VERSION && has_only_errands && is_safe_for_git(&carried.record))
                .then_some(carried)
        };
        read().ok_or_else(|| {
            Error::fault(
                "what another machine left with its claim is damaged, or from a newer towpath",
            )
            .with_hint("upgrade, or start again with `towpath requeue --fresh`")
        })
    }
}

/// These go into git's command lines.
fn is_safe_for_git(record: &Record) -> bool {
    let works = [&record.work, &record.sealed]
        .into_iter()
        .flatten()
        .flat_map(|work| [&work.base, &work.head]);
    let published = record.published.iter().flat_map(|own| own.head.iter().chain(&own.taken_in));
    let mut commits =
        works.chain(published).chain(&record.merged).chain(&record.pushing).chain(&record.incoming);
    commits.all(|commit| commit.len() >= 40 && commit.chars().all(|c| c.is_ascii_hexdigit()))
        && record.work.as_ref().is_none_or(|work| work.snapshot.is_none())
        && record.branch.as_deref().is_none_or(crate::key::is_branch)
}
