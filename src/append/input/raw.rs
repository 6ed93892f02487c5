//! Whole batches, as a `.log` and `cat --raw` hold them.

use std::io::Read;

use super::{Place, pump, too_long};
use crate::append::appender::{Appender, Incoming};
use crate::codec::{InflateError, Inflater};
use crate::error::Result;
use crate::format::batch::Header;
use crate::format::control::Marker;
use crate::format::payload::Payload;
use crate::types::Position;

/// The batch that `bytes` starts with, which is at `position` of the input. `None` if it is not all
/// there.
pub fn parse<'a>(
    bytes: &'a [u8],
    position: Position,
    limit_bytes: usize,
    inflater: &mut Inflater,
) -> Result<Option<Incoming<'a>>> {
    let place = Place::Byte(position);
    let Some(header) = Header::parse(bytes) else {
        return Ok(None);
    };
    if header.has_known_magic()
        && header.has_possible_length()
        && let Some(why) = header.impossibility()
    {
        return Err(place.refuses(format!("no broker takes this batch: {why}")));
    }
    if !header.is_plausible() {
        let hint = if bytes[0] == b'{' {
            "; JSON lines are read without --raw"
        } else {
            ""
        };
        return Err(place.refuses(format!("no batch starts here{hint}")));
    }
    if header.size() > limit_bytes as u64 {
        return Err(too_long(place, "batch", limit_bytes));
    }
    let Some(bytes) = bytes.get(..header.size() as usize) else {
        return Ok(None);
    };
    if !header.crc_matches(bytes) {
        return Err(place.refuses("the batch fails its CRC"));
    }
    let records = if header.is_control() {
        0
    } else {
        header.count as u64
    };
    let mut batch = Incoming {
        bytes,
        header,
        first_offset: header.base_offset,
        records,
        marker: None,
        place,
    };
    if header.is_wrapper() || header.is_control() {
        look_inside(&mut batch, inflater).map_err(|error| match error {
            InflateError::Corrupt(cause) => {
                place.refuses(format!("the batch's records cannot be read: {cause}"))
            }
            InflateError::OutOfMemory(cause) => {
                place.refuses(format!("the batch was not inflated, because {cause}"))
            }
            InflateError::TooLarge => {
                place.refuses("the batch inflates to more than --max-inflate-bytes")
            }
        })?;
    }
    Ok(Some(batch))
}

/// For a control batch's marker, or a legacy wrapper's first offset and count.
fn look_inside(batch: &mut Incoming, inflater: &mut Inflater) -> Result<(), InflateError> {
    let payload = Payload::open(&batch.header, batch.bytes, inflater)?;
    let mut records = payload.records();
    let Some(first) = records.next().transpose()? else {
        return Ok(());
    };
    if batch.header.is_control() {
        batch.marker = Marker::of(&first)?;
    } else {
        batch.first_offset = first.offset;
        batch.records = 1;
        for record in records {
            record?;
            batch.records += 1;
        }
    }
    Ok(())
}

/// Appends each batch of the input.
pub fn feed(
    input: impl Read,
    limit_bytes: usize,
    mut inflater: Inflater,
    appender: &mut Appender,
) -> Result<()> {
    let mut position = Position::START;
    pump(input, |bytes, is_last| {
        let mut rest = bytes;
        while let Some(batch) = parse(rest, position, limit_bytes, &mut inflater)? {
            appender.append(&batch)?;
            rest = &rest[batch.bytes.len()..];
            position = position + batch.header.size();
        }
        if is_last && !rest.is_empty() {
            return Err(Place::Byte(position)
                .refuses(format!("the input ends {} bytes into a batch", rest.len())));
        }
        appender.drain()?;
        Ok(bytes.len() - rest.len())
    })
}
