//! The search of one directory, file by file.
//!
//! Batches that are not compressed are searched as they are stored, many at once. The others are
//! searched when they are inflated. Records are parsed only where that finds something.

use std::collections::HashSet;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::hit::{Fields, Hidden, Hit, Test};
use super::matcher::Matcher;
use crate::codec::Inflater;
use crate::decode::{Decoding, Lens};
use crate::error::{Error, Result};
use crate::format::batch::Header;
use crate::format::names::{DirState, FileKind, FileName, Stage};
use crate::format::payload::Payload;
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::outcomes::{Outcome, Outcomes};
use crate::log::parallel::{self, Part, Visitor, Yield};
use crate::log::partition::{LISTINGS_OF_A_LIVE_PARTITION, Partition, Scope};
use crate::log::scan::{Batch, Cursor, Depth, Entry, Scanner};
use crate::log::skipped::{Cause, Skipped};
use crate::problem::Problem;
use crate::query::visibility::{Horizon, Visibility, once};
use crate::types::{Offset, OffsetRange, Position};

/// Damaged bytes are searched in pieces of this size.
const PIECE_BYTES: u64 = 4 << 20;
/// The pieces overlap by this much, so that a match of up to this length is whole in one of them.
const OVERLAP_BYTES: u64 = 64 << 10;

/// What a search met besides records.
#[derive(Debug)]
pub enum Note {
    /// These bytes are not intact records. They were searched as they lie on the disk, which does
    /// not find what is compressed or encoded in them.
    Damage(Box<Problem>),
    /// Damaged bytes match, and no record can be read from them.
    MatchInDamage { file: PathBuf, position: Position },
    /// A file or a batch was not searched.
    Failure(Error),
}

/// What a stretch of a file gave.
pub struct Found<T> {
    /// What the caller made of the hits.
    pub items: Vec<T>,
    /// For each hit, how many items there were after it.
    pub ends: Vec<usize>,
    pub notes: Vec<Note>,
    /// How many keys and values had a schema that did not decode them.
    pub undecoded: u64,
}

impl<T> Default for Found<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            ends: Vec::new(),
            notes: Vec::new(),
            undecoded: 0,
        }
    }
}

impl<T: Send> Part for Found<T> {
    #[inline]
    fn held_bytes(&self) -> usize {
        size_of_val(self.items.as_slice())
            + size_of_val(self.ends.as_slice())
            + self.notes.len() * size_of::<Problem>()
    }

    fn clear(&mut self) {
        self.items.clear();
        self.ends.clear();
        self.notes.clear();
        self.undecoded = 0;
    }
}

/// What is searched for.
pub struct Search<'a> {
    pub matcher: &'a Matcher,
    /// For keys and for values. Their decoded text is searched as well as their bytes.
    pub decodings: &'a [Decoding; 2],
    /// Whether the records that do not match are wanted.
    pub is_inverted: bool,
    pub reading: &'a Reading,
}

type Consume<'a, T> = &'a mut dyn FnMut(&mut Found<T>) -> Result<ControlFlow<()>>;

