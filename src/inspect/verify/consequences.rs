//! From what is wrong in a partition's segments to what the broker's next start does about it.

use super::partition::Circumstances;
use super::remedies;
use super::segment::{Facts, Flaw};
use crate::finding::{Code, Consequence, Finding, Severity};
use crate::format::names::{Checkpoint, FileKind};
use crate::inspect::index_check::Fault;
use crate::log::partition::{Partition, Scope};
use crate::rules::MAX_SEGMENT_BYTES;
use crate::rules::recovery::{Effect, Treatment, span};
use crate::types::{Offset, OffsetRange};

pub(super) struct Model<'a> {
    partition: &'a Partition,
    circumstances: Circumstances,
    findings: Vec<Finding>,
    /// Once recovery has cut the log, all that follows is gone with it.
    is_cut: bool,
}

impl<'a> Model<'a> {
    pub fn run(partition: &'a Partition, mut segments: Vec<Facts>, circumstances: Circumstances) -> Vec<Finding> {
        let mut model = Self { partition, circumstances, findings: Vec::new(), is_cut: false };
        let mut later = vec![None; segments.len()];
        for at in (1..segments.len()).rev() {
            later[at - 1] = span(later[at], segments[at].sound);
        }
        for (facts, later) in segments.iter_mut().zip(later) {
            let start = model.findings.len();
            model.log_flaws(facts, later);
            model.index_faults(facts, model.findings[start..].iter().any(|finding| finding.lost.is_some()));
            model.clean_start(facts, start);
        }
        model.findings
    }

    /// Records below the log's start are no loss, nor those that a KRaft snapshot covers.
    fn losing(&self, finding: Finding, lost: Option<OffsetRange>) -> Option<Finding> {
        let covered = self.partition.kraft_snapshots().last().map(|(end, _)| *end).unwrap_or_default();
        let lost = OffsetRange::new(lost?.first.max(self.partition.log_start()).max(covered), lost?.last)?;
        Some(Finding { lost: Some(lost), ..finding.rated(Severity::Error).causing(Consequence::LosesData) })
    }

    /// Whether offsets from here on had been flushed or confirmed. On a running broker the
    /// checkpoints and the log are not of one moment.
    fn was_safe(&self, first: Offset) -> bool {
        let safe = self
            .partition
            .checkpoint(Checkpoint::HighWatermark)
            .max(self.partition.checkpoint(Checkpoint::RecoveryPoint));
        !self.circumstances.is_live && safe.is_some_and(|safe| first < safe)
    }

    fn log_flaws(&mut self, facts: &mut Facts, later: Option<OffsetRange>) {
        let path = self.partition.path(facts.number, FileKind::Log);
        if facts.size > MAX_SEGMENT_BYTES {
            let finding = Finding::new(Code::SegmentTooLarge, &path, format!("the file has {} bytes", facts.size));
            self.findings.push(finding.causing(Consequence::RefusesToStart).advise(remedies::salvage(self.partition)));
        }
        let mut segment_is_cut = self.is_cut;
        for flaw in std::mem::take(&mut facts.flaws) {
            let effect = flaw.obstacle.and_then(|obstacle| obstacle.effect(facts.treatment));
            let mut finding = match effect {
                _ if flaw.finding.severity == Severity::Warning => flaw.finding.causing(Consequence::None),
                // It goes with what the first obstacle loses, and is counted there.
                _ if segment_is_cut && flaw.finding.severity == Severity::Error => {
                    flaw.finding.causing(Consequence::LosesData)
                }
                Some(Effect::Fatal) => flaw.finding.causing(Consequence::RefusesToStart),
                Some(Effect::Drops { whole_segment, later_segments }) => {
                    (segment_is_cut, self.is_cut) = (true, self.is_cut || later_segments);
                    let rest =
                        flaw.next_sound.zip(facts.sound).and_then(|(first, sound)| OffsetRange::new(first, sound.last));
                    let lost = span(if whole_segment { facts.sound } else { rest }, later.filter(|_| later_segments));
                    self.cut(flaw, facts, lost)
                }
                None if flaw.finding.code == Code::OffsetOverflow && facts.treatment != Treatment::Trusted => {
                    flaw.finding.rated(Severity::Warning).causing(Consequence::SelfHeals)
                }
                None if flaw.finding.severity == Severity::Note => flaw.finding,
                None => flaw.finding.causing(Consequence::FailsReads),
            };
            finding.remedy = remedies::for_log(self.partition, &finding);
            self.findings.push(finding);
        }
    }

