//! A log directory: one of a broker's `log.dirs`, with the files that speak for all its partitions.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::{Flock, FlockType, fcntl_getlk};

use crate::error::{At, Error, Result};
use crate::format::checkpoint::{self, BadText, Offsets};
use crate::format::meta::{MetaProperties, Mode};
use crate::format::names::{self, Checkpoint};
use crate::source::read_text;
use crate::types::{Offset, TopicPartition};

/// A small text file as it was found.
#[derive(Debug)]
pub enum Found<T> {
    Absent,
    Unreadable(Error),
    Malformed(BadText),
    Parsed(T),
}

impl<T> Found<T> {
    pub fn read(path: &Path, parse: impl FnOnce(&str) -> Result<T, BadText>) -> Self {
        match read_text(path) {
            Ok(Some(text)) => parse(&text).map_or_else(Self::Malformed, Self::Parsed),
            Ok(None) => Self::Absent,
            Err(error) => Self::Unreadable(error),
        }
    }

    pub fn parsed(&self) -> Option<&T> {
        if let Self::Parsed(value) = self { Some(value) } else { None }
    }
}

/// A directory's entries, sorted. Symbolic links count as what they lead to, as they do for Java.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Listing {
    pub files: Vec<OsString>,
    pub dirs: Vec<OsString>,
}

impl Listing {
    pub fn read(dir: &Path) -> Result<Self> {
        let mut listing = Self::default();
        for entry in fs::read_dir(or_current(dir)).at(dir)? {
            let entry = entry.at(dir)?;
            let is_dir =
                entry.file_type().is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()));
            if is_dir { &mut listing.dirs } else { &mut listing.files }.push(entry.file_name());
        }
        listing.files.sort_unstable();
        listing.dirs.sort_unstable();
        Ok(listing)
    }

    pub fn is_log_dir(&self) -> bool {
        self.files.iter().any(|name| name.to_str().is_some_and(names::marks_log_dir))
    }
}

/// The parent of a bare file name is the empty path, which system calls do not take.
pub fn or_current(dir: &Path) -> &Path {
    if dir.as_os_str().is_empty() { Path::new(".") } else { dir }
}

/// The directory above, as reached from `path`.
pub fn parent_of(path: &Path) -> PathBuf {
    match path.file_name().and(path.parent()) {
        Some(parent) => parent.into(),
        None => path.join(".."),
    }
}

#[derive(Debug)]
pub struct LogDir {
    pub path: PathBuf,
    pub meta: Found<MetaProperties>,
    /// Whether the clean-shutdown marker is there.
    pub stopped_cleanly: bool,
    checkpoints: [Found<Offsets>; 4],
}

impl LogDir {
    pub fn read(path: &Path) -> Self {
        Self {
            path: path.into(),
            meta: Found::read(&path.join(names::META_PROPERTIES), MetaProperties::parse),
            stopped_cleanly: path.join(names::CLEAN_SHUTDOWN).exists(),
            checkpoints: Checkpoint::ALL
                .map(|kind| Found::read(&path.join(kind.file_name()), checkpoint::parse_offsets)),
        }
    }

    pub fn exists_at(path: &Path) -> bool {
        let marks = Checkpoint::ALL.map(Checkpoint::file_name).into_iter().chain([names::META_PROPERTIES]);
        marks.into_iter().any(|name| path.join(name).exists())
    }

    pub fn checkpoint(&self, kind: Checkpoint) -> &Found<Offsets> {
        &self.checkpoints[kind as usize]
    }

    pub fn offset(&self, kind: Checkpoint, partition: &TopicPartition) -> Option<Offset> {
        self.checkpoint(kind).parsed()?.get(partition).copied()
    }

    pub fn mode(&self) -> Option<Mode> {
        self.meta.parsed().map(|meta| meta.mode)
    }

    /// Whether another process holds the directory's lock. Asks without taking it.
    pub fn is_locked(&self) -> bool {
        let path = self.path.join(names::LOCK);
        let lock = path.is_file().then(|| fs::File::open(path).ok()).flatten();
        lock.is_some_and(|lock| matches!(fcntl_getlk(&lock, &Flock::from(FlockType::WriteLock)), Ok(Some(_))))
    }
}
