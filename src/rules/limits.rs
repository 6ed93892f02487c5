//! The one table of Kafka's settings that bear on its files: their names for a topic and for a
//! broker, their defaults, and the values that Kafka 4.4.0 refuses as it starts.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::indexing::DEFAULT_INTERVAL_BYTES;
use super::retention::{DEFAULT_OFFSETS_RETENTION_MS, DEFAULT_RETENTION_MS};
use super::rolling::{DEFAULT_INDEX_BYTES, DEFAULT_SEGMENT_MS};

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
/// A minute in milliseconds.
pub const MINUTE_MS: i64 = 60_000;
const HOUR_MS: i64 = 60 * MINUTE_MS;

/// One setting.
#[derive(Clone, Copy)]
struct Setting {
    /// A topic's name for it.
    topic: Option<&'static str>,
    /// A broker's name for it.
    broker: Option<&'static str>,
    takes: Takes,
    /// The topic's setting that the broker's is the default of, and how many of its units one is.
    stands_for: Option<(&'static str, i64)>,
    /// Kafka's default, for the numbers that kdump goes by.
    default: Option<i64>,
}

const fn topic(name: &'static str, takes: Takes) -> Setting {
    Setting {
        topic: Some(name),
        broker: None,
        takes,
        stands_for: None,
        default: None,
    }
}

const fn broker(name: &'static str, takes: Takes) -> Setting {
    Setting {
        topic: None,
        broker: Some(name),
        takes,
        stands_for: None,
        default: None,
    }
}

/// A topic's setting, and the broker's name for its default.
const fn both(of_topic: &'static str, of_broker: &'static str, takes: Takes) -> Setting {
    Setting {
        topic: Some(of_topic),
        ..broker(of_broker, takes).stands_for(of_topic, 1)
    }
}

impl Setting {
    const fn or(mut self, default: i64) -> Self {
        self.default = Some(default);
        self
    }

