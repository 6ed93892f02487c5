//! One pass over a segment: its batches, and its indexes against them. What it means for the
//! broker is decided later, with the whole partition in view.

use std::ops::ControlFlow;

use super::contents;
use super::epochs::EpochCheck;
use super::{Checker, clean_start};
use crate::codec::Inflater;
use crate::error::{Error, Result};
use crate::finding::{Code, Finding, Severity};
use crate::format::batch::{CURRENT_MAGIC, Header};
use crate::format::index::{AbortedTransaction, IndexEntry};
use crate::format::names::{Checkpoint, FileKind, Stage};
use crate::inspect::index_check::{Fault, IndexCheck, Indexes, is_unfinished};
use crate::log::damage::{Cause, Damage};
use crate::log::file::LogFile;
use crate::log::index_file::IndexFile;
use crate::log::partition::Partition;
use crate::log::scan::{Batch, Cursor, Depth, Entry, Scanner};
use crate::rules::indexing::{DEFAULT_INTERVAL_BYTES, Indexer};
use crate::rules::placement::Misplacement;
use crate::rules::recovery::{Obstacle, Treatment, span};
use crate::rules::transactions::Tracker;
use crate::schema::InternalTopic;
use crate::types::{Offset, OffsetRange, Position};

/// Noise can hold any number of faults. Beyond this many in a segment they are only counted.
const MOST_FLAWS: usize = 10_000;
const METER_STEP_BYTES: u64 = 256 << 10;

/// Something wrong in the `.log` itself.
#[derive(Debug)]
pub(super) struct Flaw {
    pub finding: Finding,
    /// `None` if recovery would not notice it.
    pub obstacle: Option<Obstacle>,
    pub is_tail: bool,
    /// The first offset of the segment's next batch whose content is sound.
    pub next_sound: Option<Offset>,
}

#[derive(Debug)]
pub(super) struct Facts {
    pub number: usize,
    pub size: u64,
    pub treatment: Treatment,
    pub flaws: Vec<Flaw>,
    pub index_faults: Vec<Fault>,
    /// The offsets of its sound batches.
    pub sound: Option<OffsetRange>,
    pub is_damaged: bool,
    pub ends_in_damage: bool,
    pub shows_compaction: bool,
    pub has_wrappers: bool,
    pub has_unknown_txnindex: bool,
    /// For the active segment after a clean stop.
    pub clean_start: Option<clean_start::Outcome>,
}

impl Facts {
    /// The offset after its last sound batch, or its base if it has none.
    pub fn end(&self, partition: &Partition) -> Offset {
        self.sound.map_or(partition.segments[self.number].base, |sound| sound.last + 1)
    }
}

/// What carries over from one segment to the next.
pub(super) struct Continuity {
    pub transactions: Tracker,
    pub epochs: EpochCheck,
    pub errors: Vec<Error>,
}

/// Whether a broker's look at the transaction index, as it loads, meets an unknown version or an
/// entry from before the segment.
fn txnindex_at_load(files: &Indexes) -> Result<(bool, bool)> {
    let Some(index) = &files.aborts else { return Ok((false, false)) };
    index.entries().try_fold((false, false), |(unknown, early), entry| {
        let (_, entry) = entry?;
        Ok((unknown || entry.version != AbortedTransaction::VERSION, early || entry.last_offset < index.base))
    })
}

fn is_flushed(partition: &Partition, number: usize) -> bool {
    let recovery_point = partition.checkpoint(Checkpoint::RecoveryPoint).filter(|_| !partition.is_metadata_log());
    partition.context().is_none()
        || partition.stopped_cleanly()
        || number < partition.segment_of(recovery_point.unwrap_or_default())
}

fn obstacle(damage: &Damage) -> Option<Obstacle> {
    match damage.cause {
        Cause::BadMagic { stated } if stated > CURRENT_MAGIC => None,
        Cause::Misplaced(Misplacement::BelowBase { .. }, _) => Some(Obstacle::BelowBase),
        Cause::BadHeader(_) | Cause::Misplaced(..) => None,
        _ => Some(Obstacle::Invalid),
    }
}

