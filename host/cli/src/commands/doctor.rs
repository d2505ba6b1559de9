use std::path::PathBuf;
use std::process::ExitCode;

use towpath_engine::Result;
use towpath_engine::ops::{self, Checkup};

use super::daemon::{facts, problems};
use crate::text::{fields, paragraphs};
use crate::ui::Ui;

pub fn cmd_doctor(ui: &Ui) -> Result<ExitCode> {
    let checkup = ops::doctor(super::any_project()?)?;
    ui.show(&checkup, in_full)?;
    Ok(ExitCode::from(u8::from(!checkup.problems.is_empty())))
}

fn in_full(checkup: &Checkup) -> String {
    let list = |heading: &str, items: Vec<String>| match items.as_slice() {
        [] => String::new(),
        items => format!("{heading}:\n  {}", items.join("\n  ")),
    };
    let shown =
        |paths: &[PathBuf]| paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>();
    let by = |means: &Option<String>| means.clone().unwrap_or("nothing on this machine".into());
    let own = [
        "the workspace, and its own $TMPDIR",
        "/dev/null, /dev/shm and terminals",
        "for an agent, its runner's folders",
    ];
    let own = own.into_iter().filter(|_| checkup.confined).map(str::to_owned);
    paragraphs([
        fields([
            ("afk.sandbox", checkup.sandbox.clone()),
            ("files can be confined by", by(&checkup.means.files)),
            ("sockets by", by(&checkup.means.sockets)),
            ("signals by", by(&checkup.means.signals)),
        ]),
        list(
            "Agents and gates can write, and reach sockets, only in",
            own.chain(shown(&checkup.writable)).collect(),
        ),
        list("They never write", shown(&checkup.protected)),
        list("They cannot read", shown(&checkup.hidden)),
        list("Not confined", checkup.not_confined.iter().map(ToString::to_string).collect()),
        facts(&checkup.daemon),
        problems(&checkup.problems),
    ])
}
