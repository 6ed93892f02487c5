//! Holds a partition's objects in tiered storage against `__remote_log_metadata` and the local log.

use std::path::Path;
use std::sync::Arc;

use super::Checker;
use super::look::Look;
use super::partition::PartitionFacts;
use crate::error::{Error, Result};
use crate::format::names::{Checkpoint, FileKind};
use crate::format::producer_snapshot;
use crate::log::partition::Partition;
use crate::log::remote::folder::{INDEXES, Layout, MANIFEST};
use crate::log::remote::segment::{RemoteSegment, State};
use crate::log::remote::{RemoteLog, uncovered};
use crate::problem::remote::{Cost, Flaw, Pending};
use crate::problem::{Kind, Problem, Severity};
use crate::rules::release::Release;
use crate::store::Store;
use crate::types::{Offset, OffsetRange};

const LOG: &str = ".log";
/// A broker looks for segments to copy every 30 seconds. One that has waited this long is stuck.
const STALLED_AFTER_MS: i64 = 60 * 60 * 1000;
/// One closed segment that waits is the usual state of a busy partition.
const BACKLOG_SEGMENTS: usize = 2;
/// A running broker may have finished a copy since the bucket was listed.
const JUST_NOW_MS: i64 = 15 * 60 * 1000;

/// Adds what is wrong in tiered storage to what was found in the broker's own files.
pub(super) fn audit(checker: &Checker, partitions: &[Partition], all: &mut [PartitionFacts]) {
    let mut first = None;
    let mut without_states = 0;
    let mut segments = 0;
    for (number, partition) in partitions.iter().enumerate() {
        let Some(remote) = &partition.remote else {
            continue;
        };
        // Plain copies by themselves were read like any other partition.
        if partition.is_only_remote() && !partition.segments.is_empty() {
            continue;
        }
        let audit = Audit {
            checker,
            partition,
            remote,
            log_start: partition.context().map(|_| partition.served_start()),
            local_start: partition.segments.first().map(|segment| segment.base),
        };
        audit.run(&mut all[number]);
        first.get_or_insert((number, &remote.folder.dir));
        without_states += usize::from(!remote.knows_states);
        segments += remote.served().count();
    }
    // What was not checked is said once, with the first partition.
    let Some((number, dir)) = first else { return };
    if without_states > 0 {
        let kind = Kind::RemoteStatesUnknown {
            partitions: without_states,
        };
        all[number].problems.push(Problem::new(kind, dir));
    }
    if !checker.deep && segments > 0 {
        all[number]
            .problems
            .push(Problem::new(Kind::RemoteBatchesUnread { segments }, dir));
    }
}

/// The check of one partition's folder.
struct Audit<'a> {
    checker: &'a Checker<'a>,
    partition: &'a Partition,
    remote: &'a RemoteLog,
    /// `None` where no log directory tells.
    log_start: Option<Offset>,
    local_start: Option<Offset>,
}

/// What was found in the objects of one segment.
#[derive(Default)]
struct Audited {
    problems: Vec<Problem>,
    errors: Vec<Error>,
    /// Its size, if its batches were read.
    bytes: Option<u64>,
}

impl Audited {
    fn has_problem_in(&self, object: &Path) -> bool {
        self.problems.iter().any(|problem| problem.file == object)
    }
}

