//! Whether the record that a group reads next is one that its consumers are likely to fail on.
//!
//! The disk does not tell which deserializer a group uses. But if the records before this one all
//! decode in one way and this one does not, the consumers that read those will fail here.

use std::path::PathBuf;
use std::sync::OnceLock;

use serde::de::IgnoredAny;

use crate::codec::Inflater;
use crate::decode::registry::Registry;
use crate::decode::{Decoding, Lens, Side, looks_framed};
use crate::error::Result;
use crate::format::payload::Payload;
use crate::format::record::Record;
use crate::log::Reading;
use crate::log::outcomes::Outcome;
use crate::log::partition::Partition;
use crate::log::scan::{Depth, Entry};
use crate::log::seek::Extent;
use crate::query::schemas;
use crate::rules::transactions::Tracker;
use crate::types::{Offset, OffsetRange};

/// How many offsets on each side of the group's offset are looked at.
const NEIGHBOURS: i64 = 16;
/// With fewer neighbours that agree, nothing is concluded.
const FEWEST_ALIKE: usize = 3;
const MOST_OFFSETS_IN_A_READ: i64 = 4096;

/// A record that does not decode as its neighbours do.
#[derive(Clone, Debug)]
pub struct Undecodable {
    pub offset: Offset,
    /// It ends the sentence "The record does not decode: ".
    pub cause: String,
}

/// The Schema Registry's topic, which is read only once a record names a schema.
pub struct Schemas<'a> {
    paths: &'a [PathBuf],
    registry: OnceLock<Option<Decoding>>,
}

impl<'a> Schemas<'a> {
    /// Those among these paths or beside them.
    pub fn in_paths(paths: &'a [PathBuf]) -> Self {
        Self {
            paths,
            registry: OnceLock::new(),
        }
    }

    /// `None` unless it is there and intact: a schema that is only missing here is nobody's fault.
    fn decoding(&self, reading: &Reading) -> Option<&Decoding> {
        let load = || {
            let partition = schemas::find(self.paths, reading).ok()??;
            let loaded = schemas::load(&partition, reading).ok()?;
            if !loaded.problems.is_empty() {
                return None;
            }
            Some(Decoding::Registry(
                Registry::new(loaded.replay, None).into(),
            ))
        };
        self.registry.get_or_init(load).as_ref()
    }
}

/// What a value is.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Content {
    /// It names a schema, and decodes with it or cannot be tried.
    Framed,
    /// It names a schema, and does not decode for this reason.
    Broken(String),
    /// An object or a list.
    Json,
    Other,
    /// A tombstone, which every deserializer takes, or a value that may or may not be framed.
    Neutral,
}

struct Sample {
    offset: Offset,
    outcome: Outcome,
    content: Content,
}

fn content_of(
    record: &Record,
    topic: Option<&str>,
    schemas: &Schemas,
    reading: &Reading,
) -> Content {
    let Some(value) = record.value else {
        return Content::Neutral;
    };
    if looks_framed(record, Side::Value) {
        let Some(decoding) = schemas.decoding(reading) else {
            return Content::Framed;
        };
        let lens = Lens {
            decoding,
            side: Side::Value,
            topic,
        };
        return match lens.json(record, &mut Vec::new()) {
            Some(Err(failure)) => Content::Broken(failure.to_string()),
            Some(Ok(_)) | None => Content::Framed,
        };
    }
    // A short body does not look framed by itself, but it may be.
    if value.first() == Some(&0) && value.len() >= 5 {
        return Content::Neutral;
    }
    let is_nested = matches!(value.trim_ascii_start().first(), Some(b'{' | b'['));
    if is_nested && serde_json::from_slice::<IgnoredAny>(value).is_ok() {
        return Content::Json;
    }
    Content::Other
}

/// The data records in a range of offsets.
fn samples(
    partition: &Partition,
    range: OffsetRange,
    schemas: &Schemas,
    reading: &Reading,
) -> Result<Vec<Sample>> {
    let mut samples = Vec::new();
    // The place of each sample that is part of a transaction, with its batch.
    let mut in_transactions = Vec::new();
    let mut inflater = Inflater::new(reading.inflate_limit_bytes);
    for number in partition.segment_of(range.first)..=partition.segment_of(range.last) {
        let log = partition.open(number, reading)?;
        let start = partition.enter_at_offset(number, &log, range.first)?.cursor;
        log.scan(start, Depth::Checksums, |scanner| {
            while let Some(entry) = scanner.next_entry()? {
                // Damage is reported by the check of what lies ahead.
                let Entry::Sound(batch) = entry else {
                    continue;
                };
                let header = batch.header;
                if header.last_offset() < range.first {
                    continue;
                }
                if !header.is_control()
                    && let Ok(payload) =
                        Payload::open(&header, scanner.bytes(&batch)?, &mut inflater)
                {
                    for record in payload.records().flatten() {
                        if !range.contains(record.offset) {
                            continue;
                        }
                        if header.is_transactional() {
                            in_transactions.push((samples.len(), header));
                        }
                        samples.push(Sample {
                            offset: record.offset,
                            outcome: Outcome::Committed,
                            content: content_of(&record, partition.topic(), schemas, reading),
                        });
                    }
                }
                if header.last_offset() >= range.last {
                    break;
                }
            }
            Ok(())
        })?;
    }
    if !in_transactions.is_empty() {
        let outcomes = partition.outcomes(range, &Tracker::default(), reading)?;
        for (place, header) in in_transactions {
            samples[place].outcome = outcomes.of(&header);
        }
    }
    // Only a batch that was made to mislead has its records out of order.
    samples.sort_by_key(|sample| sample.offset);
    Ok(samples)
}

