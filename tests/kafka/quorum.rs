//! Clusters that have lost their metadata log or their quorum come back after one `repair`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::client::{Client, Isolation, Record};
use crate::harness::cluster::{Cluster, Shape};
use crate::harness::{tool, wait_until};
use crate::support::{self, Run};

const USER: &str = "alice";
const PASSWORD: &str = "a password of the tests";
const TOPICS: [&str; 2] = ["orders", "late"];
const CONFIG_COMMAND: &str = "org.apache.kafka.tools.ConfigCommand";
const A_WEEK: &str = "604800000";

/// A cluster with topics, a group, an open transaction and perhaps a user, and what it served.
struct Story {
    cluster: Cluster,
    client: Client,
    topic_ids: BTreeMap<String, String>,
    records: [Vec<Record>; 2],
}

fn value(text: &str) -> Value {
    json!({ "value": text })
}

fn topic_ids(client: &mut Client) -> BTreeMap<String, String> {
    let partitions = client.partitions().into_iter();
    partitions.map(|(name, it)| (name, it.topic_id)).collect()
}

fn committed_records(client: &mut Client, topic: &str) -> Vec<Record> {
    let consumed = client.consume(topic, 0, None, Isolation::ReadCommitted);
    assert_eq!(consumed.error, None);
    consumed.records
}

impl Story {
    /// Fills a new cluster, and then cuts its power.
    fn until_the_crash(shape: Shape) -> Self {
        let replicas = shape.brokers.len() as u32;
        let mut cluster = Cluster::started(shape);
        let mut client = cluster.client();
        client.create_replicated("orders", 3, replicas, &[("retention.ms", A_WEEK)]);
        if cluster.shape.is_secured {
            client.create_replicated("inbox", 1, replicas, &[]);
            client.add_user(USER, PASSWORD, "inbox");
        }
        client.create_replicated("late", 1, replicas, &[("retention.ms", A_WEEK)]);
        client.produce("late", 0, &[value("one"), value("two")], &[]);
        let transactions = [
            value("committed"),
            json!("commit"),
            value("aborted"),
            json!("abort"),
            value("left open"),
        ];
        let id = [("transactional.id", "writer")];
        client.produce("orders", 0, &transactions, &id);
        client.commit("billing", "late", 0, 1);
        client.wait_in_sync();
        let topic_ids = topic_ids(&mut client);
        let records = TOPICS.map(|topic| committed_records(&mut client, topic));
        assert_eq!(records.each_ref().map(Vec::len), [1, 2]);
        // The producer of the open transaction goes down with the cluster.
        drop(client);
        cluster.kill(&cluster.ids());
        Self {
            client: cluster.client(),
            cluster,
            topic_ids,
            records,
        }
    }

    /// Spoils the batch that created the topic `late`, in a node's metadata log.
    fn spoil_creation_of_late(&self, node: u32) {
        let log = support::files(&self.cluster.metadata_log(node), "log").remove(0);
        let bytes = fs::read(&log).unwrap();
        let at = memchr::memmem::find(&bytes, b"\x05late").unwrap();
        support::patch(&log, at as u64, &[0x55; 24]);
    }

    fn repair(&self, nodes: &[u32], flags: &[&str]) -> Run {
        let undo = self.cluster.scratch().join("undo");
        let apply = ["--apply", "--undo-dir", undo.to_str().unwrap()];
        let repair = self
            .cluster
            .kdump("repair", nodes, &[flags, &apply].concat());
        assert!(repair.status < 2, "{}", repair.stderr);
        println!("{}", repair.text());
        kafka_reads_the_snapshot(&self.cluster.metadata_log(nodes[0]));
        repair
    }

    /// Starts the nodes, and holds the cluster to all that it did before.
    fn comes_back(&mut self, nodes: &[u32]) {
        self.cluster.start(nodes);
        let client = &mut self.client;
        wait_until("the topics are known", || !topic_ids(client).is_empty());
        client.wait_in_sync();
        assert_eq!(topic_ids(client), self.topic_ids);
        let records = TOPICS.map(|topic| committed_records(client, topic));
        assert_eq!(records, self.records);
        assert_eq!(client.committed("billing")["late-0"], 1);
        if self.cluster.shape.is_secured {
            let address = self.cluster.scram_address(nodes[0]);
            let mut send = |topic| client.produce_as(&address, USER, PASSWORD, topic);
            assert_eq!(send("inbox"), Ok(vec![0]));
            assert!(send("orders").unwrap_err().contains("Authorization"));
        }

        // The new transaction ends the open one. The new producer must get a new id.
        let id = [("transactional.id", "writer")];
        client.produce("orders", 0, &[value("after"), json!("commit")], &id);
        client.produce("late", 0, &[value("three")], &[]);
        client.create("new", 1, &[("min.insync.replicas", "1")]);
        client.produce("new", 0, &[value("first")], &[]);

        self.cluster.kill(nodes);
        self.cluster.start(nodes);
        client.wait_in_sync();
        for (topic, count) in [("orders", 2), ("late", 3), ("new", 1)] {
            wait_until("each record is served", || {
                committed_records(client, topic).len() == count
            });
        }
        let late = self.cluster.log_dirs(nodes[0]).into_iter();
        let late = late.map(|dir| dir.join("late-0")).find(|dir| dir.exists());
        let batches = kdump!("dump", late.unwrap(), "--json").lines("batch");
        let (first, last) = (&batches[0], &batches[batches.len() - 1]);
        for field in ["producer_id", "partition_leader_epoch"] {
            assert!(last[field].as_i64().unwrap() > first[field].as_i64().unwrap());
        }
    }
}

