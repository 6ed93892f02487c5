//! A partition's records as a consumer gets them, filtered.

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::filter::Filter;
use super::layout::{Bookmark, Item, Layout, NoLayout, Printed, Shown};
use super::visibility::{Horizon, Visibility};
use crate::codec::Inflater;
use crate::decode::{Decoding, Lens};
use crate::error::{Error, Result};
use crate::format::names::FileKind;
use crate::log::Reading;
use crate::log::outcomes::{Outcome, Outcomes};
use crate::log::parallel::{self, Visitor, Yield};
use crate::log::partition::{LISTINGS_OF_A_LIVE_PARTITION, Partition, Scope};
use crate::log::scan::{Batch, Depth, Entry, Scanner};
use crate::log::seek::Extent;
use crate::types::{Offset, OffsetRange};

/// The first look back from a log's end takes in at least this many offsets.
const LEAST_TAIL_STEP: i64 = 16;

/// How far into a log a consumer reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolation {
    /// Up to the last stable offset, without aborted records.
    ReadCommitted,
    /// Up to the high watermark.
    ReadUncommitted,
    /// To the end of the log.
    None,
}

/// Which records are wanted.
pub struct Query {
    pub offsets: OffsetRange,
    pub isolation: Isolation,
    pub filter: Filter,
    /// How keys and values are shown, which is what the filter sees.
    pub decodings: [Decoding; 2],
    /// Whole batches as stored, in place of records.
    pub raw: bool,
}

/// The end of a log that the isolation level keeps from a query.
#[derive(Debug, Default)]
pub struct Hidden {
    pub behind_open_transaction: Option<OffsetRange>,
    pub above_high_watermark: Option<OffsetRange>,
    /// What a running broker deleted while the records before it were being read.
    pub deleted_meanwhile: Option<OffsetRange>,
}

/// Reads the records of one partition.
pub struct Consumer<'a> {
    partition: &'a Partition,
    query: &'a Query,
    reading: &'a Reading,
    lenses: [Lens<'a>; 2],
    visibility: Visibility<'a>,
    /// The offsets that are read. `None` if there are none.
    visible: Option<OffsetRange>,
    deleted_meanwhile: Mutex<Option<OffsetRange>>,
    /// Whether each part also gets the times of its records.
    pub(super) notes_times: bool,
}

/// What a consumer found out when it opened its partition.
pub struct View {
    horizon: Horizon,
    visible: Option<OffsetRange>,
}

type Consume<'a, T> = &'a mut dyn FnMut(&mut Printed<T>) -> Result<ControlFlow<()>>;

impl<'a> Consumer<'a> {
    /// Reads the end of the log, to learn how far the consumer may go.
    pub fn new(partition: &'a Partition, query: &'a Query, reading: &'a Reading) -> Result<Self> {
        let extent = partition.extent(reading)?;
        let confirmed = match query.isolation {
            Isolation::None => extent.end,
            Isolation::ReadCommitted | Isolation::ReadUncommitted => extent.high_watermark,
        };
        // Where nothing is held back there is no bound, so that misplaced batches are still read.
        let mut served = OffsetRange::ALL;
        let first_segment = partition.segments.first();
        let is_trimmed = first_segment.is_some_and(|segment| extent.start > segment.base);
        if is_trimmed {
            served.first = extent.start;
        }
        if extent.high_watermark_is_checkpointed && query.isolation != Isolation::None {
            served.last = confirmed - 1;
        }
        let view = View {
            horizon: Horizon::new(extent, confirmed),
            visible: served.intersect(query.offsets),
        };
        let mut consumer = Self::with_view(partition, query, reading, view);
        // Without snapshots, finding the last stable offset takes a pass over the whole log. One
        // who reads all of it anyway can leave that until a transaction turns up.
        let reads_all = !is_trimmed
            && query.offsets.first <= extent.start
            && query.filter.since.is_none()
            && partition.selected().start == 0;
        if !reads_all || !partition.snapshots.is_empty() {
            consumer.stop_at_last_stable_offset()?;
        }
        Ok(consumer)
    }

    /// Goes on where another consumer of the same partition and query began. This reads nothing,
    /// so a running broker cannot make it fail.
    pub fn with_view(
        partition: &'a Partition,
        query: &'a Query,
        reading: &'a Reading,
        view: View,
    ) -> Self {
        Self {
            partition,
            query,
            reading,
            lenses: Lens::both(&query.decodings, partition.topic()),
            visibility: Visibility::new(partition, view.horizon, reading),
            visible: view.visible,
            deleted_meanwhile: Mutex::new(None),
            notes_times: false,
        }
    }

