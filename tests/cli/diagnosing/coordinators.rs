//! `groups`, `transactions` and `metadata`.

use std::fs;

use serde_json::{Value, json};

use super::{exact, fields, write};
use crate::support::{copy_of, files, fixture, flip, frames};

fn commit(group: &str, offset: Option<i64>) -> Value {
    let key = [
        &[0, 1, 0, group.len() as u8],
        group.as_bytes(),
        &[0, 1, b't', 0, 0, 0, 0],
    ]
    .concat();
    let value = offset.map(|offset| {
        exact(
            &[
                &[0, 2][..],
                &offset.to_be_bytes(),
                &[0, 0],
                &1000i64.to_be_bytes(),
            ]
            .concat(),
        )
    });
    json!({"key": exact(&key), "value": value})
}

#[test]
fn offsets_are_those_that_the_broker_reported() {
    // The group `ledger` has aborted commits and a pending one, and `billing` deleted one.
    let run = kdump!(
        "groups",
        "fixtures/kraft",
        "--group",
        "ledger",
        "--group",
        "billing",
        "--json"
    )
    .exits(0);
    let want = json!([
        ["billing", 0, 1336, 2659],
        ["billing", 1, 1346, null],
        ["ledger", 0, 2262, 1733]
    ]);
    assert_eq!(
        fields(
            &run,
            "group_offset",
            &["group", "partition", "offset", "lag"]
        ),
        want
    );
    assert_eq!(run.stderr, "");
    kdump!("groups", "fixtures/kraft", "--group", "nobody").exits(2);
    kdump!("groups", "fixtures/kraft/orders-0").exits(2);
}

#[test]
fn a_part_of_the_topic_is_said_to_be_one() {
    let run = kdump!("groups", "fixtures/kraft/__consumer_offsets-1").exits(0);
    assert!(
        run.stderr
            .contains("1 of 2 partitions of __consumer_offsets"),
        "{}",
        run.stderr
    );
}

#[test]
fn only_a_committed_transaction_counts_and_names_stay_text_in_csv() {
    let scratch = tempfile::tempdir().unwrap();
    let partition = scratch.path().join("__consumer_offsets-0");
    write(
        &partition,
        [
            commit("a,\"b\"", Some(1)),
            commit("gone", Some(1)),
            commit("gone", None),
        ],
        &[],
    );
    for (offset, producer, end) in [(2, "1", "commit"), (3, "2", "abort"), (4, "3", "open")] {
        write(
            &partition,
            [commit("a,\"b\"", Some(offset))],
            &["--append", "--producer-id", producer, "--transactions", end],
        );
    }
    assert_eq!(
        kdump!("groups", partition, "--format", "csv")
            .exits(0)
            .text(),
        "\"a,\"\"b\"\"\",t,0,2\n"
    );
}

#[test]
fn damage_among_the_commits_is_reported_and_the_rest_is_read() {
    let (_scratch, partition) = copy_of("kraft/__consumer_offsets-1");
    let log = &files(&partition, "log")[0];
    flip(log, frames(log)[0].position + 70, 1);
    let run = kdump!("groups", partition, "--json").exits(1);
    assert!(
        run.stderr.contains("batch-crc-mismatch") && run.lines("group_offset").len() == 9,
        "{}",
        run.stderr
    );
}

#[test]
fn a_transaction_hangs_only_on_full_evidence() {
    let (_scratch, dir) = copy_of("kraft");
    let state = |path: &std::path::Path, now: &str, status| {
        let run = kdump!(
            "transactions",
            path,
            "--topic",
            "payments",
            "--now",
            now,
            "--json"
        )
        .exits(status);
        fields(
            &run,
            "open_transaction",
            &[
                "state",
                "transactional_id",
                "producer_id",
                "first_offset",
                "last_stable_offset",
                "coordinator_epoch",
            ],
        )
    };
    assert_eq!(
        state(&dir, "2030-01-01", 0),
        json!([["known", "ledger-1", 7, 942, 942, 0]])
    );
    assert_eq!(
        state(&dir.join("payments-0"), "2030-01-01", 0)[0][0],
        "unknown"
    );
    // A coordinator that has never known a transaction.
    fs::remove_dir_all(dir.join("__transaction_state-0")).unwrap();
    fs::create_dir(dir.join("__transaction_state-0")).unwrap();
    fs::write(
        dir.join("__transaction_state-0/00000000000000000405.log"),
        "",
    )
    .unwrap();
    assert_eq!(state(&dir, "2026-12-25T10:50:00Z", 0)[0][0], "unknown");
    assert_eq!(state(&dir, "2026-12-25T10:55:00Z", 1)[0][0], "hanging");
    let text = kdump!("transactions", dir, "--now", "2030-01-01")
        .exits(1)
        .text();
    assert!(
        text.contains("abort --topic payments --partition 0 --start-offset 942"),
        "{text}"
    );
    assert!(
        !kdump!(
            "transactions",
            dir,
            "--now",
            "2030-01-01",
            "--state-partitions",
            "2"
        )
        .exits(0)
        .text()
        .contains("abort")
    );
}

