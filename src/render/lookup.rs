//! A lookup's answer, and the steps that led to it.

use serde_json::{Value, json};

use super::Report;
use super::json::{Place, line, path};
use super::words::{date, file_name, joined, name_of, or_dash, partition_name};
use crate::log::partition::Partition;
use crate::query::lookup::{Answer, Reason, Target};

pub struct Lookup<'a>(pub &'a Partition, pub &'a Answer);

fn explain(reason: Reason, answer: &Answer) -> String {
    let extent = &answer.extent;
    match reason {
        Reason::Compacted => "the offset asked for was compacted away, or its segment is gone".into(),
        Reason::Damaged => "the offset asked for lies in damaged bytes".into(),
        Reason::BeforeLogStart => format!("that is before the log's start, offset {}", extent.start),
        Reason::BeyondLogEnd => format!("that is beyond the log, which ends before offset {}", extent.end),
        Reason::Remote => "the record asked for may be in tiered storage; give that as another PATH".into(),
        Reason::OutsideSegment => "the offset asked for belongs to another segment".into(),
        Reason::TransactionMarker => {
            "this is a transaction marker or other control record, which consumers do not get".into()
        }
        Reason::Aborted => "its transaction was aborted, so read_committed consumers do not get it".into(),
        Reason::AboveHighWatermark => {
            format!(
                "it is not below the high watermark, {} (from the {})",
                extent.high_watermark,
                extent.high_watermark_source()
            )
        }
        Reason::OpenTransaction => {
            "a transaction that began at or before it is still open, so read_committed consumers cannot get it yet"
                .into()
        }
        Reason::HeaderTimeTooEarly => {
            "its batch's header gives an earlier time than it has, so a broker's search by time can miss it".into()
        }
        Reason::LaterTime => "it is the first record after that time".into(),
        Reason::NoRecordThatLate => format!("no record is that late; the log ends before offset {}", extent.end),
    }
}

impl Report for Lookup<'_> {
    fn json(&self) -> Value {
        let Self(partition, answer) = self;
        let hit = answer.hit.as_ref();
        let fields = json!({
            "offset": answer.offset,
            "timestamp": hit.map(|hit| hit.timestamp),
            "file": hit.map(|hit| path(&hit.file)),
            "position": hit.map(|hit| hit.batch.position),
            "leader_epoch": hit.map(|hit| hit.batch.header.leader_epoch),
            "exact": answer.exact,
            "reason": answer.reasons.first(),
            "reasons": answer.reasons,
            "segment": answer.segment.as_deref().map(path),
            "timeindex_entry": answer.time_entry,
            "index_entry": answer.offset_entry,
            "scanned_bytes": answer.scanned_bytes,
            "log_start_offset": answer.extent.start,
            "high_watermark": answer.extent.high_watermark,
            "high_watermark_source": answer.extent.high_watermark_source(),
            "log_end_offset": answer.extent.end,
        });
        line("lookup", partition.topic_partition(), Place::Dir(&partition.dir), fields)
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        let Self(partition, answer) = self;
        let hit = answer.hit.as_ref();
        vec![
            ("partition", partition_name(partition)),
            ("offset", or_dash(answer.offset)),
            ("time (UTC)", or_dash(hit.map(|hit| date(hit.timestamp)))),
            ("file", or_dash(hit.map(|hit| file_name(&hit.file)))),
            ("position", or_dash(hit.map(|hit| hit.batch.position))),
            ("scanned", answer.scanned_bytes.to_string()),
            ("notes", joined(answer.reasons.iter().map(name_of), ", ")),
        ]
    }

    fn text(&self) -> String {
        let Self(partition, answer) = self;
        let verdict = match (&answer.hit, answer.offset, answer.target) {
            (Some(hit), ..) => format!("offset {}, time {} ({})", hit.offset, hit.timestamp, date(hit.timestamp)),
            (_, Some(offset), Target::Latest) => {
                format!("offset {offset}, the high watermark (from the {})", answer.extent.high_watermark_source())
            }
            (_, Some(offset), _) => format!("offset {offset}, the log's start"),
            (_, None, _) => "no record".into(),
        };
        let mut lines = vec![format!("{}: {verdict}", partition_name(partition))];
        lines.extend(answer.reasons.iter().map(|reason| format!("note        {}", explain(*reason, answer))));
        if let Some(segment) = &answer.segment {
            lines.push(format!("segment     {}", segment.display()));
            lines.extend(
                answer
                    .time_entry
                    .map(|entry| format!("time index  time {} at offset {}", entry.timestamp, entry.offset)),
            );
            lines.push(match answer.offset_entry {
                Some(entry) => format!("index       offset {} at byte {}", entry.offset, entry.position),
                None => "index       no entry used; from byte 0".into(),
            });
            lines.push(format!("scanned     {} bytes", answer.scanned_bytes));
            lines.extend(answer.hit.as_ref().map(|hit| {
                format!("found       in the batch at byte {}, of {} bytes", hit.batch.position, hit.batch.header.size())
            }));
        }
        lines.join("\n  ")
    }
}
