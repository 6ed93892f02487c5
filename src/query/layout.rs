//! The sink that batches and records go to. It runs on the scanning threads, and makes of them
//! what its caller needs: the bytes of some format, or values. This layer knows no format.

use std::cell::RefCell;
use std::ops::ControlFlow;

use super::outlet::{Outlet, PIECE_BYTES};
use crate::codec::Inflater;
use crate::decode::{Failure, Unshown};
use crate::error::{Error, Result};
use crate::format::payload::Payload;
use crate::format::record::Record;
use crate::log::file::LogFile;
use crate::log::outcomes::Outcome;
use crate::log::parallel::{Part, Yield};
use crate::log::scan::{Batch, Cursor};
use crate::problem::{Kind, Problem};
use crate::types::{Offset, Timestamp};
use crate::vector::prefetch_beyond;
use crate::wire::Malformed;

const MOST_PREFETCHED_BYTES: usize = 16 << 10;

/// A batch with what the scan learned of it.
#[derive(Clone, Copy)]
pub struct Shown<'a> {
    pub log: &'a LogFile<'a>,
    pub batch: &'a Batch,
    pub crc_valid: bool,
    pub outcome: Outcome,
    pub outlet: Outlet<'a>,
}

impl<'a> Shown<'a> {
    /// A batch as it lies in the file, whatever became of its transaction.
    #[inline]
    pub fn stored(log: &'a LogFile<'a>, batch: &'a Batch, crc_valid: bool) -> Self {
        Self {
            log,
            batch,
            crc_valid,
            outcome: Outcome::Committed,
            outlet: Outlet::CLOSED,
        }
    }
}

/// A key or value that is not what its decoder wants. The record has been laid out all the same.
#[derive(Debug)]
pub enum Misread {
    /// It is not what Kafka writes there.
    Malformed(Malformed),
    /// The type was only the user's guess, so the record may well be intact.
    Misfit(Malformed),
    /// It does not fit its schema, or its schema is not there.
    Undecoded(Box<Failure>),
    /// It has more headers than this many, which the layout cannot hold. Nothing was laid out.
    TooManyHeaders(usize),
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

/// What a layout makes of records.
pub trait Item: Send + Sized {
    /// About how much memory these take.
    fn held_bytes(items: &[Self]) -> usize {
        size_of_val(items)
    }

    /// Lays out a record that is so large that its output had better not be held whole. Only bytes
    /// can be passed on in pieces.
    fn of_huge_record(
        out: &mut Yield<Printed<Self>>,
        layout: &dyn Layout<Self>,
        shown: Shown,
        record: &Record,
    ) -> Result<Result<(), Misread>> {
        Ok(layout.record(&mut out.part.bytes, shown, record))
    }
}

/// Turns batches and records into items, which it appends to `out`.
pub trait Layout<T = u8>: Sync {
    /// Comes before the batch's records, in a dump.
    fn batch(&self, _out: &mut Vec<T>, _batch: Shown) {}
    fn record(&self, out: &mut Vec<T>, batch: Shown, record: &Record) -> Result<(), Misread>;
    /// Comes in place of the records, if the query is for whole batches.
    fn stored_batch(&self, _out: &mut Vec<T>, _bytes: &[u8]) {}
    /// The file ends in this many bytes that Kafka's reader cannot frame.
    fn trailing_bytes(&self, _out: &mut Vec<T>, _bytes: u64) {}
}

impl Layout for Box<dyn Layout + '_> {
    fn batch(&self, out: &mut Vec<u8>, batch: Shown) {
        (**self).batch(out, batch);
    }

    #[inline]
    fn record(&self, out: &mut Vec<u8>, batch: Shown, record: &Record) -> Result<(), Misread> {
        (**self).record(out, batch, record)
    }

