//! Takes, extends and gives up a claim.

use towpath_sdk::Result;
use towpath_sdk::issues::Memo;
use towpath_sdk::tracker::Lease;

use crate::claim::{Claim, Holder, Terms};
use crate::marker::Markers;
use crate::model::EventKind;
use crate::thread::Thread;
use crate::{Api, trust};

pub fn claim<A: Api>(number: u64, token: &str) -> Result<Option<Lease>> {
    let terms = Terms::configured()?;
    let (claim, won) = Claim::update(number, |claim| {
        // The claim is read first: its holder closes the issue before dropping it.
        let found = Thread::<A>::seek(number)?;
        let now = found.as_ref().map_or_else(|gone| gone.now, |thread| thread.now);
        let open = match found {
            Err(gone) if !claim.is_unfinished() => return Err(gone.error),
            found => found.ok().filter(|thread| !thread.issue.is_closed()),
        };
        if !claim.is_held_by(token) {
            let is_free = match &open {
                _ if claim.is_live(now) => false,
                Some(thread) => !Markers::of(thread, &terms)?.has_rival(),
                None => claim.is_unfinished() || claim.memo.is_some(),
            };
            if !is_free {
                return Ok(None);
            }
        }
        if let Some(thread) = &open {
            claim.trust = trust::judge(thread, &claim.trust)?.0;
            let events = thread.events()?.iter();
            claim.reopenings =
                events.map(|event| u32::from(matches!(event.kind, EventKind::Reopened))).sum();
        }
        claim.holder =
            Some(Holder { token: token.to_owned(), until: terms.end(now), marked_at: now });
        Ok(Some(open))
    })?;
    let Some(open) = won else { return Ok(None) };
    let Some(mut thread) = open else { return Ok(Some(claim.lease(number, true))) };
    if Markers::of(&thread, &terms)?.assert()? {
        // A RedSkills worker may have claimed it at the same moment, and not seen us.
        thread.forget_events();
    }
    let markers = Markers::of(&thread, &terms)?;
    if markers.has_rival() {
        markers.concede("lost")?;
        return release::<A>(number, Some(token), None).map(|()| None);
    }
    Ok(Some(claim.lease(number, false)))
}

pub fn renew<A: Api>(number: u64, token: &str, memo: Option<&Memo>) -> Result<Option<Lease>> {
    let (terms, found) = (Terms::configured()?, Thread::<A>::seek(number)?);
    let now = found.as_ref().map_or_else(|gone| gone.now, |thread| thread.now);
    let open = found.ok().filter(|thread| !thread.issue.is_closed());
    let (claim, is_held) = Claim::update(number, |claim| {
        let Some(holder) = claim.holder.as_mut().filter(|holder| holder.token == token) else {
            return Ok(false);
        };
        if terms.is_due(holder.marked_at, now) {
            if let Some(thread) = &open {
                let markers = Markers::of(thread, &terms)?;
                // While our marker is live, any rival's is later, and will concede.
                if markers.has_rival() && !markers.is_ours_live() {
                    return Ok(false);
                }
                markers.assert()?;
            }
            (holder.until, holder.marked_at) = (terms.end(now), now);
        }
        claim.memo = memo.cloned().or(claim.memo.take());
        Ok(true)
    })?;
    Ok(is_held.then(|| claim.lease(number, open.is_none())))
}

pub fn release<A: Api>(number: u64, token: Option<&str>, memo: Option<&Memo>) -> Result<()> {
    Claim::update(number, |claim| {
        if token.is_some_and(|token| !claim.is_held_by(token)) {
            return Ok(());
        }
        claim.memo = memo.cloned().or(claim.memo.take());
        // RedSkills would hand out an issue that is labelled running and has no claim.
        if !claim.waits()
            && let Ok(thread) = Thread::<A>::seek(number)?
        {
            Markers::of(&thread, &Terms::configured()?)?.concede("released")?;
            // No workflow hears of an issue that was closed under it.
            if thread.issue.is_closed() {
                super::write::remove_label(&thread, super::list::RUNNING)?;
            }
        }
        claim.holder = None;
        Ok(())
    })
    .map(drop)
}
