//! The commands that `groups`, `transactions`, `stats` and `metadata` print, pasted into a shell
//! beside a real broker, do what they say.

#[path = "../cli/answering/commits.rs"]
mod commits;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::client::Isolation::{ReadCommitted, ReadUncommitted};
use crate::harness::{Broker, classpath, format, wait_until};
use crate::support::{Run, copy_of, files, flip, frames, patch};

const HOUR: i64 = 3_600_000;

/// Runs a command as an operator would, with Kafka's scripts on the path, and gives its output.
#[track_caller]
fn paste(broker: &Broker, command: &str) -> String {
    let scripts = [
        (
            "consumer-groups",
            "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
        ),
        ("configs", "org.apache.kafka.tools.ConfigCommand"),
        (
            "delete-records",
            "org.apache.kafka.tools.DeleteRecordsCommand",
        ),
        ("topics", "org.apache.kafka.tools.TopicCommand"),
        ("transactions", "org.apache.kafka.tools.TransactionsCommand"),
    ];
    classpath();
    let bin = TempDir::new().unwrap();
    for (name, class) in scripts {
        let script = bin.path().join(format!("kafka-{name}.sh"));
        fs::write(
            &script,
            format!("#!/bin/sh\nexec \"$KAFKA\" {class} \"$@\"\n"),
        )
        .unwrap();
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let output = Command::new("bash")
        .args(["-eo", "pipefail", "-c", command])
        .env(
            "PATH",
            format!(
                "{}:{}",
                bin.path().display(),
                std::env::var("PATH").unwrap()
            ),
        )
        .env(
            "KAFKA",
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kafka/kafka"),
        )
        .env("BOOTSTRAP", broker.address())
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        output.status.success() && !said.contains("Error") && !said.contains("Exception"),
        "{command}\n{said}"
    );
    said
}

/// The lines of the text that are commands with this word.
fn commands(run: &Run, word: &str) -> Vec<String> {
    let is_command = |line: &&str| {
        ["kafka-", "echo ", "mkdir "]
            .iter()
            .any(|start| line.starts_with(start))
    };
    run.text()
        .lines()
        .map(str::trim)
        .filter(is_command)
        .filter(|line| line.contains(word))
        .map(String::from)
        .collect()
}

#[test]
fn each_stuck_group_gets_going() {
    let (_scratch, dir) = copy_of("kraft");
    let (orders, gzip) = (
        &files(&dir.join("orders-0"), "log")[1],
        &files(&dir.join("codec.gzip-0"), "log")[0],
    );
    let (zeroed, flipped) = (frames(orders)[20], frames(gzip)[7]);
    patch(orders, zeroed.position, &[0; 100]);
    flip(gzip, flipped.position + 80, 1);
    let offsets = [
        ("trimmed", 100),
        ("codec.lz4", 9999),
        ("orders", zeroed.first),
        ("codec.gzip", flipped.first),
        ("payments", 942),
    ];
    commits::commit(&dir, "billing", &offsets);
    let (text, json) = (
        kdump!("groups", dir, "--group", "billing").exits(1),
        kdump!("groups", dir, "--group", "billing", "--json").exits(1),
    );
    let unknown = kdump!("transactions", dir.join("payments-0")).exits(0);

    let broker = Broker::start(&dir, &[]);
    let mut client = broker.client();
    for (topic, offset) in &offsets[..4] {
        let stuck = client.consume(topic, 0, Some(*offset), ReadUncommitted);
        assert!(
            stuck.records.is_empty() && (stuck.error.is_some() || stuck.end < *offset),
            "{topic}: {stuck:?}"
        );
    }
    let resets = commands(&text, "--reset-offsets");
    assert_eq!(resets.len(), 4, "{}", text.text());
    resets
        .iter()
        .for_each(|command| drop(paste(&broker, command)));
    let committed = client.committed("billing");
    for line in json
        .lines("group_offset")
        .iter()
        .filter(|line| !line["reset_offset"].is_null())
    {
        let (topic, offset) = (
            line["topic"].as_str().unwrap(),
            line["reset_offset"].as_i64().unwrap(),
        );
        assert_eq!(committed[&format!("{topic}-0")], offset);
        let read = client.consume(topic, 0, Some(offset), ReadUncommitted);
        assert_eq!(
            (read.error, read.position),
            (None, line["high_watermark"].as_i64().unwrap()),
            "{topic}"
        );
    }

    assert_eq!(client.latest("payments", 0, ReadCommitted), 942);
    assert!(paste(&broker, &commands(&unknown, "find-hanging")[0]).contains("ProducerId"));
    paste(&broker, &commands(&text, "forceTerminateTransaction")[0]);
    wait_until("the transaction is aborted", || {
        client.latest("payments", 0, ReadCommitted) > 942
    });
}