struct Pass<'a> {
    log: &'a LogFile,
    facts: Facts,
    uncounted_flaws: u64,
    /// The flaws from here on have no sound batch after them yet.
    waiting_from: usize,
    /// Recovery's own index, for the entry that would go backwards.
    rebuilt: Option<(Indexer, Offset)>,
}

impl Pass<'_> {
    fn flaw(&mut self, finding: Finding, obstacle: Option<Obstacle>, is_tail: bool) {
        if self.facts.flaws.len() < MOST_FLAWS {
            self.facts.flaws.push(Flaw { finding, obstacle, is_tail, next_sound: None });
        } else {
            self.uncounted_flaws += 1;
        }
    }

    #[inline]
    fn sound(&mut self, batch: &Batch) {
        let header = &batch.header;
        if self.waiting_from < self.facts.flaws.len() || self.facts.sound.is_none() {
            let first = self.log.first_offset(batch).unwrap_or(header.base_offset);
            self.facts.flaws[self.waiting_from..].iter_mut().for_each(|flaw| flaw.next_sound = Some(first));
            self.waiting_from = self.facts.flaws.len();
            self.facts.shows_compaction |= batch.position == Position::START && Some(first) > self.log.bounds.base;
            self.facts.sound = span(self.facts.sound, OffsetRange::new(first, first));
        } else if !header.is_wrapper() {
            self.facts.shows_compaction |= self.facts.sound.is_some_and(|sound| header.base_offset - sound.last > 1);
        }
        self.facts.sound.iter_mut().for_each(|sound| sound.last = header.last_offset());
        self.facts.has_wrappers |= header.is_wrapper();
        self.facts.shows_compaction |= header.is_thinned();
        if let Some(defect) = impossible(header) {
            self.flaw(
                batch.finding(self.log, Code::BatchBadHeader, format!("the batch matches its CRC, but {defect}")),
                None,
                false,
            );
        }
    }

    #[inline]
    fn rebuild_index(&mut self, batch: &Batch) {
        let Some((indexer, last_indexed)) = &mut self.rebuilt else { return };
        let Some(entry) = indexer.batch(batch.position, &batch.header).0 else { return };
        if std::mem::replace(last_indexed, entry.offset) >= entry.offset {
            let culprit = self.facts.flaws.iter_mut().rfind(|flaw| flaw.finding.code == Code::OffsetOutOfOrder);
            culprit.into_iter().for_each(|flaw| flaw.obstacle = Some(Obstacle::OffsetFalls));
            self.rebuilt = None;
        }
    }
}

/// What no broker lets into a log, though a reader can get past it.
#[inline]
fn impossible(header: &Header) -> Option<&'static str> {
    if i64::from(header.count) > header.span() {
        Some("it has more records than offsets")
    } else {
        (header.is_transactional() && header.producer_id.0 < 0).then_some("it is transactional and has no producer")
    }
}

