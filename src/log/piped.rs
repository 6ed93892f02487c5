//! A segment that comes through a pipe, read a stretch at a time with the result of reading it
//! whole.

use std::io::Read;
use std::ops::ControlFlow;

use super::Reading;
use super::file::LogFile;
use super::scan::{Cursor, Depth, Entry};
use crate::error::Result;
use crate::store::{Reach, Stream};
use crate::types::Position;

/// Whether a batch is in its place can depend on this many after it.
const BATCHES_AHEAD: usize = 2;

/// Gives `each` a file, the cursor to scan it from, and where to stop. The last call has no such
/// limit.
///
/// Finding the batch after damage needs to look back and forth. So from the first damage on, or
/// from batches too large for a stretch, the rest of the stream is taken in whole.
pub fn in_stretches(
    mut stream: Stream<impl Read>,
    reading: &Reading,
    mut each: impl FnMut(&LogFile, Cursor, Option<Cursor>) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let mut start = Cursor::at(Position::START);
    loop {
        let (source, reach) = stream.stretch_from(start.position)?;
        let log = LogFile::new(source, reading);
        if reach == Reach::ToTheEnd {
            return each(&log, start, None).map(drop);
        }
        let end = end_of_certainty(&log, start)?;
        if end == start {
            return each(&LogFile::new(stream.rest()?, reading), start, None).map(drop);
        }
        if each(&log, start, Some(end))?.is_break() {
            return Ok(());
        }
        start = end;
    }
}

/// The end of the intact batches from `start` on, as far as no later byte can change what they are.
fn end_of_certainty(log: &LogFile, start: Cursor) -> Result<Cursor> {
    log.scan(start, Depth::Checksums, |scanner| {
        let mut recent = [start; BATCHES_AHEAD + 1];
        while let Some(Entry::Sound(_)) = scanner.next_entry()? {
            recent.rotate_left(1);
            recent[BATCHES_AHEAD] = scanner.cursor();
        }
        Ok(recent[0])
    })
}
