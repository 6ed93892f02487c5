//! `metadata` and `groups` on three copies.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use super::commits::{THEN, append, exact};
use super::{fields, on_terminal};
use crate::clustering::Trio;
use crate::support::{files, flip, frames, patch};

/// Adds to node 1's metadata log that these brokers run, and a partition's leader and ISR. The
/// leader -1 is none.
fn run_with(trio: &Trio, up: &[i32], (topic, partition): (&str, i32), leader: i32, isr: &[i32]) {
    let state = kdump!("metadata", trio.node(1), "--json").exits(0);
    let mut records = Vec::new();
    for broker in state.lines("cluster_broker") {
        let id = broker["node_id"].as_i64().unwrap() as i32;
        let epoch = broker["epoch"].as_i64().unwrap();
        if up.contains(&id) {
            let unfence = [
                &[1, 8, 0][..],
                &id.to_be_bytes(),
                &epoch.to_be_bytes(),
                &[0],
            ];
            records.push(unfence.concat());
        }
    }
    let mut topics = state.lines("topic").into_iter();
    let topic = topics.find(|line| line["topic"] == topic).unwrap();
    let id = BASE64_URL_SAFE_NO_PAD.decode(topic["topic_id"].as_str().unwrap());
    let mut change = [&[1, 5, 2][..], &partition.to_be_bytes(), &id.unwrap()].concat();
    // Four tagged fields: the ISR, the leader, and an empty ELR and last known ELR.
    change.extend([4, 0, 4 * isr.len() as u8 + 1, isr.len() as u8 + 1]);
    change.extend(isr.iter().flat_map(|node| node.to_be_bytes()));
    change.extend([1, 4]);
    change.extend(leader.to_be_bytes());
    change.extend([6, 1, 1, 7, 1, 1]);
    records.push(change);
    let line = |record: &Vec<u8>| json!({ "value": exact(record), "timestamp": THEN });
    append(
        &trio.node(1).join("__cluster_metadata-0"),
        records.iter().map(line),
    );
}

/// The partition of `__consumer_offsets` that holds the group `billing`, and the group's offsets.
fn billing(trio: &Trio, status: i32) -> (i32, Value) {
    let run = kdump!("groups", trio.root, "--json").exits(status);
    let number = run.lines("group")[0]["coordinator_partition"].as_i64();
    let names = ["partition", "offset", "lag", "problem", "stranded"];
    (number.unwrap() as i32, fields(&run, "group_offset", &names))
}

fn break_coordinator(trio: &Trio, node: u32, number: i32) {
    let dir = trio.node(node).join(format!("__consumer_offsets-{number}"));
    let log = &files(&dir, "log")[0];
    patch(log, frames(log)[1].position, &[0; 61]);
}

/// Spoils a batch that `billing` has yet to read.
fn break_ahead(trio: &Trio, node: u32) {
    for log in files(&trio.node(node).join("wide.plain-0"), "log") {
        if let Some(batch) = frames(&log).into_iter().find(|it| it.first > 180) {
            return flip(&log, batch.position + 70, 1);
        }
    }
}

#[test]
fn a_damaged_copy_that_does_not_lead_is_in_no_groups_way() {
    let trio = Trio::stopped();
    let (number, healthy) = billing(&trio, 0);
    // With no leader, these are the copies that are read first.
    break_coordinator(&trio, 1, number);
    break_ahead(&trio, 3);
    assert_eq!(billing(&trio, 1).1, healthy);
    let run = kdump!("groups", trio.root, "--json");
    assert_eq!(
        fields(
            &run,
            "damaged_copy",
            &["node_id", "served", "intact_node_id"]
        ),
        json!([[1, false, 3], [3, false, 1]])
    );
}

#[test]
fn a_damaged_coordinator_is_cured_by_another_leader() {
    let trio = Trio::stopped();
    let (number, _) = billing(&trio, 0);
    run_with(
        &trio,
        &[1, 2, 3],
        ("__consumer_offsets", number),
        2,
        &[2, 3],
    );
    break_coordinator(&trio, 2, number);
    assert_eq!(billing(&trio, 1).1[0][4], true);
    let text = kdump!("groups", trio.root).text();
    assert!(
        text.starts_with("Group billing is stuck without a coordinator."),
        "{text}"
    );
    assert!(text.contains(r#""replicas":[3,"#), "{text}");
    assert!(text.contains("--election-type preferred --topic __consumer_offsets"));
}

#[test]
fn a_damaged_leader_is_offered_a_successor_before_a_reset() {
    let trio = Trio::stopped();
    run_with(&trio, &[1, 2, 3], ("wide.plain", 0), 3, &[3, 1]);
    break_ahead(&trio, 3);
    assert_eq!(billing(&trio, 1).1[0][3], "damage");
    let text = kdump!("groups", trio.root).text();
    let election = text.find("kafka-leader-election.sh").expect(&text);
    assert!(election < text.find("--reset-offsets").unwrap());
}

#[test]
fn the_first_screen_of_a_stopped_cluster_says_which_nodes_can_lead() {
    let trio = Trio::stopped();
    let [one, two, three] = trio.nodes();
    on_terminal(80, &[&"metadata", &one, &two, &three]).first_screen_has(&[
        "No broker is up, which leaves 7 partitions without a leader.",
        "ELR",
    ]);
    let run = kdump!("metadata", one, two, three, "--json").exits(0);
    for line in run.lines("assignment") {
        assert!(
            line["offline"] == true && line["elr"] != json!([]),
            "{line}"
        );
    }
}

#[test]
fn a_damaged_metadata_log_yields_to_an_intact_copy() {
    let trio = Trio::stopped();
    let whole = kdump!("metadata", trio.root, "--json").exits(0);
    let read = whole.lines("cluster")[0]["dir"]
        .as_str()
        .unwrap()
        .to_string();
    let log = files(read.as_ref(), "log").pop().unwrap();
    patch(&log, frames(&log)[20].position + 63, b"spoilt");
    let run = kdump!("metadata", trio.root, "--json").exits(1);
    assert!(
        run.stderr.contains("is damaged, so the copy in"),
        "{}",
        run.stderr
    );
    assert_eq!(run.lines("topic"), whole.lines("topic"));
}

#[test]
fn an_offline_partition_gets_the_replica_that_verify_names() {
    let trio = Trio::stopped();
    // Node 3 was the last in sync, and is gone. Node 1's copy is short.
    run_with(&trio, &[1, 2], ("wide.plain", 0), -1, &[3]);
    let [one, two, _] = trio.nodes();
    let log = files(&one.join("wide.plain-0"), "log").pop().unwrap();
    crate::support::resize(&log, frames(&log)[1].position);
    let _running = [&one, &two].map(|node| crate::support::lock(node));
    let only = ["--topic=wide.plain", "--partition=0"];
    let shown = on_terminal(80, &[&"metadata", &one, &two, &only[0], &only[1]]);
    shown.first_screen_has(&["OFFLINE: 1 partition", r#""replicas":[2,1]"#, "unclean"]);
    let verdict = kdump!("verify", one, two, only[0], only[1], "--json").lines("cluster");
    for command in verdict[0]["commands"].as_array().unwrap() {
        assert!(shown.text.contains(command.as_str().unwrap()), "{command}");
    }
}
