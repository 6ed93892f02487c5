//! What kafka-dump-log's five decoders print for a record of an internal topic.

use std::collections::BTreeMap;

use super::java;
use crate::format::record::Record;
use crate::internal_topics::{InternalTopic, Message, Struct, Undecoded, Value};
use crate::render::buffer::put;
use crate::render::words::joined;
use crate::wire::Malformed;

pub(super) fn contents(
    out: &mut Vec<u8>,
    topic: InternalTopic,
    record: &Record,
    label: impl Fn(&mut Vec<u8>, &str),
) -> Result<(), Malformed> {
    let mut decoded = topic.decode_as_dump_log(record.key, record.value);
    if topic.is_metadata()
        && let Some(Undecoded::UnknownVersion { .. }) = decoded.failure()
        && let Some(guess) = record.value.and_then(|value| topic.guess_metadata(value))
    {
        decoded.value = Some(Ok(guess));
    }
    if let Some(failure) = decoded.failure() {
        label(
            out,
            if topic.is_metadata() {
                " payload: "
            } else {
                " key: "
            },
        );
        put!(out, failure_text(topic, record, failure).as_str());
        return decoded.malformed().map_or(Ok(()), Err);
    }
    if let Some(Ok(key)) = decoded.key {
        label(out, " key: ");
        put!(out, "{\"type\":\"", key.kind.number, "\",");
        data(out, key);
    }
    label(out, " payload: ");
    match (decoded.value.and_then(Result::ok), topic) {
        (None, _) => put!(out, "<DELETE>"),
        (Some(value), InternalTopic::RemoteLogMetadata) => put!(out, remote(&value).as_str()),
        (Some(value), InternalTopic::ClusterMetadata) => {
            put!(
                out,
                "{\"type\":\"",
                constant_case(value.kind.name).as_str(),
                "\",\"version\":",
                value.version,
                ","
            );
            data(out, value);
        }
        (Some(value), _) => {
            put!(out, "{\"version\":\"", value.version, "\",");
            data(out, value);
        }
    }
    Ok(())
}

fn data(out: &mut Vec<u8>, message: Message) {
    put!(out, "\"data\":");
    java::json(&Value::Struct(message.data), out);
    put!(out, "}");
}

/// Kafka ends these with a Java exception's message. For a malformed record the cause is in our
/// words.
fn failure_text(topic: InternalTopic, record: &Record, failure: Undecoded) -> String {
    let offset = record.offset;
    let cause = match (failure, topic) {
        (Undecoded::Malformed(cause), _) => cause.to_string(),
        (Undecoded::UnknownType(number), _) if topic.is_metadata() => {
            format!(
                "org.apache.kafka.common.errors.UnsupportedVersionException: Unknown metadata id \
                 {number}"
            )
        }
        (Undecoded::UnknownType(number), _) => {
            return format!("Unknown record type {number} at offset {offset}, skipping.");
        }
        (Undecoded::UnknownVersion { number, .. }, _) if topic.is_metadata() => {
            format!("Failed to deserialize record with type {number}")
        }
        (Undecoded::UnknownVersion { number, version }, _) => {
            format!("Found an unknown record version {version} for {number} type")
        }
    };
    format!(
        "Error at {}{offset}, skipping. {cause}",
        if topic == InternalTopic::ClusterMetadata {
            ""
        } else {
            "offset "
        }
    )
}

fn constant_case(name: &str) -> String {
    let mut text = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && !text.is_empty() {
            text.push('_');
        }
        text.push(letter.to_ascii_uppercase());
    }
    text
}

