use crate::contract::generated::towpath::random::random::Host;
use crate::instance::State;

impl Host for State {
    fn number(&mut self) -> u64 {
        getrandom::u64().expect("the system has a generator")
    }
}
