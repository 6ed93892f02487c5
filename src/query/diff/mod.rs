//! Copies of one partition compared by content, whatever their segments, retention and compaction.

mod stream;

use serde::Serialize;
use stream::Stream;

use super::lookup::{Target, lookup};
use crate::error::Result;
use crate::format::batch::Header;
use crate::log::Reading;
use crate::log::partition::{Partition, Scope};
use crate::log::seek::Extent;
use crate::problem::Problem;
use crate::rules::gaps::Compaction;
use crate::types::{LeaderEpoch, Offset};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Identical,
    Behind,
    Diverged,
    Missing,
}

pub struct Copy<'a> {
    pub partition: &'a Partition,
    pub extent: Extent,
    /// Of its record at the first offset that differs, if it has one from there on.
    pub leader_epoch: Option<LeaderEpoch>,
}

pub struct Comparison<'a> {
    pub state: State,
    /// The first that is not the same on all.
    pub offset: Option<Offset>,
    pub copies: Vec<Copy<'a>>,
    /// Whether some copy lacks records that compaction explains.
    pub differs_by_compaction: bool,
    pub problems: Vec<Result<Problem>>,
}

#[derive(Default)]
struct Pair {
    diverges_at: Option<Offset>,
    differs_by_compaction: bool,
    problems: Vec<Result<Problem>>,
}

/// The checksum covers all of a batch's content.
fn is_same_batch(a: &Header, b: &Header) -> bool {
    Header {
        leader_epoch: b.leader_epoch,
        ..*a
    } == *b
}

fn compare_pair(copies: [&Copy; 2], reading: &Reading) -> Result<Pair> {
    let (start, end) = (
        copies[0].extent.start.max(copies[1].extent.start),
        copies[0].extent.end.min(copies[1].extent.end),
    );
    // A copy that starts where the other does is read from its very beginning, where offsets may be missing.
    let from = |copy: &Copy| {
        if copy.extent.start == start && copy.partition.missing_head().is_some() {
            Offset::MIN
        } else {
            start
        }
    };
    let (mut streams, mut pair) = (
        copies.map(|copy| Stream::new(copy.partition, from(copy), reading)),
        Pair::default(),
    );
    let is_compacted = || {
        copies
            .iter()
            .any(|copy| copy.partition.compaction(reading) == Compaction::Compacted)
    };
    while pair.diverges_at.is_none() && start < end {
        if let (Some(a), Some(b)) = (streams[0].whole_batch()?, streams[1].whole_batch()?)
            && is_same_batch(&a, &b)
        {
            streams.iter_mut().for_each(Stream::skip_batch);
            continue;
        }
        let records = [streams[0].record()?, streams[1].record()?];
        let offsets = records.map(|record| record.map_or(Offset::MAX, |(offset, _)| offset));
        let (offset, lacking) = if offsets[0] < offsets[1] {
            (offsets[0], 1)
        } else {
            (offsets[1], 0)
        };
        if offset >= end {
            break;
        } else if offsets[0] == offsets[1] {
            pair.diverges_at = (records[0] != records[1]).then_some(offset);
            streams.iter_mut().for_each(Stream::skip_record);
        } else {
            if !streams[lacking].is_unreadable(offset) {
                let is_excused = !streams[lacking].has_lost(offset) && is_compacted();
                pair.differs_by_compaction |= is_excused;
                pair.diverges_at = (!is_excused).then_some(offset);
            }
            streams[1 - lacking].skip_record();
        }
    }
    for stream in &mut streams {
        stream.finish()?;
        pair.problems.append(&mut stream.problems);
    }
    Ok(pair)
}

fn extent(partition: &Partition, reading: &Reading) -> Result<Extent> {
    let mut extent = partition.extent(reading)?;
    if let Scope::Segment(number) = partition.scope {
        extent.start = extent.start.max(partition.segments[number].base);
        extent.end = partition
            .segments
            .get(number + 1)
            .map_or(extent.end, |next| next.base);
    }
    Ok(extent)
}

pub fn compare<'a>(partitions: &[&'a Partition], reading: &Reading) -> Result<Comparison<'a>> {
    let copy = |partition: &&'a Partition| {
        Ok(Copy {
            partition,
            extent: extent(partition, reading)?,
            leader_epoch: None,
        })
    };
    let mut copies = partitions.iter().map(copy).collect::<Result<Vec<_>>>()?;
    let (mut diverges_at, mut differs_by_compaction, mut problems) =
        (None, false, Vec::<Result<Problem>>::new());
    // A copy that is a plain part of an earlier one can differ from no other in a new way.
    let mut is_covered = vec![false; copies.len()];
    for (first, second) in (0..copies.len())
        .flat_map(|first| (first + 1..copies.len()).map(move |second| (first, second)))
    {
        if is_covered[first] || is_covered[second] {
            continue;
        }
        let (a, b) = (&copies[first], &copies[second]);
        let pair = compare_pair([a, b], reading)?;
        let has_gaps = pair.differs_by_compaction;
        let is_within = a.extent.start <= b.extent.start && b.extent.end <= a.extent.end;
        is_covered[second] =
            is_within && !has_gaps && pair.diverges_at.is_none() && pair.problems.is_empty();
        diverges_at = diverges_at.into_iter().chain(pair.diverges_at).min();
        differs_by_compaction |= has_gaps;
        let known = problems.len();
        for met in pair.problems {
            if !problems[..known]
                .iter()
                .any(|told| told.as_ref().ok() == met.as_ref().ok())
            {
                problems.push(met);
            }
        }
    }
    let ends = || copies.iter().map(|copy| copy.extent.end);
    let behind_at = ends().min().filter(|least| Some(*least) != ends().max());
    let state = match (diverges_at, behind_at) {
        _ if copies.len() < 2 => State::Missing,
        (Some(_), _) => State::Diverged,
        (_, Some(_)) => State::Behind,
        _ => State::Identical,
    };
    let offset = diverges_at.into_iter().chain(behind_at).min();
    for (copy, offset) in copies.iter_mut().filter_map(|copy| Some((copy, offset?))) {
        copy.leader_epoch = lookup(copy.partition, Target::Offset(offset), true, reading)?
            .hit
            .map(|hit| hit.batch.header.leader_epoch);
    }
    Ok(Comparison {
        state,
        offset,
        copies,
        differs_by_compaction,
        problems,
    })
}
