//! Reads one copy of the metadata log: how it is damaged, where it ends, and what is left of it.

use std::ffi::OsStr;
use std::path::Path;

use super::correction;
use super::facts::{Bytes, Condition, Detail, LogCopy, Voters};
use super::records;
use crate::error::{Error, Result};
use crate::format::names::FileName;
use crate::log::file::LogFile;
use crate::log::partition::Partition;
use crate::log::scan::{Cursor, Depth, Entry};
use crate::log::{Reading, kraft_snapshot};
use crate::rules::quorum::LogEnd;
use crate::types::Offset;

/// The most that is held of one file, or of the log after its newest snapshot. Kafka writes a
/// snapshot after every 20 MiB.
const MOST_BYTES: usize = 1 << 30;

/// `log` is a `__cluster_metadata-0`.
pub fn read(log: &Partition, detail: Detail, reading: &Reading) -> Result<LogCopy> {
    let mut copy = LogCopy::empty();
    let has_bad_snapshot = read_snapshots(log, detail, reading, &mut copy)?;
    let has_bad_batches = read_segments(log, detail, reading, &mut copy)?;

    copy.reached = copy.reached.max(copy.end.offset);
    copy.condition = if copy.reached > copy.end.offset {
        Condition::EndLost
    } else if copy.end.is_empty() {
        Condition::Empty
    } else if has_bad_snapshot || has_bad_batches {
        Condition::Damaged
    } else {
        Condition::Intact
    };
    if detail == Detail::Full {
        if let Some(epochs) = log.epochs().parsed() {
            copy.content.set_epochs(epochs.entries());
        }
        if has_bad_batches && !has_bad_snapshot && log.log_start() <= snapshot_offset(&copy) {
            copy.content.corrects_itself = correction::is_lossless(log, reading)?;
        }
    }
    Ok(copy)
}

/// The intact batches of a file in the form of a snapshot, whatever else is in it.
pub fn intact_batches(path: &Path, reading: &Reading) -> Result<Bytes> {
    let file = LogFile::new(reading.store.open(path)?, reading);
    let mut kept = Bytes::default();
    file.scan(Cursor::default(), Depth::Checksums, |scanner| {
        while let Some(entry) = scanner.next_entry()? {
            if let Some(batch) = entry.batch() {
                keep(&mut kept, scanner.bytes(batch)?, path)?;
            }
        }
        Ok(())
    })?;
    Ok(kept)
}

fn keep(kept: &mut Bytes, batch: &[u8], path: &Path) -> Result<()> {
    if kept.0.len() + batch.len() > MOST_BYTES {
        let reason = "kdump cannot recover more than 1 GiB of metadata without a newer snapshot.";
        return Err(Error::refused(path, reason));
    }
    kept.0.extend_from_slice(batch);
    Ok(())
}

fn snapshot_offset(copy: &LogCopy) -> Offset {
    copy.snapshot_end.map_or(Offset(0), |end| end.offset)
}

/// Finds the newest intact snapshot. True if a newer one is damaged, which stops Kafka.
fn read_snapshots(
    log: &Partition,
    detail: Detail,
    reading: &Reading,
    copy: &mut LogCopy,
) -> Result<bool> {
    let mut has_bad_snapshot = false;
    for (_, name) in log.kraft_snapshots().into_iter().rev() {
        let Some(end) = end_in_name(name) else {
            continue;
        };
        let path = log.dir.join(name);
        let snapshot = log.detached(name, reading)?;
        if kraft_snapshot::check(&snapshot.open(0, reading)?)?.is_some() {
            if !has_bad_snapshot && detail == Detail::Full {
                let left = intact_batches(&path, reading)?;
                copy.content.damaged_snapshot = Some((end.offset, left));
            }
            has_bad_snapshot = true;
            copy.reached = copy.reached.max(end.offset);
            continue;
        }
        let bytes = intact_batches(&path, reading)?;
        for batch in records::batches(&bytes.0) {
            note_voters(copy, batch.voters());
        }
        copy.end = end;
        copy.snapshot_end = Some(end);
        if detail == Detail::Full {
            copy.content.snapshot = bytes;
        }
        break;
    }
    Ok(has_bad_snapshot)
}

fn end_in_name(name: &OsStr) -> Option<LogEnd> {
    let (offset, epoch) = FileName::parse(name.to_str()?).snapshot_id()?;
    Some(LogEnd { epoch, offset })
}

/// A leader of a dynamic quorum lists the voters' ids too, and that must not hide the full list.
fn note_voters(copy: &mut LogCopy, found: Option<Voters>) {
    match (&copy.voters, found) {
        (_, None) | (Some(Voters::Dynamic(_)), Some(Voters::Static(_))) => {}
        (_, Some(voters)) => copy.voters = Some(voters),
    }
}

/// Reads all of the log, since Kafka does so at every start. True if bytes or offsets are bad.
fn read_segments(
    log: &Partition,
    detail: Detail,
    reading: &Reading,
    copy: &mut LogCopy,
) -> Result<bool> {
    let wanted_from = snapshot_offset(copy);
    let mut is_damaged = log.log_start() > wanted_from;
    let mut next_offset = log.log_start();
    for number in 0..log.segments.len() {
        let file = log.open_bare(number, reading)?;
        copy.reached = copy.reached.max(log.segments[number].base);
        file.scan(Cursor::default(), Depth::Checksums, |scanner| {
            while let Some(entry) = scanner.next_entry()? {
                let Entry::Sound(batch) = entry else {
                    // A crash tears the last batch, which then was never confirmed to the leader.
                    if entry.skipped().is_some_and(|skipped| skipped.is_routine) {
                        continue;
                    }
                    is_damaged = true;
                    copy.reached = copy.reached.max(next_offset + 1);
                    continue;
                };
                is_damaged |= batch.header.base_offset != next_offset;
                next_offset = batch.header.next_offset();
                if batch.header.base_offset < wanted_from {
                    continue;
                }
                copy.end = LogEnd {
                    epoch: batch.header.leader_epoch,
                    offset: next_offset,
                };
                let bytes = scanner.bytes(&batch)?;
                for batch in records::batches(bytes) {
                    note_voters(copy, batch.voters());
                }
                if detail == Detail::Full {
                    keep(&mut copy.content.batches, bytes, file.path())?;
                }
            }
            Ok(())
        })?;
    }
    Ok(is_damaged)
}
