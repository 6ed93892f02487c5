//! How a record names its schema.
//!
//! | Where | Bytes |
//! |---|---|
//! | Before the body | 0, the id in 4 bytes; or 1, the guid in 16 |
//! | In the header `__key_schema_id` or `__value_schema_id`, which wins | The same |
//!
//! For Protobuf, the path to the message follows in the same place.

use std::fmt;

use super::fault::{Fault, Result};
use super::sink::Scalar;
use super::text;
use crate::format::record::{Record, RecordHeader};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Key,
    Value,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Key, Self::Value];

    pub fn name(self) -> &'static str {
        ["key", "value"][self as usize]
    }

    fn header_name(self) -> &'static str {
        ["__key_schema_id", "__value_schema_id"][self as usize]
    }
}

/// What decoding needs of a record.
pub trait Carrier {
    fn payload(&self, side: Side) -> Option<&[u8]>;
    fn headers(&self) -> impl Iterator<Item = RecordHeader<'_>>;
}

impl Carrier for Record<'_> {
    #[inline]
    fn payload(&self, side: Side) -> Option<&[u8]> {
        if side == Side::Key {
            self.key
        } else {
            self.value
        }
    }

    #[inline]
    fn headers(&self) -> impl Iterator<Item = RecordHeader<'_>> {
        self.headers.clone()
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize, serde::Serialize,
)]
pub struct SchemaId(pub i32);

impl fmt::Display for SchemaId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

/// The digest of a schema's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Guid(pub [u8; 16]);

impl fmt::Display for Guid {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&text::string(Scalar::Uuid(&self.0)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    Id(SchemaId),
    Guid(Guid),
}

pub struct Frame<'a> {
    pub tag: Tag,
    /// What follows the tag.
    pub rest: &'a [u8],
    /// The whole payload, if the tag is in a header. Otherwise the body is at the end of `rest`.
    pub body: Option<&'a [u8]>,
}

#[inline]
fn split(bytes: &[u8]) -> Option<(Tag, &[u8])> {
    match bytes.split_first()? {
        (0, rest) => rest
            .split_first_chunk()
            .map(|(id, rest)| (Tag::Id(SchemaId(i32::from_be_bytes(*id))), rest)),
        (1, rest) => rest
            .split_first_chunk()
            .map(|(guid, rest)| (Tag::Guid(Guid(*guid)), rest)),
        _ => None,
    }
}

/// `None` for a null, and for bytes that name no schema.
#[inline]
pub fn frame<'a>(record: &'a impl Carrier, side: Side) -> Option<Result<Frame<'a>>> {
    let payload = record.payload(side)?;
    // Of several headers with the name, the last counts, as for Kafka's `lastHeader`.
    let header = record
        .headers()
        .filter(|header| header.key == side.header_name().as_bytes())
        .last();
    let Some(header) = header.and_then(|header| header.value) else {
        return split(payload).map(|(tag, rest)| {
            Ok(Frame {
                tag,
                rest,
                body: None,
            })
        });
    };
    let framed = split(header).map(|(tag, rest)| Frame {
        tag,
        rest,
        body: Some(payload),
    });
    Some(framed.ok_or_else(|| {
        Fault::new(format!(
            "the header {} holds no id or guid",
            side.header_name()
        ))
    }))
}

/// Whether it is worth telling the user. Many 8-byte integers start with a zero too.
pub fn looks_framed(record: &impl Carrier, side: Side) -> bool {
    match frame(record, side) {
        Some(Ok(Frame { body: Some(_), .. })) => true,
        Some(Ok(Frame {
            tag: Tag::Id(id),
            rest,
            ..
        })) => id.0 > 0 && !matches!(rest.len(), 0 | 3),
        _ => false,
    }
}
