//! The one batch scanner. It reports the bytes that it has to skip and the offsets that are
//! missing, and goes on at the next sound batch.

use std::time::Duration;

use super::file::{LogFile, Surroundings};
use super::skipped::{Cause, Skipped};
use crate::codec::InflateError;
use crate::error::{Error, Result};
use crate::format::batch::{HEADER_BYTES, Header};
use crate::format::control::Marker;
use crate::format::payload::Payload;
use crate::problem::{Kind, Problem};
use crate::rules::placement::{Misplacement, has_jumped};
use crate::store::Window;
use crate::types::{Offset, OffsetRange, Position};
use crate::wire::Malformed;

/// How long a running broker is given to finish a batch that looks damaged at the end of its log.
const LONGEST_APPEND: Duration = Duration::from_millis(20);

/// How much of each batch is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// A batch is believed if a plausible header follows it.
    Headers,
    Checksums,
}

/// All that a scanner knows between two entries. Equal cursors give equal scans.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    pub position: Position,
    /// Of the last batch that was in place.
    pub last_offset: Option<Offset>,
    /// Of the last batch, if that was misplaced.
    stray_offset: Option<Offset>,
    /// Whether the offsets between the last batch in place and the next one have been reported.
    is_accounted_for: bool,
}

impl Cursor {
    /// At a position, with nothing known of the batches before it.
    pub fn at(position: Position) -> Self {
        Self {
            position,
            ..Self::default()
        }
    }

    /// Just after an intact batch.
    pub fn after(batch: &Batch) -> Self {
        Self {
            position: batch.end(),
            last_offset: Some(batch.header.last_offset()),
            ..Self::default()
        }
    }
}

/// A batch's header, and where it lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Batch {
    pub position: Position,
    pub header: Header,
}

impl Batch {
    /// The position after its last byte.
    #[inline]
    pub fn end(&self) -> Position {
        self.position + self.header.size()
    }

    /// Whether all its offsets lie above this one.
    #[inline]
    pub fn starts_after(&self, log: &LogFile, offset: Offset) -> bool {
        self.header.base_offset > offset
            && log.first_offset(self).is_some_and(|first| first > offset)
    }

    /// A problem with this batch's content.
    pub fn problem(&self, log: &LogFile, kind: Kind) -> Problem {
        let mut offsets = self.header.offsets();
        offsets.first = log.first_offset(self).unwrap_or(offsets.first);
        Problem::new(kind, log.path())
            .at(self.position)
            .covering(offsets)
    }

    /// A problem with the one record at `offset`.
    pub fn record_problem(&self, log: &LogFile, offset: Offset, kind: Kind) -> Problem {
        Problem::new(kind, log.path())
            .at(self.position)
            .covering(OffsetRange {
                first: offset,
                last: offset,
            })
    }

    /// The problem that its records do not parse.
    pub fn undecodable(&self, log: &LogFile, cause: Malformed) -> Problem {
        self.problem(log, Kind::BatchUndecodable { cause })
    }

    /// Corruption is a problem of the file's. A batch that is only too large for us is a failure of
    /// ours.
    pub fn uninflatable(&self, log: &LogFile, error: InflateError) -> Result<Problem> {
        match error {
            InflateError::Corrupt(cause) => Ok(self.undecodable(log, cause)),
            InflateError::OutOfMemory(cause) => Err(Error::refused(
                log.path(),
                format!(
                    "The batch at byte {} was not inflated, because {cause}.",
                    self.position
                ),
            )),
            InflateError::TooLarge => Err(Error::Inflates {
                path: log.path().into(),
                position: self.position,
                limit_bytes: log.reading.inflate_limit_bytes,
            }),
        }
    }
}

/// What a scan meets next.
#[derive(Clone, Debug)]
pub enum Entry {
    Sound(Batch),
    /// Its content is sound and its offsets do not fit. The first of a run carries the damage.
    Misplaced(Batch, Option<Box<Skipped>>),
    Skipped(Box<Skipped>),
}

impl Entry {
    /// What to tell one who wants these offsets. The routine tail of a running or crashed broker is
    /// no news.
    #[inline]
    pub fn problem(&self, log: &LogFile, wanted: OffsetRange) -> Option<Problem> {
        let skipped = self
            .skipped()
            .filter(|skipped| skipped.may_touch(wanted) && !skipped.is_routine)?;
        Some(skipped.problem(log))
    }

