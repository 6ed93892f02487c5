//! `repair --free` takes what costs least, and never more than it must.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use super::{Patient, served, state};
use crate::clustering::Trio;
use crate::diagnosing::cases::Dir;
use crate::support::{Run, SmallDisk, contents, copy_of, copy_tree, files, fixture, frames};

/// More than any disk has, so that everything goes that may.
const ALL: &str = "9000000G";
const DELETED_TOPIC: &str = "old-0.92b56ed71d5c4d2ead0cabb4edeabc27-delete";
const STRAY: &str = "odd-0.92b56ed71d5c4d2ead0cabb4edeabc27-stray";

/// A leftover file, a deleted topic, a stray, and one segment of `orders-0` below the log start.
fn litter(dir: &Dir) {
    let leftover = dir.orders(0, "log.deleted");
    fs::copy(dir.orders(0, "log"), leftover).unwrap();
    for name in [DELETED_TOPIC, STRAY] {
        copy_tree(&dir.at("codec.gzip-0"), &dir.at(name));
    }
    let start = frames(&dir.orders(1, "log"))[1].first;
    let text = format!("0\n1\norders 0 {start}\n");
    fs::write(dir.at("log-start-offset-checkpoint"), text).unwrap();
}

fn free(log_dir: &Path, undo: &Path, flags: &[&str]) -> Run {
    let mut words = vec!["repair", log_dir.to_str().unwrap(), "--json", "--apply"];
    words.extend(["--undo-dir", undo.to_str().unwrap()]);
    words.extend(flags);
    let words: Vec<_> = words.iter().map(AsRef::as_ref).collect();
    crate::support::run(&words, &[])
}

fn segments(partition: &Path) -> usize {
    files(partition, "log").len()
}

#[track_caller]
fn assert_intact(log_dir: &Path) {
    kdump!("verify", log_dir, "--deep", "--fail-on", "warning").exits(0);
}

#[test]
fn a_disk_that_has_the_room_loses_nothing() {
    let patient = Patient::with(litter);
    let before = state(&patient.dir.0);
    let flags = ["--free", "1", "--accept-loss"];
    let run = free(&patient.dir.0, &patient.undo, &flags).exits(0);
    assert!(run.text().contains("free already") && state(&patient.dir.0) == before);
}

#[test]
fn an_undo_directory_on_the_same_disk_is_refused() {
    let patient = Patient::with(litter);
    let before = state(&patient.dir.0);
    let run = free(&patient.dir.0, &patient.undo, &["--free", ALL]).exits(2);
    assert!(run.stderr.contains("--delete-for-good") && state(&patient.dir.0) == before);
}

