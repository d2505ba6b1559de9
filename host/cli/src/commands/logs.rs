use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use serde_json::json;
use towpath_engine::{Result, ops};

use crate::text::printable;
use crate::ui::{Format, Ui};

const FOLLOW_EVERY: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct LogsArgs {
    /// The issue [default: the one that ran last]
    id: Option<String>,
    /// Keep printing while the issue runs
    #[arg(long, short, conflicts_with = "json")]
    follow: bool,
    /// Show the prompt of the last round instead
    #[arg(long, conflicts_with = "follow")]
    prompt: bool,
}

/// A log is text, in a pipe too.
pub fn cmd_logs(ui: &Ui, args: &LogsArgs) -> Result<()> {
    let project = super::project()?;
    let logs = ops::logs(project, args.id.as_deref())?;
    let file = if args.prompt { &logs.prompt_file } else { &logs.log_file };
    if ui.format == Format::Json {
        let text = if file.exists() {
            String::from_utf8_lossy(&fs_err::read(file)?).into_owned()
        } else {
            String::new()
        };
        return ui.show(&json!({ "id": logs.id, "journal": logs.journal, "text": text }), |_| {
            String::new()
        });
    }
    if !args.prompt {
        let story: String = logs
            .journal
            .iter()
            .map(|line| format!("{:.0} #{} {}\n", line.at, line.issue, line.text))
            .collect();
        ui.write(&printable(&(story + "\n")))?;
    }
    let mut position = Some(0);
    while let Some(start) = position {
        let goes_on = args.follow && ops::logs(project, Some(&logs.id))?.is_running;
        position = print_from(ui, file, start)?.filter(|_| goes_on);
        std::thread::sleep(position.map_or(Duration::ZERO, |_| FOLLOW_EVERY));
    }
    Ok(())
}

/// Returns where it got to, or nothing if nobody reads any more.
fn print_from(ui: &Ui, path: &Path, start: u64) -> Result<Option<u64>> {
    if !path.exists() {
        return Ok(Some(start));
    }
    let mut reader = BufReader::new(fs_err::File::open(path)?);
    reader.seek(SeekFrom::Start(start))?;
    for line in (&mut reader).split(b'\n') {
        if !ui.write(&printable(&(String::from_utf8_lossy(&line?) + "\n")))? {
            return Ok(None);
        }
    }
    Ok(Some(reader.stream_position()?))
}
