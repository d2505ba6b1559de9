//! Covers paths for one child and all that it starts, in a mount namespace of their own.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::io;
use std::path::PathBuf;

/// Made beforehand, as the child must not allocate.
pub(crate) struct Covers {
    /// Each with whether it is a folder.
    paths: Vec<(CString, bool)>,
    /// The user and the group, each as itself.
    maps: [String; 2],
}

impl Covers {
    pub fn new(paths: &[PathBuf]) -> io::Result<Self> {
        let path = |path: &PathBuf| {
            Ok((CString::new(path.as_os_str().as_encoded_bytes())?, path.is_dir()))
        };
        let ids = [rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw()];
        Ok(Self {
            paths: paths.iter().map(path).collect::<io::Result<_>>()?,
            maps: ids.map(|id| format!("{id} {id} 1")),
        })
    }

    /// For the child alone. Makes only system calls, and leaves the cause of a failure in `errno`.
    pub fn apply(&self) -> bool {
        let mount = |source: &CStr, target: &CStr, kind: &CStr, flags| {
            // With no mode, a covered folder is refused as Landlock refuses, and not found empty.
            let options = c"mode=000".as_ptr().cast();
            // SAFETY: each pointer is to a C string. Only a tmpfs reads the options.
            unsafe {
                libc::mount(source.as_ptr(), target.as_ptr(), kind.as_ptr(), flags, options) == 0
            }
        };
        let cover = |(path, is_folder): &(CString, bool)| match is_folder {
            true => mount(c"tmpfs", path, c"tmpfs", libc::MS_RDONLY),
            false => mount(c"/dev/null", path, c"", libc::MS_BIND),
        };
        // As a slave, it passes no mount of ours back to the machine.
        self.paths.is_empty()
            || (self.enter_namespace()
                && mount(c"", c"/", c"", libc::MS_REC | libc::MS_SLAVE)
                && self.paths.iter().all(|path| cover(path) || is_gone()))
    }

    /// Only root may mount without a user namespace too.
    fn enter_namespace(&self) -> bool {
        // SAFETY: this changes nothing but the calling process's namespaces.
        let unshare = |flags| unsafe { libc::unshare(flags) == 0 };
        unshare(libc::CLONE_NEWNS)
            || (unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS)
                && write(c"/proc/self/setgroups", "deny")
                && write(c"/proc/self/uid_map", &self.maps[0])
                && write(c"/proc/self/gid_map", &self.maps[1]))
    }
}

fn write(path: &CStr, text: &str) -> bool {
    // SAFETY: the path is a C string, and the length is the text's. `exec` closes the file.
    unsafe {
        let file = libc::open(path.as_ptr(), libc::O_WRONLY | libc::O_CLOEXEC);
        file >= 0 && libc::write(file, text.as_ptr().cast(), text.len()) >= 0
    }
}

/// Whether the last call failed because its path was removed after it was listed.
fn is_gone() -> bool {
    io::Error::last_os_error().raw_os_error() == Some(libc::ENOENT)
}