    /// The batch, if its content is intact.
    #[inline]
    pub fn batch(&self) -> Option<&Batch> {
        match self {
            Self::Sound(batch) | Self::Misplaced(batch, _) => Some(batch),
            Self::Skipped(_) => None,
        }
    }

    /// The damage, if there is any.
    #[inline]
    pub fn skipped(&self) -> Option<&Skipped> {
        match self {
            Self::Sound(_) => None,
            Self::Misplaced(_, skipped) => skipped.as_deref(),
            Self::Skipped(skipped) => Some(skipped),
        }
    }
}

/// Goes through one `.log`, and finds its way again after damage.
pub struct Scanner<'w, 'f> {
    pub log: &'f LogFile<'f>,
    pub(super) window: &'w mut Window<'f>,
    pub(super) cursor: Cursor,
    depth: Depth,
    /// The header at the cursor, where looking ahead has read it.
    ahead: Option<Header>,
}

impl Scanner<'_, '_> {
    /// Where another scanner can go on.
    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    /// The whole of a batch.
    #[inline(always)]
    pub fn bytes(&mut self, batch: &Batch) -> Result<&[u8]> {
        self.window
            .get(batch.position, batch.header.size() as usize)
    }

    /// The header that the bytes here would be. `None` if too few are left.
    #[inline(always)]
    pub(super) fn header_at(&mut self, at: Position) -> Result<Option<Header>> {
        Ok(Header::parse(self.window.get(at, HEADER_BYTES)?))
    }

    /// The batch at `at` as Kafka's reader frames it, whatever its CRC.
    #[inline(always)]
    pub fn framed_at(&mut self, position: Position) -> Result<Option<Batch>> {
        let header = self
            .header_at(position)?
            .filter(|header| self.log.frames(position, header));
        Ok(header.map(|header| Batch { position, header }))
    }

    /// Reads the batch, and holds it against its stored CRC.
    #[inline(always)]
    pub fn crc_matches(&mut self, batch: &Batch) -> Result<bool> {
        self.log
            .crc_matches(self.window, batch.position, batch.end(), &batch.header)
    }

    /// The batch here, if there is one whose CRC holds.
    #[inline(always)]
    pub fn sound_at(&mut self, position: Position) -> Result<Option<Batch>> {
        let Some(batch) = self.framed_at(position)? else {
            return Ok(None);
        };
        let is_sound = batch.header.has_known_magic()
            && batch.header.impossibility().is_none()
            && self.crc_matches(&batch)?;
        Ok(if is_sound { Some(batch) } else { None })
    }

    /// The batch at the cursor, if its header and the next one agree.
    fn believable(&mut self) -> Result<Option<Batch>> {
        let position = self.cursor.position;
        let header = if self.ahead.is_some() {
            self.ahead.take()
        } else {
            self.header_at(position)?
        };
        let Some(header) =
            header.filter(|header| header.is_plausible() && self.log.frames(position, header))
        else {
            return Ok(None);
        };
        let batch = Batch { position, header };
        let next = if !self.window.is_worth_skipping(header.size()) {
            self.header_at(batch.end())?
        } else {
            self.log.peek_header(batch.end())?
        };
        self.ahead = next.filter(Header::is_plausible);
        // The last batch is checked in full: it is the one that a crash tears.
        Ok(self.ahead.map(|_| batch))
    }

    /// The next batch or the next damage. `None` at the end of the file.
    #[inline(always)]
    pub fn next_entry(&mut self) -> Result<Option<Entry>> {
        let position = self.cursor.position;
        if position >= self.log.end() {
            return Ok(self.gap_at_end());
        }
        let believed = if self.depth == Depth::Headers {
            self.believable()?
        } else {
            None
        };
        let Some(batch) = (if believed.is_some() {
            believed
        } else {
            self.sound_at(position)?
        }) else {
            return self.skip_damage();
        };
        let follows_on = self
            .cursor
            .last_offset
            .is_some_and(|last| batch.header.base_offset - last == 1);
        if follows_on && self.log.misplacement(&batch.header, None).is_none() {
            self.cursor = Cursor::after(&batch);
            return Ok(Some(Entry::Sound(batch)));
        }
        self.place(batch).map(Some)
    }

