//! Tickets' file names, and the moves between them.
//!
//! A move is a link and then a removal, so it never replaces a file. If it is cut short the ticket
//! has two names: the later state counts, and repeating the move completes it.

use std::collections::BTreeMap;
use std::fmt;

use towpath_sdk::issues::IssueState;
use towpath_sdk::tracker::Problem;
use towpath_sdk::{Error, ErrorKind, Result, files, log, settings};

use crate::ticket::Ticket;

const FOLDER: &str = ".red/tickets";

/// Latest state first.
const SUFFIXES: [(IssueState, &str); 3] =
    [(IssueState::Closed, ".done.md"), (IssueState::Claimed, ".wip.md"), (IssueState::Open, ".md")];

/// Room for what we append, so that our own comments never push a ticket over the limit.
const APPENDED_BYTES: u64 = 1 << 20;

/// A file name without its suffix.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TicketId(String);

/// A ticket seen in the folder.
pub struct Found {
    pub id: TicketId,
    pub state: IssueState,
}

impl Found {
    /// Reads the ticket, following it if it has moved since it was seen.
    pub fn read(&self) -> Result<(Ticket, IssueState)> {
        match self.id.read_in(self.state)? {
            Some(ticket) => Ok((ticket, self.state)),
            None => self.id.read(),
        }
    }
}

pub fn size_limit() -> Result<u64> {
    settings::get("dev.limits.issue_bytes")
}

/// Every ticket in the folder, and the names that look like tickets but cannot be used.
pub fn survey() -> Result<(Vec<Found>, Vec<Problem>)> {
    let mut states = BTreeMap::<TicketId, Vec<IssueState>>::new();
    let mut problems = Vec::new();
    for name in unless(ErrorKind::NotFound, files::names(FOLDER))?.unwrap_or_default() {
        let lower = name.to_ascii_lowercase();
        let Some((state, suffix)) = SUFFIXES.iter().find(|(_, suffix)| lower.ends_with(suffix))
        else {
            continue;
        };
        if name.starts_with('.') || lower == "readme.md" {
            continue;
        }
        let id = name[..name.len() - suffix.len()].to_owned();
        if name.ends_with(suffix) {
            states.entry(TicketId(id)).or_default().push(*state);
        } else {
            let message = format!("{FOLDER}/{name}: rename it to end in `{suffix}`, in lower case");
            problems.push(Problem { id, message });
        }
    }
    let mut found = Vec::new();
    for (id, mut states) in states {
        states.sort_by_key(|state| std::cmp::Reverse(*state as u8));
        if states.len() > 1
            && states[0] == IssueState::Closed
            && !id.is_one_text(&states).unwrap_or(true)
        {
            let (stray, taken) = (id.path(states[1]), id.path(states[0]));
            let message = format!("{stray}: its id belongs to {taken}; rename one of them");
            problems.push(Problem { id: id.to_string(), message });
        }
        found.push(Found { id, state: states[0] });
    }
    Ok((found, problems))
}

/// Stores a new ticket under the number after all that are in the folder or `used`.
pub fn create(text: &[u8], wanted: Option<TicketId>, used: Vec<String>) -> Result<TicketId> {
    unless(ErrorKind::Exists, files::create(&format!("{FOLDER}/.gitignore"), b"*\n"))?;
    if let Some(id) = wanted {
        return files::create(&id.path(IssueState::Open), text).map(|()| id);
    }
    let ids = survey()?.0.into_iter().map(|found| found.id.0).chain(used);
    let numbers = ids.filter_map(|id| id.parse::<u32>().ok());
    let mut number = numbers.max().map_or(0, u64::from);
    loop {
        number += 1;
        let id = TicketId(number.to_string());
        if unless(ErrorKind::Exists, files::create(&id.path(IssueState::Open), text))?.is_some() {
            return Ok(id);
        }
    }
}

impl TicketId {
    pub fn parse(id: &str) -> Result<Self> {
        let names_a_state = id.ends_with(".wip") || id.ends_with(".done");
        if id.is_empty() || id.starts_with('.') || id.contains(['/', '\0']) || names_a_state {
            return Err(no_such_ticket(id));
        }
        Ok(Self(id.to_owned()))
    }

    pub fn path(&self, state: IssueState) -> String {
        let (_, suffix) = SUFFIXES[2 - state as usize];
        format!("{FOLDER}/{self}{suffix}")
    }

    fn claim_path(&self) -> String {
        format!("{FOLDER}/.{self}.claim")
    }

    pub fn read(&self) -> Result<(Ticket, IssueState)> {
        // A ticket that moves on while we look is behind us on the first pass.
        for (state, _) in SUFFIXES.iter().chain(&SUFFIXES) {
            if let Some(ticket) = self.read_in(*state)? {
                return Ok((ticket, *state));
            }
        }
        Err(no_such_ticket(&self.0))
    }

    fn read_in(&self, state: IssueState) -> Result<Option<Ticket>> {
        let Some(bytes) = self.bytes(state)? else {
            return Ok(None);
        };
        let path = self.path(state);
        let ticket =
            Ticket::parse(bytes).map_err(|flaw| Error::invalid(format!("{path}{flaw}")))?;
        if ticket.authored_bytes() as u64 > size_limit()? {
            return Err(self.too_large(state)?);
        }
        Ok(Some(ticket))
    }

    fn bytes(&self, state: IssueState) -> Result<Option<Vec<u8>>> {
        match files::read(&self.path(state), size_limit()?.saturating_add(APPENDED_BYTES)) {
            Err(error) if error.kind == ErrorKind::Invalid => Err(self.too_large(state)?),
            read => unless(ErrorKind::NotFound, read),
        }
    }

