//! Records are lost on all copies, and the partitions make up for them.

use std::fs;

use serde_json::{Value, json};

use super::{Nodes, append_record, assert_says, words};
use crate::support;

const ALL: [usize; 3] = [1, 2, 3];
const THIRTY_YEARS: &str = "946080000000";

fn id_on_disk(nodes: &Nodes, partition: &str) -> Option<Value> {
    let file = nodes.dir(1).join(partition).join("partition.metadata");
    let text = fs::read_to_string(file).unwrap();
    Some(text.rsplit(' ').next().into())
}

/// The trio, in which the batch that created `wide.txn` is lost on every node.
fn trio_with_a_hole(later_records: &[Vec<u8>]) -> Nodes {
    let nodes = Nodes::trio();
    for id in ALL {
        nodes.spoil(id, nodes.batch_with(id, "wide.txn"));
    }
    for record in later_records {
        append_record(&nodes.segment(1), 2, record);
    }
    nodes
}

fn trio_without_a_log() -> Nodes {
    let nodes = Nodes::trio();
    for id in ALL {
        nodes.lose_log(id);
    }
    nodes
}

fn text(text: &str) -> Vec<u8> {
    [&[text.len() as u8 + 1], text.as_bytes()].concat()
}

/// An `AccessControlEntryRecord` that lets a user read a topic.
fn acl(id: u8, topic: &str) -> Vec<u8> {
    let user = [text("User:a"), text("*")].concat();
    [
        &[1, 18, 0][..],
        &[id; 16],
        &[2],
        &text(topic),
        &[3],
        &user,
        &[3, 3, 0],
    ]
    .concat()
}

#[test]
fn a_hole_costs_only_what_was_in_it() {
    let removal = [&[1, 19, 0][..], &[2; 16], &[0]].concat();
    let (begin, abort) = (vec![1, 23, 0, 0], vec![1, 25, 0, 0]);
    let later = [
        acl(1, "kept"),
        acl(2, "removed"),
        removal,
        begin,
        acl(3, "aborted"),
        abort,
    ];
    let nodes = trio_with_a_hole(&later);
    let before = nodes.contents();
    let said = nodes.apply(&ALL, &["--accept-loss"]);
    assert_says(&said, "The settings of 1 topic are unknown: wide.txn.");

    let acls = nodes.records(3, "ACCESS_CONTROL_ENTRY_RECORD");
    assert_eq!(
        Vec::from_iter(acls.iter().map(|it| &it["resourceName"])),
        ["kept"]
    );
    assert_eq!(nodes.setting(3, "wide.plain", "retention.ms"), THIRTY_YEARS);
    assert_eq!(nodes.setting(3, "", "min.insync.replicas"), "2");
    assert_eq!(nodes.setting(3, "wide.txn", "retention.ms"), "-1");
    assert_eq!(
        nodes.topic_id(3, "wide.txn"),
        id_on_disk(&nodes, "wide.txn-0")
    );
    assert_eq!(
        nodes.records(3, "FEATURE_LEVEL_RECORD")[0]["featureLevel"],
        33
    );
    assert!(nodes.log_files(1) == nodes.log_files(3));

    kdump!("repair", "--undo", nodes.undo_dir()).exits(0);
    assert!(nodes.contents() == before);
}

#[test]
fn a_loss_needs_consent_and_every_node() {
    assert_says(&trio_with_a_hole(&[]).refuses(&ALL, &[]), "--accept-loss");
    assert_says(&trio_without_a_log().refuses(&ALL, &[]), "--accept-loss");
    let said = trio_with_a_hole(&[]).refuses(&[1, 2], &["--accept-loss"]);
    assert_says(&said, "add --gone 3");
    let said = trio_with_a_hole(&[]).refuses(&[1, 2], &["--accept-loss", "--voters", "1,2"]);
    assert_says(&said, "partitions of every broker");

    let nodes = trio_with_a_hole(&[]);
    let _broker = support::lock(nodes.dir(2));
    assert_says(&words(&nodes.plan(&ALL, &[])), "Stop node 2");
}

#[test]
fn a_record_of_an_unknown_type_is_never_dropped() {
    let nodes = trio_with_a_hole(&[vec![1, 99, 0, 0]]);
    assert_says(&nodes.refuses(&ALL, &["--accept-loss"]), "a newer Kafka");
}

#[test]
fn a_retention_that_the_disks_contradict_is_not_trusted() {
    let setting = [text("wide.plain"), text("retention.ms"), text("1000")].concat();
    let nodes = trio_with_a_hole(&[[&[1, 4, 0, 2][..], &setting, &[0]].concat()]);
    // The cluster ran for a day after that.
    let last = *support::frames(&nodes.segment(1)).last().unwrap();
    let next_day = 1_798_514_593_106_i64 + 86_400_000;
    support::patch(
        &nodes.segment(1),
        last.position + 35,
        &next_day.to_be_bytes(),
    );
    support::reseal(&nodes.segment(1), last);
    let said = nodes.apply(&ALL, &["--accept-loss"]);
    assert_says(&said, "a longer one may be lost: wide.plain.");
    assert_eq!(nodes.setting(1, "wide.plain", "retention.ms"), "-1");
}

