//! Reading a partition to learn where and how to go on. Changes nothing.

use super::history::History;
use super::indexes::IndexBuilder;
use crate::error::{Error, Result};
use crate::log::Reading;
use crate::log::log_dir::Found;
use crate::log::partition::Partition;
use crate::problem::{Problem, shell_path};
use crate::rules::epochs::Epochs;
use crate::rules::producers::Producers;
use crate::rules::retention::{Candidate, segment_time};
use crate::rules::settings::TopicSettings;
use crate::types::Offset;

/// The log as it was found.
#[derive(Default)]
pub struct Existing {
    /// The closed segments, with the base offset of each.
    pub closed: Vec<(Offset, Candidate)>,
    /// The active segment's intact batches. `None` if there is no segment.
    pub active: Option<IndexBuilder>,
    pub end: Offset,
    pub producers: Producers,
    pub epochs: Epochs,
    /// What the metadata log says of the partition, where it lies in a log directory.
    pub topic: TopicSettings,
    /// What a crash left after the last whole batch.
    pub tail: Option<Problem>,
}

/// Checks every batch, and refuses any damage but a crash's tail.
pub fn read(partition: &Partition, interval_bytes: u64, reading: &Reading) -> Result<Existing> {
    let mut existing = Existing::default();
    let mut history = History::default();
    match partition.epochs() {
        Found::Parsed(epochs) => existing.epochs = epochs,
        Found::Unreadable(error) => return Err(error),
        Found::Absent | Found::Malformed(_) => {}
    }
    let epochs = &mut existing.epochs;
    for number in partition.selected() {
        let log = partition.open_bare(number, reading)?;
        let replayed = history.replay((partition, number), &log, interval_bytes, |seen, _| {
            if let Some(batch) = seen.entry.batch()
                && !batch.header.is_legacy()
                && Some(batch.header.leader_epoch) > epochs.latest()
            {
                epochs.append(&batch.header);
            }
            Ok(())
        })?;
        if let Some(skipped) = replayed.skipped {
            let problem = skipped.problem(&log).within(partition.topic_partition());
            // What a torn tail held is not this writer's concern: recovery cuts it off too.
            if !(skipped.is_tail() && log.may_be_unfinished) {
                let remedy = format!(
                    "`kdump salvage {} --out NEW_DIR` makes a copy to append to",
                    shell_path(&partition.label())
                );
                return Err(Error::refused(
                    log.path(),
                    format!("byte {}: {} {remedy}", skipped.position, problem.message()),
                ));
            }
            existing.tail = Some(problem);
        }
        let Some(next) = partition.segments.get(number + 1) else {
            existing.active = Some(replayed.indexes);
            break;
        };
        let modified = reading.store.stat(log.path())?.modified_at();
        let time = segment_time(replayed.indexes.largest_timestamp(), modified);
        existing.closed.push((
            partition.segments[number].base,
            Candidate {
                bytes: log.end().0,
                end: next.base,
                time,
            },
        ));
    }
    // A broker deletes a log that ends below its checkpointed start.
    existing.end = history.end.max(partition.log_start());
    existing.epochs.truncate_end(existing.end + 1);
    if let Some(snapshot) = partition.producers_at(existing.end)? {
        history.producers.adopt(&snapshot);
    }
    Ok(Existing {
        producers: history.producers,
        ..existing
    })
}
