//! Records as the files of a table.

#[cfg(feature = "parquet")]
mod column;
pub mod csv;
#[cfg(feature = "parquet")]
pub mod parquet;
#[cfg(feature = "parquet")]
mod shredder;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::Report;
use super::json::{Place, line, path};
use super::words::{bytes, counted};
use crate::decode::{Failure, Lens};
use crate::log::outcomes::Outcome;
use crate::query::rows::Rows;
use crate::types::{Offset, TopicPartition};

/// The columns that a topic has besides those that all have.
#[derive(Clone)]
pub struct Extras<'a> {
    pub decoded: Vec<Lens<'a>>,
    /// Whether records of aborted and open transactions can be among the rows.
    pub has_transactions: bool,
}

/// A file format. Pieces are encoded on any thread, and then appended in turn.
pub trait Table: Sync {
    const EXTENSION: &str;
    type Piece: Send;
    type File<W: Write + Send>;

    fn encode(
        &self,
        rows: Rows,
        failed: &mut dyn FnMut(Offset, Failure),
    ) -> io::Result<Self::Piece>;
    fn start<W: Write + Send>(&self, out: W) -> io::Result<Self::File<W>>;
    fn append<W: Write + Send>(file: &mut Self::File<W>, piece: Self::Piece) -> io::Result<()>;
    fn finish<W: Write + Send>(file: Self::File<W>) -> io::Result<W>;
}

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
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    let topic = name.topic.bytes().map(|byte| {
        if is_plain(byte) {
            char::from(byte).into()
        } else {
            format!("%{byte:02X}")
        }
    });
    format!(
        "topic={}/partition={}",
        topic.collect::<String>(),
        name.partition
    )
    .into()
}

/// A file that was written.
pub struct Exported {
    pub name: Option<TopicPartition>,
    pub file: PathBuf,
    pub records: u64,
    pub bytes: u64,
}

impl Report for Exported {
    fn json(&self) -> serde_json::Value {
        line(
            "exported",
            self.name.as_ref(),
            Place::File(&self.file),
            json!({ "records": self.records, "bytes": self.bytes }),
        )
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
    fn json(&self) -> serde_json::Value {
        let (records, bytes) = self.totals();
        json!({
            "type": "summary", "dir": path(self.dir), "files": self.files.len(), "records": records, "bytes": bytes,
            "undecoded": self.undecoded, "complete": self.is_complete,
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        let ((records, size), files) = (self.totals(), counted(self.files.len(), "file"));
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
