//! The recipes for one broker.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::TempDir;

use super::Scene;
use crate::harness::client::{Isolation, Record};
use crate::harness::{self, Broker, wait_until};
use crate::support::{files, flip, frames};

/// A broker with records in both partitions of `orders`.
struct Single {
    scratch: TempDir,
    dir: PathBuf,
    broker: Option<Broker>,
    records: Vec<Vec<Record>>,
}

impl Scene for Single {
    fn home(&self) -> &Path {
        self.scratch.path()
    }

    fn address(&self) -> String {
        let broker = self.broker.as_ref();
        broker.map(Broker::address).unwrap_or_default()
    }

    fn act(&mut self, instruction: &str) {
        match instruction {
            "# Start the broker." => self.broker = Some(Broker::start(&self.dir, &[])),
            "# Stop the broker." => self.stop(),
            _ => panic!("{instruction}"),
        }
    }
}

impl Single {
    fn new() -> Self {
        let (scratch, dir) = harness::format();
        let broker = Broker::start(&dir, &[]);
        let mut client = broker.client();
        client.create("orders", 2, &[("max.message.bytes", "2000000")]);
        // Small batches, so that a wrong byte can be corrected with good odds.
        let settings = [("batch.size", "1000")];
        let records: Vec<_> = (0..300)
            .map(|number| json!({ "key": "k", "value": format!("order {number}") }))
            .collect();
        for partition in 0..2 {
            client.produce("orders", partition, &records, &settings);
        }
        let mut scene = Self {
            scratch,
            dir,
            broker: Some(broker),
            records: Vec::new(),
        };
        scene.records = scene.consume();
        scene
    }

    fn consume(&self) -> Vec<Vec<Record>> {
        let mut client = self.broker.as_ref().unwrap().client();
        let consume = |it| client.consume("orders", it, None, Isolation::ReadCommitted);
        (0..2).map(consume).map(|it| it.records).collect()
    }

    fn stop(&mut self) {
        self.broker.take().unwrap().stop();
    }

    /// Afterwards every record is served at its old offset, and a new producer is taken.
    fn comes_back_by(mut self, heading: &str) {
        self.follow(heading);
        assert!(self.consume() == self.records);
        let mut client = self.broker.as_ref().unwrap().client();
        let record = json!({ "key": "k", "value": "new" });
        assert_eq!(client.produce("orders", 0, &[record], &[]), [300]);
    }
}

#[test]
fn a_broker_that_will_not_start() {
    let mut scene = Single::new();
    scene.stop();
    let log = files(&scene.dir.join("orders-0"), "log").remove(0);
    flip(&log, frames(&log)[0].size - 3, 0x5a);
    fs::create_dir(scene.dir.join("lost+found")).unwrap();
    for file in [
        "orders-0/leader-epoch-checkpoint",
        "orders-1/partition.metadata",
        "recovery-point-offset-checkpoint",
    ] {
        fs::write(scene.dir.join(file), [0; 9]).unwrap();
    }
    scene.comes_back_by("The broker will not start");
}

#[test]
fn a_deleted_topic() {
    let scene = Single::new();
    scene.shell("kafka-topics.sh --bootstrap-server $BOOTSTRAP --delete --topic orders");
    wait_until("the directories are renamed", || {
        ["orders-0", "orders-1"]
            .iter()
            .all(|name| !scene.dir.join(name).exists())
    });
    scene.comes_back_by("A topic was deleted by mistake");
}

#[test]
fn a_lost_metadata_log() {
    let mut scene = Single::new();
    scene.stop();
    fs::remove_dir_all(scene.dir.join("__cluster_metadata-0")).unwrap();
    harness::write_configuration(scene.scratch.path(), &scene.dir);
    scene.comes_back_by("The metadata log is lost");
}
