//! Holds a partition's objects in tiered storage against `__remote_log_metadata` and the local log.

use std::sync::Arc;

use super::{Checked, Checker};
use crate::error::Result;
use crate::format::names::{Checkpoint, FileKind};
use crate::format::producer_snapshot;
use crate::log::partition::Partition;
use crate::log::remote::folder::{INDEXES, Layout, MANIFEST};
use crate::log::remote::segment::{RemoteSegment, State};
use crate::log::remote::{RemoteLog, uncovered};
use crate::problem::{Consequence, Kind, Problem, Severity};
use crate::types::{Offset, OffsetRange};

const LOG: &str = ".log";
/// A broker looks for segments to copy every 30 seconds. One that has waited this long is stuck.
const STALLED_AFTER_MS: i64 = 60 * 60 * 1000;
/// One closed segment that waits is the usual state of a busy partition.
const BACKLOG_SEGMENTS: usize = 2;
/// A running broker may have finished a copy since the bucket was listed.
const JUST_NOW_MS: i64 = 15 * 60 * 1000;

struct Audit<'a> {
    checker: &'a Checker<'a>,
    partition: &'a Partition,
    remote: &'a RemoteLog,
    /// `None` where no log directory tells.
    log_start: Option<Offset>,
    local_start: Option<Offset>,
}

impl Checker<'_> {
    /// Adds what is wrong in tiered storage to what was found in the broker's own files.
    pub(super) fn tiered(&self, partitions: &[Partition], all: &mut [Checked]) {
        let (mut first, mut untold, mut segments) = (None, 0, 0);
        for (number, (partition, checked)) in partitions.iter().zip(&mut *all).enumerate() {
            // Plain copies by themselves were read like any other partition.
            let Some(remote) = partition
                .remote
                .as_ref()
                .filter(|_| !partition.is_only_remote() || partition.segments.is_empty())
            else {
                continue;
            };
            let log_start = partition.context().map(|_| partition.served_start());
            let local_start = partition.segments.first().map(|segment| segment.base);
            Audit {
                checker: self,
                partition,
                remote,
                log_start,
                local_start,
            }
            .run(checked);
            first.get_or_insert((number, remote.folder.dir.clone()));
            (untold, segments) = (
                untold + usize::from(!remote.knows_states),
                segments + remote.served().count(),
            );
        }
        let Some((number, dir)) = first else { return };
        let limits = [
            (untold > 0).then_some(Kind::RemoteStatesUnknown { partitions: untold }),
            (!self.deep && segments > 0).then_some(Kind::RemoteBatchesUnread { segments }),
        ];
        all[number].problems.extend(
            limits
                .into_iter()
                .flatten()
                .map(|kind| Problem::new(kind, &dir).causing(Consequence::None)),
        );
    }
}

