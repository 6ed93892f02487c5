//! A log directory: one of a broker's `log.dirs`, with the files that speak for all its partitions.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::format::checkpoint::{self, MalformedText, Offsets};
use crate::format::meta::{MetaProperties, Mode};
use crate::format::names::{self, Checkpoint};
use crate::store::{Listing, Store};
use crate::types::{Offset, TopicPartition};

/// A small text file as it was found.
#[derive(Debug)]
pub enum Found<T> {
    Absent,
    Unreadable(Error),
    Malformed(MalformedText),
    Parsed(T),
}

impl<T> Found<T> {
    fn from_bytes(
        store: &Store,
        path: &Path,
        parse: impl FnOnce(&[u8]) -> Result<T, MalformedText>,
    ) -> Self {
        match store.read_whole(path) {
            Ok(bytes) => parse(&bytes).map_or_else(Self::Malformed, Self::Parsed),
            Err(error) if error.is_not_found() => Self::Absent,
            Err(error) => Self::Unreadable(error),
        }
    }

    /// Reads and parses a small file. A failed read is kept apart from a file that is absent.
    pub fn read(
        store: &Store,
        path: &Path,
        parse: impl FnOnce(&str) -> Result<T, MalformedText>,
    ) -> Self {
        Self::from_bytes(store, path, |bytes| parse(checkpoint::as_text(bytes)?))
    }

    /// The content, if the file is there and parses.
    pub fn parsed(&self) -> Option<&T> {
        if let Self::Parsed(value) = self {
            Some(value)
        } else {
            None
        }
    }
}

/// The small files of a log directory, which are the context of its partitions.
#[derive(Debug)]
pub struct LogDir {
    pub path: PathBuf,
    pub meta: Found<MetaProperties>,
    /// Whether the clean-shutdown marker is there.
    pub stopped_cleanly: bool,
    /// Whether a running broker holds the directory's lock.
    pub is_live: bool,
    /// The process that holds it, unless that runs in another container or on another host.
    pub lock_holder: Option<u32>,
    checkpoints: [Found<Offsets>; 4],
    cleaned_topics: HashSet<String>,
}

impl LogDir {
    /// Reads them. What is absent or malformed is kept as that.
    pub fn read(path: &Path, store: &Store) -> Self {
        let lock = path.join(names::LOCK);
        let is_live = store.is_locked(&lock);
        let mut lock_holder = None;
        if is_live {
            lock_holder = Store::lock_holder(&lock);
            // The cache holds the tail that the broker's consumers are reading.
            store.pace().spare_cache();
        }
        let checkpoints = Checkpoint::ALL.map(|kind| {
            Found::read(
                store,
                &path.join(kind.file_name()),
                checkpoint::parse_offsets,
            )
        });
        let cleaned = checkpoints[Checkpoint::Cleaner as usize]
            .parsed()
            .into_iter()
            .flatten();
        Self {
            path: path.into(),
            meta: Found::from_bytes(
                store,
                &path.join(names::META_PROPERTIES),
                MetaProperties::parse,
            ),
            stopped_cleanly: store.exists(&path.join(names::CLEAN_SHUTDOWN)),
            is_live,
            lock_holder,
            cleaned_topics: cleaned.map(|(name, _)| name.topic.clone()).collect(),
            checkpoints,
        }
    }

    /// Whether the directory has one of the files that only a log directory has.
    pub fn exists_at(path: &Path, store: &Store) -> bool {
        let marks = Checkpoint::ALL
            .map(Checkpoint::file_name)
            .into_iter()
            .chain([names::META_PROPERTIES]);
        marks.into_iter().any(|name| store.exists(&path.join(name)))
    }

    /// The same question, for a directory that is already listed.
    pub fn is_listed_in(listing: &Listing) -> bool {
        listing
            .files
            .iter()
            .any(|name| name.to_str().is_some_and(names::marks_log_dir))
    }

    /// One of its four offset checkpoints.
    pub fn checkpoint(&self, kind: Checkpoint) -> &Found<Offsets> {
        &self.checkpoints[kind as usize]
    }

    /// A partition's entry in a checkpoint.
    pub fn offset(&self, kind: Checkpoint, partition: &TopicPartition) -> Option<Offset> {
        self.checkpoint(kind).parsed()?.get(partition).copied()
    }

    /// The mode that its `meta.properties` states.
    pub fn mode(&self) -> Option<Mode> {
        self.meta.parsed().map(|meta| meta.mode)
    }

    /// Whether the cleaner has finished a round on any partition of the topic here. `None` if its
    /// checkpoint cannot be read.
    pub fn has_cleaned(&self, topic: &str) -> Option<bool> {
        match self.checkpoint(Checkpoint::Cleaner) {
            Found::Parsed(_) | Found::Absent => Some(self.cleaned_topics.contains(topic)),
            Found::Malformed(_) | Found::Unreadable(_) => None,
        }
    }

    /// The checkpoints that are there and cannot be used. Whoever reads on without one may show
    /// records that were deleted or never confirmed, so that is a failure and not a detail.
    pub fn unusable_checkpoints(&self) -> impl Iterator<Item = Error> {
        Checkpoint::ALL.into_iter().filter_map(|kind| {
            let file = self.path.join(kind.file_name());
            let cause = match self.checkpoint(kind) {
                Found::Unreadable(error) => error.to_string(),
                Found::Malformed(malformed) => format!("{}: {}", file.display(), malformed.cause),
                Found::Absent | Found::Parsed(_) => return None,
            };
            Some(Error::Worded(format!(
                "{cause}. Without this checkpoint, the results may be wrong."
            )))
        })
    }
}
