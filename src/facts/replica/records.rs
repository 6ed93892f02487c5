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
use crate::types::{Offset, OffsetRange, Position};

const BATCHES_AT_A_TIME: usize = 256;
/// Reading on over this many offsets costs no more than a search in the index.
const NEAR_OFFSETS: i64 = 100;
/// Pages that were read are let go in steps of this size.
const RELEASE_STEP_BYTES: u64 = 1 << 20;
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
    /// Reads both copies once, and gives a result for each of the rising ranges.
    pub fn read(
        copies: [&Partition; 2],
        ranges: &[OffsetRange],
        reading: &Reading,
    ) -> Result<Vec<Self>> {
        // Retention may have moved a start since the outlines were made.
        let start = copies[0].log_start().max(copies[1].log_start());
        let mut streams = copies.map(|copy| Stream::new(copy, reading));
        let mut diffs = Vec::new();
        for range in ranges {
            let Some(offsets) = OffsetRange::new(range.first.max(start), range.last) else {
                diffs.push(Self::default());
                continue;
            };
            for stream in &mut streams {
                stream.aim_at(offsets)?;
            }
            diffs.push(Self::compare(&mut streams)?);
        }
        Ok(diffs)
    }

    /// Batches with the same checksum are not parsed.
    fn compare(streams: &mut [Stream; 2]) -> Result<Self> {
        let mut diff = Self::default();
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
            diff.problems.append(&mut stream.problems);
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

/// The segment that a stream is reading.
struct OpenSegment<'a> {
    log: LogFile<'a>,
    /// Where reading goes on. The last batch of a range is read again, as it may start the next.
    cursor: Cursor,
    /// The pages before this were let go.
    released: Position,
}

/// Some offsets of one copy, pulled batch by batch, and record by record where batches differ.
struct Stream<'a> {
    partition: &'a Partition,
    reading: &'a Reading,
    wanted: OffsetRange,
    next_segment: usize,
    open: Option<OpenSegment<'a>>,
    /// Whether a batch beyond the wanted offsets was met.
    is_past: bool,
    batches: VecDeque<Batch>,
    /// What is left of a batch that was opened.
    records: VecDeque<HashedRecord>,
    inflater: Inflater,
    problems: Vec<Problem>,
}

impl<'a> Stream<'a> {
    /// It gives nothing until it is aimed.
    fn new(partition: &'a Partition, reading: &'a Reading) -> Self {
        Self {
            partition,
            reading,
            wanted: OffsetRange::ALL,
            next_segment: 0,
            open: None,
            is_past: true,
            batches: VecDeque::new(),
            records: VecDeque::new(),
            inflater: reading.inflater(),
            problems: Vec::new(),
        }
    }

    /// Goes on to offsets that lie after all that it has given.
    fn aim_at(&mut self, wanted: OffsetRange) -> Result<()> {
        assert!(self.batches.is_empty() && self.records.is_empty());
        self.wanted = wanted;
        self.is_past = false;
        let first_selected = self.partition.selected().start;
        let number = self.partition.segment_of(wanted.first).max(first_selected);
        let Some(open) = &mut self.open else {
            self.next_segment = number;
            return Ok(());
        };
        if number + 1 != self.next_segment {
            self.open = None;
            self.next_segment = number;
            return Ok(());
        }
        let reached = open.cursor.last_offset;
        if reached.is_none_or(|reached| wanted.first - reached > NEAR_OFFSETS) {
            let entrance = self
                .partition
                .enter_at_offset(number, &open.log, wanted.first)?;
            if entrance.cursor.position > open.cursor.position {
                open.cursor = entrance.cursor;
            }
        }
        Ok(())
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
            let Some(open) = &mut self.open else {
                let number = self.next_segment;
                if number >= self.partition.selected().end {
                    return Ok(());
                }
                let log = self.partition.open_bare(number, self.reading)?;
                let entrance = self
                    .partition
                    .enter_at_offset(number, &log, self.wanted.first)?;
                self.open = Some(OpenSegment {
                    log,
                    cursor: entrance.cursor,
                    released: entrance.cursor.position,
                });
                self.next_segment += 1;
                continue;
            };
            let start = open.cursor;
            open.cursor = open.log.scan(start, Depth::Checksums, |scanner| {
                while self.batches.len() < BATCHES_AT_A_TIME {
                    let before = scanner.cursor();
                    let Some(entry) = scanner.next_entry()? else {
                        break;
                    };
                    if let Entry::Sound(batch) = entry
                        && batch.header.last_offset() >= self.wanted.first
                    {
                        self.batches.push_back(batch);
                        if batch.header.last_offset() >= self.wanted.last {
                            self.is_past = true;
                            return Ok(before);
                        }
                    }
                }
                Ok(scanner.cursor())
            })?;
            let reached = open.cursor.position;
            if reached - open.released >= RELEASE_STEP_BYTES {
                open.log.source.release(open.released, reached);
                open.released = reached;
            }
            self.reading.store.pace().passed(reached - start.position);
            if open.cursor == start && !self.is_past {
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
            let (Some(batch), Some(OpenSegment { log, .. })) =
                (self.batches.pop_front(), &self.open)
            else {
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
