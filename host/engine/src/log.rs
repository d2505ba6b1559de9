//! The output of all that ran for an issue, with secrets masked.

use std::io::Write;
use std::path::Path;
use std::sync::Mutex;

use crate::Result;
use crate::secrets::Mask;

/// One worker appends this much at most, so that a runaway agent cannot fill the disk.
const MAX_BYTES: usize = 256 << 20;

pub(crate) struct Log {
    pub mask: Mask,
    file: Mutex<(fs_err::File, usize)>,
}

impl Log {
    pub fn open(path: &Path, mask: Mask) -> Result<Self> {
        if let Some(folder) = path.parent() {
            fs_err::create_dir_all(folder)?;
        }
        let file = fs_err::OpenOptions::new().create(true).append(true).open(path)?;
        Ok(Self { mask, file: Mutex::new((file, 0)) })
    }

    /// Starts a part of the log.
    pub fn heading(&self, text: &str) {
        self.line(&format!("==> {:.0} {text}", jiff::Timestamp::now()));
    }

    /// Appends a line. A log that cannot be written does not stop the work.
    pub fn line(&self, text: &str) {
        let (file, written) =
            &mut *self.file.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        if *written > MAX_BYTES {
            return;
        }
        let mut line = self.mask.apply(text) + "\n";
        *written += line.len();
        if *written > MAX_BYTES {
            line = format!("[the log is cut here, at {MAX_BYTES} bytes]\n");
        }
        let _ = file.write_all(line.as_bytes());
    }
}
