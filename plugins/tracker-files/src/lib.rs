//! Markdown tickets in `.red/tickets/`, with each one's state in its file name.

mod folder;
mod front_matter;
mod ticket;

use std::cell::RefCell;

use towpath_sdk::issues::{Amendment, Issue, IssueState, Label, Memo};
use towpath_sdk::tracker::{Draft, Lease, Page, Problem, Tracker};
use towpath_sdk::{Error, ErrorKind, Result, clock, files};

use crate::folder::{Found, TicketId};
use crate::ticket::Ticket;

/// Small enough that a page of the largest tickets' summaries fits one call's CPU time.
const PAGE_SIZE: usize = 500;

thread_local! {
    /// The folder's names as they were for a listing's first page.
    static LISTING: RefCell<Vec<Found>> = const { RefCell::new(Vec::new()) };
}

struct Files;

impl Tracker for Files {
    fn is_shared() -> bool {
        false
    }

    fn missing_labels(_: Vec<Label>, _: bool) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn list_issues(include_closed: bool, cursor: Option<String>) -> Result<Page> {
        let mut page = Page { issues: Vec::new(), problems: Vec::new(), next: None };
        let start = match cursor {
            Some(cursor) => cursor.parse().map_err(|_| Error::invalid("unknown cursor"))?,
            None => {
                let (mut found, problems) = folder::survey()?;
                found.retain(|found| include_closed || found.state != IssueState::Closed);
                page.problems = problems;
                LISTING.set(found);
                0
            }
        };
        LISTING.with_borrow(|listing| {
            for found in listing.iter().skip(start).take(PAGE_SIZE) {
                match found.read() {
                    Ok((_, IssueState::Closed)) if !include_closed => {}
                    Ok((ticket, state)) => page.issues.push(ticket.summary(&found.id, state)),
                    // It was removed while we listed.
                    Err(error) if error.kind == ErrorKind::NotFound => {}
                    Err(error) => {
                        page.problems
                            .push(Problem { id: found.id.to_string(), message: error.message });
                    }
                }
            }
            page.next =
                (start + PAGE_SIZE < listing.len()).then(|| (start + PAGE_SIZE).to_string());
        });
        Ok(page)
    }

    fn read(id: String) -> Result<Issue> {
        let id = TicketId::parse(&id)?;
        let (ticket, state) = id.read()?;
        Ok(ticket.issue(&id, state))
    }

    fn create(draft: Draft, used: Vec<String>) -> Result<String> {
        let text = Ticket::compose(&draft);
        let limit = folder::size_limit()?;
        if text.len() as u64 > limit {
            return Err(Error::invalid(format!("the ticket is larger than {limit} bytes"))
                .with_hint("shorten it, or raise `plugins.dev.limits.issue_bytes`"));
        }
        let wanted = draft.id.as_deref().map(TicketId::parse).transpose()?;
        folder::create(text.as_bytes(), wanted, used).map(|id| id.to_string())
    }

    fn claim(id: String, token: String) -> Result<Option<Lease>> {
        TicketId::parse(&id)?.claim(&token).map(Lease::local)
    }

    fn renew(id: String, token: String, _: Option<Memo>) -> Result<Option<Lease>> {
        TicketId::parse(&id)?.renew(&token).map(Lease::local)
    }

    fn release(id: String, token: Option<String>, _: Option<Memo>) -> Result<()> {
        TicketId::parse(&id)?.release(token.as_deref())
    }

    fn amend(id: String, key: String, amendment: Amendment) -> Result<()> {
        let id = TicketId::parse(&id)?;
        let (ticket, state) = id.read()?;
        match ticket.amended(&key, &amendment, &clock::now()) {
            Some(text) => files::write(&id.path(state), text.as_bytes()),
            None => Ok(()),
        }
    }

    /// Every comment on a ticket is towpath's own.
    fn acknowledge(_id: String, _comment: String) -> Result<()> {
        Ok(())
    }

    fn close(id: String, _is_closed: bool) -> Result<()> {
        TicketId::parse(&id)?.close()
    }
}

towpath_sdk::export_tracker!(Files);
