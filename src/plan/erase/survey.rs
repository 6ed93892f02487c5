//! The search that an erasure is planned from, and the one that proves it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::PathBuf;

use super::marks::{Mark, Marks};
use super::revivals::{self, ErasedKeys, Revivals};
use super::rewrite::{Erasure, MarkedFile};
use super::target::Target;
use crate::error::{Error, Result};
use crate::format::names::FileKind;
use crate::log::Reading;
use crate::log::partition::{Partition, Scope};
use crate::problem::Severity;
use crate::query::grep::{Found, Hidden, Hit, Note};
use crate::rules::gaps::Compaction;
use crate::types::Position;

/// Why records that match are not erased.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spared {
    /// They are in one of Kafka's internal topics, which was not named.
    InternalTopic,
    /// They are in the metadata log, where a missing record can stop the whole cluster.
    MetadataLog,
    /// They are in tiered storage.
    Tiered,
    /// Their file is damaged, or could not be read. New indexes would hide what a repair needs.
    DamagedFile,
}

/// A place on the disks where the target remains, or may remain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remnant {
    Records {
        file: PathBuf,
        count: u64,
        why: Spared,
    },
    /// These bytes match, and are no record.
    DamagedBytes { file: PathBuf, position: Position },
    /// Damaged bytes in this file could be searched only as they are stored.
    Unsearched { file: PathBuf },
}

/// What the search of one directory found.
#[derive(Default)]
pub struct Survey {
    /// `None` if there is nothing that can be erased.
    pub erasure: Option<Erasure>,
    pub revivals: Revivals,
    pub remnants: Vec<Remnant>,
    /// How many keys and values had a schema that did not decode them.
    pub undecoded: u64,
    /// The files and batches that were not searched.
    pub errors: Vec<Error>,
}

impl Survey {
    /// Searches a directory. `spared` says why nothing may be erased from it, if that is so.
    pub fn of(
        partition: &Partition,
        target: &Target,
        spared: Option<Spared>,
        reading: &Reading,
    ) -> Result<Self> {
        let matches = Matches::find(partition, target, reading)?;
        let mut survey = Self {
            remnants: matches.damaged_bytes,
            undecoded: matches.undecoded,
            ..Self::default()
        };
        let mut files = Vec::new();
        let numbers: BTreeMap<_, _> = partition
            .selected()
            .map(|number| (partition.path(number, FileKind::Log), number))
            .collect();
        for (path, marks) in matches.files {
            let segment = numbers.get(&path).copied();
            let is_unread = matches.errors.iter().any(|it| it.path() == Some(&path));
            let why = if segment.is_some_and(|number| partition.segments[number].is_remote()) {
                Some(Spared::Tiered)
            } else if is_unread || matches.damaged.contains(&path) {
                Some(Spared::DamagedFile)
            } else {
                None
            };
            match spared.or(why) {
                Some(why) => survey.remnants.push(Remnant::Records {
                    file: path,
                    count: marks.records,
                    why,
                }),
                None => files.push(MarkedFile {
                    path,
                    segment,
                    marks,
                }),
            }
        }
        for file in matches.damaged {
            survey.remnants.push(Remnant::Unsearched { file });
        }
        survey.errors = matches.errors;
        if files.is_empty() {
            return Ok(survey);
        }
        if !matches.keys.is_empty() && partition.compaction(reading) != Compaction::Never {
            survey.revivals = revivals::find(partition, target, matches.keys, reading)?;
        }
        survey.erasure = Some(Erasure {
            partition: partition.clone(),
            files,
        });
        Ok(survey)
    }

    /// Searches the files that an erasure has written. It fails if one is damaged or still holds
    /// the target. The other files were searched for the plan, under the same lock.
    pub fn prove(erasure: &Erasure, target: &Target, reading: &Reading) -> Result<()> {
        let mut partition = erasure.partition.clone();
        for file in &erasure.files {
            let mut matches = match file.segment {
                Some(number) => {
                    partition.scope = Scope::Segment(number);
                    Matches::find(&partition, target, reading)?
                }
                None => {
                    let name = file.path.file_name().unwrap_or_default();
                    Matches::find(&partition.detached(name, reading)?, target, reading)?
                }
            };
            if let Some(error) = matches.errors.pop() {
                return Err(error);
            }
            let is_damaged = file.segment.is_some() && !matches.damaged.is_empty();
            if is_damaged || !matches.files.is_empty() {
                let reason = "The new file is damaged, or still has a record that matches. Take \
                    the erasure back with `kdump repair --undo`.";
                return Err(Error::refused(&file.path, reason));
            }
        }
        Ok(())
    }
}

/// What a thread hands over of a hit.
enum Item {
    /// The hits that follow are in this file.
    File(PathBuf),
    Record(Mark),
    /// The record before has this key, and consumers get it.
    Key(Box<[u8]>),
    /// The record before fails a checksum.
    Corrupt,
}

#[derive(Default)]
struct Matches {
    files: Vec<(PathBuf, Marks)>,
    keys: ErasedKeys,
    /// The files with more damage than a crash leaves at their end.
    damaged: BTreeSet<PathBuf>,
    damaged_bytes: Vec<Remnant>,
    undecoded: u64,
    errors: Vec<Error>,
}

impl Matches {
    fn find(partition: &Partition, target: &Target, reading: &Reading) -> Result<Self> {
        let each = |hit: &Hit, items: &mut Vec<Item>| {
            if !target.takes(hit.record.offset, hit.fields) {
                return;
            }
            if items.is_empty() {
                items.push(Item::File(hit.file.into()));
            }
            items.push(Item::Record(Mark {
                position: hit.batch.position,
                offset: hit.record.offset,
            }));
            if let Some(key) = hit.record.key
                && revivals::counts(hit.hidden)
                && !target.takes_whole_keys()
            {
                items.push(Item::Key(key.into()));
            }
            if hit.hidden == Some(Hidden::Corrupt) {
                items.push(Item::Corrupt);
            }
        };
        let mut matches = Self::default();
        target.search(reading).run(partition, each, |found| {
            matches.take_in(found);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(matches)
    }

    fn take_in(&mut self, found: &mut Found<Item>) {
        let mut last = Mark::default();
        for item in found.items.drain(..) {
            match (item, self.files.last_mut()) {
                (Item::File(path), Some((current, _))) if path == *current => {}
                (Item::File(path), _) => self.files.push((path, Marks::default())),
                (Item::Record(mark), Some((_, marks))) => {
                    marks.push(mark);
                    last = mark;
                }
                (Item::Key(key), _) => self.keys.add(key, last.offset),
                (Item::Corrupt, Some((path, _))) => {
                    self.damaged.insert(path.clone());
                }
                (Item::Record(_) | Item::Corrupt, None) => unreachable!("its file comes first"),
            }
        }
        for note in found.notes.drain(..) {
            match note {
                Note::Damage(problem) if problem.severity == Severity::Note => {}
                Note::Damage(problem) => {
                    self.damaged.insert(problem.file);
                }
                Note::MatchInDamage { file, position } => {
                    self.damaged_bytes
                        .push(Remnant::DamagedBytes { file, position });
                }
                Note::Failure(error) => self.errors.push(error),
            }
        }
        self.undecoded += found.undecoded;
    }
}
