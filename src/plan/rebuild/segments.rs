//! Deriving a partition's indexes, and judging those that it has by the result.

use std::path::PathBuf;

use serde::Serialize;

use crate::append::history::History;
use crate::append::indexes::is_wanted;
use crate::error::{Error, Result};
use crate::facts::indexes::{IndexCheck, Indexes};
use crate::format::names::{FileKind, FileName};
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::problem::Problem;
use crate::types::Position;

/// How an index file compares with the one that its segment gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Identical,
    /// It differs from the rebuilt one, and misleads no broker.
    Sound,
    Wrong,
    Missing,
}

impl State {
    /// Whether the index has to be replaced. One that differs only in its spacing does not.
    pub fn needs_repair(self) -> bool {
        matches!(self, Self::Wrong | Self::Missing)
    }
}

/// One index file, and what it should be.
pub struct Rebuilt {
    pub path: PathBuf,
    /// The segment that it is of.
    pub log: PathBuf,
    pub state: State,
    pub reason: Option<String>,
    pub bytes: Vec<u8>,
}

/// What came of one segment.
pub struct Outcome {
    /// The first damage in its `.log`. Unless that is a crash's routine tail, there are no files.
    pub damage: Option<Problem>,
    pub files: Vec<Rebuilt>,
}

/// Gives the selected segments of a partition in turn. Writes nothing.
pub struct Rebuilder<'a> {
    partition: &'a Partition,
    interval_bytes: u64,
    reading: &'a Reading,
    history: History,
    /// The number of the segment that is read next.
    next: usize,
}

/// Whether a snapshot shows that no transaction is open where this segment starts.
fn starts_without_transactions(partition: &Partition, number: usize) -> bool {
    match partition.producers_if_readable(partition.segments[number].base) {
        Some(states) => states
            .iter()
            .all(|it| it.transaction_first_offset.is_none()),
        None => false,
    }
}

impl<'a> Rebuilder<'a> {
    /// For the selected segments of a partition.
    pub fn new(partition: &'a Partition, interval_bytes: u64, reading: &'a Reading) -> Self {
        // Transactions are followed from the last place where none is open.
        let mut next = partition.selected().start;
        while next > 0 && !starts_without_transactions(partition, next) {
            next -= 1;
        }
        Self {
            partition,
            interval_bytes,
            reading,
            history: History::default(),
            next,
        }
    }

    fn segment(&mut self, number: usize) -> Result<Outcome> {
        let partition = self.partition;
        let old = Indexes::open(partition, number)?;
        let log = partition.open_bare(number, self.reading)?;
        if FileName::parse(&log.path().to_string_lossy()).kind == Some(FileKind::KraftSnapshot) {
            return Err(Error::refused(
                log.path(),
                "A KRaft snapshot has no indexes.",
            ));
        }
        let mut check = IndexCheck::new(partition, number, &old)?;
        let watch = |seen: &_, ended: Option<&_>| check.see(seen, ended);
        let mut replayed =
            self.history
                .replay((partition, number), &log, self.interval_bytes, watch)?;
        let mut outcome = Outcome {
            damage: None,
            files: Vec::new(),
        };
        if let Some(skipped) = &replayed.skipped {
            outcome.damage = Some(skipped.problem(&log).within(partition.topic_partition()));
            if !skipped.is_routine {
                return Ok(outcome);
            }
        }

        replayed.indexes.close();
        let problems = check.finish()?;
        let is_unused = partition.is_active(number) && replayed.indexes.segment.size == 0;
        for kind in FileKind::INDEXES {
            let mut file = Rebuilt {
                path: partition.path(number, kind),
                log: log.path().into(),
                state: State::Missing,
                reason: None,
                bytes: replayed.indexes.take(kind),
            };
            if !partition.segments[number].has(kind) {
                if !is_wanted(kind, &file.bytes) {
                    continue;
                }
                if is_unused {
                    file.judge(
                        State::Sound,
                        "a broker makes it at the segment's first append",
                    );
                }
            } else if self.is_identical(&file)? {
                file.state = State::Identical;
            } else if old.are_unfinished(partition, number) {
                file.judge(
                    State::Sound,
                    "it is unfinished, and a broker's next start rebuilds it",
                );
            } else if let Some(problem) = problems.iter().find(|it| it.file == file.path) {
                match problem.position {
                    Some(at) => {
                        file.judge(State::Wrong, format!("byte {at}: {}", problem.message()))
                    }
                    None => file.judge(State::Wrong, problem.message()),
                }
            } else {
                file.judge(
                    State::Sound,
                    "it differs from a rebuilt one, and every entry is true",
                );
            }
            outcome.files.push(file);
        }
        Ok(outcome)
    }

    fn is_identical(&self, file: &Rebuilt) -> Result<bool> {
        let found = self.partition.store.open_unmapped(&file.path)?;
        let len = file.bytes.len();
        Ok(found.end().0 == len as u64 && found.copy(Position::START, len)? == file.bytes)
    }
}

impl Rebuilt {
    fn judge(&mut self, state: State, reason: impl Into<String>) {
        self.state = state;
        self.reason = Some(reason.into());
    }
}

impl Iterator for Rebuilder<'_> {
    type Item = Result<Outcome>;

    fn next(&mut self) -> Option<Self::Item> {
        let selected = self.partition.selected();
        while self.next < selected.end {
            let number = self.next;
            self.next += 1;
            let outcome = self.segment(number);
            if outcome.is_err() {
                // Any marker may lie in what could not be read.
                self.history = History::default();
            }
            if selected.contains(&number) {
                return Some(outcome);
            }
        }
        None
    }
}
