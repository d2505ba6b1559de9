//! Compiled code, kept by digest and by what the compiler and the processor have in common.
//!
//! Beside each entry is a seal: its checksum, and the file's identity when that was last found
//! true. While the identity stands the entry is only mapped, which for a large one is far quicker
//! than reading it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use towpath_registry::{Package, write_atomically};
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::Fault;

/// The plugin's compiled code. An entry that is missing or damaged is built again, and kept if it passes `check`.
pub(crate) fn component<T>(
    engine: &Engine,
    folder: &Path,
    package: &Package,
    check: impl Fn(Component) -> Result<T, Fault>,
) -> Result<T, Fault> {
    let path = entry_path(engine, folder, package);
    if let Some(component) = read(engine, &path) {
        return check(component);
    }
    // Whoever waits here finds the entry made by the one before.
    let turn = fs_err::create_dir_all(folder).and_then(|()| std::fs::File::open(folder));
    let _turn = turn.and_then(|folder| folder.lock().map(|()| folder));
    if let Some(component) = read(engine, &path) {
        return check(component);
    }
    tracing::debug!("compiling plugin `{}`", package.manifest.name);
    let bytes = package.bytes().map_err(|error| Fault::Unreadable(Box::new(error)))?;
    let component = Component::new(engine, &bytes).map_err(|error| Fault::mismatch(&error))?;
    let entry = component.serialize().map_err(|error| Fault::mismatch(&error))?;
    let checked = check(component)?;
    if let Err(error) =
        write_atomically(&path, &entry).and_then(|()| seal(&path, &checksum(&entry)))
    {
        tracing::warn!("compiled code cannot be kept, so every command will be slow: {error}");
    }
    Ok(checked)
}

/// Whether the plugin has an entry that is as it was written. Only one that passed its checks does.
pub(crate) fn is_sealed(engine: &Engine, folder: &Path, package: &Package) -> bool {
    let path = entry_path(engine, folder, package);
    let sealed = fs_err::read_to_string(path.with_extension("seal")).unwrap_or_default();
    identity(&path).is_ok_and(|now| sealed.split_once(' ').is_some_and(|(_, then)| then == now))
}

fn entry_path(engine: &Engine, folder: &Path, package: &Package) -> PathBuf {
    let mut compatibility = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut compatibility);
    folder.join(format!("{}-{:016x}", package.digest.hex(), compatibility.finish()))
}

#[allow(unsafe_code)]
fn read(engine: &Engine, path: &Path) -> Option<Component> {
    let sealed = fs_err::read_to_string(path.with_extension("seal")).ok()?;
    let (sum, sealed_identity) = sealed.split_once(' ')?;
    if identity(path).ok()? != sealed_identity {
        fs_err::read(path).ok().filter(|entry| checksum(entry) == sum)?;
        // In a cache that is read-only, it is checked each time.
        let _ = seal(path, sum);
    }
    // SAFETY: `component` wrote this file with a compatible engine, in a folder of the user's own,
    // and the seal shows that it is unchanged. Entries are replaced only by rename.
    unsafe { Component::deserialize_file(engine, path) }.ok()
}

fn seal(path: &Path, checksum: &str) -> std::io::Result<()> {
    write_atomically(
        &path.with_extension("seal"),
        format!("{checksum} {}", identity(path)?).as_bytes(),
    )
}

fn checksum(entry: &[u8]) -> String {
    format!("{:08x}", crc32fast::hash(entry))
}

/// Changes with any write to the file, and when it is copied.
fn identity(path: &Path) -> std::io::Result<String> {
    let file = fs_err::metadata(path)?;
    Ok(format!("{} {} {} {}", file.len(), file.ino(), file.ctime(), file.ctime_nsec()))
}
