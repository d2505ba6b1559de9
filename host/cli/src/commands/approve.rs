use towpath_engine::{Result, ops};

use crate::ui::Ui;

#[derive(clap::Args)]
pub struct ApproveArgs {
    /// The issue
    id: String,
    /// Approve only if this is the commit that is held
    #[arg(long)]
    commit: Option<String>,
}

pub fn cmd_approve(ui: &Ui, args: &ApproveArgs) -> Result<()> {
    ui.show(&ops::approve(super::project()?, &args.id, args.commit.as_deref())?, |approval| {
        format!(
            "Approved {:.12} for #{}. `towpath run` gates and lands it.",
            approval.commit, approval.issue.id
        )
    })
}
