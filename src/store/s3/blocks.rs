//! Objects read in blocks: ranged, ahead of a reader who goes straight on, and in bounded memory.

use std::collections::{BTreeMap, HashMap};
use std::io::ErrorKind;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use object_store::{GetOptions, ObjectMeta, ObjectStore};

use super::Bucket;
use super::client::Failure;
use crate::error::{Error, Result};
use crate::store::locked;
use crate::store::source::Bytes;
use crate::types::Position;

const BLOCK_BYTES: u64 = 2 << 20;
const CACHE_BYTES: u64 = 96 << 20;
/// What a cached block costs besides its bytes: it may hold on to a connection's buffer.
const OVERHEAD_BYTES: u64 = 16 << 10;
const MOST_BLOCKS_AHEAD: u64 = 8;
/// No block is fetched ahead while this many requests are under way.
const MOST_REQUESTS: usize = 16;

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
    requests: usize,
}

impl Cache {
    fn remove(&mut self, name: &Name) -> Option<Held> {
        let held = self.held.remove(name)?;
        self.by_age.remove(&held.used_at);
        self.bytes -= held.cost_bytes;
        Some(held)
    }

    fn insert(&mut self, name: Name, held: Held) {
        (self.clock, self.bytes) = (self.clock + 1, self.bytes + held.cost_bytes);
        self.by_age.insert(self.clock, name.clone());
        self.held.insert(name, Held { used_at: self.clock, ..held });
        while let Some(oldest) = self.by_age.values().next().filter(|_| self.bytes > CACHE_BYTES).cloned() {
            self.remove(&oldest);
        }
    }
}

pub struct Object {
    pub bucket: Arc<Bucket>,
    pub meta: ObjectMeta,
    pub cache: Arc<Mutex<Cache>>,
}

impl Object {
    fn name(&self, block: u64) -> Name {
        (self.meta.location.clone(), block)
    }

    /// Starts a request. It fails if the object is no longer the one that was listed.
    fn fetch(&self, block: u64, cache: &mut Cache) -> Held {
        let range = block * BLOCK_BYTES..((block + 1) * BLOCK_BYTES).min(self.meta.size);
        let (slot, len) = (Slot::default(), range.end - range.start);
        let (client, location) = (self.bucket.client.clone(), self.meta.location.clone());
        let options = GetOptions { range: Some(range.into()), if_match: self.meta.e_tag.clone(), ..Default::default() };
        let (filled, shared) = (slot.clone(), self.cache.clone());
        cache.requests += 1;
        self.bucket.runtime.spawn(async move {
            let got = async { client.get_opts(&location, options).await?.bytes().await }.await.map_err(Failure::from);
            let got = got.and_then(|bytes| match bytes.len() as u64 == len {
                true => Ok(bytes),
                false => Err(Failure::new(ErrorKind::Other, "S3 sent another length than it had listed")),
            });
            locked(&shared).requests -= 1;
            filled.get_or_init(|| got);
        });
        Held { slot, cost_bytes: len + OVERHEAD_BYTES, used_at: 0, was_read: false }
    }

    fn block(&self, block: u64) -> Slot {
        let mut cache = locked(&self.cache);
        let held = cache.remove(&self.name(block)).unwrap_or_else(|| self.fetch(block, &mut cache));
        let (slot, is_new) = (held.slot.clone(), !held.was_read);
        cache.insert(self.name(block), Held { was_read: true, ..held });
        if is_new {
            // The longer a reader has gone straight on, the further this fetches ahead. A glance fetches nothing more.
            let behind = (block.saturating_sub(MOST_BLOCKS_AHEAD)..block).rev();
            let run = behind.take_while(|before| cache.held.contains_key(&self.name(*before))).count() as u64;
            let ahead = (2 * run).saturating_sub(1).min(MOST_BLOCKS_AHEAD);
            for next in (block + 1..=block + ahead).take_while(|next| next * BLOCK_BYTES < self.meta.size) {
                if cache.requests < MOST_REQUESTS && !cache.held.contains_key(&self.name(next)) {
                    let held = self.fetch(next, &mut cache);
                    cache.insert(self.name(next), held);
                }
            }
        }
        slot
    }
}

impl Bytes for Object {
    fn read_at(&self, path: &Path, Position(mut at): Position, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            self.bucket.check_alive(path)?;
            let slot = self.block(at / BLOCK_BYTES);
            let bytes = match self.bucket.noting(path, slot.wait().clone()) {
                // It was listed, so its absence is no fact about the data.
                Err(error) if error.is_not_found() => return Err(Error::Changed { path: path.into() }),
                bytes => bytes?.slice((at % BLOCK_BYTES) as usize..),
            };
            let (now, later) = buffer.split_at_mut(bytes.len().min(buffer.len()));
            now.copy_from_slice(&bytes[..now.len()]);
            (at, buffer) = (at + now.len() as u64, later);
        }
        Ok(())
    }

    fn has_changed(&self, _: &Path) -> Result<bool> {
        Ok(false)
    }
}
