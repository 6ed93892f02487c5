//! What some paths hold, from the two ends of each log and the sizes of its files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use crate::codec::Codec;
use crate::decode::{Side, looks_framed};
use crate::error::{Error, Result};
use crate::format::batch::{Header, TimestampType};
use crate::format::names::FileKind;
use crate::format::payload::Payload;
use crate::format::record::Record;
use crate::internal_topics::InternalTopic;
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::partition::{LISTINGS_OF_A_LIVE_PARTITION, Partition, Scope};
use crate::log::scan::{Depth, Entry};
use crate::types::{Offset, Timestamp};

/// So many values are looked at to tell what a log holds.
const SAMPLED_VALUES: usize = 8;
/// So many entries are passed at most, on the way to a first record.
const SAMPLED_ENTRIES: usize = 256;

/// The times of a log's first and last records.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct TimeSpan {
    /// The time of the first record.
    pub first_timestamp: Option<Timestamp>,
    /// The time of the last. Those between may lie outside the two.
    pub last_timestamp: Option<Timestamp>,
}

impl TimeSpan {
    fn cover(&mut self, other: Self) {
        let firsts = [self.first_timestamp, other.first_timestamp];
        self.first_timestamp = firsts.into_iter().flatten().min();
        self.last_timestamp = self.last_timestamp.max(other.last_timestamp);
    }
}

/// What a value looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Looks {
    /// One of Kafka's own records.
    Internal,
    /// It names a schema of a Schema Registry.
    Registry,
    Json,
    Text,
    Binary,
    Null,
}

impl Looks {
    fn of(record: &Record) -> Self {
        let Some(value) = record.value else {
            return Self::Null;
        };
        if looks_framed(record, Side::Value) {
            return Self::Registry;
        }
        let Ok(text) = str::from_utf8(value) else {
            return Self::Binary;
        };
        if text.contains(|it: char| it.is_control() && !it.is_whitespace()) {
            return Self::Binary;
        }
        let is_document = text.trim_start().starts_with(['{', '[']);
        if is_document && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() {
            return Self::Json;
        }
        Self::Text
    }
}

/// What the first few values of a log look like.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Sample {
    /// What the first few values look like, each kind once.
    pub payloads: Vec<Looks>,
    /// How their batch is compressed.
    pub codec: Option<&'static str>,
}

/// One copy of a partition.
#[derive(Clone, Debug)]
pub struct PartitionRow {
    pub topic: Option<String>,
    pub partition: Option<i32>,
    pub dir: PathBuf,
    pub log_start_offset: Offset,
    pub log_end_offset: Offset,
    pub segments: usize,
    /// Of its `.log` files.
    pub bytes: u64,
    pub times: TimeSpan,
}

impl PartitionRow {
    fn offsets(&self) -> u64 {
        (self.log_end_offset - self.log_start_offset).max(0) as u64
    }
}

/// All that is here of a topic.
#[derive(Clone, Debug, Default)]
pub struct TopicRow {
    /// `None` for files whose paths do not tell their topic.
    pub topic: Option<String>,
    pub internal: bool,
    pub partitions: usize,
    /// The directories, which is more than `partitions` if several replicas are here.
    pub copies: usize,
    /// From each partition's start to its end, in its longest copy. Markers take up offsets, and
    /// compaction leaves gaps, so there may be fewer records.
    pub offsets: u64,
    /// Of the `.log` files of all copies.
    pub bytes: u64,
    pub times: TimeSpan,
    pub sample: Sample,
}

/// One `.log` file.
#[derive(Clone, Debug)]
pub struct SegmentRow {
    pub topic: Option<String>,
    pub partition: Option<i32>,
    pub file: PathBuf,
    pub base_offset: Offset,
    /// `None` if it has no batch.
    pub last_offset: Option<Offset>,
    pub bytes: u64,
    pub active: bool,
    pub remote: bool,
    pub times: TimeSpan,
}

/// What is in some partitions.
#[derive(Default)]
pub struct Inventory {
    /// By name.
    pub topics: Vec<TopicRow>,
    /// By topic and number.
    pub partitions: Vec<PartitionRow>,
    /// What could not be read, and is left out.
    pub errors: Vec<Error>,
}