/// Remote log metadata is printed by each class's `toString`: these properties, in this order.
const REMOTE_CLASSES: [(&str, &str); 4] = [
    (
        "RemoteLogSegmentMetadata",
        "remoteLogSegmentId startOffset endOffset brokerId maxTimestampMs eventTimestampMs \
         segmentLeaderEpochs segmentSizeInBytes customMetadata state txnIdxEmpty",
    ),
    (
        "RemoteLogSegmentMetadataUpdate",
        "remoteLogSegmentId customMetadata state eventTimestampMs brokerId",
    ),
    (
        "RemotePartitionDeleteMetadata",
        "topicPartition state eventTimestampMs brokerId",
    ),
    (
        "RemoteLogSegmentMetadataSnapshot",
        "segmentId startOffset endOffset maxTimestampMs segmentLeaderEpochs segmentSizeInBytes \
         customMetadata state txnIdxEmpty",
    ),
];
const SEGMENT_STATES: &[&str] = &[
    "COPY_SEGMENT_STARTED",
    "COPY_SEGMENT_FINISHED",
    "DELETE_SEGMENT_STARTED",
    "DELETE_SEGMENT_FINISHED",
];
const PARTITION_STATES: &[&str] = &[
    "DELETE_PARTITION_MARKED",
    "DELETE_PARTITION_STARTED",
    "DELETE_PARTITION_FINISHED",
];

fn remote(message: &Message) -> String {
    let (class, properties) = REMOTE_CLASSES[message.kind.number as usize];
    let properties = properties
        .split(' ')
        .map(|name| format!("{name}={}", remote_property(&message.data, name)));
    format!("{class}{{{}}}", joined(properties, ", "))
}

/// A number, an id or a text, as Java prints it. These records have every field in every version.
fn scalar(value: &Value) -> String {
    match value {
        Value::Int(number) => number.to_string(),
        Value::Bool(flag) => flag.to_string(),
        Value::Uuid(id) => id.to_string(),
        Value::Text(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        other => panic!("{other:?} is no scalar"),
    }
}

fn inner<'r, 'a>(value: &'r Value<'a>) -> &'r Struct<'a> {
    match value {
        Value::Struct(data) => data,
        other => panic!("{other:?} is no struct"),
    }
}

fn remote_partition(id: &Value) -> String {
    let [id, name, number] = ["id", "name", "partition"].map(|field| scalar(inner(id).get(field)));
    format!("{id}:{name}-{number}")
}

fn remote_state(data: &Struct) -> &'static str {
    let (names, number) = match (
        data.get("remoteLogSegmentState"),
        data.get("remotePartitionDeleteState"),
    ) {
        (Value::Int(number), _) => (SEGMENT_STATES, number),
        (_, Value::Int(number)) => (PARTITION_STATES, number),
        _ => panic!("each of these records has a state"),
    };
    names.get(*number as usize).copied().unwrap_or("null")
}

/// A Java map from each epoch to its first offset.
fn remote_epochs(list: &Value) -> String {
    let mut sorted = BTreeMap::new();
    for entry in list.list().iter().map(inner) {
        if let Value::Int(epoch) = entry.get("leaderEpoch") {
            sorted.insert(epoch, format!("{epoch}={}", scalar(entry.get("offset"))));
        }
    }
    format!("{{{}}}", joined(sorted.values(), ", "))
}

fn remote_property(data: &Struct, name: &str) -> String {
    match (name, data.get(name)) {
        ("remoteLogSegmentId", segment) => {
            let partition = remote_partition(inner(segment).get("topicIdPartition"));
            let id = scalar(inner(segment).get("id"));
            format!("RemoteLogSegmentId{{topicIdPartition={partition}, id={id}}}")
        }
        ("topicPartition", _) => remote_partition(data.get("topicIdPartition")),
        ("segmentLeaderEpochs", epochs) => remote_epochs(epochs),
        ("customMetadata", Value::Bytes(bytes)) => {
            format!("Optional[CustomMetadata{{{} bytes}}]", bytes.len())
        }
        ("customMetadata", _) => "Optional.empty".into(),
        ("state", _) => remote_state(data).into(),
        ("txnIdxEmpty", _) => scalar(data.get("txnIndexEmpty")),
        (_, value) => scalar(value),
    }
}
