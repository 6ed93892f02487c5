//! The one table of finding codes. `kdump explain` and `docs/findings.md` are made from it.
//! Scripts match on these names: add rows, and never rename one.

use super::Severity;

struct Row {
    name: &'static str,
    severity: Severity,
    meaning: &'static str,
    remedy: &'static str,
}

macro_rules! codes {
    ($($code:ident $name:literal $severity:ident $meaning:literal $remedy:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $($code),*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$code),*];
        }

        const ROWS: &[Row] = &[$(Row { name: $name, severity: Severity::$severity, meaning: $meaning, remedy: $remedy }),*];
    };
}

impl Code {
    pub fn name(self) -> &'static str {
        ROWS[self as usize].name
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.name() == name)
    }

    /// The usual one. A finding's circumstances can raise or lower it.
    pub fn severity(self) -> Severity {
        ROWS[self as usize].severity
    }

    pub fn meaning(self) -> &'static str {
        ROWS[self as usize].meaning
    }

    pub fn remedy(self) -> &'static str {
        ROWS[self as usize].remedy
    }
}

const SALVAGE: &str = "Stop the broker and run `kdump repair`, with --from if another replica is healthy. Do not delete the \
    index: the broker would then cut the segment at the damage.";
const SKIP: &str = "The checksum covers these bytes, so the replicas probably have the same. Move stuck consumers to the \
    resume offset, or let `kdump repair --deep` take the batch out.";
const REBUILD: &str = "Stop the broker and run `kdump repair`. It rebuilds the index from the log.";
const NOTHING: &str = "Nothing to do.";

