//! A file that was cut into chunks, each compressed and encrypted by itself, read as the original.

use std::collections::{BTreeSet, VecDeque};
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::source::Bytes;
use super::{Cipher, Source, locked};
use crate::error::Result;
use crate::types::Position;

const CACHE_BYTES: u64 = 32 << 20;
const MOST_CACHED_CHUNKS: u64 = 16;
/// What a chunk that does not decode reads as. No checksum holds over it, and unlike zeros it
/// cannot pass for preallocated room, so a reader finds damage there and goes on after it.
const FILLER: u8 = 0xff;

/// How a file was cut.
#[derive(Clone, Debug)]
pub struct Chunking {
    pub original_bytes: u64,
    /// Of each chunk but the last, in the original. Never 0.
    pub chunk_bytes: u64,
    pub stored: Stored,
    pub is_compressed: bool,
}

/// Where the chunks lie in the stored file.
#[derive(Clone, Debug)]
pub enum Stored {
    Even {
        each_bytes: u64,
        total_bytes: u64,
    },
    /// The end of each chunk.
    Ends(Arc<[u64]>),
}

impl Chunking {
    /// The number of chunks.
    pub fn count(&self) -> u64 {
        self.original_bytes.div_ceil(self.chunk_bytes)
    }

    /// The stored size of this many chunks.
    fn end_of(&self, chunks: u64) -> u64 {
        match &self.stored {
            Stored::Even { total_bytes, .. } if chunks == self.count() => *total_bytes,
            Stored::Even { each_bytes, .. } => chunks * each_bytes,
            Stored::Ends(ends) => chunks.checked_sub(1).map_or(0, |last| ends[last as usize]),
        }
    }

    /// The size of the whole stored file.
    pub fn stored_bytes(&self) -> u64 {
        self.end_of(self.count())
    }

    /// How much of the original a stored file of this length holds in whole chunks.
    fn original_bytes_in(&self, len: u64) -> u64 {
        let whole = match &self.stored {
            _ if len >= self.stored_bytes() => self.count(),
            Stored::Even { each_bytes, .. } => (len / each_bytes).min(self.count() - 1),
            Stored::Ends(ends) => ends.partition_point(|end| *end <= len) as u64,
        };
        (whole * self.chunk_bytes).min(self.original_bytes)
    }
}

/// The numbers of the chunks that were read and did not decode.
#[derive(Clone, Debug, Default)]
pub struct BadChunks(Arc<Mutex<BTreeSet<u64>>>);

impl BadChunks {
    /// How many different chunks did not decode.
    pub fn count(&self) -> usize {
        locked(&self.0).len()
    }
}

/// Whoever holds the lock of an empty slot fills it.
type Slot = Arc<Mutex<Option<Arc<Vec<u8>>>>>;

struct Chunked {
    stored: Source,
    chunking: Chunking,
    cipher: Option<Cipher>,
    bad: BadChunks,
    recent: Mutex<VecDeque<(u64, Slot)>>,
}

impl Source {
    /// The original of this stored file, as far as its chunks are there.
    pub fn unchunked(self, chunking: Chunking, cipher: Option<Cipher>, bad: BadChunks) -> Self {
        let path = self.path().to_owned();
        let len = chunking.original_bytes_in(self.end().0);
        Self::new(
            &path,
            len,
            Chunked {
                stored: self,
                chunking,
                cipher,
                bad,
                recent: Mutex::default(),
            },
            None,
        )
    }
}

impl Chunked {
    fn decode(&self, number: u64) -> Result<Vec<u8>> {
        let Chunking {
            original_bytes,
            chunk_bytes,
            is_compressed,
            ..
        } = self.chunking;
        let len = chunk_bytes.min(original_bytes - number * chunk_bytes) as usize;
        let from = self.chunking.end_of(number);
        let to = self.chunking.end_of(number + 1);
        let stored = self.stored.copy(Position(from), (to - from) as usize)?;
        let plain = if let Some(cipher) = &self.cipher {
            cipher.decrypt(&stored)
        } else {
            Some(stored)
        };
        let original = if is_compressed {
            plain.and_then(|it| zstd::bulk::decompress(&it, len).ok())
        } else {
            plain
        };
        Ok(original
            .filter(|original| original.len() == len)
            .unwrap_or_else(|| {
                locked(&self.bad.0).insert(number);
                vec![FILLER; len]
            }))
    }

    fn chunk(&self, number: u64) -> Result<Arc<Vec<u8>>> {
        let slot = {
            let mut recent = locked(&self.recent);
            let known = recent
                .iter()
                .position(|(held, _)| *held == number)
                .and_then(|place| recent.remove(place));
            recent.truncate(
                (CACHE_BYTES / self.chunking.chunk_bytes).clamp(1, MOST_CACHED_CHUNKS) as usize,
            );
            recent.push_front(known.unwrap_or((number, Slot::default())));
            recent[0].1.clone()
        };
        let mut slot = locked(&slot);
        let chunk = slot
            .clone()
            .map_or_else(|| self.decode(number).map(Arc::new), Ok)?;
        Ok(slot.insert(chunk).clone())
    }
}

impl Bytes for Chunked {
    fn read_at(&self, _: &Path, Position(mut at): Position, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            let chunk = self.chunk(at / self.chunking.chunk_bytes)?;
            let bytes = &chunk[(at % self.chunking.chunk_bytes) as usize..];
            let (now, later) = buffer.split_at_mut(bytes.len().min(buffer.len()));
            now.copy_from_slice(&bytes[..now.len()]);
            at += now.len() as u64;
            buffer = later;
        }
        Ok(())
    }

    fn has_changed(&self, _: &Path) -> Result<bool> {
        self.stored.vouch().map(|()| false)
    }
}
