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
use crate::format::batch::Header;
use crate::format::payload::Payload;
use crate::format::record::Record;
use crate::log::Reading;
use crate::log::outcomes::Outcome;
use crate::log::partition::Partition;
use crate::log::scan::{Depth, Entry};
use crate::query::schemas;
use crate::rules::transactions::Tracker;
use crate::types::{Offset, OffsetRange};

/// How many offsets on each side of the group's offset are looked at.
const NEIGHBOURS: i64 = 16;
/// With fewer neighbours that agree, nothing is concluded.
const FEWEST_ALIKE: usize = 3;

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
    batch: Header,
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
                        if range.contains(record.offset) {
                            samples.push(Sample {
                                offset: record.offset,
                                batch: header,
                                content: content_of(&record, partition.topic(), schemas, reading),
                            });
                        }
                    }
                }
                if header.last_offset() >= range.last {
                    break;
                }
            }
            Ok(())
        })?;
    }
    Ok(samples)
}

/// What all of these are, if there are enough of them and they agree.
fn usual(samples: &[Sample]) -> Option<&Content> {
    let mut contents: Vec<_> = samples.iter().map(|sample| &sample.content).collect();
    contents.retain(|content| **content != Content::Neutral);
    if contents.len() < FEWEST_ALIKE || contents.iter().any(|it| *it != contents[0]) {
        return None;
    }
    Some(contents[0])
}

/// Looks at the first record from `offset` on. `readable` are the offsets that consumers can get.
pub fn check(
    partition: &Partition,
    offset: Offset,
    readable: OffsetRange,
    schemas: &Schemas,
    reading: &Reading,
) -> Result<Option<Undecodable>> {
    let around = OffsetRange {
        first: offset - NEIGHBOURS,
        last: offset + NEIGHBOURS,
    };
    let Some(range) = around.intersect(readable) else {
        return Ok(None);
    };
    let samples = samples(partition, range, schemas, reading)?;
    let (before, rest) = samples.split_at(samples.partition_point(|it| it.offset < offset));
    let Some((next, after)) = rest.split_first() else {
        return Ok(None);
    };
    // The records that the group has read are the best evidence of what it can read.
    let neighbours = if before.is_empty() { after } else { before };
    let cause = match (usual(neighbours), &next.content) {
        (Some(Content::Framed), Content::Broken(cause)) => cause.clone(),
        (Some(Content::Framed), Content::Json | Content::Other) => {
            "its value names no schema, and its neighbours' values do".into()
        }
        (Some(Content::Json), Content::Framed | Content::Broken(_) | Content::Other) => {
            "its value is not JSON, and its neighbours' values are".into()
        }
        _ => return Ok(None),
    };
    if next.batch.is_transactional() {
        let outcomes = partition.outcomes(next.batch.offsets(), &Tracker::default(), reading)?;
        if outcomes.of(&next.batch) != Outcome::Committed {
            return Ok(None);
        }
    }
    Ok(Some(Undecodable {
        offset: next.offset,
        cause,
    }))
}
