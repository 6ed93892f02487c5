//! The table of codes. A row has a code's name, its usual severity, what `repair` does about it,
//! what it means, and advice. `kdump explain` and `docs/findings.md` are made from it, and each
//! kind of problem is held to its row. Scripts match on the names: add rows, and never rename one.

use super::fix::{Deed, Fix};
use super::outcome::Severity;

struct Row {
    name: &'static str,
    severity: Severity,
    deeds: &'static [Deed],
    meaning: &'static str,
    advice: &'static str,
}

macro_rules! codes {
    ($($code:ident $name:literal $severity:ident [$($deed:ident),*]
        $meaning:literal $advice:literal;)*) => {
        /// The stable name of some kinds of problems that are alike.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $($code),*
        }

        impl Code {
            /// Every code, in the order of the table.
            pub const ALL: &[Self] = &[$(Self::$code),*];
        }

        const ROWS: &[Row] = &[$(Row {
            name: $name,
            severity: Severity::$severity,
            deeds: &[$(Deed::$deed),*],
            meaning: $meaning,
            advice: $advice,
        }),*];
    };
}

impl Code {
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// Its name in text and in JSON.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// The code of this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.name() == name)
    }

    /// The usual one. A problem's circumstances can raise or lower it.
    pub fn severity(self) -> Severity {
        self.row().severity
    }

    /// What is wrong, and what it costs.
    pub fn meaning(self) -> &'static str {
        self.row().meaning
    }

    /// What to do, whatever the circumstances. Where `repair` has a fix, that comes first.
    pub fn remedy(self) -> String {
        let Row { deeds, advice, .. } = self.row();
        if deeds.is_empty() {
            return advice.to_string();
        }
        let words: Vec<_> = deeds.iter().map(|deed| deed.words()).collect();
        let repair = format!(
            "Stop the broker and run `kdump repair`. It {}.",
            words.join(", or ")
        );
        format!("{repair} {advice}").trim_end().into()
    }

    /// Whether its row promises this fix. Advice for the case at hand is always allowed.
    pub(super) fn has_fix(self, fix: &Fix) -> bool {
        fix.deed()
            .is_none_or(|deed| self.row().deeds.contains(&deed))
    }

    /// The advice of its row, for a problem that has none of its own.
    pub(super) fn by_hand(self) -> Fix {
        Fix::ByHand(self.row().advice.into())
    }
}

