//! How a record names its schema.
//!
//! | Written by | Before the body | For Protobuf, then |
//! |---|---|---|
//! | Confluent | 0, the id in 4 bytes; or 1, the guid in 16 | the path to the message |
//! | Apicurio 3 | 0, the id in 4 bytes | the message's name |
//! | Apicurio 2 | 0, the id in 8 bytes | the message's name |
//! | AWS Glue | 3; 0, or 5 if the rest is zlib; a UUID | the message's number |
//! | Avro's single-object encoding | 0xc3, 1, a fingerprint of 8 bytes | |
//!
//! Confluent's bytes can also stand in the header `__key_schema_id` or `__value_schema_id`, which
//! then wins. Apicurio can put the id in a header too.

use std::borrow::Cow;
use std::fmt;

use super::fault::{Fault, Result, fail};
use super::input::Input;
use super::sink::Scalar;
use super::text;
use crate::format::record::{Record, RecordHeader};

/// One of the two payloads of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Key,
    Value,
}

impl Side {
    /// The key, and then the value.
    pub const BOTH: [Self; 2] = [Self::Key, Self::Value];

    /// The word for it in messages and in the names of columns.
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

/// A registry's number for a schema.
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

/// How a record names its schema, as far as that is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Named {
    pub id: Option<SchemaId>,
    pub guid: Option<Guid>,
}

/// The kind of bytes that stand before a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    None,
    /// Also that of Apicurio 3.
    Confluent,
    /// That of Apicurio 2.
    Apicurio,
    Glue,
    SingleObject,
}

const GLUE_ZLIB: u8 = 5;

impl Framing {
    /// The frames that a payload can have by its first bytes, the likeliest first.
    #[inline]
    pub fn possible(payload: &[u8]) -> &'static [Self] {
        match (payload, payload.len()) {
            // No registry gives out the id 0.
            ([0, 0, 0, 0, 0, ..], 9..) => &[Self::Apicurio, Self::Confluent],
            ([0, ..], 5..) | ([1, ..], 17..) => &[Self::Confluent],
            ([3, 0 | GLUE_ZLIB, ..], 18..) => &[Self::Glue],
            ([0xc3, 1, ..], 10..) => &[Self::SingleObject],
            _ => &[],
        }
    }

    /// What the frame names, and what follows it.
    pub fn open(self, payload: &[u8]) -> Result<(Named, Cow<'_, [u8]>)> {
        if self != Self::None && !Self::possible(payload).contains(&self) {
            fail!("it does not start with the frame that was asked for");
        }
        let mut named = Named::default();
        let mut input = Input(payload);
        match self {
            Self::None => {}
            Self::Confluent => {
                let (tag, rest) = split(payload).expect("the frame is possible");
                named = tag.named();
                input = Input(rest);
            }
            Self::Apicurio => {
                input.take(5)?;
                named.id = Some(SchemaId(i32::from_be_bytes(input.array()?)));
            }
            Self::Glue => {
                let [_, compression] = input.array()?;
                named.guid = Some(Guid(input.array()?));
                if compression == GLUE_ZLIB {
                    return Ok((named, inflate_zlib(input.0)?.into()));
                }
            }
            Self::SingleObject => _ = input.take(10)?,
        }
        Ok((named, input.0.into()))
    }
}

fn inflate_zlib(packed: &[u8]) -> Result<Vec<u8>> {
    const MOST_BYTES: usize = 64 << 20;
    let mut decoder = libdeflater::Decompressor::new();
    let mut room_bytes = 4 * packed.len() + 256;
    loop {
        let mut body = vec![0; room_bytes.min(MOST_BYTES)];
        match decoder.zlib_decompress(packed, &mut body) {
            Ok(len) => {
                body.truncate(len);
                return Ok(body);
            }
            Err(libdeflater::DecompressionError::BadData) => fail!("its zlib data is corrupt"),
            Err(_) if room_bytes < MOST_BYTES => room_bytes *= 4,
            Err(_) => fail!("it inflates to more than {} MiB", MOST_BYTES >> 20),
        }
    }
}

/// How one of Confluent's frames names a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    Id(SchemaId),
    Guid(Guid),
}

impl Tag {
    /// As much as the tag tells by itself.
    pub fn named(self) -> Named {
        let mut named = Named::default();
        match self {
            Self::Id(id) => named.id = Some(id),
            Self::Guid(guid) => named.guid = Some(guid),
        }
        named
    }
}

/// One of Confluent's frames.
pub struct Frame<'a> {
    pub tag: Tag,
    /// What follows the tag.
    pub rest: &'a [u8],
    /// The whole payload, if the tag is in a header. Otherwise the body is at the end of `rest`.
    pub body: Option<&'a [u8]>,
}

#[inline(always)]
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
#[inline(always)]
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

/// Whether Apicurio's serializer wrote the schema's id into a header.
pub fn has_apicurio_header(record: &impl Carrier, side: Side) -> bool {
    let prefix = ["apicurio.key.", "apicurio.value."][side as usize].as_bytes();
    record.headers().any(|it| it.key.starts_with(prefix))
}

/// Whether it is worth telling the user. Many 8-byte integers start with a zero too.
#[inline(always)]
pub fn looks_framed(record: &impl Carrier, side: Side) -> bool {
    // A dump asks this of every record, and most fail at their first byte.
    let starts_with_zero = matches!(record.payload(side), Some([0, ..]));
    (starts_with_zero || record.headers().next().is_some()) && has_likely_frame(record, side)
}

#[inline(never)]
fn has_likely_frame(record: &impl Carrier, side: Side) -> bool {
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
