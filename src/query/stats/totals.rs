//! What a segment holds, in sums that add up to a partition's and a topic's.

use std::ops::ControlFlow;

use super::traffic::Traffic;
use crate::codec::{Codec, Inflater};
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

    fn of(
        batch: &Batch,
        scanner: &mut Scanner,
        inflater: &mut Inflater,
    ) -> Result<Result<Self, Box<Result<Problem>>>> {
        let (log, header) = (scanner.log, &batch.header);
        let contents = Payload::open(header, scanner.bytes(batch)?, inflater).and_then(|payload| {
            let plain_bytes =
                (payload.bytes().len() + if header.is_legacy() { 0 } else { HEADER_BYTES }) as u64;
            let mut contents = Self {
                plain_bytes,
                ..Self::default()
            };
            for record in payload.records().filter(|_| !header.is_control()) {
                let record = record?;
                let bytes = (record.key.unwrap_or_default().len()
                    + record.value.unwrap_or_default().len()) as u64;
                let tombstones = record.value.is_none().into();
                contents.add(&Self {
                    records: 1,
                    plain_bytes: 0,
                    record_bytes: bytes,
                    largest_record_bytes: bytes,
                    tombstones,
                    has_keys: record.key.is_some(),
                });
            }
            Ok(contents)
        });
        Ok(contents.map_err(|error| batch.uninflatable(log, error).into()))
    }
}

impl Totals {
    pub fn magics(&self) -> impl Iterator<Item = usize> {
        (0..self.magics.len()).filter(|magic| self.magics[*magic])
    }

    pub fn codecs(&self) -> impl Iterator<Item = &'static str> {
        Codec::ALL
            .into_iter()
            .filter(|codec| self.codecs[*codec as usize])
            .map(Codec::name)
    }

    pub fn add(&mut self, other: &Self) {
        self.segments += other.segments;
        self.bytes += other.bytes;
        self.batches += other.batches;
        self.records = self.records.saturating_add(other.records);
        self.records_are_estimated |= other.records_are_estimated;
        self.has_transactions |= other.has_transactions;
        self.is_corrupt |= other.is_corrupt;
        self.offsets = OffsetRange::hull(self.offsets, other.offsets);
        [other.oldest, other.newest]
            .into_iter()
            .flatten()
            .for_each(|stamp| self.stamp(stamp));
        self.magics
            .iter_mut()
            .zip(other.magics)
            .chain(self.codecs.iter_mut().zip(other.codecs))
            .for_each(|(ours, theirs)| *ours |= theirs);
        other
            .contents
            .inspect(|contents| self.contents.get_or_insert_default().add(contents));
    }

    #[inline]
    fn stamp(&mut self, stamp: Stamp) {
        if stamp.time.0 >= 0 {
            self.oldest = self
                .oldest
                .filter(|oldest| oldest.time <= stamp.time)
                .or(Some(stamp));
            self.newest = self
                .newest
                .filter(|newest| newest.time >= stamp.time)
                .or(Some(stamp));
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
            contents: deep.then(Contents::default),
            ..Self::default()
        };
        let examine = |batch: &Batch, scanner: &mut Scanner, inflater: &mut Inflater| {
            deep.then(|| Contents::of(batch, scanner, inflater))
                .transpose()
        };
        log.survey_with(
            Cursor::default(),
            if deep {
                Depth::Checksums
            } else {
                Depth::Headers
            },
            Telling::Whole,
            examine,
            |seen| {
                problems.extend(seen.entry.problem(log, OffsetRange::ALL).map(Ok));
                let contents = seen
                    .detail
                    .take()
                    .and_then(|contents| contents.map_err(|met| problems.push(*met)).ok());
                contents.inspect(|contents| totals.contents.get_or_insert_default().add(contents));
                if let Some(batch) = seen.entry.batch() {
                    totals.batch(
                        &batch.header,
                        base,
                        contents.map(|contents| contents.records),
                    );
                    traffic.batch(&batch.header);
                }
                totals.is_corrupt |= seen
                    .entry
                    .skipped()
                    .is_some_and(|skipped| skipped.bytes() > 0 && !skipped.is_tail());
                Ok(ControlFlow::Continue(()))
            },
        )?;
        Ok(totals)
    }
}
