//! Making a registry's topic and records that name its schemas. The tests with real engines use it too.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::path::PathBuf;

use base64::Engine;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::Run;

pub fn exact(bytes: &[u8]) -> Value {
    json!({ "base64": base64::engine::general_purpose::STANDARD.encode(bytes) })
}

pub fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number > 127 {
        bytes.push(number as u8 | 128);
        number >>= 7;
    }
    [bytes, vec![number as u8]].concat()
}

/// An Avro int or long.
pub fn long(number: i64) -> Vec<u8> {
    varint((number << 1 ^ number >> 63) as u64)
}

/// A Protobuf field with a length.
pub fn delimited(number: u64, bytes: &[u8]) -> Vec<u8> {
    [
        varint(number << 3 | 2),
        varint(bytes.len() as u64),
        bytes.into(),
    ]
    .concat()
}

pub fn framed(id: i32, body: &[u8]) -> Vec<u8> {
    [&[0][..], &id.to_be_bytes(), body].concat()
}

/// A record of `_schemas`. `more` has the other fields of its value.
pub fn version_with(subject: &str, version: i32, id: i32, schema: &str, more: Value) -> Value {
    let key = json!({ "keytype": "SCHEMA", "subject": subject, "version": version, "magic": 1 });
    let mut value = json!({ "subject": subject, "version": version, "id": id, "schema": schema, "deleted": false });
    value
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    json!({ "key": key.to_string(), "value": value.to_string() })
}

/// A folder of partitions.
pub struct Disk(pub TempDir);

impl Disk {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// The versions of `t-value`, with ids from 1, and the partition `t-0` with these values.
    pub fn with(format: &str, schemas: &[&str], values: &[Vec<u8>]) -> Self {
        let disk = Self::new();
        let version = |(schema, id): (&&str, _)| {
            version_with("t-value", id, id, schema, json!({ "schemaType": format }))
        };
        disk.write("_schemas-0", schemas.iter().zip(1..).map(version));
        disk.write(
            "t-0",
            values.iter().map(|value| json!({ "value": exact(value) })),
        );
        disk
    }

    pub fn data(&self) -> PathBuf {
        self.0.path().join("data")
    }

    pub fn out(&self) -> PathBuf {
        self.0.path().join("out")
    }

    pub fn write(&self, partition: &str, records: impl IntoIterator<Item = Value>) -> PathBuf {
        let (dir, lines) = (
            self.data().join(partition),
            records.into_iter().map(|record| format!("{record}\n")),
        );
        kdump_with!(lines.collect::<String>(); "write", dir).exits(0);
        dir
    }

    pub fn cat(&self) -> Run {
        kdump!(
            "cat",
            self.data().join("t-0"),
            "--value-as",
            "registry",
            "--json"
        )
        .exits(0)
    }

    /// Each record's `value_decoded`, or else its `value_error`.
    pub fn decoded(&self) -> Vec<Value> {
        let outcome = |record: Value| {
            record
                .get("value_decoded")
                .unwrap_or(&record["value_error"])
                .clone()
        };
        self.cat()
            .lines("record")
            .into_iter()
            .map(outcome)
            .collect()
    }
}
