//! A lookup's answer, and the steps that led to it.

use super::Report;
use super::buffer::{Harmless, put};
use super::grep::excerpt;
use super::screen::Screen;
use super::words::{date, file_name, joined, name_of, or_dash, partition_name};
use crate::decode::{Carrier, Lens, Side};
use crate::internal_topics::InternalTopic;
use crate::lines::common::{Bytes, Header, InDir, PathText};
use crate::lines::{JsonLine, finding};
use crate::log::partition::Partition;
use crate::query::kept::KeptRecord;
use crate::query::lookup::{Answer, Reason, Target};

/// So many of a record's headers are shown in text.
const SHOWN_HEADERS: usize = 8;

/// The answer for one partition.
pub struct Lookup<'a> {
    pub partition: &'a Partition,
    pub answer: &'a Answer,
    /// How text shows the record's key and value.
    pub lenses: [Lens<'a>; 2],
}

fn explain(reason: Reason, answer: &Answer) -> String {
    let extent = &answer.extent;
    match reason {
        Reason::Compacted => {
            "The offset that you asked for was compacted away, or its segment is gone.".into()
        }
        Reason::Damaged => "The offset that you asked for lies in damaged bytes.".into(),
        Reason::BeforeLogStart => {
            format!(
                "That is before the log's start, which is offset {}.",
                extent.start
            )
        }
        Reason::BeyondLogEnd => {
            format!(
                "That is beyond the log, which ends before offset {}.",
                extent.end
            )
        }
        Reason::Remote => {
            "The record may be in tiered storage. To look there, give that as another PATH.".into()
        }
        Reason::OutsideSegment => {
            "The offset that you asked for belongs to another segment.".into()
        }
        Reason::TransactionMarker => {
            "This is a transaction marker or another control record, which consumers do not get."
                .into()
        }
        Reason::Aborted => {
            "Its transaction was aborted, so read_committed consumers do not get it.".into()
        }
        Reason::AboveHighWatermark => format!(
            "Consumers cannot get it yet, because they read only below the high watermark, \
             which is {} (from the {}).",
            extent.high_watermark,
            extent.high_watermark_source()
        ),
        Reason::OpenTransaction => {
            "A transaction that began at or before it is still open, so read_committed consumers \
             cannot get it yet."
                .into()
        }
        Reason::HeaderTimeTooEarly => {
            "Its batch's header gives an earlier time than it has, so a broker's search by time \
             can miss it."
                .into()
        }
        Reason::LaterTime => "No record has just that time. This is the first one after it.".into(),
        Reason::NoRecordThatLate => {
            format!(
                "No record is that late. The log ends before offset {}.",
                extent.end
            )
        }
    }
}

/// The start of some bytes, fit for a terminal.
fn start_of(bytes: &[u8]) -> String {
    let shown = excerpt(bytes, None);
    let mut out = Vec::new();
    put!(&mut out, Harmless(&bytes[shown.clone()]));
    let mut text = String::from_utf8_lossy(&out).into_owned();
    if shown.end < bytes.len() {
        text += &format!("… ({} bytes)", bytes.len());
    }
    text
}

impl Lookup<'_> {
    /// The record that was found, unless it is a marker.
    fn record(&self) -> Option<&KeptRecord> {
        match &self.answer.hit {
            Some(hit) if !hit.batch.header.is_control() => Some(&hit.record),
            _ => None,
        }
    }

    fn shown(&self, record: &KeptRecord, side: Side) -> String {
        if record.payload(side).is_none() {
            return "(null)".into();
        }
        let mut text = Vec::new();
        let internal = self.partition.topic().and_then(InternalTopic::named);
        let decoded = internal.map(|it| it.decode(record.key.as_deref(), record.value.as_deref()));
        let message = decoded.and_then(|decoded| match side {
            Side::Key => decoded.key,
            Side::Value => decoded.value,
        });
        if let Some(Ok(message)) = message {
            put!(&mut text, message.kind.name, " ", &message.data);
        } else {
            // What does not decode is shown as it is stored.
            let _ = self.lenses[side as usize].text(record, &mut text);
        }
        start_of(&text)
    }

    fn headline(&self) -> String {
        let answer = self.answer;
        match (&answer.hit, answer.offset) {
            (Some(hit), _) => {
                let date = date(hit.timestamp);
                format!("offset {}, time {} ({date})", hit.offset, hit.timestamp)
            }
            (None, Some(offset)) if answer.target == Target::Latest => {
                let source = answer.extent.high_watermark_source();
                format!("offset {offset}, the high watermark (from the {source})")
            }
            (None, Some(offset)) => format!("offset {offset}, the log's start"),
            (None, None) => "no record".into(),
        }
    }
}