    /// For [`Self::with_view`].
    pub fn view(&self) -> View {
        View {
            horizon: self.visibility.horizon.clone(),
            visible: self.visible,
        }
    }

    /// How the files are read.
    pub fn reading(&self) -> &Reading {
        self.reading
    }

    /// The partition that is read.
    pub fn partition(&self) -> &Partition {
        self.partition
    }

    fn extent(&self) -> &Extent {
        &self.visibility.horizon.extent
    }

    fn deleted_meanwhile(&self) -> MutexGuard<'_, Option<OffsetRange>> {
        self.deleted_meanwhile
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// The offsets of the segment that was named, or else all.
    fn selected_offsets(&self) -> OffsetRange {
        let Scope::Segment(number) = self.partition.scope else {
            return OffsetRange::ALL;
        };
        let segments = &self.partition.segments;
        OffsetRange {
            first: segments[number].base,
            last: segments
                .get(number + 1)
                .map_or(Offset::MAX, |next| next.base - 1),
        }
    }

    fn first_unstable_offset(&self) -> Result<Option<Offset>> {
        if self.query.isolation != Isolation::ReadCommitted {
            return Ok(None);
        }
        self.visibility.first_unstable_offset()
    }

    fn stop_at_last_stable_offset(&mut self) -> Result<()> {
        if let Some(unstable) = self.first_unstable_offset()?
            && let Some(visible) = self.visible
        {
            self.visible = OffsetRange::new(visible.first, visible.last.min(unstable - 1));
        }
        Ok(())
    }

    /// What was asked for and not given. Ask after reading.
    pub fn hidden(&self) -> Hidden {
        let horizon = &self.visibility.horizon;
        let unstable = match horizon.known_unstable_offset() {
            Some(first) => first.max(horizon.extent.start),
            None => horizon.confirmed,
        };
        let asked = |from, end| {
            let offsets = OffsetRange::until(from, end)?.intersect(self.query.offsets)?;
            offsets.intersect(self.selected_offsets())
        };
        Hidden {
            behind_open_transaction: asked(unstable, horizon.confirmed),
            above_high_watermark: asked(horizon.confirmed, horizon.extent.end),
            deleted_meanwhile: *self.deleted_meanwhile(),
        }
    }

    /// Narrows what is read to the last `count` records that match, going back in growing steps.
    pub fn keep_last(&mut self, count: usize) -> Result<()> {
        self.stop_at_last_stable_offset()?;
        if count == 0 {
            self.visible = None;
        }
        let Some(visible) = self.visible else {
            return Ok(());
        };
        let floor = visible.first.max(self.extent().start);
        let mut last = visible
            .last
            .min(self.extent().end - 1)
            .min(self.selected_offsets().last);
        let mut needed = count;
        let mut step = i64::try_from(count)
            .unwrap_or(i64::MAX)
            .max(LEAST_TAIL_STEP);
        // The loop ends by itself if the log has too few, and then all of it is read.
        while let Some(window) = OffsetRange::new(floor.max(last - (step - 1)), last) {
            let mut newest = VecDeque::new();
            let _ = self.read_range(window, None, &|_| NoLayout, &mut |part: &mut Printed| {
                newest.extend(part.records.iter().map(|(offset, _)| *offset));
                newest.drain(..newest.len().saturating_sub(needed));
                Ok(ControlFlow::Continue(()))
            })?;
            needed -= newest.len();
            if needed == 0 {
                self.visible = OffsetRange::new(newest[0], visible.last);
                break;
            }
            last = window.first - 1;
            step = step.saturating_mul(4);
        }
        Ok(())
    }

    /// Gives `consume` what `layout` makes of the records, in order. `layout` is asked once for
    /// each file.
    pub fn read<T: Item, L: Layout<T>>(
        &self,
        layout: impl Fn(&Path) -> L,
        consume: impl FnMut(&mut Printed<T>) -> Result<ControlFlow<()>>,
    ) -> Result<ControlFlow<()>> {
        self.read_from(None, layout, consume)
    }

    /// Goes on after the part that had this bookmark.
    pub fn read_from<T: Item, L: Layout<T>>(
        &self,
        from: Option<Bookmark>,
        layout: impl Fn(&Path) -> L,
        mut consume: impl FnMut(&mut Printed<T>) -> Result<ControlFlow<()>>,
    ) -> Result<ControlFlow<()>> {
        match self.visible {
            Some(range) => self.read_range(range, from, &layout, &mut consume),
            None => Ok(ControlFlow::Continue(())),
        }
    }

