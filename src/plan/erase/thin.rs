//! One batch without some of its records, as Kafka's cleaner would write it.
//!
//! The result depends on nothing but the batch and the offsets, so every replica gets the same
//! bytes. It covers the same offsets as before. So the log keeps its end, a producer keeps its
//! sequence numbers, a transaction keeps its start, and no gap appears that would pass for damage.

use crate::codec::{Codec, HeaderChecksum};
use crate::format::batch::{HEADER_BYTES, Header, attribute};
use crate::format::builder::BatchBuilder;
use crate::format::payload::Payload;
use crate::format::record::{Content, Record};
use crate::types::{Offset, Timestamp};
use crate::wire::{Malformed, Reader};

/// A batch that takes the place of another, or of a part of it.
pub(super) struct Thinned {
    pub header: Header,
    pub bytes: Vec<u8>,
}

/// What remains of a batch without the records at `offsets`, which are in the batch's own order.
pub(super) fn thin(
    header: &Header,
    payload: &Payload,
    offsets: &[Offset],
) -> Result<Vec<Thinned>, Malformed> {
    assert!(!header.is_control(), "a marker is never erased");
    let mut erased = Erased(offsets);
    let batches = if header.is_legacy() {
        thin_legacy(header, payload, &mut erased)?
    } else {
        vec![thin_current(header, payload, &mut erased)?]
    };
    if !erased.0.is_empty() {
        return Err(Malformed("a record that was found is no longer in it"));
    }
    Ok(batches)
}

/// The offsets that are still to come.
struct Erased<'a>(&'a [Offset]);

impl Erased<'_> {
    fn takes(&mut self, record: &Record) -> bool {
        let is_next = self.0.first() == Some(&record.offset);
        if is_next {
            self.0 = &self.0[1..];
        }
        is_next
    }
}

/// The records that stay are copied byte for byte. They count their offsets and times from the
/// header's, so those stay too.
fn thin_current(
    old: &Header,
    payload: &Payload,
    erased: &mut Erased,
) -> Result<Thinned, Malformed> {
    let mut header = Header {
        count: 0,
        max_timestamp: Timestamp::NONE,
        ..*old
    };
    let mut kept = Vec::new();
    let mut input = Reader(payload.bytes());
    for record in payload.records() {
        let record = record?;
        let stored = next_record(&mut input)?;
        if !erased.takes(&record) {
            kept.extend_from_slice(stored);
            header.count += 1;
            header.max_timestamp = header.max_timestamp.max(record.timestamp);
        }
    }
    if header.count == 0 {
        return Ok(empty(*old));
    }
    let codec = old.codec().unwrap_or(Codec::None);
    let mut bytes = vec![0; HEADER_BYTES];
    codec.compress(&kept, HeaderChecksum::Standard, &mut bytes);
    header.seal(&mut bytes);
    Ok(Thinned { header, bytes })
}

/// Takes one record off `input`, with the length that stands before it.
fn next_record<'a>(input: &mut Reader<'a>) -> Result<&'a [u8], Malformed> {
    let start = input.0;
    let len = input.varint()?;
    input.nullable(len)?;
    Ok(&start[..start.len() - input.0.len()])
}

/// A header alone. Its base timestamp of -1 is the cleaner's, and tells it from the filler that a
/// repair writes for lost offsets.
fn empty(old: Header) -> Thinned {
    let mut header = Header {
        attributes: old.attributes & !(attribute::CODEC | attribute::DELETE_HORIZON),
        base_timestamp: Timestamp::NONE,
        count: 0,
        ..old
    };
    let mut bytes = vec![0; HEADER_BYTES];
    header.seal(&mut bytes);
    Thinned { header, bytes }
}

/// The old formats have no empty batch. So each run of erased messages becomes an empty batch of
/// the current format, and each run of others a wrapper of its own.
fn thin_legacy(
    old: &Header,
    payload: &Payload,
    erased: &mut Erased,
) -> Result<Vec<Thinned>, Malformed> {
    let mut batches = Vec::new();
    let mut kept = BatchBuilder::default();
    let mut gap: Option<Header> = None;
    for record in payload.records() {
        let record = record?;
        if record.fails_crc() {
            return Err(Malformed("a message in it fails its checksum"));
        }
        if erased.takes(&record) {
            finish(&mut kept, &mut batches);
            let header = gap.get_or_insert(Header {
                base_offset: record.offset,
                ..Header::BLANK
            });
            let delta = record.offset.relative_to(header.base_offset);
            header.last_offset_delta = delta.ok_or(Malformed("its offsets do not rise"))?.0;
            header.max_timestamp = header.max_timestamp.max(record.timestamp);
        } else {
            batches.extend(gap.take().map(empty));
            let content = Content {
                key: record.key,
                value: record.value,
                headers: &[],
            };
            kept.push(old, record.offset, record.timestamp, &content);
        }
    }
    finish(&mut kept, &mut batches);
    batches.extend(gap.map(empty));
    Ok(batches)
}

fn finish(builder: &mut BatchBuilder, batches: &mut Vec<Thinned>) {
    let mut bytes = Vec::new();
    if let Some(header) = builder.finish(&mut bytes) {
        batches.push(Thinned { header, bytes });
    }
}