    fn too_large(&self, state: IssueState) -> Result<Error> {
        let (path, limit) = (self.path(state), size_limit()?);
        Ok(Error::invalid(format!(
            "{path}: larger than {limit} bytes (`plugins.dev.limits.issue_bytes`)"
        )))
    }

    /// Whether the names hold one text, as they do in the middle of a move.
    fn is_one_text(&self, states: &[IssueState]) -> Result<bool> {
        let texts = states.iter().map(|state| self.bytes(*state)).collect::<Result<Vec<_>>>()?;
        let mut texts = texts.into_iter().flatten();
        Ok(texts.next().is_none_or(|first| texts.all(|text| text == first)))
    }

    fn exists(&self, state: IssueState) -> Result<bool> {
        match files::read(&self.path(state), 0) {
            Err(error) if error.kind == ErrorKind::Invalid => Ok(true),
            read => Ok(unless(ErrorKind::NotFound, read)?.is_some()),
        }
    }

    fn holder(&self) -> Result<Option<Vec<u8>>> {
        unless(ErrorKind::NotFound, files::read(&self.claim_path(), 1024))
    }

    /// Whether `token` holds the claim. If so, takes in what an editor has saved under the old name.
    pub fn renew(&self, token: &str) -> Result<bool> {
        let is_held = self.holder()?.is_some_and(|holder| holder == token.as_bytes())
            && self.exists(IssueState::Claimed)?;
        if is_held && !self.is_one_text(&[IssueState::Open, IssueState::Claimed]).unwrap_or(true) {
            let (saved, claimed) = (self.path(IssueState::Open), self.path(IssueState::Claimed));
            let old = format!("{FOLDER}/.{self}.replaced");
            files::write(&old, &self.bytes(IssueState::Claimed)?.unwrap_or_default())?;
            files::rename(&saved, &claimed)?;
            log::write(
                log::Level::Warn,
                &format!("{saved} now replaces {claimed}, whose text is in {old}"),
            );
        }
        Ok(is_held)
    }

    /// The link to `.wip.md` picks the winner. The claim file, written first, lets that winner
    /// recognise its own claim after a crash.
    pub fn claim(&self, token: &str) -> Result<bool> {
        if self.holder()?.is_none_or(|holder| holder != token.as_bytes()) {
            if self.exists(IssueState::Claimed)? || self.exists(IssueState::Closed)? {
                return Ok(false);
            }
            let created = files::create(&self.claim_path(), token.as_bytes());
            if unless(ErrorKind::Exists, created)?.is_none() {
                return Ok(false);
            }
        }
        self.advance(IssueState::Open, IssueState::Claimed)?;
        let won = self.exists(IssueState::Claimed)?;
        if !won {
            self.drop_claim()?;
        }
        Ok(won)
    }

    pub fn release(&self, token: Option<&str>) -> Result<()> {
        if token.is_some() && self.holder()?.as_deref() != token.map(str::as_bytes) {
            return Ok(());
        }
        self.advance(IssueState::Claimed, IssueState::Open)?;
        self.drop_claim()
    }

    pub fn close(&self) -> Result<()> {
        if self.exists(IssueState::Claimed)? {
            self.advance(IssueState::Claimed, IssueState::Closed)?;
        } else if !self.exists(IssueState::Closed)? {
            if !self.exists(IssueState::Open)? {
                self.drop_claim()?;
                return Err(no_such_ticket(&self.0));
            }
            self.advance(IssueState::Open, IssueState::Closed)?;
        }
        self.drop_claim()
    }

    fn drop_claim(&self) -> Result<()> {
        unless(ErrorKind::NotFound, files::remove(&self.claim_path())).map(drop)
    }

    /// Moves the ticket, if it is in `from`. A different text under the new name, as an editor
    /// leaves when it saves a file that has since moved, is set aside and never overwritten.
    fn advance(&self, from: IssueState, to: IssueState) -> Result<()> {
        let (old, new) = (self.path(from), self.path(to));
        match files::link(&old, &new) {
            Ok(()) => {}
            Err(error) if error.kind == ErrorKind::NotFound => return Ok(()),
            Err(error) if error.kind != ErrorKind::Exists => return Err(error),
            Err(_) if self.is_one_text(&[from, to]).unwrap_or(false) => {}
            // While a ticket is claimed, the `.wip.md` is the ticket.
            Err(_) if to == IssueState::Claimed => return set_aside(&old),
            Err(_) => {
                set_aside(&new)?;
                files::link(&old, &new)?;
            }
        }
        unless(ErrorKind::NotFound, files::remove(&old)).map(drop)
    }
}

impl fmt::Display for TicketId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

fn set_aside(path: &str) -> Result<()> {
    let mut copy = 1;
    while unless(ErrorKind::Exists, files::link(path, &format!("{path}.saved-{copy}")))?.is_none() {
        copy += 1;
    }
    let message =
        format!("{path} was saved while the ticket was claimed; it is now {path}.saved-{copy}");
    log::write(log::Level::Warn, &message);
    files::remove(path)
}

fn no_such_ticket(id: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("there is no ticket `{id}` in {FOLDER}"))
        .with_hint("list the tickets with `towpath issue list --all`")
}

/// Turns one expected kind of error into `None`.
fn unless<T>(expected: ErrorKind, result: Result<T>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind == expected => Ok(None),
        Err(error) => Err(error),
    }
}
