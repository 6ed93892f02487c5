//! The choice of what goes from each disk that has too little room.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::ops::Range;
use std::path::PathBuf;

use super::freeing::{Freeing, Holder, Reason};
use super::leftovers;
use super::oldest::{LeftAlone, Oldest};
use crate::disk::Room;
use crate::error::{Error, Result};
use crate::format::checkpoint::{Offsets, encode_epochs, encode_offsets};
use crate::format::names::{self, Checkpoint};
use crate::log::Reading;
use crate::log::discover::Selection;
use crate::log::partition::{Partition, Scope};
use crate::state::Broker;
use crate::state::coordinators::{Coverage, Ledger, partitions_in};
use crate::types::{Offset, Timestamp};

/// The guard, and the small files that are written anew, take some of the room that is made.
const MARGIN_BYTES: u64 = 64 << 10;

/// What the operator has asked for.
pub struct Request<'a> {
    /// How much is to be free on each disk.
    pub wanted_bytes: u64,
    pub selection: &'a Selection,
    pub now: Timestamp,
    pub reading: &'a Reading,
}

/// One disk, and how it gets the room that is wanted.
pub struct Shortage {
    /// A log directory on it.
    pub log_dir: PathBuf,
    pub device: u64,
    pub free_bytes: u64,
    /// The steps. Those that need consent come last.
    pub freeings: Vec<Freeing>,
    /// How much is still missing after them.
    pub missing_bytes: u64,
    /// How many partitions with closed segments gave none, for each reason.
    pub left_alone: BTreeMap<LeftAlone, usize>,
}

/// Plans for each disk of these brokers. One that has the room already gets no step.
pub fn shortages(brokers: &[Broker], request: &Request) -> Result<Vec<Shortage>> {
    let mut all: Vec<Shortage> = Vec::new();
    for log_dir in brokers.iter().flat_map(|broker| &broker.node.log_dirs) {
        let room = Room::at(&log_dir.path)?;
        if all.iter().any(|shortage| shortage.device == room.device) {
            continue;
        }
        let Some(free_bytes) = room.free_bytes else {
            let reason = "Its file system does not tell how much room is free.";
            return Err(Error::refused(&log_dir.path, reason));
        };
        let mut shortage = Shortage {
            log_dir: log_dir.path.clone(),
            device: room.device,
            free_bytes,
            freeings: Vec::new(),
            missing_bytes: 0,
            left_alone: BTreeMap::new(),
        };
        if free_bytes < request.wanted_bytes {
            shortage.missing_bytes =
                (request.wanted_bytes - free_bytes).saturating_add(MARGIN_BYTES);
            shortage.fill(brokers, request)?;
            shortage.missing_bytes = shortage.missing_bytes.saturating_sub(MARGIN_BYTES);
        }
        all.push(shortage);
    }
    Ok(all)
}

/// Which segments are taken in a round.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Round {
    Expired,
    Oldest,
}

/// Some segments of one of the logs, by its place in their list.
struct Cut {
    log: usize,
    segments: Range<usize>,
    bytes: u64,
}

impl Shortage {
    fn fill(&mut self, brokers: &[Broker], request: &Request) -> Result<()> {
        let mut partitions = Vec::new();
        for broker in brokers {
            for partition in &broker.partitions {
                if partition.scope == Scope::Whole
                    && partition.context().is_some()
                    && !partition.is_only_remote()
                    && Room::at(&partition.dir)?.device == self.device
                {
                    partitions.push((broker, partition));
                }
            }
        }
        for (_, partition) in &partitions {
            self.add_leftovers(leftovers::files_of(partition)?);
        }
        for whole in brokers.iter().flat_map(|broker| &broker.whole) {
            if Room::at(&whole.log_dir.path)?.device == self.device {
                self.add_leftovers(leftovers::dirs_of(whole, request.selection)?);
            }
        }
        if self.missing_bytes == 0 {
            return Ok(());
        }

        let is_named = !request.selection.topics.is_empty();
        let mut logs = Vec::new();
        for (broker, partition) in partitions {
            if partition.segments.len() < 2 {
                continue;
            }
            match Oldest::obstacle(partition, is_named, request.reading) {
                Some(why) => *self.left_alone.entry(why).or_default() += 1,
                None => logs.push(Oldest::new(partition, &broker.node, request.now)?),
            }
        }
        let mut starts = LogStarts::default();
        for cut in self.choose(&mut logs, Round::Expired, request.reading)? {
            let log = &logs[cut.log];
            let offsets = log.offsets(cut.segments.clone());
            let reason = Reason::Expired { offsets };
            self.freeings.push(starts.freeing(log, &cut, reason));
        }
        let cuts = self.choose(&mut logs, Round::Oldest, request.reading)?;
        if !cuts.is_empty() {
            self.add_losses(brokers, &logs, &cuts, &mut starts, request.reading);
        }
        Ok(())
    }

    fn add_leftovers(&mut self, leftovers: impl IntoIterator<Item = Freeing>) {
        for freeing in leftovers {
            if self.missing_bytes > 0 {
                self.missing_bytes = self.missing_bytes.saturating_sub(freeing.bytes);
                self.freeings.push(freeing);
            }
        }
    }