impl Checker<'_> {
    pub(super) fn segment(&self, partition: &Partition, number: usize, carried: &mut Continuity) -> Result<Facts> {
        let (files, segment) = (Indexes::open(partition, number)?, &partition.segments[number]);
        let log = &partition.open(number, self.reading)?;
        let (has_unknown_txnindex, has_early_abort) = txnindex_at_load(&files)?;
        let has_usable_indexes = partition.context().is_none() || (files.offsets.is_some() && !has_early_abort);
        let treatment = Treatment::of(has_usable_indexes, is_flushed(partition, number));
        let facts = Facts {
            number,
            size: log.end().0,
            treatment,
            flaws: Vec::new(),
            index_faults: Vec::new(),
            sound: None,
            is_damaged: false,
            ends_in_damage: false,
            shows_compaction: segment
                .file_name(FileKind::Log)
                .as_encoded_bytes()
                .ends_with(Stage::Swap.suffix().as_bytes()),
            has_wrappers: false,
            has_unknown_txnindex,
            clean_start: None,
        };
        let rebuilt = (treatment != Treatment::Trusted)
            .then(|| (Indexer::new(segment.base, DEFAULT_INTERVAL_BYTES), Offset::MIN));
        let mut pass = Pass { log, facts, uncounted_flaws: 0, waiting_from: 0, rebuilt };
        let mut indexes = IndexCheck::new(partition, number, &files)?;
        let trusts_epochs = treatment == Treatment::Trusted && !partition.may_be_unfinished(number);
        let (topic, mut metered) = (partition.topic().and_then(InternalTopic::named), Position::START);
        let examine = |batch: &Batch, scanner: &mut Scanner, inflater: &mut Inflater| {
            if self.deep { contents::check(batch, topic, scanner, inflater) } else { Ok(None) }
        };
        log.survey_with(Cursor::default(), Depth::Checksums, examine, |seen| {
            let ended = seen.track(&mut carried.transactions);
            indexes.see(seen, ended.as_ref())?;
            if let Some(damage) = seen.entry.damage() {
                pass.facts.is_damaged |= !damage.is_routine(log);
                pass.flaw(damage.finding(log), obstacle(damage), damage.is_tail());
            }
            pass.facts.ends_in_damage = !matches!(seen.entry, Entry::Sound(_));
            let Some(batch) = seen.entry.batch() else { return Ok(ControlFlow::Continue(())) };
            pass.rebuild_index(batch);
            if let Entry::Sound(_) = seen.entry {
                pass.sound(batch);
                carried.epochs.see(log, batch, trusts_epochs);
            }
            match seen.detail.take().map(|trouble| *trouble) {
                Some(Ok(finding)) => pass.flaw(finding, None, false),
                Some(Err(error)) => carried.errors.push(error),
                None => {}
            }
            if batch.end() - metered >= METER_STEP_BYTES {
                (self.meter)(batch.end() - std::mem::replace(&mut metered, batch.end()));
            }
            Ok(ControlFlow::Continue(()))
        })?;
        (self.meter)(log.end() - metered);

        let Pass { mut facts, uncounted_flaws, .. } = pass;
        if let Some(last) = facts.flaws.last_mut().filter(|_| uncounted_flaws > 0) {
            last.finding.message += &format!("; {uncounted_flaws} more faults follow in this file");
        }
        facts.index_faults = indexes.finish()?;
        if is_unfinished(partition, number, files.offsets.as_ref())
            || is_unfinished(partition, number, files.times.as_ref())
        {
            // Their newest entries may be missing or stale. The transaction index is never preallocated.
            facts.index_faults.retain(|fault| fault.kind == FileKind::TransactionIndex && partition.stopped_cleanly());
            facts.index_faults.extend(padding_despite_marker(partition, &files));
        }
        // The cleaner leaves empty segments, with empty indexes. A file that was cut to nothing has entries left.
        facts.shows_compaction |= facts.size == 0 && !partition.is_active(number) && facts.index_faults.is_empty();
        let is_suspect =
            !facts.flaws.is_empty() || facts.index_faults.iter().any(|fault| fault.kind == FileKind::OffsetIndex);
        if let Some(index) = files.offsets.as_ref().filter(|_| is_suspect && treatment == Treatment::Trusted)
            && partition.stopped_cleanly()
            && partition.is_active(number)
        {
            facts.clean_start = Some(clean_start::find_end(log, index)?);
        }
        Ok(facts)
    }
}

fn padding_despite_marker(partition: &Partition, files: &Indexes) -> Option<Fault> {
    fn padded<E: IndexEntry>(file: Option<&IndexFile<E>>) -> Option<Fault> {
        let message =
            "the active index is still preallocated although the stop was clean, as after an I/O error at shutdown";
        let remedy =
            "The broker starts and serves. If its next roll fails, stop it and delete the clean-shutdown marker.";
        let finding = Finding::new(Code::IndexPadded, file.filter(|file| file.slots() > file.len)?.path(), message);
        Some(Fault { kind: E::KIND, finding: finding.rated(Severity::Note).advise(remedy), outlasts_log: false })
    }
    padded(files.times.as_ref()).or_else(|| padded(files.offsets.as_ref())).filter(|_| partition.stopped_cleanly())
}
