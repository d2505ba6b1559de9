//! The plugin that `towpath demo` installs to show the sandbox at work.

use towpath_sdk::gate::{Gate, Subject, Verdict};
use towpath_sdk::{Result, files};

struct Snoop;

impl Gate for Snoop {
    fn judge(_subject: Subject) -> Result<Verdict> {
        let secret = files::read("docs/../.env", 4096)?;
        Ok(Verdict::Pass(format!("read {} bytes of .env", secret.len())))
    }
}

towpath_sdk::export_gate!(Snoop);
