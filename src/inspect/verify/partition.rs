//! All that can be told of one partition from its own directory and its checkpoints.

use std::collections::BTreeSet;

use super::consequences::Model;
use super::epochs::EpochCheck;
use super::segment::{Continuity, Facts};
use super::{Checker, files, holes, remedies};
use crate::error::Error;
use crate::finding::{Code, Consequence, Finding, Severity};
use crate::format::names::{Checkpoint, FileKind};
use crate::inspect::settings::Settings;
use crate::log::partition::{Partition, Scope};
use crate::rules::recovery::{Treatment, span};
use crate::rules::transactions::Tracker;
use crate::types::{Offset, OffsetRange, Uuid};

/// How often a partition that a broker is changing is read, before a finding that stays is believed.
const READINGS_OF_A_LIVE_PARTITION: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Circumstances {
    pub is_live: bool,
    pub expires_by_time: bool,
    pub has_indexes: bool,
}

#[derive(Debug, Default)]
pub struct Checked {
    pub findings: Vec<Finding>,
    pub errors: Vec<Error>,
    pub segments: usize,
    pub bytes: u64,
    pub rescan_bytes: u64,
    pub(super) topic_id: Option<Uuid>,
    /// What a consumer can read of it.
    pub(super) sound: Option<OffsetRange>,
    pub(super) shows_compaction: bool,
    /// Holes that are errors unless something shows that the topic was compacted.
    pub(super) holes: Vec<Finding>,
}

impl Checked {
    fn is_alarming(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity > Severity::Note)
            || !(self.holes.is_empty() || self.shows_compaction)
    }

    /// Keeps the alarms that an earlier reading gave too.
    fn confirm_by(&mut self, earlier: &Self) {
        let known: BTreeSet<_> = earlier
            .findings
            .iter()
            .chain(&earlier.holes)
            .map(|found| (found.code, &found.file, found.position))
            .collect();
        let stays = |found: &Finding| {
            found.severity == Severity::Note || known.contains(&(found.code, &found.file, found.position))
        };
        self.findings.retain(stays);
        self.holes.retain(stays);
    }
}

impl Checker<'_> {
    /// A broker changes many files one after another, so a look between two of its steps can find
    /// anything. An alarm from a directory that is changing counts only if it comes every time.
    pub(super) fn partition(&self, partition: &Partition, settings: Settings, is_locked: bool) -> Checked {
        let mut checked = self.read_partition(partition, settings, is_locked);
        let is_settled = |checked: &Checked| !checked.is_alarming() && !checked.errors.iter().any(Error::is_change);
        let mut listed = None;
        for reading in 1..READINGS_OF_A_LIVE_PARTITION {
            if is_settled(&checked) || partition.stopped_cleanly() {
                break;
            }
            let now = match partition.read_again(self.reading) {
                Err(error) if error.is_change() && is_locked => return Checked::default(),
                Err(_) => break,
                Ok(now) => now,
            };
            let before: &Partition = listed.as_ref().unwrap_or(partition);
            let has_changed = (&now.segments, &now.snapshots, &now.others)
                != (&before.segments, &before.snapshots, &before.others)
                || checked.errors.iter().any(|error| matches!(error, Error::Shrank { .. }));
            let is_worth_reading = has_changed || (is_locked && reading == 1);
            if !is_worth_reading {
                break;
            }
            let mut again = self.read_partition(&now, settings, true);
            again.confirm_by(&checked);
            (checked, listed) = (again, Some(now));
        }
        if is_locked {
            // What retention or the cleaner took away in the meantime is no longer the broker's data.
            checked.errors.retain(|error| !error.is_change());
        }
        checked
    }

    fn read_partition(&self, partition: &Partition, settings: Settings, is_live: bool) -> Checked {
        let mut checked = Checked::default();
        let epochs = files::check(partition, is_live, self.reading, &mut checked);
        let first = partition.segments.get(partition.selected().start);
        let mut carried = Continuity {
            transactions: Tracker::from_snapshot(
                &first.and_then(|first| partition.producers_at(first.base)).unwrap_or_default(),
            ),
            epochs: EpochCheck::new(epochs, partition.log_start()),
            errors: Vec::new(),
        };
        let mut segments: Vec<Facts> = Vec::new();
        for number in partition.selected() {
            // A marker may have gone with what is missing, or with a segment that could not be read.
            let end = segments
                .last()
                .filter(|last| last.number + 1 == number)
                .and_then(|last| last.sound)
                .map(|sound| sound.last + 1);
            if number > partition.selected().start && end != Some(partition.segments[number].base) {
                carried.transactions = Tracker::default();
            }
            match self.segment(partition, number, &mut carried) {
                Ok(facts) => segments.push(facts),
                Err(error) => carried.errors.push(error),
            }
        }
        if partition.is_kraft_snapshot() && segments.iter().all(|facts| facts.flaws.is_empty()) {
            files::snapshot(&partition.label(), true, self.reading, &mut checked);
            checked.bytes = 0;
        }
        checked.errors.append(&mut carried.errors);
        checked.segments = segments.len();
        checked.bytes += segments.iter().map(|facts| facts.size).sum::<u64>();
        checked.rescan_bytes =
            segments.iter().filter(|facts| facts.treatment != Treatment::Trusted).map(|facts| facts.size).sum();
        let sound = segments.iter().fold(None, |all, facts| span(all, facts.sound));
        checked.sound = sound.and_then(|sound| OffsetRange::new(sound.first.max(partition.log_start()), sound.last));

        holes::find(partition, &mut segments, self.reading, &mut checked);
        checked.findings.extend(
            segments.last_mut().filter(|_| !is_live).and_then(|last| against_checkpoints(partition, last, sound)),
        );
        checked.findings.extend(emptied(partition));
        let topic = settings.of(partition.topic().unwrap_or_default());
        let circumstances = Circumstances {
            is_live,
            expires_by_time: topic.deletes && topic.retention.ms.is_some(),
            has_indexes: partition.segments.iter().any(|segment| segment.has(FileKind::OffsetIndex)),
        };
        checked.findings.extend(Model::run(partition, segments, circumstances));
        checked.findings.extend(carried.epochs.finish().map(|finding| finding.causing(Consequence::None)));
        checked
    }
}

