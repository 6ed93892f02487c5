//! A lookup's answer, and the steps that led to it.

use serde_json::{Value, json};

use super::Report;
use super::json::{Place, line, path};
use super::screen::Screen;
use super::words::{date, file_name, joined, name_of, or_dash, partition_name};
use crate::log::partition::Partition;
use crate::query::lookup::{Answer, Reason, Target};

pub struct Lookup<'a>(pub &'a Partition, pub &'a Answer);

fn explain(reason: Reason, answer: &Answer) -> String {
    let extent = &answer.extent;
    match reason {
        Reason::Compacted => "The offset that you asked for was compacted away, or its segment is gone.".into(),
        Reason::Damaged => "The offset that you asked for lies in damaged bytes.".into(),
        Reason::BeforeLogStart => format!("That is before the log's start, which is offset {}.", extent.start),
        Reason::BeyondLogEnd => format!("That is beyond the log, which ends before offset {}.", extent.end),
        Reason::Remote => "The record may be in tiered storage. To look there, give that as another PATH.".into(),
        Reason::OutsideSegment => "The offset that you asked for belongs to another segment.".into(),
        Reason::TransactionMarker => {
            "This is a transaction marker or another control record, which consumers do not get.".into()
        }
        Reason::Aborted => "Its transaction was aborted, so read_committed consumers do not get it.".into(),
        Reason::AboveHighWatermark => format!(
            "Consumers cannot get it yet, because they read only below the high watermark, which is {} (from the {}).",
            extent.high_watermark,
            extent.high_watermark_source()
        ),
        Reason::OpenTransaction => {
            "A transaction that began at or before it is still open, so read_committed consumers cannot get it yet."
                .into()
        }
        Reason::HeaderTimeTooEarly => {
            "Its batch's header gives an earlier time than it has, so a broker's search by time can miss it.".into()
        }
        Reason::LaterTime => "No record has just that time. This is the first one after it.".into(),
        Reason::NoRecordThatLate => format!("No record is that late. The log ends before offset {}.", extent.end),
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
        line(
            "lookup",
            partition.topic_partition(),
            Place::Dir(&partition.dir),
            fields,
        )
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
        Screen::plain(|screen| self.show(screen))
    }

    fn show(&self, screen: &mut Screen) {
        let Self(partition, answer) = self;
        let verdict = match (&answer.hit, answer.offset, answer.target) {
            (Some(hit), ..) => format!(
                "offset {}, time {} ({})",
                hit.offset,
                hit.timestamp,
                date(hit.timestamp)
            ),
            (_, Some(offset), Target::Latest) => {
                format!(
                    "offset {offset}, the high watermark (from the {})",
                    answer.extent.high_watermark_source()
                )
            }
            (_, Some(offset), _) => format!("offset {offset}, the log's start"),
            (_, None, _) => "no record".into(),
        };
        screen.item(0, format!("{}: {verdict}", partition_name(partition)));
        let mut step = |label: &str, text: String| screen.labelled(&format!("  {label:12}"), text);
        answer
            .reasons
            .iter()
            .for_each(|reason| step("note", explain(*reason, answer)));
        let Some(segment) = &answer.segment else {
            return;
        };
        step("segment", segment.display().to_string());
        if let Some(entry) = answer.time_entry {
            step(
                "time index",
                format!("time {} at offset {}", entry.timestamp, entry.offset),
            );
        }
        match answer.offset_entry {
            Some(entry) => step(
                "index",
                format!("offset {} at byte {}", entry.offset, entry.position),
            ),
            None => step(
                "index",
                "no entry was used, so the search began at byte 0".into(),
            ),
        }
        step("scanned", format!("{} bytes", answer.scanned_bytes));
        if let Some(batch) = answer.hit.as_ref().map(|hit| hit.batch) {
            step(
                "found",
                format!(
                    "in the batch at byte {}, of {} bytes",
                    batch.position,
                    batch.header.size()
                ),
            );
        }
    }
}
