//! In a compacted topic a key's newest record is its value. If that record is erased and an older
//! one is still there, the older value comes back.

use std::collections::HashMap;
use std::ops::ControlFlow;

use super::target::{Target, WHOLE_FIELD};
use crate::error::Result;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::query::grep::{Found, Hidden, Hit, Matcher, Search};
use crate::types::Offset;

/// The keys that are followed in one partition take at most about this much memory.
const MOST_KEY_BYTES: usize = 4 << 20;
const BYTES_PER_ENTRY: usize = 64;

/// A key whose older value comes back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Revival {
    /// The key's newest record, which is erased.
    pub erased: Offset,
    /// The record that is its newest afterwards.
    pub older: Offset,
}

/// The older values that come back in one partition.
#[derive(Debug, Default)]
pub struct Revivals {
    /// By the erased offset.
    pub found: Vec<Revival>,
    /// Whether there were too many keys to follow them all.
    pub is_partial: bool,
}

/// Whether a record can be its key's value, now or once its transaction has ended.
pub(super) fn counts(hidden: Option<Hidden>) -> bool {
    use Hidden::{AboveHighWatermark, OpenTransaction, Unknown};
    matches!(
        hidden,
        None | Some(OpenTransaction | AboveHighWatermark | Unknown)
    )
}

/// For each key that loses a record, the newest one that it loses.
#[derive(Default)]
pub(super) struct ErasedKeys {
    newest: HashMap<Box<[u8]>, Offset>,
    bytes: usize,
    is_partial: bool,
}

impl ErasedKeys {
    /// Whether no key was erased.
    pub fn is_empty(&self) -> bool {
        self.newest.is_empty() && !self.is_partial
    }

    /// Records are added in the order of the log.
    pub fn add(&mut self, key: Box<[u8]>, offset: Offset) {
        if let Some(newest) = self.newest.get_mut(&key) {
            *newest = offset;
        } else if self.bytes + key.len() <= MOST_KEY_BYTES {
            self.bytes += key.len() + BYTES_PER_ENTRY;
            self.newest.insert(key, offset);
        } else {
            self.is_partial = true;
        }
    }
}

/// A record that stays, of a key that loses another.
struct Kept {
    /// The newest erased record of its key, which stands for the key here.
    erased: Offset,
    offset: Offset,
    is_tombstone: bool,
}

/// Searches the partition for the records of these keys that stay.
pub(super) fn find(
    partition: &Partition,
    target: &Target,
    keys: ErasedKeys,
    reading: &Reading,
) -> Result<Revivals> {
    let patterns: Vec<_> = keys.newest.keys().map(|key| key.to_vec()).collect();
    let search = Search {
        matcher: &Matcher::new(&patterns, WHOLE_FIELD)?,
        decodings: &Default::default(),
        is_inverted: false,
        reading,
    };
    let each = |hit: &Hit, kept: &mut Vec<Kept>| {
        if let Some(erased) = hit.record.key.and_then(|key| keys.newest.get(key))
            && counts(hit.hidden)
            && !target.takes_record(hit.record, partition.topic())
        {
            kept.push(Kept {
                erased: *erased,
                offset: hit.record.offset,
                is_tombstone: hit.record.value.is_none(),
            });
        }
    };
    // The first search has reported whatever this one cannot read.
    let mut newest_kept = HashMap::new();
    search.run(partition, each, |found: &mut Found<Kept>| {
        for kept in found.items.drain(..) {
            newest_kept.insert(kept.erased, kept);
        }
        Ok(ControlFlow::Continue(()))
    })?;

    let mut found = Vec::new();
    for kept in newest_kept.into_values() {
        if kept.offset < kept.erased && !kept.is_tombstone {
            found.push(Revival {
                erased: kept.erased,
                older: kept.offset,
            });
        }
    }
    found.sort_by_key(|revival| revival.erased);
    Ok(Revivals {
        found,
        is_partial: keys.is_partial,
    })
}
