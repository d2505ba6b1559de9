//! Compiled code, kept by digest and by what the compiler and the processor have in common.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use towpath_registry::{Package, write_atomically};
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::Fault;

/// The plugin's compiled code. An entry that is missing or damaged is built again.
pub(crate) fn component(
    engine: &Engine,
    folder: &Path,
    package: &Package,
) -> Result<Component, Fault> {
    let mut compatibility = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut compatibility);
    let path = folder.join(format!("{}-{:016x}", package.digest.hex(), compatibility.finish()));
    if let Some(component) = read(engine, &path) {
        return Ok(component);
    }
    // Whoever waits here finds the entry made by the one before.
    let turn = fs_err::create_dir_all(folder).and_then(|()| std::fs::File::open(folder));
    let _turn = turn.and_then(|folder| folder.lock().map(|()| folder));
    if let Some(component) = read(engine, &path) {
        return Ok(component);
    }
    tracing::debug!("compiling plugin `{}`", package.manifest.name);
    let bytes = package.bytes().map_err(|error| Fault::Unreadable(Box::new(error)))?;
    let component = Component::new(engine, &bytes).map_err(|error| Fault::mismatch(&error))?;
    let mut entry = component.serialize().map_err(|error| Fault::mismatch(&error))?;
    entry.extend(crc32fast::hash(&entry).to_le_bytes());
    if let Err(error) = write_atomically(&path, &entry) {
        tracing::warn!("compiled code cannot be kept, so every command will be slow: {error}");
    }
    Ok(component)
}

#[allow(unsafe_code)]
fn read(engine: &Engine, path: &Path) -> Option<Component> {
    let entry = fs_err::read(path).ok()?;
    let (code, checksum) = entry.split_last_chunk()?;
    if crc32fast::hash(code).to_le_bytes() != *checksum {
        return None;
    }
    // SAFETY: `component` wrote these bytes with a compatible engine, into a folder of the user's
    // own, and the checksum shows that they are whole.
    unsafe { Component::deserialize(engine, code) }.ok()
}
