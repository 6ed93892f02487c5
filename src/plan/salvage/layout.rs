//! Dividing the kept runs into segments. The original's boundaries stay wherever they can.

use super::gaps::Gap;
use super::piece::Run;
use crate::format::names::FileKind;
use crate::log::partition::Partition;
use crate::rules::MAX_SEGMENT_BYTES;
use crate::types::{Offset, Position};

pub struct NewSegment {
    pub base: Offset,
    pub runs: Vec<Run>,
    pub bytes: u64,
    /// Whether the original has a `.log` of this name with just these bytes.
    pub is_unchanged: bool,
}

impl NewSegment {
    fn empty(base: Offset) -> Self {
        Self {
            base,
            runs: Vec::new(),
            bytes: 0,
            is_unchanged: false,
        }
    }

    fn has_time(&self) -> bool {
        self.runs
            .iter()
            .any(|run| run.made.is_none() || run.head.max_timestamp.0 >= 0)
    }
}

struct Layout<'a> {
    /// The base offset and the length of each original segment.
    bases: Vec<Offset>,
    lengths: &'a [Position],
    lost: &'a [Gap],
    segments: Vec<NewSegment>,
}

impl Layout<'_> {
    /// The base offset of the segment that `run` starts, unless it goes on in the current one.
    fn new_base(&self, run: &Run) -> Option<Offset> {
        let first = run.offsets.first;
        let Some((segment, previous)) = self
            .segments
            .last()
            .and_then(|segment| Some((segment, segment.runs.last()?)))
        else {
            return Some(
                self.bases
                    .first()
                    .copied()
                    .filter(|base| *base <= run.head.last_offset())
                    .unwrap_or(first),
            );
        };
        if segment.bytes + run.bytes() > MAX_SEGMENT_BYTES
            || run.offsets.last.relative_to(segment.base).is_none()
        {
            return Some(previous.end());
        }
        // Searches by time would end in a segment of nothing but stand-ins without a time.
        if !segment.has_time() {
            return None;
        }
        let named = self.bases[..self.bases.partition_point(|base| *base <= first)].last();
        let ends_file = previous.is_own() && previous.to == self.lengths[previous.origin.segment];
        let starts_file = run.is_own() && run.from == Position::START;
        // What follows an intact sealed segment gets a file of its own, so that this one need not be written again.
        let leaves_file =
            ends_file && previous.origin.segment + 1 < self.bases.len() && !run.is_own();
        let is_due = leaves_file
            || (previous.origin != run.origin && starts_file && previous.made.is_none());
        named
            .copied()
            .filter(|base| *base >= previous.end())
            .or(is_due.then(|| previous.end()))
    }

    fn add(&mut self, run: Run) {
        let (first, mut base) = (run.offsets.first, self.new_base(&run));
        // A segment that the cleaner emptied stays as it is.
        let floor = self.end().unwrap_or(Offset::MIN);
        let passed = self.bases.partition_point(|base| *base < floor)
            ..self.bases.partition_point(|base| *base <= first);
        let emptied = passed.start..passed.end.max(passed.start + 1) - 1;
        let is_intact = self
            .lost
            .get(self.lost.partition_point(|gap| gap.first < floor))
            .is_none_or(|gap| gap.first >= first);
        if !emptied.is_empty()
            && is_intact
            && self.lengths[emptied.clone()].iter().all(|end| end.0 == 0)
        {
            self.segments.extend(
                self.bases[emptied.clone()]
                    .iter()
                    .copied()
                    .map(NewSegment::empty),
            );
            base = Some(self.bases[emptied.end]);
        }
        let holds = |base: &Offset| run.offsets.last.relative_to(*base).is_some();
        self.segments
            .extend(base.map(|base| NewSegment::empty(Some(base).filter(holds).unwrap_or(first))));
        let segment = self
            .segments
            .last_mut()
            .expect("the first run starts a segment");
        segment.bytes += run.bytes();
        segment.runs.push(run);
    }

    fn end(&self) -> Option<Offset> {
        self.segments
            .last()
            .and_then(|segment| segment.runs.last())
            .map(Run::end)
    }
}

pub fn lay_out(
    partition: &Partition,
    lengths: &[Position],
    runs: impl Iterator<Item = Run>,
    lost: &[Gap],
) -> Vec<NewSegment> {
    let bases = partition
        .segments
        .iter()
        .map(|segment| segment.base)
        .collect();
    let mut layout = Layout {
        bases,
        lengths,
        lost,
        segments: Vec::new(),
    };
    runs.for_each(|run| layout.add(run));
    let (
        end,
        Layout {
            bases,
            mut segments,
            ..
        },
    ) = (layout.end(), layout);
    // An active segment without batches still says where the log ends.
    let is_used = |run: &Run| run.is_own() && run.origin.segment + 1 == bases.len();
    if !segments
        .iter()
        .flat_map(|segment| &segment.runs)
        .any(is_used)
    {
        segments.extend(
            bases
                .last()
                .filter(|base| Some(**base) >= end)
                .copied()
                .map(NewSegment::empty),
        );
    }
    for segment in &mut segments {
        let Ok(number) = bases.binary_search(&segment.base) else {
            continue;
        };
        let is_as_found =
            |run: &Run| run.is_own() && run.origin.segment == number && run.repairs.is_empty();
        segment.is_unchanged = segment.bytes == lengths[number].0
            && segment.runs.iter().all(is_as_found)
            && segment.runs.is_sorted_by_key(|run| run.from)
            && partition.segments[number].file_name(FileKind::Log)
                == *FileKind::Log.file_name(segment.base);
    }
    segments
}
