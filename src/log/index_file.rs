//! An index on disk: its real entries, without the zeros of preallocation.

use std::marker::PhantomData;
use std::path::Path;

use crate::error::Result;
use crate::format::index::{AbortedTransaction, IndexEntry};
use crate::store::{Source, Store, Window};
use crate::types::{Offset, Position};
use crate::wire::leading_zeros;

const LARGEST_ENTRY_BYTES: usize = AbortedTransaction::BYTES;

/// An open index, whose entries are read when they are asked for.
pub struct IndexFile<E> {
    source: Source,
    pub base: Offset,
    /// The slots before the zero tail.
    pub len: u64,
    entries: PhantomData<E>,
}

impl<E: IndexEntry> IndexFile<E> {
    /// Opens the index of the segment with this base offset.
    pub fn open(path: &Path, base: Offset, store: &Store) -> Result<Self> {
        let source = store.open_unmapped(path)?;
        let mut index = Self {
            len: source.end().0 / E::BYTES as u64,
            source,
            base,
            entries: PhantomData,
        };
        if E::PREALLOCATED && index.len > 0 && index.is_blank(index.len - 1)? {
            // A lone blank slot is a real time entry: timestamp 0, at the base offset.
            let is_real = index.len == 1 && E::BYTES == 12;
            index.len = if is_real {
                1
            } else {
                index.count_while(|slot| {
                    Ok(slot == 0 && !index.is_unused()? || !index.is_blank(slot)?)
                })?
            };
        }
        Ok(index)
    }

    /// The path of the index.
    pub fn path(&self) -> &Path {
        self.source.path()
    }

    /// What a broker takes for entries: it goes by the file's length alone.
    pub fn slots(&self) -> u64 {
        self.source.end().0 / E::BYTES as u64
    }

    /// The bytes after the last whole slot.
    pub fn ragged_bytes(&self) -> u64 {
        self.source.end().0 % E::BYTES as u64
    }

    /// Where an entry lies in the file.
    pub fn position(slot: u64) -> Position {
        Position(slot * E::BYTES as u64)
    }

    fn read<T>(&self, slot: u64, use_bytes: impl FnOnce(&[u8]) -> T) -> Result<T> {
        self.source
            .peek(
                Self::position(slot),
                &mut [0; LARGEST_ENTRY_BYTES][..E::BYTES],
            )
            .map(use_bytes)
    }

    fn is_blank(&self, slot: u64) -> Result<bool> {
        self.read(slot, |bytes| leading_zeros(bytes) == bytes.len())
    }

    fn is_unused(&self) -> Result<bool> {
        Ok(self.is_blank(0)? && self.is_blank(1)?)
    }

    /// `slot` is below [`Self::slots`].
    pub fn get(&self, slot: u64) -> Result<E> {
        self.read(slot, |bytes| E::parse(bytes, self.base))
    }

    /// The last entry, if there is one.
    pub fn last(&self) -> Result<Option<E>> {
        self.len
            .checked_sub(1)
            .map(|slot| self.get(slot))
            .transpose()
    }

    fn count_while(&self, holds: impl Fn(u64) -> Result<bool>) -> Result<u64> {
        let mut low = 0;
        let mut high = self.len;
        while low < high {
            let middle = low + (high - low) / 2;
            if holds(middle)? {
                low = middle + 1
            } else {
                high = middle
            }
        }
        Ok(low)
    }

    /// By binary search, the last entry of those at the front for which `holds`, and its place.
    pub fn last_where(&self, holds: impl Fn(E) -> bool) -> Result<Option<(Position, E)>> {
        let slot = self
            .count_while(|slot| self.get(slot).map(&holds))?
            .checked_sub(1);
        slot.map(|slot| Ok((Self::position(slot), self.get(slot)?)))
            .transpose()
    }

    /// The entries, in order.
    pub fn entries(&self) -> Entries<'_, E> {
        Entries {
            index: self,
            window: self.source.buffered(),
            slot: 0,
        }
    }
}

/// The real entries in order, each with its place in the file.
pub struct Entries<'a, E> {
    index: &'a IndexFile<E>,
    window: Window<'a>,
    slot: u64,
}

impl<E: IndexEntry> Iterator for Entries<'_, E> {
    type Item = Result<(Position, E)>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let position = IndexFile::<E>::position(self.slot);
        (self.slot < self.index.len).then(|| {
            self.slot += 1;
            Ok((
                position,
                E::parse(self.window.get(position, E::BYTES)?, self.index.base),
            ))
        })
    }
}
