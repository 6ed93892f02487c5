//! `diff`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::cases::Dir;
use super::{fields, write};
use crate::support::{copy_of, files, fixture, flip, frames};

fn records(offsets: impl Iterator<Item = i64>) -> impl Iterator<Item = Value> {
    offsets.map(|offset| json!({"offset": offset, "timestamp": 1000 + offset, "key": "k", "value": offset.to_string()}))
}

#[track_caller]
fn state(a: &Path, b: &Path, status: i32) -> Value {
    fields(
        &kdump!("diff", a, b, "--json").exits(status),
        "replicas",
        &["state", "offset"],
    )[0]
    .clone()
}

#[test]
fn batches_codecs_segments_and_names_make_no_difference() {
    let (scratch, original) = (tempfile::tempdir().unwrap(), fixture("kraft/orders-0"));
    let copy = scratch.path().join("backup");
    kdump_with!(kdump!("cat", original, "--json").stdout; "write", copy, "--codec", "zstd", "--segment-bytes", "30000")
        .exits(0);
    assert_eq!(state(&original, &copy, 0), json!(["identical", null]));
}

#[test]
fn retention_and_compaction_make_none_and_a_shorter_log_is_behind() {
    let scratch = tempfile::tempdir().unwrap();
    let copy = |name: &str, offsets: &mut dyn Iterator<Item = i64>| {
        let dir = scratch.path().join(name).join("t-0");
        write(
            &dir,
            records(offsets),
            &["--keep-offsets", "--batch-records", "7"],
        );
        dir
    };
    let whole = copy("whole", &mut (0..100));
    assert_eq!(
        state(&whole, &copy("retained", &mut (40..100)), 0),
        json!(["identical", null])
    );
    assert_eq!(
        state(
            &copy("compacted", &mut (0..100).filter(|offset| offset % 3 == 0)),
            &whole,
            0
        ),
        json!(["identical", null])
    );
    let short = copy("short", &mut (0..60));
    assert_eq!(state(&short, &whole, 0), json!(["behind", 60]));
    kdump!("diff", short, whole, "--fail-on", "behind").exits(1);
}

#[test]
fn the_first_record_that_differs_is_named_with_each_sides_epoch() {
    let scratch = tempfile::tempdir().unwrap();
    let copies = ["a", "b", "c"].map(|name| scratch.path().join(name).join("t-0"));
    copies
        .iter()
        .for_each(|copy| write(copy, records(0..50), &["--leader-epoch", "1"]));
    write(
        &copies[0],
        records(50..90),
        &["--append", "--leader-epoch", "1"],
    );
    write(
        &copies[1],
        records(50..55).chain([json!({"value": "other"})]),
        &["--append", "--leader-epoch", "2"],
    );
    write(
        &copies[2],
        records(50..90),
        &["--append", "--leader-epoch", "1"],
    );
    let line = &kdump!("diff", copies[0], copies[2], copies[1], "--json")
        .exits(1)
        .lines("replicas")[0];
    let sides: Vec<_> = line["copies"]
        .as_array()
        .unwrap()
        .iter()
        .map(|copy| json!([copy["leader_epoch"], copy["log_end_offset"]]))
        .collect();
    assert_eq!(
        json!([line["state"], line["offset"], sides]),
        json!(["diverged", 55, [[1, 90], [1, 90], [2, 56]]])
    );
}

#[test]
fn a_record_that_differs_is_found_between_any_two_corrupt_batches() {
    let scratch = tempfile::tempdir().unwrap();
    let damaged = scratch.path().join("damaged/t-0");
    let flags = ["--batch-records=2", "--segment-bytes=10000"];
    write(&damaged, records(0..1000), &flags);
    for log in files(&damaged, "log") {
        // Some lie close together, and some so far apart that the index is asked.
        for frame in frames(&log) {
            if [10, 20, 30, 180].contains(&(frame.first % 200)) {
                flip(&log, frame.position + 70, 1);
            }
        }
    }
    // The other copy's batches reach over several of the corrupt ones.
    for odd in [9, 12, 25, 32, 179, 182, 412, 999, 1000] {
        let other = scratch.path().join(format!("other{odd}/t-0"));
        let mut lines = Vec::from_iter(records(0..1000));
        let mut wanted = json!(["identical", null]);
        if let Some(line) = lines.get_mut(odd) {
            line["value"] = "other".into();
            wanted = json!(["diverged", odd]);
        }
        write(&other, lines, &["--batch-records=45"]);
        assert_eq!(state(&damaged, &other, 1), wanted);
        assert_eq!(state(&other, &damaged, 1), wanted);
    }
}

#[test]
fn a_lost_segment_is_divergence_and_damage_is_damage() {
    let (_scratch, dir) = copy_of("kraft");
    let (dir, original) = (Dir(dir), fixture("kraft/orders-0"));
    dir.rot();
    let run = kdump!("diff", original, dir.at("orders-0"), "--json").exits(1);
    assert!(
        run.stderr.contains("batch-crc-mismatch")
            && run.lines("replicas")[0]["state"] == "identical",
        "{run:?}"
    );
    fs::remove_file(&files(&dir.at("orders-0"), "log")[2]).unwrap();
    assert_eq!(
        state(&original, &dir.at("orders-0"), 1),
        json!(["diverged", 1164])
    );
}

#[test]
fn a_partition_on_one_side_is_missing_and_no_pair_at_all_is_a_failure() {
    let (_scratch, dir) = copy_of("kraft");
    fs::remove_dir_all(dir.join("orders-0")).unwrap();
    let lines = kdump!("diff", "fixtures/kraft", dir, "--json")
        .exits(0)
        .lines("replicas");
    let odd: Vec<_> = lines
        .iter()
        .filter(|line| line["state"] != "identical")
        .map(|line| json!([line["topic"], line["state"]]))
        .collect();
    assert_eq!(
        (lines.len(), json!(odd)),
        (17, json!([["orders", "missing"]]))
    );
    kdump!("diff", "fixtures/kraft", dir, "--fail-on", "missing").exits(1);
    kdump!("diff", "fixtures/kraft", "fixtures/zookeeper").exits(2);
}

#[test]
fn what_diverged_comes_first_and_a_summary_last() {
    let scratch = tempfile::tempdir().unwrap();
    let [a, b] = ["a", "b"].map(|side| scratch.path().join(side));
    ["same", "short", "wrong"]
        .iter()
        .for_each(|topic| write(&a.join(format!("{topic}-0")), records(0..9), &[]));
    write(&b.join("same-0"), records(0..9), &[]);
    write(&b.join("short-0"), records(0..5), &[]);
    write(&b.join("wrong-0"), [json!({"value": "other"})], &[]);
    for format in ["text", "table"] {
        let text = kdump!("diff", a, b, "--format", format).exits(1).text();
        assert!(text.find("wrong-0") < text.find("short-0"), "{text}");
        assert!(
            text.ends_with(
                "Compared 3 partitions: 1 diverged (wrong-0), 1 behind (short-0), 1 identical.\n"
            ),
            "{text}"
        );
    }
    let run = kdump!("diff", a, b, "--json").exits(1);
    assert_eq!(
        fields(
            &run,
            "summary",
            &["diverged", "behind", "missing", "identical"]
        ),
        json!([[1, 1, 0, 1]])
    );
}
