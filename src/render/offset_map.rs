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

fn marks(problem: &Problem) -> impl Iterator<Item = (Cell, OffsetRange)> {
    let cell = match problem.code() {
        Code::OffsetHole | Code::CheckpointBeyondLog => Some(Cell::Missing),
        _ => (problem.fix() == Fix::RewriteSegment).then_some(Cell::Corrupt),
    };
    cell.zip(problem.offsets())
        .into_iter()
        .chain(problem.lost.map(|lost| (Cell::Cut, lost)))
}

fn map(checked: &Checked) -> Option<String> {
    let errors = checked
        .problems
        .iter()
        .filter(|problem| problem.severity == Severity::Error);
    let marks: Vec<_> = errors.flat_map(marks).collect();
    let all = marks.iter().fold(checked.readable, |all, (_, range)| {
        OffsetRange::hull(all, Some(*range))
    });
    let (all, mut cells) = (all.filter(|_| !marks.is_empty())?, [Cell::Intact; CELLS]);
    let scaled = |offset: i64| (i128::from(offset) - i128::from(all.first.0)) * CELLS as i128;
    let count = i128::from(all.last.0) - i128::from(all.first.0) + 1;
    for (cell, range) in marks {
        let (first, last) = (
            scaled(range.first.0) / count,
            (scaled(range.last.0) + CELLS as i128 - 1) / count,
        );
        cells[first as usize..=last as usize]
            .iter_mut()
            .for_each(|known| *known = cell.max(*known));
    }
    let cells: String = cells
        .iter()
        .map(|cell| ['=', '-', '?', 'X'][*cell as usize])
        .collect();
    Some(format!("[{cells}] {} to {}", all.first, all.last))
}

pub fn show<'a>(all: impl Iterator<Item = (&'a Partition, &'a Checked)>, screen: &mut Screen) {
    let mut maps = all.filter_map(|(partition, checked)| {
        Some(format!(
            "{} of {}",
            map(checked)?,
            partition_name(partition)
        ))
    });
    maps.by_ref()
        .take(MOST_MAPS)
        .for_each(|map| screen.item(0, map));
    if !screen.is_empty() {
        let more = Some(maps.count())
            .filter(|more| *more > 0)
            .map(|more| format!("; {} not shown", counted(more, "partition")));
        screen.say(
            0,
            format!(
                "(= intact, X corrupt, ? missing, - cut by the next start{})",
                more.unwrap_or_default()
            ),
        );
    }
}
