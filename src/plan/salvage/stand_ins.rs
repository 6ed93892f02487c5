//! The batches that stand in for lost ones: markers that end transactions, and empty batches, so
//! that consumers pass over the lost offsets and a leader never gives them out again.

use std::collections::BTreeSet;

use super::gaps::{Gap, uncovered};
use super::markers::NewMarker;
use super::run::{Kept, Run};
use crate::format::batch::{HEADER_BYTES, Header, attribute};
use crate::format::builder::BatchBuilder;
use crate::format::record::Content;
use crate::rules::epochs::Epochs;
use crate::types::{LeaderEpoch, Offset, OffsetRange, Timestamp};

/// Makes stand-ins that fit between the batches of one log.
pub struct StandIns<'a> {
    pub kept: &'a Kept,
    pub epochs: &'a Epochs,
    /// The base offsets of all replicas' segments. No batch can reach across one.
    pub bases: &'a BTreeSet<Offset>,
}

impl StandIns<'_> {
    /// The markers, and empty batches for the rest of each loss whose end is known.
    pub fn make(&self, lost: &[Gap], markers: &[NewMarker]) -> Vec<Run> {
        let mut made: Vec<Run> = markers.iter().map(|new| self.marker(new)).collect();
        // A log of nothing but legacy messages may be on a broker that knows no empty batches.
        let is_legacy = |run: &Run| run.head.is_legacy() && run.tail.is_legacy();
        if !self.kept.is_empty() && self.kept.values().all(is_legacy) {
            return made;
        }
        let marked: BTreeSet<Offset> = markers.iter().map(|new| new.offset).collect();
        for gap in lost {
            let Some(last) = gap.last else { continue };
            let inside = marked.range(gap.first..=last);
            let taken = inside.map(|&offset| OffsetRange {
                first: offset,
                last: offset,
            });
            for offsets in uncovered(gap.offsets(), taken) {
                self.fill(offsets, &mut made);
            }
        }
        made
    }

    /// A stand-in takes the time of the batch before it. A segment with no time in it would count
    /// as being as young as its file, and searches by time would end there.
    fn epoch_and_time(&self, offset: Offset) -> (LeaderEpoch, Timestamp) {
        let before = self
            .kept
            .range(..offset)
            .next_back()
            .map(|(_, run)| run.tail);
        let neighbour = before.or_else(|| Some(self.kept.values().next()?.head));
        let by_neighbour = neighbour.map(|header| header.leader_epoch);
        let epoch = self.epochs.at(offset).or(by_neighbour).unwrap_or_default();
        let time = before.map_or(Timestamp::NONE, |header| header.max_timestamp);
        (epoch, time)
    }

    fn marker(&self, new: &NewMarker) -> Run {
        let (leader_epoch, time) = self.epoch_and_time(new.offset);
        let template = Header {
            attributes: attribute::TRANSACTIONAL | attribute::CONTROL,
            leader_epoch,
            producer_id: new.producer_id,
            producer_epoch: new.producer_epoch,
            ..Header::BLANK
        };
        let (key, value) = new.marker.encode();
        let content = Content {
            key: Some(&key),
            value: Some(&value),
            headers: &[],
        };
        let mut builder = BatchBuilder::default();
        builder.push(&template, new.offset, time, &content);
        let mut bytes = Vec::new();
        let header = builder.finish(&mut bytes).expect("the batch has a record");
        Run::made(header, bytes)
    }

    /// Adds an empty batch for each part of these offsets that lies in one segment and one epoch.
    fn fill(&self, offsets: OffsetRange, made: &mut Vec<Run>) {
        let entries = self.epochs.entries();
        let mut first = offsets.first;
        while first <= offsets.last && first < Offset::MAX {
            let next_base = self.bases.range(first + 1..).next().copied();
            let begun = entries.partition_point(|entry| entry.start_offset <= first);
            let next_epoch = entries.get(begun).map(|entry| entry.start_offset);
            let limits = [next_base, next_epoch].into_iter().flatten();
            let end = limits.fold(offsets.last + 1, Offset::min);
            let (epoch, time) = self.epoch_and_time(first);
            if let Some(part) = OffsetRange::until(first, end)
                && let Some(mut header) = Header::filler(part, epoch, time)
            {
                let mut bytes = vec![0; HEADER_BYTES];
                header.seal(&mut bytes);
                made.push(Run::made(header, bytes));
            }
            first = end;
        }
    }
}
