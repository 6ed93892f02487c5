//! The entries of indexes and of producer snapshots.

use std::path::Path;

use super::buffer::put;
use super::words::{date, or_dash};
use super::{Report, kafka};
use crate::format::index::{AbortedTransaction, OffsetEntry, TimeEntry};
use crate::format::producer_snapshot::ProducerState;
use crate::lines::common::InFile;
use crate::lines::{JsonLine, records};
use crate::types::{Offset, TopicPartition};

/// How an entry of an index or a snapshot is shown as JSON and in a table.
pub trait EntryView {
    const TYPE: &str;
    const COLUMNS: &[&str];

    /// The offset that `--from-offset` and `--to-offset` go by.
    fn offset(&self) -> Offset;
    fn text(&self, out: &mut Vec<u8>);
    /// The rest of a JSON line.
    fn json(&self, out: &mut Vec<u8>);
    fn row(&self, out: &mut Vec<u8>);
}

impl EntryView for OffsetEntry {
    const TYPE: &str = "index_entry";
    const COLUMNS: &[&str] = &["offset", "position"];

    fn offset(&self) -> Offset {
        self.offset
    }

    fn text(&self, out: &mut Vec<u8>) {
        kafka::offset_entry(out, self);
    }

    fn json(&self, out: &mut Vec<u8>) {
        put!(
            out,
            ",\"offset\":",
            self.offset,
            ",\"position\":",
            self.position,
            "}\n"
        );
    }

    fn row(&self, out: &mut Vec<u8>) {
        put!(out, self.offset, "\t", self.position, "\n");
    }
}

impl EntryView for TimeEntry {
    const TYPE: &str = "timeindex_entry";
    const COLUMNS: &[&str] = &["timestamp", "time (UTC)", "offset"];

    fn offset(&self) -> Offset {
        self.offset
    }

    fn text(&self, out: &mut Vec<u8>) {
        kafka::time_entry(out, self);
    }

    fn json(&self, out: &mut Vec<u8>) {
        put!(
            out,
            ",\"timestamp\":",
            self.timestamp,
            ",\"offset\":",
            self.offset,
            "}\n"
        );
    }

    fn row(&self, out: &mut Vec<u8>) {
        put!(
            out,
            self.timestamp,
            "\t",
            date(self.timestamp).as_str(),
            "\t",
            self.offset,
            "\n"
        );
    }
}

impl EntryView for AbortedTransaction {
    const TYPE: &str = "txnindex_entry";
    const COLUMNS: &[&str] = &[
        "producer",
        "first offset",
        "last offset",
        "last stable offset",
    ];

    fn offset(&self) -> Offset {
        self.last_offset
    }

    fn text(&self, out: &mut Vec<u8>) {
        kafka::aborted_transaction(out, self);
    }

    fn json(&self, out: &mut Vec<u8>) {
        put!(
            out,
            ",\"version\":",
            self.version,
            ",\"producer_id\":",
            self.producer_id,
            ",\"first_offset\":",
            self.first_offset
        );
        put!(
            out,
            ",\"last_offset\":",
            self.last_offset,
            ",\"last_stable_offset\":",
            self.last_stable_offset,
            "}\n"
        );
    }

    fn row(&self, out: &mut Vec<u8>) {
        put!(
            out,
            self.producer_id,
            "\t",
            self.first_offset,
            "\t",
            self.last_offset,
            "\t",
            self.last_stable_offset,
            "\n"
        );
    }
}

/// A producer's entry, with the snapshot that holds it.
pub struct Producer<'a> {
    pub name: Option<&'a TopicPartition>,
    pub file: &'a Path,
    pub state: ProducerState,
}

impl Report for Producer<'_> {
    fn json(&self) -> JsonLine {
        JsonLine::of(&records::Producer {
            place: InFile::new(self.name, self.file),
            state: self.state,
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        let state = &self.state;
        vec![
            ("producer", state.producer_id.to_string()),
            ("epoch", state.producer_epoch.to_string()),
            ("last sequence", state.last_sequence.to_string()),
            ("last offset", or_dash(state.last_offset)),
            ("last write (UTC)", date(state.timestamp)),
            ("open transaction", or_dash(state.transaction_first_offset)),
        ]
    }

    fn text(&self) -> String {
        kafka::producer(&self.state)
    }
}

/// How many records matched.
pub struct Count(pub usize);

impl Report for Count {
    fn json(&self) -> JsonLine {
        JsonLine::of(&records::Count { count: self.0 })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        vec![("records", self.text())]
    }

    fn text(&self) -> String {
        self.0.to_string()
    }
}