    /// A running broker deletes and merges segments under its readers. Reading then goes on at the
    /// next offset, in the directory as it is by then.
    fn read_range<T: Item, L: Layout<T>>(
        &self,
        range: OffsetRange,
        from: Option<Bookmark>,
        layout: &impl Fn(&Path) -> L,
        consume: Consume<T>,
    ) -> Result<ControlFlow<()>> {
        if !self.partition.is_live() {
            return self.read_listed(range, from, layout, consume);
        }
        let mut reached = from.and_then(|from| from.cursor.last_offset);
        let mut read = self.read_rest(self, range, &mut reached, layout, consume);
        let mut tries = 0;
        while read.as_ref().is_err_and(Error::is_change) && tries < LISTINGS_OF_A_LIVE_PARTITION {
            let before = reached;
            let partition = self.partition.read_again(self.reading)?;
            read = Consumer::new(&partition, self.query, self.reading).and_then(|mut now| {
                now.notes_times = self.notes_times;
                self.read_rest(&now, range, &mut reached, layout, consume)
            });
            tries = if reached > before { 0 } else { tries + 1 };
        }
        read
    }

    /// Has `now` read what is left of `range` after `reached`, and keeps `reached` up to date.
    fn read_rest<T: Item, L: Layout<T>>(
        &self,
        now: &Consumer,
        mut range: OffsetRange,
        reached: &mut Option<Offset>,
        layout: &impl Fn(&Path) -> L,
        consume: Consume<T>,
    ) -> Result<ControlFlow<()>> {
        if let Some(last) = *reached {
            range.first = range.first.max(last + 1);
            let deleted = OffsetRange::until(range.first, now.extent().start);
            let mut noted = self.deleted_meanwhile();
            *noted = OffsetRange::hull(*noted, deleted.and_then(|it| it.intersect(range)));
        }
        let Some(rest) = now.visible.and_then(|visible| visible.intersect(range)) else {
            return Ok(ControlFlow::Continue(()));
        };
        now.read_listed(rest, None, layout, &mut |part| {
            let last_record = part.records.last().map(|(offset, _)| *offset);
            let last_batch = part
                .bookmark
                .and_then(|bookmark| bookmark.cursor.last_offset);
            *reached = (*reached).max(last_record).max(last_batch);
            consume(part)
        })
    }

    /// Reads the segments that the directory had when it was listed.
    fn read_listed<T: Item, L: Layout<T>>(
        &self,
        range: OffsetRange,
        from: Option<Bookmark>,
        layout: &impl Fn(&Path) -> L,
        consume: Consume<T>,
    ) -> Result<ControlFlow<()>> {
        let partition = self.partition;
        let first = match from {
            Some(bookmark) => bookmark.segment,
            None => partition.segment_of(range.first),
        };
        let last = if self.reaches_end(range) {
            partition.segment_of(Offset::MAX)
        } else {
            partition.segment_of(range.last)
        };
        let selected = partition.selected();
        let mut flow = ControlFlow::Continue(());
        for number in first.max(selected.start)..selected.end.min(last + 1) {
            let segment = Segment {
                consumer: self,
                number,
                range,
                layout: layout(&partition.path(number, FileKind::Log)),
                outcomes: OnceLock::new(),
                item: PhantomData,
            };
            let bookmark = from.filter(|bookmark| bookmark.segment == number);
            let read = segment.read(bookmark, &mut |part| {
                flow = consume(part)?;
                Ok(flow)
            });
            match read {
                Ok(()) => {}
                Err(error @ Error::Output(_)) => return Err(error),
                Err(error) if partition.has_moved_on(&error) => return Err(error),
                // The other segments are still read.
                Err(error) => flow = consume(&mut Printed::of(Err(error)))?,
            }
            let next_base = partition
                .segments
                .get(number + 1)
                .map_or(Offset::MAX, |it| it.base);
            let unstable = self.visibility.horizon.known_unstable_offset();
            if flow.is_break() || unstable.is_some_and(|unstable| unstable < next_base) {
                break;
            }
        }
        Ok(flow)
    }

    fn reaches_end(&self, range: OffsetRange) -> bool {
        range.last + 1 >= self.extent().end
    }
}

/// The reading of one segment.
struct Segment<'a, T, L> {
    consumer: &'a Consumer<'a>,
    number: usize,
    range: OffsetRange,
    layout: L,
    /// Learned when the first transactional batch is met, so other logs never pay for it.
    outcomes: OnceLock<Arc<Outcomes>>,
    item: PhantomData<fn() -> T>,
}

