//! Puts each thing that happens in a partition's load down to the problem that caused it.

use std::borrow::Cow;

use std::path::PathBuf;

use crate::facts::load::{Failure, Load, Part, Rehearsal, Removal};
use crate::facts::look::Look;
use crate::facts::partition::PartitionFacts;
use crate::facts::retention::Deleted;
use crate::facts::segment::SegmentFacts;
use crate::format::names::{Checkpoint, FileKind};
use crate::problem::{Code, Consequence, Kind, Problem, Severity};
use crate::rules::loader::Spot;
use crate::store::parent_of;
use crate::types::{Offset, OffsetRange, Position};

/// The problems of a look's segments with their consequences, and those that only the start shows.
pub(super) fn judge(look: &Look, facts: &PartitionFacts) -> Vec<Problem> {
    let mut blame = Blame {
        facts,
        segments: &look.segments,
        suspects: look.segments.iter().map(Suspects::of).collect(),
        others: Vec::new(),
    };
    if let Some(rehearsal) = &look.rehearsal {
        if let Some(load) = &rehearsal.load {
            blame.explain(load, rehearsal);
        }
        if let Some(deleted) = &rehearsal.retention {
            blame.retention(deleted);
        }
    }
    blame.finish()
}

/// What the start does because of one problem.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    /// The start does not stumble over it.
    Unnoticed,
    /// It goes with a part of the log in which no batch is intact.
    CutOffAlone,
    /// It goes with intact batches. What that costs is counted with the problem that causes the
    /// cut.
    CutOffWithRecords,
    Drops,
    Stops,
}

/// A problem as it was found, and what has been put down to it so far.
struct Suspect<'a> {
    found: Cow<'a, Problem>,
    effect: Effect,
    lost: Option<OffsetRange>,
}

impl<'a> Suspect<'a> {
    fn new(found: Cow<'a, Problem>) -> Self {
        Self {
            found,
            effect: Effect::Unnoticed,
            lost: None,
        }
    }

    fn drops(&mut self, lost: OffsetRange) {
        self.effect = Effect::Drops;
        self.lost = OffsetRange::hull(self.lost, Some(lost));
    }

    fn is_error(&self) -> bool {
        match self.effect {
            Effect::Drops | Effect::Stops => true,
            Effect::CutOffAlone if self.found.offsets().is_none() => false,
            _ => self.found.severity == Severity::Error,
        }
    }

    /// `if_unnoticed` judges a problem that the start does not stumble over.
    fn judged(self, if_unnoticed: impl FnOnce(Problem) -> Problem) -> Problem {
        let problem = Problem {
            lost: self.lost,
            ..self.found.into_owned()
        };
        match self.effect {
            Effect::Unnoticed => if_unnoticed(problem),
            // The offsets that the damaged bytes held stay missing.
            Effect::CutOffAlone if problem.offsets().is_some() => {
                problem.causing(Consequence::FailsReads)
            }
            Effect::CutOffAlone => healed(problem),
            Effect::CutOffWithRecords | Effect::Drops => problem
                .rated(Severity::Error)
                .causing(Consequence::LosesData),
            Effect::Stops => problem.stopping(),
        }
    }
}

/// The problems of one segment.
struct Suspects<'a> {
    in_log: Vec<Suspect<'a>>,
    in_indexes: Vec<Suspect<'a>>,
    /// Whether the broker writes its indexes anew, or deletes it.
    is_recovered: bool,
}

impl<'a> Suspects<'a> {
    fn of(segment: &'a SegmentFacts) -> Self {
        let suspect = |problem| Suspect::new(Cow::Borrowed(problem));
        Self {
            in_log: segment.problems.iter().map(suspect).collect(),
            in_indexes: segment.index_problems.iter().map(suspect).collect(),
            is_recovered: segment.is_recovered,
        }
    }
}

struct Blame<'a> {
    facts: &'a PartitionFacts,
    /// A load is played only over all of them, so a segment's number is its place here.
    segments: &'a [SegmentFacts],
    suspects: Vec<Suspects<'a>>,
    /// Problems that lie in no segment's files, or that only the start brings to light.
    others: Vec<Suspect<'a>>,
}

impl<'a> Blame<'a> {
    fn explain(&mut self, load: &Load, rehearsal: &Rehearsal) {
        let start = rehearsal.checkpointed_start;
        let true_end = self.segments.last().map_or(Offset::MAX, SegmentFacts::end);
        for removal in &load.removals {
            match removal {
                Removal::Cut { spot, parts } => match self.remove(parts, rehearsal) {
                    Some(lost) => self.culprit(*spot).drops(lost),
                    None => self.culprit(*spot).effect = Effect::CutOffAlone,
                },
                Removal::All { end, last, parts } => match self.remove(parts, rehearsal) {
                    Some(lost) if true_end < start => self.false_start(start, *end).drops(lost),
                    Some(lost) => self.culprit(*last).drops(lost),
                    None => {}
                },
            }
        }
        if let Some((end, spot)) = load.end
            && let Some(kept) = self.offsets_in(&load.kept)
        {
            // A wrong offset in the last batch can carry the broker's end past a false log start,
            // which then hides the whole log.
            if true_end < start && start < end {
                self.false_start(start, true_end).drops(kept);
            }
            // Intact batches beyond the place that the broker takes for the end are never served.
            // But if the log is known to end just there, they are from a page of another log.
            let is_true_end = self.facts.stopped_cleanly && rehearsal.reached == Some(end);
            if !is_true_end && let Some(hidden) = OffsetRange::new(end.max(kept.first), kept.last) {
                self.hide(hidden, spot);
            }
        }
        if let Some(failure) = load.failure {
            self.cause_of(failure).effect = Effect::Stops;
        }
    }

