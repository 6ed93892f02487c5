//! The sizes of topics, partitions and segments, and what holds their data back.

use std::cmp::Reverse;

use serde_json::{Value, json};

use super::Report;
use super::json::{Place, line, merged};
use super::verdict::{broker_fields, broker_title};
use super::words::{bytes, counted, date, duration, file_name, joined, name_of, or_dash, partition_name};
use crate::broker::Broker;
use crate::format::names::FileKind;
use crate::query::stats::holds::{Cause, Hold};
use crate::query::stats::totals::Totals;
use crate::query::stats::{Leftover, SegmentStats, Stats};
use crate::rules::settings::{Policy, TopicSettings};
use crate::types::Timestamp;

const BAR_CELLS: u64 = 10;

/// Each `u64` is the bytes that a full bar stands for.
pub enum Item<'a> {
    Broker(&'a Broker, &'a Totals),
    Topic(Option<&'a str>, usize, Totals, u64),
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

fn bar(part: u64, whole: u64) -> String {
    let eighths = (u128::from(part) * u128::from(8 * BAR_CELLS)).div_ceil(whole.max(1).into()) as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

fn minute(time: Option<Timestamp>) -> String {
    or_dash(time.map(date).map(|date| date.get(..16).map_or(date.clone(), |start| start.replace('T', " "))))
}

fn totals_cells(name: (&'static str, String), totals: &Totals, whole: u64) -> Vec<(&'static str, String)> {
    let mut cells = vec![
        name,
        ("size", bytes(totals.bytes)),
        ("", bar(totals.bytes, whole)),
        ("records", totals.records.to_string()),
        ("per batch", or_dash(ratio(totals.records, totals.batches))),
        ("oldest (UTC)", minute(totals.oldest.map(|stamp| stamp.time))),
        ("newest (UTC)", minute(totals.newest.map(|stamp| stamp.time))),
        ("format", format!("v{} {}", joined(totals.magics(), ","), joined(totals.codecs(), ",")).replace("v ", "")),
    ];
    if let Some(contents) = totals.contents {
        cells.push(("ratio", or_dash(ratio(contents.plain_bytes, totals.bytes))));
        cells.push((
            "mean/max record",
            format!("{}/{}", contents.record_bytes / contents.records.max(1), contents.largest_record_bytes),
        ));
        cells.push(("tombstones", contents.tombstones.to_string()));
    }
    cells
}

fn totals_text(totals: &Totals) -> String {
    let about = if totals.records_are_estimated { "about " } else { "" };
    let mut parts = vec![bytes(totals.bytes), format!("{about}{}", counted(totals.records, "record"))];
    parts.extend(ratio(totals.records, totals.batches).map(|mean| {
        format!("{mean:.1} a batch, magic {}, codec {}", joined(totals.magics(), "+"), joined(totals.codecs(), "+"))
    }));
    parts.extend(
        totals
            .oldest
            .zip(totals.newest)
            .map(|(oldest, newest)| format!("{} to {} UTC", minute(Some(oldest.time)), minute(Some(newest.time)))),
    );
    parts.extend(totals.contents.filter(|contents| contents.records > 0).map(|contents| {
        let (ratio, mean) =
            (or_dash(ratio(contents.plain_bytes, totals.bytes)), contents.record_bytes / contents.records);
        format!(
            "compression {ratio}x, records of {mean} bytes and up to {}, {}",
            contents.largest_record_bytes,
            counted(contents.tombstones, "tombstone")
        )
    }));
    parts.join(", ")
}

fn policy(settings: &TopicSettings) -> String {
    let Some(Policy { compacts, deletes }) = settings.policy else { return "settings unknown".into() };
    let time = settings.retention_ms.map_or(Some("unknown".into()), |(limit, _)| limit.0.map(duration));
    let limits = [time, settings.retention_bytes.and_then(|limit| limit.0.map(bytes))];
    let limits = limits.into_iter().flatten().filter(|_| deletes).reduce(|time, size| format!("{time} or {size}"));
    let tiered = (settings.is_tiered == Some(true)).then(|| "tiered, so deletion waits for uploads".into());
    let parts = [compacts.then(|| "compacted".into()), limits.map(|limits| format!("retention {limits}")), tiered];
    parts.into_iter().flatten().reduce(|a: String, b| format!("{a}, {b}")).unwrap_or("kept for ever".into())
}

/// The segments that a broker would delete now, their bytes, and when the next one's age lets it go.
fn deletable(stats: &Stats) -> (usize, u64, Option<Timestamp>) {
    let (gone, kept) = stats.segments.split_at(stats.segments.partition_point(|segment| segment.expired.is_some()));
    (
        gone.len(),
        gone.iter().map(|segment| segment.totals.bytes).sum(),
        kept.first().and_then(|segment| segment.deletable_at),
    )
}

fn hold_text(stats: &Stats, hold: &Hold) -> String {
    let producer = hold.producer_id.map(|id| format!(" of producer {id}")).unwrap_or_default();
    let (offset, held, time) = (hold.offset, bytes(hold.bytes), hold.timestamp.unwrap_or(Timestamp::NONE));
    let unit =
        hold.unit.map(|unit| format!(", which looks like {}", name_of(unit))).unwrap_or(format!(" ({})", date(time)));
    match hold.cause {
        Cause::FutureTimestamp => format!(
            "offset {offset}{producer} has the future time {time}{unit}; retention by time cannot pass it, and keeps {held}"
        ),
        Cause::TimestampInSeconds => format!(
            "offset {offset}{producer} has the time {time}{unit}; such records count as from 1970, and go early"
        ),
        Cause::SegmentNotRolled => {
            let roll =
                stats.settings.segment_ms.map(|ms| format!("; segment.ms is {}", duration(ms))).unwrap_or_default();
            format!(
                "offset {offset} has expired, but its segment of {held} has not rolled, and stays for its newest record{roll}"
            )
        }
        Cause::HighWatermark => format!("{held} have expired, but are not wholly below the high watermark, {offset}"),
        Cause::OpenTransaction if hold.bytes > 0 => {
            format!("a transaction{producer} is open since offset {offset}, and keeps the cleaner from {held}")
        }
        Cause::OpenTransaction => format!(
            "a transaction{producer} is open since offset {offset}; read_committed consumers and any cleaner stop there"
        ),
        Cause::CleanerBacklog => format!("the cleaner has not reached {held} of sealed segments, from offset {offset}"),
    }
}

impl Item<'_> {
    /// Its place where each kind has a table of its own. Only the text nests them.
    pub fn rank(&self) -> (u8, Reverse<u64>) {
        match self {
            Self::Broker(..) => (0, Reverse(0)),
            Self::Topic(..) => (1, Reverse(0)),
            Self::Partition(stats, _) => (2, Reverse(stats.totals.bytes)),
            Self::Segment(..) => (3, Reverse(0)),
            Self::Hold(_, hold) => (4, Reverse(hold.bytes)),
            Self::Leftover(_) => (5, Reverse(0)),
        }
    }
}

impl Report for Item<'_> {
    fn json(&self) -> Value {
        let about = |kind, stats: &Stats, fields| {
            line(kind, stats.partition.topic_partition(), Place::Dir(&stats.partition.dir), fields)
        };
        match self {
            Self::Broker(broker, totals) => {
                merged([broker_fields(broker), json!({ "partitions": broker.partitions.len() }), totals_json(totals)])
            }
            Self::Topic(topic, partitions, totals, _) => {
                merged([json!({ "type": "topic", "topic": topic, "partitions": partitions }), totals_json(totals)])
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
                });
                about("partition", stats, merged([totals_json(&stats.totals), fields]))
            }
            Self::Segment(stats, segment, _) => {
                let (offsets, file) = (segment.totals.offsets, stats.partition.path(segment.number, FileKind::Log));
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
            Self::Hold(stats, hold) => {
                about("hold", stats, merged([json!(hold), json!({ "message": hold_text(stats, hold) })]))
            }
            Self::Leftover(Leftover { path, partition, kind, bytes }) => {
                line("leftover", partition.as_ref(), Place::File(path), json!({ "kind": kind, "bytes": bytes }))
            }
        }
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        match self {
            Self::Broker(..) => Vec::new(),
            Self::Topic(topic, partitions, totals, whole) => {
                [totals_cells(("topic", or_dash(*topic)), totals, *whole), vec![("partitions", partitions.to_string())]]
                    .concat()
            }
            Self::Partition(stats, whole) => {
                let own = vec![
                    ("segments", stats.totals.segments.to_string()),
                    ("offsets", format!("{}..{}", stats.extent.start, stats.extent.end)),
                    ("deletable", or_dash(stats.settings.retention().map(|_| bytes(deletable(stats).1)))),
                ];
                [totals_cells(("partition", partition_name(stats.partition)), &stats.totals, *whole), own].concat()
            }
            Self::Segment(stats, segment, whole) => {
                let name = format!("{}/{}", partition_name(stats.partition), segment.base);
                let when = if segment.expired.is_some() { "now".into() } else { minute(segment.deletable_at) };
                [totals_cells(("segment", name), &segment.totals, *whole), vec![("deletable (UTC)", when)]].concat()
            }
            Self::Hold(stats, hold) => {
                vec![("partition", partition_name(stats.partition)), ("what holds it back", hold_text(stats, hold))]
            }
            Self::Leftover(leftover) => {
                vec![("leftover", leftover.path.display().to_string()), ("size", bytes(leftover.bytes))]
            }
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Broker(broker, totals) => {
                let (partitions, segments) =
                    (counted(broker.partitions.len(), "partition"), counted(totals.segments, "segment"));
                let ids = broker.node.log_dirs.iter().filter_map(|log_dir| log_dir.meta.parsed()?.directory_id);
                let ids = joined(ids.map(|id| format!(" Directory id {id}.")), "");
                format!("{}\n{} in {partitions} and {segments}.{ids}", broker_title(broker), bytes(totals.bytes))
            }
            Self::Topic(topic, partitions, totals, _) => {
                format!(
                    "{}: {} in {}",
                    topic.unwrap_or("(no topic)"),
                    bytes(totals.bytes),
                    counted(*partitions, "partition")
                )
            }
            Self::Partition(stats, _) => {
                let (extent, (segments, freed, next)) = (&stats.extent, deletable(stats));
                let (start, end, source) = (extent.start, extent.end, extent.high_watermark_source());
                let mut parts = vec![format!(
                    "{}, start {start}, high watermark {} ({source}), end {end}",
                    counted(stats.totals.segments, "segment"),
                    extent.high_watermark
                )];
                parts.push(policy(&stats.settings));
                parts.extend(
                    (segments > 0).then(|| {
                        format!("a broker would now delete {}, {}", counted(segments, "segment"), bytes(freed))
                    }),
                );
                parts.extend(next.map(|time| format!("the next is deletable at {} UTC", minute(Some(time)))));
                format!(
                    "  {}: {}\n    {}",
                    partition_name(stats.partition),
                    totals_text(&stats.totals),
                    parts.join("; ")
                )
            }
            Self::Segment(stats, segment, _) => {
                let when = segment
                    .expired
                    .map(|why| format!("now, by {}", name_of(why)))
                    .or(segment.deletable_at.map(|time| format!("at {} UTC", minute(Some(time)))));
                let (name, when) = (
                    file_name(&stats.partition.path(segment.number, FileKind::Log)),
                    when.map(|when| format!("; deletable {when}")),
                );
                format!(
                    "    {name}: {}, {}{}",
                    segment.totals.offsets.map_or("empty".into(), |offsets| offsets.to_string()),
                    totals_text(&segment.totals),
                    when.unwrap_or_default()
                )
            }
            Self::Hold(stats, hold) => format!("    ! {}", hold_text(stats, hold)),
            Self::Leftover(leftover) => format!("leftover {}: {}", leftover.path.display(), bytes(leftover.bytes)),
        }
    }
}
