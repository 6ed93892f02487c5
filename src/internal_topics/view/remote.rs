//! The records of `__remote_log_metadata` that are about one segment.

use super::fields::Fields;
use crate::format::checkpoint::EpochEntry;
use crate::internal_topics::Message;
use crate::types::{LeaderEpoch, Offset, OffsetRange, Timestamp, Uuid};

/// A step in the life of a segment in tiered storage.
pub struct SegmentEvent {
    pub topic_id: Uuid,
    pub partition: i32,
    pub segment_id: Uuid,
    /// Kafka's number for the state that the segment enters.
    pub state: i8,
    pub time: Timestamp,
    /// Only a segment's first record has it.
    pub content: Option<SegmentContent>,
}

/// What a segment in tiered storage holds.
pub struct SegmentContent {
    pub offsets: OffsetRange,
    pub max_timestamp: Timestamp,
    /// Rising.
    pub epochs: Vec<EpochEntry>,
    pub bytes: u64,
}

impl SegmentEvent {
    /// `None` for a record that is about a whole partition, or belongs in a snapshot file.
    pub fn of(message: &Message) -> Option<Self> {
        let fields = Fields::new(message.kind, &message.data);
        let content = match message.kind.name {
            "RemoteLogSegmentMetadataRecord" => content(fields),
            "RemoteLogSegmentMetadataUpdateRecord" => None,
            _ => return None,
        };
        let segment = fields.inner("remoteLogSegmentId");
        let partition = segment.inner("topicIdPartition");
        Some(Self {
            topic_id: partition.id("id"),
            partition: partition.number("partition"),
            segment_id: segment.id("id"),
            state: fields.number("remoteLogSegmentState"),
            time: Timestamp(fields.number("eventTimestampMs")),
            content,
        })
    }
}

/// `None` if the offsets make no range.
fn content(fields: Fields) -> Option<SegmentContent> {
    let first = Offset(fields.number("startOffset"));
    let last = Offset(fields.number("endOffset"));
    let mut epochs = Vec::new();
    for entry in fields.structs("segmentLeaderEpochs") {
        epochs.push(EpochEntry {
            epoch: LeaderEpoch(entry.number("leaderEpoch")),
            start_offset: Offset(entry.number("offset")),
        });
    }
    epochs.sort_by_key(|entry| entry.epoch);
    Some(SegmentContent {
        offsets: OffsetRange::new(first, last)?,
        max_timestamp: Timestamp(fields.number("maxTimestampMs")),
        epochs,
        bytes: fields.number::<i64>("segmentSizeInBytes") as u64,
    })
}
