//! Brings a workspace's new LFS objects into the user's repository, and nothing else that lies among them.

use std::io::{BufRead, BufReader};
use std::path::Path;

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::Result;

/// An object is a plain file, two folders deep, that is named by its SHA-256.
pub(super) fn save_large_files(from: &Path, to: &Path) -> Result<()> {
    if !from.exists() {
        return Ok(());
    }
    for entry in WalkDir::new(from).min_depth(3).max_depth(3) {
        let entry = entry.map_err(std::io::Error::from)?;
        let is_hash =
            |name: &&str| name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let Some(name) = entry.file_name().to_str().filter(is_hash) else { continue };
        let folder = to.join(&name[..2]).join(&name[2..4]);
        if !entry.file_type().is_file() || folder.join(name).exists() {
            continue;
        }
        fs_err::create_dir_all(&folder)?;
        let draft = tempfile::NamedTempFile::new_in(to)?;
        fs_err::copy(entry.path(), draft.path())?;
        if hash_of(draft.path())? == name {
            draft.persist(folder.join(name)).map_err(std::io::Error::from)?;
        }
    }
    Ok(())
}

fn hash_of(path: &Path) -> Result<String> {
    let (mut reader, mut hash) = (BufReader::new(fs_err::File::open(path)?), Sha256::new());
    while let bytes @ [_, ..] = reader.fill_buf()? {
        hash.update(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
    Ok(hex::encode(hash.finalize()))
}
