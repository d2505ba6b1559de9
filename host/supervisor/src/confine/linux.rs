//! Confinement with Landlock, and with a mount namespace for what an older Landlock leaves open.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use landlock::{
    ABI, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    Scope,
};
use rustix::fs::{Mode, OFlags};
use rustix::thread::CapabilitySet;

use super::cover::Covers;
use super::{Confinement, Means, SYSTEM_SOCKETS, can_start, is_socket, is_within, real_paths};

/// The first versions of Landlock that let a file move between folders, and that know of
/// truncation, of signals and of sockets' paths.
const MOVES: i64 = 2;
const TRUNCATION: i64 = 3;
const SIGNALS: i64 = 6;
const SOCKETS: i64 = 9;

/// What root keeps. With the rest it could read other processes' environments, or a disk's blocks.
const CAPABILITIES: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::NET_BIND_SERVICE)
    .union(CapabilitySet::SETFCAP)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID);

static CAN_COVER: LazyLock<bool> = LazyLock::new(|| {
    can_start(Confinement { hidden: vec![std::env::temp_dir()], ..Confinement::default() })
});

/// A confinement, made ready for a child that must not allocate.
pub(crate) struct Fence {
    ruleset: OwnedFd,
    covers: Covers,
}

impl Fence {
    pub fn new(confinement: &Confinement) -> io::Result<Self> {
        let real = confinement.resolved();
        let ruleset: Option<OwnedFd> = rules(&real).map_err(io::Error::other)?.into();
        // A namespace that is only half allowed would leave the command with no user.
        let has_covers = version() < SOCKETS && (!real.is_best_effort || *CAN_COVER);
        let covered = if has_covers { foreign_sockets(&real) } else { Vec::new() };
        Ok(Self {
            ruleset: ruleset.ok_or_else(|| io::Error::other("this kernel has no Landlock"))?,
            covers: Covers::new(&covered)?,
        })
    }

    /// For the child alone. Makes only system calls, and leaves the cause of a failure in `errno`.
    pub fn apply(&self) -> bool {
        let drop_capabilities = || {
            let mut sets = rustix::thread::capabilities(None)?;
            sets.effective &= CAPABILITIES;
            sets.permitted &= CAPABILITIES;
            sets.inheritable &= CAPABILITIES;
            rustix::thread::set_capabilities(None, sets)
        };
        self.covers.apply()
            && rustix::thread::set_no_new_privs(true).is_ok()
            && drop_capabilities().is_ok()
            // SAFETY: this passes an open descriptor, and changes only the calling thread.
            && unsafe { libc::syscall(libc::SYS_landlock_restrict_self, self.ruleset.as_raw_fd(), 0) } == 0
    }
}

/// Zero or less if there is no Landlock.
fn version() -> i64 {
    const ASK_FOR_VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call reads no memory.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_FOR_VERSION) }
}

pub(super) fn means() -> Means {
    let version = version();
    let since = |first: i64| (version >= first).then(|| format!("Landlock {version}"));
    let by_covering = || CAN_COVER.then(|| "a mount namespace".into());
    Means {
        files: since(MOVES),
        truncation: since(TRUNCATION),
        sockets: since(SOCKETS).or_else(by_covering),
        signals: since(SIGNALS),
    }
}

fn rules(real: &Confinement) -> Result<RulesetCreated, landlock::RulesetError> {
    let all = (AccessFs::from_write(ABI::V9) | AccessFs::ReadFile) & !AccessFs::IoctlDev;
    let mut ruleset = Ruleset::default().handle_access(all)?.scope(Scope::AbstractUnixSocket)?;
    if !real.may_signal {
        ruleset = ruleset.scope(Scope::Signal)?;
    }
    let mut rules = ruleset.create()?;
    let unread: Vec<PathBuf> =
        real.hidden.iter().filter(|path| !is_socket(path)).cloned().collect();
    allow(&mut rules, Path::new("/"), &unread, AccessFs::ReadFile.into())?;
    let connect = BitFlags::from(AccessFs::ResolveUnix);
    let write = all & !(connect | AccessFs::MakeBlock | AccessFs::MakeChar);
    for socket in real_paths(&SYSTEM_SOCKETS) {
        allow(&mut rules, &socket, &[], connect)?;
    }
    let (unwritten, unreached) = (real.barred(false), real.barred(true));
    for path in &real.writable {
        // One walk gives both rights, unless a hidden socket lies within.
        if unreached.iter().any(|own| own.starts_with(path) && !unwritten.contains(own)) {
            allow(&mut rules, path, &unwritten, write)?;
            allow(&mut rules, path, &unreached, connect)?;
        } else {
            allow(&mut rules, path, &unwritten, write | connect)?;
        }
    }
    real.own.iter().try_for_each(|path| allow(&mut rules, path, &[], write | connect))?;
    Ok(rules)
}

/// Landlock can only allow. So a folder that holds an exception is allowed entry by entry, and
/// what is added to it later is not.
fn allow(
    rules: &mut RulesetCreated,
    path: &Path,
    except: &[PathBuf],
    access: BitFlags<AccessFs>,
) -> Result<(), landlock::RulesetError> {
    let within: Vec<PathBuf> = except.iter().filter(|own| own.starts_with(path)).cloned().collect();
    if within.is_empty() {
        // A link is judged by where it leads, so neither it nor what has gone meanwhile needs a rule.
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        if let Ok(file) = rustix::fs::open(path, flags, Mode::empty()) {
            rules.add_rule(PathBeneath::new(file, access))?;
        }
    } else if !within.iter().any(|own| own == path) {
        for entry in std::fs::read_dir(path).into_iter().flatten().flatten() {
            if !entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                allow(rules, &entry.path(), &within, access)?;
            }
        }
    }
    Ok(())
}

/// Each socket that listens now and is not the command's to use, and each hidden folder, where more may come.
fn foreign_sockets(real: &Confinement) -> Vec<PathBuf> {
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let named: Vec<&str> =
        table.lines().filter_map(|line| Some(&line[line.find(" /")? + 1..])).collect();
    let allowed = [real.own.clone(), real.writable.clone(), real_paths(&SYSTEM_SOCKETS)].concat();
    // The table lacks those of other network namespaces, such as one that is mounted into a container.
    let usual = ["/run".into(), format!("/run/user/{}", rustix::process::geteuid().as_raw())];
    let entries =
        usual.iter().filter_map(|folder| std::fs::read_dir(folder).ok()).flatten().flatten();
    let found: Vec<PathBuf> =
        entries.map(|entry| entry.path()).filter(|path| is_socket(path)).collect();
    let mut covered = [real_paths(&named), real_paths(&found)].concat();
    covered.retain(|path| !is_within(path, &allowed) || is_within(path, &real.protected));
    covered.extend(real.hidden.iter().cloned());
    covered.retain(|path| path.is_dir() || is_socket(path));
    covered.sort();
    covered.dedup_by(|inner, outer| inner.starts_with(outer));
    covered
}
