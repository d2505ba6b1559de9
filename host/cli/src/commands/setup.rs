use std::process::ExitCode;

use towpath_engine::ops::{Asking, Finding, SetupPlan};
use towpath_engine::{Error, Result, Stop};

use crate::text::paragraphs;
use crate::ui::{Format, Ui};

#[derive(clap::Args)]
pub struct SetupArgs {
    /// Give this agent host the guard, the skills, MCP and the status line; may be repeated
    #[arg(long = "host", value_name = "HOST", value_delimiter = ',')]
    hosts: Vec<String>,
    /// Write a workflow that runs towpath on GitHub Actions [default: the release that this is]
    #[arg(long, value_name = "OWNER/REPO@REF", num_args = 0..=1, conflicts_with = "uninstall")]
    actions: Option<Option<String>>,
    /// Show the diff, as if each question were answered yes, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Take out exactly what towpath added to those hosts' files, or to every host's
    #[arg(long)]
    uninstall: bool,
    /// Replace skills that you have edited
    #[arg(long, conflicts_with = "uninstall")]
    overwrite: bool,
    /// Do not run the gates on the trunk
    #[arg(long)]
    no_proof: bool,
}

struct User<'a>(&'a Ui, &'a SetupArgs);

impl Asking for User<'_> {
    fn agrees(&self, question: &str) -> Result<bool> {
        Ok(self.1.dry_run || self.0.ask(question)?)
    }

    /// `--yes` is not enough to lose an edit.
    fn overwrites(&self) -> bool {
        self.1.overwrite
    }
}

pub fn cmd_setup(ui: &Ui, args: &SetupArgs) -> Result<ExitCode> {
    let (project, user) = (super::any_project()?, User(ui, args));
    let mut plan = match args.uninstall {
        true => SetupPlan::uninstall(project, &args.hosts, &user)?,
        false => SetupPlan::make(project, &args.hosts, &settings(args)?, &user)?,
    };
    for file in plan.left_alone.iter().filter(|_| args.actions.is_some()) {
        tracing::warn!(
            "{file} is there already, and is yours: edit it, or delete it and run this again"
        );
    }
    let changes = changes(&plan);
    if args.dry_run {
        plan.diff = plan.whole_diff();
        let text = paragraphs([
            findings(&plan.findings),
            plan.diff.clone(),
            "Nothing was written.".into(),
        ]);
        match ui.format {
            Format::Json => ui.show(&plan, |_| String::new())?,
            _ => _ = ui.write(&crate::text::printable(&(text + "\n")))?,
        }
        return Ok(status(&plan.findings));
    } else if !changes.is_empty() {
        ui.confirm(
            &paragraphs([findings(&plan.findings), plan.diff.clone()]),
            &format!("Change {changes}?"),
        )?;
        plan.apply(project)?;
    }
    // Adding a host changes nothing that the gates depend on.
    let is_adoption = args.hosts.is_empty() || plan.changes_config();
    if is_adoption && !args.no_proof && !args.uninstall {
        plan.prove(project, &Stop::on_signals()?, |gate| {
            crate::stderr::line(&format!("gate {gate}, on the untouched trunk"))
        })?;
    }
    ui.show(&plan, |plan| {
        let told: Vec<Finding> = plan
            .findings
            .iter()
            .filter(|own| changes.is_empty() || own.severity != "note")
            .cloned()
            .collect();
        let written = if changes.is_empty() {
            "There is nothing to change.".into()
        } else {
            format!("Changed {changes}.")
        };
        let proof = plan
            .proof
            .as_ref()
            .filter(|proof| proof.passed)
            .map(|_| "The gates pass on the untouched trunk, in a fresh workspace.".to_owned());
        paragraphs([written, proof.unwrap_or_default(), findings(&told), next(plan, args)])
    })?;
    if ui.format != Format::Readable && !args.uninstall {
        crate::stderr::line(&next(&plan, args));
    }
    Ok(status(&plan.findings))
}

/// What the flags set, for the setup plugins to act on.
fn settings(args: &SetupArgs) -> Result<Vec<(&'static str, String)>> {
    let Some(named) = args.actions.clone() else { return Ok(Vec::new()) };
    let own = option_env!("TOWPATH_RELEASE_REPOSITORY")
        .map(|name| format!("{name}@v{}", env!("CARGO_PKG_VERSION")));
    let release = named.or(own).ok_or_else(|| {
        Error::usage(
            "this towpath was built from source, so it does not know where its releases are",
        )
        .with_hint("name that repository and a tag: `--actions OWNER/towpath@v1.2.3`")
    })?;
    Ok(vec![("dev.actions.release", release)])
}

fn next(plan: &SetupPlan, args: &SetupArgs) -> String {
    let commit = if plan.files.is_empty() { "" } else { "commit these files; " };
    match plan.hosts.as_slice() {
        _ if plan.findings.iter().any(Finding::is_error) => {
            "Next: deal with each error, and run `towpath setup` again.".into()
        }
        _ if args.uninstall => String::new(),
        [] => format!(
            "Next: {commit}`towpath issue add TITLE`, then `towpath run`. For your own agent's sessions, `towpath setup --host HOST`."
        ),
        hosts => format!(
            "Next: {commit}start {} anew, and ask for the `towpath` skill. Or `towpath issue add TITLE`, then `towpath run`.",
            hosts.join(" or ")
        ),
    }
}

/// The files and labels, with all the skills of a folder as one.
fn changes(plan: &SetupPlan) -> String {
    let mut names: Vec<String> = plan
        .files
        .iter()
        .map(|file| plan.skills_folder_of(file).map_or(file.clone(), |folder| format!("{folder}/")))
        .collect();
    names.dedup();
    names.extend((!plan.labels.is_empty()).then(|| "the labels".into()));
    names.join(", ")
}

fn status(findings: &[Finding]) -> ExitCode {
    ExitCode::from(u8::from(findings.iter().any(Finding::is_error)))
}

fn findings(findings: &[Finding]) -> String {
    findings.iter().map(in_words).collect::<Vec<_>>().join("\n")
}

pub fn in_words(finding: &Finding) -> String {
    let lead =
        if finding.severity == "note" { "-".into() } else { format!("{}:", finding.severity) };
    let fix = finding.hint.as_ref().map(|fix| format!("\n  fix: {fix}"));
    format!("{lead} {}{}", finding.summary, fix.unwrap_or_default())
}
