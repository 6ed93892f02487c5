//! The commands of Kafka's own tools that we suggest. The tests run each against a real broker.

use serde::Serialize;

use super::words::joined;
use crate::problem::shell_word;
use crate::types::{NodeId, Offset, TopicPartition};

/// The disks do not tell by which address and listener the reader reaches the cluster.
pub const BOOTSTRAP_HINT: &str = "Set BOOTSTRAP to the HOST:PORT of a broker that runs.";

const SERVER: &str = "--bootstrap-server \"$BOOTSTRAP\"";

/// A value that starts with a hyphen must not pass for a flag.
pub fn flag(name: &str, value: &str) -> String {
    format!(
        "--{name}{}{}",
        if value.starts_with('-') { '=' } else { ' ' },
        shell_word(value)
    )
}

/// Moves a group to an offset, or with `None` to the start of each partition's log.
pub fn reset_offsets(group: &str, topic: &str, partitions: &[i32], to: Option<Offset>) -> String {
    let group = flag("group", group);
    let topic = flag("topic", &format!("{topic}:{}", joined(partitions, ",")));
    let to = to.map_or("--to-earliest".into(), |offset| {
        format!("--to-offset {offset}")
    });
    format!("kafka-consumer-groups.sh {SERVER} {group} --reset-offsets {topic} {to} --execute")
}

/// Aborts a transaction that no coordinator knows.
pub fn abort_transaction(name: &TopicPartition, first_offset: Offset) -> String {
    let topic = flag("topic", &name.topic);
    let partition = name.partition;
    format!(
        "kafka-transactions.sh {SERVER} abort {topic} --partition {partition} \
         --start-offset {first_offset}"
    )
}

/// Makes a coordinator abort the transaction that it knows.
pub fn terminate_transaction(transactional_id: &str) -> String {
    format!(
        "kafka-transactions.sh {SERVER} forceTerminateTransaction {}",
        flag("transactionalId", transactional_id)
    )
}

/// Asks the running cluster for the hanging transactions of a partition.
pub fn find_hanging(name: &TopicPartition) -> String {
    format!(
        "kafka-transactions.sh {SERVER} find-hanging {} --partition {}",
        flag("topic", &name.topic),
        name.partition
    )
}

/// Sets a topic's setting, or with `None` makes it follow the broker's again.
pub fn alter_topic(topic: &str, key: &str, value: Option<&str>) -> String {
    if let Some(value) = value {
        return alter_settings(topic, &[(key, value)]);
    }
    let topic = flag("topic", topic);
    let change = flag("delete-config", key);
    format!("kafka-configs.sh {SERVER} {topic} --alter {change}")
}

/// Sets several settings of a topic at once.
pub fn alter_settings(topic: &str, settings: &[(&str, &str)]) -> String {
    let mut pairs = Vec::new();
    for (key, value) in settings {
        // Commas part the settings, so a value that has one goes in brackets.
        if value.contains(',') {
            pairs.push(shell_word(format!("{key}=[{value}]")));
        } else {
            pairs.push(format!("{}={}", shell_word(key), shell_word(value)));
        }
    }
    let topic = flag("topic", topic);
    let pairs = pairs.join(",");
    format!("kafka-configs.sh {SERVER} {topic} --alter --add-config {pairs}")
}

/// Raises a topic's number of partitions to `count`.
pub fn add_partitions(topic: &str, count: usize) -> String {
    let topic = flag("topic", topic);
    format!("kafka-topics.sh {SERVER} --alter {topic} --partitions {count}")
}

/// The JSON file in which Kafka's tools take a list of partitions.
#[derive(Serialize)]
struct PartitionsFile<'a, T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<u32>,
    partitions: &'a [T],
}

impl<T: Serialize> PartitionsFile<'_, T> {
    /// Its text, quoted for a shell.
    fn as_word(version: Option<u32>, partitions: &[T]) -> String {
        let file = PartitionsFile {
            version,
            partitions,
        };
        shell_word(serde_json::to_string(&file).expect("it has only strings for keys"))
    }
}

/// One partition of a reassignment.
#[derive(Serialize)]
struct Move<'a> {
    #[serde(flatten)]
    name: &'a TopicPartition,
    replicas: &'a [NodeId],
}

