//! A partition's records as a consumer gets them, filtered.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::filter::Filter;
use super::layout::{Bookmark, Layout, NoLayout, Printed, Shown};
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
use crate::rules::transactions::Tracker;
use crate::types::{Offset, OffsetRange};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolation {
    ReadCommitted,
    ReadUncommitted,
    None,
}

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

pub struct Consumer<'a> {
    partition: &'a Partition,
    query: &'a Query,
    reading: &'a Reading,
    lenses: [Lens<'a>; 2],
    extent: Extent,
    /// Where the isolation level ends the log, transactions aside.
    confirmed: Offset,
    visible: Option<OffsetRange>,
    /// Where the oldest transaction starts that is open at `confirmed`.
    unstable: OnceLock<Option<Offset>>,
    open_at_end: OnceLock<Tracker>,
    /// The last that a segment needed. After a long transaction they hold for the next segments too.
    outcomes: Mutex<Option<Arc<Outcomes>>>,
    deleted_meanwhile: Mutex<Option<OffsetRange>>,
}

/// What a consumer found out when it opened its partition.
pub struct View {
    extent: Extent,
    confirmed: Offset,
    visible: Option<OffsetRange>,
    unstable: OnceLock<Option<Offset>>,
}

/// `OnceLock::get_or_try_init`, which is not stable. Two threads may both do the work.
fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get()
        .map_or_else(|| make().map(|value| cell.get_or_init(|| value)), Ok)
}

impl<'a> Consumer<'a> {
    pub fn new(partition: &'a Partition, query: &'a Query, reading: &'a Reading) -> Result<Self> {
        let extent = partition.extent(reading)?;
        let confirmed = if query.isolation == Isolation::None {
            extent.end
        } else {
            extent.high_watermark
        };
        // Where nothing is held back there is no bound, so that misplaced batches are still read.
        let is_trimmed = partition
            .segments
            .first()
            .is_some_and(|segment| extent.start > segment.base);
        let is_limited =
            extent.high_watermark_is_checkpointed && query.isolation != Isolation::None;
        let first = if is_trimmed {
            extent.start
        } else {
            Offset::MIN
        };
        let visible = OffsetRange::new(
            first,
            if is_limited {
                confirmed - 1
            } else {
                Offset::MAX
            },
        );
        let visible = visible.and_then(|visible| visible.intersect(query.offsets));
        let view = View {
            extent,
            confirmed,
            visible,
            unstable: OnceLock::new(),
        };
        let mut consumer = Self::with_view(partition, query, reading, view);
        // Without snapshots, finding the last stable offset takes a pass over the whole log. One who
        // reads all of it anyway can leave that until a transaction turns up.
        let reads_all =
            !is_trimmed && query.offsets.first <= extent.start && query.filter.since.is_none();
        if !(reads_all && partition.snapshots.is_empty() && partition.selected().start == 0) {
            consumer.stop_at_last_stable_offset()?;
        }
        Ok(consumer)
    }

    /// Goes on where another consumer of the same partition and query began. This reads nothing, so a
    /// running broker cannot make it fail.
    pub fn with_view(
        partition: &'a Partition,
        query: &'a Query,
        reading: &'a Reading,
        view: View,
    ) -> Self {
        let View {
            extent,
            confirmed,
            visible,
            unstable,
        } = view;
        let (open_at_end, outcomes, deleted_meanwhile) = Default::default();
        let lenses = Lens::both(&query.decodings, partition.topic());
        Self {
            partition,
            query,
            reading,
            lenses,
            extent,
            confirmed,
            visible,
            unstable,
            open_at_end,
            outcomes,
            deleted_meanwhile,
        }
    }

    pub fn view(&self) -> View {
        View {
            extent: self.extent,
            confirmed: self.confirmed,
            visible: self.visible,
            unstable: self.unstable.clone(),
        }
    }

    fn first_unstable_offset(&self) -> Result<Option<Offset>> {
        if self.query.isolation != Isolation::ReadCommitted {
            return Ok(None);
        }
        let open = || {
            self.partition
                .open_transactions(self.confirmed, self.reading)
        };
        let first = once(&self.unstable, || Ok(open()?.first_unstable_offset()))?;
        Ok(first.map(|offset| offset.clamp(self.extent.start, self.confirmed)))
    }

