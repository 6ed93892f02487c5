//! Making room where there is no other disk for an undo directory.

use crate::disk::{self, Ownership};
use crate::error::Result;
use crate::plan::files::{FileChange, FileWork};
use crate::store::parent_of;

/// Takes a step that makes room, with no journal and no way back.
///
/// The log's new start is written as soon as there is room for it. A run that is cut off after that
/// has not made all the room yet, so the same command takes the files that are left.
pub fn delete_for_good(work: &FileWork) -> Result<()> {
    let mut paths = Vec::new();
    let mut small_files = Vec::new();
    for change in &work.changes {
        match change {
            FileChange::Free { path } => paths.push(path),
            FileChange::Write { path, bytes } => small_files.push((path, bytes)),
            _ => unreachable!("only a step that makes room goes without a journal"),
        }
    }
    let mut paths = paths.into_iter();
    for (file, bytes) in small_files {
        let owner = Ownership::within(&parent_of(file))?;
        while let Err(error) = disk::replace(file, bytes, owner) {
            match paths.next() {
                Some(path) if disk::is_out_of_room(&error) => disk::delete_for_good(path)?,
                _ => return Err(error),
            }
        }
    }
    for path in paths {
        disk::delete_for_good(path)?;
    }
    Ok(())
}
