//! From a batch's bytes to its records, whatever the magic and the codec.

use super::batch::{HEADER_BYTES, Header};
use super::legacy::{self, Messages};
use super::record::{self, Record};
use crate::codec::{Codec, HeaderChecksum, InflateError, Inflated, Inflater};
use crate::wire::{Malformed, Reader};

/// A batch's records, inflated and not yet parsed.
pub struct Payload<'a> {
    header: &'a Header,
    plain: Inflated<'a>,
}

/// Under magic 0, Kafka computed the checksum of an LZ4 frame's header wrongly.
pub(super) fn lz4_checksum(magic: i8) -> HeaderChecksum {
    if magic == 0 {
        HeaderChecksum::Magic0
    } else {
        HeaderChecksum::Standard
    }
}

impl<'a> Payload<'a> {
    /// `batch` is the whole entry that `header` came from.
    #[inline]
    pub fn open(
        header: &'a Header,
        batch: &'a [u8],
        inflater: &'a mut Inflater,
    ) -> Result<Self, InflateError> {
        let codec = header.codec().ok_or(Malformed("the codec is unknown"))?;
        let (codec, stored) = match (header.is_legacy(), codec) {
            // Kafka does not look at what an empty batch holds.
            (false, _) if header.count == 0 => (Codec::None, &[][..]),
            (false, _) => (codec, batch.get(HEADER_BYTES..).unwrap_or_default()),
            (true, Codec::None) => (codec, batch),
            (true, Codec::Zstd) => return Err(Malformed("zstd needs magic 2").into()),
            (true, _) => (
                codec,
                legacy::key_and_value(header, batch)?
                    .1
                    .ok_or(Malformed("the wrapper is null"))?,
            ),
        };
        Ok(Self {
            header,
            plain: inflater.inflate(codec, lz4_checksum(header.magic), stored)?,
        })
    }

    /// Every key, value and header is somewhere in these bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.plain.bytes
    }

    /// Ends after the first error.
    #[inline]
    pub fn records(&self) -> Records<'_> {
        if !self.header.is_legacy() {
            return Records::Current {
                header: self.header,
                input: Reader(self.bytes()),
                left: self.header.count,
            };
        }
        Messages::new(self.header, self.bytes())
            .map_or_else(|cause| Records::Ended(Some(cause)), Records::Legacy)
    }
}

/// The records of one batch, in either format.
pub enum Records<'a> {
    Current {
        header: &'a Header,
        input: Reader<'a>,
        left: i32,
    },
    Legacy(Messages<'a>),
    Ended(Option<Malformed>),
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>, Malformed>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let item = match self {
            Self::Current {
                input, left: ..=0, ..
            } if input.is_empty() => return None,
            Self::Current { left: ..=0, .. } => Err(Malformed("bytes follow the last record")),
            Self::Current {
                header,
                input,
                left,
            } => {
                *left -= 1;
                record::read(header, input)
            }
            Self::Legacy(messages) => messages.next()?,
            Self::Ended(cause) => Err(cause.take()?),
        };
        if item.is_err() {
            *self = Self::Ended(None);
        }
        Some(item)
    }
}
