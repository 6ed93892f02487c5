//! The records that still parse in the bytes that a new log gives up. No checksum vouches for them,
//! so they are for a person to look at, and never go back into a log.

use std::path::Path;

use super::dropped::Dropped;
use super::new_log::NewLog;
use crate::error::Result;
use crate::format::batch::Header;
use crate::format::payload::Payload;
use crate::format::record::Record;
use crate::log::Reading;
use crate::types::Position;

/// A length in corrupt bytes may be false, so no more than this is read for one batch.
const BATCH_LIMIT_BYTES: u64 = 32 << 20;

/// Shows each such record, with its file and the place of its batch.
pub fn each_record(
    log: &NewLog,
    reading: &Reading,
    mut each: impl FnMut(&Path, Position, &Record) -> Result<()>,
) -> Result<()> {
    for dropped in log.dropped.iter().filter(|it| it.may_hold_records()) {
        records_in(dropped, log, reading, &mut each)?;
    }
    Ok(())
}

fn records_in(
    dropped: &Dropped,
    log: &NewLog,
    reading: &Reading,
    each: &mut impl FnMut(&Path, Position, &Record) -> Result<()>,
) -> Result<()> {
    let file = log.own().open_bare(dropped.origin.segment, reading)?;
    let mut inflater = reading.inflater();
    let mut at = dropped.from;
    while at < dropped.to {
        let header = match file.peek_header(at)? {
            Some(header) if header.is_plausible() => header,
            _ => break,
        };
        let len = header.size().min(dropped.to - at).min(BATCH_LIMIT_BYTES);
        let bytes = file.source.copy(at, len as usize)?;
        if !header.is_control()
            && Header::parse(&bytes).is_some()
            && let Ok(payload) = Payload::open(&header, &bytes, &mut inflater)
        {
            for record in payload.records().flatten() {
                each(file.path(), at, &record)?;
            }
        }
        at = at + header.size();
    }
    Ok(())
}
