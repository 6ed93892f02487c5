//! Joins tiered storage to the partitions on disk, by topic id, with the states from `__remote_log_metadata`.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::replay::{Event, replay};
use crate::format::checkpoint::EpochEntry;
use crate::format::names::{self, DirName, DirState};
use crate::internal_topics::{InternalTopic, Struct, Value};
use crate::log::Reading;
use crate::log::copies::best_copies;
use crate::log::discover::{Discovery, Selection};
use crate::log::partition::{Partition, Scope};
use crate::log::remote::folder::{Folder, Layout};
use crate::log::remote::segment::{Record, RemoteSegment, State};
use crate::log::remote::{Description, RemoteLog};
use crate::types::{LeaderEpoch, Offset, OffsetRange, Timestamp, TopicPartition, Uuid};

type Place = (Uuid, i32);

/// The records of each partition's segments, by segment id.
#[derive(Default)]
struct Ledger(HashMap<Place, HashMap<Uuid, Record>>);

impl Ledger {
    /// One partition's events all go to one partition of the topic. If that one cannot be read whole, it tells nothing.
    fn read(found: &Discovery, reading: &Reading) -> Self {
        let log_dirs = found
            .log_dirs
            .iter()
            .map(|it| &it.log_dir)
            .chain(found.partitions.iter().flat_map(|it| &it.log_dir));
        let (mut seen, mut sources) = (BTreeSet::new(), Vec::new());
        for log_dir in log_dirs.filter(|log_dir| seen.insert(&log_dir.path)) {
            let is_source = |name: DirName| {
                name.state == DirState::Current && name.partition.topic == names::REMOTE_TOPIC
            };
            let dirs = reading.store.list(&log_dir.path).unwrap_or_default().dirs;
            let dirs = dirs
                .iter()
                .filter(|dir| dir.to_str().and_then(DirName::parse).is_some_and(is_source));
            sources.extend(dirs.flat_map(|dir| {
                Partition::read(&log_dir.path.join(dir), Some(log_dir.clone()), reading)
            }));
        }
        let loose = found
            .partitions
            .iter()
            .filter(|it| it.log_dir.is_none() && it.scope == Scope::Whole);
        sources.extend(
            loose
                .filter(|it| it.topic() == Some(names::REMOTE_TOPIC))
                .cloned(),
        );
        let mut all = Self::default();
        for source in best_copies(sources, reading) {
            let mut ledger = Self::default();
            let troubles = replay(
                &source,
                source.log_start(),
                InternalTopic::RemoteLogMetadata,
                reading,
                |event| {
                    if let Event::Record { record, .. } = event
                        && let Some(Ok(message)) = record.value
                    {
                        ledger.apply(&message.data);
                    }
                },
            );
            if troubles.is_empty() && !source.is_incomplete {
                all.0.extend(ledger.0);
            }
        }
        all
    }

    fn apply(&mut self, data: &Struct) {
        let (id, states) = (
            data.get("remoteLogSegmentId"),
            [
                State::CopyStarted,
                State::CopyFinished,
                State::DeleteStarted,
                State::DeleteFinished,
            ],
        );
        let Some(state) = states
            .get(data.get("remoteLogSegmentState").int() as usize)
            .copied()
            .filter(|_| !id.is_null())
        else {
            return;
        };
        let place = (
            id.get("topicIdPartition").get("id").uuid(),
            id.get("topicIdPartition").get("partition").int() as i32,
        );
        let changed_at = Timestamp(data.get("eventTimestampMs").int());
        let record = self.0.entry(place).or_default().entry(id.get("id").uuid());
        let record = record.or_insert(Record {
            state,
            changed_at,
            description: None,
        });
        if state as u8 == record.state as u8 + 1
            || (record.state, state) == (State::CopyStarted, State::DeleteStarted)
        {
            (record.state, record.changed_at) = (state, changed_at);
        }
        let offsets = OffsetRange::new(
            Offset(data.get("startOffset").int()),
            Offset(data.get("endOffset").int()),
        );
        if let Some(offsets) = offsets.filter(|_| !data.get("startOffset").is_null()) {
            let entry = |it: &Value| EpochEntry {
                epoch: LeaderEpoch(it.get("leaderEpoch").int() as i32),
                start_offset: Offset(it.get("offset").int()),
            };
            let mut epochs: Vec<_> = data
                .get("segmentLeaderEpochs")
                .list()
                .iter()
                .map(entry)
                .collect();
            epochs.sort_by_key(|entry| entry.epoch);
            let (max_timestamp, bytes) = (
                Some(Timestamp(data.get("maxTimestampMs").int())),
                data.get("segmentSizeInBytes").int() as u64,
            );
            record.description = Some(Description {
                offsets,
                max_timestamp,
                epochs,
                bytes,
            });
        }
    }
}

