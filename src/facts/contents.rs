//! `--deep`: the records inside a batch whose CRC matches.

use crate::codec::Inflater;
use crate::error::Result;
use crate::format::batch::TimestampType;
use crate::format::control::Marker;
use crate::format::payload::Payload;
use crate::internal_topics::InternalTopic;
use crate::log::file::LogFile;
use crate::log::scan::{Batch, Scanner};
use crate::problem::{Kind, Problem};
use crate::types::{Offset, Timestamp};

/// The worst thing in the batch.
#[inline]
pub(super) fn check(
    batch: &Batch,
    topic: Option<InternalTopic>,
    scanner: &mut Scanner,
    inflater: &mut Inflater,
) -> Result<Option<Box<Result<Problem>>>> {
    let log = scanner.log;
    Ok(
        match Payload::open(&batch.header, scanner.bytes(batch)?, inflater) {
            Ok(payload) => records(log, batch, &payload, topic).map(|problem| Ok(problem).into()),
            Err(error) => Some(batch.uninflatable(log, error).into()),
        },
    )
}

#[inline]
fn records(
    log: &LogFile,
    batch: &Batch,
    payload: &Payload,
    topic: Option<InternalTopic>,
) -> Option<Problem> {
    let header = &batch.header;
    let mut previous = if header.is_wrapper() {
        Offset::MIN
    } else {
        header.base_offset - 1
    };
    let mut largest = Timestamp::NONE;
    let mut is_ordered = true;
    for record in payload.records() {
        let record = match record {
            Ok(record) if record.fails_crc() => {
                return Some(batch.record_problem(
                    log,
                    record.offset,
                    Kind::RecordCrcMismatch {
                        offset: record.offset,
                    },
                ));
            }
            Ok(record) => record,
            Err(cause) => return Some(batch.undecodable(log, cause)),
        };
        let malformed = match topic {
            _ if header.is_control() => Marker::of(&record).err(),
            Some(topic) => topic.decode(record.key, record.value).malformed(),
            None => None,
        };
        if let Some(cause) = malformed {
            return Some(batch.record_problem(
                log,
                record.offset,
                Kind::RecordUndecodable {
                    offset: record.offset,
                    cause,
                },
            ));
        }
        is_ordered &= record.offset > previous;
        previous = record.offset;
        largest = largest.max(record.timestamp);
    }
    let states_largest = !header.is_legacy()
        && header.count > 0
        && header.timestamp_type() == TimestampType::CreateTime;
    if !is_ordered || previous > header.last_offset() {
        Some(batch.problem(log, Kind::RecordsOutOfOrder))
    } else if states_largest && largest != header.max_timestamp.max(Timestamp::NONE) {
        Some(batch.problem(
            log,
            Kind::BatchTimeWrong {
                stated: header.max_timestamp,
                largest,
            },
        ))
    } else {
        None
    }
}
