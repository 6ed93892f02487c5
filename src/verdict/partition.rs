//! Judges one partition.

use std::collections::BTreeSet;

use super::diagnosis::Checked;
use super::{blame, consequences, metadata, replicas};
use crate::facts::look::Look;
use crate::facts::partition::PartitionFacts;
use crate::facts::segment::SegmentFacts;
use crate::facts::{NodeFacts, Sightings};
use crate::format::names::FileKind;
use crate::problem::{Code, Consequence, Problem, Severity};
use crate::rules::release::Release;

/// `of_topic_id` is what is wrong with the partition's topic id, which takes all partitions to
/// tell. What could not be read is left for the caller to add.
pub(super) fn judge(
    facts: &PartitionFacts,
    node: &NodeFacts,
    release: Release,
    of_topic_id: Option<Problem>,
) -> Checked {
    let look = &facts.look;
    let mut found = problems_in(look, facts, node, release);
    for earlier in &facts.earlier_looks {
        keep_confirmed(
            &mut found,
            earlier,
            &problems_in(earlier, facts, node, release),
        );
    }
    for problem in &facts.problems {
        found.extend(consequences::judged(problem, release));
    }
    found.extend(of_topic_id);

    let mut stranded = facts.stranded.as_ref();
    let complete = |problem: Problem| {
        let mut problem = replicas::judged(problem.within(facts.name.as_ref()), facts);
        // The coordinator gives up at the first such place that the start leaves in the log.
        if problem.consequence == Some(Consequence::FailsReads)
            && let Some(stranded) = stranded.take_if(|stranded| stranded.is_by(&problem))
        {
            problem.stranded.clone_from(&stranded.names);
        }
        problem
    };
    let mut problems: Vec<_> = found.into_iter().map(complete).collect();
    problems.shrink_to_fit();
    let mut checked = Checked {
        problems,
        errors: Vec::new(),
        segments: look.totals.segments,
        skipped_segments: look.totals.skipped_segments,
        bytes: look.totals.bytes,
        rescan_bytes: look.totals.recovered_bytes,
        sightings: None,
        readable: look.readable,
        topic_id: look.files.topic_id.parsed().copied(),
        is_in_doubt: !facts.is_metadata_log() && depends_on_unknown_settings(look),
    };
    if checked.alarms().next().is_some() && !look.segments.is_empty() {
        checked.sightings = Some(Box::new(Sightings {
            runs: look
                .segments
                .iter()
                .map(SegmentFacts::trusted_runs)
                .collect(),
            has_transactions: look.has_transactions,
        }));
    }
    checked
}

/// The problems of one look at the directory.
fn problems_in(
    look: &Look,
    facts: &PartitionFacts,
    node: &NodeFacts,
    release: Release,
) -> Vec<Problem> {
    let mut problems = Vec::new();
    for problem in &look.files.problems {
        problems.extend(consequences::judged(problem, release));
    }
    problems.extend(look.files.snapshots.iter().map(consequences::of_snapshot));
    if let Some(quorum) = &look.files.quorum {
        problems.extend(metadata::quorum_state(quorum, facts, node));
    }
    for problem in &look.problems {
        problems.extend(consequences::judged(problem, release));
    }
    // These can be thousands, so the few others join them, and they are not moved.
    let mut in_segments = blame::judge(look, facts);
    in_segments.splice(..0, problems);
    in_segments
}

/// On a running broker an alarm counts only if it comes every time. This keeps those that an
/// earlier look gave too, or that it was cut short before giving.
fn keep_confirmed(problems: &mut Vec<Problem>, earlier: &Look, earlier_problems: &[Problem]) {
    let known: BTreeSet<_> = earlier_problems
        .iter()
        .map(|problem| (problem.code(), &problem.file, problem.position))
        .collect();
    problems.retain(|problem| {
        let was_unread = earlier
            .errors
            .iter()
            .any(|error| error.path() == Some(&problem.file));
        problem.severity == Severity::Note
            || was_unread
            || known.contains(&(problem.code(), &problem.file, problem.position))
    });
}

/// Two settings decide what a start drops. Retention deletes a segment whose time index makes it
/// look old, and recovery notices a wrong offset only where the index interval has it add an entry.
fn depends_on_unknown_settings(look: &Look) -> bool {
    let Some(rehearsal) = &look.rehearsal else {
        return false;
    };
    for segment in &look.segments {
        let time_index = segment.file(FileKind::TimeIndex);
        let has_false_age = segment
            .index_problems
            .iter()
            .any(|problem| problem.file == time_index && problem.code() != Code::IndexBadLength);
        if has_false_age && !segment.is_recovered && !rehearsal.knows_retention_by_time {
            return true;
        }
        let has_wrong_offset = segment.problems.iter().any(|problem| {
            matches!(
                problem.code(),
                Code::OffsetOutOfOrder | Code::OffsetOutsideSegment
            )
        });
        if has_wrong_offset && segment.is_recovered && !rehearsal.knows_index_interval {
            return true;
        }
    }
    false
}