    /// Takes segments until there is enough room: those that cost least, and of those the oldest.
    fn choose(&mut self, logs: &mut [Oldest], round: Round, reading: &Reading) -> Result<Vec<Cut>> {
        let turn_of = |log: &Oldest, place: usize| {
            let cost = match log.holder {
                Holder::Bucket => 0,
                Holder::Replicas(_) => 1,
                Holder::Nobody => 2,
            };
            log.next_time().map(|time| Reverse((cost, time, place)))
        };
        let mut turns = BinaryHeap::new();
        for (place, log) in logs.iter().enumerate() {
            turns.extend(turn_of(log, place));
        }
        let mut cuts = BTreeMap::new();
        while self.missing_bytes > 0
            && let Some(Reverse((_, _, place))) = turns.pop()
        {
            let log = &mut logs[place];
            if round == Round::Expired && !log.is_next_expired(reading)? {
                continue;
            }
            let first = log.taken;
            let Some(bytes) = log.take_next()? else {
                continue;
            };
            let cut = cuts.entry(place).or_insert(Cut {
                log: place,
                segments: first..first,
                bytes: 0,
            });
            cut.segments.end = log.taken;
            cut.bytes += bytes;
            self.missing_bytes = self.missing_bytes.saturating_sub(bytes);
            turns.extend(turn_of(log, place));
        }
        // The first step must free enough for the small files that it writes.
        let mut cuts: Vec<_> = cuts.into_values().collect();
        cuts.sort_by_key(|cut| Reverse(cut.bytes));
        Ok(cuts)
    }

    /// Adds the steps that give up records, each with the groups that have not read them.
    fn add_losses(
        &mut self,
        brokers: &[Broker],
        logs: &[Oldest],
        cuts: &[Cut],
        starts: &mut LogStarts,
        reading: &Reading,
    ) {
        let mut log_dirs = Vec::new();
        for broker in brokers {
            log_dirs.extend(broker.node.log_dirs.iter().cloned());
        }
        let sources = partitions_in(&log_dirs, &[names::OFFSETS_TOPIC], reading);
        let ledger = Ledger::read(&sources, &[], reading);
        for cut in cuts {
            let log = &logs[cut.log];
            let offsets = log.offsets(cut.segments.clone());
            let mut groups_behind = Vec::new();
            if let Some(offsets) = offsets
                && log.holder != Holder::Bucket
            {
                for (group, _) in ledger.yet_to_cross(log.partition, offsets) {
                    groups_behind.push(group.to_string());
                }
            }
            let coverage = Coverage::of(names::OFFSETS_TOPIC, &sources, log.node.cluster());
            let reason = Reason::Oldest {
                offsets,
                holder: log.holder.clone(),
                groups_behind,
                knows_all_groups: coverage.is_whole() && ledger.problems.is_empty(),
            };
            self.freeings.push(starts.freeing(log, cut, reason));
        }
    }
}

/// Each `log-start-offset-checkpoint` as the steps so far leave it.
#[derive(Default)]
struct LogStarts(HashMap<PathBuf, Offsets>);

impl LogStarts {
    fn freeing(&mut self, log: &Oldest, cut: &Cut, reason: Reason) -> Freeing {
        let partition = log.partition;
        assert!(
            cut.segments.end < partition.segments.len(),
            "the active segment stays"
        );
        let mut rewritten = Vec::new();
        // A tiered log still starts in the bucket.
        if log.holder != Holder::Bucket {
            rewritten = self.move_start(partition, partition.segments[cut.segments.end].base);
        }
        Freeing {
            dir: partition.dir.clone(),
            partition: partition.topic_partition().cloned(),
            reason,
            paths: cut.segments.clone().flat_map(|it| log.paths(it)).collect(),
            segments: cut.segments.len(),
            bytes: cut.bytes,
            rewritten,
        }
    }

    /// The files in which a broker notes a new start of the log, as it does under retention.
    fn move_start(&mut self, partition: &Partition, start: Offset) -> Vec<(PathBuf, String)> {
        let mut files = Vec::new();
        if let Some(old) = partition.epochs().parsed() {
            let mut epochs = old.clone();
            epochs.truncate_start(start);
            if epochs.entries() != old.entries() {
                let path = partition.dir.join(names::EPOCH_CHECKPOINT);
                files.push((path, encode_epochs(epochs.entries())));
            }
        }
        // A log without a line there starts at its first segment.
        if let Some(log_dir) = partition.context()
            && let Some(name) = partition.topic_partition()
            && let Some(old) = log_dir.checkpoint(Checkpoint::LogStart).parsed()
            && old.get(name).is_some_and(|listed| *listed < start)
        {
            let path = log_dir.path.join(Checkpoint::LogStart.file_name());
            let starts = self.0.entry(path.clone()).or_insert_with(|| old.clone());
            starts.insert(name.clone(), start);
            files.push((path, encode_offsets(starts)));
        }
        files
    }
}
