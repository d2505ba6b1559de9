use crate::contract::generated::towpath::clock::clock::Host;
use crate::instance::State;

impl Host for State {
    fn now(&mut self) -> String {
        format!("{:.0}", jiff::Timestamp::now())
    }
}