/// One partition whose first records are deleted.
#[derive(Serialize)]
struct Cut<'a> {
    #[serde(flatten)]
    name: &'a TopicPartition,
    offset: Offset,
}

/// Gives each partition these replicas. The first of them is the one that an election prefers.
pub fn reassign(moves: &[(TopicPartition, Vec<NodeId>)]) -> String {
    let mut partitions = Vec::new();
    for (name, replicas) in moves {
        partitions.push(Move { name, replicas });
    }
    let file = PartitionsFile::as_word(Some(1), &partitions);
    format!(
        "echo {file} | kafka-reassign-partitions.sh {SERVER} --execute \
         --reassignment-json-file /dev/stdin"
    )
}

/// Which replica an election makes the leader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Election {
    /// The first, if it is in sync. Nothing is lost.
    Preferred,
    /// The first that runs, if none in sync does. What it lacks is lost.
    Unclean,
}

/// Elects new leaders for these partitions.
pub fn elect(election: Election, partitions: &[TopicPartition]) -> String {
    let kind = match election {
        Election::Preferred => "preferred",
        Election::Unclean => "unclean",
    };
    let start = format!("kafka-leader-election.sh {SERVER} --election-type {kind}");
    if let [only] = partitions {
        let topic = flag("topic", &only.topic);
        return format!("{start} {topic} --partition {}", only.partition);
    }
    let file = PartitionsFile::as_word(None, partitions);
    format!("echo {file} | {start} --path-to-json-file /dev/stdin")
}

/// Shows who leads the KRaft quorum, and how far behind the other voters are.
pub fn describe_quorum() -> String {
    format!("kafka-metadata-quorum.sh {SERVER} describe --replication")
}

/// Raises every feature to the level of the release that `KAFKA_RELEASE` names.
pub fn upgrade_features() -> String {
    format!("kafka-features.sh {SERVER} upgrade --release-version \"$KAFKA_RELEASE\"")
}

/// Puts back the offsets that `kdump groups --format csv` saved in a file.
pub fn reset_offsets_from_file(group: &str, file: &str) -> String {
    let group = flag("group", group);
    let file = flag("from-file", file);
    format!("kafka-consumer-groups.sh {SERVER} {group} --reset-offsets {file} --execute")
}

/// Creates a topic with this many partitions, replicas of each, and these settings.
pub fn create_topic<'a>(
    topic: &str,
    partitions: usize,
    replicas: usize,
    settings: impl Iterator<Item = (&'a str, &'a str)>,
) -> String {
    let placement = format!("--partitions {partitions} --replication-factor {replicas}");
    create(topic, &placement, settings)
}

/// Creates a topic whose partitions each have one replica, on this broker.
pub fn create_topic_on<'a>(
    topic: &str,
    partitions: usize,
    node: NodeId,
    settings: impl Iterator<Item = (&'a str, &'a str)>,
) -> String {
    let nodes = joined(vec![node; partitions], ",");
    create(topic, &format!("--replica-assignment {nodes}"), settings)
}

fn create<'a>(
    topic: &str,
    placement: &str,
    settings: impl Iterator<Item = (&'a str, &'a str)>,
) -> String {
    let topic = flag("topic", topic);
    let mut command = format!("kafka-topics.sh {SERVER} --create {topic} {placement}");
    for (key, value) in settings {
        command += &format!(" --config {}={}", shell_word(key), shell_word(value));
    }
    command
}

/// Lists every setting that applies to a topic.
pub fn describe_settings(topic: &str) -> String {
    format!(
        "kafka-configs.sh {SERVER} {} --describe --all",
        flag("topic", topic)
    )
}

/// Lists a topic's leaders, replicas and ISRs.
pub fn describe_replicas(topic: &str) -> String {
    format!(
        "kafka-topics.sh {SERVER} {} --describe",
        flag("topic", topic)
    )
}

/// Deletes the records before each offset.
pub fn delete_records<'a>(cuts: impl IntoIterator<Item = (&'a TopicPartition, Offset)>) -> String {
    let mut partitions = Vec::new();
    for (name, offset) in cuts {
        partitions.push(Cut { name, offset });
    }
    let file = PartitionsFile::as_word(Some(1), &partitions);
    format!("echo {file} | kafka-delete-records.sh {SERVER} --offset-json-file /dev/stdin")
}
