//! Why is this group stuck?

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::commits::{THEN, append, commit, record};
use super::{fields, on_terminal};
use crate::support::{copy_of, files, flip, frames, patch};

const DAY: i64 = 86_400_000;

#[track_caller]
fn standing(dir: &Path, group: &str, now: i64, status: i32, names: &[&str]) -> Value {
    fields(
        &kdump!(
            "groups",
            dir,
            "--group",
            group,
            "--now",
            now.to_string(),
            "--json"
        )
        .exits(status),
        "group_offset",
        names,
    )
}

#[test]
fn the_first_screen_has_the_cause_and_the_remedy() {
    let (_scratch, dir) = copy_of("kraft");
    // The real group `billing` stands at offset 1336.
    let log = &files(&dir.join("orders-0"), "log")[2];
    let batch = frames(log)
        .into_iter()
        .find(|frame| frame.last >= 1336)
        .unwrap();
    flip(log, batch.position + 70, 1);
    let remedy = format!(
        "--group billing --reset-offsets --topic orders:0 --to-offset {} --execute",
        batch.last + 1
    );
    for columns in [80, 120] {
        on_terminal(columns, &[&"groups", &dir]).first_screen_has(&[
            "Group billing is stuck on orders-0 at offset 1336.",
            &format!("corrupt at offsets {} to {}", batch.first, batch.last),
            &format!("This skips {} offsets, or", batch.last + 1 - 1336),
            &remedy,
        ]);
    }
    let names = ["group", "problem", "stuck"];
    let all = fields(
        &kdump!("groups", dir, "--partition", "0", "--json").exits(1),
        "group_offset",
        &names,
    );
    let want = json!([
        ["audit trail", "damage", false],
        ["billing", "damage", true],
        ["ledger", null, false],
        ["modern", "damage", false]
    ]);
    assert_eq!(all, want);
}

#[test]
fn an_offset_outside_the_log_is_moved_to_its_edge() {
    let (_scratch, dir) = copy_of("kraft");
    commit(
        &dir,
        "-g",
        &[
            ("trimmed", 776),
            ("codec.lz4", 1502),
            ("codec.zstd", 1501),
            ("empty", 0),
            ("orders", -1),
        ],
    );
    let want = json!([
        ["codec.lz4", "beyond_log_end", 1501, 0],
        ["codec.zstd", null, null, null],
        ["empty", null, null, null],
        ["orders", null, null, null],
        ["trimmed", "before_log_start", 777, 1]
    ]);
    assert_eq!(
        standing(
            &dir,
            "-g",
            THEN,
            0,
            &["topic", "problem", "reset_offset", "skipped_offsets"]
        ),
        want
    );
    on_terminal(80, &[&"groups", &dir, &"--group=-g"]).first_screen_has(&[
        "The log now starts at offset 777.",
        "--group=-g --reset-offsets --topic trimmed:0 --to-earliest --execute",
        "--topic codec.lz4:0 --to-offset 1501 --execute",
    ]);
}

#[test]
fn an_open_transaction_blocks_those_who_have_reached_it_and_all_once_it_is_overdue() {
    let (_scratch, dir) = copy_of("kraft");
    let last_read = kdump!("cat", dir.join("payments-0"), "--tail", "1", "--json").lines("record")
        [0]["offset"]
        .as_i64()
        .unwrap();
    assert!(last_read + 1 < 942, "a marker lies between");
    for (group, offset) in [("waiting", last_read + 1), ("far", 5), ("uncommitted", 944)] {
        commit(&dir, group, &[("payments", offset)]);
    }
    let of = |group, now| {
        standing(
            &dir,
            group,
            now,
            0,
            &["problem", "stuck", "transactional_id"],
        )[0]
        .clone()
    };
    assert_eq!(
        of("waiting", THEN),
        json!(["open_transaction", true, "ledger-1"])
    );
    assert_eq!(of("far", THEN), json!([null, false, null]));
    assert_eq!(
        of("far", THEN + DAY),
        json!(["open_transaction", false, "ledger-1"])
    );
    assert_eq!(of("uncommitted", THEN + DAY), json!([null, false, null]));
    on_terminal(
        80,
        &[
            &"groups",
            &dir,
            &"--group",
            &"waiting",
            &"--now",
            &THEN.to_string(),
        ],
    )
    .first_screen_has(&[
        "wait at offset 942, because the transaction \"ledger-1\" (producer 7) is open",
        "It times out at 2026-12-25 10:53:55 UTC",
        "forceTerminateTransaction --transactionalId ledger-1",
    ]);
    assert_eq!(
        standing(&dir, "ledger", THEN, 0, &["pending_producer_id"]),
        json!([[7]])
    );
}