    #[cold]
    fn skip_damage(&mut self) -> Result<Option<Entry>> {
        let start = self.cursor.position;
        let resume = self.find_resumption(start)?;
        let skipped = self.describe(start, resume)?;
        // A running broker may have filled preallocated zeros in the meantime, so this look comes
        // last.
        if resume.is_none() && !skipped.is_routine && self.log.is_being_written() {
            std::thread::sleep(LONGEST_APPEND);
        }
        self.window.forget();
        if let Some(batch) = self.sound_at(start)? {
            return self.place(batch).map(Some);
        }
        self.cursor.position = skipped.end;
        self.cursor.is_accounted_for = true;
        Ok(Some(Entry::Skipped(skipped.into())))
    }

    /// The offset that the next batch should have, were there no gaps.
    pub(super) fn expected_offset(&self) -> Option<Offset> {
        match self.cursor.last_offset {
            Some(last) => Some(last + 1),
            None if self.cursor.position == Position::START => self.log.bounds.base,
            None => None,
        }
    }

    fn plausible_at(&mut self, position: Position) -> Result<Option<Batch>> {
        Ok(self
            .framed_at(position)?
            .filter(|batch| batch.header.is_plausible()))
    }

    fn misplacement(&mut self, batch: &Batch) -> Result<Option<Misplacement>> {
        let header = &batch.header;
        if let Some(misplacement) = self.log.misplacement(header, self.cursor.last_offset) {
            return Ok(Some(misplacement));
        }
        let Some(expected) = self
            .expected_offset()
            .filter(|expected| header.base_offset > *expected)
        else {
            return Ok(None);
        };
        let Some(next) = self
            .plausible_at(batch.end())?
            .filter(|next| next.header.base_offset <= header.last_offset())
        else {
            return Ok(None);
        };
        let third = self.plausible_at(next.end())?.map(|third| third.header);
        if !has_jumped(expected, header, &next.header, third.as_ref()) {
            return Ok(None);
        }
        Ok(Some(Misplacement::Ahead {
            next: next.header.base_offset,
        }))
    }

    /// The partition to ask about a gap at the cursor, unless the gap has been reported.
    fn judge_of_gaps(&self) -> Option<(&dyn Surroundings, usize)> {
        if !self.log.minds_gaps || self.cursor.is_accounted_for {
            return None;
        }
        self.log.segment
    }

    fn gap(&mut self, cause: Cause, offsets: OffsetRange) -> Option<Entry> {
        self.cursor.is_accounted_for = true;
        Some(Entry::Skipped(
            Skipped::gap(cause, self.cursor.position, offsets).into(),
        ))
    }

    #[cold]
    fn gap_before(&mut self, batch: &Batch) -> Option<Entry> {
        let (partition, number) = self.judge_of_gaps()?;
        let is_first = (number, batch.position) == (0, Position::START);
        if is_first && let Some(head) = partition.missing_head() {
            return self.gap(Cause::Missing, head);
        }
        // Only inflating a legacy wrapper would tell where it starts, which is too dear for each
        // one.
        if batch.header.is_wrapper() {
            return None;
        }
        let expected = self.expected_offset()?;
        let offsets = OffsetRange::until(
            expected.max(partition.log_start()),
            batch.header.base_offset,
        )?;
        self.gap(
            partition.cause_of_gap(offsets, self.log, number, batch.position)?,
            offsets,
        )
    }

    #[cold]
    fn gap_at_end(&mut self) -> Option<Entry> {
        let ((partition, number), end) = (self.judge_of_gaps()?, self.expected_offset()?);
        let first = end.max(partition.log_start());
        let Some(next_base) = partition.base_of(number + 1) else {
            let offsets = OffsetRange::until(first, partition.witnesses().reached_beyond(end)?)?;
            return self.gap(Cause::EndMissing, offsets);
        };
        let offsets = OffsetRange::until(first, next_base)?;
        self.gap(
            partition.cause_of_gap(offsets, self.log, number, self.log.end())?,
            offsets,
        )
    }

