//! What a directory holds: a line for each topic, partition or segment.

use super::Report;
use super::screen::Align::{Left, Right};
use super::screen::Screen;
use super::words::{counted, duration, file_name, joined, minute, or_dash, short_bytes};
use crate::format::meta::Mode;
use crate::lines::common::{InDir, InFile, PathText};
use crate::lines::{JsonLine, finding};
use crate::query::ls::{Looks, PartitionRow, Sample, SegmentRow, TimeSpan, TopicRow};
use crate::state::Node;

const BAR_CELLS: u64 = 6;
/// A terminal that is narrower than this gets days without the time.
const WIDE_COLUMNS: usize = 100;

/// A bar that is full for `largest`. Anything but nothing gets at least a sliver.
fn bar(bytes: u64, largest: u64) -> String {
    const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let share = bytes as f64 / largest.max(1) as f64;
    let eighths = (share * (8 * BAR_CELLS) as f64).ceil() as usize;
    "█".repeat(eighths / 8) + EIGHTHS[eighths % 8]
}

fn newest(times: TimeSpan, screen: &Screen) -> String {
    let mut text = or_dash(times.last_timestamp.map(minute));
    if screen.width().is_some_and(|width| width < WIDE_COLUMNS) {
        text.truncate("2021-01-14".len());
    }
    text
}

fn span(times: TimeSpan) -> String {
    match (times.first_timestamp, times.last_timestamp) {
        // A span is read at a glance, and milliseconds would only widen it.
        (Some(first), Some(last)) => duration((last - first) / 1000 * 1000),
        _ => "-".into(),
    }
}

fn payloads(sample: &Sample) -> String {
    let mut kinds = Vec::new();
    for looks in &sample.payloads {
        kinds.push(match looks {
            Looks::Internal => "Kafka's own",
            Looks::Registry => "registry",
            Looks::Json => "JSON",
            Looks::Text => "text",
            Looks::Binary => "binary",
            // Tombstones stand among the values of any compacted topic.
            Looks::Null if sample.payloads.len() > 1 => continue,
            Looks::Null => "null",
        });
    }
    match sample.codec {
        None | Some("none") => joined(kinds, "/"),
        Some(codec) => format!("{} ({codec})", joined(kinds, "/")),
    }
}

fn topic_name(row: &TopicRow) -> String {
    row.topic.clone().unwrap_or("(unknown)".into())
}

/// Whose log directories these are. Partitions that lie in none get no line.
pub fn show_node(node: &Node, screen: &mut Screen) {
    if node.log_dirs.is_empty() {
        return;
    }
    let who = match (node.id(), node.cluster_id()) {
        (Some(id), Some(cluster)) => format!("Node {id} of cluster {cluster}"),
        (Some(id), None) => format!("Node {id}"),
        (None, _) => "This node".into(),
    };
    let mode = match node.mode() {
        Some(Mode::Kraft) => " (KRaft)",
        Some(_) => " (ZooKeeper)",
        None => "",
    };
    let state = if node.is_live() {
        "is running"
    } else if node.log_dirs.iter().all(|dir| dir.stopped_cleanly) {
        "stopped cleanly"
    } else {
        "has no mark of a clean stop"
    };
    screen.say(0, format!("{who}{mode} {state}."));
}

/// A line for each topic. Kafka's own share one line, unless `unfolds_internal`.
pub fn show_topics(topics: &[TopicRow], unfolds_internal: bool, screen: &mut Screen) {
    let (shown, folded): (Vec<_>, Vec<_>) = topics
        .iter()
        .partition(|row| unfolds_internal || !row.internal);
    let largest = shown.iter().map(|row| row.bytes).max().unwrap_or(0);
    let mut rows = Vec::new();
    for row in &shown {
        rows.push([
            topic_name(row),
            row.partitions.to_string(),
            row.offsets.to_string(),
            short_bytes(row.bytes),
            bar(row.bytes, largest),
            newest(row.times, screen),
            span(row.times),
            payloads(&row.sample),
        ]);
    }
    screen.gap();
    if rows.is_empty() {
        screen.say(0, "No topic of a user is here.");
    } else {
        let titles = [
            ("topic", Left),
            ("parts", Right),
            ("offsets", Right),
            ("size", Right),
            ("", Left),
            ("newest UTC", Left),
            ("span", Right),
            ("values", Left),
        ];
        screen.columns(titles, rows);
        screen.gap();
        screen.say(0, format!("In all: {}.", total(&shown, "topic")));
    }
    if !folded.is_empty() {
        let total = total(&folded, "internal topic");
        screen.say(0, format!("Not shown without --all: {total}."));
    }
}

fn total(topics: &[&TopicRow], noun: &str) -> String {
    let partitions: usize = topics.iter().map(|row| row.partitions).sum();
    let copies: usize = topics.iter().map(|row| row.copies).sum();
    let bytes = topics.iter().map(|row| row.bytes).sum();
    let mut text = format!(
        "{}, {}, {}",
        counted(topics.len(), noun),
        counted(partitions, "partition"),
        short_bytes(bytes)
    );
    if copies > partitions {
        text += &format!(" in {copies} replicas");
    }
    text
}

