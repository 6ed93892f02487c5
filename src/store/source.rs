//! An open file, and the one way to read it that notices when it changes meanwhile.

use std::io;
use std::path::{Path, PathBuf};

use super::cache::ColdPages;
use super::guard::GuardedMap;
use crate::error::{Error, Result};
use crate::types::Position;

const READ_AHEAD_BYTES: usize = 256 << 10;
/// From this distance on, a system call for a few bytes beats touching a mapped page.
const SPARSE_BYTES: u64 = 8192;
const RELEASE_BYTES: u64 = 8 << 20;

/// A back end's file that is too large to hold in memory.
pub(super) trait Bytes: Send + Sync {
    fn read_at(&self, path: &Path, position: Position, buffer: &mut [u8]) -> Result<()>;
    /// Whether bytes that were there when the file was opened may be different now.
    fn has_changed(&self, path: &Path) -> Result<bool>;

    fn map_part(&self, _from: Position, _len: u64) -> Option<GuardedMap> {
        None
    }
}

enum Backing {
    Memory(Vec<u8>),
    Map(Box<dyn Bytes>, GuardedMap),
    Read(Box<dyn Bytes>),
}

/// A file, as long as it was when it was opened.
pub struct Source {
    path: PathBuf,
    len: u64,
    backing: Backing,
    /// It is dropped after the map, because a mapped page cannot leave the cache.
    cold: Option<ColdPages>,
}

impl Source {
    pub(super) fn new(
        path: &Path,
        len: u64,
        bytes: impl Bytes + 'static,
        map: Option<GuardedMap>,
    ) -> Self {
        let backing = match map {
            Some(map) => Backing::Map(Box::new(bytes), map),
            None => Backing::Read(Box::new(bytes)),
        };
        Self {
            path: path.into(),
            len,
            backing,
            cold: None,
        }
    }

    /// Bytes in memory that stand for a file.
    pub fn from_bytes(path: &Path, bytes: Vec<u8>) -> Self {
        Self {
            path: path.into(),
            len: bytes.len() as u64,
            backing: Backing::Memory(bytes),
            cold: None,
        }
    }

    /// A file that is in memory has been read already, so its pages can go at once.
    pub(super) fn evicting(self, cold: Option<ColdPages>) -> Self {
        if matches!(self.backing, Backing::Memory(_)) {
            return self;
        }
        Self { cold, ..self }
    }

    /// The same file, as if it ended here.
    pub fn ending_at(self, end: Position) -> Self {
        Self {
            len: self.len.min(end.0),
            ..self
        }
    }

    /// A map of a stretch, if this is a local file.
    pub(super) fn map_part(&self, from: Position, len: u64) -> Option<GuardedMap> {
        match &self.backing {
            Backing::Map(bytes, _) | Backing::Read(bytes) => bytes.map_part(from, len),
            Backing::Memory(_) => None,
        }
    }

    /// The path that messages name.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its size when it was opened.
    #[inline]
    pub fn end(&self) -> Position {
        Position(self.len)
    }

    /// Lends `reader` a window on the file, and gives its result only if the file did not change
    /// meanwhile. There is no other way to a mapped byte, so no caller can forget to ask.
    #[inline]
    pub fn read<'s, T>(&'s self, reader: impl FnOnce(&mut Window<'s>) -> Result<T>) -> Result<T> {
        let in_memory = match &self.backing {
            Backing::Memory(bytes) => Some(&bytes[..]),
            Backing::Map(_, map) => Some(map.bytes()),
            Backing::Read(_) => None,
        };
        let result = reader(&mut Window {
            in_memory,
            ..self.buffered()
        });
        self.vouch().and(result)
    }

