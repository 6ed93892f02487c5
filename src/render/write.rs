//! What `write` did.

use serde_json::{Value, json};

use super::Report;
use super::json::{Place, line};
use super::words::{bytes, counted, file_name, name_of, partition_name};
use crate::append::input;
use crate::append::progress::{Change, Closed, Fate};
use crate::log::partition::Partition;
use crate::rules::rolling::RollReason;

/// A segment that was closed or deleted.
pub struct Changed<'a>(pub &'a Partition, pub &'a Change);

impl Changed<'_> {
    fn fate(&self) -> String {
        match self.1.fate {
            Fate::Closed => "active".into(),
            Fate::Rolled(RollReason::Size) => {
                "rolled: the next batch would pass --segment-bytes".into()
            }
            Fate::Rolled(RollReason::Time) => {
                "rolled: the next batch is more than --segment-ms after its first".into()
            }
            Fate::Rolled(RollReason::Index) => {
                "rolled: an index has reached --segment-index-bytes".into()
            }
            Fate::Rolled(RollReason::Offset) => {
                "rolled: the next offset is too far from its base".into()
            }
            Fate::Rolled(RollReason::Retention) => "rolled: retention takes it".into(),
            Fate::Deleted(reason) => format!("deleted by {} retention", name_of(reason)),
        }
    }
}

impl Report for Changed<'_> {
    fn json(&self) -> Value {
        let Self(partition, change) = self;
        let (kind, field, reason) = match change.fate {
            Fate::Closed => ("segment", "rolled_by", Value::Null),
            Fate::Rolled(reason) => ("segment", "rolled_by", json!(reason)),
            Fate::Deleted(reason) => ("deleted_segment", "deleted_by", json!(reason)),
        };
        let fields = json!({ "base_offset": change.base, "bytes": change.bytes, field: reason });
        line(
            kind,
            partition.topic_partition(),
            Place::File(&change.file),
            fields,
        )
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        vec![
            ("segment", file_name(&self.1.file)),
            ("size", bytes(self.1.bytes)),
            ("state", self.fate()),
        ]
    }

    fn text(&self) -> String {
        format!(
            "{} {:>11}  {}",
            file_name(&self.1.file),
            bytes(self.1.bytes),
            self.fate()
        )
    }
}

/// The last line of a run.
pub struct Summary<'a> {
    pub partition: &'a Partition,
    pub closed: &'a Closed,
    pub ignored_lines: u64,
    pub complete: bool,
}

impl Report for Summary<'_> {
    fn json(&self) -> Value {
        let written = &self.closed.written;
        let last_line = match written.place {
            Some(input::Place::Line(number)) => Some(number),
            _ => None,
        };
        let fields = json!({
            "records": written.records,
            "batches": written.batches,
            "bytes": written.bytes,
            "first_offset": written.offsets.map(|offsets| offsets.first),
            "last_offset": written.offsets.map(|offsets| offsets.last),
            "last_line": last_line,
            "ignored_lines": self.ignored_lines,
            "complete": self.complete,
        });
        line(
            "summary",
            self.partition.topic_partition(),
            Place::Dir(&self.partition.dir),
            fields,
        )
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        let written = &self.closed.written;
        let records = counted(written.records, "record");
        let batches = counted(written.batches, "batch");
        let offsets = written
            .offsets
            .map(|offsets| format!(", {offsets}"))
            .unwrap_or_default();
        format!(
            "{}: wrote {records} in {batches}, {}{offsets}",
            partition_name(self.partition),
            bytes(written.bytes)
        )
    }
}

/// What a run that failed has kept, and how to go on.
pub fn how_far(closed: &Closed) -> String {
    let written = &closed.written;
    let kept = match written.offsets.zip(written.place) {
        None => "nothing was appended".into(),
        Some((offsets, input::Place::Byte(_))) => {
            format!(
                "the first {} bytes of the input are kept, as {offsets}; --append goes on from \
                 there",
                written.bytes
            )
        }
        Some((offsets, place)) => {
            format!("all up to {place} is kept, as {offsets}; --append goes on from there")
        }
    };
    if closed.is_clean {
        return kept;
    }
    format!(
        "{kept}. The partition is left as after a crash, which the next `write --append` or broker \
         start mends"
    )
}