#[test]
fn a_broken_header_is_passed_at_the_next_index_entry_and_a_gap_needs_no_reset() {
    let (_scratch, dir) = copy_of("kraft");
    let logs = files(&dir.join("orders-0"), "log");
    let batch = frames(&logs[4])[20];
    patch(&logs[4], batch.position, &[0; 100]);
    let entries = kdump!("index", logs[4].with_extension("index"), "--json").lines("index_entry");
    let next = entries
        .iter()
        .find(|entry| entry["position"].as_u64().unwrap() > batch.position)
        .unwrap();
    assert_eq!(
        standing(&dir, "ledger", THEN, 1, &["problem_offset", "reset_offset"]),
        json!([[batch.first, next["offset"]]])
    );

    let (_scratch, dir) = copy_of("kraft");
    fs::remove_file(&files(&dir.join("orders-0"), "log")[4]).unwrap();
    assert_eq!(
        standing(
            &dir,
            "ledger",
            THEN,
            1,
            &["problem", "stuck", "reset_offset"]
        ),
        json!([["damage", false, null]])
    );
}

#[test]
fn damage_far_ahead_takes_deep_and_the_limit_is_told() {
    let scratch = tempfile::tempdir().unwrap();
    let partition = scratch.path().join("t-0");
    let input = (json!({"value": "v".repeat(500_000)}).to_string() + "\n").repeat(40);
    kdump_with!(input; "write", partition, "--batch-records", "1").exits(0);
    let log = &files(&partition, "log")[0];
    flip(log, frames(log)[38].position + 100, 1);
    let commits = [("early", 0), ("late", 37)]
        .map(|(group, offset)| record(group, "t", Some(offset), THEN).to_string());
    kdump_with!(commits.join("\n"); "write", scratch.path().join("__consumer_offsets-0")).exits(0);
    let names = ["problem", "unchecked_from_offset"];
    assert_eq!(
        standing(scratch.path(), "early", THEN, 0, &names),
        json!([[null, 34]])
    );
    assert_eq!(
        standing(scratch.path(), "late", THEN, 1, &names),
        json!([["damage", null]])
    );
    assert!(
        kdump!("groups", scratch.path(), "--group", "early")
            .text()
            .contains("--deep checks the rest")
    );
    kdump!("groups", scratch.path(), "--group", "early", "--deep").exits(1);
}

#[test]
fn expiry_is_known_only_with_the_brokers_setting() {
    let (scratch, dir) = copy_of("kraft");
    let config = scratch.path().join("server.properties");
    fs::write(&config, "offsets.retention.minutes=60\n").unwrap();
    // A classic group counts from when its last member left, and the new kind from its commit.
    let run = kdump!(
        "groups",
        dir,
        "--config",
        config,
        "--partition",
        "0",
        "--group",
        "billing",
        "--group",
        "modern",
        "--json"
    );
    let (emptied, committed) = (1_798_195_135_966_i64, 1_798_195_145_001_i64);
    let want = json!([
        [emptied, emptied + 3_600_000],
        [committed, committed + 3_600_000]
    ]);
    assert_eq!(
        fields(&run, "group_offset", &["idle_since", "expires_at"]),
        want
    );
    assert_eq!(
        standing(&dir, "ledger", THEN, 0, &["expires_at"]),
        json!([[null]])
    );
    let text = |days: i64| {
        kdump!(
            "groups",
            dir,
            "--group",
            "billing",
            "--now",
            (THEN + days * DAY).to_string()
        )
        .text()
    };
    assert!(
        !text(5).contains("will delete")
            && text(6).contains("usual 7 days, a running broker will delete")
    );
}

