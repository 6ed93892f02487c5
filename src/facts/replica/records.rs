//! Two copies of a log, held against each other record by record. This is the closer look at the
//! offsets where their outlines differ, or tell nothing.

use std::collections::VecDeque;
use std::hash::Hasher;

use twox_hash::XxHash32;

use crate::codec::Inflater;
use crate::error::Result;
use crate::format::batch::Header;
use crate::format::payload::Payload;
use crate::format::record::Record;
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::partition::Partition;
use crate::log::scan::{Batch, Cursor, Depth, Entry};
use crate::problem::Problem;
use crate::types::{Offset, OffsetRange};

const BATCHES_AT_A_TIME: usize = 256;
/// Further ranges are merged into the last one.
const MOST_RANGES: usize = 1000;

/// A hash of a record's time, key, value and headers.
pub fn record_hash(record: &Record, batch: &Header) -> u32 {
    fn add(hasher: &mut XxHash32, bytes: Option<&[u8]>) {
        let length = bytes.map_or(-1, |bytes| bytes.len() as i64);
        hasher.write(&length.to_be_bytes());
        hasher.write(bytes.unwrap_or_default());
    }
    let mut hasher = XxHash32::with_seed(batch.is_control().into());
    hasher.write(&record.timestamp.0.to_be_bytes());
    add(&mut hasher, record.key);
    add(&mut hasher, record.value);
    for header in record.headers.clone() {
        add(&mut hasher, Some(header.key));
        add(&mut hasher, header.value);
    }
    hasher.finish_32()
}

/// How the records of two copies compare over some offsets. Each list rises.
#[derive(Debug, Default)]
pub struct RecordDiff {
    /// Whether the copies have at least one record in common.
    pub has_same: bool,
    /// Where both have a record, and not the same one.
    pub differing: Vec<OffsetRange>,
    /// For each of the two, where only the other one has a record.
    pub absent: [Vec<OffsetRange>; 2],
    /// The batches that match their checksums and cannot be parsed. They were left out.
    pub problems: Vec<Problem>,
}

impl RecordDiff {
    /// Reads both copies. Batches with the same checksum are not parsed.
    pub fn read(copies: [&Partition; 2], offsets: OffsetRange, reading: &Reading) -> Result<Self> {
        // Retention may have moved a start since the outlines were made.
        let starts = copies.map(Partition::log_start);
        let from = offsets.first.max(starts[0]).max(starts[1]);
        let mut diff = Self::default();
        let Some(offsets) = OffsetRange::new(from, offsets.last) else {
            return Ok(diff);
        };
        let mut streams = copies.map(|copy| Stream::new(copy, offsets, reading));
        loop {
            if let Some(one) = streams[0].whole_batch()?
                && let Some(other) = streams[1].whole_batch()?
                && is_same_batch(&one, &other)
            {
                diff.has_same = true;
                streams[0].batches.pop_front();
                streams[1].batches.pop_front();
                continue;
            }
            let (holder, offset) = match (streams[0].record()?, streams[1].record()?) {
                (None, None) => break,
                (Some(one), Some(other)) if one.offset == other.offset => {
                    if one.hash == other.hash {
                        diff.has_same = true;
                    } else {
                        add_offset(&mut diff.differing, one.offset);
                    }
                    streams[0].records.pop_front();
                    streams[1].records.pop_front();
                    continue;
                }
                (Some(one), Some(other)) if other.offset < one.offset => (1, other.offset),
                (Some(one), _) => (0, one.offset),
                (None, Some(other)) => (1, other.offset),
            };
            streams[holder].records.pop_front();
            if !streams[1 - holder].is_unparsed(offset) {
                add_offset(&mut diff.absent[1 - holder], offset);
            }
        }
        for stream in streams {
            diff.problems.extend(stream.problems);
        }
        Ok(diff)
    }
}

/// The checksum covers all of a batch's content.
fn is_same_batch(one: &Header, other: &Header) -> bool {
    let mut one = *one;
    one.leader_epoch = other.leader_epoch;
    one == *other
}

fn add_offset(ranges: &mut Vec<OffsetRange>, offset: Offset) {
    let is_full = ranges.len() >= MOST_RANGES;
    match ranges.last_mut() {
        Some(last) if is_full || last.last + 1 >= offset => last.last = last.last.max(offset),
        _ => ranges.push(OffsetRange {
            first: offset,
            last: offset,
        }),
    }
}

