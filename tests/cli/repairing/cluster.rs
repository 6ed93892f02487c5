//! `repair` of several nodes at once.

use std::fs;
use std::path::{Path, PathBuf};

use super::{served, state};
use crate::clustering::Trio;
use crate::support::{Frame, Run, copy_tree, files, fixture, flip, frames, patch, reseal, resize};

const PLAIN: &str = "wide.plain-0";
const TRANSACTIONAL: &str = "wide.txn-0";
const COMPACTED: &str = "wide.compact-0";

/// All the bytes of a partition's log.
pub fn log_bytes(partition: &Path) -> Vec<u8> {
    let logs = files(partition, "log");
    logs.iter().flat_map(|log| fs::read(log).unwrap()).collect()
}

/// A batch, by the number of its segment and its number there.
pub fn batch(partition: &Path, segment: usize, number: usize) -> (PathBuf, Frame) {
    let log = files(partition, "log").remove(segment);
    let frame = frames(&log)[number];
    (log, frame)
}

/// Spoils a batch beyond what its checksum can correct.
pub fn spoil(partition: &Path, segment: usize, number: usize) -> Frame {
    let (log, frame) = batch(partition, segment, number);
    patch(&log, frame.position + frame.size - 8, b"spoilt!!");
    frame
}

/// Removes a segment with its indexes and its snapshot.
pub fn remove_segment(partition: &Path, segment: usize) {
    let log = files(partition, "log").remove(segment);
    for extension in ["log", "index", "timeindex", "txnindex", "snapshot"] {
        let _ = fs::remove_file(log.with_extension(extension));
    }
}

/// Gives a partition another line in a checkpoint.
fn set_checkpoint(node: &Path, file: &str, partition: &str, offset: i64) {
    let prefix = format!("{} ", partition.replace('-', " "));
    let mut text = String::new();
    for line in fs::read_to_string(node.join(file)).unwrap().lines() {
        if line.starts_with(&prefix) {
            text += &format!("{prefix}{offset}\n");
        } else {
            text += &format!("{line}\n");
        }
    }
    fs::write(node.join(file), text).unwrap();
}

fn undo_dir(trio: &Trio) -> PathBuf {
    trio.scratch.path().join("undo")
}

fn apply(trio: &Trio) -> Run {
    kdump!(
        "repair",
        trio.root,
        "--apply",
        "--undo-dir",
        undo_dir(trio),
        "--json"
    )
}

fn apply_with_loss(trio: &Trio) -> Run {
    let undo = undo_dir(trio);
    kdump!(
        "repair",
        trio.root,
        "--apply",
        "--undo-dir",
        undo,
        "--accept-loss",
        "--json"
    )
}

#[track_caller]
fn assert_whole(trio: &Trio, partition: &str) {
    let original = log_bytes(&fixture("trio/1").join(partition));
    for node in trio.nodes() {
        assert!(
            log_bytes(&node.join(partition)) == original,
            "{}",
            node.display()
        );
    }
    kdump!("verify", trio.root, "--fail-on", "warning").exits(0);
}

#[test]
fn a_healthy_cluster_needs_nothing() {
    for trio in [Trio::stopped(), Trio::crashed()] {
        assert_eq!(apply(&trio).exits(0).lines("summary")[0]["steps"], 0);
    }
}

#[test]
fn each_replica_gets_what_survives_on_any_and_one_undo_takes_all_back() {
    let trio = Trio::crashed();
    for partition in [PLAIN, TRANSACTIONAL] {
        spoil(&trio.node(1).join(partition), 1, 3);
        spoil(&trio.node(2).join(partition), 1, 3);
        remove_segment(&trio.node(2).join(partition), 2);
        remove_segment(&trio.node(3).join(partition), 0);
    }
    let before = state(&trio.root);
    assert_eq!(apply(&trio).exits(0).lines("summary")[0]["lost_offsets"], 0);
    assert_whole(&trio, PLAIN);
    assert_whole(&trio, TRANSACTIONAL);
    kdump!("repair", "--undo", undo_dir(&trio)).exits(0);
    assert!(state(&trio.root) == before);
}

#[test]
fn a_tail_that_a_power_cut_took_above_the_checkpoints_comes_back() {
    let trio = Trio::crashed();
    // Two nodes may be elected, so at least one of these two may.
    for node in [trio.node(1), trio.node(2)] {
        let partition = node.join(PLAIN);
        let (log, frame) = batch(&partition, 4, 2);
        resize(&log, frame.position);
        fs::remove_file(files(&partition, "snapshot").pop().unwrap()).unwrap();
        set_checkpoint(&node, "replication-offset-checkpoint", PLAIN, 365);
        set_checkpoint(&node, "recovery-point-offset-checkpoint", PLAIN, 365);
    }
    apply(&trio).exits(0);
    assert_whole(&trio, PLAIN);
}

