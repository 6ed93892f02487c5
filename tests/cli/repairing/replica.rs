//! `repair` of one node whose partitions have other replicas, and of guesses that a replica beats.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use super::cluster::{batch, log_bytes, remove_segment, spoil};
use super::{served, state};
use crate::clustering::Trio;
use crate::support::{Run, copy_tree, files, fixture, flip, frames, patch};

const PLAIN: &str = "wide.plain-0";
const MARKER: &str = ".kafka_cleanshutdown";

fn apply(path: &Path, undo: &Path, flags: &[&str]) -> Run {
    let mut arguments = vec!["repair".as_ref(), path.as_os_str()];
    arguments.extend(["--apply".as_ref(), "--undo-dir".as_ref(), undo.as_os_str()]);
    arguments.extend(flags.iter().chain(&["--json"]).map(std::ffi::OsStr::new));
    crate::support::run(&arguments, &[])
}

fn log_end(partition: &Path) -> Value {
    kdump!("stats", partition, "--json").lines("partition")[0]["log_end_offset"].clone()
}

#[test]
fn a_damaged_replica_is_cut_and_never_padded() {
    let trio = Trio::stopped();
    let node = trio.node(1);
    let undo = trio.scratch.path().join("undo");
    let spoilt = spoil(&node.join("wide.txn-0"), 1, 4);
    let before = state(&node);

    let plan = kdump!("repair", node).exits(1).text();
    assert!(
        plan.contains("has a leader on node") && !plan.contains("--accept-loss"),
        "{plan}"
    );
    let run = apply(&node, &undo, &["--accept-loss"]).exits(0);
    assert!(run.lines("lost").is_empty() && run.lines("ended").is_empty());
    assert!(run.lines("summary")[0]["fetched_bytes"].as_u64() > Some(50_000));

    let partition = node.join("wide.txn-0");
    assert_eq!(log_end(&partition), spoilt.first);
    assert!(log_bytes(&fixture("trio/1/wide.txn-0")).starts_with(&log_bytes(&partition)));
    assert!(!node.join(MARKER).exists());
    kdump!("verify", node, "--fail-on", "warning").exits(0);
    kdump!("repair", "--undo", undo).exits(0);
    assert!(state(&node) == before);
}

#[test]
fn a_replica_without_its_first_segment_keeps_its_start_and_fetches_everything() {
    let trio = Trio::stopped();
    let partition = trio.node(1).join(PLAIN);
    remove_segment(&partition, 0);
    apply(&trio.node(1), &trio.scratch.path().join("undo"), &[]).exits(0);
    assert_eq!(
        files(&partition, "log"),
        [partition.join("00000000000000000000.log")]
    );
    assert!(log_bytes(&partition).is_empty());
}

#[test]
fn a_cut_of_one_topic_leaves_a_marker_that_the_controller_does_not_believe() {
    let trio = Trio::stopped();
    let node = trio.node(1);
    spoil(&node.join(PLAIN), 1, 4);
    apply(
        &node,
        &trio.scratch.path().join("undo"),
        &["--topic", "wide.plain"],
    )
    .exits(0);
    assert!(
        fs::read_to_string(node.join(MARKER))
            .unwrap()
            .contains("\"brokerEpoch\":-1")
    );
}

#[test]
fn a_replica_fetches_a_batch_again_and_does_not_guess_at_it() {
    let trio = Trio::stopped();
    let partition = trio.node(1).join(PLAIN);
    let (log, frame) = batch(&partition, 2, 1);
    flip(&log, frame.position + 100, 4);
    apply(&trio.node(1), &trio.scratch.path().join("undo"), &[]).exits(0);
    assert_eq!(log_end(&partition), frame.first);
}

#[test]
fn replicas_that_are_gone_for_good_make_a_loss_final() {
    let trio = Trio::stopped();
    let partition = trio.node(1).join(PLAIN);
    let spoilt = spoil(&partition, 1, 4);
    let undo = trio.scratch.path().join("undo");
    let run = apply(&trio.node(1), &undo, &["--replicas-gone", "--accept-loss"]).exits(1);
    assert_eq!(run.lines("lost")[0]["first_offset"], spoilt.first);
    assert_eq!(log_end(&partition), 418);
}