    /// A flaw at which recovery cuts, with the sound offsets that go too.
    fn cut(&self, flaw: Flaw, facts: &Facts, lost: Option<OffsetRange>) -> Finding {
        if let Some(mut finding) = self.losing(flaw.finding.clone(), lost) {
            finding.message += match facts.treatment {
                Treatment::Alone => "; the segment has no usable index, so the broker will recover it",
                _ => "; recovery is due from here on",
            };
            return finding;
        }
        let first_gone = facts.end(self.partition);
        let is_active = self.partition.is_active(facts.number);
        let mut finding = flaw.finding;
        finding.severity = match flaw.is_tail {
            _ if self.was_safe(first_gone) && (is_active || finding.offsets().is_some()) => Severity::Error,
            true if is_active && !self.partition.stopped_cleanly() => Severity::Note,
            _ if finding.offsets().is_some() && self.partition.checkpoint(Checkpoint::HighWatermark).is_none() => {
                Severity::Error
            }
            _ => Severity::Warning,
        };
        if flaw.is_tail && is_active && finding.severity == Severity::Error {
            finding.message += &format!(", though the checkpoints show that offset {first_gone} had been written");
            finding.first_offset = Some(first_gone);
        }
        finding.causing(Consequence::SelfHeals)
    }

    /// Files that were left behind when a segment was copied off a broker are not missing, nor
    /// are those that the cleaner has yet to rename.
    fn expects_indexes(&self, number: usize) -> bool {
        let is_whole = self.partition.context().is_some()
            || (self.partition.scope == Scope::Whole && self.circumstances.has_indexes);
        is_whole && !self.partition.is_being_swapped(number)
    }

    /// `is_told` if a finding on the log already says what a missing index costs.
    fn index_faults(&mut self, facts: &mut Facts, is_told: bool) {
        let (partition, number) = (self.partition, facts.number);
        let segment = &partition.segments[number];
        if !segment.has(FileKind::OffsetIndex) && facts.size > 0 && self.expects_indexes(number) && !is_told {
            let finding = Finding::new(
                Code::IndexMissing,
                &partition.path(number, FileKind::OffsetIndex),
                "the segment has no offset index",
            );
            let is_routine =
                partition.is_active(number) && partition.context().is_some() && !partition.stopped_cleanly();
            self.findings.push(
                finding
                    .rated(if is_routine { Severity::Note } else { Severity::Warning })
                    .causing(Consequence::SelfHeals),
            );
        }
        for Fault { kind, finding, .. } in std::mem::take(&mut facts.index_faults) {
            if !(segment.has(kind) || (self.expects_indexes(number) && segment.has(FileKind::OffsetIndex))) {
                continue;
            }
            let remedy = finding.remedy.clone().unwrap_or_else(|| remedies::rebuild(partition, facts.is_damaged));
            let finding = finding.advise(remedy);
            let ages_out = self.circumstances.expires_by_time
                && number == 0
                && (finding.code, kind) == (Code::IndexPadded, FileKind::TimeIndex);
            self.findings.push(match finding.severity {
                _ if facts.has_unknown_txnindex && kind == FileKind::TransactionIndex => {
                    finding.causing(Consequence::RefusesToStart)
                }
                Severity::Note => finding.causing(Consequence::None),
                _ if facts.treatment != Treatment::Trusted => {
                    finding.rated(Severity::Warning).causing(Consequence::SelfHeals)
                }
                Severity::Error if ages_out => {
                    self.losing(finding.clone(), facts.sound).unwrap_or(finding.causing(Consequence::FailsReads))
                }
                Severity::Error => finding.causing(Consequence::FailsReads),
                // A broker then searches by the file's date, or passes the segment by.
                Severity::Warning if finding.code == Code::TimeindexIncomplete => {
                    finding.causing(Consequence::FailsReads)
                }
                Severity::Warning => finding.causing(Consequence::None),
            });
        }
    }

    /// Blames what the broker trips over as it looks for the log's end. `start` is this segment's first finding.
    fn clean_start(&mut self, facts: &Facts, start: usize) {
        let Some(outcome) = facts.clean_start else { return };
        let log = self.partition.path(facts.number, FileKind::Log);
        let is_error = |finding: &Finding| finding.severity == Severity::Error;
        let in_its_way =
            |finding: &Finding| is_error(finding) && finding.file == log && finding.position >= Some(outcome.from);
        let found = &self.findings[start..];
        let Some(at) = found.iter().position(in_its_way).or(found.iter().rposition(is_error)).map(|at| start + at)
        else {
            return;
        };
        let mut finding = self.findings[at].clone();
        let is_tail = matches!(finding.code, Code::TornTail | Code::ZeroTail);
        if is_tail {
            finding.remedy = remedies::withdraw_marker(self.partition);
        }
        self.findings[at] = match outcome.end {
            None => finding.causing(Consequence::RefusesToStart),
            Some(end) => {
                let first = if finding.first_offset == Some(end) { finding.resume_offset } else { Some(end) };
                let hidden = first.zip(facts.sound).and_then(|(first, sound)| OffsetRange::new(first, sound.last));
                self.losing(finding.clone(), hidden).unwrap_or(finding)
            }
        };
    }
}
