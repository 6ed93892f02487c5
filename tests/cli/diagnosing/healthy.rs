//! States that look like damage and are not. The fixtures hold most of the rest as they are:
//! compaction's gaps and empty batches, delete horizons, old indexes, mixed formats, open transactions.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::cases::Dir;
use super::{fields, write};
use crate::support::{copy_of, copy_tree, files, fixture, frames, patch, reseal, resize, size_of};

#[track_caller]
fn is_quiet(path: &Path) {
    kdump!("verify", path, "--deep", "--fail-on", "warning", "--all").exits(0);
}

#[test]
fn what_real_brokers_wrote_is_quiet_whole_and_piece_by_piece() {
    for name in ["kraft", "zookeeper"] {
        is_quiet(&fixture(name));
        for partition in fs::read_dir(fixture(name))
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.is_dir())
        {
            let scratch = tempfile::tempdir().unwrap();
            let copy = scratch.path().join(partition.file_name().unwrap());
            copy_tree(&partition, &copy);
            [&partition, &copy, scratch.path()]
                .into_iter()
                .for_each(|path| is_quiet(path));
            let (log, alone) = (&files(&partition, "log")[0], scratch.path().join("alone"));
            fs::create_dir(&alone).unwrap();
            copy_tree(log, &alone.join(log.file_name().unwrap()));
            copy_tree(log, &scratch.path().join("copy.log"));
            [log, &alone, &scratch.path().join("copy.log")]
                .into_iter()
                .for_each(|path| is_quiet(path));
        }
    }
}

#[test]
fn a_crashed_broker_is_quiet() {
    let (_scratch, dir) = copy_of("kraft");
    let dir = Dir(dir);
    dir.crash();
    // Preallocation, a stale entry that a truncation left, a half-written snapshot, and work in progress.
    resize(&dir.orders(6, "log"), 1 << 20);
    patch(
        &dir.orders(6, "index"),
        size_of(&dir.orders(6, "index")),
        &[0, 0, 0, 9, 0, 0, 0, 9],
    );
    resize(&dir.orders(6, "index"), 10_485_760);
    resize(&dir.orders(6, "timeindex"), 10_485_756);
    fs::write(dir.at("orders-0/00000000000000003995.snapshot"), "").unwrap();
    for suffix in ["log.deleted", "log.cleaned", "log.swap"] {
        copy_tree(&dir.orders(1, "log"), &dir.orders(1, suffix));
    }
    for name in [
        ".lock",
        "replication-offset-checkpoint.tmp",
        "__cluster_metadata-0/00000000000000000300-0000000001-7.checkpoint.part",
    ] {
        fs::write(dir.at(name), "").unwrap();
    }
    [
        "new-0",
        "remote-log-index-cache",
        "orders-0.92b56ed71d5c4d2ead0cabb4edeabc27-future",
    ]
    .iter()
    .for_each(|name| fs::create_dir(dir.at(name)).unwrap());
    is_quiet(&dir.0);
}

#[test]
fn a_swap_file_may_be_the_only_copy() {
    let (_scratch, dir) = copy_of("kraft");
    let (log, index, times) = (Dir(dir.clone()).orders(2, "log"), "index", "timeindex");
    for extension in ["log", index, times] {
        fs::rename(
            log.with_extension(extension),
            log.with_extension(format!("{extension}.swap")),
        )
        .unwrap();
    }
    is_quiet(&dir);
    assert_eq!(
        kdump!("cat", dir.join("orders-0"), "--count")
            .exits(0)
            .text(),
        "3995\n"
    );
}

#[test]
fn each_step_of_a_swap_is_quiet() {
    let (_scratch, dir) = copy_of("kraft");
    let log = dir.join("payments-0/00000000000000000000.log");
    let swap = |extension: &str| {
        (
            log.with_extension(extension),
            log.with_extension(format!("{extension}.swap")),
        )
    };
    copy_tree(&log, &swap("log").1);
    is_quiet(&dir);
    let all = ["log", "index", "timeindex", "txnindex"].map(swap);
    all.iter()
        .for_each(|(plain, swap)| fs::rename(plain, swap).unwrap());
    for (plain, swap) in all {
        fs::rename(swap, plain).unwrap();
        is_quiet(&dir);
    }
}

#[test]
fn what_real_directories_hold_is_quiet() {
    let (_scratch, dir) = copy_of("zookeeper");
    for name in [
        "recovery-point-offset-checkpoint",
        "replication-offset-checkpoint",
        "meta.properties",
        "upgraded.lz4-0/leader-epoch-checkpoint",
    ] {
        fs::write(
            dir.join(name),
            fs::read_to_string(dir.join(name))
                .unwrap()
                .replace('\n', "\r\n"),
        )
        .unwrap();
    }
    [
        "server.log",
        "controller.log.2021-01-14-12",
        "cleaner-offset-checkpoint",
    ]
    .iter()
    .for_each(|name| fs::write(dir.join(name), "").unwrap());
    copy_tree(&dir.join("magic0-0"), &dir.join("--topic-0"));
    fs::create_dir(dir.join("idle-0")).unwrap();
    (0..2000).for_each(|number| {
        fs::write(dir.join(format!("idle-0/{:020}.log", number * 10)), "").unwrap()
    });
    is_quiet(&dir);
    kdump!("verify", dir, "--topic", "--topic").exits(0);
}

#[test]
fn odd_producers_are_quiet() {
    let scratch = tempfile::tempdir().unwrap();
    let partition = scratch.path().join("t-0");
    write(
        &partition,
        [-1, -5000, 0].map(|time| json!({"value": null, "timestamp": time})),
        &["--batch-records", "1"],
    );
    let log = &files(&partition, "log")[0];
    // A sequence of 0 without a producer id.
    patch(log, 53, &[0; 4]);
    reseal(log, frames(log)[0]);
    is_quiet(&partition);
}

#[test]
fn the_indexes_of_old_followers_are_quiet() {
    let (_scratch, dir) = copy_of("kraft");
    let (log, index) = (
        Dir(dir.clone()).orders(2, "log"),
        Dir(dir.clone()).orders(2, "index"),
    );
    let all = frames(&log);
    // An append's last offset, and its first offset, with the position of its first batch.
    let entries = [(all[20].last, all[10]), (all[30].first, all[30])];
    let bytes = entries.map(|(offset, frame)| {
        [
            ((offset - all[0].first) as u32).to_be_bytes(),
            (frame.position as u32).to_be_bytes(),
        ]
        .concat()
    });
    fs::write(index, bytes.concat()).unwrap();
    is_quiet(&dir);
}

#[test]
fn the_directory_of_a_deleted_topic_is_a_note() {
    let (_scratch, dir) = copy_of("kraft");
    let metadata = kdump!("metadata", dir, "--topic", "orders", "--json").exits(0);
    let id = base64::Engine::decode(
        &base64::prelude::BASE64_URL_SAFE_NO_PAD,
        metadata.lines("topic")[0]["topic_id"].as_str().unwrap(),
    );
    let remove_topic = [&[1, 9, 0][..], &id.unwrap(), &[0]].concat();
    write(
        &dir.join("__cluster_metadata-0"),
        [json!({"value": super::exact(&remove_topic)})],
        &["--append", "--in-log-dir"],
    );
    let run = kdump!(
        "verify",
        dir,
        "--topic",
        "orders",
        "--json",
        "--ignore",
        "partition-missing"
    )
    .exits(0);
    assert_eq!(
        fields(&run, "finding", &["code", "severity"]),
        json!([["partition-not-assigned", "note"]])
    );
}
