//! The newest record of each key in a compacted log, as hashes.
//!
//! Each replica is cleaned by itself, so their batches differ. What they must agree on is the
//! newest record of each key.

use std::collections::HashMap;
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash32;

use super::records::record_hash;
use crate::codec::Inflater;
use crate::error::Result;
use crate::format::payload::Payload;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::log::scan::{Batch, Cursor, Depth, Entry, Scanner};
use crate::log::survey::{Seen, Telling};
use crate::types::{Offset, OffsetRange, ProducerId};

/// Of a partition with more keys, a share is kept that the hashes pick: half, a quarter and so on.
pub const MOST_KEYS: usize = 1 << 20;

/// What a key's newest record says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyState {
    Value,
    Tombstone,
    /// Damage may have taken the marker of its transaction, so it may have been aborted.
    InDoubt,
}

/// The newest record of one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Row", into = "Row")]
pub struct Newest {
    pub key_hash: u64,
    pub offset: Offset,
    pub record_hash: u32,
    pub state: KeyState,
}

type Row = (u64, Offset, u32, KeyState);

impl From<Row> for Newest {
    fn from((key_hash, offset, record_hash, state): Row) -> Self {
        Self {
            key_hash,
            offset,
            record_hash,
            state,
        }
    }
}

impl From<Newest> for Row {
    fn from(it: Newest) -> Self {
        (it.key_hash, it.offset, it.record_hash, it.state)
    }
}

/// The keys of one copy. Aborted records do not count, since the cleaner drops them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Keys {
    /// In the order of the keys' hashes.
    pub newest: Vec<Newest>,
    /// Only the keys whose hashes end in this many zero bits were kept.
    pub sample_bits: u32,
    /// The log's start when the keys were read.
    pub start: Offset,
    /// The first offset of the oldest open transaction, or else the log's end.
    pub stable_end: Offset,
    /// From here on no record has been removed.
    pub cleaned_until: Offset,
    /// The batches that are there with fewer records than offsets, rising.
    pub thinned: Vec<OffsetRange>,
    /// The offsets between each segment's last batch and the next segment's base, rising. That is
    /// where a segment that is gone or cut short leaves its gap.
    pub between_segments: Vec<OffsetRange>,
    /// The batches whose records cannot be parsed, rising.
    pub unreadable: Vec<OffsetRange>,
}

impl Keys {
    /// Parses every record of a log.
    pub fn read(partition: &Partition, reading: &Reading) -> Result<Self> {
        let mut collector = Collector::default();
        collector.keys.start = partition.log_start();
        collector.end = partition.log_start();
        for number in partition.selected() {
            if let Some(gap) = OffsetRange::until(collector.end, partition.segments[number].base) {
                add_range(&mut collector.keys.between_segments, gap);
            }
            let log = partition.open_bare(number, reading)?;
            log.survey_with(
                Cursor::default(),
                Depth::Checksums,
                Telling::Whole,
                records_of,
                |seen| {
                    collector.see(seen);
                    Ok(ControlFlow::Continue(()))
                },
            )?;
        }
        Ok(collector.finish())
    }

    /// The newest record of a key.
    pub fn get(&self, key_hash: u64) -> Option<&Newest> {
        let place = self
            .newest
            .binary_search_by_key(&key_hash, |it| it.key_hash);
        self.newest.get(place.ok()?)
    }

    /// Whether this key would have been kept, had the log held it.
    pub fn samples(&self, key_hash: u64) -> bool {
        key_hash.trailing_zeros() >= self.sample_bits
    }
}

