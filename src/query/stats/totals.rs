//! What a segment holds, in sums that add up to a partition's and a topic's.

use std::ops::ControlFlow;

use super::traffic::Traffic;
use crate::codec::{Codec, InflateError, Inflater};
use crate::error::Result;
use crate::format::batch::{HEADER_BYTES, Header, TimestampType};
use crate::format::payload::Payload;
use crate::log::file::LogFile;
use crate::log::scan::{Batch, Cursor, Depth, Scanner};
use crate::log::survey::Telling;
use crate::problem::Problem;
use crate::types::{Offset, OffsetRange, ProducerId, Timestamp};

/// A time, and the batch that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    pub time: Timestamp,
    pub offset: Offset,
    pub producer: ProducerId,
}

/// What only the records themselves tell.
#[derive(Clone, Copy, Debug, Default)]
pub struct Contents {
    pub records: u64,
    /// What the batches would take uncompressed.
    pub plain_bytes: u64,
    /// Of keys and values.
    pub record_bytes: u64,
    pub largest_record_bytes: u64,
    pub tombstones: u64,
    pub has_keys: bool,
}

/// The sums of one segment, or of several.
#[derive(Clone, Debug, Default)]
pub struct Totals {
    pub segments: usize,
    pub bytes: u64,
    /// Without control batches, like `records`.
    pub batches: u64,
    pub records: u64,
    /// Whether legacy wrappers were counted by their offsets, which compaction makes too many.
    pub records_are_estimated: bool,
    pub offsets: Option<OffsetRange>,
    pub oldest: Option<Stamp>,
    pub newest: Option<Stamp>,
    pub has_transactions: bool,
    pub is_corrupt: bool,
    magics: [bool; 3],
    codecs: [bool; Codec::ALL.len()],
    pub contents: Option<Contents>,
}

impl Contents {
    fn add(&mut self, other: &Self) {
        self.records += other.records;
        self.plain_bytes += other.plain_bytes;
        self.record_bytes += other.record_bytes;
        self.largest_record_bytes = self.largest_record_bytes.max(other.largest_record_bytes);
        self.tombstones += other.tombstones;
        self.has_keys |= other.has_keys;
    }

    /// The inner error is a batch whose records cannot be read.
    fn of(
        batch: &Batch,
        scanner: &mut Scanner,
        inflater: &mut Inflater,
    ) -> Result<Result<Self, Box<Result<Problem>>>> {
        let log = scanner.log;
        let contents = Self::count(&batch.header, scanner.bytes(batch)?, inflater);
        Ok(contents.map_err(|error| batch.uninflatable(log, error).into()))
    }

    fn count(header: &Header, bytes: &[u8], inflater: &mut Inflater) -> Result<Self, InflateError> {
        let payload = Payload::open(header, bytes, inflater)?;
        let mut contents = Self {
            plain_bytes: payload.bytes().len() as u64,
            ..Self::default()
        };
        if !header.is_legacy() {
            contents.plain_bytes += HEADER_BYTES as u64;
        }
        if header.is_control() {
            return Ok(contents);
        }
        for record in payload.records() {
            let record = record?;
            let key_bytes = record.key.unwrap_or_default().len();
            let bytes = (key_bytes + record.value.unwrap_or_default().len()) as u64;
            contents.records += 1;
            contents.record_bytes += bytes;
            contents.largest_record_bytes = bytes.max(contents.largest_record_bytes);
            contents.tombstones += u64::from(record.value.is_none());
            contents.has_keys |= record.key.is_some();
        }
        Ok(contents)
    }
}

impl Totals {
    /// The record formats that occur.
    pub fn magics(&self) -> impl Iterator<Item = usize> {
        (0..self.magics.len()).filter(|magic| self.magics[*magic])
    }

