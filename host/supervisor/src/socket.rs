//! Unix sockets in folders that only this user can enter.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

/// The longest path that every system takes as a socket's address.
const MAX_ADDRESS_BYTES: usize = 103;

/// Makes a folder for this user alone. One that is there must be theirs, and no link.
pub fn make_private_folder(path: &Path) -> io::Result<()> {
    fs_err::create_dir_all(path.parent().unwrap_or(path))?;
    let made = std::fs::DirBuilder::new().mode(0o700).create(path);
    let found = fs_err::symlink_metadata(path).map_err(|error| match made {
        Err(cause) => io::Error::other(format!("cannot make {}: {cause}", path.display())),
        Ok(()) => error,
    })?;
    if !found.is_dir() || found.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other(format!("{} is not a folder of yours", path.display())));
    }
    fs_err::set_permissions(path, std::fs::Permissions::from_mode(0o700))
}

/// Listens at `path`, in place of whatever was left there.
pub fn listen(path: &Path) -> io::Result<UnixListener> {
    // If it is there and stays, binding says so.
    let _ = std::fs::remove_file(path);
    at_address(path, |address| UnixListener::bind(address))
}

/// Connects to the socket at `path`.
pub fn connect(path: &Path) -> io::Result<UnixStream> {
    at_address(path, |address| UnixStream::connect(address))
}

/// On Linux, a path of any length has a short name through its open folder.
fn at_address<T>(path: &Path, reach: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name))
            if cfg!(target_os = "linux") && path.as_os_str().len() > MAX_ADDRESS_BYTES =>
        {
            let folder = std::fs::File::open(folder)?;
            reach(&Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name))
        }
        _ => reach(path),
    }
}
