//! Measures the memory of a command.

use std::collections::HashSet;
use std::process::{Command, Stdio};
use std::time::Duration;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// The most that it and all that it starts, a daemon too, have resident at once. Shared pages count once for each process.
pub fn peak_megabytes(mut command: Command) -> f64 {
    towpath_supervisor::adopt_orphans();
    let (mut system, mut peak) = (System::new().unwrap(), 0);
    system.refresh_processes(ProcessesToUpdate::All, true);
    let earlier: HashSet<Pid> = system.processes().keys().copied().collect();
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while child.try_wait().unwrap().is_none() {
        system.refresh_processes_specifics(
            ProcessesToUpdate::All,
            true,
            ProcessRefreshKind::nothing().with_memory().without_tasks(),
        );
        let parent = |process: &sysinfo::Process| system.process(process.parent()?);
        let is_ours = |process: &&sysinfo::Process| {
            std::iter::successors(Some(*process), |process| parent(process))
                .take_while(|ancestor| !earlier.contains(&ancestor.pid()))
                .any(|ancestor| ancestor.parent() == Some(Pid::from_u32(std::process::id())))
        };
        // Between fork and exec, a child shows its parent's memory as its own.
        let is_forking = |process: &&sysinfo::Process| {
            parent(process)
                .is_some_and(|parent| parent.virtual_memory() == process.virtual_memory())
        };
        peak = peak.max(
            system
                .processes()
                .values()
                .filter(is_ours)
                .filter(|process| !is_forking(process))
                .map(sysinfo::Process::memory)
                .sum(),
        );
        std::thread::sleep(Duration::from_millis(2));
    }
    assert!(child.wait().unwrap().success());
    peak as f64 / 1e6
}