#[test]
fn the_last_offsets_of_a_deleted_topic_are_still_shown() {
    let (_scratch, dir) = copy_of("kraft");
    let history = |topic| {
        [
            record("old", topic, Some(42), THEN),
            record("old", topic, None, THEN + 8 * DAY),
        ]
    };
    append(
        &dir.join("__consumer_offsets-1"),
        [history("doomed"), history("orders")].concat(),
    );
    let want = json!([
        ["billing", "orders", "deleted"],
        ["old", "doomed", "topic_deleted"],
        ["old", "orders", "expired_or_deleted"]
    ]);
    assert_eq!(
        fields(
            &kdump!("groups", dir, "--json").exits(0),
            "removed_offset",
            &["group", "topic", "cause"]
        ),
        want
    );
    on_terminal(80, &[&"groups", &dir, &"--topic", &"doomed"])
        .first_screen_has(&["old doomed-0 42", "topic deleted"]);
    assert_eq!(
        kdump!(
            "groups",
            dir,
            "--topic",
            "doomed",
            "--removed",
            "--format",
            "csv"
        )
        .exits(0)
        .text(),
        "old,doomed,0,42\n"
    );
    kdump!("groups", dir, "--topic", "doomed", "--format", "csv").exits(2);
}

#[test]
fn the_groups_that_commit_most_come_first() {
    let run = kdump!("groups", "fixtures/kraft", "--json").exits(0);
    let records = kdump!(
        "cat",
        "fixtures/kraft",
        "--topic",
        "__consumer_offsets",
        "--isolation",
        "none",
        "--json"
    )
    .lines("record");
    let is_commit = |record: &&Value| {
        record["key_decoded"]["name"] == "OffsetCommitKey" && !record["value"].is_null()
    };
    let commits = records
        .iter()
        .filter(is_commit)
        .filter(|record| record["key_decoded"]["data"]["group"] == "billing");
    assert_eq!(
        fields(&run, "group", &["group", "commits", "members"])[0],
        json!(["billing", commits.count(), 0])
    );
}

#[test]
fn a_name_that_is_nearly_right_gets_the_right_one() {
    let run = kdump!("groups", "fixtures/kraft", "--group", "biling").exits(2);
    assert!(
        run.stderr.contains("Did you mean billing?"),
        "{}",
        run.stderr
    );
    let run = kdump!("metadata", "fixtures/kraft", "--topic", "order").exits(2);
    assert!(
        run.stderr.contains("Did you mean orders?"),
        "{}",
        run.stderr
    );
}

/// A directory with the partition `t-0`, and the commit of group `g` for it.
fn with_commit(root: &Path, offset: i64) {
    let line = record("g", "t", Some(offset), THEN).to_string();
    kdump_with!(line; "write", root.join("__consumer_offsets-0"), "--append").exits(0);
}

#[test]
fn lag_of_markers_and_aborted_records_is_no_sign_of_dead_consumers() {
    let root = tempfile::tempdir().unwrap();
    let endings = "--transactions=commit,abort";
    kdump!(
        "write",
        root.path().join("t-0"),
        "--generate=200",
        "--producer-id=7",
        endings
    )
    .exits(0);
    for (offset, is_caught_up) in [(99, false), (100, true)] {
        with_commit(root.path(), offset);
        let found = standing(root.path(), "g", THEN, 0, &["lag", "caught_up"]);
        assert_eq!(found, json!([[202 - offset, is_caught_up]]));
        let text = kdump!("groups", root.path()).text();
        assert_eq!(text.contains("whether their consumers run"), !is_caught_up);
        assert_eq!(text.contains("only transaction markers"), is_caught_up);
    }
}

