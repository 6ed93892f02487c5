//! The plans of the commands that change brokers: what each step does, why, and what it costs.

mod advice;
mod cost;
mod deed;
mod step;
mod summary;

use std::path::{Path, PathBuf};

pub use step::StepReport;
pub use summary::{Next, Summary};

use super::Report;
use super::words::counted;
use crate::format::record::Record;
use crate::lines::JsonLine;
use crate::lines::changing::{UndoSummary, UnverifiedRecord};
use crate::lines::common::{Bytes, Header, InFile, PathText};
use crate::types::{Position, TopicPartition};

/// A record from bytes that were given up, as a line of the file beside the journal.
pub fn unverified_line(
    name: Option<&TopicPartition>,
    file: &Path,
    position: Position,
    record: &Record,
) -> JsonLine {
    JsonLine::of(&UnverifiedRecord {
        place: InFile::new(name, file),
        position,
        verified: false,
        crc_valid: false,
        offset: record.offset,
        timestamp: record.timestamp,
        key: record.key.map(Bytes::from),
        value: record.value.map(Bytes::from),
        headers: record.headers.clone().map(Header::from).collect(),
    })
}

/// The files that an undo has put back or removed.
pub struct Undone<'a>(pub &'a [PathBuf]);

impl Report for Undone<'_> {
    fn json(&self) -> JsonLine {
        let undone = self.0.iter().map(|file| PathText(file)).collect();
        JsonLine::of(&UndoSummary { undone })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        if self.0.is_empty() {
            return "There is nothing to take back.".into();
        }
        let files = counted(self.0.len(), "file");
        format!("Took back the changes to {files}. Every byte, owner and mode is as it was before.")
    }
}
