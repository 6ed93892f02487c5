//! Records as the files of a table.

#[cfg(feature = "parquet")]
mod byte_pages;
#[cfg(feature = "parquet")]
mod chunk;
#[cfg(feature = "parquet")]
mod column;
pub mod csv;
#[cfg(feature = "parquet")]
pub mod parquet;
#[cfg(feature = "parquet")]
mod parquet_types;
#[cfg(feature = "parquet")]
mod shredder;

use std::path::{Path, PathBuf};

use super::Report;
use super::words::{bytes, counted};
use crate::lines::common::{InFile, PathText};
use crate::lines::{JsonLine, records};
use crate::log::outcomes::Outcome;
use crate::query::export::Exported;
use crate::types::TopicPartition;

fn transaction(outcome: Outcome) -> Option<&'static str> {
    match outcome {
        Outcome::Committed => None,
        Outcome::Aborted => Some("aborted"),
        Outcome::Open => Some("open"),
    }
}

/// A partition's directory in Hive's layout, with Hive's escapes and its name for a null.
pub fn hive_dir(name: Option<&TopicPartition>) -> PathBuf {
    let Some(name) = name else {
        return "topic=__HIVE_DEFAULT_PARTITION__/partition=__HIVE_DEFAULT_PARTITION__".into();
    };
    let mut topic = String::new();
    for byte in name.topic.bytes() {
        if byte.is_ascii_alphanumeric() || b"._-".contains(&byte) {
            topic.push(byte.into());
        } else {
            topic += &format!("%{byte:02X}");
        }
    }
    format!("topic={topic}/partition={}", name.partition).into()
}

impl Report for Exported {
    fn json(&self) -> JsonLine {
        JsonLine::of(&records::Exported {
            place: InFile::new(self.name.as_ref(), &self.file),
            records: self.records,
            bytes: self.bytes,
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        format!(
            "{}: {}, {}",
            self.file.display(),
            counted(self.records, "record"),
            bytes(self.bytes)
        )
    }
}

/// The last line of an export.
pub struct Summary<'a> {
    pub dir: &'a Path,
    pub files: &'a [Exported],
    pub undecoded: u64,
    /// Whether nothing was passed over, for damage or for a failure.
    pub is_complete: bool,
}

impl Summary<'_> {
    fn totals(&self) -> (u64, u64) {
        (
            self.files.iter().map(|file| file.records).sum(),
            self.files.iter().map(|file| file.bytes).sum(),
        )
    }
}

impl Report for Summary<'_> {
    fn json(&self) -> JsonLine {
        let (records, bytes) = self.totals();
        JsonLine::of(&records::ExportSummary {
            dir: PathText(self.dir),
            files: self.files.len(),
            records,
            bytes,
            undecoded: self.undecoded,
            complete: self.is_complete,
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        let (records, size) = self.totals();
        let files = counted(self.files.len(), "file");
        let gaps = if self.is_complete {
            ""
        } else {
            " Records may be missing, for the reasons above."
        };
        format!(
            "Exported {} to {}: {files}, {}.{gaps}",
            counted(records, "record"),
            self.dir.display(),
            bytes(size)
        )
    }
}