#[test]
fn a_last_copy_that_the_disks_have_outrun_is_filled_in() {
    let nodes = Nodes::trio();
    nodes.lose_log(1);
    nodes.lose_log(2);
    support::resize(&nodes.segment(3), nodes.batch_with(3, "wide.txn").position);
    let said = nodes.apply(&ALL, &["--accept-loss"]);
    assert_says(&said, "No copy has the end of the log");
    assert_eq!(
        nodes.topic_id(1, "wide.txn"),
        id_on_disk(&nodes, "wide.txn-0")
    );
}

#[test]
fn the_partitions_alone_give_topics_replicas_and_epochs() {
    let nodes = trio_without_a_log();
    let said = nodes.apply(&ALL, &["--accept-loss"]);
    assert_says(&said, "All ACLs, quotas, SCRAM credentials");
    assert_says(&said, "Assumed: the cluster has only nodes 1, 2 and 3.");
    assert_says(
        &said,
        "--topic wide.plain --alter --delete-config retention.ms",
    );

    assert_eq!(
        nodes.topic_id(2, "wide.plain"),
        id_on_disk(&nodes, "wide.plain-0")
    );
    let partition = nodes.partition(2, "wide.plain", 1);
    assert_eq!(partition["isr"], partition["replicas"]);
    assert_eq!(partition["replicas"].as_array().unwrap().len(), 3);
    assert!(partition["leaderEpoch"].as_i64() > Some(2));
    let producers = nodes.records(2, "PRODUCER_IDS_RECORD");
    assert!(producers[0]["nextProducerId"].as_i64() > Some(3000));
    assert_eq!(nodes.setting(2, "wide.plain", "cleanup.policy"), "delete");
    assert_eq!(nodes.setting(2, "wide.plain", "retention.bytes"), "-1");
    assert_eq!(
        nodes.setting(2, "__consumer_offsets", "cleanup.policy"),
        "compact"
    );
    let lag = nodes.setting(2, "wide.compact", "min.compaction.lag.ms");
    assert_eq!(lag, i64::MAX.to_string());
    kdump!("verify", nodes.dir(1), nodes.dir(2), nodes.dir(3)).exits(0);
}

#[test]
fn a_short_replica_may_not_lead() {
    let nodes = trio_without_a_log();
    let logs = support::files(&nodes.dir(1).join("wide.plain-0"), "log");
    let last = logs.last().unwrap();
    support::resize(last, support::frames(last)[2].position);
    nodes.apply(&ALL, &["--accept-loss"]);
    let isr = nodes.partition(1, "wide.plain", 0)["isr"].take();
    assert!(isr == json!([2, 3]) || isr == json!([3, 2]), "{isr}");
}

#[test]
fn a_missing_partition_betrays_a_missing_broker() {
    let nodes = trio_without_a_log();
    for id in ALL {
        fs::remove_dir_all(nodes.dir(id).join("wide.plain-0")).unwrap();
    }
    let said = nodes.refuses(&ALL, &["--accept-loss"]);
    assert_says(&said, "No node that was given has wide.plain-0");
    let said = nodes.apply(&ALL, &["--accept-loss", "--gone", "4"]);
    assert_says(&said, "No replica is left of 1 partition: wide.plain-0.");
}

#[test]
fn one_directory_without_a_log_is_rebuilt_only_for_a_lone_controller() {
    let nodes = trio_without_a_log();
    assert!(!words(&nodes.plan(&[1], &[])).contains("Give node"));
    let broker = nodes.config("process.roles=broker\n");
    assert!(!words(&nodes.plan(&[1], &["--config", &broker])).contains("Give node"));
    let voter = nodes.config("controller.quorum.voters=1@a:9093,2@b:9093,3@c:9093\n");
    assert!(!words(&nodes.plan(&[1], &["--config", &voter])).contains("Give node"));

    nodes.apply(&[1], &["--config", &nodes.config(""), "--accept-loss"]);
    assert_says(&nodes.snapshot(1), r#""host":"kafka","port":9093"#);
    assert_eq!(nodes.partition(1, "wide.txn", 0)["replicas"], json!([1]));
}

#[test]
fn what_is_left_of_a_damaged_snapshot_is_kept() {
    let nodes = Nodes::single();
    let mut snapshots = support::files(&nodes.metadata(1), "checkpoint");
    let newest = snapshots.pop().unwrap();
    for file in snapshots {
        fs::remove_file(file).unwrap();
    }
    support::resize(&newest, support::size_of(&newest) - 10);
    support::resize(&nodes.segment(1), 0);
    nodes.apply(&[1], &["--accept-loss", "--config", &nodes.config("")]);
    assert_eq!(
        nodes.setting(1, "codec.lz4", "internal.segment.bytes"),
        "262144"
    );
    assert_says(&nodes.snapshot(1), "KRaftVoters");
}
