use towpath_engine::{Result, ops};

use crate::text::{cost, duration, table};
use crate::ui::Ui;

pub fn cmd_status(ui: &Ui) -> Result<()> {
    ui.show(&ops::status(super::project()?)?, |issues| {
        if issues.is_empty() {
            return "Nothing has run yet. `towpath issue list` shows the queue.".into();
        }
        let rows = issues.iter().map(|issue| {
            let [id, state, title, step] =
                [&issue.id, &issue.state, &issue.title, &issue.step].map(String::clone);
            [
                id,
                state,
                duration(issue.seconds),
                issue.spent.rounds.to_string(),
                cost(&issue.spent),
                title,
                step,
            ]
        });
        table(["ISSUE", "STATE", "FOR", "ROUNDS", "COST", "TITLE", "STEP"], rows)
    })
}
