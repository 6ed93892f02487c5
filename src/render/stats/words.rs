//! The phrases that the text, the tables and the JSON of `stats` share.

use crate::format::names::{DirState, Stage};
use crate::query::stats::holds::{Cause, Hold};
use crate::query::stats::measured::Stats;
use crate::query::stats::usage::{Disk, Kind};
use crate::render::words::{counted, duration, listed, name_of, or_dash, second, short_bytes};
use crate::rules::settings::TopicSettings;
use crate::types::Timestamp;

/// A bar of at most `cells` characters, which `whole` would fill.
pub(super) fn bar(part: u64, whole: u64, cells: u64) -> String {
    let eighths = (u128::from(part) * u128::from(8 * cells)).div_ceil(whole.max(1).into()) as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// Quoted, and cut short if it is long.
pub(super) fn key_text(key: &[u8]) -> String {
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
/// To two decimals.
pub(super) fn ratio(over: u64, under: u64) -> Option<f64> {
    if under == 0 {
        return None;
    }
    Some((over as f64 / under as f64 * 100.0).round() / 100.0)
}

pub(super) fn leftover_kind(kind: Kind) -> String {
    match kind {
        Kind::Dir(state) => name_of(state),
        Kind::Staged(stage) => stage.suffix().trim_start_matches('.').into(),
        Kind::Foreign => "foreign".into(),
    }
}

pub(super) fn leftover_noun(kind: Kind, count: usize) -> String {
    match kind {
        Kind::Dir(_) if count == 1 => format!("1 -{} directory", leftover_kind(kind)),
        Kind::Dir(_) => format!("{count} -{} directories", leftover_kind(kind)),
        Kind::Staged(Stage::Swap) => counted(count, ".swap file"),
        Kind::Staged(_) => counted(count, "temporary file"),
        Kind::Foreign => counted(count, "foreign item"),
    }
}

pub(super) fn leftover_advice(kind: Kind) -> &'static str {
    match kind {
        Kind::Dir(DirState::Stray) => {
            "The broker set this data aside, and it may be the only copy. Do not delete it before \
             you have compared it with the live partition, using kdump diff."
        }
        Kind::Dir(DirState::Delete) => {
            "The topic was deleted or moved away, and the broker will erase this data. To keep it, \
             move it out now."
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

/// What a topic keeps, for a column.
pub(super) fn policy(settings: &TopicSettings) -> String {
    let Some(policy) = settings.policy else {
        return "unknown".into();
    };
    let mut parts = Vec::new();
    if policy.compacts {
        parts.push("compact".to_string());
    }
    if settings.is_tiered == Some(true) {
        parts.push("tiered".into());
    }
    if policy.deletes {
        let time = settings.retention_ms.and_then(|(limit, _)| limit.0);
        let size = settings.retention_bytes.and_then(|limit| limit.0);
        match (time.map(duration), size.map(short_bytes)) {
            (Some(time), Some(size)) => parts.push(format!("{time} or {size}")),
            (Some(limit), None) | (None, Some(limit)) => parts.push(limit),
            // It has the broker's retention, which is unknown.
            (None, None) if settings.retention_ms.is_none() => parts.push("delete".into()),
            (None, None) => {}
        }
    }
    if parts.is_empty() {
        return "for ever".into();
    }
    parts.join(", ")
}

/// What holds a partition's data back, as the end of a sentence.
pub(super) fn hold_text(stats: &Stats, hold: &Hold) -> String {
    let offset = hold.offset;
    let held = short_bytes(hold.bytes);
    let time = hold.timestamp.unwrap_or(Timestamp::NONE);
    let producer = match hold.producer_id {
        Some(id) => format!(" of producer {id}"),
        None => String::new(),
    };
    let unit = match hold.unit {
        Some(unit) => format!(", which looks like {}", name_of(unit)),
        None => format!(" ({})", second(time)),
    };
    match hold.cause {
        Cause::FutureTimestamp => format!(
            "offset {offset}{producer} has the future time {time}{unit}. Retention by time cannot \
             pass it, and keeps {held}"
        ),
        Cause::TimestampInSeconds => format!(
            "offset {offset}{producer} has the time {time}{unit}. Such records count as from 1970, \
             and are deleted early"
        ),
        Cause::SegmentNotRolled => {
            let mut text = format!(
                "offset {offset} has expired, but its segment of {held} has not rolled, and stays \
                 for its newest record"
            );
            if let Some(ms) = stats.settings.segment_ms {
                text += &format!("; segment.ms is {}", duration(ms));
            }
            text
        }
        Cause::HighWatermark => {
            format!("{held} have expired, but are not wholly below the high watermark, {offset}")
        }
        Cause::OpenTransaction if hold.bytes > 0 => format!(
            "a transaction{producer} is open since offset {offset}, and keeps the cleaner from \
             {held}"
        ),
        Cause::OpenTransaction => format!(
            "a transaction{producer} is open since offset {offset}; read_committed consumers and \
             any cleaner stop there"
        ),
        Cause::CleanerBacklog => {
            format!("the cleaner has not reached {held} of closed segments, from offset {offset}")
        }
        Cause::MinCompactionLag => {
            let lag = or_dash(stats.settings.cleaner.min_lag_ms.map(duration));
            let time = second(time);
            format!(
                "min.compaction.lag.ms is {lag}, and keeps the cleaner from {held}: the segment at \
                 offset {offset} has a record of {time}"
            )
        }
        Cause::Outgrown => format!(
            "the log has grown to {held}, at least ten times as much as the usual partition of its \
             topic"
        ),
    }
}

/// How full the disk is, and what the log directory takes of it.
pub(super) fn disk_text(disk: &Disk) -> String {
    let mut sentences = Vec::new();
    if let Some(space) = disk.space {
        let percent = space.used_percent();
        let free = short_bytes(space.free_bytes);
        let total = short_bytes(space.total_bytes);
        sentences.push(format!(
            "The disk is {percent}% full, with {free} free of {total}."
        ));
    }
    let Some(usage) = disk.usage else {
        return sentences.join(" ");
    };
    let kinds = [
        (usage.segment_bytes, "segments"),
        (usage.index_bytes, "indexes"),
        (usage.snapshot_bytes, "snapshots"),
        (usage.leftover_bytes, "leftovers"),
        (usage.foreign_bytes, "files that are not Kafka's"),
    ];
    let mut parts = Vec::new();
    for (size, kind) in kinds {
        if size > 0 {
            parts.push(format!("{} of {kind}", short_bytes(size)));
        }
    }
    let total = short_bytes(usage.total_bytes());
    if parts.is_empty() {
        sentences.push(format!("The directory takes {total}."));
    } else {
        sentences.push(format!(
            "The directory takes {total}: {}.",
            listed(parts, kinds.len())
        ));
    }
    if let Some(space) = disk.space
        && space.used_bytes / 2 > usage.total_bytes()
        && space.used_percent() >= 80
    {
        sentences.push("Most of what fills the disk lies outside this directory.".into());
    }
    sentences.join(" ")
}
