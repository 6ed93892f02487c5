//! Whether one record matches, and what is told of one that does.

use std::path::Path;

use serde::Serialize;

use super::matcher::Matcher;
use crate::decode::{Lens, looks_framed};
use crate::format::record::Record;
use crate::log::scan::Batch;

/// Which parts of a record match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fields {
    pub key: bool,
    pub value: bool,
    /// The name or the value of any header.
    pub header: bool,
}

impl Fields {
    /// Whether any part of the record matches.
    pub fn is_any(self) -> bool {
        self.key || self.value || self.header
    }
}

/// Why a `read_committed` consumer does not get a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Hidden {
    BelowLogStart,
    Aborted,
    /// It is in a transaction that is still open, or after the start of one.
    OpenTransaction,
    AboveHighWatermark,
    /// Its batch fails its checksum.
    Corrupt,
    /// The file awaits deletion.
    DeletedFile,
    /// The file is no segment of the log: the cleaner's unfinished work, a snapshot or a copy.
    OtherFile,
    /// The directory awaits deletion.
    DeletedDirectory,
    /// The broker has set the directory aside, or would not load one of this name.
    StrayDirectory,
    /// The directory is a copy on its way to another disk.
    FutureDirectory,
    /// Another file of the partition could not be read, so a consumer may or may not get it.
    Unknown,
}

/// A record that was searched for.
pub struct Hit<'a> {
    pub file: &'a Path,
    pub batch: &'a Batch,
    pub record: &'a Record<'a>,
    /// None is set if the search is for records that do not match.
    pub fields: Fields,
    pub hidden: Option<Hidden>,
}

/// Tests the records of one topic. A key or value matches if its bytes do, or its decoded text.
pub struct Test<'a> {
    matcher: &'a Matcher,
    lenses: [Lens<'a>; 2],
    text: Vec<u8>,
    /// How many keys and values had a schema that did not decode them.
    pub undecoded: u64,
}

impl<'a> Test<'a> {
    /// It searches keys and values through these lenses.
    pub fn new(matcher: &'a Matcher, lenses: [Lens<'a>; 2]) -> Self {
        Self {
            matcher,
            lenses,
            text: Vec::new(),
            undecoded: 0,
        }
    }

    /// The parts of the record that match.
    #[inline]
    pub fn fields(&mut self, record: &Record) -> Fields {
        let matches = |bytes: Option<&[u8]>| bytes.is_some_and(|it| self.matcher.is_match(it));
        let mut headers = record.headers.clone();
        let stored = Fields {
            key: matches(record.key),
            value: matches(record.value),
            header: headers.any(|header| matches(Some(header.key)) || matches(header.value)),
        };
        self.with_decoded(stored, record)
    }

    /// Adds the parts that match only when they are decoded.
    #[inline(always)]
    pub(super) fn with_decoded(&mut self, stored: Fields, record: &Record) -> Fields {
        let [key, value] = self.lenses;
        Fields {
            key: stored.key || self.matches_decoded(key, record),
            value: stored.value || self.matches_decoded(value, record),
            header: stored.header,
        }
    }

    #[inline(always)]
    fn matches_decoded(&mut self, lens: Lens, record: &Record) -> bool {
        lens.may_decode(record) && self.decode_and_match(lens, record)
    }

    #[inline(never)]
    fn decode_and_match(&mut self, lens: Lens, record: &Record) -> bool {
        self.text.clear();
        if !lens.has_schemas() {
            return lens.text(record, &mut self.text).is_ok() && self.matcher.is_match(&self.text);
        }
        match lens.json(record, &mut self.text) {
            Some(Ok(_)) => self.matcher.is_match(&self.text),
            Some(Err(_)) if looks_framed(record, lens.side) => {
                self.undecoded += 1;
                false
            }
            _ => false,
        }
    }
}