impl Search<'_> {
    /// Searches a partition's segments, and then the other files beside them that hold records.
    ///
    /// `each` turns a hit into items. It runs on any thread, and may see a hit twice. `consume`
    /// gets the items once and in order, and may end the search. Only its own failure is returned.
    pub fn run<T: Send>(
        &self,
        partition: &Partition,
        each: impl Fn(&Hit, &mut Vec<T>) + Sync,
        mut consume: impl FnMut(&mut Found<T>) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let mut searched = HashSet::new();
        let mut relisted = None;
        // A running broker renames a segment before it deletes it. A new listing finds it again.
        for listings in 1.. {
            let listing = relisted.as_ref().unwrap_or(partition);
            let may_list_again = listings < LISTINGS_OF_A_LIVE_PARTITION && listing.is_live();
            let mut has_moved_on = false;
            let visibility = OnceLock::new();
            for file in files_of(listing) {
                if !searched.insert(file.path.clone()) {
                    continue;
                }
                let flow = match self.file(listing, &file, &visibility, &each, &mut consume)? {
                    Ok(flow) => flow,
                    Err(error) if may_list_again && error.is_not_found() => {
                        searched.remove(&file.path);
                        has_moved_on = true;
                        break;
                    }
                    Err(error) => consume(&mut failed(error))?,
                };
                if flow.is_break() {
                    return Ok(());
                }
            }
            if !has_moved_on {
                break;
            }
            match partition.read_again(self.reading) {
                Ok(listing) => relisted = Some(listing),
                // The broker has deleted the whole directory.
                Err(error) if error.is_not_found() => break,
                Err(error) => return consume(&mut failed(error)).map(drop),
            }
        }
        Ok(())
    }

    /// The outer failure is that of `consume`, and the inner one that of the file.
    fn file<'p, T: Send>(
        &'p self,
        partition: &'p Partition,
        file: &File,
        visibility: &OnceLock<Option<Visibility<'p>>>,
        each: &(impl Fn(&Hit, &mut Vec<T>) + Sync),
        consume: Consume<T>,
    ) -> Result<Result<ControlFlow<()>>> {
        let opened = match file.role {
            Role::Segment(number) => partition.open_bare(number, self.reading),
            Role::Hidden(_) => (self.reading.store.open(&file.path))
                .map(|source| LogFile::new(source, self.reading)),
        };
        let log = match opened {
            Ok(log) => log,
            Err(error) => return Ok(Err(error)),
        };
        let lenses = Lens::both(self.decodings, partition.topic());
        let visitor = FileSearch {
            search: self,
            partition,
            role: file.role,
            lenses,
            parses_all: self.is_inverted || lenses.iter().any(|lens| !lens.is_clear()),
            visibility,
            outcomes: OnceLock::new(),
            each,
            item: PhantomData,
        };
        let mut consumed = Ok(ControlFlow::Continue(()));
        let scanned = parallel::scan(
            &log,
            Cursor::default(),
            Depth::Checksums,
            &visitor,
            |found| {
                consumed = consume(found);
                Ok(*consumed.as_ref().unwrap_or(&ControlFlow::Break(())))
            },
        );
        let flow = consumed?;
        Ok(scanned.map(|()| flow))
    }
}

fn failed<T>(error: Error) -> Found<T> {
    Found {
        notes: vec![Note::Failure(error)],
        ..Found::default()
    }
}

/// What a file is to its directory.
#[derive(Clone, Copy)]
enum Role {
    /// A segment of the log, by its number.
    Segment(usize),
    /// A file from which nothing is served.
    Hidden(Hidden),
}

struct File {
    path: PathBuf,
    role: Role,
}

/// The files of a directory that hold records.
fn files_of(partition: &Partition) -> Vec<File> {
    let mut files = Vec::new();
    for number in partition.selected() {
        files.push(File {
            path: partition.path(number, FileKind::Log),
            role: Role::Segment(number),
        });
    }
    if partition.scope != Scope::Whole {
        return files;
    }
    for file in &partition.others {
        let text = file.to_string_lossy();
        let name = FileName::parse(&text);
        // Somebody's copy, such as `00000000000000000000.log.bak`, holds records too.
        let is_copy = name.leading_offset().is_some() && text.contains(".log.");
        if is_copy || matches!(name.kind, Some(FileKind::Log | FileKind::KraftSnapshot)) {
            files.push(File {
                path: partition.dir.join(file),
                role: Role::Hidden(hidden_file(&name)),
            });
        }
    }
    files
}

fn hidden_file(name: &FileName) -> Hidden {
    if name.stage == Stage::Deleted {
        Hidden::DeletedFile
    } else {
        Hidden::OtherFile
    }
}

/// Why nothing in a partition's segments is served, if that is so.
fn hidden_partition(partition: &Partition) -> Option<Hidden> {
    match partition.name.as_ref().map(|name| name.state) {
        Some(DirState::Delete) => return Some(Hidden::DeletedDirectory),
        Some(DirState::Stray) => return Some(Hidden::StrayDirectory),
        Some(DirState::Future) => return Some(Hidden::FutureDirectory),
        None if partition.log_dir.is_some() => return Some(Hidden::StrayDirectory),
        Some(DirState::Current) | None => {}
    }
    if partition.scope != Scope::Detached {
        return None;
    }
    // A file that was named by itself and lies in no log directory is taken as a log of its own.
    let label = partition.label();
    let text = label.to_string_lossy();
    let name = FileName::parse(&text);
    if partition.log_dir.is_none() && name.stage == Stage::Live {
        return None;
    }
    Some(hidden_file(&name))
}

