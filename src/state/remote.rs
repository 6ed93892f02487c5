//! Joins tiered storage to the partitions on disk, by topic id, with the states of its segments
//! from `__remote_log_metadata`.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::replay::{Event, replay};
use crate::format::names::{self, DirName, DirState};
use crate::internal_topics::InternalTopic;
use crate::internal_topics::view::remote::SegmentEvent;
use crate::log::Reading;
use crate::log::copies::best_copies;
use crate::log::discover::{Discovery, Selection};
use crate::log::partition::{Partition, Scope};
use crate::log::remote::folder::{Folder, Layout};
use crate::log::remote::segment::{Record, RemoteSegment, State};
use crate::log::remote::{Description, RemoteLog};
use crate::types::{Offset, TopicPartition, Uuid};

type Place = (Uuid, i32);

/// The records of each partition's segments, by segment id.
#[derive(Default)]
struct Ledger(HashMap<Place, HashMap<Uuid, Record>>);

/// One copy of each partition of `__remote_log_metadata` in or around what was found.
fn sources(found: &Discovery, reading: &Reading) -> Vec<Partition> {
    let mut log_dirs: Vec<_> = found.log_dirs.iter().map(|whole| &whole.log_dir).collect();
    let mut copies = Vec::new();
    for partition in &found.partitions {
        match &partition.log_dir {
            Some(log_dir) => log_dirs.push(log_dir),
            None => {
                if partition.scope == Scope::Whole && partition.topic() == Some(names::REMOTE_TOPIC)
                {
                    copies.push(partition.clone());
                }
            }
        }
    }
    let mut seen = BTreeSet::new();
    for log_dir in log_dirs {
        if !seen.insert(&log_dir.path) {
            continue;
        }
        for dir in reading.store.list(&log_dir.path).unwrap_or_default().dirs {
            let Some(name) = dir.to_str().and_then(DirName::parse) else {
                continue;
            };
            if name.state == DirState::Current && name.partition.topic == names::REMOTE_TOPIC {
                let path = log_dir.path.join(&dir);
                copies.extend(Partition::read(&path, Some(log_dir.clone()), reading));
            }
        }
    }
    best_copies(copies, reading)
}

impl Ledger {
    /// One partition's events all go to one partition of the topic. If that one cannot be read
    /// whole, it tells nothing.
    fn read(found: &Discovery, reading: &Reading) -> Self {
        let mut all = Self::default();
        for source in sources(found, reading) {
            let mut ledger = Self::default();
            let topic = InternalTopic::RemoteLogMetadata;
            let problems = replay(&source, source.log_start(), topic, reading, |event| {
                if let Event::Record { record, .. } = event
                    && let Some(Ok(message)) = record.value
                    && let Some(event) = SegmentEvent::of(&message)
                {
                    ledger.apply(event);
                }
            });
            if problems.is_empty() && !source.is_incomplete {
                all.0.extend(ledger.0);
            }
        }
        all
    }

    fn apply(&mut self, event: SegmentEvent) {
        let state = match event.state {
            0 => State::CopyStarted,
            1 => State::CopyFinished,
            2 => State::DeleteStarted,
            3 => State::DeleteFinished,
            _ => return,
        };
        let segments = self.0.entry((event.topic_id, event.partition)).or_default();
        let record = segments.entry(event.segment_id).or_insert(Record {
            state,
            changed_at: event.time,
            description: None,
        });
        // A broker ignores every other step.
        let is_next_step = matches!(
            (record.state, state),
            (
                State::CopyStarted,
                State::CopyFinished | State::DeleteStarted
            ) | (State::CopyFinished, State::DeleteStarted)
                | (State::DeleteStarted, State::DeleteFinished)
        );
        if is_next_step {
            record.state = state;
            record.changed_at = event.time;
        }
        if let Some(content) = event.content {
            record.description = Some(Description {
                offsets: content.offsets,
                max_timestamp: Some(content.max_timestamp),
                epochs: content.epochs,
                bytes: content.bytes,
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

/// The name and the topic id of a whole partition that is being served.
fn served(partition: &Partition) -> Option<(TopicPartition, Uuid)> {
    let name = partition.name.as_ref()?;
    if partition.scope != Scope::Whole || name.state != DirState::Current {
        return None;
    }
    Some((name.partition.clone(), *partition.topic_id().parsed()?))
}

/// Gives each partition its remote log. A folder that belongs to none of them becomes a partition
/// of its own.
pub fn attach(found: &mut Discovery, selection: &Selection, reading: &Reading) {
    let tiers = std::mem::take(&mut found.tiers);
    let Some((root, layout)) = &tiers.model else {
        return;
    };
    let ledger = Ledger::read(found, reading);
    // Of two folders for one partition, the first counts.
    let mut places = HashMap::<Place, usize>::new();
    for (at, folder) in tiers.folders.iter().enumerate() {
        places
            .entry((folder.topic_id, folder.partition))
            .or_insert(at);
    }
    let mut joined = BTreeSet::new();
    for local in &mut found.partitions {
        let Some((name, id)) = served(local) else {
            continue;
        };
        let records = ledger.0.get(&(id, name.partition));
        let was_searched = tiers.is_whole || tiers.whole_topics.contains(&id);
        let folder = if let Some(at) = places.get(&(id, name.partition)) {
            joined.insert(*at);
            tiers.folders[*at].clone()
        } else if was_searched && (records.is_some() || local.offsets_out_of_reach().is_some()) {
            // Every one of its objects is missing.
            let topic_dir = root.join(format!("{}-{id}", name.topic));
            Folder {
                dir: topic_dir.join(name.partition.to_string()),
                layout: *layout,
                label: name.topic,
                topic_id: id,
                partition: name.partition,
                stems: Default::default(),
            }
        } else {
            continue;
        };
        let epochs = local.epochs().parsed().cloned();
        let lineage = epochs.filter(|epochs| !epochs.entries().is_empty());
        let log = RemoteLog::new(folder, records, lineage, reading, &mut found.errors);
        local.remote = Some(log.into());
    }
    for (at, folder) in tiers.folders.iter().enumerate() {
        if !joined.contains(&at) {
            add_alone(folder, &ledger, found, selection, reading);
        } else if let Some(place) = found_as_partition(folder, found) {
            found.partitions.remove(place);
        }
    }
}

/// A folder of plain copies looks like a partition, and was also found as one.
fn found_as_partition(folder: &Folder, found: &Discovery) -> Option<usize> {
    if folder.layout != Layout::Plain {
        return None;
    }
    found.partitions.iter().position(|it| it.dir == folder.dir)
}

/// Adds a folder that has no partition on the disks.
fn add_alone(
    folder: &Folder,
    ledger: &Ledger,
    found: &mut Discovery,
    selection: &Selection,
    reading: &Reading,
) {
    let name = TopicPartition {
        topic: topic_of(folder, reading),
        partition: folder.partition,
    };
    if !found.admits(Some(&name), selection) {
        return;
    }
    let records = ledger.0.get(&(folder.topic_id, folder.partition));
    let log = RemoteLog::new(folder.clone(), records, None, reading, &mut found.errors);
    match found_as_partition(folder, found) {
        Some(place) => found.partitions[place].remote = Some(log.into()),
        None => {
            let partition = Partition::only_remote(log.into(), name.topic, reading);
            found.partitions.push(partition);
        }
    }
}
