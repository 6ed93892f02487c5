//! A key is erased from three nodes, one at a time, while the cluster works.

use std::fs;

use serde_json::{Value, json};

use crate::harness::client::{Client, Isolation, Record};
use crate::harness::cluster::{Cluster, Shape};
use crate::support::contents;

const TOPIC: &str = "users";
const SECRET: &str = "ann@example.org";
const NODES: [u32; 3] = [1, 2, 3];

fn record(key: &str) -> Value {
    json!({ "key": key, "value": format!("the address of {key}") })
}

fn served(client: &mut Client, isolation: Isolation) -> Vec<Record> {
    let consumed = client.consume(TOPIC, 0, None, isolation);
    assert_eq!(consumed.error, None);
    consumed.records
}

fn without_secret(mut records: Vec<Record>) -> Vec<Record> {
    records.retain(|record| record.key.as_deref() != Some(SECRET.as_bytes()));
    records
}

#[test]
fn a_key_is_erased_one_node_at_a_time_while_producers_go_on() {
    let mut cluster = Cluster::started(Shape::combined(3));
    let mut client = cluster.client();
    client.create_replicated(TOPIC, 1, 3, &[]);
    // Each codec gets a batch that is thinned, and one that is emptied.
    let [flush, commit, abort] = ["flush", "commit", "abort"].map(|word| json!(word));
    let [ann, bob] = [SECRET, "bob"].map(record);
    for codec in ["none", "gzip", "snappy", "lz4", "zstd"] {
        let records = [&ann, &bob, &ann, &flush, &ann].map(Value::clone);
        let settings = [("compression.type", codec), ("linger.ms", "1000")];
        client.produce(TOPIC, 0, &records, &settings);
    }
    // Each transaction starts with a batch that is emptied. The last one stays open.
    let transaction = [&ann, &flush, &bob];
    let records = [
        &transaction[..],
        &[&commit],
        &transaction,
        &[&abort],
        &transaction,
    ]
    .concat();
    let records: Vec<_> = records.into_iter().cloned().collect();
    let writer = [
        ("transactional.id", "writer"),
        ("transaction.timeout.ms", "900000"),
    ];
    let offsets = client.produce(TOPIC, 0, &records, &writer);
    let committed = without_secret(served(&mut client, Isolation::ReadCommitted));
    let all = without_secret(served(&mut client, Isolation::ReadUncommitted));
    assert_eq!((committed.len(), all.len()), (6, 8));

    client.stream(TOPIC, 10, 50, &[]);
    for node in NODES {
        client.wait_in_sync();
        cluster.stop(&[node]);
        let undo = cluster.scratch().join(format!("undo-{node}"));
        let flags = [
            "--key",
            SECRET,
            "--json",
            "--apply",
            "--undo-dir",
            undo.to_str().unwrap(),
        ];
        let run = cluster.kdump("erase", &[node], &flags).exits(0);
        assert_eq!(run.lines("erased").len(), 18);
        cluster.start(&[node]);
    }
    client.wait_in_sync();
    assert_eq!(
        client.latest(TOPIC, 0, Isolation::ReadCommitted),
        offsets[4]
    );

    // A new replica is built from the erased log.
    cluster.stop(&[3]);
    fs::remove_dir_all(cluster.log_dir(3).join("users-0")).unwrap();
    cluster.start(&[3]);
    client.wait_in_sync();
    let streamed = client.stop_stream() as usize;
    // A new producer of the same id aborts the open transaction.
    client.produce(TOPIC, 0, &[bob, commit], &writer);

    let mut first_answer = None;
    for node in NODES {
        client.lead(TOPIC, 0, node);
        let records = served(&mut client, Isolation::ReadCommitted);
        assert_eq!(records[..committed.len()], committed);
        assert!(streamed > 0 && records.len() == committed.len() + streamed + 1);
        assert_eq!(
            served(&mut client, Isolation::ReadUncommitted)[..all.len()],
            all
        );
        assert!(*first_answer.get_or_insert_with(|| records.clone()) == records);
    }
    drop(client);
    cluster.kill(&NODES);
    for node in NODES {
        for (file, bytes) in contents(&cluster.log_dir(node).join("users-0")) {
            assert!(
                !String::from_utf8_lossy(&bytes).contains(SECRET),
                "{file:?}"
            );
        }
    }
    let search = kdump!(
        "grep",
        "-F",
        SECRET,
        cluster.log_dir(1),
        cluster.log_dir(2),
        cluster.log_dir(3)
    );
    search.exits(1);
    cluster.kdump("verify", &NODES, &["--deep"]).exits(0);
}
