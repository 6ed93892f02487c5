//! Why real brokers do not start, and what older releases and ZooKeeper do differently.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::cases::Dir;
use super::fields;
use super::situations::{Node, errors, finding};
use crate::support::{copy_of, copy_tree, files, lock, patch, resize};

const STALE_ID: &str = "version: 0\ntopic_id: Vx3kq0S1QnS9uYw7b2LmNg";

fn remove_segment(log: &Path) {
    for extension in ["log", "index", "timeindex"] {
        fs::remove_file(log.with_extension(extension)).unwrap();
    }
}

/// A partition of the ZooKeeper broker that has records.
fn filled_partition(broker: &Path) -> PathBuf {
    let mut dirs: Vec<_> = fs::read_dir(broker)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    dirs.sort();
    let has_records = |dir: &PathBuf| {
        dir.join("partition.metadata").exists()
            && fs::metadata(&files(dir, "log")[0]).unwrap().len() > 0
    };
    dirs.into_iter().rfind(has_records).unwrap()
}

#[test]
fn the_release_comes_from_the_disk_unless_it_is_named() {
    let release = |run: crate::support::Run| run.lines("broker")[0]["kafka_version"].clone();
    assert_eq!(release(kdump!("verify", "fixtures/kraft", "--json")), "4.4");
    assert_eq!(
        release(kdump!("verify", "fixtures/zookeeper", "--json")),
        "2.8 to 3.6"
    );
    let upgrade = kdump!(
        "verify",
        "fixtures/zookeeper",
        "--kafka-version",
        "4.0.1",
        "--json"
    )
    .exits(1);
    assert_eq!(
        errors(&upgrade),
        json!([["mode-mismatch", "refuses_to_start"]])
    );
    assert_eq!(release(upgrade), "4.0.1");
    let downgrade = kdump!(
        "verify",
        "fixtures/kraft",
        "--kafka-version",
        "3.9",
        "--json"
    )
    .exits(1);
    assert_eq!(
        errors(&downgrade),
        json!([["metadata-version-unsupported", "refuses_to_start"]])
    );
}

#[test]
fn kafka_3_6_erases_what_later_releases_set_aside() {
    let (_scratch, dir) = copy_of("kraft");
    fs::write(dir.join("orders-0/partition.metadata"), STALE_ID).unwrap();
    let said = |release| {
        kdump!("verify", dir.join("orders-0"), "--kafka-version", release)
            .exits(1)
            .text()
    };
    assert!(said("3.6").contains("will ERASE these records"));
    assert!(said("3.9").contains("set these records aside"));
}

#[test]
fn only_zookeeper_knows_the_right_topic_id() {
    let (_scratch, root) = copy_of("zookeeper-3.9");
    let broker = root.join("broker");
    fs::write(
        filled_partition(&broker).join("partition.metadata"),
        STALE_ID,
    )
    .unwrap();
    let alone = kdump!("verify", broker, "--json").exits(0);
    assert!(alone.lines("broker")[0]["repair_command"].is_null());
    assert!(
        alone
            .text()
            .contains("Topic ids and retention were not checked")
    );
    let told = kdump!(
        "verify",
        broker,
        "--zookeeper-data",
        root.join("zookeeper"),
        "--json"
    )
    .exits(1);
    assert_eq!(errors(&told), json!([["topic-id-mismatch", "fails_reads"]]));
}

#[test]
fn an_empty_meta_properties_does_not_stop_a_zookeeper_broker() {
    let (_scratch, dir) = copy_of("zookeeper");
    resize(&dir.join("meta.properties"), 0);
    kdump!("verify", dir).exits(0);
}

#[test]
fn a_zookeeper_that_lost_its_data_gets_a_way_to_keep_the_records() {
    let run = kdump!(
        "verify",
        "fixtures/zookeeper",
        "--cluster-id",
        "Vx3kq0S1QnS9uYw7b2LmNg"
    )
    .exits(1);
    let text = run.text();
    assert!(
        text.contains("kdump restore fixtures/zookeeper --into"),
        "{text}"
    );
    assert!(text.contains("Do not try to start it"), "{text}");
}

#[test]
fn a_changed_variable_of_a_container_is_named() {
    let node = Node::of("kraft");
    let env = node.scratch.path().join("kafka.env");
    let remedy = |node_id: u32, cluster_id: &str| {
        let lines = format!(
            "KAFKA_PROCESS_ROLES=broker,controller\nKAFKA_NODE_ID={node_id}\nCLUSTER_ID={cluster_id}\nKAFKA_LOG_DIRS={}\n",
            node.dir.display()
        );
        fs::write(&env, lines).unwrap();
        let run = kdump!("verify", "--config", env, "--json").exits(1);
        finding(&run, "meta-properties-mismatch").unwrap()["remedy"].to_string()
    };
    assert!(remedy(2, "q1Sh-9_ISia_zwGINzRvyQ").contains("set KAFKA_NODE_ID back to 1"));
    assert!(
        remedy(1, "Vx3kq0S1QnS9uYw7b2LmNg")
            .contains("set CLUSTER_ID back to q1Sh-9_ISia_zwGINzRvyQ")
    );
}