#[test]
fn aborted_ranges_are_those_of_the_brokers_index() {
    let names = ["producer_id", "first_offset", "last_offset"];
    let listed = kdump!(
        "transactions",
        "fixtures/kraft/payments-0",
        "--aborted",
        "--json"
    )
    .exits(0);
    let indexes = files(&fixture("kraft/payments-0"), "txnindex");
    let indexed = fields(
        &kdump!("dump", indexes[0], indexes[1], "--json").exits(0),
        "txnindex_entry",
        &names,
    );
    assert_eq!(
        (fields(&listed, "aborted_transaction", &names), 43),
        (indexed.clone(), indexed.as_array().unwrap().len())
    );
}

#[test]
fn the_state_is_the_same_from_the_snapshot_and_from_the_whole_log() {
    let (_scratch, log) = copy_of("kraft/__cluster_metadata-0");
    let state = || {
        kdump!("metadata", log, "--json")
            .exits(0)
            .text()
            .lines()
            .skip(1)
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let from_snapshot = state();
    files(&log, "checkpoint")
        .iter()
        .for_each(|snapshot| fs::remove_file(snapshot).unwrap());
    assert_eq!(state(), from_snapshot);
    insta::assert_snapshot!(
        kdump!(
            "metadata",
            "fixtures/kraft",
            "--topic",
            "accounts",
            "--topic",
            "orders"
        )
        .exits(0)
        .text()
    );
}

#[test]
fn metadata_transactions_count_once_ended_and_secrets_never_show() {
    let text = |text: &str| [&[text.len() as u8 + 1], text.as_bytes()].concat();
    let topic =
        |name: &str| [&[1, 2, 0][..], &text(name), &[name.as_bytes()[0]; 16], &[0]].concat();
    let setting = |name: &str| {
        [
            &[1, 4, 0, 4][..],
            &text(""),
            &text(name),
            &text("hunter2"),
            &[0],
        ]
        .concat()
    };
    let [begin, end, abort] = [23, 24, 25].map(|number| vec![1, number, 0, 0]);
    let records = [
        vec![setting("ssl.keystore.password"), setting("plugin.url")],
        vec![
            begin.clone(),
            topic("kept"),
            end,
            begin.clone(),
            topic("aborted"),
            abort,
            begin,
            topic("pending"),
        ],
    ];
    let scratch = tempfile::tempdir().unwrap();
    let log = scratch.path().join("__cluster_metadata-0");
    write(
        &log,
        records
            .concat()
            .iter()
            .map(|value| json!({"value": exact(value)})),
        &[],
    );
    assert_eq!(
        fields(
            &kdump!("metadata", log, "--json").exits(0),
            "topic",
            &["topic"]
        ),
        json!([["kept"]])
    );
    for format in ["text", "table", "json"] {
        let shown = kdump!("metadata", log, "--format", format).exits(0).text();
        assert!(
            shown.contains("ssl.keystore.password") && !shown.contains("hunter2"),
            "{shown}"
        );
    }
}

/// A view panics on a field that its table does not have.
#[test]
fn every_version_of_every_record_passes_through_its_view() {
    let root = crate::support::fixture("every-record-type");
    let groups = kdump!("groups", root, "--json").exits(0);
    assert!(!groups.lines("group_offset").is_empty());
    kdump!("transactions", root).exits(0);
    let metadata = kdump!("metadata", root, "--history", "--json").exits(0);
    assert!(!metadata.lines("change").is_empty());
}
