//! The files of a partition's directory that are not its segments.

use std::path::Path;

use super::Checked;
use super::lone_index::read_producers;
use crate::error::Result;
use crate::format::meta;
use crate::format::names::{self, FileKind, FileName, Stage};
use crate::log::file::LogFile;
use crate::log::log_dir::Found;
use crate::log::partition::{Partition, Scope, Segment};
use crate::log::{Reading, kraft_snapshot};
use crate::problem::{Consequence, Fix, Kind, Problem, Severity};
use crate::rules::epochs::Epochs;
use crate::state::cluster;
use crate::types::{Offset, OffsetRange, Uuid};

pub const METADATA_TOPIC_ID: Uuid = Uuid(1u128.to_be_bytes());

impl Checked {
    pub(super) fn stops_broker(&mut self, problem: Problem) {
        self.problems.push(
            problem
                .rated(Severity::Error)
                .causing(Consequence::RefusesToStart),
        );
    }

    /// What the file holds. If it does not parse, that stops the broker.
    fn parsed<T>(
        &mut self,
        found: Found<T>,
        path: &Path,
        kind: impl FnOnce(String) -> Kind,
    ) -> Option<T> {
        match found {
            Found::Parsed(value) => return Some(value),
            Found::Absent => {}
            Found::Unreadable(error) => self.errors.push(error),
            Found::Malformed(malformed) => {
                self.stops_broker(Problem::new(kind(malformed.cause), path).at(malformed.position))
            }
        }
        None
    }
}

/// Gives the leader epochs that the checkpoint lists.
pub(super) fn check(partition: &Partition, reading: &Reading, checked: &mut Checked) -> Epochs {
    if partition.scope != Scope::Whole {
        return partition.epochs().parsed().cloned().unwrap_or_default();
    }
    names_of_files(partition, checked);
    between_swaps(partition, checked);
    producer_snapshots(partition, checked);
    let (path, right) = (
        partition.dir.join(names::PARTITION_METADATA),
        partition.is_metadata_log().then_some(METADATA_TOPIC_ID),
    );
    checked.topic_id = checked.parsed(partition.topic_id(), &path, |cause| {
        Kind::TopicIdMalformed { cause, right }
    });
    if partition.is_metadata_log() {
        metadata_log(partition, reading, checked);
    }
    let path = partition.dir.join(names::EPOCH_CHECKPOINT);
    let entries = checked
        .parsed(partition.epoch_entries(), &path, |cause| {
            Kind::EpochListMalformed { cause }
        })
        .unwrap_or_default();
    // Brokers up to 2.0 could list two epochs at one offset.
    let falls = entries
        .windows(2)
        .find(|pair| pair[0].epoch >= pair[1].epoch || pair[0].start_offset > pair[1].start_offset);
    if let Some(pair) = falls {
        checked.problems.push(
            Problem::new(
                Kind::EpochListFalls {
                    epoch: pair[1].epoch,
                },
                &path,
            )
            .causing(Consequence::None),
        );
        return Epochs::default();
    }
    Epochs::load(entries)
}

fn names_of_files(partition: &Partition, checked: &mut Checked) {
    let mut pending = Vec::new();
    for file in &partition.others {
        let text = file.to_string_lossy();
        let name = FileName::parse(&text);
        let (kind, consequence) = match name.stage {
            // A folder that is not named like a partition is no broker's yet.
            _ if name.stops_broker() && partition.name.is_none() => continue,
            _ if name.stops_broker() => (Kind::NameWithoutOffset, Consequence::RefusesToStart),
            // A `.log` with a broker's name is among the others only if a finished `.swap` replaces it.
            stage
                if stage != Stage::Live
                    || (name.kind == Some(FileKind::Log) && name.exact_offset().is_some()) =>
            {
                pending.push(partition.dir.join(file));
                continue;
            }
            _ if name.kind == Some(FileKind::Log) && partition.name.is_some() => {
                match name.offset_to_kafka() {
                    Some(base)
                        if partition
                            .segments
                            .binary_search_by_key(&base, |segment| segment.base)
                            .is_err() =>
                    {
                        (Kind::NameMakesSegment { base }, Consequence::FailsReads)
                    }
                    _ => (Kind::NameNotLoaded, Consequence::None),
                }
            }
            _ if name
                .kind
                .is_some_and(|kind| FileKind::INDEXES.contains(&kind)) =>
            {
                (Kind::IndexOrphaned, Consequence::SelfHeals)
            }
            _ => continue,
        };
        checked
            .problems
            .push(Problem::new(kind, &partition.dir.join(file)).causing(consequence));
    }
    if let Some(first) = pending.first() {
        let bytes = pending
            .iter()
            .map(|path| partition.store.disk_bytes(path))
            .sum();
        let kind = Kind::WorkInProgress {
            files: pending.len(),
            bytes,
        };
        checked
            .problems
            .push(Problem::new(kind, first).causing(Consequence::SelfHeals));
    }
}

