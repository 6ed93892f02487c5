//! The recipes for a cluster, one after the other, on three brokers with two disks each and a
//! dedicated controller.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Scene;
use crate::harness::client::{Client, Isolation, Record};
use crate::harness::cluster::{Cluster, Shape};
use crate::harness::wait_until;
use crate::support::{files, frames, patch, resize};

const BROKERS: [u32; 3] = [1, 2, 3];

impl Scene for Cluster {
    fn home(&self) -> &Path {
        self.scratch()
    }

    fn address(&self) -> String {
        Cluster::address(self)
    }

    fn act(&mut self, instruction: &str) {
        let words: Vec<_> = instruction.trim_end_matches('.').split(' ').collect();
        match words[1..] {
            ["Start", "all", "nodes"] => self.start(&self.ids()),
            ["Start", "node", id] => self.start(&[id.parse().unwrap()]),
            ["Stop", "node", id] => self.stop(&[id.parse().unwrap()]),
            _ => panic!("{instruction}"),
        }
    }
}

/// So many batches of one record.
fn batches(count: usize) -> Vec<Value> {
    let batch = |number| {
        [
            json!({ "value": format!("order {number}") }),
            json!("flush"),
        ]
    };
    (0..count).flat_map(batch).collect()
}

/// A partition's directory, on whichever disk of the node.
fn dir_of(cluster: &Cluster, node: u32, partition: &str) -> Option<PathBuf> {
    let disks = cluster.log_dirs(node).into_iter();
    disks.map(|it| it.join(partition)).find(|it| it.exists())
}

fn log_of(cluster: &Cluster, node: u32, partition: &str) -> PathBuf {
    files(&dir_of(cluster, node, partition).unwrap(), "log").remove(0)
}

fn spoil(log: &Path, batch: usize) {
    patch(log, frames(log)[batch].position + 61, &[0x55; 10]);
}

fn served(client: &mut Client, partition: u32) -> Vec<Record> {
    let consumed = client.consume("orders", partition, None, Isolation::ReadCommitted);
    assert_eq!(consumed.error, None);
    consumed.records
}

/// Each replica of each partition of `orders` leads in turn, and serves these records.
fn assert_all_serve(cluster: &Cluster, client: &mut Client, records: &[Vec<Record>; 2]) {
    client.wait_in_sync();
    for node in BROKERS {
        for (partition, records) in (0..).zip(records) {
            client.lead("orders", partition, node);
            wait_until("the replica serves every record", || {
                served(client, partition) == *records
            });
        }
    }
    fs::remove_dir_all(cluster.scratch().join("undo")).unwrap();
}

#[test]
fn a_power_cut_a_bad_replica_a_deleted_topic_and_an_offline_partition() {
    let mut cluster = Cluster::started(Shape {
        disks: 2,
        ..Shape::dedicated(1, 3)
    });
    let mut client = cluster.client();
    client.create_replicated("orders", 2, 3, &[("min.insync.replicas", "1")]);
    for partition in 0..2 {
        client.produce("orders", partition, &batches(10), &[]);
    }
    let records = [0, 1].map(|partition| served(&mut client, partition));
    assert_eq!(records.each_ref().map(Vec::len), [10, 10]);

    // No replica of orders-0 is whole.
    cluster.kill(&cluster.ids());
    for (node, batch) in [(1, 6), (2, 8)] {
        let log = log_of(&cluster, node, "orders-0");
        resize(&log, frames(&log)[batch].position);
    }
    spoil(&log_of(&cluster, 3, "orders-0"), 2);
    cluster.follow("The whole cluster lost power");
    assert_all_serve(&cluster, &mut client, &records);

    spoil(&log_of(&cluster, 3, "orders-1"), 4);
    assert_eq!(cluster.follow("One replica is damaged"), "");
    assert_all_serve(&cluster, &mut client, &records);

    cluster.shell("kafka-topics.sh --bootstrap-server $BOOTSTRAP --delete --topic orders");
    wait_until("the directories are renamed", || {
        let is_gone = |name| dir_of(&cluster, 1, name).is_none();
        is_gone("orders-0") && is_gone("orders-1")
    });
    cluster.follow("A topic with several replicas was deleted");
    client.wait_for_partitions("each has three replicas", |it| it.replicas.len() == 3);
    assert_all_serve(&cluster, &mut client, &records);

    // Node 1 ends up as the only replica in sync. Node 3 has more than node 2, but comes later.
    client.lead("orders", 0, 2);
    client.lead("orders", 0, 1);
    for node in [2, 3] {
        cluster.stop(&[node]);
        client.produce("orders", 0, &batches(3), &[]);
    }
    cluster.stop(&[1]);
    cluster.start(&[2, 3]);
    let verdict = cluster.follow("A partition is offline");
    assert!(verdict.contains("lacks 3 offsets"), "{verdict}");
    client.wait_for_partitions("each has a leader", |it| it.leader.is_some());
    assert_eq!(client.partitions()["orders-0"].leader, Some(3));
    wait_until("the best replica's records are served", || {
        served(&mut client, 0).len() == 13
    });
}
