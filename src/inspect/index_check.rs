//! Tests a segment's index entries for truth against its log.
//!
//! A sound index need not equal a rebuilt one: old brokers, followers, the cleaner and every
//! restart space the entries differently.

use std::collections::HashMap;

use crate::error::Result;
use crate::finding::{Code, Finding, Severity};
use crate::format::index::{AbortedTransaction, IndexEntry, OffsetEntry, TimeEntry};
use crate::format::names::FileKind;
use crate::log::index_file::{Entries, IndexFile};
use crate::log::partition::Partition;
use crate::log::scan::{Batch, Entry};
use crate::log::survey::Seen;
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
    pub fn open(partition: &Partition, number: usize) -> Result<Self> {
        Ok(Self {
            offsets: partition.index(number)?,
            times: partition.index(number)?,
            aborts: partition.index(number)?,
        })
    }
}

/// The first thing wrong with one index file.
#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FileKind,
    pub finding: Finding,
    /// The entries are true up to the log's end and then go on, as if the log had been cut short.
    pub outlasts_log: bool,
}

/// Walks one index beside the log, until its first false entry.
struct Walk<'a, E> {
    file: Option<&'a IndexFile<E>>,
    entries: Option<Entries<'a, E>>,
    next: Option<(Position, E)>,
    previous: Option<(Position, E)>,
    fault: Option<Fault>,
}

impl<'a, E: IndexEntry> Walk<'a, E> {
    fn new(file: &'a Option<IndexFile<E>>) -> Result<Self> {
        let mut entries = file.as_ref().map(IndexFile::entries);
        let next = entries.as_mut().and_then(Iterator::next).transpose()?;
        Ok(Self { file: file.as_ref(), entries, next, previous: None, fault: None })
    }

    /// Takes the next entry if it is due, and gives it with the one before.
    #[inline(always)]
    fn take_if(&mut self, is_due: impl Fn(&E) -> bool) -> Result<Option<(E, Option<E>)>> {
        let Some(due) = self.next.filter(|(_, entry)| is_due(entry)) else { return Ok(None) };
        self.next = self.entries.as_mut().and_then(Iterator::next).transpose()?;
        Ok(Some((due.1, self.previous.replace(due).map(|(_, entry)| entry))))
    }

    fn skip_while(&mut self, is_due: impl Fn(&E) -> bool) -> Result<()> {
        while self.take_if(&is_due)?.is_some() {}
        Ok(())
    }

    /// Blames the entry that was taken last.
    fn blame(&mut self, code: Code, severity: Severity, message: String) {
        let (Some(file), Some((position, _))) = (self.file, self.previous) else { return };
        if self.fault.as_ref().is_none_or(|fault| fault.finding.severity < severity) {
            let finding = Finding::new(code, file.path(), message).at(position).rated(severity);
            self.fault = Some(Fault { kind: E::KIND, finding, outlasts_log: false });
        }
        if severity == Severity::Error {
            self.next = None;
        }
    }

    /// An entry that is left at the log's end points beyond it.
    fn finish(&mut self, code: Code, continues: impl Fn(&E) -> bool, message: impl Fn(&E) -> String) -> Result<()> {
        if let Some((entry, _)) = self.take_if(|_| true)? {
            self.blame(code, Severity::Error, message(&entry));
            self.fault.iter_mut().for_each(|fault| fault.outlasts_log = continues(&entry));
        }
        Ok(())
    }
}

/// What is wrong with the file whatever the log says: its length, or zeros that a broker takes for entries.
pub fn shape_fault<E: IndexEntry>(file: &IndexFile<E>, is_active: bool) -> Option<Fault> {
    let finding = if file.slots() > file.len && !is_active {
        let message = format!("the index of a sealed segment ends in {} entries of zeros", file.slots() - file.len);
        let severity = if E::KIND == FileKind::TimeIndex { Severity::Error } else { Severity::Warning };
        Finding::new(Code::IndexPadded, file.path(), message).at(IndexFile::<E>::position(file.len)).rated(severity)
    } else if file.ragged_bytes() > 0 {
        let message = format!("{} bytes follow the last whole entry", file.ragged_bytes());
        Finding::new(Code::IndexBadLength, file.path(), message).at(IndexFile::<E>::position(file.slots()))
    } else {
        return None;
    };
    Some(Fault { kind: E::KIND, finding, outlasts_log: false })
}

