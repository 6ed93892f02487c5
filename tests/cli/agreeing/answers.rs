//! `transactions`, `groups` and `explain` give the answers that `verify` and `repair` give.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{copy_of, files, flip, frames, patch, resize};

/// A crash has cut off the last marker of `payments-0`. It commits the transaction at offset 943.
fn with_a_lost_commit() -> (TempDir, PathBuf) {
    let (scratch, dir) = copy_of("kraft");
    let partition = dir.join("payments-0");
    let log = files(&partition, "log").pop().unwrap();
    resize(&log, frames(&log).last().unwrap().position);
    fs::remove_file(files(&partition, "snapshot").pop().unwrap()).unwrap();
    for name in [
        ".kafka_cleanshutdown",
        "replication-offset-checkpoint",
        "recovery-point-offset-checkpoint",
    ] {
        fs::remove_file(dir.join(name)).unwrap();
    }
    (scratch, dir)
}

fn open_at(dir: &Path, first_offset: i64) -> Option<Value> {
    let open = kdump!("transactions", dir, "--topic", "payments", "--json");
    let mut lines = open.lines("open_transaction").into_iter();
    lines.find(|line| line["first_offset"] == first_offset)
}

#[test]
fn a_transaction_that_repair_commits_is_never_to_be_aborted() {
    let (scratch, dir) = with_a_lost_commit();
    let findings = kdump!("verify", dir, "--json").exits(1).lines("finding");
    assert!(findings.iter().any(|it| it["code"] == "transaction-hangs"));
    let ended = kdump!("repair", dir, "--json").exits(1).lines("ended");
    assert_eq!(ended[0]["outcome"], "commit");

    let open = open_at(&dir, 943).unwrap();
    assert_eq!(open["state"], "hanging");
    assert_eq!(open["outcome"], "commit");
    assert_eq!(open["abort_command"], Value::Null);
    let text = kdump!("transactions", dir).exits(1).text();
    assert!(text.contains("kdump repair") && !text.contains("--start-offset 943"));

    let undo = scratch.path().join("undo");
    kdump!("repair", dir, "--apply", "--undo-dir", undo);
    assert_eq!(open_at(&dir, 943), None);
}

/// Whether `verify`, and whether `groups`, says that the group `billing` has no coordinator.
fn stranded(dir: &Path) -> (bool, bool) {
    let findings = kdump!("verify", dir, "--json").exits(1).lines("finding");
    let names = |finding: &Value| finding["stranded"].as_array().unwrap().clone();
    let is_named = findings.iter().flat_map(names).any(|it| it == "billing");
    let is_fatal = |finding: &Value| finding["consequence"] == "refuses_to_start";
    let by_verify = is_named || findings.iter().any(is_fatal);
    let groups = kdump!("groups", dir, "--group", "billing", "--json").exits(1);
    let text = kdump!("groups", dir, "--group", "billing").text();
    assert!(!text.contains("Nothing in the logs"), "{text}");
    assert_eq!(text.contains("without a coordinator"), by_verify, "{text}");
    (
        by_verify,
        groups.lines("group_offset")[0]["stranded"] == true,
    )
}

#[test]
fn groups_and_verify_agree_on_a_coordinator_that_cannot_load() {
    const CRC_AT: u64 = 17;
    let (_scratch, dir) = copy_of("kraft");
    let log = &files(&dir.join("__consumer_offsets-1"), "log")[0];
    let batches = frames(log);
    // A coordinator checks no CRC.
    flip(log, batches[2].position + CRC_AT, 1);
    assert_eq!(stranded(&dir), (false, false));
    // The start does not read this batch, and the coordinator does.
    patch(log, batches[60].position, &[0; 61]);
    assert_eq!(stranded(&dir), (true, true));
    // On its way to the open transaction, the start reads this one.
    patch(log, batches[1].position, &[0; 61]);
    assert_eq!(stranded(&dir), (true, true));
}

#[test]
fn groups_and_verify_name_the_same_damage_ahead() {
    let (_scratch, dir) = copy_of("kraft");
    let log = &files(&dir.join("orders-0"), "log")[3];
    flip(log, frames(log)[1].position + 70, 1);
    let findings = kdump!("verify", dir, "--json").exits(1).lines("finding");
    let finding = findings
        .iter()
        .find(|it| it["severity"] == "error")
        .unwrap();
    let groups = kdump!("groups", dir, "--topic", "orders", "--json").exits(1);
    let mut blocked = groups.lines("group_offset");
    blocked.retain(|offset| offset["problem"] == "damage");
    let names: Vec<_> = blocked.iter().map(|offset| &offset["group"]).collect();
    assert_eq!(json!(names), finding["groups_yet_to_cross"]);
    assert_eq!(blocked[0]["problem_offset"], finding["first_offset"]);
}

#[test]
fn explain_names_repair_for_each_problem_that_repair_fixes() {
    let (_scratch, dir) = with_a_lost_commit();
    let orders = dir.join("orders-0");
    fs::remove_file(orders.join("partition.metadata")).unwrap();
    fs::write(dir.join("cleaner-offset-checkpoint"), "nonsense").unwrap();
    resize(&files(&orders, "index")[0], 3);
    let log = &files(&dir.join("codec.lz4-0"), "log")[0];
    patch(log, frames(log)[1].position + 70, b"spoilt");
    let steps = kdump!("repair", dir, "--json").lines("step");
    assert!(steps.len() >= 4, "{steps:?}");
    for code in steps.iter().filter_map(|step| step["code"].as_str()) {
        let page = kdump!("explain", code).exits(0).text();
        assert!(page.contains("kdump repair"), "{code}: {page}");
    }
}

#[test]
fn write_indexes_as_densely_as_the_broker_does() {
    // The topic has index.interval.bytes=1024.
    let entries = |flags: &[&str]| {
        let (_scratch, root) = copy_of("trio");
        let partition = root.join("1/wide.txn-0");
        let mut words = vec![
            "write",
            partition.to_str().unwrap(),
            "--append",
            "--in-log-dir",
        ];
        words.extend(["--generate", "100", "--batch-records", "1"]);
        words.extend(flags);
        let words: Vec<_> = words.iter().map(|word| word.as_ref()).collect();
        crate::support::run(&words, &[]).exits(0);
        fs::read(files(&partition, "index").pop().unwrap()).unwrap()
    };
    assert_eq!(entries(&[]), entries(&["--index-interval-bytes", "1024"]));
    assert_ne!(entries(&[]), entries(&["--index-interval-bytes", "4096"]));
}
