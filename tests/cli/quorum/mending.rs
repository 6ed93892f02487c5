//! The copies have every record between them.

use std::fs;

use serde_json::Value;

use super::{Nodes, append_record, assert_says, words};
use crate::support;

const ALL: [usize; 3] = [1, 2, 3];
const NO_OP: [u8; 4] = [1, 20, 0, 0];

fn longest_log(nodes: &Nodes) -> Vec<u8> {
    let logs = ALL.map(|id| fs::read(nodes.segment(id)).unwrap());
    logs.into_iter().max_by_key(Vec::len).unwrap()
}

#[test]
fn a_healthy_cluster_needs_nothing_whichever_nodes_are_given() {
    let nodes = Nodes::trio();
    for ids in [&ALL[..], &[1], &[2, 3]] {
        nodes.plan(ids, &[]).exits(0);
    }
    // A crash tears the last batch, and one voter lags.
    let last = *support::frames(&nodes.segment(1)).last().unwrap();
    support::resize(&nodes.segment(1), last.position + 30);
    let earlier = support::frames(&nodes.segment(2))[300];
    support::resize(&nodes.segment(2), earlier.position);
    assert!(!words(&nodes.plan(&ALL, &[])).contains("Give node"));
}

#[test]
fn each_copy_is_mended_from_the_others() {
    let nodes = Nodes::trio();
    let whole = longest_log(&nodes);
    for (id, topic) in ALL
        .into_iter()
        .zip(["wide.plain", "wide.txn", "wide.compact"])
    {
        nodes.spoil(id, nodes.batch_with(id, topic));
    }
    let before = nodes.contents();
    assert_says(
        &words(&nodes.plan(&ALL, &[]).exits(1)),
        "No record of it is lost",
    );
    assert!(nodes.contents() == before);

    nodes.apply(&ALL, &[]);
    for id in ALL {
        assert!(fs::read(nodes.segment(id)).unwrap() == whole);
    }
    kdump!("repair", "--undo", nodes.undo_dir()).exits(0);
    assert!(nodes.contents() == before);
}

#[test]
fn two_empty_voters_get_the_log_of_the_third() {
    let nodes = Nodes::trio();
    nodes.lose_log(1);
    nodes.lose_log(3);
    nodes.apply(&ALL, &[]);
    for id in [1, 3] {
        assert!(fs::read(nodes.segment(id)).unwrap() == fs::read(nodes.segment(2)).unwrap());
    }
    // Node 2 still names node 3 as the leader of epoch 1, which node 3 must not hear of.
    let state = fs::read(nodes.metadata(3).join("quorum-state")).unwrap();
    let state: Value = serde_json::from_slice(&state).unwrap();
    assert_eq!([&state["leaderId"], &state["leaderEpoch"]], [-1, 2]);
    kdump!("verify", nodes.dir(1), nodes.dir(2), nodes.dir(3)).exits(0);
}

#[test]
fn the_tail_of_a_deposed_leader_is_not_spread() {
    let nodes = Nodes::trio();
    let shared = longest_log(&nodes);
    for id in ALL {
        fs::write(nodes.segment(id), &shared).unwrap();
    }
    for _ in 0..3 {
        append_record(&nodes.segment(3), 1, &NO_OP);
    }
    append_record(&nodes.segment(2), 2, &NO_OP);
    nodes.lose_log(1);
    nodes.apply(&ALL, &[]);
    assert!(fs::read(nodes.segment(1)).unwrap() == fs::read(nodes.segment(2)).unwrap());
}

#[test]
fn one_voter_alone_is_mended_only_from_another_copy() {
    let nodes = Nodes::trio();
    nodes.spoil(1, nodes.batch_with(1, "wide.txn"));
    let said = nodes.refuses(&[1], &["--accept-loss"]);
    assert_says(&said, "The quorum also has nodes 2 and 3");
    assert_says(&said, "Only while a majority of all voters runs");

    nodes.apply(&[1], &["--from", nodes.dir(3).to_str().unwrap()]);
    assert!(fs::read(nodes.segment(1)).unwrap() == fs::read(nodes.segment(3)).unwrap());
}

#[test]
fn a_snapshot_makes_up_for_the_log_before_it() {
    let nodes = Nodes::single();
    let snapshot = nodes.snapshot(1);
    let end = support::frames(&nodes.segment(1)).last().unwrap().last;
    nodes.spoil(1, nodes.batch_with(1, "codec.zstd"));
    nodes.apply(&[1], &[]);
    assert_eq!(nodes.snapshot(1), snapshot);
    let frames = support::frames(&nodes.segment(1));
    assert_eq!((frames[0].first, frames.last().unwrap().last), (271, end));
}

#[test]
fn the_log_makes_up_for_a_damaged_snapshot() {
    let nodes = Nodes::single();
    let newest = support::files(&nodes.metadata(1), "checkpoint").pop();
    support::resize(&newest.unwrap(), 0);
    nodes.apply(&[1], &[]);
    assert_says(&nodes.snapshot(1), "Snapshot end offset: 188");
    assert_eq!(support::frames(&nodes.segment(1))[0].first, 188);
    kdump!("verify", nodes.metadata(1)).exits(0);
}

#[test]
fn a_flipped_bit_in_the_only_copy_is_corrected_in_place() {
    let nodes = Nodes::single();
    let whole = fs::read(nodes.segment(1)).unwrap();
    let frames = support::frames(&nodes.segment(1));
    let batch = frames.iter().find(|it| it.first > 280).unwrap();
    support::flip(&nodes.segment(1), batch.position + 63, 4);
    nodes.apply(&[1], &[]);
    assert!(fs::read(nodes.segment(1)).unwrap() == whole);
}

#[test]
fn logs_that_were_started_apart_are_not_mixed() {
    let nodes = Nodes::trio();
    let batch = nodes.batch_with(2, "wide.txn");
    support::flip(&nodes.segment(2), batch.position + 30, 1);
    support::reseal(&nodes.segment(2), batch);
    nodes.lose_log(1);
    let said = nodes.refuses(&ALL, &["--accept-loss"]);
    assert_says(
        &said,
        &format!("different records at offset {}", batch.first),
    );
}
