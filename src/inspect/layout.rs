//! How batches and records become bytes on the scanning threads, without this layer knowing a format.

use crate::codec::Inflater;
use crate::error::{Error, Result};
use crate::finding::{Code, Finding, Severity};
use crate::format::payload::Payload;
use crate::format::record::Record;
use crate::log::file::LogFile;
use crate::log::outcomes::Outcome;
use crate::log::parallel::Part;
use crate::log::scan::Batch;
use crate::types::{Offset, OffsetRange};
use crate::wire::Malformed;

/// A batch with what the scan learned of it.
#[derive(Clone, Copy)]
pub struct Shown<'a> {
    pub log: &'a LogFile,
    pub batch: &'a Batch,
    pub crc_valid: bool,
    pub outcome: Outcome,
}

/// A key or value that is not what its decoder wants. The record has been laid out all the same.
#[derive(Clone, Copy, Debug)]
pub struct Misfit {
    pub cause: Malformed,
    /// A note if only the user's guess at the type was wrong.
    pub severity: Severity,
}

impl From<Malformed> for Misfit {
    fn from(cause: Malformed) -> Self {
        Self { cause, severity: Severity::Error }
    }
}

pub trait Layout: Sync {
    fn batch(&self, _out: &mut Vec<u8>, _batch: Shown) {}
    fn record(&self, out: &mut Vec<u8>, batch: Shown, record: &Record) -> Result<(), Misfit>;
    /// The file ends in this many bytes that Kafka's reader cannot frame.
    fn trailing_bytes(&self, _out: &mut Vec<u8>, _bytes: u64) {}
}

/// Lays nothing out, for counting.
pub struct NoLayout;

impl Layout for NoLayout {
    fn record(&self, _: &mut Vec<u8>, _: Shown, _: &Record) -> Result<(), Misfit> {
        Ok(())
    }
}

/// Damage, or a failure that the scan can go on from.
pub type Trouble = Result<Finding>;

/// The output of a stretch of a file.
#[derive(Default)]
pub struct Printed {
    pub bytes: Vec<u8>,
    /// Each record's offset, and where its bytes end. Only `cat` fills it.
    pub records: Vec<(Offset, usize)>,
    /// Each with the length that `bytes` had when it was met.
    pub troubles: Vec<(usize, Trouble)>,
}

impl Part for Printed {
    #[inline]
    fn held_bytes(&self) -> usize {
        self.bytes.len() + size_of_val(self.records.as_slice()) + 2 * size_of_val(self.troubles.as_slice())
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.records.clear();
        self.troubles.clear();
    }
}

impl Printed {
    pub fn trouble(&mut self, trouble: Trouble) {
        self.troubles.push((self.bytes.len(), trouble));
    }

    /// The batch's payload, or a note here of why there is none.
    #[inline]
    pub(super) fn open<'a>(
        &mut self,
        shown: Shown<'a>,
        bytes: &'a [u8],
        inflater: &'a mut Inflater,
    ) -> Option<Payload<'a>> {
        let payload = Payload::open(&shown.batch.header, bytes, inflater);
        payload.map_err(|error| self.content_trouble(shown, shown.batch.uninflatable(shown.log, error))).ok()
    }

    /// What is wrong inside a batch that fails its CRC is no news.
    pub(super) fn content_trouble(&mut self, shown: Shown, trouble: Result<Finding, Error>) {
        if shown.crc_valid {
            self.trouble(trouble);
        }
    }

    #[inline]
    pub(super) fn record(&mut self, layout: &impl Layout, shown: Shown, record: &Record) {
        if let Err(misfit) = layout.record(&mut self.bytes, shown, record) {
            self.content_trouble(shown, Ok(misfit.finding(shown.log, shown.batch, record.offset)));
        }
    }
}

fn record_finding(code: Code, log: &LogFile, batch: &Batch, offset: Offset, what: &str) -> Finding {
    let finding = Finding::new(code, log.path(), format!("the record at offset {offset} {what}"));
    finding.at(batch.position).covering(OffsetRange { first: offset, last: offset })
}

impl Misfit {
    pub fn finding(self, log: &LogFile, batch: &Batch, offset: Offset) -> Finding {
        record_finding(Code::RecordUndecodable, log, batch, offset, &format!("does not decode: {}", self.cause))
            .rated(self.severity)
    }
}

pub fn inner_crc_finding(log: &LogFile, batch: &Batch, record: &Record) -> Finding {
    record_finding(Code::RecordCrcMismatch, log, batch, record.offset, "fails its own CRC")
}
