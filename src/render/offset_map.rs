//! A damaged partition's offsets on one line.

use super::screen::Screen;
use super::words::{counted, partition_name};
use crate::log::partition::Partition;
use crate::problem::{Code, Fix, Problem, Severity};
use crate::types::OffsetRange;
use crate::verdict::Checked;

const CELLS: usize = 40;
const MOST_MAPS: usize = 10;

/// A cell shows the worst of the offsets that it stands for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cell {
    Intact,
    Cut,
    Missing,
    Corrupt,
}

impl Cell {
    fn sign(self) -> char {
        match self {
            Self::Intact => '=',
            Self::Cut => '-',
            Self::Missing => '?',
            Self::Corrupt => 'X',
        }
    }
}

/// The offsets that a partition's errors are about.
fn marks(problems: &[Problem]) -> Vec<(Cell, OffsetRange)> {
    let mut marks = Vec::new();
    for problem in problems.iter().filter(|it| it.severity == Severity::Error) {
        if let Some(offsets) = problem.offsets() {
            if matches!(problem.code(), Code::OffsetHole | Code::CheckpointBeyondLog) {
                marks.push((Cell::Missing, offsets));
            } else if problem.fix() == Fix::RewriteSegment {
                marks.push((Cell::Corrupt, offsets));
            }
        }
        if let Some(lost) = problem.lost {
            marks.push((Cell::Cut, lost));
        }
    }
    marks
}

/// `None` if there is nothing to mark.
fn map(checked: &Checked) -> Option<String> {
    let marks = marks(&checked.problems);
    if marks.is_empty() {
        return None;
    }
    let mut all = checked.readable;
    for (_, range) in &marks {
        all = OffsetRange::hull(all, Some(*range));
    }
    let all = all?;
    let scaled = |offset: i64| (i128::from(offset) - i128::from(all.first.0)) * CELLS as i128;
    let count = i128::from(all.last.0) - i128::from(all.first.0) + 1;
    let mut cells = [Cell::Intact; CELLS];
    for (cell, range) in marks {
        let first = scaled(range.first.0) / count;
        let last = (scaled(range.last.0) + CELLS as i128 - 1) / count;
        for known in &mut cells[first as usize..=last as usize] {
            *known = cell.max(*known);
        }
    }
    let cells: String = cells.map(Cell::sign).iter().collect();
    Some(format!("[{cells}] {} to {}", all.first, all.last))
}

/// A line for each of the first few damaged partitions, and the key to them.
pub fn show<'a>(all: impl Iterator<Item = (&'a Partition, &'a Checked)>, screen: &mut Screen) {
    let mut count = 0;
    for (partition, checked) in all {
        let Some(map) = map(checked) else { continue };
        count += 1;
        if count <= MOST_MAPS {
            screen.item(0, format!("{map} of {}", partition_name(partition)));
        }
    }
    if count == 0 {
        return;
    }
    let mut key = "= intact, X corrupt, ? missing, - cut by the next start".to_string();
    if count > MOST_MAPS {
        key += &format!("; {} not shown", counted(count - MOST_MAPS, "partition"));
    }
    screen.say(0, format!("({key})"));
}
