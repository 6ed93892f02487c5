//! Tests a segment's index entries for truth against its log.
//!
//! A sound index need not equal a rebuilt one: old brokers, followers, the cleaner and every
//! restart space the entries differently.

use std::collections::HashMap;

use crate::error::Result;
use crate::format::index::{AbortedTransaction, IndexEntry, OffsetEntry, TimeEntry};
use crate::format::names::{FileKind, Stage};
use crate::log::index_file::{Entries, IndexFile};
use crate::log::partition::{Partition, Scope};
use crate::log::scan::{Batch, Entry};
use crate::log::survey::Seen;
use crate::problem::{Code, Kind, Problem, Severity};
use crate::rules::loader;
use crate::rules::release::{Change, Release};
use crate::rules::transactions::EndedTransaction;
use crate::types::{Offset, Position, ProducerId, Timestamp};

/// A segment's index files. Open them before the log, or on a running broker they point past it.
#[derive(Default)]
pub struct Indexes {
    pub offsets: Option<IndexFile<OffsetEntry>>,
    pub times: Option<IndexFile<TimeEntry>>,
    pub aborts: Option<IndexFile<AbortedTransaction>>,
}

impl Indexes {
    /// Opens those of the three that the segment has.
    pub fn open(partition: &Partition, number: usize) -> Result<Self> {
        Ok(Self {
            offsets: partition.index(number)?,
            times: partition.index(number)?,
            aborts: partition.index(number)?,
        })
    }

    /// The segment as a starting broker sees it through these files.
    pub(super) fn as_found(
        &self,
        partition: &Partition,
        number: usize,
        end: Position,
        release: Release,
    ) -> Result<loader::Segment> {
        let base = partition.segments[number].base;
        let mut last_time = Timestamp::NONE;
        if let Some(file) = &self.times
            && file.slots() > 0
        {
            last_time = file.get(file.slots() - 1)?.timestamp;
        }
        Ok(loader::Segment {
            number,
            base,
            from: Position::START,
            to: end,
            has_offset_index: self.has_offset_index(partition, number, release),
            slots: loader::Slots {
                offsets: self.offsets.as_ref().map_or(0, IndexFile::slots),
                times: self.times.as_ref().map_or(0, IndexFile::slots),
            },
            rebuilt: None,
            last_time,
            odd_abort: self.odd_abort(base, release)?,
        })
    }

    /// Whether the loader finds an offset index, once it has dealt with the `.swap` files.
    fn has_offset_index(&self, partition: &Partition, number: usize, release: Release) -> bool {
        if release.may_lack(Change::TrustsSwaps) && partition.is_being_swapped(number) {
            return false;
        }
        if self.offsets.is_some() {
            return true;
        }
        let base = partition.segments[number].base;
        let swapped = FileKind::OffsetIndex.file_name(base) + Stage::Swap.suffix();
        partition.others.iter().any(|file| *file == *swapped)
    }