/// What all of these are, if there are enough of them and they agree.
fn usual(samples: &[Sample]) -> Option<&Content> {
    let mut usual = None;
    let mut count = 0;
    for Sample { content, .. } in samples {
        if *content == Content::Neutral {
            continue;
        }
        if *usual.get_or_insert(content) != content {
            return None;
        }
        count += 1;
    }
    if count < FEWEST_ALIKE { None } else { usual }
}

/// Judges the first of `rest` by the records around it.
fn undecodable(before: &[Sample], rest: &[Sample]) -> Option<Undecodable> {
    let (next, after) = rest.split_first()?;
    if next.outcome != Outcome::Committed {
        return None;
    }
    // The records that the group has read are the best evidence of what it can read.
    let neighbours = if before.is_empty() { after } else { before };
    let cause = match (usual(neighbours)?, &next.content) {
        (Content::Framed, Content::Broken(cause)) => cause.clone(),
        (Content::Framed, Content::Json | Content::Other) => {
            "its value names no schema, and its neighbours' values do".into()
        }
        (Content::Json, Content::Framed | Content::Broken(_) | Content::Other) => {
            "its value is not JSON, and its neighbours' values are".into()
        }
        _ => return None,
    };
    Some(Undecodable {
        offset: next.offset,
        cause,
    })
}

/// What lies just ahead of a group.
#[derive(Default)]
pub struct Next {
    /// Whether a record that was not aborted is near. If none is, one may still lie further on.
    pub has_record: bool,
    /// The first record, if that does not decode.
    pub undecodable: Option<Undecodable>,
}

/// Looks at the records around the offsets of a partition's groups. Offsets that lie close together
/// share one read, if they are asked for in rising order.
pub struct NextRecords<'a> {
    partition: &'a Partition,
    schemas: &'a Schemas<'a>,
    reading: &'a Reading,
    /// The offsets that will be asked for, rising.
    places: &'a [Offset],
    /// The offsets that consumers can get.
    readable: Option<OffsetRange>,
    /// The offsets that `samples` cover.
    sampled: Option<OffsetRange>,
    samples: Vec<Sample>,
}

impl<'a> NextRecords<'a> {
    /// Nothing is read until an offset is asked for.
    pub fn new(
        partition: &'a Partition,
        extent: &Extent,
        places: &'a [Offset],
        schemas: &'a Schemas<'a>,
        reading: &'a Reading,
    ) -> Self {
        Self {
            partition,
            schemas,
            reading,
            places,
            readable: OffsetRange::until(extent.start, extent.high_watermark),
            sampled: None,
            samples: Vec::new(),
        }
    }

    /// Looks at the first record from `offset` on.
    pub fn at(&mut self, offset: Offset) -> Result<Next> {
        let Some(readable) = self.readable.filter(|readable| readable.contains(offset)) else {
            return Ok(Next::default());
        };
        let first = readable.first.max(offset - NEIGHBOURS);
        let last = readable.last.min(offset + NEIGHBOURS);
        let has_samples = |it: OffsetRange| it.contains(first) && it.contains(last);
        if !self.sampled.is_some_and(has_samples) {
            let last = readable.last.min(self.last_of_cluster(offset) + NEIGHBOURS);
            let range = OffsetRange { first, last };
            self.samples = samples(self.partition, range, self.schemas, self.reading)?;
            self.sampled = Some(range);
        }
        let place_of = |offset| self.samples.partition_point(|it| it.offset < offset);
        let before = &self.samples[place_of(first)..place_of(offset)];
        let rest = &self.samples[place_of(offset)..place_of(last + 1)];
        Ok(Next {
            has_record: rest.iter().any(|it| it.outcome != Outcome::Aborted),
            undecodable: undecodable(before, rest),
        })
    }

    /// The last of the places from `offset` on that follow each other closely.
    fn last_of_cluster(&self, offset: Offset) -> Offset {
        let mut last = offset;
        for place in &self.places[self.places.partition_point(|it| *it <= offset)..] {
            if *place - last > 2 * NEIGHBOURS || *place - offset > MOST_OFFSETS_IN_A_READ {
                break;
            }
            last = *place;
        }
        last
    }
}
