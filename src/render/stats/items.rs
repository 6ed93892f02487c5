//! Each line of `stats`, as JSON, as a row and as text.

use std::cmp::Reverse;

use super::advice::{Advice, brief};
use super::lines;
use super::words::{bar, disk_text, hold_text, key_text, leftover_advice, policy, ratio};
use crate::format::names::FileKind;
use crate::lines::JsonLine;
use crate::query::stats::holds::Hold;
use crate::query::stats::measured::{SegmentStats, Stats};
use crate::query::stats::reason::Kept;
use crate::query::stats::topic::Topic;
use crate::query::stats::totals::Totals;
use crate::query::stats::traffic::Producer;
use crate::query::stats::usage::{Disk, Leftover};
use crate::render::Report;
use crate::render::buffer::harmless;
use crate::render::verdict::broker_title;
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
    if let Some(time) = stats.next_deletable_at() {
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
    fn json(&self) -> JsonLine {
        match self {
            Self::Broker(broker, totals) => lines::broker(broker, totals),
            Self::Disk(disk) => lines::log_dir(disk),
            Self::Topic(topic, _) => lines::topic(topic),
            Self::Reason(topic, kept, advice) => lines::kept(topic, kept, advice),
            Self::Producer(topic, producer, name) => lines::top_producer(topic, producer, *name),
            Self::Key(stats, key, bytes) => lines::top_key(stats, key, *bytes),
            Self::Partition(stats, _) => lines::partition(stats),
            Self::Segment(stats, segment, _) => lines::segment(stats, segment),
            Self::Hold(stats, hold) => lines::hold(stats, hold),
            Self::Leftover(leftover) => lines::leftover(leftover),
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
                        or_dash(stats.deletable_bytes().map(short_bytes)),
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
