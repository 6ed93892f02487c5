//! Joins tiered storage to the partitions on disk, by topic id, with the states from `__remote_log_metadata`.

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
