//! The damage that lies ahead of consumers in one partition.

use std::ops::ControlFlow;

use crate::error::Result;
use crate::format::index::OffsetEntry;
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::partition::Partition;
use crate::log::scan::{Depth, Entry};
use crate::log::skipped::{Cause, Skipped};
use crate::problem::{Problem, Severity};
use crate::types::{Offset, OffsetRange};

/// How far past a group's offset the log is checked, unless all of it is asked for. What stops a
/// consumer lies within one fetch of it, and a fetch takes 1 MiB of a partition unless set otherwise.
pub const LOOK_AHEAD_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug)]
pub struct Damage {
    pub problem: Problem,
    pub offsets: OffsetRange,
    /// Whether consumers fail at it. They pass over offsets that have no bytes, without a word.
    pub stops_consumers: bool,
    /// The first offset after it at which a broker can start a fetch.
    pub resume: Offset,
}

/// What was checked of a partition, and what was found there.
#[derive(Default)]
pub struct Ahead {
    /// Rising.
    found: Vec<Damage>,
    /// The offsets at which a check stopped short of the log's end, rising.
    stops: Vec<Offset>,
}

/// A broker starts at an index entry and steps from header to header. Unless the damage left its
/// header right, the broker gets past it only from an entry that lies beyond.
fn resume(
    partition: &Partition,
    number: usize,
    log: &LogFile,
    skipped: &Skipped,
    end: Offset,
) -> Result<Offset> {
    let is_framed = skipped.cause == Cause::CrcMismatch
        && log.peek_header(skipped.position)?.is_some_and(|header| {
            header.size() == skipped.bytes() && Some(header.last_offset()) == skipped.last_offset
        });
    if let Some(offset) = skipped
        .resume_offset
        .filter(|_| is_framed || skipped.bytes() == 0)
    {
        return Ok(offset);
    }
    if let Some(index) = partition.index::<OffsetEntry>(number)? {
        for entry in index.entries() {
            let (_, entry) = entry?;
            if entry.position >= skipped.end && entry.position < log.end() {
                return Ok(entry.offset);
            }
        }
    }
    Ok(partition
        .segments
        .get(number + 1)
        .map_or(end, |next| next.base))
}

impl Ahead {
    /// Checks the batches that follow each of `places`, which rise. No byte is checked twice.
    pub fn check(
        partition: &Partition,
        places: &[Offset],
        end: Offset,
        deep: bool,
        reading: &Reading,
    ) -> Result<Self> {
        let (mut ahead, mut rest) = (Self::default(), places);
        while let Some(&from) = rest.first().filter(|from| **from < end) {
            let (mut unchecked_bytes, mut stop) = (LOOK_AHEAD_BYTES, None);
            for number in partition.segment_of(from)..partition.segments.len() {
                let log = partition.open(number, reading)?;
                // A gap shows only from the batch before it, so this enters a little early.
                let start = partition.enter_at_offset(number, &log, from - 1)?.cursor;
                let mut damaged = Vec::new();
                log.survey(start, Depth::Checksums, |seen| {
                    let problem = seen.entry.problem(
                        &log,
                        OffsetRange {
                            first: from,
                            last: Offset::MAX,
                        },
                    );
                    let problem = problem.filter(|problem| problem.severity == Severity::Error);
                    damaged.extend(problem.zip(seen.entry.skipped().cloned()));
                    let Entry::Sound(batch) = &seen.entry else {
                        return Ok(ControlFlow::Continue(()));
                    };
                    let passed = rest.partition_point(|place| *place <= batch.header.last_offset());
                    unchecked_bytes = if passed > 0 {
                        LOOK_AHEAD_BYTES
                    } else {
                        unchecked_bytes
                    };
                    unchecked_bytes = unchecked_bytes.saturating_sub(batch.header.size());
                    rest = &rest[passed..];
                    let next = batch.header.next_offset();
                    stop = Some(next)
                        .filter(|_| unchecked_bytes == 0 && !deep && from < next && next < end);
                    Ok(if stop.is_some() {
                        ControlFlow::Break(())
                    } else {
                        ControlFlow::Continue(())
                    })
                })?;
                for (problem, skipped) in damaged {
                    let resume = resume(partition, number, &log, &skipped, end)?;
                    let first = skipped
                        .first_offset
                        .or(skipped.resume_offset)
                        .unwrap_or(from);
                    let offsets = OffsetRange {
                        first,
                        last: skipped.last_offset.unwrap_or(resume - 1).max(first),
                    };
                    ahead.found.push(Damage {
                        problem,
                        offsets,
                        stops_consumers: skipped.bytes() > 0,
                        resume,
                    });
                }
                if stop.is_some() {
                    break;
                }
            }
            let Some(stop) = stop else { break };
            ahead.stops.push(stop);
        }
        ahead.found.sort_by_key(|damage| damage.offsets.first);
        // One jump has to clear all the damage that it would land in.
        for at in (1..ahead.found.len()).rev() {
            let next = &ahead.found[at];
            if next.stops_consumers && next.offsets.first <= ahead.found[at - 1].resume {
                ahead.found[at - 1].resume = next.resume.max(ahead.found[at - 1].resume);
            }
        }
        Ok(ahead)
    }

    /// The first damage that stops a consumer at `place`, or else the first that it passes over.
    pub fn first_after(&self, place: Offset) -> Option<&Damage> {
        let mut later = self
            .found
            .iter()
            .filter(|damage| place < damage.resume.max(damage.offsets.last + 1));
        later
            .clone()
            .find(|damage| damage.stops_consumers)
            .or_else(|| later.next())
    }

    /// The first offset after `place` that was not checked.
    pub fn unchecked_after(&self, place: Offset) -> Option<Offset> {
        self.stops
            .get(self.stops.partition_point(|stop| *stop <= place))
            .copied()
    }
}
