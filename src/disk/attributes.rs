//! What a file has beside its bytes: an owner, a mode, a time and extended attributes.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::lchown;
use std::path::Path;
use std::time::UNIX_EPOCH;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, XattrFlags};
use rustix::io::Errno;

use super::calls;
use super::file::owner_of;
use super::lines::{Name, Old};
use crate::error::{At, Error, Result};
use crate::store::Owner;

/// Linux allows no more for one value, or for the list of names.
const MOST_XATTR_BYTES: usize = 64 << 10;

impl Old {
    /// Reads them from the file itself, and does not follow a link.
    pub fn of(path: &Path) -> Result<Self> {
        let metadata = calls::read(path, || path.symlink_metadata())?;
        let modified = metadata.modified().at(path)?;
        let since_epoch = modified.duration_since(UNIX_EPOCH).unwrap_or_default();
        Ok(Self {
            owner: owner_of(&metadata),
            modified_ns: since_epoch.as_nanos() as u64,
            xattrs: calls::read(path, || read_xattrs(path))?,
        })
    }

    /// Makes the file at `path` like this, as far as this user and that file system can.
    /// [`Self::is_kept_by`] tells whether it was all.
    pub fn apply(&self, path: &Path) -> Result<()> {
        let now = Self::of(path)?;
        if self.is_kept_by(&now) && self.modified_ns == now.modified_ns {
            return Ok(());
        }
        for pair in &self.xattrs {
            if !now.xattrs.contains(pair) {
                let (name, value) = pair;
                if_allowed(calls::set_attribute(path, || {
                    let flags = XattrFlags::empty();
                    Ok(rustix::fs::lsetxattr(
                        path,
                        name.path(),
                        value.bytes(),
                        flags,
                    )?)
                }))?;
            }
        }
        // Retention goes by this time where a segment's records have none.
        if_allowed(set_modified(path, self.modified_ns))?;
        if_allowed(chown(path, None, self.owner.group))?;
        if_allowed(chown(path, Some(self.owner.user), self.owner.group))?;
        if !calls::read(path, || path.symlink_metadata())?.is_symlink() {
            if_allowed(calls::set_mode(path, self.owner.mode))?;
            sync_if_readable(path)?;
        }
        Ok(())
    }

    /// Whether a file that is now like `now` has this owner and mode, and these attributes.
    pub fn is_kept_by(&self, now: &Self) -> bool {
        self.owner == now.owner && self.xattrs.iter().all(|pair| now.xattrs.contains(pair))
    }
}

/// Passes over a call that this user may not make, or that the file system does not offer.
fn if_allowed(result: Result<()>) -> Result<()> {
    const REFUSALS: [ErrorKind; 2] = [ErrorKind::PermissionDenied, ErrorKind::Unsupported];
    match result {
        Err(Error::Io { cause, .. }) if REFUSALS.contains(&cause.kind()) => Ok(()),
        result => result,
    }
}

fn read_xattrs(path: &Path) -> io::Result<Vec<(Name, Name)>> {
    match rustix::fs::llistxattr_query(path) {
        Ok(0) | Err(Errno::NOTSUP) => return Ok(Vec::new()),
        result => result?,
    };
    let mut names = vec![0u8; MOST_XATTR_BYTES];
    let mut value = vec![0u8; MOST_XATTR_BYTES];
    let names_len = rustix::fs::llistxattr(path, &mut names[..])?;
    let mut all = Vec::new();
    for name in names[..names_len].split(|byte| *byte == 0) {
        if !name.is_empty() {
            let len = rustix::fs::lgetxattr(path, name, &mut value[..])?;
            all.push((Name::of_bytes(name), Name::of_bytes(&value[..len])));
        }
    }
    Ok(all)
}

fn set_modified(path: &Path, ns: u64) -> Result<()> {
    const NS_PER_SECOND: u64 = 1_000_000_000;
    let time = Timespec {
        tv_sec: (ns / NS_PER_SECOND) as _,
        tv_nsec: (ns % NS_PER_SECOND) as _,
    };
    let times = Timestamps {
        last_access: time,
        last_modification: time,
    };
    calls::set_attribute(path, || {
        Ok(rustix::fs::utimensat(
            CWD,
            path,
            &times,
            AtFlags::SYMLINK_NOFOLLOW,
        )?)
    })
}

fn chown(path: &Path, user: Option<u32>, group: u32) -> Result<()> {
    calls::set_attribute(path, || lchown(path, user, Some(group)))
}

/// Changes a file's or a directory's owner and mode. It is not opened for that, which its old mode
/// may forbid.
pub(super) fn set_owner(path: &Path, owner: Owner) -> Result<()> {
    let now = owner_of(&calls::read(path, || path.metadata())?);
    if (now.user, now.group) != (owner.user, owner.group) {
        chown(path, Some(owner.user), owner.group)?;
    }
    if now != owner {
        calls::set_mode(path, owner.mode)?;
        sync_if_readable(path)?;
    }
    Ok(())
}

/// Makes a new owner and mode last. Only a file that can be opened can be synced.
fn sync_if_readable(path: &Path) -> Result<()> {
    let metadata = calls::read(path, || path.symlink_metadata())?;
    // Closing the lock file would give up the lock, and opening a pipe would wait for a writer.
    let is_lock = path.ends_with(crate::format::names::LOCK);
    if is_lock || !(metadata.is_file() || metadata.is_dir()) {
        return Ok(());
    }
    if_allowed(calls::read(path, || File::open(path)).and_then(|file| calls::sync(path, &file)))
}

/// Whether this process can give a file to that user.
pub(super) fn may_give_to(user: u32) -> bool {
    let own = rustix::process::geteuid();
    own.is_root() || own.as_raw() == user
}
