//! The files that only the metadata log has: `quorum-state`, and snapshots.
//!
//! `quorum-state` is one line of JSON. A snapshot is a run of batches whose offsets start at 0:
//!
//! | Batch | Records |
//! |---|---|
//! | control | the header; in a dynamic quorum also the KRaft version and the voters |
//! | data, any number | metadata records |
//! | control | the footer |

use serde::{Deserialize, Serialize};

use super::batch::{Header, attribute};
use super::builder::BatchBuilder;
use super::checkpoint::MalformedText;
use super::control::ControlType;
use super::meta::check_quorum_state;
use super::names::FileKind;
use super::record::Content;
use crate::types::{LeaderEpoch, NodeId, Offset, Position, Timestamp, Uuid};

/// The topic id of `__cluster_metadata`, in every cluster.
pub const METADATA_TOPIC_ID: Uuid = Uuid(1u128.to_be_bytes());
/// The control record with which a new leader starts its epoch.
pub const LEADER_CHANGE: ControlType = ControlType(2);
/// The control record that says whether the quorum is dynamic.
pub const KRAFT_VERSION: ControlType = ControlType(5);

/// Kafka reads batches of up to 8 MiB from a snapshot. Smaller ones lose less to damage.
const SNAPSHOT_BATCH_BYTES: usize = 1 << 20;

/// What a node remembers of the last election.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QuorumState {
    /// `None` while an election is under way.
    pub leader: Option<NodeId>,
    pub epoch: LeaderEpoch,
    /// The voters of a static quorum. A dynamic one keeps them in the log, and has none here.
    pub voters: Vec<NodeId>,
}

/// The file in version 0, which every release reads. Version 1 has the same leader and epoch.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StateFile {
    cluster_id: String,
    leader_id: i32,
    leader_epoch: i32,
    voted_id: i32,
    applied_offset: i64,
    current_voters: Option<Vec<StateFileVoter>>,
    #[serde(rename = "data_version")]
    data_version: i16,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StateFileVoter {
    voter_id: NodeId,
}

const NOBODY: i32 = -1;

impl QuorumState {
    /// Reads a `quorum-state`, or says why Kafka refuses it.
    pub fn parse(text: &str) -> Result<Self, MalformedText> {
        check_quorum_state(text)?;
        let line = text.split(['\n', '\r']).next().unwrap_or_default();
        let file: StateFile = serde_json::from_str(line).map_err(|error| MalformedText {
            position: Position::START,
            cause: error.to_string(),
        })?;
        let leader = if file.leader_id < 0 {
            None
        } else {
            Some(NodeId(file.leader_id))
        };
        let voters = file.current_voters.unwrap_or_default();
        Ok(Self {
            leader,
            epoch: LeaderEpoch(file.leader_epoch),
            voters: voters.iter().map(|voter| voter.voter_id).collect(),
        })
    }

    /// The text of the file, for a node that has not voted in this epoch.
    pub fn encode(&self) -> String {
        let voters = self.voters.iter();
        let file = StateFile {
            leader_id: self.leader.map_or(NOBODY, |leader| leader.0),
            leader_epoch: self.epoch.0,
            voted_id: NOBODY,
            current_voters: Some(voters.map(|id| StateFileVoter { voter_id: *id }).collect()),
            ..StateFile::default()
        };
        serde_json::to_string(&file).expect("numbers and text are valid JSON")
    }
}

/// The name of the snapshot that covers all offsets below `end`.
pub fn snapshot_name(end: Offset, epoch: LeaderEpoch) -> String {
    let suffix = FileKind::KraftSnapshot.suffix();
    format!("{:020}-{:010}{suffix}", end.0, epoch.0)
}

/// Lays records out as a snapshot, in the order in which they are added.
pub struct SnapshotBuilder {
    epoch: LeaderEpoch,
    time: Timestamp,
    next_offset: Offset,
    batch: BatchBuilder,
    batch_is_control: bool,
    bytes: Vec<u8>,
}

impl SnapshotBuilder {
    /// Every batch gets this epoch and this time.
    pub fn new(epoch: LeaderEpoch, time: Timestamp) -> Self {
        Self {
            epoch,
            time,
            next_offset: Offset(0),
            batch: BatchBuilder::default(),
            batch_is_control: false,
            bytes: Vec::new(),
        }
    }

    /// Adds a control record.
    pub fn control(&mut self, kind: ControlType, value: &[u8]) {
        let [high, low] = kind.0.to_be_bytes();
        self.add(Some(&[0, 0, high, low]), value);
    }

    /// Adds a metadata record.
    pub fn record(&mut self, value: &[u8]) {
        self.add(None, value);
    }

    /// The bytes of the file.
    pub fn finish(mut self) -> Vec<u8> {
        self.end_batch();
        self.bytes
    }

    /// Only a control record has a key, and it shares no batch with a metadata record.
    fn add(&mut self, key: Option<&[u8]>, value: &[u8]) {
        let is_control = key.is_some();
        let content = Content {
            key,
            value: Some(value),
            ..Content::default()
        };
        let offset = self.next_offset;
        let has_room = self.batch.has_room(offset, &content, SNAPSHOT_BATCH_BYTES);
        if is_control != self.batch_is_control || !has_room {
            self.end_batch();
        }
        let template = Header {
            leader_epoch: self.epoch,
            attributes: if is_control { attribute::CONTROL } else { 0 },
            ..Header::BLANK
        };
        self.batch.push(&template, offset, self.time, &content);
        self.batch_is_control = is_control;
        self.next_offset = offset + 1;
    }

    fn end_batch(&mut self) {
        let mut batch = Vec::new();
        if self.batch.finish(&mut batch).is_some() {
            self.bytes.extend(batch);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::names::FileName;

    #[test]
    fn a_state_is_written_as_kafka_writes_it() {
        let text = include_str!("../../fixtures/trio/1/__cluster_metadata-0/quorum-state");
        let state = QuorumState::parse(text).unwrap();
        assert_eq!(state.leader, Some(NodeId(3)));
        assert_eq!(state.voters, [1, 2, 3].map(NodeId));
        assert_eq!(state.encode(), text);
        for len in 0..text.len() {
            assert!(QuorumState::parse(&text[..len]).is_err());
        }
    }

    #[test]
    fn the_state_of_a_dynamic_quorum_names_no_voter() {
        let text = include_str!("../../fixtures/kraft/__cluster_metadata-0/quorum-state");
        let state = QuorumState::parse(text).unwrap();
        assert_eq!((state.epoch, state.voters), (LeaderEpoch(1), vec![]));
    }

    #[test]
    fn a_snapshots_name_reads_back() {
        let name = snapshot_name(Offset(188), LeaderEpoch(7));
        assert_eq!(name, "00000000000000000188-0000000007.checkpoint");
        let id = FileName::parse(&name).snapshot_id();
        assert_eq!(id, Some((Offset(188), LeaderEpoch(7))));
    }
}
