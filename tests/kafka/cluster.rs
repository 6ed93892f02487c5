//! Repairs of a real cluster of three nodes.

use std::fs;

use serde_json::{Value, json};

use crate::harness::client::{Client, Isolation};
use crate::harness::cluster::{Cluster, Shape};
use crate::support;

const TOPICS: [&str; 3] = ["corrupt", "cut", "transactional"];

/// Six batches of two records. Each is a transaction if `ends` has markers, which are used in turn.
fn batches(ends: &[&str]) -> Vec<Value> {
    let mut records = Vec::new();
    for (batch, end) in (0..6).zip(ends.iter().cycle()) {
        records.push(json!({ "value": format!("first of batch {batch}") }));
        records.push(json!({ "value": format!("second of batch {batch}") }));
        records.push(json!(end));
    }
    records
}

/// The offsets and values that a consumer gets from one node's replica.
fn served_by(client: &mut Client, node: u32, topic: &str) -> Vec<(i64, String)> {
    client.lead(topic, 0, node);
    let consumed = client.consume(topic, 0, None, Isolation::ReadCommitted);
    assert_eq!(consumed.error, None);
    let records = consumed.records.into_iter();
    let text = |value: Option<Vec<u8>>| String::from_utf8(value.unwrap()).unwrap();
    records.map(|it| (it.offset, text(it.value))).collect()
}

#[test]
fn a_replica_that_is_repaired_alone_rejoins_with_every_record() {
    let mut cluster = Cluster::started(Shape::combined(3));
    let mut client = cluster.client();
    for topic in TOPICS {
        client.create_replicated(topic, 1, 3, &[]);
    }
    client.produce("corrupt", 0, &batches(&["flush"]), &[]);
    client.produce("cut", 0, &batches(&["flush"]), &[]);
    let transactions = batches(&["commit", "commit", "abort"]);
    let id = [("transactional.id", "writer")];
    client.produce("transactional", 0, &transactions, &id);
    client.wait_in_sync();
    cluster.stop(&[3]);

    // Damage that no correction can undo: a batch, a tail, and the marker of a commit.
    let log = |topic: &str| {
        let partition = cluster.log_dir(3).join(format!("{topic}-0"));
        support::files(&partition, "log").remove(0)
    };
    let second = support::frames(&log("corrupt"))[1];
    support::patch(&log("corrupt"), second.position + 61, &[0x55; 20]);
    let third = support::frames(&log("cut"))[2];
    support::resize(&log("cut"), third.position + 30);
    let bytes = fs::read(log("transactional")).unwrap();
    let frames = support::frames(&log("transactional"));
    let is_marker = |frame: &&support::Frame| bytes[frame.position as usize + 22] & 0x20 != 0;
    let marker = frames.iter().find(is_marker).unwrap();
    support::patch(&log("transactional"), marker.position + 61, &[0x55; 12]);
    for topic in TOPICS {
        client.produce(topic, 0, &[json!({ "value": "while it was away" })], &[]);
    }
    let expected = TOPICS.map(|topic| served_by(&mut client, 1, topic));
    assert_eq!(expected.each_ref().map(Vec::len), [13, 13, 9]);

    let undo = cluster.scratch().join("undo");
    let flags = [
        "--apply",
        "--accept-loss",
        "--undo-dir",
        undo.to_str().unwrap(),
    ];
    let repair = cluster.kdump("repair", &[3], &flags);
    assert!(repair.status < 2, "{}", repair.stderr);
    cluster.start(&[3]);
    client.wait_in_sync();
    let served = TOPICS.map(|topic| served_by(&mut client, 3, topic));
    assert_eq!(served, expected, "{}", repair.text());
}
