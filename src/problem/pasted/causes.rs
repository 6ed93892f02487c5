//! The messages in a broker's log that tell why it failed. Most are a plain `RuntimeException` or
//! `IOException`, so they are known by their words. `fixtures/pasted` has real logs with most of
//! them.

/// How much a message tells. Of several, the highest explains the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// A healthy start has it too, so it counts only if the broker never finished starting.
    Waiting,
    /// It follows from something else, which the log may not show.
    Symptom,
    /// Only the class of an exception is known.
    Class,
    /// The broker goes on, with records lost or out of reach.
    Damage,
    /// It stops the broker, or takes a log directory offline.
    Fatal,
}

/// A kind of trouble that a broker reports.
#[derive(Debug)]
pub struct Cause {
    /// Scripts may match on it: never rename one.
    pub name: &'static str,
    pub weight: Weight,
    /// A line is of this kind if it has one of these. `*` stands for any text.
    pub signs: &'static [&'static str],
    /// If not empty, one of the lines just before must have this.
    pub after: &'static str,
    /// What happened, and what it costs.
    pub meaning: &'static str,
    /// What the command is for.
    pub advice: &'static str,
    /// `LOG_DIR` stands for the log directories. It is empty if kdump cannot help.
    pub command: &'static str,
}

const VERIFY: &str = "kdump verify LOG_DIR";
const WITH_CONFIG: &str = "kdump verify LOG_DIR --config server.properties";
const REPAIR: &str = "kdump repair LOG_DIR";
const PLAN: &str = "This prints a plan to fix it, and changes nothing:";

/// What most rows have.
const FATAL: Cause = Cause {
    name: "",
    weight: Weight::Fatal,
    signs: &[],
    after: "",
    meaning: "",
    advice: PLAN,
    command: REPAIR,
};

