//! Regenerating a partition's indexes, and judging those that it has by the result.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::append::history::History;
use crate::append::indexes::is_wanted;
use crate::disk;
use crate::disk::{Ownership, PartitionLock, Staged, resolve};
use crate::error::{Error, Result};
use crate::facts::indexes::{IndexCheck, Indexes};
use crate::format::names::{FileKind, FileName};
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::problem::Problem;
use crate::store::Source;
use crate::types::Position;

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
    pub fn needs_repair(self) -> bool {
        matches!(self, Self::Wrong | Self::Missing)
    }
}

/// One index file, and what it should be.
pub struct Rebuilt {
    pub path: PathBuf,
    pub state: State,
    pub reason: Option<String>,
    pub bytes: Vec<u8>,
    /// That of its `.log`.
    owner: Ownership,
}

/// What came of one segment.
pub struct Outcome {
    /// The first damage in its `.log`. Unless that is a crash's routine tail, there are no files.
    pub skipped: Option<Problem>,
    pub files: Vec<Rebuilt>,
}

/// Gives the selected segments of a partition in turn. Writes nothing.
pub struct Rebuilder<'a> {
    partition: &'a Partition,
    interval_bytes: u64,
    reading: &'a Reading,
    history: History,
    next: usize,
}

impl<'a> Rebuilder<'a> {
    pub fn new(partition: &'a Partition, interval_bytes: u64, reading: &'a Reading) -> Self {
        // Transactions are followed from the last place where a snapshot shows none open.
        let is_quiet = |number: &usize| {
            let producers = partition.producers_at(partition.segments[*number].base);
            producers.is_some_and(|producers| {
                producers
                    .iter()
                    .all(|state| state.transaction_first_offset.is_none())
            })
        };
        let next = (1..=partition.selected().start)
            .rev()
            .find(is_quiet)
            .unwrap_or(0);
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
        let (old, log) = (
            Indexes::open(partition, number)?,
            partition.open_bare(number, self.reading)?,
        );
        if FileName::parse(&log.path().to_string_lossy()).kind == Some(FileKind::KraftSnapshot) {
            return Err(Error::refused(
                log.path(),
                "a KRaft snapshot has no indexes",
            ));
        }
        let mut check = IndexCheck::new(partition, number, &old)?;
        let mut replayed = self.history.replay(
            (partition, number),
            &log,
            self.interval_bytes,
            |seen, ended| check.see(seen, ended),
        )?;
        let skipped = replayed
            .skipped
            .as_ref()
            .map(|skipped| skipped.problem(&log).within(partition.topic_partition()));
        let mut outcome = Outcome {
            skipped,
            files: Vec::new(),
        };
        if replayed.skipped.is_some_and(|skipped| !skipped.is_routine) {
            return Ok(outcome);
        }
        replayed.indexes.close();
        let (problems, owner) = (check.finish()?, Ownership::of(log.path())?);
        let is_unfinished = old.are_unfinished(partition, number);
        let is_unused = partition.is_active(number) && replayed.indexes.segment.size == 0;
        for kind in FileKind::INDEXES {
            let (path, bytes) = (partition.path(number, kind), replayed.indexes.take(kind));
            let (state, reason) = if partition.segments[number].has(kind) {
                let problem = problems.iter().find(|problem| problem.file == path);
                judge(
                    &partition.store.open_unmapped(&path)?,
                    &bytes,
                    problem,
                    is_unfinished,
                )?
            } else if !is_wanted(kind, &bytes) {
                continue;
            } else if is_unused {
                (
                    State::Sound,
                    Some("a broker makes it at the segment's first append".into()),
                )
            } else {
                (State::Missing, None)
            };
            outcome.files.push(Rebuilt {
                path,
                state,
                reason,
                bytes,
                owner,
            });
        }
        Ok(outcome)
    }
}

fn judge(
    source: &Source,
    rebuilt: &[u8],
    problem: Option<&Problem>,
    is_unfinished: bool,
) -> Result<(State, Option<String>)> {
    if source.end().0 == rebuilt.len() as u64
        && source.copy(Position::START, rebuilt.len())? == rebuilt
    {
        return Ok((State::Identical, None));
    }
    let (state, reason) = match problem {
        _ if is_unfinished => (
            State::Sound,
            "it is unfinished, and a broker's next start rebuilds it".into(),
        ),
        Some(
            problem @ Problem {
                position: Some(position),
                ..
            },
        ) => (
            State::Wrong,
            format!("byte {position}: {}", problem.message()),
        ),
        Some(problem) => (State::Wrong, problem.message()),
        None => (
            State::Sound,
            "it differs from a rebuilt one, and every entry is true".into(),
        ),
    };
    Ok((state, Some(reason)))
}

impl Iterator for Rebuilder<'_> {
    type Item = Result<Outcome>;

    fn next(&mut self) -> Option<Self::Item> {
        let selected = self.partition.selected();
        while self.next < selected.end {
            let number = self.next;
            let outcome = self
                .segment(number)
                .inspect_err(|_| self.history = History::default());
            self.next += 1;
            if selected.contains(&number) {
                return Some(outcome);
            }
        }
        None
    }
}

impl Rebuilt {
    pub fn replace(&self) -> Result<()> {
        disk::replace(&self.path, &self.bytes, self.owner).map(drop)
    }

    /// Gives its path from the top of the new directory.
    pub fn write_to(&self, out: &mut Staged, folder: &Path) -> Result<PathBuf> {
        let name = folder.join(self.path.file_name().unwrap_or_default());
        disk::write_new(
            &out.place(&name)?,
            &self.bytes,
            Ownership::of(&self.path).unwrap_or(self.owner),
        )?;
        Ok(name)
    }
}

/// The partition as it is once no other run can change it. That holds while the lock lives.
pub fn hold(partition: &Partition, reading: &Reading) -> Result<(PartitionLock, Partition)> {
    Ok((
        PartitionLock::take(&partition.dir)?,
        partition.read_again(reading)?,
    ))
}

/// Where each partition's files go under `--out`: its path from the directory that holds them all.
pub fn folders(partitions: &[Partition]) -> Result<Vec<PathBuf>> {
    // The last part keeps its name, even if it is a link.
    let place = |dir: &Path| match dir.parent().zip(dir.file_name()) {
        Some((parent, name)) => resolve(parent).map(|parent| parent.join(name)),
        None => resolve(dir),
    };
    let dirs = partitions
        .iter()
        .map(|partition| place(&partition.dir))
        .collect::<Result<Vec<_>>>()?;
    let top = dirs.first().and_then(|first| {
        first
            .ancestors()
            .find(|top| dirs.iter().all(|dir| dir.starts_with(top)))
    });
    Ok(dirs
        .iter()
        .map(|dir| {
            top.and_then(|top| dir.strip_prefix(top).ok())
                .unwrap_or(dir)
                .into()
        })
        .collect())
}
