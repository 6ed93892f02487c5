//! Adding a group's commits to a broker's directory. The tests against real Kafka use it too.

use std::path::Path;

use base64::Engine;
use serde_json::{Value, json};

fn text(text: &str) -> Vec<u8> {
    [&(text.len() as i16).to_be_bytes()[..], text.as_bytes()].concat()
}

pub fn exact(bytes: &[u8]) -> Value {
    json!({ "base64": base64::prelude::BASE64_STANDARD.encode(bytes) })
}

/// A record that commits an offset of the topic's partition 0, or with `None` deletes it.
pub fn record(group: &str, topic: &str, offset: Option<i64>, time: i64) -> Value {
    let key = [&[0, 1], &text(group)[..], &text(topic), &[0; 4]].concat();
    let value = offset.map(|offset| {
        exact(
            &[
                &[0, 2][..],
                &offset.to_be_bytes(),
                &[0, 0],
                &time.to_be_bytes(),
            ]
            .concat(),
        )
    });
    json!({ "key": exact(&key), "value": value, "timestamp": time })
}

pub fn append(partition: &Path, records: impl IntoIterator<Item = Value>) {
    let input: String = records
        .into_iter()
        .map(|record| record.to_string() + "\n")
        .collect();
    kdump_with!(input; "write", partition, "--append", "--in-log-dir").exits(0);
}

/// When `fixtures/kraft` was written.
pub const THEN: i64 = 1_798_195_200_000;

/// In a copy of `fixtures/kraft`, where this partition coordinates the group `billing`.
pub fn commit(dir: &Path, group: &str, offsets: &[(&str, i64)]) {
    let records = offsets
        .iter()
        .map(|(topic, offset)| record(group, topic, Some(*offset), THEN));
    append(&dir.join("__consumer_offsets-1"), records);
}
