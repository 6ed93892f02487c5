//! What every place with files can do, and the words in which it answers.

use std::ffi::OsString;
use std::fmt::Debug;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use super::source::Source;
use crate::error::Result;
use crate::types::Timestamp;

/// Up to this size, one `read` costs less than a map.
pub(super) const SMALL_FILE_BYTES: u64 = 64 << 10;

/// How a large local file is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Map,
    Read,
}

/// A directory's entries, sorted. As in Java, a symbolic link counts as what it leads to.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Listing {
    pub files: Vec<OsString>,
    pub dirs: Vec<OsString>,
}

/// Whose a file is, and its permission bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Owner {
    pub user: u32,
    pub group: u32,
    pub mode: u32,
}

/// Two paths that lead to one file or directory have the same identity.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    pub(super) device: u64,
    pub(super) number: u64,
}

impl Identity {
    /// For what lies on no device.
    pub(super) fn made_of(parts: impl Hash) -> Self {
        Self {
            device: u64::MAX,
            number: BuildHasherDefault::<DefaultHasher>::default().hash_one(parts),
        }
    }
}

/// What is known of a file or directory without opening it.
#[derive(Clone, Debug)]
pub struct Stat {
    pub is_dir: bool,
    pub len: u64,
    /// The room that it takes. A sparse file, such as a preallocated index, takes less than its
    /// length.
    pub disk_bytes: u64,
    pub modified: SystemTime,
    /// `None` where the back end cannot vouch for it.
    pub owner: Option<Owner>,
    pub identity: Identity,
}

impl Stat {
    /// When it was last changed, in Kafka's unit.
    pub fn modified_at(&self) -> Timestamp {
        jiff::Timestamp::try_from(self.modified)
            .map_or(Timestamp::NONE, |time| Timestamp(time.as_millisecond()))
    }
}

/// A place where files lie. The empty path is the working directory.
pub(super) trait Backend: Debug + Send + Sync {
    fn list(&self, dir: &Path) -> Result<Listing>;
    fn stat(&self, path: &Path) -> Result<Stat>;
    fn open(&self, path: &Path, access: Access) -> Result<Source>;

    /// The path with its links and dots resolved.
    fn real_path(&self, path: &Path) -> Result<PathBuf> {
        Ok(path.into())
    }

    /// Whether another process holds an fcntl lock on the file.
    fn is_locked(&self, _path: &Path) -> bool {
        false
    }
}

/// Takes a lock, even if a thread has panicked while it held it.
pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The parent of a bare file name is the empty path, which neither system calls nor people take.
pub fn or_current(dir: &Path) -> &Path {
    if dir.as_os_str().is_empty() {
        Path::new(".")
    } else {
        dir
    }
}

/// `dir.join(name)` with one allocation, for the paths that are made for each file of a broker.
pub fn file_in(dir: &Path, name: impl AsRef<Path>) -> PathBuf {
    let name = name.as_ref();
    let mut path = PathBuf::with_capacity(dir.as_os_str().len() + 1 + name.as_os_str().len());
    path.push(dir);
    path.push(name);
    path
}

/// The directory above, as reached from `path`.
pub fn parent_of(path: &Path) -> PathBuf {
    match path.file_name().and(path.parent()) {
        Some(parent) => parent.into(),
        None => path.join(".."),
    }
}