    /// Judges a batch that does not simply follow on from the last.
    fn place(&mut self, batch: Batch) -> Result<Entry> {
        let Some(misplacement) = self.misplacement(&batch)? else {
            if let Some(gap) = self.gap_before(&batch) {
                // The batch is read again, as the next entry.
                self.ahead = None;
                return Ok(gap);
            }
            self.cursor = Cursor::after(&batch);
            return Ok(Entry::Sound(batch));
        };
        let continues_run = self
            .cursor
            .stray_offset
            .is_some_and(|stray| batch.header.base_offset > stray);
        let skipped = if continues_run {
            None
        } else {
            Some(self.describe_run(batch, misplacement)?.into())
        };
        let stray_offset = Some(batch.header.last_offset());
        self.cursor = Cursor {
            position: batch.end(),
            stray_offset,
            is_accounted_for: true,
            ..self.cursor
        };
        Ok(Entry::Misplaced(batch, skipped))
    }

    fn describe_run(&mut self, first: Batch, misplacement: Misplacement) -> Result<Skipped> {
        let mut last = first;
        let resume = loop {
            match self.plausible_at(last.end())? {
                Some(next)
                    if self
                        .log
                        .misplacement(&next.header, self.cursor.last_offset)
                        .is_none() =>
                {
                    break Some(next);
                }
                Some(next) if next.header.base_offset > last.header.last_offset() => last = next,
                _ => break None,
            }
        };
        let mut skipped = self.bracket(
            Cause::Misplaced(misplacement, first.header.offsets()),
            last.end(),
            resume,
        );
        if skipped.last_offset.is_none() && resume.is_none() {
            skipped.last_offset = skipped
                .first_offset
                .map(|offset| offset + (last.header.last_offset() - first.header.base_offset));
        }
        Ok(skipped)
    }

    /// The marker in a control batch. `None` if it is empty, of another type, or unreadable.
    pub fn marker(&mut self, batch: &Batch) -> Result<Option<Marker>> {
        let mut inflater = self.log.reading.small_inflater();
        let Ok(payload) = Payload::open(&batch.header, self.bytes(batch)?, &mut inflater) else {
            return Ok(None);
        };
        Ok(payload
            .records()
            .next()
            .and_then(|record| Marker::of(&record.ok()?).ok()?))
    }
}

impl LogFile<'_> {
    /// Lends `reader` a scanner. Its result comes back only if the file did not change meanwhile.
    #[inline]
    pub fn scan<T>(
        &self,
        cursor: Cursor,
        depth: Depth,
        reader: impl FnOnce(&mut Scanner) -> Result<T>,
    ) -> Result<T> {
        self.source.read(|window| {
            reader(&mut Scanner {
                log: self,
                window,
                cursor,
                depth,
                ahead: None,
            })
        })
    }

    /// A batch's first offset and its number of records. A legacy wrapper must be inflated for
    /// them, and may not tell.
    #[inline]
    pub fn first_offset_and_count(&self, batch: &Batch) -> Option<(Offset, i32)> {
        if !batch.header.is_wrapper() {
            return Some((batch.header.base_offset, batch.header.count));
        }
        let bytes = self
            .source
            .copy(batch.position, batch.header.size() as usize)
            .ok()?;
        let mut inflater = self.reading.inflater();
        let payload = Payload::open(&batch.header, &bytes, &mut inflater).ok()?;
        let mut records = payload.records();
        Some((records.next()?.ok()?.offset, 1 + records.count() as i32))
    }

    /// A batch's first offset. A legacy wrapper must be decompressed to tell it.
    pub fn first_offset(&self, batch: &Batch) -> Option<Offset> {
        self.first_offset_and_count(batch).map(|(first, _)| first)
    }

    /// The first offset of the first intact batch.
    pub fn first_sound_offset(&self) -> Result<Option<Offset>> {
        self.scan(Cursor::default(), Depth::Checksums, |scanner| {
            while let Some(entry) = scanner.next_entry()? {
                if let Entry::Sound(batch) = entry {
                    return Ok(self.first_offset(&batch).or(Some(batch.header.base_offset)));
                }
            }
            Ok(None)
        })
    }

    /// Whether anything in it looks like Kafka's: for files that have no broker's name.
    pub fn looks_like_kafka(&self) -> Result<bool> {
        let starts_well = self
            .peek_header(Position::START)?
            .is_some_and(|header| header.is_plausible() && !header.is_legacy());
        self.scan(Cursor::default(), Depth::Checksums, |scanner| {
            Ok(starts_well
                || self.end() == Position::START
                || scanner.sound_at(Position::START)?.is_some()
                || scanner.find_resumption(Position::START)?.is_some())
        })
    }
}
