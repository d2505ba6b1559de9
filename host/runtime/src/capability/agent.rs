use crate::contract::agent::{Answer, Host, Question, Roster};
use crate::contract::errors::{Error, ErrorKind};
use crate::instance::State;

const MAX_QUESTIONS: usize = 16;

/// What the `agent` capability hands its calls to.
pub trait Agents: Send + Sync {
    /// Who can be asked.
    fn runners(&self) -> Result<Roster, Error>;

    /// Has each question answered, all at once.
    fn ask(&self, questions: Vec<Question>) -> Result<Vec<Answer>, Error>;
}

impl State {
    fn agents(&self) -> Result<&dyn Agents, Error> {
        self.agents
            .as_deref()
            .ok_or_else(|| self.deny("ask an agent in this call, which is no review"))
    }
}

impl Host for State {
    fn runners(&mut self) -> Result<Roster, Error> {
        self.agents()?.runners()
    }

    fn ask(&mut self, questions: Vec<Question>) -> Result<Vec<Answer>, Error> {
        if questions.len() > MAX_QUESTIONS || questions.iter().any(|own| own.runners.is_empty()) {
            let message =
                format!("it may ask {MAX_QUESTIONS} questions at once, each of some runner");
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        self.agents()?.ask(questions)
    }
}
