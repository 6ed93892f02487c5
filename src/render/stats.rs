//! The sizes of topics, partitions and segments, and what holds their data back.

pub mod advice;
pub mod answer;

use std::cmp::Reverse;

use advice::{Advice, brief};
use serde_json::{Value, json};

use super::Report;
use super::buffer::{Piece, harmless};
use super::json::{Exact, Place, line, merged, path};
use super::verdict::{broker_fields, broker_title};
use super::words::{
    self, counted, duration, file_name, joined, name_of, or_dash, partition_name, second,
    short_bytes,
};
use crate::format::names::{DirState, FileKind, Stage};
use crate::query::stats::holds::{Cause, Hold};
use crate::query::stats::reason::Kept;
use crate::query::stats::topic::Topic;
use crate::query::stats::totals::Totals;
use crate::query::stats::traffic::Producer;
use crate::query::stats::usage::{Disk, Kind, Leftover};
use crate::query::stats::{SegmentStats, Stats};
use crate::rules::settings::{Policy, TopicSettings};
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

fn ratio(over: u64, under: u64) -> Option<f64> {
    (under > 0).then(|| (over as f64 / under as f64 * 100.0).round() / 100.0)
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

fn bar(part: u64, whole: u64, cells: u64) -> String {
    let eighths = (u128::from(part) * u128::from(8 * cells)).div_ceil(whole.max(1).into()) as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

fn minute(time: Option<Timestamp>) -> String {
    or_dash(time.map(words::minute))
}

/// Quoted, and cut short if it is long.
fn key_text(key: &[u8]) -> String {
    const MOST_CHARS: usize = 40;
    let text =
        std::str::from_utf8(key).map_or_else(|_| key.escape_ascii().to_string(), String::from);
    let start: String = text.chars().take(MOST_CHARS).collect();
    format!(
        "\"{start}{}\"",
        if start.len() < text.len() { "…" } else { "" }
    )
}

/// The suffix that makes it a leftover, without its dot or hyphen.
fn leftover_kind(kind: Kind) -> String {
    match kind {
        Kind::Dir(state) => name_of(state),
        Kind::Staged(stage) => stage.suffix().trim_start_matches('.').into(),
        Kind::Foreign => "foreign".into(),
    }
}

fn leftover_noun(kind: Kind, count: usize) -> String {
    match kind {
        Kind::Dir(_) if count == 1 => format!("1 -{} directory", leftover_kind(kind)),
        Kind::Dir(_) => format!("{count} -{} directories", leftover_kind(kind)),
        Kind::Staged(Stage::Swap) => counted(count, ".swap file"),
        Kind::Staged(_) => counted(count, "temporary file"),
        Kind::Foreign => counted(count, "foreign item"),
    }
}

fn leftover_advice(kind: Kind) -> &'static str {
    match kind {
        Kind::Dir(DirState::Stray) => {
            "The broker set this data aside, and it may be the only copy. Do not delete it before you have compared \
             it with the live partition, using kdump diff."
        }
        Kind::Dir(DirState::Delete) => {
            "The topic was deleted or moved away, and the broker will erase this data. To keep it, move it out now."
        }
        Kind::Dir(_) => "This data is being moved here from another disk. Leave it.",
        Kind::Staged(Stage::Swap) => {
            "The broker puts this data in place at its next start. Leave it."
        }
        Kind::Staged(_) => {
            "The broker clears this away by itself, at its next start at the latest."
        }
        Kind::Foreign => "Kafka did not write this. Move it to another disk.",
    }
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
    let about = if totals.records_are_estimated {
        "about "
    } else {
        ""
    };
    let mut parts = vec![
        short_bytes(totals.bytes),
        format!("{about}{}", counted(totals.records, "record")),
    ];
    parts.extend(ratio(totals.records, totals.batches).map(|mean| {
        format!(
            "{mean:.1} a batch, magic {}, codec {}",
            joined(totals.magics(), "+"),
            joined(totals.codecs(), "+")
        )
    }));
    parts.extend(totals.oldest.zip(totals.newest).map(|(oldest, newest)| {
        format!(
            "{} to {} UTC",
            minute(Some(oldest.time)),
            minute(Some(newest.time))
        )
    }));
    parts.extend(
        totals
            .contents
            .filter(|contents| contents.records > 0)
            .map(|contents| {
                let (ratio, mean) = (
                    or_dash(ratio(contents.plain_bytes, totals.bytes)),
                    contents.record_bytes / contents.records,
                );
                format!(
                    "compression {ratio}x, records of {} and up to {}, {}",
                    short_bytes(mean),
                    short_bytes(contents.largest_record_bytes),
                    counted(contents.tombstones, "tombstone")
                )
            }),
    );
    parts.join(", ")
}

/// What a topic keeps, for a column.
fn policy(settings: &TopicSettings) -> String {
    let Some(Policy { compacts, deletes }) = settings.policy else {
        return "unknown".into();
    };
    let size = settings
        .retention_bytes
        .and_then(|limit| limit.0.map(short_bytes));
    let time = settings
        .retention_ms
        .map_or(size.is_none().then(|| "delete".into()), |(limit, _)| {
            limit.0.map(duration)
        });
    let limits = [time, size];
    let limits = limits
        .into_iter()
        .flatten()
        .filter(|_| deletes)
        .reduce(|time, size| format!("{time} or {size}"));
    let parts = [
        compacts.then(|| "compact".into()),
        (settings.is_tiered == Some(true)).then(|| "tiered".into()),
        limits,
    ];
    parts
        .into_iter()
        .flatten()
        .reduce(|a: String, b| format!("{a}, {b}"))
        .unwrap_or("for ever".into())
}

/// The segments that a broker would delete now, their bytes, and when the next one's age lets it go.
fn deletable(stats: &Stats) -> (usize, u64, Option<Timestamp>) {
    let (gone, kept) = stats.segments.split_at(
        stats
            .segments
            .partition_point(|segment| segment.expired.is_some()),
    );
    (
        gone.len(),
        gone.iter().map(|segment| segment.totals.bytes).sum(),
        kept.first().and_then(|segment| segment.deletable_at),
    )
}

fn hold_text(stats: &Stats, hold: &Hold) -> String {
    let producer = hold
        .producer_id
        .map(|id| format!(" of producer {id}"))
        .unwrap_or_default();
    let (offset, held, time) = (
        hold.offset,
        short_bytes(hold.bytes),
        hold.timestamp.unwrap_or(Timestamp::NONE),
    );
    let unit = hold
        .unit
        .map(|unit| format!(", which looks like {}", name_of(unit)))
        .unwrap_or(format!(" ({})", second(time)));
    match hold.cause {
        Cause::FutureTimestamp => format!(
            "offset {offset}{producer} has the future time {time}{unit}. Retention by time cannot pass it, and keeps {held}"
        ),
        Cause::TimestampInSeconds => format!(
            "offset {offset}{producer} has the time {time}{unit}. Such records count as from 1970, and are deleted early"
        ),
        Cause::SegmentNotRolled => {
            let roll = stats
                .settings
                .segment_ms
                .map(|ms| format!("; segment.ms is {}", duration(ms)))
                .unwrap_or_default();
            format!(
                "offset {offset} has expired, but its segment of {held} has not rolled, and stays for its newest record{roll}"
            )
        }
        Cause::HighWatermark => {
            format!("{held} have expired, but are not wholly below the high watermark, {offset}")
        }
        Cause::OpenTransaction if hold.bytes > 0 => {
            format!(
                "a transaction{producer} is open since offset {offset}, and keeps the cleaner from {held}"
            )
        }
        Cause::OpenTransaction => format!(
            "a transaction{producer} is open since offset {offset}; read_committed consumers and any cleaner stop there"
        ),
        Cause::CleanerBacklog => {
            format!("the cleaner has not reached {held} of closed segments, from offset {offset}")
        }
        Cause::MinCompactionLag => format!(
            "min.compaction.lag.ms is {}, and keeps the cleaner from {held}: the segment at offset {offset} has a record of {}",
            or_dash(stats.settings.cleaner.min_lag_ms.map(duration)),
            second(time)
        ),
        Cause::Outgrown => {
            format!(
                "the log has grown to {held}, at least ten times as much as the usual partition of its topic"
            )
        }
    }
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
                let start = json!({ "type": "topic", "topic": topic.name, "partitions": topic.partitions.len() });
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
            Self::Partition(stats, _) => {
                let (settings, (segments, bytes, next)) = (stats.settings, deletable(stats));
                let deletes = settings.policy.is_some_and(|policy| policy.deletes);
                let fields = json!({
                    "log_start_offset": stats.extent.start,
                    "high_watermark": stats.extent.high_watermark,
                    "high_watermark_source": stats.extent.high_watermark_source(),
                    "log_end_offset": stats.extent.end,
                    "compacted": settings.policy.map(|policy| policy.compacts),
                "retention_ms": settings.retention_ms.and_then(|(limit, _)| limit.0).filter(|_| deletes),
                    "retention_ms_source": settings.retention_ms.map(|(_, origin)| origin),
                    "retention_bytes": settings.retention_bytes.and_then(|limit| limit.0).filter(|_| deletes),
                    "deletable_segments": settings.retention().map(|_| segments),
                    "deletable_bytes": settings.retention().map(|_| bytes),
                    "next_deletable_at": next,
                    "estimated_keys": stats.keys.as_ref().map(|keys| keys.distinct),
                });
                about(
                    "partition",
                    stats,
                    merged([totals_json(&stats.totals), fields]),
                )
            }
            Self::Segment(stats, segment, _) => {
                let (offsets, file) = (
                    segment.totals.offsets,
                    stats.partition.path(segment.number, FileKind::Log),
                );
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
                let fields = json!({ "kind": leftover_kind(*kind), "bytes": bytes, "message": leftover_advice(*kind) });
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
                        or_dash(
                            stats
                                .settings
                                .retention()
                                .map(|_| short_bytes(deletable(stats).1)),
                        ),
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
            Self::Broker(broker, totals) => {
                let (partitions, segments) = (
                    counted(broker.partitions.len(), "partition"),
                    counted(totals.segments, "segment"),
                );
                let ids = broker
                    .node
                    .log_dirs
                    .iter()
                    .filter_map(|log_dir| log_dir.meta.parsed()?.directory_id);
                let ids = joined(ids.map(|id| format!(" Directory id {id}.")), "");
                format!(
                    "{}\n{} in {partitions} and {segments}.{ids}",
                    harmless(&broker_title(broker)),
                    short_bytes(totals.bytes)
                )
            }
            Self::Disk(disk) => harmless(&format!(
                "{}: {}",
                or_current(&disk.log_dir.path).display(),
                answer::disk_text(disk)
            )),
            Self::Reason(_, _, advice) => harmless(&advice.cause),
            Self::Topic(..) | Self::Producer(..) | Self::Key(..) => {
                harmless(&joined(self.cells().into_iter().map(|(_, cell)| cell), " "))
            }
            Self::Partition(stats, _) => {
                let (extent, (segments, freed, next)) = (&stats.extent, deletable(stats));
                let (start, end, source) =
                    (extent.start, extent.end, extent.high_watermark_source());
                let mut parts = vec![format!(
                    "{}, start {start}, high watermark {} ({source}), end {end}",
                    counted(stats.totals.segments, "segment"),
                    extent.high_watermark
                )];

                parts.extend((segments > 0).then(|| {
                    format!(
                        "a broker would now delete {}, {}",
                        counted(segments, "segment"),
                        short_bytes(freed)
                    )
                }));
                parts.extend(
                    next.map(|time| format!("the next is deletable at {} UTC", minute(Some(time)))),
                );
                format!(
                    "{}: {}; {}",
                    partition_name(stats.partition),
                    totals_text(&stats.totals),
                    parts.join("; ")
                )
            }
            Self::Segment(stats, segment, _) => {
                let when = segment
                    .expired
                    .map(|why| format!("now, by {}", name_of(why)))
                    .or(segment
                        .deletable_at
                        .map(|time| format!("at {} UTC", minute(Some(time)))));
                let (name, when) = (
                    file_name(&stats.partition.path(segment.number, FileKind::Log)),
                    when.map(|when| format!("; deletable {when}")),
                );
                format!(
                    "{name}: {}, {}{}",
                    segment
                        .totals
                        .offsets
                        .map_or("empty".into(), |offsets| offsets.to_string()),
                    totals_text(&segment.totals),
                    when.unwrap_or_default()
                )
            }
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