/// The node has one snapshot. Kafka's own classes decode every record of it as kdump does.
fn kafka_reads_the_snapshot(metadata_log: &Path) {
    let snapshots = support::files(metadata_log, "checkpoint");
    assert_eq!(snapshots.len(), 1, "{snapshots:?}");
    let flag = "--cluster-metadata-decoder";
    let theirs = tool("dump-log", &[&flag, &"--files", &snapshots[0]]).exits(0);
    assert!(theirs.text().contains("PARTITION_RECORD"));
    assert!(theirs.text().contains("SnapshotFooter"));
    let ours = kdump!("dump", flag, "--files", snapshots[0]).exits(0);
    assert_eq!(ours.text(), theirs.text());
}

/// Runs the lines that a repair printed for one of Kafka's tools, in a shell, as they stand.
fn run_printed(repair: &Run, script: &str, class: &str, cluster: &Cluster) {
    let text = repair.text();
    let lines = text.lines().map(str::trim);
    let printed: Vec<_> = lines.filter(|line| line.starts_with(script)).collect();
    assert!(!printed.is_empty(), "{text}");
    for line in printed {
        let launcher = format!("env -u KAFKA_RELEASE tests/kafka/kafka {class}");
        let output = std::process::Command::new("sh")
            .args(["-c", &line.replacen(script, &launcher, 1)])
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .env("BOOTSTRAP", cluster.address())
            .env("KAFKA_RELEASE", "4.4")
            .output()
            .unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
    }
}

#[test]
fn a_single_node_is_rebuilt_from_its_partitions() {
    let mut story = Story::until_the_crash(Shape {
        is_dynamic: true,
        disks: 2,
        ..Shape::combined(1)
    });
    fs::remove_dir_all(story.cluster.metadata_log(1)).unwrap();
    let config = story.cluster.config(1);
    let flags = ["--config", config.to_str().unwrap(), "--accept-loss"];
    let repair = story.repair(&[1], &flags);
    story.comes_back(&[1]);
    assert_eq!(story.client.settings("orders")["retention.ms"], "-1");

    let tools = [
        (
            "kafka-metadata-quorum.sh",
            "org.apache.kafka.tools.MetadataQuorumCommand",
        ),
        ("kafka-features.sh", "org.apache.kafka.tools.FeatureCommand"),
        ("kafka-configs.sh", CONFIG_COMMAND),
    ];
    for (script, class) in tools {
        run_printed(&repair, script, class, &story.cluster);
    }
    assert!(!story.client.settings("orders").contains_key("retention.ms"));
}

#[test]
fn a_dynamic_quorum_survives_a_batch_lost_on_all_copies_and_a_new_disk() {
    let mut story = Story::until_the_crash(Shape {
        is_dynamic: true,
        is_secured: true,
        ..Shape::combined(3)
    });
    story.spoil_creation_of_late(1);
    story.spoil_creation_of_late(2);
    story.cluster.replace_disks(&[3]);
    story.repair(&[1, 2, 3], &["--accept-loss"]);
    // Without node 2 there is a quorum only if the new disk has become a voter's.
    story.cluster.start(&[1, 3]);
    story.comes_back(&[1, 2, 3]);
    assert_eq!(story.client.settings("orders")["retention.ms"], A_WEEK);
    assert_eq!(story.client.settings("late")["retention.ms"], "-1");
}

#[test]
fn a_brokers_copy_brings_back_the_last_of_three_dedicated_controllers() {
    let mut story = Story::until_the_crash(Shape {
        is_dynamic: true,
        is_secured: true,
        ..Shape::dedicated(3, 1)
    });
    story.cluster.shape.controllers = vec![101];
    story.cluster.replace_disks(&[101]);
    story.repair(&[1, 101], &["--gone", "102,103"]);
    story.comes_back(&[1, 101]);
    assert_eq!(story.client.settings("late")["retention.ms"], A_WEEK);
}

#[test]
fn the_survivor_of_a_static_quorum_of_kafka_3_6_goes_on_alone() {
    let mut story = Story::until_the_crash(Shape {
        release: Some("3.6.2"),
        is_secured: true,
        ..Shape::combined(3)
    });
    story.spoil_creation_of_late(2);
    let config = story.cluster.config(2);
    let config = config.to_str().unwrap();
    let repair = story.repair(
        &[2],
        &["--config", config, "--gone", "1,3", "--accept-loss"],
    );
    let address = story.cluster.controller_address(2);
    assert!(
        repair
            .text()
            .contains(&format!("controller.quorum.voters=2@{address}\n"))
    );
    story.cluster.shape.controllers = vec![2];
    story.cluster.shape.brokers = vec![2];
    story.cluster.start(&[2]);
    // Without the lower min.insync.replicas, no transaction can begin.
    run_printed(&repair, "kafka-configs.sh", CONFIG_COMMAND, &story.cluster);
    story.comes_back(&[2]);
}

#[test]
fn a_kept_volume_takes_the_node_id_and_the_address_of_its_new_container() {
    let mut story = Story::until_the_crash(Shape {
        is_dynamic: true,
        ..Shape::combined(1)
    });
    story.cluster.rename(1, 7);
    let _old_address = story.cluster.move_controller(7);
    let config = story.cluster.config(7);
    story.repair(
        &[7],
        &["--config", config.to_str().unwrap(), "--voters", "7"],
    );
    story.comes_back(&[7]);
    assert_eq!(story.client.settings("late")["retention.ms"], A_WEEK);
}
