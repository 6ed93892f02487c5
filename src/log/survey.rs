//! A parallel scan for those who need each batch's header in order, and no records.

use std::ops::ControlFlow;

use super::file::LogFile;
use super::followers::Follower;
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
        let check = |batch| {
            log.scan(Cursor::default(), Depth::Checksums, |scanner| {
                scanner.crc_matches(batch)
            })
        };
        self.entry
            .batch()
            .is_some_and(|batch| check(batch).unwrap_or(false))
    }

    /// Shows the entry to a tracker. Damage may have taken any marker, so it starts anew there.
    #[inline(always)]
    pub fn track(&self, tracker: &mut Tracker) -> Option<EndedTransaction> {
        let Entry::Sound(batch) = &self.entry else {
            // No coordinator was told of a marker in an unconfirmed tail, unless a power cut took
            // it.
            if !self
                .entry
                .skipped()
                .is_some_and(|skipped| skipped.is_routine)
            {
                *tracker = Tracker::default();
            }
            return None;
        };
        tracker.batch(&batch.header, self.marker)
    }
}

struct Sights<T> {
    /// Each with the number of followers up to the next one.
    seen: Vec<(Seen<T>, usize)>,
    followers: Vec<Follower>,
}

impl<T> Default for Sights<T> {
    fn default() -> Self {
        Self {
            seen: Vec::new(),
            followers: Vec::new(),
        }
    }
}

impl<T: Send> Part for Sights<T> {
    fn held_bytes(&self) -> usize {
        size_of_val(self.seen.as_slice()) + size_of_val(self.followers.as_slice())
    }

    fn clear(&mut self) {
        self.seen.clear();
        self.followers.clear();
    }
}

/// How much a survey tells of small, ordinary batches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Telling {
    Whole,
    /// Only what [`Follower::after`] gives, and they are not examined.
    Abridged,
}

struct Survey<F>(F, Telling);

impl<T: Send, F: Fn(&Batch, &mut Scanner, &mut Inflater) -> Result<Option<T>> + Sync> Visitor
    for Survey<F>
{
    type Part = Sights<T>;

    #[inline(always)]
    fn visit(
        &self,
        entry: Entry,
        scanner: &mut Scanner,
        inflater: &mut Inflater,
        out: &mut Yield<Self::Part>,
    ) -> Result<ControlFlow<()>> {
        let mut marker = None;
        let mut detail = None;
        if let Some(batch) = entry.batch() {
            // A marker decides the fate of other records, so it is believed at no depth without its
            // CRC.
            if batch.header.is_control() && scanner.crc_matches(batch)? {
                marker = scanner.marker(batch)?;
            }
            detail = self.0(batch, scanner, inflater)?;
        }
        let before = out.part.followers.len();
        if let (Entry::Sound(batch), Telling::Abridged) = (&entry, self.1) {
            scanner.take_followers(batch, out.until, &mut out.part.followers);
        }
        out.part.seen.push((
            Seen {
                entry,
                marker,
                detail,
            },
            out.part.followers.len() - before,
        ));
        Ok(ControlFlow::Continue(()))
    }
}

impl LogFile<'_> {
    /// Reads from `start` on, and tells `each` what it finds, in the order of the file.
    pub fn survey(
        &self,
        start: Cursor,
        depth: Depth,
        each: impl FnMut(&mut Seen) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        self.survey_with(start, depth, Telling::Whole, |_, _, _| Ok(None), each)
    }

    /// `examine` looks into each batch, on any thread, for the detail.
    pub fn survey_with<T: Send>(
        &self,
        start: Cursor,
        depth: Depth,
        telling: Telling,
        examine: impl Fn(&Batch, &mut Scanner, &mut Inflater) -> Result<Option<T>> + Sync,
        mut each: impl FnMut(&mut Seen<T>) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        assert!(
            telling == Telling::Whole || depth == Depth::Checksums,
            "followers are known by their checksums"
        );
        parallel::scan(self, start, depth, &Survey(examine, telling), |part| {
            let mut followers = part.followers.iter();
            for (seen, count) in &mut part.seen {
                if each(seen)?.is_break() {
                    return Ok(ControlFlow::Break(()));
                }
                if *count == 0 {
                    continue;
                }
                let Some(mut batch) = seen.entry.batch().copied() else {
                    continue;
                };
                for follower in followers.by_ref().take(*count) {
                    batch = follower.after(&batch);
                    if each(&mut Seen {
                        entry: Entry::Sound(batch),
                        marker: None,
                        detail: None,
                    })?
                    .is_break()
                    {
                        return Ok(ControlFlow::Break(()));
                    }
                }
            }
            Ok(ControlFlow::Continue(()))
        })
    }
}
