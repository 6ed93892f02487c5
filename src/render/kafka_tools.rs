//! The commands of Kafka's own tools that we suggest. The tests run each against a real broker.

use serde_json::json;

use super::words::joined;
use crate::problem::shell_word;
use crate::types::{Offset, TopicPartition};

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
    let (group, topic) = (
        flag("group", group),
        flag("topic", &format!("{topic}:{}", joined(partitions, ","))),
    );
    let to = to.map_or("--to-earliest".into(), |offset| {
        format!("--to-offset {offset}")
    });
    format!("kafka-consumer-groups.sh {SERVER} {group} --reset-offsets {topic} {to} --execute")
}

/// Aborts a transaction that no coordinator knows.
pub fn abort_transaction(name: &TopicPartition, first_offset: Offset) -> String {
    let (topic, partition) = (flag("topic", &name.topic), name.partition);
    format!(
        "kafka-transactions.sh {SERVER} abort {topic} --partition {partition} --start-offset {first_offset}"
    )
}

/// Makes a coordinator abort the transaction that it knows.
pub fn terminate_transaction(transactional_id: &str) -> String {
    format!(
        "kafka-transactions.sh {SERVER} forceTerminateTransaction {}",
        flag("transactionalId", transactional_id)
    )
}

pub fn find_hanging(name: &TopicPartition) -> String {
    format!(
        "kafka-transactions.sh {SERVER} find-hanging {} --partition {}",
        flag("topic", &name.topic),
        name.partition
    )
}

/// Sets a topic's setting, or with `None` makes it follow the broker's again.
pub fn alter_topic(topic: &str, key: &str, value: Option<&str>) -> String {
    let change = match value {
        Some(list) if list.contains(',') => {
            format!("--add-config {}", shell_word(format!("{key}=[{list}]")))
        }
        Some(value) => format!("--add-config {}={}", shell_word(key), shell_word(value)),
        None => flag("delete-config", key),
    };
    format!(
        "kafka-configs.sh {SERVER} {} --alter {change}",
        flag("topic", topic)
    )
}

pub fn create_topic<'a>(
    topic: &str,
    partitions: usize,
    replicas: usize,
    settings: impl Iterator<Item = (&'a str, &'a str)>,
) -> String {
    let settings = joined(
        settings.map(|(key, value)| format!(" --config {}={}", shell_word(key), shell_word(value))),
        "",
    );
    let topic = flag("topic", topic);
    format!(
        "kafka-topics.sh {SERVER} --create {topic} --partitions {partitions} --replication-factor {replicas}{settings}"
    )
}

pub fn describe_settings(topic: &str) -> String {
    format!(
        "kafka-configs.sh {SERVER} {} --describe --all",
        flag("topic", topic)
    )
}

pub fn describe_replicas(topic: &str) -> String {
    format!(
        "kafka-topics.sh {SERVER} {} --describe",
        flag("topic", topic)
    )
}

/// Deletes the records before each offset.
pub fn delete_records<'a>(cuts: impl IntoIterator<Item = (&'a TopicPartition, Offset)>) -> String {
    let cut = |(name, offset): (&TopicPartition, _)| json!({ "topic": name.topic, "partition": name.partition, "offset": offset });
    let file = json!({ "version": 1, "partitions": cuts.into_iter().map(cut).collect::<Vec<_>>() });
    format!(
        "echo {} | kafka-delete-records.sh {SERVER} --offset-json-file /dev/stdin",
        shell_word(file.to_string())
    )
}
