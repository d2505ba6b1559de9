//! Sees the steps of a run, and may veto some. The contract is in `.towpath/wit/deps/lifecycle.wit`.

use towpath_sdk::lifecycle::{Answer, Lifecycle, Moment, Point, Step};
use towpath_sdk::{Result, settings};

struct Plugin;

impl Lifecycle for Plugin {
    fn points() -> Result<Vec<Point>> {
        Ok(vec![Point::PreMerge])
    }

    fn see(moment: Moment) -> Result<Answer> {
        let limit: usize = settings::get("my-plugin.max_lines")?;
        Ok(match moment.step {
            Step::PreMerge(change) if change.diff.lines().count() > limit => {
                Answer::veto(format!("its diff is over {limit} lines"))
            }
            _ => Answer::go_on(),
        })
    }
}

towpath_sdk::export_lifecycle!(Plugin);
