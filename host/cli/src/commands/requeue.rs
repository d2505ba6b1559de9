use towpath_engine::{Result, ops};

use super::issue::standing;
use crate::ui::Ui;

#[derive(clap::Args)]
pub struct RequeueArgs {
    /// The issues
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// What to tell the agent. Without it, work that was finished is gated before any agent runs
    #[arg(long, short = 'm', value_name = "TEXT")]
    guidance: Option<String>,
    /// Start again from the trunk. The work so far stays in refs/towpath/
    #[arg(long)]
    fresh: bool,
}

pub fn cmd_requeue(ui: &Ui, args: &RequeueArgs) -> Result<()> {
    let rows = ops::requeue(super::project()?, &args.ids, args.guidance.as_deref(), args.fresh)?;
    ui.show(&rows, |rows| {
        rows.iter().map(|row| format!("Requeued {}", standing(row))).collect::<Vec<_>>().join("\n")
    })
}
