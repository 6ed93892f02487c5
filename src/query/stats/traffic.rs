//! Who writes to a log, and how fast, in memory that does not grow with the log.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use datasketches::frequencies::{ErrorType, FrequentItemsSketch};
use datasketches::hll::{HllSketch, HllType, HllUnion};

use crate::format::batch::Header;
use crate::types::{ProducerId, Timestamp};

const HOUR_MS: i64 = 3_600_000;
/// Growth is measured over the last day of writes.
const RECENT_HOURS: i64 = 24;
/// Sums are exact up to three quarters of this many producers.
const PRODUCER_SLOTS: usize = 256;
/// The count of producers is right to about 3%.
const PRODUCER_COUNT_BITS: u8 = 10;
/// This many producer ids, with so few batches each, come from a client that makes a new producer
/// for each send.
const FLOOD_PRODUCERS: u64 = 1000;
const FLOOD_BATCHES_EACH: u64 = 10;

/// The writes to one log, or to several.
#[derive(Clone, Debug)]
pub struct Traffic {
    /// Later times are wrong, and say nothing of growth.
    horizon: Timestamp,
    /// The bytes of each of the latest hours.
    hours: BTreeMap<i64, u64>,
    /// The first and the last time up to the horizon.
    span: Option<(Timestamp, Timestamp)>,
    bytes_by_producer: FrequentItemsSketch<i64>,
    producers: HllUnion,
    /// Of those that have a producer id.
    batches: u64,
    /// The batches of one producer in one hour that were seen last, and are not in the sums yet.
    run: Option<((ProducerId, Option<i64>), u64)>,
}

/// A producer, and the least that it wrote.
pub struct Producer {
    /// `None` stands for all that write without an id.
    pub id: Option<ProducerId>,
    pub bytes: u64,
}

impl Traffic {
    /// Times after `horizon` do not count.
    pub fn new(horizon: Timestamp) -> Self {
        Self {
            horizon,
            hours: BTreeMap::new(),
            span: None,
            bytes_by_producer: FrequentItemsSketch::new(PRODUCER_SLOTS)
                .expect("the size is a power of two"),
            producers: HllUnion::new(PRODUCER_COUNT_BITS).expect("the size is in range"),
            batches: 0,
            run: None,
        }
    }

    #[inline]
    pub(super) fn batch(&mut self, header: &Header) {
        let time = Some(header.max_timestamp).filter(|time| (0..=self.horizon.0).contains(&time.0));
        if let Some(time) = time {
            self.cover(time, time);
        }
        self.batches += u64::from(header.producer_id != ProducerId::NONE && !header.is_control());
        let key = (header.producer_id, time.map(|time| time.0 / HOUR_MS));
        match &mut self.run {
            Some((current, bytes)) if *current == key => *bytes += header.size(),
            _ => {
                self.end_run();
                self.run = Some((key, header.size()));
            }
        }
    }

    /// Must follow the last batch.
    pub(super) fn end_run(&mut self) {
        let Some(((producer, hour), bytes)) = self.run.take() else {
            return;
        };
        self.bytes_by_producer.update_with_weight(producer.0, bytes);
        if producer != ProducerId::NONE {
            self.producers.update_value(producer.0);
        }
        if let Some(hour) = hour {
            self.add_to_hour(hour, bytes);
        }
    }

    #[inline]
    fn cover(&mut self, first: Timestamp, last: Timestamp) {
        self.span = Some(
            self.span
                .map_or((first, last), |span| (span.0.min(first), span.1.max(last))),
        );
    }

    fn add_to_hour(&mut self, hour: i64, bytes: u64) {
        *self.hours.entry(hour).or_default() += bytes;
        if self.hours.len() as i64 > RECENT_HOURS + 1 {
            self.hours.pop_first();
        }
    }

    /// Adds the writes to another log.
    pub fn add(&mut self, other: &Self) {
        for (hour, bytes) in &other.hours {
            self.add_to_hour(*hour, *bytes);
        }
        if let Some((first, last)) = other.span {
            self.cover(first, last);
        }
        self.bytes_by_producer.merge(&other.bytes_by_producer);
        let producers: HllSketch = other.producers.to_sketch(HllType::Hll8);
        self.producers.update(&producers);
        self.batches += other.batches;
    }

    /// The latest time that is not in the future.
    pub fn last_write(&self) -> Option<Timestamp> {
        self.span.map(|(_, last)| last)
    }

    /// The bytes of an hour, on average over the day before `until`. Less than an hour of writes
    /// counts as a whole one. `None` if no batch has a time.
    pub fn bytes_per_hour(&self, until: Timestamp) -> Option<u64> {
        let first_hour = until.0 / HOUR_MS - RECENT_HOURS;
        let since = self.span?.0.max(Timestamp(first_hour * HOUR_MS));
        let bytes: u64 = self.hours.range(first_hour..).map(|(_, bytes)| bytes).sum();
        Some((u128::from(bytes) * HOUR_MS as u128 / (until - since).max(HOUR_MS) as u128) as u64)
    }

    /// Those that wrote most, first.
    pub fn top_producers(&self, count: usize) -> Vec<Producer> {
        let rows = self
            .bytes_by_producer
            .frequent_items(ErrorType::NoFalsePositives);
        let mut all: Vec<_> = rows
            .iter()
            .map(|row| (Reverse(row.lower_bound()), ProducerId(*row.item())))
            .collect();
        all.sort_unstable();
        let producer = |(Reverse(bytes), id)| Producer {
            id: Some(id).filter(|id| *id != ProducerId::NONE),
            bytes,
        };
        all.into_iter().take(count).map(producer).collect()
    }

    /// Whether there were too many producers to keep the sum of each.
    pub fn is_estimated(&self) -> bool {
        self.bytes_by_producer.maximum_error() > 0
    }

    /// About how many different ones wrote.
    pub fn producer_ids(&self) -> u64 {
        self.producers.estimate().round() as u64
    }

    /// Whether a client seems to make a new producer for each send.
    pub fn is_flooded(&self) -> bool {
        self.producer_ids() >= FLOOD_PRODUCERS
            && self.batches <= self.producer_ids() * FLOOD_BATCHES_EACH
    }
}
