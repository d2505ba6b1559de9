//! The tracker, on any [`Api`].

mod lease;
mod list;
mod write;

use std::marker::PhantomData;

use towpath_sdk::issues::{Amendment, Issue, IssueState, Label, Memo};
use towpath_sdk::tracker::{Draft, Lease, Page, Tracker};
use towpath_sdk::{Error, Result, settings};

use crate::claim::{Claim, Terms};
use crate::marker::Markers;
use crate::thread::{Thread, number};
use crate::visible::visible;
use crate::{Api, remarks, trust};

pub struct Issues<A>(PhantomData<A>);

impl<A: Api> Tracker for Issues<A> {
    fn is_shared() -> bool {
        true
    }

    fn missing_labels(mut labels: Vec<Label>, create: bool) -> Result<Vec<String>> {
        let existing = A::labels()?;
        labels.retain(|label| !existing.iter().any(|old| old.is(&label.name)));
        for label in labels.iter().filter(|_| create) {
            A::create_label(label)?;
        }
        Ok(labels.into_iter().map(|label| label.name).collect())
    }

    fn list_issues(include_closed: bool, cursor: Option<String>) -> Result<Page> {
        list::page::<A>(include_closed, cursor)
    }

    fn read(id: String) -> Result<Issue> {
        let thread = Thread::<A>::read(number(&id)?)?;
        let limit: usize = settings::get("dev.limits.issue_bytes")?;
        if thread.own_text().len() > limit {
            return Err(Error::invalid(format!("issue {id} is larger than {limit} bytes"))
                .with_hint("shorten it, or raise `plugins.dev.limits.issue_bytes`"));
        }
        // A label that we add is written to the claim first, so this order cannot take it for a person's.
        thread.events()?;
        let claim = Claim::read(thread.issue.number)?;
        let mut summary = list::summary::<A>(&thread.issue, &claim, thread.now)?;
        summary.withheld = trust::judge(&thread, &claim.trust)?.1.or(summary.withheld);
        if summary.state == IssueState::Open
            && Markers::of(&thread, &Terms::configured()?)?.has_rival()
        {
            summary.state = IssueState::Claimed;
        }
        Ok(Issue { summary, body: visible(&thread.own_text()), comments: thread.comments()? })
    }

    fn create(draft: Draft, _used: Vec<String>) -> Result<String> {
        write::create::<A>(&draft)
    }

    fn claim(id: String, token: String) -> Result<Option<Lease>> {
        lease::claim::<A>(number(&id)?, &token)
    }

    fn renew(id: String, token: String, memo: Option<Memo>) -> Result<Option<Lease>> {
        lease::renew::<A>(number(&id)?, &token, memo.as_ref())
    }

    fn release(id: String, token: Option<String>, memo: Option<Memo>) -> Result<()> {
        lease::release::<A>(number(&id)?, token.as_deref(), memo.as_ref())
    }

    fn amend(id: String, key: String, amendment: Amendment) -> Result<()> {
        write::amend(&Thread::<A>::read(number(&id)?)?, &key, &amendment)
    }

    fn acknowledge(_id: String, comment: String) -> Result<()> {
        remarks::acknowledge::<A>(&comment)
    }

    fn close(id: String, is_closed: bool) -> Result<()> {
        let number = number(&id)?;
        if is_closed { Claim::delete(number) } else { write::close::<A>(number) }
    }
}
