//! Standard output, and questions.

use std::io::{IsTerminal, Write};

use serde::Serialize;
use towpath_engine::{Error, Result};

use crate::stderr;
use crate::text::printable;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Readable,
    Toon,
    Json,
}

pub struct Ui {
    pub format: Format,
    is_agreed: bool,
}

impl Ui {
    pub fn new(wants_json: bool, is_agreed: bool) -> Self {
        let format = match (wants_json, std::io::stdout().is_terminal()) {
            (true, _) => Format::Json,
            (false, true) => Format::Readable,
            (false, false) => Format::Toon,
        };
        Self { format, is_agreed }
    }

    /// Prints a command's result: `readable` on a terminal, else the value itself.
    pub fn show<T: Serialize>(&self, value: &T, readable: impl FnOnce(&T) -> String) -> Result<()> {
        let text = match self.format {
            Format::Readable => printable(&readable(value)),
            Format::Json => serde_json::to_string_pretty(value)?,
            Format::Toon => toon(value)?,
        };
        self.write(&(text + "\n")).map(drop)
    }

    /// Prints text as it is, and returns whether anyone still reads.
    pub fn write(&self, text: &str) -> Result<bool> {
        let mut stdout = std::io::stdout().lock();
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(false),
            written => Ok(written.map(|()| true)?),
        }
    }

    /// Shows `what` and asks `question`. Any answer but yes is an error.
    pub fn confirm(&self, what: &str, question: &str) -> Result<()> {
        stderr::line(what);
        if self.ask(question)? { Ok(()) } else { Err(Error::usage("nothing was changed")) }
    }

    /// Asks a question that may be answered either way. `--yes` says yes.
    pub fn ask(&self, question: &str) -> Result<bool> {
        if self.is_agreed {
            return Ok(true);
        }
        if !std::io::stdin().is_terminal() {
            return Err(Error::usage(format!("there is no terminal to ask on: {question}"))
                .with_hint("pass --yes to agree"));
        }
        write!(std::io::stderr(), "{question} [y/N] ")?;
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer)?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }
}

pub fn toon(value: &impl Serialize) -> Result<String> {
    toon_format::encode_default(value).map_err(|error| Error::environment(error.to_string()))
}