#[test]
fn a_loss_that_depends_on_unknown_settings_is_not_ruled_out() {
    let (_scratch, dir) = copy_of("zookeeper-3.9/broker");
    resize(&files(&dir.join("orders-0"), "timeindex")[0], 12_000);
    let text = kdump!("verify", dir).exits(1).text();
    assert!(
        text.contains("MAY LOSE records in 1 partition") && !text.contains("It will lose no"),
        "{text}"
    );
}

#[test]
fn an_expired_segment_may_be_removed_by_hand() {
    let node = Node::of("kraft");
    let dir = Dir(node.dir.clone());
    remove_segment(&dir.orders(0, "log"));
    assert_eq!(
        errors(&node.verify("")),
        json!([["offset-hole", "fails_reads"]])
    );
    assert_eq!(errors(&node.verify("log.retention.bytes=1000")), json!([]));
    // The topic's retention.ms goes from -1 to 11.
    dir.edit_snapshot(b"orders\x0dretention.ms\x03-1", 20, b'-' ^ b'1');
    assert_eq!(errors(&node.verify("")), json!([]));
}

#[test]
fn a_missing_newest_segment_is_named() {
    let (_scratch, dir) = copy_of("kraft");
    let partition = dir.join("orders-0");
    let newest = files(&partition, "log").pop().unwrap();
    remove_segment(&newest);
    let run = kdump!("verify", partition, "--json").exits(1);
    assert_eq!(
        fields(&run, "finding", &["code", "file"]),
        json!([["checkpoint-beyond-log", newest]])
    );
}

#[test]
fn a_partition_that_was_moved_by_hand_needs_its_log_start() {
    let (scratch, first) = copy_of("kraft");
    let second = scratch.path().join("second");
    fs::create_dir(&second).unwrap();
    let meta = fs::read_to_string(first.join("meta.properties")).unwrap();
    fs::write(
        second.join("meta.properties"),
        meta + "directory.id=Vx3kq0S1QnS9uYw7b2LmNg\n",
    )
    .unwrap();
    fs::write(
        first.join("log-start-offset-checkpoint"),
        "0\n1\norders 0 50\n",
    )
    .unwrap();
    fs::rename(first.join("orders-0"), second.join("orders-0")).unwrap();
    let run = kdump!("verify", first, second, "--topic", "orders", "--json").exits(1);
    assert_eq!(
        errors(&run),
        json!([["log-start-left-behind", "fails_reads"]])
    );

    kdump!(
        "repair",
        first,
        second,
        "--apply",
        "--undo-dir",
        scratch.path().join("undo")
    );
    let carried = fs::read_to_string(second.join("log-start-offset-checkpoint")).unwrap();
    assert_eq!(carried, "0\n1\norders 0 50\n");
    kdump!("verify", first, second, "--topic", "orders").exits(0);
}

#[test]
fn a_backup_beside_the_snapshots_stops_the_node() {
    let (_scratch, dir) = copy_of("kraft");
    let log = dir.join("__cluster_metadata-0");
    copy_tree(
        &files(&log, "checkpoint")[0],
        &log.join("backup.checkpoint"),
    );
    let run = kdump!("verify", dir, "--json").exits(1);
    assert_eq!(errors(&run), json!([["bad-file-name", "refuses_to_start"]]));
}

#[test]
fn the_holder_of_the_lock_is_named() {
    let (_scratch, dir) = copy_of("kraft");
    let _held = lock(&dir);
    let run = kdump!("verify", dir, "--json").exits(0);
    assert_eq!(run.lines("broker")[0]["lock_holder"], std::process::id());
}

#[test]
fn the_last_screen_has_a_row_for_each_fault_and_those_that_stop_the_start_first() {
    let (_scratch, dir) = copy_of("kraft");
    let dir = Dir(dir);
    dir.rot();
    fs::write(dir.at("accounts-0/partition.metadata"), STALE_ID).unwrap();
    patch(&dir.at("payments-0/leader-epoch-checkpoint"), 0, &[0; 64]);
    let text = kdump!("verify", dir.0).exits(1).text();
    assert!(text.contains("it holds only zero bytes"), "{text}");
    let rows: Vec<_> = text
        .lines()
        .skip_while(|line| !line.starts_with("next start"))
        .collect();
    assert!(rows.len() < 12, "{text}");
    for (row, start) in rows[1..]
        .iter()
        .zip(["WILL NOT START", "LOSES RECORDS", "fails reads"])
    {
        assert!(row.starts_with(start), "{text}");
    }
    assert!(
        rows[1].ends_with("payments-0/leader-epoch-checkpoint"),
        "{text}"
    );
}