    fn hide(&mut self, hidden: OffsetRange, spot: Spot) {
        let culprit = self.culprit(spot);
        let found = &culprit.found;
        // The offsets of the damaged bytes themselves are not among the intact ones that are lost.
        let intact = match found.resume_offset {
            Some(resume) if found.first_offset == Some(hidden.first) => {
                OffsetRange::new(resume, hidden.last)
            }
            _ => None,
        };
        culprit.drops(intact.unwrap_or(hidden));
    }

    fn cause_of(&mut self, failure: Failure) -> &mut Suspect<'a> {
        match failure {
            Failure::InLog(spot) => self.culprit(spot),
            // The size is the first thing that is noted of a segment.
            Failure::TooLarge { number } => &mut self.suspects[number].in_log[0],
            Failure::UnknownAbortVersion { number, version } => {
                let kind = Kind::AbortOfUnknownVersion { version };
                self.in_index(number, FileKind::TransactionIndex, kind)
            }
            Failure::IndexFull {
                number,
                limit_bytes,
            } => self.in_index(
                number,
                FileKind::TimeIndex,
                Kind::IndexTooLarge { limit_bytes },
            ),
        }
    }

    fn retention(&mut self, deleted: &Deleted) {
        // A running broker is deleting these as it should, and nobody needs to be told every night.
        if let Some(lost) = deleted.expired
            && !self.facts.is_live
        {
            let problem = Problem::new(Kind::RetentionPassed, &self.facts.dir);
            self.add(problem).lost = Some(lost);
        }
        if let Some((lost, number)) = deleted.fresh {
            let segment = &self.segments[number];
            let file = segment.file(FileKind::TimeIndex);
            let kind = match segment
                .index_problems
                .iter()
                .find(|problem| problem.file == file)
            {
                Some(known) => known.kind.clone(),
                None => Kind::TimeIndexStopsShort {
                    largest: segment.largest_time,
                },
            };
            self.in_index(number, FileKind::TimeIndex, kind).drops(lost);
        }
    }

    fn add(&mut self, problem: Problem) -> &mut Suspect<'a> {
        self.others.push(Suspect::new(Cow::Owned(problem)));
        self.others.last_mut().expect("one was just added")
    }

    fn false_start(&mut self, start: Offset, end: Offset) -> &mut Suspect<'a> {
        let file: PathBuf = parent_of(&self.facts.dir).join(Checkpoint::LogStart.file_name());
        self.add(Problem::new(Kind::LogStartBeyondEnd { start, end }, &file))
    }

    /// From the first intact batch in these parts to the last.
    fn offsets_in(&self, parts: &[Part]) -> Option<OffsetRange> {
        let mut all = None;
        for part in parts {
            for run in &self.segments[part.number].runs {
                if run.to > part.from && run.from < part.to {
                    all = OffsetRange::hull(all, Some(run.offsets));
                }
            }
        }
        all
    }

    /// Takes note that the broker deletes these parts, and gives the intact offsets that go with
    /// them.
    fn remove(&mut self, parts: &[Part], rehearsal: &Rehearsal) -> Option<OffsetRange> {
        let lost = self.lost_with(parts, rehearsal);
        for part in parts {
            let suspects = &mut self.suspects[part.number];
            suspects.is_recovered = true;
            for suspect in &mut suspects.in_log {
                if suspect.effect == Effect::Unnoticed
                    && suspect.is_error()
                    && suspect.found.position >= Some(part.from)
                {
                    suspect.effect = match lost {
                        Some(_) => Effect::CutOffWithRecords,
                        None => Effect::CutOffAlone,
                    };
                }
            }
        }
        lost
    }

    /// Offsets below the log's start are no loss, and nor are those that a KRaft snapshot covers.
    fn lost_with(&self, parts: &[Part], rehearsal: &Rehearsal) -> Option<OffsetRange> {
        let intact = self.offsets_in(parts);
        let mut all = intact;
        for part in parts {
            let Some(displaced) = self.segments[part.number].displaced else {
                continue;
            };
            // Batches out of order are the log's own if they end just where their segment should.
            let end = displaced.offsets.last + 1;
            let ends_right = rehearsal.reached == Some(end)
                || self.segments.iter().any(|segment| segment.base == end);
            if displaced.to > part.from && (intact.is_some() || ends_right) {
                all = OffsetRange::hull(all, Some(displaced.offsets));
            }
        }
        let all = all?;
        let mut first = all.first.max(rehearsal.snapshot_end.unwrap_or(Offset::MIN));
        if self.is_credible_start(rehearsal.log_start) {
            first = first.max(rehearsal.log_start);
        }
        OffsetRange::new(first, all.last)
    }

    /// A log start within missing offsets is as doubtful as one beyond the end: one wrong base
    /// offset makes such a gap.
    fn is_credible_start(&self, start: Offset) -> bool {
        let is_hole_around_start = |problem: &Problem| {
            problem.code() == Code::OffsetHole
                && problem.offsets().is_some_and(|hole| hole.contains(start))
        };
        let mut problems = self.segments.iter().flat_map(|segment| &segment.problems);
        self.segments.last().is_some_and(|last| start <= last.end())
            && !problems.any(is_hole_around_start)
    }

    /// The problem that made the broker stumble at a spot: the damage that its walk had last met,
    /// or else the index that sent it there, or else the nearest damage.
    fn culprit(&mut self, spot: Spot) -> &mut Suspect<'a> {
        let segment = &self.segments[spot.number];
        let suspects = &self.suspects[spot.number];
        let last_error_from = |from: Position| {
            suspects.in_log.iter().rposition(|suspect| {
                let position = suspect.found.position;
                suspect.is_error() && Some(from) <= position && position <= Some(spot.at)
            })
        };
        if let Some(at) = last_error_from(spot.from) {
            return &mut self.suspects[spot.number].in_log[at];
        }
        let index = segment.file(FileKind::OffsetIndex);
        let in_index = suspects
            .in_indexes
            .iter()
            .position(|suspect| suspect.found.file == index);
        if let Some(at) = in_index
            && !suspects.is_recovered
        {
            return &mut self.suspects[spot.number].in_indexes[at];
        }
        let nearest = last_error_from(Position::START)
            .or(suspects.in_log.iter().position(Suspect::is_error))
            .or(suspects.in_log.len().checked_sub(1));
        match nearest {
            Some(at) => &mut self.suspects[spot.number].in_log[at],
            None => self.add(Problem::new(Kind::LoadFails, &segment.log).at(spot.at)),
        }
    }

    /// The problem that is known of an index, or else a new one of this kind.
    fn in_index(&mut self, number: usize, index: FileKind, kind: Kind) -> &mut Suspect<'a> {
        let file = self.segments[number].file(index);
        let known = &mut self.suspects[number].in_indexes;
        let is_same =
            |suspect: &Suspect| suspect.found.file == file && suspect.found.code() == kind.code();
        let at = known.iter().position(is_same).unwrap_or(known.len());
        if at == known.len() {
            known.push(Suspect::new(Cow::Owned(Problem::new(kind, &file))));
        }
        &mut known[at]
    }

    fn finish(self) -> Vec<Problem> {
        let in_segments = self.suspects.iter();
        let count: usize = in_segments
            .map(|it| it.in_log.len() + it.in_indexes.len())
            .sum();
        let mut problems = Vec::with_capacity(count + self.others.len());
        for suspects in self.suspects {
            let drops_records = suspects.in_log.iter().any(|suspect| suspect.lost.is_some());
            for suspect in suspects.in_log {
                problems.push(suspect.judged(unnoticed_in_log));
            }
            for suspect in suspects.in_indexes {
                // The missing index only sets the recovery off, and would be no news beside its
                // cut.
                if drops_records && suspect.found.kind == Kind::IndexMissing {
                    continue;
                }
                let if_unnoticed = if suspects.is_recovered {
                    healed
                } else {
                    unnoticed_in_index
                };
                problems.push(suspect.judged(if_unnoticed));
            }
        }
        for suspect in self.others {
            // Only what retention rightly deletes is among these with no effect of its own.
            problems.push(suspect.judged(|problem| problem.causing(Consequence::LosesData)));
        }
        problems
    }
}

fn healed(problem: Problem) -> Problem {
    let severity = problem.severity.min(Severity::Warning);
    problem.rated(severity).causing(Consequence::SelfHeals)
}

fn unnoticed_in_log(problem: Problem) -> Problem {
    let consequence = match problem.severity {
        Severity::Error => Consequence::FailsReads,
        // A tail that a crash left unfinished.
        Severity::Note if problem.code() != Code::OffsetHole => Consequence::SelfHeals,
        _ => Consequence::None,
    };
    problem.causing(consequence)
}

fn unnoticed_in_index(problem: Problem) -> Problem {
    let consequence = match (problem.severity, problem.code()) {
        (Severity::Error, _) => Consequence::FailsReads,
        // A broker then searches by the file's date, or passes the segment by.
        (Severity::Warning, Code::TimeindexIncomplete | Code::TimeindexWrongEntry) => {
            Consequence::FailsReads
        }
        _ => Consequence::None,
    };
    problem.causing(consequence)
}