#[test]
fn a_hanging_transaction_is_aborted() {
    let (_scratch, dir) = copy_of("kraft");
    let state = dir.join("__transaction_state-0");
    files(&state, "log")
        .iter()
        .chain(&files(&state, "index"))
        .chain(&files(&state, "timeindex"))
        .for_each(|file| fs::remove_file(file).unwrap());
    fs::write(state.join("00000000000000000405.log"), "").unwrap();
    commits::commit(&dir, "billing", &[("payments", 942)]);
    let text = kdump!("groups", dir, "--group", "billing", "--now", "2030-01-01").exits(0);
    let broker = Broker::start(&dir, &[]);
    let mut client = broker.client();
    assert_eq!(client.latest("payments", 0, ReadCommitted), 942);
    paste(&broker, &commands(&text, " abort ")[0]);
    wait_until("the transaction is aborted", || {
        client.latest("payments", 0, ReadCommitted) > 942
    });
}

fn line_of(dir: &Path, kind: &str, topic: &str) -> Value {
    kdump!("stats", dir, "--topic", topic, "--json")
        .lines(kind)
        .pop()
        .unwrap_or_default()
}

#[test]
fn each_remedy_frees_what_it_promises() {
    let (_scratch, dir) = format();
    let eager = [
        ("log.retention.check.interval.ms", "200"),
        ("log.initial.task.delay.ms", "0"),
        ("log.cleaner.backoff.ms", "200"),
    ];
    let broker = Broker::start(&dir, &eager);
    let mut client = broker.client();
    let now = jiff::Timestamp::now().as_millisecond();
    let mut fill = |topic, settings: &[(&str, &str)], time: &dyn Fn(i64) -> i64| {
        client.create(
            topic,
            1,
            &[settings, &[("internal.segment.bytes", "2500")]].concat(),
        );
        let record = |n: i64| {
            [
                json!({"key": (n % 2).to_string(), "value": "v".repeat(1000), "timestamp": time(n)}),
                json!("flush"),
            ]
        };
        client.produce(topic, 0, &(0..20).flat_map(record).collect::<Vec<_>>(), &[]);
    };
    fill("for-ever", &[("retention.ms", "-1")], &|n| {
        now - (20 - n) * HOUR + HOUR / 2
    });
    fill("fresh", &[("retention.ms", "604800000")], &|_| now);
    let any_time = [
        ("retention.ms", "3600000"),
        ("message.timestamp.after.max.ms", "9223372036854775807"),
    ];
    fill("future", &any_time, &|n| match n {
        0 => now * 1000,
        1..16 => now - 5 * HOUR,
        _ => now,
    });
    fill(
        "lagged",
        &[
            ("cleanup.policy", "compact"),
            ("min.compaction.lag.ms", "86400000"),
        ],
        &|_| now,
    );
    fill(
        "lazy",
        &[
            ("cleanup.policy", "compact"),
            ("min.cleanable.dirty.ratio", "1"),
        ],
        &|_| now,
    );
    for (topic, setting) in [
        ("unrolled", ("retention.ms", "3600000")),
        ("active", ("cleanup.policy", "compact")),
    ] {
        client.create(topic, 1, &[setting]);
        let records = [
            json!({"key": "k", "timestamp": now - 48 * HOUR}),
            json!("flush"),
            json!({"key": "k", "timestamp": now}),
        ];
        client.produce(topic, 0, &records, &[]);
    }
    wait_until("the high watermarks are on disk", || {
        let partition = line_of(&dir, "partition", "active");
        partition["high_watermark_source"] == "checkpoint" && partition["high_watermark"] == 2
    });

    let size = |topic| {
        line_of(&dir, "topic", topic)["bytes"]
            .as_u64()
            .unwrap_or(u64::MAX)
    };
    for (topic, cause, word) in [
        ("for-ever", "no_retention", "retention.ms=43200000"),
        ("fresh", "within_retention", "retention.bytes="),
        ("future", "future_timestamp", "kafka-delete-records.sh"),
        ("lagged", "min_compaction_lag", "min.compaction.lag.ms=0"),
        ("lazy", "dirty_ratio", "min.cleanable.dirty.ratio=0.01"),
        ("unrolled", "segment_not_rolled", "segment.ms=3600000"),
        ("active", "active_segment", "max.compaction.lag.ms=86400000"),
    ] {
        let (kept, before) = (line_of(&dir, "kept", topic), size(topic));
        assert_eq!(kept["cause"], cause, "{kept}");
        let printed = commands(&kdump!("stats", dir, "--topic", topic), word);
        assert_eq!(json!(printed), json!([kept["command"]]));
        paste(&broker, &printed[0]);
        let least_left = before - kept["frees_bytes"].as_u64().unwrap();
        match cause {
            "no_retention" | "within_retention" | "future_timestamp" => {
                wait_until(topic, || size(topic) == least_left)
            }
            // The next record starts a segment of its own.
            "segment_not_rolled" => {
                client.produce(topic, 0, &[json!({"value": "v"})], &[]);
                assert_eq!(files(&dir.join("unrolled-0"), "log").len(), 2);
            }
            "active_segment" => {
                client.produce(topic, 0, &[json!({"key": "k"})], &[]);
                wait_until(topic, || {
                    line_of(&dir, "topic", topic)["records"]
                        .as_u64()
                        .is_some_and(|count| count < 3)
                });
            }
            _ => wait_until(topic, || (least_left..before / 2).contains(&size(topic))),
        }
    }
}

