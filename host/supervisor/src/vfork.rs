//! Starts a program without copying this process.
//!
//! A fork copies the page tables of every loaded plugin, and a ticket takes dozens of commands.
//! `posix_spawn` copies nothing, but cannot set the signal that ends a child when we die, and with
//! `pre_exec` the standard library forks. So this does what `posix_spawn` does, and that too.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::ptr::{null, null_mut};

use rustix::process::Pid;

use crate::confine::linux::Fence;
use crate::spawn::{Spawn, wait};

/// For the child's few calls. `execvpe` also copies the argument pointers there, to run a script
/// that has no `#!`.
const STACK_BYTES: usize = 64 << 10;

/// All that the child needs, made beforehand: it shares our memory, so it must not allocate or lock.
struct Plan {
    program: CString,
    folder: CString,
    argv: Vec<*const c_char>,
    env: Vec<*const c_char>,
    streams: [c_int; 3],
    when_we_die: c_int,
    fence: Option<Fence>,
    umask: Option<libc::mode_t>,
    /// Written by a child that could not start the program.
    errno: c_int,
}

pub(crate) fn execute(program: &Path, spawn: &Spawn<'_>) -> io::Result<Pid> {
    let argv = spawn.argv.iter().map(|word| CString::new(word.as_encoded_bytes()));
    let env = spawn.env.iter().map(|(name, value)| {
        CString::new([name.as_encoded_bytes(), b"=", value.as_encoded_bytes()].concat())
    });
    let argv = argv.collect::<Result<Vec<_>, _>>()?;
    let env = env.collect::<Result<Vec<_>, _>>()?;
    let pointers = |all: &[CString]| all.iter().map(|one| one.as_ptr()).chain([null()]).collect();
    let mut plan = Plan {
        program: CString::new(program.as_os_str().as_encoded_bytes())?,
        folder: CString::new(spawn.folder.as_os_str().as_encoded_bytes())?,
        argv: pointers(&argv),
        env: pointers(&env),
        streams: spawn.streams.each_ref().map(AsRawFd::as_raw_fd),
        when_we_die: spawn.when_we_die.map_or(0, |signal| signal.as_raw()),
        fence: spawn.confinement.map(Fence::new).transpose()?,
        umask: spawn.umask,
        errno: 0,
    };
    let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / size_of::<u128>() + argv.len());
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    // SAFETY: this thread is suspended until the child has called `exec` or ended, so the plan, its
    // strings and the stack outlive the child's use of them. With every signal blocked, none of our
    // handlers runs on that stack.
    let child = unsafe {
        let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        let child = libc::clone(in_child, top.cast(), flags, (&raw mut plan).cast());
        let child = Pid::from_raw(child.max(0)).ok_or_else(io::Error::last_os_error);
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), null_mut());
        child?
    };
    match plan.errno {
        0 => Ok(child),
        errno => wait(child).and(Err(io::Error::from_raw_os_error(errno))),
    }
}

extern "C" fn in_child(plan: *mut c_void) -> c_int {
    // SAFETY: `execute` passes its plan, and does not touch it meanwhile. Only system calls are
    // made. The child has its own copy of the signal handlers, the descriptors and the folder.
    unsafe {
        let plan = &mut *plan.cast::<Plan>();
        for signal in 1..=libc::SIGRTMAX() {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, null(), &mut action);
            // Rust ignores SIGPIPE. Any other that is ignored, as by `nohup`, stays so.
            if signal == libc::SIGPIPE
                || ![libc::SIG_DFL, libc::SIG_IGN].contains(&action.sa_sigaction)
            {
                libc::signal(signal, libc::SIG_DFL);
            }
        }
        if let Some(mask) = plan.umask {
            libc::umask(mask);
        }
        let none: libc::sigset_t = std::mem::zeroed();
        // Rust keeps descriptors 0 to 2 open, so no stream is among those that are replaced.
        if libc::setsid() >= 0
            && plan.fence.as_ref().is_none_or(Fence::apply)
            && libc::prctl(libc::PR_SET_PDEATHSIG, plan.when_we_die as libc::c_ulong) == 0
            && (0..).zip(plan.streams).all(|(number, stream)| libc::dup2(stream, number) >= 0)
            && libc::chdir(plan.folder.as_ptr()) == 0
            && libc::sigprocmask(libc::SIG_SETMASK, &none, null_mut()) == 0
        {
            libc::execvpe(plan.program.as_ptr(), plan.argv.as_ptr(), plan.env.as_ptr());
        }
        plan.errno = *libc::__errno_location();
        libc::_exit(127)
    }
}