    /// The first entry of the `.txnindex` that has an unknown version or ends before the segment.
    fn odd_abort(&self, base: Offset, release: Release) -> Result<Option<AbortedTransaction>> {
        for entry in self.aborts.iter().flat_map(IndexFile::entries) {
            let (_, mut entry) = entry?;
            if entry.version < 0 && !release.may_have(Change::RefusesNegativeAbortVersions) {
                entry.version = AbortedTransaction::VERSION;
            }
            if entry.version != AbortedTransaction::VERSION || entry.last_offset < base {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    /// Whether a broker is still writing these indexes, or was when it died. It rebuilds such ones.
    pub fn are_unfinished(&self, partition: &Partition, number: usize) -> bool {
        is_unfinished(partition, number, self.offsets.as_ref())
            || is_unfinished(partition, number, self.times.as_ref())
    }

    /// Of what a check of the entries found, what is a problem for a broker, and the index that it
    /// lacks.
    pub(super) fn for_broker(
        &self,
        partition: &Partition,
        number: usize,
        size: u64,
        mut found: Vec<Problem>,
    ) -> Vec<Problem> {
        let segment = &partition.segments[number];
        // Files that were left behind when a segment was copied off a broker are not missing, and
        // nor are those that the cleaner has yet to rename.
        let has_any = || {
            partition.scope == Scope::Whole
                && partition
                    .segments
                    .iter()
                    .any(|it| it.has(FileKind::OffsetIndex))
        };
        let expects_files =
            || (partition.context().is_some() || has_any()) && !partition.is_being_swapped(number);
        let is_there = |problem: &Problem| {
            FileKind::INDEXES
                .iter()
                .any(|kind| segment.has(*kind) && problem.file == partition.path(number, *kind))
        };
        found.retain(|problem| is_there(problem) || (self.offsets.is_some() && expects_files()));
        if self.are_unfinished(partition, number) {
            found.clear();
        }
        if self.offsets.is_none() && size > 0 && expects_files() {
            let problem = Problem::new(
                Kind::IndexMissing,
                &partition.path(number, FileKind::OffsetIndex),
            );
            let is_routine = partition.context().is_some() && partition.may_be_unfinished(number);
            found.push(if is_routine {
                problem.rated(Severity::Note)
            } else {
                problem
            });
        }
        // A problem is large, and after a crash every partition may have one.
        found.shrink_to_fit();
        found
    }
}

/// Walks one index beside the log, until its first false entry.
struct Walk<'a, E> {
    file: Option<&'a IndexFile<E>>,
    entries: Option<Entries<'a, E>>,
    next: Option<(Position, E)>,
    previous: Option<(Position, E)>,
    problem: Option<Problem>,
}

impl<'a, E: IndexEntry> Walk<'a, E> {
    fn new(file: &'a Option<IndexFile<E>>) -> Result<Self> {
        let mut entries = file.as_ref().map(IndexFile::entries);
        let next = entries.as_mut().and_then(Iterator::next).transpose()?;
        Ok(Self {
            file: file.as_ref(),
            entries,
            next,
            previous: None,
            problem: None,
        })
    }

    #[inline(always)]
    fn is_due(&self, is_due: impl Fn(&E) -> bool) -> bool {
        self.next.as_ref().is_some_and(|(_, entry)| is_due(entry))
    }

    /// Takes the next entry if it is due, and gives it with the one before.
    #[inline(always)]
    fn take_if(&mut self, is_due: impl Fn(&E) -> bool) -> Result<Option<(E, Option<E>)>> {
        let Some(due) = self.next.filter(|(_, entry)| is_due(entry)) else {
            return Ok(None);
        };
        self.next = self.entries.as_mut().and_then(Iterator::next).transpose()?;
        Ok(Some((
            due.1,
            self.previous.replace(due).map(|(_, entry)| entry),
        )))
    }

    fn skip_while(&mut self, is_due: impl Fn(&E) -> bool) -> Result<()> {
        while self.take_if(&is_due)?.is_some() {}
        Ok(())
    }

    /// Blames the entry that was taken last.
    fn blame(&mut self, kind: Kind) {
        let (Some(file), Some((position, _))) = (self.file, self.previous) else {
            return;
        };
        let problem = Problem::new(kind, file.path()).at(position);
        if problem.severity == Severity::Error {
            self.next = None;
        }
        keep_worse(&mut self.problem, Some(problem));
    }

    /// An entry that is left at the log's end points beyond it.
    fn finish(&mut self, kind: impl Fn(E) -> Kind) -> Result<()> {
        if let Some((entry, _)) = self.take_if(|_| true)? {
            self.blame(kind(entry));
        }
        Ok(())
    }
}

/// What is wrong with the file whatever the log says: its length, or zeros that a broker takes for
/// entries.
pub fn wrong_shape<E: IndexEntry>(file: &IndexFile<E>, may_be_padded: bool) -> Option<Problem> {
    if file.slots() > file.len && !may_be_padded {
        let problem = Problem::new(
            Kind::IndexPadded {
                entries: file.slots() - file.len,
            },
            file.path(),
        );
        let severity = if E::KIND == FileKind::TimeIndex {
            Severity::Error
        } else {
            Severity::Warning
        };
        return Some(
            problem
                .at(IndexFile::<E>::position(file.len))
                .rated(severity),
        );
    }
    let bytes = file.ragged_bytes();
    if bytes == 0 {
        return None;
    }
    let problem = Problem::new(Kind::IndexRagged { bytes }, file.path());
    Some(problem.at(IndexFile::<E>::position(file.slots())))
}

/// Whether a broker is still writing this index, or was when it died. Outside a log directory only
/// its padding tells. After a clean stop a broker trusts the index, padded or not.
pub fn is_unfinished<E: IndexEntry>(
    partition: &Partition,
    number: usize,
    file: Option<&IndexFile<E>>,
) -> bool {
    let is_padded = file.is_some_and(|file| file.slots() > file.len);
    partition.may_be_unfinished(number) && (is_padded || partition.context().is_some())
}

/// Of two problems that are equally severe, the first stays.
fn keep_worse(kept: &mut Option<Problem>, other: Option<Problem>) {
    if let Some(other) = other
        && kept.as_ref().is_none_or(|it| it.severity < other.severity)
    {
        *kept = Some(other);
    }
}

/// Holds a segment's indexes against its batches, while those are read in order.
pub struct IndexCheck<'a> {
    partition: &'a Partition,
    number: usize,
    offsets: Walk<'a, OffsetEntry>,
    times: Walk<'a, TimeEntry>,
    aborts: Walk<'a, AbortedTransaction>,
    missing_abort: Option<Problem>,
    last_offset: Option<Offset>,
    largest: Timestamp,
    last_markers: HashMap<ProducerId, Offset>,
    /// Entries for what the scan had to skip cannot be judged.
    after_damage: bool,
}

impl<'a> IndexCheck<'a> {
    /// For the segment with this number, and its open indexes.
    pub fn new(partition: &'a Partition, number: usize, files: &'a Indexes) -> Result<Self> {
        Ok(Self {
            partition,
            number,
            offsets: Walk::new(&files.offsets)?,
            times: Walk::new(&files.times)?,
            aborts: Walk::new(&files.aborts)?,
            missing_abort: None,
            last_offset: None,
            largest: Timestamp::NONE,
            last_markers: HashMap::new(),
            after_damage: false,
        })
    }

