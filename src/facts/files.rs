//! The files of a partition's directory that are not its segments.

use std::ffi::OsStr;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::lone_index::read_producers;
use super::segment::{Run, SegmentFacts};
use super::small_file::SmallFile;
use crate::error::{Error, Result};
use crate::format::control::LeaderChange;
use crate::format::meta;
use crate::format::names::{self, FileKind, FileName, Stage};
use crate::format::payload::Payload;
use crate::log::file::LogFile;
use crate::log::log_dir::Found;
use crate::log::partition::{Partition, Scope, Segment};
use crate::log::{Reading, kraft_snapshot};
use crate::problem::{Kind, Problem, Severity};
use crate::rules::epochs::Epochs;
use crate::state::metadata_log;
use crate::types::{LeaderEpoch, Offset, OffsetRange, Uuid};

/// A batch that starts an epoch of the quorum lists its voters, and is never larger than this.
const LARGEST_LEADER_CHANGE_BYTES: u64 = 1 << 16;

/// What lies beside a partition's segments.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct FileFacts {
    /// What is wrong with their names, the producer snapshots and the list of leader epochs.
    pub problems: Vec<Problem>,
    pub topic_id: SmallFile<Uuid>,
    pub snapshots: Vec<DamagedSnapshot>,
    /// Only for a whole metadata log.
    pub quorum: Option<Box<QuorumFacts>>,
    /// The size of the KRaft snapshots that were read.
    pub bytes: u64,
}

/// A KRaft snapshot that cannot be used.
#[derive(Debug, Serialize, Deserialize)]
pub struct DamagedSnapshot {
    pub problem: Problem,
    /// Whether the node reads it as it starts.
    pub is_needed: bool,
    /// Whether the state that it held can be had from the other files.
    pub is_spare: bool,
}

/// What a metadata log's directory remembers of the quorum's elections.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct QuorumFacts {
    pub state: SmallFile<()>,
    /// The newest epoch in the log or its snapshots. It is looked for only if `state` is no use.
    pub last_epoch: Option<LeaderEpoch>,
    /// The election that began that epoch, if the log still has it.
    pub last_election: Option<LeaderChange>,
}

impl FileFacts {
    /// Also gives the leader epochs that the checkpoint lists.
    pub(super) fn read(
        partition: &Partition,
        reading: &Reading,
        errors: &mut Vec<Error>,
    ) -> (Self, Epochs) {
        let mut facts = Self::default();
        if partition.is_kraft_snapshot() {
            match check_snapshot(&partition.label(), reading, &mut facts.bytes) {
                Ok(found) => facts.snapshots.extend(found.map(|problem| DamagedSnapshot {
                    problem,
                    is_needed: true,
                    is_spare: false,
                })),
                Err(error) => errors.push(error),
            }
        }
        if partition.scope != Scope::Whole {
            return (
                facts,
                partition.epochs().parsed().cloned().unwrap_or_default(),
            );
        }
        facts.check_names(partition);
        facts.check_swaps(partition);
        facts.check_producer_snapshots(partition, errors);
        facts.topic_id = SmallFile::new(partition.topic_id(), errors);
        if partition.is_metadata_log() {
            facts.check_kraft_snapshots(partition, reading, errors);
            let path = partition.dir.join(names::QUORUM_STATE);
            let state = Found::read(&partition.store, &path, meta::check_quorum_state);
            facts.quorum = Some(Box::new(QuorumFacts {
                state: SmallFile::new(state, errors),
                ..QuorumFacts::default()
            }));
        }
        let epochs = facts.check_epochs(partition, errors);
        (facts, epochs)
    }

    /// Every problem of these files.
    pub(super) fn found(&self) -> impl Iterator<Item = &Problem> {
        let in_snapshots = self.snapshots.iter().map(|snapshot| &snapshot.problem);
        self.problems.iter().chain(in_snapshots)
    }

    /// Whether none of the small files is malformed.
    pub(super) fn parse(&self) -> bool {
        let state = self.quorum.as_ref().map(|quorum| &quorum.state);
        !matches!(self.topic_id, SmallFile::Malformed(_))
            && !matches!(state, Some(SmallFile::Malformed(_)))
    }

