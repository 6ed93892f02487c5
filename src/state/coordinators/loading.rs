//! Whether a coordinator can load its partition, and who depends on that.
//!
//! A coordinator reads its whole partition before it serves anyone. It steps from header to header
//! and parses every record, but it never checks a CRC.

use std::collections::BTreeSet;

use crate::codec::Inflater;
use crate::error::Result;
use crate::format::names::FileKind;
use crate::format::payload::Payload;
use crate::internal_topics::InternalTopic;
use crate::internal_topics::view::groups::group_name;
use crate::internal_topics::view::transactions::transactional_id;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::log::scan::{Batch, Cursor, Depth};
use crate::problem::{Kind, Problem};
use crate::state::replay::{Event, replay};
use crate::types::Position;

/// `None` unless the partition is one of a group or transaction coordinator.
fn topic_of(partition: &Partition) -> Option<InternalTopic> {
    match InternalTopic::named(partition.topic()?)? {
        topic @ (InternalTopic::ConsumerOffsets | InternalTopic::TransactionState) => Some(topic),
        _ => None,
    }
}

/// Whether this problem, if the start leaves it in place, keeps a coordinator from loading.
pub fn stops_loading(partition: &Partition, problem: &Problem, reading: &Reading) -> bool {
    let Some(topic) = topic_of(partition) else {
        return false;
    };
    if let Kind::CrcMismatch { bytes } = problem.kind
        && let Some(start) = problem.position
    {
        let is_its_file = |number: &usize| partition.path(*number, FileKind::Log) == problem.file;
        if let Some(number) = partition.selected().find(is_its_file) {
            let parses = all_parse(partition, number, start..start + bytes, topic, reading);
            // Bytes that cannot be read a second time are not given the benefit of the doubt.
            return !parses.unwrap_or(false);
        }
    }
    problem.kind.is_unreadable_log()
}

/// Whether these bytes of a segment are whole batches whose records parse, whatever their CRCs.
fn all_parse(
    partition: &Partition,
    number: usize,
    bytes: std::ops::Range<Position>,
    topic: InternalTopic,
    reading: &Reading,
) -> Result<bool> {
    let log = partition.open(number, reading)?;
    let mut inflater = Inflater::new(reading.inflate_limit_bytes);
    log.scan(Cursor::at(bytes.start), Depth::Headers, |scanner| {
        let mut position = bytes.start;
        while position < bytes.end {
            let Some(batch) = scanner.framed_at(position)? else {
                return Ok(false);
            };
            if !batch_parses(&batch, scanner.bytes(&batch)?, topic, &mut inflater) {
                return Ok(false);
            }
            position = batch.end();
        }
        Ok(position == bytes.end)
    })
}

fn batch_parses(
    batch: &Batch,
    bytes: &[u8],
    topic: InternalTopic,
    inflater: &mut Inflater,
) -> bool {
    if !batch.header.has_known_magic() {
        return false;
    }
    let Ok(payload) = Payload::open(&batch.header, bytes, inflater) else {
        return false;
    };
    for record in payload.records() {
        let Ok(record) = record else {
            return false;
        };
        let decoded = topic.decode(record.key, record.value);
        if !batch.header.is_control() && decoded.malformed().is_some() {
            return false;
        }
    }
    true
}

/// The groups or transactional ids that have a readable record in a coordinator's partition.
pub fn names_in(partition: &Partition, reading: &Reading) -> Vec<String> {
    let Some(topic) = topic_of(partition) else {
        return Vec::new();
    };
    let mut names = BTreeSet::new();
    // The caller has met the damage, and asks because of it.
    replay(partition, partition.log_start(), topic, reading, |event| {
        if let Event::Record { record, .. } = event
            && let Some(Ok(key)) = &record.key
        {
            names.insert(match topic {
                InternalTopic::ConsumerOffsets => group_name(key),
                _ => transactional_id(key),
            });
        }
    });
    names.into_iter().collect()
}
