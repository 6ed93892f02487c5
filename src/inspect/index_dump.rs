//! An index or a producer snapshot named by itself: where its offsets start, and what is wrong with it.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::path::Path;

use super::index_check::{IndexCheck, Indexes, is_unfinished, shape_fault};
use crate::error::{Error, Result};
use crate::finding::{Code, Finding, Severity};
use crate::format::index::{AbortedTransaction, IndexEntry, OffsetEntry, TimeEntry};
use crate::format::names::{FileKind, FileName};
use crate::format::producer_snapshot::{self, ProducerState};
use crate::log::Reading;
use crate::log::index_file::IndexFile;
use crate::log::partition::Partition;
use crate::log::scan::{Cursor, Depth};
use crate::rules::transactions::Tracker;
use crate::source::read_whole;
use crate::types::Offset;

/// What differs between the three kinds when one is checked alone.
pub trait Checked: IndexEntry {
    const WRONG: Code;
    fn alone(file: IndexFile<Self>) -> Indexes;
    /// Whether it can stand after `previous`, whatever the log holds.
    fn can_follow(&self, previous: Option<&Self>, base: Offset) -> bool;
}

impl Checked for OffsetEntry {
    const WRONG: Code = Code::IndexWrongEntry;

    fn alone(file: IndexFile<Self>) -> Indexes {
        Indexes { offsets: Some(file), ..Indexes::default() }
    }

    fn can_follow(&self, previous: Option<&Self>, base: Offset) -> bool {
        previous
            .map_or(self.offset >= base, |previous| previous.offset < self.offset && previous.position < self.position)
    }
}

impl Checked for TimeEntry {
    const WRONG: Code = Code::TimeindexWrongEntry;

    fn alone(file: IndexFile<Self>) -> Indexes {
        Indexes { times: Some(file), ..Indexes::default() }
    }

    fn can_follow(&self, previous: Option<&Self>, base: Offset) -> bool {
        previous.map_or(self.offset >= base, |previous| {
            previous.offset <= self.offset && previous.timestamp < self.timestamp
        })
    }
}

impl Checked for AbortedTransaction {
    const WRONG: Code = Code::TxnindexWrongEntry;

    fn alone(file: IndexFile<Self>) -> Indexes {
        Indexes { aborts: Some(file), ..Indexes::default() }
    }

    fn can_follow(&self, previous: Option<&Self>, base: Offset) -> bool {
        self.version == Self::VERSION
            && previous.map_or(self.last_offset >= base, |previous| previous.last_offset < self.last_offset)
    }
}

pub struct LoneIndex<'p, E> {
    pub file: IndexFile<E>,
    /// Its partition and its segment's number, if the `.log` is there.
    segment: Option<(Cow<'p, Partition>, usize)>,
}

impl<'p, E: Checked> LoneIndex<'p, E> {
    pub fn open(path: &Path, reading: &Reading) -> Result<Self> {
        let text = path.file_name().unwrap_or_default().to_string_lossy();
        let name = FileName::parse(&text);
        let log = path.with_file_name(name.sibling(FileKind::Log));
        let segment = log.is_file().then(|| Partition::around_file(&log, reading)).transpose()?;
        let segment = segment
            .map(|partition| (partition.selected().start, partition))
            .map(|(number, partition)| (Cow::<Partition>::Owned(partition), number));
        let of_log = segment.as_ref().map(|(partition, number)| partition.segments[*number].base);
        let file = IndexFile::open(path, name.any_offset().or(of_log).unwrap_or_default())?;
        if name.any_offset().or(of_log).is_none() && E::KIND != FileKind::TransactionIndex {
            let reason = "an index counts from the base offset in its name, and this name has none; rename it, or put its .log beside it";
            return Err(Error::refused(path, reason));
        }
        Ok(Self { file, segment })
    }

    pub fn all_of(partition: &'p Partition) -> impl Iterator<Item = Result<Self>> {
        partition.selected().filter_map(move |number| {
            let file = partition.index(number).transpose()?;
            Some(file.map(|file| Self { file, segment: Some((Cow::Borrowed(partition), number)) }))
        })
    }

    pub fn log_has_data(&self) -> bool {
        let metadata = self
            .segment
            .as_ref()
            .and_then(|(partition, number)| partition.path(*number, FileKind::Log).metadata().ok());
        metadata.is_some_and(|metadata| metadata.len() > 0)
    }

    /// Without a log to tell, zeros at the end are taken for preallocation.
    fn is_active(&self) -> bool {
        self.segment.as_ref().is_none_or(|(partition, number)| partition.is_active(*number))
    }

    fn is_unfinished(&self) -> bool {
        let Some((partition, number)) = &self.segment else { return self.file.slots() > self.file.len };
        is_unfinished(partition, *number, Some(&self.file))
    }

    /// What can be seen without the log.
    pub fn sanity(&self) -> Result<Option<Finding>> {
        if self.is_unfinished() {
            return Ok(None);
        }
        let mut previous = None;
        for entry in self.file.entries() {
            let (position, entry) = entry?;
            if !entry.can_follow(previous.as_ref(), self.file.base) {
                let message = "the entry does not rise above the one before it or the base offset";
                return Ok(Some(Finding::new(E::WRONG, self.file.path(), message).at(position)));
            }
            previous = Some(entry);
        }
        Ok(shape_fault(&self.file, self.is_active()).map(|fault| fault.finding.rated(Severity::Error)))
    }

    /// Holds each entry against the log, where there is one.
    pub fn truth(self, reading: &Reading) -> Result<Option<Finding>> {
        let sanity = self.sanity()?;
        let is_settled = sanity.is_some() || self.is_unfinished();
        let Some((partition, number)) = self.segment.filter(|_| !is_settled) else { return Ok(sanity) };
        let files = E::alone(self.file);
        let (mut check, mut tracker) = (IndexCheck::new(&partition, number, &files)?, Tracker::default());
        partition.open(number, reading)?.survey(Cursor::default(), Depth::Headers, |seen| {
            let ended = seen.track(&mut tracker);
            check.see(seen, ended.as_ref()).map(ControlFlow::Continue)
        })?;
        Ok(check.finish()?.into_iter().find(|fault| fault.kind == E::KIND).map(|fault| fault.finding))
    }
}

pub fn read_producers(path: &Path) -> Result<Result<Vec<ProducerState>, Finding>> {
    let corrupt = |cause| {
        Finding::new(Code::ProducerSnapshotCorrupt, path, format!("the producer snapshot is unusable: {cause}"))
    };
    Ok(producer_snapshot::parse(&read_whole(path)?).map_err(corrupt))
}
