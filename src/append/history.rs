//! Replaying a log as a broker's recovery does, without forgetting what only its old
//! `.txnindex` still knows: the aborted transactions that began in data that is gone.

use std::collections::HashMap;
use std::ops::ControlFlow;

use super::indexes::IndexBuilder;
use crate::error::{Error, Result};
use crate::format::batch::Header;
use crate::format::control::Marker;
use crate::format::index::AbortedTransaction;
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::partition::Partition;
use crate::log::scan::{Cursor, Depth, Entry};
use crate::log::skipped::Skipped;
use crate::log::survey::Seen;
use crate::rules::MAX_SEGMENT_BYTES;
use crate::rules::gaps::Compaction;
use crate::rules::producers::Producers;
use crate::rules::transactions::EndedTransaction;
use crate::types::{Offset, ProducerId};

/// The state of a replay.
#[derive(Default)]
pub struct History {
    pub producers: Producers,
    /// After the last batch seen.
    pub end: Offset,
    /// Batches below this offset may have gone unseen.
    gone_before: Offset,
    /// Whether the producers' state suffers from that.
    is_partial: bool,
    /// The offset of each producer's last marker.
    last_markers: HashMap<ProducerId, Offset>,
    /// The old index's entries, by the offset of their marker.
    recorded: HashMap<Offset, AbortedTransaction>,
}

/// A segment that was read to its end.
pub struct Replayed {
    /// Of the batches before any damage, and not closed.
    pub indexes: IndexBuilder,
    pub skipped: Option<Skipped>,
}

/// Whether an old entry can be the one of this abort marker. `previous_marker` is the offset of its
/// producer's marker before it.
fn fits(entry: &AbortedTransaction, marker: &Header, previous_marker: Option<Offset>) -> bool {
    entry.version == AbortedTransaction::VERSION
        && entry.producer_id == marker.producer_id
        && previous_marker.is_none_or(|previous| previous < entry.first_offset)
        && entry.first_offset < entry.last_offset
        && entry.last_stable_offset <= marker.next_offset()
}

impl History {
    /// For one who has passed over the log up to `end`, and so needs the snapshot that is there.
    pub fn after_unread(end: Offset) -> Self {
        Self {
            end,
            gone_before: end,
            is_partial: true,
            ..Self::default()
        }
    }

    /// A segment starts at `base`, where the broker may have left a snapshot. That counts only
    /// after a loss: the transactions that it lists may since have been compacted away.
    pub fn enter(&mut self, partition: &Partition, base: Offset, reading: &Reading) -> Result<()> {
        if base > self.end {
            self.gone_before = base;
            self.is_partial |= self.end < partition.log_start()
                || partition.compaction(reading) != Compaction::Compacted;
        }
        self.end = self.end.max(base);
        if self.is_partial
            && let Some(snapshot) = partition.producers_at(base)?
        {
            self.producers.adopt(&snapshot);
            self.is_partial = false;
        }
        Ok(())
    }

    /// Reads the old entries of a segment that is about to be seen.
    pub fn recall(&mut self, partition: &Partition, number: usize) -> Result<()> {
        self.recorded.clear();
        let index = partition.index::<AbortedTransaction>(number)?;
        for entry in index.iter().flat_map(|index| index.entries()) {
            let (_, entry) = entry?;
            if (Offset(0)..self.gone_before).contains(&entry.first_offset) {
                self.recorded.insert(entry.last_offset, entry);
            }
        }
        Ok(())
    }

    /// The transaction that this batch ends, and its entry for the transaction index.
    #[inline]
    pub fn batch(
        &mut self,
        batch: &Header,
        marker: Option<Marker>,
    ) -> (Option<EndedTransaction>, Option<AbortedTransaction>) {
        self.end = batch.next_offset();
        let ended = self.producers.batch(batch, marker);
        let Some(marker) = marker else {
            return (ended, None);
        };
        let replayed = ended.and_then(|ended| ended.aborted);
        let previous_marker = self
            .last_markers
            .insert(batch.producer_id, batch.base_offset);
        // Where the replay has seen the whole transaction, it knows better than the old index.
        let is_in_doubt = self.is_partial || replayed.is_none();
        if marker.aborts
            && is_in_doubt
            && let Some(recorded) = self.recorded.get(&batch.base_offset)
            && fits(recorded, batch, previous_marker)
        {
            return (ended, Some(*recorded));
        }
        (ended, replayed)
    }

    /// Reads `log`, which is segment `number`, and shows each entry to `watch`.
    pub fn replay(
        &mut self,
        (partition, number): (&Partition, usize),
        log: &LogFile,
        interval_bytes: u64,
        mut watch: impl FnMut(&Seen, Option<&EndedTransaction>) -> Result<()>,
    ) -> Result<Replayed> {
        let base = partition.segments[number].base;
        self.enter(partition, base, &log.reading)?;
        self.recall(partition, number)?;
        let mut replayed = Replayed {
            indexes: IndexBuilder::new(base, interval_bytes),
            skipped: None,
        };
        log.survey(Cursor::default(), Depth::Checksums, |seen| {
            let Entry::Sound(batch) = &seen.entry else {
                replayed.skipped = replayed.skipped.take().or(seen.entry.skipped().cloned());
                if !seen
                    .entry
                    .skipped()
                    .is_some_and(|skipped| skipped.is_routine)
                {
                    // It may have taken any marker.
                    let gone_before = log.bounds.next_base.unwrap_or(self.end);
                    *self = Self {
                        end: self.end,
                        gone_before,
                        is_partial: true,
                        ..Self::default()
                    };
                }
                return watch(seen, None).map(ControlFlow::Continue);
            };
            if batch.end().0 > MAX_SEGMENT_BYTES
                || batch.header.last_offset().relative_to(base).is_none()
            {
                let reason = "no index can count that far; `kdump salvage` splits the segment";
                return Err(Error::refused(
                    log.path(),
                    format!("byte {}: {reason}", batch.position),
                ));
            }
            let (ended, aborted) = self.batch(&batch.header, seen.marker);
            if replayed.skipped.is_none() {
                replayed.indexes.batch(&batch.header, aborted);
            }
            watch(seen, ended.as_ref()).map(ControlFlow::Continue)
        })?;
        Ok(replayed)
    }
}