/// Whether a batch matches its checksum.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Integrity {
    Intact,
    Corrupt,
}

struct FileSearch<'a, 'p, T, F> {
    search: &'p Search<'p>,
    partition: &'p Partition,
    role: Role,
    lenses: [Lens<'a>; 2],
    /// Whether a record can be a hit though its stored bytes do not match.
    parses_all: bool,
    /// Read at the first hit in the partition. `None` if it is not served at all.
    visibility: &'a OnceLock<Option<Visibility<'p>>>,
    outcomes: OnceLock<Arc<Outcomes>>,
    each: &'a F,
    item: PhantomData<fn() -> T>,
}

impl<T: Send, F: Fn(&Hit, &mut Vec<T>) + Sync> Visitor for FileSearch<'_, '_, T, F> {
    type Part = Found<T>;

    #[inline]
    fn visit(
        &self,
        entry: Entry,
        scanner: &mut Scanner,
        inflater: &mut Inflater,
        out: &mut Yield<Found<T>>,
    ) -> Result<ControlFlow<()>> {
        let log = scanner.log;
        match &entry {
            Entry::Skipped(skipped) => self.damage(skipped, scanner, inflater, out)?,
            Entry::Misplaced(batch, _) => {
                let bytes = scanner.bytes(batch)?;
                self.batch(log, batch, bytes, Integrity::Intact, inflater, out)?;
            }
            Entry::Sound(batch) => {
                let bytes = scanner.bytes(batch)?;
                self.batch(log, batch, bytes, Integrity::Intact, inflater, out)?;
                if !self.parses_all {
                    let first_match = |bytes: &[u8]| self.search.matcher.first_within(bytes);
                    scanner.pass_unmatched(batch, out, first_match);
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

impl<T: Send, F: Fn(&Hit, &mut Vec<T>) + Sync> FileSearch<'_, '_, T, F> {
    /// Gives how many of the batch's records were hits.
    fn batch(
        &self,
        log: &LogFile,
        batch: &Batch,
        bytes: &[u8],
        integrity: Integrity,
        inflater: &mut Inflater,
        out: &mut Yield<Found<T>>,
    ) -> Result<usize> {
        let matcher = self.search.matcher;
        if batch.header.is_control() {
            return Ok(0);
        }
        let payload = match Payload::open(&batch.header, bytes, inflater) {
            Ok(payload) => payload,
            // The caller reports a corrupt batch as a whole.
            Err(_) if integrity == Integrity::Corrupt => return Ok(0),
            Err(error) => {
                out.part.notes.push(match batch.uninflatable(log, error) {
                    Ok(problem) => Note::Damage(problem.into()),
                    Err(error) => Note::Failure(error),
                });
                return Ok(0);
            }
        };
        let stored_may_match = matcher.may_match_within(payload.bytes());
        if !stored_may_match && !self.parses_all {
            return Ok(0);
        }
        let mut test = Test::new(matcher, self.lenses);
        let mut hits = 0;
        for record in payload.records() {
            let record = match record {
                Ok(record) => record,
                Err(cause) => {
                    if integrity == Integrity::Intact {
                        let problem = batch.undecodable(log, cause);
                        out.part.notes.push(Note::Damage(problem.into()));
                    }
                    if hits == 0 && stored_may_match && integrity == Integrity::Intact {
                        self.note_match_in_damage(log, batch.position, out);
                    }
                    break;
                }
            };
            let fields = if stored_may_match {
                test.fields(&record)
            } else {
                test.with_decoded(Fields::default(), &record)
            };
            if fields.is_any() == self.search.is_inverted {
                continue;
            }
            let hidden = if integrity == Integrity::Corrupt || record.fails_crc() {
                Some(Hidden::Corrupt)
            } else {
                // A file that fails here is reported when its own turn comes.
                let hidden = self.hidden(&batch.header, record.offset);
                hidden.unwrap_or(Some(Hidden::Unknown))
            };
            let hit = Hit {
                file: log.path(),
                batch,
                record: &record,
                fields,
                hidden,
            };
            (self.each)(&hit, &mut out.part.items);
            out.part.ends.push(out.part.items.len());
            hits += 1;
            out.spill_if_full()?;
        }
        out.part.undecoded += test.undecoded;
        Ok(hits)
    }

    /// Searches the records that can still be read from damaged bytes, and then the bytes.
    #[cold]
    fn damage(
        &self,
        skipped: &Skipped,
        scanner: &mut Scanner,
        inflater: &mut Inflater,
        out: &mut Yield<Found<T>>,
    ) -> Result<()> {
        let log = scanner.log;
        if skipped.cause == Cause::ZeroTail && skipped.is_routine {
            return Ok(());
        }
        // The end of a running broker's log is only a batch that it is writing just now.
        if !(skipped.is_routine && self.partition.is_live()) {
            let problem = skipped.problem(log);
            out.part.notes.push(Note::Damage(problem.into()));
        }
        let mut at = skipped.position;
        while let Some(batch) = scanner.framed_at(at)? {
            if batch.end() > skipped.end || !batch.header.is_plausible() {
                break;
            }
            let bytes = scanner.bytes(&batch)?;
            if self.batch(log, &batch, bytes, Integrity::Corrupt, inflater, out)? == 0 {
                self.damaged_bytes(log, at, batch.end(), out)?;
            }
            at = batch.end();
        }
        self.damaged_bytes(log, at, skipped.end, out)
    }

    fn damaged_bytes(
        &self,
        log: &LogFile,
        mut at: Position,
        end: Position,
        out: &mut Yield<Found<T>>,
    ) -> Result<()> {
        while at < end {
            let len = (end - at).min(PIECE_BYTES + OVERLAP_BYTES);
            let bytes = log.source.copy(at, len as usize)?;
            if let Some(start) = self.search.matcher.first_within(&bytes) {
                self.note_match_in_damage(log, at + start as u64, out);
                break;
            }
            at = at + PIECE_BYTES;
        }
        Ok(())
    }

    fn note_match_in_damage(&self, log: &LogFile, position: Position, out: &mut Yield<Found<T>>) {
        if !self.search.is_inverted {
            let file = log.path().into();
            out.part.notes.push(Note::MatchInDamage { file, position });
        }
    }

    /// Why a `read_committed` consumer does not get an intact record, if that is so.
    fn hidden(&self, batch: &Header, offset: Offset) -> Result<Option<Hidden>> {
        let number = match self.role {
            Role::Segment(number) => number,
            Role::Hidden(hidden) => return Ok(Some(hidden)),
        };
        let reading = self.search.reading;
        let visibility = once(self.visibility, || {
            if hidden_partition(self.partition).is_some() {
                return Ok(None);
            }
            let extent = self.partition.extent(reading)?;
            let horizon = Horizon::new(extent, extent.high_watermark);
            Ok(Some(Visibility::new(self.partition, horizon, reading)))
        })?;
        let Some(visibility) = visibility else {
            return Ok(hidden_partition(self.partition));
        };
        let extent = &visibility.horizon.extent;
        if offset < extent.start {
            return Ok(Some(Hidden::BelowLogStart));
        }
        match visibility.outcome(batch, number, OffsetRange::ALL, &self.outcomes)? {
            Outcome::Aborted => return Ok(Some(Hidden::Aborted)),
            Outcome::Open => return Ok(Some(Hidden::OpenTransaction)),
            Outcome::Committed => {}
        }
        if extent.high_watermark_is_checkpointed && offset >= extent.high_watermark {
            return Ok(Some(Hidden::AboveHighWatermark));
        }
        let unstable = visibility.first_unstable_offset()?;
        if unstable.is_some_and(|first| offset >= first) {
            return Ok(Some(Hidden::OpenTransaction));
        }
        Ok(None)
    }
}