    fn stop_at_last_stable_offset(&mut self) -> Result<()> {
        if let Some((visible, unstable)) = self.visible.zip(self.first_unstable_offset()?) {
            self.visible = OffsetRange::new(visible.first, visible.last.min(unstable - 1));
        }
        Ok(())
    }

    /// Ask after reading.
    pub fn hidden(&self) -> Hidden {
        let unstable = self
            .unstable
            .get()
            .copied()
            .flatten()
            .map_or(self.confirmed, |first| first.max(self.extent.start));
        let asked = |from, end| {
            OffsetRange::until(from, end)?
                .intersect(self.query.offsets)?
                .intersect(self.partition.selected_offsets())
        };
        Hidden {
            behind_open_transaction: asked(unstable, self.confirmed),
            above_high_watermark: asked(self.confirmed, self.extent.end),
            deleted_meanwhile: *self
                .deleted_meanwhile
                .lock()
                .unwrap_or_else(PoisonError::into_inner),
        }
    }

    /// Narrows what is read to the last `count` records that match, going back in growing steps.
    pub fn keep_last(&mut self, count: usize) -> Result<()> {
        self.stop_at_last_stable_offset()?;
        let Some(visible) = self.visible else {
            return Ok(());
        };
        let mut last = visible
            .last
            .min(self.extent.end - 1)
            .min(self.partition.selected_offsets().last);
        let (mut needed, mut step) = (count, i64::try_from(count).unwrap_or(i64::MAX).max(16));
        while needed > 0 {
            let Some(window) = OffsetRange::new(
                (last - (step - 1))
                    .max(visible.first)
                    .max(self.extent.start),
                last,
            ) else {
                return Ok(());
            };
            let mut newest = VecDeque::new();
            let _ = self.read_range(
                window,
                None,
                |_| NoLayout,
                |part| {
                    newest.extend(part.records.iter().map(|(offset, _)| *offset));
                    newest.drain(..newest.len().saturating_sub(needed));
                    Ok(ControlFlow::Continue(()))
                },
            )?;
            needed -= newest.len();
            last = if needed == 0 {
                newest[0] - 1
            } else {
                window.first - 1
            };
            step = step.saturating_mul(4);
        }
        self.visible = OffsetRange::new(last + 1, visible.last).filter(|_| count > 0);
        Ok(())
    }

    pub fn reading(&self) -> &Reading {
        self.reading
    }

    pub fn partition(&self) -> &Partition {
        self.partition
    }

    /// `layout` is asked once for each file.
    pub fn read<L: Layout>(
        &self,
        layout: impl Fn(&Path) -> L,
        consume: impl FnMut(&mut Printed) -> Result<ControlFlow<()>>,
    ) -> Result<ControlFlow<()>> {
        self.read_from(None, layout, consume)
    }

    /// Goes on after the part that had this bookmark.
    pub fn read_from<L: Layout>(
        &self,
        from: Option<Bookmark>,
        layout: impl Fn(&Path) -> L,
        consume: impl FnMut(&mut Printed) -> Result<ControlFlow<()>>,
    ) -> Result<ControlFlow<()>> {
        self.visible.map_or(Ok(ControlFlow::Continue(())), |range| {
            self.read_range(range, from, layout, consume)
        })
    }

