//! The batches that stand in for lost ones: markers that end transactions, and empty batches, so that
//! consumers pass over the lost offsets and a leader never gives them out again.

use super::gaps::Gap;
use super::markers::NewMarker;
use super::piece::Run;
use super::place::Kept;
use crate::format::batch::{HEADER_BYTES, Header, attribute};
use crate::format::builder::BatchBuilder;
use crate::format::record::Content;
use crate::log::partition::Partition;
use crate::rules::epochs::Epochs;
use crate::types::{LeaderEpoch, Offset, OffsetRange, Timestamp};

pub struct StandIns<'a> {
    pub kept: &'a mut Kept,
    pub partition: &'a Partition,
    pub epochs: &'a Epochs,
}

impl StandIns<'_> {
    /// A stand-in takes the time of the batch before it. A segment with no time in it would count as
    /// being as young as its file, and searches by time would end there.
    fn epoch_and_time(&self, offset: Offset) -> (LeaderEpoch, Timestamp) {
        let before = self
            .kept
            .range(..offset)
            .next_back()
            .map(|(_, run)| run.tail);
        let neighbour = before.or_else(|| self.kept.values().next().map(|run| run.head));
        let epoch = self
            .epochs
            .at(offset)
            .or(neighbour.map(|header| header.leader_epoch))
            .unwrap_or_default();
        (
            epoch,
            before.map_or(Timestamp::NONE, |header| header.max_timestamp),
        )
    }

    fn add(&mut self, header: Header, bytes: Vec<u8>) {
        self.kept.insert(
            header.base_offset,
            Run::made(self.partition.segment_of(header.base_offset), header, bytes),
        );
    }

    pub fn add_marker(&mut self, new: &NewMarker) {
        let ((leader_epoch, time), (key, value)) =
            (self.epoch_and_time(new.offset), new.marker.encode());
        let (producer_id, producer_epoch) = (new.transaction.producer_id, new.producer_epoch);
        let attributes = attribute::TRANSACTIONAL | attribute::CONTROL;
        let (mut builder, mut bytes) = (BatchBuilder::default(), Vec::new());
        let template = Header {
            attributes,
            leader_epoch,
            producer_id,
            producer_epoch,
            ..Header::BLANK
        };
        builder.push(
            &template,
            new.offset,
            time,
            &Content {
                key: Some(&key),
                value: Some(&value),
                headers: &[],
            },
        );
        let header = builder.finish(&mut bytes).expect("the batch has a record");
        self.add(header, bytes);
    }

    /// Fills what the markers have left of each lost range whose end is known. A log with nothing but
    /// legacy messages may be on a broker that knows no empty batches, so its gaps stay.
    pub fn fill(&mut self, lost: &[Gap]) {
        if !self.kept.is_empty()
            && self
                .kept
                .values()
                .all(|run| run.head.is_legacy() && run.tail.is_legacy())
        {
            return;
        }
        let partition = self.partition;
        for mut rest in lost.iter().map(|gap| gap.last.map(|_| gap.offsets())) {
            while let Some(OffsetRange { first, last }) = rest {
                // A batch cannot reach into the next segment.
                let next_segment = partition.segments.get(
                    partition
                        .segments
                        .partition_point(|segment| segment.base <= first),
                );
                let next_marker = self.kept.range(first..).next().map(|(offset, _)| *offset);
                let end = next_segment
                    .map(|next| next.base)
                    .into_iter()
                    .chain(next_marker)
                    .fold(last + 1, Offset::min);
                let (epoch, time) = self.epoch_and_time(first);
                if let Some(mut header) = OffsetRange::until(first, end)
                    .and_then(|offsets| Header::filler(offsets, epoch, time))
                {
                    let mut bytes = vec![0; HEADER_BYTES];
                    header.seal(&mut bytes);
                    self.add(header, bytes);
                }
                rest = OffsetRange::new(end.max(first + 1), last);
            }
        }
    }
}
