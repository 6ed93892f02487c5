//! The keys of a partition, estimated in memory that does not grow with it.

use std::cmp::Reverse;

use datasketches::frequencies::{ErrorType, FrequentItemsSketch};
use datasketches::hll::{HllSketch, HllType};

use crate::error::Result;
use crate::format::payload::Payload;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::log::scan::{Cursor, Depth, Entry};

const KEY_SLOTS: usize = 4096;
/// The count of keys is right to about 1%.
const KEY_COUNT_BITS: u8 = 14;
/// Longer keys are ranked by their start.
const KEPT_KEY_BYTES: usize = 256;
/// How many of the largest keys are named.
pub const TOP_KEYS: usize = 3;

/// The estimates for one partition.
#[derive(Clone, Debug, Default)]
pub struct Keys {
    pub distinct: u64,
    /// The keys with the most bytes of keys and values, and the least that each has.
    pub top: Vec<(Vec<u8>, u64)>,
    /// What the keyed records take on disk, less one record of the average size for each key.
    pub superseded_bytes: u64,
}

/// Damage is passed over. The pass that makes the sums reports it.
pub fn of(partition: &Partition, reading: &Reading) -> Result<Keys> {
    let mut by_bytes =
        FrequentItemsSketch::<Vec<u8>>::new(KEY_SLOTS).expect("the size is a power of two");
    let mut distinct = HllSketch::new(KEY_COUNT_BITS, HllType::Hll8).expect("the size is in range");
    let mut inflater = reading.inflater();
    // Of the records that have a key.
    let mut records = 0;
    let mut keyed_bytes = 0;
    for number in partition.selected() {
        let log = partition.open_bare(number, reading)?;
        log.scan(Cursor::default(), Depth::Checksums, |scanner| {
            while let Some(entry) = scanner.next_entry()? {
                let Entry::Sound(batch) = entry else { continue };
                if batch.header.is_control() {
                    continue;
                }
                let bytes = scanner.bytes(&batch)?;
                let Ok(payload) = Payload::open(&batch.header, bytes, &mut inflater) else {
                    continue;
                };
                let before = records;
                let mut all = 0;
                for record in payload.records().flatten() {
                    all += 1;
                    let Some(key) = record.key else { continue };
                    let bytes = key.len() + record.value.unwrap_or_default().len();
                    by_bytes.update_with_weight_ref(
                        &key[..key.len().min(KEPT_KEY_BYTES)],
                        bytes as u64,
                    );
                    distinct.update(key);
                    records += 1;
                }
                keyed_bytes += batch.header.size() * (records - before) / all.max(1);
            }
            Ok(())
        })?;
    }
    let rows = by_bytes.frequent_items(ErrorType::NoFalsePositives);
    let mut top: Vec<_> = rows
        .iter()
        .map(|row| (Reverse(row.lower_bound()), row.item()))
        .collect();
    top.sort_unstable();
    let distinct = (distinct.estimate().round() as u64).min(records);
    Ok(Keys {
        distinct,
        top: top
            .into_iter()
            .take(TOP_KEYS)
            .map(|(Reverse(bytes), key)| (key.clone(), bytes))
            .collect(),
        superseded_bytes: (u128::from(keyed_bytes) * u128::from(records - distinct)
            / u128::from(records.max(1))) as u64,
    })
}
