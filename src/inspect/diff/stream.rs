//! One copy of a partition, pulled batch by batch, and record by record where batches differ.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::codec::Inflater;
use crate::error::Result;
use crate::format::batch::Header;
use crate::format::payload::Payload;
use crate::inspect::layout::Trouble;
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::partition::Partition;
use crate::log::scan::{Batch, Cursor, Depth, Entry, Scanner};
use crate::source::Window;
use crate::types::{Offset, OffsetRange, Position};

const BATCHES_AT_A_TIME: usize = 1024;

/// A record's offset, and a hash of its time, key, value and headers.
pub(super) type Digest = (Offset, u64);

pub(super) struct Stream<'a> {
    partition: &'a Partition,
    reading: &'a Reading,
    from: Offset,
    next_number: usize,
    open: Option<(LogFile, Cursor)>,
    batches: VecDeque<Batch>,
    /// What is left of a batch that was opened.
    records: VecDeque<Digest>,
    inflater: Inflater,
    pub shows_compaction: bool,
    /// What damage keeps from being compared, rising.
    unreadable: Vec<OffsetRange>,
    pub troubles: Vec<Trouble>,
}

impl<'a> Stream<'a> {
    pub fn new(partition: &'a Partition, from: Offset, reading: &'a Reading) -> Self {
        Self {
            partition,
            reading,
            from,
            next_number: partition.segment_of(from).max(partition.selected().start),
            open: None,
            batches: VecDeque::new(),
            records: VecDeque::new(),
            inflater: reading.inflater(),
            shows_compaction: false,
            unreadable: Vec::new(),
            troubles: Vec::new(),
        }
    }

    pub fn is_unreadable(&self, offset: Offset) -> bool {
        self.unreadable
            .get(self.unreadable.partition_point(|range| range.last < offset))
            .is_some_and(|range| range.contains(offset))
    }

    fn fill(&mut self) -> Result<()> {
        while self.batches.is_empty() {
            let Some((log, cursor)) = self.open.as_mut().filter(|(log, cursor)| cursor.position < log.end()) else {
                if self.next_number >= self.partition.selected().end {
                    return Ok(());
                }
                let log = self.partition.open(self.next_number, self.reading)?;
                let cursor = self.partition.enter_at_offset(self.next_number, &log, self.from)?.cursor;
                (self.open, self.next_number) = (Some((log, cursor)), self.next_number + 1);
                continue;
            };
            let (start, mut scanner) = (cursor.position, Scanner::new(log, *cursor, Depth::Checksums));
            let mut expected =
                cursor.last_offset.map(|last| last + 1).or(log.bounds.base.filter(|_| start == Position::START));
            for entry in std::iter::from_fn(|| scanner.next_entry().transpose()).take(BATCHES_AT_A_TIME) {
                let entry = entry?;
                if let Some(damage) = entry.damage().filter(|damage| !damage.is_routine(log)) {
                    let first = damage.first_offset.unwrap_or(self.from);
                    self.unreadable.extend(OffsetRange::until(first, damage.resume_offset.unwrap_or(Offset::MAX)));
                    self.troubles.push(Ok(damage.finding(log).within(self.partition.topic_partition())));
                }
                let Entry::Sound(batch) = entry else {
                    expected = None;
                    continue;
                };
                let first =
                    log.first_offset_and_count(&batch).map(|(_, count)| batch.header.next_offset() - i64::from(count));
                self.shows_compaction |= batch.header.is_thinned() || (expected.is_some() && first > expected);
                expected = Some(batch.header.next_offset());
                self.batches.extend(Some(batch).filter(|batch| batch.header.last_offset() >= self.from));
            }
            *cursor = scanner.cursor();
            log.source.confirm()?;
            log.source.release(start, cursor.position);
        }
        Ok(())
    }

    /// The next batch, unless one is half read.
    pub fn whole_batch(&mut self) -> Result<Option<Header>> {
        if self.records.is_empty() {
            self.fill()?;
        }
        Ok(self.batches.front().map(|batch| batch.header).filter(|_| self.records.is_empty()))
    }

    pub fn skip_batch(&mut self) {
        self.batches.pop_front();
    }

    pub fn record(&mut self) -> Result<Option<Digest>> {
        while self.records.is_empty() {
            self.fill()?;
            let Some((batch, (log, _))) = self.batches.pop_front().zip(self.open.as_ref()) else { break };
            let mut window = Window::new(&log.source);
            let payload = Payload::open(
                &batch.header,
                window.get(batch.position, batch.header.size() as usize)?,
                &mut self.inflater,
            );
            let digests = payload.and_then(|payload| {
                payload.records().try_for_each(|record| {
                    let (record, mut hasher) = (record?, DefaultHasher::new());
                    (record.timestamp, record.key, record.value, batch.header.is_control()).hash(&mut hasher);
                    record.headers.for_each(|header| (header.key, header.value).hash(&mut hasher));
                    self.records.extend((record.offset >= self.from).then(|| (record.offset, hasher.finish())));
                    Ok(())
                })
            });
            log.source.confirm()?;
            if let Err(error) = digests {
                let finding = batch.uninflatable(log, error)?;
                let place = self.unreadable.partition_point(|range| Some(*range) < finding.offsets());
                self.unreadable.splice(place..place, finding.offsets());
                self.troubles.push(Ok(finding.within(self.partition.topic_partition())));
            }
        }
        Ok(self.records.front().copied())
    }

    pub fn skip_record(&mut self) {
        self.records.pop_front();
    }
}
