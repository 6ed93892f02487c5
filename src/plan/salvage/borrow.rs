//! Taking what a copy lacks from a `--from` copy, as far as that is provably the same log.
//!
//! Such a copy may be an old backup or lie in a bucket. So it never overrules an intact batch, and
//! only its parts around the gaps are read.

use std::ops::ControlFlow;

use super::dropped::Reason;
use super::examine::each_entry;
use super::gaps::{Gap, Loss, uncovered};
use super::likeness::{Likeness, compare};
use super::remains::Remains;
use super::run::{Gaps, Kept, Origin, Run, Trust, overlapping};
use crate::error::{Error, Result};
use crate::format::batch::Header;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::log::scan::{Cursor, Entry};
use crate::rules::epochs::Epochs;
use crate::rules::gaps::Compaction;
use crate::types::{LeaderEpoch, Offset, OffsetRange, Position};

/// So many of our batches on each side of a gap are looked for in the source, which may be damaged
/// or compacted at the nearest.
const NEIGHBOURS: usize = 3;

/// Fails if the names or the ids say that a source is a copy of something else.
pub fn check_source(own: &Partition, source: &Partition) -> Result<()> {
    let refuse = |reason: String| {
        let reason = format!("This is no replica of the partition: {reason}.");
        Err(Error::refused(&source.dir, reason))
    };
    let mut has_same_id = false;
    if let (Some(ours), Some(theirs)) = (own.topic_id().parsed(), source.topic_id().parsed()) {
        if ours != theirs {
            return refuse(format!("its topic id is {theirs}, not {ours}"));
        }
        has_same_id = true;
    }
    if let (Some(ours), Some(theirs)) = (own.topic_partition(), source.topic_partition()) {
        let is_same_topic = has_same_id || ours.topic == theirs.topic;
        if !is_same_topic || ours.partition != theirs.partition {
            return refuse(format!("it is {theirs}, not {ours}"));
        }
    }
    Ok(())
}

/// Fills the gaps of `remains` from the copy numbered `source`. Its real batches also take the
/// place of guesses, and of the stand-ins of an earlier repair.
pub fn borrow(
    remains: &mut Remains,
    copies: &[Partition],
    source: usize,
    reading: &Reading,
) -> Result<()> {
    let own = &copies[remains.copy];
    let mut borrower = Borrower {
        own,
        epochs: own.epochs().parsed().cloned(),
        source: &copies[source],
        copy: source,
        reading,
        passed: None,
    };
    for gap in std::mem::take(&mut remains.gaps) {
        borrower.fill(gap, remains)?;
    }
    for offsets in doubtful_stretches(&remains.kept) {
        borrower.replace(offsets, remains)?;
    }
    remains.gaps.sort_by_key(|gap| gap.first);
    Ok(())
}

/// The offsets of adjacent guesses and stand-ins.
fn doubtful_stretches(kept: &Kept) -> Vec<OffsetRange> {
    let mut stretches: Vec<OffsetRange> = Vec::new();
    for run in kept.values().filter(|run| run.trust() <= Trust::Guessed) {
        match stretches.last_mut() {
            Some(last) if last.last + 1 == run.offsets.first => last.last = run.offsets.last,
            _ => stretches.push(run.offsets),
        }
    }
    stretches
}

struct Borrower<'a> {
    own: &'a Partition,
    epochs: Option<Epochs>,
    source: &'a Partition,
    /// The source's number among the copies.
    copy: usize,
    reading: &'a Reading,
    /// A batch of the source that lies before the last gap. Gaps come in order, so the search for
    /// the next one can start there, with or without an index.
    passed: Option<Run>,
}

/// What the source has for a gap.
#[derive(Default)]
struct Offer {
    runs: Vec<Run>,
    bytes: u64,
    /// Offsets that its cleaner has removed as well.
    compacted: Vec<OffsetRange>,
    /// Whether it has batches there that were left, since they are, or may be, of another history.
    has_diverged: bool,
}

impl Offer {
    /// The offsets that it accounts for, in order.
    fn covered(&self) -> Vec<OffsetRange> {
        let mut covered = self.compacted.clone();
        covered.extend(self.runs.iter().map(|run| run.offsets));
        covered.sort_unstable();
        covered
    }
}

/// Our batches on either side of a gap, nearest first, and how the source's compare with them.
struct Neighbours {
    before: Vec<Header>,
    after: Vec<Header>,
    /// Of the nearest batch before the gap that the source has too.
    likeness_before: Option<Likeness>,
    likeness_after: Option<Likeness>,
}

