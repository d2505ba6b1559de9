use towpath_engine::Result;
use towpath_engine::ops::{self, Need};

use super::issue::standing;
use crate::text::paragraphs;
use crate::ui::Ui;

#[derive(clap::Args)]
pub struct InboxArgs {
    #[command(subcommand)]
    command: Option<InboxCommand>,
}

#[derive(clap::Subcommand)]
enum InboxCommand {
    /// List all that waits for a person, most blocking first. `towpath inbox` does the same
    List,
    /// Answer an issue's question, so that the next run carries on with the answer
    Answer {
        /// The issue
        id: String,
        /// The number of a choice, or your own words
        answer: String,
    },
}

pub fn cmd_inbox(ui: &Ui, args: InboxArgs) -> Result<()> {
    let project = super::project()?;
    match args.command {
        Some(InboxCommand::Answer { id, answer }) => ui
            .show(&ops::answer(project, &id, &answer)?, |row| {
                format!("Answered {}", standing(row))
            }),
        _ => ui.show(&ops::inbox(project)?, |needs| match needs.as_slice() {
            [] => "Nothing waits for you.".into(),
            needs => paragraphs(needs.iter().map(readable)),
        }),
    }
}

fn readable(Need { id, title, need, blocks, summary, choices, next }: &Need) -> String {
    let blocks = if *blocks == 0 { String::new() } else { format!(", blocks {blocks}") };
    let choices =
        choices.iter().zip(1..).map(|(choice, number)| format!("\n    {number}. {choice}"));
    let rest: String = choices.chain(next.iter().map(|next| format!("\n  next: {next}"))).collect();
    format!("#{id} {title} ({need}{blocks})\n  {summary}{rest}")
}