    fn stored_batch(&self, out: &mut Vec<u8>, bytes: &[u8]) {
        (**self).stored_batch(out, bytes);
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

/// Copies whole batches as they are stored.
pub struct RawLayout;

impl Layout for RawLayout {
    fn record(&self, _: &mut Vec<u8>, _: Shown, _: &Record) -> Result<(), Misread> {
        unreachable!("a query for whole batches gives no records")
    }

    fn stored_batch(&self, out: &mut Vec<u8>, bytes: &[u8]) {
        out.extend_from_slice(bytes);
    }
}

/// Lays nothing out, for counting.
pub struct NoLayout;

impl Layout for NoLayout {
    fn record(&self, _: &mut Vec<u8>, _: Shown, _: &Record) -> Result<(), Misread> {
        Ok(())
    }
}

/// The output of a stretch of a file.
pub struct Printed<T = u8> {
    /// What the layout made.
    pub bytes: Vec<T>,
    /// Each record's offset, and where its items end. Only a consumer fills it.
    pub records: Vec<(Offset, usize)>,
    /// The problems, and the failures that the scan went on from, each with the length that
    /// `bytes` had then.
    pub problems: Vec<(usize, Result<Problem>)>,
    /// The records that their schemas do not decode.
    pub undecoded: Vec<(Offset, Box<Failure>)>,
    /// The first record that is later than its batch's header says. Only a consumer fills it.
    pub mistimed: Option<Offset>,
    /// The times of `records`, if the consumer was asked to note them.
    pub times: Vec<Timestamp>,
    /// Its end, unless that is inside a batch. Only a consumer fills it.
    pub bookmark: Option<Bookmark>,
}

impl<T> Default for Printed<T> {
    fn default() -> Self {
        Self {
            bytes: Vec::new(),
            records: Vec::new(),
            problems: Vec::new(),
            undecoded: Vec::new(),
            mistimed: None,
            times: Vec::new(),
            bookmark: None,
        }
    }
}

impl<T: Item> Part for Printed<T> {
    #[inline]
    fn held_bytes(&self) -> usize {
        const FAILURE_BYTES: usize = 256;
        let notes_bytes =
            2 * size_of_val(self.problems.as_slice()) + FAILURE_BYTES * self.undecoded.len();
        T::held_bytes(&self.bytes) + size_of_val(self.records.as_slice()) + notes_bytes
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.records.clear();
        self.problems.clear();
        self.undecoded.clear();
        self.mistimed = None;
        self.times.clear();
        self.bookmark = None;
    }
}

impl<T> Printed<T> {
    /// A part that holds nothing but this.
    pub fn of(met: Result<Problem>) -> Self {
        let mut part = Self::default();
        part.met(met);
        part
    }

    /// Notes a problem or a failure at this place in the output.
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
        // The next batch arrives from memory while the records of this one are laid out.
        prefetch_beyond(bytes, bytes.len(), bytes.len().min(MOST_PREFETCHED_BYTES));
        match Payload::open(&shown.batch.header, bytes, inflater) {
            Ok(payload) => Some(payload),
            Err(error) => {
                self.met_inside(shown, shown.batch.uninflatable(shown.log, error));
                None
            }
        }
    }

    /// What is wrong inside a batch that fails its CRC is no news.
    pub(super) fn met_inside(&mut self, shown: Shown, met: Result<Problem, Error>) {
        if shown.crc_valid {
            self.met(met);
        }
    }

    /// Gives whether the record was laid out all the same.
    #[cold]
    fn misread(&mut self, shown: Shown, offset: Offset, misread: Misread) -> bool {
        let problem = |kind| Ok(shown.batch.record_problem(shown.log, offset, kind));
        match misread {
            Misread::Undecoded(failure) => self.undecoded.push((offset, failure)),
            Misread::Misfit(cause) => {
                self.met_inside(shown, problem(Kind::RecordOfAnotherType { offset, cause }))
            }
            Misread::Malformed(cause) => {
                self.met_inside(shown, problem(Kind::RecordUndecodable { offset, cause }))
            }
            Misread::TooManyHeaders(limit) => {
                self.met(Err(Error::Headers {
                    path: shown.log.path().into(),
                    position: shown.batch.position,
                    offset,
                    limit,
                }));
                return false;
            }
        }
        true
    }

    pub(super) fn record_fails_crc(&mut self, shown: Shown, offset: Offset) {
        self.met_inside(
            shown,
            Ok(shown
                .batch
                .record_problem(shown.log, offset, Kind::RecordCrcMismatch { offset })),
        );
    }
}

impl<T: Item> Yield<'_, Printed<T>> {
    /// Gives whether the record was laid out.
    #[inline(always)]
    pub(super) fn record(
        &mut self,
        layout: &impl Layout<T>,
        shown: Shown,
        record: &Record,
    ) -> Result<bool> {
        let laid_out = if record.content_bytes() > PIECE_BYTES {
            T::of_huge_record(self, layout, shown, record)?
        } else {
            layout.record(&mut self.part.bytes, shown, record)
        };
        match laid_out {
            Ok(()) => Ok(true),
            Err(misread) => Ok(self.part.misread(shown, record.offset, misread)),
        }
    }
}

impl Item for u8 {
    /// Passes the output on while it is being made.
    #[cold]
    fn of_huge_record(
        out: &mut Yield<Printed>,
        layout: &dyn Layout,
        shown: Shown,
        record: &Record,
    ) -> Result<Result<(), Misread>> {
        let mut bytes = std::mem::take(&mut out.part.bytes);
        let state = RefCell::new((out, Ok(())));
        let drain = |bytes: &mut Vec<u8>| {
            let (out, spilled) = &mut *state.borrow_mut();
            if spilled.is_ok() {
                std::mem::swap(bytes, &mut out.part.bytes);
                *spilled = out.spill_if_full();
                std::mem::swap(bytes, &mut out.part.bytes);
            }
            if spilled.is_err() || out.is_stopped() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let laid_out = layout.record(
            &mut bytes,
            Shown {
                outlet: Outlet(Some(&drain)),
                ..shown
            },
            record,
        );
        let (out, spilled) = state.into_inner();
        out.part.bytes = bytes;
        spilled.map(|()| laid_out)
    }
}
