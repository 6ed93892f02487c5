//! Brokers under ZooKeeper, with the files of a real ZooKeeper server.

mod files;
mod settings;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Run, copy_of};

/// A fresh copy of `fixtures/zookeeper-3.9`.
struct Site {
    scratch: TempDir,
    broker: PathBuf,
    zookeeper: PathBuf,
}

impl Site {
    fn new() -> Self {
        let (scratch, root) = copy_of("zookeeper-3.9");
        Self {
            scratch,
            broker: root.join("broker"),
            zookeeper: root.join("zookeeper"),
        }
    }

    /// One of the server's files. They are `snapshot.0`, `.22` and `.45`, and `log.1`, `.24` and `.47`.
    fn file(&self, name: &str) -> PathBuf {
        self.zookeeper.join("version-2").join(name)
    }

    /// Runs a command on the broker, with JSON as its output.
    fn run(&self, command: &str, flags: &[&str]) -> Run {
        let mut words = vec![command.as_ref(), self.broker.as_os_str(), "--json".as_ref()];
        words.extend(["--zookeeper-data".as_ref(), self.zookeeper.as_os_str()]);
        words.extend(flags.iter().map(|flag| Path::new(flag).as_os_str()));
        crate::support::run(&words, &[])
    }
}

fn pick(lines: Vec<Value>, names: &[&str]) -> Value {
    let row = |line: &Value| Value::from_iter(names.iter().map(|name| line[*name].clone()));
    lines.iter().map(row).collect()
}

#[test]
fn metadata_has_the_topics_with_their_ids_replicas_and_settings() {
    let site = Site::new();
    let run = site.run("metadata", &[]).exits(0);
    assert_eq!(
        pick(run.lines("topic"), &["topic", "partitions"]),
        json!([["accounts", 1], ["orders", 2], ["plain", 1]])
    );
    let orders = &run.lines("topic")[1];
    assert_eq!(orders["settings"]["index.interval.bytes"], "256");
    let on_disk = std::fs::read_to_string(site.broker.join("orders-0/partition.metadata")).unwrap();
    assert!(on_disk.ends_with(orders["topic_id"].as_str().unwrap()));
    assert_eq!(
        pick(run.lines("assignment"), &["replicas", "isr", "offline"])[0],
        json!([[1], [1], true])
    );
    let cluster = &run.lines("cluster")[0];
    assert_eq!(cluster["mode"], "zookeeper");
    assert_eq!(cluster["settings"]["log.retention.ms"], "31536000000000");
}

#[test]
fn a_deleted_topic_is_remembered_with_its_settings_and_what_is_left_of_it() {
    let site = Site::new();
    let text = kdump!("metadata", site.broker, "--zookeeper-data", site.zookeeper);
    let text = text.exits(0).text();
    assert!(text.contains("a running broker will erase them"), "{text}");
    let create = "--create --topic doomed --partitions 1 --replication-factor 1 \
                  --config retention.ms=604800001";
    assert!(text.contains(create), "{text}");
    assert!(text.contains("min.compaction.lag.ms of topic accounts went from not set to 60000"));
}

#[test]
fn no_secret_is_shown() {
    let site = Site::new();
    for format in ["text", "table", "json"] {
        let flags = ["--zookeeper-data".as_ref(), site.zookeeper.as_path()];
        let run = kdump!(
            "metadata",
            flags[0],
            flags[1],
            "--history",
            "--format",
            format
        );
        let shown = run.exits(0).text();
        assert!(shown.contains("ssl.key.password of broker 1 was changed"));
        for part in ["alice", "stored_key", "encryptedPassword", "salt"] {
            assert!(!shown.contains(part), "{part} is in {shown}");
        }
    }
}

#[test]
fn stats_knows_each_topics_policy_and_else_asks_for_zookeeper() {
    let site = Site::new();
    let causes = pick(
        site.run("stats", &[]).exits(0).lines("kept"),
        &["topic", "cause"],
    );
    assert_eq!(causes[0], json!(["orders", "no_retention"]));
    let blind = kdump!("stats", site.broker).exits(0).text();
    assert!(blind.contains("--zookeeper-data") && !blind.contains("metadata log"));
}

#[test]
fn a_topic_without_retention_is_not_offered_shorter_segments() {
    let site = Site::new();
    let run = site.run("stats", &["--topic", "orders", "--partition", "1"]);
    let kept = run.exits(0).lines("kept");
    assert_eq!(
        pick(kept, &["cause", "command"]),
        json!([["no_retention", null]])
    );
}

#[test]
fn a_healthy_broker_raises_no_alarm() {
    let site = Site::new();
    site.run("verify", &["--fail-on", "warning"]).exits(0);
    site.run("repair", &[]).exits(0);
}

#[test]
fn another_clusters_state_is_not_held_against_the_broker() {
    let site = Site::new();
    let meta = "version=0\nbroker.id=1\ncluster.id=q1Sh-9_ISia_zwGINzRvyQ\n";
    std::fs::write(site.broker.join("meta.properties"), meta).unwrap();
    let kept = site.run("stats", &[]).lines("kept");
    assert!(kept.iter().all(|line| line["cause"] == "settings_unknown"));
    let run = site.run("metadata", &[]).exits(0);
    assert!(
        run.stderr
            .contains("belong to cluster q1Sh-9_ISia_zwGINzRvyQ")
    );
}
