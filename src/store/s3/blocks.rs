//! Objects read in blocks: ranged, ahead of a reader who goes straight on, and in bounded memory.

use std::collections::{BTreeMap, HashMap};
use std::io::ErrorKind;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use object_store::{GetOptions, ObjectMeta, ObjectStore};

use super::bucket::Bucket;
use super::client::Failure;
use crate::error::{Error, Result};
use crate::store::locked;
use crate::store::source::Bytes;
use crate::types::Position;

const BLOCK_BYTES: u64 = 2 << 20;
const CACHE_BYTES: u64 = 96 << 20;
/// What a cached block costs besides its bytes, which keeps a bucket of tiny objects in bounds.
const OVERHEAD_BYTES: u64 = 16 << 10;
const MOST_BLOCKS_AHEAD: u64 = 16;
/// A scan asks for aligned ranges of 8 MiB. Servers keep objects in parts of about that size, and
/// some read a whole part for any range in it.
const BLOCKS_OF_A_REQUEST: u64 = 4;
/// Blocks that were fetched ahead take at most half of the cache, so that they stay until they are
/// read.
const MOST_UNREAD_BLOCKS: u64 = CACHE_BYTES / BLOCK_BYTES / 2;

type Slot = Arc<OnceLock<Result<bytes::Bytes, Failure>>>;
type Name = (object_store::path::Path, u64);

struct Held {
    slot: Slot,
    cost_bytes: u64,
    used_at: u64,
    /// Whether a reader has asked for it, so that it was not just fetched ahead.
    was_read: bool,
}

/// The blocks of one bucket. The one that was used longest ago goes first.
#[derive(Default)]
pub struct Cache {
    held: HashMap<Name, Held>,
    by_age: BTreeMap<u64, Name>,
    clock: u64,
    bytes: u64,
    unread_blocks: u64,
}

impl Cache {
    fn remove(&mut self, name: &Name) -> Option<Held> {
        let held = self.held.remove(name)?;
        self.by_age.remove(&held.used_at);
        self.bytes -= held.cost_bytes;
        self.unread_blocks -= u64::from(!held.was_read);
        Some(held)
    }

    fn insert(&mut self, name: Name, held: Held) {
        self.clock += 1;
        self.bytes += held.cost_bytes;
        self.unread_blocks += u64::from(!held.was_read);
        self.by_age.insert(self.clock, name.clone());
        self.held.insert(
            name,
            Held {
                used_at: self.clock,
                ..held
            },
        );
        while self.bytes > CACHE_BYTES
            && let Some(oldest) = self.by_age.values().next().cloned()
        {
            self.remove(&oldest);
        }
    }
}

/// An object in a bucket, read in blocks.
pub struct Object {
    pub bucket: Arc<Bucket>,
    pub meta: ObjectMeta,
    pub cache: Arc<Mutex<Cache>>,
}

impl Object {
    fn name(&self, block: u64) -> Name {
        (self.meta.location.clone(), block)
    }

    fn bytes_of(&self, blocks: Range<u64>) -> Range<u64> {
        blocks.start * BLOCK_BYTES..(blocks.end * BLOCK_BYTES).min(self.meta.size)
    }

    /// Starts one request for these blocks. It fails if the object is no longer the one that was
    /// listed.
    fn fetch(&self, blocks: Range<u64>, cache: &mut Cache) {
        let range = self.bytes_of(blocks.clone());
        let mut slots = Vec::new();
        for block in blocks {
            let slot = Slot::default();
            let bytes = self.bytes_of(block..block + 1);
            slots.push(slot.clone());
            let cost_bytes = bytes.end - bytes.start + OVERHEAD_BYTES;
            cache.insert(
                self.name(block),
                Held {
                    slot,
                    cost_bytes,
                    used_at: 0,
                    was_read: false,
                },
            );
        }
        let client = self.bucket.client.clone();
        let location = self.meta.location.clone();
        let len = range.end - range.start;
        let options = GetOptions {
            range: Some(range.into()),
            if_match: self.meta.e_tag.clone(),
            ..Default::default()
        };
        self.bucket.runtime.spawn(async move {
            let got = async { client.get_opts(&location, options).await?.bytes().await }
                .await
                .map_err(Failure::from);
            let got = got.and_then(|bytes| match bytes.len() as u64 == len {
                true => Ok(bytes),
                false => Err(Failure::new(
                    ErrorKind::Other,
                    "S3 sent another length than it had listed",
                )),
            });
            for (number, slot) in slots.iter().enumerate() {
                // Each block is copied out, so that one which stays cached does not keep the others
                // in memory.
                let part = |all: &bytes::Bytes| {
                    bytes::Bytes::copy_from_slice(
                        all.chunks(BLOCK_BYTES as usize)
                            .nth(number)
                            .unwrap_or_default(),
                    )
                };
                slot.get_or_init(|| got.as_ref().map(part).map_err(Failure::clone));
            }
        });
    }

    /// Fetches each missing block of `wanted` with the rest of its aligned range, while the cache
    /// has room.
    fn fetch_ahead(&self, wanted: Range<u64>, cache: &mut Cache) {
        for first in wanted {
            let end = (first + 1)
                .next_multiple_of(BLOCKS_OF_A_REQUEST)
                .min(self.meta.size.div_ceil(BLOCK_BYTES));
            let missing = (first..end)
                .take_while(|block| !cache.held.contains_key(&self.name(*block)))
                .count() as u64;
            if cache.unread_blocks + missing > MOST_UNREAD_BLOCKS {
                break;
            } else if missing > 0 {
                self.fetch(first..first + missing, cache);
            }
        }
    }

    fn block(&self, block: u64) -> Slot {
        let cache = &mut *locked(&self.cache);
        let name = self.name(block);
        if !cache.held.get(&name).is_some_and(|held| held.was_read) {
            // The longer a reader has gone straight on, the further this fetches ahead. A glance
            // fetches nothing more.
            let behind = (block.saturating_sub(MOST_BLOCKS_AHEAD)..block).rev();
            let run = behind
                .take_while(|before| cache.held.contains_key(&self.name(*before)))
                .count() as u64;
            self.fetch_ahead(block..block + (2 * run).min(MOST_BLOCKS_AHEAD), cache);
        }
        if !cache.held.contains_key(&name) {
            self.fetch(block..block + 1, cache);
        }
        let held = cache
            .remove(&name)
            .expect("the newest block is the last to go");
        let slot = held.slot.clone();
        cache.insert(
            name,
            Held {
                was_read: true,
                ..held
            },
        );
        slot
    }
}

impl Bytes for Object {
    fn read_at(
        &self,
        path: &Path,
        Position(mut at): Position,
        mut buffer: &mut [u8],
    ) -> Result<()> {
        while !buffer.is_empty() {
            self.bucket.check_alive(path)?;
            let slot = self.block(at / BLOCK_BYTES);
            let bytes = match self.bucket.noting(path, slot.wait().clone()) {
                // It was listed, so its absence is no fact about the data.
                Err(error) if error.is_not_found() => {
                    return Err(Error::Changed { path: path.into() });
                }
                bytes => bytes?.slice((at % BLOCK_BYTES) as usize..),
            };
            let (now, later) = buffer.split_at_mut(bytes.len().min(buffer.len()));
            now.copy_from_slice(&bytes[..now.len()]);
            at += now.len() as u64;
            buffer = later;
        }
        Ok(())
    }

    fn has_changed(&self, _: &Path) -> Result<bool> {
        Ok(false)
    }
}
