//! The recipes that need a broker, followed word for word as `docs/recipes.md` has them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use crate::harness::client::{Isolation, Record};
use crate::harness::{self, Broker, wait_until};
use crate::support::{BINARY, files, flip, frames};

/// A broker with records in both partitions of `orders`.
struct Scene {
    scratch: TempDir,
    dir: PathBuf,
    broker: Option<Broker>,
    records: Vec<Vec<Record>>,
}

impl Scene {
    fn new() -> Self {
        let (scratch, dir) = harness::format();
        let broker = Broker::start(&dir, &[]);
        let mut client = broker.client();
        client.create("orders", 2, &[("max.message.bytes", "2000000")]);
        let records: Vec<_> = (0..300)
            .map(|number| json!({ "key": "k", "value": format!("order {number}") }))
            .collect();
        (0..2).for_each(|partition| drop(client.produce("orders", partition, &records, &[])));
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
        (0..2)
            .map(|partition| {
                client
                    .consume("orders", partition, None, Isolation::ReadCommitted)
                    .records
            })
            .collect()
    }

    fn stop(&mut self) {
        self.broker.take().unwrap().stop();
    }

    /// Runs a line with Kafka's scripts at hand, and gives what it prints. Status 1 is an answer.
    fn shell(&self, line: &str) -> String {
        let kafka = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kafka/kafka");
        let address = self
            .broker
            .as_ref()
            .map(Broker::address)
            .unwrap_or_default();
        let script = format!(
            "kafka-topics.sh() {{ '{kafka}' org.apache.kafka.tools.TopicCommand \"$@\" || exit 2; }}\n\
             kafka-storage.sh() {{ '{kafka}' storage \"$@\" || exit 2; }}\n{}",
            line.replace("localhost:9092", &address)
        );
        let path = format!(
            "{}:{}",
            Path::new(BINARY).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let mut bash = Command::new("bash");
        let output = bash
            .args(["-c", &script])
            .current_dir(self.scratch.path())
            .env("PATH", path)
            .output()
            .unwrap();
        assert!(
            matches!(output.status.code(), Some(0 | 1)),
            "{line}: {output:?}"
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// Afterwards every record is served at its old offset, and a new producer is taken.
    fn follow(mut self, heading: &str) {
        let recipe = include_str!("../../docs/recipes.md")
            .split_once(heading)
            .unwrap()
            .1;
        let mut printed = String::new();
        for line in recipe.split("```").nth(1).unwrap().lines().skip(1) {
            match line {
                "# Start the broker." => self.broker = Some(Broker::start(&self.dir, &[])),
                "# Stop the broker." => self.stop(),
                "# Run each kafka-topics.sh line that it prints." => {
                    let commands = printed
                        .lines()
                        .filter(|line| line.trim_start().starts_with("kafka-topics.sh"));
                    assert_eq!(
                        commands.map(|command| self.shell(command)).count(),
                        1,
                        "{printed}"
                    );
                }
                command => printed = self.shell(command),
            }
        }
        assert!(self.consume() == self.records, "{printed}");
        let mut client = self.broker.as_ref().unwrap().client();
        assert_eq!(
            client.produce("orders", 0, &[json!({ "key": "k", "value": "new" })], &[]),
            [300]
        );
    }
}

#[test]
fn a_broker_that_will_not_start() {
    let mut scene = Scene::new();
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
    scene.follow("## The broker will not start");
}

#[test]
fn a_deleted_topic() {
    let scene = Scene::new();
    scene.shell("kafka-topics.sh --bootstrap-server localhost:9092 --delete --topic orders");
    wait_until("the directories are renamed", || {
        ["orders-0", "orders-1"]
            .iter()
            .all(|name| !scene.dir.join(name).exists())
    });
    scene.follow("## A topic was deleted by mistake");
}

#[test]
fn a_lost_metadata_log() {
    let mut scene = Scene::new();
    scene.stop();
    fs::remove_dir_all(scene.dir.join("__cluster_metadata-0")).unwrap();
    harness::write_configuration(scene.scratch.path(), &scene.dir);
    scene.follow("## The metadata log is lost");
}