/// A prefix may run into the topic's name, so only a manifest tells where that starts.
fn topic_of(folder: &Folder, reading: &Reading) -> String {
    let shared = Arc::new(folder.clone());
    let from_manifest = |(base, id): &(Offset, Uuid)| {
        Some(
            RemoteSegment::new(shared.clone(), *base, *id, None)
                .sound_manifest(&reading.store)
                .ok()??
                .topic
                .clone(),
        )
    };
    folder
        .stems
        .keys()
        .take(4)
        .filter_map(from_manifest)
        .find(|topic| folder.label.ends_with(topic))
        .unwrap_or(folder.label.clone())
}

/// Gives each partition its remote log. A folder that belongs to none of them becomes a partition of its own.
pub fn attach(found: &mut Discovery, selection: &Selection, reading: &Reading) {
    let tiers = std::mem::take(&mut found.tiers);
    let Some(model) = tiers.model.clone() else {
        return;
    };
    let ledger = Ledger::read(found, reading);
    let mut folders: Vec<_> = tiers.folders.iter().map(|folder| (folder, false)).collect();
    let places: HashMap<_, _> = tiers
        .folders
        .iter()
        .enumerate()
        .rev()
        .map(|(at, it)| ((it.topic_id, it.partition), at))
        .collect();
    for local in found.partitions.iter_mut().filter(|it| {
        it.scope == Scope::Whole
            && it
                .name
                .as_ref()
                .is_some_and(|name| name.state == DirState::Current)
    }) {
        let (Some(id), Some(name)) = (
            local.topic_id().parsed().copied(),
            local.topic_partition().cloned(),
        ) else {
            continue;
        };
        let (place, records) = ((id, name.partition), ledger.0.get(&(id, name.partition)));
        let is_expected = || records.is_some() || local.offsets_out_of_reach().is_some();
        let folder = match places.get(&place) {
            Some(at) => {
                folders[*at].1 = true;
                folders[*at].0.clone()
            }
            // Every one of its objects is missing.
            None if (tiers.is_whole || tiers.whole_topics.contains(&id)) && is_expected() => {
                let (dir, stems) = (
                    model
                        .0
                        .join(format!("{}-{id}", name.topic))
                        .join(name.partition.to_string()),
                    Default::default(),
                );
                Folder {
                    dir,
                    layout: model.1,
                    label: name.topic,
                    topic_id: id,
                    partition: name.partition,
                    stems,
                }
            }
            None => continue,
        };
        let lineage = local
            .epochs()
            .parsed()
            .cloned()
            .filter(|epochs| !epochs.entries().is_empty());
        local.remote =
            Some(RemoteLog::new(folder, records, lineage, reading, &mut found.errors).into());
    }
    for (folder, is_joined) in folders {
        // Plain copies were also found as a partition.
        let found_as = (folder.layout == Layout::Plain)
            .then(|| found.partitions.iter().position(|it| it.dir == folder.dir))
            .flatten();
        if is_joined {
            found_as.map(|at| found.partitions.remove(at));
            continue;
        }
        let name = TopicPartition {
            topic: topic_of(folder, reading),
            partition: folder.partition,
        };
        if found.admits(Some(&name), selection) {
            let records = ledger.0.get(&(folder.topic_id, folder.partition));
            let log = Arc::new(RemoteLog::new(
                folder.clone(),
                records,
                None,
                reading,
                &mut found.errors,
            ));
            match found_as {
                Some(at) => found.partitions[at].remote = Some(log),
                None => found
                    .partitions
                    .push(Partition::only_remote(log, name.topic, reading)),
            }
        }
    }
}
