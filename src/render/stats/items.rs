//! Each line of `stats`, as JSON, as a row and as text.

use std::cmp::Reverse;

use serde_json::{Value, json};

use super::advice::{Advice, brief};
use super::words::{bar, disk_text, hold_text, key_text, leftover_advice, leftover_kind, policy};
use crate::format::names::FileKind;
use crate::query::stats::holds::Hold;
use crate::query::stats::measured::{SegmentStats, Stats};
use crate::query::stats::reason::Kept;
use crate::query::stats::topic::Topic;
use crate::query::stats::totals::Totals;
use crate::query::stats::traffic::Producer;
use crate::query::stats::usage::{Disk, Leftover};
use crate::render::Report;
use crate::render::buffer::{Piece, harmless};
use crate::render::json::{Exact, Place, line, merged, path};
use crate::render::verdict::{broker_fields, broker_title};
use crate::render::words::{
    self, counted, file_name, joined, name_of, or_dash, partition_name, short_bytes,
};
use crate::state::Broker;
use crate::store::or_current;
use crate::types::Timestamp;

const BAR_CELLS: u64 = 10;

/// Each `u64` is the bytes that a full bar stands for.
pub enum Item<'a> {
    Broker(&'a Broker, &'a Totals),
    Disk(&'a Disk<'a>),
    Topic(&'a Topic<'a>, u64),
    Reason(&'a Topic<'a>, &'a Kept<'a>, Advice),
    /// With its transactional id.
    Producer(&'a Topic<'a>, Producer, Option<&'a String>),
    /// With its own bytes.
    Key(&'a Stats<'a>, &'a [u8], u64),
    Partition(&'a Stats<'a>, u64),
    Segment(&'a Stats<'a>, &'a SegmentStats, u64),
    Hold(&'a Stats<'a>, &'a Hold),
    Leftover(&'a Leftover),
}

/// To two decimals.
fn ratio(over: u64, under: u64) -> Option<f64> {
    if under == 0 {
        return None;
    }
    Some((over as f64 / under as f64 * 100.0).round() / 100.0)
}

fn totals_json(totals: &Totals) -> Value {
    let sums = json!({
        "segments": totals.segments,
        "bytes": totals.bytes,
        "batches": totals.batches,
        "records": totals.records,
        "records_estimated": totals.records_are_estimated,
        "records_per_batch": ratio(totals.records, totals.batches),
        "min_timestamp": totals.oldest.map(|stamp| stamp.time),
        "max_timestamp": totals.newest.map(|stamp| stamp.time),
        "magics": totals.magics().collect::<Vec<_>>(),
        "codecs": totals.codecs().collect::<Vec<_>>(),
    });
    let deep = totals.contents.map(|contents| {
        json!({
            "uncompressed_bytes": contents.plain_bytes,
            "compression_ratio": ratio(contents.plain_bytes, totals.bytes),
            "mean_record_bytes": ratio(contents.record_bytes, contents.records),
            "max_record_bytes": contents.largest_record_bytes,
            "tombstones": contents.tombstones,
        })
    });
    merged([sums, deep.unwrap_or_default()])
}

fn minute(time: Option<Timestamp>) -> String {
    or_dash(time.map(words::minute))
}

type Cell = (&'static str, String);

/// What matters most comes first, since a narrow terminal puts the last columns under their row.
fn totals_cells(name: Cell, totals: &Totals, whole: u64, own: Vec<Cell>) -> Vec<Cell> {
    let mut cells = vec![
        name,
        ("size", short_bytes(totals.bytes)),
        ("", bar(totals.bytes, whole, BAR_CELLS)),
    ];
    cells.extend(own);
    cells.extend([
        ("records", totals.records.to_string()),
        (
            "oldest (UTC)",
            minute(totals.oldest.map(|stamp| stamp.time)),
        ),
        (
            "newest (UTC)",
            minute(totals.newest.map(|stamp| stamp.time)),
        ),
    ]);
    if let Some(contents) = totals.contents {
        cells.push(("ratio", or_dash(ratio(contents.plain_bytes, totals.bytes))));
        cells.push((
            "mean record",
            short_bytes(contents.record_bytes / contents.records.max(1)),
        ));
        cells.push(("largest record", short_bytes(contents.largest_record_bytes)));
        cells.push(("tombstones", contents.tombstones.to_string()));
    }
    cells.push(("per batch", or_dash(ratio(totals.records, totals.batches))));
    cells.push((
        "format",
        format!(
            "v{} {}",
            joined(totals.magics(), ","),
            joined(totals.codecs(), ",")
        )
        .replace("v ", ""),
    ));
    cells
}

fn totals_text(totals: &Totals) -> String {
    let mut parts = vec![short_bytes(totals.bytes)];
    let records = counted(totals.records, "record");
    if totals.records_are_estimated {
        parts.push(format!("about {records}"));
    } else {
        parts.push(records);
    }
    if let Some(mean) = ratio(totals.records, totals.batches) {
        let magics = joined(totals.magics(), "+");
        let codecs = joined(totals.codecs(), "+");
        parts.push(format!("{mean:.1} a batch, magic {magics}, codec {codecs}"));
    }
    if let (Some(oldest), Some(newest)) = (totals.oldest, totals.newest) {
        let from = words::minute(oldest.time);
        let to = words::minute(newest.time);
        parts.push(format!("{from} to {to} UTC"));
    }
    if let Some(contents) = totals.contents
        && contents.records > 0
    {
        let ratio = or_dash(ratio(contents.plain_bytes, totals.bytes));
        let mean = short_bytes(contents.record_bytes / contents.records);
        let largest = short_bytes(contents.largest_record_bytes);
        let tombstones = counted(contents.tombstones, "tombstone");
        parts.push(format!(
            "compression {ratio}x, records of {mean} and up to {largest}, {tombstones}"
        ));
    }
    parts.join(", ")
}

/// When the age of the first segment that stays lets it go.
fn next_deletable_at(stats: &Stats) -> Option<Timestamp> {
    stats.segments.get(stats.expired_count())?.deletable_at
}

/// What a broker would delete now. `None` if the retention is unknown.
fn deletable_bytes(stats: &Stats) -> Option<u64> {
    stats.settings.retention()?;
    Some(stats.bytes_in(0..stats.expired_count()))
}

fn partition_json(stats: &Stats) -> Value {
    let settings = stats.settings;
    let mut retention_ms = None;
    let mut retention_bytes = None;
    if settings.policy.is_some_and(|policy| policy.deletes) {
        retention_ms = settings.retention_ms.and_then(|(limit, _)| limit.0);
        retention_bytes = settings.retention_bytes.and_then(|limit| limit.0);
    }
    let fields = json!({
        "log_start_offset": stats.extent.start,
        "high_watermark": stats.extent.high_watermark,
        "high_watermark_source": stats.extent.high_watermark_source(),
        "log_end_offset": stats.extent.end,
        "compacted": settings.policy.map(|policy| policy.compacts),
        "retention_ms": retention_ms,
        "retention_ms_source": settings.retention_ms.map(|(_, origin)| origin),
        "retention_bytes": retention_bytes,
        "deletable_segments": settings.retention().map(|_| stats.expired_count()),
        "deletable_bytes": deletable_bytes(stats),
        "next_deletable_at": next_deletable_at(stats),
        "estimated_keys": stats.keys.as_ref().map(|keys| keys.distinct),
    });
    merged([totals_json(&stats.totals), fields])
}

fn broker_text(broker: &Broker, totals: &Totals) -> String {
    let title = harmless(&broker_title(broker));
    let size = short_bytes(totals.bytes);
    let partitions = counted(broker.partitions.len(), "partition");
    let segments = counted(totals.segments, "segment");
    let mut text = format!("{title}\n{size} in {partitions} and {segments}.");
    for log_dir in &broker.node.log_dirs {
        if let Some(id) = log_dir.meta.parsed().and_then(|meta| meta.directory_id) {
            text += &format!(" Directory id {id}.");
        }
    }
    text
}

fn partition_text(stats: &Stats) -> String {
    let extent = &stats.extent;
    let mut text = format!(
        "{}: {}; {}, start {}, high watermark {} ({}), end {}",
        partition_name(stats.partition),
        totals_text(&stats.totals),
        counted(stats.totals.segments, "segment"),
        extent.start,
        extent.high_watermark,
        extent.high_watermark_source(),
        extent.end,
    );
    let expired = stats.expired_count();
    if expired > 0 {
        let segments = counted(expired, "segment");
        let size = short_bytes(stats.bytes_in(0..expired));
        text += &format!("; a broker would now delete {segments}, {size}");
    }
    if let Some(time) = next_deletable_at(stats) {
        text += &format!("; the next is deletable at {} UTC", words::minute(time));
    }
    text
}

fn segment_text(stats: &Stats, segment: &SegmentStats) -> String {
    let name = file_name(&stats.partition.path(segment.number, FileKind::Log));
    let offsets = segment.totals.offsets;
    let offsets = offsets.map_or("empty".into(), |offsets| offsets.to_string());
    let mut text = format!("{name}: {offsets}, {}", totals_text(&segment.totals));
    if let Some(why) = segment.expired {
        text += &format!("; deletable now, by {}", name_of(why));
    } else if let Some(time) = segment.deletable_at {
        text += &format!("; deletable at {} UTC", words::minute(time));
    }
    text
}

impl Item<'_> {
    /// Each kind has a table of its own, and this is its place.
    pub fn rank(&self) -> (u8, Reverse<u64>) {
        match self {
            Self::Broker(..) => (0, Reverse(0)),
            Self::Disk(_) => (1, Reverse(0)),
            Self::Topic(..) => (2, Reverse(0)),
            Self::Partition(stats, _) => (3, Reverse(stats.totals.bytes)),
            Self::Segment(..) => (4, Reverse(0)),
            Self::Hold(_, hold) => (5, Reverse(hold.bytes)),
            Self::Leftover(_) => (6, Reverse(0)),
            Self::Producer(_, producer, _) => (7, Reverse(producer.bytes)),
            Self::Key(.., bytes) => (8, Reverse(*bytes)),
            Self::Reason(..) => (9, Reverse(0)),
        }
    }
}

impl Report for Item<'_> {
    fn json(&self) -> Value {
        let about = |kind, stats: &Stats, fields| {
            line(
                kind,
                stats.partition.topic_partition(),
                Place::Dir(&stats.partition.dir),
                fields,
            )
        };
        match self {
            Self::Broker(broker, totals) => merged([
                broker_fields(broker),
                json!({ "partitions": broker.partitions.len() }),
                totals_json(totals),
            ]),
            Self::Disk(Disk {
                log_dir,
                space,
                usage,
            }) => {
                let fields = json!({
                    "type": "log_dir",
                    "dir": path(&log_dir.path),
                    "disk_bytes": space.map(|space| space.total_bytes),
                    "disk_free_bytes": space.map(|space| space.free_bytes),
                    "bytes": usage.map(|usage| usage.total_bytes()),
                });
                merged([fields, json!(usage)])
            }
            Self::Topic(topic, _) => {
                let fields = json!({
                    "bytes_per_hour": topic.bytes_per_hour,
                    "producer_ids": topic.traffic.producer_ids(),
                    "producer_flood": topic.traffic.is_flooded(),
                    "estimated_superseded_bytes": topic.superseded_bytes(),
                });
                let start = json!({
                    "type": "topic",
                    "topic": topic.name,
                    "partitions": topic.partitions.len(),
                });
                merged([start, totals_json(&topic.totals), fields])
            }
            Self::Reason(topic, kept, advice) => json!({
                "type": "kept",
                "topic": topic.name,
                "cause": kept.reason,
                "bytes": kept.bytes,
                "message": advice.cause,
                "remedy": advice.remedy,
                "command": advice.command,
                "frees_bytes": kept.remedy.as_ref().map(|remedy| remedy.frees_bytes),
                "unread_by": topic.clients.readers.as_ref().map(|readers| &readers.behind),
            }),
            Self::Producer(topic, producer, transactional_id) => json!({
                "type": "top_producer",
                "topic": topic.name,
                "producer_id": producer.id,
                "transactional_id": transactional_id,
                "bytes": producer.bytes,
                "estimated": topic.traffic.is_estimated(),
            }),
            Self::Key(stats, key, bytes) => {
                let mut exact = Vec::new();
                Exact(key).put(&mut exact);
                let key: Value = serde_json::from_slice(&exact).expect("we wrote it as JSON");
                about(
                    "top_key",
                    stats,
                    json!({ "key": key, "bytes": bytes, "estimated": true }),
                )
            }
            Self::Partition(stats, _) => about("partition", stats, partition_json(stats)),
            Self::Segment(stats, segment, _) => {
                let offsets = segment.totals.offsets;
                let file = stats.partition.path(segment.number, FileKind::Log);
                let fields = json!({
                    "base_offset": segment.base,
                    "first_offset": offsets.map(|offsets| offsets.first),
                    "last_offset": offsets.map(|offsets| offsets.last),
                    "expired_by": segment.expired,
                    "deletable_at": segment.deletable_at,
                });
                line(
                    "segment",
                    stats.partition.topic_partition(),
                    Place::File(&file),
                    merged([fields, totals_json(&segment.totals)]),
                )
            }
            Self::Hold(stats, hold) => about(
                "hold",
                stats,
                merged([json!(hold), json!({ "message": hold_text(stats, hold) })]),
            ),
            Self::Leftover(Leftover {
                path,
                partition,
                kind,
                bytes,
            }) => {
                let fields = json!({
                    "kind": leftover_kind(*kind),
                    "bytes": bytes,
                    "message": leftover_advice(*kind),
                });
                line("leftover", partition.as_ref(), Place::File(path), fields)
            }
        }
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        match self {
            Self::Broker(..) | Self::Disk(_) | Self::Reason(..) => Vec::new(),
            Self::Topic(topic, whole) => {
                let own = vec![
                    ("per hour", or_dash(topic.bytes_per_hour.map(short_bytes))),
                    ("keeps", policy(&topic.partitions[0].settings)),
                    (
                        "kept because",
                        or_dash(topic.kept.as_ref().map(|kept| brief(kept.reason))),
                    ),
                    ("partitions", topic.partitions.len().to_string()),
                ];
                totals_cells(("topic", or_dash(topic.name)), &topic.totals, *whole, own)
            }
            Self::Producer(topic, producer, transactional_id) => vec![
                ("topic", or_dash(topic.name)),
                ("producer", or_dash(producer.id)),
                ("wrote", short_bytes(producer.bytes)),
                ("transactional id", or_dash(*transactional_id)),
            ],
            Self::Key(stats, key, size) => {
                vec![
                    ("partition", partition_name(stats.partition)),
                    ("key", key_text(key)),
                    ("estimated size", short_bytes(*size)),
                ]
            }
            Self::Partition(stats, whole) => {
                let own = vec![
                    (
                        "deletable",
                        or_dash(deletable_bytes(stats).map(short_bytes)),
                    ),
                    ("segments", stats.totals.segments.to_string()),
                    (
                        "offsets",
                        format!("{}..{}", stats.extent.start, stats.extent.end),
                    ),
                ];
                totals_cells(
                    ("partition", partition_name(stats.partition)),
                    &stats.totals,
                    *whole,
                    own,
                )
            }
            Self::Segment(stats, segment, whole) => {
                let name = format!("{}/{}", partition_name(stats.partition), segment.base);
                let when = if segment.expired.is_some() {
                    "now".into()
                } else {
                    minute(segment.deletable_at)
                };
                totals_cells(
                    ("segment", name),
                    &segment.totals,
                    *whole,
                    vec![("deletable (UTC)", when)],
                )
            }
            Self::Hold(stats, hold) => {
                vec![
                    ("partition", partition_name(stats.partition)),
                    ("what holds it back", hold_text(stats, hold)),
                ]
            }
            Self::Leftover(Leftover {
                path,
                kind,
                bytes: size,
                ..
            }) => {
                vec![
                    ("leftover", path.display().to_string()),
                    ("size", short_bytes(*size)),
                    ("note", leftover_advice(*kind).into()),
                ]
            }
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Broker(broker, totals) => broker_text(broker, totals),
            Self::Disk(disk) => harmless(&format!(
                "{}: {}",
                or_current(&disk.log_dir.path).display(),
                disk_text(disk)
            )),
            Self::Reason(_, _, advice) => harmless(&advice.cause),
            Self::Topic(..) | Self::Producer(..) | Self::Key(..) => {
                harmless(&joined(self.cells().into_iter().map(|(_, cell)| cell), " "))
            }
            Self::Partition(stats, _) => partition_text(stats),
            Self::Segment(stats, segment, _) => segment_text(stats, segment),
            Self::Hold(stats, hold) => format!("! {}", hold_text(stats, hold)),
            Self::Leftover(Leftover {
                path,
                kind,
                bytes: size,
                ..
            }) => harmless(&format!(
                "{} in {}: {}",
                short_bytes(*size),
                path.display(),
                leftover_advice(*kind)
            )),
        }
    }
}
