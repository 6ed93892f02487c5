//! The one batch scanner. It goes on after damage, at the next sound batch.

use super::damage::{Cause, Damage};
use super::file::LogFile;
use crate::codec::InflateError;
use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::format::batch::{HEADER_BYTES, Header};
use crate::format::control::Marker;
use crate::format::payload::Payload;
use crate::rules::placement::{Misplacement, has_jumped};
use crate::source::Window;
use crate::types::{Offset, Position};
use crate::wire::Malformed;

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
}

impl Cursor {
    pub fn at(position: Position) -> Self {
        Self { position, ..Self::default() }
    }

    pub(super) fn after(batch: &Batch) -> Self {
        Self { position: batch.end(), last_offset: Some(batch.header.last_offset()), stray_offset: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Batch {
    pub position: Position,
    pub header: Header,
}

impl Batch {
    #[inline]
    pub fn end(&self) -> Position {
        self.position + self.header.size()
    }

    #[inline]
    pub fn starts_after(&self, log: &LogFile, offset: Offset) -> bool {
        self.header.base_offset > offset && log.first_offset(self).is_some_and(|first| first > offset)
    }

    /// A finding about this batch's content.
    pub fn finding(&self, log: &LogFile, code: Code, message: String) -> Finding {
        let mut offsets = self.header.offsets();
        offsets.first = log.first_offset(self).unwrap_or(offsets.first);
        Finding::new(code, log.path(), message).at(self.position).covering(offsets)
    }

    pub fn undecodable(&self, log: &LogFile, cause: Malformed) -> Finding {
        self.finding(log, Code::BatchUndecodable, format!("the batch's records cannot be read: {cause}"))
    }

    /// Corruption is a finding. A batch that is only too large for us is a failure.
    pub fn uninflatable(&self, log: &LogFile, error: InflateError) -> Result<Finding> {
        match error {
            InflateError::Corrupt(cause) => Ok(self.undecodable(log, cause)),
            InflateError::TooLarge => Err(Error::Inflates {
                path: log.path().into(),
                position: self.position,
                limit_bytes: log.reading.inflate_limit_bytes,
            }),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Entry {
    Sound(Batch),
    /// Its content is sound and its offsets do not fit. The first of a run carries the damage.
    Misplaced(Batch, Option<Box<Damage>>),
    Damaged(Box<Damage>),
}

impl Entry {
    #[inline]
    pub fn batch(&self) -> Option<&Batch> {
        match self {
            Self::Sound(batch) | Self::Misplaced(batch, _) => Some(batch),
            Self::Damaged(_) => None,
        }
    }

    #[inline]
    pub fn damage(&self) -> Option<&Damage> {
        match self {
            Self::Sound(_) => None,
            Self::Misplaced(_, damage) => damage.as_deref(),
            Self::Damaged(damage) => Some(damage),
        }
    }
}

/// From this size on, reading only the next header by a system call beats touching its page.
const SPARSE_BATCH_BYTES: u64 = 8192;

pub struct Scanner<'f> {
    pub log: &'f LogFile,
    pub(super) window: Window<'f>,
    pub(super) cursor: Cursor,
    depth: Depth,
    /// The header at the cursor, where looking ahead has read it.
    ahead: Option<Header>,
}

impl<'f> Scanner<'f> {
    pub fn new(log: &'f LogFile, cursor: Cursor, depth: Depth) -> Self {
        Self { log, window: Window::new(&log.source), cursor, depth, ahead: None }
    }

    /// Where another scanner can go on.
    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    /// The whole of a batch.
    #[inline(always)]
    pub fn bytes(&mut self, batch: &Batch) -> Result<&[u8]> {
        self.window.get(batch.position, batch.header.size() as usize)
    }

    #[inline(always)]
    pub(super) fn header_at(&mut self, at: Position) -> Result<Option<Header>> {
        Ok(Header::parse(self.window.get(at, HEADER_BYTES)?))
    }

    /// The batch at `at` as Kafka's reader frames it, whatever its CRC.
    #[inline(always)]
    pub fn framed_at(&mut self, position: Position) -> Result<Option<Batch>> {
        let header = self.header_at(position)?.filter(|header| self.log.frames(position, header));
        Ok(header.map(|header| Batch { position, header }))
    }

    #[inline(always)]
    pub fn crc_matches(&mut self, batch: &Batch) -> Result<bool> {
        self.log.crc_matches(&mut self.window, batch.position, batch.end(), &batch.header)
    }

    #[inline(always)]
    pub fn sound_at(&mut self, position: Position) -> Result<Option<Batch>> {
        let Some(batch) = self.framed_at(position)? else { return Ok(None) };
        let is_sound = batch.header.has_known_magic() && batch.header.defect().is_none() && self.crc_matches(&batch)?;
        Ok(is_sound.then_some(batch))
    }

    /// The batch at the cursor, if its header and the next one agree.
    fn believable(&mut self) -> Result<Option<Batch>> {
        let position = self.cursor.position;
        let header = if self.ahead.is_some() { self.ahead.take() } else { self.header_at(position)? };
        let Some(header) = header.filter(|header| header.is_plausible() && self.log.frames(position, header)) else {
            return Ok(None);
        };
        let batch = Batch { position, header };
        let next = if header.size() < SPARSE_BATCH_BYTES {
            self.header_at(batch.end())?
        } else {
            self.log.peek_header(batch.end())?
        };
        self.ahead = next.filter(Header::is_plausible);
        // The last batch is checked in full: it is the one that a crash tears.
        Ok(self.ahead.map(|_| batch))
    }

    #[inline(always)]
    pub fn next_entry(&mut self) -> Result<Option<Entry>> {
        let position = self.cursor.position;
        if position >= self.log.end() {
            return Ok(None);
        }
        let believed = if self.depth == Depth::Headers { self.believable()? } else { None };
        let Some(batch) = (if believed.is_some() { believed } else { self.sound_at(position)? }) else {
            return self.skip_damage();
        };
        let follows_on = self.cursor.last_offset.is_some_and(|last| batch.header.base_offset - last == 1);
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
        // A running broker may have filled preallocated zeros in the meantime.
        self.window.forget();
        if let Some(batch) = self.sound_at(start)? {
            return self.place(batch).map(Some);
        }
        let damage = self.describe(start, resume)?;
        self.log.source.confirm()?;
        self.cursor.position = damage.end;
        Ok(Some(Entry::Damaged(damage.into())))
    }

    /// The offset that the next batch should have, were there no gaps.
    pub(super) fn expected_offset(&self) -> Option<Offset> {
        let at_start = self.log.bounds.base.filter(|_| self.cursor.position == Position::START);
        self.cursor.last_offset.map(|last| last + 1).or(at_start)
    }

    fn plausible_at(&mut self, position: Position) -> Result<Option<Batch>> {
        Ok(self.framed_at(position)?.filter(|batch| batch.header.is_plausible()))
    }

    fn misplacement(&mut self, batch: &Batch) -> Result<Option<Misplacement>> {
        let header = &batch.header;
        if let Some(misplacement) = self.log.misplacement(header, self.cursor.last_offset) {
            return Ok(Some(misplacement));
        }
        let Some(expected) = self.expected_offset().filter(|expected| header.base_offset > *expected) else {
            return Ok(None);
        };
        let Some(next) = self.plausible_at(batch.end())?.filter(|next| next.header.base_offset <= header.last_offset())
        else {
            return Ok(None);
        };
        let third = self.plausible_at(next.end())?.map(|third| third.header);
        let jumped = has_jumped(expected, header, &next.header, third.as_ref());
        Ok(jumped.then_some(Misplacement::Ahead { next: next.header.base_offset }))
    }

    /// Judges a batch that does not simply follow on from the last.
    fn place(&mut self, batch: Batch) -> Result<Entry> {
        let Some(misplacement) = self.misplacement(&batch)? else {
            self.cursor = Cursor::after(&batch);
            return Ok(Entry::Sound(batch));
        };
        let continues_run = self.cursor.stray_offset.is_some_and(|stray| batch.header.base_offset > stray);
        let damage = if continues_run { None } else { Some(self.describe_run(batch, misplacement)?.into()) };
        self.cursor = Cursor { position: batch.end(), stray_offset: Some(batch.header.last_offset()), ..self.cursor };
        Ok(Entry::Misplaced(batch, damage))
    }

    fn describe_run(&mut self, first: Batch, misplacement: Misplacement) -> Result<Damage> {
        let mut last = first;
        let resume = loop {
            match self.plausible_at(last.end())? {
                Some(next) if self.log.misplacement(&next.header, self.cursor.last_offset).is_none() => {
                    break Some(next);
                }
                Some(next) if next.header.base_offset > last.header.last_offset() => last = next,
                _ => break None,
            }
        };
        let mut damage = self.bracket(Cause::Misplaced(misplacement, first.header.offsets()), last.end(), resume);
        if damage.last_offset.is_none() && resume.is_none() {
            damage.last_offset =
                damage.first_offset.map(|offset| offset + (last.header.last_offset() - first.header.base_offset));
        }
        Ok(damage)
    }

    /// The marker in a control batch. `None` if it is empty, of another type, or unreadable.
    pub fn marker(&mut self, batch: &Batch) -> Result<Option<Marker>> {
        let mut inflater = self.log.reading.small_inflater();
        let Ok(payload) = Payload::open(&batch.header, self.bytes(batch)?, &mut inflater) else { return Ok(None) };
        Ok(payload.records().next().and_then(|record| Marker::of(&record.ok()?).ok()?))
    }
}

impl LogFile {
    /// A batch's first offset and its number of records. A legacy wrapper must be inflated for
    /// them, and may not tell.
    #[inline]
    pub fn first_offset_and_count(&self, batch: &Batch) -> Option<(Offset, i32)> {
        if !batch.header.is_wrapper() {
            return Some((batch.header.base_offset, batch.header.count));
        }
        let (mut window, mut inflater) = (Window::new(&self.source), self.reading.inflater());
        let bytes = window.get(batch.position, batch.header.size() as usize).ok()?;
        let payload = Payload::open(&batch.header, bytes, &mut inflater).ok()?;
        let mut records = payload.records();
        Some((records.next()?.ok()?.offset, 1 + records.count() as i32))
    }

    pub fn first_offset(&self, batch: &Batch) -> Option<Offset> {
        self.first_offset_and_count(batch).map(|(first, _)| first)
    }

    pub fn first_sound_offset(&self) -> Result<Option<Offset>> {
        let mut scanner = Scanner::new(self, Cursor::default(), Depth::Checksums);
        while let Some(entry) = scanner.next_entry()? {
            if let Entry::Sound(batch) = entry {
                return Ok(self.first_offset(&batch).or(Some(batch.header.base_offset)));
            }
        }
        Ok(None)
    }

    /// Whether anything in it looks like Kafka's: for files that have no broker's name.
    pub fn looks_like_kafka(&self) -> Result<bool> {
        let starts_well =
            self.peek_header(Position::START)?.is_some_and(|header| header.is_plausible() && !header.is_legacy());
        let mut scanner = Scanner::new(self, Cursor::default(), Depth::Checksums);
        Ok(starts_well
            || self.end() == Position::START
            || scanner.sound_at(Position::START)?.is_some()
            || scanner.find_resumption(Position::START)?.is_some())
    }
}
