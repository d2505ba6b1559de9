//! Downloads, builds and compilation, as they go.

use std::cell::RefCell;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use towpath_engine::ops::Busy;

use crate::stderr::{self, BARS};
use crate::text::printable;

/// On a terminal, one line that says what is happening. Elsewhere, a line for each download.
#[derive(Default)]
struct Indicator(RefCell<Option<ProgressBar>>);

impl Indicator {
    fn show(&self, busy: Busy<'_>) {
        match busy {
            Busy::Toolchain(line) => stderr::line(line),
            Busy::Building(name) => self.start("{spinner} building {msg} {elapsed}", name, 0),
            Busy::Compiling(name) => self.start("{spinner} compiling {msg} {elapsed}", name, 0),
            Busy::Downloading { what, done: 0, total } => {
                if BARS.is_hidden() {
                    stderr::line(&format!("downloading {what} ({})", indicatif::HumanBytes(total)));
                }
                self.start("downloading {msg} {wide_bar} {bytes}/{total_bytes}", what, total);
            }
            Busy::Downloading { done, .. } => {
                self.0.borrow().iter().for_each(|bar| bar.set_position(done))
            }
        }
    }

    fn clear(&self) {
        if let Some(bar) = self.0.take() {
            bar.finish_and_clear();
            BARS.remove(&bar);
        }
    }

    fn start(&self, template: &str, name: &str, total: u64) {
        self.clear();
        let style = ProgressStyle::with_template(template).expect("the template is well formed");
        let bar = BARS.add(ProgressBar::new(total).with_style(style).with_message(printable(name)));
        bar.enable_steady_tick(Duration::from_millis(100));
        self.0.replace(Some(bar));
    }
}

impl Drop for Indicator {
    fn drop(&mut self) {
        self.clear();
    }
}

/// Runs a slow operation, and clears its progress before anything else is printed.
pub fn watched<T>(operation: impl FnOnce(towpath_engine::ops::Watch<'_>) -> T) -> T {
    let indicator = Indicator::default();
    operation(&|busy| indicator.show(busy))
}
