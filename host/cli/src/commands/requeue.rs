use towpath_engine::{Result, ops};

use super::issue::standing;
use crate::ui::Ui;

#[derive(clap::Args)]
pub struct RequeueArgs {
    /// The issue
    id: String,
    /// What to tell the agent. Without it, work that was finished is only gated again
    guidance: Option<String>,
    /// Start again from the trunk. The work so far stays in refs/towpath/
    #[arg(long)]
    fresh: bool,
}

pub fn cmd_requeue(ui: &Ui, args: RequeueArgs) -> Result<()> {
    let row = ops::requeue(&super::project()?, &args.id, args.guidance, args.fresh)?;
    ui.show(&row, |row| format!("Requeued {}", standing(row)))
}
