//! What `write` appends: JSON lines, raw batches, or generated records.

pub mod generate;
pub mod json;
pub mod lines;
pub mod raw;

use std::fmt;
use std::io::{ErrorKind, Read};
use std::path::Path;

use crate::error::{At, Error, Result};
use crate::types::{Offset, Position};

const NAME: &str = "standard input";
const CHUNK_BYTES: usize = 2 << 20;

/// A place in the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Line(u64),
    /// The first byte of a raw batch.
    Byte(Position),
    Generated(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(number) => write!(f, "line {number}"),
            Self::Byte(position) => write!(f, "byte {position}"),
            Self::Generated(number) => write!(f, "record {number}"),
        }
    }
}

impl Place {
    /// The failure that names this place.
    pub fn refuses(self, cause: impl fmt::Display) -> Error {
        let name = if matches!(self, Self::Generated(_)) {
            "--generate"
        } else {
            NAME
        };
        Error::refused(Path::new(name), format!("{self}: {cause}"))
    }

    /// Whether these offsets can follow a log that ends before `end`.
    #[inline]
    pub(super) fn check_offsets(self, first: Offset, last: Offset, end: Offset) -> Result<()> {
        if first < end {
            Err(self.refuses(format!(
                "offset {first} is below the log's end, offset {end}; offsets must rise"
            )))
        } else if last < first || last == Offset::MAX {
            Err(self.refuses(format!("a log cannot hold offsets {first} to {last}")))
        } else {
            Ok(())
        }
    }
}

/// Shows `take` all that has arrived and is not used, as soon as it arrives, and says whether that
/// is the last of it. `take` says how many bytes it used, and fails once it would need too many.
fn pump(mut input: impl Read, mut take: impl FnMut(&[u8], bool) -> Result<usize>) -> Result<()> {
    let mut buffer = vec![0; CHUNK_BYTES];
    let mut filled = 0;
    loop {
        if filled == buffer.len() {
            buffer.resize(filled + CHUNK_BYTES, 0);
        }
        let room = (buffer.len() - filled).min(CHUNK_BYTES);
        let count = match input.read(&mut buffer[filled..][..room]) {
            Err(cause) if cause.kind() == ErrorKind::Interrupted => continue,
            result => result.at(Path::new(NAME))?,
        };
        filled += count;
        let used = take(&buffer[..filled], count == 0)?;
        if count == 0 {
            return Ok(());
        }
        if used > 0 {
            buffer.copy_within(used..filled, 0);
            filled -= used;
        }
    }
}

fn too_long(place: Place, what: &str, limit_bytes: usize) -> Error {
    place.refuses(format!(
        "the {what} is longer than {limit_bytes} bytes; --max-input-bytes raises the limit"
    ))
}
