//! From an exception in a broker's or a consumer's log to the command that finds its cause.

/// One of Kafka's exceptions, known by its class.
#[derive(Clone, Copy, Debug)]
pub struct Exception {
    pub name: &'static str,
    pub meaning: &'static str,
    pub command: &'static str,
}

const fn row(name: &'static str, command: &'static str, meaning: &'static str) -> Exception {
    Exception {
        name,
        meaning,
        command,
    }
}

const BROKER: &str = "kdump verify --config server.properties";
const DEEP: &str = "kdump verify LOG_DIR --topic TOPIC --deep";
const GROUP: &str = "kdump groups LOG_DIR --group GROUP";

/// By name.
pub const EXCEPTIONS: &[Exception] = &[
    row(
        "AccessDeniedException",
        "kdump verify --config server.properties --user kafka",
        "The broker's user cannot open a file.",
    ),
    row(
        "ConfigException",
        BROKER,
        "Kafka refuses the value of a setting, in server.properties or on a topic.",
    ),
    row(
        "CorruptIndexException",
        BROKER,
        "An index is damaged. Do not delete it: the broker would cut the segment \
         at its first bad batch.",
    ),
    row(
        "CorruptRecordException",
        DEEP,
        "A batch does not match its checksum, or its length is impossible.",
    ),
    row(
        "CorruptSnapshotException",
        BROKER,
        "A producer snapshot is damaged. The broker can do without it.",
    ),
    row(
        "InconsistentBrokerIdException",
        BROKER,
        "The id in meta.properties is not the one in server.properties.",
    ),
    row(
        "InconsistentClusterIdException",
        "kdump verify --config server.properties --cluster-id ID",
        "The log directory belongs to another cluster.",
    ),
    row(
        "InconsistentTopicIdException",
        BROKER,
        "A partition has the id of another topic, often an older one of the same name.",
    ),
    row(
        "IndexOffsetOverflowException",
        BROKER,
        "An offset is too far from the start of its segment.",
    ),
    row(
        "InvalidOffsetException",
        BROKER,
        "The offsets in a segment go backwards.",
    ),
    row(
        "InvalidRecordException",
        DEEP,
        "The records in a batch cannot be parsed.",
    ),
    row(
        "KafkaStorageException",
        BROKER,
        "A log directory has gone offline. If the cause is \"No space left on device\", \
         kdump stats says what fills it.",
    ),
    row(
        "LogSegmentOffsetOverflowException",
        BROKER,
        "An offset is too far from the start of its segment.",
    ),
    row(
        "LogTruncationException",
        "kdump diff LOG_DIR OTHER_LOG_DIR --topic TOPIC",
        "The consumer has read records that the new leader does not have.",
    ),
    row(
        "NumberFormatException",
        BROKER,
        "At a broker's start, a checkpoint is damaged or a partition holds a foreign file.",
    ),
    row(
        "OffsetOutOfRangeException",
        GROUP,
        "The group's offset is before the log's start or beyond its end.",
    ),
    row(
        "RecordDeserializationException",
        "kdump cat LOG_DIR --topic TOPIC --from-offset N --to-offset N --json",
        "The record is intact, but the consumer cannot decode it.",
    ),
    row(
        "UnstableOffsetCommitException",
        GROUP,
        "The group's offset was committed in a transaction that is still open.",
    ),
];
