//! The system calls through which a journal's run reads and changes a disk. They all pass here, so
//! that a test can stop a run at any one of them, and forget what had not been synced by then.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

#[cfg(debug_assertions)]
use super::rehearsal;
use crate::error::{At, Error, Result};
use crate::store::{Store, or_current};

/// Makes one call that changes a disk.
fn change<T>(path: &Path, act: impl FnOnce() -> io::Result<T>) -> Result<T> {
    #[cfg(debug_assertions)]
    rehearsal::before_change().at(path)?;
    if crate::store::is_interrupted() {
        return Err(io::Error::other("kdump was interrupted")).at(path);
    }
    act().at(path)
}

/// Whether a call failed because the disk, or the user's quota, is full.
pub fn is_out_of_room(error: &Error) -> bool {
    use io::ErrorKind::{QuotaExceeded, StorageFull};
    matches!(error, Error::Io { cause, .. } if matches!(cause.kind(), StorageFull | QuotaExceeded))
}

/// Makes one call that reads from a disk.
pub(super) fn read<T>(path: &Path, act: impl FnOnce() -> io::Result<T>) -> Result<T> {
    Store::before_read(path)?;
    act().at(path)
}

/// Makes a new name in a directory: a file, a link or a directory.
pub(super) fn add<T>(path: &Path, act: impl FnOnce() -> io::Result<T>) -> Result<T> {
    let made = change(path, act)?;
    #[cfg(debug_assertions)]
    rehearsal::note_added(path);
    Ok(made)
}

/// Changes the bytes or the length of an open file.
pub(super) fn write<T>(
    path: &Path,
    file: &File,
    act: impl FnOnce(&File) -> io::Result<T>,
) -> Result<T> {
    #[cfg(debug_assertions)]
    rehearsal::note_writing(path, file);
    change(path, || act(file))
}

/// Has the kernel start to write a file's pages, and does not wait. It makes nothing last.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub(super) fn start_flush(file: &File) {
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code)]
    // SAFETY: the call takes no pointer, and the descriptor is open. Its result is not needed,
    // since the sync that follows reports any write that failed.
    unsafe {
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
        libc::sync_file_range(descriptor, 0, 0, libc::SYNC_FILE_RANGE_WRITE)
    };
}

/// Changes a file's owner, times or extended attributes.
pub(super) fn set_attribute(path: &Path, act: impl FnOnce() -> io::Result<()>) -> Result<()> {
    #[cfg(debug_assertions)]
    rehearsal::note_owning(path);
    change(path, act)
}

/// Sets the permission bits.
pub(super) fn set_mode(path: &Path, mode: u32) -> Result<()> {
    set_attribute(path, || {
        fs::set_permissions(path, Permissions::from_mode(mode))
    })
}

/// Makes one directory. Its name lasts only once its parent is synced.
pub(super) fn make_dir(path: &Path) -> Result<()> {
    add(path, || fs::create_dir(path))
}

/// Renames within one disk, and replaces what has the new name.
pub(super) fn rename(from: &Path, to: &Path) -> Result<()> {
    #[cfg(debug_assertions)]
    let replaced = rehearsal::Former::of(to);
    change(from, || fs::rename(from, to))?;
    #[cfg(debug_assertions)]
    rehearsal::note_renamed(from, to, replaced);
    Ok(())
}

/// Does nothing if there is no such file.
pub fn remove(path: &Path) -> Result<()> {
    remove_with(path, || fs::remove_file(path))
}

/// Does nothing if there is no such directory, and fails if it is not empty.
pub(super) fn remove_dir(path: &Path) -> Result<()> {
    remove_with(path, || fs::remove_dir(path))
}

fn remove_with(path: &Path, act: impl FnOnce() -> io::Result<()>) -> Result<()> {
    #[cfg(debug_assertions)]
    let removed = rehearsal::Former::of(path);
    match change(path, act) {
        Err(error) if error.is_not_found() => return Ok(()),
        result => result?,
    }
    #[cfg(debug_assertions)]
    rehearsal::note_removed(path, removed);
    Ok(())
}

/// Makes a file's bytes, owner and mode last. Its name lasts only once its directory is synced.
pub(super) fn sync(path: &Path, file: &File) -> Result<()> {
    change(path, || file.sync_all())?;
    #[cfg(debug_assertions)]
    rehearsal::note_synced(path, file);
    Ok(())
}

/// Makes the names in a directory last.
pub fn sync_dir(dir: &Path) -> Result<()> {
    let file = read(dir, || File::open(or_current(dir)))?;
    sync(dir, &file)
}
