//! What must hold of a new log before a byte of it is written. These checks share no reasoning with
//! the code that made the log, so that a mistake there ends in a refusal and not in a loss.

use std::collections::HashMap;

use super::batches::Batches;
use super::markers::Evidence;
use super::new_log::NewLog;
use super::old_aborts::OldAborts;
use crate::error::{Error, Result};
use crate::format::batch::Header;
use crate::format::control::Marker;
use crate::log::Reading;
use crate::rules::MAX_SEGMENT_BYTES;
use crate::types::{Offset, Position, ProducerId};

/// A rule that a new log breaks.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
enum Violation {
    #[error("offsets would not rise at {0}")]
    OffsetsFall(Offset),
    #[error("the segment at offset {0} could not hold its batches")]
    SegmentOverflows(Offset),
    #[error("byte {1} of the segment at offset {0} would be neither kept nor accounted for")]
    Unaccounted(Offset, Position),
    #[error(
        "the records from offset {0} would be hidden, although the old index does not abort them"
    )]
    HidesRecords(Offset),
    #[error("the records from offset {0} would be served, although the old index aborts them")]
    ShowsAborted(Offset),
}

/// Fails, and names the rule, if the log must not be written.
pub fn check(log: &NewLog, reading: &Reading) -> Result<()> {
    let mut result = offsets_rise(log).and_then(|()| every_byte_is_accounted_for(log));
    if result.is_ok() && log.has_transactions && !log.lost.is_empty() {
        result = outcomes_stay(log, reading)?;
    }
    result.map_err(|violation| {
        let reason = format!(
            "kdump leaves this partition as it is, because its plan failed its own check: \
             {violation}. Give another copy with --from, or restore a backup."
        );
        Error::refused(&log.own().dir, reason)
    })
}

fn offsets_rise(log: &NewLog) -> Result<(), Violation> {
    let mut end = Offset::MIN;
    let mut last_base = None;
    for segment in &log.segments {
        if segment.base < end || Some(segment.base) <= last_base {
            return Err(Violation::OffsetsFall(segment.base));
        }
        last_base = Some(segment.base);
        if segment.bytes > MAX_SEGMENT_BYTES {
            return Err(Violation::SegmentOverflows(segment.base));
        }
        for run in &segment.runs {
            if run.offsets.first < end {
                return Err(Violation::OffsetsFall(run.offsets.first));
            }
            if run.offsets.last.relative_to(segment.base).is_none() {
                return Err(Violation::SegmentOverflows(segment.base));
            }
            end = run.end();
        }
    }
    Ok(())
}

/// The kept runs and the dropped bytes must make up each of the original's files exactly.
fn every_byte_is_accounted_for(log: &NewLog) -> Result<(), Violation> {
    let mut stretches = vec![Vec::new(); log.lengths.len()];
    for run in log.runs().filter(|run| run.lies_in(log.copy)) {
        stretches[run.origin.segment].push((run.from, run.to));
    }
    for dropped in &log.dropped {
        stretches[dropped.origin.segment].push((dropped.from, dropped.to));
    }
    for (number, mut stretches) in stretches.into_iter().enumerate() {
        let base = log.own().segments[number].base;
        stretches.sort_unstable();
        let mut done = Position::START;
        for (from, to) in stretches {
            if from != done {
                return Err(Violation::Unaccounted(base, done));
            }
            done = to;
        }
        if done != log.lengths[number] {
            return Err(Violation::Unaccounted(base, done));
        }
    }
    Ok(())
}

/// The batches that a producer has written since its last marker.
#[derive(Default)]
struct Pending {
    /// The first of them.
    first: Offset,
    /// The first that the old index lists as aborted.
    aborted: Option<Offset>,
    /// The first that it does not list.
    unlisted: Option<Offset>,
}

/// Plays the new log as a consumer would, and holds it against the old transaction indexes.
struct Consumer<'a> {
    log: &'a NewLog,
    old: OldAborts<'a>,
    evidence: HashMap<Offset, Evidence>,
    pending: HashMap<ProducerId, Pending>,
}

/// No transaction that reaches across a loss may end otherwise than the old indexes say.
fn outcomes_stay(log: &NewLog, reading: &Reading) -> Result<Result<(), Violation>> {
    let first_lost = log.lost[0].first;
    // Only the segment with the first loss, and the one before it, are read before that loss.
    let begun = log.segments.partition_point(|it| it.base <= first_lost);
    let segments = &log.segments[begun.saturating_sub(2)..];
    let from = segments.first().map_or(first_lost, |first| first.base);
    let mut consumer = Consumer {
        log,
        old: OldAborts::read(log.own(), from, log.differs_from.unwrap_or(Offset::MAX)),
        evidence: log
            .markers
            .iter()
            .map(|it| (it.offset, it.evidence))
            .collect(),
        pending: HashMap::new(),
    };
    let mut result = Ok(());
    let mut batches = Batches::new(&log.copies, reading);
    for run in segments.iter().flat_map(|segment| &segment.runs) {
        batches.read(run, |header, _, marker| {
            if result.is_ok() {
                result = consumer.batch(header, marker);
            }
            Ok(())
        })?;
    }
    Ok(result)
}

impl Consumer<'_> {
    fn batch(&mut self, header: &Header, marker: Option<Marker>) -> Result<(), Violation> {
        let producer = header.producer_id;
        let offset = header.base_offset;
        let entry = self.old.next_of(producer, offset);
        if header.is_transactional() && !header.is_control() && header.count > 0 {
            let pending = self.pending.entry(producer).or_insert(Pending {
                first: offset,
                ..Pending::default()
            });
            if entry.is_some_and(|entry| entry.first_offset <= offset) {
                pending.aborted.get_or_insert(offset);
            } else {
                pending.unlisted.get_or_insert(offset);
            }
        }
        let Some(marker) = marker else {
            return Ok(());
        };
        let Some(pending) = self.pending.remove(&producer) else {
            return Ok(());
        };
        let lost = &self.log.lost;
        let next_loss = lost.get(lost.partition_point(|it| it.first < pending.first));
        let crosses_a_loss = next_loss.is_some_and(|it| it.first <= offset);
        // The coordinator outweighs an index, and an abort without evidence needs consent.
        let evidence = self.evidence.get(&offset);
        if !crosses_a_loss || matches!(evidence, Some(Evidence::Coordinator | Evidence::None)) {
            return Ok(());
        }
        let is_listed = entry.is_some_and(|entry| entry.last_offset == offset);
        match (marker.aborts, pending.aborted, pending.unlisted) {
            (false, Some(aborted), _) => Err(Violation::ShowsAborted(aborted)),
            (true, _, Some(unlisted)) if is_listed => Err(Violation::HidesRecords(unlisted)),
            _ => Ok(()),
        }
    }
}
