use towpath_engine::Result;
use towpath_engine::ops::SetupPlan;

use crate::text::paragraphs;
use crate::ui::Ui;

pub fn cmd_setup(ui: &Ui) -> Result<()> {
    let project = super::any_project()?;
    let plan = SetupPlan::make(project, |question| ui.ask(question))?;
    let changes = [
        plan.files.clone(),
        if plan.labels.is_empty() { Vec::new() } else { vec!["the labels".into()] },
    ]
    .concat();
    if !changes.is_empty() {
        let proposal = paragraphs([findings(&plan, |_| true), plan.diff.clone()]);
        ui.confirm(&proposal, &format!("Write {}?", changes.join(" and ")))?;
        plan.apply(project)?;
    }
    ui.show(&plan, |plan| {
        let written = match changes.as_slice() {
            [] => paragraphs(["There is nothing to write.".into(), findings(plan, |severity| severity == "note")]),
            files => format!("Wrote {}.", files.join(" and ")),
        };
        let next = if plan.findings.iter().any(|finding| finding.severity == "error") {
            "Next: deal with each error in .red/config.yaml, then check with `towpath run --dry-run`."
        } else {
            "Next: `towpath issue add TITLE`, then `towpath run`."
        };
        paragraphs([written, findings(plan, |severity| severity != "note"), next.into()])
    })
}

fn findings(plan: &SetupPlan, is_shown: impl Fn(&str) -> bool) -> String {
    let lines = plan.findings.iter().filter(|finding| is_shown(finding.severity)).map(|finding| {
        match finding.severity {
            "note" => format!("- {}", finding.summary),
            severity => format!("{severity}: {}", finding.summary),
        }
    });
    lines.collect::<Vec<_>>().join("\n")
}