#[test]
fn the_commands_for_tiered_and_unreplicated_data_are_taken() {
    let (_scratch, dir) = copy_of("kraft");
    let checkpoint = dir.join("replication-offset-checkpoint");
    let sound = fs::read_to_string(&checkpoint).unwrap();
    fs::write(
        &checkpoint,
        sound.replace("accounts 0 1764", "accounts 0 0"),
    )
    .unwrap();
    fs::write(dir.join("cleaner-offset-checkpoint"), "0\n0\n").unwrap();
    let unreplicated = line_of(&dir, "kept", "accounts");
    assert_eq!(unreplicated["cause"], "high_watermark");

    let broker = Broker::start(&dir, &[]);
    assert!(paste(&broker, unreplicated["command"].as_str().unwrap()).contains("Isr: 1"));
    let mut client = broker.client();
    client.create(
        "cold",
        1,
        &[
            ("remote.storage.enable", "true"),
            ("retention.ms", "604800000"),
        ],
    );
    client.produce("cold", 0, &[json!({"value": "v"})], &[]);
    paste(
        &broker,
        line_of(&dir, "kept", "cold")["command"].as_str().unwrap(),
    );
    let topic = kdump!("metadata", dir, "--topic", "cold", "--json")
        .lines("topic")
        .remove(0);
    assert_eq!(topic["settings"]["local.retention.ms"], "3600000");
}

#[test]
fn a_setting_is_taken_back_and_a_deleted_topic_is_saved() {
    let (_scratch, dir) = format();
    let broker = Broker::start(&dir, &[]);
    let mut client = broker.client();
    client.create(
        "invoices",
        2,
        &[("cleanup.policy", "compact,delete"), ("retention.ms", "-1")],
    );
    client.produce(
        "invoices",
        1,
        &[json!({"key": "k", "value": "precious"})],
        &[],
    );
    let topic = || {
        let line = kdump!("metadata", dir, "--topic", "invoices", "--json")
            .lines("topic")
            .pop()
            .unwrap_or_default();
        json!([line["partitions"], line["settings"]])
    };
    let original = topic();
    for change in ["cleanup.policy=compact", "segment.ms=60000"] {
        paste(
            &broker,
            &format!(
                "kafka-configs.sh --bootstrap-server $BOOTSTRAP --topic invoices --alter --add-config {change}"
            ),
        );
        assert_ne!(topic(), original);
        paste(
            &broker,
            &commands(&kdump!("metadata", dir).exits(0), "--alter")[0],
        );
        assert_eq!(topic(), original);
    }
    let bare = TempDir::new().unwrap();
    crate::support::copy_tree(&dir.join("invoices-1"), &bare.path().join("invoices-1"));
    let describe = &commands(
        &kdump!("stats", bare.path().join("invoices-1")).exits(0),
        "--describe",
    )[0];
    assert!(paste(&broker, describe).contains("retention.ms=-1"));

    paste(
        &broker,
        "kafka-topics.sh --bootstrap-server $BOOTSTRAP --delete --topic invoices",
    );
    wait_until("the directories are renamed", || {
        !dir.join("invoices-0").exists() && !dir.join("invoices-1").exists()
    });
    let text = kdump!("metadata", dir).exits(0);
    paste(&broker, &commands(&text, "mv ")[0]);
    paste(&broker, &commands(&text, "--create")[0]);
    assert_eq!(topic(), original);
    let saved = fs::read_dir(dir.with_file_name("data-rescued"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    assert_eq!(
        saved
            .map(|saved| kdump!("cat", saved, "-f", "%s").exits(0).text())
            .collect::<String>(),
        "precious"
    );
    broker.stop();
}
