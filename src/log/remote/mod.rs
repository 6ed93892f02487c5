//! A partition's segments in tiered storage, and which of them make up its log.

mod description;
pub mod folder;
pub mod manifest;
pub mod segment;

use std::collections::HashMap;
use std::sync::Arc;

pub use description::Description;
use folder::Folder;
use segment::{Record, RemoteSegment, State};

use super::Reading;
use crate::error::Error;
use crate::format::names::FileKind;
use crate::pipeline::Threads;
use crate::rules::epochs::Epochs;
use crate::store::is_url;
use crate::types::{OffsetRange, Uuid};

/// Small requests wait for the network, not for a core.
const REQUESTS_AT_ONCE: usize = 16;

/// The tiered segments of one partition.
#[derive(Debug)]
pub struct RemoteLog {
    pub folder: Arc<Folder>,
    /// Whether `__remote_log_metadata` was there to tell the states. Without it, a manifest stands
    /// for a finished copy.
    pub knows_states: bool,
    /// All that have objects or a record, by base offset.
    pub segments: Vec<Arc<RemoteSegment>>,
    lineage: Epochs,
}

impl RemoteLog {
    /// `lineage` is the leader epochs of the local log, if there is one.
    pub fn new(
        folder: Folder,
        records: Option<&HashMap<Uuid, Record>>,
        lineage: Option<Epochs>,
        reading: &Reading,
        errors: &mut Vec<Error>,
    ) -> Self {
        let recorded = records
            .into_iter()
            .flatten()
            .filter(|(_, record)| record.state == State::CopyFinished);
        let recorded = recorded
            .filter_map(|(id, record)| Some((record.description.as_ref()?.offsets.first, *id)));
        let names: std::collections::BTreeSet<_> =
            folder.stems.keys().copied().chain(recorded).collect();
        let folder = Arc::new(folder);
        let described = folder
            .threads(reading)
            .map(names.into_iter(), |(base, id)| {
                let record = records.and_then(|records| records.get(&id));
                let record = record.filter(|it| {
                    it.description
                        .as_ref()
                        .is_none_or(|it| it.offsets.first == base)
                });
                let counts = records.is_none()
                    || record.is_some_and(|record| record.state == State::CopyFinished);
                let mut segment = RemoteSegment::new(folder.clone(), base, id, record.cloned());
                let failure = counts
                    .then(|| {
                        segment
                            .describe(reading)
                            .map(|it| segment.description = it)
                            .err()
                    })
                    .flatten();
                (Arc::new(segment), failure)
            });
        let (segments, failures): (Vec<_>, Vec<_>) = described.into_iter().unzip();
        errors.extend(failures.into_iter().flatten());
        let mut log = Self {
            folder,
            knows_states: records.is_some(),
            segments,
            lineage: Epochs::default(),
        };
        log.lineage = lineage.unwrap_or_else(|| log.own_lineage(reading));
        log
    }

    /// The line of leaders that leads to the latest one.
    fn own_lineage(&self, reading: &Reading) -> Epochs {
        let described: Vec<_> = self
            .segments
            .iter()
            .filter_map(|it| Some((it, it.description.as_ref()?)))
            .collect();
        let mut entries: Vec<_> = described
            .iter()
            .flat_map(|(_, it)| it.epochs.iter().copied())
            .collect();
        entries.sort_by_key(|entry| (entry.epoch, entry.start_offset));
        entries.dedup_by_key(|entry| entry.epoch);
        // Only where copies overlap can they disagree, and only then is the latest leader's own
        // list fetched.
        let overlap = described
            .windows(2)
            .any(|pair| pair[0].1.offsets.last >= pair[1].1.offsets.first);
        let latest = described
            .iter()
            .max_by_key(|(_, it)| (it.epochs.last().map(|entry| entry.epoch), it.offsets.last));
        let listed = latest
            .filter(|_| overlap)
            .and_then(|(segment, _)| segment.lineage(&reading.store).ok()?);
        listed.unwrap_or_else(|| Epochs::load(entries))
    }

    /// The offsets for which a broker may turn to this segment.
    pub fn served_by(&self, segment: &RemoteSegment) -> Option<OffsetRange> {
        segment.description.as_ref()?.alive_in(&self.lineage)
    }

    /// The segments that a broker would read, each with the offsets that it serves.
    pub fn served(&self) -> impl Iterator<Item = (&Arc<RemoteSegment>, OffsetRange)> {
        self.segments
            .iter()
            .filter_map(|segment| Some((segment, self.served_by(segment)?)))
    }

    /// The segments that give each offset of `wanted` once, each with the offsets that are read
    /// from it. Replicas share their batches, so where two overlap the first can stop where the
    /// next starts.
    pub fn chain(&self, wanted: OffsetRange) -> Vec<(Arc<RemoteSegment>, OffsetRange)> {
        let mut chain = Vec::<(Arc<RemoteSegment>, OffsetRange)>::new();
        let readable = self
            .served()
            .filter(|(segment, _)| segment.has(FileKind::Log.suffix()));
        for (segment, offsets) in
            readable.filter(|(_, offsets)| offsets.intersect(wanted).is_some())
        {
            let offsets = OffsetRange {
                last: offsets.last.min(wanted.last),
                ..offsets
            };
            if chain
                .last()
                .is_some_and(|(_, before)| before.last >= offsets.last)
            {
                continue;
            }
            chain.pop_if(|(_, before)| before.first == offsets.first);
            if let Some((_, before)) = chain.last_mut() {
                before.last = before.last.min(offsets.first - 1);
            }
            chain.push((segment.clone(), offsets));
        }
        chain
    }
}

impl Folder {
    /// The threads for asking something small of each of its segments.
    pub fn threads(&self, reading: &Reading) -> Threads {
        if is_url(&self.dir) {
            Threads::new(REQUESTS_AT_ONCE)
        } else {
            reading.threads.clone()
        }
    }
}

/// The stretches of `wanted` that lie in none of the ranges.
pub fn uncovered(
    wanted: OffsetRange,
    ranges: impl Iterator<Item = OffsetRange>,
) -> Vec<OffsetRange> {
    let mut ranges: Vec<_> = ranges.filter_map(|range| range.intersect(wanted)).collect();
    ranges.sort();
    let mut holes = Vec::new();
    let mut next = wanted.first;
    for range in ranges {
        holes.extend(OffsetRange::until(next, range.first));
        next = next.max(range.last + 1);
    }
    holes
        .into_iter()
        .chain(OffsetRange::new(next, wanted.last))
        .collect()
}
