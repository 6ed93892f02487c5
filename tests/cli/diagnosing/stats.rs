//! `stats`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::{fields, write};
use crate::support::{Run, copy_of, copy_tree};

const START: i64 = 1_700_000_000_000;
const HOUR: i64 = 3_600_000;

/// One record a segment.
fn hourly(partition: &Path, times: &[i64]) {
    write(
        partition,
        times
            .iter()
            .map(|time| json!({"value": "v", "timestamp": time})),
        &[
            "--batch-records",
            "1",
            "--segment-bytes",
            "100",
            "--producer-id",
            "9",
        ],
    );
}

fn at_hour(partition: &Path, hour: i64, flags: [&str; 2]) -> Run {
    kdump!(
        "stats",
        partition,
        "--now",
        (START + hour * HOUR).to_string(),
        flags[0],
        flags[1],
        "--segments",
        "--json"
    )
    .exits(0)
}

fn holds(run: &Run) -> Value {
    fields(
        run,
        "hold",
        &["cause", "offset", "producer_id", "unit", "bytes"],
    )
}

#[test]
fn counts_agree_with_what_cat_reads() {
    for partition in [
        "kraft/accounts-0",
        "kraft/codec.zstd-0",
        "kraft/payments-0",
        "zookeeper/upgraded.compact-0",
    ]
    .map(|name| format!("fixtures/{name}"))
    {
        let records = kdump!("cat", partition, "--isolation", "none", "--json")
            .exits(0)
            .lines("record");
        let tombstones = records
            .iter()
            .filter(|record| record["value"].is_null())
            .count();
        let run = kdump!("stats", partition, "--deep", "--json").exits(0);
        assert_eq!(
            fields(&run, "partition", &["records", "tombstones"]),
            json!([[records.len(), tombstones]]),
            "{partition}"
        );
    }
    let run = kdump!("stats", "fixtures/kraft/trimmed-0", "--json").exits(0);
    assert_eq!(
        fields(
            &run,
            "partition",
            &[
                "log_start_offset",
                "high_watermark",
                "high_watermark_source"
            ]
        ),
        json!([[777, 1500, "checkpoint"]])
    );
}

#[test]
fn retention_takes_the_oldest_and_says_when_the_next_goes() {
    let scratch = tempfile::tempdir().unwrap();
    let partition = scratch.path().join("t-0");
    hourly(&partition, &[0, 1, 2, 3].map(|hour| START + hour * HOUR));
    let names = ["deletable_segments", "deletable_bytes", "next_deletable_at"];
    assert_eq!(
        fields(
            &at_hour(&partition, 4, ["--retention-ms", "2h"]),
            "partition",
            &names
        ),
        json!([[2, 138, START + 4 * HOUR + 1]])
    );
    assert_eq!(
        fields(
            &at_hour(&partition, 4, ["--retention-bytes", "200"]),
            "segment",
            &["expired_by"]
        ),
        json!([["size"], [null], [null], [null]])
    );
    assert_eq!(
        fields(&kdump!("stats", partition, "--json"), "partition", &names),
        json!([[null, null, null]])
    );
}

#[test]
fn a_time_in_the_wrong_unit_is_named_with_its_producer() {
    let scratch = tempfile::tempdir().unwrap();
    let partition = scratch.path().join("t-0");
    hourly(&partition, &[START / 1000, START * 1000, START, START]);
    let run = at_hour(&partition, 100, ["--retention-ms", "1h"]);
    assert_eq!(
        holds(&run),
        json!([
            ["future_timestamp", 1, 9, "microseconds", 207],
            ["timestamp_in_seconds", 0, 9, "seconds", 0]
        ])
    );
    assert_eq!(run.lines("partition")[0]["deletable_segments"], 1);
}

#[test]
fn a_segment_that_never_rolls_keeps_its_old_records() {
    let scratch = tempfile::tempdir().unwrap();
    let partition = scratch.path().join("t-0");
    write(
        &partition,
        [0, 48].map(|hour| json!({"value": "v", "timestamp": START + hour * HOUR})),
        &["--batch-records", "1"],
    );
    assert_eq!(
        holds(&at_hour(&partition, 48, ["--retention-ms", "1h"])),
        json!([["segment_not_rolled", 0, null, null, 138]])
    );
}

#[test]
fn the_cleaners_backlog_open_transactions_and_leftovers_are_shown() {
    let (_scratch, dir) = copy_of("kraft");
    fs::write(
        dir.join("cleaner-offset-checkpoint"),
        "0\n1\naccounts 0 1465\n",
    )
    .unwrap();
    copy_tree(
        &dir.join("empty-0"),
        &dir.join("old-0.92b56ed71d5c4d2ead0cabb4edeabc27-stray"),
    );
    fs::write(
        dir.join("orders-0/00000000000000000000.log.deleted"),
        [0; 100],
    )
    .unwrap();
    let run = kdump!("stats", dir, "--now", "2027-01-01", "--json").exits(0);
    let want = json!([
        ["accounts", "cleaner_backlog", 1465, 12962],
        ["payments", "open_transaction", 942, 0],
        ["__consumer_offsets", "open_transaction", 30, 0]
    ]);
    assert_eq!(
        fields(&run, "hold", &["topic", "cause", "offset", "bytes"]),
        want
    );
    assert_eq!(
        fields(&run, "leftover", &["kind", "bytes"]),
        json!([["deleted", 100], ["stray", 51]])
    );
}

#[test]
fn text_and_table() {
    let show = |format| {
        kdump!(
            "stats",
            "fixtures/kraft",
            "--topic",
            "accounts",
            "--topic",
            "trimmed",
            "--now",
            "2027-01-01",
            "--format",
            format
        )
        .exits(0)
        .text()
    };
    let all = show("text") + &show("table");
    insta::assert_snapshot!(
        all.lines()
            .filter(|line| !line.contains("The disk is"))
            .collect::<Vec<_>>()
            .join("\n")
    );
}