impl Audit<'_> {
    fn store(&self) -> &Store {
        &self.checker.reading.store
    }

    fn run(&self, facts: &mut PartitionFacts) {
        let reading = self.checker.reading;
        let threads = if self.checker.deep {
            reading.threads.clone()
        } else {
            self.remote.folder.threads(reading)
        };
        let results = threads.map(self.remote.segments.iter(), |segment| {
            let mut found = Audited::default();
            if let Err(error) = self.segment(segment, &mut found) {
                found.errors.push(error);
            }
            found
        });
        for mut found in results {
            facts.problems.append(&mut found.problems);
            facts.look.errors.append(&mut found.errors);
            if let Some(bytes) = found.bytes {
                facts.look.totals.segments += 1;
                facts.look.totals.bytes += bytes;
            }
        }
        // A missing key is one failure, however many segments need it.
        facts.look.errors.dedup_by_key(|error| error.to_string());
        facts.problems.extend(self.holes());
        facts.problems.extend(self.backlog());
    }

    fn segment(&self, segment: &Arc<RemoteSegment>, found: &mut Audited) -> Result<()> {
        let in_log = OffsetRange {
            first: self.log_start.unwrap_or(Offset::MIN),
            last: Offset::MAX,
        };
        let served = self.remote.served_by(segment);
        let Some(offsets) = served.and_then(|offsets| offsets.intersect(in_log)) else {
            found.problems.extend(self.unserved(segment)?);
            return Ok(());
        };
        if let Some(record) = &segment.record
            && self.partition.is_live()
            && self.checker.now - record.changed_at < JUST_NOW_MS
            && !segment.has(MANIFEST)
        {
            return Ok(());
        }
        found
            .problems
            .extend(self.missing_objects(segment, offsets));
        let sizes = self.manifest(segment, offsets, found)?;
        for (suffix, stated) in sizes {
            if segment.has(suffix) {
                found
                    .problems
                    .extend(self.wrong_size(segment, suffix, stated, offsets)?);
            }
        }
        if self.checker.deep && segment.has(LOG) && !found.has_problem_in(&segment.object(MANIFEST))
        {
            self.batches(segment, offsets, found)?;
        }
        Ok(())
    }

    /// Where a segment does not count, its objects only take room.
    fn unserved(&self, segment: &RemoteSegment) -> Result<Option<Problem>> {
        let state = segment.record.as_ref().map(|record| record.state);
        let is_finished = match state {
            Some(state) => state == State::CopyFinished,
            None => !self.remote.knows_states,
        };
        // It may be left out only because its manifest cannot tell which offsets it has.
        if is_finished
            && segment.description.is_none()
            && let Some(Err(cause)) = segment.manifest(self.store())?
        {
            let kind = Kind::RemoteDamaged {
                flaw: Flaw::Manifest {
                    cause: cause.to_string(),
                },
                cost: Cost::Unknown,
            };
            return Ok(Some(Problem::new(kind, &segment.object(MANIFEST))));
        }
        if state.is_none() && segment.description.is_some() {
            return Ok(None);
        }
        let objects: Vec<_> = segment
            .suffixes()
            .iter()
            .map(|suffix| segment.object(suffix))
            .collect();
        let file = match objects.first() {
            None => return Ok(None),
            Some(_) if segment.has(LOG) => segment.object(LOG),
            Some(first) => first.clone(),
        };
        let bytes = objects
            .iter()
            .map(|object| self.store().len_of(object))
            .sum();
        let is_newer = self
            .remote
            .served()
            .all(|(_, offsets)| offsets.last < segment.base);
        let why = match state {
            None if !self.remote.knows_states => Pending::NoManifest,
            None if is_newer => Pending::NewerThanMetadata,
            Some(State::CopyStarted) => Pending::Uploading,
            Some(State::DeleteStarted) => Pending::Deleting,
            Some(State::CopyFinished) => Pending::OutsideLog,
            None | Some(State::DeleteFinished) => {
                return Ok(Some(Problem::new(Kind::RemoteOrphan { bytes }, &file)));
            }
        };
        Ok(Some(Problem::new(
            Kind::RemotePending { bytes, why },
            &file,
        )))
    }

    fn missing_objects(&self, segment: &RemoteSegment, offsets: OffsetRange) -> Option<Problem> {
        let mut missing = vec![LOG];
        if self.remote.folder.layout == Layout::Aiven {
            missing.extend([MANIFEST, INDEXES]);
        }
        missing.retain(|suffix| !segment.has(suffix));
        let first = *missing.first()?;
        let cost = match first {
            LOG => self.cost(segment, offsets),
            MANIFEST => self.cost_of_manifest(segment, offsets),
            _ => Cost::NoRecords,
        };
        let kind = Kind::RemoteMissing {
            objects: missing.len(),
            offsets,
            cost,
        };
        let problem = Problem::new(kind, &segment.object(first)).covering(offsets);
        // A deletion that is under way also leaves the oldest manifest without its other objects.
        let is_oldest = self
            .remote
            .served()
            .all(|(other, _)| other.base >= segment.base);
        if is_oldest && !self.remote.knows_states && self.log_start.is_none() {
            return Some(problem.rated(Severity::Warning));
        }
        Some(problem)
    }

    /// Checks the manifest, and gives the sizes that the objects should have.
    fn manifest(
        &self,
        segment: &RemoteSegment,
        offsets: OffsetRange,
        found: &mut Audited,
    ) -> Result<Vec<(&'static str, u64)>> {
        let mut report = |flaw, cost| {
            let problem = Problem::new(
                Kind::RemoteDamaged { flaw, cost },
                &segment.object(MANIFEST),
            );
            found.problems.push(problem.covering(offsets));
        };
        let mut sizes = Vec::new();
        match (segment.manifest(self.store())?, &segment.description) {
            (Some(Ok(manifest)), recorded) => {
                let own = &manifest.description;
                if let Some(recorded) = recorded
                    && (own.offsets != recorded.offsets || own.bytes != recorded.bytes)
                {
                    report(Flaw::ManifestDisagrees, Cost::Unknown);
                }
                sizes.push((LOG, manifest.chunking.stored_bytes()));
                sizes.push((INDEXES, manifest.indexes_bytes()));
            }
            (Some(Err(cause)), _) => {
                let cause = cause.to_string();
                report(
                    Flaw::Manifest { cause },
                    self.cost_of_manifest(segment, offsets),
                );
            }
            (None, Some(recorded)) if self.remote.folder.layout != Layout::Aiven => {
                sizes.push((LOG, recorded.bytes));
            }
            (None, _) => {}
        }
        Ok(sizes)
    }

    fn wrong_size(
        &self,
        segment: &RemoteSegment,
        suffix: &str,
        stated: u64,
        offsets: OffsetRange,
    ) -> Result<Option<Problem>> {
        let object = segment.object(suffix);
        let bytes = self.store().stat(&object)?.len;
        if bytes == stated {
            return Ok(None);
        }
        let is_cut_log = suffix == LOG && bytes < stated;
        let kind = Kind::RemoteWrongSize {
            bytes,
            stated,
            offsets,
            cost: if is_cut_log {
                self.cost(segment, offsets)
            } else {
                Cost::NoRecords
            },
        };
        Ok(Some(Problem::new(kind, &object).covering(offsets)))
    }

    fn cost_of_manifest(&self, segment: &RemoteSegment, offsets: OffsetRange) -> Cost {
        if segment.has(LOG) && segment.open_log(self.store()).is_ok() {
            Cost::StillReadable
        } else {
            self.cost(segment, offsets)
        }
    }

    /// What it means that these offsets cannot be read from this segment.
    fn cost(&self, segment: &RemoteSegment, offsets: OffsetRange) -> Cost {
        let mut elsewhere = Vec::new();
        for (other, held) in self.remote.served() {
            if other.id != segment.id && other.has(LOG) {
                elsewhere.push(held);
            }
        }
        if let Some(first) = self.local_start {
            elsewhere.extend(OffsetRange::new(first, Offset::MAX));
        }
        let lost = uncovered(offsets, elsewhere.into_iter());
        match OffsetRange::hull(lost.first().copied(), lost.last().copied()) {
            Some(lost) => Cost::Lost(lost),
            None => Cost::HeldElsewhere,
        }
    }

    /// `--deep`: the batches and the indexes.
    fn batches(
        &self,
        segment: &Arc<RemoteSegment>,
        served: OffsetRange,
        found: &mut Audited,
    ) -> Result<()> {
        let alone = self.partition.of_remote_segment(segment);
        // No broker loads a remote segment, so the release makes no difference.
        let mut look = Look::take(self.checker, &alone, Release::NEWEST, &mut ());
        found.errors.append(&mut look.errors);
        if look.totals.segments == 0 {
            return Ok(());
        }
        found.bytes = Some(look.totals.bytes);
        let indexes_are_suspect = found.has_problem_in(&segment.object(INDEXES));
        for problem in look.found() {
            if problem.severity > Severity::Note {
                found
                    .problems
                    .push(self.in_bucket(problem, segment, served));
            }
        }
        if let (Some(description), Some(read)) = (&segment.description, look.readable)
            && found.problems.is_empty()
            && found.errors.is_empty()
            && read.last > description.offsets.last
        {
            let kind = Kind::RemoteDamaged {
                flaw: Flaw::OtherOffsets {
                    stated: description.offsets,
                    read,
                },
                cost: Cost::Unknown,
            };
            found
                .problems
                .push(Problem::new(kind, &segment.object(LOG)).covering(served));
        }
        if !indexes_are_suspect {
            self.indexes(segment, found)?;
        }
        Ok(())
    }

    /// The remedies for a local file do not apply in a bucket, so the problem gets another kind.
    fn in_bucket(
        &self,
        problem: &Problem,
        segment: &RemoteSegment,
        served: OffsetRange,
    ) -> Problem {
        let is_in_log = problem.file == segment.object(LOG);
        let mut remote = problem.clone();
        if remote.first_offset.is_some() {
            remote.last_offset.get_or_insert(served.last);
        }
        let mut cost = Cost::Unknown;
        if is_in_log && let Some(held) = remote.offsets() {
            match held.intersect(served) {
                Some(lost) => cost = self.cost(segment, lost),
                None => remote.severity = Severity::Warning,
            }
        }
        remote.kind = if is_in_log && segment.bad_chunks.count() > 0 {
            Kind::RemoteDamaged {
                flaw: Flaw::Chunk,
                cost,
            }
        } else {
            let within = Box::new(problem.kind.clone());
            Kind::RemoteCorrupt { within, cost }
        };
        remote
    }

    fn indexes(&self, segment: &RemoteSegment, found: &mut Audited) -> Result<()> {
        for kind in FileKind::INDEXES
            .into_iter()
            .chain([FileKind::ProducerSnapshot])
        {
            let is_corrupt = match segment.file(kind, self.store())? {
                None => false,
                Some(Err(_)) => true,
                Some(Ok(bytes)) => {
                    kind == FileKind::ProducerSnapshot
                        && !bytes.is_empty()
                        && producer_snapshot::parse(&bytes).is_err()
                }
            };
            if is_corrupt {
                let damage = Kind::RemoteDamaged {
                    flaw: Flaw::Index {
                        suffix: kind.suffix().into(),
                    },
                    cost: Cost::NoRecords,
                };
                found.problems.push(Problem::new(
                    damage,
                    &segment.object(segment.suffix_of(kind)),
                ));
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
        let Some(wanted) = first
            .zip(end)
            .and_then(|(first, end)| OffsetRange::until(first, end))
        else {
            return Vec::new();
        };
        // A manifest that could not be fetched says nothing of the data.
        let mut segments = self.remote.segments.iter();
        if !self.remote.knows_states
            && segments.any(|segment| segment.manifest(self.store()).is_err())
        {
            return Vec::new();
        }
        // Without a log directory, the log may well start after the hole.
        let severity = match self.log_start {
            Some(_) => Severity::Error,
            None => Severity::Warning,
        };
        let mut holes = Vec::new();
        for offsets in uncovered(wanted, served()) {
            let problem = Problem::new(Kind::RemoteHole { offsets }, &self.remote.folder.dir);
            holes.push(problem.covering(offsets).rated(severity));
        }
        holes
    }

    /// Closed segments that are due and have no copy. The broker deletes none of them until they
    /// have.
    fn backlog(&self) -> Option<Problem> {
        let partition = self.partition;
        let reading = self.checker.reading;
        let after_copies = self
            .remote
            .served()
            .map(|(_, offsets)| offsets.last + 1)
            .max();
        let copied = after_copies.max(self.log_start)?;
        let first = partition.segment_of(copied);
        partition.segments.get(first + 1)?;
        let confirmed = partition.extent(reading).ok()?.high_watermark;
        let open = partition.open_transactions(confirmed, reading).ok()?;
        let stable = open.first_unstable_offset().unwrap_or(confirmed);
        let later = partition.segments[first + 1..].iter();
        let ends: Vec<_> = later
            .map(|next| next.base)
            .take_while(|end| *end <= stable)
            .collect();
        let offsets = OffsetRange::until(copied, *ends.last()?)?;
        let path = |number| partition.path(number, FileKind::Log);
        let kind = Kind::RemoteBacklog {
            segments: ends.len(),
            bytes: (first..first + ends.len())
                .map(|number| self.store().len_of(&path(number)))
                .sum(),
        };
        let problem = Problem::new(kind, &path(first)).covering(offsets);

        // The next segment was last written after this one closed, and a broker writes this
        // checkpoint every few seconds.
        let checkpoint = partition
            .context()?
            .path
            .join(Checkpoint::HighWatermark.file_name());
        if let Ok(ran) = self.store().stat(&checkpoint)
            && let Ok(closed) = self.store().stat(&path(first + 1))
            && ran.modified_at() - closed.modified_at() > STALLED_AFTER_MS
        {
            return Some(problem);
        }
        if ends.len() < BACKLOG_SEGMENTS {
            return None;
        }
        Some(problem.rated(Severity::Note))
    }
}
