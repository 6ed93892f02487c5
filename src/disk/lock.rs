//! Keeping brokers and other writers away from the files being changed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use rustix::fs::FlockOperation::NonBlockingLockExclusive;
use rustix::fs::{fcntl_lock, flock};
use rustix::io::Errno;

use crate::disk::Ownership;
use crate::error::{At, Error, Result};
use crate::format::names;
use crate::log::log_dir::LogDir;
use crate::store::{Access, OwnLock, Stat, Store, or_current};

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
        "the path leads through a directory that does not exist",
    ))
}

/// The log directory that a path is or lies in: where it leads, or else where it is a link from.
pub fn enclosing_log_dir(path: &Path) -> Result<Option<PathBuf>> {
    let holder = path
        .file_name()
        .and(path.parent())
        .map(resolve)
        .transpose()?;
    let real = resolve(path)?;
    Ok(real
        .ancestors()
        .chain(holder.as_deref())
        .find(|dir| LogDir::exists_at(dir, &Store::local(Access::Read)))
        .map(PathBuf::from))
}

/// The `.lock` of each log directory worked in. A process loses an fcntl lock when it closes any
/// descriptor of the file, so each is opened once.
#[derive(Default)]
pub struct Locks(BTreeMap<PathBuf, Held>);

struct Held {
    _file: File,
    _known_to_store: OwnLock,
    /// The file, if it was made for this.
    made: Option<PathBuf>,
}

impl Locks {
    /// Does nothing for a path that is in no log directory.
    pub fn take_around(&mut self, path: &Path) -> Result<()> {
        let Some(log_dir) = enclosing_log_dir(path)?.filter(|dir| !self.0.contains_key(dir)) else {
            return Ok(());
        };
        let path = log_dir.join(names::LOCK);
        let (file, made) = match File::options().read(true).write(true).open(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => (
                super::create(&path, Ownership::within(&log_dir)?)?.file,
                true,
            ),
            file => (file.at(&path)?, false),
        };
        match fcntl_lock(&file, NonBlockingLockExclusive) {
            Err(Errno::AGAIN | Errno::ACCESS) => {
                return Err(Error::refused(
                    &path,
                    "a broker or another kdump holds this lock; stop it first",
                ));
            }
            result => result.at(&path)?,
        }
        let _known_to_store = OwnLock::new(Stat::from(&file.metadata().at(&path)?).identity);
        self.0.insert(
            log_dir,
            Held {
                _file: file,
                _known_to_store,
                made: made.then_some(path),
            },
        );
        Ok(())
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.made
            .iter()
            .for_each(|path| drop(fs::remove_file(path)));
    }
}

/// Keeps two runs out of one partition, which need not lie in a log directory.
pub struct PartitionLock {
    _dir: File,
}

impl PartitionLock {
    pub fn take(dir: &Path) -> Result<Self> {
        let file = File::open(or_current(dir)).at(dir)?;
        match flock(&file, NonBlockingLockExclusive) {
            Err(Errno::AGAIN) => Err(Error::refused(
                dir,
                "another kdump is writing to this partition",
            )),
            // Some network filesystems cannot lock a directory.
            _ => Ok(Self { _dir: file }),
        }
    }
}