    const fn stands_for(mut self, of_topic: &'static str, unit: i64) -> Self {
        self.stands_for = Some((of_topic, unit));
        self
    }
}

const SETTINGS: &[Setting] = &[
    both(
        "cleanup.policy",
        "log.cleanup.policy",
        Words("compact, delete"),
    ),
    both(
        "compression.type",
        "compression.type",
        Word("uncompressed, zstd, lz4, snappy, gzip, producer"),
    ),
    both(
        "delete.retention.ms",
        "log.cleaner.delete.retention.ms",
        Number(0, LONG),
    )
    .or(24 * HOUR_MS),
    both(
        "file.delete.delay.ms",
        "log.segment.delete.delay.ms",
        Number(0, LONG),
    ),
    both(
        "flush.messages",
        "log.flush.interval.messages",
        Number(1, LONG),
    ),
    both("flush.ms", "log.flush.interval.ms", Number(0, LONG)),
    both(
        "index.interval.bytes",
        "log.index.interval.bytes",
        Number(0, INT),
    )
    .or(DEFAULT_INTERVAL_BYTES as i64),
    both(
        "local.retention.bytes",
        "log.local.retention.bytes",
        Number(-2, LONG),
    ),
    both(
        "local.retention.ms",
        "log.local.retention.ms",
        Number(-2, LONG),
    )
    .or(-2),
    both(
        "max.compaction.lag.ms",
        "log.cleaner.max.compaction.lag.ms",
        Number(1, LONG),
    )
    .or(LONG),
    both("max.message.bytes", "message.max.bytes", Number(0, INT)),
    both(
        "message.timestamp.after.max.ms",
        "log.message.timestamp.after.max.ms",
        Number(0, LONG),
    ),
    both(
        "message.timestamp.before.max.ms",
        "log.message.timestamp.before.max.ms",
        Number(0, LONG),
    ),
    both(
        "message.timestamp.type",
        "log.message.timestamp.type",
        Word("CreateTime, LogAppendTime"),
    ),
    both(
        "min.cleanable.dirty.ratio",
        "log.cleaner.min.cleanable.ratio",
        Ratio,
    ),
    both(
        "min.compaction.lag.ms",
        "log.cleaner.min.compaction.lag.ms",
        Number(0, LONG),
    )
    .or(0),
    both("min.insync.replicas", "min.insync.replicas", Number(1, INT)),
    both("preallocate", "log.preallocate", Flag),
    topic("remote.storage.enable", Flag),
    both(
        "retention.bytes",
        "log.retention.bytes",
        Number(i64::MIN, LONG),
    )
    .or(-1),
    topic("retention.ms", Number(-1, LONG)).or(DEFAULT_RETENTION_MS),
    both("segment.bytes", "log.segment.bytes", Number(1 << 20, INT)),
    both(
        "segment.index.bytes",
        "log.index.size.max.bytes",
        Number(4, INT),
    )
    .or(DEFAULT_INDEX_BYTES as i64),
    both("segment.jitter.ms", "log.roll.jitter.ms", Number(0, LONG)),
    both("segment.ms", "log.roll.ms", Number(1, LONG)).or(DEFAULT_SEGMENT_MS),
    both(
        "unclean.leader.election.enable",
        "unclean.leader.election.enable",
        Flag,
    ),
    broker("auto.create.topics.enable", Flag),
    broker("broker.id", Number(-1, INT)),
    broker("default.replication.factor", Number(-INT, INT)),
    broker("log.cleaner.enable", Flag),
    broker("log.retention.check.interval.ms", Number(1, LONG)),
    broker("log.retention.hours", Retention).stands_for("retention.ms", HOUR_MS),
    broker("log.retention.minutes", Retention).stands_for("retention.ms", MINUTE_MS),
    broker("log.retention.ms", Retention).stands_for("retention.ms", 1),
    broker("log.roll.hours", Number(1, INT)).stands_for("segment.ms", HOUR_MS),
    broker("metadata.log.dir", Directory),
    broker("node.id", Number(0, INT)),
    broker("num.io.threads", Number(1, INT)),
    broker("num.network.threads", Number(1, INT)),
    broker("num.partitions", Number(1, INT)),
    broker("num.recovery.threads.per.data.dir", Number(1, INT)),
    broker("offsets.retention.minutes", Number(1, INT))
        .or(DEFAULT_OFFSETS_RETENTION_MS / MINUTE_MS),
    broker("offsets.topic.num.partitions", Number(1, INT)),
    broker(
        "offsets.topic.replication.factor",
        Number(1, i16::MAX as i64),
    ),
    broker("process.roles", Words("broker, controller")),
    broker(
        "transaction.state.log.replication.factor",
        Number(1, i16::MAX as i64),
    ),
    broker("remote.log.storage.system.enable", Flag),
];

fn find(key: &str, is_of_topic: bool) -> Option<&'static Setting> {
    SETTINGS.iter().find(|setting| {
        let name = if is_of_topic {
            setting.topic
        } else {
            setting.broker
        };
        name == Some(key)
    })
}

/// The broker's settings that give a topic's its value, each with its unit. The first that is set
/// counts, and that is the one with the finest unit.
pub fn broker_defaults(topic_key: &str) -> &'static [(&'static str, i64)] {
    // This is asked a dozen times for each partition of a broker.
    static BY_TOPIC_KEY: LazyLock<BTreeMap<&str, Vec<(&str, i64)>>> = LazyLock::new(|| {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for setting in SETTINGS {
            if let (Some(name), Some((of_topic, unit))) = (setting.broker, setting.stands_for) {
                let names = all.entry(of_topic).or_default();
                names.push((name, unit));
                names.sort_by_key(|(_, unit)| *unit);
            }
        }
        all
    });
    BY_TOPIC_KEY.get(topic_key).map_or(&[], Vec::as_slice)
}

/// Kafka's default for a number. Panics if the table has none, which is a bug.
pub fn default_number(key: &str, is_of_topic: bool) -> i64 {
    match find(key, is_of_topic).and_then(|setting| setting.default) {
        Some(default) => default,
        None => panic!("the table has no default for {key}"),
    }
}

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
    find(key, false).is_some()
}

/// What the setting takes instead, if Kafka refuses this value.
pub fn refusal(key: &str, value: &str, is_of_topic: bool) -> Option<Takes> {
    let takes = find(key, is_of_topic)?.takes;
    if is_placeholder(value) || takes.admits(value.trim()) {
        return None;
    }
    Some(takes)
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