impl<T: Item, L: Layout<T>> Segment<'_, T, L> {
    fn read(&self, from: Option<Bookmark>, consume: Consume<T>) -> Result<()> {
        let partition = self.consumer.partition;
        let log = partition.open(self.number, self.consumer.reading)?;
        if let Some(from) = from {
            return parallel::scan(&log, from.cursor, Depth::Checksums, self, consume);
        }
        let entrance = match self.consumer.query.filter.since {
            Some(since) => partition.enter_at_time(self.number, &log, since, self.range.first)?,
            None => partition.enter_at_offset(self.number, &log, self.range.first)?,
        };
        // A running cleaner renames a segment and its indexes one by one.
        if !partition.is_live()
            && let Some(problem) = entrance.problem
        {
            let _ = consume(&mut Printed::of(Ok(problem)))?;
        }
        parallel::scan(&log, entrance.cursor, Depth::Checksums, self, consume)
    }

    #[inline]
    fn records(
        &self,
        batch: &Batch,
        scanner: &mut Scanner,
        inflater: &mut Inflater,
        out: &mut Yield<Printed<T>>,
    ) -> Result<()> {
        let log = scanner.log;
        let consumer = self.consumer;
        let filter = &consumer.query.filter;
        let header = &batch.header;
        if header.is_control() || !filter.admits_batch(header) {
            return Ok(());
        }
        let visibility = &consumer.visibility;
        let outcome = visibility.outcome(header, self.number, self.range, &self.outcomes)?;
        if consumer.query.isolation == Isolation::ReadCommitted && outcome != Outcome::Committed {
            return Ok(());
        }
        let shown = Shown {
            outcome,
            ..Shown::stored(log, batch, true)
        };
        let Some(payload) = out.part.open(shown, scanner.bytes(batch)?, inflater) else {
            return Ok(());
        };
        if !filter.admits_payload(payload.bytes(), consumer.lenses) {
            return Ok(());
        }
        let mut scratch = Vec::new();
        for record in payload.records() {
            match record {
                Err(cause) => out.part.met(Ok(batch.undecodable(log, cause))),
                Ok(record) if !self.range.contains(record.offset) => {}
                Ok(record) if record.fails_crc() => out.part.record_fails_crc(shown, record.offset),
                Ok(record) if !filter.admits(&record, consumer.lenses, &mut scratch) => {}
                Ok(record) => {
                    if out.record(&self.layout, shown, &record)? {
                        out.part.records.push((record.offset, out.part.bytes.len()));
                        if consumer.notes_times {
                            out.part.times.push(record.timestamp);
                        }
                        if header.hides_time(record.timestamp) {
                            out.part.mistimed.get_or_insert(record.offset);
                        }
                    }
                }
            }
            out.spill_if_full()?;
        }
        Ok(())
    }

    /// Whether reading ends before this batch.
    #[inline]
    fn is_beyond(&self, batch: &Batch, scanner: &Scanner) -> Result<bool> {
        if batch.header.is_transactional()
            && let Some(unstable) = self.consumer.first_unstable_offset()?
            && unstable <= batch.header.base_offset
        {
            return Ok(true);
        }
        Ok(batch.starts_after(scanner.log, self.range.last))
    }
}

impl<T: Item, L: Layout<T>> Visitor for Segment<'_, T, L> {
    type Part = Printed<T>;

    #[inline]
    fn visit(
        &self,
        entry: Entry,
        scanner: &mut Scanner,
        inflater: &mut Inflater,
        out: &mut Yield<Printed<T>>,
    ) -> Result<ControlFlow<()>> {
        out.part.bookmark = None;
        // What is missing after the log's end is news to all who read that far.
        let mut reach = self.range;
        if self.consumer.reaches_end(reach) {
            reach.last = self.consumer.query.offsets.last;
        }
        if let Some(problem) = entry.problem(scanner.log, reach) {
            out.part.met(Ok(problem));
        }
        if let Entry::Sound(batch) = &entry
            && self.is_beyond(batch, scanner)?
        {
            return Ok(ControlFlow::Break(()));
        }
        match entry.batch() {
            Some(batch) if batch.header.last_offset() < self.range.first => {}
            Some(batch) if self.consumer.query.raw => {
                self.layout
                    .stored_batch(&mut out.part.bytes, scanner.bytes(batch)?);
            }
            Some(batch) => self.records(batch, scanner, inflater, out)?,
            None => {}
        }
        out.part.bookmark = Some(Bookmark {
            segment: self.number,
            cursor: scanner.cursor(),
        });
        Ok(ControlFlow::Continue(()))
    }
}