/// One sentence on a topic, above its partitions or segments.
pub fn show_topic(row: &TopicRow, screen: &mut Screen) {
    let mut text = format!(
        "Topic {}: {}, {}, {}.",
        topic_name(row),
        counted(row.partitions, "partition"),
        counted(row.offsets, "offset"),
        short_bytes(row.bytes)
    );
    if !row.sample.payloads.is_empty() {
        text += &format!(" Its first values: {}.", payloads(&row.sample));
    }
    screen.say(0, text);
}

/// `topic-partition`, or the directory if that does not tell the copies apart.
fn partition_name(row: &PartitionRow, has_replicas: bool) -> String {
    match (&row.topic, row.partition) {
        (Some(topic), Some(number)) if !has_replicas => format!("{topic}-{number}"),
        _ => row.dir.display().to_string(),
    }
}

/// Shows a row for each partition.
pub fn show_partitions(partitions: &[PartitionRow], has_replicas: bool, screen: &mut Screen) {
    let largest = partitions.iter().map(|row| row.bytes).max().unwrap_or(0);
    let mut rows = Vec::new();
    for row in partitions {
        rows.push([
            partition_name(row, has_replicas),
            row.log_start_offset.to_string(),
            row.log_end_offset.to_string(),
            row.segments.to_string(),
            short_bytes(row.bytes),
            bar(row.bytes, largest),
            newest(row.times, screen),
            span(row.times),
        ]);
    }
    let titles = [
        ("partition", Left),
        ("start", Right),
        ("end", Right),
        ("segments", Right),
        ("size", Right),
        ("", Left),
        ("newest UTC", Left),
        ("span", Left),
    ];
    screen.gap();
    screen.columns(titles, rows);
}

fn segment_state(row: &SegmentRow) -> &'static str {
    if row.remote {
        "remote"
    } else if row.active {
        "active"
    } else {
        ""
    }
}

/// Shows a row for each segment.
pub fn show_segments(segments: &[SegmentRow], screen: &mut Screen) {
    let largest = segments.iter().map(|row| row.bytes).max().unwrap_or(0);
    let mut rows = Vec::new();
    for row in segments {
        rows.push([
            file_name(&row.file),
            or_dash(row.last_offset),
            short_bytes(row.bytes),
            bar(row.bytes, largest),
            newest(row.times, screen),
            span(row.times),
            segment_state(row).into(),
        ]);
    }
    let titles = [
        ("segment", Left),
        ("last", Right),
        ("size", Right),
        ("", Left),
        ("newest UTC", Left),
        ("span", Right),
        ("", Left),
    ];
    screen.gap();
    screen.columns(titles, rows);
}

fn time_cells(times: TimeSpan) -> [(&'static str, String); 2] {
    [
        ("first (UTC)", or_dash(times.first_timestamp.map(minute))),
        ("last (UTC)", or_dash(times.last_timestamp.map(minute))),
    ]
}

impl Report for TopicRow {
    fn json(&self) -> JsonLine {
        JsonLine::of(&finding::Topic {
            topic: self.topic.as_deref(),
            internal: self.internal,
            partitions: self.partitions,
            copies: self.copies,
            offsets: self.offsets,
            bytes: self.bytes,
            times: self.times,
            sample: &self.sample,
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        let mut cells = vec![
            ("topic", topic_name(self)),
            ("partitions", self.partitions.to_string()),
            ("offsets", self.offsets.to_string()),
            ("size", short_bytes(self.bytes)),
        ];
        cells.extend(time_cells(self.times));
        cells.push(("values", payloads(&self.sample)));
        cells
    }

    fn text(&self) -> String {
        Screen::plain(|screen| show_topic(self, screen))
    }
}

impl Report for PartitionRow {
    fn json(&self) -> JsonLine {
        JsonLine::of(&finding::Partition {
            place: InDir {
                topic: self.topic.as_deref(),
                partition: self.partition,
                dir: PathText(&self.dir),
            },
            log_start_offset: self.log_start_offset,
            log_end_offset: self.log_end_offset,
            segments: self.segments,
            bytes: self.bytes,
            times: self.times,
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        let mut cells = vec![
            ("directory", self.dir.display().to_string()),
            ("start", self.log_start_offset.to_string()),
            ("end", self.log_end_offset.to_string()),
            ("segments", self.segments.to_string()),
            ("size", short_bytes(self.bytes)),
        ];
        cells.extend(time_cells(self.times));
        cells
    }

    fn text(&self) -> String {
        Screen::plain(|screen| show_partitions(std::slice::from_ref(self), false, screen))
    }
}

impl Report for SegmentRow {
    fn json(&self) -> JsonLine {
        JsonLine::of(&finding::Segment {
            place: InFile {
                topic: self.topic.as_deref(),
                partition: self.partition,
                file: PathText(&self.file),
            },
            base_offset: self.base_offset,
            last_offset: self.last_offset,
            bytes: self.bytes,
            active: self.active,
            remote: self.remote,
            times: self.times,
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        let mut cells = vec![
            ("segment", file_name(&self.file)),
            ("last offset", or_dash(self.last_offset)),
            ("size", short_bytes(self.bytes)),
        ];
        cells.extend(time_cells(self.times));
        cells.push(("state", segment_state(self).into()));
        cells
    }

    fn text(&self) -> String {
        Screen::plain(|screen| show_segments(std::slice::from_ref(self), screen))
    }
}