impl Audit<'_> {
    fn run(&self, checked: &mut Checked) {
        let reading = self.checker.reading;
        let threads = if self.checker.deep {
            reading.threads.clone()
        } else {
            self.remote.folder.threads(reading)
        };
        let results = threads.map(self.remote.segments.iter(), |segment| {
            let mut found = Checked::default();
            let failure = self.segment(segment, &mut found).err();
            found.errors.extend(failure);
            found
        });
        for mut found in results {
            checked.problems.append(&mut found.problems);
            checked.errors.append(&mut found.errors);
            (checked.segments, checked.bytes) = (
                checked.segments + found.segments,
                checked.bytes + found.bytes,
            );
        }
        // A missing key is one failure, however many segments need it.
        checked.errors.dedup_by_key(|error| error.to_string());
        checked.problems.extend(self.holes());
        checked.problems.extend(self.backlog());
    }

    /// Where a segment does not count, its objects only take room.
    fn unserved(&self, segment: &RemoteSegment) -> Option<Problem> {
        let store = &self.checker.reading.store;
        let objects: Vec<_> = segment
            .suffixes()
            .iter()
            .map(|suffix| segment.object(suffix))
            .collect();
        let (file, bytes) = (
            if segment.has(LOG) {
                segment.object(LOG)
            } else {
                objects.first()?.clone()
            },
            objects.iter().map(|it| store.len_of(it)).sum(),
        );
        let is_newer = || {
            self.remote
                .served()
                .all(|(_, offsets)| offsets.last < segment.base)
        };
        let kind = match segment.record.as_ref().map(|record| record.state) {
            None if !self.remote.knows_states => Kind::RemotePending {
                bytes,
                why: "It has no manifest, so its upload or its deletion is unfinished".into(),
            },
            None if is_newer() => Kind::RemotePending {
                bytes,
                why: "It is newer than the last copy that this __remote_log_metadata knows".into(),
            },
            Some(State::CopyStarted) => Kind::RemotePending {
                bytes,
                why: "Its upload has not finished".into(),
            },
            Some(State::DeleteStarted) => Kind::RemotePending {
                bytes,
                why: "Its deletion has not finished".into(),
            },
            Some(State::CopyFinished) => Kind::RemotePending {
                bytes,
                why: "It lies before the log's start, or on a branch that an unclean election left behind".into(),
            },
            None | Some(State::DeleteFinished) => Kind::RemoteOrphan { bytes },
        };
        Some(Problem::new(kind, &file).causing(Consequence::None))
    }

    fn segment(&self, segment: &Arc<RemoteSegment>, found: &mut Checked) -> Result<()> {
        let store = &self.checker.reading.store;
        let in_log = OffsetRange {
            first: self.log_start.unwrap_or(Offset::MIN),
            last: Offset::MAX,
        };
        let Some(offsets) = self
            .remote
            .served_by(segment)
            .and_then(|offsets| offsets.intersect(in_log))
        else {
            let is_finished = segment
                .record
                .as_ref()
                .map_or(!self.remote.knows_states, |it| {
                    it.state == State::CopyFinished
                });
            match (is_finished && segment.description.is_none())
                .then(|| segment.manifest(store))
                .transpose()?
                .flatten()
            {
                Some(Err(cause)) => {
                    let kind = Kind::RemoteDamaged {
                        cause: format!("The manifest is damaged: {cause}."),
                        cost: String::new(),
                    };
                    found.problems.push(
                        Problem::new(kind, &segment.object(MANIFEST))
                            .causing(Consequence::FailsReads),
                    );
                }
                _ if segment.record.is_none() && segment.description.is_some() => {}
                _ => found.problems.extend(self.unserved(segment)),
            }
            return Ok(());
        };
        if self.partition.is_live()
            && segment.record.as_ref().is_some_and(|it| {
                self.checker.now - it.changed_at < JUST_NOW_MS && !segment.has(MANIFEST)
            })
        {
            return Ok(());
        }
        let is_aiven = self.remote.folder.layout == Layout::Aiven;
        let (manifest, intact) = (
            segment.manifest(store)?,
            "Its records are not lost with it.",
        );
        let cost_of_manifest = || match segment.has(LOG) && segment.open_log(store).is_ok() {
            true => "kdump can still read its records.".into(),
            false => self.cost(segment, offsets),
        };
        let mut report = |suffix: &str, kind: Kind| {
            found.problems.push(
                Problem::new(kind, &segment.object(suffix))
                    .covering(offsets)
                    .causing(Consequence::FailsReads),
            )
        };
        let needed = if is_aiven {
            &[LOG, MANIFEST, INDEXES][..]
        } else {
            &[LOG]
        };
        let missing: Vec<_> = needed
            .iter()
            .filter(|suffix| !segment.has(suffix))
            .collect();
        if let Some(suffix) = missing.first() {
            let cost = match **suffix {
                LOG => self.cost(segment, offsets),
                MANIFEST => cost_of_manifest(),
                _ => intact.into(),
            };
            report(
                suffix,
                Kind::RemoteMissing {
                    objects: missing.len(),
                    offsets,
                    cost,
                },
            );
        }
        let stated = match manifest {
            Some(Ok(manifest)) => vec![
                (LOG, manifest.chunking.stored_bytes()),
                (INDEXES, manifest.indexes_bytes()),
            ],
            Some(Err(cause)) => {
                report(
                    MANIFEST,
                    Kind::RemoteDamaged {
                        cause: format!("The manifest is damaged: {cause}."),
                        cost: cost_of_manifest(),
                    },
                );
                Vec::new()
            }
            None => Vec::from_iter(
                segment
                    .description
                    .as_ref()
                    .filter(|_| !is_aiven)
                    .map(|it| (LOG, it.bytes)),
            ),
        };
        if let Some((Ok(manifest), recorded)) = manifest.zip(segment.description.as_ref())
            && (manifest.description.offsets, manifest.description.bytes)
                != (recorded.offsets, recorded.bytes)
        {
            let cause =
                "The manifest gives the segment other offsets or another size than __remote_log_metadata does.".into();
            report(
                MANIFEST,
                Kind::RemoteDamaged {
                    cause,
                    cost: String::new(),
                },
            );
        }
        for (suffix, stated) in stated.into_iter().filter(|(suffix, _)| segment.has(suffix)) {
            let bytes = store.stat(&segment.object(suffix))?.len;
            if bytes != stated {
                let cost = if suffix == LOG && bytes < stated {
                    self.cost(segment, offsets)
                } else {
                    intact.into()
                };
                report(
                    suffix,
                    Kind::RemoteWrongSize {
                        bytes,
                        stated,
                        offsets,
                        cost,
                    },
                );
            }
        }
        if self.checker.deep
            && segment.has(LOG)
            && found
                .problems
                .iter()
                .all(|it| it.file != segment.object(MANIFEST))
        {
            self.batches(segment, offsets, found)?;
        }
        // A deletion that is under way also leaves a manifest without its other objects.
        if !self.remote.knows_states
            && self.log_start.is_none()
            && self.remote.served().all(|(it, _)| it.base >= segment.base)
        {
            found
                .problems
                .iter_mut()
                .filter(|it| matches!(it.kind, Kind::RemoteMissing { .. }))
                .for_each(|it| it.severity = Severity::Warning);
        }
        Ok(())
    }

    /// What it means that these offsets cannot be read from this segment.
    fn cost(&self, segment: &RemoteSegment, offsets: OffsetRange) -> String {
        let others = self
            .remote
            .served()
            .filter(|(other, _)| other.id != segment.id && other.has(LOG));
        let local = self.local_start.map(|first| OffsetRange {
            first,
            last: Offset::MAX,
        });
        let lost = uncovered(offsets, others.map(|(_, offsets)| offsets).chain(local));
        match OffsetRange::hull(lost.first().copied(), lost.last().copied()) {
            Some(lost) => format!("No other copy here has {lost}."),
            None => "Another segment, remote or local, still has these offsets.".into(),
        }
    }

    fn batches(
        &self,
        segment: &Arc<RemoteSegment>,
        served: OffsetRange,
        found: &mut Checked,
    ) -> Result<()> {
        let (store, alone) = (
            &self.checker.reading.store,
            self.partition.of_remote_segment(segment),
        );
        let mut checked = self.checker.partition(&alone);
        found.errors.append(&mut checked.errors);
        (found.segments, found.bytes) = (checked.segments, checked.bytes);
        let is_whole =
            checked.problems.is_empty() && found.errors.is_empty() && found.problems.is_empty();
        let has_other_size = found
            .problems
            .iter()
            .any(|it| it.file == segment.object(INDEXES));
        // The remedies for a local file do not apply in a bucket.
        for problem in checked
            .problems
            .into_iter()
            .filter(|problem| problem.severity > Severity::Note)
        {
            let is_in_log = problem.file == segment.object(LOG);
            let mut cause = problem.message();
            if is_in_log && segment.bad_chunks.count() > 0 {
                cause =
                    "A chunk of the object does not decrypt or decompress, so the batches in it cannot be read.".into();
            }
            let last_offset = problem
                .last_offset
                .or(problem.first_offset.map(|_| served.last));
            let held = problem
                .first_offset
                .zip(last_offset)
                .and_then(|(first, last)| OffsetRange::new(first, last))
                .filter(|_| is_in_log);
            let is_served = held.is_none_or(|held| held.intersect(served).is_some());
            let cost = held
                .and_then(|held| held.intersect(served))
                .map(|held| self.cost(segment, held))
                .unwrap_or_default();
            let severity = if is_served {
                problem.severity
            } else {
                Severity::Warning
            };
            let consequence = if severity == Severity::Error {
                Consequence::FailsReads
            } else {
                Consequence::None
            };
            let kind = Kind::RemoteDamaged { cause, cost };
            found.problems.push(
                Problem {
                    kind,
                    last_offset,
                    severity,
                    more: 0,
                    lost: None,
                    ..problem
                }
                .causing(consequence),
            );
        }
        let stated = segment
            .description
            .as_ref()
            .map(|it| it.offsets)
            .filter(|_| is_whole);
        if let Some((stated, read)) = stated
            .zip(checked.readable)
            .filter(|(stated, read)| read.last > stated.last)
        {
            let kind = Kind::RemoteDamaged {
                cause: format!("It should hold {stated}, and holds {read}."),
                cost: String::new(),
            };
            found.problems.push(
                Problem::new(kind, &segment.object(LOG))
                    .covering(served)
                    .causing(Consequence::FailsReads),
            );
        }
        for kind in FileKind::INDEXES
            .into_iter()
            .chain([FileKind::ProducerSnapshot])
            .filter(|_| !has_other_size && checked.segments > 0)
        {
            let is_bad = |bytes: Vec<u8>| {
                kind == FileKind::ProducerSnapshot
                    && !bytes.is_empty()
                    && producer_snapshot::parse(&bytes).is_err()
            };
            if segment
                .file(kind, store)?
                .is_some_and(|bytes| bytes.map_or(true, is_bad))
            {
                let cause = format!("The {} in it is corrupt.", kind.suffix());
                let damage = Kind::RemoteDamaged {
                    cause,
                    cost: "Its records are not lost with it.".into(),
                };
                found.problems.push(
                    Problem::new(damage, &segment.object(segment.suffix_of(kind)))
                        .causing(Consequence::FailsReads),
                );
            }
        }
        Ok(())
    }

    /// Offsets that no finished copy was even meant to hold.
    fn holes(&self) -> Vec<Problem> {
        let served = || self.remote.served().map(|(_, offsets)| offsets);
        let first = self
            .log_start
            .or(served().map(|offsets| offsets.first).min());
        let end = self
            .local_start
            .or(served().map(|offsets| offsets.last + 1).max());
        let wanted = first
            .zip(end)
            .and_then(|(first, end)| OffsetRange::until(first, end));
        // A manifest that could not be fetched says nothing of the data.
        let store = &self.checker.reading.store;
        let is_told = self.remote.knows_states
            || self
                .remote
                .segments
                .iter()
                .all(|it| it.manifest(store).is_ok());
        let holes = wanted
            .filter(|_| is_told)
            .map(|wanted| uncovered(wanted, served()))
            .unwrap_or_default();
        let severity = if self.log_start.is_some() {
            Severity::Error
        } else {
            Severity::Warning
        };
        let problem = |offsets| {
            Problem::new(Kind::RemoteHole { offsets }, &self.remote.folder.dir).covering(offsets)
        };
        holes
            .into_iter()
            .map(|offsets| {
                problem(offsets)
                    .rated(severity)
                    .causing(Consequence::FailsReads)
            })
            .collect()
    }

    /// Closed segments that are due and have no copy. The broker deletes none of them until they have.
    fn backlog(&self) -> Option<Problem> {
        let (partition, reading) = (self.partition, self.checker.reading);
        let copied = self
            .remote
            .served()
            .map(|(_, offsets)| offsets.last + 1)
            .max()
            .max(self.log_start)?;
        let first = partition.segment_of(copied);
        partition.segments.get(first + 1)?;
        let confirmed = partition.extent(reading).ok()?.high_watermark;
        let stable = partition
            .open_transactions(confirmed, reading)
            .ok()?
            .first_unstable_offset()
            .unwrap_or(confirmed);
        let ends: Vec<_> = partition.segments[first + 1..]
            .iter()
            .map(|next| next.base)
            .take_while(|end| *end <= stable)
            .collect();
        let offsets = OffsetRange::until(copied, *ends.last()?)?;
        let path = |number| partition.path(number, FileKind::Log);
        let bytes = (first..first + ends.len())
            .map(|number| reading.store.len_of(&path(number)))
            .sum();
        // The next segment was last written after this one closed, and a broker writes this checkpoint every few seconds.
        let time = |path: std::path::PathBuf| {
            reading
                .store
                .stat(&path)
                .ok()
                .map(|stat| stat.modified_at())
        };
        let ran_until = time(
            partition
                .context()?
                .path
                .join(Checkpoint::HighWatermark.file_name()),
        );
        let is_stalled = ran_until
            .zip(time(path(first + 1)))
            .is_some_and(|(until, closed)| until - closed > STALLED_AFTER_MS);
        let problem = Problem::new(
            Kind::RemoteBacklog {
                segments: ends.len(),
                bytes,
            },
            &path(first),
        )
        .covering(offsets);
        let severity = if is_stalled {
            Severity::Warning
        } else {
            Severity::Note
        };
        (is_stalled || ends.len() >= BACKLOG_SEGMENTS)
            .then(|| problem.rated(severity).causing(Consequence::None))
    }
}
