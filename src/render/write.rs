//! What `write` did.

use super::Report;
use super::words::{bytes, counted, file_name, name_of, partition_name};
use crate::append::input;
use crate::append::progress::{Change, Closed, Fate};
use crate::lines::JsonLine;
use crate::lines::changing::{DeletedSegment, WriteSummary, WrittenSegment};
use crate::lines::common::{InDir, InFile};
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
    fn json(&self) -> JsonLine {
        let Self(partition, change) = self;
        let place = InFile::new(partition.topic_partition(), &change.file);
        let rolled_by = match change.fate {
            Fate::Closed => None,
            Fate::Rolled(reason) => Some(reason),
            Fate::Deleted(deleted_by) => {
                return JsonLine::of(&DeletedSegment {
                    place,
                    base_offset: change.base,
                    bytes: change.bytes,
                    deleted_by,
                });
            }
        };
        JsonLine::of(&WrittenSegment {
            place,
            base_offset: change.base,
            bytes: change.bytes,
            rolled_by,
        })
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
    fn json(&self) -> JsonLine {
        let written = &self.closed.written;
        let last_line = match written.place {
            Some(input::Place::Line(number)) => Some(number),
            _ => None,
        };
        JsonLine::of(&WriteSummary {
            place: InDir::new(self.partition.topic_partition(), &self.partition.dir),
            records: written.records,
            batches: written.batches,
            bytes: written.bytes,
            first_offset: written.offsets.map(|offsets| offsets.first),
            last_offset: written.offsets.map(|offsets| offsets.last),
            last_line,
            ignored_lines: self.ignored_lines,
            complete: self.complete,
        })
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
