//! groups, transactions

use serde::Serialize;

use super::common::{InDir, PathText};
use crate::query::transactions;
use crate::state::coordinators;
use crate::types::{NodeId, Offset, ProducerId, Timestamp, Uuid};

/// Where a group stands in one partition. `topic` and `partition` are those that it reads, and
/// `dir` holds the commit. What needs the partition is null if that is not among the paths.
#[derive(Serialize)]
#[serde(tag = "type", rename = "group_offset")]
pub struct GroupOffset<'a> {
    #[serde(flatten)]
    pub place: InDir<'a>,
    /// The group's name.
    pub group: &'a str,
    /// The offset that it reads next.
    pub offset: Offset,
    /// The offsets from there to the high watermark.
    pub lag: Option<i64>,
    /// When it committed.
    pub commit_timestamp: Timestamp,
    /// The text that it stored with the commit.
    pub metadata: &'a str,
    /// Consumers read only below it.
    pub high_watermark: Option<Offset>,
    /// `checkpoint` or `log_end`.
    pub high_watermark_source: Option<&'static str>,
    /// What is in its way: `before_log_start`, `beyond_log_end`, `open_transaction` or `damage`.
    pub problem: Option<&'static str>,
    /// Whether it can read no further.
    pub stuck: Option<bool>,
    /// Whether it has no coordinator.
    pub stranded: bool,
    /// Whether its lag is only markers and aborted records.
    pub caught_up: Option<bool>,
    /// Its next record, if that does not decode as its neighbours do.
    pub undecodable_offset: Option<Offset>,
    /// Why not, for people.
    pub undecodable_cause: Option<&'a str>,
    /// Where the open transaction or the damage starts.
    pub problem_offset: Option<Offset>,
    /// The producer of that transaction.
    pub producer_id: Option<ProducerId>,
    /// Its name.
    pub transactional_id: Option<&'a str>,
    /// When its coordinator aborts it.
    pub times_out_at: Option<Timestamp>,
    /// The offset that gets the group past its problem.
    pub reset_offset: Option<Offset>,
    /// The command that sets it.
    pub reset_command: Option<String>,
    /// How many offsets the group then never reads.
    pub skipped_offsets: Option<u64>,
    /// The time of the record at the old offset.
    pub skipped_from_timestamp: Option<Timestamp>,
    /// The time of the record at the new one.
    pub skipped_to_timestamp: Option<Timestamp>,
    /// From where on the log was not checked for damage.
    pub unchecked_from_offset: Option<Offset>,
    /// The producer of a newer commit whose transaction is still open.
    pub pending_producer_id: Option<ProducerId>,
    /// From when its retention counts. Null while a member is subscribed to the topic.
    pub idle_since: Option<Timestamp>,
    /// When the coordinator deletes the offset.
    pub expires_at: Option<Timestamp>,
    /// Whether the commit is for a topic that was deleted. Null without the cluster's state.
    pub topic_deleted: Option<bool>,
}

/// A damaged copy of a partition that groups depend on.
#[derive(Serialize)]
#[serde(tag = "type", rename = "damaged_copy")]
pub struct DamagedCopy<'a> {
    #[serde(flatten)]
    pub place: InDir<'a>,
    /// The node that has it.
    pub node_id: Option<NodeId>,
    /// The code of its problem.
    pub code: &'static str,
    /// Whether clients get this copy.
    pub served: bool,
    /// The groups whose coordinator cannot load it.
    pub stranded: Option<&'a [String]>,
    /// The directory of an intact copy.
    pub intact_dir: Option<PathText<'a>>,
    /// The node that has that one.
    pub intact_node_id: Option<NodeId>,
    /// Kafka's commands that make it the leader.
    pub commands: Vec<String>,
}

/// An offset that the coordinator has deleted.
#[derive(Serialize)]
#[serde(tag = "type", rename = "removed_offset")]
pub struct RemovedOffset<'a> {
    #[serde(flatten)]
    pub place: InDir<'a>,
    /// The group's name.
    pub group: &'a str,
    /// Its last offset.
    pub offset: Offset,
    /// When it committed that.
    pub commit_timestamp: Timestamp,
    /// The topic that the commit was for, if the broker noted it.
    pub topic_id: Option<Uuid>,
    /// When it was deleted.
    pub removed_at: Timestamp,
    /// Why.
    pub cause: coordinators::Removal,
}

/// What a group has been doing.
#[derive(Serialize)]
#[serde(tag = "type", rename = "group")]
pub struct Group<'a> {
    /// Its name.
    pub group: &'a str,
    /// How many members the coordinator last wrote down.
    pub members: usize,
    /// Its commits that are still in the log.
    pub commits: u64,
    /// How often it made them.
    pub commits_per_minute: Option<u64>,
    /// The partition of `__consumer_offsets` that holds it.
    pub coordinator_partition: Option<i32>,
}

/// A transaction that has no marker in this partition.
#[derive(Serialize)]
#[serde(tag = "type", rename = "open_transaction")]
pub struct OpenTransaction<'a> {
    #[serde(flatten)]
    pub place: InDir<'a>,
    /// Whose it is.
    pub producer_id: ProducerId,
    /// That producer's epoch.
    pub producer_epoch: i16,
    /// Its coordinator's epoch, as last seen.
    pub coordinator_epoch: Option<i32>,
    /// Where it began.
    pub first_offset: Offset,
    /// The time of the producer's last write.
    pub last_timestamp: Timestamp,
    /// How long ago that was.
    pub age_ms: i64,
    /// Consumers with `read_committed` stop here.
    pub last_stable_offset: Offset,
    /// Other consumers stop here.
    pub high_watermark: Offset,
    /// `checkpoint` or `log_end`.
    pub high_watermark_source: &'static str,
    /// Its name, if its coordinator's log is among the paths.
    pub transactional_id: Option<&'a str>,
    /// Whether a coordinator will end it.
    pub state: transactions::State,
    /// When its coordinator aborts it.
    pub times_out_at: Option<Timestamp>,
    /// `commit` or `abort`, if its coordinator has ended it.
    pub outcome: Option<&'static str>,
    /// What aborts it, if it hangs and is not known to be committed.
    pub abort_command: Option<String>,
}

/// A transaction that was aborted, with `--aborted`.
#[derive(Serialize)]
#[serde(tag = "type", rename = "aborted_transaction")]
pub struct AbortedTransaction<'a> {
    #[serde(flatten)]
    pub place: InDir<'a>,
    /// Whose it was.
    pub producer_id: ProducerId,
    /// Where it began.
    pub first_offset: Offset,
    /// The offset of its marker.
    pub last_offset: Offset,
}
