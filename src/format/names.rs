//! What Kafka calls its files and directories, and how it reads those names back.

use crate::types::{LeaderEpoch, Offset, TopicPartition, Uuid};

/// It has the ids of a log directory.
pub const META_PROPERTIES: &str = "meta.properties";
/// A broker leaves it after a clean stop, and then does not check its logs at the next start.
pub const CLEAN_SHUTDOWN: &str = ".kafka_cleanshutdown";
/// A running broker holds an fcntl lock on it.
pub const LOCK: &str = ".lock";
/// The first metadata records, which formatting a node writes.
pub const BOOTSTRAP_SNAPSHOT: &str = "bootstrap.checkpoint";
/// A directory in which a broker keeps the indexes of tiered segments.
pub const REMOTE_INDEX_CACHE: &str = "remote-log-index-cache";
/// A directory of ours that keeps a broker from starting while a repair is unfinished.
pub const REPAIR_GUARD: &str = "kdump.repair.unfinished";
/// Directories that stand beside the guard on a ZooKeeper broker. They take the scratch names
/// through which it writes these files, so that a start that fails cannot empty them.
pub const REPAIR_GUARD_BLOCKS: [&str; 3] = [
    "meta.properties.tmp",
    "recovery-point-offset-checkpoint.tmp",
    "log-start-offset-checkpoint.tmp",
];
/// It has a partition's topic id.
pub const PARTITION_METADATA: &str = "partition.metadata";
/// It has the first offset of each leader of a partition.
pub const EPOCH_CHECKPOINT: &str = "leader-epoch-checkpoint";
/// It has the last election of the metadata quorum that a node knows.
pub const QUORUM_STATE: &str = "quorum-state";

/// The topic of KRaft's metadata log.
pub const METADATA_TOPIC: &str = "__cluster_metadata";
/// The directory of that topic's only partition.
pub const METADATA_LOG_DIR: &str = "__cluster_metadata-0";
/// The topic of the group coordinators.
pub const OFFSETS_TOPIC: &str = "__consumer_offsets";
/// The topic of the transaction coordinators.
pub const TRANSACTION_TOPIC: &str = "__transaction_state";
/// The topic of the share coordinators.
pub const SHARE_TOPIC: &str = "__share_group_state";
/// The topic that lists the segments in tiered storage.
pub const REMOTE_TOPIC: &str = "__remote_log_metadata";

/// The offset checkpoints of a log directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checkpoint {
    RecoveryPoint,
    LogStart,
    HighWatermark,
    Cleaner,
}

impl Checkpoint {
    /// Each of them, in the order of their numbers.
    pub const ALL: [Self; 4] = [
        Self::RecoveryPoint,
        Self::LogStart,
        Self::HighWatermark,
        Self::Cleaner,
    ];

    /// Its name in a log directory.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::RecoveryPoint => "recovery-point-offset-checkpoint",
            Self::LogStart => "log-start-offset-checkpoint",
            Self::HighWatermark => "replication-offset-checkpoint",
            Self::Cleaner => "cleaner-offset-checkpoint",
        }
    }
}

/// Whether a file of this name makes its directory a log directory.
pub fn marks_log_dir(name: &str) -> bool {
    name == META_PROPERTIES
        || Checkpoint::ALL
            .iter()
            .any(|checkpoint| checkpoint.file_name() == name)
}

/// Whether it is one of Kafka's files that hold text or nothing.
pub fn is_text_file(name: &str) -> bool {
    marks_log_dir(name)
        || [
            CLEAN_SHUTDOWN,
            LOCK,
            PARTITION_METADATA,
            EPOCH_CHECKPOINT,
            QUORUM_STATE,
        ]
        .contains(&name)
}

/// The kinds of files in a partition that are named for an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileKind {
    Log,
    OffsetIndex,
    TimeIndex,
    TransactionIndex,
    ProducerSnapshot,
    KraftSnapshot,
}

impl FileKind {
    /// The three indexes of a segment.
    pub const INDEXES: [Self; 3] = [Self::OffsetIndex, Self::TimeIndex, Self::TransactionIndex];
    const ALL: [Self; 6] = [
        Self::Log,
        Self::OffsetIndex,
        Self::TimeIndex,
        Self::TransactionIndex,
        Self::ProducerSnapshot,
        Self::KraftSnapshot,
    ];