codes! {
    BatchCrcMismatch "batch-crc-mismatch" Error
    "A batch's bytes no longer match its checksum. Consumers fail when they reach it. A broker notices only when it \
     recovers the segment, and then drops everything from that batch on."
    SALVAGE;

    BatchBadLength "batch-bad-length" Error
    "A batch's length field, which no checksum covers, does not lead to the next batch. A broker cannot read past it."
    SALVAGE;

    BatchBadMagic "batch-bad-magic" Error
    "A batch's format byte, which no checksum covers, is not the one that its content was written with. Consumers refuse the batch."
    SALVAGE;

    BatchBadHeader "batch-bad-header" Error
    "A batch matches its checksum, but its header is impossible: an unknown codec, a record count that does not fit its \
     offsets, or a transaction without a producer."
    SKIP;

    ZeroedBytes "zeroed-bytes" Error
    "Zeros stand where batches should be, with more of the log after them: the mark of a lost write or a hole in the file."
    SALVAGE;

    UnreadableBytes "unreadable-bytes" Error
    "Bytes that are no batch stand where one should start."
    SALVAGE;

    TornTail "torn-tail" Error
    "A segment ends in the middle of a batch. On the active segment of a running or crashed broker that is normal, and a \
     note: recovery cuts it off. On a sealed segment, after a clean stop, or below the high watermark, records are gone."
    SALVAGE;

    ZeroTail "zero-tail" Error
    "A segment ends in zeros. On the active segment of a running or crashed broker that is preallocation or a lost write, \
     and a note. After a clean stop the broker does not cut them off, and exits when it reads them."
    SALVAGE;

    OffsetOutOfOrder "offset-out-of-order" Error
    "A batch's offsets do not lie between those of its neighbours. No checksum covers the base offset. Consumers skip or \
     repeat records, and recovery may empty the whole segment."
    SALVAGE;

    OffsetOutsideSegment "offset-outside-segment" Error
    "A segment holds offsets below the one in its name, or ones that belong to the next segment. It was renamed, copied \
     over, or its base offsets are damaged."
    "If the file was renamed, give it its name back. Otherwise re-replicate the partition, or write a sound copy with `kdump salvage`.";

    SegmentUnloadable "segment-unloadable" Error
"The broker fails as it loads a segment, although each batch in it is intact. A producer may have written a plain batch \
in the middle of its own transaction, or an index may need more room than segment.index.bytes allows."
SALVAGE;

OffsetOverflow "offset-overflow" Error
    "A batch's offset is more than 2,147,483,647 above its segment's base, so no index can name it. Old cleaners wrote \
     such segments, and a broker splits them when it recovers them; a damaged base offset looks the same."
    SALVAGE;

    SegmentTooLarge "segment-too-large" Error
    "A .log is larger than 2,147,483,647 bytes. A broker refuses to open it."
    "Write a copy with `kdump salvage`, which splits the segment.";

    BatchUndecodable "batch-undecodable" Error
    "A batch matches its checksum, but does not decompress or does not parse into the records that it announces."
    SKIP;

    RecordCrcMismatch "record-crc-mismatch" Error
    "A message of magic 0 or 1 inside a sound compressed wrapper fails its own checksum."
    SKIP;

    RecordOffsetOrder "record-offset-order" Warning
    "The offsets of a batch's records do not rise, or leave the batch's range. A faulty client can write this."
    "Find and fix the producer. Consumers may skip or repeat the records of this batch.";

    BatchTimestampMismatch "batch-timestamp-mismatch" Warning
    "A batch's max timestamp is not the largest of its records' timestamps. Searches by time and retention go by the header."
    "Find and fix the producer. `kdump cat --since` tests each record of the batches that it reads.";

    RecordUndecodable "record-undecodable" Error
    "A record does not parse as what its decoder or its internal topic calls for."
    "Check that the decoder fits the topic. `kdump dump --json --print-data-log` shows the record's exact bytes.";

    LeaderEpochMismatch "leader-epoch-mismatch" Warning
    "A batch's leader epoch, which no checksum covers, falls or contradicts leader-epoch-checkpoint. Replicas compare \
     epochs to decide where to truncate."
    "Compare the partition with another replica, with `kdump diff`, and re-replicate it if they differ.";

    IndexWrongEntry "index-wrong-entry" Error
    "An .index entry does not lead to its offset. A broker does not check this. A consumer that seeks there gets a \
     corrupt-record error from a sound log, or skips records."
    REBUILD;

    TimeindexWrongEntry "timeindex-wrong-entry" Error
    "A .timeindex entry is not true of the log. A broker does not check this. Searches by time give wrong offsets, and \
     retention may misjudge the segment's age."
    REBUILD;

    TimeindexIncomplete "timeindex-incomplete" Warning
    "A sealed segment's .timeindex is missing, or does not end with the segment's largest timestamp. A broker does not \
     rebuild it. Searches by time may pass the segment by, and retention misjudges its age."
    REBUILD;

    TxnindexWrongEntry "txnindex-wrong-entry" Error
    "A .txnindex entry does not describe an aborted transaction of this segment. read_committed consumers may miss \
     committed records or see aborted ones. An entry of an unknown version stops the broker."
    REBUILD;

    TxnindexMissingAbort "txnindex-missing-abort" Error
    "A transaction was aborted and its records are still in the log, but no .txnindex says so. read_committed consumers \
     get them as if committed, and nothing is logged."
    REBUILD;

    IndexBadLength "index-bad-length" Warning
    "An index's length is not a whole number of entries. A broker ignores the rest."
    REBUILD;

    IndexPadded "index-padded" Error
    "An index still has its preallocated zeros where a broker should have trimmed them. A broker takes them for entries. \
     A padded .timeindex dates a sealed segment to 1970, so that retention by time deletes it at once."
    REBUILD;

    IndexMissing "index-missing" Warning
    "A segment with data has no .index. A broker recovers that segment even after a clean stop, and cuts it at the first \
     bad batch, if there is one."
    "Nothing, if the segment is sound: the broker rebuilds the index. `kdump rebuild-index --in-place` does it beforehand.";

    IndexOrphaned "index-orphaned" Note
    "An index has no .log beside it. The broker deletes it."
    "Nothing, unless the .log was lost: then restore it.";

    OffsetHole "offset-hole" Error
    "Offsets are missing between two batches or segments. Compaction leaves such gaps, so this is an error only where \
     nothing shows that the topic was ever compacted, and a note otherwise. Consumers skip the gap without a word."
    "Restore the missing segment, or fill the gap from a replica with `kdump salvage --from`.";

    ProducerSnapshotCorrupt "producer-snapshot-corrupt" Warning
    "A producer .snapshot is empty, cut short or fails its checksum. The broker deletes it and rebuilds the state from the log."
    NOTHING;

    CheckpointMalformed "checkpoint-malformed" Error
    "An offset checkpoint or a leader-epoch-checkpoint does not parse. The broker takes the whole log directory offline, \
     even where its log says that it resets the file."
    "Run `kdump repair`, which derives the file from the logs. Do not empty or delete it: the broker would then cut logs at \
        their first bad batch, serve deleted records, or record wrong leader epochs.";

    CheckpointBeyondLog "checkpoint-beyond-log" Warning
    "After a clean stop, the high watermark or the recovery point lies beyond the end of the log. The newest records are \
     gone, or the checkpoint is from a later copy. Their offsets will be given out again."
    "Compare the partition with another replica, with `kdump diff`, and restore what is missing.";

    LogStartBeyondEnd "log-start-beyond-end" Error
    "log-start-offset-checkpoint lies beyond the end of the log, as after a partial restore. The broker deletes every segment."
    "To keep the records, remove the partition's line from log-start-offset-checkpoint and lower the count on line 2.";

    CleanerCheckpointConflict "cleaner-checkpoint-conflict" Note
    "Two log directories give a partition different entries in cleaner-offset-checkpoint. Old brokers may use the stale \
     one and stop compacting."
    "With the broker stopped, remove the line from the directory that does not hold the partition, and lower the count on line 2.";

    PartitionMetadataMissing "partition-metadata-missing" Error
    "A partition with data has no partition.metadata. A KRaft broker renames its directory to -stray and serves an empty partition."
    "Copy partition.metadata from another partition or replica of the same topic.";

    PartitionMetadataMalformed "partition-metadata-malformed" Error
    "partition.metadata is empty or does not parse. The broker exits or takes the log directory offline."
    "Copy partition.metadata from another partition or replica of the same topic. Do not just delete it: a KRaft broker \
     would set the partition aside.";

    TopicIdMismatch "topic-id-mismatch" Error
    "The topic id in partition.metadata is not the one that the metadata log or the topic's other partitions have. The \
     broker renames the directory to -stray and serves an empty partition."
    "If this is the topic's data, write the right id into partition.metadata. If it is from an earlier topic of that name, move it away.";

    PartitionNotAssigned "partition-not-assigned" Note
        "The metadata log does not give this broker the partition, so the broker renames it to -stray. That is a note if its topic \
        was just deleted or moved, and an error if the cluster never had the topic, as after a copy from another cluster."
        "Nothing, if the records are not wanted. Otherwise move the directory out, and bring it in with `kdump restore`.";

    PartitionMissing "partition-missing" Warning
"A partition belongs on this broker, and no log directory that was given holds it. The broker creates it empty. That is an \
error if it held records and no other replica has them, and a note if nothing shows that it held any."
"Give verify all of the broker's log directories. If the partition is gone, restore it or let the broker replicate it again.";

LogDirMissing "log-dir-missing" Warning
"The metadata log puts partitions of this broker in a log directory that is not among the paths. A backup may lack a disk. \
It is an error if --config shows that the broker has no other directory."
"Give verify all of the broker's log directories. If one is gone, check that its volume is mounted.";

LogDirOffline "log-dir-offline" Error
"The broker is running and holds the lock of its other log directories, but not of this one. It took the directory offline \
after an I/O error, and does not serve the partitions in it."
"The broker's log names the file. Repair the cause, and then restart the broker.";

PermissionDenied "permission-denied" Error
"The broker's user may not open a file or directory, as after a copy by root. The broker exits, or takes the log directory \
offline. That user is the owner of the log directory, unless --user names one."
"Give the files to the broker's user with chown, and let that user read and write them.";

MetadataLogMissing "metadata-log-missing" Error
"The metadata log is gone, or is new beside old data. A node with other controllers fetches it again. The only controller \
either never starts, or starts an empty cluster and sets every partition aside."
"Check that its volume is mounted. Restore it from a backup, or bring the partitions into a new cluster with `kdump restore`.";

MetadataReplayFails "metadata-replay-fails" Error
"A record in the metadata log is intact, but it is about a broker, an epoch or a topic that the records before it do not have, \
or it is of an unknown type. The node exits when it gets there."
"If another controller is healthy, move __cluster_metadata-0 away, and the node fetches it again. Otherwise restore a backup.";

MetadataVersionUnsupported "metadata-version-unsupported" Error
"The cluster's metadata.version is newer or older than Kafka 4.4 supports. The node exits. It is a note where the cluster may \
still be on Kafka 3."
"Start the node with a release that supports that version.";

QuorumWithoutVoters "quorum-without-voters" Error
"A controller is not a voter of its own quorum: neither the metadata log nor controller.quorum.voters lists it. It never elects \
a leader."
"Set controller.quorum.voters and node.id in server.properties as they were before.";

ModeMismatch "mode-mismatch" Error
"A ZooKeeper broker wrote the log directories, and the configuration is for KRaft. The topics are known only to ZooKeeper."
"Start the old broker again, and migrate the cluster with Kafka 3.9 before you upgrade.";

SettingRefused "setting-refused" Error
"A value in server.properties, or a topic's setting in the metadata log, is one that Kafka 4.4 refuses. The broker exits. A value \
such as ${env:X} is unknown to kdump, and is not reported."
"Correct the value. In server.properties a comment needs a line of its own, and a number has no quotes and no unit.";

RepairUnfinished "repair-unfinished" Error
        "A repair or a restore was cut off, or stopped short of a step that gives up records. It leaves a directory in the log \
        directory on purpose, so that the broker cannot start on files that are half repaired, or into a loss."
        "Run the same command again, with --accept-loss if it asks for that, or take it back with `kdump repair --undo`.";

    RetentionPassed "retention-passed" Note
"Records are older than the topic's retention, or over its size. The broker deletes them soon after it starts. That is normal \
on a broker, and a surprise in a backup that is restored late."
"To keep them, raise retention.ms or retention.bytes for the topic before the broker serves them.";

SwapDeletesSegment "swap-deletes-segment" Error
"A segment lies between two .swap files. A broker takes them for one piece of the cleaner's work, and deletes all between them."
"Do not start the broker. Move the .swap file that does not belong there out of the partition's directory.";

TransactionHangs "transaction-hangs" Error
"A transaction is open in a partition's only copy, and its coordinator counts it as finished. A crash cut off its marker. \
read_committed consumers stop at it for good, and so does the cleaner."
SALVAGE;

    DuplicatePartition "duplicate-partition" Error
    "Two log directories of one broker hold the same partition. The broker exits."
    "Compare the two with `kdump diff`, and move the stale one out of the log directories.";

    BadDirectoryName "bad-directory-name" Error
    "A log directory holds a directory that is not named like a partition, such as lost+found or a backup. The broker exits."
    "Move it out of the log directory. For lost+found, point log.dirs at a directory below the mount point.";

    BadFileName "bad-file-name" Error
    "A partition holds a file with one of Kafka's suffixes and no offset for a name, such as dump.log. The broker exits. \
     It is a warning where the name starts with a number: the broker then passes the file's content by."
    "Move it out of the partition's directory, or give a segment its proper name: the base offset in 20 digits.";

    MetaPropertiesMissing "meta-properties-missing" Error
    "A KRaft log directory has no meta.properties. The broker takes it for unformatted and exits."
    "Check that the volume is mounted, and do not format it. `kdump repair` writes the file if all of its old ids are known.";

    MetaPropertiesMalformed "meta-properties-malformed" Error
    "meta.properties does not parse, lacks an id, or has a reserved directory.id."
    "Check that the volume is mounted, and do not format it. `kdump repair` writes the file if all of its old ids are known.";

    MetaPropertiesMismatch "meta-properties-mismatch" Error
    "The log directories of one broker disagree about the cluster id or the node id, differ from its configuration, or \
     share a directory.id. The broker exits."
    "Check that the right volumes are mounted. Do not edit the ids by hand: a controller with another id is no longer a voter.";

    KraftSnapshotCorrupt "kraft-snapshot-corrupt" Error
    "A KRaft .checkpoint is damaged, or lacks its header or its footer. The node cannot start from its newest one; an \
     older one is a warning."
    "Move the file away if an older snapshot and the log still cover its offsets. Otherwise copy __cluster_metadata-0 from a healthy node.";

    KraftSnapshotMissing "kraft-snapshot-missing" Error
    "The metadata log starts above offset 0, and no snapshot covers what came before. The node exits."
    "Restore the snapshot, or copy it from another node of the cluster.";

    QuorumStateMalformed "quorum-state-malformed" Error
    "quorum-state is empty or does not parse. The node exits."
    "Move the file away; the node writes a new one. A controller then forgets its last vote, so do this on one at a time.";

    MetadataLogMisplaced "metadata-log-misplaced" Error
    "__cluster_metadata-0 lies in a log directory that is not the metadata directory, or in more than one. The node exits."
    "Set metadata.log.dir to the directory with the current copy, and move any other copy out of the log directories.";

    Leftover "leftover" Note
    "Something that a broker leaves while it works: a -delete, -future or -stray directory, or .deleted, .cleaned or .swap \
     files. It finishes or removes all but -stray directories, which stay until someone deletes them."
    NOTHING;

    LossAccepted "loss-accepted" Note
    "An earlier repair could not bring these offsets back, and wrote an empty batch in their place. Consumers pass over it."
    "Nothing has to be done. If another copy turns up, `kdump repair --from COPY` puts the records back.";

    DiskFull "disk-full" Error
    "The disk has no room for the files that a start writes. The broker exits, at times with only an InternalError about \
     an unsafe memory access. With a few MiB free it is a warning: the broker may not start."
    "Make the volume larger. Or stop the broker, and run `kdump repair --free SIZE`.";

    TooManyIndexes "too-many-indexes" Warning
    "The number of index files is near vm.max_map_count of this machine. Each index in use takes one memory map, and \
     beyond the limit the broker exits with \"Map failed\"."
    "Raise vm.max_map_count on the broker's host, with sysctl.";

    LogStartLeftBehind "log-start-left-behind" Error
    "A partition was moved to another log directory by hand, without its line in log-start-offset-checkpoint. The broker \
     serves its deleted records again."
    "Stop the broker and run `kdump repair`. It carries the line over.";

    RemoteObjectMissing "remote-object-missing" Error
    "An object of a finished segment is not in tiered storage. The records are lost with the .log, or with the manifest \
     of an encrypted segment, unless another copy has them."
    "Restore the object from the bucket's older versions or from a copy of the bucket.";

    RemoteObjectSize "remote-object-size" Error
    "An object in tiered storage is shorter or longer than its manifest says. The broker's fetches there can fail."
    "Restore the object from the bucket's older versions or from a copy of the bucket.";

    RemoteObjectDamaged "remote-object-damaged" Error
    "A manifest does not parse or contradicts itself; or, with --deep, a chunk, a batch or an index in tiered storage is corrupt."
    "Restore the object from the bucket's older versions or from a copy of the bucket.";

    RemoteHole "remote-hole" Error
    "Offsets after the log's start are neither in a finished remote segment nor on the local disk. In a bucket that is \
     given alone it is a warning, since the log may start after the hole."
    "Check that the bucket and the log directory are of the same moment. Then look for the records on another replica.";

    RemoteOrphan "remote-orphan" Warning
    "Objects of a segment that __remote_log_metadata does not know, or has as deleted. They cost money and are never served."
    "Make sure that the copy of the metadata is whole and current. Then delete the objects.";

    RemotePending "remote-pending" Note
    "Objects that are not served and are not yet orphans: an upload or a deletion is unfinished, or they are newer than \
     the metadata, before the log's start or on a dead branch."
    NOTHING;

    RemoteUploadStalled "remote-upload-stalled" Warning
    "Closed segments have no copy in tiered storage, so the broker keeps them and its disk fills. It is a note until the \
     broker has run for an hour since they were due."
    "Look for failed copies in the server log of the partition's leader.";

    RemoteUnchecked "remote-unchecked" Note
    "What this run could not check in tiered storage: the batches without --deep, and the states without __remote_log_metadata."
    "Add --deep, and give the log directories together with the bucket.";

    ReplicaShort "replica-short" Error
    "A replica that may be elected ends before another one. If it becomes the leader, the others \
     cut their logs to match, and acknowledged records are lost."
    "Do not start the nodes yet. Run `kdump repair` with the directories of all nodes.";

    ReplicaLacksRecords "replica-lacks-records" Error
    "A replica lacks records inside its log that another replica has. Kafka never fetches them \
     again, and consumers miss them while this replica leads."
    "Stop the nodes, and run `kdump repair` with the directories of all of them.";

    ReplicasDiffer "replicas-differ" Error
    "Replicas hold different records at the same offsets, and no election explains it. Kafka \
     never compares content, so consumers get what the leader of the moment has."
    "Compare the records with `kdump diff`. Then run `kdump repair` with the directories of all \
     nodes.";

    TailRuledOut "tail-ruled-out" Note
    "A replica ends with records that a later leader did not have. The replica cuts them when it \
     follows that leader, as Kafka intends."
    "Nothing has to be done. To keep the records, save them with `kdump cat` before the node \
     starts.";

    PartitionWithoutLeader "partition-without-leader" Error
    "No replica that may be elected is on a node that runs or will start. The partition takes no \
     writes and serves no reads."
    "Start a node that was in sync. If those are gone for good, elect the replica that loses \
     least, with the commands that `kdump verify` prints.";

    LeaderDamaged "leader-damaged" Warning
    "The running leader of a partition has a damaged copy, and a replica in sync has those \
     records intact."
    "Move the leadership with the commands that `kdump verify` prints. Then repair the damaged \
     node.";

    ErasureUnfinished "erasure-unfinished" Warning
    "Records were erased from some replicas of a partition, and another replica still holds them."
    "Run the same `kdump erase` on the other nodes.";

    QuorumLosesMetadata "quorum-loses-metadata" Error
    "Voters whose metadata log is empty or short are a majority. They can elect one of their own, \
     and the other voters then cut their logs to match."
    "Do not start the nodes yet. Run `kdump repair` with the directories of all nodes.";

    QuorumCannotForm "quorum-cannot-form" Error
    "Fewer than a majority of the voters can start, so no controller is elected and no broker \
     serves."
    "Run `kdump repair` with the directories of all nodes.";
}
