//! Moving a file, also to another disk, so that it is whole in one of its two places at every moment.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use super::file::owner_of;
use super::journal::Old;
use super::steps::step;
use super::{Ownership, remove, sync_dir};
use crate::error::{At, Error, Result};
use crate::format::names;
use crate::store::parent_of;

/// A broker ignores a name with this ending.
const SCRATCH_SUFFIX: &str = ".kdump.tmp";

pub(super) fn scratch_name(path: &Path) -> PathBuf {
    let mut scratch = PathBuf::from(path);
    scratch.as_mut_os_string().push(SCRATCH_SUFFIX);
    scratch
}

/// Whether anything has this name, even a link that leads nowhere.
pub(super) fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

impl Old {
    pub fn of(path: &Path) -> Result<Self> {
        let metadata = path.symlink_metadata().at(path)?;
        let modified = metadata
            .modified()
            .at(path)?
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        Ok(Self {
            owner: owner_of(&metadata),
            modified_ns: modified.as_nanos() as u64,
        })
    }
}

/// Changes a file's or a directory's owner and mode without opening it, which its old mode may forbid.
pub(super) fn set_owner(path: &Path, owner: crate::store::Owner) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let now = owner_of(&path.metadata().at(path)?);
    if (now.user, now.group) != (owner.user, owner.group) {
        step(path, || {
            std::os::unix::fs::chown(path, Some(owner.user), Some(owner.group))
        })?;
    }
    step(path, || {
        fs::set_permissions(path, fs::Permissions::from_mode(owner.mode))
    })
}

/// `to` appears only when it is whole and synced, and `from` goes only after that.
pub(super) fn move_file(from: &Path, to: &Path, old: Old) -> Result<()> {
    match step(from, || fs::rename(from, to)) {
        Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::CrossesDevices => {}
        result => return result.and_then(|()| sync_dir(&parent_of(to))),
    }
    let scratch = scratch_name(to);
    remove(&scratch)?;
    if from.is_symlink() {
        step(&scratch, || {
            std::os::unix::fs::symlink(fs::read_link(from)?, &scratch)
        })?;
    } else if from.is_file() {
        let copy = super::create(&scratch, Ownership::from(old.owner))?;
        step(&scratch, || {
            io::copy(&mut File::open(from)?, &mut &copy.file)
        })?;
        copy.set_modified(UNIX_EPOCH + Duration::from_nanos(old.modified_ns))
            .and_then(|()| copy.sync())?;
    } else {
        return Err(Error::refused(
            from,
            "only a file or a link can be moved to another disk; choose an --undo-dir on this one",
        ));
    }
    step(to, || fs::rename(&scratch, to))?;
    sync_dir(&parent_of(to)).and_then(|()| remove(from))
}

/// The length and CRC-32C of a file.
pub(super) fn fingerprint(path: &Path) -> Result<(u64, u32)> {
    let (mut file, mut buffer, mut found) =
        (File::open(path).at(path)?, vec![0; 256 << 10], (0, 0));
    loop {
        match file.read(&mut buffer).at(path)? {
            0 => return Ok(found),
            len => {
                found = (
                    found.0 + len as u64,
                    crc32c::crc32c_append(found.1, &buffer[..len]),
                )
            }
        }
    }
}

/// A digest of the names and lengths of a partition's segments. It changes when a broker appends, rolls or deletes.
pub(super) fn listing_digest(dir: &Path) -> u32 {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let logs = entries.filter(|entry| {
        entry
            .file_name()
            .as_encoded_bytes()
            .ends_with(names::FileKind::Log.suffix().as_bytes())
    });
    let digests = logs.map(|entry| {
        let len = entry.metadata().map_or(0, |metadata| metadata.len());
        crc32c::crc32c_append(
            crc32c::crc32c(entry.file_name().as_encoded_bytes()),
            &len.to_be_bytes(),
        )
    });
    digests.fold(0, u32::wrapping_add)
}
