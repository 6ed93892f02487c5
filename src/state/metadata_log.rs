//! Replays the cluster's state from a KRaft snapshot and the metadata log after it.

use std::ffi::OsStr;

use super::cluster::Cluster;
use super::history::{History, Moment};
use super::replay::{Event, replay, replay_file};
use crate::error::Result;
use crate::format::batch::Header;
use crate::format::names::{FileKind, FileName};
use crate::internal_topics::view::metadata::{Record, voters};
use crate::internal_topics::{InternalTopic, Undecoded};
use crate::log::partition::{Partition, Scope};
use crate::log::scan::Cursor;
use crate::log::{Reading, kraft_snapshot};
use crate::problem::{Kind, Problem};
use crate::types::Offset;

/// The state so far.
#[derive(Default)]
struct Replay<'a> {
    cluster: Cluster,
    /// A copy from before a metadata transaction that has not ended.
    before_transaction: Option<Cluster>,
    /// Is told of each record, and says where to stop.
    history: Option<&'a mut History>,
}

impl Replay<'_> {
    fn event(&mut self, event: Event) {
        match event {
            Event::Marker { .. } => {}
            Event::Voters {
                batch,
                offset,
                record,
            } => {
                if self.admits(batch, offset) {
                    self.cluster.voters = voters(&record);
                }
            }
            Event::Record {
                batch,
                offset,
                record,
            } => {
                if !self.admits(batch, offset) {
                    return;
                }
                match record.value {
                    Some(Ok(message)) => self.record(batch, offset, Record::of(&message)),
                    Some(Err(
                        Undecoded::UnknownType(number) | Undecoded::UnknownVersion { number, .. },
                    )) => {
                        self.cluster.first_unknown.get_or_insert((offset, number));
                    }
                    // The replay itself reports a malformed record.
                    Some(Err(Undecoded::Malformed(_))) | None => {}
                }
            }
        }
    }

    fn admits(&mut self, batch: &Header, offset: Offset) -> bool {
        match &mut self.history {
            Some(history) => history.admits(batch.max_timestamp, offset),
            None => true,
        }
    }

    fn record(&mut self, batch: &Header, offset: Offset, record: Record) {
        if let Some(history) = &mut self.history {
            history.record(&self.cluster, batch, offset, &record);
        }
        // After a record that could not be read, what seems unknown may only have been in that one.
        if self.cluster.refused.is_none() && self.cluster.first_unknown.is_none() {
            self.cluster.refused = self.cluster.refusal_of(offset, &record);
        }
        match record {
            Record::BeginTransaction => {
                if self.before_transaction.is_none() {
                    self.before_transaction = Some(self.cluster.clone());
                }
            }
            Record::EndTransaction => self.before_transaction = None,
            Record::AbortTransaction => self.roll_back(),
            record => self.cluster.apply(record, batch.max_timestamp),
        }
        self.cluster.last_offset = Some(offset);
    }

    fn roll_back(&mut self) {
        if let Some(before) = self.before_transaction.take() {
            self.cluster = before;
        }
    }

    fn of_snapshot(file: &Partition, reading: &Reading) -> (Self, Vec<Result<Problem>>) {
        let mut state = Self::default();
        let mut problems = Vec::new();
        if let Err(error) = state.read_snapshot(file, reading, &mut problems) {
            problems.push(Err(error));
        }
        let name = file.segments[0].file_name(FileKind::Log);
        let id = FileName::parse(&name.to_string_lossy()).snapshot_id();
        let mut states = vec![&mut state.cluster];
        states.extend(&mut state.before_transaction);
        for cluster in states {
            cluster.snapshot_offset = id.map(|(offset, _)| offset);
            // A snapshot counts its records from 0. Those are no offsets of the log.
            cluster.last_offset = None;
        }
        (state, problems)
    }

    fn read_snapshot(
        &mut self,
        file: &Partition,
        reading: &Reading,
        problems: &mut Vec<Result<Problem>>,
    ) -> Result<()> {
        let log = file.open(0, reading)?;
        let start = (Cursor::default(), Offset::MIN);
        let topic = InternalTopic::ClusterMetadata;
        replay_file(&log, start, topic, problems, &mut |event| self.event(event))?;
        if problems.is_empty() {
            problems.extend(kraft_snapshot::check(&log)?.map(Ok));
        }
        Ok(())
    }
}

/// The state that a node would load, from the newest intact snapshot. `log` is
/// `__cluster_metadata-0`, or one of its files. With any problem the state may be partial.
pub fn load(log: &Partition, reading: &Reading) -> (Cluster, Vec<Result<Problem>>) {
    let mut snapshots = log.kraft_snapshots();
    snapshots.reverse();
    load_from(log, &snapshots, None, reading)
}

/// The same state by the longest way, so that it has every deleted topic that the log remembers.
pub fn load_with_history(log: &Partition, reading: &Reading) -> (Cluster, Vec<Result<Problem>>) {
    let (cluster, _, problems) = load_until(log, None, reading);
    (cluster, problems)
}

/// The state at a moment, or with `None` at the end, and the changes that led to it. If the log
/// does not reach back to that moment, this is the oldest state that it has.
pub fn load_until(
    log: &Partition,
    until: Option<Moment>,
    reading: &Reading,
) -> (Cluster, History, Vec<Result<Problem>>) {
    let start = log.log_start();
    // A log that still has its first record needs no later snapshot, which would hide the past.
    let is_whole = start.0 == 0 && !log.segments.is_empty();
    let mut snapshots = log.kraft_snapshots();
    snapshots.retain(|(end, _)| *end == start || (*end > start && !is_whole));
    let mut history = History::until(until);
    let (cluster, problems) = load_from(log, &snapshots, Some(&mut history), reading);
    history.roll_back();
    (cluster, history, problems)
}

/// Starts from the first of these snapshots that is intact.
fn load_from(
    log: &Partition,
    snapshots: &[(Offset, &OsStr)],
    history: Option<&mut History>,
    reading: &Reading,
) -> (Cluster, Vec<Result<Problem>>) {
    if log.is_kraft_snapshot() {
        let (state, problems) = Replay::of_snapshot(log, reading);
        return (state.cluster, problems);
    }
    let mut state = Replay::default();
    let mut problems = Vec::new();
    if log.scope == Scope::Whole {
        for (_, file) in snapshots {
            let (loaded, its_problems) = match log.detached(file, reading) {
                Ok(snapshot) => Replay::of_snapshot(&snapshot, reading),
                Err(error) => (Replay::default(), vec![Err(error)]),
            };
            if its_problems.is_empty() {
                state = loaded;
                break;
            }
            problems.extend(its_problems);
        }
    }
    let from = state.cluster.snapshot_offset.unwrap_or_default();
    let start = log.log_start();
    if log.scope == Scope::Whole && start > from {
        problems.push(Ok(Problem::new(Kind::SnapshotMissing { start }, &log.dir)));
    }
    state.history = history;
    let topic = InternalTopic::ClusterMetadata;
    problems.extend(replay(log, from, topic, reading, |event| {
        state.event(event)
    }));
    state.roll_back();
    (state.cluster, problems)
}
