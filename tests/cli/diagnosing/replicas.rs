//! One node of a cluster, judged by what the nodes that were not given can do for it.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::cases::Dir;
use super::fields;
use super::situations::{errors, finding};
use crate::clustering::Trio;
use crate::support::{copy_of, files, frames, patch, resize};

/// Spoils the second batch of a segment beyond repair.
fn spoil(log: &Path) {
    patch(log, frames(log)[1].position + 61, &[b'X'; 30]);
}

#[test]
fn a_tail_that_recovery_cuts_is_fetched_again() {
    let trio = Trio::crashed();
    let node = trio.node(1);
    spoil(&files(&node.join("wide.plain-0"), "log").pop().unwrap());
    let run = kdump!("verify", node, "--json").exits(1);
    assert_eq!(errors(&run), json!([["batch-crc-mismatch", "self_heals"]]));
    let remedy = finding(&run, "batch-crc-mismatch").unwrap()["remedy"].to_string();
    assert!(remedy.contains("only while broker"), "{remedy}");
    let verdict = &run.lines("broker")[0];
    assert_eq!(verdict["offsets_lost"], 0);
    assert!(verdict["offsets_fetched_again"].as_u64() > Some(0));
}

#[test]
fn damage_in_the_middle_of_a_replica_is_not_fetched_again() {
    let trio = Trio::crashed();
    let node = trio.node(1);
    spoil(&files(&node.join("wide.plain-0"), "log")[1]);
    let run = kdump!("verify", node, "--json").exits(1);
    assert_eq!(errors(&run), json!([["batch-crc-mismatch", "fails_reads"]]));
    assert!(run.text().contains("has an in-sync copy"));
}

#[test]
fn the_last_leader_of_the_quorum_needs_its_quorum_state() {
    let trio = Trio::stopped();
    let state = |id| trio.node(id).join("__cluster_metadata-0/quorum-state");
    fs::remove_file(state(1)).unwrap();
    kdump!("verify", trio.node(1)).exits(0);

    fs::remove_file(state(3)).unwrap();
    let run = kdump!("verify", trio.node(3), "--json").exits(1);
    assert_eq!(
        errors(&run),
        json!([["quorum-state-malformed", "refuses_to_start"]])
    );

    fs::write(state(3), "").unwrap();
    let undo = trio.scratch.path().join("undo");
    kdump!("repair", trio.node(3), "--apply", "--undo-dir", undo).exits(0);
    let written: serde_json::Value = serde_json::from_slice(&fs::read(state(3)).unwrap()).unwrap();
    assert_eq!([&written["leaderId"], &written["leaderEpoch"]], [-1, 2]);
}

#[test]
fn no_advice_drops_a_metadata_log_without_naming_the_majority() {
    let trio = Trio::stopped();
    let log = trio.node(1).join("__cluster_metadata-0");
    spoil(&files(&log, "log")[0]);
    resize(&files(&log, "checkpoint")[0], 10);
    let run = kdump!("verify", trio.node(1), "--json").exits(1);
    for finding in run.lines("finding") {
        if finding["severity"] == "error" {
            let remedy = finding["remedy"].as_str().unwrap();
            assert!(remedy.contains("the directories of all"), "{remedy}");
        }
    }
    for code in [
        "metadata-replay-fails",
        "metadata-log-missing",
        "kraft-snapshot-missing",
    ] {
        assert!(kdump!("explain", code).exits(0).text().contains("majority"));
    }
}

#[test]
fn an_accepted_loss_stays_visible_as_a_note() {
    let (scratch, dir) = copy_of("kraft");
    let log = Dir(dir.clone()).orders(2, "log");
    let lost = frames(&log)[1];
    spoil(&log);
    kdump!(
        "repair",
        dir,
        "--apply",
        "--accept-loss",
        "--undo-dir",
        scratch.path().join("undo")
    );
    let run = kdump!(
        "verify",
        dir.join("orders-0"),
        "--fail-on",
        "warning",
        "--json"
    )
    .exits(0);
    assert_eq!(
        fields(&run, "finding", &["code", "first_offset", "last_offset"]),
        json!([["loss-accepted", lost.first, lost.last]])
    );
}
