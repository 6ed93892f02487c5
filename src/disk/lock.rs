//! Keeping brokers and other writers away from the files being changed.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use rustix::fs::FlockOperation::NonBlockingLockExclusive;
use rustix::fs::{fcntl_lock, flock};
use rustix::io::Errno;

use super::file::{self, Ownership};
use super::look;
use crate::error::{At, Error, Result};
use crate::format::names::{self, Checkpoint};
use crate::store::{OwnLock, Stat, or_current, parent_of};

/// Where a path leads, links followed, whether or not its last parts exist yet.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    crate::store::require_local(path)?;
    for known in path.ancestors() {
        let rest = path.strip_prefix(known).unwrap_or(path);
        match or_current(known).canonicalize() {
            Ok(_) if rest.components().any(|part| part == Component::ParentDir) => break,
            Ok(real) => return Ok(real.components().chain(rest.components()).collect()),
            Err(cause) if cause.kind() == ErrorKind::NotFound => {}
            Err(cause) => return Err(cause).at(path),
        }
    }
    Err(Error::refused(
        path,
        "The path leads through a directory that does not exist.",
    ))
}

/// The log directory that a path is or lies in: where it leads, or else where it is a link from.
pub fn enclosing_log_dir(path: &Path) -> Result<Option<PathBuf>> {
    let real = resolve(path)?;
    let mut candidates: Vec<PathBuf> = real.ancestors().map(PathBuf::from).collect();
    if path.file_name().is_some() {
        candidates.push(resolve(&parent_of(path))?);
    }
    for dir in candidates {
        if is_log_dir(&dir)? {
            return Ok(Some(dir));
        }
    }
    Ok(None)
}

fn is_log_dir(dir: &Path) -> Result<bool> {
    for checkpoint in Checkpoint::ALL {
        if look::is_taken(&dir.join(checkpoint.file_name()))? {
            return Ok(true);
        }
    }
    // A run that was cut off may have moved the only other mark into its undo directory.
    Ok(look::is_taken(&dir.join(names::META_PROPERTIES))?
        || look::is_taken(&dir.join(names::REPAIR_GUARD))?)
}

/// The locks that one run holds.
#[derive(Default)]
pub struct Locks {
    /// A process loses an fcntl lock when it closes any descriptor of the file, so each `.lock` is
    /// opened once.
    log_dirs: BTreeMap<PathBuf, LogDirLock>,
    partitions: BTreeMap<PathBuf, PartitionLock>,
}

impl Locks {
    /// Locks the log directory around `dir`, or else `dir` itself.
    pub fn take(&mut self, dir: &Path) -> Result<()> {
        if let Some(log_dir) = enclosing_log_dir(dir)? {
            return self.take_log_dir(log_dir);
        }
        if let Entry::Vacant(entry) = self.partitions.entry(resolve(dir)?) {
            entry.insert(PartitionLock::take(dir)?);
        }
        Ok(())
    }

    /// Locks the log directory around `path`. It does nothing for a path that is in none.
    pub fn take_around(&mut self, path: &Path) -> Result<()> {
        match enclosing_log_dir(path)? {
            Some(log_dir) => self.take_log_dir(log_dir),
            None => Ok(()),
        }
    }

    fn take_log_dir(&mut self, log_dir: PathBuf) -> Result<()> {
        if let Entry::Vacant(entry) = self.log_dirs.entry(log_dir) {
            let lock = LogDirLock::take(entry.key())?;
            entry.insert(lock);
        }
        Ok(())
    }
}

/// The lock that a broker takes on a log directory.
struct LogDirLock {
    _file: File,
    _known_to_store: OwnLock,
    /// The file, if it was made for this.
    made: Option<PathBuf>,
}

impl LogDirLock {
    fn take(log_dir: &Path) -> Result<Self> {
        let path = log_dir.join(names::LOCK);
        let held = || {
            let reason = "A broker or another kdump holds this lock. Stop it first.";
            Error::refused(&path, reason)
        };
        let mut made = None;
        let file = match File::options().read(true).write(true).open(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                made = Some(path.clone());
                file::create(&path, Ownership::within(log_dir)?)?.file
            }
            file => file.at(&path)?,
        };
        match fcntl_lock(&file, NonBlockingLockExclusive) {
            Err(Errno::AGAIN | Errno::ACCESS) => return Err(held()),
            result => result.at(&path)?,
        }
        // Another kdump may have removed or replaced the file since it was opened. A lock on a
        // file without a name keeps nobody out.
        let identity = Stat::from(&file.metadata().at(&path)?).identity;
        if Stat::from(&path.metadata().at(&path)?).identity != identity {
            return Err(held());
        }
        Ok(Self {
            _file: file,
            _known_to_store: OwnLock::new(identity),
            made,
        })
    }
}

impl Drop for LogDirLock {
    fn drop(&mut self) {
        if let Some(path) = &self.made {
            let _ = fs::remove_file(path);
        }
    }
}

/// Keeps two runs out of one partition, which need not lie in a log directory.
pub struct PartitionLock {
    _dir: File,
}

impl PartitionLock {
    /// Fails if another run holds it.
    pub fn take(dir: &Path) -> Result<Self> {
        let file = File::open(or_current(dir)).at(dir)?;
        match flock(&file, NonBlockingLockExclusive) {
            Err(Errno::AGAIN) => Err(Error::refused(
                dir,
                "Another kdump is writing to this partition.",
            )),
            // Some network filesystems cannot lock a directory.
            _ => Ok(Self { _dir: file }),
        }
    }
}
