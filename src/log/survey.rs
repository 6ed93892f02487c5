//! A parallel scan for those who need each batch's header in order, and no records.

use std::ops::ControlFlow;

use super::file::LogFile;
use super::parallel::{self, Part, Visitor, Yield};
use super::scan::{Batch, Cursor, Depth, Entry, Scanner};
use crate::codec::Inflater;
use crate::error::Result;
use crate::format::control::Marker;
use crate::rules::transactions::{EndedTransaction, Tracker};

/// An entry, with what had to be read from inside it.
pub struct Seen<T = ()> {
    pub entry: Entry,
    pub marker: Option<Marker>,
    pub detail: Option<T>,
}

impl<T> Seen<T> {
    /// Checks the CRC of a batch that a scan of headers has only believed.
    pub fn has_valid_crc(&self, log: &LogFile) -> bool {
        let check = |batch| log.scan(Cursor::default(), Depth::Checksums, |scanner| scanner.crc_matches(batch));
        self.entry.batch().is_some_and(|batch| check(batch).unwrap_or(false))
    }

    /// Shows the entry to a tracker. Damage may have taken any marker, so it starts anew there.
    #[inline]
    pub fn track(&self, tracker: &mut Tracker) -> Option<EndedTransaction> {
        let Entry::Sound(batch) = &self.entry else {
            // No coordinator was told of a marker in an unconfirmed tail, unless a power cut took it.
            if !self.entry.skipped().is_some_and(|skipped| skipped.is_routine) {
                *tracker = Tracker::default();
            }
            return None;
        };
        tracker.batch(&batch.header, self.marker)
    }
}

impl<T: Send> Part for Vec<Seen<T>> {
    fn held_bytes(&self) -> usize {
        size_of_val(self.as_slice())
    }

    fn clear(&mut self) {
        Vec::clear(self);
    }
}

struct Survey<F>(F);

impl<T: Send, F: Fn(&Batch, &mut Scanner, &mut Inflater) -> Result<Option<T>> + Sync> Visitor for Survey<F> {
    type Part = Vec<Seen<T>>;

    #[inline(always)]
    fn visit(
        &self,
        entry: Entry,
        scanner: &mut Scanner,
        inflater: &mut Inflater,
        out: &mut Yield<Self::Part>,
    ) -> Result<ControlFlow<()>> {
        let (mut marker, mut detail) = (None, None);
        if let Some(batch) = entry.batch() {
            // A marker decides the fate of other records, so it is believed at no depth without its CRC.
            if batch.header.is_control() && scanner.crc_matches(batch)? {
                marker = scanner.marker(batch)?;
            }
            detail = self.0(batch, scanner, inflater)?;
        }
        out.part.push(Seen { entry, marker, detail });
        Ok(ControlFlow::Continue(()))
    }
}

impl LogFile<'_> {
    pub fn survey(
        &self,
        start: Cursor,
        depth: Depth,
        each: impl FnMut(&mut Seen) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        self.survey_with(start, depth, |_, _, _| Ok(None), each)
    }

    /// `examine` looks into each batch, on any thread, for the detail.
    pub fn survey_with<T: Send>(
        &self,
        start: Cursor,
        depth: Depth,
        examine: impl Fn(&Batch, &mut Scanner, &mut Inflater) -> Result<Option<T>> + Sync,
        mut each: impl FnMut(&mut Seen<T>) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        parallel::scan(self, start, depth, &Survey(examine), |part| {
            for seen in part {
                if each(seen)?.is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
            Ok(ControlFlow::Continue(()))
        })
    }
}
