//! The JSON lines of `stats`.

use super::advice::Advice;
use super::words::{hold_text, leftover_advice, leftover_kind, ratio};
use crate::format::names::FileKind;
use crate::lines::common::{InDir, InFile, PathText};
use crate::lines::{JsonLine, stats as line};
use crate::query::stats::holds::Hold;
use crate::query::stats::measured::{SegmentStats, Stats};
use crate::query::stats::reason::Kept;
use crate::query::stats::topic::Topic;
use crate::query::stats::totals::Totals;
use crate::query::stats::traffic::Producer;
use crate::query::stats::usage::{Disk, Leftover};
use crate::render::verdict::which_broker;
use crate::state::Broker;

fn sums(totals: &Totals) -> line::Sums {
    let deep = totals.contents.map(|contents| line::DeepSums {
        uncompressed_bytes: contents.plain_bytes,
        compression_ratio: ratio(contents.plain_bytes, totals.bytes),
        mean_record_bytes: ratio(contents.record_bytes, contents.records),
        max_record_bytes: contents.largest_record_bytes,
        tombstones: contents.tombstones,
    });
    line::Sums {
        segments: totals.segments,
        bytes: totals.bytes,
        batches: totals.batches,
        records: totals.records,
        records_estimated: totals.records_are_estimated,
        records_per_batch: ratio(totals.records, totals.batches),
        min_timestamp: totals.oldest.map(|stamp| stamp.time),
        max_timestamp: totals.newest.map(|stamp| stamp.time),
        magics: totals.magics().collect(),
        codecs: totals.codecs().collect(),
        deep,
    }
}

fn place<'a>(stats: &Stats<'a>) -> InDir<'a> {
    InDir::new(stats.partition.topic_partition(), &stats.partition.dir)
}

pub(super) fn broker(broker: &Broker, totals: &Totals) -> JsonLine {
    JsonLine::of(&line::Broker {
        broker: which_broker(broker),
        partitions: broker.partitions.len(),
        sums: sums(totals),
    })
}

pub(super) fn log_dir(disk: &Disk) -> JsonLine {
    JsonLine::of(&line::LogDir {
        dir: PathText(&disk.log_dir.path),
        disk_bytes: disk.space.map(|space| space.total_bytes),
        disk_free_bytes: disk.space.map(|space| space.free_bytes),
        bytes: disk.usage.map(|usage| usage.total_bytes()),
        usage: disk.usage,
    })
}

pub(super) fn topic(topic: &Topic) -> JsonLine {
    JsonLine::of(&line::Topic {
        topic: topic.name,
        partitions: topic.partitions.len(),
        sums: sums(&topic.totals),
        bytes_per_hour: topic.bytes_per_hour,
        producer_ids: topic.traffic.producer_ids(),
        producer_flood: topic.traffic.is_flooded(),
        estimated_superseded_bytes: topic.superseded_bytes(),
    })
}

pub(super) fn kept(topic: &Topic, kept: &Kept, advice: &Advice) -> JsonLine {
    JsonLine::of(&line::Kept {
        topic: topic.name,
        cause: kept.reason,
        bytes: kept.bytes,
        message: &advice.cause,
        remedy: &advice.remedy,
        command: advice.command.as_deref(),
        frees_bytes: kept.remedy.as_ref().map(|remedy| remedy.frees_bytes),
        unread_by: topic.clients.readers.as_ref().map(|it| &it.behind),
    })
}

pub(super) fn top_producer(topic: &Topic, producer: &Producer, name: Option<&String>) -> JsonLine {
    JsonLine::of(&line::TopProducer {
        topic: topic.name,
        producer_id: producer.id,
        transactional_id: name.map(String::as_str),
        bytes: producer.bytes,
        estimated: topic.traffic.is_estimated(),
    })
}

pub(super) fn top_key(stats: &Stats, key: &[u8], bytes: u64) -> JsonLine {
    JsonLine::of(&line::TopKey {
        place: place(stats),
        key: key.into(),
        bytes,
        estimated: true,
    })
}

pub(super) fn partition(stats: &Stats) -> JsonLine {
    let settings = stats.settings;
    let mut retention_ms = None;
    let mut retention_bytes = None;
    if settings.policy.is_some_and(|policy| policy.deletes) {
        retention_ms = settings.retention_ms.and_then(|(limit, _)| limit.0);
        retention_bytes = settings.retention_bytes.and_then(|limit| limit.0);
    }
    JsonLine::of(&line::Partition {
        place: place(stats),
        sums: sums(&stats.totals),
        log_start_offset: stats.extent.start,
        high_watermark: stats.extent.high_watermark,
        high_watermark_source: stats.extent.high_watermark_source(),
        log_end_offset: stats.extent.end,
        compacted: settings.policy.map(|policy| policy.compacts),
        retention_ms,
        retention_ms_source: settings.retention_ms.map(|(_, origin)| origin),
        retention_bytes,
        deletable_segments: settings.retention().map(|_| stats.expired_count()),
        deletable_bytes: stats.deletable_bytes(),
        next_deletable_at: stats.next_deletable_at(),
        estimated_keys: stats.keys.as_ref().map(|keys| keys.distinct),
    })
}

pub(super) fn segment(stats: &Stats, segment: &SegmentStats) -> JsonLine {
    let offsets = segment.totals.offsets;
    let file = stats.partition.path(segment.number, FileKind::Log);
    JsonLine::of(&line::Segment {
        place: InFile::new(stats.partition.topic_partition(), &file),
        base_offset: segment.base,
        first_offset: offsets.map(|offsets| offsets.first),
        last_offset: offsets.map(|offsets| offsets.last),
        expired_by: segment.expired,
        deletable_at: segment.deletable_at,
        sums: sums(&segment.totals),
    })
}

pub(super) fn hold(stats: &Stats, hold: &Hold) -> JsonLine {
    JsonLine::of(&line::Hold {
        place: place(stats),
        hold: *hold,
        message: hold_text(stats, hold),
    })
}

pub(super) fn leftover(leftover: &Leftover) -> JsonLine {
    JsonLine::of(&line::Leftover {
        place: InFile::new(leftover.partition.as_ref(), &leftover.path),
        kind: leftover_kind(leftover.kind),
        bytes: leftover.bytes,
        message: leftover_advice(leftover.kind),
    })
}
