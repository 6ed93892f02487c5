//! A log directory's offset checkpoints: moving them along with a log, and deriving them anew.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::disk::Changes;
use crate::error::{Error, Result};
use crate::format::batch::{HEADER_BYTES, Header};
use crate::format::checkpoint::{self, Offsets, encode_offsets};
use crate::format::names::{self, Checkpoint};
use crate::log::Reading;
use crate::log::discover::{Selection, discover_log_dirs};
use crate::log::log_dir::Found;
use crate::log::partition::Partition;
use crate::state::Brokers;
use crate::state::setup::Setup;
use crate::types::{Offset, Position, TopicPartition};

/// What a broker writes at a clean stop if it never got an epoch from the controller. With it, the
/// broker still takes its files on trust, and the controller no longer does.
const MARKER_WITHOUT_EPOCH: &[u8] = br#"{"version":0,"brokerEpoch":-1}"#;

/// A log that has changed, so that the checkpoints must follow.
#[derive(Serialize, Deserialize)]
pub struct Edit {
    #[serde(with = "crate::types::any_path")]
    pub log_dir: PathBuf,
    pub name: TopicPartition,
    /// Where the log starts, if that is within its first segment.
    pub start: Option<Offset>,
    pub end: Offset,
    pub reason: Reason,
}

/// How a log has changed.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    /// All of it is new.
    Restored,
    /// It ends earlier, and the broker is to fetch the rest.
    Cut,
    /// It has other batches from this offset on.
    Changed { from: Offset },
}

impl Edit {
    /// The partition's entry in a checkpoint, from the one that it has.
    fn entry(&self, kind: Checkpoint, old: Option<Offset>) -> Option<Offset> {
        match (kind, self.reason) {
            (Checkpoint::RecoveryPoint | Checkpoint::HighWatermark, Reason::Restored) => {
                Some(self.end)
            }
            (Checkpoint::LogStart, Reason::Restored) => self.start,
            (Checkpoint::Cleaner, Reason::Restored) => None,
            (Checkpoint::LogStart, _) => old.or(self.start),
            // The cleaner must see the batches that have come back. It would otherwise drop a
            // tombstone one day, and leave the value before it.
            (Checkpoint::Cleaner, Reason::Changed { from }) => old.filter(|old| *old <= from),
            (Checkpoint::Cleaner, Reason::Cut) => old.filter(|old| *old <= self.end),
            (Checkpoint::RecoveryPoint | Checkpoint::HighWatermark, _) => {
                old.map(|old| old.min(self.end))
            }
        }
    }
}

/// Stages the checkpoints that these edits change. Each is written once.
pub fn stage(edits: &[Edit], changes: &mut Changes, reading: &Reading) -> Result<()> {
    let mut by_log_dir = BTreeMap::<&Path, Vec<&Edit>>::new();
    for edit in edits {
        by_log_dir.entry(&edit.log_dir).or_default().push(edit);
    }
    for (log_dir, edits) in by_log_dir {
        for kind in Checkpoint::ALL {
            let file = log_dir.join(kind.file_name());
            let old = match Found::read(&reading.store, &file, checkpoint::parse_offsets) {
                Found::Parsed(entries) => entries,
                Found::Absent => Offsets::new(),
                Found::Unreadable(error) => return Err(error),
                // A later step derives all of it from the logs.
                Found::Malformed(_) => continue,
            };
            let mut new = old.clone();
            for edit in &edits {
                if let Some(offset) = edit.entry(kind, new.remove(&edit.name)) {
                    new.insert(edit.name.clone(), offset);
                }
            }
            if new != old {
                changes.write(&file, encode_offsets(&new).as_bytes())?;
            }
        }
        if edits.iter().any(|edit| edit.reason == Reason::Cut) {
            take_epoch_from_marker(log_dir, changes, reading)?;
        }
    }
    Ok(())
}

/// The entries of `log-start-offset-checkpoint`, with one for one more partition.
pub fn with_log_start(
    file: &Path,
    name: &TopicPartition,
    start: Offset,
    reading: &Reading,
) -> Result<Offsets> {
    let mut entries = match Found::read(&reading.store, file, checkpoint::parse_offsets) {
        Found::Parsed(entries) => entries,
        Found::Absent => Offsets::new(),
        Found::Unreadable(error) => return Err(error),
        Found::Malformed(_) => return Err(Error::Changed { path: file.into() }),
    };
    entries.insert(name.clone(), start);
    Ok(entries)
}

