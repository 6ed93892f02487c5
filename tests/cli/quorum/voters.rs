//! Voters that are new, gone, or no longer what the log says.

use std::fs;

use serde_json::{Value, json};

use super::{Nodes, assert_says, words};

fn sorted(list: &Value) -> Vec<i64> {
    let items = list.as_array().unwrap().iter();
    let mut ids: Vec<_> = items.map(|id| id.as_i64().unwrap()).collect();
    ids.sort();
    ids
}

#[test]
fn new_nodes_stay_replicas_and_cannot_lead_yet() {
    let nodes = Nodes::trio();
    nodes.replace_disk(1);
    nodes.replace_disk(2);
    let said = nodes.apply(&[1, 2, 3], &["--accept-loss"]);
    assert_says(&said, "Replicas are missing on nodes 1 and 2.");
    for partition in nodes.records(1, "PARTITION_RECORD") {
        assert_eq!(sorted(&partition["replicas"]), [1, 2, 3]);
        assert_eq!(partition["isr"], json!([3]));
    }
    assert_eq!(
        nodes.setting(1, "wide.plain", "retention.ms"),
        "946080000000"
    );
}

#[test]
fn a_static_quorum_shrinks_by_a_line_of_configuration() {
    let nodes = Nodes::trio();
    let said = nodes.apply(&[3], &["--gone", "1,2", "--accept-loss"]);
    assert_says(&said, "controller.quorum.voters=3@127.0.0.1:59165");
    assert_says(&said, "Never start nodes 1 and 2 again");
    assert_eq!(nodes.partition(3, "wide.txn", 0)["replicas"], json!([3]));
    let brokers = nodes.records(3, "REGISTER_BROKER_RECORD");
    assert_eq!(
        Vec::from_iter(brokers.iter().map(|it| &it["brokerId"])),
        [3]
    );
    let state = fs::read_to_string(nodes.metadata(3).join("quorum-state")).unwrap();
    assert_says(&state, r#""currentVoters":[{"voterId":3}]"#);
}

#[test]
fn fewer_voters_leave_the_replicas_alone() {
    let nodes = Nodes::trio();
    nodes.apply(&[1, 2, 3], &["--voters", "1"]);
    let partition = nodes.partition(2, "wide.txn", 0);
    assert_eq!(sorted(&partition["replicas"]), [1, 2, 3]);
    assert_eq!(nodes.records(2, "REGISTER_BROKER_RECORD").len(), 3);
}

#[test]
fn flags_that_contradict_the_directories_change_nothing() {
    let said = Nodes::trio().refuses(&[1, 2], &["--gone", "2,3"]);
    assert_says(&said, "--gone names node 2, whose directories were given");
    let said = Nodes::trio().refuses(&[1], &["--voters", "1,2"]);
    assert_says(
        &said,
        "--voters names node 2, whose directories were not given",
    );
    let said = Nodes::trio().refuses(&[1], &["--gone", "2"]);
    assert_says(&said, "The quorum also has node 3");
}

#[test]
fn the_last_leader_gets_a_state_in_a_new_epoch() {
    let nodes = Nodes::trio();
    let file = nodes.metadata(3).join("quorum-state");
    fs::write(&file, "").unwrap();
    nodes.apply(&[3], &[]);
    let state = fs::read_to_string(file).unwrap();
    assert_says(&state, r#""leaderId":-1,"leaderEpoch":2"#);
}

#[test]
fn a_dynamic_voter_takes_the_directory_id_of_its_volume() {
    let nodes = Nodes::single();
    let file = nodes.dir(1).join("meta.properties");
    let ids = fs::read_to_string(&file).unwrap();
    let new_id = "Vx3kq0S1QnS9uYw7b2LmNg";
    fs::write(file, ids.replace("xhiX_08SSLmwiPLkdkrqXw", new_id)).unwrap();
    nodes.apply(&[1], &[]);
    let voter = format!(r#"{{"voterId":1,"voterDirectoryId":"{new_id}""#);
    assert_says(&nodes.snapshot(1), &voter);
}

#[test]
fn a_new_address_or_node_id_is_taken_only_when_asked_for() {
    let nodes = Nodes::single();
    let moved = nodes.config("");
    assert!(!words(&nodes.plan(&[1], &["--config", &moved])).contains("Give node"));
    let renamed = nodes.config("node.id=7\n");
    assert!(!words(&nodes.plan(&[1], &["--config", &renamed])).contains("Give node"));

    nodes.apply(&[1], &["--config", &renamed, "--voters", "7"]);
    assert_says(&nodes.snapshot(1), r#"{"voterId":7,"#);
    assert_says(&nodes.snapshot(1), r#""host":"kafka","port":9093"#);
    assert_eq!(nodes.partition(1, "codec.zstd", 0)["replicas"], json!([7]));
    let ids = fs::read_to_string(nodes.dir(1).join("meta.properties")).unwrap();
    assert_says(&ids, "node.id=7\n");
}
