//! ls, grep, lookup
//!
//! The `match` line of `grep` stands with the other records, in the next part.

use serde::Serialize;

use super::common::{Bytes, Header, InDir, InFile, PathText};
use crate::format::index::{OffsetEntry, TimeEntry};
use crate::query::lookup;
use crate::query::ls::{Sample, TimeSpan};
use crate::types::{LeaderEpoch, Offset, Position, Timestamp};

/// All that `ls` finds of a topic.
#[derive(Serialize)]
#[serde(tag = "type", rename = "topic")]
pub struct Topic<'a> {
    /// Null for files whose paths do not tell their topic.
    pub topic: Option<&'a str>,
    /// Whether it is one of Kafka's own.
    pub internal: bool,
    /// How many of its partitions are here.
    pub partitions: usize,
    /// Its directories. They are more than its partitions if several replicas are here.
    pub copies: usize,
    /// From each partition's start to its end. Markers and compaction make the records fewer.
    pub offsets: u64,
    /// The size of the `.log` files of all copies.
    pub bytes: u64,
    #[serde(flatten)]
    pub times: TimeSpan,
    #[serde(flatten)]
    pub sample: &'a Sample,
}

/// One copy of a partition, in `ls`.
#[derive(Serialize)]
#[serde(tag = "type", rename = "partition")]
pub struct Partition<'a> {
    #[serde(flatten)]
    pub place: InDir<'a>,
    /// The first offset that is served.
    pub log_start_offset: Offset,
    /// The offset that the next record gets.
    pub log_end_offset: Offset,
    /// How many `.log` files it has.
    pub segments: usize,
    /// Their size.
    pub bytes: u64,
    #[serde(flatten)]
    pub times: TimeSpan,
}

/// One `.log` file, in `ls`.
#[derive(Serialize)]
#[serde(tag = "type", rename = "segment")]
pub struct Segment<'a> {
    #[serde(flatten)]
    pub place: InFile<'a>,
    /// The offset in its name.
    pub base_offset: Offset,
    /// Null if it has no batch.
    pub last_offset: Option<Offset>,
    /// Its size.
    pub bytes: u64,
    /// Whether the broker appends to it.
    pub active: bool,
    /// Whether it lies in tiered storage.
    pub remote: bool,
    #[serde(flatten)]
    pub times: TimeSpan,
}

/// Damaged bytes that `grep` matches, and from which no record can be read.
#[derive(Serialize)]
#[serde(tag = "type", rename = "damaged_match")]
pub struct DamagedMatch<'a> {
    #[serde(flatten)]
    pub place: InFile<'a>,
    /// Where they lie in the file.
    pub position: Position,
}

/// The answer to `grep -c` and `grep -l`, for one directory.
#[derive(Serialize)]
#[serde(tag = "type", rename = "match_count")]
pub struct MatchCount<'a> {
    #[serde(flatten)]
    pub place: InDir<'a>,
    /// Null for `-l`, which stops at the first.
    pub matches: Option<u64>,
}

/// The last line of `grep`.
#[derive(Default, Serialize)]
#[serde(tag = "type", rename = "summary")]
pub struct SearchSummary {
    /// The records that match, and the places in damaged bytes.
    pub matches: u64,
    /// The directories that were searched.
    pub partitions: usize,
    /// The places that could be searched only as raw bytes.
    pub damaged: u64,
    /// The keys and values that their schemas did not decode.
    pub undecoded: u64,
    /// Whether every record was searched, in every form that was asked for.
    pub complete: bool,
}

/// The answer of `lookup` for one partition. What tells of the record is null if none was found.
#[derive(Serialize)]
#[serde(tag = "type", rename = "lookup")]
pub struct Lookup<'a> {
    #[serde(flatten)]
    pub place: InDir<'a>,
    /// The record's offset. `earliest` and `latest` give an offset and no record.
    pub offset: Option<Offset>,
    /// The record's time.
    pub timestamp: Option<Timestamp>,
    /// The segment that holds it.
    pub file: Option<PathText<'a>>,
    /// Where its batch starts.
    pub position: Option<Position>,
    /// The epoch of its batch.
    pub leader_epoch: Option<LeaderEpoch>,
    /// Whether it has just the offset or the time that was asked for.
    pub exact: bool,
    /// The first of `reasons`.
    pub reason: Option<lookup::Reason>,
    /// Why a consumer does not get just what was asked for.
    pub reasons: &'a [lookup::Reason],
    /// The segment that was searched.
    pub segment: Option<PathText<'a>>,
    /// The entry of the time index that was used.
    pub timeindex_entry: Option<TimeEntry>,
    /// The entry of the offset index that was used.
    pub index_entry: Option<OffsetEntry>,
    /// How much of the log was read from there.
    pub scanned_bytes: u64,
    /// The first offset that is served.
    pub log_start_offset: Offset,
    /// Consumers read only below it.
    pub high_watermark: Offset,
    /// `checkpoint` or `log_end`.
    pub high_watermark_source: &'static str,
    /// The offset that the next record gets.
    pub log_end_offset: Offset,
    /// The record's key.
    pub key: Option<Bytes<'a>>,
    /// Its value.
    pub value: Option<Bytes<'a>>,
    /// Its headers.
    pub headers: Option<Vec<Header<'a>>>,
}