/// The loader takes all finished `.swap` files for one piece of work, and deletes whatever lies between them.
fn between_swaps(partition: &Partition, checked: &mut Checked) {
    let is_swap = |segment: &Segment| {
        segment
            .file_name(FileKind::Log)
            .as_encoded_bytes()
            .ends_with(Stage::Swap.suffix().as_bytes())
    };
    if partition.segments.iter().all(Segment::has_usual_name) {
        return;
    }
    let Some((first, last)) = partition
        .segments
        .iter()
        .position(is_swap)
        .zip(partition.segments.iter().rposition(is_swap))
    else {
        return;
    };
    for number in (first..last).filter(|number| !is_swap(&partition.segments[*number])) {
        let lost = OffsetRange::until(
            partition.segments[number].base,
            partition.segments[number + 1].base,
        );
        let problem = Problem::new(Kind::BetweenSwaps, &partition.path(number, FileKind::Log));
        checked
            .problems
            .extend(lost.map(|lost| problem.losing(lost)));
    }
}

fn producer_snapshots(partition: &Partition, checked: &mut Checked) {
    for offset in &partition.snapshots {
        match read_producers(&partition.snapshot_path(*offset), &partition.store) {
            Ok(Ok(_)) => {}
            Ok(Err(problem)) => {
                // A snapshot is written in place, so a crash or a glance can find the newest one half done.
                let is_newest = partition.snapshots.last() == Some(offset);
                let is_routine = partition.is_live() || (is_newest && !partition.stopped_cleanly());
                let severity = if is_routine {
                    Severity::Note
                } else {
                    Severity::Warning
                };
                checked
                    .problems
                    .push(problem.rated(severity).causing(Consequence::SelfHeals));
            }
            Err(error) => checked.errors.push(error),
        }
    }
}

/// Checks a KRaft snapshot. It `is_needed` if the node cannot start without it.
pub(super) fn snapshot(path: &Path, is_needed: bool, reading: &Reading, checked: &mut Checked) {
    let result = reading.store.open(path).and_then(|source| {
        checked.bytes += source.end().0;
        kraft_snapshot::check(&LogFile::new(source, reading))
    });
    match result {
        Ok(Some(problem)) if is_needed => checked.stops_broker(problem),
        Ok(Some(problem)) => checked
            .problems
            .push(problem.rated(Severity::Warning).causing(Consequence::None)),
        Ok(None) => {}
        Err(error) => checked.errors.push(error),
    }
}

fn metadata_log(partition: &Partition, reading: &Reading, checked: &mut Checked) {
    let (snapshots, start) = (partition.kraft_snapshots(), partition.log_start());
    for (number, (offset, file)) in snapshots.iter().enumerate() {
        let (path, known) = (partition.dir.join(file), checked.problems.len());
        snapshot(
            &path,
            number + 1 == snapshots.len() && *offset >= start,
            reading,
            checked,
        );
        if let Some(problem) = checked.problems.get_mut(known) {
            // It can go if the state that it held can be had from the other files.
            let (cluster, met) = cluster::load(partition, reading);
            let is_own = |met: &Result<Problem>| {
                met.as_ref()
                    .is_ok_and(|problem| problem.file.extension() == path.extension())
            };
            let reached = cluster
                .last_offset
                .map(|last| last + 1)
                .max(cluster.snapshot_offset);
            let is_spare =
                *offset > Offset(0) && met.iter().all(is_own) && reached >= Some(*offset);
            problem.other_fix = is_spare.then_some(Fix::MoveAside(None));
        }
    }
    // A segment that was copied off by itself comes without the rest.
    let covered = snapshots
        .last()
        .map(|(offset, _)| *offset)
        .unwrap_or_default();
    if start > covered && (partition.context().is_some() || !snapshots.is_empty()) {
        checked.stops_broker(Problem::new(
            Kind::SnapshotMissing { start },
            &partition.dir,
        ));
    }
    let path = partition.dir.join(names::QUORUM_STATE);
    let state = Found::read(&partition.store, &path, meta::check_quorum_state);
    checked.parsed(state, &path, |cause| Kind::QuorumStateMalformed { cause });
    if let Some(found) = checked
        .topic_id
        .take()
        .filter(|id| *id != METADATA_TOPIC_ID)
    {
        let kind = Kind::TopicIdWrong {
            found,
            right: METADATA_TOPIC_ID,
        };
        checked.stops_broker(Problem::new(
            kind,
            &partition.dir.join(names::PARTITION_METADATA),
        ));
    }
}
