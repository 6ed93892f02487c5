//! The encodings of a key or a value that need no schema.

use base64::Engine;

use super::fault::{Fault, Result};
use super::json::Json;
use super::shape::Shape;
use super::sink::{Scalar, Sink};
use super::text;
use crate::wire::Malformed;

/// A way to read bytes that needs no schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    String,
    Json,
    Hex,
    Base64,
    Int32,
    Int64,
}

/// jq stops at 256 levels, and serde_json at 128.
const SURELY_SHALLOW_BRACKETS: usize = 127;

/// The JSON document in these bytes.
pub(super) fn document(bytes: &[u8]) -> Result<&str, Malformed> {
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let json = serde_json::from_slice::<&serde_json::value::RawValue>(text)
        .map_err(|_| Malformed("it is not JSON"))?;
    if memchr::memchr2_iter(b'[', b'{', text).count() > SURELY_SHALLOW_BRACKETS {
        serde_json::from_slice::<serde_json::Value>(text)
            .map_err(|_| Malformed("its JSON is nested too deeply"))?;
    }
    Ok(json.get())
}

impl Encoding {
    /// Every encoding, in the order of the help.
    pub const ALL: [Self; 6] = [
        Self::String,
        Self::Json,
        Self::Hex,
        Self::Base64,
        Self::Int32,
        Self::Int64,
    ];

    /// The word for it on the command line.
    pub fn name(self) -> &'static str {
        ["string", "json", "hex", "base64", "int32", "int64"][self as usize]
    }

    fn integer(self, bytes: &[u8]) -> Result<Scalar<'static>, Malformed> {
        let number = if self == Self::Int32 {
            i32::from_be_bytes(
                bytes
                    .try_into()
                    .map_err(|_| Malformed("an int32 is 4 bytes"))?,
            )
            .into()
        } else {
            i64::from_be_bytes(
                bytes
                    .try_into()
                    .map_err(|_| Malformed("an int64 is 8 bytes"))?,
            )
        };
        Ok(Scalar::Integer(number))
    }

    /// Appends the text form. On a misfit nothing is appended.
    #[inline]
    pub fn text(self, bytes: &[u8], out: &mut Vec<u8>) -> Result<(), Malformed> {
        match self {
            Self::String => out.extend_from_slice(bytes),
            Self::Hex => text::hex(bytes, out),
            Self::Base64 => text::base64(bytes, out),
            Self::Int32 | Self::Int64 => text::put(self.integer(bytes)?, out),
            Self::Json => Json(out)
                .document(document(bytes)?)
                .expect("JSON takes any document"),
        }
        Ok(())
    }

    /// The bytes whose text form this is, for the encodings in which only one can be.
    pub fn parse(self, text: &str) -> Option<Vec<u8>> {
        let byte = |pair: &[u8]| {
            Some(
                (char::from(pair[0]).to_digit(16)? * 16 + char::from(*pair.get(1)?).to_digit(16)?)
                    as u8,
            )
        };
        match self {
            Self::String | Self::Json => None,
            Self::Hex => text.as_bytes().chunks(2).map(byte).collect(),
            Self::Base64 => base64::engine::general_purpose::STANDARD.decode(text).ok(),
            Self::Int32 => text
                .parse()
                .ok()
                .map(|number: i32| number.to_be_bytes().into()),
            Self::Int64 => text
                .parse()
                .ok()
                .map(|number: i64| number.to_be_bytes().into()),
        }
    }

    pub(super) fn shape(self) -> Shape {
        match self {
            Self::String | Self::Hex | Self::Base64 => Shape::Text,
            Self::Json => Shape::Json,
            Self::Int32 => Shape::Int,
            Self::Int64 => Shape::Long,
        }
    }

    pub(super) fn read(self, bytes: &[u8], sink: &mut impl Sink) -> Result<()> {
        let fault = |cause: Malformed| Fault::new(cause.0);
        match self {
            Self::String => sink.scalar(Scalar::Text(super::input::utf8(bytes)?)),
            Self::Json => sink.document(document(bytes).map_err(fault)?),
            Self::Base64 => sink.scalar(Scalar::Bytes(bytes)),
            Self::Int32 | Self::Int64 => sink.scalar(self.integer(bytes).map_err(fault)?),
            Self::Hex => {
                let mut digits = Vec::new();
                text::hex(bytes, &mut digits);
                sink.scalar(Scalar::Text(super::input::utf8(&digits)?))
            }
        }
    }
}
