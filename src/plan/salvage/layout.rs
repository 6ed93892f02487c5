//! Dividing the kept runs into segments. The original's boundaries stay wherever they can.

use serde::{Deserialize, Serialize};

use super::remains::Remains;
use super::run::Run;
use crate::format::names::FileKind;
use crate::log::partition::Partition;
use crate::rules::MAX_SEGMENT_BYTES;
use crate::types::{Offset, Position};

/// A segment of a new log.
#[derive(Clone, Serialize, Deserialize)]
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

    /// The offset after its last batch, or its base if it has none.
    pub fn end(&self) -> Offset {
        self.runs.last().map_or(self.base, Run::end)
    }

    fn has_time(&self) -> bool {
        let has_time = |run: &Run| run.made.is_none() || run.head.max_timestamp.0 >= 0;
        self.runs.iter().any(has_time)
    }

    fn can_take(&self, run: &Run) -> bool {
        self.bytes + run.bytes() <= MAX_SEGMENT_BYTES
            && run.offsets.last.relative_to(self.base).is_some()
    }
}

struct Layout<'a> {
    remains: &'a Remains,
    /// The base offsets of the original's segments.
    bases: Vec<Offset>,
    segments: Vec<NewSegment>,
}

/// The segments for what is kept of a partition.
pub fn lay_out(partition: &Partition, remains: &Remains) -> Vec<NewSegment> {
    let mut layout = Layout {
        remains,
        bases: remains.bases(partition),
        segments: Vec::new(),
    };
    for run in remains.kept.values() {
        layout.add(run);
    }
    layout.add_empty_active_segment();
    let mut segments = layout.segments;
    for segment in &mut segments {
        segment.is_unchanged = is_unchanged(segment, partition, remains);
    }
    segments
}

fn is_unchanged(segment: &NewSegment, partition: &Partition, remains: &Remains) -> bool {
    let originals = &partition.segments;
    let Ok(number) = originals.binary_search_by_key(&segment.base, |it| it.base) else {
        return false;
    };
    let is_as_found = |run: &Run| {
        run.lies_in(remains.copy) && run.origin.segment == number && run.corrections.is_empty()
    };
    segment.bytes == remains.lengths[number].0
        && segment.runs.iter().all(is_as_found)
        && segment.runs.is_sorted_by_key(|run| run.from)
        && originals[number].file_name(FileKind::Log) == *FileKind::Log.file_name(segment.base)
}

impl Layout<'_> {
    fn is_own(&self, run: &Run) -> bool {
        run.lies_in(self.remains.copy)
    }

    fn end(&self) -> Option<Offset> {
        Some(self.segments.last()?.runs.last()?.end())
    }

    fn add(&mut self, run: &Run) {
        let mut base = self.new_base(run);
        if let Some(next) = self.keep_emptied_segments(run.offsets.first) {
            base = Some(next);
        }
        if let Some(base) = base {
            let holds_run = run.offsets.last.relative_to(base).is_some();
            let base = if holds_run { base } else { run.offsets.first };
            self.segments.push(NewSegment::empty(base));
        }
        let segment = self
            .segments
            .last_mut()
            .expect("the first run starts a segment");
        segment.bytes += run.bytes();
        segment.runs.push(run.clone());
    }

    /// The base offset of the segment that `run` starts, unless it goes on in the current one.
    fn new_base(&self, run: &Run) -> Option<Offset> {
        let first = run.offsets.first;
        let Some(segment) = self.segments.last() else {
            return match self.bases.first() {
                Some(base) if *base <= run.offsets.last => Some(*base),
                _ => Some(first.min(self.remains.start)),
            };
        };
        let previous = segment.runs.last().expect("a segment is begun for a run");
        if !segment.can_take(run) {
            return Some(previous.end());
        }
        // Searches by time would end in a segment of nothing but stand-ins without a time.
        if !segment.has_time() {
            return None;
        }
        let begun = self.bases.partition_point(|base| *base <= first);
        if let Some(named) = self.bases[..begun].last()
            && *named >= previous.end()
        {
            return Some(*named);
        }
        if self.starts_a_file(run, previous) {
            Some(previous.end())
        } else {
            None
        }
    }

    /// Whether a run gets a file of its own, although the original has no segment of that name.
    fn starts_a_file(&self, run: &Run, previous: &Run) -> bool {
        let begins_its_file = run.made.is_none() && run.from == Position::START;
        if self.is_own(run) {
            return begins_its_file && previous.origin != run.origin && previous.made.is_none();
        }
        // An intact closed segment then need not be written again.
        if self.is_own(previous) {
            let number = previous.origin.segment;
            if previous.to == self.remains.lengths[number] && number + 1 < self.bases.len() {
                return true;
            }
        }
        // Beyond the original's segments, the log rolls where the other replica's did.
        let begun = self
            .bases
            .partition_point(|base| *base <= run.offsets.first);
        begins_its_file && (begun == 0 || begun == self.bases.len())
    }

    /// Keeps the segments before this offset that the cleaner has emptied. If there are any,
    /// returns the base offset of the segment after them.
    fn keep_emptied_segments(&mut self, offset: Offset) -> Option<Offset> {
        let floor = self.end().unwrap_or(Offset::MIN);
        let first = self.bases.partition_point(|base| *base < floor);
        let next = self
            .bases
            .partition_point(|base| *base <= offset)
            .checked_sub(1)?;
        if first >= next {
            return None;
        }
        let lost = &self.remains.gaps;
        let next_loss = lost.get(lost.partition_point(|gap| gap.first < floor));
        let has_loss = next_loss.is_some_and(|gap| gap.first < offset);
        if has_loss
            || self.remains.lengths[first..next]
                .iter()
                .any(|len| len.0 > 0)
        {
            return None;
        }
        for base in &self.bases[first..next] {
            self.segments.push(NewSegment::empty(*base));
        }
        Some(self.bases[next])
    }

    /// An active segment without batches still says where the log ends.
    fn add_empty_active_segment(&mut self) {
        if self.segments.is_empty() && self.remains.void_from.is_some() {
            self.segments.push(NewSegment::empty(self.remains.start));
            return;
        }
        let Some(&base) = self.bases.last() else {
            return;
        };
        let active = self.bases.len() - 1;
        let mut runs = self.remains.kept.values();
        let is_used = runs.any(|run| self.is_own(run) && run.origin.segment == active);
        if !is_used && Some(base) >= self.end() {
            self.segments.push(NewSegment::empty(base));
        }
    }
}
