//! An index or a producer snapshot named by itself: where its offsets start, and what is wrong with
//! it.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::path::Path;

use crate::error::{Error, Result};
use crate::facts::indexes::{IndexCheck, Indexes, is_unfinished, wrong_shape};
use crate::format::index::{AbortedTransaction, IndexEntry, OffsetEntry, TimeEntry};
use crate::format::names::{FileKind, FileName};
use crate::format::producer_snapshot::{self, ProducerState};
use crate::log::Reading;
use crate::log::index_file::IndexFile;
use crate::log::partition::Partition;
use crate::log::scan::{Cursor, Depth};
use crate::problem::{Kind, Problem, Severity};
use crate::rules::transactions::Tracker;
use crate::store::Store;
use crate::types::Offset;

/// What differs between the three kinds when one is checked alone.
pub trait Checkable: IndexEntry {
    const DOES_NOT_RISE: Kind;
    fn alone(file: IndexFile<Self>) -> Indexes;
    /// Whether it can stand after `previous`, whatever the log holds.
    fn can_follow(&self, previous: Option<&Self>, base: Offset) -> bool;
}

impl Checkable for OffsetEntry {
    const DOES_NOT_RISE: Kind = Kind::EntryDoesNotRise;

    fn alone(file: IndexFile<Self>) -> Indexes {
        Indexes {
            offsets: Some(file),
            ..Indexes::default()
        }
    }

    fn can_follow(&self, previous: Option<&Self>, base: Offset) -> bool {
        previous.map_or(self.offset >= base, |previous| {
            previous.offset < self.offset && previous.position < self.position
        })
    }
}

impl Checkable for TimeEntry {
    const DOES_NOT_RISE: Kind = Kind::TimeDoesNotRise;

    fn alone(file: IndexFile<Self>) -> Indexes {
        Indexes {
            times: Some(file),
            ..Indexes::default()
        }
    }

    fn can_follow(&self, previous: Option<&Self>, base: Offset) -> bool {
        previous.map_or(self.offset >= base, |previous| {
            previous.offset <= self.offset && previous.timestamp < self.timestamp
        })
    }
}

impl Checkable for AbortedTransaction {
    const DOES_NOT_RISE: Kind = Kind::AbortDoesNotRise;

    fn alone(file: IndexFile<Self>) -> Indexes {
        Indexes {
            aborts: Some(file),
            ..Indexes::default()
        }
    }

    fn can_follow(&self, previous: Option<&Self>, base: Offset) -> bool {
        self.version == Self::VERSION
            && previous.map_or(self.last_offset >= base, |previous| {
                previous.last_offset < self.last_offset
            })
    }
}

/// An index that is read for its own sake, with or without its segment.
pub struct LoneIndex<'p, E> {
    pub file: IndexFile<E>,
    /// Its partition and its segment's number, if the `.log` is there.
    segment: Option<(Cow<'p, Partition>, usize)>,
}

impl<'p, E: Checkable> LoneIndex<'p, E> {
    /// Opens an index file that was named by its path.
    pub fn open(path: &Path, reading: &Reading) -> Result<Self> {
        let text = path.file_name().unwrap_or_default().to_string_lossy();
        let name = FileName::parse(&text);
        let log = path.with_file_name(name.sibling(FileKind::Log));
        let mut segment = None;
        if reading.store.exists(&log) {
            let partition = Partition::around_file(&log, reading)?;
            let number = partition.selected().start;
            segment = Some((Cow::<Partition>::Owned(partition), number));
        }
        let of_log = segment
            .as_ref()
            .map(|(partition, number)| partition.segments[*number].base);
        let file = IndexFile::open(
            path,
            name.any_offset().or(of_log).unwrap_or_default(),
            &reading.store,
        )?;
        if name.any_offset().or(of_log).is_none() && E::KIND != FileKind::TransactionIndex {
            let reason = "An index counts from the base offset in its name, and this name has \
                none. Rename it, or put its .log beside it.";
            return Err(Error::refused(path, reason));
        }
        Ok(Self { file, segment })
    }

    /// The indexes of this kind in a partition, in order.
    pub fn all_of(partition: &'p Partition) -> impl Iterator<Item = Result<Self>> {
        partition.selected().filter_map(move |number| {
            let file = partition.index(number).transpose()?;
            Some(file.map(|file| Self {
                file,
                segment: Some((Cow::Borrowed(partition), number)),
            }))
        })
    }

    /// Whether its segment is there, and is not empty.
    pub fn log_has_data(&self) -> bool {
        self.segment
            .as_ref()
            .is_some_and(|(it, number)| it.store.len_of(&it.path(*number, FileKind::Log)) > 0)
    }

    /// Without a log to tell, zeros at the end are taken for preallocation.
    fn is_active(&self) -> bool {
        self.segment
            .as_ref()
            .is_none_or(|(partition, number)| partition.is_active(*number))
    }

    fn is_unfinished(&self) -> bool {
        // A padded active index is what kafka-dump-log's users meet every day, so here it is never
        // a problem.
        let is_open = |(partition, number): &(Cow<Partition>, usize)| {
            is_unfinished(partition, *number, Some(&self.file))
        };
        (self.is_active() && self.file.slots() > self.file.len)
            || self.segment.as_ref().is_some_and(is_open)
    }

    /// What can be seen without the log.
    pub fn sanity(&self) -> Result<Option<Problem>> {
        if self.is_unfinished() {
            return Ok(None);
        }
        let mut previous = None;
        for entry in self.file.entries() {
            let (position, entry) = entry?;
            if !entry.can_follow(previous.as_ref(), self.file.base) {
                return Ok(Some(
                    Problem::new(E::DOES_NOT_RISE, self.file.path()).at(position),
                ));
            }
            previous = Some(entry);
        }
        Ok(wrong_shape(&self.file, self.is_active()).map(|problem| problem.rated(Severity::Error)))
    }

    /// Holds each entry against the log, where there is one.
    pub fn truth(self, reading: &Reading) -> Result<Option<Problem>> {
        let sanity = self.sanity()?;
        if sanity.is_some() || self.is_unfinished() {
            return Ok(sanity);
        }
        let Some((partition, number)) = self.segment else {
            return Ok(None);
        };
        let path = self.file.path().to_owned();
        let files = E::alone(self.file);
        let mut check = IndexCheck::new(&partition, number, &files)?;
        let mut tracker = Tracker::default();
        partition.open_bare(number, reading)?.survey(
            Cursor::default(),
            Depth::Headers,
            |seen| {
                let ended = seen.track(&mut tracker);
                check.see(seen, ended.as_ref()).map(ControlFlow::Continue)
            },
        )?;
        Ok(check
            .finish()?
            .into_iter()
            .find(|problem| problem.file == path))
    }
}

/// Reads a producer snapshot. The outer error is a failed read, and the inner one is damage.
pub fn read_producers(path: &Path, store: &Store) -> Result<Result<Vec<ProducerState>, Problem>> {
    let corrupt = |cause| Problem::new(Kind::ProducerSnapshotCorrupt { cause }, path);
    Ok(producer_snapshot::parse(&store.read_whole(path)?).map_err(corrupt))
}
