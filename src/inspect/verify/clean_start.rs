//! Where a broker finds the end of its log after a clean stop. It goes to the last slot of the
//! active offset index and follows lengths from there, checking nothing.

use crate::error::Result;
use crate::format::batch::{LENGTH_AT, MAGIC_AT, PREFIX_BYTES};
use crate::format::index::OffsetEntry;
use crate::format::legacy;
use crate::log::file::LogFile;
use crate::log::index_file::IndexFile;
use crate::types::{Offset, Position};
use crate::wire::Reader;

#[derive(Clone, Copy, Debug)]
pub(super) struct Outcome {
    /// Where the walk began.
    pub from: Position,
    /// The offset that the broker will give out next. `None` if it exits.
    pub end: Option<Offset>,
}

pub(super) fn find_end(log: &LogFile, index: &IndexFile<OffsetEntry>) -> Result<Outcome> {
    let last_slot = index.slots().checked_sub(1).map(|slot| index.get(slot)).transpose()?;
    let entry = last_slot.unwrap_or(OffsetEntry { offset: index.base, position: Position::START });
    let (mut at, mut end) = (entry.position, None);
    while log.end() - at > MAGIC_AT as u64 + 1 {
        let length = Reader(log.source.peek(at + LENGTH_AT as u64, &mut [0; 4])?).i32().unwrap_or(0);
        if i64::from(length) < (legacy::least_size(0) - PREFIX_BYTES) as i64 {
            return Ok(Outcome { from: entry.position, end: None });
        }
        let Some(header) = log.peek_header(at)?.filter(|header| at + header.size() <= log.end()) else { break };
        if end.is_some() || header.last_offset() >= entry.offset {
            end = Some(header.next_offset());
        }
        at = at + header.size();
    }
    // Without a batch that reaches the entry's offset, the segment counts as empty.
    Ok(Outcome { from: entry.position, end: end.or(Some(index.base)) })
}
