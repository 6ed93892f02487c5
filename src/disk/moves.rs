//! Moving a file, also to another disk, so that it is whole in one of its two places at every
//! moment.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::calls;
use super::file::{self, Ownership, WriteFile};
use super::lines::Old;
use crate::error::{Error, Result};
use crate::store::parent_of;

/// The longest name that the common file systems allow.
pub(super) const MOST_NAME_BYTES: usize = 255;
/// A broker ignores a name with this ending.
const SCRATCH_SUFFIX: &str = ".kdump.tmp";

/// The name under which a file is written before it takes the place of `path`.
pub(super) fn scratch_name(path: &Path) -> PathBuf {
    let mut name = path.file_name().unwrap_or_default().to_owned();
    if name.len() + SCRATCH_SUFFIX.len() > MOST_NAME_BYTES {
        name = format!("{:08x}", crc32c::crc32c(name.as_encoded_bytes())).into();
    }
    name.push(SCRATCH_SUFFIX);
    path.with_file_name(name)
}

/// Whether it is the name of a file that kdump has staged and not yet installed.
pub(super) fn is_scratch_name(path: &Path) -> bool {
    let bytes = path.as_os_str().as_encoded_bytes();
    bytes.ends_with(SCRATCH_SUFFIX.as_bytes())
}

/// `to` appears only when it is whole and synced, and `from` goes only after that.
pub(super) fn move_file(from: &Path, to: &Path, old: &Old) -> Result<()> {
    match calls::rename(from, to) {
        Ok(()) => return calls::sync_dir(&parent_of(to)),
        Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::CrossesDevices => {}
        Err(error) => return Err(error),
    }
    let scratch = scratch_name(to);
    calls::remove(&scratch)?;
    let metadata = calls::read(from, || from.symlink_metadata())?;
    if metadata.is_symlink() {
        let target = calls::read(from, || fs::read_link(from))?;
        calls::add(&scratch, || std::os::unix::fs::symlink(target, &scratch))?;
    } else if metadata.is_file() {
        let copy = file::create(&scratch, Ownership::private())?;
        copy_into(from, &copy)?;
    } else {
        let reason = "Only a file or a link can be moved to another disk. Choose an --undo-dir on \
            this one.";
        return Err(Error::refused(from, reason));
    }
    old.apply(&scratch)?;
    calls::rename(&scratch, to)?;
    calls::sync_dir(&parent_of(to))?;
    calls::remove(from)?;
    calls::sync_dir(&parent_of(from))
}

/// Fills a new file with the bytes of `from`, and syncs it.
pub(super) fn copy_into(from: &Path, copy: &WriteFile) -> Result<()> {
    let mut source = calls::read(from, || File::open(from))?;
    calls::write(&copy.path, &copy.file, |mut file| {
        io::copy(&mut source, &mut file)
    })?;
    copy.sync()
}