#[test]
fn the_last_replica_in_sync_is_neither_cut_nor_padded() {
    // Two of the three nodes may be elected. With one of those gone, the other is the last.
    let mut refusals = 0;
    for (own, gone) in [(1, "2"), (1, "3"), (2, "1"), (2, "3")] {
        let trio = Trio::stopped();
        let partition = trio.node(own).join(PLAIN);
        spoil(&partition, 1, 4);
        let flags = ["--topic", "wide.plain", "--gone", gone, "--accept-loss"];
        let damaged = log_bytes(&partition);
        let run = apply(&trio.node(own), &trio.scratch.path().join("undo"), &flags);
        assert!(run.lines("lost").is_empty());
        if let Some(finding) = run.lines("finding").first() {
            assert!(
                finding["remedy"]
                    .as_str()
                    .unwrap()
                    .contains("--replicas-gone"),
                "{finding}"
            );
            assert!(log_bytes(&partition) == damaged);
            refusals += 1;
        }
    }
    assert!(refusals > 0);
}

/// A partition that lies in no log directory, and a scratch directory for its copies.
fn generated(flags: &str) -> (TempDir, PathBuf) {
    let scratch = TempDir::new().unwrap();
    let partition = scratch.path().join("own/t-0");
    let mut arguments = vec!["write".as_ref(), partition.as_os_str()];
    arguments.extend(flags.split(' ').map(std::ffi::OsStr::new));
    crate::support::run(&arguments, &[]).exits(0);
    (scratch, partition)
}

fn copy(partition: &Path, scratch: &TempDir, name: &str) -> PathBuf {
    let copy = scratch.path().join(name).join("t-0");
    copy_tree(partition, &copy);
    copy
}

#[test]
fn a_guess_with_poor_odds_needs_consent_and_a_replica_beats_it() {
    let (scratch, own) = generated("--generate 24 --batch-records 8 --record-bytes 1900");
    let replica = copy(&own, &scratch, "replica");
    flip(&files(&own, "log")[0], 5000, 0x15);
    let damaged = log_bytes(&own);

    let run = apply(&own, &scratch.path().join("first"), &[]).exits(1);
    let odds = run.lines("repaired")[0]["odds"].as_u64().unwrap();
    assert!((1000..1200).contains(&odds), "{odds}");
    assert!(log_bytes(&own) == damaged);

    let from = ["--from", replica.to_str().unwrap()];
    let run = apply(&own, &scratch.path().join("second"), &from).exits(0);
    assert!(run.lines("repaired").is_empty());
    assert!(log_bytes(&own) == log_bytes(&replica));
}

#[test]
fn an_accepted_loss_is_no_data_and_can_be_filled_later() {
    let flags = "--generate 120 --batch-records 10 --producer-id 7 --transactions commit,abort";
    let (scratch, whole) = generated(flags);
    let [padded, damaged] = ["padded", "damaged"].map(|name| copy(&whole, &scratch, name));
    for partition in [&padded, &damaged] {
        for number in 3..9 {
            spoil(partition, 0, number);
        }
    }
    apply(&padded, &scratch.path().join("first"), &["--accept-loss"]).exits(1);

    let from = ["--from", padded.to_str().unwrap()];
    let run = apply(&damaged, &scratch.path().join("second"), &from).exits(1);
    assert!(!run.lines("lost").is_empty());

    apply(
        &padded,
        &scratch.path().join("third"),
        &["--from", whole.to_str().unwrap()],
    )
    .exits(0);
    assert!(log_bytes(&padded) == log_bytes(&whole));
    assert_eq!(served(&padded), served(&whole));
}

#[test]
fn the_index_entry_of_a_later_abort_proves_a_lost_commit() {
    for segment_bytes in ["1M", "2000"] {
        let (scratch, own) = generated(&format!(
            "--generate 120 --batch-records 10 --producer-id 7 --transactions commit,abort,commit \
             --segment-bytes {segment_bytes}"
        ));
        let committed = served(&own);
        let is_marker =
            |log: &PathBuf| Some((log.clone(), *frames(log).iter().find(|it| it.size < 90)?));
        let (log, commit) = files(&own, "log").iter().find_map(is_marker).unwrap();
        patch(&log, commit.position + 20, &[0xee; 50]);
        let run = apply(&own, &scratch.path().join("undo"), &["--accept-loss"]).exits(1);
        assert_eq!(
            run.lines("ended")[0]["outcome"],
            "commit",
            "{segment_bytes}"
        );
        assert_eq!(served(&own), committed);
    }
}
