//! The groups of flags of `kdump write`.

use anyhow::ensure;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};

use crate::append::batcher::{Ending, Style};
use crate::append::input::generate::Recipe;
use crate::append::input::lines::Policy;
use crate::append::settings::{Clock, Settings};
use crate::cli::values::{self};
use crate::codec::Codec;
use crate::format::batch::CURRENT_MAGIC;
use crate::rules::MAX_SEGMENT_BYTES;
use crate::rules::indexing::DEFAULT_INTERVAL_BYTES;
use crate::rules::retention::Retention;
use crate::rules::rolling::{
    DEFAULT_INDEX_BYTES, DEFAULT_SEGMENT_BYTES, DEFAULT_SEGMENT_MS, RollSettings,
};
use crate::rules::settings::{Limit, TopicSettings};
use crate::types::{LeaderEpoch, Offset, ProducerId, Timestamp, Uuid};

const ENDINGS: [(&str, Ending); 3] = [
    ("commit", Ending::Commit),
    ("abort", Ending::Abort),
    ("open", Ending::Open),
];

/// A size that Kafka's 32-bit fields can hold.
fn size_from<const LEAST: u64>(text: &str) -> Result<u64, String> {
    let size = Some(values::size(text)?).filter(|size| (LEAST..=MAX_SEGMENT_BYTES).contains(size));
    size.ok_or_else(|| format!("it must be from {LEAST} to {MAX_SEGMENT_BYTES} bytes"))
}

fn positive_duration(text: &str) -> Result<i64, String> {
    Some(values::duration_ms(text)?)
        .filter(|ms| *ms > 0)
        .ok_or_else(|| "it must be at least 1 ms".into())
}

fn topic_id(text: &str) -> Result<Uuid, &'static str> {
    Some(text.parse()?)
        .filter(|id| *id != Uuid::ZERO)
        .ok_or("no topic has the id of all zeros")
}

fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    choices: [(&'static str, T); N],
) -> impl TypedValueParser<Value = T> {
    let chosen = move |name: String| {
        choices
            .iter()
            .find(|choice| choice.0 == name)
            .map(|choice| choice.1)
            .ok_or(name)
    };
    PossibleValuesParser::new(choices.map(|choice| choice.0)).try_map(chosen)
}

// The settings of the log. A doc comment on a group of flags would become the command's help.
#[derive(Args)]
#[command(next_help_heading = "The log")]
pub struct LogFlags {
    /// The offset of the first record [default: where the partition ends, or 0]
    #[arg(long, value_name = "N", conflicts_with_all = ["raw", "keep_offsets"],
        value_parser = value_parser!(i64).range(0..i64::MAX).map(Offset))]
    base_offset: Option<Offset>,
    /// Write partition.metadata with this topic id, which a KRaft broker needs
    #[arg(long, value_name = "ID", allow_hyphen_values = true, value_parser = topic_id)]
    pub topic_id: Option<Uuid>,
    /// Roll before a segment passes this size
    #[arg(long, value_name = "SIZE", default_value_t = DEFAULT_SEGMENT_BYTES,
        value_parser = size_from::<14>)]
    segment_bytes: u64,
    /// Roll when a batch is this much later than the segment's first
    #[arg(long, value_name = "DURATION", default_value_t = DEFAULT_SEGMENT_MS,
        value_parser = positive_duration)]
    segment_ms: i64,
    /// Roll when an index of this size is full
    #[arg(long, value_name = "SIZE", default_value_t = DEFAULT_INDEX_BYTES,
        value_parser = size_from::<12>)]
    segment_index_bytes: u64,
    /// Add an index entry after this many bytes [default: the topic's, or else 4096]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    index_interval_bytes: Option<u64>,
    /// Delete the oldest segments while the rest holds this much [default: off]
    #[arg(long, value_name = "SIZE", allow_negative_numbers = true,
        value_parser = values::size_limit)]
    retention_bytes: Option<Limit<u64>>,
    /// Delete the oldest segments once their newest record is this old [default: off]
    #[arg(long, value_name = "DURATION", allow_negative_numbers = true,
        value_parser = values::duration_limit)]
    retention_ms: Option<Limit<i64>>,
    /// Sync after this many offsets [default: at each roll, and at the end]
    #[arg(long, value_name = "N", value_parser = value_parser!(i64).range(1..))]
    flush_messages: Option<i64>,
    /// Extend the active .log to --segment-bytes while it is written
    #[arg(long)]
    preallocate: bool,
    /// Stop the clock at this time: for retention, append times, and records without a time
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, value_parser = values::time)]
    pub now: Option<Timestamp>,
}

impl LogFlags {
    /// `topic` is what the log directory around the partition tells.
    pub fn settings(&self, topic: &TopicSettings) -> Settings {
        let interval_bytes = self.index_interval_bytes.or(topic.index_interval_bytes);
        Settings {
            roll: RollSettings {
                segment_bytes: self.segment_bytes,
                segment_ms: self.segment_ms,
                index_bytes: self.segment_index_bytes,
            },
            interval_bytes: interval_bytes.unwrap_or(DEFAULT_INTERVAL_BYTES),
            retention: Retention {
                bytes: self.retention_bytes.and_then(|limit| limit.0),
                ms: self.retention_ms.and_then(|limit| limit.0),
            },
            flush_messages: self.flush_messages,
            preallocate: self.preallocate,
            topic_id: self.topic_id,
            base_offset: self.base_offset,
            clock: self.now.map_or(Clock::Running(values::now), Clock::Fixed),
        }
    }
}

