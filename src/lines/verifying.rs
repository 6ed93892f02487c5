//! verify, explain, diff

use serde::Serialize;
use serde_json::{Map, Value};

use super::common::{InDir, InFile, PathText};
use crate::format::meta::Mode;
use crate::problem::{Consequence, Severity};
use crate::query::diff::{self, CopyLine};
use crate::types::{NodeId, Offset, Position, Timestamp, Uuid};

/// A problem. `dump`, `index`, `timeindex`, `verify` and `repair` print these among their lines.
/// The other commands print problems on stderr, as text.
#[derive(Serialize)]
#[serde(tag = "type", rename = "finding")]
pub struct Finding<'a> {
    #[serde(flatten)]
    pub place: InFile<'a>,
    /// One of [the codes](findings.md). `file` is what is at fault, even if it is missing.
    pub code: &'static str,
    /// How bad it is.
    pub severity: Severity,
    /// The first damaged byte.
    pub position: Option<Position>,
    /// The first offset in the damaged bytes, if that is known.
    pub first_offset: Option<Offset>,
    /// The last of them.
    pub last_offset: Option<Offset>,
    /// The next offset that can be read.
    pub resume_offset: Option<Offset>,
    /// The first intact offset that the next start would drop.
    pub lost_first_offset: Option<Offset>,
    /// The last of them.
    pub lost_last_offset: Option<Offset>,
    /// [What the next start does](verify.md). Null outside `verify`, or with no log directory.
    pub consequence: Option<Consequence>,
    /// The groups or transactional ids whose coordinator cannot load because of it.
    pub stranded: &'a [String],
    /// In `verify`, the consumer groups whose committed offsets lie before the end of the damage.
    pub groups_yet_to_cross: &'a [String],
    /// What is wrong, for people.
    pub message: String,
    /// What to do, for people.
    pub remedy: String,
}

/// Which broker a line is about, in `verify` and `stats`.
#[derive(Serialize)]
pub struct WhichBroker<'a> {
    /// Null if no `meta.properties` tells.
    pub node_id: Option<NodeId>,
    /// The id of its cluster.
    pub cluster_id: Option<&'a str>,
    /// The id of each log directory.
    pub directory_ids: Vec<Option<Uuid>>,
    /// Where its cluster keeps its metadata.
    pub mode: Option<Mode>,
    /// The path of each log directory.
    pub log_dirs: Vec<PathText<'a>>,
    /// Whether a process holds its lock.
    pub running: bool,
    /// The id of that process, if it can be seen from here.
    pub lock_holder: Option<u32>,
    /// Whether it has stopped cleanly.
    pub clean_shutdown: bool,
}

/// The verdict of `verify` on one node.
#[derive(Serialize)]
#[serde(tag = "type", rename = "broker")]
pub struct Broker<'a> {
    #[serde(flatten)]
    pub broker: WhichBroker<'a>,
    /// The release that was assumed.
    pub kafka_version: String,
    /// Whether nothing that was checked stops it from starting.
    pub starts: bool,
    /// How many intact offsets the start drops for good.
    pub offsets_lost: u64,
    /// How many it drops, and then fetches from another replica.
    pub offsets_fetched_again: u64,
    /// The partitions for which an unknown setting decides whether they lose records.
    pub partitions_in_doubt: usize,
    /// How much topic data the start reads again.
    pub rescan_bytes: u64,
    /// The same for the metadata log, which every start reads again.
    pub metadata_rescan_bytes: u64,
    /// Whether only some of the node was checked.
    pub partial: bool,
    /// How many offsets go only because they have passed their retention.
    pub offsets_expired: u64,
    /// What was not checked, in sentences.
    pub assumed: Vec<&'static str>,
    /// The command that plans a repair, if kdump can repair something.
    pub repair_command: Option<&'a str>,
}

/// The verdict on a node that a digest or another host has told of.
#[derive(Serialize)]
#[serde(tag = "type", rename = "broker")]
pub struct RelayedBroker<'a> {
    /// The fields of the line above, as the other kdump gave them.
    #[serde(flatten)]
    pub told: Map<String, Value>,
    /// The digest's file, or the host.
    pub source: &'a str,
    /// When the node was checked.
    pub checked_at: Timestamp,
}