#[derive(Clone, Copy)]
struct HashedRecord {
    offset: Offset,
    hash: u32,
}

/// Some offsets of one copy, pulled batch by batch, and record by record where batches differ.
struct Stream<'a> {
    partition: &'a Partition,
    reading: &'a Reading,
    wanted: OffsetRange,
    next_segment: usize,
    open: Option<(LogFile<'a>, Cursor)>,
    /// Whether a batch beyond the wanted offsets was met.
    is_past: bool,
    batches: VecDeque<Batch>,
    /// What is left of a batch that was opened.
    records: VecDeque<HashedRecord>,
    inflater: Inflater,
    problems: Vec<Problem>,
}

impl<'a> Stream<'a> {
    fn new(partition: &'a Partition, wanted: OffsetRange, reading: &'a Reading) -> Self {
        let first_segment = partition.segment_of(wanted.first);
        Self {
            partition,
            reading,
            wanted,
            next_segment: first_segment.max(partition.selected().start),
            open: None,
            is_past: false,
            batches: VecDeque::new(),
            records: VecDeque::new(),
            inflater: reading.inflater(),
            problems: Vec::new(),
        }
    }

    /// Whether the offset lies in a batch that could not be parsed.
    fn is_unparsed(&self, offset: Offset) -> bool {
        let passed = self
            .problems
            .partition_point(|it| it.last_offset < Some(offset));
        let offsets = self.problems.get(passed).and_then(Problem::offsets);
        offsets.is_some_and(|offsets| offsets.contains(offset))
    }

    /// Reads on until there is a batch, or none is left.
    fn fill(&mut self) -> Result<()> {
        while self.batches.is_empty() && !self.is_past {
            let Some((log, cursor)) = &mut self.open else {
                let number = self.next_segment;
                if number >= self.partition.selected().end {
                    return Ok(());
                }
                let log = self.partition.open_bare(number, self.reading)?;
                let entrance = self
                    .partition
                    .enter_at_offset(number, &log, self.wanted.first)?;
                self.open = Some((log, entrance.cursor));
                self.next_segment += 1;
                continue;
            };
            let start = *cursor;
            *cursor = log.scan(start, Depth::Checksums, |scanner| {
                while self.batches.len() < BATCHES_AT_A_TIME
                    && !self.is_past
                    && let Some(entry) = scanner.next_entry()?
                {
                    if let Entry::Sound(batch) = entry
                        && batch.header.last_offset() >= self.wanted.first
                    {
                        self.is_past = batch.header.last_offset() >= self.wanted.last;
                        self.batches.push_back(batch);
                    }
                }
                Ok(scanner.cursor())
            })?;
            log.source.release(start.position, cursor.position);
            let pace = self.reading.store.pace();
            pace.passed(cursor.position - start.position);
            if *cursor == start {
                self.open = None;
            }
        }
        Ok(())
    }

    /// The next batch, unless one is half read.
    fn whole_batch(&mut self) -> Result<Option<Header>> {
        if !self.records.is_empty() {
            return Ok(None);
        }
        self.fill()?;
        Ok(self.batches.front().map(|batch| batch.header))
    }

    /// The next record.
    fn record(&mut self) -> Result<Option<HashedRecord>> {
        while self.records.is_empty() {
            self.fill()?;
            let (Some(batch), Some((log, _))) = (self.batches.pop_front(), &self.open) else {
                break;
            };
            let header = &batch.header;
            let bytes = log.source.copy(batch.position, header.size() as usize)?;
            log.source.vouch()?;
            let parsed = Payload::open(header, &bytes, &mut self.inflater).and_then(|payload| {
                for record in payload.records() {
                    let record = record?;
                    if self.wanted.contains(record.offset) {
                        self.records.push_back(HashedRecord {
                            offset: record.offset,
                            hash: record_hash(&record, header),
                        });
                    }
                }
                Ok(())
            });
            if let Err(error) = parsed {
                let problem = batch.uninflatable(log, error)?;
                let name = self.partition.topic_partition();
                self.problems.push(problem.within(name));
            }
        }
        Ok(self.records.front().copied())
    }
}