impl Neighbours {
    fn around(gap: &Gap, kept: &Kept) -> Self {
        let is_certain = |run: &&Run| run.trust() > Trust::Guessed;
        let earlier = kept.range(..gap.first).rev().map(|(_, run)| run);
        let later = kept.range(gap.first..).map(|(_, run)| run);
        let before = earlier
            .filter(is_certain)
            .flat_map(|run| [run.tail, run.head]);
        let after = later
            .filter(is_certain)
            .flat_map(|run| [run.head, run.tail]);
        Self {
            before: before.take(NEIGHBOURS).collect(),
            after: after.take(NEIGHBOURS).collect(),
            likeness_before: None,
            likeness_after: None,
        }
    }

    /// Takes the source's next batch, and says whether later ones can tell no more.
    fn see(&mut self, theirs: &Run) -> bool {
        let judge = |ours: &[Header]| {
            let ours = ours
                .iter()
                .find(|it| theirs.offsets.contains(it.last_offset()))?;
            Some(compare(ours, &theirs.head))
        };
        self.likeness_before = judge(&self.before).or(self.likeness_before);
        self.likeness_after = judge(&self.after);
        let furthest = self.after.last().map(Header::last_offset);
        self.likeness_after.is_some() || furthest <= Some(theirs.offsets.last)
    }

    fn agree_after(&self) -> bool {
        self.likeness_after.is_some_and(Likeness::is_one_batch)
    }

    /// Whether the source is certainly another log here.
    fn refute(&self) -> bool {
        let differs_before = self.likeness_before.is_some_and(|it| !it.is_one_batch());
        differs_before || self.likeness_after == Some(Likeness::Different)
    }
}

/// The search of the source for one gap.
struct Search {
    gap: Gap,
    /// Where the gap's last offset is unknown, the size of its corrupt bytes bounds it.
    most_bytes: u64,
    neighbours: Neighbours,
    /// The offset of the earliest batch that matters.
    from: Offset,
    /// The source's last batch, unless something unreadable came after it.
    previous: Option<Run>,
    /// The offset after that batch, or the base offset of a segment that has just begun.
    previous_end: Option<Offset>,
    offer: Offer,
}