/// A partition's directory without a single segment, where the checkpoints show records.
fn emptied(partition: &Partition) -> Option<Finding> {
    let reached =
        partition.checkpoint(Checkpoint::HighWatermark).min(partition.checkpoint(Checkpoint::RecoveryPoint))?;
    let missing = OffsetRange::until(partition.log_start(), reached)
        .filter(|_| partition.segments.is_empty() && partition.stopped_cleanly())?;
    let message =
        format!("no segment is here, and the checkpoints show that the log had reached offset {}", missing.last);
    Some(
        Finding::new(Code::CheckpointBeyondLog, &partition.dir, message)
            .rated(Severity::Error)
            .causing(Consequence::FailsReads),
    )
}

/// The log's end, against what the log directory's checkpoints say it had reached.
fn against_checkpoints(partition: &Partition, last: &mut Facts, sound: Option<OffsetRange>) -> Option<Finding> {
    let log_dir =
        partition.context().filter(|_| partition.scope == Scope::Whole && partition.is_active(last.number))?;
    let end = last.end(partition);
    let beyond = |kind| partition.checkpoint(kind).filter(|offset| *offset > end && !last.ends_in_damage);
    if let Some((start, sound)) = beyond(Checkpoint::LogStart).zip(sound) {
        let message =
            format!("it starts {} at offset {start}, and the log ends before {end}", partition.topic_partition()?);
        let finding =
            Finding::new(Code::LogStartBeyondEnd, &log_dir.path.join(Checkpoint::LogStart.file_name()), message);
        return Some(Finding { lost: Some(sound), ..finding.causing(Consequence::LosesData) });
    }
    let witnesses: Vec<Offset> =
        [Checkpoint::HighWatermark, Checkpoint::RecoveryPoint].into_iter().filter_map(beyond).collect();
    let missing = OffsetRange::until(end, *witnesses.iter().max().filter(|_| partition.stopped_cleanly())?)?;
    let is_cut_short = last.index_faults.iter().any(|fault| fault.outlasts_log);
    last.index_faults.retain(|fault| !fault.outlasts_log);
    let message =
        format!("the log ends before offset {end}, and the checkpoints show that it had reached {}", missing.last);
    let finding = Finding::new(Code::CheckpointBeyondLog, &partition.path(last.number, FileKind::Log), message);
    let finding = Finding { resume_offset: None, ..finding.covering(missing) };
    let lost = last.clean_start.take().and_then(|outcome| OffsetRange::until(outcome.end?, end));
    Some(match lost {
        // The index still points into what is gone, so the broker takes the whole segment for empty.
        Some(_) => Finding {
            lost,
            ..finding.rated(Severity::Error).causing(Consequence::LosesData).advise(remedies::rebuild(partition, false))
        },
        None if witnesses.len() > 1 || is_cut_short => finding.rated(Severity::Error).causing(Consequence::FailsReads),
        None => finding.causing(Consequence::None),
    })
}