/// Whether a broker is still writing this index, or was when it died. It rebuilds such a one.
pub fn is_unfinished<E: IndexEntry>(partition: &Partition, number: usize, file: Option<&IndexFile<E>>) -> bool {
    let is_padded = file.is_some_and(|file| file.slots() > file.len);
    partition.is_active(number) && (is_padded || (partition.context().is_some() && !partition.stopped_cleanly()))
}

pub struct IndexCheck<'a> {
    partition: &'a Partition,
    number: usize,
    offsets: Walk<'a, OffsetEntry>,
    times: Walk<'a, TimeEntry>,
    aborts: Walk<'a, AbortedTransaction>,
    missing_abort: Option<Fault>,
    last_offset: Option<Offset>,
    largest: Timestamp,
    last_markers: HashMap<ProducerId, Offset>,
    /// Entries for what damage took cannot be judged.
    after_damage: bool,
}

impl<'a> IndexCheck<'a> {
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
    #[inline]
    pub fn see<T>(&mut self, seen: &Seen<T>, ended: Option<&EndedTransaction>) -> Result<()> {
        let Entry::Sound(batch) = &seen.entry else {
            self.after_damage = true;
            return Ok(());
        };
        let header = &batch.header;
        if std::mem::take(&mut self.after_damage) {
            self.offsets.skip_while(|entry| entry.position < batch.position)?;
            self.times.skip_while(|entry| entry.offset < header.base_offset)?;
            self.aborts.skip_while(|entry| entry.last_offset < header.base_offset)?;
        }
        self.offset_entries(batch)?;
        self.time_entries(batch)?;
        if header.is_control() || self.aborts.next.is_some() {
            self.abort_entries(batch, seen.marker.map(|marker| marker.aborts), ended)?;
        }
        self.last_offset = Some(header.last_offset());
        self.largest = self.largest.max(header.max_timestamp);
        Ok(())
    }

    #[inline(always)]
    fn offset_entries(&mut self, batch: &Batch) -> Result<()> {
        while let Some((entry, previous)) = self.offsets.take_if(|entry| entry.position < batch.end())? {
            let clash = if entry.position != batch.position {
                "no batch starts there"
            } else if entry.offset < self.offsets.file.map_or(Offset::MIN, |file| file.base)
                || Some(entry.offset) <= self.last_offset
            {
                "that offset lies earlier"
            } else if previous
                .is_some_and(|previous| previous.offset >= entry.offset || previous.position >= entry.position)
            {
                "it does not rise above the entry before"
            } else {
                continue;
            };
            self.offsets.blame(Code::IndexWrongEntry, Severity::Error, offset_entry_words(&entry, clash));
        }
        Ok(())
    }

    #[inline(always)]
    fn time_entries(&mut self, batch: &Batch) -> Result<()> {
        let header = &batch.header;
        while let Some((entry, previous)) = self.times.take_if(|entry| entry.offset <= header.last_offset())? {
            let (severity, clash) = if previous
                .is_some_and(|previous| previous.timestamp >= entry.timestamp || previous.offset > entry.offset)
            {
                (Severity::Error, "it does not rise above the entry before".into())
            } else if header.magic == 0 {
                // A broker indexes the append time of a message that stores none.
                continue;
            } else if entry.offset < header.base_offset && !header.is_wrapper() {
                (Severity::Error, "no batch holds that offset".into())
            } else if entry.timestamp != header.max_timestamp {
                (Severity::Error, format!("that batch's largest time is {}", header.max_timestamp))
            } else if self.largest >= entry.timestamp {
                (Severity::Warning, format!("an earlier batch has time {}", self.largest))
            } else {
                continue;
            };
            self.times.blame(Code::TimeindexWrongEntry, severity, time_entry_words(&entry, &clash));
        }
        Ok(())
    }