#[test]
fn a_next_record_that_is_unlike_those_before_it_is_named() {
    let framed = super::commits::exact(&[0, 0, 0, 0, 1, 2, b'a']);
    let kinds = [
        (json!("{\"a\":1}"), true),
        (framed, true),
        (json!("words"), false),
    ];
    for (usual, is_named) in kinds {
        let root = tempfile::tempdir().unwrap();
        let mut lines = vec![json!({ "value": usual }).to_string(); 10];
        lines[6] = json!({ "value": "{oops" }).to_string();
        kdump_with!(lines.join("\n"); "write", root.path().join("t-0")).exits(0);
        for offset in [5, 6, 7] {
            with_commit(root.path(), offset);
            let is_stuck = is_named && offset == 6;
            let found = standing(root.path(), "g", THEN, 0, &["undecodable_offset"]);
            assert_eq!(found[0][0] == 6, is_stuck, "{usual} at {offset}");
            let text = kdump!("groups", root.path()).text();
            assert_eq!(text.contains("--topic t:0 --to-offset 7"), is_stuck);
            assert_eq!(text.contains("Nothing in the logs"), !is_stuck);
        }
    }
}

#[test]
fn groups_that_stand_close_together_each_get_their_own_next_record() {
    let root = tempfile::tempdir().unwrap();
    let is_odd = |offset: i64| offset % 97 == 50;
    let value = |offset| json!({ "value": if is_odd(offset) { "{oops" } else { "{}" } });
    let lines = Vec::from_iter((0..6000).map(|offset| value(offset).to_string()));
    let flags = ["--batch-records=7", "--segment-bytes=20000"];
    kdump_with!(lines.join("\n"); "write", root.path().join("t-0"), flags[0], flags[1]).exits(0);
    // More than one read takes, then some far apart, and two groups at each of those.
    let far_apart = (4706..=6000).step_by(97).chain([6000]);
    let offsets = Vec::from_iter((0..4500).chain(far_apart.clone()).chain(far_apart));
    let mut commits = Vec::new();
    for (number, offset) in offsets.iter().enumerate() {
        commits.push(record(&format!("g{number}"), "t", Some(*offset), THEN).to_string());
    }
    kdump_with!(commits.join("\n"); "write", root.path().join("__consumer_offsets-0")).exits(0);

    let found = kdump!("groups", root.path(), "--json").lines("group_offset");
    assert_eq!(found.len(), offsets.len());
    for line in found {
        let offset = line["offset"].as_i64().unwrap();
        let undecodable = line["undecodable_offset"].as_i64();
        assert_eq!(undecodable, is_odd(offset).then_some(offset), "{line}");
        assert_eq!(line["caught_up"], offset == 6000, "{line}");
    }
}

#[test]
fn a_next_record_that_its_schema_refuses_is_named() {
    let root = tempfile::tempdir().unwrap();
    let key = json!({ "keytype": "SCHEMA", "subject": "t-value", "version": 1, "magic": 1 });
    let value = json!({ "subject": "t-value", "version": 1, "id": 1, "schema": "\"string\"" });
    let schema = json!({ "key": key.to_string(), "value": value.to_string() });
    kdump_with!(schema.to_string(); "write", root.path().join("_schemas-0")).exits(0);
    let line = |length: u8| {
        let value = super::commits::exact(&[0, 0, 0, 0, 1, 2 * length, b'a']);
        json!({ "value": value }).to_string()
    };
    let lines = [1, 1, 1, 1, 9, 1].map(line).join("\n");
    kdump_with!(lines; "write", root.path().join("t-0")).exits(0);
    with_commit(root.path(), 4);
    let found = standing(root.path(), "g", THEN, 0, &["undecodable_cause"]);
    assert!(
        found[0][0].as_str().unwrap().starts_with("schema 1: "),
        "{found}"
    );
}
