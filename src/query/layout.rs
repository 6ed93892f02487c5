//! How batches and records become bytes on the scanning threads, without this layer knowing a format.

use crate::codec::Inflater;
use crate::decode::{Failure, Unshown};
use crate::error::{Error, Result};
use crate::format::payload::Payload;
use crate::format::record::Record;
use crate::log::file::LogFile;
use crate::log::outcomes::Outcome;
use crate::log::parallel::Part;
use crate::log::scan::{Batch, Cursor};
use crate::problem::{Kind, Problem};
use crate::types::Offset;
use crate::wire::Malformed;

/// A batch with what the scan learned of it.
#[derive(Clone, Copy)]
pub struct Shown<'a> {
    pub log: &'a LogFile<'a>,
    pub batch: &'a Batch,
    pub crc_valid: bool,
    pub outcome: Outcome,
}

/// A key or value that is not what its decoder wants. The record has been laid out all the same.
#[derive(Debug)]
pub enum Misread {
    /// It is not what Kafka writes there.
    Malformed(Malformed),
    /// The type was only the user's guess, so the record may well be sound.
    Misfit(Malformed),
    /// It does not fit its schema, or its schema is not there.
    Undecoded(Box<Failure>),
}

impl From<Malformed> for Misread {
    fn from(cause: Malformed) -> Self {
        Self::Malformed(cause)
    }
}

impl From<Unshown> for Misread {
    fn from(unshown: Unshown) -> Self {
        match unshown {
            Unshown::Misfit(cause) => Self::Misfit(cause),
            Unshown::Failed(failure) => Self::Undecoded(failure),
        }
    }
}

pub trait Layout: Sync {
    fn batch(&self, _out: &mut Vec<u8>, _batch: Shown) {}
    fn record(&self, out: &mut Vec<u8>, batch: Shown, record: &Record) -> Result<(), Misread>;
    /// The file ends in this many bytes that Kafka's reader cannot frame.
    fn trailing_bytes(&self, _out: &mut Vec<u8>, _bytes: u64) {}
}

impl Layout for Box<dyn Layout + '_> {
    fn batch(&self, out: &mut Vec<u8>, batch: Shown) {
        (**self).batch(out, batch);
    }

    #[inline]
    fn record(&self, out: &mut Vec<u8>, batch: Shown, record: &Record) -> Result<(), Misread> {
        (**self).record(out, batch, record)
    }

    fn trailing_bytes(&self, out: &mut Vec<u8>, bytes: u64) {
        (**self).trailing_bytes(out, bytes);
    }
}

/// Where reading a partition can go on.
#[derive(Clone, Copy)]
pub struct Bookmark {
    pub segment: usize,
    pub cursor: Cursor,
}

/// Lays nothing out, for counting.
pub struct NoLayout;

impl Layout for NoLayout {
    fn record(&self, _: &mut Vec<u8>, _: Shown, _: &Record) -> Result<(), Misread> {
        Ok(())
    }
}

/// The output of a stretch of a file.
#[derive(Default)]
pub struct Printed {
    pub bytes: Vec<u8>,
    /// Each record's offset, and where its bytes end. Only `cat` fills it.
    pub records: Vec<(Offset, usize)>,
    /// The problems, and the failures that the scan went on from, each with the length that `bytes` had then.
    pub problems: Vec<(usize, Result<Problem>)>,
    /// The records that their schemas do not decode.
    pub undecoded: Vec<(Offset, Box<Failure>)>,
    /// Its end, unless that is inside a batch. Only `cat` fills it.
    pub bookmark: Option<Bookmark>,
}

impl Part for Printed {
    #[inline]
    fn held_bytes(&self) -> usize {
        const FAILURE_BYTES: usize = 256;
        let notes_bytes = 2 * size_of_val(self.problems.as_slice()) + FAILURE_BYTES * self.undecoded.len();
        self.bytes.len() + size_of_val(self.records.as_slice()) + notes_bytes
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.records.clear();
        self.problems.clear();
        self.undecoded.clear();
        self.bookmark = None;
    }
}

impl Printed {
    pub fn met(&mut self, met: Result<Problem>) {
        self.problems.push((self.bytes.len(), met));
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
        payload.map_err(|error| self.met_inside(shown, shown.batch.uninflatable(shown.log, error))).ok()
    }

    /// What is wrong inside a batch that fails its CRC is no news.
    pub(super) fn met_inside(&mut self, shown: Shown, met: Result<Problem, Error>) {
        if shown.crc_valid {
            self.met(met);
        }
    }

    #[inline]
    pub(super) fn record(&mut self, layout: &impl Layout, shown: Shown, record: &Record) {
        let offset = record.offset;
        let kind = match layout.record(&mut self.bytes, shown, record) {
            Ok(()) => return,
            Err(Misread::Undecoded(failure)) => return self.undecoded.push((offset, failure)),
            Err(Misread::Misfit(cause)) => Kind::RecordOfAnotherType { offset, cause },
            Err(Misread::Malformed(cause)) => Kind::RecordUndecodable { offset, cause },
        };
        self.met_inside(shown, Ok(shown.batch.record_problem(shown.log, offset, kind)));
    }

    pub(super) fn record_fails_crc(&mut self, shown: Shown, offset: Offset) {
        self.met_inside(shown, Ok(shown.batch.record_problem(shown.log, offset, Kind::RecordCrcMismatch { offset })));
    }
}