/// Of two rows of one weight that fit a line, the first counts.
pub const CAUSES: &[Cause] = &[
    Cause {
        name: "disk-full",
        signs: &[
            "No space left on device",
            "Disk quota exceeded",
            "not enough space on the disk",
        ],
        meaning: "The disk is full, or has no inodes left. A broker must write in order to start, \
                  so retention cannot make room. Do not delete files by hand.",
        advice: "Grow the disk if you can. If not, this prints a plan to make room, and changes \
                 nothing:",
        command: "kdump repair LOG_DIR --free 1GiB",
        ..FATAL
    },
    Cause {
        name: "mapped-file-fault",
        signs: &["a fault occurred in*unsafe memory access"],
        meaning: "The broker could not write to an index that it had mapped into memory. Nearly \
                  always the disk is full.",
        advice: "Check with `df`. If it is full, this prints a plan to make room:",
        command: "kdump repair LOG_DIR --free 1GiB",
        ..FATAL
    },
    Cause {
        name: "too-many-maps",
        signs: &["Map failed", "MappedByteBuffer*Index.mmap()*is null"],
        meaning: "The broker could not map another index into memory. It maps two for each \
                  segment, and Linux allows only vm.max_map_count maps in all.",
        advice: "Raise the limit on the host, as in `sysctl -w vm.max_map_count=1048576`, and \
                 check `ulimit -v`. Before the next start, check the files:",
        command: VERIFY,
        ..FATAL
    },
    Cause {
        name: "too-many-open-files",
        signs: &["Too many open files"],
        meaning: "The broker may not open more files. It needs one for each segment and each \
                  connection.",
        advice: "Raise its `ulimit -n`, or LimitNOFILE under systemd. This shows which partitions \
                 have the segments:",
        command: "kdump stats LOG_DIR",
        ..FATAL
    },
    Cause {
        name: "read-only-disk",
        signs: &["Read-only file system"],
        meaning: "The disk is mounted read-only. Linux does that by itself after a disk error.",
        advice: "Look at `dmesg` and at the mount. Before the next start, check the files:",
        command: VERIFY,
        ..FATAL
    },
    Cause {
        name: "disk-error",
        signs: &[
            "Input/output error",
            "Stale file handle",
            "Structure needs cleaning",
        ],
        meaning: "The disk or its file system failed a read or a write.",
        advice: "Look at `dmesg`, and copy the files to a good disk first. This shows what can \
                 still be read:",
        command: VERIFY,
        ..FATAL
    },
    Cause {
        name: "permission-denied",
        signs: &[
            "AccessDeniedException",
            "Exception*Permission denied",
            "is not writable",
        ],
        meaning: "The broker's user may not open a file. Often root made or copied it, or a new \
                  image runs as another user.",
        advice: "This lists the files. In place of kafka, give the broker's user or its number:",
        command: "kdump verify LOG_DIR --user kafka",
        ..FATAL
    },
    Cause {
        name: "locked",
        signs: &[
            "Failed to acquire lock on file .lock",
            "Failed to acquire a lock on file .lock",
        ],
        meaning: "Another process holds the lock on the log directory: an older broker, or another \
                  container on the same volume. Stop that one. Do not delete .lock, because two \
                  brokers on one directory corrupt it.",
        advice: "This names the process that holds the lock, if it runs on this host:",
        command: VERIFY,
        ..FATAL
    },
    Cause {
        name: "cluster-id",
        signs: &[
            "Invalid cluster.id in",
            "doesn't match stored clusterId",
            "BrokerMetadata is not consistent across log.dirs",
            "INCONSISTENT_CLUSTER_ID",
        ],
        meaning: "The cluster id in meta.properties is not the one that the broker expects. Often \
                  the volume was kept while the cluster id, the controllers or ZooKeeper were made \
                  anew. Do not delete meta.properties: the records would not be served.",
        advice: "This says which side changed, and how to keep the records:",
        command: WITH_CONFIG,
        ..FATAL
    },
    Cause {
        name: "node-id",
        signs: &[
            "doesn't match previous node id",
            "doesn't match stored node.id",
            "doesn't match stored broker.id",
        ],
        meaning: "The node id in meta.properties is not the configured one. Set the configured id \
                  back to the stored one. Do not edit meta.properties, because the cluster knows \
                  these replicas by that id.",
        advice: "This says which id the cluster knows:",
        command: WITH_CONFIG,
        ..FATAL
    },
    Cause {
        name: "meta-properties",
        signs: &[
            "No readable meta.properties files found",
            "No `meta.properties` found in",
            "Duplicate directory ID",
            "Unable to read `meta.properties`",
            "Failed to load*meta.properties",
        ],
        meaning: "A log directory has no meta.properties that the broker can use. If the directory \
                  is new, format it. If it held records, check that the right volume is mounted, \
                  and do not format it with a new cluster id.",
        advice: "This says what is there:",
        command: WITH_CONFIG,
        ..FATAL
    },
    Cause {
        name: "repair-unfinished",
        signs: &["Found directory*kdump.repair.unfinished"],
        meaning: "A run of kdump that changes this disk was cut off. It left this directory to \
                  keep the broker from starting on half of its work. Do not delete it.",
        advice: "This says how to finish the run, or take it back:",
        command: VERIFY,
        ..FATAL
    },
    Cause {
        name: "foreign-directory",
        signs: &["is not in the form of topic-partition"],
        meaning: "The log directory holds a directory that is no partition, such as lost+found or \
                  a backup. Kafka allows none. No record is lost.",
        ..FATAL
    },
    Cause {
        name: "foreign-file",
        signs: &[".offsetFromFile"],
        after: "NumberFormatException",
        meaning: "A partition's directory holds a file that ends like one of Kafka's, and is not \
                  named after an offset. No record is lost.",
        ..FATAL
    },
    Cause {
        name: "duplicate-partition",
        signs: &["Duplicate log directories for"],
        meaning: "Two log directories hold the same partition, usually after a move between disks \
                  was cut off. Deleting the wrong copy loses records.",
        advice: "This says which copy to keep:",
        command: WITH_CONFIG,
        ..FATAL
    },
    Cause {
        name: "checkpoint",
        signs: &[
            "Malformed line in checkpoint file",
            "entries in checkpoint file*but found only",
            "Unrecognized version of the checkpoint file",
        ],
        meaning: "A checkpoint file is corrupt, usually after a power cut. Do not just delete it: \
                  the broker may then cut a log, or serve deleted records again.",
        ..FATAL
    },
    Cause {
        name: "topic-id-file",
        signs: &[
            "Malformed line in partition metadata file",
            "PartitionMetadataReadBuffer.read",
        ],
        meaning: "A partition.metadata file is empty or corrupt. Do not delete it: a KRaft broker \
                  may then set the whole partition aside.",
        ..FATAL
    },
    Cause {
        name: "topic-id",
        weight: Weight::Damage,
        signs: &[
            "does not match the topic ID for partition",
            "but log already contained topic ID",
            "INCONSISTENT_TOPIC_ID",
        ],
        meaning: "The topic id in a partition.metadata file is not the one that the cluster has. \
                  The topic was created again, or the cluster lost its metadata. The old records \
                  are not served, and some releases erase them: stop the broker to keep them.",
        advice: "This lists the partitions, and how to keep their records. Under ZooKeeper, add \
                 --zookeeper-data DIR:",
        command: VERIFY,
        ..FATAL
    },
    Cause {
        name: "stray-partition",
        weight: Weight::Damage,
        signs: &["Found stray log dir", "marked stray and renamed"],
        meaning: "The cluster's metadata does not assign a partition on this disk to this broker. \
                  That is normal if it was deleted or moved while the broker was down. If not, \
                  stop the broker now: Kafka 3.6 and older erase such a partition after a minute. \
                  Newer releases rename it to end in -stray.",
        advice: "This lists the partitions, and how to bring them back:",
        command: VERIFY,
        ..FATAL
    },
    Cause {
        name: "quorum-state",
        signs: &["Error while reading the Quorum status"],
        meaning: "The file quorum-state in the metadata log's directory is empty or corrupt.",
        advice: "This prints a plan to fix it. In a cluster, give the other nodes' directories \
                 too:",
        ..FATAL
    },
    Cause {
        name: "metadata-version",
        signs: &["No MetadataVersion with", "Unsupported metadata version"],
        meaning: "This Kafka release does not support the cluster's metadata.version. Start the \
                  release that ran before. The files are not damaged.",
        advice: "This shows the version that the cluster has:",
        command: "kdump metadata LOG_DIR",
        ..FATAL
    },
    Cause {
        name: "metadata-log",
        signs: &["CorruptRecordException"],
        after: "Got exception while starting SharedServer",
        meaning: "The metadata log or one of its snapshots is corrupt. Do not delete it: a node \
                  without it can make the whole cluster forget its topics.",
        advice: "This prints a plan to fix it. In a cluster, give the other nodes' directories \
                 too:",
        ..FATAL
    },
    Cause {
        name: "metadata-record",
        signs: &["Exception"],
        after: "Error loading metadata log record",
        meaning: "A record in the metadata log does not fit those before it. Do not delete the \
                  log: a node without it can make the whole cluster forget its topics.",
        advice: "This finds the record. In a cluster, give the other nodes' directories too:",
        command: VERIFY,
        ..FATAL
    },
    Cause {
        name: "topic-setting",
        signs: &["ConfigException"],
        after: "Error starting LogManager",
        meaning: "A topic has a setting that this Kafka release refuses. Start the release that \
                  ran before, and change the setting there.",
        advice: "This names the topic:",
        command: VERIFY,
        ..FATAL
    },
    Cause {
        name: "segment-unreadable",
        signs: &["smaller than minimum record overhead"],
        meaning: "A segment has zeros or noise where a batch should start, usually after a power \
                  cut or a full disk. Do not delete the segment or its indexes.",
        ..FATAL
    },
    Cause {
        name: "segment-cut",
        weight: Weight::Damage,
        signs: &[
            "Found invalid messages in log segment",
            "Corruption found in segment",
            "Found invalid offset during recovery",
        ],
        meaning: "The broker met a bad batch at its start, and cut the log there. At the very end \
                  of a log that is normal after a crash. Further back, it deletes all later \
                  records of this replica.",
        advice: "This says what is missing. In a cluster, give the other nodes' directories too:",
        command: VERIFY,
        ..FATAL
    },
    Cause {
        name: "batch-corrupt",
        weight: Weight::Damage,
        signs: &[
            "Record is corrupt (stored crc",
            "is invalid, cause: Record is corrupt",
        ],
        meaning: "A batch does not match its checksum. Consumers and followers stop there. Do not \
                  delete the segment's index: the broker would then cut the log at this batch.",
        advice: "This finds the batch, and the offset at which a consumer can go on:",
        command: VERIFY,
        ..FATAL
    },
    Cause {
        name: "index-corrupt",
        weight: Weight::Symptom,
        signs: &[
            "Found a corrupted index file",
            "Corrupt index found",
            "Corrupt time index found",
        ],
        meaning: "An index is damaged, which is normal after a crash. The broker builds it again, \
                  and cuts the segment if it meets a bad batch there.",
        advice: "This says whether any record is at risk:",
        command: VERIFY,
        ..FATAL
    },
    Cause {
        name: "log-dir-offline",
        weight: Weight::Symptom,
        signs: &[
            "Shutdown broker because all log dirs in",
            "Shutdown broker because none of the specified log dirs",
            "Stopping serving logs in dir",
            "Error starting LogManager",
            "during logs loading",
        ],
        meaning: "The broker could not load or write a log directory. This text does not tell why: \
                  the cause is usually on the lines around it.",
        advice: "This finds the cause on the disk:",
        command: VERIFY,
        ..FATAL
    },
    Cause {
        name: "no-quorum",
        weight: Weight::Waiting,
        signs: &["still don't know the high water mark"],
        meaning: "The node waits for the controllers to elect a leader. If that takes more than a \
                  minute, too few of them run, they cannot reach each other, or their ids no \
                  longer match the metadata log.",
        advice: "This checks the ids and the voters. Give the other controllers' directories too:",
        command: WITH_CONFIG,
        ..FATAL
    },
    Cause {
        name: "controllers-unreachable",
        weight: Weight::Symptom,
        signs: &[
            "unable to register with the controller quorum",
            "while waiting for the controller to acknowledge",
        ],
        meaning: "The broker gave up waiting for the controllers. Too few of them run, it cannot \
                  reach them, or its ids do not match theirs.",
        advice: "This checks the ids and the voters. Give the controllers' directories too:",
        command: WITH_CONFIG,
        ..FATAL
    },
    Cause {
        name: "out-of-memory",
        signs: &[
            "OutOfMemoryError: Java heap space",
            "OutOfMemoryError: GC overhead",
        ],
        meaning: "The broker's heap is too small. Raise -Xmx in KAFKA_HEAP_OPTS.",
        advice: "If it happens at each start, this shows partitions with very many producers or \
                 segments:",
        command: "kdump stats LOG_DIR",
        ..FATAL
    },
    Cause {
        name: "not-the-disk",
        signs: &[
            "Socket server failed to bind",
            "Timed out waiting for connection while in state",
            "NodeExists*/brokers/ids",
        ],
        meaning: "This is about the network, and not about the broker's files: a port is taken, \
                  ZooKeeper cannot be reached, or it still has the broker's last session.",
        advice: "kdump cannot help with it. Leave the files as they are.",
        command: "",
        ..FATAL
    },
];
