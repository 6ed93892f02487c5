//! One copy of a partition, pulled batch by batch, and record by record where batches differ.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::codec::Inflater;
use crate::error::Result;
use crate::format::batch::Header;
use crate::format::payload::Payload;
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::partition::Partition;
use crate::log::scan::{Batch, Cursor, Depth, Entry};
use crate::problem::Problem;
use crate::types::{Offset, OffsetRange};

const BATCHES_AT_A_TIME: usize = 1024;

/// A record's offset, and a hash of its time, key, value and headers.
pub(super) type Digest = (Offset, u64);

pub(super) struct Stream<'a> {
    partition: &'a Partition,
    reading: &'a Reading,
    from: Offset,
    next_number: usize,
    open: Option<(LogFile<'a>, Cursor)>,
    batches: VecDeque<Batch>,
    /// What is left of a batch that was opened.
    records: VecDeque<Digest>,
    inflater: Inflater,
    /// Offsets that the copy has lost without a trace, rising. No compaction excuses those.
    missing: Vec<OffsetRange>,
    /// What damage keeps from being compared, rising.
    unreadable: Vec<OffsetRange>,
    pub problems: Vec<Result<Problem>>,
}

fn holds(rising: &[OffsetRange], offset: Offset) -> bool {
    rising
        .get(rising.partition_point(|range| range.last < offset))
        .is_some_and(|range| range.contains(offset))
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
            missing: Vec::new(),
            unreadable: Vec::new(),
            problems: Vec::from_iter(partition.missing_log().map(Ok)),
        }
    }

    pub fn is_unreadable(&self, offset: Offset) -> bool {
        holds(&self.unreadable, offset)
    }

    pub fn has_lost(&self, offset: Offset) -> bool {
        holds(&self.missing, offset)
    }

    /// Reads what is left, for the problems in it.
    pub fn finish(&mut self) -> Result<()> {
        while self.fill().map(|()| !self.batches.is_empty())? {
            self.batches.clear();
        }
        Ok(())
    }

    fn fill(&mut self) -> Result<()> {
        while self.batches.is_empty() {
            let Some((log, cursor)) = &mut self.open else {
                if self.next_number >= self.partition.selected().end {
                    return Ok(());
                }
                let log = self.partition.open(self.next_number, self.reading)?;
                let cursor = self
                    .partition
                    .enter_at_offset(self.next_number, &log, self.from)?
                    .cursor;
                (self.open, self.next_number) = (Some((log, cursor)), self.next_number + 1);
                continue;
            };
            let (start, wanted) = (
                *cursor,
                OffsetRange {
                    first: self.from,
                    last: Offset::MAX,
                },
            );
            *cursor = log.scan(start, Depth::Checksums, |scanner| {
                for entry in
                    std::iter::from_fn(|| scanner.next_entry().transpose()).take(BATCHES_AT_A_TIME)
                {
                    let entry = entry?;
                    if let Some((problem, skipped)) =
                        entry.problem(log, wanted).zip(entry.skipped())
                    {
                        let (first, end) = (
                            skipped.first_offset.unwrap_or(self.from),
                            skipped.resume_offset.unwrap_or(Offset::MAX),
                        );
                        if skipped.bytes() == 0 {
                            &mut self.missing
                        } else {
                            &mut self.unreadable
                        }
                        .extend(OffsetRange::until(first, end));
                        self.problems
                            .push(Ok(problem.within(self.partition.topic_partition())));
                    }
                    if let Entry::Sound(batch) = entry {
                        self.batches.extend(
                            Some(batch).filter(|batch| batch.header.last_offset() >= self.from),
                        );
                    }
                }
                Ok(scanner.cursor())
            })?;
            log.source.release(start.position, cursor.position);
            log.reading
                .store
                .pace()
                .passed(cursor.position - start.position);
            if *cursor == start {
                self.open = None;
            }
        }
        Ok(())
    }

    /// The next batch, unless one is half read.
    pub fn whole_batch(&mut self) -> Result<Option<Header>> {
        if self.records.is_empty() {
            self.fill()?;
        }
        Ok(self
            .batches
            .front()
            .map(|batch| batch.header)
            .filter(|_| self.records.is_empty()))
    }

    pub fn skip_batch(&mut self) {
        self.batches.pop_front();
    }

    pub fn record(&mut self) -> Result<Option<Digest>> {
        while self.records.is_empty() {
            self.fill()?;
            let Some((batch, (log, _))) = self.batches.pop_front().zip(self.open.as_ref()) else {
                break;
            };
            let bytes = log
                .source
                .copy(batch.position, batch.header.size() as usize)?;
            log.source.vouch()?;
            let payload = Payload::open(&batch.header, &bytes, &mut self.inflater);
            let digests = payload.and_then(|payload| {
                payload.records().try_for_each(|record| {
                    let (record, mut hasher) = (record?, DefaultHasher::new());
                    (
                        record.timestamp,
                        record.key,
                        record.value,
                        batch.header.is_control(),
                    )
                        .hash(&mut hasher);
                    record
                        .headers
                        .for_each(|header| (header.key, header.value).hash(&mut hasher));
                    self.records.extend(
                        (record.offset >= self.from).then(|| (record.offset, hasher.finish())),
                    );
                    Ok(())
                })
            });
            if let Err(error) = digests {
                let problem = batch.uninflatable(log, error)?;
                let place = self
                    .unreadable
                    .partition_point(|range| Some(*range) < problem.offsets());
                self.unreadable.splice(place..place, problem.offsets());
                self.problems
                    .push(Ok(problem.within(self.partition.topic_partition())));
            }
        }
        Ok(self.records.front().copied())
    }

    pub fn skip_record(&mut self) {
        self.records.pop_front();
    }
}
