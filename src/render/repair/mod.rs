//! The plans of the commands that change brokers: what each step does, why, and what it costs.

mod advice;
mod cost;
mod deed;
mod step;
mod summary;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
pub use step::StepReport;
pub use summary::{Next, Summary};

use super::Report;
use super::buffer::Piece;
use super::json::{Exact, Place, line, path};
use super::words::counted;
use crate::format::record::Record;
use crate::types::{Position, TopicPartition};

/// A record from bytes that were given up, as a line of the file beside the journal.
pub fn unverified_line(
    name: Option<&TopicPartition>,
    file: &Path,
    position: Position,
    record: &Record,
) -> Value {
    let mut headers = Vec::new();
    for header in record.headers.clone() {
        headers.push(json!({ "key": exact(Some(header.key)), "value": exact(header.value) }));
    }
    let fields = json!({
        "position": position,
        "verified": false,
        "crc_valid": false,
        "offset": record.offset,
        "timestamp": record.timestamp,
        "key": exact(record.key),
        "value": exact(record.value),
        "headers": headers,
    });
    line("record", name, Place::File(file), fields)
}

/// Bytes as `cat --json` gives them.
fn exact(bytes: Option<&[u8]>) -> Value {
    let Some(bytes) = bytes else {
        return Value::Null;
    };
    let mut text = Vec::new();
    Exact(bytes).put(&mut text);
    serde_json::from_slice(&text).expect("it was just written as JSON")
}

/// The files that an undo has put back or removed.
pub struct Undone<'a>(pub &'a [PathBuf]);

impl Report for Undone<'_> {
    fn json(&self) -> Value {
        let files: Vec<_> = self.0.iter().map(|file| path(file)).collect();
        json!({ "type": "summary", "undone": files })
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
