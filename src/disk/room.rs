//! The room on a disk, and making more.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::lock::resolve;
use super::{calls, look};
use crate::error::{Error, Result};
use crate::store::parent_of;
use crate::store::space::Space;

/// The free space of a file system, for an ordinary user.
pub struct Room {
    pub device: u64,
    /// `None` on a file system that does not count its blocks.
    pub free_bytes: Option<u64>,
}

impl Room {
    /// That of the file system on which `path` lies, or would lie.
    pub fn at(path: &Path) -> Result<Self> {
        for dir in resolve(path)?.ancestors() {
            if let Some(metadata) = look::metadata(dir)?
                && metadata.is_dir()
            {
                return Ok(Self {
                    device: metadata.dev(),
                    free_bytes: Space::of(dir).map(|space| space.free_bytes),
                });
            }
        }
        Err(Error::refused(path, "No directory above it exists."))
    }

    /// Fails if fewer bytes are free. The message names `path`, and ends with `hint`.
    pub fn check(&self, path: &Path, needed_bytes: u64, hint: &str) -> Result<()> {
        match self.free_bytes {
            Some(free_bytes) if free_bytes < needed_bytes => Err(Error::refused(
                path,
                format!("{needed_bytes} bytes are needed, and {free_bytes} are free{hint}."),
            )),
            _ => Ok(()),
        }
    }
}

/// The room that comes free when this file or directory leaves its disk. The holes of a sparse file
/// do not count, nor does a file that has another hard link.
pub fn bytes_freed_by(path: &Path) -> Result<u64> {
    const BLOCK_BYTES: u64 = 512;
    let Some(metadata) = look::metadata(path)? else {
        return Ok(0);
    };
    let mut bytes = metadata.blocks() * BLOCK_BYTES;
    if metadata.is_dir() {
        for entry in look::entries(path)? {
            bytes += bytes_freed_by(&entry)?;
        }
    } else if metadata.nlink() > 1 {
        bytes = 0;
    }
    Ok(bytes)
}

/// Deletes a file, or a directory with all that is in it, with no way back. That lasts once this
/// returns, so a power cut cannot undo it and leave a later deletion standing.
pub fn delete_for_good(path: &Path) -> Result<()> {
    delete_tree(path)?;
    calls::sync_dir(&parent_of(path))
}

fn delete_tree(path: &Path) -> Result<()> {
    if !look::is_dir(path)? {
        return calls::remove(path);
    }
    for entry in look::entries(path)? {
        delete_tree(&entry)?;
    }
    calls::remove_dir(path)
}