/// The records of a batch that have keys. `None` if they cannot be parsed.
fn records_of(
    batch: &Batch,
    scanner: &mut Scanner,
    inflater: &mut Inflater,
) -> Result<Option<Vec<Newest>>> {
    let mut records = Vec::new();
    if batch.header.is_control() {
        return Ok(Some(records));
    }
    let log = scanner.log;
    let payload = match Payload::open(&batch.header, scanner.bytes(batch)?, inflater) {
        Ok(payload) => payload,
        Err(error) => return batch.uninflatable(log, error).map(|_| None),
    };
    for record in payload.records() {
        let Ok(record) = record else {
            return Ok(None);
        };
        let Some(key) = record.key else {
            continue;
        };
        let high = u64::from(XxHash32::oneshot(1, key));
        let low = u64::from(XxHash32::oneshot(0, key));
        records.push(Newest {
            key_hash: high << 32 | low,
            offset: record.offset,
            record_hash: record_hash(&record, &batch.header),
            state: match record.value {
                Some(_) => KeyState::Value,
                None => KeyState::Tombstone,
            },
        });
    }
    Ok(Some(records))
}

/// The records of a transaction that has not ended yet.
struct Pending {
    first_offset: Offset,
    records: HashMap<u64, Newest>,
}

#[derive(Default)]
struct Collector {
    keys: Keys,
    newest: HashMap<u64, Newest>,
    pending: HashMap<ProducerId, Pending>,
    end: Offset,
}

impl Collector {
    fn see(&mut self, seen: &mut Seen<Vec<Newest>>) {
        let Entry::Sound(batch) = &seen.entry else {
            if !seen.entry.skipped().is_some_and(|it| it.is_routine) {
                self.doubt_transactions();
            }
            return;
        };
        let header = &batch.header;
        if header.is_thinned() || header.is_wrapper() {
            self.keys.cleaned_until = header.next_offset();
        } else if header.base_offset > self.end {
            self.keys.cleaned_until = header.base_offset;
        }
        self.end = header.next_offset();
        if header.is_thinned() {
            add_range(&mut self.keys.thinned, header.offsets());
        }
        if header.is_filler() {
            self.doubt_transactions();
        }
        if let Some(marker) = seen.marker
            && let Some(ended) = self.pending.remove(&header.producer_id)
            && !marker.aborts
        {
            for record in ended.records.into_values() {
                self.add(record);
            }
        }

        let Some(records) = seen.detail.take() else {
            add_range(&mut self.keys.unreadable, header.offsets());
            return;
        };
        for record in records {
            if record.offset < self.keys.start || !self.keys.samples(record.key_hash) {
                continue;
            }
            if header.is_transactional() {
                let pending = self.pending.entry(header.producer_id).or_insert(Pending {
                    first_offset: record.offset,
                    records: HashMap::new(),
                });
                pending.records.insert(record.key_hash, record);
            } else {
                self.add(record);
            }
        }
    }

    /// Damage may have held the marker of any open transaction.
    fn doubt_transactions(&mut self) {
        for pending in std::mem::take(&mut self.pending).into_values() {
            for mut record in pending.records.into_values() {
                record.state = KeyState::InDoubt;
                self.add(record);
            }
        }
    }

    fn add(&mut self, record: Newest) {
        if !self.keys.samples(record.key_hash) {
            return;
        }
        let known = self.newest.entry(record.key_hash).or_insert(record);
        if known.offset < record.offset {
            *known = record;
        }
        while self.newest.len() > MOST_KEYS {
            self.keys.sample_bits += 1;
            self.newest.retain(|hash, _| self.keys.samples(*hash));
        }
    }

    fn finish(self) -> Keys {
        let mut keys = self.keys;
        let oldest_open = self.pending.values().map(|it| it.first_offset).min();
        keys.stable_end = oldest_open.unwrap_or(self.end);
        keys.newest = self.newest.into_values().collect();
        keys.newest.sort_unstable_by_key(|it| it.key_hash);
        keys
    }
}

/// Adds a range after the others. Neighbours are joined, and so is everything beyond the limit.
fn add_range(ranges: &mut Vec<OffsetRange>, range: OffsetRange) {
    let is_full = ranges.len() >= MOST_KEYS;
    match ranges.last_mut() {
        Some(last) if is_full || last.last + 1 >= range.first => last.last = range.last,
        _ => ranges.push(range),
    }
}
