//! A file's bytes, mapped or read. Input is opened here, for reading only.

mod guard;

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use guard::GuardedMap;
pub use guard::survive_file_size_limit;

use crate::error::{At, Error, Result};
use crate::types::Position;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Map,
    Read,
}

/// Up to this size, one `read` costs less than a map.
const SMALL_FILE_BYTES: u64 = 64 << 10;
const READ_AHEAD_BYTES: usize = 256 << 10;
const RELEASE_BYTES: u64 = 8 << 20;
/// A stream longer than this waits in a temporary file.
const STREAM_MEMORY_BYTES: u64 = 16 << 20;
/// The most that is read of a file that is parsed in one piece, such as a checkpoint.
const WHOLE_FILE_LIMIT_BYTES: u64 = 256 << 20;

enum Backing {
    Memory(Vec<u8>),
    Map(File, GuardedMap),
    File(File),
}

/// A file as long as it was when opened.
pub struct Source {
    path: PathBuf,
    len: u64,
    backing: Backing,
}

impl Source {
    pub fn open(path: &Path, access: Access) -> Result<Self> {
        // Without O_NONBLOCK, opening a FIFO waits for a writer.
        let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path).at(path)?;
        Self::from_file(path, file, access)
    }

    fn from_file(path: &Path, file: File, access: Access) -> Result<Self> {
        let metadata = file.metadata().at(path)?;
        if !metadata.is_file() {
            return Err(Error::refused(path, "not a regular file; to read a pipe, give - and redirect standard input"));
        }
        let len = metadata.len();
        let backing = if len <= SMALL_FILE_BYTES {
            let mut bytes = vec![0; len as usize];
            read_exact(&file, path, len, Position::START, &mut bytes)?;
            Backing::Memory(bytes)
        } else if access == Access::Map
            && let Ok(map) = GuardedMap::new(&file, len)
        {
            Backing::Map(file, map)
        } else {
            // Also where the file system or a limit on address space allows no map.
            Backing::File(file)
        };
        Ok(Self { path: path.into(), len, backing })
    }

    pub fn from_bytes(path: &Path, bytes: Vec<u8>) -> Self {
        Self { path: path.into(), len: bytes.len() as u64, backing: Backing::Memory(bytes) }
    }

    /// Takes in a whole stream, since finding the batch after damage needs to look back and forth.
    pub fn from_stream(name: &Path, mut stream: impl Read, access: Access) -> Result<Self> {
        let mut head = Vec::new();
        if (stream.by_ref().take(STREAM_MEMORY_BYTES).read_to_end(&mut head).at(name)? as u64) < STREAM_MEMORY_BYTES {
            return Ok(Self::from_bytes(name, head));
        }
        let folder = std::env::temp_dir();
        let mut file = tempfile::tempfile_in(&folder).at(&folder)?;
        io::copy(&mut io::Cursor::new(head).chain(stream), &mut file).and_then(|_| file.rewind()).at(&folder)?;
        Self::from_file(name, file, access)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn end(&self) -> Position {
        Position(self.len)
    }

    #[inline]
    fn in_memory(&self) -> Option<&[u8]> {
        match &self.backing {
            Backing::Memory(bytes) => Some(bytes),
            Backing::Map(_, map) => Some(map.bytes()),
            Backing::File(_) => None,
        }
    }

    /// A few bytes from anywhere, by a system call: cheaper than faulting pages in for them.
    /// Fills `buffer` as far as the file goes.
    pub fn peek<'b>(&self, at: Position, buffer: &'b mut [u8]) -> Result<&'b [u8]> {
        let len = (self.end() - at).min(buffer.len() as u64) as usize;
        let buffer = &mut buffer[..len];
        match &self.backing {
            Backing::Memory(_) if len == 0 => {}
            Backing::Memory(bytes) => buffer.copy_from_slice(&bytes[at.0 as usize..][..len]),
            Backing::Map(file, _) | Backing::File(file) => read_exact(file, &self.path, self.len, at, buffer)?,
        }
        Ok(buffer)
    }

    /// Fails if what was read so far may not have been the file's bytes. Call it before a result leaves.
    pub fn confirm(&self) -> Result<()> {
        let Backing::Map(file, map) = &self.backing else { return Ok(()) };
        // A cut within a page shows zeros without a fault, so the length counts too.
        let shrank = file.metadata().at(&self.path)?.len() < self.len;
        match map.fault() {
            None if !shrank => return Ok(()),
            // A plain read of the same byte tells a failing disk's error.
            Some(at) if !shrank => read_exact(file, &self.path, self.len, Position(at), &mut [0])?,
            _ => {}
        }
        Err(Error::Shrank { path: self.path.clone(), was: self.len })
    }

    /// Says that a stretch will not be needed again soon.
    pub fn release(&self, from: Position, to: Position) {
        if let Backing::Map(_, map) = &self.backing {
            map.release(from.0 as usize, (to.min(self.end()) - from) as usize);
        }
    }
}