impl Borrower<'_> {
    fn fill(&mut self, gap: Gap, remains: &mut Remains) -> Result<()> {
        let corrupt_bytes = match gap.loss {
            Some(Loss::Unreadable(number)) => remains.dropped[number].bytes(),
            _ => 0,
        };
        let offer = self.offer(gap, corrupt_bytes, &remains.kept)?;
        for offsets in uncovered(gap.offsets(), offer.covered()) {
            if offsets.last < Offset::MAX {
                remains.gaps.push(Gap::of(offsets, gap.loss));
            } else if offer.bytes < corrupt_bytes {
                let first = offsets.first;
                remains.gaps.push(Gap { first, ..gap });
            }
        }
        if offer.has_diverged {
            remains.diverged.push((self.copy, gap));
        }
        for run in offer.runs {
            remains.keep(run);
        }
        Ok(())
    }

    fn replace(&mut self, offsets: OffsetRange, remains: &mut Remains) -> Result<()> {
        let offer = self.offer(Gap::of(offsets, None), 0, &remains.kept)?;
        let covered = offer.covered();
        for real in &offer.runs {
            let doubtful: Vec<Run> = overlapping(&remains.kept, real.offsets).cloned().collect();
            for run in doubtful {
                assert!(
                    run.trust() <= Trust::Guessed,
                    "an intact batch is never replaced"
                );
                remains.kept.remove(&run.offsets.first);
                remains.leave_out(&run, Reason::Replaced);
                if run.is_stand_in {
                    remains.differ_from(run.offsets.first);
                }
                for rest in uncovered(run.offsets, covered.iter().copied()) {
                    remains.gaps.push(Gap::of(rest, Some(Loss::Missing)));
                }
            }
        }
        for run in offer.runs {
            remains.keep(run);
        }
        Ok(())
    }

    fn offer(&mut self, gap: Gap, most_bytes: u64, kept: &Kept) -> Result<Offer> {
        let neighbours = Neighbours::around(&gap, kept);
        let mut search = Search {
            gap,
            most_bytes,
            from: neighbours
                .before
                .last()
                .map_or(gap.first, Header::last_offset),
            neighbours,
            previous: None,
            previous_end: None,
            offer: Offer::default(),
        };
        for segment in self.source.segment_of(search.from)..self.source.segments.len() {
            if self.search_segment(segment, &mut search)?.is_break() {
                break;
            }
        }
        let usable = self.usable_runs(&search);
        let mut offer = search.offer;
        offer.has_diverged = usable < offer.runs.len();
        offer.runs.truncate(usable);
        offer.bytes = offer.runs.iter().map(Run::bytes).sum();
        if !search.neighbours.agree_after() {
            offer.compacted.clear();
        }
        Ok(offer)
    }

    fn search_segment(&mut self, segment: usize, search: &mut Search) -> Result<ControlFlow<()>> {
        let source = self.source;
        let copy = self.copy;
        let origin = Origin { copy, segment };
        let log = source.open_bare(segment, self.reading)?;
        let mut start = source.enter_at_offset(segment, &log, search.from)?.cursor;
        if let Some(passed) = &self.passed
            && passed.origin == origin
            && passed.offsets.last < search.from
            && passed.from > start.position
        {
            start = Cursor::at(passed.from);
        }
        if search.previous_end.is_none() && start.position == Position::START {
            search.previous_end = Some(source.segments[segment].base);
        }
        let mut flow = ControlFlow::Continue(());
        each_entry(&log, origin, start, |entry, run| {
            if let (Entry::Sound(_), Some(Ok(run))) = (entry, run) {
                flow = self.see(run, search);
            } else {
                search.previous = None;
                search.previous_end = None;
            }
            Ok(flow)
        })?;
        Ok(flow)
    }

    /// Takes the source's next intact batch.
    fn see(&mut self, mut run: Run, search: &mut Search) -> ControlFlow<()> {
        if let Some(previous) = &search.previous {
            run.follow(previous);
        }
        search.previous = Some(run.clone());
        // What stands in for the source's own loss is no data, and no sign of the cleaner.
        if run.is_stand_in {
            search.previous_end = None;
            return ControlFlow::Continue(());
        }
        let wanted = search.gap.offsets();
        if let Some(end) = search.previous_end.replace(run.end())
            && let Some(skipped) = OffsetRange::until(end, run.offsets.first)
            && self.own.compaction(self.reading) == Compaction::Compacted
        {
            search.offer.compacted.extend(skipped.intersect(wanted));
        }
        if run.offsets.last < search.from {
            self.passed = Some(run.clone());
        }
        let is_settled = search.neighbours.see(&run);
        // The log's start may lie within its first batch.
        let starts_inside =
            wanted.contains(run.offsets.first) || search.neighbours.before.is_empty();
        let has_room = search.gap.last.is_some() || search.offer.bytes < search.most_bytes;
        if starts_inside && wanted.contains(run.offsets.last) && has_room {
            search.offer.bytes += run.bytes();
            self.add(&mut search.offer.runs, run);
        } else if is_settled && run.offsets.last >= wanted.first {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }

    /// A run ends where one of our segments or epochs does, so that each part can go its own way.
    fn add(&self, runs: &mut Vec<Run>, run: Run) {
        let place = |offset| (self.own.segment_of(offset), self.listed_epoch(offset));
        if let Some(last) = runs.last_mut()
            && place(last.offsets.first) == place(run.offsets.last)
            && last.absorb(&run, Gaps::EndTheRun)
        {
            return;
        }
        runs.push(run);
    }

    /// How many of the runs that were found are certainly of our log.
    fn usable_runs(&self, search: &Search) -> usize {
        let neighbours = &search.neighbours;
        let runs = &search.offer.runs;
        if neighbours.refute() {
            return 0;
        }
        // Logs that agree at one offset and epoch agree on all before it.
        if neighbours.agree_after() {
            return runs.len();
        }
        let own_id = self.own.topic_id().parsed().copied();
        let is_same_topic = own_id.is_some() && self.source.topic_id().parsed() == own_id.as_ref();
        if neighbours.likeness_before.is_none() && !is_same_topic {
            return 0;
        }
        let has_our_epoch = |run: &&Run| {
            let fits = |offset| self.our_epoch(offset, neighbours) == Some(run.head.leader_epoch);
            // Legacy messages have no epoch to show a divergence by.
            run.head.is_legacy() || (fits(run.offsets.first) && fits(run.offsets.last))
        };
        runs.iter().take_while(has_our_epoch).count()
    }

    fn listed_epoch(&self, offset: Offset) -> Option<LeaderEpoch> {
        self.epochs.as_ref()?.at(offset)
    }

    /// The epoch in which our log got this offset.
    fn our_epoch(&self, offset: Offset, neighbours: &Neighbours) -> Option<LeaderEpoch> {
        if let Some(listed) = self.listed_epoch(offset) {
            return Some(listed);
        }
        let before = neighbours.before.first()?.leader_epoch;
        let after = neighbours.after.first()?.leader_epoch;
        if before == after { Some(before) } else { None }
    }
}