#[test]
fn a_loss_on_all_replicas_is_counted_once_and_gets_the_same_stand_ins() {
    let trio = Trio::stopped();
    let mut lost = 0;
    for node in trio.nodes() {
        let partition = node.join(TRANSACTIONAL);
        let spoilt: Vec<_> = (3..9).map(|number| spoil(&partition, 1, number)).collect();
        lost = spoilt[5].last - spoilt[0].first + 1;
    }
    // Only one replica still knows which of the lost markers aborted.
    for node in [1, 2] {
        let log = &files(&trio.node(node).join(TRANSACTIONAL), "log")[1];
        fs::remove_file(log.with_extension("txnindex")).unwrap();
    }
    let damaged = log_bytes(&trio.node(1).join(TRANSACTIONAL));
    assert_eq!(apply(&trio).exits(1).lines("summary")[0]["applied"], 0);
    assert!(log_bytes(&trio.node(1).join(TRANSACTIONAL)) == damaged);

    let run = apply_with_loss(&trio).exits(1);
    assert_eq!(run.lines("lost").len(), 1);
    assert_eq!(run.lines("summary")[0]["lost_offsets"], lost);
    let logs = trio
        .nodes()
        .map(|node| log_bytes(&node.join(TRANSACTIONAL)));
    assert!(logs[0] == logs[1] && logs[1] == logs[2]);
    let committed = served(&fixture("trio/1").join(TRANSACTIONAL));
    let now = served(&trio.node(1).join(TRANSACTIONAL));
    assert!(now.iter().all(|record| committed.contains(record)));
    kdump!("verify", trio.root, "--fail-on", "warning").exits(0);
}

#[test]
fn a_node_that_has_lost_a_whole_partition_gets_it_back() {
    let trio = Trio::stopped();
    fs::remove_dir_all(trio.node(2).join(TRANSACTIONAL)).unwrap();
    apply(&trio).exits(0);
    assert_whole(&trio, TRANSACTIONAL);
    let segments = |node| files(&trio.node(node).join(TRANSACTIONAL), "log").len();
    assert_eq!(segments(2), segments(1));
}

#[test]
fn two_replicas_outvote_one_but_only_with_consent() {
    let trio = Trio::stopped();
    let (log, frame) = batch(&trio.node(1).join(PLAIN), 1, 2);
    flip(&log, frame.position + frame.size - 3, 1);
    reseal(&log, frame);
    assert_eq!(apply(&trio).exits(1).lines("summary")[0]["applied"], 0);
    let run = apply_with_loss(&trio).exits(0);
    assert_eq!(run.lines("dropped")[0]["reason"], "outvoted");
    assert_whole(&trio, PLAIN);
}

#[test]
fn a_tail_that_an_election_has_ruled_out_does_not_come_back() {
    let trio = Trio::crashed();
    let (_, first_gone) = batch(&trio.node(2).join(PLAIN), 4, 3);
    // Nodes 2 and 3 went on from there under a new leader, which wrote nothing.
    for node in [trio.node(2), trio.node(3)] {
        let partition = node.join(PLAIN);
        resize(&batch(&partition, 4, 3).0, first_gone.position);
        fs::remove_file(files(&partition, "snapshot").pop().unwrap()).unwrap();
        let epochs = format!("0\n2\n0 0\n1 {}\n", first_gone.first);
        fs::write(partition.join("leader-epoch-checkpoint"), epochs).unwrap();
        set_checkpoint(&node, "replication-offset-checkpoint", PLAIN, 365);
        set_checkpoint(&node, "recovery-point-offset-checkpoint", PLAIN, 365);
    }
    let true_log = log_bytes(&trio.node(2).join(PLAIN));
    spoil(&trio.node(2).join(PLAIN), 0, 1);

    let plan = kdump!("repair", trio.root).exits(1).text();
    let offer = format!(
        "--from-offset {} --to-offset 417 --isolation none",
        first_gone.first
    );
    assert!(plan.contains(&offer), "{plan}");
    apply(&trio).exits(0);
    for node in trio.nodes() {
        assert!(
            log_bytes(&node.join(PLAIN)) == true_log,
            "{}",
            node.display()
        );
    }
    kdump!("verify", trio.root, "--fail-on", "warning").exits(0);
}

#[test]
fn a_compacted_segment_that_left_no_trace_comes_back_and_is_cleaned_again() {
    let trio = Trio::stopped();
    remove_segment(&trio.node(1).join(COMPACTED), 3);
    apply(&trio).exits(0);
    let original = served(&fixture("trio/1").join(COMPACTED));
    let now = served(&trio.node(1).join(COMPACTED));
    assert!(original.iter().all(|record| now.contains(record)));
    let cleaned = fs::read_to_string(trio.node(1).join("cleaner-offset-checkpoint")).unwrap();
    assert!(!cleaned.contains("wide.compact 0"), "{cleaned}");
}

#[test]
fn what_retention_has_deleted_on_one_replica_is_not_given_back() {
    let trio = Trio::stopped();
    let trimmed = trio.node(3).join(PLAIN);
    remove_segment(&trimmed, 0);
    fs::write(trimmed.join("leader-epoch-checkpoint"), "0\n1\n0 88\n").unwrap();
    let before = log_bytes(&trimmed);
    spoil(&trio.node(1).join(PLAIN), 0, 1);
    apply(&trio).exits(0);
    assert!(log_bytes(&trimmed) == before);
    assert!(log_bytes(&trio.node(1).join(PLAIN)) == log_bytes(&fixture("trio/1").join(PLAIN)));
}

#[test]
fn copies_that_are_each_others_sources_are_repaired_together() {
    let scratch = tempfile::TempDir::new().unwrap();
    let [a, b] = ["a", "b"].map(|name| scratch.path().join(name).join(PLAIN));
    for (number, copy) in [&a, &b].into_iter().enumerate() {
        copy_tree(&fixture("trio/1").join(PLAIN), copy);
        spoil(copy, 1, number);
        spoil(copy, 2, 5);
    }
    let undo = scratch.path().join("undo");
    let run = kdump!(
        "repair",
        a,
        b,
        "--from",
        a,
        "--from",
        b,
        "--apply",
        "--undo-dir",
        undo,
        "--accept-loss",
        "--json"
    );
    assert_eq!(run.exits(1).lines("lost").len(), 1);
    assert!(log_bytes(&a) == log_bytes(&b));
}