fn read_exact(file: &File, path: &Path, len: u64, position: Position, buffer: &mut [u8]) -> Result<()> {
    file.read_exact_at(buffer, position.0).map_err(|cause| match cause.kind() {
        io::ErrorKind::UnexpectedEof => Error::Shrank { path: path.into(), was: len },
        _ => Error::Read { path: path.into(), position, cause },
    })
}

/// One reader's view of a source: slices of the map, or of a buffer that follows the reader.
pub struct Window<'s> {
    source: &'s Source,
    buffer: Vec<u8>,
    start: Position,
    /// Where a long search last let go of mapped pages.
    released: Option<Position>,
}

impl<'s> Window<'s> {
    pub fn new(source: &'s Source) -> Self {
        Self { source, buffer: Vec::new(), start: Position::START, released: None }
    }

    /// `len` bytes from `at`, or as many as the file has there.
    #[inline(always)]
    pub fn get(&mut self, at: Position, len: usize) -> Result<&[u8]> {
        let len = (self.source.end() - at).min(len as u64) as usize;
        if let Some(bytes) = self.source.in_memory() {
            return Ok(bytes.get(at.0 as usize..at.0 as usize + len).unwrap_or_default());
        }
        if at < self.start || at - self.start + len as u64 > self.buffer.len() as u64 {
            self.fill(at, len)?;
        }
        Ok(&self.buffer[(at - self.start) as usize..][..len])
    }

    fn fill(&mut self, at: Position, len: usize) -> Result<()> {
        // Read ahead more the longer the reader stays, so that a glance stays cheap.
        let ahead = (self.buffer.len() * 4).clamp(4096, READ_AHEAD_BYTES);
        let len = (self.source.end() - at).min(len.max(ahead) as u64) as usize;
        let more = len.saturating_sub(self.buffer.len());
        self.buffer.try_reserve_exact(more).map_err(io::Error::from).at(self.source.path())?;
        self.buffer.resize(len, 0);
        self.start = at;
        let filled = self.source.peek(at, &mut self.buffer).map(drop);
        filled.inspect_err(|_| self.buffer.clear())
    }

    /// Says how far a long search has come, either way, so that the pages it passed do not stay resident.
    #[inline]
    pub fn leave_behind(&mut self, at: Position) {
        let before = *self.released.get_or_insert(at);
        if at.0.abs_diff(before.0) >= RELEASE_BYTES {
            self.source.release(at.min(before), at.max(before));
            self.released = Some(at);
        }
    }

    /// Gets the bytes again from the file when next asked.
    pub fn forget(&mut self) {
        self.buffer.clear();
    }
}

/// All of a file that is parsed in one piece.
pub fn read_whole(path: &Path) -> Result<Vec<u8>> {
    let source = Source::open(path, Access::Read)?;
    if source.len > WHOLE_FILE_LIMIT_BYTES {
        return Err(Error::refused(path, format!("{} bytes is too large for a file of this kind", source.len)));
    }
    match source.backing {
        Backing::Memory(bytes) => Ok(bytes),
        _ => Ok(Window::new(&source).get(Position::START, source.len as usize)?.to_vec()),
    }
}

/// `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    match read_whole(path) {
        Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).into_owned())),
        Err(Error::Io { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_cut_under_its_reader_is_an_error_and_no_signal() {
        for (access, kept) in [(Access::Map, 100), (Access::Map, (1 << 20) - 5), (Access::Read, 100)] {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, vec![7; 1 << 20]).unwrap();
            let source = Source::open(file.path(), access).unwrap();
            assert!(source.confirm().is_ok());
            file.as_file().set_len(kept).unwrap();
            let last = Window::new(&source).get(Position((1 << 20) - 1), 1).map(|bytes| bytes[0]);
            assert!(matches!(last.and_then(|byte| source.confirm().map(|()| byte)), Err(Error::Shrank { .. })));
        }
    }
}