/// A controller leaves a broker among those that may lead if it has stopped cleanly. That must end
/// in the same commit as the cut, whether or not the marker can be removed later.
fn take_epoch_from_marker(log_dir: &Path, changes: &mut Changes, reading: &Reading) -> Result<()> {
    let marker = log_dir.join(names::CLEAN_SHUTDOWN);
    match reading.store.read_whole(&marker) {
        // Before Kafka 3.7 the marker is empty, and the controller does not hear of it.
        Ok(bytes) if bytes.is_empty() || bytes == MARKER_WITHOUT_EPOCH => Ok(()),
        Ok(_) => changes.write(&marker, MARKER_WITHOUT_EPOCH),
        Err(error) if error.is_not_found() => Ok(()),
        Err(error) => Err(error),
    }
}

/// The checkpoint with a true entry for each of the `wrong` partitions. If the file does not parse,
/// every partition whose line is lost gets one too.
pub fn derive(
    log_dir: &Path,
    kind: Checkpoint,
    wrong: &[TopicPartition],
    setup: &Setup,
    reading: &Reading,
) -> Result<Offsets> {
    let file = log_dir.join(kind.file_name());
    let mut is_malformed = false;
    let known = match Found::read(&reading.store, &file, checkpoint::parse_offsets) {
        Found::Parsed(entries) => entries,
        Found::Absent => Offsets::new(),
        Found::Unreadable(error) => return Err(error),
        Found::Malformed(_) => {
            is_malformed = true;
            let bytes = reading.store.read_whole(&file)?;
            checkpoint::remnants_of_offsets(&String::from_utf8_lossy(&bytes))
        }
    };
    let found = discover_log_dirs(&[log_dir.into()], &Selection::default(), reading);
    let mut brokers = Brokers::group(found, true, setup, reading);
    if let Some(error) = brokers.errors.pop() {
        return Err(error);
    }

    let mut derived = if is_malformed {
        Offsets::new()
    } else {
        known.clone()
    };
    // A wrong entry may also be that of a partition which lies in another log directory.
    if kind == Checkpoint::Cleaner {
        derived.retain(|name, _| !wrong.contains(name));
    }
    for partition in brokers.all.iter().flat_map(|broker| &broker.partitions) {
        let Some(name) = partition.topic_partition() else {
            continue;
        };
        let is_wrong = wrong.contains(name);
        if partition.is_metadata_log() || !(is_malformed || is_wrong) {
            continue;
        }
        let end = partition.without_log_start().extent(reading)?.end;
        // A high watermark beyond the end says that records are gone, so it stays until they are
        // dealt with.
        let stands = |old: &Offset| *old <= end || kind == Checkpoint::HighWatermark;
        let entry = match known.get(name) {
            Some(old) if !is_wrong && stands(old) => Some(*old),
            _ => true_entry(partition, kind, end, is_wrong),
        };
        match entry {
            Some(offset) => derived.insert(name.clone(), offset),
            None => derived.remove(name),
        };
    }
    Ok(derived)
}

fn true_entry(
    partition: &Partition,
    kind: Checkpoint,
    end: Offset,
    was_ahead: bool,
) -> Option<Offset> {
    match kind {
        // kdump has just read it all from the disk, so recovery has nothing to find.
        Checkpoint::RecoveryPoint => Some(end),
        Checkpoint::HighWatermark if was_ahead || partition.settings().replicas == Some(1) => {
            Some(end)
        }
        // With other replicas, only they can confirm records. Without an entry the broker asks
        // them.
        Checkpoint::HighWatermark => None,
        Checkpoint::LogStart => deleted_up_to(partition).filter(|start| *start <= end),
        // The cleaner then goes through the log again, which costs only time.
        Checkpoint::Cleaner => None,
    }
}

/// A broker moves its first leader epoch along with the log's start, so that file remembers what
/// DeleteRecords removed, and where a tiered log starts.
pub fn deleted_up_to(partition: &Partition) -> Option<Offset> {
    let start = partition.epochs().parsed()?.entries().first()?.start_offset;
    let first = partition.segments.first()?;
    if starts_with_legacy_message(partition) {
        return None;
    }
    if start > first.base || partition.settings().is_tiered == Some(true) {
        Some(start)
    } else {
        None
    }
}

/// Legacy messages have no epoch, so a log that begins with them has its first one later.
fn starts_with_legacy_message(partition: &Partition) -> bool {
    let path = partition.path(0, names::FileKind::Log);
    let Ok(log) = partition.store.open_unmapped(&path) else {
        return false;
    };
    let mut buffer = [0; HEADER_BYTES];
    let header = log
        .peek(Position::START, &mut buffer)
        .ok()
        .and_then(Header::parse);
    header.is_some_and(|header| header.leader_epoch.0 < 0)
}
