//! Offsets that are missing between one segment and the next.

use std::collections::HashSet;
use std::ops::ControlFlow;

use super::partition::Checked;
use super::remedies;
use super::segment::Facts;
use crate::finding::{Code, Consequence, Finding, Severity};
use crate::format::names::FileKind;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::log::scan::{Cursor, Depth};
use crate::rules::recovery::Obstacle;
use crate::types::{OffsetRange, Position};

pub(super) fn find(partition: &Partition, segments: &mut [Facts], reading: &Reading, checked: &mut Checked) {
    checked.shows_compaction = segments.iter().any(|facts| facts.shows_compaction);
    // A segment that was renamed upwards holds what seems to be missing before it.
    let is_misnamed =
        |facts: &&Facts| facts.flaws.first().is_some_and(|flaw| flaw.obstacle == Some(Obstacle::BelowBase));
    let misnamed: HashSet<_> = segments.iter().filter(is_misnamed).map(|facts| facts.number).collect();
    for facts in segments.iter_mut().filter(|facts| !facts.ends_in_damage && !misnamed.contains(&(facts.number + 1))) {
        let Some(next) = partition.segments.get(facts.number + 1) else { continue };
        let end = facts.end(partition);
        let Some(hole) = OffsetRange::until(end.max(partition.log_start()), next.base) else { continue };
        let log = partition.path(facts.number, FileKind::Log);
        if facts.index_faults.iter().any(|fault| fault.outlasts_log && fault.kind == FileKind::TimeIndex) {
            // No cleaner leaves index entries for what it removed.
            facts.index_faults.retain(|fault| !fault.outlasts_log);
            let finding =
                Finding::new(Code::OffsetHole, &log, "the file was cut short: its indexes go on after its last batch");
            let finding = finding.at(Position(facts.size)).covering(hole).causing(Consequence::FailsReads);
            checked.findings.push(finding.advise(remedies::salvage(partition)));
        } else {
            let file = if facts.size == 0 { log } else { partition.dir.join(FileKind::Log.file_name(end)) };
            let finding = Finding::new(
                Code::OffsetHole,
                &file,
                format!("no segment holds {hole}, and nothing shows that the topic was ever compacted"),
            );
            checked.holes.push(finding.covering(hole).causing(Consequence::FailsReads));
        }
    }
    if !checked.holes.is_empty() && !checked.shows_compaction {
        let mut wrapped = segments.iter().filter(|facts| facts.has_wrappers);
        checked.shows_compaction = wrapped.any(|facts| wrappers_have_gaps(partition, facts.number, reading));
    }
}

/// Gaps in and between legacy wrappers show only when each is inflated, so this is a last resort.
fn wrappers_have_gaps(partition: &Partition, number: usize, reading: &Reading) -> bool {
    let Ok(log) = partition.open(number, reading) else { return false };
    let (mut next, mut has_gap) = (partition.segments[number].base, false);
    let surveyed = log.survey(Cursor::default(), Depth::Headers, |seen| {
        let Some(batch) = seen.entry.batch() else { return Ok(ControlFlow::Break(())) };
        has_gap = log
            .first_offset_and_count(batch)
            .is_some_and(|(_, count)| batch.header.next_offset() - next > count.into());
        next = batch.header.next_offset();
        Ok(if has_gap { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    });
    surveyed.is_ok() && has_gap
}

/// One note for all the holes that compaction may have left. `why` says what points to it.
pub(super) fn excuse(holes: &[Finding], partition: &Partition, why: &str) -> Option<Finding> {
    let first = holes.first()?;
    let more = if holes.len() > 1 { format!(", like {} more later", holes.len() - 1) } else { String::new() };
    let message = format!("a gap lies between two segments{more}; {why}");
    let note =
        Finding::new(Code::OffsetHole, &partition.label(), message).covering(first.offsets()?).rated(Severity::Note);
    Some(note.causing(Consequence::None).advise("Nothing to do if the topic is or was compacted."))
}
