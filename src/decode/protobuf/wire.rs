//! The fields of a body as they stand on the wire. Each is a tag, which is a number and a wire
//! type, and then the content.

use super::table::Kind;
use crate::decode::fault::{Result, fail};
use crate::decode::input::{Input, MOST_LEVELS};

/// How a field's content is laid out, which its tag tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WireType {
    Varint,
    Fixed64,
    Delimited,
    Group,
    Fixed32,
}

/// A number, or bytes.
#[derive(Clone, Copy, Default)]
pub struct Content<'a> {
    pub number: u64,
    pub bytes: &'a [u8],
}

const START_GROUP: u64 = 3;
const END_GROUP: u64 = 4;

impl Kind {
    #[inline(always)]
    pub(super) fn wire_type(self) -> WireType {
        match self {
            Self::Double | Self::Fixed64 | Self::Sfixed64 => WireType::Fixed64,
            Self::Float | Self::Fixed32 | Self::Sfixed32 => WireType::Fixed32,
            Self::String | Self::Bytes | Self::Message(_) => WireType::Delimited,
            Self::Group(_) => WireType::Group,
            _ => WireType::Varint,
        }
    }
}

#[inline(always)]
fn split(tag: u64) -> Result<(u32, WireType)> {
    let wire_type = match tag & 7 {
        0 => WireType::Varint,
        1 => WireType::Fixed64,
        2 => WireType::Delimited,
        START_GROUP => WireType::Group,
        5 => WireType::Fixed32,
        END_GROUP => fail!("a group ends that did not start"),
        other => fail!("there is no wire type {other}"),
    };
    match u32::try_from(tag) {
        Ok(tag @ 8..) => Ok((tag >> 3, wire_type)),
        _ => fail!("no field can have the number {}", tag >> 3),
    }
}

/// The content of any wire type but a group.
#[inline(always)]
pub fn content<'a>(input: &mut Input<'a>, wire_type: WireType) -> Result<Content<'a>> {
    let number = match wire_type {
        WireType::Varint => input.varint()?,
        WireType::Fixed64 => u64::from_le_bytes(input.array()?),
        WireType::Fixed32 => u32::from_le_bytes(input.array()?).into(),
        WireType::Delimited | WireType::Group => {
            let len = input.varint()?;
            return Ok(Content {
                number: 0,
                bytes: input.take(len)?,
            });
        }
    };
    Ok(Content { number, bytes: &[] })
}

/// Takes the next field: its number, its wire type and its content.
#[inline(always)]
pub fn field<'a>(input: &mut Input<'a>) -> Result<(u32, WireType, Content<'a>)> {
    let (number, wire_type) = split(input.varint()?)?;
    let content = if wire_type == WireType::Group {
        group(input, number, 0)?
    } else {
        content(input, wire_type)?
    };
    Ok((number, wire_type, content))
}

/// The bytes up to the tag that ends the group.
fn group<'a>(input: &mut Input<'a>, number: u32, depth: usize) -> Result<Content<'a>> {
    if depth > MOST_LEVELS {
        fail!("it is nested more than {MOST_LEVELS} levels deep");
    }
    let start = input.0;
    loop {
        let bytes = &start[..start.len() - input.0.len()];
        match input.varint()? {
            tag if tag == u64::from(number) << 3 | END_GROUP => {
                return Ok(Content { number: 0, bytes });
            }
            tag => match split(tag)? {
                (inner, WireType::Group) => group(input, inner, depth + 1)?,
                (_, wire_type) => content(input, wire_type)?,
            },
        };
    }
}