    fn abort_entries(&mut self, batch: &Batch, aborts: Option<bool>, ended: Option<&EndedTransaction>) -> Result<()> {
        let header = &batch.header;
        let first_data = ended.and_then(|ended| ended.transaction.first_data_offset);
        let mut is_indexed = self.aborts.fault.is_some();
        while let Some((entry, _)) =
            self.aborts.take_if(|entry| entry.last_offset <= header.last_offset() || entry.version != 0)?
        {
            let is_its_marker = header.is_control()
                && aborts != Some(false)
                && (entry.last_offset, entry.producer_id) == (header.base_offset, header.producer_id);
            let clash = if entry.version != AbortedTransaction::VERSION {
                "its version is unknown"
            } else if !is_its_marker || is_indexed {
                "no abort marker of that producer is there"
            } else if entry.first_offset >= entry.last_offset
                || first_data.is_some_and(|first| first < entry.first_offset)
            {
                "the transaction began earlier"
            } else if self.last_markers.get(&entry.producer_id).is_some_and(|marker| *marker >= entry.first_offset) {
                "the transaction began later"
            } else if entry.last_stable_offset > entry.last_offset + 1 {
                "its last stable offset lies beyond the marker"
            } else {
                is_indexed = true;
                continue;
            };
            is_indexed = true;
            self.aborts.blame(Code::TxnindexWrongEntry, Severity::Error, abort_entry_words(&entry, clash));
        }
        if aborts.is_some() {
            self.last_markers.insert(header.producer_id, header.base_offset);
        }
        let is_visible = first_data.is_some() && header.base_offset > self.partition.log_start();
        if let Some(abort) =
            ended.and_then(|ended| ended.aborted).filter(|_| is_visible && !is_indexed && self.missing_abort.is_none())
        {
            let kind = FileKind::TransactionIndex;
            let message = format!("no entry says that producer {} aborted {}", abort.producer_id, abort.offsets());
            let finding = Finding::new(Code::TxnindexMissingAbort, &self.partition.path(self.number, kind), message);
            self.missing_abort = Some(Fault { kind, finding, outlasts_log: false });
        }
        Ok(())
    }

    /// At most one fault for each index.
    pub fn finish(mut self) -> Result<Vec<Fault>> {
        let last = self.last_offset;
        if !self.after_damage {
            const ENDS: &str = "the log ends before it";
            if let Some((_, entry)) =
                self.offsets.previous.filter(|(_, entry)| Some(entry.offset) > last && self.offsets.next.is_none())
            {
                self.offsets.blame(Code::IndexWrongEntry, Severity::Error, offset_entry_words(&entry, ENDS));
            }
            self.offsets.finish(
                Code::IndexWrongEntry,
                |entry| Some(entry.offset) > last,
                |entry| offset_entry_words(entry, ENDS),
            )?;
            self.times.finish(Code::TimeindexWrongEntry, |_| true, |entry| time_entry_words(entry, ENDS))?;
            self.aborts.finish(Code::TxnindexWrongEntry, |_| true, |entry| abort_entry_words(entry, ENDS))?;
        }
        let (incomplete, is_active) = (self.incomplete_times()?, self.partition.is_active(self.number));
        let worst =
            |faults: [Option<Fault>; 3]| faults.into_iter().flatten().rev().max_by_key(|fault| fault.finding.severity);
        let faults = [
            worst([self.offsets.fault, self.offsets.file.and_then(|file| shape_fault(file, is_active)), None]),
            worst([self.times.file.and_then(|file| shape_fault(file, is_active)), self.times.fault, incomplete]),
            worst([
                self.aborts.fault,
                self.missing_abort,
                self.aborts.file.and_then(|file| shape_fault(file, is_active)),
            ]),
        ];
        Ok(faults.into_iter().flatten().collect())
    }

    /// A sealed segment's time index ends with its largest timestamp.
    fn incomplete_times(&self) -> Result<Option<Fault>> {
        let indexed = self
            .times
            .file
            .map(IndexFile::last)
            .transpose()?
            .flatten()
            .map_or(Timestamp::NONE, |entry| entry.timestamp);
        if indexed >= self.largest || (self.partition.is_active(self.number) && self.times.file.is_some()) {
            return Ok(None);
        }
        let message = match self.times.file {
            Some(_) => format!("the index stops short of the segment's largest time, {}", self.largest),
            None => "the time index is missing".into(),
        };
        let finding =
            Finding::new(Code::TimeindexIncomplete, &self.partition.path(self.number, FileKind::TimeIndex), message);
        Ok(Some(Fault { kind: FileKind::TimeIndex, finding, outlasts_log: false }))
    }
}

fn offset_entry_words(entry: &OffsetEntry, clash: &str) -> String {
    format!("the entry puts offset {} at byte {} of the log, but {clash}", entry.offset, entry.position)
}

fn time_entry_words(entry: &TimeEntry, clash: &str) -> String {
    format!("the entry puts time {} at offset {}, but {clash}", entry.timestamp, entry.offset)
}

fn abort_entry_words(entry: &AbortedTransaction, clash: &str) -> String {
    format!(
        "the entry has producer {} abort offsets {} to {}, but {clash}",
        entry.producer_id, entry.first_offset, entry.last_offset
    )
}