#[test]
fn without_consent_only_what_the_broker_would_delete_goes() {
    let patient = Patient::with(litter);
    let dir = &patient.dir;
    let records = served(&dir.at("orders-0"));
    free(&dir.0, &patient.undo, &["--free", ALL, "--delete-for-good"]).exits(1);
    assert!(files(&dir.at("orders-0"), "deleted").is_empty());
    assert!(!dir.at(DELETED_TOPIC).exists() && dir.at(STRAY).exists());
    assert_eq!(segments(&dir.at("orders-0")), 6);
    assert!(served(&dir.at("orders-0")) == records);
    kdump!("verify", dir.0, "--deep").exits(0);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /dev/shm")]
fn with_consent_closed_segments_go_and_compacted_and_internal_topics_stay() {
    let mut patient = Patient::with(|dir| {
        litter(dir);
        fs::remove_dir_all(dir.at(STRAY)).unwrap();
    });
    let other_disk = TempDir::new_in("/dev/shm").unwrap();
    patient.undo = other_disk.path().join("undo");
    let dir = &patient.dir;
    let linked = files(&dir.at("codec.lz4-0"), "log").remove(0);
    fs::hard_link(linked, patient.scratch.path().join("backup.log")).unwrap();
    let spared = [
        "accounts-0",
        "__consumer_offsets-1",
        "__cluster_metadata-0",
        "codec.lz4-0",
    ];
    let spared = || spared.map(|name| contents(&dir.at(name)));
    let (before, spared_before) = (state(&dir.0), spared());
    let active = frames(&dir.orders(6, "log"))[0].first;

    let run = free(&dir.0, &patient.undo, &["--free", ALL, "--accept-loss"]).exits(1);
    assert!(
        run.text()
            .contains("have not read: audit trail, billing, ledger and modern.")
    );
    let lost = run
        .lines("lost")
        .into_iter()
        .find(|it| it["topic"] == "orders");
    assert_eq!(lost.unwrap()["last_offset"], active - 1);
    assert_eq!(served(&dir.at("orders-0"))[0][0], active);
    assert!(segments(&dir.at("orders-0")) == 1 && spared() == spared_before);
    assert_intact(&dir.0);
    patient.undo().exits(0);
    assert!(state(&dir.0) == before);
}

#[test]
fn retention_goes_by_the_batches_and_not_by_an_index_that_is_wrong() {
    let (_scratch, log_dir) = copy_of("kraft");
    let partition = log_dir.join("empty-0");
    for time in ["-3h", "-3h", "now", "now"] {
        let place = ["--append", "--in-log-dir", "--segment-bytes", "1000"];
        let [a, b, c, d] = place;
        kdump!(
            "write",
            partition,
            a,
            b,
            c,
            d,
            "--generate",
            "5",
            "--start-time",
            time
        )
        .exits(0);
    }
    assert_eq!(segments(&partition), 4);
    let indexes = files(&partition, "timeindex");
    let mut wrong = fs::read(&indexes[2]).unwrap();
    wrong[..8].copy_from_slice(&1000i64.to_be_bytes());
    fs::write(&indexes[2], wrong).unwrap();

    // A ConfigRecord gives the topic a retention of one hour.
    let setting = "\x01\x04\x00\x02\x06empty\x0dretention.ms\x083600000\x00";
    let line = serde_json::json!({ "value": setting }).to_string();
    let metadata = log_dir.join("__cluster_metadata-0");
    kdump_with!(line; "write", metadata, "--append", "--in-log-dir").exits(0);
    let confirmed = "0\n1\nempty 0 20\n";
    fs::write(log_dir.join("replication-offset-checkpoint"), confirmed).unwrap();
    let plan = kdump!("repair", partition, "--free", ALL);
    assert!(
        plan.text()
            .contains("Retention would delete offsets 0 to 9 "),
        "{}",
        plan.text()
    );
}

#[test]
fn a_topic_whose_policy_is_unknown_must_be_named() {
    let log_dir = fixture("zookeeper");
    let frees = |run: Run| -> Vec<Value> {
        let mut steps = run.exits(1).lines("step");
        steps.retain(|step| step["action"] == "free");
        steps.iter().map(|step| step["topic"].clone()).collect()
    };
    assert!(frees(kdump!("repair", log_dir, "--free", ALL, "--json")).is_empty());
    let [old, compacted] = ["--topic=upgraded.lz4", "--topic=upgraded.compact"];
    let named = kdump!("repair", log_dir, "--free", ALL, old, compacted, "--json");
    assert_eq!(frees(named), ["upgraded.lz4"]);
}

#[test]
fn the_plan_says_which_replicas_keep_the_records() {
    let trio = Trio::stopped();
    let plan = kdump!("repair", trio.node(2), "--free", ALL)
        .exits(1)
        .text();
    assert!(
        plan.contains("until this node becomes the leader"),
        "{plan}"
    );
    assert!(!plan.contains("of wide.compact"));
}

/// Copies `fixtures/kraft` onto the disk, and leaves no byte free.
fn fill(disk: &SmallDisk) -> PathBuf {
    let log_dir = disk.path().join("data");
    copy_tree(&fixture("kraft"), &log_dir);
    disk.top_up("ballast");
    log_dir
}

#[test]
fn it_works_with_no_free_byte_and_takes_no_more_than_it_must() {
    let Some((disk, pod)) = SmallDisk::mount().zip(SmallDisk::mount()) else {
        eprintln!("This test is left out, because this user cannot mount a tmpfs.");
        return;
    };
    let flags = ["--free", "200K", "--accept-loss"];
    let is_enough = |disk: &SmallDisk| (200 << 10..400 << 10).contains(&disk.free_bytes());
    let (log_dir, undo) = (fill(&disk), TempDir::new().unwrap());
    let before = state(&log_dir);
    free(&log_dir, undo.path(), &flags).exits(1);
    assert!(is_enough(&disk), "{}", disk.free_bytes());
    kdump!("verify", log_dir, "--deep").exits(0);
    let after = state(&log_dir);
    free(&log_dir, undo.path(), &flags);
    assert!(state(&log_dir) == after);

    disk.top_up("more");
    let refusal = kdump!("repair", "--undo", undo.path()).exits(2).stderr;
    assert!(refusal.contains("Make room first") && state(&log_dir) == after);
    fs::remove_file(disk.path().join("ballast")).unwrap();
    kdump!("repair", "--undo", undo.path()).exits(0);
    assert!(state(&log_dir) == before);

    let flags = [&flags[..], &["--delete-for-good"]].concat();
    free(&fill(&pod), &pod.path().join("undo"), &flags).exits(1);
    assert!(is_enough(&pod), "{}", pod.free_bytes());
    kdump!("verify", pod.path().join("data"), "--deep").exits(0);
}