    /// How its name ends, with the dot.
    pub fn suffix(self) -> &'static str {
        [
            ".log",
            ".index",
            ".timeindex",
            ".txnindex",
            ".snapshot",
            ".checkpoint",
        ][self as usize]
    }

    /// Its name, which starts with the offset in twenty digits.
    pub fn file_name(self, offset: Offset) -> String {
        if offset.0 < 0 {
            return format!("{:020}{}", offset.0, self.suffix());
        }
        // `format!` pads with one zero at a time, and a broker's check makes many thousand names.
        const ZEROS: &str = "00000000000000000000";
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(offset.0);
        [&ZEROS[digits.len()..], digits, self.suffix()].concat()
    }
}

/// The suffix that a broker adds to a file on its way in or out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Live,
    Swap,
    Cleaned,
    Deleted,
    Temporary,
    Partial,
}

impl Stage {
    const PENDING: [Self; 5] = [
        Self::Swap,
        Self::Cleaned,
        Self::Deleted,
        Self::Temporary,
        Self::Partial,
    ];

    /// What Kafka adds to a file's name in this stage.
    pub fn suffix(self) -> &'static str {
        ["", ".swap", ".cleaned", ".deleted", ".tmp", ".part"][self as usize]
    }
}

/// A file's name in its parts: `<stem><kind><stage>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileName<'a> {
    pub stem: &'a str,
    pub kind: Option<FileKind>,
    pub stage: Stage,
}

const OFFSET_DIGITS: usize = 20;
const ID_CHARS: usize = 22;

impl<'a> FileName<'a> {
    /// Takes a file's name apart.
    pub fn parse(name: &'a str) -> Self {
        let staged = Stage::PENDING
            .into_iter()
            .find_map(|stage| Some((name.strip_suffix(stage.suffix())?, stage)));
        let (name, stage) = staged.unwrap_or((name, Stage::Live));
        let kind = FileKind::ALL
            .into_iter()
            .find(|kind| name.ends_with(kind.suffix()));
        Self {
            stem: &name[..name.len() - kind.map_or(0, |kind| kind.suffix().len())],
            kind,
            stage,
        }
    }

    /// The name of the same segment's file of another kind.
    pub fn sibling(&self, kind: FileKind) -> String {
        [self.stem, kind.suffix(), self.stage.suffix()].concat()
    }

    /// The offset of a name just as a broker writes it.
    pub fn exact_offset(&self) -> Option<Offset> {
        if self.stem.len() != OFFSET_DIGITS {
            return None;
        }
        self.leading_offset()
    }

    /// The offset of any name that starts as a broker's does, such as a copy's.
    pub fn leading_offset(&self) -> Option<Offset> {
        let (digits, rest) = self.stem.as_bytes().split_first_chunk::<OFFSET_DIGITS>()?;
        // The largest offset has 19 digits, and any number of that length fits a `u64`.
        if digits[0] != b'0' || rest.first().is_some_and(u8::is_ascii_digit) {
            return None;
        }
        let mut number = 0_u64;
        for digit in digits {
            if !digit.is_ascii_digit() {
                return None;
            }
            number = number * 10 + u64::from(digit - b'0');
        }
        number.try_into().ok().map(Offset)
    }

    /// The offset of tiered storage's `<offset>-<segment id>`.
    pub fn tiered_offset(&self) -> Option<Offset> {
        let id = self.stem.get(OFFSET_DIGITS..)?.strip_prefix('-')?;
        if id.len() == ID_CHARS {
            self.leading_offset()
        } else {
            None
        }
    }

    /// The offset as Kafka reads it: whatever precedes the first dot.
    pub fn offset_to_kafka(&self) -> Option<Offset> {
        self.stem.split('.').next()?.parse().ok()
    }

    /// The base offset that any known layout gives, the remote index cache's `<offset>_<id>`
    /// included.
    pub fn any_offset(&self) -> Option<Offset> {
        let cached = || {
            self.stem
                .split_once('_')
                .filter(|(_, id)| id.len() == ID_CHARS)?
                .0
                .parse()
                .ok()
        };
        self.leading_offset()
            .or_else(|| self.offset_to_kafka())
            .or_else(cached)
    }

    /// The end offset and epoch of a KRaft snapshot.
    pub fn snapshot_id(&self) -> Option<(Offset, LeaderEpoch)> {
        let epoch = self
            .stem
            .get(OFFSET_DIGITS + 1..)?
            .get(..10)?
            .parse()
            .ok()?;
        Some((self.leading_offset()?, epoch))
    }

    /// Whether a node that finds it in the metadata log's directory takes it for a snapshot, fails
    /// to parse its offset or its epoch, and exits.
    pub fn stops_quorum_member(&self) -> bool {
        let is_snapshot = self.kind == Some(FileKind::KraftSnapshot)
            && matches!(self.stage, Stage::Live | Stage::Partial | Stage::Deleted);
        is_snapshot && self.snapshot_id().is_none()
    }

