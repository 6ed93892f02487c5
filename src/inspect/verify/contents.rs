//! `--deep`: the records inside a batch whose CRC matches.

use crate::codec::Inflater;
use crate::error::Result;
use crate::finding::{Code, Finding};
use crate::format::batch::TimestampType;
use crate::format::control::Marker;
use crate::format::payload::Payload;
use crate::inspect::layout::{Misfit, Trouble, inner_crc_finding};
use crate::log::file::LogFile;
use crate::log::scan::{Batch, Scanner};
use crate::schema::InternalTopic;
use crate::types::{Offset, Timestamp};

/// The worst thing in the batch.
#[inline]
pub(super) fn check(
    batch: &Batch,
    topic: Option<InternalTopic>,
    scanner: &mut Scanner,
    inflater: &mut Inflater,
) -> Result<Option<Box<Trouble>>> {
    let log = scanner.log;
    Ok(match Payload::open(&batch.header, scanner.bytes(batch)?, inflater) {
        Ok(payload) => records(log, batch, &payload, topic).map(|finding| Ok(finding).into()),
        Err(error) => Some(batch.uninflatable(log, error).into()),
    })
}

#[inline]
fn records(log: &LogFile, batch: &Batch, payload: &Payload, topic: Option<InternalTopic>) -> Option<Finding> {
    let header = &batch.header;
    let mut previous = if header.is_wrapper() { Offset::MIN } else { header.base_offset - 1 };
    let (mut largest, mut is_ordered) = (Timestamp::NONE, true);
    for record in payload.records() {
        let record = match record {
            Ok(record) if record.fails_crc() => return Some(inner_crc_finding(log, batch, &record)),
            Ok(record) => record,
            Err(cause) => return Some(batch.undecodable(log, cause)),
        };
        let malformed = match topic {
            _ if header.is_control() => Marker::of(&record).err(),
            Some(topic) => topic.decode(record.key, record.value).malformed(),
            None => None,
        };
        if let Some(cause) = malformed {
            return Some(Misfit::from(cause).finding(log, batch, record.offset));
        }
        is_ordered &= record.offset > previous;
        (previous, largest) = (record.offset, largest.max(record.timestamp));
    }
    let states_largest =
        !header.is_legacy() && header.count > 0 && header.timestamp_type() == TimestampType::CreateTime;
    if !is_ordered || previous > header.last_offset() {
        Some(batch.finding(
            log,
            Code::RecordOffsetOrder,
            "the offsets of the batch's records do not rise within its range".into(),
        ))
    } else if states_largest && largest != header.max_timestamp.max(Timestamp::NONE) {
        let message = format!(
            "the batch states a max timestamp of {}, and its records' largest is {largest}",
            header.max_timestamp
        );
        Some(batch.finding(log, Code::BatchTimestampMismatch, message))
    } else {
        None
    }
}
