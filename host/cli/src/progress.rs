//! A run as it goes: a line for each thing that happens and, on a terminal, one that stays for each worker.

use indicatif::{ProgressBar, ProgressStyle};
use towpath_engine::ops::{Progress, Working};

use crate::stderr::{self, BARS};
use crate::text::{caps, duration, printable};

#[derive(Default)]
pub struct Display {
    bars: Vec<ProgressBar>,
}

impl Display {
    pub fn show(&mut self, progress: Progress) {
        match progress {
            Progress::Started(all) => stderr::line(&format!("caps: {}", caps(&all))),
            Progress::Happened(line) => stderr::line(&format!("#{} {}", line.issue, line.text)),
            Progress::Working(issues) => self.draw(&issues),
        }
    }

    fn draw(&mut self, issues: &[Working]) {
        for bar in self.bars.drain(issues.len().min(self.bars.len())..) {
            bar.finish_and_clear();
            BARS.remove(&bar);
        }
        let style = ProgressStyle::with_template("{spinner} {wide_msg}")
            .expect("the template is well formed");
        self.bars.resize_with(issues.len(), || {
            BARS.add(ProgressBar::new_spinner().with_style(style.clone()))
        });
        for (bar, Working { id, title, step, elapsed }) in self.bars.iter().zip(issues) {
            bar.set_message(printable(&format!(
                "#{id:<4} {:>6}  {step:<28}  {title}",
                duration(elapsed.as_secs())
            )));
            bar.tick();
        }
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.draw(&[]);
    }
}