    fn check_epochs(&mut self, partition: &Partition, errors: &mut Vec<Error>) -> Epochs {
        let path = || partition.dir.join(names::EPOCH_CHECKPOINT);
        let entries = match SmallFile::new(partition.epoch_entries(), errors) {
            SmallFile::Parsed(entries) => entries,
            SmallFile::Absent | SmallFile::Unreadable => return Epochs::default(),
            SmallFile::Malformed(malformed) => {
                let kind = Kind::EpochListMalformed {
                    cause: malformed.cause,
                };
                self.problems
                    .push(Problem::new(kind, &path()).at(malformed.position));
                return Epochs::default();
            }
        };
        for pair in entries.windows(2) {
            // Brokers up to 2.0 could list two epochs at one offset.
            if pair[0].epoch >= pair[1].epoch || pair[0].start_offset > pair[1].start_offset {
                let epoch = pair[1].epoch;
                self.problems
                    .push(Problem::new(Kind::EpochListFalls { epoch }, &path()));
                return Epochs::default();
            }
        }
        Epochs::load(entries)
    }

    fn check_names(&mut self, partition: &Partition) {
        let mut pending = Vec::new();
        for file in &partition.others {
            match other_file(file, partition) {
                OtherFile::Harmless => {}
                OtherFile::Pending => pending.push(partition.dir.join(file)),
                OtherFile::Wrong(kind) => {
                    self.problems
                        .push(Problem::new(kind, &partition.dir.join(file)));
                }
            }
        }
        if let Some(first) = pending.first() {
            let kind = Kind::WorkInProgress {
                files: pending.len(),
                bytes: pending
                    .iter()
                    .map(|path| partition.store.disk_bytes(path))
                    .sum(),
            };
            self.problems.push(Problem::new(kind, first));
        }
    }

    /// Finds the segments that lie between the first finished `.swap` and the last.
    fn check_swaps(&mut self, partition: &Partition) {
        let segments = &partition.segments;
        let is_swap = |segment: &Segment| {
            let suffix = Stage::Swap.suffix().as_bytes();
            !segment.has_usual_name()
                && segment
                    .file_name(FileKind::Log)
                    .as_encoded_bytes()
                    .ends_with(suffix)
        };
        let Some(first) = segments.iter().position(is_swap) else {
            return;
        };
        let last = segments.iter().rposition(is_swap).unwrap_or(first);
        for number in first..last {
            if !is_swap(&segments[number])
                && let Some(offsets) =
                    OffsetRange::until(segments[number].base, segments[number + 1].base)
            {
                let file = partition.path(number, FileKind::Log);
                self.problems
                    .push(Problem::new(Kind::BetweenSwaps { offsets }, &file));
            }
        }
    }

    fn check_producer_snapshots(&mut self, partition: &Partition, errors: &mut Vec<Error>) {
        for offset in &partition.snapshots {
            match read_producers(&partition.snapshot_path(*offset), &partition.store) {
                Ok(Ok(_)) => {}
                Ok(Err(problem)) => {
                    // A snapshot is written in place, so a crash or a glance can find the newest
                    // one half done.
                    let is_newest = partition.snapshots.last() == Some(offset);
                    if partition.is_live() || (is_newest && !partition.stopped_cleanly()) {
                        self.problems.push(problem.rated(Severity::Note));
                    } else {
                        self.problems.push(problem);
                    }
                }
                Err(error) => errors.push(error),
            }
        }
    }

    fn check_kraft_snapshots(
        &mut self,
        log: &Partition,
        reading: &Reading,
        errors: &mut Vec<Error>,
    ) {
        let snapshots = log.kraft_snapshots();
        let start = log.log_start();
        for (number, (offset, file)) in snapshots.iter().enumerate() {
            match check_snapshot(&log.dir.join(file), reading, &mut self.bytes) {
                Ok(None) => {}
                Ok(Some(problem)) => self.snapshots.push(DamagedSnapshot {
                    problem,
                    is_needed: number + 1 == snapshots.len() && *offset >= start,
                    is_spare: *offset > Offset(0) && replays_up_to(*offset, log, reading),
                }),
                Err(error) => errors.push(error),
            }
        }
        let covered = snapshots.last().map_or(Offset(0), |(offset, _)| *offset);
        // A segment that was copied off by itself comes without the rest.
        if start > covered && (log.context().is_some() || !snapshots.is_empty()) {
            self.problems
                .push(Problem::new(Kind::SnapshotMissing { start }, &log.dir));
        }
    }