    /// `ended` is the transaction that this entry's marker ends.
    #[inline(always)]
    pub fn see<T>(&mut self, seen: &Seen<T>, ended: Option<&EndedTransaction>) -> Result<()> {
        let Entry::Sound(batch) = &seen.entry else {
            self.after_damage = true;
            return Ok(());
        };
        let header = &batch.header;
        if std::mem::take(&mut self.after_damage) {
            self.offsets
                .skip_while(|entry| entry.position < batch.position)?;
            self.times
                .skip_while(|entry| entry.offset < header.base_offset)?;
            self.aborts
                .skip_while(|entry| entry.last_offset < header.base_offset)?;
        }
        if self.offsets.is_due(|entry| entry.position < batch.end()) {
            self.offset_entries(*batch)?;
        }
        if self
            .times
            .is_due(|entry| entry.offset <= header.last_offset())
        {
            self.time_entries(*batch)?;
        }
        if header.is_control() || self.aborts.next.is_some() {
            self.abort_entries(*batch, seen.marker.map(|marker| marker.aborts), ended)?;
        }
        self.last_offset = Some(header.last_offset());
        self.largest = self.largest.max(header.max_timestamp);
        Ok(())
    }

    #[inline]
    fn offset_entries(&mut self, batch: Batch) -> Result<()> {
        while let Some((entry, previous)) =
            self.offsets.take_if(|entry| entry.position < batch.end())?
        {
            let kind = if entry.position != batch.position {
                Kind::EntryNotAtBatch { entry }
            } else if entry.offset < self.offsets.file.map_or(Offset::MIN, |file| file.base)
                || Some(entry.offset) <= self.last_offset
            {
                Kind::EntryLiesEarlier { entry }
            } else if previous.is_some_and(|previous| {
                previous.offset >= entry.offset || previous.position >= entry.position
            }) {
                Kind::EntryDoesNotRise
            } else {
                continue;
            };
            self.offsets.blame(kind);
        }
        Ok(())
    }

    #[inline]
    fn time_entries(&mut self, batch: Batch) -> Result<()> {
        let header = &batch.header;
        while let Some((entry, previous)) = self
            .times
            .take_if(|entry| entry.offset <= header.last_offset())?
        {
            let kind = if previous.is_some_and(|previous| {
                previous.timestamp >= entry.timestamp || previous.offset > entry.offset
            }) {
                Kind::TimeDoesNotRise
            } else if header.magic == 0 {
                // A broker indexes the append time of a message that stores none.
                continue;
            } else if entry.offset < header.base_offset && !header.is_wrapper() {
                Kind::TimeNotInLog { entry }
            } else if entry.timestamp != header.max_timestamp {
                Kind::TimeNotOfBatch {
                    entry,
                    actual: header.max_timestamp,
                }
            } else if self.largest >= entry.timestamp {
                Kind::TimeReachedEarlier {
                    entry,
                    earlier: self.largest,
                }
            } else {
                continue;
            };
            self.times.blame(kind);
        }
        Ok(())
    }

