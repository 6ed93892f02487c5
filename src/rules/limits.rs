//! The values that Kafka 4.4.0 refuses as it starts, among the settings that bear on its files.

/// What a setting takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Takes {
    #[error("a whole number from {0} to {1}")]
    Number(i64, i64),
    #[error("-1, or a whole number above 0")]
    Retention,
    #[error("a number from 0 to 1")]
    Ratio,
    #[error("true or false")]
    Flag,
    #[error("one of {0}")]
    Word(&'static str),
    #[error("a list of {0}")]
    Words(&'static str),
    #[error("a directory")]
    Directory,
}

use Takes::*;

const INT: i64 = i32::MAX as i64;
const LONG: i64 = i64::MAX;

/// A topic's name for a setting, the broker's name for its default, and what both take. One name may be empty.
const SETTINGS: &[(&str, &str, Takes)] = &[
    (
        "cleanup.policy",
        "log.cleanup.policy",
        Words("compact, delete"),
    ),
    (
        "compression.type",
        "compression.type",
        Word("uncompressed, zstd, lz4, snappy, gzip, producer"),
    ),
    (
        "delete.retention.ms",
        "log.cleaner.delete.retention.ms",
        Number(0, LONG),
    ),
    (
        "file.delete.delay.ms",
        "log.segment.delete.delay.ms",
        Number(0, LONG),
    ),
    (
        "flush.messages",
        "log.flush.interval.messages",
        Number(1, LONG),
    ),
    ("flush.ms", "log.flush.interval.ms", Number(0, LONG)),
    (
        "index.interval.bytes",
        "log.index.interval.bytes",
        Number(0, INT),
    ),
    (
        "local.retention.bytes",
        "log.local.retention.bytes",
        Number(-2, LONG),
    ),
    (
        "local.retention.ms",
        "log.local.retention.ms",
        Number(-2, LONG),
    ),
    (
        "max.compaction.lag.ms",
        "log.cleaner.max.compaction.lag.ms",
        Number(1, LONG),
    ),
    ("max.message.bytes", "message.max.bytes", Number(0, INT)),
    (
        "message.timestamp.after.max.ms",
        "log.message.timestamp.after.max.ms",
        Number(0, LONG),
    ),
    (
        "message.timestamp.before.max.ms",
        "log.message.timestamp.before.max.ms",
        Number(0, LONG),
    ),
    (
        "message.timestamp.type",
        "log.message.timestamp.type",
        Word("CreateTime, LogAppendTime"),
    ),
    (
        "min.cleanable.dirty.ratio",
        "log.cleaner.min.cleanable.ratio",
        Ratio,
    ),
    (
        "min.compaction.lag.ms",
        "log.cleaner.min.compaction.lag.ms",
        Number(0, LONG),
    ),
    ("min.insync.replicas", "min.insync.replicas", Number(1, INT)),
    ("preallocate", "log.preallocate", Flag),
    (
        "remote.storage.enable",
        "remote.log.storage.system.enable",
        Flag,
    ),
    (
        "retention.bytes",
        "log.retention.bytes",
        Number(i64::MIN, LONG),
    ),
    ("retention.ms", "", Number(-1, LONG)),
    ("segment.bytes", "log.segment.bytes", Number(1 << 20, INT)),
    (
        "segment.index.bytes",
        "log.index.size.max.bytes",
        Number(4, INT),
    ),
    ("segment.jitter.ms", "log.roll.jitter.ms", Number(0, LONG)),
    ("segment.ms", "log.roll.ms", Number(1, LONG)),
    (
        "unclean.leader.election.enable",
        "unclean.leader.election.enable",
        Flag,
    ),
    ("", "auto.create.topics.enable", Flag),
    ("", "broker.id", Number(-1, INT)),
    ("", "default.replication.factor", Number(-INT, INT)),
    ("", "log.cleaner.enable", Flag),
    ("", "log.retention.check.interval.ms", Number(1, LONG)),
    ("", "log.retention.hours", Retention),
    ("", "log.retention.minutes", Retention),
    ("", "log.retention.ms", Retention),
    ("", "log.roll.hours", Number(1, INT)),
    ("", "metadata.log.dir", Directory),
    ("", "node.id", Number(0, INT)),
    ("", "num.io.threads", Number(1, INT)),
    ("", "num.network.threads", Number(1, INT)),
    ("", "num.partitions", Number(1, INT)),
    ("", "num.recovery.threads.per.data.dir", Number(1, INT)),
    ("", "offsets.retention.minutes", Number(1, INT)),
    ("", "offsets.topic.num.partitions", Number(1, INT)),
    (
        "",
        "offsets.topic.replication.factor",
        Number(1, i16::MAX as i64),
    ),
    ("", "process.roles", Words("broker, controller")),
    (
        "",
        "transaction.state.log.replication.factor",
        Number(1, i16::MAX as i64),
    ),
];

/// Whether a value is filled in from elsewhere as the broker starts, as `${env:X}` is.
pub fn is_placeholder(value: &str) -> bool {
    value.contains("${")
}

impl Takes {
    fn admits(self, value: &str) -> bool {
        let is_listed = |list: &str, word: &str| list.split(", ").any(|listed| listed == word);
        match self {
            Number(least, most) => value
                .parse()
                .is_ok_and(|number| (least..=most).contains(&number)),
            Retention => value.parse::<i64>().is_ok_and(|number| number != 0),
            Ratio => value
                .parse()
                .is_ok_and(|ratio: f64| (0.0..=1.0).contains(&ratio)),
            Flag => value.eq_ignore_ascii_case("true") || value.eq_ignore_ascii_case("false"),
            Word(list) => is_listed(list, value),
            Words(list) => {
                value.is_empty() || value.split(',').all(|word| is_listed(list, word.trim()))
            }
            Directory => !value.is_empty(),
        }
    }
}

/// Whether the table has a setting of this name for a broker.
pub fn knows_broker_setting(key: &str) -> bool {
    SETTINGS.iter().any(|(_, broker, _)| *broker == key)
}

/// What the setting takes instead, if Kafka refuses this value.
pub fn refusal(key: &str, value: &str, is_of_topic: bool) -> Option<Takes> {
    let (.., takes) = SETTINGS
        .iter()
        .find(|(topic, broker, _)| key == *if is_of_topic { topic } else { broker })?;
    (!key.is_empty() && !is_placeholder(value) && !takes.admits(value.trim())).then_some(*takes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_people_type_is_refused_and_a_placeholder_is_not() {
        for value in ["-1 # forever", "\"720\"", "30d", "0", ""] {
            assert_eq!(
                refusal("log.retention.hours", value, false),
                Some(Retention),
                "{value}"
            );
        }
        assert_eq!(refusal("log.retention.hours", "${env:X}", false), None);
        assert_eq!(refusal("cleanup.policy", "delete, compact", true), None);
        assert!(
            refusal("segment.bytes", "1048575", true).is_some()
                && refusal("segment.bytes", "1", false).is_none()
        );
    }
}
