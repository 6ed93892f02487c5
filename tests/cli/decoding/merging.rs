//! `cat --merge`, and transactions that span many segments.

use serde_json::{Value, json};

use super::craft::Disk;
use crate::support::{files, flip, frames, reseal};

fn number(record: &Value, name: &str) -> i64 {
    record[name].as_i64().unwrap()
}

#[test]
fn partitions_are_merged_by_time_across_many_reads() {
    let disk = Disk::new();
    for partition in 0..3 {
        let record = |n: i64| json!({ "timestamp": 1_700_000_000_000 + n * (partition + 2), "value": "x".repeat(150) });
        disk.write(&format!("t-{partition}"), (0..3000).map(record));
    }
    let log = &files(&disk.data().join("t-1"), "log")[0];
    flip(log, frames(log)[frames(log).len() / 2].position + 100, 1);
    let (plain, merged) = (
        kdump!("cat", disk.data(), "--json").exits(1),
        kdump!("cat", disk.data(), "--json", "--merge").exits(1),
    );
    let mut want = plain.lines("record");
    want.sort_by_key(|record| number(record, "timestamp"));
    assert!(want.len() > 8000 && merged.lines("record") == want);
    assert_eq!(merged.stderr, plain.stderr);
    assert_eq!(
        kdump!(
            "cat",
            disk.data(),
            "--json",
            "--merge",
            "--max-records",
            "5"
        )
        .exits(0)
        .lines("record"),
        want[..5]
    );
}

#[test]
fn merging_hides_and_shows_what_cat_does() {
    let sorted = |mut records: Vec<Value>| {
        records.sort_by_key(|it| {
            (
                it["topic"].to_string(),
                number(it, "partition"),
                number(it, "offset"),
            )
        });
        records
    };
    for broker in ["fixtures/kraft", "fixtures/zookeeper"] {
        let (plain, merged) = (
            kdump!("cat", broker, "--json").exits(0),
            kdump!("cat", broker, "--json", "--merge").exits(0),
        );
        assert!(sorted(merged.lines("record")) == sorted(plain.lines("record")));
        assert_eq!(merged.stderr, plain.stderr);
    }
}

/// A batch of one record, in a segment of its own. `marker` is 0 for an abort and 1 for a commit.
fn segment(dir: &std::path::Path, offset: i64, producer: i64, marker: Option<u8>) {
    let record = [
        &[32, 0, 0, 0, 8, 0, 0, 0, marker.unwrap_or(0), 12][..],
        &[0; 7],
    ]
    .concat();
    let attributes = if marker.is_some() { 0x30 } else { 0x10 };
    let length = 49 + record.len() as i32;
    let start = [
        &offset.to_be_bytes()[..],
        &length.to_be_bytes(),
        &[0, 0, 0, 0, 2, 0, 0, 0, 0, 0, attributes],
        &[0; 20],
    ];
    let log = dir.join(format!("{offset:020}.log"));
    std::fs::write(
        &log,
        [
            &start.concat()[..],
            &producer.to_be_bytes(),
            &[0; 6],
            &1_i32.to_be_bytes(),
            &record,
        ]
        .concat(),
    )
    .unwrap();
    reseal(&log, frames(&log)[0]);
}

#[test]
fn transactions_that_overlap_across_many_segments_keep_their_outcomes() {
    let (disk, mut random) = (Disk::new(), fastrand::Rng::with_seed(1));
    let dir = disk.data().join("t-0");
    std::fs::create_dir_all(&dir).unwrap();
    let (mut open, mut want) = ([const { Vec::new() }; 3], std::collections::BTreeMap::new());
    for offset in 0..300 {
        let producer = random.usize(..3);
        let marker = (!open[producer].is_empty() && random.u8(..8) == 0).then(|| random.u8(..2));
        segment(&dir, offset, producer as i64, marker);
        match marker {
            Some(marker) => want.extend(
                open[producer]
                    .drain(..)
                    .map(|offset| (offset, json!((marker == 0).then_some("aborted")))),
            ),
            None => open[producer].push(offset),
        }
    }
    want.extend(
        open.concat()
            .into_iter()
            .map(|offset| (offset, json!("open"))),
    );
    let records = kdump!("cat", dir, "--isolation", "none", "--json")
        .exits(0)
        .lines("record");
    let got: Vec<_> = records
        .iter()
        .map(|record| (number(record, "offset"), record["transaction"].clone()))
        .collect();
    assert_eq!(got, Vec::from_iter(want));
}
