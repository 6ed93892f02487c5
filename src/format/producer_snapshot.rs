//! A `.snapshot`: the state of each producer below the offset in the file's name.
//!
//! | Bytes | Field |
//! |---|---|
//! | 2 | version, 1 |
//! | 4 | CRC-32C of the rest |
//! | 4 | count |
//! | 46 each | producer id i64, epoch i16, last sequence i32, last offset i64, offset delta i32, timestamp i64, coordinator epoch i32, first offset of the open transaction i64 |

use serde::Serialize;

use super::batch::subtract_sequence;
use super::crc::Crc;
use crate::types::{Offset, ProducerId, Timestamp};
use crate::wire::{Malformed, Reader};

const VERSION: i16 = 1;
const ENTRY_BYTES: usize = 46;

/// What a broker remembers of one producer, to refuse duplicates and to follow its transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct ProducerState {
    /// The producer's id.
    pub producer_id: ProducerId,
    /// Its epoch.
    pub producer_epoch: i16,
    /// The sequence number of its last record.
    pub last_sequence: i32,
    /// That record's offset, if it has written data.
    pub last_offset: Option<Offset>,
    /// From the first offset of that record's batch to the last.
    pub offset_delta: i32,
    /// The time of its last write.
    pub timestamp: Timestamp,
    /// The epoch of its transactions' coordinator, or -1.
    pub coordinator_epoch: i32,
    /// Where its open transaction began, if it has one.
    pub transaction_first_offset: Option<Offset>,
}

impl ProducerState {
    /// The sequence of the first record in its last batch.
    pub fn first_sequence(&self) -> i32 {
        subtract_sequence(self.last_sequence, self.offset_delta)
    }
}

/// Reads a producer snapshot, and checks its CRC.
pub fn parse(bytes: &[u8]) -> Result<Vec<ProducerState>, Malformed> {
    let mut input = Reader(bytes);
    if bytes.len() < 10 {
        return Err(Malformed("it ends within its header"));
    }
    if input.i16()? != VERSION {
        return Err(Malformed("its version is unknown"));
    }
    let crc_matches = input.u32()? == Crc::Castagnoli.of(input.0);
    let count = input.u32()? as usize;
    if count > input.0.len() / ENTRY_BYTES {
        return Err(Malformed("it ends before its last producer"));
    }
    if !crc_matches {
        return Err(Malformed("it fails its CRC"));
    }
    let offset = |number| {
        if number >= 0 {
            Some(Offset(number))
        } else {
            None
        }
    };
    let mut states = Vec::with_capacity(count);
    for _ in 0..count {
        states.push(ProducerState {
            producer_id: ProducerId(input.i64()?),
            producer_epoch: input.i16()?,
            last_sequence: input.i32()?,
            last_offset: offset(input.i64()?),
            offset_delta: input.i32()?,
            timestamp: Timestamp(input.i64()?),
            coordinator_epoch: input.i32()?,
            transaction_first_offset: offset(input.i64()?),
        });
    }
    Ok(states)
}

/// The bytes of a producer snapshot.
pub fn encode(producers: &[ProducerState]) -> Vec<u8> {
    let offset = |offset: Option<Offset>| offset.map_or(-1, |offset| offset.0).to_be_bytes();
    let mut body = (producers.len() as u32).to_be_bytes().to_vec();
    for producer in producers {
        body.extend(producer.producer_id.0.to_be_bytes());
        body.extend(producer.producer_epoch.to_be_bytes());
        body.extend(producer.last_sequence.to_be_bytes());
        body.extend(offset(producer.last_offset));
        body.extend(producer.offset_delta.to_be_bytes());
        body.extend(producer.timestamp.0.to_be_bytes());
        body.extend(producer.coordinator_epoch.to_be_bytes());
        body.extend(offset(producer.transaction_first_offset));
    }
    [
        &VERSION.to_be_bytes()[..],
        &Crc::Castagnoli.of(&body).to_be_bytes(),
        &body,
    ]
    .concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_back_and_notices_every_cut_and_flip() {
        let producer = ProducerState {
            producer_id: ProducerId(7),
            producer_epoch: 1,
            last_sequence: 9,
            last_offset: Some(Offset(20)),
            offset_delta: 4,
            timestamp: Timestamp(1000),
            coordinator_epoch: 2,
            transaction_first_offset: None,
        };
        let bytes = encode(&[producer]);
        assert_eq!(parse(&bytes), Ok(vec![producer]));
        for at in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[at] ^= 0x40;
            assert!(
                parse(&flipped).is_err() && parse(&bytes[..at]).is_err(),
                "byte {at}"
            );
        }
    }
}