/// The verdict of `verify` on a cluster of which at least two nodes were given.
#[derive(Serialize)]
#[serde(tag = "type", rename = "cluster")]
pub struct Cluster<'a> {
    /// Its id.
    pub cluster_id: &'a str,
    /// The nodes that were read.
    pub nodes: &'a [NodeId],
    /// The others that the cluster has.
    pub nodes_not_given: &'a [NodeId],
    /// Null if the voters are unknown.
    pub quorum: Option<Quorum>,
    /// The partitions with two or more copies.
    pub partitions_compared: usize,
    /// Those with a copy that was not read whole.
    pub partitions_not_compared: usize,
    /// Those with a copy that ends early.
    pub partitions_behind: usize,
    /// Those whose copies have different records at one offset.
    pub partitions_differing: usize,
    /// Those with a copy that lacks records inside its log, which another copy has.
    pub partitions_lacking_records: usize,
    /// Those that have no leader, or will have none.
    pub partitions_without_leader: usize,
    /// Those that the worst order of starting cuts.
    pub partitions_at_risk: usize,
    /// How many offsets it cuts.
    pub offsets_at_risk: u64,
    /// How many damaged offsets no copy has.
    pub offsets_lost_on_all_copies: u64,
    /// Start each list of nodes once every partition has a leader. Null if no order is safe.
    pub start_order: Option<Vec<&'a [NodeId]>>,
    /// Kafka's commands that change leaders.
    pub commands: Vec<String>,
    /// What was not checked, in sentences.
    pub assumed: Vec<String>,
}

/// What the next election of the KRaft quorum can come to.
#[derive(Serialize)]
pub struct Quorum {
    /// The nodes that vote.
    pub voters: Vec<NodeId>,
    /// Whether they can elect a leader. Null if that depends on voters that were not given.
    pub forms: Option<bool>,
    /// The voters that can be elected, with the worst first.
    pub winners: Vec<Winner>,
    /// Whether one of them lacks metadata that another has, which is then lost.
    pub loses_metadata: bool,
}

/// A voter that can be elected.
#[derive(Serialize)]
pub struct Winner {
    /// Its id.
    pub node_id: NodeId,
    /// Where its metadata log ends.
    pub log_end_offset: Offset,
}

/// The last line of `verify`.
#[derive(Debug, Default, Serialize)]
#[serde(tag = "type", rename = "summary")]
pub struct VerifySummary {
    /// The findings that are errors.
    pub errors: usize,
    /// Those that are warnings.
    pub warnings: usize,
    /// Those that are notes.
    pub notes: usize,
    /// Those that `--ignore` left out.
    pub ignored: usize,
    /// The partitions that were checked.
    pub partitions: usize,
    /// Their segments.
    pub segments: usize,
    /// Their size.
    pub bytes: u64,
    /// The partitions of the log directories that were not asked for.
    pub skipped_partitions: usize,
    /// The segments that have not changed since the time given.
    pub skipped_segments: usize,
    /// Whether every record was parsed.
    pub deep: bool,
    /// Whether all that was asked for could be read.
    pub complete: bool,
}

/// What `explain` says of a problem's code.
#[derive(Serialize)]
#[serde(tag = "type", rename = "code")]
pub struct Code<'a> {
    /// Its name.
    pub code: &'a str,
    /// The usual one.
    pub severity: Severity,
    /// What is wrong, for people.
    pub meaning: &'a str,
    /// What to do, for people.
    pub remedy: &'a str,
}

/// What `explain` says of one of Kafka's exceptions.
#[derive(Serialize)]
#[serde(tag = "type", rename = "exception")]
pub struct Exception<'a> {
    /// Its class.
    pub name: &'a str,
    /// What is wrong, for people.
    pub meaning: &'a str,
    /// What to run.
    pub command: &'a str,
}

/// The cause that `explain` finds in pasted text.
#[derive(Serialize)]
#[serde(tag = "type", rename = "cause")]
pub struct Cause<'a> {
    /// A kind of message, or the class of an exception.
    pub name: &'a str,
    /// The number of the line that tells it, from 1.
    pub line: u64,
    /// That line.
    pub text: &'a str,
    /// What is wrong, for people.
    pub meaning: &'a str,
    /// What to run. Null if kdump cannot help.
    pub command: Option<String>,
    /// The log directories, as the broker saw them.
    pub log_dirs: Vec<PathText<'a>>,
    /// Whether it is from a start before the last one in the text.
    pub earlier: bool,
}

/// How `diff` finds the copies of one partition.
#[derive(Serialize)]
#[serde(tag = "type", rename = "replicas")]
pub struct Replicas<'a> {
    #[serde(flatten)]
    pub place: InDir<'a>,
    /// How they stand to each other.
    pub state: diff::State,
    /// The first offset that is not the same on all.
    pub offset: Option<Offset>,
    /// False where digests tell only that the first difference is at `offset` or later.
    pub offset_is_exact: bool,
    /// Whether some copy lacks records that compaction explains.
    pub differs_by_compaction: bool,
    /// Each copy.
    pub copies: &'a [CopyLine],
}

/// The last line of `diff`.
#[derive(Serialize)]
#[serde(tag = "type", rename = "summary")]
pub struct DiffSummary {
    /// The partitions that were compared.
    pub partitions: usize,
    /// Those whose copies have different records at one offset.
    pub diverged: usize,
    /// Those with a copy that ends early.
    pub behind: usize,
    /// Those that only one side has.
    pub missing: usize,
    /// Those whose copies agree.
    pub identical: usize,
    /// Those with damaged offsets, which were left out.
    pub damaged: usize,
    /// Those that could not be read.
    pub unreadable: usize,
    /// Those that are assigned to only one of the brokers.
    pub unshared: usize,
}