    /// A window that copies what it shows. Each slice is true of one moment, which is all that a
    /// reader of independent entries, such as those of an index, needs.
    pub fn buffered(&self) -> Window<'_> {
        let in_memory = if let Backing::Memory(bytes) = &self.backing {
            Some(&bytes[..])
        } else {
            None
        };
        Window {
            source: self,
            in_memory,
            buffer: Vec::new(),
            start: Position::START,
            released: None,
        }
    }

    /// Fails if what was read so far may not be the file's bytes. [`Self::read`] ends with this. A
    /// reader calls it only to pass on a part of its result early.
    pub fn vouch(&self) -> Result<()> {
        let (bytes, fault) = match &self.backing {
            Backing::Memory(_) => return Ok(()),
            Backing::Map(bytes, map) => (bytes, map.fault()),
            Backing::Read(bytes) => (bytes, None),
        };
        // A plain read of the byte that faulted tells the error of a failing disk.
        fault.map_or(Ok(()), |at| {
            bytes.read_at(&self.path, Position(at), &mut [0])
        })?;
        if fault.is_some() || bytes.has_changed(&self.path)? {
            return Err(Error::Changed {
                path: self.path.clone(),
            });
        }
        Ok(())
    }

    /// Fills `buffer` from `at`, as far as the file goes. For a few bytes, this system call is
    /// cheaper than faulting their pages in.
    pub fn peek<'b>(&self, at: Position, buffer: &'b mut [u8]) -> Result<&'b [u8]> {
        let len = (self.end() - at).min(buffer.len() as u64) as usize;
        let buffer = &mut buffer[..len];
        match &self.backing {
            _ if len == 0 => {}
            Backing::Memory(bytes) => buffer.copy_from_slice(&bytes[at.0 as usize..][..len]),
            Backing::Map(bytes, _) | Backing::Read(bytes) => {
                bytes.read_at(&self.path, at, buffer)?
            }
        }
        Ok(buffer)
    }

    /// A copy of `len` bytes from `at`, or of as many as the file has there.
    pub fn copy(&self, at: Position, len: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.peek_into(at, len, &mut bytes).map(|()| bytes)
    }

    /// All of the file.
    pub(super) fn into_bytes(self) -> Result<Vec<u8>> {
        match self.backing {
            Backing::Memory(mut bytes) => {
                bytes.truncate(self.len as usize);
                Ok(bytes)
            }
            Backing::Map(..) | Backing::Read(_) => self.copy(Position::START, self.len as usize),
        }
    }

    fn peek_into(&self, at: Position, len: usize, buffer: &mut Vec<u8>) -> Result<()> {
        let len = (self.end() - at).min(len as u64) as usize;
        crate::memory::reserve(buffer, len).map_err(|cause| Error::Read {
            path: self.path.clone(),
            position: at,
            cause: io::Error::new(io::ErrorKind::OutOfMemory, cause),
        })?;
        buffer.resize(len, 0);
        self.peek(at, buffer).map(drop)
    }

    /// Says that a stretch will not be needed again soon.
    pub fn release(&self, from: Position, to: Position) {
        if let Backing::Map(_, map) = &self.backing {
            map.release(from.0 as usize, (to.min(self.end()) - from) as usize);
        }
        if let Some(cold) = &self.cold {
            cold.evict(from.0..to.0);
        }
    }
}

/// One reader's view of a source: slices of the map, or of a buffer that follows the reader.
pub struct Window<'s> {
    source: &'s Source,
    in_memory: Option<&'s [u8]>,
    buffer: Vec<u8>,
    start: Position,
    /// Where a long search last let go of mapped pages.
    released: Option<Position>,
}

impl Window<'_> {
    /// `len` bytes from `at`, or as many as the file has there.
    #[inline(always)]
    pub fn get(&mut self, at: Position, len: usize) -> Result<&[u8]> {
        let len = (self.source.end() - at).min(len as u64) as usize;
        if let Some(bytes) = self.in_memory {
            return Ok(bytes
                .get(at.0 as usize..at.0 as usize + len)
                .unwrap_or_default());
        }
        if at < self.start || at - self.start + len as u64 > self.buffer.len() as u64 {
            self.fill(at, len)?;
        }
        Ok(&self.buffer[(at - self.start) as usize..][..len])
    }

    /// The bytes from `at` on that can be had without reading the file.
    #[inline]
    pub fn at_hand(&self, at: Position) -> &[u8] {
        let (start, bytes) = self
            .in_memory
            .map_or((self.start, &self.buffer[..]), |bytes| {
                (Position::START, bytes)
            });
        if at < start {
            return &[];
        }
        let end = (self.source.end() - start).min(bytes.len() as u64) as usize;
        bytes.get((at - start) as usize..end).unwrap_or_default()
    }

    /// Whether one who wants a few bytes at this distance from the last had better
    /// [`Source::peek`]. A file that is not mapped may be far away, where each read is dear however
    /// small it is.
    #[inline]
    pub fn is_worth_skipping(&self, distance: u64) -> bool {
        distance
            >= if self.in_memory.is_some() {
                SPARSE_BYTES
            } else {
                READ_AHEAD_BYTES as u64
            }
    }

    fn fill(&mut self, at: Position, len: usize) -> Result<()> {
        // The longer a reader stays, the further this reads ahead, so that a glance stays cheap.
        let ahead = (self.buffer.len() * 4).clamp(4096, READ_AHEAD_BYTES);
        self.start = at;
        self.source
            .peek_into(at, len.max(ahead), &mut self.buffer)
            .inspect_err(|_| self.buffer.clear())
    }

    /// Says how far a long search has come, in either direction, so that the pages that it has
    /// passed do not stay resident.
    #[inline]
    pub fn leave_behind(&mut self, at: Position) {
        let before = *self.released.get_or_insert(at);
        if at.0.abs_diff(before.0) >= RELEASE_BYTES {
            self.source.release(at.min(before), at.max(before));
            self.released = Some(at);
        }
    }

    /// Makes the window get its bytes from the file again when it is next asked.
    pub fn forget(&mut self) {
        self.buffer.clear();
    }
}