impl Report for Lookup<'_> {
    fn json(&self) -> JsonLine {
        let answer = self.answer;
        let hit = answer.hit.as_ref();
        let record = self.record();
        JsonLine::of(&finding::Lookup {
            place: InDir::new(self.partition.topic_partition(), &self.partition.dir),
            offset: answer.offset,
            timestamp: hit.map(|hit| hit.timestamp),
            file: hit.map(|hit| PathText(&hit.file)),
            position: hit.map(|hit| hit.batch.position),
            leader_epoch: hit.map(|hit| hit.batch.header.leader_epoch),
            exact: answer.exact,
            reason: answer.reasons.first().copied(),
            reasons: &answer.reasons,
            segment: answer.segment.as_deref().map(PathText),
            timeindex_entry: answer.time_entry,
            index_entry: answer.offset_entry,
            scanned_bytes: answer.scanned_bytes,
            log_start_offset: answer.extent.start,
            high_watermark: answer.extent.high_watermark,
            high_watermark_source: answer.extent.high_watermark_source(),
            log_end_offset: answer.extent.end,
            key: record.and_then(|it| it.key.as_deref()).map(Bytes::from),
            value: record.and_then(|it| it.value.as_deref()).map(Bytes::from),
            headers: record.map(|it| it.headers().map(Header::from).collect()),
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        let answer = self.answer;
        let hit = answer.hit.as_ref();
        let shown = |side| or_dash(self.record().map(|record| self.shown(record, side)));
        vec![
            ("partition", partition_name(self.partition)),
            ("offset", or_dash(answer.offset)),
            ("time (UTC)", or_dash(hit.map(|hit| date(hit.timestamp)))),
            ("file", or_dash(hit.map(|hit| file_name(&hit.file)))),
            ("position", or_dash(hit.map(|hit| hit.batch.position))),
            ("scanned", answer.scanned_bytes.to_string()),
            ("notes", joined(answer.reasons.iter().map(name_of), ", ")),
            ("key", shown(Side::Key)),
            ("value", shown(Side::Value)),
        ]
    }

    fn text(&self) -> String {
        Screen::plain(|screen| self.show(screen))
    }

    fn show(&self, screen: &mut Screen) {
        let answer = self.answer;
        screen.item(
            0,
            format!("{}: {}", partition_name(self.partition), self.headline()),
        );
        let mut step = |label: &str, text: String| screen.labelled(&format!("  {label:12}"), text);
        for reason in &answer.reasons {
            step("note", explain(*reason, answer));
        }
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
        let entry = match answer.offset_entry {
            Some(entry) => format!("offset {} at byte {}", entry.offset, entry.position),
            None => "no entry was used, so the search began at byte 0".into(),
        };
        step("index", entry);
        step("scanned", format!("{} bytes", answer.scanned_bytes));
        if let Some(hit) = &answer.hit {
            let position = hit.batch.position;
            let size = hit.batch.header.size();
            step(
                "found",
                format!("in the batch at byte {position}, of {size} bytes"),
            );
        }
        let Some(record) = self.record() else {
            return;
        };
        step("key", self.shown(record, Side::Key));
        step("value", self.shown(record, Side::Value));
        for header in record.headers().take(SHOWN_HEADERS) {
            let value = header.value.map_or("(null)".into(), start_of);
            step("header", format!("{}={value}", start_of(header.key)));
        }
        let more = record.headers().skip(SHOWN_HEADERS).count();
        if more > 0 {
            step("header", format!("and {more} more, which --json shows"));
        }
    }
}
