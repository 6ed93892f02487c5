//! The table of problems. A row gives a problem its facts, its code, its fix and its message. It is
//! as severe as its code usually is, unless it says otherwise. Its fix is one of those that its
//! code lists, or advice.

use std::path::{Path, PathBuf};

use indicatif::BinaryBytes;
use serde::{Deserialize, Serialize};

use super::cluster::ClusterKind;
use super::codes::Code;
use super::fix::Fix::{self, *};
use super::fix::{OldIds, shell_path, shell_word};
use super::outcome::Severity;
use super::remote::{Cost, Flaw, Pending};
use crate::format::batch::Impossibility;
use crate::format::index::{AbortedTransaction, OffsetEntry, TimeEntry};
use crate::format::meta::Ids;
use crate::rules::release::Release;
use crate::types::{
    LeaderEpoch, NodeId, Offset, OffsetRange, ProducerId, Timestamp, Uuid, any_path,
};
use crate::wire::Malformed;

macro_rules! by_hand {
    ($($words:tt)*) => { ByHand(format!($($words)*)) };
}

macro_rules! kinds {
    ($($kind:ident $({ $($(#[$stored:meta])? $field:ident: $type:ty),* })?
        => $code:ident $(as $severity:ident)?,
        $fix:expr, $message:literal $(, $argument:expr)*;)*) => {
        /// What is wrong, with the facts that its message and its fix need.
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Kind {
            $($kind $({ $($(#[$stored])? $field: $type),* })?,)*
            /// It is found anew from the nodes' facts, and never stored.
            #[serde(skip)]
            Cluster(ClusterKind),
        }

        #[allow(unused_variables, reason = "a message and a fix each use some of the facts")]
        impl Kind {
            /// Its stable code.
            pub fn code(&self) -> Code {
                match self {
                    $(Self::$kind { .. } => Code::$code,)*
                    Self::Cluster(kind) => kind.code(),
                }
            }

            /// Its severity before the circumstances are known.
            pub(super) fn severity(&self) -> Severity {
                match self {
                    // The row's own severity comes first in this list, if it has one.
                    $(Self::$kind { .. } => [$(Severity::$severity,)? Code::$code.severity()][0],)*
                    Self::Cluster(kind) => kind.severity(),
                }
            }

            /// What puts it right.
            pub fn fix(&self) -> Fix {
                match self {
                    $(Self::$kind $({ $($field),* })? => $fix,)*
                    Self::Cluster(kind) => kind.fix(),
                }
            }

            /// What happened, in sentences.
            pub fn message(&self) -> String {
                match self {
                    $(Self::$kind $({ $($field),* })? => format!($message $(, $argument)*),)*
                    Self::Cluster(kind) => kind.message(),
                }
            }
        }
    };
}

fn topic_id(right: &Option<Uuid>) -> Fix {
    match right {
        Some(id) => WriteTopicId(*id),
        None => by_hand!(
            "Give kdump the metadata log, or another node of the cluster, so that it knows the \
             topic's id. Do not delete partition.metadata."
        ),
    }
}

kinds! {
    // The bytes of a segment.
    CrcMismatch { bytes: u64 } => BatchCrcMismatch, RewriteSegment,
        "This batch is corrupt: it does not match its checksum. {bytes} bytes cannot be read.";
    BadLength { stated: i32, room: u64 } => BatchBadLength, RewriteSegment,
        "This batch is corrupt: it states a length of {stated}, and has room for {room}.";
    BadMagic { stated: i8 } => BatchBadMagic, RewriteSegment,
        "This batch is corrupt: its format byte (magic) says {stated}, which does not fit its \
         content.";
    BadHeader { why: Impossibility } => BatchBadHeader, RewriteSegment,
        "This batch matches its checksum, but {why}.";
    Zeros { bytes: u64 } => ZeroedBytes, RewriteSegment,
        "There are zeros where a batch should start. {bytes} bytes cannot be read.";
    Garbage { bytes: u64 } => UnreadableBytes, RewriteSegment, "These {bytes} bytes hold no batch.";
    TornTail { bytes: u64 } => TornTail, RewriteSegment,
        "The last {bytes} bytes of the file are an unfinished batch.";
    ZeroTail { bytes: u64 } => ZeroTail, RewriteSegment, "The file ends in {bytes} bytes of zeros.";
    OffsetsBehind { stated: OffsetRange, previous: Offset } => OffsetOutOfOrder, RewriteSegment,
        "This batch states {stated}, but the log had already reached offset {previous}.";
    OffsetsAhead { stated: OffsetRange, next: Offset } => OffsetOutOfOrder, RewriteSegment,
        "This batch states {stated}, but the next batch starts at offset {next}.";
    OffsetsBelowBase { stated: OffsetRange, base: Offset } => OffsetOutsideSegment, RewriteSegment,
        "This batch states {stated}, but the file is named for the offsets from {base} on.";
    OffsetsOfNextSegment { stated: OffsetRange, next_base: Offset } => OffsetOutsideSegment,
        RewriteSegment,
        "This batch states {stated}, but the next segment starts at offset {next_base}.";
    OffsetsOverflow { stated: OffsetRange, base: Offset } => OffsetOverflow, RewriteSegment,
        "This batch states {stated}. No index can count that far from {base}, the offset in the \
         file's name.";
    SegmentTooLarge { bytes: u64 } => SegmentTooLarge, RewriteSegment,
        "The file has {bytes} bytes, which is more than a broker can open.";

    // Offsets of which no bytes are left.
    OffsetsMissing { offsets: OffsetRange } => OffsetHole, RewriteSegment,
        "No segment holds {offsets}, and compaction does not explain that.";
    OffsetsUnexplained { offsets: OffsetRange } => OffsetHole as Note,
        by_hand!("To find out, give kdump the whole log directory and the metadata log."),
        "No segment holds {offsets}. These files do not tell whether compaction removed the \
         records.";
    OffsetsCompacted => OffsetHole as Note, Nothing,
        "There is a gap between two segments. The topic is or was compacted, which explains it.";
    EndMissing { end: Offset, reached: Offset } => CheckpointBeyondLog as Error, RewriteSegment,
        "The log ends before offset {end}, but it had reached offset {}. Its newest records are \
         gone.", *reached - 1;
    SegmentMissing { offsets: OffsetRange } => CheckpointBeyondLog as Error, RewriteSegment,
        "This file is missing. It was the newest of the log, which has lost {offsets} with it.";
    LossAccepted { offsets: OffsetRange } => LossAccepted, Code::LossAccepted.by_hand(),
        "An earlier repair gave up {offsets}. Consumers pass over the empty batch that stands for \
         them.";
    CheckpointAhead { stated: Offset, end: Offset } => CheckpointBeyondLog, RebuildCheckpoint,
        "The checkpoint has this partition at offset {stated}, but everything else says that its \
         log ends at {end}.";

    // The records inside a batch that matches its checksum.
    BatchUndecodable { cause: Malformed } => BatchUndecodable, RewriteSegment,
        "The records of this batch cannot be read: {cause}.";
    RecordCrcMismatch { offset: Offset } => RecordCrcMismatch, RewriteSegment,
        "The record at offset {offset} does not match its own checksum.";
    RecordsOutOfOrder => RecordOffsetOrder, Code::RecordOffsetOrder.by_hand(),
        "The offsets of this batch's records do not rise within its range. Consumers may skip or \
         repeat them.";
    BatchTimeWrong { stated: Timestamp, largest: Timestamp } => BatchTimestampMismatch,
        Code::BatchTimestampMismatch.by_hand(),
        "This batch states a max timestamp of {stated}, but the largest time of its records is \
         {largest}.";
    RecordUndecodable { offset: Offset, cause: Malformed } => RecordUndecodable,
        Code::RecordUndecodable.by_hand(),
        "The record at offset {offset} does not decode: {cause}.";
    RecordOfAnotherType { offset: Offset, cause: Malformed } => RecordUndecodable as Note,
        by_hand!("Check --key-as and --value-as. With --json, the exact bytes are always shown."),
        "The record at offset {offset} does not decode: {cause}.";

    // Leader epochs.
    EpochFalls { offset: Offset, epoch: LeaderEpoch, previous: LeaderEpoch }
        => LeaderEpochMismatch,
        RewriteSegment,
        "The batch at offset {offset} has leader epoch {epoch}, but the batch before it has \
         {previous}.";
    EpochNotListed { offset: Offset, epoch: LeaderEpoch, listed: LeaderEpoch }
        => LeaderEpochMismatch,
        RewriteSegment,
        "The batch at offset {offset} has leader epoch {epoch}, but leader-epoch-checkpoint has \
         {listed} there.";
    EpochListFalls { epoch: LeaderEpoch } => LeaderEpochMismatch, RebuildEpochs,
        "The entry for epoch {epoch} does not rise above the one before it, which the broker then \
         drops.";

    // The indexes.
    EntryNotAtBatch { entry: OffsetEntry } => IndexWrongEntry, RebuildIndexes,
        "{entry}, but no batch starts there.";
    EntryLiesEarlier { entry: OffsetEntry } => IndexWrongEntry, RebuildIndexes,
        "{entry}, but that offset lies earlier.";
    EntryPastLog { entry: OffsetEntry } => IndexWrongEntry, RebuildIndexes,
        "{entry}, but the log ends before that.";
    EntryMisleads { entry: OffsetEntry } => IndexWrongEntry as Warning, RebuildIndexes,
        "{entry}, but no intact batch for it starts there. kdump scans the segment instead.";
    EntryDoesNotRise => IndexWrongEntry, RebuildIndexes,
        "This entry does not rise above the one before it.";
    TimeNotInLog { entry: TimeEntry } => TimeindexWrongEntry, RebuildIndexes,
        "{entry}, but no batch holds that offset.";
    TimeNotOfBatch { entry: TimeEntry, actual: Timestamp } => TimeindexWrongEntry, RebuildIndexes,
        "{entry}, but the largest time of that batch is {actual}.";
    TimeReachedEarlier { entry: TimeEntry, earlier: Timestamp } => TimeindexWrongEntry as Warning,
        RebuildIndexes,
        "{entry}, but an earlier batch has time {earlier}.";
    TimePastLog { entry: TimeEntry } => TimeindexWrongEntry, RebuildIndexes,
        "{entry}, but the log ends before that.";
    TimeMisleads { entry: TimeEntry } => TimeindexWrongEntry as Warning, RebuildIndexes,
        "{entry}, but that time is not first reached there. kdump scans the segment instead.";
    TimeDoesNotRise => TimeindexWrongEntry, RebuildIndexes,
        "This entry does not rise above the one before it.";
    TimeIndexStopsShort { largest: Timestamp } => TimeindexIncomplete, RebuildIndexes,
        "The index stops short of the segment's largest time, {largest}.";
    TimeIndexMissing => TimeindexIncomplete, RebuildIndexes,
        "The time index is missing, or cannot be read.";
    AbortOfUnknownVersion { version: i16 } => TxnindexWrongEntry, RebuildIndexes,
        "This entry has version {version}, which no broker knows.";
    AbortWithoutMarker { entry: AbortedTransaction } => TxnindexWrongEntry, RebuildIndexes,
        "{entry}, but no abort marker of that producer is there.";
    AbortStartsElsewhere { entry: AbortedTransaction } => TxnindexWrongEntry, RebuildIndexes,
        "{entry}, but the transaction began at another offset.";
    AbortWronglyStable { entry: AbortedTransaction } => TxnindexWrongEntry, RebuildIndexes,
        "{entry}, but its last stable offset is wrong.";
    AbortPastLog { entry: AbortedTransaction } => TxnindexWrongEntry, RebuildIndexes,
        "{entry}, but the log ends before that.";
    AbortDoesNotRise => TxnindexWrongEntry, RebuildIndexes,
        "This entry has an unknown version, or does not rise above the one before it.";
    AbortNotIndexed { producer: ProducerId, offsets: OffsetRange } => TxnindexMissingAbort,
        RebuildIndexes,
        "Producer {producer} aborted {offsets}, and no entry says so.";
    IndexRagged { bytes: u64 } => IndexBadLength, RebuildIndexes,
        "{bytes} bytes follow the last whole entry.";
    IndexPadded { entries: u64 } => IndexPadded, RebuildIndexes,
        "The index ends in {entries} entries of zeros, which a broker takes for real ones.";
    IndexTooLarge { limit_bytes: u64 } => SegmentUnloadable,
        by_hand!("Raise segment.index.bytes for this topic, or log.index.size.max.bytes in \
         server.properties."),
        "An index of this segment needs more than the {limit_bytes} bytes that segment.index.bytes \
         allows.";
    IndexMissing => IndexMissing, RebuildIndexes, "The offset index is missing, or cannot be read.";
    IndexOrphaned => IndexOrphaned, MoveAside(None), "This index has no .log beside it.";

    // A partition's other files.
    ProducerSnapshotCorrupt { cause: Malformed } => ProducerSnapshotCorrupt, MoveAside(None),
        "The producer snapshot is corrupt: {cause}.";
    EpochListMalformed { cause: String } => CheckpointMalformed, RebuildEpochs,
        "The file does not parse: {cause}.";
    TopicIdMalformed { cause: String, right: Option<Uuid> } => PartitionMetadataMalformed,
        topic_id(right),
        "The file does not parse: {cause}.";
    TopicIdMissing { right: Option<Uuid> } => PartitionMetadataMissing, topic_id(right),
        "The partition has records but no topic id.";
    TopicIdWrong { found: Uuid, right: Uuid } => TopicIdMismatch, WriteTopicId(*right),
        "The topic id is {found}, but this topic has the id {right}.";
    OfEarlierTopic { found: Uuid, right: Uuid, #[serde(with = "any_path")] dir: PathBuf }
        => TopicIdMismatch,
        by_hand!("To serve these records as the new topic's, move {} out of the log directory and \
         use `kdump restore`.", shell_path(dir)),
        "This directory is of an earlier topic of this name, with the id {found}. The topic now \
         has the id {right}.";
    TopicIdsDiffer { found: Uuid } => TopicIdMismatch as Warning, topic_id(&None),
        "The topic id is {found}, and other partitions of this topic have another one.";
    TopicIdsDifferUnderZookeeper { found: Uuid } => TopicIdMismatch as Warning,
        by_hand!("Only ZooKeeper knows which id is right. Give kdump its data directory with \
         --zookeeper-data."),
        "The topic id is {found}, and other partitions of this topic have another one.";
    TopicUnknown => PartitionNotAssigned,
        by_hand!("If the metadata log or ZooKeeper's data was lost, restore it before the broker \
         starts. To bring these records into this cluster, move the directory out of the log \
         directory and use `kdump restore`."),
        "The cluster has no such topic or partition.";
    TopicDeleted { topic: String, #[serde(with = "any_path")] dir: PathBuf }
        => PartitionNotAssigned,
        keep(dir),
        "Topic {topic} was deleted.";
    NotAssigned => PartitionNotAssigned,
        by_hand!("To keep serving these records, assign the partition to this broker before it \
         starts."),
        "The partition is not assigned to this broker.";
    EpochAboveLeader { epoch: LeaderEpoch, assigned: LeaderEpoch } => LeaderEpochMismatch,
        by_hand!("If these records come from another topic or cluster, bring them in with `kdump \
         restore`."),
        "The last batch has leader epoch {epoch}, but the partition has only reached {assigned}. \
         Followers skip such batches.";
    NameMakesSegment { base: Offset } => BadFileName as Error, MoveAside(None),
        "A broker reads offset {base} from this name, and makes an empty segment there that hides \
         the real records.";
    BetweenSwaps { offsets: OffsetRange } => SwapDeletesSegment, Code::SwapDeletesSegment.by_hand(),
        "This segment lies between two .swap files, and the broker deletes everything from the \
         first to the last.";
    RetentionPassed => RetentionPassed, Code::RetentionPassed.by_hand(),
        "These records are past the topic's retention. The broker will delete them soon after it \
         starts.";
    TransactionHangs { id: String, producer: ProducerId, first: Offset } => TransactionHangs,
        RewriteSegment,
        "The transaction of {id} (producer {producer}) that began at offset {first} has no marker, \
         and its coordinator will not write one. read_committed consumers stop there for good.";
    Denied { user: u32, group: u32, #[serde(with = "any_path")] dir: PathBuf } => PermissionDenied,
        GiveTo { user: *user, group: *group, dir: dir.clone() },
        "The broker's user, {user}, may not open this as a broker must.";
    NameWithoutOffset => BadFileName, MoveAside(None),
        "A broker cannot read an offset from this name.";
    NameNotLoaded => BadFileName as Warning, MoveAside(None),
        "A broker does not load a segment of this name.";
    WorkInProgress { files: usize, bytes: u64 } => Leftover, Nothing,
        "The broker has unfinished work here: {files} files, {} in all.", BinaryBytes(*bytes);
    LoadFails => SegmentUnloadable, RewriteSegment,
        "The broker fails here as it loads the segment.";

    // The metadata log.
    SnapshotCorrupt { within: Box<Kind> } => KraftSnapshotCorrupt,
        Code::KraftSnapshotMissing.by_hand(),
        "{}", within.message();
    SnapshotEmpty => KraftSnapshotCorrupt, Code::KraftSnapshotMissing.by_hand(),
        "The snapshot is empty.";
    SnapshotWithoutHeader => KraftSnapshotCorrupt, Code::KraftSnapshotMissing.by_hand(),
        "The snapshot has no header.";
    SnapshotWithoutFooter => KraftSnapshotCorrupt, Code::KraftSnapshotMissing.by_hand(),
        "The snapshot ends without a footer.";
    SnapshotMissing { start: Offset } => KraftSnapshotMissing, Code::KraftSnapshotMissing.by_hand(),
        "The metadata log starts at offset {start}, and no intact snapshot reaches that far.";
    QuorumStateMalformed { cause: String } => QuorumStateMalformed, MoveAside(None),
        "The file does not parse: {cause}.";
    QuorumStateMissing => QuorumStateMalformed,
        by_hand!("Run `kdump repair` with the directories of all nodes."),
        "The file is gone, and this node was the last leader of the quorum. It exits when another \
         voter tells it so.";
    MetadataLogMisplaced { #[serde(with = "any_path")] other: PathBuf } => MetadataLogMisplaced,
        Code::MetadataLogMisplaced.by_hand(),
        "The metadata log is here, and it belongs or also lies in {}.", other.display();

    MetadataLogMissing => MetadataLogMissing, Code::MetadataLogMissing.by_hand(),
        "The metadata log is not there.";
    MetadataLogIsNew => MetadataLogMissing, Code::MetadataLogMissing.by_hand(),
        "The metadata log is new and knows no topic.";
    ZookeeperDirectory => ModeMismatch,
        by_hand!("Start these directories with the ZooKeeper broker that wrote them, and migrate \
         the cluster with Kafka 3.9."),
        "A ZooKeeper broker wrote these directories, and the configuration is for KRaft. KRaft \
         does not know their topics.";
    KraftDirectory => ModeMismatch,
        by_hand!("Start the node with its KRaft configuration, which has process.roles. Do not \
         delete meta.properties."),
        "A KRaft node wrote this directory, and the configuration is for ZooKeeper.";
    ZookeeperDropped { release: Release } => ModeMismatch,
        by_hand!("Stay on Kafka 3.9, and migrate the cluster to KRaft before you upgrade."),
        "This broker runs under ZooKeeper, which Kafka {release} no longer supports.";
    VotersNotSet { release: Release } => QuorumWithoutVoters,
        by_hand!("Set controller.quorum.voters in server.properties, as it was before."),
        "The configuration lists no voters, and Kafka {release} has no other way to find them.";
    BrokerAmongVoters { node: NodeId } => QuorumWithoutVoters,
        by_hand!("Take it out of controller.quorum.voters, or add controller to its process.roles \
         if it was one before."),
        "Node {node} is only a broker, but controller.quorum.voters lists it.";
    NoVoters => QuorumWithoutVoters,
        by_hand!("Set controller.quorum.voters in server.properties, as it was before."),
        "The metadata log lists no voters, and nor does the configuration. The controller will \
         never elect a leader.";
    NotAmongVoters { node: NodeId } => QuorumWithoutVoters,
        by_hand!("Correct node.id or controller.quorum.voters."),
        "Node {node} is a controller, but controller.quorum.voters does not list it.";
    ReplayOfUnknownBroker { offset: Offset, broker: NodeId } => MetadataReplayFails,
        Code::MetadataReplayFails.by_hand(),
        "The record at offset {offset} changes broker {broker}, which is not registered.";
    ReplayOfUnknownEpoch { offset: Offset, broker: NodeId, stated: i64, known: i64 }
        => MetadataReplayFails,
        Code::MetadataReplayFails.by_hand(),
        "The record at offset {offset} changes broker {broker} at epoch {stated}, but it is \
         registered with epoch {known}.";
    ReplayOfUnknownTopic { offset: Offset, topic_id: Uuid } => MetadataReplayFails,
        Code::MetadataReplayFails.by_hand(),
        "The record at offset {offset} is about a topic or partition that does not exist, with \
         topic id {topic_id}.";
    ReplayOfUnknownType { offset: Offset, number: i16 } => MetadataReplayFails,
        by_hand!("Start the node with the release that wrote this log."),
        "The record at offset {offset} is of type {number}, in a form that Kafka 4.4 does not \
         know.";
    MetadataVersionRefused { level: i64, release: Release } => MetadataVersionUnsupported,
        Code::MetadataVersionUnsupported.by_hand(),
        "The cluster's metadata.version is at level {level}, which Kafka {release} does not \
         support.";
    TopicSettingRefused { topic: String, key: String, value: String, takes: String }
        => SettingRefused,
        by_hand!("Start the release that accepted it, or a controller alone, and change the \
         setting with kafka-configs."),
        "Topic {topic} has {key}={value}, and Kafka 4.4 takes only {takes}.";

    // server.properties.
    SettingRefused { key: String, value: String, takes: String } => SettingRefused,
        Code::SettingRefused.by_hand(),
        "The configuration has {key}={value}, and Kafka takes only {takes}.";
    FirstKeyHidden => SettingRefused as Warning,
        by_hand!("Save the file without a byte order mark (BOM)."),
        "The file starts with a byte order mark, so Kafka does not see the setting on its first \
         line.";

    // The log directory.
    LogDirEmpty => MetaPropertiesMissing,
        by_hand!("Is the volume mounted? Mount it, and do not format it. Format it only if it is a \
         new disk."),
        "This log directory is empty or does not exist.";
    LogDirMissing { id: Uuid, partitions: u64 } => LogDirMissing, Code::LogDirMissing.by_hand(),
        "{partitions} partitions belong in the log directory with the id {id}, which is not among \
         these.";
    LogDirOffline => LogDirOffline, Code::LogDirOffline.by_hand(),
        "The broker is running, but it has taken this log directory offline. Its partitions are \
         not served from here.";
    DiskFull { free_bytes: u64, #[serde(with = "any_path")] dir: PathBuf } => DiskFull,
        make_room(dir),
        "The disk is full: it has {} free. The broker cannot write the files that a start needs.",
        BinaryBytes(*free_bytes);
    DiskNearlyFull { free_bytes: u64, #[serde(with = "any_path")] dir: PathBuf }
        => DiskFull as Warning,
        make_room(dir),
        "The disk has only {} free. The broker may not start, and will stop once that is used.",
        BinaryBytes(*free_bytes);
    NoFreeInode { #[serde(with = "any_path")] dir: PathBuf } => DiskFull, make_room(dir),
        "The disk has no free inode, so the broker cannot create the files that a start needs.";
    TooManyIndexes { indexes: u64, limit: u64 } => TooManyIndexes,
        by_hand!("Raise the limit on the broker's host, as root, and keep it in /etc/sysctl.conf. \
         Run: sysctl -w vm.max_map_count={}", indexes.saturating_mul(4).next_power_of_two()),
        "The broker has {indexes} index files, and vm.max_map_count on this machine is {limit}. \
         Each index in use takes one map. Beyond the limit the broker exits, and may delete a \
         segment that it is recovering.";
    LogStartLeftBehind { start: Offset, #[serde(with = "any_path")] from: PathBuf }
        => LogStartLeftBehind,
        SetLogStart(*start),
        "The partition was moved here from {}, whose checkpoint starts it at offset {start}. This \
         one does not, so the broker will serve deleted records again.", from.display();
    NameTooNew { release: Release } => BadDirectoryName, MoveAside(None),
        "A later release made this directory. Kafka {release} does not know such a name.";
    PartitionNotMade => PartitionMissing as Note, Nothing,
        "This partition is assigned to the broker and is not here. Nothing shows that it held \
         records.";
    CheckpointMalformed { cause: String } => CheckpointMalformed, RebuildCheckpoint,
        "The file does not parse: {cause}.";
    LogStartBeyondEnd { start: Offset, end: Offset } => LogStartBeyondEnd, RebuildCheckpoint,
        "The checkpoint starts this partition at offset {start}, but its log ends before offset \
         {end}.";
    CleanerCheckpointsDiffer { #[serde(with = "any_path")] other: PathBuf }
        => CleanerCheckpointConflict,
        RebuildCheckpoint,
        "The cleaner checkpoint in {} has another offset for this partition.", other.display();
    PartitionMissing { reached: Offset } => PartitionMissing,
        by_hand!("Put the directory back from a backup. Unless another replica has it, its offsets \
         start again at 0."),
        "The checkpoints have this partition up to offset {reached}, but its directory is not \
         there.";
    DuplicatePartition { #[serde(with = "any_path")] this: PathBuf, #[serde(with = "any_path")]
        other: PathBuf }
        => DuplicatePartition,
        by_hand!("Move the stale copy out of the log directories. To see which one that is, \
         compare them. Run: kdump diff {} {}", shell_path(other), shell_path(this)),
        "The same partition is in {} too.", other.display();
    NotAPartitionName => BadDirectoryName, MoveAside(None),
        "A broker cannot read a topic and a partition from this name.";
    RepairUnfinished => RepairUnfinished,
        by_hand!("Run the same `kdump repair` or `kdump restore` again, with --accept-loss if it \
         asks for that. Or take it back with `kdump repair --undo`. The file in this directory \
         names the undo directory."),
        "A repair is unfinished. This directory keeps the broker from starting until it is done.";
    NestedLogDir => BadDirectoryName,
        by_hand!("If this is the real log directory, point log.dirs at it. Otherwise move it out."),
        "Another log directory lies inside this one.";
    AwaitsDeletion { topic: String, bytes: u64, #[serde(with = "any_path")] dir: PathBuf }
        => Leftover,
        keep(dir),
        "Topic {topic} was deleted, or this partition was moved. The broker will erase these {}.",
        BinaryBytes(*bytes);
    SetAside { bytes: u64 } => Leftover,
        by_hand!("This may be the only copy of its records. Look at them with `kdump cat` before \
         you delete it."),
        "The broker set these {} aside. They stay until someone deletes them.", BinaryBytes(*bytes);
    MovingIn { bytes: u64 } => Leftover, Nothing,
        "These {} are a copy on its way in from another log directory.", BinaryBytes(*bytes);
    MetaMissing { old: OldIds } => MetaPropertiesMissing, old.fix(),
        "The log directory has no meta.properties.";
    MetaMalformed { cause: String, old: OldIds } => MetaPropertiesMalformed, old.fix(),
        "The file does not parse: {cause}.";
    DirectoryIdReserved { id: Uuid, old: OldIds } => MetaPropertiesMalformed, old.fix(),
        "The directory.id {id} is one that Kafka keeps for itself.";
    NodeIdNotConfigured { stored: NodeId, configured: NodeId, name: String, old: Option<Ids> }
        => MetaPropertiesMismatch,
        old.clone().map_or_else(|| put_node_id_back(*stored, name), WriteIds),
        "The file says node {stored}, but the configuration has {name}={configured}. {}",
        match old {
            Some(_) => "The metadata log shows that the file was changed.",
            None => "Nothing shows that the file was changed.",
        };
    NodeIdChanged { stored: NodeId, old: Ids, is_configured: bool } => MetaPropertiesMismatch,
        if *is_configured { by_hand!("Set node.id={} in server.properties, and verify again.",
        old.node) } else { WriteIds(old.clone()) },
        "The file says node {stored}, but the metadata log knows this directory as that of node \
         {}.", old.node;
    NoLongerVoter { old: Ids, is_alone: bool } => MetaPropertiesMismatch,
        if *is_alone { WriteIds(old.clone()) } else { by_hand!("If its disk was replaced, remove \
         the old voter and add this one, with kafka-metadata-quorum.") },
        "The quorum knows node {} by directory.id={}, which this file does not have. So the node \
         is no longer a voter.", old.node, old.directory;
    ClusterIdUnexpected {
        stored: String,
        expected: String,
        variable: Option<String>,
        #[serde(with = "any_path")] dir: PathBuf
    } => MetaPropertiesMismatch,
        by_hand!("If this is the right volume, set {} back to {}. Do not delete or edit \
         meta.properties. {}", variable.as_deref().unwrap_or("the cluster id"), shell_word(stored),
         into_new_cluster(dir)),
        "This directory belongs to cluster {stored}, and the node is now meant for cluster \
         {expected}.";
    ZookeeperOfOtherCluster { stored: String, expected: String, #[serde(with = "any_path")] dir:
        PathBuf }
        => MetaPropertiesMismatch,
        by_hand!("Check zookeeper.connect, and that ZooKeeper's own volume is mounted. Do not \
         delete meta.properties: the broker would start, and serve none of these records. {}",
        into_new_cluster(dir)),
        "This directory belongs to cluster {stored}, and ZooKeeper has cluster {expected}. \
         ZooKeeper has lost its data, or is another one.";
    NodeIdsDiffer { #[serde(with = "any_path")] other: PathBuf } => MetaPropertiesMismatch,
        check_volumes(),
        "The node id differs from that of {}.", other.display();
    ClusterIdsDiffer { #[serde(with = "any_path")] other: PathBuf } => MetaPropertiesMismatch,
        check_volumes(),
        "The cluster.id differs from that of {}.", other.display();
    DirectoryIdRepeated { #[serde(with = "any_path")] other: PathBuf } => MetaPropertiesMismatch,
        check_volumes(),
        "The directory.id is the same as that of {}.", other.display();

    // Tiered storage.
    RemoteMissing { objects: usize, offsets: OffsetRange, cost: Cost } => RemoteObjectMissing,
        Code::RemoteObjectMissing.by_hand(),
        "{} missing from tiered storage, so the broker cannot serve {offsets} from there.{cost}",
        match objects { 1 => "This object is", 2 => "This object and one more of its segment are", _
        => "All three objects of this segment are" };
    RemoteWrongSize { bytes: u64, stated: u64, offsets: OffsetRange, cost: Cost }
        => RemoteObjectSize,
        Code::RemoteObjectMissing.by_hand(),
        "The object has {bytes} bytes and should have {stated}, so fetches of {offsets} can \
         fail.{cost}";
    RemoteDamaged { flaw: Flaw, cost: Cost } => RemoteObjectDamaged,
        Code::RemoteObjectMissing.by_hand(),
        "{flaw}{cost}";
    RemoteCorrupt { within: Box<Kind>, cost: Cost } => RemoteObjectDamaged,
        Code::RemoteObjectMissing.by_hand(),
        "{}{cost}", within.message();
    RemoteHole { offsets: OffsetRange } => RemoteHole,
        by_hand!("Check that this is the whole bucket, and of the same moment as the log \
         directory. Then look for the records on another replica."),
        "Neither a finished copy in tiered storage nor a local segment has {offsets}.";
    RemoteOrphan { bytes: u64 } => RemoteOrphan, Code::RemoteOrphan.by_hand(),
        "The metadata does not know this segment, or has it as deleted. Its {} cost money and are \
         never served.", BinaryBytes(*bytes);
    RemotePending { bytes: u64, why: Pending } => RemotePending, Nothing,
        "This segment of {} is not served. {why}", BinaryBytes(*bytes);
    RemoteBacklog { segments: usize, bytes: u64 } => RemoteUploadStalled,
        by_hand!("Unless remote.log.copy.disable is set on purpose, look for failed copies in the \
         leader's server log."),
        "Closed segments wait for their upload: {segments}, with {}. The broker keeps them until \
         then, so the local disk fills.", BinaryBytes(*bytes);
    RemoteStatesUnknown { partitions: usize } => RemoteUnchecked,
        by_hand!("Also give the log directories that hold __remote_log_metadata."),
        "No readable __remote_log_metadata tells which segments count, for {partitions} of the \
         partitions. Orphans cannot be found there, and a segment with a manifest is taken for \
         finished.";
    RemoteBatchesUnread { segments: usize } => RemoteUnchecked,
        by_hand!("Add --deep to download and check every batch."),
        "In tiered storage only names, sizes and manifests were checked. Segments whose batches \
         were not read: {segments}.";
}

fn make_room(dir: &Path) -> Fix {
    by_hand!(
        "Make the volume larger. Or stop the broker, and let kdump plan which old segments can go. \
         Run: kdump repair {} --free 1GiB",
        shell_path(dir)
    )
}

fn put_node_id_back(stored: NodeId, name: &str) -> Fix {
    by_hand!(
        "If this is the right volume, set {name} back to {stored}. Do not edit meta.properties: \
         the partitions belong to node {stored}. If this is the only node of a KRaft cluster and \
         must have the new id, `kdump repair --config FILE --voters NEW_ID` changes it."
    )
}

fn into_new_cluster(dir: &Path) -> String {
    format!(
        "To bring the records into the new cluster, start the broker once on a new, empty log \
         directory, and stop it. Then `kdump restore {} --into NEW_DIRECTORY` says what to do.",
        shell_path(dir)
    )
}

/// The directory goes beside the log directory, because a directory of another name inside it would
/// stop the broker.
fn keep(dir: &Path) -> Fix {
    let beside = dir
        .parent()
        .filter(|log_dir| !log_dir.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
        .join("..");
    by_hand!(
        "To keep the records, move them out now. `kdump restore` can then bring them back. Run: mv \
         {} {}",
        shell_path(dir),
        shell_path(&beside)
    )
}

impl Kind {
    /// Whether a reader of the log fails when it gets there.
    pub fn is_unreadable_log(&self) -> bool {
        use Code::*;
        let of_bytes = [
            BatchCrcMismatch,
            BatchBadLength,
            BatchBadMagic,
            BatchBadHeader,
            ZeroedBytes,
            UnreadableBytes,
        ];
        of_bytes.contains(&self.code())
            || [BatchUndecodable, RecordUndecodable].contains(&self.code())
    }
}

fn check_volumes() -> Fix {
    by_hand!(
        "Check that the right volumes are mounted, and that server.properties is this node's. Do \
         not edit the ids."
    )
}
