//! `verify`, `diff`, `stats`, `groups`, `transactions` and `metadata`.

pub mod cases;
mod coordinators;
mod diff;
mod healthy;
mod nightly;
mod noise;
mod releases;
mod replicas;
mod situations;
mod stats;
mod verdicts;
mod verify;

use std::path::Path;

use serde_json::{Value, json};

use crate::support::Run;

/// Some fields of each line of one type.
fn fields(run: &Run, kind: &str, names: &[&str]) -> Value {
    run.lines(kind)
        .iter()
        .map(|line| {
            names
                .iter()
                .map(|name| line[*name].clone())
                .collect::<Value>()
        })
        .collect()
}

/// Writes JSON lines as a partition, with more flags of `write`.
fn write(partition: &Path, records: impl IntoIterator<Item = Value>, flags: &[&str]) {
    let input: String = records
        .into_iter()
        .map(|record| record.to_string() + "\n")
        .collect();
    let arguments = ["write".as_ref(), partition.as_os_str()]
        .into_iter()
        .chain(flags.iter().map(AsRef::as_ref));
    crate::support::run(&arguments.collect::<Vec<_>>(), input.as_bytes()).exits(0);
}

fn exact(bytes: &[u8]) -> Value {
    json!({ "base64": base64::Engine::encode(&base64::prelude::BASE64_STANDARD, bytes) })
}