    /// A running broker deletes and merges segments under its readers. Reading then goes on at the next
    /// offset, in the directory as it is by then.
    fn read_range<L: Layout>(
        &self,
        range: OffsetRange,
        from: Option<Bookmark>,
        layout: impl Fn(&Path) -> L,
        mut consume: impl FnMut(&mut Printed) -> Result<ControlFlow<()>>,
    ) -> Result<ControlFlow<()>> {
        if !self.partition.is_live() {
            return self.read_listed(range, from, &layout, &mut consume);
        }
        let reached = Cell::new(from.and_then(|from| from.cursor.last_offset));
        let mut noting = |part: &mut Printed| {
            let last_record = part.records.last().map(|(offset, _)| *offset);
            reached.set(
                reached
                    .get()
                    .max(last_record)
                    .max(part.bookmark.and_then(|it| it.cursor.last_offset)),
            );
            consume(part)
        };
        let mut read_rest = |consumer: &Consumer| {
            let (next, start) = (
                reached.get().map(|last| range.first.max(last + 1)),
                consumer.extent.start,
            );
            let deleted = next.and_then(|next| OffsetRange::until(next, start)?.intersect(range));
            let mut noted = self
                .deleted_meanwhile
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            *noted = OffsetRange::hull(*noted, deleted);
            drop(noted);
            let rest = consumer.visible.and_then(|it| {
                it.intersect(OffsetRange::new(next.unwrap_or(range.first), range.last)?)
            });
            rest.map_or(Ok(ControlFlow::Continue(())), |rest| {
                consumer.read_listed(rest, None, &layout, &mut noting)
            })
        };
        let (mut read, mut tries) = (read_rest(self), 0);
        while read.as_ref().is_err_and(Error::is_change) && tries < LISTINGS_OF_A_LIVE_PARTITION {
            let (before, now) = (reached.get(), self.partition.read_again(self.reading)?);
            read = Consumer::new(&now, self.query, self.reading)
                .and_then(|consumer| read_rest(&consumer));
            tries = if reached.get() > before { 0 } else { tries + 1 };
        }
        read
    }

    fn read_listed<L: Layout>(
        &self,
        range: OffsetRange,
        from: Option<Bookmark>,
        layout: &impl Fn(&Path) -> L,
        consume: &mut dyn FnMut(&mut Printed) -> Result<ControlFlow<()>>,
    ) -> Result<ControlFlow<()>> {
        let partition = self.partition;
        let numbers = from.map_or(partition.segment_of(range.first), |from| from.segment)
            ..=partition.segment_of(if range.last + 1 >= self.extent.end {
                Offset::MAX
            } else {
                range.last
            });
        let mut flow = ControlFlow::Continue(());
        for number in numbers.filter(|number| partition.selected().contains(number)) {
            let layout = layout(&partition.path(number, FileKind::Log));
            let segment = Segment {
                consumer: self,
                number,
                range,
                layout,
                outcomes: OnceLock::new(),
            };
            let mut deliver = |part: &mut Printed| consume(part).inspect(|next| flow = *next);

            match segment.read(from.filter(|from| from.segment == number), &mut deliver) {
                Err(error @ Error::Output(_)) => return Err(error),
                Err(error) if partition.has_moved_on(&error) => return Err(error),
                // The other segments are still read.
                Err(error) => drop(deliver(&mut Printed {
                    problems: vec![(0, Err(error))],
                    ..Printed::default()
                })?),
                Ok(()) => {}
            }
            let next_base = partition
                .segments
                .get(number + 1)
                .map_or(Offset::MAX, |next| next.base);
            if flow.is_break()
                || self
                    .unstable
                    .get()
                    .copied()
                    .flatten()
                    .is_some_and(|unstable| unstable < next_base)
            {
                break;
            }
        }
        Ok(flow)
    }
}

impl Partition {
    fn selected_offsets(&self) -> OffsetRange {
        let Scope::Segment(number) = self.scope else {
            return OffsetRange::ALL;
        };
        let last = self
            .segments
            .get(number + 1)
            .map_or(Offset::MAX, |next| next.base - 1);
        OffsetRange {
            first: self.segments[number].base,
            last,
        }
    }
}

struct Segment<'a, L> {
    consumer: &'a Consumer<'a>,
    number: usize,
    range: OffsetRange,
    layout: L,
    /// Learned when the first transactional batch is met, so other logs never pay for it.
    outcomes: OnceLock<Arc<Outcomes>>,
}