    /// Where `quorum-state` is no use, looks in the metadata log for what it had to remember.
    pub(super) fn find_last_leader(
        &mut self,
        log: &Partition,
        segments: &[SegmentFacts],
        reading: &Reading,
    ) {
        let Some(quorum) = &mut self.quorum else {
            return;
        };
        if quorum.state.parsed().is_some() {
            return;
        }
        for (_, file) in log.kraft_snapshots() {
            let id = FileName::parse(&file.to_string_lossy()).snapshot_id();
            quorum.last_epoch = quorum.last_epoch.max(id.map(|(_, epoch)| epoch));
        }
        let mut epoch_in_log = None;
        for segment in segments {
            for run in &segment.runs {
                if Some(run.epoch) > epoch_in_log {
                    epoch_in_log = Some(run.epoch);
                    quorum.last_election = election_at(log, segment.number, run, reading);
                }
            }
        }
        if epoch_in_log < quorum.last_epoch {
            quorum.last_election = None;
        }
        quorum.last_epoch = quorum.last_epoch.max(epoch_in_log);
    }
}

/// The election that the first batch of a run records, if it is such a batch and can be read.
fn election_at(
    log: &Partition,
    number: usize,
    run: &Run,
    reading: &Reading,
) -> Option<LeaderChange> {
    let file = log.open_bare(number, reading).ok()?;
    let header = file.peek_header(run.from).ok()??;
    if !header.is_control() || header.size() > LARGEST_LEADER_CHANGE_BYTES {
        return None;
    }
    let bytes = file.source.copy(run.from, header.size() as usize).ok()?;
    let mut inflater = reading.inflater();
    let payload = Payload::open(&header, &bytes, &mut inflater).ok()?;
    let record = payload.records().next()?.ok()?;
    LeaderChange::of(&record).ok()?
}

/// What a file is that belongs to no segment.
enum OtherFile {
    Harmless,
    /// The broker is writing or deleting it.
    Pending,
    Wrong(Kind),
}

fn other_file(file: &OsStr, partition: &Partition) -> OtherFile {
    let text = file.to_string_lossy();
    let name = FileName::parse(&text);
    let is_log = name.kind == Some(FileKind::Log);
    if name.stops_broker() {
        // A folder that is not named like a partition is no broker's yet.
        return match partition.name {
            Some(_) => OtherFile::Wrong(Kind::NameWithoutOffset),
            None => OtherFile::Harmless,
        };
    }
    if partition.is_metadata_log() && partition.context().is_some() && name.stops_quorum_member() {
        return OtherFile::Wrong(Kind::NameWithoutOffset);
    }
    // A `.log` with a broker's name is among the others only if a finished `.swap` replaces it.
    if name.stage != Stage::Live || (is_log && name.exact_offset().is_some()) {
        return OtherFile::Pending;
    }
    if is_log && partition.name.is_some() {
        let is_new = |base| {
            partition
                .segments
                .iter()
                .all(|segment| segment.base != base)
        };
        return match name.offset_to_kafka() {
            Some(base) if is_new(base) => OtherFile::Wrong(Kind::NameMakesSegment { base }),
            _ => OtherFile::Wrong(Kind::NameNotLoaded),
        };
    }
    if name
        .kind
        .is_some_and(|kind| FileKind::INDEXES.contains(&kind))
    {
        return OtherFile::Wrong(Kind::IndexOrphaned);
    }
    OtherFile::Harmless
}

/// What is wrong with a KRaft snapshot. Its size is added to `bytes`.
pub(super) fn check_snapshot(
    path: &Path,
    reading: &Reading,
    bytes: &mut u64,
) -> Result<Option<Problem>> {
    let source = reading.store.open(path)?;
    *bytes += source.end().0;
    kraft_snapshot::check(&LogFile::new(source, reading))
}

/// Whether the state at `offset` can be had from the log and the snapshots that are intact.
fn replays_up_to(offset: Offset, log: &Partition, reading: &Reading) -> bool {
    let (cluster, met) = metadata_log::load(log, reading);
    let is_in_snapshot = |met: &Result<Problem>| {
        let suffix = FileKind::KraftSnapshot.suffix().as_bytes();
        met.as_ref().is_ok_and(|problem| {
            problem
                .file
                .as_os_str()
                .as_encoded_bytes()
                .ends_with(suffix)
        })
    };
    let after_last = cluster.last_offset.map(|last| last + 1);
    met.iter().all(is_in_snapshot) && after_last.max(cluster.snapshot_offset) >= Some(offset)
}
