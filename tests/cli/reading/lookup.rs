//! `lookup`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::craft::*;
use super::{ORDERS, PAYMENTS};
use crate::support::{copy_of, copy_tree, files, flip, frames, resize};

fn find(path: impl AsRef<Path>, flag: &str, value: impl ToString) -> Value {
    kdump!("lookup", path.as_ref(), flag, value.to_string(), "--json").only("lookup")
}

fn verdict(answer: Value) -> Value {
    json!([answer["offset"], answer["exact"], answer["reason"]])
}

#[test]
fn it_shows_its_steps_and_scans_little() {
    let answer = find(ORDERS, "--offset", 1104);
    let frame = frames(answer["file"].as_str().unwrap().as_ref())
        .into_iter()
        .find(|frame| frame.last >= 1104)
        .unwrap();
    assert_eq!(answer["position"], frame.position);
    assert!(answer["scanned_bytes"].as_u64().unwrap() < 8192);
    let time = answer["timestamp"].to_string();
    let each = ["text", "table", "json", "csv"]
        .map(|format| kdump!("lookup", ORDERS, "--timestamp", time, "--format", format).text());
    insta::assert_snapshot!("lookup", each.join("\n"));
}

#[test]
fn a_time_finds_the_first_record_that_late_in_every_format() {
    let partitions = [
        "kraft/trimmed-0",
        "kraft/append-time-0",
        "kraft/odd-records-0",
        "zookeeper/upgraded.lz4-0",
    ];
    for partition in partitions.map(crate::support::fixture) {
        let run = kdump!("cat", partition, "--json");
        let records: Vec<_> = run
            .record_offsets()
            .into_iter()
            .zip(run.integers("record", "timestamp"))
            .collect();
        for time in records
            .iter()
            .step_by(97)
            .flat_map(|(_, time)| [*time, time + 1])
            .chain([0])
            .filter(|time| *time >= 0)
        {
            let want = records
                .iter()
                .find(|(_, found)| *found >= time)
                .map(|(offset, _)| *offset);
            assert_eq!(
                find(&partition, "--timestamp", time)["offset"],
                json!(want),
                "{partition:?} {time}"
            );
        }
        let largest = records.iter().rev().max_by_key(|(_, time)| time).unwrap().0;
        let ends = [records[0].0, records.last().unwrap().0 + 1, largest];
        for ((word, number), want) in [("earliest", "-2"), ("latest", "-1"), ("max", "-3")]
            .into_iter()
            .zip(ends)
        {
            assert_eq!(
                find(&partition, "--timestamp", word)["offset"],
                want,
                "{partition:?} {word}"
            );
            assert_eq!(find(&partition, "--timestamp", number)["offset"], want);
        }
    }
}

#[test]
fn an_absent_offset_is_explained() {
    let kept = kdump!(
        "dump",
        "fixtures/kraft/accounts-0",
        "--print-data-log",
        "--json"
    )
    .record_offsets();
    let gone = kept.windows(2).find(|pair| pair[1] > pair[0] + 20).unwrap()[0] + 3;
    let answer = find("fixtures/kraft/accounts-0", "--offset", gone);
    assert!(answer["offset"].as_i64().unwrap() > gone && answer["reason"] == "compacted");

    let start = &find("fixtures/kraft/trimmed-0", "--timestamp", "earliest")["offset"];
    assert_eq!(
        verdict(find("fixtures/kraft/trimmed-0", "--offset", 630)),
        json!([start, false, "before_log_start"])
    );
    let beyond = kdump!("lookup", ORDERS, "--offset", "3995", "--json")
        .exits(1)
        .only("lookup");
    assert_eq!(verdict(beyond), json!([null, false, "beyond_log_end"]));

    let marker =
        kdump!("dump", PAYMENTS, "--print-data-log", "--json").integers("control", "offset")[0];
    assert_eq!(
        verdict(find(PAYMENTS, "--offset", marker)),
        json!([marker, true, "transaction_marker"])
    );
    let records = kdump!("cat", PAYMENTS, "--isolation", "none", "--json").lines("record");
    let aborted = &records
        .iter()
        .find(|record| record["transaction"] == "aborted")
        .unwrap()["offset"];
    assert_eq!(
        verdict(find(PAYMENTS, "--offset", aborted)),
        json!([aborted, true, "aborted"])
    );

    let scratch = TempDir::new().unwrap();
    put(&scratch, "replication-offset-checkpoint", b"0\n1\nt 0 1\n");
    let log = put(
        &scratch,
        &format!("t-0/{FIRST_LOG}"),
        &log_of(["a", "b", "c"]),
    );
    assert_eq!(
        verdict(find(&log, "--offset", 1)),
        json!([1, true, "above_high_watermark"])
    );
    flip(&log, 20, 1);
    assert_eq!(
        verdict(
            kdump!("lookup", log, "--offset", "0", "--json")
                .exits(1)
                .only("lookup")
        ),
        json!([1, false, "damaged"])
    );
}

#[test]
fn a_later_segment_answers_when_the_first_only_claims_the_time() {
    let scratch = TempDir::new().unwrap();
    put(
        &scratch,
        FIRST_LOG,
        &Head {
            count: 0,
            time: TIME + 100,
            ..Head::at(0)
        }
        .around(&[]),
    );
    put(
        &scratch,
        "00000000000000000001.log",
        &Head {
            time: TIME + 200,
            ..Head::at(1)
        }
        .around(&record(0, None, None, &[])),
    );
    assert_eq!(find(&scratch, "--timestamp", TIME + 50)["offset"], 1);
}

#[test]
fn a_wrong_or_missing_index_is_reported_and_a_padded_one_is_not() {
    let (_scratch, partition) = copy_of("kraft/orders-0");
    let indexes = files(&partition, "index");
    let lookup = |offset: &str| kdump!("lookup", partition, "--offset", offset, "--json").exits(0);
    flip(&indexes[0], 119, 1);
    assert_eq!(
        lookup("582").remarks("index-wrong-entry").only("lookup")["offset"],
        582
    );
    fs::remove_file(&indexes[1]).unwrap();
    assert_eq!(
        lookup("1104").remarks("index-missing").only("lookup")["offset"],
        1104
    );
    kdump!("lookup", partition, "--offset", "1104", "--scan").is_quiet();
    resize(indexes.last().unwrap(), 10 << 20);
    assert!(lookup("3990").is_quiet().only("lookup")["index_entry"].is_object());
}

#[test]
fn a_topic_is_gathered_from_all_log_directories_for_a_reset() {
    let scratch = TempDir::new().unwrap();
    for (dir, partition) in [("a", "t-1"), ("b", "t-0"), ("c", "t-0")] {
        put(
            &scratch,
            &format!("{dir}/replication-offset-checkpoint"),
            b"0\n0\n",
        );
        let count = if dir == "c" { 9 } else { 3 };
        put(
            &scratch,
            &format!("{dir}/{partition}/{FIRST_LOG}"),
            &log_of(vec!["v"; count]),
        );
    }
    copy_tree(ORDERS.as_ref(), &scratch.path().join("a/orders-0"));
    let run = kdump!(
        "lookup",
        scratch.path(),
        "--topic",
        "t",
        "--timestamp",
        (TIME + 5).to_string(),
        "--format",
        "csv"
    );
    assert_eq!(run.is_quiet().text(), "t,0,5\nt,1,3\n");
}

#[test]
fn a_time_in_seconds_gets_a_warning() {
    kdump!("lookup", ORDERS, "--timestamp", "1610629127")
        .exits(0)
        .remarks("1610629127000");
}