    /// Whether a broker that finds it in a partition's directory fails to parse its offset, and
    /// exits.
    pub fn stops_broker(&self) -> bool {
        let parsed = match self.stage {
            Stage::Live => self
                .kind
                .is_some_and(|kind| kind != FileKind::KraftSnapshot),
            Stage::Swap | Stage::Cleaned => true,
            Stage::Deleted | Stage::Temporary | Stage::Partial => false,
        };
        parsed && self.offset_to_kafka().is_none()
    }
}

/// What a broker is doing with a partition's directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DirState {
    Current,
    Future,
    Stray,
    Delete,
}

/// What the name of a partition's directory tells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DirName {
    pub partition: TopicPartition,
    pub state: DirState,
}

impl DirName {
    /// Whether it is the directory that is served, and not one that was set aside or is moving in.
    pub fn is_current(&self) -> bool {
        self.state == DirState::Current
    }

    /// `None` for a name that stops a broker.
    pub fn parse(name: &str) -> Option<Self> {
        let states = [
            ("-future", DirState::Future),
            ("-stray", DirState::Stray),
            ("-delete", DirState::Delete),
        ];
        let (name, state) = match states
            .into_iter()
            .find(|(suffix, _)| name.ends_with(suffix))
        {
            Some((_, state)) => (name.rsplit_once('.')?.0, state),
            None => (name, DirState::Current),
        };
        let (topic, partition) = name
            .rsplit_once('-')
            .filter(|(topic, _)| !topic.is_empty())?;
        Some(Self {
            partition: TopicPartition {
                topic: topic.into(),
                partition: partition.parse().ok()?,
            },
            state,
        })
    }

    /// Tiered storage's `<topic>-<partition>-<topic id>`. An id may hold hyphens.
    pub fn parse_tiered(name: &str) -> Option<Self> {
        let (name, id) = name.split_at_checked(name.len().checked_sub(ID_CHARS)?)?;
        id.parse::<Uuid>().ok()?;
        Self::parse(name.strip_suffix('-')?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directory_names() {
        let parse = |name| {
            DirName::parse(name)
                .map(|name| (name.partition.topic, name.partition.partition, name.state))
        };
        assert_eq!(
            parse("--a.b-c-12"),
            Some(("--a.b-c".into(), 12, DirState::Current))
        );
        assert_eq!(
            parse("t-0.92b56ed71d5c4d2ead0cabb4edeabc27-delete"),
            Some(("t".into(), 0, DirState::Delete))
        );
        for name in ["lost+found", "t-0.bak", "-0", "t-", "t-0-stray"] {
            assert_eq!(parse(name), None, "{name}");
        }
        assert_eq!(
            DirName::parse_tiered("t-3-q1Sh-9_ISia_zwGINzRvyQ")
                .unwrap()
                .partition
                .to_string(),
            "t-3"
        );
    }

    #[test]
    fn a_name_has_its_offset_in_just_twenty_digits() {
        for number in [0, 7, 583, i64::MAX] {
            let name = FileKind::Log.file_name(Offset(number));
            assert_eq!(name, format!("{number:020}.log"));
            assert_eq!(FileName::parse(&name).exact_offset(), Some(Offset(number)));
        }
        for name in [
            "0000000000000000583.log",
            "000000000000000000583.log",
            "09223372036854775808.log",
            "99999999999999999999.log",
            "0000000000000000058x.log",
            "0000000000000000058é.log",
        ] {
            assert_eq!(FileName::parse(name).leading_offset(), None, "{name}");
            assert_eq!(FileName::parse(name).tiered_offset(), None, "{name}");
        }
    }

    #[test]
    fn file_names() {
        let deleted = FileName::parse("00000000000000000583.log.deleted");
        assert_eq!(
            (deleted.exact_offset(), deleted.kind, deleted.stage),
            (Some(Offset(583)), Some(FileKind::Log), Stage::Deleted)
        );
        assert_eq!(
            FileName::parse("583_q1Sh-9_ISia_zwGINzRvyQ.index").any_offset(),
            Some(Offset(583))
        );
        assert_eq!(FileName::parse("0-1-v1.log").any_offset(), None);
        for (name, stops) in [
            ("dump.log", true),
            ("x.swap", true),
            ("dump.log.tmp", false),
            ("7.old.log", false),
            ("notes", false),
        ] {
            assert_eq!(FileName::parse(name).stops_broker(), stops, "{name}");
        }
    }
}
