//! One segment of a partition, on the local disk or in tiered storage.

use std::ffi::{OsStr, OsString};
use std::sync::{Arc, OnceLock};

use crate::error::Result;
use crate::format::index::{AbortedTransaction, IndexEntry, OffsetEntry, TimeEntry};
use crate::format::names::{FileKind, FileName};
use crate::log::index_file::IndexFile;
use crate::log::remote::segment::RemoteSegment;
use crate::store::Store;
use crate::types::{Offset, Position};

/// A `.log` and the indexes that belong to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    pub base: Offset,
    /// The name of a `.log` that is not called as a broker calls it.
    pub(super) odd_name: Option<Box<OsStr>>,
    /// A bit for each kind of index that lies beside it.
    pub(super) indexes: u8,
    pub(super) tiered: Option<Arc<Tiered>>,
}

impl Segment {
    /// Whether an index of this kind lies beside it.
    pub fn has(&self, kind: FileKind) -> bool {
        self.indexes & 1 << kind as u8 != 0
    }

    /// Whether it is named just as a broker names a segment.
    pub fn has_usual_name(&self) -> bool {
        self.odd_name.is_none()
    }

    /// Whether its name, and not its content, gave the base offset.
    pub(super) fn is_named_by_base(&self) -> bool {
        self.odd_name.as_ref().is_none_or(|name| {
            FileName::parse(&name.to_string_lossy())
                .leading_offset()
                .is_some()
        })
    }

    /// The name of its `.log` or of one of its indexes.
    pub fn file_name(&self, kind: FileKind) -> OsString {
        match &self.odd_name {
            None => kind.file_name(self.base).into(),
            Some(name) if kind == FileKind::Log => name.into(),
            Some(name) => FileName::parse(&name.to_string_lossy())
                .sibling(kind)
                .into(),
        }
    }
}

/// A remote segment as a part of a log.
#[derive(Debug)]
pub(super) struct Tiered {
    pub segment: Arc<RemoteSegment>,
    /// The last offset that is read from it.
    pub last: Offset,
    /// Where the batches after that one start.
    pub end: OnceLock<Position>,
}

impl PartialEq for Tiered {
    fn eq(&self, other: &Self) -> bool {
        (self.segment.id, self.last) == (other.segment.id, other.last)
    }
}

impl Eq for Tiered {}

/// The entries of an index up to an offset.
fn entries_through<E: IndexEntry>(
    bytes: &mut Vec<u8>,
    base: Offset,
    last: Offset,
    offset_of: fn(E) -> Offset,
) {
    let kept = bytes
        .chunks_exact(E::BYTES)
        .take_while(|entry| offset_of(E::parse(entry, base)) <= last)
        .count();
    bytes.truncate(kept * E::BYTES);
}

impl Tiered {
    /// Whether the uploaded segment goes on after the last offset that is read from it.
    pub fn is_clipped(&self) -> bool {
        self.segment
            .description
            .as_ref()
            .is_some_and(|description| self.last < description.offsets.last)
    }

    /// One of the segment's indexes, if the bucket has it and it can be read.
    pub fn index<E: IndexEntry>(&self, store: &Store) -> Result<Option<IndexFile<E>>> {
        let Some(Ok(mut bytes)) = self.segment.file(E::KIND, store)? else {
            return Ok(None);
        };
        let base = self.segment.base;
        let last = self.last;
        let path = self.segment.object(self.segment.suffix_of(E::KIND));
        match E::KIND {
            _ if !self.is_clipped() => {}
            FileKind::OffsetIndex => {
                entries_through(&mut bytes, base, last, |entry: OffsetEntry| entry.offset)
            }
            FileKind::TimeIndex => {
                entries_through(&mut bytes, base, last, |entry: TimeEntry| entry.offset)
            }
            _ => entries_through(&mut bytes, base, last, |entry: AbortedTransaction| {
                entry.last_offset
            }),
        }
        IndexFile::open(&path, base, &Store::in_memory([(&path, bytes)])).map(Some)
    }
}

impl Segment {
    pub(super) fn remote(segment: Arc<RemoteSegment>, last: Offset) -> Self {
        let held = FileKind::INDEXES
            .into_iter()
            .filter(|kind| segment.has(segment.suffix_of(*kind)));
        Self {
            base: segment.base,
            odd_name: segment
                .object(FileKind::Log.suffix())
                .file_name()
                .map(Into::into),
            indexes: held.fold(0, |bits, kind| bits | 1 << kind as u8),
            tiered: Some(Arc::new(Tiered {
                segment,
                last,
                end: OnceLock::new(),
            })),
        }
    }

    /// Whether it lies in tiered storage.
    pub fn is_remote(&self) -> bool {
        self.tiered.is_some()
    }
}
