//! stats

use std::collections::BTreeSet;

use serde::Serialize;

use super::common::{Bytes, InDir, InFile, PathText};
use super::verifying::WhichBroker;
use crate::query::stats::{holds, reason, usage};
use crate::rules::retention::Expiry;
use crate::rules::settings;
use crate::types::{Offset, ProducerId, Timestamp};

/// What a broker, a topic, a partition or a segment holds.
#[derive(Serialize)]
pub struct Sums {
    /// Its `.log` files.
    pub segments: usize,
    /// Their size.
    pub bytes: u64,
    /// Their batches.
    pub batches: u64,
    /// Their records.
    pub records: u64,
    /// Whether that number is an estimate.
    pub records_estimated: bool,
    /// The mean.
    pub records_per_batch: Option<f64>,
    /// The oldest time.
    pub min_timestamp: Option<Timestamp>,
    /// The newest time.
    pub max_timestamp: Option<Timestamp>,
    /// The record formats that occur.
    pub magics: Vec<usize>,
    /// The codecs that occur.
    pub codecs: Vec<&'static str>,
    #[serde(flatten)]
    pub deep: Option<DeepSums>,
}

/// What `--deep` adds to the sums.
#[derive(Serialize)]
pub struct DeepSums {
    /// With `--deep`: the size without compression.
    pub uncompressed_bytes: u64,
    /// That over the size on disk.
    pub compression_ratio: Option<f64>,
    /// The mean size of a record.
    pub mean_record_bytes: Option<f64>,
    /// The size of the largest.
    pub max_record_bytes: u64,
    /// The records without a value.
    pub tombstones: u64,
}

/// What a broker holds.
#[derive(Serialize)]
#[serde(tag = "type", rename = "broker")]
pub struct Broker<'a> {
    #[serde(flatten)]
    pub broker: WhichBroker<'a>,
    /// How many partitions it has.
    pub partitions: usize,
    #[serde(flatten)]
    pub sums: Sums,
}

/// A log directory and its disk.
#[derive(Serialize)]
#[serde(tag = "type", rename = "log_dir")]
pub struct LogDir<'a> {
    /// Its path.
    pub dir: PathText<'a>,
    /// The size of its disk.
    pub disk_bytes: Option<u64>,
    /// The free room there.
    pub disk_free_bytes: Option<u64>,
    /// Its own size. Null unless all of it was asked for.
    pub bytes: Option<u64>,
    #[serde(flatten)]
    pub usage: Option<usage::Usage>,
}

/// What a topic holds.
#[derive(Serialize)]
#[serde(tag = "type", rename = "topic")]
pub struct Topic<'a> {
    /// Null if the paths do not tell.
    pub topic: Option<&'a str>,
    /// How many of its partitions are here.
    pub partitions: usize,
    #[serde(flatten)]
    pub sums: Sums,
    /// How much is written to it in an hour, on average over its last day.
    pub bytes_per_hour: Option<u64>,
    /// About how many producers have written to it.
    pub producer_ids: u64,
    /// Whether those are so many that a client seems to start a new one for each send.
    pub producer_flood: bool,
    /// With `--deep`: about how much compaction could remove.
    pub estimated_superseded_bytes: Option<u64>,
}

/// What a partition holds, and what retention makes of it.
#[derive(Serialize)]
#[serde(tag = "type", rename = "partition")]
pub struct Partition<'a> {
    #[serde(flatten)]
    pub place: InDir<'a>,
    #[serde(flatten)]
    pub sums: Sums,
    /// The first offset that is served.
    pub log_start_offset: Offset,
    /// Consumers read only below it.
    pub high_watermark: Offset,
    /// `checkpoint` or `log_end`.
    pub high_watermark_source: &'static str,
    /// The offset that the next record gets.
    pub log_end_offset: Offset,
    /// Whether its topic is compacted. Null if that is unknown.
    pub compacted: Option<bool>,
    /// Null if there is no such limit, or it is unknown.
    pub retention_ms: Option<i64>,
    /// Where that setting was found.
    pub retention_ms_source: Option<settings::Origin>,
    /// Null if there is no such limit, or it is unknown.
    pub retention_bytes: Option<u64>,
    /// The segments that a broker would delete now. Null if the retention is unknown.
    pub deletable_segments: Option<usize>,
    /// Their size.
    pub deletable_bytes: Option<u64>,
    /// When the first segment that stays is old enough to go.
    pub next_deletable_at: Option<Timestamp>,
    /// With `--deep`: about how many different keys it has.
    pub estimated_keys: Option<u64>,
}

/// What a segment holds, with `--segments`.
#[derive(Serialize)]
#[serde(tag = "type", rename = "segment")]
pub struct Segment<'a> {
    #[serde(flatten)]
    pub place: InFile<'a>,
    /// The offset in its name.
    pub base_offset: Offset,
    /// Null if it has no batch.
    pub first_offset: Option<Offset>,
    /// Null if it has no batch.
    pub last_offset: Option<Offset>,
    /// Why a broker would delete it now.
    pub expired_by: Option<Expiry>,
    /// When it is old enough to go.
    pub deletable_at: Option<Timestamp>,
    #[serde(flatten)]
    pub sums: Sums,
}

/// Something that holds retention or compaction back in one partition.
#[derive(Serialize)]
#[serde(tag = "type", rename = "hold")]
pub struct Hold<'a> {
    #[serde(flatten)]
    pub place: InDir<'a>,
    #[serde(flatten)]
    pub hold: holds::Hold,
    /// The same, for people.
    pub message: String,
}

/// A file or directory that is no part of a served log.
#[derive(Serialize)]
#[serde(tag = "type", rename = "leftover")]
pub struct Leftover<'a> {
    #[serde(flatten)]
    pub place: InFile<'a>,
    /// The suffix of its name, or `foreign`.
    pub kind: String,
    /// Its size.
    pub bytes: u64,
    /// What to do, for people.
    pub message: &'a str,
}

/// Why a topic's data is still there. Each topic has one.
#[derive(Serialize)]
#[serde(tag = "type", rename = "kept")]
pub struct Kept<'a> {
    /// Null if the paths do not tell.
    pub topic: Option<&'a str>,
    /// One of [the reasons](stats.md#reasons-and-remedies).
    pub cause: reason::Reason,
    /// How much that reason keeps.
    pub bytes: u64,
    /// The reason, for people.
    pub message: &'a str,
    /// What to do, for people.
    pub remedy: &'a str,
    /// What to run.
    pub command: Option<&'a str>,
    /// How much that frees.
    pub frees_bytes: Option<u64>,
    /// The groups that have not read all that it deletes.
    pub unread_by: Option<&'a BTreeSet<String>>,
}

/// One of the producers that have written most to a topic.
#[derive(Serialize)]
#[serde(tag = "type", rename = "top_producer")]
pub struct TopProducer<'a> {
    /// Null if the paths do not tell.
    pub topic: Option<&'a str>,
    /// Null stands for all that write without an id.
    pub producer_id: Option<ProducerId>,
    /// Its name, if its coordinator's log is among the paths.
    pub transactional_id: Option<&'a str>,
    /// How much it has written.
    pub bytes: u64,
    /// Whether that is an estimate.
    pub estimated: bool,
}

/// One of the keys that take most room, with `--deep`.
#[derive(Serialize)]
#[serde(tag = "type", rename = "top_key")]
pub struct TopKey<'a> {
    #[serde(flatten)]
    pub place: InDir<'a>,
    /// Its first 256 bytes.
    pub key: Bytes<'a>,
    /// The size of its records, without compression.
    pub bytes: u64,
    /// Always true.
    pub estimated: bool,
}
