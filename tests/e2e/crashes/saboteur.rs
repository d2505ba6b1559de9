//! Counts a run's outside effects, and brings a schedule's fault about.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::calls::{Call, Kind};
use super::proxy::Proxy;
use super::schedule::{Fault, Schedule, Victim};
use crate::support::process::kill;

/// Long enough for a call that was let go to have had its effect.
const MOMENT: Duration = Duration::from_millis(3);

pub struct Saboteur {
    pub schedule: Schedule,
    /// Holds the checkout, origin and the user's home.
    pub top: PathBuf,
    pub proxy: Option<Arc<Proxy>>,
    pub effects: usize,
    /// Whether the fault has happened. It may have no victim, or the run may end first.
    pub has_struck: bool,
    pub last: Option<(u32, Kind)>,
}

impl Saboteur {
    pub fn see(&mut self, call: Call<'_>) {
        let is_effect = self.is_effect(&call);
        let is_due = is_effect && self.effects == self.schedule.at;
        self.effects += usize::from(is_effect);
        let has_begun = self.effects > self.schedule.at;
        let is_in_origin = || call.link("cwd").starts_with(self.top.join("origin.git"));
        match self.schedule.fault {
            Fault::KillBefore(victim) if is_due => self.has_struck = strike(&self.top, victim),
            Fault::KillAfter(victim) if is_due => {
                // No other call goes ahead meanwhile.
                drop(call);
                std::thread::sleep(MOMENT);
                self.has_struck = strike(&self.top, victim);
            }
            Fault::FullDisk(left @ 1..) if has_begun && self.takes_space(&call) => {
                (self.schedule.fault, self.has_struck) = (Fault::FullDisk(left - 1), true);
                call.fail(libc::ENOSPC);
            }
            Fault::ClockJumps { is_forward } if is_due => {
                fs_err::write(self.top.join(if is_forward { "slept" } else { "set-back" }), "")
                    .unwrap();
                self.has_struck = true;
            }
            Fault::PushFails if has_begun && call.kind == Kind::Name && is_in_origin() => {
                (self.schedule.fault, self.has_struck) = (Fault::None, true);
                call.fail(libc::EIO);
            }
            Fault::PushArrivesUnanswered
                if has_begun
                    && call.kind == Kind::Name
                    && self.top.join("origin.git/refs/heads/main.lock").exists()
                    && is_in_origin() =>
            {
                let server = call.thread();
                drop(call);
                std::thread::sleep(MOMENT);
                kill(&server.to_string());
                // Its owner would see to this.
                let _ = std::fs::remove_file(self.top.join("origin.git/HEAD.lock"));
                (self.schedule.fault, self.has_struck) = (Fault::None, true);
            }
            Fault::ForgeActsAndErrs if is_due => self.on_the_network(Proxy::spoil_next_write),
            Fault::NetworkIsCut(time) if is_due => self.on_the_network(|proxy| proxy.cut_for(time)),
            _ => {}
        }
    }

    fn on_the_network(&mut self, fault: impl FnOnce(&Proxy)) {
        fault(self.proxy.as_ref().expect("there is a forge"));
        self.has_struck = true;
    }

    /// Whether towpath starts a program, names or removes files, commits to the ledger or sends a message; or git names a ref or an object for it.
    fn is_effect(&mut self, call: &Call<'_>) -> bool {
        let is_effect = match call.kind {
            Kind::MakeFolder => false,
            Kind::Name if !is_towpath(&call.link("exe")) => ["project", "origin.git"]
                .iter()
                .any(|own| call.link("cwd").starts_with(self.top.join(own))),
            _ if !is_towpath(&call.link("exe")) => false,
            Kind::Write => {
                let target = call.target().display().to_string();
                target.starts_with("socket:") || (target.ends_with("-wal") && call.is_commit())
            }
            // A folder's files go as one.
            Kind::Remove => self.last != Some((call.thread(), Kind::Remove)),
            Kind::Execute | Kind::Name => true,
        };
        self.last = if is_effect { Some((call.thread(), call.kind)) } else { self.last };
        is_effect
    }

    /// The checkout and towpath's own folder are on the disk. Origin and the test's notes are not.
    fn takes_space(&self, call: &Call<'_>) -> bool {
        let place = match call.kind {
            Kind::Write => call.target(),
            Kind::MakeFolder => call.link("cwd"),
            _ => return false,
        };
        ["project", "towpath"].iter().any(|own| place.starts_with(self.top.join(own)))
    }
}

fn is_towpath(program: &Path) -> bool {
    program == Path::new(env!("CARGO_BIN_EXE_towpath"))
}

/// Returns whether there was such a process.
pub fn strike(top: &Path, victim: Victim) -> bool {
    let is_victim = |pid: &&String| {
        let link = |name| std::fs::read_link(format!("/proc/{pid}/{name}")).unwrap_or_default();
        let line = std::fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        let is = |command| is_towpath(&link("exe")) && line.split('\0').nth(1) == Some(command);
        match victim {
            Victim::Coordinator => is("run"),
            Victim::Workers => is("_worker"),
            Victim::Daemon => is("daemon"),
            // Origin stands for another machine.
            Victim::Machine => !link("cwd").starts_with(top.join("origin.git")),
        }
    };
    processes(top).iter().filter(is_victim).map(|pid| kill(pid)).count() > 0
}

/// All that live and were started in this world. The daemon has its folder for an argument, and the rest have its home.
pub fn processes(top: &Path) -> Vec<String> {
    let marks = [
        ("environ", format!("HOME={}/home", top.display())),
        ("cmdline", format!("{}/towpath/daemon-v1", top.display())),
    ];
    let is_ours = |pid: &String| {
        marks.iter().any(|(file, mark)| {
            let words = std::fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
            words.split(|byte| *byte == 0).any(|word| word == mark.as_bytes())
        })
    };
    let names = std::fs::read_dir("/proc").unwrap().flatten();
    names.filter_map(|entry| entry.file_name().into_string().ok()).filter(is_ours).collect()
}