    /// The names of the codecs that occur.
    pub fn codecs(&self) -> impl Iterator<Item = &'static str> {
        Codec::ALL
            .into_iter()
            .filter(|codec| self.codecs[*codec as usize])
            .map(Codec::name)
    }

    /// Adds the sums of other segments.
    pub fn add(&mut self, other: &Self) {
        self.segments += other.segments;
        self.bytes += other.bytes;
        self.batches += other.batches;
        self.records = self.records.saturating_add(other.records);
        self.records_are_estimated |= other.records_are_estimated;
        self.has_transactions |= other.has_transactions;
        self.is_corrupt |= other.is_corrupt;
        self.offsets = OffsetRange::hull(self.offsets, other.offsets);
        for stamp in [other.oldest, other.newest].into_iter().flatten() {
            self.stamp(stamp);
        }
        for (ours, theirs) in self.magics.iter_mut().zip(other.magics) {
            *ours |= theirs;
        }
        for (ours, theirs) in self.codecs.iter_mut().zip(other.codecs) {
            *ours |= theirs;
        }
        if let Some(contents) = &other.contents {
            self.contents.get_or_insert_default().add(contents);
        }
    }

    #[inline]
    fn stamp(&mut self, stamp: Stamp) {
        if stamp.time.0 < 0 {
            return;
        }
        if self.oldest.is_none_or(|oldest| stamp.time < oldest.time) {
            self.oldest = Some(stamp);
        }
        if self.newest.is_none_or(|newest| stamp.time > newest.time) {
            self.newest = Some(stamp);
        }
    }

    #[inline]
    fn batch(&mut self, header: &Header, base: Offset, counted: Option<u64>) {
        let expected = self.offsets.map_or(base, |offsets| offsets.last + 1);
        let first = if header.is_wrapper() {
            expected.min(header.base_offset)
        } else {
            header.base_offset
        };
        self.offsets =
            OffsetRange::hull(self.offsets, OffsetRange::new(first, header.last_offset()));
        let stamp = Stamp {
            time: header.max_timestamp,
            offset: header.base_offset,
            producer: header.producer_id,
        };
        self.stamp(stamp);
        if header.timestamp_type() == TimestampType::CreateTime && header.delete_horizon().is_none()
        {
            self.stamp(Stamp {
                time: header.base_timestamp.min(header.max_timestamp),
                ..stamp
            });
        }
        self.has_transactions |= header.is_transactional();
        self.magics[header.magic as usize] = true;
        if !header.is_control() {
            self.codecs[header.codec().unwrap_or_default() as usize] = true;
            self.batches += 1;
            self.records_are_estimated |= header.is_wrapper() && counted.is_none();
            let stated = if header.is_wrapper() {
                header.next_offset() - first
            } else {
                header.count.into()
            };
            self.records = self
                .records
                .saturating_add(counted.unwrap_or(stated.unsigned_abs()));
        }
    }

    pub(super) fn of(
        log: &LogFile,
        base: Offset,
        deep: bool,
        traffic: &mut Traffic,
        problems: &mut Vec<Result<Problem>>,
    ) -> Result<Self> {
        let mut totals = Self {
            segments: 1,
            bytes: log.end().0,
            ..Self::default()
        };
        let mut depth = Depth::Headers;
        if deep {
            depth = Depth::Checksums;
            totals.contents = Some(Contents::default());
        }
        let examine = |batch: &Batch, scanner: &mut Scanner, inflater: &mut Inflater| {
            if !deep {
                return Ok(None);
            }
            Contents::of(batch, scanner, inflater).map(Some)
        };
        log.survey_with(Cursor::default(), depth, Telling::Whole, examine, |seen| {
            problems.extend(seen.entry.problem(log, OffsetRange::ALL).map(Ok));
            let mut counted = None;
            match seen.detail.take() {
                Some(Ok(contents)) => {
                    totals.contents.get_or_insert_default().add(&contents);
                    counted = Some(contents.records);
                }
                Some(Err(met)) => problems.push(*met),
                None => {}
            }
            if let Some(batch) = seen.entry.batch() {
                totals.batch(&batch.header, base, counted);
                traffic.batch(&batch.header);
            }
            if let Some(skipped) = seen.entry.skipped() {
                totals.is_corrupt |= skipped.bytes() > 0 && !skipped.is_tail();
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(totals)
    }
}
