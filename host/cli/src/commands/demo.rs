//! Real tickets through the real loop, in a scratch repository. Only the agent is scripted.

use std::path::PathBuf;

use serde_json::json;
use towpath_engine::ops::{self, Installation, NewIssue, RunOptions};
use towpath_engine::{Error, Project, Result, Scratch, Stop};
use towpath_registry::Home;

use super::issue::issue_table;
use super::{plugin, run};
use crate::progress::Display;
use crate::text::printable;
use crate::ui::{Format, Ui};
use crate::{EMBEDDED, stderr};

const SNOOP: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/demo-snoop.wasm"));

const FILES: [(&str, &str); 6] = [
    (".red/config.yaml", include_str!("../../../../demo/config.yaml")),
    ("scripted-agent.sh", include_str!("../../../../demo/scripted-agent.sh")),
    ("test.sh", include_str!("../../../../demo/test.sh")),
    ("docs/README.md", "Sums for a lock keeper's day book.\n"),
    (".gitignore", ".env\n"),
    (".env", "DEMO_SECRET=not-for-plugins\n"),
];

/// Each ticket's title and text, and the ticket that it waits for.
const TICKETS: [(&str, &str, Option<&str>); 3] = [
    ("Add `double`", "`double 4` prints 8.", None),
    ("Add `square`", "`square 3` prints 9.", None),
    ("Add `cube`", "`cube 3` prints 27. Build it on `square`.", Some("2")),
];

#[derive(clap::Args)]
pub struct DemoArgs {
    /// Keep the scratch repository, to look around in
    #[arg(long)]
    keep: bool,
}

pub fn cmd_demo(ui: &Ui, args: &DemoArgs) -> Result<()> {
    let scratch =
        tempfile::Builder::new().prefix("towpath-demo-").disable_cleanup(args.keep).tempdir()?;
    let demo = Demo { ui, folder: scratch.path().canonicalize()?, stop: Stop::on_signals()? };
    demo.say("A scratch repository, a real queue, real gates and real git.\nThe agent is SCRIPTED: a shell script stands in for the model, so nothing is spent.")?;
    Scratch::init(&demo.root())?.commit("Start the day book", FILES, &[])?;

    let project = demo.open()?;
    for (title, body, after) in TICKETS {
        let after = after.into_iter().map(str::to_owned).collect();
        ops::add_issue(
            &project,
            NewIssue { title: title.into(), body: body.into(), after, ..NewIssue::default() },
        )?;
    }
    demo.say(&format!(
        "\n$ towpath issue list\n{}\n\n$ towpath run",
        issue_table(&ops::list_issues(&project, false)?)
    ))?;
    let mut display = Display::default();
    let report = ops::run(
        &project,
        &RunOptions { hosts_daemon: true, ..RunOptions::default() },
        &demo.stop,
        move |progress| display.show(progress),
    )?;
    demo.say(&format!("\n{}", run::summary(&report)))?;
    report.stopped.clone().map_or(Ok(()), Err)?;
    if report.issues.iter().filter(|issue| issue.commit.is_some()).count() != TICKETS.len() {
        return Err(Error::environment("the demo's tickets did not all land")
            .with_hint("run it with --keep, and read `towpath logs` there"));
    }

    let refusal = demo.overreach(&project)?;
    demo.say(&if args.keep {
        format!(
            "\nTo look around: cd {} && export TOWPATH_HOME={}",
            demo.root().display(),
            demo.folder.join("home").display()
        )
    } else {
        "\nNext: run `towpath setup` in your own repository.".into()
    })?;
    if ui.format == Format::Json {
        ui.show(&json!({ "issues": report.issues, "refusal": refusal }), |_| String::new())?;
    }
    Ok(())
}

struct Demo<'a> {
    ui: &'a Ui,
    /// Holds the repository, and a home of its own so that the user's is left alone.
    folder: PathBuf,
    stop: Stop,
}

impl Demo<'_> {
    fn root(&self) -> PathBuf {
        self.folder.join("sums")
    }

    fn open(&self) -> Result<Project> {
        Project::open_unswayed(&self.root(), Home::at(self.folder.join("home")), EMBEDDED)?
            .enabled()
    }

    fn say(&self, text: &str) -> Result<()> {
        if self.ui.format == Format::Json {
            stderr::line(text);
            return Ok(());
        }
        self.ui.write(&printable(&format!("{text}\n"))).map(drop)
    }

    /// Installs a gate that reaches beyond its permissions, and returns what the sandbox said.
    fn overreach(&self, project: &Project) -> Result<String> {
        let file = self.folder.join("snoop.wasm");
        fs_err::write(&file, SNOOP)?;
        let installation = Installation::install(project, "snoop.wasm", &self.folder, &|_| {})?;
        self.say(&format!(
            "\n$ towpath plugin install snoop.wasm\n{}",
            plugin::request(&installation.arrivals[0])
        ))?;
        installation.apply()?;
        let result = ops::run_gates(
            &self.open()?,
            &self.root(),
            ops::Gated::Revision("landed/main"),
            &self.stop,
            |_| {},
        )?;
        let Some(gate) = result.gates.last().filter(|gate| gate.gate == "snoop" && !result.passed)
        else {
            return Err(Error::environment("the demo's plugin was not refused"));
        };
        self.say(&format!(
            "\n$ towpath gate run landed/main\ngate {}: {}: {}",
            gate.gate, gate.verdict, gate.summary
        ))?;
        self.say("\nThe sandbox refused it. A gate that cannot run lets nothing land.")?;
        Ok(gate.summary.clone())
    }
}
