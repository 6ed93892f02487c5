//! The records of several partitions in one stream, by time. Each partition keeps its own order, and
//! of their next records the oldest goes first.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::io::ErrorKind;
use std::ops::ControlFlow;
use std::path::Path;

use super::layout::{Bookmark, Layout, Misread, Printed, Shown};
use super::records::Consumer;
use crate::decode::Failure;
use crate::error::{Error, Result};
use crate::format::record::Record;
use crate::problem::Problem;
use crate::types::{Offset, Timestamp};

/// A stretch of ordinary batches always fits, however low `--max-inflate-bytes` is.
const LEAST_LIMIT_BYTES: usize = 16 << 20;

/// Puts each record's time before it.
struct Timed<L>(L);

impl<L: Layout> Layout for Timed<L> {
    #[inline]
    fn record(&self, out: &mut Vec<u8>, shown: Shown, record: &Record) -> Result<(), Misread> {
        out.extend_from_slice(&record.timestamp.0.to_le_bytes());
        self.0.record(out, shown, record)
    }
}

/// What was read of one partition, and not yet given out.
#[derive(Default)]
struct Lane {
    bytes: Vec<u8>,
    start: usize,
    records: VecDeque<(Offset, usize)>,
    /// Each with the place in `bytes` where it was met.
    problems: VecDeque<(usize, Result<Problem>)>,
    undecoded: VecDeque<(Offset, Box<Failure>)>,
    mistimed: Option<Offset>,
    bookmark: Option<Bookmark>,
    has_ended: bool,
}

impl Lane {
    /// Reads a stretch that has records. No file stays open.
    fn fill<L: Layout>(&mut self, consumer: &Consumer, layout: impl Fn(&Path) -> L) {
        self.problems.iter_mut().for_each(|(at, _)| *at = 0);
        (self.bytes, self.start) = (Vec::new(), 0);
        let limit_bytes = consumer
            .reading()
            .inflate_limit_bytes
            .max(LEAST_LIMIT_BYTES);
        let read = consumer.read_from(
            self.bookmark,
            |file| Timed(layout(file)),
            |part| {
                let before = self.bytes.len();
                if before > limit_bytes {
                    return Err(Error::Output(ErrorKind::OutOfMemory.into()));
                }
                self.bytes.extend_from_slice(&part.bytes);
                self.records.extend(
                    part.records
                        .iter()
                        .map(|(offset, end)| (*offset, before + end)),
                );
                self.problems
                    .extend(part.problems.drain(..).map(|(at, met)| (before + at, met)));
                self.undecoded.extend(part.undecoded.drain(..));
                (self.mistimed, self.bookmark) = (self.mistimed.or(part.mistimed), part.bookmark);
                let is_enough = self.bookmark.is_some() && !self.records.is_empty();
                Ok(if is_enough {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                })
            },
        );
        self.has_ended = !matches!(read, Ok(ControlFlow::Break(())));
        let Err(mut error) = read else { return };
        if self.bytes.len() > limit_bytes {
            let reason = format!(
                "the rest is left out, because --merge would have to hold more than {limit_bytes} bytes of output for one batch; \
                 read it without --merge, or raise --max-inflate-bytes"
            );
            error = Error::refused(&consumer.partition().label(), reason);
        }
        self.bytes
            .truncate(self.records.back().map_or(0, |(_, end)| *end));
        self.problems.push_back((self.bytes.len(), Err(error)));
    }

    fn next_time(&self) -> Option<Timestamp> {
        self.bytes[self.start..]
            .first_chunk()
            .map(|time| Timestamp(i64::from_le_bytes(*time)))
    }

    /// Moves the next record to `part`, with the problems up to it. After the last record, only problems are left.
    fn take(&mut self, part: &mut Printed) {
        let record = self.records.pop_front();
        let end = record.map_or(usize::MAX, |(_, end)| end);
        while self.problems.front().is_some_and(|(at, _)| *at < end) {
            part.problems
                .extend(self.problems.pop_front().map(|(_, met)| (0, met)));
        }
        let Some((offset, end)) = record else { return };
        part.bytes.extend_from_slice(
            &self.bytes[std::mem::replace(&mut self.start, end) + size_of::<i64>()..end],
        );
        part.records.push((offset, part.bytes.len()));
        part.mistimed = self.mistimed.take_if(|first| *first == offset);
        if self
            .undecoded
            .front()
            .is_some_and(|(failed, _)| *failed == offset)
        {
            part.undecoded.extend(self.undecoded.pop_front());
        }
    }
}

/// Gives `consume` one record at a time, with the place of its consumer. `layout` is asked with that
/// place and a segment's file. Of records with one time, the earlier consumer's goes first.
pub fn merge<L: Layout>(
    consumers: &[Consumer],
    layout: impl Fn(usize, &Path) -> L,
    mut consume: impl FnMut(usize, &mut Printed) -> Result<ControlFlow<()>>,
) -> Result<ControlFlow<()>> {
    let mut lanes: Vec<_> = consumers.iter().map(|_| Lane::default()).collect();
    // A lane without a time has its turn at once: it has not started, or has only problems left.
    let mut turns: BinaryHeap<_> = (0..lanes.len())
        .map(|place| Reverse((None, place)))
        .collect();
    let mut part = Printed::default();
    while let Some(Reverse((_, place))) = turns.pop() {
        let lane = &mut lanes[place];
        lane.take(&mut part);
        if consume(place, &mut part)?.is_break() {
            return Ok(ControlFlow::Break(()));
        }
        crate::log::parallel::Part::clear(&mut part);
        if lane.records.is_empty() && !lane.has_ended {
            lane.fill(&consumers[place], |file| layout(place, file));
        }
        if !lane.records.is_empty() || !lane.problems.is_empty() {
            turns.push(Reverse((lane.next_time(), place)));
        }
    }
    Ok(ControlFlow::Continue(()))
}