impl<L: Layout> Segment<'_, L> {
    fn read(
        &self,
        from: Option<Bookmark>,
        consume: &mut impl FnMut(&mut Printed) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let Consumer {
            partition,
            query,
            reading,
            ..
        } = self.consumer;
        let log = partition.open(self.number, reading)?;
        if let Some(from) = from {
            return parallel::scan(&log, from.cursor, Depth::Checksums, self, consume);
        }
        let entrance = match query.filter.since {
            Some(since) => partition.enter_at_time(self.number, &log, since, self.range.first)?,
            None => partition.enter_at_offset(self.number, &log, self.range.first)?,
        };
        // A running cleaner renames a segment and its indexes one by one.
        if let Some(problem) = entrance.problem.filter(|_| !partition.is_live()) {
            let _ = consume(&mut Printed {
                problems: vec![(0, Ok(problem))],
                ..Printed::default()
            })?;
        }
        parallel::scan(&log, entrance.cursor, Depth::Checksums, self, consume)
    }

    fn outcome(&self, batch: &Batch) -> Result<Outcome> {
        let Consumer {
            partition,
            reading,
            extent,
            open_at_end,
            ..
        } = self.consumer;
        if !batch.header.is_transactional() {
            return Ok(Outcome::Committed);
        }
        let outcomes = once(&self.outcomes, || {
            let first = self.range.first.max(partition.segments[self.number].base);
            let last = partition
                .segments
                .get(self.number + 1)
                .map_or(Offset::MAX, |next| next.base - 1)
                .min(self.range.last);
            let mut known = self
                .consumer
                .outcomes
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            if let Some(known) = known
                .as_ref()
                .filter(|known| known.covers.contains(first) && known.covers.contains(last))
            {
                return Ok(known.clone());
            }
            let open = once(open_at_end, || {
                partition.open_transactions(extent.end, reading)
            })?;
            Ok(known
                .insert(
                    partition
                        .outcomes(OffsetRange { first, last }, open, reading)?
                        .into(),
                )
                .clone())
        });
        Ok(outcomes?.of(&batch.header))
    }

    #[inline]
    fn records(
        &self,
        batch: &Batch,
        scanner: &mut Scanner,
        inflater: &mut Inflater,
        out: &mut Yield<Printed>,
    ) -> Result<()> {
        let (log, query) = (scanner.log, self.consumer.query);
        if batch.header.is_control() || !query.filter.admits_batch(&batch.header) {
            return Ok(());
        }
        let shown = Shown {
            outcome: self.outcome(batch)?,
            ..Shown::stored(log, batch, true)
        };
        if query.isolation == Isolation::ReadCommitted && shown.outcome != Outcome::Committed {
            return Ok(());
        }
        let Some(payload) = out.part.open(shown, scanner.bytes(batch)?, inflater) else {
            return Ok(());
        };
        if !query
            .filter
            .admits_payload(payload.bytes(), self.consumer.lenses)
        {
            return Ok(());
        }
        for record in payload.records() {
            match record {
                Err(cause) => out.part.met(Ok(batch.undecodable(log, cause))),
                Ok(record) if !self.range.contains(record.offset) => {}
                Ok(record) if record.fails_crc() => out.part.record_fails_crc(shown, record.offset),
                Ok(record)
                    if query
                        .filter
                        .admits(&record, self.consumer.lenses, &mut out.part.bytes) =>
                {
                    if out.record(&self.layout, shown, &record)? {
                        out.part.records.push((record.offset, out.part.bytes.len()));
                        if batch.header.hides_time(record.timestamp) {
                            out.part.mistimed.get_or_insert(record.offset);
                        }
                    }
                }
                Ok(_) => {}
            }
            out.spill_if_full()?;
        }
        Ok(())
    }
}

impl<L: Layout> Visitor for Segment<'_, L> {
    type Part = Printed;

    #[inline]
    fn visit(
        &self,
        entry: Entry,
        scanner: &mut Scanner,
        inflater: &mut Inflater,
        out: &mut Yield<Printed>,
    ) -> Result<ControlFlow<()>> {
        let log = scanner.log;
        out.part.bookmark = None;
        // What is missing after the log's end is news to all who read that far.
        let (asked, extent) = (self.consumer.query.offsets, &self.consumer.extent);
        let last = if self.range.last + 1 >= extent.end {
            asked.last
        } else {
            self.range.last
        };
        let reach = OffsetRange { last, ..self.range };
        if let Some(problem) = entry.problem(log, reach) {
            out.part.met(Ok(problem));
        }
        if let Entry::Sound(batch) = &entry {
            let unstable = if batch.header.is_transactional() {
                self.consumer.first_unstable_offset()?
            } else {
                None
            };
            if batch.starts_after(log, self.range.last)
                || unstable.is_some_and(|first| first <= batch.header.base_offset)
            {
                return Ok(ControlFlow::Break(()));
            }
        }
        match entry.batch() {
            Some(batch) if batch.header.last_offset() < self.range.first => {}
            Some(batch) if self.consumer.query.raw => {
                out.part.bytes.extend_from_slice(scanner.bytes(batch)?)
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
