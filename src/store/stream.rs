//! A stream, such as standard input, as a file of which only a stretch is at hand.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::source::Bytes;
use super::{Access, Source, local};
use crate::error::{At, Result};
use crate::types::Position;

const STRETCH_BYTES: usize = 16 << 20;

/// Input that can be read only once, such as a pipe.
pub struct Stream<R> {
    name: PathBuf,
    reader: R,
    access: Access,
    held: Held,
}

/// The bytes from `start` on. What has been let go reads as zeros.
#[derive(Clone)]
struct Held {
    start: Position,
    bytes: Arc<Vec<u8>>,
}

impl Bytes for Held {
    fn read_at(&self, _: &Path, position: Position, buffer: &mut [u8]) -> Result<()> {
        let (gone, rest) =
            buffer.split_at_mut((self.start - position).min(buffer.len() as u64) as usize);
        gone.fill(0);
        rest.copy_from_slice(&self.bytes[(position - self.start) as usize..][..rest.len()]);
        Ok(())
    }

    fn has_changed(&self, _: &Path) -> Result<bool> {
        Ok(false)
    }
}

/// How far a source shows its stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Partly,
    ToTheEnd,
}

impl<R: Read> Stream<R> {
    /// `head` is what was taken from the reader already.
    pub(super) fn new(name: &Path, head: Vec<u8>, reader: R, access: Access) -> Self {
        Self {
            name: name.into(),
            reader,
            access,
            held: Held {
                start: Position::START,
                bytes: Arc::new(head),
            },
        }
    }

    /// Lets go of all before `start`, and reads on.
    pub fn stretch_from(&mut self, start: Position) -> Result<(Source, Reach)> {
        let bytes = Arc::make_mut(&mut self.held.bytes);
        bytes.drain(..(start - std::mem::replace(&mut self.held.start, start)) as usize);
        let room = (STRETCH_BYTES - bytes.len()) as u64;
        let reach = match self
            .reader
            .by_ref()
            .take(room)
            .read_to_end(bytes)
            .at(&self.name)? as u64
        {
            read if read < room => Reach::ToTheEnd,
            _ => Reach::Partly,
        };
        let end = start + bytes.len() as u64;
        Ok((
            Source::new(&self.name, end.0, self.held.clone(), None),
            reach,
        ))
    }

    /// The last stretch and all that follows it, in a temporary file.
    pub fn rest(self) -> Result<Source> {
        let folder = std::env::temp_dir();
        let mut file = tempfile::tempfile_in(&folder).at(&folder)?;
        file.seek(SeekFrom::Start(self.held.start.0)).at(&folder)?;
        io::copy(&mut self.held.bytes.chain(self.reader), &mut file).at(&folder)?;
        local::source_of(&self.name, file, self.access)
    }
}
