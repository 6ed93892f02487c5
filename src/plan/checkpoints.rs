//! Deriving a log directory's offset checkpoints from its logs.

use std::path::Path;

use crate::error::{Error, Result};
use crate::format::checkpoint::{self, Offsets};
use crate::format::names::Checkpoint;
use crate::log::Reading;
use crate::log::discover::{Selection, discover_log_dirs};
use crate::log::log_dir::{Found, LogDir};
use crate::log::partition::Partition;
use crate::state::Brokers;
use crate::types::{Offset, TopicPartition};

/// The entries of a checkpoint as it is on the disk now. Of a malformed one, those that can still be read.
pub fn entries(log_dir: &Path, kind: Checkpoint, reading: &Reading) -> Result<Offsets> {
    let file = log_dir.join(kind.file_name());
    match Found::read(&reading.store, &file, checkpoint::parse_offsets) {
        Found::Parsed(entries) => Ok(entries),
        Found::Absent => Ok(Offsets::new()),
        Found::Unreadable(error) => Err(error),
        Found::Malformed(_) => Ok(checkpoint::remnants_of_offsets(&String::from_utf8_lossy(
            &reading.store.read_whole(&file)?,
        ))),
    }
}

/// The checkpoint with a true entry for each of the `wrong` partitions. If the file does not parse,
/// every partition whose line is lost gets one too.
pub fn derive(
    log_dir: &Path,
    kind: Checkpoint,
    wrong: &[TopicPartition],
    reading: &Reading,
) -> Result<Offsets> {
    let mut known = entries(log_dir, kind, reading)?;
    let is_malformed = matches!(
        LogDir::read(log_dir, &reading.store).checkpoint(kind),
        Found::Malformed(_)
    );
    let found = discover_log_dirs(&[log_dir.into()], &Selection::default(), reading);
    let mut brokers = Brokers::join(found, true, None, reading);
    brokers.errors.pop().map_or(Ok::<_, Error>(()), Err)?;
    let mut derived = if is_malformed {
        Offsets::new()
    } else {
        known.clone()
    };
    for partition in brokers
        .all
        .iter()
        .flat_map(|broker| &broker.partitions)
        .filter(|partition| !partition.is_metadata_log())
    {
        let Some(name) = partition
            .topic_partition()
            .filter(|name| is_malformed || wrong.contains(name))
        else {
            continue;
        };
        let end = partition.without_log_start().extent(reading)?.end;
        // An entry beyond the end says that records are gone, and must stay until that is dealt with.
        let stands = |offset: &Offset| {
            !wrong.contains(name) && (*offset <= end || kind == Checkpoint::HighWatermark)
        };
        match known
            .remove(name)
            .filter(stands)
            .or_else(|| true_entry(partition, kind, end, wrong.contains(name)))
        {
            Some(offset) => derived.insert(name.clone(), offset),
            None => derived.remove(name),
        };
    }
    // The cleaner's entry belongs only in the directory that holds the partition.
    derived.retain(|name, _| {
        kind != Checkpoint::Cleaner
            || !wrong.contains(name)
            || reading.store.is_dir(&log_dir.join(name.to_string()))
    });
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
        // With other replicas, only they can confirm records. Without an entry the broker asks them.
        Checkpoint::HighWatermark => {
            (was_ahead || partition.settings().replicas == Some(1)).then_some(end)
        }
        Checkpoint::LogStart => deleted_up_to(partition).filter(|start| *start <= end),
        // The cleaner then goes through the log again, which costs only time.
        Checkpoint::Cleaner => None,
    }
}

/// A broker moves its first leader epoch along with the log's start, so that file remembers what
/// DeleteRecords removed, and where a tiered log starts.
pub fn deleted_up_to(partition: &Partition) -> Option<Offset> {
    let (start, first) = (
        partition.epochs().parsed()?.entries().first()?.start_offset,
        partition.segments.first()?,
    );
    let header = partition
        .store
        .open_unmapped(&partition.path(0, crate::format::names::FileKind::Log))
        .ok()
        .and_then(|log| {
            crate::format::batch::Header::parse(
                log.peek(
                    Default::default(),
                    &mut [0; crate::format::batch::HEADER_BYTES],
                )
                .ok()?,
            )
        });
    // Legacy messages have no epoch, so a log that begins with them has its first one later.
    let has_epochs = header.is_none_or(|header| header.leader_epoch.0 >= 0);
    (has_epochs && (start > first.base || partition.settings().is_tiered == Some(true)))
        .then_some(start)
}