/// What the partitions hold, read from the ends of their logs.
pub fn inventory(partitions: &[Partition], reading: &Reading) -> Inventory {
    let read = |partition| as_it_is_now(partition, reading, |it| partition_row(it, reading));
    let rows = reading.threads.map(partitions.iter(), read);
    let mut inventory = Inventory::default();
    let mut by_topic = BTreeMap::<_, Vec<_>>::new();
    for (partition, row) in partitions.iter().zip(rows) {
        match row {
            Ok(row) => by_topic
                .entry(partition.topic())
                .or_default()
                .push((partition, row)),
            Err(error) => inventory.errors.push(error),
        }
    }
    let sum_up = |copies: &Vec<_>| topic_row(copies, reading);
    inventory.topics = reading.threads.map(by_topic.values(), sum_up);
    for mut copies in by_topic.into_values() {
        copies.sort_by_key(|(_, row)| row.partition);
        inventory
            .partitions
            .extend(copies.into_iter().map(|(_, row)| row));
    }
    inventory
}

/// The segments of a partition that were asked for.
pub fn segments(partition: &Partition, reading: &Reading) -> Result<Vec<SegmentRow>> {
    as_it_is_now(partition, reading, |partition| {
        let read = |number| segment_row(partition, number, reading);
        reading
            .threads
            .map(partition.selected(), read)
            .into_iter()
            .collect()
    })
}

/// Lists the directory again if a running broker has deleted a segment under `read`.
fn as_it_is_now<T>(
    partition: &Partition,
    reading: &Reading,
    read: impl Fn(&Partition) -> Result<T>,
) -> Result<T> {
    let mut result = read(partition);
    for _ in 0..LISTINGS_OF_A_LIVE_PARTITION {
        if !result
            .as_ref()
            .is_err_and(|error| partition.has_moved_on(error))
        {
            break;
        }
        result = read(&partition.read_again(reading)?);
    }
    result
}

fn topic_row(copies: &[(&Partition, PartitionRow)], reading: &Reading) -> TopicRow {
    let topic = copies[0].0.topic();
    let mut sum = TopicRow {
        topic: topic.map(String::from),
        internal: topic.and_then(InternalTopic::named).is_some(),
        copies: copies.len(),
        ..TopicRow::default()
    };
    // Only whole logs with a name can be copies of each other.
    let mut longest = BTreeMap::<_, u64>::new();
    for (partition, row) in copies {
        let is_comparable = row.partition.is_some() && partition.scope == Scope::Whole;
        if is_comparable {
            let offsets = longest.entry(row.partition).or_default();
            *offsets = row.offsets().max(*offsets);
        } else {
            sum.partitions += 1;
            sum.offsets = sum.offsets.saturating_add(row.offsets());
        }
        sum.bytes += row.bytes;
        sum.times.cover(row.times);
    }
    sum.partitions += longest.len();
    sum.offsets = longest.into_values().fold(sum.offsets, u64::saturating_add);
    if sum.internal {
        sum.sample.payloads.push(Looks::Internal);
    } else if let Some((largest, row)) = copies.iter().max_by_key(|(_, row)| row.bytes) {
        // The file was read a moment ago. Without a sample, the topic's row is still true.
        sum.sample = sample(largest, row.log_start_offset, reading).unwrap_or_default();
    }
    sum
}

fn partition_row(partition: &Partition, reading: &Reading) -> Result<PartitionRow> {
    let mut row = PartitionRow {
        topic: partition.topic().map(String::from),
        partition: partition.topic_partition().map(|name| name.partition),
        dir: partition.dir.clone(),
        log_start_offset: Offset(0),
        log_end_offset: Offset(0),
        segments: partition.selected().len(),
        bytes: 0,
        times: TimeSpan::default(),
    };
    if let Scope::Segment(number) = partition.scope {
        let segment = segment_row(partition, number, reading)?;
        row.log_start_offset = segment.base_offset;
        row.log_end_offset = segment
            .last_offset
            .map_or(segment.base_offset, |last| last + 1);
        row.bytes = segment.bytes;
        row.times = segment.times;
        return Ok(row);
    }
    let extent = partition.extent(reading)?;
    row.log_start_offset = extent.start;
    row.log_end_offset = extent.end;
    let mut filled = Vec::new();
    for number in partition.selected() {
        let len = reading
            .store
            .stat(&partition.path(number, FileKind::Log))?
            .len;
        row.bytes += len;
        if len > 0 && number >= partition.segment_of(extent.start) {
            filled.push(number);
        }
    }
    let (Some(&first), Some(&last)) = (filled.first(), filled.last()) else {
        return Ok(row);
    };
    if extent.start < extent.end {
        let mut log = partition.open_bare(first, reading)?;
        row.times.first_timestamp = first_time(partition, first, &log, extent.start)?;
        if last != first {
            log = partition.open_bare(last, reading)?;
        }
        row.times.last_timestamp = end_of(partition, last, &log)?.1;
    }
    Ok(row)
}

