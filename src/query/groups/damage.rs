//! The damage that lies ahead of consumers in one partition.

use std::ops::ControlFlow;

use crate::error::Result;
use crate::format::batch::Header;
use crate::format::index::OffsetEntry;
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::partition::Partition;
use crate::log::scan::{Depth, Entry};
use crate::log::skipped::{Cause, Skipped};
use crate::problem::{Problem, Severity};
use crate::types::{Offset, OffsetRange};

/// How far past a group's offset the log is checked, unless all of it is asked for. What stops a
/// consumer lies within one fetch of it, and a fetch takes 1 MiB of a partition unless set
/// otherwise.
pub const LOOK_AHEAD_BYTES: u64 = 16 << 20;

/// A stretch of the log that is corrupt or missing.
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
    if let Some(offset) = skipped.resume_offset
        && (is_framed || skipped.bytes() == 0)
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

/// A pass over one copy of a partition, from each place to a little beyond it.
struct Check<'a> {
    partition: &'a Partition,
    /// The places that the pass has not reached, rising.
    places: &'a [Offset],
    end: Offset,
    deep: bool,
    /// How much more is read, unless another place comes first.
    bytes_left: u64,
    found: Vec<Damage>,
}

impl Check<'_> {
    /// Checks from a place on. Gives the offset at which it stopped, if that is short of the end.
    fn run_from(&mut self, from: Offset, reading: &Reading) -> Result<Option<Offset>> {
        self.bytes_left = LOOK_AHEAD_BYTES;
        for number in self.partition.segment_of(from)..self.partition.segments.len() {
            if let Some(stop) = self.segment(number, from, reading)? {
                return Ok(Some(stop));
            }
        }
        Ok(None)
    }

    fn segment(
        &mut self,
        number: usize,
        from: Offset,
        reading: &Reading,
    ) -> Result<Option<Offset>> {
        let partition = self.partition;
        let log = partition.open(number, reading)?;
        // A gap shows only from the batch before it, so this enters a little early.
        let start = partition.enter_at_offset(number, &log, from - 1)?.cursor;
        let wanted = OffsetRange {
            first: from,
            last: Offset::MAX,
        };
        let mut damaged = Vec::new();
        let mut stop = None;
        log.survey(start, Depth::Checksums, |seen| {
            if let Some(problem) = seen.entry.problem(&log, wanted)
                && problem.severity == Severity::Error
                && let Some(skipped) = seen.entry.skipped()
            {
                damaged.push((problem, skipped.clone()));
            }
            if let Entry::Sound(batch) = &seen.entry {
                self.pass(&batch.header);
                let next = batch.header.next_offset();
                if self.bytes_left == 0 && !self.deep && from < next && next < self.end {
                    stop = Some(next);
                    return Ok(ControlFlow::Break(()));
                }
            }
            Ok(ControlFlow::Continue(()))
        })?;
        for (problem, skipped) in damaged {
            let resume = resume(partition, number, &log, &skipped, self.end)?;
            let first = skipped.first_offset.or(skipped.resume_offset);
            let first = first.unwrap_or(from);
            let last = skipped.last_offset.unwrap_or(resume - 1).max(first);
            self.found.push(Damage {
                problem,
                offsets: OffsetRange { first, last },
                stops_consumers: skipped.bytes() > 0,
                resume,
            });
        }
        Ok(stop)
    }

    /// Counts an intact batch. Each place in it starts the look-ahead anew.
    fn pass(&mut self, batch: &Header) {
        let passed = self.places.partition_point(|at| *at <= batch.last_offset());
        if passed > 0 {
            self.places = &self.places[passed..];
            self.bytes_left = LOOK_AHEAD_BYTES;
        }
        self.bytes_left = self.bytes_left.saturating_sub(batch.size());
    }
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
        let mut check = Check {
            partition,
            places,
            end,
            deep,
            bytes_left: 0,
            found: Vec::new(),
        };
        let mut stops = Vec::new();
        while let Some(&from) = check.places.first()
            && from < end
            && let Some(stop) = check.run_from(from, reading)?
        {
            stops.push(stop);
        }
        let mut found = check.found;
        found.sort_by_key(|damage| damage.offsets.first);
        // One jump has to clear all the damage that it would land in.
        for at in (1..found.len()).rev() {
            let next = &found[at];
            if next.stops_consumers && next.offsets.first <= found[at - 1].resume {
                found[at - 1].resume = next.resume.max(found[at - 1].resume);
            }
        }
        Ok(Self { found, stops })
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
