//! The records of several partitions in one stream, by time. Each partition keeps its own order,
//! and of their next records the oldest goes first.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::io::ErrorKind;
use std::ops::ControlFlow;
use std::path::Path;

use super::layout::{Bookmark, Layout, Printed};
use super::records::Consumer;
use crate::decode::Failure;
use crate::error::{Error, Result};
use crate::log::parallel::Part;
use crate::problem::Problem;
use crate::types::{Offset, Timestamp};

/// A stretch of ordinary batches always fits, however low `--max-inflate-bytes` is.
const LEAST_LIMIT_BYTES: usize = 16 << 20;

/// A record that waits for its turn.
struct Waiting {
    offset: Offset,
    time: Timestamp,
    /// Where its output ends.
    end: usize,
}

/// What was read of one partition, and not yet given out.
#[derive(Default)]
struct Lane {
    bytes: Vec<u8>,
    /// Where the output of the next record starts.
    start: usize,
    records: VecDeque<Waiting>,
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
        for (at, _) in &mut self.problems {
            *at = 0;
        }
        self.bytes = Vec::new();
        self.start = 0;
        let limit_bytes = consumer
            .reading()
            .inflate_limit_bytes
            .max(LEAST_LIMIT_BYTES);
        let read = consumer.read_from(self.bookmark, layout, |part| {
            if self.bytes.len() > limit_bytes {
                // A consumer goes on after any failure but that of its output.
                return Err(Error::Output(ErrorKind::OutOfMemory.into()));
            }
            self.add(part);
            if self.bookmark.is_some() && !self.records.is_empty() {
                return Ok(ControlFlow::Break(()));
            }
            Ok(ControlFlow::Continue(()))
        });
        self.has_ended = !matches!(read, Ok(ControlFlow::Break(())));
        let Err(mut error) = read else { return };
        if self.bytes.len() > limit_bytes {
            let reason = format!(
                "The rest is left out, because --merge would have to hold more than {limit_bytes} \
                 bytes of output for one batch. Read it without --merge, or raise \
                 --max-inflate-bytes."
            );
            error = Error::refused(&consumer.partition().label(), reason);
        }
        self.bytes
            .truncate(self.records.back().map_or(0, |last| last.end));
        self.problems.push_back((self.bytes.len(), Err(error)));
    }

    fn add(&mut self, part: &mut Printed) {
        assert_eq!(
            part.records.len(),
            part.times.len(),
            "the consumer notes times"
        );
        let before = self.bytes.len();
        self.bytes.extend_from_slice(&part.bytes);
        for (&(offset, end), &time) in part.records.iter().zip(&part.times) {
            let end = before + end;
            self.records.push_back(Waiting { offset, time, end });
        }
        for (at, met) in part.problems.drain(..) {
            self.problems.push_back((before + at, met));
        }
        self.undecoded.extend(part.undecoded.drain(..));
        self.mistimed = self.mistimed.or(part.mistimed);
        self.bookmark = part.bookmark;
    }

    fn next_time(&self) -> Option<Timestamp> {
        self.records.front().map(|record| record.time)
    }

    /// Moves the next record to `part`, with the problems up to it. After the last record, only
    /// problems are left.
    fn take(&mut self, part: &mut Printed) {
        let record = self.records.pop_front();
        let is_due = |at: usize| {
            record
                .as_ref()
                .is_none_or(|it| at <= self.start || at < it.end)
        };
        let due = self
            .problems
            .iter()
            .take_while(|(at, _)| is_due(*at))
            .count();
        for (_, met) in self.problems.drain(..due) {
            part.problems.push((0, met));
        }
        let Some(Waiting { offset, end, .. }) = record else {
            return;
        };
        part.bytes.extend_from_slice(&self.bytes[self.start..end]);
        self.start = end;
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

/// Gives `consume` one record at a time, with the place of its consumer. `layout` is asked with
/// that place and a segment's file. Of records with one time, the earlier consumer's goes first.
pub fn merge<L: Layout>(
    consumers: &mut [Consumer],
    layout: impl Fn(usize, &Path) -> L,
    mut consume: impl FnMut(usize, &mut Printed) -> Result<ControlFlow<()>>,
) -> Result<ControlFlow<()>> {
    let mut lanes = Vec::new();
    for consumer in consumers.iter_mut() {
        consumer.notes_times = true;
        lanes.push(Lane::default());
    }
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
        part.clear();
        if lane.records.is_empty() && !lane.has_ended {
            lane.fill(&consumers[place], |file| layout(place, file));
        }
        if !lane.records.is_empty() || !lane.problems.is_empty() {
            turns.push(Reverse((lane.next_time(), place)));
        }
    }
    Ok(ControlFlow::Continue(()))
}