codes! {
    BatchCrcMismatch "batch-crc-mismatch" Error [RewriteSegment]
    "A batch is corrupt: its bytes do not match its checksum. Consumers fail when they reach it. \
     The broker notices only when it recovers the segment. It then deletes this batch and \
     everything after it."
    "Give it another copy with --from, if there is one. Do not delete the index: the broker would \
     then cut the segment at the damage.";

    BatchBadLength "batch-bad-length" Error [RewriteSegment]
    "The length of a batch is wrong, so it does not lead to the next batch. No checksum covers \
     that field. A broker cannot read past it."
    "Give it another copy with --from, if there is one. Do not delete the index: the broker would \
     then cut the segment at the damage.";

    BatchBadMagic "batch-bad-magic" Error [RewriteSegment]
    "The format byte (magic) of a batch is wrong. No checksum covers that byte. Consumers refuse \
     the batch."
    "Give it another copy with --from, if there is one. Do not delete the index: the broker would \
     then cut the segment at the damage.";

    BatchBadHeader "batch-bad-header" Error [RewriteSegment]
    "A batch matches its checksum, but its header is impossible: an unknown codec, a record count \
     that does not fit its offsets, or a transaction without a producer."
    "The checksum covers these bytes, so the other replicas probably have the same. You can also \
     move stuck consumers to the resume offset.";

    ZeroedBytes "zeroed-bytes" Error [RewriteSegment]
    "There are zero bytes where batches should be, and the log goes on after them. A write was \
     lost, or the file has a hole."
    "Give it another copy with --from, if there is one. Do not delete the index: the broker would \
     then cut the segment at the damage.";

    UnreadableBytes "unreadable-bytes" Error [RewriteSegment]
    "Where a batch should start, there are bytes that are no batch."
    "Give it another copy with --from, if there is one. Do not delete the index: the broker would \
     then cut the segment at the damage.";

    TornTail "torn-tail" Error [RewriteSegment]
    "A segment ends in the middle of a batch. That is normal on the active segment of a running \
     or crashed broker, and only a note: recovery cuts it off. Records are gone if the segment is \
     closed, if the broker stopped cleanly, or if the batch was below the high watermark."
    "Give it another copy with --from, if there is one. Do not delete the index: the broker would \
     then cut the segment at the damage.";

    ZeroTail "zero-tail" Error [RewriteSegment]
    "A segment ends in zero bytes. That is normal on the active segment of a running or crashed \
     broker, and only a note. After a clean stop the broker does not cut them off, and exits when \
     it reads them."
    "Give it another copy with --from, if there is one. Do not delete the index: the broker would \
     then cut the segment at the damage.";

    OffsetOutOfOrder "offset-out-of-order" Error [RewriteSegment]
    "The offsets of a batch do not fit between the batch before it and the batch after it. No \
     checksum covers the base offset. Consumers skip or repeat records, and recovery may empty \
     the whole segment."
    "Give it another copy with --from, if there is one. Do not delete the index: the broker would \
     then cut the segment at the damage.";

    OffsetOutsideSegment "offset-outside-segment" Error [RewriteSegment]
    "A segment holds offsets below the one in its name, or ones that belong to the next segment. \
     It was renamed, copied over, or its base offsets are damaged."
    "If the file was renamed, give it its old name instead.";

    SegmentUnloadable "segment-unloadable" Error [RewriteSegment]
    "The broker fails as it loads a segment, although each batch in it is intact. A producer may \
     have written a plain batch in the middle of its own transaction, or an index may need more \
     room than segment.index.bytes allows."
    "If an index needs more room, raise segment.index.bytes instead.";

    OffsetOverflow "offset-overflow" Error [RewriteSegment]
    "A batch's offset is more than 2,147,483,647 above its segment's base, so no index can name \
     it. Old cleaners wrote such segments, and a broker splits them when it recovers them; a \
     damaged base offset looks the same."
    "Give it another copy with --from, if there is one. Do not delete the index: the broker would \
     then cut the segment at the damage.";

    SegmentTooLarge "segment-too-large" Error [RewriteSegment]
    "A .log is larger than 2,147,483,647 bytes. A broker refuses to open it."
    "The new copy is split into segments that a broker can open.";

    BatchUndecodable "batch-undecodable" Error [RewriteSegment]
    "A batch matches its checksum, but does not decompress or does not parse into the records \
     that it announces."
    "Add --deep to that command. The checksum covers these bytes, so the other replicas probably \
     have the same. You can also move stuck consumers to the resume offset.";

    RecordCrcMismatch "record-crc-mismatch" Error [RewriteSegment]
    "A message of magic 0 or 1 inside an intact compressed wrapper fails its own checksum."
    "Add --deep to that command. The checksum covers these bytes, so the other replicas probably \
     have the same. You can also move stuck consumers to the resume offset.";

    RecordOffsetOrder "record-offset-order" Warning []
    "The offsets of a batch's records do not rise, or leave the batch's range. A faulty client \
     can write this."
    "Find and fix the producer. Consumers may skip or repeat the records of this batch.";

    BatchTimestampMismatch "batch-timestamp-mismatch" Warning []
    "A batch's max timestamp is not the largest of its records' timestamps. Searches by time and \
     retention go by the header."
    "Find and fix the producer. `kdump cat --since` tests each record of the batches that it \
     reads.";

    RecordUndecodable "record-undecodable" Error []
    "A record does not parse as what its decoder or its internal topic calls for."
    "Check that the decoder fits the topic. `kdump dump --json --print-data-log` shows the \
     record's exact bytes.";

    LeaderEpochMismatch "leader-epoch-mismatch" Warning [RewriteSegment, RebuildEpochs]
    "The leader epoch of a batch is lower than the one before it, or differs from \
     leader-epoch-checkpoint. No checksum covers it. Replicas compare epochs to decide where to \
     cut their logs."
    "";

    IndexWrongEntry "index-wrong-entry" Error [RebuildIndexes]
    "An .index entry does not lead to its offset. A broker does not check this. A consumer that \
     seeks there gets a corrupt-record error from an intact log, or skips records."
    "";

    TimeindexWrongEntry "timeindex-wrong-entry" Error [RebuildIndexes]
    "A .timeindex entry is not true of the log. A broker does not check this. Searches by time \
     give wrong offsets, and retention may misjudge the segment's age."
    "";

    TimeindexIncomplete "timeindex-incomplete" Warning [RebuildIndexes]
    "A closed segment's .timeindex is missing, or does not end with the segment's largest \
     timestamp. A broker does not rebuild it. Searches by time may pass the segment by, and \
     retention misjudges its age."
    "";

    TxnindexWrongEntry "txnindex-wrong-entry" Error [RebuildIndexes]
    "A .txnindex entry does not describe an aborted transaction of this segment. read_committed \
     consumers may miss committed records or see aborted ones. An entry of an unknown version \
     stops the broker."
    "";

    TxnindexMissingAbort "txnindex-missing-abort" Error [RebuildIndexes]
    "A transaction was aborted and its records are still in the log, but no .txnindex says so. \
     read_committed consumers get them as if committed, and nothing is logged."
    "";

    IndexBadLength "index-bad-length" Warning [RebuildIndexes]
    "An index's length is not a whole number of entries. A broker ignores the rest."
    "";

    IndexPadded "index-padded" Error [RebuildIndexes]
    "An index still has its preallocated zeros where a broker should have trimmed them. A broker \
     takes them for entries. A padded .timeindex dates a closed segment to 1970, so that \
     retention by time deletes it at once."
    "";

    IndexMissing "index-missing" Warning [RebuildIndexes]
    "A segment with data has no .index. A broker recovers that segment even after a clean stop, \
     and cuts it at the first bad batch, if there is one."
    "If the segment is intact, nothing has to be done: the broker rebuilds the index.";

    IndexOrphaned "index-orphaned" Note [MoveAside]
    "An index has no .log beside it. The broker deletes it."
    "That is not needed. But if the .log was lost, restore it.";

    OffsetHole "offset-hole" Error [RewriteSegment]
    "Offsets are missing between two batches or segments. Consumers skip the gap without a word. \
     Compaction leaves such gaps, so this is an error only if the topic was never compacted. \
     Otherwise it is a note."
    "Give it another copy with --from, and it fills the gap.";

    ProducerSnapshotCorrupt "producer-snapshot-corrupt" Warning [MoveAside]
    "A producer .snapshot is empty, cut short or fails its checksum. The broker deletes it and \
     rebuilds the state from the log."
    "That is not needed, since the broker does the same.";

    CheckpointMalformed "checkpoint-malformed" Error [RebuildCheckpoint, RebuildEpochs]
    "An offset checkpoint or a leader-epoch-checkpoint does not parse. The broker takes the whole \
     log directory offline, even where its log says that it resets the file."
    "Do not empty or delete the file. The broker would then cut logs at their first bad batch, \
     serve deleted records, or record wrong leader epochs.";

    CheckpointBeyondLog "checkpoint-beyond-log" Warning [RewriteSegment, RebuildCheckpoint]
    "The high watermark, the recovery point or a producer snapshot lies beyond the end of the \
     log. Either the newest records are gone, which is an error, or the checkpoint is from a \
     later copy. The broker gives lost offsets out again."
    "Give it another copy with --from, if there is one.";

    LogStartBeyondEnd "log-start-beyond-end" Error [RebuildCheckpoint]
    "log-start-offset-checkpoint lies beyond the end of the log, as after a partial restore. The \
     broker deletes every segment."
    "Do that before the broker starts.";

    CleanerCheckpointConflict "cleaner-checkpoint-conflict" Note [RebuildCheckpoint]
    "Two log directories give a partition different entries in cleaner-offset-checkpoint. Old \
     brokers may use the stale one and stop compacting."
    "";

    PartitionMetadataMissing "partition-metadata-missing" Error [WriteTopicId]
    "A partition with records has no partition.metadata. Under KRaft, Kafka 3.7.1 and later \
     rename its directory to -stray and serve an empty partition, and 3.7.0 exits. Older releases \
     write the file anew."
    "It needs the metadata log, ZooKeeper's data or other partitions of the topic to know the id.";

    PartitionMetadataMalformed "partition-metadata-malformed" Error [WriteTopicId, MoveAside]
    "partition.metadata is empty or does not parse. The broker exits or takes the log directory \
     offline."
    "It needs the metadata log, ZooKeeper's data or other partitions of the topic to know the id. \
     Under KRaft, do not delete the file: the broker would set the partition aside.";

    TopicIdMismatch "topic-id-mismatch" Error [WriteTopicId]
    "The topic id in partition.metadata is not the id of the topic. Under KRaft the broker serves \
     an empty partition: Kafka 3.7 and later rename the directory to -stray, and older releases \
     erase it. Under ZooKeeper it keeps the directory, and does not serve it."
    "If the records are from an earlier topic of that name, use `kdump restore` instead.";

    PartitionNotAssigned "partition-not-assigned" Note []
    "The cluster does not give this partition to this broker. Under KRaft, Kafka 3.7 and later \
     rename the directory to -stray, and older releases erase it. That is a note if the topic was \
     just deleted or moved. It is an error if the cluster never had the topic, as after a copy \
     from another cluster."
    "Nothing, if the records are not wanted. Otherwise move the directory out, and bring it in \
     with `kdump restore`.";

    PartitionMissing "partition-missing" Warning []
    "A partition belongs on this broker, and no log directory that was given holds it. The broker \
     creates it empty. That is an error if it held records and no other replica has them, and a \
     note if nothing shows that it held any."
    "Give verify all of the broker's log directories. If the partition is gone, restore it or let \
     the broker replicate it again.";

    LogDirMissing "log-dir-missing" Warning []
    "The metadata log puts partitions of this broker in a log directory that is not among the \
     paths. A backup may lack a disk. It is an error if --config shows that the broker has no \
     other directory."
    "Give verify all of the broker's log directories. If one is gone, check that its volume is \
     mounted.";

    LogDirOffline "log-dir-offline" Error []
    "The broker is running and holds the lock of its other log directories, but not of this one. \
     It took the directory offline after an I/O error, and does not serve the partitions in it."
    "The broker's log names the file. Repair the cause, and then restart the broker.";

    PermissionDenied "permission-denied" Error [GiveTo]
    "The broker's user may not open a file or directory, as after a copy by root. The broker \
     exits, or takes the log directory offline. That user is the owner of the log directory, \
     unless --user names one."
    "Root can also do that with chown.";

    MetadataLogMissing "metadata-log-missing" Error []
    "The metadata log is gone, or is new beside old data. A node with other controllers fetches \
     it again. The only controller either never starts, or starts an empty cluster. It then sets \
     every partition aside, or erases it before Kafka 3.7."
    "Check that its volume is mounted. Stop the nodes, and run `kdump repair` with the \
     directories of all of them. A controller may start without its metadata log only while a \
     majority of the controllers runs without it and has a leader. Otherwise it can wipe the \
     whole cluster.";

    MetadataReplayFails "metadata-replay-fails" Error []
    "A record in the metadata log is intact, but it is about a broker, an epoch or a topic that \
     the records before it do not have, or it is of an unknown type. The node exits when it gets \
     there."
    "Stop the nodes, and run `kdump repair` with the directories of all of them. A controller may \
     start without its metadata log only while a majority of the controllers runs without it and \
     has a leader. Otherwise it can wipe the whole cluster.";

    MetadataVersionUnsupported "metadata-version-unsupported" Error []
    "The release that will start does not support the cluster's metadata.version, so the node \
     exits. It is a note if only a later upgrade would fail."
    "Start the node with a release that supports this level. Before an upgrade, raise the level \
     with kafka-features.";

    QuorumWithoutVoters "quorum-without-voters" Error []
    "The voters of the quorum do not fit this node. It is a controller and is not listed, or it \
     is only a broker and is listed, or no voter is listed at all. The node exits, or never finds \
     a leader."
    "Set controller.quorum.voters, process.roles and node.id as they were before.";

    ModeMismatch "mode-mismatch" Error []
    "The log directories are from ZooKeeper mode and the node is to run under KRaft, or the other \
     way round. Kafka 4 has no ZooKeeper mode."
    "Start the broker in its old mode, with its old release. Migrate the cluster with Kafka 3.9 \
     before you upgrade.";

    SettingRefused "setting-refused" Error []
    "Kafka refuses a value in server.properties, or a topic's setting in the metadata log. The \
     broker exits. It is a note if only a later release refuses it. A value such as ${env:X} is \
     unknown to kdump, and is not reported."
    "Correct the value. In server.properties a comment needs a line of its own, and a number has \
     no quotes and no unit.";

    RepairUnfinished "repair-unfinished" Error []
    "A repair or a restore was cut off, or stopped short of a step that gives up records. It \
     leaves a directory in the log directory on purpose, so that the broker cannot start on files \
     that are half repaired, or into a loss."
    "Run the same command again, with --accept-loss if it asks for that, or take it back with \
     `kdump repair --undo`.";

    RetentionPassed "retention-passed" Note []
    "Records are older than the topic's retention, or over its size. The broker deletes them soon \
     after it starts. That is normal on a broker, and a surprise in a backup that is restored \
     late."
    "To keep them, raise retention.ms or retention.bytes for the topic before the broker serves \
     them.";

    SwapDeletesSegment "swap-deletes-segment" Error []
    "A segment lies between two .swap files. A broker takes them for one piece of the cleaner's \
     work, and deletes all between them."
    "Do not start the broker. Move the .swap file that does not belong there out of the \
     partition's directory.";

    TransactionHangs "transaction-hangs" Error [RewriteSegment]
    "A transaction is open in a partition's only copy, and its coordinator counts it as finished. \
     A crash cut off its marker. read_committed consumers stop at it for good, and so does the \
     cleaner."
    "It adds the marker that the coordinator had decided on.";

    DuplicatePartition "duplicate-partition" Error []
    "Two log directories of one broker hold the same partition. The broker exits."
    "Compare the two with `kdump diff`, and move the stale one out of the log directories.";

    BadDirectoryName "bad-directory-name" Error [MoveAside]
    "A log directory holds a directory that is not named like a partition, such as lost+found or \
     a backup. The broker exits."
    "For lost+found, point log.dirs at a directory below the mount point.";

    BadFileName "bad-file-name" Error [MoveAside]
    "A partition holds a file with one of Kafka's suffixes and a name that is no offset, such as \
     dump.log or backup.checkpoint. The broker exits. It is a warning if the name starts with a \
     number: the broker then ignores the file."
    "If it is a segment, give it its proper name instead: the base offset in 20 digits.";

    MetaPropertiesMissing "meta-properties-missing" Error [WriteIds]
    "A KRaft log directory has no meta.properties. The broker takes it for unformatted and exits."
    "It does so only if all of them are known. First check that the volume is mounted, and do not \
     format it.";

    MetaPropertiesMalformed "meta-properties-malformed" Error [WriteIds]
    "meta.properties does not parse, lacks an id, or has a reserved directory.id."
    "It does so only if all of them are known. First check that the volume is mounted, and do not \
     format it.";

    MetaPropertiesMismatch "meta-properties-mismatch" Error [WriteIds]
    "The cluster id, the node id or the directory id in meta.properties does not fit the \
     configuration, the other log directories or the metadata log. The broker exits. This is \
     common when a container is made again over a kept volume."
    "It does so only if the file was changed. If the configuration was changed, put the old id \
     back there. Do not edit or delete meta.properties.";

    KraftSnapshotCorrupt "kraft-snapshot-corrupt" Error [MoveAside]
    "A KRaft .checkpoint is damaged, or lacks its header or its footer. The node cannot start \
     from its newest one; an older one is a warning."
    "That works if an older snapshot and the log cover its offsets. Otherwise give it the \
     directories of all nodes.";

    KraftSnapshotMissing "kraft-snapshot-missing" Error []
    "The metadata log starts above offset 0, and no snapshot covers what came before. The node \
     exits."
    "Stop the nodes, and run `kdump repair` with the directories of all of them. A controller may \
     start without its metadata log only while a majority of the controllers runs without it and \
     has a leader. Otherwise it can wipe the whole cluster.";

    QuorumStateMalformed "quorum-state-malformed" Error [MoveAside, WriteQuorumState]
    "quorum-state is empty or does not parse, or the last leader of the quorum has lost it. The \
     node exits."
    "Do not just delete the file: the last leader does not start without it.";

    MetadataLogMisplaced "metadata-log-misplaced" Error []
    "__cluster_metadata-0 lies in a log directory that is not the metadata directory, or in more \
     than one. The node exits."
    "Set metadata.log.dir to the directory with the current copy, and move any other copy out of \
     the log directories.";

    Leftover "leftover" Note []
    "Something that a broker leaves while it works: a -delete, -future or -stray directory, or \
     .deleted, .cleaned or .swap files. It finishes or removes all but -stray directories, which \
     stay until someone deletes them."
    "Nothing has to be done.";

    LossAccepted "loss-accepted" Note []
    "An earlier repair could not bring these offsets back, and wrote an empty batch in their \
     place. Consumers pass over it."
    "Nothing has to be done. If another copy turns up, `kdump repair --from COPY` puts the \
     records back.";

    DiskFull "disk-full" Error []
    "The disk has no room for the files that a start writes. The broker exits, at times with only \
     an InternalError about an unsafe memory access. With a few MiB free it is a warning: the \
     broker may not start."
    "Make the volume larger. Or stop the broker, and run `kdump repair --free SIZE`.";

    TooManyIndexes "too-many-indexes" Warning []
    "The number of index files is near vm.max_map_count of this machine. Each index in use takes \
     one memory map, and beyond the limit the broker exits with \"Map failed\"."
    "Raise vm.max_map_count on the broker's host, with sysctl.";

    LogStartLeftBehind "log-start-left-behind" Error [SetLogStart]
    "A partition was moved to another log directory by hand, without its line in \
     log-start-offset-checkpoint. The broker serves its deleted records again."
    "";

    RemoteObjectMissing "remote-object-missing" Error []
    "An object of a finished segment is not in tiered storage. The records are lost with the \
     .log, or with the manifest of an encrypted segment, unless another copy has them."
    "Restore the object from the bucket's older versions or from a copy of the bucket.";

    RemoteObjectSize "remote-object-size" Error []
    "An object in tiered storage is shorter or longer than its manifest says. The broker's \
     fetches there can fail."
    "Restore the object from the bucket's older versions or from a copy of the bucket.";

    RemoteObjectDamaged "remote-object-damaged" Error []
    "A manifest does not parse or contradicts itself; or, with --deep, a chunk, a batch or an \
     index in tiered storage is corrupt."
    "Restore the object from the bucket's older versions or from a copy of the bucket.";

    RemoteHole "remote-hole" Error []
    "Offsets after the log's start are neither in a finished remote segment nor on the local \
     disk. In a bucket that is given alone it is a warning, since the log may start after the \
     hole."
    "Check that the bucket and the log directory are of the same moment. Then look for the \
     records on another replica.";

    RemoteOrphan "remote-orphan" Warning []
    "Objects of a segment that __remote_log_metadata does not know, or has as deleted. They cost \
     money and are never served."
    "Make sure that the copy of the metadata is whole and current. Then delete the objects.";

    RemotePending "remote-pending" Note []
    "Objects that are not served and are not yet orphans: an upload or a deletion is unfinished, \
     or they are newer than the metadata, before the log's start or on a dead branch."
    "Nothing has to be done.";

    RemoteUploadStalled "remote-upload-stalled" Warning []
    "Closed segments have no copy in tiered storage, so the broker keeps them and its disk fills. \
     It is a note until the broker has run for an hour since they were due."
    "Look for failed copies in the server log of the partition's leader.";

    RemoteUnchecked "remote-unchecked" Note []
    "What this run could not check in tiered storage: the batches without --deep, and the states \
     without __remote_log_metadata."
    "Add --deep, and give the log directories together with the bucket.";

    ReplicaShort "replica-short" Error []
    "A replica that may be elected ends before another one. If it becomes the leader, the others \
     cut their logs to match, and acknowledged records are lost."
    "Do not start the nodes yet. Run `kdump repair` with the directories of all nodes.";

    ReplicaLacksRecords "replica-lacks-records" Error []
    "A replica lacks records inside its log that another replica has. Kafka never fetches them \
     again, and consumers miss them while this replica leads."
    "Stop the nodes, and run `kdump repair` with the directories of all of them.";

    ReplicasDiffer "replicas-differ" Error []
    "Replicas hold different records at the same offsets, and no election explains it. Kafka \
     never compares content, so consumers get what the leader of the moment has."
    "Compare the records with `kdump diff`. Then run `kdump repair` with the directories of all \
     nodes.";

    TailRuledOut "tail-ruled-out" Note []
    "A replica ends with records that a later leader did not have. The replica cuts them when it \
     follows that leader, as Kafka intends."
    "Nothing has to be done. To keep the records, save them with `kdump cat` before the node \
     starts.";

    PartitionWithoutLeader "partition-without-leader" Error []
    "No replica that may be elected is on a node that runs or will start. The partition takes no \
     writes and serves no reads."
    "Start a node that was in sync. If those are gone for good, elect the replica that loses \
     least, with the commands that `kdump verify` prints.";

    LeaderDamaged "leader-damaged" Warning []
    "The running leader of a partition has a damaged copy, and a replica in sync has those \
     records intact."
    "Move the leadership with the commands that `kdump verify` prints. Then repair the damaged \
     node.";

    ErasureUnfinished "erasure-unfinished" Warning []
    "Records were erased from some replicas of a partition, and another replica still holds them."
    "Run the same `kdump erase` on the other nodes.";

    QuorumLosesMetadata "quorum-loses-metadata" Error []
    "Voters whose metadata log is empty or short are a majority. They can elect one of their own, \
     and the other voters then cut their logs to match."
    "Do not start the nodes yet. Run `kdump repair` with the directories of all nodes.";

    QuorumCannotForm "quorum-cannot-form" Error []
    "Fewer than a majority of the voters can start, so no controller is elected and no broker \
     serves."
    "Run `kdump repair` with the directories of all nodes.";
}
