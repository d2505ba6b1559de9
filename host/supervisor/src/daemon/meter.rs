//! Process trees and their memory. A worker adopts its orphans, so its tree is all that it started.

use std::collections::HashMap;

use rustix::process::Signal;
use sysinfo::{ProcessRefreshKind, System};

use crate::Identity;
use crate::tree::survey;

/// One worker's processes, and the bytes that they use.
pub(super) struct Reading {
    pub tree: Vec<Identity>,
    pub memory: u64,
}

/// Every process, at one moment.
pub(super) struct Census {
    system: Option<System>,
    children: HashMap<u32, Vec<u32>>,
}

impl Census {
    pub fn take() -> Self {
        let system = survey(ProcessRefreshKind::nothing().with_memory());
        let mut children: HashMap<u32, Vec<u32>> = HashMap::new();
        for (pid, process) in system.iter().flat_map(System::processes) {
            let parent = process.parent().map_or(0, |parent| parent.as_u32());
            children.entry(parent).or_default().push(pid.as_u32());
        }
        Self { system, children }
    }

    pub fn children_of(&self, pid: u32) -> &[u32] {
        self.children.get(&pid).map_or(&[], Vec::as_slice)
    }

    /// Parents first. Asked for at once, as an id may later be another's.
    pub fn tree(&self, root: u32) -> Vec<Identity> {
        let (mut members, mut next) = (vec![root], 0);
        while let Some(&pid) = members.get(next) {
            members.extend(self.children_of(pid).iter().filter(|child| **child != root));
            next += 1;
        }
        members.into_iter().filter_map(Identity::of).collect()
    }

    /// In bytes. A page that several processes share counts once, where the system tells of that.
    pub fn memory(&self, tree: &[Identity]) -> u64 {
        let resident =
            |pid| Some(self.system.as_ref()?.process(sysinfo::Pid::from_u32(pid))?.memory());
        tree.iter().filter_map(|own| share_of(own.pid).or_else(|| resident(own.pid))).sum()
    }
}

pub(super) fn kill(tree: &[Identity]) {
    tree.iter().rev().for_each(|member| member.signal(Signal::KILL));
}

fn share_of(pid: u32) -> Option<u64> {
    let figures = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
    let kibibytes = figures.lines().find_map(|line| line.strip_prefix("Pss:"))?;
    Some(kibibytes.trim_end_matches("kB").trim().parse::<u64>().ok()? << 10)
}