fn segment_row(partition: &Partition, number: usize, reading: &Reading) -> Result<SegmentRow> {
    let log = partition.open_bare(number, reading)?;
    let segment = &partition.segments[number];
    let (last_offset, last_timestamp) = end_of(partition, number, &log)?;
    Ok(SegmentRow {
        topic: partition.topic().map(String::from),
        partition: partition.topic_partition().map(|name| name.partition),
        file: log.path().into(),
        base_offset: segment.base,
        last_offset,
        bytes: log.end().0,
        active: partition.is_active(number),
        remote: segment.is_remote(),
        times: TimeSpan {
            first_timestamp: first_time(partition, number, &log, segment.base)?,
            last_timestamp,
        },
    })
}

fn known(time: Timestamp) -> Option<Timestamp> {
    if time.0 >= 0 { Some(time) } else { None }
}

/// The time of a batch's first record, or failing that its largest.
fn start_time(batch: &Header) -> Timestamp {
    let has_first_time = !batch.is_legacy()
        && batch.timestamp_type() == TimestampType::CreateTime
        && batch.delete_horizon().is_none();
    if has_first_time {
        batch.base_timestamp
    } else {
        batch.max_timestamp
    }
}

/// The time of the first batch in a segment that has records at or after `from`.
fn first_time(
    partition: &Partition,
    number: usize,
    log: &LogFile,
    from: Offset,
) -> Result<Option<Timestamp>> {
    let start = partition.enter_at_offset(number, log, from)?.cursor;
    log.scan(start, Depth::Headers, |scanner| {
        while let Some(entry) = scanner.next_entry()? {
            if let Entry::Sound(batch) = entry
                && batch.header.count > 0
                && batch.header.last_offset() >= from
            {
                return Ok(known(start_time(&batch.header)));
            }
        }
        Ok(None)
    })
}

/// A segment's last offset, and the largest time among its last batches.
fn end_of(
    partition: &Partition,
    number: usize,
    log: &LogFile,
) -> Result<(Option<Offset>, Option<Timestamp>)> {
    let start = partition.enter_at_offset(number, log, Offset::MAX)?.cursor;
    log.scan(start, Depth::Headers, |scanner| {
        let mut last_offset = None;
        let mut last_time = None;
        while let Some(entry) = scanner.next_entry()? {
            if let Entry::Sound(batch) = entry {
                last_offset = Some(batch.header.last_offset());
                last_time = last_time.max(known(batch.header.max_timestamp));
            }
        }
        Ok((last_offset, last_time))
    })
}

/// Looks at the first values at or after `from`.
fn sample(partition: &Partition, from: Offset, reading: &Reading) -> Result<Sample> {
    let mut sample = Sample::default();
    let mut inflater = reading.inflater();
    let mut values = 0;
    let mut entries = 0;
    for number in partition.segment_of(from)..partition.selected().end {
        let log = partition.open_bare(number, reading)?;
        let start = partition.enter_at_offset(number, &log, from)?.cursor;
        log.scan(start, Depth::Checksums, |scanner| {
            while values < SAMPLED_VALUES && entries < SAMPLED_ENTRIES {
                let Some(entry) = scanner.next_entry()? else {
                    break;
                };
                entries += 1;
                let Some(batch) = entry.batch().filter(|batch| !batch.header.is_control()) else {
                    continue;
                };
                let bytes = scanner.bytes(batch)?;
                let Ok(payload) = Payload::open(&batch.header, bytes, &mut inflater) else {
                    continue;
                };
                for record in payload.records().flatten().take(SAMPLED_VALUES - values) {
                    values += 1;
                    sample.payloads.push(Looks::of(&record));
                    sample.codec = batch.header.codec().map(Codec::name);
                }
            }
            Ok(())
        })?;
        if values > 0 || entries >= SAMPLED_ENTRIES {
            break;
        }
    }
    sample.payloads.sort();
    sample.payloads.dedup();
    Ok(sample)
}
