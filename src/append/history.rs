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

#[derive(Default)]
pub struct History {
    pub producers: Producers,
    /// After the last batch seen.
    pub end: Offset,
    /// Batches below this offset may have gone unseen.
    gone_before: Offset,
    /// Whether the producers' state suffers from that.
    is_partial: bool,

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
    pub fn enter(&mut self, partition: &Partition, base: Offset, reading: &Reading) {
        if base > self.end {
            self.gone_before = base;
            self.is_partial |= self.end < partition.log_start()
                || partition.compaction(reading) != Compaction::Compacted;
        }
        self.end = self.end.max(base);
        if let Some(snapshot) = self
            .is_partial
            .then(|| partition.producers_at(base))
            .flatten()
        {
            self.producers.adopt(&snapshot);
            self.is_partial = false;
        }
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
        let (replayed, previous_marker) = (
            ended.and_then(|ended| ended.aborted),
            self.last_markers
                .insert(batch.producer_id, batch.base_offset),
        );
        let recorded = self
            .recorded
            .get(&batch.base_offset)
            .copied()
            .filter(|entry| {
                marker.aborts
                    && (self.is_partial || replayed.is_none())
                    && (entry.version, entry.producer_id)
                        == (AbortedTransaction::VERSION, batch.producer_id)
                    && previous_marker < Some(entry.first_offset)
                    && entry.first_offset < entry.last_offset
                    && entry.last_stable_offset <= batch.next_offset()
            });
        (ended, recorded.or(replayed))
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
        self.enter(partition, base, &log.reading);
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