    fn abort_entries(
        &mut self,
        batch: Batch,
        aborts: Option<bool>,
        ended: Option<&EndedTransaction>,
    ) -> Result<()> {
        let header = &batch.header;
        let first_data = ended.and_then(|ended| ended.transaction.first_data_offset);
        let mut is_indexed = self.aborts.problem.is_some();
        while let Some((entry, _)) = self
            .aborts
            .take_if(|entry| entry.last_offset <= header.last_offset() || entry.version != 0)?
        {
            let is_its_marker = header.is_control()
                && aborts != Some(false)
                && (entry.last_offset, entry.producer_id)
                    == (header.base_offset, header.producer_id);
            let kind = if entry.version != AbortedTransaction::VERSION {
                Some(Kind::AbortOfUnknownVersion {
                    version: entry.version,
                })
            } else if !is_its_marker || is_indexed {
                Some(Kind::AbortWithoutMarker { entry })
            } else if entry.first_offset >= entry.last_offset
                || first_data.is_some_and(|first| first < entry.first_offset)
                || self
                    .last_markers
                    .get(&entry.producer_id)
                    .is_some_and(|marker| *marker >= entry.first_offset)
            {
                Some(Kind::AbortStartsElsewhere { entry })
            } else if entry.last_stable_offset > entry.last_offset + 1 {
                Some(Kind::AbortWronglyStable { entry })
            } else {
                None
            };
            is_indexed = true;
            if let Some(kind) = kind {
                self.aborts.blame(kind);
            }
        }
        if aborts.is_some() {
            self.last_markers
                .insert(header.producer_id, header.base_offset);
        }
        let is_visible = first_data.is_some() && header.base_offset > self.partition.log_start();
        if let Some(abort) = ended.and_then(|ended| ended.aborted)
            && is_visible
            && !is_indexed
            && self.missing_abort.is_none()
        {
            let kind = Kind::AbortNotIndexed {
                producer: abort.producer_id,
                offsets: abort.offsets(),
            };
            self.missing_abort = Some(Problem::new(
                kind,
                &self.partition.path(self.number, FileKind::TransactionIndex),
            ));
        }
        Ok(())
    }

    /// Whether the offset index has named a batch so far, and has been right each time.
    pub fn has_vouched(&self) -> bool {
        self.offsets.previous.is_some() && self.offsets.problem.is_none()
    }

    /// The largest time of the batches so far.
    pub fn largest_time(&self) -> Timestamp {
        self.largest
    }

    /// Gives at most one problem for each index.
    pub fn finish(mut self) -> Result<Vec<Problem>> {
        if !self.after_damage {
            let is_last = self.offsets.next.is_none();
            if let Some((_, entry)) = self
                .offsets
                .previous
                .filter(|(_, entry)| is_last && Some(entry.offset) > self.last_offset)
            {
                self.offsets.blame(Kind::EntryPastLog { entry });
            }
            self.offsets.finish(|entry| Kind::EntryPastLog { entry })?;
            self.times.finish(|entry| Kind::TimePastLog { entry })?;
            self.aborts.finish(|entry| Kind::AbortPastLog { entry })?;
        }
        let incomplete = self.incomplete_times()?;
        let may_be_padded = self.partition.may_be_unfinished(self.number);
        let mut of_offsets = self.offsets.problem;
        if let Some(file) = self.offsets.file {
            keep_worse(&mut of_offsets, wrong_shape(file, may_be_padded));
        }

        let mut of_times = None;
        let mut ragged = None;
        if let Some(file) = self.times.file {
            of_times = wrong_shape(file, may_be_padded);
            // A ragged end does no harm by itself, so it must not hide what does.
            ragged = of_times.take_if(|problem| problem.code() == Code::IndexBadLength);
        }
        keep_worse(&mut of_times, self.times.problem);
        keep_worse(&mut of_times, incomplete);

        let mut of_aborts = self.aborts.problem;
        keep_worse(&mut of_aborts, self.missing_abort);
        if let Some(file) = self.aborts.file {
            keep_worse(&mut of_aborts, wrong_shape(file, true));
        }

        let mut problems = Vec::new();
        problems.extend(of_offsets);
        problems.extend(of_times.or(ragged));
        problems.extend(of_aborts);
        Ok(problems)
    }

    /// A time index ends with its segment's largest timestamp, from the moment when the segment is
    /// sealed or the broker stops cleanly.
    fn incomplete_times(&self) -> Result<Option<Problem>> {
        let last = self.times.file.map(IndexFile::last).transpose()?.flatten();
        let is_open = self.partition.may_be_unfinished(self.number) && self.times.file.is_some();
        if last.map_or(Timestamp::NONE, |entry| entry.timestamp) >= self.largest || is_open {
            return Ok(None);
        }
        let kind = self
            .times
            .file
            .map_or(Kind::TimeIndexMissing, |_| Kind::TimeIndexStopsShort {
                largest: self.largest,
            });
        Ok(Some(Problem::new(
            kind,
            &self.partition.path(self.number, FileKind::TimeIndex),
        )))
    }
}
