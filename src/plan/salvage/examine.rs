//! Reading the records of batches, to be sure of them before they go into a new log.

use std::ops::ControlFlow;

use super::run::{Origin, Run};
use crate::codec::{InflateError, Inflater};
use crate::error::Result;
use crate::format::batch::Header;
use crate::format::control::Marker;
use crate::format::payload::Payload;
use crate::log::file::LogFile;
use crate::log::scan::{Cursor, Depth, Entry};
use crate::log::survey::Telling;
use crate::types::Offset;
use crate::wire::Malformed;

/// What only a batch's records tell.
#[derive(Clone, Copy, Debug)]
pub struct Inside {
    pub first_offset: Offset,
    pub marker: Option<Marker>,
}

/// Reads every record. A batch that is only too large to inflate is taken on the word of its CRC.
pub fn examine(
    header: &Header,
    batch: &[u8],
    inflater: &mut Inflater,
) -> Result<Inside, Malformed> {
    // At offset 0, a wrapper's messages keep their own numbers, whatever became of the wrapper's.
    let unshifted = Header {
        base_offset: Offset(0),
        ..*header
    };
    let mut inside = Inside {
        first_offset: header.base_offset,
        marker: None,
    };
    let payload = match Payload::open(&unshifted, batch, inflater) {
        Ok(payload) => payload,
        Err(InflateError::TooLarge | InflateError::OutOfMemory(_)) => return Ok(inside),
        Err(InflateError::Corrupt(cause)) => return Err(cause),
    };
    let mut first = None;
    for record in payload.records() {
        let record = record?;
        if record.fails_crc() {
            return Err(Malformed("a message inside it fails its CRC"));
        }
        if header.is_control() && first.is_none() {
            inside.marker = Marker::of(&record)?;
        }
        let first = *first.get_or_insert(record.offset);
        if header.is_wrapper() {
            inside.first_offset = header.base_offset - (record.offset - first);
        }
    }
    Ok(inside)
}

/// Shows each entry of a file from `start` on. With a batch comes its run, or the reason why its
/// records cannot be read.
pub fn each_entry(
    log: &LogFile,
    origin: Origin,
    start: Cursor,
    mut each: impl FnMut(&Entry, Option<Result<Run, Malformed>>) -> Result<ControlFlow<()>>,
) -> Result<()> {
    log.survey_with(
        start,
        Depth::Checksums,
        Telling::Whole,
        |batch, scanner, inflater| {
            let inside = examine(&batch.header, scanner.bytes(batch)?, inflater);
            Ok(Some(inside))
        },
        |seen| {
            let (Some(batch), Some(inside)) = (seen.entry.batch(), seen.detail) else {
                return each(&seen.entry, None);
            };
            let run =
                inside.map(|it| Run::of(origin, batch.position, batch.header, it.first_offset));
            each(&seen.entry, Some(run))
        },
    )
}