// How the lines of the input become records.
#[derive(Args)]
#[command(next_help_heading = "JSON lines")]
#[group(conflicts_with_all = ["raw", "generate"])]
pub struct LineFlags {
    /// Take each record's offset from its line, gaps included
    #[arg(long, conflicts_with = "transactions")]
    keep_offsets: bool,
    /// Take records of more than one topic or partition
    #[arg(long)]
    allow_mixed_partitions: bool,
    /// Take records of aborted and open transactions, as ordinary records
    #[arg(long)]
    allow_uncommitted: bool,
    /// Take records that are marked "crc_valid":false
    #[arg(long)]
    allow_corrupt: bool,
}

impl LineFlags {
    /// How the lines of input are taken. A longer line than `limit_bytes` is refused.
    pub fn policy(&self, limit_bytes: usize) -> Policy {
        Policy {
            keep_offsets: self.keep_offsets,
            mixed_partitions: self.allow_mixed_partitions,
            uncommitted: self.allow_uncommitted,
            corrupt: self.allow_corrupt,
            limit_bytes,
        }
    }
}

// How records are put into batches.
#[derive(Args)]
#[command(next_help_heading = "Batches (not with --raw)")]
#[group(conflicts_with = "raw")]
pub struct BatchFlags {
    /// The compression
    #[arg(long, default_value = "none",
        value_parser = one_of(Codec::ALL.map(|codec| (codec.name(), codec))))]
    codec: Codec,
    /// End a batch before it passes this size uncompressed, or half a segment
    #[arg(long, value_name = "SIZE", default_value = "16KiB", value_parser = size_from::<0>)]
    batch_bytes: u64,
    /// End a batch after this many records [default: no limit]
    #[arg(long, value_name = "N", value_parser = value_parser!(i32).range(1..))]
    batch_records: Option<i32>,
    /// The record format: 0 and 1 are those of Kafka before 0.11
    #[arg(long, value_name = "N", default_value_t = CURRENT_MAGIC,
        value_parser = value_parser!(i8).range(0..=2))]
    magic: i8,
    /// Stamp batches with the clock's time, as LogAppendTime
    #[arg(long)]
    pub log_append_time: bool,
    /// The batches' leader epoch [default: the partition's latest, or 0]
    #[arg(long, value_name = "N", value_parser = value_parser!(i32).range(0..).map(LeaderEpoch))]
    leader_epoch: Option<LeaderEpoch>,
    /// Write as this idempotent producer, going on from its last sequence
    #[arg(long, value_name = "N", value_parser = value_parser!(i64).range(0..).map(ProducerId))]
    producer_id: Option<ProducerId>,
    /// Write transactions that end like this, in turn; after an open one, the next producer id goes
    /// on
    #[arg(long, value_name = "ENDING,...", value_delimiter = ',', requires = "producer_id",
        value_parser = one_of(ENDINGS))]
    transactions: Vec<Ending>,
    /// The records in each transaction
    #[arg(long, value_name = "N", default_value_t = 100, requires = "transactions",
        value_parser = value_parser!(u64).range(1..))]
    transaction_records: u64,
}

impl BatchFlags {
    /// How batches are written. It fails if the flags do not go together.
    pub fn style(&self) -> anyhow::Result<Style> {
        let is_current = self.magic == CURRENT_MAGIC;
        ensure!(
            is_current || self.codec != Codec::Zstd,
            "--codec zstd needs --magic 2."
        );
        ensure!(
            is_current || self.producer_id.is_none(),
            "--producer-id needs --magic 2."
        );
        ensure!(
            is_current || self.leader_epoch.is_none(),
            "--leader-epoch needs --magic 2."
        );
        ensure!(
            self.magic > 0 || !self.log_append_time,
            "--log-append-time needs --magic 1 or 2."
        );
        Ok(Style {
            magic: self.magic,
            codec: self.codec,
            batch_bytes: self.batch_bytes,
            batch_records: self.batch_records.unwrap_or(i32::MAX),
            log_append_time: self.log_append_time,
            leader_epoch: self.leader_epoch,
            producer_id: self.producer_id,
            endings: self.transactions.clone(),
            transaction_records: self.transaction_records,
        })
    }
}

// What `--generate` makes up.
#[derive(Args)]
#[command(next_help_heading = "Generated records")]
#[group(conflicts_with = "raw")]
pub struct GenerateFlags {
    /// Make up this many records, the same each time, and read no input
    #[arg(long, value_name = "N")]
    generate: Option<u64>,
    /// Another seed gives other keys and values
    #[arg(long, value_name = "N", default_value_t = 0, requires = "generate")]
    seed: u64,
    /// The size of each value
    #[arg(long, value_name = "SIZE", default_value_t = 100, requires = "generate",
        value_parser = size_from::<0>)]
    record_bytes: u64,
    /// How many different keys to draw from; 0 makes them null
    #[arg(long, value_name = "N", default_value_t = 1000, requires = "generate")]
    keys: u64,
    /// The first record's time
    #[arg(long, value_name = "TIME", default_value = "2021-01-01", requires = "generate",
        allow_hyphen_values = true, value_parser = values::time)]
    start_time: Timestamp,
    /// The time from each record to the next
    #[arg(long, value_name = "DURATION", default_value_t = 1, requires = "generate",
        value_parser = values::duration_ms)]
    time_step_ms: i64,
}

impl GenerateFlags {
    /// The records to make up, if `--generate` was given.
    pub fn recipe(&self, drives_clock: bool) -> Option<Recipe> {
        Some(Recipe {
            records: self.generate?,
            seed: self.seed,
            value_bytes: self.record_bytes as usize,
            keys: self.keys,
            start: self.start_time,
            step_ms: self.time_step_ms,
            drives_clock,
        })
    }
}
