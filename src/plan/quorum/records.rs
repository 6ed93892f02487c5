//! The batches and records in the bytes that a node's facts hold.

use super::facts::Voters;
use crate::codec::Inflater;
use crate::format::batch::Header;
use crate::format::control::ControlType;
use crate::format::payload::Payload;
use crate::format::raft::LEADER_CHANGE;
use crate::internal_topics::decode_control;
use crate::internal_topics::view::quorum::{electorate, members};

/// Kafka writes no metadata batch of more than 8 MiB, and compresses none.
const INFLATE_LIMIT_BYTES: usize = 64 << 20;

/// One intact batch of a metadata log or a snapshot.
#[derive(Clone, Copy)]
pub struct RawBatch<'a> {
    pub header: Header,
    pub bytes: &'a [u8],
}

/// The batches in `bytes`. These may have come from another host, so each is checked again.
pub fn batches(bytes: &[u8]) -> impl Iterator<Item = RawBatch<'_>> {
    let mut rest = bytes;
    std::iter::from_fn(move || {
        let header = Header::parse(rest)?;
        if !header.is_plausible() {
            return None;
        }
        let bytes = rest.split_off(..header.size() as usize)?;
        if !header.crc_matches(bytes) {
            return None;
        }
        Some(RawBatch { header, bytes })
    })
}

impl RawBatch<'_> {
    /// The values of its metadata records. `None` if they cannot be read.
    pub fn values(&self) -> Option<Vec<Vec<u8>>> {
        let mut values = Vec::new();
        if self.header.is_control() {
            return Some(values);
        }
        let mut inflater = Inflater::new(INFLATE_LIMIT_BYTES);
        let payload = Payload::open(&self.header, self.bytes, &mut inflater).ok()?;
        for record in payload.records() {
            values.push(record.ok()?.value?.to_vec());
        }
        Some(values)
    }

    /// The voters that its control records list. The full list follows a new leader's ids.
    pub fn voters(&self) -> Option<Voters> {
        if !self.header.is_control() {
            return None;
        }
        let mut inflater = Inflater::new(INFLATE_LIMIT_BYTES);
        let payload = Payload::open(&self.header, self.bytes, &mut inflater).ok()?;
        let mut voters = None;
        for record in payload.records().flatten() {
            let kind = ControlType::of(&record).ok()?;
            let Some(Ok(value)) = decode_control(kind, record.value) else {
                continue;
            };
            if kind == LEADER_CHANGE {
                voters = Some(Voters::Static(electorate(&value)));
            } else if kind == ControlType::KRAFT_VOTERS {
                voters = Some(Voters::Dynamic(members(&value)));
            }
        }
        voters
    }
}
